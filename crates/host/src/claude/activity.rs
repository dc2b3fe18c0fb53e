//! The transcript lines that say what the user and the agent did.

use runecho_workspace::text;
use runecho_workspace::transcript::{
    Action, Call, CallOutcome, Reading, ReadingKind, Step, Todo, TodoStatus,
};
use serde::Deserialize;
use serde_json::Value;

use super::BACKGROUND_RESULT;
use crate::event::replacements_in;

/// `user` lines that the host wrote, or that never went to the model as a request. A built-in
/// command's echo starts with its name; a skill's, which is a prompt, with `<command-message>`.
const NOT_PROMPTS: [&str; 6] = [
    BACKGROUND_RESULT,
    "<command-name>",
    "<local-command-",
    "<bash-",
    "<system-reminder>",
    INTERRUPTION,
];
const INTERRUPTION: &str = "[Request interrupted";
/// In the result of a call that the user refused, their own words follow this.
const OBJECTION: &str = "the user said:\n";

/// Which kind of prompt a line is, if it is one.
pub(super) fn prompt_reading(bytes: &[u8]) -> Option<Reading> {
    let line: UserLine =
        text::from_json(bytes).ok().filter(|line: &UserLine| line.kind == "user")?;
    let kind = match (line.turn_origin.as_deref(), &line.prompt_source) {
        (Some("scheduled"), Some(_)) => ReadingKind::ScheduledPrompt,
        _ => line.typed_prompt().map(|_| ReadingKind::TypedPrompt)?,
    };
    Some(Reading { at: line.timestamp.parse().ok(), kind })
}

pub(super) fn steps(bytes: &[u8]) -> Vec<Step> {
    let cues = [r#""role""#, r#""queued_command""#, r#""sandbox_instructions""#];
    if cues.iter().all(|cue| memchr::memmem::find(bytes, cue.as_bytes()).is_none()) {
        return Vec::new();
    }
    let line: Value = text::from_json(bytes).unwrap_or_default();
    let blocks = line["message"]["content"].as_array().into_iter().flatten();
    let mut actions: Vec<_> = match line["type"].as_str() {
        Some("assistant") if line["message"]["model"] != "<synthetic>" => {
            blocks.filter_map(|block| assistant_action(block, &line["cwd"])).collect()
        }
        Some("user") => user_actions(&line),
        // A prompt typed while the agent was working.
        Some("attachment")
            if line["attachment"]["commandMode"] == "prompt"
                && line["attachment"]["isMeta"] != true =>
        {
            Vec::from_iter(prompt_text(&line["attachment"]["prompt"]).map(Action::Prompt))
        }
        _ => Vec::new(),
    };
    if line["attachment"]["type"] == "sandbox_instructions"
        || line["sandboxed"] == true
        || line["toolUseResult"]["sandboxed"] == true
    {
        actions.push(Action::Confinement);
    }
    let at = line["timestamp"].as_str().and_then(|time| time.parse().ok());
    actions.into_iter().map(|action| Step { at, action }).collect()
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct UserLine {
    #[serde(rename = "type")]
    kind: String,
    timestamp: String,
    message: Value,
    is_meta: bool,
    is_compact_summary: bool,
    is_sidechain: bool,
    prompt_source: Option<String>,
    turn_origin: Option<String>,
}

impl UserLine {
    fn typed_prompt(&self) -> Option<String> {
        let is_the_hosts = self.is_meta
            || self.is_compact_summary
            || self.is_sidechain
            || self.prompt_source.as_deref() == Some("system");
        if is_the_hosts { None } else { prompt_text(&self.message["content"]) }
    }
}

fn prompt_text(content: &Value) -> Option<String> {
    let text = match content {
        Value::Array(blocks) if blocks.iter().any(|block| block["type"] == "tool_result") => {
            return None;
        }
        // Editors and the host put their own blocks before the user's words.
        Value::Array(blocks) => {
            blocks.iter().rev().find_map(|block| block["text"].as_str()).unwrap_or_default()
        }
        content => content.as_str()?,
    };
    let text = text.trim();
    if NOT_PROMPTS.iter().any(|start| text.starts_with(start)) {
        return None;
    }
    let tag =
        |name| Some(text.split_once(&format!("<{name}>"))?.1.split_once(&format!("</{name}>"))?.0);
    Some(match tag("command-name") {
        Some(skill) if text.starts_with("<command-message>") => {
            format!("{skill} {}", tag("command-args").unwrap_or_default())
        }
        _ => text.to_owned(),
    })
}

fn user_actions(line: &Value) -> Vec<Action> {
    let content = &line["message"]["content"];
    let mut actions = Vec::new();
    for block in content.as_array().into_iter().flatten() {
        actions.extend(tool_result(block, &line["toolUseResult"]));
        if block["is_error"] == true
            && let Some((_, words)) =
                block["content"].as_str().and_then(|it| it.split_once(OBJECTION))
        {
            actions.push(Action::Objection(words.to_owned()));
        }
    }
    if content[0]["text"]
        .as_str()
        .or(content.as_str())
        .is_some_and(|it| it.starts_with(INTERRUPTION))
    {
        actions.push(Action::Interruption);
    }
    if actions.is_empty() {
        let prompt = UserLine::deserialize(line).ok().and_then(|line| line.typed_prompt());
        actions.extend(prompt.map(Action::Prompt));
    }
    actions
}

fn assistant_action(block: &Value, cwd: &Value) -> Option<Action> {
    if let Some(reply) = block["text"].as_str() {
        return Some(Action::Reply(reply.to_owned()));
    }
    let input = &block["input"];
    let call = match block["name"].as_str()? {
        "Write" | "Edit" | "MultiEdit" => Call::Write {
            path: string(&input["file_path"])?,
            replacements: replacements_in(input, "old_string", &["new_string", "content"]),
        },
        "NotebookEdit" => {
            Call::Write { path: string(&input["notebook_path"])?, replacements: Vec::new() }
        }
        "Agent" | "Task" | "TaskOutput" | "Workflow" => Call::Delegate,
        name if name.starts_with("mcp__")
            && ["test", "Test", "exec", "run"].iter().any(|it| name.contains(it)) =>
        {
            Call::Delegate
        }
        "Bash" | "Monitor" | "PowerShell" => {
            Call::Command(string(&input["command"])?, string(cwd).map(Into::into))
        }
        "ExitPlanMode" => Call::ProposePlan(string(&input["plan"]).unwrap_or_default()),
        "TodoWrite" => Call::SetTodos(input["todos"].as_array()?.iter().filter_map(todo).collect()),
        "TaskCreate" => Call::AddTodo(string(&input["subject"])?),
        "TaskUpdate" => Call::UpdateTodo {
            id: string(&input["taskId"])?,
            text: string(&input["subject"]),
            status: todo_status(&input["status"]),
        },
        _ => Call::Other,
    };
    Some(Action::Call { id: string(&block["id"])?, call })
}

fn tool_result(block: &Value, details: &Value) -> Option<Action> {
    let id = string(&block["tool_use_id"])?;
    let output = string(&block["content"]).unwrap_or_default();
    let first_line = output.lines().next().unwrap_or_default();
    let outcome = if block["is_error"] == true {
        match first_line.strip_prefix("Exit code ") {
            Some(code) => {
                CallOutcome::Failed(format!("exit {}", code.split(' ').next().unwrap_or(code)))
            }
            None => CallOutcome::NotRun,
        }
    } else if let Some(meaning) = string(&details["returnCodeInterpretation"]) {
        // The host excuses some exit codes, such as `test`'s and `grep`'s 1.
        CallOutcome::Failed(meaning.to_lowercase())
    } else if details["interrupted"] == true {
        CallOutcome::NotRun
    } else if details["backgroundTaskId"].is_string() {
        CallOutcome::Unknown
    } else if let Some(todo) = string(&details["task"]["id"]) {
        CallOutcome::Created(todo)
    } else if details["type"] == "create" {
        CallOutcome::Created(String::new())
    } else {
        CallOutcome::Succeeded
    };
    Some(Action::Result { id, outcome, output })
}

fn todo(item: &Value) -> Option<Todo> {
    Some(Todo {
        id: String::new(),
        text: string(&item["content"])?,
        status: todo_status(&item["status"])?,
    })
}

fn todo_status(status: &Value) -> Option<TodoStatus> {
    match status.as_str()? {
        "pending" => Some(TodoStatus::Pending),
        "in_progress" => Some(TodoStatus::InProgress),
        "completed" => Some(TodoStatus::Completed),
        "deleted" => Some(TodoStatus::Deleted),
        _ => None,
    }
}

fn string(value: &Value) -> Option<String> {
    value.as_str().map(str::to_owned)
}
