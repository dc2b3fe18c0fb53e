//! Notes who writes the task core, and asks for one before the host compacts.

use std::path::Path;

use anyhow::Result;
use runecho_contract::{private_work, session_tasks};
use runecho_governor::lean;
use runecho_session::spend::InterventionKind;
use runecho_session::{Author, Origin, Session, TaskCores, tokens};
use runecho_workspace::tool_call::{ToolBatch, ToolCall};
use runecho_workspace::{Messages, Signal, Workspace, layout, rounded};

use crate::BYTES_PER_TOKEN;

/// Keeps the present core, if `call` may change it.
pub fn before_call(workspace: &Workspace, call: &ToolCall) -> Result<()> {
    let note = |new_text| TaskCores::new(workspace).before_call(&author(workspace), new_text);
    match call {
        _ if !workspace.is_in_project() => {}
        ToolCall::Command(command) if command.contains(layout::TASK_CORE) => note(None)?,
        ToolCall::Write(edits) => {
            for edit in edits.iter().filter(|edit| is_core(workspace, &edit.path)) {
                let whole = edit.replacements.iter().find(|replacement| replacement.old.is_none());
                note(whole.map(|replacement| replacement.new.as_str()))?;
            }
        }
        _ => {}
    }
    Ok(())
}

/// Credits the session with the core, if one of the calls in `batch` has changed it.
pub fn after_calls(workspace: &Workspace, batch: &ToolBatch) -> Result<()> {
    let may_have_written = batch.written.iter().any(|path| is_core(workspace, path))
        || batch.commands.iter().any(|run| run.command.contains(layout::TASK_CORE));
    if may_have_written && workspace.is_in_project() {
        TaskCores::new(workspace).after_call(&author(workspace))?;
    }
    Ok(())
}

/// Asks the agent for a task core: once in each stretch of high pressure, and again while it has none.
pub fn nudge(
    workspace: &Workspace,
    session: &mut Session<'_>,
    batch: &ToolBatch,
    messages: &mut Messages,
) {
    let settings = &workspace.settings().compaction;
    if !settings.nudge || !workspace.is_in_project() {
        return;
    }
    let by_model = || session.model().map(runecho_model::usable_context);
    let Some(limit) = settings.at_tokens.or(batch.compacts_at).or_else(by_model) else { return };
    let limit = limit.min(lean::mid_work_threshold(workspace).unwrap_or(limit));
    let used =
        session.context_tokens().saturating_add((batch.result_bytes / BYTES_PER_TOKEN) as u64);
    let Some(nudge) = session.pressure().note(used, limit, settings.nudge_at.0) else { return };
    if !nudge.is_first && (batch.is_read_only || has_core(workspace)) {
        return;
    }
    let (signal, number) = (Signal::WindowPressure, session.pressure().count_nudge());
    let percent = rounded(used as f64 / limit.max(1) as f64 * 100.0);
    let pressure = format!(
        "the context is at {percent}% of the {} tokens at which it is compacted",
        tokens(limit)
    );
    messages.for_agent.push(format!(
        "{}: {pressure}. Before you go on, write or refresh {}, which you get back afterwards. Keep it \
         dense: GOAL, CONSTRAINTS, DECISIONS (with reasons), STATE, ANCHORS (file:line), GOTCHAS, OPEN-Qs, USER-PREFS.",
        signal.name(),
        workspace.project().ai_dir().path_for_editing(layout::TASK_CORE).display()
    ));
    messages.attempt("records", InterventionKind::ExtraRequest.record(workspace));
    if nudge.is_first {
        let context = format!("{pressure} (nudge {number})");
        messages.attempt("records", workspace.log_fault(signal, percent, &context));
    }
}

/// Returns the session as the author of a task core.
pub(crate) fn author(workspace: &Workspace) -> Author {
    let task = session_tasks::current_task(workspace).ok().flatten();
    Author {
        session: workspace.session_id().clone(),
        task: task.map(|task| task.id),
        is_private: !workspace.settings().domains.model_is_on_device
            && private_work::is_private_work(workspace),
    }
}

fn has_core(workspace: &Workspace) -> bool {
    let core = TaskCores::new(workspace).of(&author(workspace));
    matches!(core, Ok(Some(core)) if core.origin != Origin::Unknown)
}

fn is_core(workspace: &Workspace, path: &Path) -> bool {
    if !path.ends_with(Path::new(layout::AI_DIR).join(layout::TASK_CORE)) {
        return false;
    }
    let path = workspace.env().cwd.join(path);
    let root = path.ancestors().nth(2).and_then(|root| root.canonicalize().ok());
    root.as_deref() == Some(workspace.project().root())
}
