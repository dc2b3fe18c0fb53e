//! Installs the check as git's pre-commit hook, around whatever hook is there.
//!
//! An earlier hook moves to a folder beside the hooks folder, with links to its neighbours. So it
//! keeps its name, its depth and its helpers, by which managers such as husky find what to run.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use runecho_exec::Deadline;
use runecho_exec::git::staging::Staging;
use runecho_exec::git::{self, Listing};
use runecho_workspace::Project;
use runecho_workspace::file::{Durability, Lock, Replacement, if_present};
use serde::Serialize;

use crate::impact::own_hooks::OwnHooks;

/// The status by which the check stops a commit. No crash or usage error has it.
pub const OVER_LIMIT: u8 = 10;

const SCRIPT: &str = include_str!("pre-commit.sh");
const MARKER: &str = "# RunEcho's pre-commit hook.";
const HOOK: &str = "pre-commit";

#[derive(Debug, Serialize)]
pub struct Outcome {
    pub hook: PathBuf,
    /// Whether the check was installed before.
    pub was_installed: bool,
    /// The file to which an earlier hook has been moved.
    pub kept: Option<PathBuf>,
}

/// `ai_ir` is the binary that the hook is to run.
pub fn install(project: &Project, ai_ir: &Path) -> Result<Outcome> {
    let (mut folder, prefix) = hooks_folder(project)?;
    let own_hooks = OwnHooks::of(project.root())?;
    if own_hooks.is_shared(&folder)? {
        // One that is there would run in every repository.
        remove_from(&folder)?;
        own_hooks.put_in_front_of(&folder)?;
        folder = own_hooks.folder;
    }
    fs_err::create_dir_all(&folder)
        .context("git's hooks folder cannot be made; see `git config core.hooksPath`")?;
    let folder = fs_err::canonicalize(folder)?;
    let _lock = Lock::on_folder(&folder)?;
    let (hook, kept) = (folder.join(HOOK), kept_folder(&folder).join(HOOK));
    let script = template()
        .replace("@ROOT@", &shlex::try_quote(&format!("./{prefix}"))?)
        .replace("@AI_IR@", &shlex::try_quote(&ai_ir.to_string_lossy())?);

    let was_installed = is_ours(&hook);
    if was_installed {
        ensure_only_ours(&hook, &script, &["ai_ir="])?;
    } else if exists(&hook) {
        // A clone would get our script without the hook that it has moved aside.
        let tracked =
            git::files_below(&folder, HOOK, Listing::Tracked, Deadline::NEVER).unwrap_or_default();
        ensure!(
            tracked.is_empty(),
            "git tracks {}, so it was left alone; add the line `ai-ir check` to it",
            hook.display()
        );
        // A hook manager may have written its hook again, over ours.
        let is_copy =
            fs_err::read(&hook).is_ok_and(|new| fs_err::read(&kept).is_ok_and(|old| old == new));
        ensure!(
            is_copy || !exists(&kept),
            "both {} and {} hold a hook; remove the one that you no longer want",
            hook.display(),
            kept.display()
        );
        fs_err::create_dir_all(kept_folder(&folder))?;
        fs_err::rename(&hook, &kept)?;
    }
    Replacement { staging: &folder, mode: 0o755, durability: Durability::Synced }
        .write(&hook, script.as_bytes())?;
    if exists(&kept) {
        link_neighbours(&folder)?;
    }
    Ok(Outcome { hook, was_installed, kept: Some(kept).filter(|it| exists(it)) })
}

pub fn uninstall(project: &Project) -> Result<Outcome> {
    let (folder, _) = hooks_folder(project)?;
    let (outcome, own_hooks) = (remove_from(&folder)?, OwnHooks::of(project.root())?);
    own_hooks.remove()?;
    Ok(if outcome.hook.starts_with(own_hooks.folder) {
        Outcome { kept: None, ..outcome }
    } else {
        outcome
    })
}

fn remove_from(folder: &Path) -> Result<Outcome> {
    let folder = folder.canonicalize().unwrap_or_else(|_| folder.to_owned());
    let (hook, kept_in) = (folder.join(HOOK), kept_folder(&folder));
    if !is_ours(&hook) {
        return Ok(Outcome { hook, was_installed: false, kept: None });
    }
    let _lock = Lock::on_folder(&folder)?;
    ensure_only_ours(&hook, &template(), &["ai_ir=", "\"$ai_ir\" check "])?;
    if if_present(fs_err::rename(kept_in.join(HOOK), &hook))?.is_none() {
        fs_err::remove_file(&hook)?;
        return Ok(Outcome { hook, was_installed: true, kept: None });
    }
    for entry in fs_err::read_dir(&kept_in)? {
        let entry = entry?;
        if entry.file_type()?.is_symlink() || entry.file_name() == ".gitignore" {
            fs_err::remove_file(entry.path())?;
        }
    }
    // What the hook itself has written there stays.
    let _ = fs_err::remove_dir(kept_in);
    Ok(Outcome { kept: Some(hook.clone()), hook, was_installed: true })
}

/// Returns the folder of git's hooks, and the way to the project from the top of the work tree, where git
/// runs them.
fn hooks_folder(project: &Project) -> Result<(PathBuf, String)> {
    let dir = project.root();
    ensure!(
        project.is_in_git(),
        "{} is not in a git repository; `git init` makes one",
        dir.display()
    );
    let staging = Staging { dir, index_file: None };
    Ok((staging.hooks_folder()?, staging.prefix()?))
}

pub(crate) fn kept_folder(hooks: &Path) -> PathBuf {
    hooks.with_added_extension("before-runecho")
}

fn link_neighbours(hooks: &Path) -> Result<()> {
    let way_back = Path::new("..").join(hooks.file_name().unwrap_or_default());
    for entry in fs_err::read_dir(hooks)? {
        let name = entry?.file_name();
        let link = kept_folder(hooks).join(&name);
        if exists(&link) || Path::new(&name).extension().is_some_and(|it| it == "sample") {
            continue;
        }
        // Git follows no link to its ignore rules.
        if name == ".gitignore" {
            fs_err::copy(hooks.join(name), link)?;
        } else {
            runecho_exec::platform::named::symlink(way_back.join(name), link)?;
        }
    }
    Ok(())
}

fn template() -> String {
    SCRIPT.replace("@OVER_LIMIT@", &OVER_LIMIT.to_string())
}

/// Refuses to lose a line that `script` lacks, unless it starts with one of `variable`.
fn ensure_only_ours(hook: &Path, script: &str, variable: &[&str]) -> Result<()> {
    let is_ours = |line: &&str| {
        line.is_empty()
            || script.lines().any(|it| it == *line)
            || variable.iter().any(|it| line.starts_with(it))
    };
    match fs_err::read_to_string(hook)?.lines().find(|line| !is_ours(line)) {
        Some(line) => bail!(
            "{} was left alone, since this line of it would be lost; edit it by hand: {line}",
            hook.display()
        ),
        None => Ok(()),
    }
}

fn is_ours(hook: &Path) -> bool {
    fs_err::read_to_string(hook).is_ok_and(|text| text.contains(MARKER))
}

/// A link counts even if it leads nowhere.
fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}
