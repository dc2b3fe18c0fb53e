//! Which session a command means when it is not told.

use std::path::PathBuf;

use runecho_config::Environment;
use runecho_hook::claude::Transcripts;
use runecho_session::{Checkpoint, OpenSession};
use runecho_store::{Project, SessionId};

use crate::terminal::warn;

/// The session that is running this command, else the checkpoint's, else the project's latest.
pub(crate) fn session(env: &Environment, project: &Project) -> Option<SessionId> {
    let from_checkpoint = || Some(Checkpoint::read(project).map_err(warn).ok()??.session_id);
    env.session_id.clone().or_else(from_checkpoint).or_else(|| Transcripts::latest(env, project))
}

pub(crate) fn transcript(env: &Environment, session: &SessionId) -> Option<PathBuf> {
    let told_to_hooks = || OpenSession::find(&env.user_state().ok()?, session)?.transcript;
    told_to_hooks().filter(|path| path.is_file()).or_else(|| Transcripts::find(env, session))
}
