//! How often a prompt's terms occur in each file.

use rayon::prelude::*;
use runecho_exec::Deadline;

use super::Query;
use super::term_index::{MAX_COUNT, Summary, TermIndex};
use crate::{Codebase, Content, Role, SourceFile};

pub(super) struct Document<'a> {
    pub(super) code: &'a Codebase,
    pub(super) file: &'a SourceFile,
    pub(super) role: Role,
    pub(super) content: Content,
    /// The number of terms in the file, matching or not.
    pub(super) length: u32,
    /// The counts of the query's terms, in their order.
    pub(super) matches: Vec<Counts>,
}

impl Document<'_> {
    pub(super) fn has_in_contents(&self, term: usize) -> bool {
        let found = self.matches.binary_search_by_key(&term, |counts| counts.term);
        found.is_ok_and(|at| self.matches[at].contents > 0)
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct Counts {
    pub(super) term: usize,
    pub(super) contents: u32,
    pub(super) path: u32,
    pub(super) name: u32,
}

/// Counts the query's terms in each of `files`, which are in the folder of `code`. The counts come from
/// the term index where it has the file as it is now, and otherwise from the file.
pub(super) fn documents<'a>(
    code: &'a Codebase,
    files: Vec<&'a SourceFile>,
    query: &Query,
    deadline: Deadline,
) -> Vec<Document<'a>> {
    let index = TermIndex::open(code.project.ai_dir());
    let indexed = index.as_ref().map(|index| indexed_matches(index, query)).unwrap_or_default();
    let document = |file: &'a SourceFile| {
        let (summary, mut matches) = match index.as_ref().and_then(|index| index.text(file)) {
            Some((number, summary)) => (summary, indexed[number].clone()),
            None if deadline.has_passed() => (Summary::default(), Vec::new()),
            None => scan(file, query)?,
        };
        if summary.is_no_text {
            return None;
        }
        let path = file.path_without_extension();
        let name_start = path.rfind('/').map_or(0, |slash| slash + 1);
        query.scan(path.as_bytes(), |term, place| {
            let counts = counts_of(&mut matches, term);
            counts.path += 1;
            counts.name += u32::from(place.start >= name_start);
        });
        let content =
            if summary.has_generator_banner { Content::Generated } else { Content::of(&file.path) };
        let (role, length) = (Role::of(&file.path), summary.length);
        Some(Document { code, file, role, content, length, matches })
    };
    files.into_par_iter().filter_map(document).collect()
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

fn scan(file: &SourceFile, query: &Query) -> Option<(Summary, Vec<Counts>)> {
    let mut counts = vec![0; query.len()];
    let summary = Summary::read(file, |spelling| {
        if let Some(term) = query.term_spelled(spelling) {
            counts[term] += 1;
        }
    })?;
    let found = counts.into_iter().enumerate().filter(|&(_, count)| count > 0);
    let matches = found.map(|(term, count)| Counts {
        term,
        contents: MAX_COUNT.min(count),
        ..Counts::default()
    });
    Some((summary, matches.collect()))
}

fn counts_of(matches: &mut Vec<Counts>, term: usize) -> &mut Counts {
    let at = matches.binary_search_by_key(&term, |it| it.term).unwrap_or_else(|at| {
        matches.insert(at, Counts { term, ..Counts::default() });
        at
    });
    &mut matches[at]
}
