//! The one rule for which folder is the project.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use runecho_exec::git;
use runecho_exec::git::layout::WorkTree;

use crate::folder_id::folder_id;
use crate::{AiDir, layout};

const MANIFESTS: &[&str] = &[
    "Cargo.toml",
    "go.mod",
    "package.json",
    "deno.json",
    "appsscript.json",
    "pyproject.toml",
    "setup.py",
    "requirements.txt",
    "pom.xml",
    "build.gradle",
    "build.gradle.kts",
    "Gemfile",
    "composer.json",
    "mix.exs",
    "CMakeLists.txt",
    "Makefile",
];

#[derive(Debug, Clone)]
pub struct Project {
    root: PathBuf,
    ai_dir: AiDir,
    /// The place of a linked worktree's records, which is the main checkout or a bare repository.
    shared: Option<(PathBuf, AiDir)>,
}

/// The places in which to look for a project.
#[derive(Debug, Clone, Copy)]
pub struct RootSearch<'a> {
    /// The folder in which the host was started, or else the working directory.
    pub start: &'a Path,
    /// The folder that the agent is in now, which may be a linked worktree.
    pub cwd: &'a Path,
    pub home: Option<&'a Path>,
}

impl Project {
    /// The project at exactly `root`.
    pub fn at(root: &Path) -> Result<Self> {
        ensure!(root.is_dir(), "{} is not a folder; name the project's folder", root.display());
        Ok(Self::new(fs_err::canonicalize(root)?))
    }

    /// The project that a hook works in. The home folder and `/` are never one.
    pub fn find(search: RootSearch<'_>) -> Option<Self> {
        let start = search.start.canonicalize().ok()?;
        let home = search.home.and_then(|home| home.canonicalize().ok());
        let is_too_wide = |dir: &Path| dir.parent().is_none() || Some(dir) == home.as_deref();
        let mut candidates = start.ancestors().take_while(|dir| !is_too_wide(dir));
        let root =
            candidates.find(|dir| git::is_repository(dir) || has_state(dir)).or_else(|| {
                if !is_too_wide(&start) && has_manifest(&start) { Some(&start) } else { None }
            })?;
        Some(Self::new(linked_worktree(root, search.cwd).unwrap_or_else(|| root.to_owned())))
    }

    /// Returns the project of a session that once ran in `folder`, which may have been a worktree
    /// or a subfolder that is gone.
    pub fn of_past_session(folder: &Path, home: Option<&Path>) -> Option<Self> {
        let start = folder.ancestors().find(|it| it.is_absolute() && it.is_dir())?;
        let found = Self::find(RootSearch { start, cwd: start, home });
        if start == folder {
            return found.or_else(|| Self::at(folder).ok());
        }
        found.filter(Self::is_in_git)
    }

    /// The project that a person's command works in: failing all else, where they are.
    pub(crate) fn find_or_start(search: RootSearch<'_>) -> Result<Self> {
        Self::find(search).map_or_else(|| Self::at(search.start), Ok)
    }

    /// Returns the project that a hook works in or, if there is none, a stand-in for one.
    pub(crate) fn find_or_none(search: RootSearch<'_>) -> Self {
        Self::find(search).unwrap_or_else(|| Self::none(search.cwd))
    }

    /// Returns a stand-in for a `folder` that is no project. Nothing can be saved in it.
    pub fn none(folder: &Path) -> Self {
        Self { root: folder.to_owned(), ai_dir: AiDir::refusing_writes(folder), shared: None }
    }

    /// Returns the project, unless it is a stand-in.
    pub fn if_any(&self) -> Option<&Self> {
        if self.ai_dir.refuses_writes() { None } else { Some(self) }
    }

    fn new(root: PathBuf) -> Self {
        let shared = WorkTree::at(&root).filter(|tree| tree.is_linked).map(|tree| {
            let home = tree.main_checkout().unwrap_or(&tree.common_dir);
            (home.to_owned(), AiDir::below(home))
        });
        Self { ai_dir: AiDir::below(&root), root, shared }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Returns the way from the root to the absolute `path`. That may reach the root by a link, as any path
    /// in `/tmp` does on macOS.
    pub fn relative(&self, path: &Path) -> Option<PathBuf> {
        if let Ok(inside) = path.strip_prefix(&self.root) {
            return Some(inside.to_owned());
        }
        Some(crate::spelling::as_on_disk(path).strip_prefix(&self.root).ok()?.to_owned())
    }

    /// Returns the root that all worktrees of a repository share.
    pub fn main_root(&self) -> &Path {
        self.shared.as_ref().map_or(&self.root, |(root, _)| root)
    }

    /// Returns a name that all worktrees of a repository share, and that survives a rename.
    ///
    /// It is the git folder's, so that another repository in the same folder is another project.
    pub fn id(&self) -> Option<String> {
        folder_id(&self.main_root().join(".git")).or_else(|| folder_id(self.main_root()))
    }

    /// Returns the root and the `.ai/` of the main checkout, and then those of this worktree if it is another.
    pub(crate) fn work_trees(&self) -> impl Iterator<Item = (&Path, &AiDir)> {
        let shared = self.shared.iter().map(|(root, records)| (root.as_path(), records));
        shared.chain([(self.root.as_path(), &self.ai_dir)])
    }

    /// What belongs to this work tree alone: its index, handoff and checkpoint.
    pub fn ai_dir(&self) -> &AiDir {
        &self.ai_dir
    }

    /// What all worktrees of a repository share: the ledger and the logs.
    pub fn records(&self) -> &AiDir {
        self.shared.as_ref().map_or(&self.ai_dir, |(_, records)| records)
    }

    /// Returns this project or the worktree of it that `folder` is in, unless `folder` is another
    /// project's.
    pub fn work_tree_of(&self, folder: &Path) -> Option<Self> {
        let folder = folder.canonicalize().ok()?;
        let is_root = |dir: &&Path| *dir == self.root || git::is_repository(dir) || has_state(dir);
        let found = Self::new(folder.ancestors().find(is_root)?.to_owned());
        if found.main_root() == self.main_root() { Some(found) } else { None }
    }

    pub fn is_in_git(&self) -> bool {
        WorkTree::around(&self.root).is_some()
    }
}

fn has_state(dir: &Path) -> bool {
    let ai_dir = dir.join(layout::AI_DIR);
    ai_dir.is_dir() && layout::LANDMARKS.iter().any(|name| ai_dir.join(name).exists())
}

fn has_manifest(dir: &Path) -> bool {
    MANIFESTS.iter().any(|name| dir.join(name).is_file())
}

/// The linked worktree that `cwd` is in, if it is another one of `root`'s repository.
fn linked_worktree(root: &Path, cwd: &Path) -> Option<PathBuf> {
    if cwd == root {
        return None;
    }
    let here = WorkTree::around(&cwd.canonicalize().ok()?).filter(|tree| tree.is_linked)?;
    let there = WorkTree::around(root)?;
    if here.common_dir == there.common_dir && here.top != there.top { Some(here.top) } else { None }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Makes `files` in a home folder and returns the root found from `start`, relative to it.
    fn find(files: &[&str], start: &str) -> Option<String> {
        let home = tempfile::tempdir().unwrap();
        let home = home.path().canonicalize().unwrap();
        let start = home.join(start);
        fs_err::create_dir_all(&start).unwrap();
        for file in files.iter().map(|file| home.join(file)) {
            fs_err::create_dir_all(file.parent().unwrap()).unwrap();
            fs_err::write(file, "").unwrap();
        }
        let project = Project::find(RootSearch { start: &start, cwd: &start, home: Some(&home) })?;
        Some(project.root().strip_prefix(&home).unwrap().display().to_string())
    }

    #[test]
    fn the_nearest_work_tree_or_state_wins() {
        assert_eq!(find(&["a/.git/HEAD", "a/b/go.mod"], "a/b").unwrap(), "a");
        assert_eq!(find(&["a/.git/HEAD", "a/b/.ai/tasks.json"], "a/b/c").unwrap(), "a/b");
        assert_eq!(find(&["a/.git/HEAD", "a/b/.ai/other-tool.md"], "a/b").unwrap(), "a");
    }

    #[test]
    fn a_path_may_reach_the_root_by_a_link() {
        let scratch = tempfile::tempdir().unwrap();
        let [root, link] = ["shop", "link"].map(|name| scratch.path().join(name));
        fs_err::create_dir(&root).unwrap();
        runecho_exec::platform::named::symlink(&root, &link).unwrap();
        let project = Project::at(&root).unwrap();
        assert_eq!(project.relative(&link.join("src/a.py")), Some("src/a.py".into()));
        assert_eq!(project.relative(&scratch.path().join("a.py")), None);
    }

    #[test]
    fn a_manifest_counts_only_in_the_starting_folder() {
        assert_eq!(find(&["a/go.mod"], "a").unwrap(), "a");
        assert_eq!(find(&["a/go.mod"], "a/b"), None);
    }

    #[test]
    fn home_is_never_a_project() {
        assert_eq!(find(&[".git/HEAD", "package.json"], ""), None);
        assert_eq!(find(&[".git/HEAD"], "Downloads"), None);
        assert_eq!(find(&[".git/HEAD", "a/go.mod"], "a").unwrap(), "a");
    }
}
