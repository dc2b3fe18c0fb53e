//! Finds names in the code by way of the term index, so that only a few files are read.

use std::collections::HashSet;

use aho_corasick::AhoCorasick;
use anyhow::Result;
use runecho_workspace::AiDir;
use rustc_hash::FxHashSet;

use super::references::is_ending_of;
use super::term_index::{self, TermIndex};
use super::terms::TermId;
use crate::{SourceFile, Sources, whole_words};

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
        let (search, index) = (AhoCorasick::new(names)?, TermIndex::open(ai_dir));
        let mut read = |is_wanted: &dyn Fn(&SourceFile) -> bool| {
            for contents in self.files.iter().filter(|it| is_wanted(it)).flat_map(SourceFile::read)
            {
                seen.extend(whole_words(&search, &contents.text()).map(|(name, _)| names[name]));
                if seen.len() == names.len() {
                    return true;
                }
            }
            false
        };
        let mut holders = FxHashSet::default();
        if let Some(index) = &index {
            holders.extend(
                names.iter().flat_map(|it| index.holders(TermId::of(it)).take(FILES_TRIED)),
            );
        }
        if !read(&|file| holders.contains(&term_index::key(file))) {
            // What the index lacks is small, or it would have been merged in.
            read(&|file| index.as_ref().is_none_or(|index| index.text(file).is_none()));
        }
        Ok(seen)
    }

    /// Returns whether `path` is that of a listed file, or the end of one.
    pub fn has_path_ending_in(&self, path: &str) -> bool {
        self.text_files().any(|file| file.path == path || is_ending_of(path, &file.path))
    }
}
