//! Verifies a session's task when the agent stops, and sends the agent back a bounded number of times.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use runecho_privacy::excerpt;
use runecho_session::facts::Facts;
use runecho_task::Task;
use runecho_workspace::state::SessionFile;
use runecho_workspace::{Messages, Workspace};

use crate::{Checked, session_changes, session_tasks, verify};

/// How long the check may take. It is inside the host's 1,800 seconds for a stop.
pub const TIME_LIMIT: Duration = Duration::from_mins(29);
/// How long one run may take, which leaves room to wait for another session's run first.
const MAX_RUN_SECONDS: u64 = TIME_LIMIT.as_secs() / 2 - 10;

/// How often a stop has found each task unproven, by the task's id.
type FailureCounts = BTreeMap<String, u32>;

/// Verifies the session's task. Returns what the agent is sent back with, if it may not stop yet.
pub fn verify_task(workspace: &Workspace, messages: &mut Messages) -> Result<Option<String>> {
    let workspace = &workspace.adjusted(|settings| {
        settings.verify.timeout_seconds = settings.verify.timeout_seconds.min(MAX_RUN_SECONDS);
    });
    let Some(task) = session_tasks::current_task(workspace)? else { return Ok(None) };
    let (counts, limit) = (
        workspace.session_file(SessionFile::VerifyReturns),
        workspace.settings().verify.max_returns,
    );
    let has_given_up = counts.read_cache::<FailureCounts>().get(&task.id) > Some(&limit);
    if task.is_done() || task.verify_command().is_none() || has_given_up {
        return Ok(None);
    }
    let Some(problem) = find_problem(workspace, &task, messages)? else { return Ok(None) };
    let round = counts.update(|counts: &mut FailureCounts| {
        let count = counts.entry(task.id.clone()).or_default();
        *count += 1;
        *count
    })?;
    let id = excerpt(&task.id, 40);
    if round <= limit {
        return Ok(Some(format!("Task {id} {problem} (reminder {round} of {limit}).")));
    }
    messages.for_user.push(format!(
        "RunEcho: task {id}'s verify command has still not passed, and the agent is not sent back again."
    ));
    Ok(None)
}

/// Returns why `task` is not proven, if it is this session's to prove.
fn find_problem(
    workspace: &Workspace,
    task: &Task,
    messages: &mut Messages,
) -> Result<Option<String>> {
    let facts = workspace.written_transcript().map(Facts::read).transpose()?.unwrap_or_default();
    if !is_own(workspace, task, &facts) {
        return Ok(None);
    }
    let has_changes = !session_changes::changed_files(workspace, &facts)?.is_empty();
    Ok(match verify::verify_unattended(workspace, task, has_changes)? {
        Checked::Ran(run) if !run.passed => Some(format!(
            "is not done: {}\nFix the cause, or tell the user why you cannot",
            verify::describe_failure(workspace, &run).replace('\n', "\n> ")
        )),
        Checked::AwaitsHostRun(request) => {
            Some(format!("is not verified: {request}\nThen end your turn"))
        }
        Checked::Skipped(why) => {
            if workspace.notices().is_new(&why) {
                messages.for_user.push(format!("RunEcho: {}", excerpt(&why, 400)));
            }
            None
        }
        Checked::Ran(_) | Checked::NotDue => None,
    })
}

/// Returns whether `task` is this session's. Every window works under the contract, so a task that
/// no running session has claimed belongs to one that edits.
fn is_own(workspace: &Workspace, task: &Task, facts: &Facts) -> bool {
    match task.claimed_by.as_deref() {
        Some(holder) if holder == workspace.session_id().as_str() => true,
        Some(holder) if !session_tasks::holder_has_ended(workspace, holder) => false,
        _ => !facts.files.is_empty(),
    }
}
