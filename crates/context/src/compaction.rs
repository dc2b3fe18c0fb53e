//! Saves the job before the host compacts a conversation, and gives it back afterwards.

use anyhow::Result;
use runecho_contract::session_changes;
use runecho_governor::Budget;
use runecho_governor::metering::{Metered, budget_reminder};
use runecho_governor::route::{Journal, Route, approved_pipeline};
use runecho_session::facts::Facts;
use runecho_session::{TaskCores, Underway};
use runecho_workspace::{Messages, Workspace};

use crate::restore::{self, Restoration};
use crate::task_core;

/// What the summariser is told to keep.
const KEEP: &str = "In the summary, keep the user's requests, corrections and preferences in their own \
words; each decision with its reason; what was tried and failed, and why; failing commands with \
their errors; and the very next step, with file:line.";

/// Steers the summary, and saves what the session has in hand.
pub fn prepare(workspace: &Workspace, messages: &mut Messages) {
    if !workspace.settings().compaction.restore {
        return;
    }
    messages.for_agent.push(KEEP.to_owned());
    if !workspace.is_subagent() {
        messages.attempt("compaction", save_underway(workspace));
    }
}

/// Tells the agent its job again, after a compaction.
pub fn restore(workspace: &Workspace, messages: &mut Messages) -> Result<()> {
    if !workspace.settings().compaction.restore
        || workspace.is_subagent()
        || !workspace.is_in_project()
    {
        return Ok(());
    }
    let underway = match Underway::take(workspace.state(), workspace.session_id()) {
        Some(saved) => saved,
        None => messages.attempt("compaction", save_underway(workspace)).unwrap_or_default(),
    };
    let core = TaskCores::new(workspace).of(&task_core::author(workspace));
    let scope_lock = runecho_guard::describe_scope_lock(workspace);
    let restoration = Restoration {
        core: messages.attempt("task core", core).flatten(),
        scope_lock: scope_lock.unwrap_or_else(|error| vec![format!("{error:#}")]),
        budget_and_route: describe_budget_and_route(workspace, messages)?,
        underway,
    };
    let brief = restore::restore(workspace, messages.agent_bytes(), &restoration);
    if !brief.text.is_empty() {
        messages.for_agent.push(brief.text);
    }
    for problem in brief.problems {
        messages.fail("context", problem);
    }
    Ok(())
}

fn save_underway(workspace: &Workspace) -> Result<Underway> {
    let facts = workspace.written_transcript().map(Facts::recent).transpose()?.unwrap_or_default();
    let mut changed = std::collections::BTreeSet::new();
    if workspace.is_in_project() {
        // In a huge repository git may be late, and then the edit tools' files have to do.
        changed =
            session_changes::changed_files_by(workspace, &facts, workspace.deadline().share(0.4))
                .unwrap_or_else(|_| session_changes::edited_files(workspace, &facts));
    }
    Underway::save(workspace.state(), workspace.session_id(), &facts, changed)
}

fn describe_budget_and_route(
    workspace: &Workspace,
    messages: &mut Messages,
) -> Result<Vec<String>> {
    let status = Metered::open(workspace, messages)?.finish(messages)?;
    let progress = || format!("Turn {}, {} so far.", status.turns, status.cost);
    let mut lines = vec![budget_reminder(workspace, &status).unwrap_or_else(progress)];
    for allowance in Budget::of(workspace).allowances()? {
        if allowance.cap_usd.is_some() {
            lines.push(format!("Hard cap: {allowance}."));
        }
    }
    let routing = Journal::of(workspace).routing();
    match (routing.turn.map(|turn| turn.decision.route), routing.pipeline) {
        (Some(Route::Pipeline), Some(name)) => {
            let instructions = approved_pipeline(workspace, &name, messages).instructions();
            lines.extend(instructions.lines().map(str::to_owned));
        }
        (Some(route), _) => lines.push(format!("Route of the current prompt: {route}.")),
        (None, _) => {}
    }
    Ok(lines)
}
