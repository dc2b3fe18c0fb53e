//! What a handler is given and what it answers, in no host's terms.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Error, Result};
use runecho_guard::Finding;
use runecho_store::SessionId;

use crate::call::Call;

#[derive(Debug)]
pub(crate) struct Event {
    pub(crate) origin: Origin,
    pub(crate) kind: EventKind,
}

/// Where an event comes from.
#[derive(Debug, Clone)]
pub(crate) struct Origin {
    pub(crate) session_id: SessionId,
    /// The host's name for the event, which it wants back.
    pub(crate) event_name: &'static str,
    pub(crate) cwd: PathBuf,
    /// It need not exist yet.
    pub(crate) transcript: Option<PathBuf>,
}

#[derive(Debug)]
pub(crate) enum EventKind {
    SessionStart(Start),
    /// Typed, or scheduled by the agent: the host does not say which.
    Prompt(String),
    /// A background task's result, which arrives by the same way as a prompt.
    BackgroundResult,
    /// The agent is about to run a shell command.
    Command(String),
    /// The agent is about to write a file.
    Write(PathBuf),
    Stop(Stop),
    SessionEnd,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Start {
    Fresh,
    /// Resumed or forked: the conversation is still there.
    Continued,
    Compacted,
}

#[derive(Debug)]
pub(crate) struct Stop {
    pub(crate) last_reply: String,
    pub(crate) scheduled_prompts: Vec<String>,
}

#[derive(Debug, Default)]
pub(crate) struct Outcome {
    /// Paragraphs for the model.
    pub(crate) context: Vec<String>,
    /// Lines for the user.
    pub(crate) notices: Vec<String>,
    pub(crate) problems: Vec<Problem>,
    /// Why a tool call is to be asked about or denied.
    pub(crate) objection: Option<Finding>,
    /// Why the prompt is refused, or the agent may not stop yet.
    pub(crate) block: Option<String>,
    pub(crate) follow_up: Option<FollowUp>,
}

/// A slow step that the user has asked for. It comes after the handler, under a limit of its own.
#[derive(Debug, Clone, Copy)]
pub(crate) struct FollowUp {
    pub(crate) time_limit: Duration,
    pub(crate) step: fn(&Call, &mut Outcome) -> Result<()>,
}

/// A step that failed while the rest went on.
#[derive(Debug)]
pub(crate) struct Problem {
    /// The user hears of each step's failure once in a session.
    pub(crate) step: &'static str,
    pub(crate) error: Error,
}

impl Outcome {
    /// The value of a step that worked. A failure is noted.
    pub(crate) fn attempt<T>(&mut self, step: &'static str, result: Result<T>) -> Option<T> {
        result.map_err(|error| self.problems.push(Problem { step, error })).ok()
    }
}
