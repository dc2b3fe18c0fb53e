//! The code as it is now, for callers that cannot wait for indexing.
//!
//! Every answer uses the stored index where it still holds and the files themselves where it does
//! not. Nothing is written.

use std::borrow::Cow;

use anyhow::Result;
use rayon::prelude::*;
use runecho_config::IndexSettings;
use runecho_exec::Deadline;
use runecho_store::Project;
use serde::Deserialize;

use crate::manifest::{self, StoredIndex};
use crate::{SourceFile, Sources, Symbol};

#[derive(Debug)]
pub struct Codebase {
    sources: Sources,
    stored: Option<StoredIndex>,
}

impl Codebase {
    pub fn survey(project: &Project, settings: &IndexSettings, deadline: Deadline) -> Result<Self> {
        let (sources, stored) = rayon::join(
            || Sources::list(project.root(), settings, deadline),
            || StoredIndex::open(project.state()),
        );
        Ok(Self { sources: sources?, stored })
    }

    pub fn files(&self) -> &[SourceFile] {
        &self.sources.files
    }

    /// Whether indexing would have nothing to do.
    pub fn is_indexed(&self) -> bool {
        self.stored.as_ref().is_some_and(|stored| {
            stored.records.len() == self.files().len()
                && self.files().iter().all(|file| stored.unchanged(file).is_some())
        })
    }

    /// The `root_hash` that indexing would give, unless the deadline comes first.
    pub fn root_hash(&self, deadline: Deadline) -> Option<String> {
        let hashes = self.file_hashes(deadline)?;
        Some(manifest::root_hash(hashes.iter().map(|(path, hash)| (*path, &**hash))))
    }

    /// The same for each file that would be indexed, by path.
    pub fn file_hashes(&self, deadline: Deadline) -> Option<Vec<(&str, Cow<'_, str>)>> {
        let hash = |file| match self.stored.as_ref().and_then(|stored| stored.unchanged(file)) {
            Some(outcome) => Some(outcome.as_ref().ok().map(|indexed| Cow::from(&indexed.hash))),
            None if deadline.has_passed() => None,
            None => Some(file.read().ok().map(|contents| contents.hash().into())),
        };
        if !self.sources.is_complete {
            return None;
        }
        let hashes: Vec<_> = self.files().par_iter().map(hash).collect::<Option<_>>()?;
        Some(
            self.files()
                .iter()
                .zip(hashes)
                .filter_map(|(file, hash)| Some((&*file.path, hash?)))
                .collect(),
        )
    }

    /// The symbols of each of `files`. Those that the deadline does not leave time for have none.
    pub fn symbols(&self, files: &[&SourceFile], deadline: Deadline) -> Vec<Vec<Symbol>> {
        let parse = |file: &SourceFile| {
            Some(file.language.parse(&file.path, &file.read().ok()?.text(), deadline)?.symbols)
        };
        let symbols = |file: &&SourceFile| self.stored_symbols(file).or_else(|| parse(file));
        files.par_iter().map(|file| symbols(file).unwrap_or_default()).collect()
    }

    fn stored_symbols(&self, file: &SourceFile) -> Option<Vec<Symbol>> {
        #[derive(Deserialize)]
        struct Entry {
            symbols: Vec<Symbol>,
        }
        let stored = self.stored.as_ref()?;
        let json = stored.entry_json(stored.unchanged(file)?.as_ref().ok()?).ok()?;
        Some(serde_json::from_slice::<Entry>(&json).ok()?.symbols)
    }
}
