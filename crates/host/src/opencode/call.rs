//! A hook call from the plugin: its payload, and the event that it stands for.

use std::path::PathBuf;

use anyhow::{Context, Result};
use runecho_governor::lean::Compacting;
use runecho_governor::route::steer::Thread;
use runecho_governor::route::{ModelChoice, SubagentRequest};
use runecho_workspace::tool_call::{CommandRun, ToolBatch};
use runecho_workspace::{AgentThread, Environment, SessionId, Workspace, text};
use serde::Deserialize;
use serde_json::Value;

use super::models::{Model, ModelName, Models};
use super::tools::Tool;
use super::transcript::{self, Message, Recorder};
use super::version::Version;
use crate::{Event, Hook, HookCall, Origin, Outcome, Start, Stop};

/// One call of a hook. The payload is absent if it could not be read.
pub(super) struct Call {
    pub(super) hook: Hook,
    pub(super) payload: Option<Payload>,
}

/// The fields of all events. Those that an event lacks are absent.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
#[expect(clippy::struct_excessive_bools, reason = "it mirrors the plugin's JSON")]
pub(crate) struct Payload {
    pub(super) event: String,
    #[serde(default)]
    pub(super) version: Version,
    #[serde(rename = "sessionID")]
    pub(super) session_id: SessionId,
    pub(super) directory: PathBuf,
    /// The folder that `~` stands for in a tool's path, if the host expands it.
    pub(super) home: Option<PathBuf>,
    /// The subagent's own session, if the event is a subagent's.
    pub(super) subagent: Option<String>,
    /// Whether the host ends with the turn, as `opencode run` does in version 1.
    #[serde(default)]
    pub(super) is_one_run: bool,
    /// Whether the user, an error or a cap has cut the turn off.
    #[serde(default)]
    was_cut_off: bool,
    /// Whether a subagent is still at work in the background.
    #[serde(default)]
    awaits_subagent: bool,
    /// The messages that have ended since the last call.
    #[serde(default)]
    pub(super) messages: Vec<Message>,
    model: Option<ModelName>,
    parent_model: Option<ModelName>,
    /// All that the model's provider offers.
    #[serde(default)]
    models: Vec<Model>,
    #[serde(default)]
    agent: String,
    #[serde(default, rename = "tool")]
    pub(super) tool_name: String,
    #[serde(default, rename = "callID")]
    pub(super) call_id: String,
    #[serde(default)]
    pub(super) args: Value,
    /// The prompt, the reply or the tool's output.
    #[serde(default)]
    pub(super) text: String,
    pub(super) exit: Option<i64>,
    /// Whether the tool has ended with an error instead of a result.
    #[serde(default)]
    pub(super) has_failed: bool,
}

impl HookCall for Call {
    fn origin(&self, env: &Environment) -> Origin {
        let Some(payload) = &self.payload else {
            let session = env.session_id.as_ref().unwrap_or(SessionId::unknown()).clone();
            return Origin { session, cwd: env.cwd.clone(), transcript: None };
        };
        Origin {
            session: payload.session_id.clone(),
            cwd: payload.cwd(),
            transcript: Some(transcript::path(env, &payload.session_id)),
        }
    }

    /// The other crates know models by their families, so the thread's is the newest of its family.
    fn thread(&self, workspace: &Workspace) -> AgentThread {
        let Some(payload) = &self.payload else { return AgentThread::default() };
        let model = payload.models(workspace).map(|models| {
            let chosen = &*models.chosen.id;
            models.tier_of(chosen).map_or(chosen, |tier| tier.newest()).to_owned()
        });
        AgentThread { model, subagent: payload.subagent.clone() }
    }

    fn event(&self, workspace: &Workspace) -> Result<Event> {
        self.payload.as_ref().context("there is no payload")?.event(self.hook, workspace)
    }

    fn is_prompt(&self) -> bool {
        self.hook == Hook::Prompt
    }

    fn reply(&self, workspace: &Workspace, outcome: &Outcome) -> String {
        super::reply::reply(workspace, self.payload.as_ref(), outcome)
    }
}

impl Payload {
    pub(crate) fn parse(bytes: &[u8]) -> Result<Self> {
        text::from_json(bytes).context("the payload is not understood")
    }

    /// Adds what has happened to the session's transcript, and says what is to be handled.
    fn event(&self, hook: Hook, workspace: &Workspace) -> Result<Event> {
        let recorded = Recorder::record(workspace.state(), self);
        Ok(match hook {
            // A guard's answer must not depend on a writable disk.
            Hook::CommandGuard => Event::BeforeTool(self.command_call(workspace.env())?),
            Hook::WriteGuard => Event::BeforeTool(self.write_call(workspace.env())?),
            Hook::DataGuard => Event::BeforeTool(self.other_call(workspace.env())),
            Hook::SessionStart => Event::SessionStart(match &*self.event {
                "session.compacted" => Start::Compacted,
                "resume" => Start::Resumed,
                _ => Start::Fresh,
            }),
            Hook::Prompt => self.prompt(workspace, &recorded?),
            Hook::ModelEnforcer => Event::BeforeSubagent(self.subagent(workspace)),
            Hook::ToolBatch => recorded.map(|_| Event::AfterTools(self.batch(workspace)))?,
            Hook::PreCompact => Event::BeforeCompaction(Compacting::default()),
            Hook::Stop if self.was_cut_off => {
                Event::Stop(Stop { was_interrupted: true, ..Stop::default() })
            }
            Hook::Stop => Event::Stop(Stop {
                last_reply: self.text.clone(),
                awaits_subagent: self.awaits_subagent,
                ..Stop::default()
            }),
            Hook::SessionEnd => Event::SessionEnd,
        })
    }

    pub(super) fn models<'a>(&'a self, workspace: &'a Workspace) -> Option<Models<'a>> {
        Some(Models {
            version: self.version,
            chosen: self.model.as_ref()?,
            offered: &self.models,
            table: &workspace.settings().models,
        })
    }

    fn prompt(&self, workspace: &Workspace, recorder: &Recorder) -> Event {
        let text = self.text.clone();
        match (self.event == "steer", recorder.is_refeed(&text)) {
            (true, true) => Event::BeforeBackgroundResult(text),
            (true, false) => Event::BeforePrompt(
                text,
                Thread {
                    chosen: workspace.thread().model.clone().unwrap_or_default(),
                    context_tokens: recorder.context_tokens,
                    is_cache_warm: recorder.is_cache_warm(),
                },
            ),
            (false, true) => Event::BackgroundResult(text),
            (false, false) => Event::Prompt(text),
        }
    }

    fn subagent(&self, workspace: &Workspace) -> SubagentRequest {
        let natural = workspace.thread().model.clone();
        // A model other than the parent's is one that the agent's own definition names.
        let is_defined = self.parent_model != self.model;
        SubagentRequest {
            call_id: self.subagent.clone().unwrap_or_default(),
            kind: self.agent.clone(),
            description: String::new(),
            prompt: self.text.clone(),
            is_general: self.agent == "general",
            choice: if is_defined { ModelChoice::Host } else { ModelChoice::Inherited },
            natural,
        }
    }

    fn batch(&self, workspace: &Workspace) -> ToolBatch {
        let failure = self.exit.filter(|exit| *exit != 0).map(|_| self.text.clone());
        let command = if self.tool() == Tool::Shell { self.argument("command").ok() } else { None };
        ToolBatch {
            commands: Vec::from_iter(
                command.map(|it| CommandRun { command: it.to_owned(), failure }),
            ),
            written: self.written(),
            result_bytes: self.text.len(),
            is_read_only: self.agent == "plan",
            compacts_at: self
                .models(workspace)
                .and_then(|models| models.compacts_at(&models.chosen.id)),
        }
    }
}
