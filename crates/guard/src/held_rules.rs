//! Keeps the scope lock and the project's settings in force while a git command has taken their files away.
//!
//! Otherwise the agent could lift its own rules with `git stash`, without meaning to.

use anyhow::Result;
use runecho_workspace::state::ProjectFile;
use runecho_workspace::{Workspace, layout};

use crate::scope_lock;

const REMOVING_SUBCOMMANDS: [&str; 9] =
    ["bisect", "checkout", "clean", "rebase", "reset", "restore", "revert", "stash", "switch"];

/// Holds the rules, if `command` may remove their files.
pub fn hold_before(workspace: &Workspace, command: &str) -> Result<()> {
    if !workspace.is_in_project() || !may_remove_files(command) {
        return Ok(());
    }
    let (state, project) = (workspace.state(), workspace.project());
    // A lock that cannot be read denies every write anyway.
    if let Ok(Some((_, text))) = scope_lock::read_file(project) {
        state.project_file(project, ProjectFile::HeldScopeLock).replace_bytes(text.as_bytes())?;
    }
    // The settings have a copy already, which this mark brings into force.
    if project.ai_dir().path(layout::CONFIG).exists() {
        state.project_file(project, ProjectFile::HeldSettings).create()?;
    }
    Ok(())
}

/// Lets go of each rule whose file is there. From then on, only the user can have removed it.
pub fn release(workspace: &Workspace) -> Result<()> {
    let (state, project) = (workspace.state(), workspace.project());
    let settings = state.project_file(project, ProjectFile::HeldSettings);
    if settings.exists() && project.ai_dir().path(layout::CONFIG).exists() {
        settings.remove()?;
    }
    let lock = state.project_file(project, ProjectFile::HeldScopeLock);
    if lock.exists() && scope_lock::read_file(project)?.is_some() {
        lock.remove()?;
    }
    Ok(())
}

fn may_remove_files(command: &str) -> bool {
    let words = || command.split(|c: char| !c.is_ascii_alphanumeric());
    words().any(|word| word == "git") && words().any(|word| REMOVING_SUBCOMMANDS.contains(&word))
}
