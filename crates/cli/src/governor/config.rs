//! `ai-governor config`.

use std::process::ExitCode;

use anyhow::Result;
use runecho_workspace::config::SettingValue;
use runecho_workspace::{Environment, layout};
use serde_json::json;

use crate::terminal::{self, note, say, say_json, table, warn};

pub(super) fn run(env: &Environment, json: bool) -> Result<ExitCode> {
    let workspace = &terminal::open_workspace(env, None)?;
    let (project, config) = (workspace.project(), workspace.config());
    let user_file =
        env.user_config_dir.as_ref().map(|dir| dir.join(layout::CONFIG)).unwrap_or_default();
    let project_file = project.ai_dir().path(layout::CONFIG);
    if json {
        say_json(&json!({
            "settings": config.entries(),
            "untrusted": config.untrusted,
            "problems": runecho_guard::all_settings_problems(workspace),
            "files": {"user": user_file.to_string_lossy(), "project": project_file.to_string_lossy()},
        }))?;
        return Ok(ExitCode::SUCCESS);
    }
    let header = ["SETTING", "VALUE", "FROM"].map(str::to_owned);
    let row =
        |entry: &SettingValue| [entry.key.clone(), entry.shown_value(), entry.source.to_string()];
    say(table([header].into_iter().chain(config.entries().iter().map(row))))?;
    note(format_args!("\nuser:    {}\nproject: {}", user_file.display(), project_file.display()));
    for entry in &config.untrusted {
        warn(format_args!(
            "the project's `{}: {}` waits for `ai-governor trust`",
            entry.key,
            entry.shown_value()
        ));
    }
    Ok(ExitCode::SUCCESS)
}
