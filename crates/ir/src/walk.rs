//! Lists a project's own source files.
//!
//! This is nearly all that an unchanged re-index costs, so it asks the file system no more than git
//! does: a folder's listing says which ignore files it has, and only source files are examined.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs::{DirEntry, FileType};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::time::SystemTime;

use anyhow::{Context, Result};
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use rayon::prelude::*;
use runecho_exec::{Deadline, git};
use runecho_workspace::config::IndexSettings;
use unicode_normalization::UnicodeNormalization;

use crate::Language;
use crate::source::{SkipReason, SourceFile, Stamp};

/// The folders of tools. They never hold code, so leaving them out is not worth a mention.
const TOOL_FOLDERS: &[&str] =
    &[".git", ".hg", ".jj", ".ai", ".cursor", ".idea", ".vscode", "__pycache__"];

const DEPENDENCY_FOLDERS: &[&str] = &[
    "node_modules",
    "bower_components",
    "vendor",
    "site-packages",
    "dist",
    "testdata",
    ".gradle",
    ".next",
    ".nuxt",
    ".svelte-kit",
    ".tox",
    ".venv",
    ".yarn",
];

/// Names that are build output beside one of these manifests, and ordinary code elsewhere.
const BUILD_FOLDERS: &[(&str, &[&str])] = &[
    ("target", &["Cargo.toml", "pom.xml"]),
    ("build", &["build.gradle", "build.gradle.kts", "setup.py"]),
];

#[derive(Debug)]
pub struct Sources {
    /// The source files, in bytewise order of their paths.
    pub files: Vec<SourceFile>,
    pub(crate) skipped: BTreeMap<SkipReason, usize>,
    /// Whether the walk was finished before the deadline.
    pub(crate) is_complete: bool,
    pub(crate) listed_at: SystemTime,
}

impl Sources {
    pub fn list(root: &Path, settings: &IndexSettings, deadline: Deadline) -> Result<Self> {
        let listed_at = SystemTime::now();
        let (found, finds) = mpsc::channel();
        let (skip, skips) = mpsc::channel();
        let walk = Walk {
            excluded: exclusions(root, settings)?,
            max_file_bytes: settings.max_file_kb.saturating_mul(1024),
            root_is_repository: git::is_repository(root),
            deadline,
            is_complete: AtomicBool::new(true),
            found,
            skip,
        };
        let top = Folder { location: root.to_owned(), path: Some(String::new()), rules: None };
        rayon::scope(|scope| walk.visit(scope, top));

        let batches: Vec<_> = finds.try_iter().collect();
        let mut files = Vec::with_capacity(batches.iter().map(Vec::len).sum());
        files.extend(batches.into_iter().flatten());
        files.par_sort_unstable_by(|a, b| {
            a.path.cmp(&b.path).then_with(|| a.location.cmp(&b.location))
        });
        files.dedup_by(|a, b| a.path == b.path);
        let mut skipped = BTreeMap::new();
        for reason in skips.try_iter() {
            *skipped.entry(reason).or_default() += 1;
        }
        Ok(Self { files, skipped, is_complete: walk.is_complete.into_inner(), listed_at })
    }
}

struct Walk {
    excluded: Gitignore,
    max_file_bytes: u64,
    root_is_repository: bool,
    deadline: Deadline,
    is_complete: AtomicBool,
    found: mpsc::Sender<Vec<SourceFile>>,
    skip: mpsc::Sender<SkipReason>,
}

struct Folder {
    location: PathBuf,
    /// The folder's path below the root, with a closing slash. There is none if it is not UTF-8.
    path: Option<String>,
    rules: Option<Arc<Rules>>,
}

/// One ignore file and those that it overrules. Only files inside the root count, so the index does
/// not depend on where a checkout lies or on whose machine.
struct Rules {
    own: Gitignore,
    outer: Option<Arc<Rules>>,
}

impl Walk {
    fn visit<'a>(&'a self, scope: &rayon::Scope<'a>, mut folder: Folder) {
        if self.deadline.has_passed() {
            return self.is_complete.store(false, Ordering::Relaxed);
        }
        let Ok(listing) = folder.location.read_dir() else {
            _ = self.skip.send(SkipReason::Unreadable);
            return;
        };
        let entries: Vec<(OsString, FileType, DirEntry)> = listing
            .flatten()
            .filter_map(|entry| Some((entry.file_name(), entry.file_type().ok()?, entry)))
            .collect();
        let kind_of = |wanted: &str| entries.iter().find(|it| it.0 == wanted).map(|it| it.1);
        if let Some(reason) = self.foreign_contents(&folder, kind_of) {
            _ = self.skip.send(reason);
            return;
        }
        if kind_of(".git").is_some() {
            folder.obey(git::layout::git_exclude_file(&folder.location));
        }
        if kind_of(".gitignore").is_some_and(|kind| kind.is_file()) {
            folder.obey(Some(folder.location.join(".gitignore")));
        }

        let mut files = Vec::with_capacity(entries.len());
        // Links are neither followed nor listed.
        for (name, kind, entry) in &entries {
            if kind.is_dir() {
                if let Some(inner) = self.inner_folder(&folder, name) {
                    scope.spawn(move |scope| self.visit(scope, inner));
                }
            } else if kind.is_file() {
                match self.source_file(&folder, name, entry) {
                    Ok(file) => files.extend(file),
                    Err(reason) => _ = self.skip.send(reason),
                }
            }
        }
        _ = self.found.send(files);
    }

    fn foreign_contents(
        &self,
        folder: &Folder,
        kind_of: impl Fn(&str) -> Option<FileType>,
    ) -> Option<SkipReason> {
        if folder.path.as_deref() == Some("") {
            return None;
        }
        if kind_of("pyvenv.cfg").is_some() {
            return Some(SkipReason::DependencyFolder);
        }
        // A plain folder of several clones is one workspace; inside a repository they are strangers.
        if kind_of(".git")?.is_file() || self.root_is_repository {
            Some(SkipReason::NestedWorktree)
        } else {
            None
        }
    }

    fn inner_folder(&self, outer: &Folder, name: &OsStr) -> Option<Folder> {
        let location = outer.location.join(name);
        if TOOL_FOLDERS.iter().any(|it| name == *it) || self.ignores(outer, &location, true) {
            return None;
        }
        if is_dependency_folder(&location) {
            _ = self.skip.send(SkipReason::DependencyFolder);
            return None;
        }
        let path = outer.path_of(name).map(|path| path + "/");
        Some(Folder { location, path, rules: outer.rules.clone() })
    }

    fn source_file(
        &self,
        folder: &Folder,
        name: &OsStr,
        entry: &DirEntry,
    ) -> Result<Option<SourceFile>, SkipReason> {
        let Some(language) = Language::of(Path::new(name)) else { return Ok(None) };
        let mut location =
            PathBuf::with_capacity(folder.location.as_os_str().len() + name.len() + 1);
        location.extend([folder.location.as_os_str(), name]);
        if self.ignores(folder, &location, false) {
            return Ok(None);
        }
        let path = folder.path_of(name).ok_or(SkipReason::Unreadable)?;
        let stamp = Stamp::of(&entry.metadata().or(Err(SkipReason::Unreadable))?);
        if stamp.size > self.max_file_bytes {
            return Err(SkipReason::Huge);
        }
        Ok(Some(SourceFile { path, location, language, stamp }))
    }

    fn ignores(&self, folder: &Folder, location: &Path, is_folder: bool) -> bool {
        let nearest_first =
            std::iter::successors(folder.rules.as_deref(), |it| it.outer.as_deref());
        let mut verdicts = nearest_first.map(|rules| rules.own.matched(location, is_folder));
        self.excluded.matched(location, is_folder).is_ignore()
            || verdicts.find(|it| !it.is_none()).is_some_and(|it| it.is_ignore())
    }
}

impl Folder {
    fn path_of(&self, name: &OsStr) -> Option<String> {
        let path = [self.path.as_deref()?, name.to_str()?].concat();
        Some(if path.is_ascii() { path } else { path.nfc().collect() })
    }

    /// Adds the rules of `ignore_file`. As in git, a line that is no pattern costs only itself.
    fn obey(&mut self, ignore_file: Option<PathBuf>) {
        let mut builder = GitignoreBuilder::new(&self.location);
        _ = ignore_file.and_then(|file| builder.add(file));
        if let Some(own) = builder.build().ok().filter(|own| !own.is_empty()) {
            self.rules = Some(Arc::new(Rules { own, outer: self.rules.take() }));
        }
    }
}

pub(crate) fn is_dependency_folder(location: &Path) -> bool {
    let name = location.file_name().and_then(OsStr::to_str).unwrap_or_default();
    // Below `src/main/java`, a folder is a package, whatever it is called.
    let is_java_root = |dir: &Path| {
        dir.ends_with("java") && dir.ancestors().nth(2).is_some_and(|it| it.ends_with("src"))
    };
    DEPENDENCY_FOLDERS.contains(&name) && !location.ancestors().any(is_java_root)
        || BUILD_FOLDERS.iter().any(|(folder, manifests)| {
            *folder == name && manifests.iter().any(|it| location.with_file_name(it).exists())
        })
}

pub(crate) fn exclusions(root: &Path, settings: &IndexSettings) -> Result<Gitignore> {
    let mut rules = GitignoreBuilder::new(root);
    for pattern in &settings.exclude {
        rules.add_line(None, pattern).context("the setting `index.exclude` has a bad pattern")?;
    }
    Ok(rules.build()?)
}

/// Tells whether a path that git tracks, and that need not be on disk, is the project's own source.
pub fn source_filter(root: &Path, settings: &IndexSettings) -> Result<impl Fn(&str) -> bool> {
    let excluded = exclusions(root, settings)?;
    let is_left_out = move |folder: &Path| {
        let name = folder.file_name().unwrap_or_default().to_string_lossy();
        TOOL_FOLDERS.contains(&&*name)
            || !name.is_empty() && is_dependency_folder(&root.join(folder))
    };
    Ok(move |path: &str| {
        Language::of(path.as_ref()).is_some()
            && !excluded.matched_path_or_any_parents(path, false).is_ignore()
            && !Path::new(path).ancestors().skip(1).any(is_left_out)
    })
}
