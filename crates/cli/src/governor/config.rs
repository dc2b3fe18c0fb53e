//! `ai-governor config`.

use std::process::ExitCode;

use anyhow::Result;
use runecho_privacy::redact;
use runecho_workspace::config::{Entry, Environment};
use runecho_workspace::layout;
use serde_json::json;

use crate::terminal::{self, note, say, say_json, table, warn};

pub(super) fn run(env: &Environment, json: bool) -> Result<ExitCode> {
    let project = env.project(None)?;
    let config = terminal::load_config(env, Some(&project));
    let user_file =
        env.user_config_dir.as_ref().map(|dir| dir.join(layout::CONFIG)).unwrap_or_default();
    let project_file = project.state().path(layout::CONFIG);
    if json {
        say_json(&json!({
            "settings": config.entries(),
            "untrusted": config.untrusted,
            "problems": config.problems,
            "files": {"user": user_file.to_string_lossy(), "project": project_file.to_string_lossy()},
        }))?;
        return Ok(ExitCode::SUCCESS);
    }
    let header = ["SETTING", "VALUE", "FROM"].map(str::to_owned);
    let row = |entry: &Entry| [entry.key.clone(), shown(entry), entry.source.to_string()];
    say(table([header].into_iter().chain(config.entries().iter().map(row))))?;
    note(format_args!("\nuser:    {}\nproject: {}", user_file.display(), project_file.display()));
    for entry in &config.untrusted {
        warn(format_args!(
            "the project's `{}: {}` waits for `ai-governor trust`",
            entry.key,
            shown(entry)
        ));
    }
    Ok(ExitCode::SUCCESS)
}

/// A value as it would be written in the settings.
pub(super) fn shown(entry: &Entry) -> String {
    fn yaml(value: &serde_json::Value) -> String {
        match value {
            serde_json::Value::Array(items) => {
                format!("[{}]", items.iter().map(yaml).collect::<Vec<_>>().join(", "))
            }
            serde_json::Value::String(text) => text.clone(),
            other => other.as_f64().map_or_else(|| other.to_string(), |number| number.to_string()),
        }
    }
    redact(&yaml(&entry.value)).into_owned()
}
