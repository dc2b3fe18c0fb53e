//! Which session a command means when it is not told.

use runecho_hook::Transcripts;
use runecho_session::Checkpoint;
use runecho_workspace::config::Environment;
use runecho_workspace::{Project, SessionId};

use crate::terminal::warn;

/// The session that is running this command, else the checkpoint's, else the project's latest.
pub(crate) fn session(env: &Environment, project: &Project) -> Option<SessionId> {
    let from_checkpoint = || Some(Checkpoint::read(project).map_err(warn).ok()??.session_id);
    env.session_id.clone().or_else(from_checkpoint).or_else(|| Transcripts::latest(env, project))
}

/// The same, but a session that was stopped in its first turn, and so left no checkpoint, counts too.
pub(crate) fn latest_session(env: &Environment, project: &Project) -> Option<SessionId> {
    env.session_id
        .clone()
        .or_else(|| Transcripts::latest(env, project))
        .or_else(|| session(env, project))
}
