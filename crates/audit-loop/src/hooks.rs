//! The audit loop's steps in the hooks. For a session with no run, each costs one failed read.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use runecho_workspace::tool_call::ToolCall;
use runecho_workspace::{Messages, Workspace, now};

use crate::{Auditor, EVALUATOR_AGENT, Errand, TurnEnd, authorship};

/// How long ending a run at a cap may take. With the hook's own time, it is inside the host's five seconds.
pub const CAP_TIME_LIMIT: Duration = Duration::from_millis(2500);
/// How long errands may take. With the hook's own time, it is inside the host's 70 seconds.
pub const ERRANDS_TIME_LIMIT: Duration = Duration::from_mins(1);
/// How many of a call's words are looked up as paths.
const MAX_NOTED_PATHS: usize = 500;

/// Notes the files that `call` is about to use, so that a revert can tell the user's edits in them.
pub fn before_call(workspace: &Workspace, call: &ToolCall) -> Result<()> {
    if workspace.audit_loop_project().is_none() {
        return Ok(());
    }
    let paths: Vec<&Path> = match call {
        ToolCall::Command(command) => {
            let is_separator = |c: char| c.is_whitespace() || ";&|<>()'\"=".contains(c);
            command.split(is_separator).map(Path::new).collect()
        }
        ToolCall::Write(edits) => edits.iter().map(|edit| edit.path.as_path()).collect(),
        ToolCall::Other(_) => Vec::new(),
    };
    let paths = paths.into_iter().take(MAX_NOTED_PATHS).map(|path| workspace.env().cwd.join(path));
    authorship::note_files_before_call(workspace, paths)
}

/// Returns whether `ai-pipeline loop` has left work that it could not do inside the host's sandbox.
pub fn has_errands(workspace: &Workspace) -> bool {
    let run_project = workspace.audit_loop_project();
    let Some(project) = run_project.as_ref().or(workspace.project().if_any()) else { return false };
    !workspace.is_subagent() && Errand::of(project, workspace.session_id()).are_waiting()
}

/// Does that work, and tells the agent what each command would have printed.
pub fn run_errands(workspace: &Workspace, messages: &mut Messages) -> Result<()> {
    let workspace = &in_run(workspace).unwrap_or_else(|| workspace.clone());
    for errand in Errand::of(workspace.project(), workspace.session_id()).take()? {
        messages.for_agent.push(Auditor::new(workspace).answer(&errand, now()));
    }
    Ok(())
}

/// Counts a subagent that is about to start, if it is the run's evaluator.
pub fn note_subagent(workspace: &Workspace, kind: &str) -> Result<()> {
    if kind == EVALUATOR_AGENT
        && let Some(workspace) = &in_run(workspace)
    {
        Auditor::new(workspace).note_evaluator()?;
    }
    Ok(())
}

/// Reminds the agent of its run, after a compaction or when a session that was cut off is resumed.
pub fn remind(workspace: &Workspace, messages: &mut Messages) {
    if !workspace.is_subagent()
        && let Some(workspace) = &in_run(workspace)
    {
        let reminder = messages.attempt("loop", Auditor::new(workspace).reminder(now()));
        messages.for_agent.extend(reminder.flatten());
    }
}

/// Ends an iteration with the agent's `last_reply`. Returns the next prompt, if the run goes on.
pub fn end_turn(
    workspace: &Workspace,
    last_reply: &str,
    messages: &mut Messages,
) -> Result<Option<String>> {
    let Some(workspace) = &in_run(workspace) else { return Ok(None) };
    let (next_prompt, notices) = match Auditor::new(workspace).end_turn(last_reply, now())? {
        TurnEnd::Nothing => (None, Vec::new()),
        TurnEnd::Refeed { prompt, notices } => (Some(prompt), notices),
        TurnEnd::Ended(report, notices) => (None, [notices, vec![report.to_string()]].concat()),
    };
    messages.for_user.extend(notices.iter().map(|notice| format!("RunEcho: {notice}")));
    Ok(next_prompt)
}

/// Ends the run, since a cap has stopped its session.
pub fn end_at_cap(workspace: &Workspace, messages: &mut Messages) {
    if let Some(workspace) = &in_run(workspace) {
        let report = messages.attempt("loop", Auditor::new(workspace).end_at_cap(now()));
        messages.for_user.extend(report.flatten().map(|report| format!("RunEcho: {report}")));
    }
}

/// Returns the workspace in the project of the session's run, if it has one.
fn in_run(workspace: &Workspace) -> Option<Workspace> {
    Some(workspace.moved_to(workspace.audit_loop_project()?))
}
