//! Tool calls have ended, and another request is about to go out.
//!
//! One prompt can run for an hour, so the budget is checked here too.

use anyhow::Result;
use runecho_context::task_core;
use runecho_contract::session_tasks;
use runecho_governor::enforcement::{self, CapCheck};
use runecho_governor::metering::Metered;
use runecho_guard::held_rules;
use runecho_host::Outcome;
use runecho_workspace::Workspace;
use runecho_workspace::tool_call::ToolBatch;

use super::FollowUp;

pub(super) fn handle(
    workspace: &Workspace,
    batch: &ToolBatch,
    caps: &CapCheck,
    outcome: &mut Outcome,
) -> Result<Option<FollowUp>> {
    let Outcome { messages, halt, .. } = outcome;
    messages.attempt("tasks", session_tasks::run_errands(workspace));
    messages.attempt("rules", held_rules::release(workspace));
    messages.attempt("task core", task_core::after_calls(workspace, batch));

    let mut metered = Metered::open(workspace, messages)?;
    enforcement::count_reply(workspace, &mut metered.session);
    *halt = caps.run(workspace, &metered, messages);
    // News that comes once is kept for the main thread, while it can still act on it.
    if halt.is_none() && !workspace.is_subagent() {
        metered.watch_levels();
        metered.watch_commands(&batch.commands);
        task_core::nudge(workspace, &mut metered.session, batch, messages);
        if !batch.commands.is_empty() {
            metered.session.note_branch(workspace.project());
            session_tasks::mention_merged_ledger(workspace, false, messages);
        }
    }
    metered.finish(messages)?;

    if halt.is_none() && runecho_audit_loop::hooks::has_errands(workspace) {
        return Ok(Some(FollowUp::RunLoopErrands));
    }
    Ok(None)
}
