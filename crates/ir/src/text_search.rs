//! The search for names in code that is not parsed, and the account of what an answer has not read.

use std::collections::BTreeMap;
use std::ops::Range;

use aho_corasick::AhoCorasick;
use anyhow::Result;
use rayon::prelude::*;
use runecho_workspace::text::{counted, first_few};
use runecho_workspace::{file, text};
use serde::Serialize;

use crate::content::{may_refer_to_symbols, stem_and_extension};
use crate::source::{LeftOut, is_binary};
use crate::{Codebase, Content, SkipReason};

/// The largest file that is searched, although it is too large to be parsed.
const MAX_SEARCHED_BYTES: u64 = 64 << 20;

const MAX_LISTED: usize = 6;

/// A line that has a name as a whole word. It may be a namesake, a comment or a string.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct TextMatch {
    pub path: String,
    pub line: usize,
}

/// The code that an answer does not rest on, or not in full.
#[derive(Debug, Default)]
pub struct Unread {
    /// The number of files of code that could only be searched as text, by their extension.
    text_only: BTreeMap<String, usize>,
    /// What was not even searched.
    left_out: Vec<LeftOut>,
}

/// The lines that have each of some names, code before data.
pub(crate) type TextMatches = Vec<Vec<TextMatch>>;

impl Codebase {
    /// Searches the code and data for `names`, except for the source files that `is_understood` accepts.
    /// What is searched so, and what cannot be, is added to `unread`.
    pub(crate) fn search_text(
        &self,
        names: &[&str],
        is_understood: impl Fn(&str) -> bool + Sync,
        unread: &mut Unread,
    ) -> Result<TextMatches> {
        let (huge, mut left_out): (Vec<_>, Vec<_>) =
            self.sources.left_out.iter().cloned().partition(|it| it.reason == SkipReason::Huge);
        let (understood, mut searched): (Vec<_>, Vec<_>) =
            self.files().iter().partition(|file| is_understood(&file.path));
        left_out.par_extend(understood.par_iter().filter_map(|it| self.reason_to_leave_out(it)));
        let others = self.sources.other_files.iter();
        searched.extend(others.filter(|file| may_refer_to_symbols(&file.path)));
        searched.sort_by_key(|file| Content::of(&file.path));

        let search = AhoCorasick::new(names)?;
        let huge = huge.par_iter().map(|it| (&*it.path, self.search_huge_file(&it.path, &search)));
        let usual = searched.par_iter().map(|file| {
            (&*file.path, file.read().map(|contents| lines_with(&search, &contents.text())))
        });
        let mut matches = vec![Vec::new(); names.len()];
        for (path, outcome) in huge.chain(usual).collect::<Vec<_>>() {
            let is_code = Content::of(path) != Content::Data;
            match outcome {
                Ok(lines) => {
                    for (name, line) in lines {
                        matches[name].push(TextMatch { path: self.qualified(path), line });
                    }
                    if is_code {
                        *unread.text_only.entry(kind_of(path)).or_default() += 1;
                    }
                }
                Err(reason) if is_code && reason != SkipReason::Binary => {
                    left_out.push(LeftOut { path: path.to_owned(), reason });
                }
                Err(_) => {}
            }
        }
        let qualified = |it: LeftOut| LeftOut { path: self.qualified(&it.path), ..it };
        unread.left_out.extend(left_out.into_iter().map(qualified));
        Ok(matches)
    }

    fn search_huge_file(
        &self,
        path: &str,
        search: &AhoCorasick,
    ) -> Result<Vec<(usize, usize)>, SkipReason> {
        match file::read_bytes(&self.project.root().join(path), MAX_SEARCHED_BYTES) {
            Ok(Some(bytes)) => {
                let text = text::to_utf8(&bytes);
                if is_binary(&text) {
                    Err(SkipReason::Binary)
                } else {
                    Ok(lines_with(search, &text))
                }
            }
            _ => Err(SkipReason::Huge),
        }
    }
}

impl Unread {
    /// Returns a sentence for each way in which code was not read.
    pub fn sentences(&self) -> Vec<String> {
        let mut sentences = Vec::new();
        if !self.text_only.is_empty() {
            let mut kinds: Vec<_> = self.text_only.iter().collect();
            kinds.sort_by_key(|(_, count)| std::cmp::Reverse(**count));
            let kinds = kinds.iter().map(|(kind, count)| counted(**count, &format!("{kind} file")));
            let listed = first_few(kinds, MAX_LISTED).join(", ");
            sentences.push(format!("Only a text search covers {listed}."));
        }
        if !self.left_out.is_empty() {
            let places =
                self.left_out.iter().map(|it| format!("{} ({})", it.path, it.reason.noun()));
            sentences.push(format!("Left out: {}.", first_few(places, MAX_LISTED).join(", ")));
        }
        sentences
    }
}

/// Returns the number and the place of each of `search`'s patterns that stands in `text` as a whole word.
pub fn whole_words<'a>(
    search: &'a AhoCorasick,
    text: &'a [u8],
) -> impl Iterator<Item = (usize, Range<usize>)> {
    let is_edge =
        |at: usize| text.get(at).is_none_or(|&byte| !byte.is_ascii_alphanumeric() && byte != b'_');
    let hits = search.find_overlapping_iter(text).filter(|hit| !hit.is_empty());
    hits.filter(move |hit| is_edge(hit.start().wrapping_sub(1)) && is_edge(hit.end()))
        .map(|hit| (hit.pattern().as_usize(), hit.range()))
}

/// Returns the number of a name and a line that has it, once for each such pair.
fn lines_with(search: &AhoCorasick, text: &[u8]) -> Vec<(usize, usize)> {
    let (mut line, mut counted_to, mut found) = (1, 0, Vec::new());
    for (name, place) in whole_words(search, text) {
        line += memchr::memchr_iter(b'\n', &text[counted_to..place.end]).count();
        counted_to = place.end;
        found.push((name, line));
    }
    found.sort_unstable();
    found.dedup();
    found
}

/// Returns the extension with its dot, or else the whole name.
fn kind_of(path: &str) -> String {
    match stem_and_extension(path) {
        (name, "") => name.to_owned(),
        (_, extension) => format!(".{extension}"),
    }
}
