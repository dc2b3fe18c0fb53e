//! The files that facts may be read from.
//!
//! They are the ones that the index lists. That leaves out links, private and secret files, and
//! whatever git ignores, so every clean clone gives the same facts.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use anyhow::Result;
use runecho_exec::Deadline;
use runecho_exec::git::{self, Listing};
use runecho_exec::platform::PermissionsExt;
use runecho_ir::Codebase;
use runecho_workspace::glob::PathSet;
use runecho_workspace::{Workspace, file, text};

const MAX_FILE_BYTES: u64 = 1 << 20;
const MAX_CAUSE_BYTES: usize = 300;

pub(crate) struct ProjectFiles<'a> {
    pub(crate) root: &'a Path,
    paths: BTreeSet<&'a str>,
    private: PathSet,
    warnings: Mutex<BTreeSet<String>>,
}

impl<'a> ProjectFiles<'a> {
    pub(crate) fn new(workspace: &'a Workspace, code: &'a Codebase) -> Result<Self> {
        Ok(Self {
            root: workspace.project().root(),
            paths: code.text_files().map(|file| &*file.path).collect(),
            private: workspace.settings().domains.private_set()?,
            warnings: Mutex::default(),
        })
    }

    pub(crate) fn has(&self, path: &str) -> bool {
        self.paths.contains(path)
    }

    /// Whether the project has the lock file at `path`, which may be too large for the index.
    pub(crate) fn has_lock_file(&self, path: &str) -> bool {
        if self.has(path) {
            return true;
        }
        self.root.join(path).symlink_metadata().is_ok_and(|it| it.is_file())
            && git::files_below(self.root, path, Listing::Tracked, Deadline::NEVER)
                .is_ok_and(|tracked| !tracked.is_empty())
    }

    pub(crate) fn is_executable(&self, path: &str) -> bool {
        let metadata = self.root.join(path).symlink_metadata();
        self.has(path) && metadata.is_ok_and(|it| it.permissions().mode() & 0o100 != 0)
    }

    /// The paths that start with `prefix`, in order.
    pub(crate) fn below<'s>(&'s self, prefix: &'s str) -> impl Iterator<Item = &'s str> {
        let paths: &BTreeSet<&str> = &self.paths;
        paths.range(prefix..).copied().take_while(move |path| path.starts_with(prefix))
    }

    /// Returns the text at `path`. A file that is too large or is not text states no facts.
    pub(crate) fn read(&self, path: &str) -> Option<String> {
        if !self.has(path) {
            return None;
        }
        self.read_text(path).ok()?
    }

    /// Returns what `parse` makes of the manifest at `path`. One that cannot be read leaves a warning.
    pub(crate) fn parse_manifest<T>(
        &self,
        path: &str,
        parse: impl FnOnce(&str) -> Result<T>,
    ) -> Option<T> {
        if !self.has(path) {
            return None;
        }
        match self.read_text(path).transpose()?.and_then(|text| parse(&text)) {
            Ok(parsed) => Some(parsed),
            Err(error) => {
                let cause = runecho_privacy::excerpt(&format!("{error:#}"), MAX_CAUSE_BYTES);
                let warning = format!("the docs leave out what {path} states: {cause}");
                self.warnings.lock().unwrap_or_else(PoisonError::into_inner).insert(warning);
                None
            }
        }
    }

    /// Returns the text of the manifest at `path`. One that cannot be read leaves a warning.
    pub(crate) fn read_manifest(&self, path: &str) -> Option<String> {
        self.parse_manifest(path, |text| Ok(text.to_owned()))
    }

    /// Returns a line for each manifest that could not be read.
    pub(crate) fn warnings(&self) -> Vec<String> {
        self.warnings.lock().unwrap_or_else(PoisonError::into_inner).iter().cloned().collect()
    }

    fn read_text(&self, path: &str) -> Result<Option<String>> {
        let Some(bytes) = file::read_bytes(&self.root.join(path), MAX_FILE_BYTES)? else {
            return Ok(None);
        };
        Ok(Some(text::decode(&bytes)?))
    }

    /// Whether `text`, which is from a file in `folder`, spells out a private path.
    pub(crate) fn names_private_path(&self, folder: &str, text: &str) -> bool {
        if self.private.is_empty() {
            return false;
        }
        let is_mark = |c: char| "\"'`=,;:()[]<>|&*{}".contains(c);
        // A quoted path may have spaces.
        let quoted = text.split(['"', '\'', '`']);
        let words = text.split(|c: char| c.is_whitespace() || is_mark(c)).chain(quoted);
        // What stands before a slash may be a variable or the way to the project.
        let mut paths = words.flat_map(|word| {
            let word = word.trim_end_matches('.');
            [word].into_iter().chain(word.match_indices('/').map(|(at, _)| &word[at + 1..]))
        });
        paths.any(|path| {
            let spellings = [path.to_owned(), format!("{path}/x"), format!("{folder}{path}")];
            let mut relative = spellings.iter().filter(|it| !it.starts_with('/'));
            !path.is_empty() && relative.any(|it| self.private.contains(Path::new(it)))
        })
    }
}

/// Splits `path` into its folder and its name. A folder ends in `/`, except for the root, which is empty.
pub(crate) fn folder_and_name(path: &str) -> (&str, &str) {
    path.split_at(path.rfind('/').map_or(0, |at| at + 1))
}

/// Whether `path` is hidden, configures a tool or supports tests, and so is no part of what the project makes.
pub(crate) fn is_tooling(path: &str) -> bool {
    let name = folder_and_name(path).1;
    let is_tool_folder = |step: &str| step == "buildSrc" || step.ends_with("_test");
    path.split('/').any(|step| step.starts_with('.') || is_tool_folder(step))
        || text::is_among(path, "build.rs setup.py noxfile.py Package.swift")
        || name.ends_with(".gradle.kts")
        || name.ends_with(".gemspec")
        || name.contains(".config.") && !path.contains("src/")
}
