//! A hooks folder for one repository whose `core.hooksPath` is shared with others.
//!
//! Each hook in it calls the shared one. The setting that names it holds only while the repository
//! is where it is now, so a repository that is moved has the shared hooks again, and not none.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use runecho_exec::Deadline;
use runecho_exec::git::runner::Runner;
use runecho_workspace::file::{Durability, Replacement, if_present};

const FOLDER: &str = "runecho-hooks";
const SETTINGS: &str = "config";

/// The hooks that are passed on even if the shared folder gets them only later.
const USUAL_HOOKS: &str = "applypatch-msg pre-applypatch post-applypatch pre-commit pre-merge-commit \
    prepare-commit-msg commit-msg post-commit pre-rebase post-checkout post-merge pre-push post-rewrite";

/// The script that passes a hook on to the shared folder. It asks git each time, since a tool such as husky
/// may set `core.hooksPath` later.
const FORWARDER: &str = r#"#!/bin/sh
folder=$(git config --type=path --get-all core.hooksPath | grep -v '/runecho-hooks$' | tail -n 1)
hook=${folder:-$(git rev-parse --git-common-dir)/hooks}/${0##*/}
[ ! -x "$hook" ] || exec "$hook" "$@"
"#;

pub(crate) struct OwnHooks {
    root: PathBuf,
    /// The top of each work tree, and the git folder that they share.
    repository: Vec<PathBuf>,
    pub(crate) folder: PathBuf,
}

impl OwnHooks {
    pub(crate) fn of(root: &Path) -> Result<Self> {
        let git = Runner::new(root);
        let git_dir = git.line(&["rev-parse", "--git-common-dir"])?;
        let git_dir = fs_err::canonicalize(root.join(git_dir))?;
        let trees = git.line(&["worktree", "list", "--porcelain"])?;
        let trees = trees.lines().filter_map(|line| line.strip_prefix("worktree "));
        let top = root.join(git.line(&["rev-parse", "--show-cdup"])?);
        let places = trees.map(PathBuf::from).chain([top, git_dir.clone()]);
        let repository = places.filter_map(|place| place.canonicalize().ok()).collect();
        Ok(Self { root: root.to_owned(), repository, folder: git_dir.join(FOLDER) })
    }

    /// Whether other repositories may use the folder `hooks` too.
    pub(crate) fn is_shared(&self, hooks: &Path) -> Result<bool> {
        let question = ["config", "--show-scope", "--type=path", "core.hooksPath"];
        let mut ask = Runner::new(&self.root).with_hooks().command(&question);
        let setting = runecho_exec::run(&mut ask, b"", Deadline::NEVER)?.stdout;
        let real = hooks.ancestors().find_map(|it| it.canonicalize().ok()).unwrap_or_default();
        let is_outside = !self.repository.iter().any(|place| real.starts_with(place));
        let is_everyones = setting.starts_with(b"global\t/") || setting.starts_with(b"system\t/");
        Ok(real.is_dir() && (is_outside || is_everyones))
    }

    /// Makes git use this folder, and this folder use `shared`.
    pub(crate) fn put_in_front_of(&self, shared: &Path) -> Result<()> {
        self.remove()?;
        fs_err::create_dir(&self.folder)?;
        let mut names: BTreeSet<_> = USUAL_HOOKS.split_whitespace().map(str::to_owned).collect();
        for entry in shared.read_dir().into_iter().flatten().flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            if name.contains('-') && !name.contains('.') && entry.path().is_file() {
                names.insert(name);
            }
        }
        for name in names {
            Replacement { staging: &self.folder, mode: 0o755, durability: Durability::Synced }
                .write(&self.folder.join(name), FORWARDER.as_bytes())?;
        }
        let (folder, settings) = (self.folder.to_string_lossy(), self.folder.join(SETTINGS));
        let settings = settings.to_string_lossy();
        self.configure(&["--file", &settings, "core.hooksPath", &folder])?;
        self.configure(&["--local", &format!("{}.path", self.section()), &settings])
    }

    pub(crate) fn remove(&self) -> Result<()> {
        // Git fails if there is no such section.
        let _ = self.configure(&["--local", "--remove-section", &self.section()]);
        for folder in [&self.folder, &crate::impact::git_hook::kept_folder(&self.folder)] {
            if_present(fs_err::remove_dir_all(folder))?;
        }
        Ok(())
    }

    /// Git takes the place for a glob, in which `?` stands for whatever would be syntax.
    fn section(&self) -> String {
        let place = self.folder.ancestors().nth(2).unwrap_or(&self.folder).to_string_lossy();
        format!("includeIf.gitdir:{}/", place.trim_end_matches('/').replace(['*', '[', '\\'], "?"))
    }

    fn configure(&self, args: &[&str]) -> Result<()> {
        Runner::new(&self.root).text(&[&["config"], args].concat()).map(drop)
    }
}
