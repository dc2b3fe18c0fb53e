//! A hook call from Codex: its payload, and the event that it stands for.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use runecho_governor::lean::Compacting;
use runecho_session::locate_transcript;
use runecho_workspace::tool_call::{CommandRun, Edit, Reach, ToolBatch, ToolCall, ToolUse};
use runecho_workspace::{AgentThread, Environment, SessionId, Workspace};
use serde::Deserialize;
use serde_json::Value;

use super::config::Config;
use super::rollout::Tail;
use super::{install, models, reply};
use crate::{Event, Hook, HookCall, Origin, Outcome, Stop, hook_json, patch};

/// One call of a hook.
pub(super) struct Call {
    hook: Hook,
    payload: Payload,
}

/// The fields of all events. Those that an event lacks are absent.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Payload {
    session_id: Option<SessionId>,
    cwd: Option<PathBuf>,
    /// The rollout of the thread that the call is for, which may be a subagent's.
    transcript_path: Option<PathBuf>,
    model: Option<String>,
    agent_id: Option<String>,
    permission_mode: String,
    source: String,
    trigger: String,
    prompt: Option<String>,
    tool_name: String,
    tool_use_id: String,
    tool_input: Value,
    tool_response: Value,
    last_assistant_message: Option<String>,
}

impl Call {
    pub(super) fn parse(hook: Hook, bytes: &[u8]) -> Result<Self> {
        Ok(Self { hook, payload: hook_json::parse_payload(bytes)? })
    }

    pub(super) fn without_payload(hook: Hook) -> Self {
        Self { hook, payload: Payload::default() }
    }
}

impl HookCall for Call {
    fn origin(&self, env: &Environment) -> Origin {
        let payload = &self.payload;
        let session = payload.session_id.as_ref().unwrap_or(SessionId::unknown()).clone();
        let transcript = match payload.agent_id {
            None => payload.transcript_path.clone(),
            // A guard reads no transcript, and has no time to look for one.
            Some(_) if self.hook.is_guard() => None,
            Some(_) => locate_transcript(env, &session),
        };
        Origin { session, cwd: payload.cwd.clone().unwrap_or(env.cwd.clone()), transcript }
    }

    fn thread(&self, _: &Workspace) -> AgentThread {
        AgentThread { model: self.payload.model.clone(), subagent: self.payload.agent_id.clone() }
    }

    fn event(&self, workspace: &Workspace) -> Result<Event> {
        let payload = &self.payload;
        Ok(match self.hook {
            Hook::SessionStart => Event::SessionStart(hook_json::start(&payload.source)),
            Hook::Prompt if payload.agent_id.is_some() => Event::HandledElsewhere,
            Hook::Prompt => {
                Event::Prompt(payload.prompt.clone().context("the payload has no `prompt`")?)
            }
            Hook::CommandGuard => {
                Event::BeforeTool(ToolCall::Command(payload.command()?.to_owned()))
            }
            Hook::WriteGuard => Event::BeforeTool(ToolCall::Write(payload.edits(workspace)?)),
            Hook::DataGuard if workspace.settings().domains.enabled => {
                Event::BeforeTool(ToolCall::Other(payload.tool_use(workspace)))
            }
            Hook::ModelEnforcer if payload.starts_subagent() => {
                let call_id = payload.tool_use_id.clone();
                Event::BeforeSubagent(models::request(workspace, &payload.tool_input, call_id))
            }
            Hook::ModelEnforcer if workspace.settings().budget.has_cap() => {
                Event::BeforeCallUnderCap
            }
            Hook::DataGuard | Hook::ModelEnforcer => Event::HandledElsewhere,
            Hook::ToolBatch => Event::AfterTools(payload.batch(workspace)),
            Hook::PreCompact => Event::BeforeCompaction(payload.compacting(workspace)),
            Hook::Stop => Event::Stop(Stop {
                last_reply: payload.last_assistant_message.clone().unwrap_or_default(),
                ..Stop::default()
            }),
            Hook::SessionEnd => Event::SessionEnd,
        })
    }

    fn is_prompt(&self) -> bool {
        self.hook == Hook::Prompt && self.payload.agent_id.is_none()
    }

    fn reply(&self, workspace: &Workspace, outcome: &Outcome) -> String {
        reply::reply(workspace, self.hook, &self.payload.tool_input, outcome)
    }
}

impl Payload {
    /// The host puts a namespace before its own tool's name, and an MCP server may have one of that name too.
    fn starts_subagent(&self) -> bool {
        self.tool_name.ends_with("spawn_agent") && !self.tool_name.starts_with("mcp__")
    }

    /// Returns the shell command, or the patch.
    fn command(&self) -> Result<&str> {
        self.tool_input["command"].as_str().context("the payload has no `command`")
    }

    fn edits(&self, workspace: &Workspace) -> Result<Vec<Edit>> {
        let mut edits = patch::edits(self.command()?, char::is_whitespace);
        ensure!(!edits.is_empty(), "the patch names no file");
        for edit in &mut edits {
            edit.path = workspace.env().cwd.join(&edit.path);
        }
        Ok(edits)
    }

    fn tool_use(&self, workspace: &Workspace) -> ToolUse {
        let reach = match self.tool_input["path"].as_str() {
            Some(path) if self.tool_name == "view_image" => {
                Reach::File(workspace.env().with_home(path))
            }
            _ => Reach::Outside,
        };
        ToolUse { tool: self.tool_name.clone(), input: self.tool_input.clone(), reach }
    }

    fn batch(&self, workspace: &Workspace) -> ToolBatch {
        let (tail, output) = (self.tail(), self.tool_response.as_str().unwrap_or_default());
        let limits =
            [tail.usual_compaction_limit(), Config::read(workspace.env()).compaction_limit()];
        let mut batch = ToolBatch {
            result_bytes: output.len(),
            compacts_at: limits.into_iter().flatten().min(),
            is_read_only: self.permission_mode == "plan",
            ..ToolBatch::default()
        };
        if self.tool_name == "apply_patch" {
            batch.written = self.edits(workspace).into_iter().flatten().map(|it| it.path).collect();
        } else if self.tool_name == "Bash"
            && let Ok(command) = self.command()
        {
            // The payload has no exit code.
            let failure =
                if tail.has_failed(&self.tool_use_id) { Some(output.to_owned()) } else { None };
            batch.commands.push(CommandRun { command: command.to_owned(), failure });
        }
        batch
    }

    fn compacting(&self, workspace: &Workspace) -> Compacting {
        let usual_limit = self.tail().usual_compaction_limit();
        Compacting {
            is_automatic: self.trigger == "auto",
            replaced_limit: install::limit_replaced_by_lean_mode(workspace.env(), usual_limit),
        }
    }

    fn tail(&self) -> Tail {
        self.transcript_path.as_deref().map(Tail::of).unwrap_or_default()
    }
}
