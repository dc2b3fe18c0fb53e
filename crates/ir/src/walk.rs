//! Lists a project's own source files.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::mpsc;
use std::time::SystemTime;

use anyhow::{Context, Result};
use ignore::WalkBuilder;
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use rayon::prelude::*;
use runecho_config::IndexSettings;
use runecho_exec::Deadline;
use unicode_normalization::UnicodeNormalization;

use crate::languages::Language;
use crate::source::{SkipReason, SourceFile, Stamp};

/// Never code, so not worth a mention.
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
    /// In bytewise order of their paths.
    pub files: Vec<SourceFile>,
    pub(crate) skipped: BTreeMap<SkipReason, usize>,
    /// False if the deadline cut the walk short.
    pub(crate) is_complete: bool,
    pub(crate) listed_at: SystemTime,
}

impl Sources {
    pub fn list(root: &Path, settings: &IndexSettings, deadline: Deadline) -> Result<Self> {
        let listed_at = SystemTime::now();
        let (skip, skips) = mpsc::channel();
        let mut found = Vec::new();
        let mut is_complete = true;
        for entry in walker(root, exclusions(root, settings)?, skip.clone()) {
            if deadline.has_passed() {
                is_complete = false;
                break;
            }
            match entry {
                // Links are neither followed nor listed.
                Ok(entry) if entry.file_type().is_some_and(|kind| kind.is_file()) => {
                    found.extend(Language::of(entry.path()).map(|lang| (entry.into_path(), lang)));
                }
                Err(error) if error.is_io() => _ = skip.send(SkipReason::Unreadable),
                _ => {}
            }
        }

        let describe = |(location, language): (std::path::PathBuf, _)| {
            let relative = location.strip_prefix(root).ok().and_then(Path::to_str);
            let relative = relative.ok_or(SkipReason::Unreadable)?;
            let path =
                if relative.is_ascii() { relative.to_owned() } else { relative.nfc().collect() };
            let stamp = Stamp::of(&location.symlink_metadata().or(Err(SkipReason::Unreadable))?);
            if stamp.size > settings.max_file_kb.saturating_mul(1024) {
                return Err(SkipReason::Huge);
            }
            Ok(SourceFile { path, location, language, stamp })
        };
        let mut files: Vec<_> = found
            .into_par_iter()
            .filter_map(|file| describe(file).map_err(|reason| skip.send(reason)).ok())
            .collect();
        files.sort_unstable_by(|a, b| (&a.path, &a.location).cmp(&(&b.path, &b.location)));
        files.dedup_by(|a, b| a.path == b.path);

        let mut skipped = BTreeMap::new();
        for reason in skips.try_iter() {
            *skipped.entry(reason).or_default() += 1;
        }
        Ok(Self { files, skipped, is_complete, listed_at })
    }
}

/// Only ignore rules inside `root` count, so the index does not depend on where a checkout lies or
/// on whose machine.
fn walker(root: &Path, excluded: Gitignore, skip: mpsc::Sender<SkipReason>) -> ignore::Walk {
    let is_repository = root.join(".git").exists();
    WalkBuilder::new(root)
        .standard_filters(false)
        .git_ignore(true)
        .git_exclude(true)
        .require_git(false)
        .filter_entry(move |entry| {
            let is_folder = entry.file_type().is_some_and(|kind| kind.is_dir());
            if excluded.matched(entry.path(), is_folder).is_ignore() {
                return false;
            }
            if !is_folder {
                return true;
            }
            let name = entry.file_name().to_string_lossy();
            if TOOL_FOLDERS.contains(&&*name) {
                return false;
            }
            let reason = foreign_folder(entry.path(), &name, is_repository);
            reason.inspect(|&reason| _ = skip.send(reason)).is_none()
        })
        .build()
}

fn foreign_folder(path: &Path, name: &str, root_is_repository: bool) -> Option<SkipReason> {
    let is_build_output = BUILD_FOLDERS.iter().any(|(folder, manifests)| {
        *folder == name && manifests.iter().any(|manifest| path.with_file_name(manifest).exists())
    });
    if DEPENDENCY_FOLDERS.contains(&name) || is_build_output || path.join("pyvenv.cfg").exists() {
        return Some(SkipReason::DependencyFolder);
    }
    // A plain folder of several clones is one workspace; inside a repository they are strangers.
    let dot_git = path.join(".git").symlink_metadata().ok()?;
    (dot_git.is_file() || root_is_repository).then_some(SkipReason::NestedWorktree)
}

fn exclusions(root: &Path, settings: &IndexSettings) -> Result<Gitignore> {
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
            || !name.is_empty() && foreign_folder(&root.join(folder), &name, true).is_some()
    };
    Ok(move |path: &str| {
        Language::of(path.as_ref()).is_some()
            && !excluded.matched_path_or_any_parents(path, false).is_ignore()
            && !Path::new(path).ancestors().skip(1).any(is_left_out)
    })
}
