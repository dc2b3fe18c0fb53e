//! A hook call from Claude Code: its payload, and the event that it stands for.

use std::path::PathBuf;

use anyhow::{Context, Result};
use runecho_governor::lean::{Compacting, Directions};
use runecho_session::locate_transcript;
use runecho_workspace::tool_call::{CommandRun, Edit, Reach, ToolBatch, ToolCall, ToolUse};
use runecho_workspace::{AgentThread, Environment, SessionId, Workspace, env};
use serde::Deserialize;
use serde_json::{Value, json};

use super::lean_module::LeanPayload;
use super::module::{self, SessionUsage};
use super::registration::registrations;
use super::{BACKGROUND_RESULT, ClaudeCode, agents, compaction, reply};
use crate::event::replacements_in;
use crate::{Event, Hook, HookCall, Host, Origin, Outcome, Stop, hook_json};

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
    transcript_path: Option<PathBuf>,
    hook_event_name: Option<String>,
    model: Value,
    to_model: Value,
    agent_id: Option<Value>,
    tool_use_id: Option<String>,
    tool_name: Option<String>,
    tool_input: Value,
    tool_calls: Option<Vec<FinishedCall>>,
    context_window: Value,
    permission_mode: Value,
    usage: Option<SessionUsage>,
    lean: Option<LeanPayload>,
    trigger: Value,
    source: Option<String>,
    prompt: Option<String>,
    last_assistant_message: Option<String>,
    session_crons: Option<Vec<Value>>,
    background_tasks: Option<Vec<Value>>,
}

/// A tool call that has ended.
#[derive(Default, Deserialize)]
#[serde(default)]
#[expect(clippy::struct_field_names, reason = "they are the host's")]
struct FinishedCall {
    tool_name: String,
    tool_input: Value,
    tool_response: Value,
}

impl Call {
    pub(super) fn parse(hook: Hook, bytes: &[u8]) -> Result<Self> {
        Ok(Self { hook, payload: hook_json::parse_payload(bytes)? })
    }

    pub(super) fn without_payload(hook: Hook) -> Self {
        Self { hook, payload: Payload::default() }
    }

    /// Returns the host's name for the event, which it wants back in the reply.
    fn event_name(&self) -> &'static str {
        let registered = registrations(self.hook);
        let mut names = registered.iter().map(|registration| registration.event);
        let given = names.find(|name| self.payload.hook_event_name.as_deref() == Some(name));
        given.unwrap_or(registered[0].event)
    }
}

impl HookCall for Call {
    fn origin(&self, env: &Environment) -> Origin {
        let given = |path: &Option<PathBuf>| {
            Some(env.cwd.join(path.as_ref().filter(|path| !path.as_os_str().is_empty())?))
        };
        let session = self.payload.session_id.as_ref().or(env.session_id.as_ref());
        let session = session.unwrap_or(SessionId::unknown()).clone();
        let mut transcript = given(&self.payload.transcript_path);
        // A guard reads no transcript, and has no time to look for one.
        if transcript.is_none() && !self.hook.is_guard() {
            transcript = locate_transcript(env, &session);
        }
        Origin { session, cwd: given(&self.payload.cwd).unwrap_or(env.cwd.clone()), transcript }
    }

    fn thread(&self, _: &Workspace) -> AgentThread {
        let Payload { model, to_model, agent_id, .. } = &self.payload;
        AgentThread {
            model: to_model.as_str().or(model.as_str()).map(str::to_owned),
            subagent: agent_id.as_ref().map(|id| id.as_str().unwrap_or_default().to_owned()),
        }
    }

    fn event(&self, workspace: &Workspace) -> Result<Event> {
        let payload = &self.payload;
        let is_read = matches!(payload.tool_name.as_deref(), Some("Read" | "Grep"));
        Ok(match self.hook {
            Hook::SessionStart if !payload.to_model.is_null() => Event::ModelChanged,
            Hook::SessionStart => {
                Event::SessionStart(hook_json::start(payload.source.as_deref().unwrap_or_default()))
            }
            Hook::Prompt => match &payload.lean {
                Some(lean) => Event::LeanReport(
                    lean.report(workspace.env(), payload.batch(workspace).commands),
                ),
                None => payload.prompt_event(workspace)?,
            },
            Hook::CommandGuard => Event::BeforeTool(payload.shell_command(workspace)?),
            Hook::WriteGuard if !is_read => Event::BeforeTool(payload.write()?),
            // The data guard judges the same call, and an approval is used only once.
            Hook::WriteGuard
                if workspace.settings().domains.enabled
                    && ClaudeCode.calls_data_guard(workspace) =>
            {
                Event::HandledElsewhere
            }
            // The plugin cannot register it by project.
            Hook::DataGuard
                if workspace.env().variables.is_on(env::PLUGIN)
                    && !workspace.settings().domains.enabled =>
            {
                Event::HandledElsewhere
            }
            Hook::WriteGuard | Hook::DataGuard => Event::BeforeTool(payload.tool_use(workspace)?),
            Hook::ModelEnforcer => {
                let call_id = payload.tool_use_id.clone().unwrap_or_default();
                Event::BeforeSubagent(agents::request(workspace, &payload.tool_input, call_id)?)
            }
            Hook::ToolBatch => Event::AfterTools(payload.batch(workspace)),
            Hook::PreCompact => Event::BeforeCompaction(Compacting {
                is_automatic: payload.trigger == "auto",
                replaced_limit: compaction::limit_replaced_by_setting(workspace.env()),
            }),
            Hook::Stop => Event::Stop(payload.stop()),
            Hook::SessionEnd => Event::SessionEnd,
        })
    }

    fn is_prompt(&self) -> bool {
        let payload = &self.payload;
        self.hook == Hook::Prompt
            && payload.prompt.is_some()
            && !payload.is_from_module()
            && !payload.is_background_result()
    }

    fn reply(&self, workspace: &Workspace, outcome: &Outcome) -> String {
        let lean = self.payload.lean.as_ref().zip(outcome.lean.as_ref());
        let lean = lean.map(|(payload, directions)| payload.reply(workspace.env(), directions));
        reply::reply(workspace, self.event_name(), &self.payload.tool_input, outcome, lean)
    }

    fn own_reply_while_off(&self, env: &Environment) -> Option<String> {
        let lean = self.payload.lean.as_ref()?.reply(env, &Directions::default());
        Some(json!({"lean": lean}).to_string())
    }
}

impl Payload {
    fn is_from_module(&self) -> bool {
        self.hook_event_name.as_deref() == Some(module::EVENT)
    }

    fn is_background_result(&self) -> bool {
        self.prompt.as_ref().is_some_and(|text| text.trim_start().starts_with(BACKGROUND_RESULT))
    }

    fn prompt_event(&self, workspace: &Workspace) -> Result<Event> {
        let prompt = self.prompt.clone().context("the payload has no `prompt`")?;
        Ok(match (self.is_from_module(), self.is_background_result()) {
            (true, true) => Event::BeforeBackgroundResult(prompt),
            (true, false) => {
                let chosen =
                    workspace.thread().model.clone().context("the payload has no `model`")?;
                let unknown = SessionUsage::default();
                Event::BeforePrompt(prompt, self.usage.as_ref().unwrap_or(&unknown).thread(chosen))
            }
            (false, true) => Event::BackgroundResult(prompt),
            (false, false) => Event::Prompt(prompt),
        })
    }

    /// Returns the call as a line of POSIX shell that does the same.
    fn shell_command(&self, workspace: &Workspace) -> Result<ToolCall> {
        let input = &self.tool_input;
        let command = || input["command"].as_str().context("the payload has no `command`");
        Ok(ToolCall::Command(match self.tool_name.as_deref() {
            Some("PowerShell") => shlex::try_join(["pwsh", "-Command", command()?])?,
            // Without the flag, the host itself refuses to lose anything.
            Some("ExitWorktree")
                if input["action"] == "remove" && input["discard_changes"] == true =>
            {
                let folder = workspace.env().cwd.to_string_lossy();
                shlex::try_join(["git", "worktree", "remove", "--force", &folder])?
            }
            Some("ExitWorktree") => String::new(),
            _ => command()?.to_owned(),
        }))
    }

    fn write(&self) -> Result<ToolCall> {
        let input = &self.tool_input;
        let path = input["file_path"].as_str().or(input["notebook_path"].as_str());
        Ok(ToolCall::Write(vec![Edit {
            path: path.context("the payload has no `file_path`")?.into(),
            replacements: replacements_in(
                input,
                "old_string",
                &["new_string", "content", "new_source"],
            ),
        }]))
    }

    fn tool_use(&self, workspace: &Workspace) -> Result<ToolCall> {
        let tool = self.tool_name.clone().context("the payload has no `tool_name`")?;
        let input = self.tool_input.clone();
        let names = ["file_path", "notebook_path", "filePath", "path"];
        let path = names.iter().find_map(|name| input[name].as_str()).unwrap_or(".");
        let path = workspace.env().with_home(path);
        let reach = match &*tool {
            "Grep" if input["output_mode"] == "content" => {
                Reach::Contents(path, input["glob"].as_str().map(str::to_owned))
            }
            "Read" => Reach::File(path),
            "Grep" | "Glob" | "LSP" | "NotebookRead" => Reach::Path(path),
            _ => Reach::Outside,
        };
        Ok(ToolCall::Other(ToolUse { tool, input, reach }))
    }

    fn batch(&self, workspace: &Workspace) -> ToolBatch {
        let mut batch =
            ToolBatch { is_read_only: self.permission_mode == "plan", ..ToolBatch::default() };
        for FinishedCall { tool_name, tool_input, tool_response } in
            self.tool_calls.iter().flatten()
        {
            let output = tool_response.as_str().unwrap_or_default();
            batch.result_bytes += output.len();
            match (&**tool_name, tool_input["command"].as_str(), tool_input["file_path"].as_str()) {
                ("Bash" | "PowerShell", Some(command), _) => {
                    let failure = if output.starts_with("Exit code ") {
                        Some(output.to_owned())
                    } else {
                        None
                    };
                    batch.commands.push(CommandRun { command: command.to_owned(), failure });
                }
                ("Write" | "Edit" | "MultiEdit", _, Some(path)) => {
                    batch.written.push(workspace.env().cwd.join(path));
                }
                _ => {}
            }
        }
        if let Some(model) = &workspace.thread().model
            && let Some(window) = self.context_window["context_window_size"].as_u64()
        {
            batch.compacts_at = Some(compaction::tokens(workspace.env(), model, window));
        }
        batch
    }

    fn stop(&self) -> Stop {
        // A shell or a monitor may run for ever, as a server does, so only agents are waited for.
        let is_running_agent = |task: &Value| {
            matches!(task["type"].as_str(), Some("subagent" | "workflow"))
                && !matches!(task["status"].as_str(), Some("completed" | "failed" | "killed"))
        };
        let scheduled =
            self.session_crons.iter().flatten().filter_map(|cron| cron["prompt"].as_str());
        Stop {
            last_reply: self.last_assistant_message.clone().unwrap_or_default(),
            scheduled_prompts: scheduled.map(str::to_owned).collect(),
            awaits_subagent: self.background_tasks.iter().flatten().any(is_running_agent),
            was_interrupted: false,
        }
    }
}
