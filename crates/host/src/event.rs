//! What a hook is given and what it answers, in terms that belong to no host.

use std::path::PathBuf;

use anyhow::Result;
use runecho_governor::lean::{Compacting, Directions, Report};
use runecho_governor::route::SubagentRequest;
use runecho_governor::route::steer::{Switch, Thread};
use runecho_guard::Finding;
use runecho_model::Tier;
use runecho_workspace::tool_call::{Replacement, ToolBatch, ToolCall};
use runecho_workspace::{AgentThread, Environment, Messages, SessionId, Workspace};
use serde_json::Value;

/// One call of a hook, as its host made it.
pub trait HookCall: Send + Sync {
    /// Returns where the call comes from, which decides the workspace.
    fn origin(&self, env: &Environment) -> Origin;

    /// Returns the thread that the call is for.
    fn thread(&self, workspace: &Workspace) -> AgentThread;

    /// Returns what has happened.
    fn event(&self, workspace: &Workspace) -> Result<Event>;

    /// Returns whether the call brings a prompt of the user's, without looking at any state.
    fn is_prompt(&self) -> bool;

    /// Returns the text that tells the host of `outcome`. It may be empty.
    fn reply(&self, workspace: &Workspace, outcome: &Outcome) -> String;

    /// Returns the reply of a call that needs one even while RunEcho is switched off.
    fn own_reply_while_off(&self, _env: &Environment) -> Option<String> {
        None
    }
}

/// The session, folder and transcript that a hook call comes from.
#[derive(Debug, Clone)]
pub struct Origin {
    pub session: SessionId,
    /// The agent's working directory.
    pub cwd: PathBuf,
    /// The session's transcript, which need not exist yet.
    pub transcript: Option<PathBuf>,
}

/// Something that has happened in a session.
#[derive(Debug)]
pub enum Event {
    SessionStart(Start),
    /// The user has chosen another model.
    ModelChanged,
    /// A prompt has come, typed or scheduled by the agent. The host does not say which.
    Prompt(String),
    /// A prompt is about to come, and the host lets the main thread's model be chosen for it.
    BeforePrompt(String, Thread),
    /// A background task's result has come, by the same way as a prompt.
    BackgroundResult(String),
    /// A background task's result is about to come, and the host lets the main thread's model be chosen for
    /// it.
    BeforeBackgroundResult(String),
    /// The agent is about to call a tool.
    BeforeTool(ToolCall),
    /// The agent is about to call a tool, in a host where refusing calls is the only way to keep a cap.
    BeforeCallUnderCap,
    /// The agent is about to start a subagent.
    BeforeSubagent(SubagentRequest),
    /// Tool calls have ended, and another request is about to go out.
    AfterTools(ToolBatch),
    /// The conversation is about to be summarised.
    BeforeCompaction(Compacting),
    /// The host says how the main thread stands, and lets lean mode decide when it is compacted.
    LeanReport(Report),
    /// The agent's turn has ended.
    Stop(Stop),
    SessionEnd,
    /// Another hook deals with this call.
    HandledElsewhere,
}

/// How a session has started.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Start {
    Fresh,
    Resumed,
    /// The session starts with a copy of another session's conversation.
    Forked,
    Compacted,
}

/// How a turn has ended.
#[derive(Debug, Default)]
pub struct Stop {
    pub last_reply: String,
    pub scheduled_prompts: Vec<String>,
    /// Whether a subagent is still at work in the background, whose result will start another turn.
    pub awaits_subagent: bool,
    /// Whether the turn was cut off, so that the agent is not to be sent on.
    pub was_interrupted: bool,
}

/// What a hook answers.
#[derive(Debug, Default)]
pub struct Outcome {
    pub messages: Messages,
    /// Why a tool call is to be asked about or denied.
    pub objection: Option<Finding>,
    /// Why the prompt is refused, or the agent may not stop yet.
    pub block: Option<String>,
    /// Why the thread ends here. A call that it was about to make does not happen.
    pub halt: Option<String>,
    /// The model that the subagent is to get.
    pub subagent_model: Option<Tier>,
    /// The model that the main thread is to switch to.
    pub switch: Option<Switch>,
    /// What the host is to do for lean mode.
    pub lean: Option<Directions>,
}

/// Returns the replacements in a tool's `input`, or in each of its `edits`, by the host's names for
/// the `old` and the `new` text.
pub(crate) fn replacements_in(input: &Value, old: &str, new: &[&str]) -> Vec<Replacement> {
    let edits = input["edits"].as_array().map_or(std::slice::from_ref(input), Vec::as_slice);
    let replacement = |edit: &Value| {
        let new = new.iter().find_map(|name| edit[name].as_str())?.to_owned();
        Some(Replacement { old: edit[old].as_str().map(str::to_owned), new })
    };
    edits.iter().filter_map(replacement).collect()
}
