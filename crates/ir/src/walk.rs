//! Lists a project's own text files.
//!
//! This is nearly all that an unchanged re-index costs, so it asks the file system no more than git
//! does: a folder's listing says which ignore files it has, and only text files are examined.

use std::ffi::{OsStr, OsString};
use std::fs::{DirEntry, FileType};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc;
use std::time::SystemTime;

use anyhow::Result;
use ignore::gitignore::Gitignore;
use runecho_exec::{Deadline, git};
use runecho_workspace::config::IndexSettings;
use runecho_workspace::git_ignore::{self, IgnoreRules};
use runecho_workspace::{regenerated, secret_files};
use unicode_normalization::UnicodeNormalization;

use crate::content::may_refer_to_symbols;
use crate::source::{LeftOut, SkipReason, SourceFile, Stamp};
use crate::{Content, Language};

/// What tools keep for themselves. It is never code, so leaving it out is not worth a mention.
const TOOL_NAMES: &[&str] = &[".git", ".hg", ".jj", ".ai", ".idea", "__pycache__"];

/// The folders that a package manager or a framework fills.
const INSTALLED_FOLDERS: &[&str] = &[
    "node_modules",
    "bower_components",
    "site-packages",
    ".gradle",
    ".next",
    ".nuxt",
    ".svelte-kit",
    ".tox",
    ".venv",
    ".yarn",
];

/// The folders that a project may keep in git, although what they hold is not its own code.
const VENDORED_FOLDERS: &[&str] = &["vendor", "Pods", "dist", "testdata"];

/// Names that are build output beside one of these manifests, and ordinary code elsewhere.
const BUILD_FOLDERS: &[(&str, &[&str])] = &[
    ("target", &["Cargo.toml", "pom.xml"]),
    ("build", &["build.gradle", "build.gradle.kts", "setup.py"]),
];

#[derive(Debug)]
pub struct Sources {
    /// The files in a language that has a grammar, in bytewise order of their paths.
    pub files: Vec<SourceFile>,
    /// The other files that may be text, in the same order.
    pub(crate) other_files: Vec<SourceFile>,
    pub(crate) left_out: Vec<LeftOut>,
    /// Whether the walk was finished before the deadline.
    pub(crate) is_complete: bool,
    pub(crate) listed_at: SystemTime,
}

/// Which of a project's folders are walked.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Reach {
    Own,
    WithVendored,
}

impl Sources {
    pub fn list(root: &Path, settings: &IndexSettings, deadline: Deadline) -> Result<Self> {
        Self::walk(root, settings, Reach::Own, deadline)
    }

    /// Returns the files with a grammar, and then the others.
    pub(crate) fn text_files(&self) -> impl Iterator<Item = &SourceFile> + Clone {
        self.files.iter().chain(&self.other_files)
    }

    /// Lists the text files in the vendored folders, which this listing has left out.
    pub(crate) fn vendored_files(
        &self,
        root: &Path,
        settings: &IndexSettings,
        deadline: Deadline,
    ) -> Result<Vec<SourceFile>> {
        let folders = self.left_out.iter().map(|it| it.path.as_str());
        let folders: Vec<_> = folders.filter(|it| is_vendored_path(it)).collect();
        if folders.is_empty() {
            return Ok(Vec::new());
        }
        let all = Self::walk(root, settings, Reach::WithVendored, deadline)?;
        let is_inside = |file: &SourceFile| folders.iter().any(|it| file.path.starts_with(it));
        Ok(all.files.into_iter().chain(all.other_files).filter(is_inside).collect())
    }

    fn walk(
        root: &Path,
        settings: &IndexSettings,
        reach: Reach,
        deadline: Deadline,
    ) -> Result<Self> {
        let listed_at = SystemTime::now();
        let (found, finds) = mpsc::channel();
        let walk = Walk {
            excluded: settings.exclusions(root)?,
            max_file_bytes: settings.max_file_kb.saturating_mul(1024),
            root_is_repository: git::is_repository(root),
            reach,
            deadline,
            is_complete: AtomicBool::new(true),
            found,
        };
        let top = Folder {
            location: root.to_owned(),
            path: Some(String::new()),
            rules: IgnoreRules::above_unless_ignored(root, deadline),
            is_named_by_rule: false,
        };
        rayon::scope(|scope| walk.visit(scope, top));

        let Finds { files, other_files, left_out } = Finds::merged(finds.try_iter().collect());
        let is_complete = walk.is_complete.into_inner();
        Ok(Self { files, other_files, left_out, is_complete, listed_at })
    }
}

struct Walk {
    excluded: Gitignore,
    max_file_bytes: u64,
    root_is_repository: bool,
    reach: Reach,
    deadline: Deadline,
    is_complete: AtomicBool,
    found: mpsc::Sender<Finds>,
}

#[derive(Default)]
struct Finds {
    files: Vec<SourceFile>,
    other_files: Vec<SourceFile>,
    left_out: Vec<LeftOut>,
}

impl Finds {
    fn sort(&mut self) {
        for files in [&mut self.files, &mut self.other_files] {
            files.sort_by(|a, b| a.path.cmp(&b.path).then_with(|| a.location.cmp(&b.location)));
            // Two names may be the same once they are normalised.
            files.dedup_by(|a, b| a.path == b.path);
        }
        self.left_out.sort();
    }

    /// Joins the sorted finds of all folders. Put in a row, they are so nearly sorted that little is left
    /// to do.
    fn merged(mut batches: Vec<Self>) -> Self {
        let first_path =
            |it: &Self| Some(it.files.first().or(it.other_files.first())?.path.clone());
        batches.sort_by_cached_key(first_path);
        let mut all = Self::default();
        all.files.reserve(batches.iter().map(|batch| batch.files.len()).sum());
        for batch in batches {
            all.files.extend(batch.files);
            all.other_files.extend(batch.other_files);
            all.left_out.extend(batch.left_out);
        }
        all.sort();
        all
    }
}

struct Folder {
    location: PathBuf,
    /// The folder's path below the root, with a closing slash. There is none if it is not UTF-8.
    path: Option<String>,
    rules: IgnoreRules,
    /// Whether an ignore rule names the folder, so that only what git tracks in it counts.
    is_named_by_rule: bool,
}

impl Walk {
    fn visit<'a>(&'a self, scope: &rayon::Scope<'a>, mut folder: Folder) {
        if self.deadline.has_passed() {
            return self.is_complete.store(false, Ordering::Relaxed);
        }
        let Ok(listing) = folder.location.read_dir() else {
            return self.leave_out(&folder, SkipReason::Unreadable);
        };
        let entries: Vec<(OsString, FileType, DirEntry)> = listing
            .flatten()
            .filter_map(|entry| Some((entry.file_name(), entry.file_type().ok()?, entry)))
            .collect();
        let kind_of = |wanted: &str| entries.iter().find(|it| it.0 == wanted).map(|it| it.1);
        if let Some(reason) = self.foreign_contents(&folder, kind_of) {
            return self.leave_out(&folder, reason);
        }
        if kind_of(".git").is_some() {
            folder.rules = folder.rules.of_nested_repository(&folder.location);
        }
        if kind_of(git_ignore::FILE_NAME).is_some_and(|kind| kind.is_file()) {
            folder.rules = folder.rules.with_file_in(&folder.location);
        }

        let mut finds = Finds::default();
        // Links are neither followed nor listed.
        for (name, kind, entry) in &entries {
            if TOOL_NAMES.iter().any(|it| name == *it) {
                continue;
            }
            if kind.is_file() {
                self.examine_file(&folder, name, entry, &mut finds);
            } else if kind.is_dir()
                && let Some(inner) = self.inner_folder(&folder, name)
            {
                scope.spawn(move |scope| self.visit(scope, inner));
            }
        }
        finds.sort();
        _ = self.found.send(finds);
    }

    fn leave_out(&self, folder: &Folder, reason: SkipReason) {
        let path = folder.path.clone().unwrap_or_else(|| folder.location.display().to_string());
        _ = self.found.send(Finds { left_out: vec![LeftOut { path, reason }], ..Finds::default() });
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
        if self.excluded.matched(&location, true).is_ignore() {
            return None;
        }
        let is_named_by_rule = outer.has_rule_for(&location, true);
        let is_dependency = is_dependency_folder(&location);
        if is_named_by_rule && (is_dependency || !outer.is_tracked_anyway(name)) {
            return None;
        }
        let is_wanted =
            self.reach == Reach::WithVendored && VENDORED_FOLDERS.iter().any(|it| name == *it);
        let path = outer.path_of(name).map(|path| path + "/");
        let inner = Folder { location, path, rules: outer.rules.clone(), is_named_by_rule };
        if is_dependency && !is_wanted {
            self.leave_out(&inner, SkipReason::DependencyFolder);
            return None;
        }
        Some(inner)
    }

    fn examine_file(&self, folder: &Folder, name: &OsStr, entry: &DirEntry, finds: &mut Finds) {
        let has_grammar = Language::of(Path::new(name)).is_some();
        if !has_grammar && Content::of(&name.to_string_lossy()) == Content::Binary {
            return;
        }
        let mut location =
            PathBuf::with_capacity(folder.location.as_os_str().len() + name.len() + 1);
        location.extend([folder.location.as_os_str(), name]);
        if self.excluded.matched(&location, false).is_ignore()
            || !has_grammar && secret_files::may_hold_secrets(&location)
            || folder.has_rule_for(&location, false) && !folder.is_tracked_anyway(name)
        {
            return;
        }
        let stamp = entry.metadata().ok().map(|metadata| Stamp::of(&metadata));
        let reason = match (folder.path_of(name), stamp) {
            (Some(path), Some(stamp)) if stamp.size <= self.max_file_bytes => {
                let list = if has_grammar { &mut finds.files } else { &mut finds.other_files };
                return list.push(SourceFile { path, location, stamp });
            }
            (Some(_), Some(_)) => SkipReason::Huge,
            _ => SkipReason::Unreadable,
        };
        if may_refer_to_symbols(&name.to_string_lossy()) {
            let path = folder.path_of(name).unwrap_or_else(|| location.display().to_string());
            finds.left_out.push(LeftOut { path, reason });
        }
    }
}

impl Folder {
    fn path_of(&self, name: &OsStr) -> Option<String> {
        let path = [self.path.as_deref()?, name.to_str()?].concat();
        Some(if path.is_ascii() { path } else { path.nfc().collect() })
    }

    fn has_rule_for(&self, location: &Path, is_folder: bool) -> bool {
        self.is_named_by_rule || self.rules.names(location, is_folder)
    }

    /// Returns whether git tracks the entry `name` in spite of a rule. To ask takes a process, which a
    /// tool's cache is not worth.
    fn is_tracked_anyway(&self, name: &OsStr) -> bool {
        !regenerated::is_name(&name.to_string_lossy())
            && self.rules.is_tracked_anyway(&self.location.join(name))
    }
}

/// Returns whether `path` leads into the code of an installed package.
pub(crate) fn is_installed_path(path: &str) -> bool {
    path.rsplit('/').skip(1).any(|folder| INSTALLED_FOLDERS.contains(&folder))
        || ["/dist-packages/", "/.cargo/registry/", "/pkg/mod/", "/gems/", "/lib/python3"]
            .iter()
            .any(|folder| path.contains(folder))
}

/// Returns whether one of the folders in `path` is a vendored one.
pub(crate) fn is_vendored_path(path: &str) -> bool {
    path.rsplit('/').skip(1).any(|folder| VENDORED_FOLDERS.contains(&folder))
}

pub(crate) fn is_dependency_folder(location: &Path) -> bool {
    let name = location.file_name().and_then(OsStr::to_str).unwrap_or_default();
    // Below `src/main/java`, a folder is a package, whatever it is called.
    let is_java_root = |dir: &Path| {
        dir.ends_with("java") && dir.ancestors().nth(2).is_some_and(|it| it.ends_with("src"))
    };
    (INSTALLED_FOLDERS.contains(&name) || VENDORED_FOLDERS.contains(&name))
        && !location.ancestors().any(is_java_root)
        || BUILD_FOLDERS.iter().any(|(folder, manifests)| {
            *folder == name && manifests.iter().any(|it| location.with_file_name(it).exists())
        })
}

/// Tells whether a path that git tracks, and that need not be on disk, is the project's own source.
pub fn source_filter(root: &Path, settings: &IndexSettings) -> Result<impl Fn(&str) -> bool> {
    let excluded = settings.exclusions(root)?;
    let is_left_out = move |folder: &Path| {
        let name = folder.file_name().unwrap_or_default().to_string_lossy();
        TOOL_NAMES.contains(&&*name) || !name.is_empty() && is_dependency_folder(&root.join(folder))
    };
    Ok(move |path: &str| {
        Language::of(path.as_ref()).is_some()
            && !excluded.matched_path_or_any_parents(path, false).is_ignore()
            && !Path::new(path).ancestors().skip(1).any(is_left_out)
    })
}
