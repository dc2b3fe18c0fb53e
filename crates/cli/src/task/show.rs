//! Prints tasks.

use std::process::ExitCode;

use anyhow::Result;
use runecho_task::{Ledger, State, Status, Task, VerifyResult};
use runecho_workspace::Project;
use serde_json::json;

use crate::terminal::{note, say, say_json, table, warn};

const RECENT_RUNS: usize = 5;

/// Prints one task. With no task, scripts expect silence and exit code 1.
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
    let is_known = |name: &&str| matches!(*name, "" | "all") || Status::named(name).is_some();
    if let Some(name) = status.filter(|name| tasks.is_empty() && !is_known(name)) {
        warn(format_args!("`{name}` is no status; there are pending, in-progress, done and all"));
    }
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
    let (item, ledger) =
        (task.item.as_deref().cloned().unwrap_or_default(), Ledger::read(project)?);
    let labels: Vec<_> = item.labels.iter().map(|label| label.name()).collect();
    let fields = [
        ("Task", format!("#{}: {}", task.id, task.title)),
        ("Status", status_of(task)),
        ("Reason", item.reason.unwrap_or_default()),
        ("Type", task.item.as_ref().map(|it| it.kind.name().to_owned()).unwrap_or_default()),
        ("Story", item.parent.unwrap_or_default()),
        ("Milestone", item.milestone.unwrap_or_default()),
        ("Domain", ledger.domain_of(task).unwrap_or_default().to_owned()),
        ("Rung", item.rung.unwrap_or_default()),
        ("Labels", labels.join(", ")),
        ("Issue", item.issue.map(|number| format!("#{number}")).unwrap_or_default()),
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
    let (status, state) = (task.status.name(), task.state());
    let says_more = task.item.is_some() && !matches!(state, State::Open | State::InProgress);
    match (task.unverified, says_more) {
        (true, _) => format!("{status} (unverified)"),
        (false, true) => format!("{status} ({})", state.name()),
        (false, false) => status.to_owned(),
    }
}
