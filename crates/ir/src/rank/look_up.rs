//! Finds names in the code by way of the term index, at a cost that hardly grows with the project.

use std::collections::HashSet;

use aho_corasick::AhoCorasick;
use anyhow::Result;
use runecho_workspace::AiDir;

use super::term_index::TermIndex;
use super::terms::TermId;
use crate::{Sources, whole_words};

/// The number of files with a name's term that are read for its exact spelling.
const FILES_TRIED: usize = 8;

impl Sources {
    /// Returns those of `names` that were seen as whole words in a source file. Others may be there too,
    /// among many other spellings of the same term.
    pub fn seen_among<'a>(&self, ai_dir: &AiDir, names: &[&'a str]) -> Result<HashSet<&'a str>> {
        let mut seen = HashSet::new();
        if names.is_empty() {
            return Ok(seen);
        }
        // What the index lacks is small, or it would have been merged in.
        let mut to_read = Vec::new();
        let index = TermIndex::open(ai_dir);
        let mut by_number = vec![None; index.as_ref().map_or(0, TermIndex::text_count)];
        for file in &self.files {
            match index.as_ref().and_then(|index| index.text(file)) {
                Some((number, _)) => by_number[number] = Some(file),
                None => to_read.push(file),
            }
        }
        for name in names {
            let holders = index.iter().flat_map(|index| index.occurrences(TermId::of(name)));
            to_read.extend(holders.filter_map(|(number, _)| by_number[number]).take(FILES_TRIED));
        }
        let search = AhoCorasick::new(names)?;
        for contents in to_read.into_iter().filter_map(|file| file.read().ok()) {
            seen.extend(whole_words(&search, &contents.text()).map(|(name, _)| names[name]));
        }
        Ok(seen)
    }

    /// Returns whether `path` is that of a listed file, or the end of one.
    pub fn has_path_ending_in(&self, path: &str) -> bool {
        let is_whole = |start: &str| start.is_empty() || start.ends_with('/');
        self.text_files().any(|file| file.path.strip_suffix(path).is_some_and(is_whole))
    }
}
