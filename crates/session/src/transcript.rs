//! Finds a session's transcript, and reads the model's replies from it.

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::Result;
use fs_err::File;
use jiff::Timestamp;
use runecho_exec::Deadline;
use runecho_model::{Tariff, Usage};
use runecho_workspace::transcript::{Reading, ReadingKind, Transcript};
use runecho_workspace::{Environment, SessionId, Workspace};

use crate::OpenSession;
use crate::lines::Cursor;

/// One reply of the model.
#[derive(Debug)]
pub struct Message {
    pub at: Option<Timestamp>,
    pub tariff: Tariff,
    pub usage: Usage,
}

/// Returns where the transcript of `session` is: where its hooks were told, or else where a host keeps it.
pub fn locate_transcript(env: &Environment, session: &SessionId) -> Option<PathBuf> {
    if let Some(path) = OpenSession::find(&env.state, session).and_then(|open| open.transcript)
        && path.is_file()
    {
        return Some(path);
    }
    env.hosts.iter().find_map(|host| host.find_transcript(env, session))
}

/// Returns `workspace` for work on behalf of `session`, with that session's transcript.
pub fn enter_session(workspace: Workspace, session: Option<SessionId>) -> Workspace {
    let transcript = session.as_ref().and_then(|id| locate_transcript(workspace.env(), id));
    workspace.with_session(session).with_transcript(transcript)
}

/// Returns the main thread's replies, each once and with its final usage, in no order.
pub fn messages(transcript: Transcript<'_>) -> Result<Vec<Message>> {
    let mut messages = HashMap::new();
    Cursor::default().advance(&File::open(transcript.path)?, Deadline::NEVER, |line| {
        if let Some(Reading { at, kind: ReadingKind::Message { id, tariff, usage, .. } }) =
            transcript.format.reading(line)
        {
            messages.insert(id, Message { at, tariff, usage });
        }
    })?;
    Ok(messages.into_values().collect())
}
