//! How often a prompt's terms occur in each file.

use rayon::prelude::*;
use runecho_exec::Deadline;

use super::Query;
use super::term_index::{MAX_COUNT, TermIndex};
use crate::{Codebase, Role, SourceFile};

pub(super) struct Document<'a> {
    pub(super) code: &'a Codebase,
    pub(super) file: &'a SourceFile,
    pub(super) role: Role,
    /// The number of terms in the file, matching or not.
    pub(super) length: usize,
    /// The counts of the query's terms, in their order.
    pub(super) matches: Vec<Counts>,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Counts {
    pub(super) term: usize,
    pub(super) contents: u32,
    pub(super) path: u32,
    pub(super) name: u32,
}

/// Counts the query's terms in each file. The counts come from the term index where it has the file as it
/// is now, and otherwise from the file.
pub(super) fn documents<'a>(
    code: &'a Codebase,
    query: &Query,
    deadline: Deadline,
) -> Vec<Document<'a>> {
    let index = TermIndex::open(code.project.ai_dir());
    let indexed = index.as_ref().map(|index| indexed_matches(index, query)).unwrap_or_default();
    let document = |file: &'a SourceFile| {
        let hash = code.stored_hash(file).transpose().ok()?;
        let (length, mut matches) = match hash.and_then(|hash| index.as_ref()?.text(hash)) {
            Some((number, length)) => (length, indexed[number].clone()),
            None if deadline.has_passed() => (0, Vec::new()),
            None => scan(&file.read().ok()?.text(), query),
        };
        let path = file.path_without_extension();
        let name = path.rsplit('/').next().unwrap_or(path);
        query.scan(path.as_bytes(), |term, _| counts_of(&mut matches, term).path += 1);
        query.scan(name.as_bytes(), |term, _| counts_of(&mut matches, term).name += 1);
        Some(Document { code, file, role: Role::of(&file.path), length, matches })
    };
    code.files().par_iter().filter_map(document).collect()
}

/// Returns the counts of the query's terms, by the number of the text.
fn indexed_matches(index: &TermIndex, query: &Query) -> Vec<Vec<Counts>> {
    let mut spellings: Vec<_> = query.spellings().collect();
    spellings.sort_unstable_by_key(|&(_, term)| term);
    let mut texts = vec![Vec::new(); index.text_count()];
    for (spelling, term) in spellings {
        for (number, count) in index.occurrences(spelling) {
            let counts = counts_of(&mut texts[number], term);
            counts.contents = (counts.contents + count).min(MAX_COUNT);
        }
    }
    texts
}

fn scan(text: &[u8], query: &Query) -> (usize, Vec<Counts>) {
    let mut counts = vec![0; query.len()];
    let length = query.scan(text, |term, _| counts[term] += 1);
    let found = counts.into_iter().enumerate().filter(|&(_, count)| count > 0);
    let matches = found.map(|(term, count)| Counts {
        term,
        contents: MAX_COUNT.min(count),
        ..Counts::default()
    });
    (length, matches.collect())
}

fn counts_of(matches: &mut Vec<Counts>, term: usize) -> &mut Counts {
    let at = matches.binary_search_by_key(&term, |it| it.term).unwrap_or_else(|at| {
        matches.insert(at, Counts { term, ..Counts::default() });
        at
    });
    &mut matches[at]
}
