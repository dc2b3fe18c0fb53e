//! Runs a verify command and keeps the evidence.

use std::slice;
use std::time::Duration;

use anyhow::{Context, Result};
use runecho_exec::{Deadline, git};
use runecho_privacy::{clip, redact};
use runecho_session::facts::Facts;
use runecho_task::{Involvement, Ledger, Task, VerifyResult};
use runecho_workspace::{Durability, Workspace, digest, layout};

use crate::{
    AwaitsHostRun, execution, permission, private_work, session_changes, session_tasks, trust,
};

const LOGGED_BYTES: usize = 500;
/// The most bytes that are saved of each stream. The end is kept, since that is where the verdict is.
const SAVED_BYTES: usize = 1 << 20;
const SHOWN_LINES: usize = 20;
const LOGGED_FILES: usize = 10;

/// The exit code of a command that ran out of time, as `timeout` reports it.
const TIMED_OUT: i32 = 124;

/// The result has no output that is private, by its task or by what it holds.
pub struct Run {
    pub result: VerifyResult,
    pub output: String,
    pub is_private: bool,
}

pub fn run_verify(workspace: &Workspace, task: &Task) -> Result<Run> {
    let command =
        task.verify_command().with_context(|| format!("task {} has no verify command", task.id))?;
    let run = run_and_record(workspace, &task.id, command)?;
    session_tasks::bound(workspace, task.clone(), Involvement::Verified).map(|_| run)
}

/// Runs `command` if it may run unattended, and logs it under `id`, which need not be a task's.
pub fn verify_as(workspace: &Workspace, id: &str, command: &str) -> Result<VerifyResult> {
    trust::check_command(workspace, "the verify command", command)?;
    run_and_record(workspace, id, command).map(|run| run.result)
}

pub fn run_and_record(workspace: &Workspace, id: &str, command: &str) -> Result<Run> {
    let is_private_task = private_work::is_private_task(workspace, id)?;
    // Taken first: what changes during the run has not been verified.
    let tree = session_changes::state_id(workspace);
    let deadline =
        Deadline::after(Duration::from_secs(workspace.settings().verify.timeout_seconds));
    let ran = execution::execute(workspace, command, deadline)?;

    let [stdout, stderr] = [&ran.stdout, &ran.stderr].map(|bytes| {
        redact(
            &String::from_utf8_lossy(&bytes[bytes.len().saturating_sub(SAVED_BYTES)..])
                .replace('\0', ""),
        )
        .into_owned()
    });
    let output = [&*stdout, &stderr].concat();
    let is_private = is_private_task || private_work::must_stay_here(workspace, &output);
    let session_id = workspace.session_id().to_string();
    let output_hash = digest::hex(&output);
    let name =
        save_output(workspace, &format!("{id}-{session_id}"), &output, &output_hash, is_private)?;
    let logged =
        |text| if is_private { String::new() } else { clip(text, LOGGED_BYTES).into_owned() };
    let passed = ran.exit_code == Some(0);

    // A pipeline's stage is no task, and must not fail because the ledger is damaged.
    let task_uid =
        Ledger::read(workspace.project()).and_then(|ledger| ledger.get(id).map(Task::uid));
    let result = VerifyResult {
        task_id: id.to_owned(),
        task_uid: task_uid.unwrap_or_default(),
        session_id,
        timestamp: runecho_workspace::now().to_string(),
        cmd: redact(command).into_owned(),
        passed,
        exit_code: ran.exit_code.unwrap_or(TIMED_OUT),
        output: logged(&output),
        stdout: logged(&stdout),
        stderr: logged(&stderr),
        output_hash,
        output_path: format!("{}/{name}", layout::AI_DIR),
        duration_ms: ran.duration.as_millis().try_into().unwrap_or(u64::MAX),
        tree,
        changed: if passed || is_private { Vec::new() } else { suspects(workspace) },
        timed_out: ran.exit_code.is_none(),
    };
    result.log(workspace.project()).map(|()| Run { result, output, is_private })
}

/// How a run failed, and the end of what it printed.
pub fn describe_failure(workspace: &Workspace, result: &VerifyResult) -> String {
    let how = if result.timed_out {
        format!(
            "was stopped after {} s (the setting `verify.timeout_seconds`)",
            workspace.settings().verify.timeout_seconds
        )
    } else {
        format!("exited with {}", result.exit_code)
    };
    let headline = format!("its verify command {how}; the output is in {}", result.output_path);
    [vec![headline], result.last_lines(workspace.project(), SHOWN_LINES)].concat().join("\n")
}

/// Returns the first few files that the session has changed or, outside a session, that are not committed.
fn suspects(workspace: &Workspace) -> Vec<String> {
    let files = if session_changes::start(workspace).is_some() {
        session_changes::changed_files(workspace, &Facts::default())
    } else {
        git::status_with_submodules(
            workspace.project().root(),
            git::Untracked::Files,
            Deadline::NEVER,
        )
        .map(|status| status.changes.into_iter().map(|change| change.path).collect())
    };
    files.into_iter().flatten().filter(|path| layout::is_work(path)).take(LOGGED_FILES).collect()
}

/// A later run with other output gets a file of its own, so that every logged hash stays true.
fn save_output(
    workspace: &Workspace,
    run: &str,
    output: &str,
    hash: &str,
    is_private: bool,
) -> Result<String> {
    let records = workspace.project().records();
    let _lock = records.lock(layout::VERIFY_OUTPUT)?;
    // An id comes from a ledger, which may have come with the repository.
    let run = run.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
    if is_private {
        let name = format!("{}/{run}-{}.log", layout::PRIVATE, digest::abbreviate(hash, 12));
        return runecho_domain::keep_private(workspace.project(), &name, output).map(|()| name);
    }
    let mut name = format!("{}/{run}.txt", layout::VERIFY_OUTPUT);
    let logged = || records.mentioning::<VerifyResult>(layout::RESULTS, slice::from_ref(&name));
    // Old output is swept, and its record still names it.
    if records.path(&name).exists() || !logged()?.is_empty() {
        name = format!("{}/{run}-{}.txt", layout::VERIFY_OUTPUT, digest::abbreviate(hash, 12));
    }
    records.write(&name, Durability::Synced, output.as_bytes()).map(|()| name)
}

#[derive(Debug)]
pub enum Checked {
    /// No check was due. Either nothing changed, there is no open task with a command, or the orchestrator
    /// runs it.
    NotDue,
    /// Why the command may not run.
    Skipped(String),
    /// The agent has to run the command, as this says.
    AwaitsHostRun(String),
    /// Just now, or earlier on this same tree.
    Ran(Box<VerifyResult>),
}

pub fn verify_unattended(workspace: &Workspace, task: &Task, has_changes: bool) -> Result<Checked> {
    let Some(command) = task.verify_command() else { return Ok(Checked::NotDue) };
    if !has_changes || task.is_done() {
        return Ok(Checked::NotDue);
    }
    if workspace.is_orchestrated() {
        return Ok(Checked::NotDue);
    }
    let _one_at_a_time = workspace.project().records().lock("verify")?;
    let tree = session_changes::state_id(workspace);
    let command = runecho_privacy::redact(command);
    let is_same = |run: &VerifyResult| {
        !tree.is_empty() && run.tree == tree && run.task_id == task.id && run.cmd == command
    };
    if let Some(earlier) = VerifyResult::recent(workspace.project())?.into_iter().rfind(is_same) {
        return Ok(Checked::Ran(earlier.into()));
    }
    let permitted = permission::check_unattended(workspace, task)
        .and_then(|()| trust::check_trust(workspace, task));
    match permitted {
        Ok(()) => run_verify(workspace, task).map(|run| Checked::Ran(run.result.into())),
        Err(error) if error.is::<AwaitsHostRun>() => Ok(Checked::AwaitsHostRun(error.to_string())),
        Err(refusal) => Ok(Checked::Skipped(format!("{refusal:#}"))),
    }
}
