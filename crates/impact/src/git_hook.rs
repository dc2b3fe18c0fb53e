//! Installs the check as git's pre-commit hook, around whatever hook is there.
//!
//! An earlier hook moves to a folder beside the hooks folder, with links to its neighbours. So it
//! keeps its name, its depth and its helpers, by which managers such as husky find what to run.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use runecho_exec::staging::Staging;
use runecho_store::Project;
use runecho_store::file::{Durability, Lock, Replacement, if_present};
use serde::Serialize;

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
    /// Where an earlier hook is now.
    pub kept: Option<PathBuf>,
}

/// `ai_ir` is the binary that the hook is to run.
pub fn install(project: &Project, ai_ir: &Path) -> Result<Outcome> {
    let (folder, prefix) = hooks_folder(project)?;
    fs_err::create_dir_all(&folder)
        .context("git's hooks folder cannot be made; see `git config core.hooksPath`")?;
    let folder = fs_err::canonicalize(folder)?;
    let _lock = Lock::on_folder(&folder)?;
    let (hook, kept) = (folder.join(HOOK), kept_folder(&folder).join(HOOK));
    let script = SCRIPT
        .replace("@OVER_LIMIT@", &OVER_LIMIT.to_string())
        .replace("@ROOT@", &shlex::try_quote(&format!("./{prefix}"))?)
        .replace("@AI_IR@", &shlex::try_quote(&ai_ir.to_string_lossy())?);

    let was_installed = is_ours(&hook);
    if exists(&hook) && !was_installed {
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
    let folder = folder.canonicalize().unwrap_or(folder);
    let (hook, kept_in) = (folder.join(HOOK), kept_folder(&folder));
    if !is_ours(&hook) {
        return Ok(Outcome { hook, was_installed: false, kept: None });
    }
    let _lock = Lock::on_folder(&folder)?;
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

/// With the way from the top of the work tree, where git runs hooks, to the project.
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

fn kept_folder(hooks: &Path) -> PathBuf {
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
            fs_err::os::unix::fs::symlink(way_back.join(name), link)?;
        }
    }
    Ok(())
}

fn is_ours(hook: &Path) -> bool {
    fs_err::read_to_string(hook).is_ok_and(|text| text.contains(MARKER))
}

/// A link counts even if it leads nowhere.
fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}
