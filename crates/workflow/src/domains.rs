//! Turns a project's domains on and off.

use anyhow::{Result, ensure};
use runecho_workspace::state::{ProjectFile, StateFile};
use runecho_workspace::{Durability, Workspace, file, layout};

use crate::AskPerson;

/// The file that keeps the folder of bindings in git, which keeps no empty folder.
const PLACEHOLDER: &str = ".gitkeep";

/// Turns domains on, for everyone who has the repository.
pub fn enable(workspace: &Workspace) -> Result<()> {
    mark(workspace).replace(&true)?;
    let placeholder = format!("{}/{PLACEHOLDER}", layout::DOMAINS);
    workspace.project().records().write(&placeholder, Durability::Synced, b"")
}

/// Turns domains off, if a person agrees and the project has no bindings of its own.
pub fn disable(workspace: &Workspace, ask: AskPerson<'_>) -> Result<()> {
    let folder = workspace.project().records().readable(layout::DOMAINS)?;
    let mut entries = file::if_present(folder.read_dir())?.into_iter().flatten().flatten();
    ensure!(
        entries.all(|entry| entry.file_name() == PLACEHOLDER),
        "{} has files of yours, and domains are on while it exists; move them out first",
        folder.display()
    );
    ask("Turn off the domains' guards for this project?")?;
    file::if_present(fs_err::remove_file(folder.join(PLACEHOLDER)))?;
    file::if_present(fs_err::remove_dir(folder))?;
    mark(workspace).remove()?;
    ensure!(
        !workspace.reopened().settings().domains.enabled,
        "domains are still on by the setting `domains.enabled`; remove it"
    );
    Ok(())
}

fn mark(workspace: &Workspace) -> StateFile {
    workspace.state().project_file(workspace.project(), ProjectFile::DomainsOn)
}
