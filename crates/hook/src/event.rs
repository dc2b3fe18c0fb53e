//! What a handler is given and what it answers, in no host's terms.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Error, Result};
use runecho_governor::route::steer::{Switch, Thread};
use runecho_guard::Finding;
use runecho_model::Tier;
use runecho_workspace::SessionId;
use serde_json::Value;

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
    /// Few events come with it.
    pub(crate) model: Option<String>,
    pub(crate) is_subagent: bool,
    /// Tells one subagent from another.
    pub(crate) agent_id: Option<String>,
    /// Whether this host, started in a folder, calls the data guard.
    pub(crate) has_data_guard: fn(&Path) -> bool,
    /// The input of a call that may be rewritten, which the host wants back whole.
    pub(crate) tool_input: Value,
}

#[derive(Debug)]
pub(crate) enum EventKind {
    SessionStart(Start),
    ModelChanged,
    /// Typed, or scheduled by the agent: the host does not say which.
    Prompt(String),
    /// The same just before, from a host that lets the main thread's model be chosen.
    Steer(String, Thread),
    /// A background task's result, which arrives by the same way as a prompt.
    BackgroundResult(String),
    /// The same just before, for steering.
    SteerResult(String),
    /// The agent is about to run a shell command.
    Command(String),
    /// The agent is about to write files.
    Write(Vec<Edit>),
    /// The agent is about to read or search files. With domains, this may come as a use too.
    Read(ToolUse),
    /// The agent is about to read, fetch or call an MCP tool.
    Use(ToolUse),
    Subagent(SubagentRequest),
    ToolBatch(Batch),
    /// The conversation is about to be summarised.
    PreCompact,
    Stop(Stop),
    /// The turn was cut off, so the agent is not to be sent on.
    Interrupted,
    SessionEnd,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Start {
    Fresh,
    Resumed,
    /// With a copy of another session's conversation.
    Forked,
    Compacted,
}

#[derive(Debug)]
pub(crate) struct SubagentRequest {
    pub(crate) call_id: String,
    /// Such as `Explore`.
    pub(crate) kind: String,
    pub(crate) description: String,
    /// The models that the call and the agent's definition name.
    pub(crate) requested: Option<Tier>,
    pub(crate) defined: Option<Tier>,
    pub(crate) is_defined_by_project: bool,
    /// The id or alias of the one that it gets if nothing is done.
    pub(crate) natural: Option<String>,
    pub(crate) is_model_fixed: bool,
}

#[derive(Debug)]
pub(crate) struct Edit {
    pub(crate) path: PathBuf,
    /// Pairs of old and new text. With no old text, the new one replaces the whole file.
    pub(crate) replacements: Vec<(Option<String>, String)>,
}

impl Edit {
    /// Of a tool's `input`, or of each of its `edits`, by the host's names for the old and the new text.
    pub(crate) fn replacements_in(
        input: &Value,
        old: &str,
        new: &[&str],
    ) -> Vec<(Option<String>, String)> {
        let edits = input["edits"].as_array().map_or(std::slice::from_ref(input), Vec::as_slice);
        let replacement = |edit: &Value| {
            let new = new.iter().find_map(|name| edit[name].as_str())?;
            Some((edit[old].as_str().map(str::to_owned), new.to_owned()))
        };
        edits.iter().filter_map(replacement).collect()
    }
}

#[derive(Debug)]
pub(crate) struct ToolUse {
    /// An MCP tool's is `mcp__<server>__<name>`.
    pub(crate) tool: String,
    pub(crate) input: Value,
    pub(crate) reach: Reach,
}

#[derive(Debug)]
pub(crate) enum Reach {
    Path(PathBuf),
    /// It prints this file.
    File(PathBuf),
    /// It prints lines of the files below, or of those whose names fit a glob.
    Contents(PathBuf, Option<String>),
    /// Its input leaves the host.
    Outside,
}

/// Tool calls that have ended.
#[derive(Debug, Default)]
pub(crate) struct Batch {
    pub(crate) commands: Vec<CommandRun>,
    pub(crate) written: Vec<PathBuf>,
    /// Of their results, which the next request adds to the context.
    pub(crate) result_bytes: usize,
    /// The size of context, in tokens, at which the host will compact.
    pub(crate) compacts_at: Option<u64>,
    /// The agent is planning, and may write nothing.
    pub(crate) is_read_only: bool,
}

#[derive(Debug)]
pub(crate) struct CommandRun {
    pub(crate) command: String,
    /// Its output, if it failed.
    pub(crate) failure: Option<String>,
}

#[derive(Debug, Default)]
pub(crate) struct Stop {
    pub(crate) last_reply: String,
    pub(crate) scheduled_prompts: Vec<String>,
    /// One is still at work in the background, and its result will start another turn.
    pub(crate) awaits_subagent: bool,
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
    /// The user has approved this very call at their terminal.
    pub(crate) is_approved: bool,
    /// Why the prompt is refused, or the agent may not stop yet.
    pub(crate) block: Option<String>,
    /// Why the thread ends here, and a call that it was about to make does not happen.
    pub(crate) halt: Option<String>,
    pub(crate) subagent_model: Option<Tier>,
    pub(crate) switch: Option<Switch>,
    pub(crate) follow_up: Option<FollowUp>,
    /// The agent's last words, for a follow-up that judges them.
    pub(crate) last_reply: String,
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
