//! Prints tasks.

use std::process::ExitCode;

use anyhow::Result;
use runecho_store::Project;
use runecho_task::{Ledger, Task, VerifyResult};
use serde_json::json;

use crate::terminal::{note, say, say_json, table};

const RECENT_RUNS: usize = 5;

/// With no task, scripts expect silence and exit code 1.
pub(super) fn one(task: Option<&Task>, json: bool) -> Result<ExitCode> {
    let Some(task) = task else { return Ok(ExitCode::FAILURE) };
    if json { say_json(task) } else { say(task) }.map(|()| ExitCode::SUCCESS)
}

pub(super) fn list(ledger: &Ledger, status: Option<&str>, json: bool) -> Result<ExitCode> {
    let mut tasks = ledger.tasks();
    tasks.retain(|task| match status {
        None | Some("") => !task.is_done(),
        Some(status) => status == "all" || status == task.status.name(),
    });
    let row = |task: &&Task| [task.id.clone(), status_of(task), task.title.clone()];
    if json {
        say_json(&tasks)?;
    } else if tasks.is_empty() {
        note(
            "No such tasks. `ai-task add TITLE` adds one, and `--status=all` shows finished ones too.",
        );
    } else {
        say(table(
            [["ID", "STATUS", "TITLE"].map(str::to_owned)].into_iter().chain(tasks.iter().map(row)),
        ))?;
    }
    Ok(ExitCode::SUCCESS)
}

pub(super) fn details(project: &Project, task: &Task, json: bool) -> Result<ExitCode> {
    let mut runs = VerifyResult::recent(project)?;
    runs.retain(|run| run.task_id == task.id);
    let runs = &runs[runs.len().saturating_sub(RECENT_RUNS)..];
    if json {
        let mut value = json!(task);
        value["verify_runs"] = json!(runs);
        return say_json(&value).map(|()| ExitCode::SUCCESS);
    }
    let fields = [
        ("Task", format!("#{}: {}", task.id, task.title)),
        ("Status", status_of(task)),
        ("Claimed by", task.claimed_by.clone().unwrap_or_default()),
        ("Blocked by", task.blocked_by.join(", ")),
        ("Scope", task.scope_globs().join(", ")),
        ("Verify", task.verify.clone().unwrap_or_default()),
        ("Added", task.added.clone()),
        ("Updated", task.updated.clone()),
    ];
    let runs = runs.iter().map(|run| {
        (
            if run.passed { "Passed" } else { "Failed" },
            format!("{} {}", run.timestamp, run.output_path),
        )
    });
    let rows = fields.into_iter().chain(runs).filter(|(_, text)| !text.is_empty());
    say(table(rows.map(|(label, text)| [label.to_owned(), text]))).map(|()| ExitCode::SUCCESS)
}

fn status_of(task: &Task) -> String {
    format!("{}{}", task.status.name(), if task.unverified { " (unverified)" } else { "" })
}
