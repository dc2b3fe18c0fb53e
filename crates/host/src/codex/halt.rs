//! Stops a turn in a host where no hook can end one.
//!
//! The agent is told to stop, and every call is refused until a prompt passes the caps again.

use anyhow::Result;
use runecho_workspace::Workspace;
use runecho_workspace::state::{SessionFile, StateFile};

/// Returns why the session's turn has been stopped, if it has.
pub(super) fn reason(workspace: &Workspace) -> Option<String> {
    file(workspace).read_cache()
}

pub(super) fn begin(workspace: &Workspace, reason: &str) -> Result<()> {
    file(workspace).overwrite(&reason)
}

pub(super) fn end(workspace: &Workspace) -> Result<()> {
    if file(workspace).exists() { file(workspace).remove() } else { Ok(()) }
}

/// Returns what the agent is told.
pub(super) fn order(reason: &str) -> String {
    format!(
        "{reason}\n\nEvery further call is refused. End your turn now, and pass this on to the user."
    )
}

fn file(workspace: &Workspace) -> StateFile {
    workspace.session_file(SessionFile::OfHost("halted.json"))
}
