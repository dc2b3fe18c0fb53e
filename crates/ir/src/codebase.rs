//! The code as it is now, for callers that cannot wait for indexing.
//!
//! Every answer uses the stored index where it still holds and the files themselves where it does
//! not. Nothing is written.

use std::borrow::Cow;
use std::sync::OnceLock;

use anyhow::Result;
use rayon::prelude::*;
use runecho_exec::{Deadline, Unfinished};
use runecho_workspace::Project;
use runecho_workspace::config::IndexSettings;
use rustc_hash::FxHashSet;
use serde::Deserialize;

use crate::manifest::{self, StoredIndex};
use crate::source::LeftOut;
use crate::{Federation, Language, Origin, Parser, SkipReason, SourceFile, Sources, Symbol};

#[derive(Debug)]
pub struct Codebase {
    pub(crate) sources: Sources,
    stored: Option<StoredIndex>,
    pub(crate) project: Project,
    pub(crate) settings: IndexSettings,
    origin: Option<Origin>,
    federation: OnceLock<Federation>,
}

impl Codebase {
    pub fn survey(project: &Project, settings: &IndexSettings, deadline: Deadline) -> Result<Self> {
        let (sources, stored) = rayon::join(
            || Sources::list(project.root(), settings, deadline),
            || StoredIndex::open(project.ai_dir()),
        );
        let (project, settings) = (project.clone(), settings.clone());
        let federation = OnceLock::new();
        Ok(Self { sources: sources?, stored, project, settings, origin: None, federation })
    }

    /// The linked projects, surveyed when they are first asked for.
    pub fn federation(&self, deadline: Deadline) -> &Federation {
        self.federation.get_or_init(|| Federation::survey(self, deadline))
    }

    /// Returns this project, and then the linked ones.
    pub(crate) fn with_linked(&self, deadline: Deadline) -> impl Iterator<Item = &Self> {
        std::iter::once(self).chain(&self.federation(deadline).projects)
    }

    /// Turns this into a linked project, which links no further and leaves to `earlier` ones the files that
    /// they have.
    pub(crate) fn linked_as<'a>(
        mut self,
        namespace: String,
        earlier: impl Iterator<Item = &'a Self>,
    ) -> Self {
        let root = self.project.root().to_owned();
        let overlaps = |other: &&Self| {
            other.project.root().starts_with(&root) || root.starts_with(other.project.root())
        };
        let taken: FxHashSet<_> =
            earlier.filter(overlaps).flat_map(Self::text_files).map(|it| &it.location).collect();
        for files in [&mut self.sources.files, &mut self.sources.other_files] {
            files.retain(|file| !taken.contains(&file.location));
        }
        Self {
            origin: Some(Origin { namespace, root }),
            federation: Federation::default().into(),
            ..self
        }
    }

    /// Returns the way to this project, if it is a linked one.
    pub fn origin(&self) -> Option<&Origin> {
        self.origin.as_ref()
    }

    /// The path of one of its files, after any namespace and a colon.
    pub(crate) fn qualified(&self, path: &str) -> String {
        self.origin().map_or_else(|| path.to_owned(), |it| format!("{}:{path}", it.namespace))
    }

    /// Returns this project's own files in the languages that have a grammar.
    pub fn files(&self) -> &[SourceFile] {
        &self.sources.files
    }

    /// Returns all of this project's own files that may be text.
    pub fn text_files(&self) -> impl Iterator<Item = &SourceFile> + Clone {
        self.sources.text_files()
    }

    /// Whether indexing would have nothing to do.
    pub fn is_indexed(&self) -> bool {
        self.stored.as_ref().is_some_and(|stored| stored.describes(self.files()))
    }

    /// The `root_hash` that indexing would give, unless the deadline comes first.
    pub fn root_hash(&self, deadline: Deadline) -> Option<String> {
        let hashes = self.file_hashes(deadline)?;
        Some(manifest::root_hash(hashes.iter().map(|(path, hash)| (*path, &**hash))))
    }

    /// Returns the hash of each file that would be indexed, by path.
    pub fn file_hashes(&self, deadline: Deadline) -> Option<Vec<(&str, Cow<'_, str>)>> {
        let hash = |file| match self.stored_hash(file) {
            Some(outcome) => Some(outcome.ok().map(Cow::from)),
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

    /// Returns the symbols of each of `files`. It fails with [`Unfinished`] if the deadline comes first.
    pub fn symbols(
        &self,
        files: &[&SourceFile],
        parser: &Parser<'_>,
        deadline: Deadline,
    ) -> Result<Vec<Vec<Symbol>>> {
        let files: Vec<_> = files.iter().map(|file| (self, *file)).collect();
        let all: Option<_> = Self::symbols_in_time(&files, parser, deadline)?.into_iter().collect();
        Ok(all.ok_or(Unfinished::TimedOut)?)
    }

    /// Returns the symbols of files from any projects, or `None` for one that the deadline left no
    /// time for. `parser` is asked once, and only about those that their index does not describe.
    pub(crate) fn symbols_in_time(
        files: &[(&Self, &SourceFile)],
        parser: &Parser<'_>,
        deadline: Deadline,
    ) -> Result<Vec<Option<Vec<Symbol>>>> {
        let mut symbols: Vec<_> =
            files.par_iter().map(|(code, file)| code.stored_symbols(file)).collect();
        let missing = symbols.iter_mut().zip(files).filter(|(stored, _)| stored.is_none());
        let (gaps, unindexed): (Vec<_>, Vec<_>) =
            missing.map(|(gap, (_, file))| (gap, *file)).unzip();
        for (gap, parsed) in gaps.into_iter().zip(parser.symbols(&unindexed, deadline)?) {
            *gap = parsed;
        }
        Ok(symbols)
    }

    /// Returns why the index leaves `file` out, if it does.
    pub(crate) fn reason_to_leave_out(&self, file: &SourceFile) -> Option<LeftOut> {
        let reason = match self.stored_hash(file) {
            Some(outcome) => outcome.err()?,
            None => file.read().err()?,
        };
        Some(LeftOut { path: file.path.clone(), reason })
    }

    /// What indexing made of `file`, if it has not changed since.
    fn stored_hash(&self, file: &SourceFile) -> Option<Result<&str, SkipReason>> {
        let outcome = self.stored.as_ref()?.unchanged(file)?.as_ref();
        Some(outcome.map(|indexed| &*indexed.hash).map_err(|reason| *reason))
    }

    fn stored_symbols(&self, file: &SourceFile) -> Option<Vec<Symbol>> {
        #[derive(Deserialize)]
        struct Entry {
            symbols: Vec<Symbol>,
        }
        if Language::of(file.path.as_ref()).is_none() {
            return Some(Vec::new());
        }
        let stored = self.stored.as_ref()?;
        // A file that the index has left out, such as a minified one, has no symbols.
        let Ok(indexed) = stored.unchanged(file)? else { return Some(Vec::new()) };
        let json = stored.entry_json(indexed).ok()?;
        Some(serde_json::from_slice::<Entry>(&json).ok()?.symbols)
    }
}
