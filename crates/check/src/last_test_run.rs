//! Finds the last time that a project's tests ran, whoever ran them.

use anyhow::Result;
use jiff::Timestamp;
use runecho_contract::private_work::{is_private_task, is_private_work};
use runecho_exec::Deadline;
use runecho_ir::Codebase;
use runecho_privacy::excerpt;
use runecho_provenance::Progress;
use runecho_session::LastTestRun;
use runecho_snapshot::steps::StepStore;
use runecho_task::{Ledger, VerifyResult};
use runecho_workspace::Workspace;
use runecho_workspace::file::modified_at;

use crate::test_evidence;

/// Returns the latest among the runs of the last session, of earlier ones, and of the tasks' verify commands.
pub fn last_test_run(workspace: &Workspace) -> Result<Option<LastTestRun>> {
    let recorded = [last_verify_run(workspace)?, last_run_in_a_record(workspace)?];
    let recorded = recorded.into_iter().flatten().max_by_key(|run| run.at);
    let in_session = last_run_in_the_session(workspace)?;
    match recorded {
        Some(mut run) if in_session.as_ref().is_none_or(|other| other.at < run.at) => {
            run.code_changed_after |= was_code_saved_after(workspace, run.at)?;
            Ok(Some(run))
        }
        _ => Ok(in_session),
    }
}

fn last_verify_run(workspace: &Workspace) -> Result<Option<LastTestRun>> {
    let Some(result) = VerifyResult::recent(workspace.project())?.pop() else { return Ok(None) };
    // Nobody can tell any more whether a task that is gone was private.
    let is_gone = Ledger::read(workspace.project())?.get(&result.task_id).is_err();
    if is_gone || is_private_task(workspace, &result.task_id)? {
        return Ok(None);
    }
    let Ok(at) = result.timestamp.parse() else { return Ok(None) };
    let command = excerpt(&result.cmd, test_evidence::MAX_COMMAND_BYTES);
    Ok(Some(LastTestRun { command, passed: result.passed, at, code_changed_after: false }))
}

fn last_run_in_a_record(workspace: &Workspace) -> Result<Option<LastTestRun>> {
    let records = Progress::recent(workspace.project())?.into_iter();
    let latest = records.max_by_key(|record| record.last_test_run.as_ref().map(|run| run.at));
    let Some(record) = latest.filter(|record| !record.is_private) else { return Ok(None) };
    for id in record.task_ids() {
        if is_private_task(workspace, id)? {
            return Ok(None);
        }
    }
    Ok(record.last_test_run)
}

fn last_run_in_the_session(workspace: &Workspace) -> Result<Option<LastTestRun>> {
    if workspace.session().is_none() || is_private_work(workspace) {
        return Ok(None);
    }
    // What the user has changed since the agent's last call bears on the result.
    if let Some(store) = StepStore::if_on(workspace).filter(StepStore::exists)
        && workspace.state().is_writable()
    {
        store.catch_up()?;
    }
    test_evidence::last_run(workspace)
}

/// Returns whether a source file has been saved in a later second than `time`.
fn was_code_saved_after(workspace: &Workspace, time: Timestamp) -> Result<bool> {
    let project = workspace.project();
    let code = Codebase::survey(project, &workspace.settings().index, Deadline::NEVER)?;
    let mut times =
        code.files().iter().filter_map(|it| modified_at(&project.root().join(&it.path)));
    Ok(times.any(|saved| saved.as_second() > time.as_second()))
}
