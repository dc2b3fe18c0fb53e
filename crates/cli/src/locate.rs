//! Which session a command means when it is not told.

use runecho_session::Checkpoint;
use runecho_workspace::{SessionId, Workspace};

use crate::terminal::warn;

/// Returns the session that is running this command, else the checkpoint's, else the project's latest.
pub(crate) fn session(workspace: &Workspace) -> Option<SessionId> {
    let running = workspace.env().session_id.clone();
    running.or_else(|| of_checkpoint(workspace)).or_else(|| latest_in_hosts(workspace))
}

/// Returns the same, but a session that was stopped in its first turn, and so left no checkpoint, counts too.
pub(crate) fn latest_session(workspace: &Workspace) -> Option<SessionId> {
    let running = workspace.env().session_id.clone();
    running.or_else(|| latest_in_hosts(workspace)).or_else(|| of_checkpoint(workspace))
}

fn of_checkpoint(workspace: &Workspace) -> Option<SessionId> {
    Some(Checkpoint::read(workspace.project()).map_err(warn).ok()??.session_id)
}

fn latest_in_hosts(workspace: &Workspace) -> Option<SessionId> {
    let env = workspace.env();
    env.hosts.iter().find_map(|host| host.latest_session(env, workspace.project()))
}
