//! Finds a session's transcript, and reads the model's replies from it.

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::Result;
use fs_err::File;
use jiff::Timestamp;
use runecho_exec::Deadline;
use runecho_model::{Tariff, Usage};
use runecho_workspace::transcript::{
    Action, ApiMessage, FileNotes, Reading, ReadingKind, Step, Transcript,
};
use runecho_workspace::{Environment, SessionId, Workspace};

use crate::facts::RECENT_BYTES;
use crate::lines::Cursor;
use crate::spend::{Meter, forked_at};
use crate::{Cost, OpenSession};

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

/// Reads all of `transcript`, which is that of the workspace's session, and returns what the session has cost.
pub fn whole_cost(workspace: &Workspace, transcript: Transcript<'_>) -> Result<Cost> {
    let forked_at = forked_at(workspace.state(), workspace.session_id());
    Ok(Meter::read_fork(transcript, forked_at)?.cost(workspace.prices()))
}

/// Returns the main thread's replies, each once and with its final usage, in no order.
pub fn messages(transcript: Transcript<'_>) -> Result<Vec<Message>> {
    let (mut messages, mut notes) = (HashMap::new(), FileNotes::default());
    Cursor::default().advance(&File::open(transcript.path)?, Deadline::NEVER, |line| {
        if let Some(Reading {
            at,
            kind: ReadingKind::Message(ApiMessage { id, tariff, usage, .. }),
        }) = transcript.format.reading(line, &mut notes)
        {
            messages.insert(id, Message { at, tariff, usage });
        }
    })?;
    Ok(messages.into_values().collect())
}

/// Calls `visit` with each step in the last few megabytes of each thread, and with whether that is the main one.
pub fn visit_recent_steps(
    transcript: Transcript<'_>,
    mut visit: impl FnMut(Step, bool),
) -> Result<()> {
    let subagents = transcript.format.subagents(transcript.path);
    let paths = subagents.iter().map(|subagent| subagent.path.as_path());
    for path in [transcript.path].into_iter().chain(paths) {
        let file = File::open(path)?;
        Cursor::near_end(file.metadata()?.len(), RECENT_BYTES).advance(
            &file,
            Deadline::NEVER,
            |line| {
                for step in transcript.format.steps(line) {
                    visit(step, path == transcript.path);
                }
            },
        )?;
    }
    Ok(())
}

/// Returns those of `words` that stand in no prompt, tool call or result of the session or its subagents.
pub fn words_never_met<'a>(
    transcript: Transcript<'_>,
    mut words: Vec<&'a str>,
) -> Result<Vec<&'a str>> {
    let subagents = transcript.format.subagents(transcript.path);
    let paths = subagents.iter().map(|subagent| subagent.path.as_path());
    for path in [transcript.path].into_iter().chain(paths) {
        Cursor::default().advance(&File::open(path)?, Deadline::NEVER, |line| {
            let is_in_line = |word: &&str| memchr::memmem::find(line, word.as_bytes()).is_some();
            let is_no_reply = |step: &Step| !matches!(step.action, Action::Reply(_));
            if words.iter().any(is_in_line) && transcript.format.steps(line).iter().any(is_no_reply)
            {
                words.retain(|word| !is_in_line(word));
            }
        })?;
    }
    Ok(words)
}
