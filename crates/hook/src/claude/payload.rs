//! Reads a hook's stdin.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use runecho_workspace::config::Environment;
use runecho_workspace::{SessionId, text};
use serde::Deserialize;
use serde_json::Value;

use super::module::{self, SessionUsage};
use super::{BACKGROUND_RESULT, agents, registrations};
use crate::event::{
    Batch, CommandRun, Edit, Event, EventKind, Origin, Reach, Start, Stop, ToolUse,
};
use crate::{Hook, Transcripts};

/// The fields of all events. Those that an event lacks are absent.
#[derive(Deserialize)]
struct Payload {
    session_id: Option<SessionId>,
    cwd: Option<PathBuf>,
    transcript_path: Option<PathBuf>,
    hook_event_name: Option<String>,
    model: Option<Value>,
    to_model: Option<Value>,
    agent_id: Option<Value>,
    tool_use_id: Option<String>,
    tool_name: Option<String>,
    tool_input: Option<Value>,
    tool_calls: Option<Vec<ToolCall>>,
    context_window: Option<Value>,
    permission_mode: Option<Value>,
    usage: Option<SessionUsage>,
    source: Option<String>,
    prompt: Option<String>,
    last_assistant_message: Option<String>,
    session_crons: Option<Vec<Cron>>,
    background_tasks: Option<Vec<Value>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
#[expect(clippy::struct_field_names, reason = "they are the host's")]
struct ToolCall {
    tool_name: String,
    tool_input: Value,
    tool_response: Value,
}

#[derive(Deserialize)]
struct Cron {
    prompt: Option<String>,
}

pub(crate) fn parse(hook: Hook, bytes: &[u8], env: &Environment) -> Result<Event> {
    ensure!(bytes.trim_ascii_start().starts_with(b"{"), "expected a JSON object on stdin");
    let payload: Payload = text::from_json(bytes).context("the payload is not understood")?;
    let origin = origin_of(hook, &payload, env);
    let input = |field: &str| payload.tool_input.as_ref()?[field].as_str();
    let kind = match hook {
        Hook::SessionStart if payload.to_model.is_some() => EventKind::ModelChanged,
        Hook::SessionStart => EventKind::SessionStart(match payload.source.as_deref() {
            Some("resume") => Start::Resumed,
            Some("fork") => Start::Forked,
            Some("compact") => Start::Compacted,
            _ => Start::Fresh,
        }),
        Hook::Prompt => {
            let prompt = payload.prompt.context("the payload has no `prompt`")?;
            let is_steering = payload.hook_event_name.as_deref() == Some(module::EVENT);
            match (is_steering, prompt.trim_start().starts_with(BACKGROUND_RESULT)) {
                (true, true) => EventKind::SteerResult(prompt),
                (true, false) => {
                    let chosen = origin.model.clone().context("the payload has no `model`")?;
                    EventKind::Steer(prompt, payload.usage.unwrap_or_default().thread(chosen))
                }
                (false, true) => EventKind::BackgroundResult(prompt),
                (false, false) => EventKind::Prompt(prompt),
            }
        }
        Hook::CommandGuard => EventKind::Command(shell_command(&payload, &origin)?),
        Hook::WriteGuard if matches!(payload.tool_name.as_deref(), Some("Read" | "Grep")) => {
            EventKind::Read(tool_use(&payload, env)?)
        }
        Hook::WriteGuard => {
            let path = input("file_path").or(input("notebook_path"));
            let path = path.context("the payload has no `file_path`")?.into();
            let new = ["new_string", "content", "new_source"];
            let replacements =
                payload.tool_input.as_ref().map(|it| Edit::replacements_in(it, "old_string", &new));
            EventKind::Write(vec![Edit { path, replacements: replacements.unwrap_or_default() }])
        }
        Hook::DataGuard => EventKind::Use(tool_use(&payload, env)?),
        Hook::ModelEnforcer => EventKind::Subagent(agents::request(
            &origin,
            payload.tool_use_id.unwrap_or_default(),
            env,
        )?),
        Hook::ToolBatch => EventKind::ToolBatch(batch(&payload, &origin, env)),
        Hook::PreCompact => EventKind::PreCompact,
        Hook::Stop => EventKind::Stop(Stop {
            last_reply: payload.last_assistant_message.unwrap_or_default(),
            // A shell or a monitor may run for ever, as a server does.
            awaits_subagent: payload.background_tasks.iter().flatten().any(|task| {
                matches!(task["type"].as_str(), Some("subagent" | "workflow"))
                    && !matches!(task["status"].as_str(), Some("completed" | "failed" | "killed"))
            }),
            scheduled_prompts: payload
                .session_crons
                .into_iter()
                .flatten()
                .filter_map(|it| it.prompt)
                .collect(),
        }),
        Hook::SessionEnd => EventKind::SessionEnd,
    };
    Ok(Event { origin, kind })
}

/// The call as a line of POSIX shell that does the same.
fn shell_command(payload: &Payload, origin: &Origin) -> Result<String> {
    let input = payload.tool_input.as_ref().unwrap_or(&Value::Null);
    let command = || input["command"].as_str().context("the payload has no `command`");
    let folder = origin.cwd.to_string_lossy();
    Ok(match payload.tool_name.as_deref() {
        Some("PowerShell") => shlex::try_join(["pwsh", "-Command", command()?])?,
        // Without the flag, the host itself refuses to lose anything.
        Some("ExitWorktree") if input["action"] == "remove" && input["discard_changes"] == true => {
            shlex::try_join(["git", "worktree", "remove", "--force", &folder])?
        }
        Some("ExitWorktree") => String::new(),
        _ => command()?.to_owned(),
    })
}

fn tool_use(payload: &Payload, env: &Environment) -> Result<ToolUse> {
    let tool = payload.tool_name.clone().context("the payload has no `tool_name`")?;
    let input = payload.tool_input.clone().unwrap_or_default();
    let names = ["file_path", "notebook_path", "filePath", "path"];
    let path = env.with_home(names.iter().find_map(|name| input[name].as_str()).unwrap_or("."));
    let reach = match &*tool {
        "Grep" if input["output_mode"] == "content" => {
            Reach::Contents(path, input["glob"].as_str().map(str::to_owned))
        }
        "Read" => Reach::File(path),
        "Grep" | "Glob" | "LSP" | "NotebookRead" => Reach::Path(path),
        _ => Reach::Outside,
    };
    Ok(ToolUse { tool, input, reach })
}

fn origin_of(hook: Hook, payload: &Payload, env: &Environment) -> Origin {
    let fallback = origin_from(hook, env);
    let mut event_names = registrations(hook).into_iter().map(|it| it.event);
    let event_name = event_names.find(|name| payload.hook_event_name.as_deref() == Some(name));
    let session_id = payload.session_id.clone().unwrap_or(fallback.session_id);
    let given = |path: &Option<PathBuf>| {
        Some(env.cwd.join(path.as_ref().filter(|it| !it.as_os_str().is_empty())?))
    };
    let is_guard = matches!(hook, Hook::CommandGuard | Hook::WriteGuard | Hook::DataGuard);
    Origin {
        event_name: event_name.unwrap_or(fallback.event_name),
        cwd: given(&payload.cwd).unwrap_or(fallback.cwd),
        transcript: given(&payload.transcript_path)
            .or_else(|| (!is_guard).then(|| Transcripts::locate(env, &session_id))?),
        session_id,
        model: payload
            .to_model
            .as_ref()
            .or(payload.model.as_ref())
            .and_then(Value::as_str)
            .map(str::to_owned),
        is_subagent: payload.agent_id.is_some(),
        has_data_guard: super::has_data_guard,
        agent_id: payload.agent_id.as_ref().and_then(Value::as_str).map(str::to_owned),
        tool_input: payload
            .tool_input
            .as_ref()
            .filter(|_| hook == Hook::ModelEnforcer)
            .cloned()
            .unwrap_or_default(),
    }
}

fn batch(payload: &Payload, origin: &Origin, env: &Environment) -> Batch {
    let calls = payload.tool_calls.as_deref().unwrap_or_default();
    let written = |call: &ToolCall| {
        let is_write = matches!(&*call.tool_name, "Write" | "Edit" | "MultiEdit");
        Some(origin.cwd.join(call.tool_input["file_path"].as_str().filter(|_| is_write)?))
    };
    let model = origin.model.as_deref();
    let window = payload.context_window.as_ref().and_then(|it| it["context_window_size"].as_u64());
    Batch {
        commands: calls.iter().filter_map(command_run).collect(),
        written: calls.iter().filter_map(written).collect(),
        is_read_only: payload.permission_mode.as_ref().is_some_and(|mode| mode == "plan"),
        result_bytes: calls.iter().filter_map(|it| it.tool_response.as_str()).map(str::len).sum(),
        compacts_at: model
            .zip(window)
            .map(|(model, window)| super::compaction::tokens(env, model, window)),
    }
}

fn command_run(call: &ToolCall) -> Option<CommandRun> {
    let command = call.tool_input["command"]
        .as_str()
        .filter(|_| matches!(&*call.tool_name, "Bash" | "PowerShell"))?
        .to_owned();
    let failure = call.tool_response.as_str().filter(|output| output.starts_with("Exit code "));
    Some(CommandRun { command, failure: failure.map(str::to_owned) })
}

/// What the environment alone tells, for logging a payload that could not be read.
pub(crate) fn origin_from(hook: Hook, env: &Environment) -> Origin {
    let session_id = env.session_id.clone().unwrap_or_else(SessionId::unknown);
    Origin {
        session_id,
        event_name: registrations(hook)[0].event,
        cwd: env.cwd.clone(),
        transcript: None,
        model: None,
        is_subagent: false,
        has_data_guard: super::has_data_guard,
        agent_id: None,
        tool_input: Value::Null,
    }
}
