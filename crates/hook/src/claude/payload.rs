//! Reads a hook's stdin.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use runecho_config::Environment;
use runecho_store::{SessionId, text};
use serde::Deserialize;

use super::{BACKGROUND_RESULT, Transcripts, registrations};
use crate::Hook;
use crate::event::{Event, EventKind, Origin, Start, Stop};

/// The fields of all events. Those that an event lacks are absent.
#[derive(Deserialize)]
struct Payload {
    session_id: Option<SessionId>,
    cwd: Option<PathBuf>,
    transcript_path: Option<PathBuf>,
    hook_event_name: Option<String>,
    tool_input: Option<ToolInput>,
    source: Option<String>,
    prompt: Option<String>,
    last_assistant_message: Option<String>,
    session_crons: Option<Vec<Cron>>,
}

#[derive(Deserialize)]
struct ToolInput {
    command: Option<String>,
    file_path: Option<PathBuf>,
    notebook_path: Option<PathBuf>,
}

#[derive(Deserialize)]
struct Cron {
    prompt: Option<String>,
}

pub(crate) fn parse(hook: Hook, bytes: &[u8], env: &Environment) -> Result<Event> {
    ensure!(bytes.trim_ascii_start().starts_with(b"{"), "expected a JSON object on stdin");
    let payload: Payload = text::from_json(bytes).context("the payload is not understood")?;
    let kind = match hook {
        Hook::SessionStart => EventKind::SessionStart(match payload.source.as_deref() {
            Some("resume" | "fork") => Start::Continued,
            Some("compact") => Start::Compacted,
            _ => Start::Fresh,
        }),
        Hook::Prompt => match payload.prompt.context("the payload has no `prompt`")? {
            prompt if prompt.trim_start().starts_with(BACKGROUND_RESULT) => {
                EventKind::BackgroundResult
            }
            prompt => EventKind::Prompt(prompt),
        },
        Hook::CommandGuard => EventKind::Command(
            payload.tool_input.and_then(|it| it.command).context("the payload has no `command`")?,
        ),
        Hook::WriteGuard => {
            let path = payload.tool_input.and_then(|input| input.file_path.or(input.notebook_path));
            EventKind::Write(path.context("the payload has no `file_path`")?)
        }
        Hook::Stop => EventKind::Stop(Stop {
            last_reply: payload.last_assistant_message.unwrap_or_default(),
            scheduled_prompts: payload
                .session_crons
                .into_iter()
                .flatten()
                .filter_map(|it| it.prompt)
                .collect(),
        }),
        Hook::SessionEnd => EventKind::SessionEnd,
    };

    let fallback = origin_from(hook, env);
    let mut event_names = registrations(hook).into_iter().map(|it| it.event);
    let event_name = event_names
        .find(|name| payload.hook_event_name.as_deref() == Some(name))
        .unwrap_or(fallback.event_name);
    let session_id = payload.session_id.unwrap_or(fallback.session_id);
    let is_given = |path: &PathBuf| !path.as_os_str().is_empty();
    let transcript = payload.transcript_path.filter(is_given).map(|path| env.cwd.join(path));
    let is_guard = matches!(hook, Hook::CommandGuard | Hook::WriteGuard);
    let transcript =
        transcript.or_else(|| (!is_guard).then(|| Transcripts::find(env, &session_id))?);
    let cwd = payload.cwd.filter(is_given).map_or(fallback.cwd, |cwd| env.cwd.join(cwd));
    Ok(Event { origin: Origin { session_id, event_name, cwd, transcript }, kind })
}

/// What the environment alone tells, for logging a payload that could not be read.
pub(crate) fn origin_from(hook: Hook, env: &Environment) -> Origin {
    let session_id = env.session_id.clone().unwrap_or_else(SessionId::unknown);
    Origin {
        session_id,
        event_name: registrations(hook)[0].event,
        cwd: env.cwd.clone(),
        transcript: None,
    }
}
