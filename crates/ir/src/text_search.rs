//! The search for names in code that is not parsed, and the account of what an answer has not read.

use std::collections::BTreeMap;
use std::ops::Range;

use aho_corasick::AhoCorasick;
use anyhow::Result;
use rayon::prelude::*;
use runecho_workspace::text::{counted, first_few};
use runecho_workspace::{file, text};
use serde::Serialize;

use crate::content::stem_and_extension;
use crate::source::LeftOut;
use crate::{Codebase, Content, Language, SkipReason};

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
        let (mut paths, mut left_out) = (Vec::new(), Vec::new());
        for it in &self.sources.left_out {
            if it.reason == SkipReason::Huge {
                paths.push(&*it.path)
            } else {
                left_out.push(it.clone())
            }
        }
        let is_searched = |path: &&str| match Language::of(path.as_ref()) {
            Some(_) => !is_understood(path),
            None => matches!(Content::of(path), Content::Code | Content::Data),
        };
        let mut files: Vec<_> = self.text_files().filter(|it| is_searched(&&*it.path)).collect();
        files.sort_by_key(|file| Content::of(&file.path) == Content::Data);
        let understood = self.files().par_iter().filter(|file| is_understood(&file.path));
        left_out.par_extend(understood.filter_map(|file| self.reason_to_leave_out(file)));

        let search = AhoCorasick::new(names)?;
        let read_huge = |path: &str| {
            let bytes = file::read_bytes(&self.project.root().join(path), MAX_SEARCHED_BYTES);
            bytes.ok().flatten().ok_or(SkipReason::Huge)
        };
        let huge = paths.par_iter().map(|path| {
            (*path, read_huge(path).map(|bytes| lines_with(&search, &text::to_utf8(&bytes))))
        });
        let usual = files.par_iter().map(|file| {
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
