//! The rollout lines that say what the user and the agent did.
//!
//! Today's host writes an item for each message, command and patch. Hosts of early 2026 wrote events
//! with other names, and some showed a command only as the model's call and its output.

use std::path::PathBuf;

use jiff::Timestamp;
use runecho_workspace::tool_call::Replacement;
use runecho_workspace::transcript::{Action, Call, CallOutcome, Step, Todo, TodoStatus};
use serde_json::Value;

use super::line::{self, Line};
use crate::patch;

pub(super) fn steps(bytes: &[u8]) -> Vec<Step> {
    let read: fn(&Value) -> Option<Vec<Action>> = match line::kind(bytes) {
        "UserMessage" | "user_message" => |it| Some(vec![Action::Prompt(message(it)?)]),
        "AgentMessage" | "agent_message" => |it| Some(vec![Action::Reply(message(it)?)]),
        "CommandExecution" | "exec_command_end" => command,
        "FileChange" | "patch_apply_end" => file_changes,
        "function_call" => function_call,
        "function_call_output" => command_output,
        "turn_aborted" => |_| Some(vec![Action::Interruption]),
        "turn_context" => confinement,
        _ => return Vec::new(),
    };
    let Some(Line { timestamp, payload }) = Line::parse(bytes) else { return Vec::new() };
    let started_at =
        payload["started_at_ms"].as_i64().and_then(|it| Timestamp::from_millisecond(it).ok());
    let step = |action| {
        let is_start = matches!(action, Action::Call { .. });
        Step { at: if is_start { started_at.or(timestamp) } else { timestamp }, action }
    };
    read(payload.get("item").unwrap_or(&payload)).into_iter().flatten().map(step).collect()
}

/// Returns the text of a prompt or a reply. A message between agents has none.
fn message(item: &Value) -> Option<String> {
    if item.get("recipient").is_some() {
        return None;
    }
    let Some(parts) = item["content"].as_array() else { return string(&item["message"]) };
    Some(parts.iter().filter_map(|part| part["text"].as_str()).collect::<Vec<_>>().join("\n"))
}

fn command(item: &Value) -> Option<Vec<Action>> {
    // The user has typed it, after a `!`.
    if item["source"] == "user_shell" {
        return None;
    }
    let words: Vec<_> = item["command"].as_array()?.iter().filter_map(Value::as_str).collect();
    let text = match words[..] {
        [_, "-lc" | "-c", script] => script.to_owned(),
        _ => shlex::try_join(words).ok()?,
    };
    let outcome = match item["exit_code"].as_i64() {
        Some(code) if item["status"] != "declined" => outcome_of_exit(code),
        _ => CallOutcome::NotRun,
    };
    let (id, output) = (id_of(item)?, string(&item["aggregated_output"]).unwrap_or_default());
    let call = Call::Command(text, item["cwd"].as_str().and_then(folder));
    Some(vec![Action::Call { id: id.clone(), call }, Action::Result { id, outcome, output }])
}

fn file_changes(item: &Value) -> Option<Vec<Action>> {
    let has_worked = item["status"] == "completed" || item["success"] == true;
    let mut actions = Vec::new();
    for (path, change) in item["changes"].as_object()? {
        let outcome = match change["type"].as_str() {
            _ if !has_worked => CallOutcome::NotRun,
            Some("add") => CallOutcome::Created(String::new()),
            _ => CallOutcome::Succeeded,
        };
        for path in [path.as_str()].into_iter().chain(change["move_path"].as_str()) {
            let id = format!("{} {path}", id_of(item)?);
            let call =
                Call::Write { path: path.to_owned(), replacements: vec![replacement(change)] };
            actions.push(Action::Call { id: id.clone(), call });
            actions.push(Action::Result { id, outcome: outcome.clone(), output: String::new() });
        }
    }
    Some(actions)
}

fn replacement(change: &Value) -> Replacement {
    let text = |name: &str| change[name].as_str().unwrap_or_default();
    match text("type") {
        "add" => Replacement { old: None, new: text("content").to_owned() },
        "delete" => Replacement { old: Some(text("content").to_owned()), new: String::new() },
        _ => patch::replacement_in_diff(text("unified_diff")),
    }
}

fn function_call(item: &Value) -> Option<Vec<Action>> {
    let (id, arguments): (_, Value) =
        (string(&item["call_id"])?, serde_json::from_str(item["arguments"].as_str()?).ok()?);
    let call = match item["name"].as_str()? {
        "exec_command" => {
            let workdir = arguments["workdir"].as_str().and_then(folder);
            Call::Command(string(&arguments["cmd"])?, workdir)
        }
        "update_plan" => {
            let call =
                Call::SetTodos(arguments["plan"].as_array()?.iter().filter_map(todo).collect());
            let result = Action::Result {
                id: id.clone(),
                outcome: CallOutcome::Succeeded,
                output: String::new(),
            };
            return Some(vec![Action::Call { id, call }, result]);
        }
        "spawn_agent" => Call::Delegate,
        _ => return None,
    };
    Some(vec![Action::Call { id, call }])
}

/// Returns the result of a command that has ended, from the lines that the host puts above its output.
fn command_output(item: &Value) -> Option<Vec<Action>> {
    let (heading, output) = item["output"].as_str()?.split_once("\nOutput:\n")?;
    let code = heading.lines().find_map(|line| line.strip_prefix("Process exited with code "))?;
    let (id, outcome) = (string(&item["call_id"])?, outcome_of_exit(code.parse().ok()?));
    Some(vec![Action::Result { id, outcome, output: output.to_owned() }])
}

fn confinement(turn: &Value) -> Option<Vec<Action>> {
    let has_none = turn["sandbox_policy"]["type"] == "danger-full-access";
    if has_none { None } else { Some(vec![Action::Confinement]) }
}

fn todo(step: &Value) -> Option<Todo> {
    let status = match step["status"].as_str()? {
        "completed" => TodoStatus::Completed,
        "in_progress" => TodoStatus::InProgress,
        _ => TodoStatus::Pending,
    };
    Some(Todo { id: String::new(), text: string(&step["step"])?, status })
}

fn outcome_of_exit(code: i64) -> CallOutcome {
    if code == 0 { CallOutcome::Succeeded } else { CallOutcome::Failed(format!("exit {code}")) }
}

/// Returns the folder that a `file:` address or an absolute path names.
fn folder(text: &str) -> Option<PathBuf> {
    match text.strip_prefix("file://") {
        Some(path) => {
            Some(percent_encoding::percent_decode_str(path).decode_utf8_lossy().as_ref().into())
        }
        None => Some(PathBuf::from(text)).filter(|path| path.is_absolute()),
    }
}

fn id_of(item: &Value) -> Option<String> {
    string(&item["call_id"]).or_else(|| string(&item["id"]))
}

fn string(value: &Value) -> Option<String> {
    value.as_str().map(str::to_owned)
}
