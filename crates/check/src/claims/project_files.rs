//! A project's files in any language, and the words in them that the index does not list.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use aho_corasick::AhoCorasick;
use anyhow::Result;
use ignore::WalkBuilder;
use rayon::prelude::*;
use runecho_ir::whole_words;
use runecho_workspace::text::is_among;

/// Docs are where stale names live, so they prove nothing.
const PROSE_EXTENSIONS: &str = "md markdown mdx rst adoc";
/// `.ai` holds the replies that are being checked.
const SKIPPED_FOLDERS: &str = ".ai .git .hg .jj .venv __pycache__ node_modules";
/// A larger file is data.
const MAX_SEARCHED_BYTES: u64 = 4 << 20;

#[derive(Debug)]
pub(crate) struct ProjectFiles {
    pub(crate) root: PathBuf,
    /// The files' paths, relative to the root and sorted.
    pub(crate) paths: Vec<String>,
}

impl ProjectFiles {
    pub(crate) fn list(root: &Path) -> Self {
        let walk = WalkBuilder::new(root)
            .standard_filters(false)
            .git_ignore(true)
            .git_exclude(true)
            .require_git(false)
            .filter_entry(|it| !is_among(&it.file_name().to_string_lossy(), SKIPPED_FOLDERS))
            .build();
        let files = walk.flatten().filter(|it| it.file_type().is_some_and(|kind| !kind.is_dir()));
        let mut paths: Vec<_> = files
            .filter_map(|it| Some(it.path().strip_prefix(root).ok()?.to_str()?.to_owned()))
            .collect();
        paths.sort_unstable();
        Self { root: root.to_owned(), paths }
    }

    /// Whether `path` is there, ignored or not, or is the end of one that is.
    pub(crate) fn has(&self, path: &str) -> bool {
        self.root.join(path).symlink_metadata().is_ok()
            || self.paths.iter().any(|real| Path::new(real).ends_with(path))
    }

    pub(crate) fn has_folder(&self, folder: &Path) -> bool {
        let mut folders = self.paths.iter().flat_map(|it| Path::new(it).ancestors().skip(1));
        folders.any(|real| real.ends_with(folder))
    }

    /// Returns those of `words` that stand whole in any file but docs, or in a path.
    pub(crate) fn containing<'a>(&self, words: &[&'a str]) -> Result<HashSet<&'a str>> {
        if words.is_empty() {
            return Ok(HashSet::new());
        }
        let search = AhoCorasick::new(words)?;
        let found_in = |path: &String| {
            let text = [path.as_bytes(), b"\n", &self.code_of(path).unwrap_or_default()].concat();
            whole_words(&search, &text).map(|(word, _)| words[word]).collect::<HashSet<_>>()
        };
        Ok(self.paths.par_iter().flat_map_iter(found_in).collect())
    }

    fn code_of(&self, path: &str) -> Option<Vec<u8>> {
        let location = self.root.join(path);
        let is_prose = path.rsplit_once('.').is_some_and(|it| is_among(it.1, PROSE_EXTENSIONS));
        let found = location.symlink_metadata().ok()?;
        let is_code = !is_prose && found.is_file() && found.len() <= MAX_SEARCHED_BYTES;
        is_code.then(|| std::fs::read(location).ok())?
    }
}
