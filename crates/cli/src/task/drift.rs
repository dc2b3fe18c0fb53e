//! `ai-task drift-check` and `replan`.

use std::process::ExitCode;

use anyhow::Result;
use runecho_check::affected_tasks;
use runecho_snapshot::{Diff, History, SESSION_START};
use runecho_task::{Affected, Ledger};
use runecho_workspace::digest::abbreviate;
use runecho_workspace::{Project, Workspace};
use serde_json::json;

use crate::terminal::{note, say, say_json, table, warn};

/// Scripts run it after every session, so it exits 0 whatever it meets.
pub(super) fn check(workspace: &Workspace, json: bool) -> Result<ExitCode> {
    let affected = affected_tasks::flag_latest_change(workspace).map_err(warn).unwrap_or_default();
    if json {
        say_json(&affected)?;
    } else if !affected.is_empty() {
        let row = |it: &Affected| {
            [format!("DRIFT_AFFECTED #{}: {}", it.task_id, it.task_title), Affected::summary([it])]
        };
        say(table(affected.iter().map(row)))?;
        note("`ai-task replan ID` shows what has changed.");
    }
    Ok(ExitCode::SUCCESS)
}

pub(super) fn replan(project: &Project, id: &str, json: bool) -> Result<ExitCode> {
    let task = Ledger::read(project)?.get(id)?.clone();
    let mut faults = Affected::recent(project)?;
    faults.retain(|fault| fault.task_id == task.id);
    let diff = since_session_start(project).map_err(warn).ok().flatten();
    if json {
        say_json(&json!({"task": task, "diff": diff, "drift": faults}))?;
        return Ok(ExitCode::SUCCESS);
    }

    let or_none = |text: &Option<String>| text.clone().unwrap_or_else(|| "none".to_owned());
    let fields = [("Scope", or_none(&task.scope)), ("Verify", or_none(&task.verify))];
    say(format_args!("{task}\n{}\n", table(fields.map(|(label, text)| [label.to_owned(), text]))))?;
    match diff {
        Some(diff) => say(format_args!("Since the latest session started:\n{diff}\n"))?,
        None => say("There is no `session-start` snapshot to compare with.\n")?,
    }
    let row = |it: &Affected| {
        [it.timestamp.clone(), abbreviate(&it.session_id, 8).to_owned(), Affected::summary([it])]
    };
    if faults.is_empty() {
        say("No other work has changed its scope, or a symbol that the scope uses.")?;
    } else {
        say(format_args!("DRIFT_AFFECTED, by session:\n{}", table(faults.iter().map(row))))?;
    }
    Ok(ExitCode::SUCCESS)
}

fn since_session_start(project: &Project) -> Result<Option<Diff>> {
    let Some(history) = History::open_existing(project)? else { return Ok(None) };
    let start = history.latest(SESSION_START, None)?;
    start.map(|it| history.diff_to_index(&it, project)).transpose()
}
