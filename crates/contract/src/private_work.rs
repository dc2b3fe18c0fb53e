//! Whether a task, or a session's work, is private.

use std::path::PathBuf;

use anyhow::Result;
use runecho_domain::Board;
use runecho_privacy::{Class, Destination};
use runecho_task::{Ledger, Numbering};
use runecho_workspace::Workspace;

use crate::session_tasks;

/// Whether the session has had to do with a private task, so that whatever it says may be private.
/// In doubt it has.
pub fn is_private_work(workspace: &Workspace) -> bool {
    if !workspace.is_in_project() {
        return false;
    }
    let has_domains = workspace.settings().domains.enabled;
    let Ok(bindings) = session_tasks::bindings(workspace) else { return has_domains };
    let is_private_now = |id| is_private_task(workspace, id).unwrap_or(true);
    bindings.has_private() || has_domains && bindings.task_ids().into_iter().any(is_private_now)
}

/// Moves away the handoffs of tasks that have become private, while the ledger still says so.
pub fn secure_private_handoffs(workspace: &Workspace) -> Result<()> {
    if !workspace.settings().domains.enabled {
        return Ok(());
    }
    let ledger = Ledger::read(workspace.project())?;
    let board = Board::open(workspace, &ledger)?;
    let private = ledger.tasks().into_iter().filter(|task| board.is_private(task));
    let ids: Vec<_> = private.map(|task| task.id.as_str()).collect();
    if ids.is_empty() {
        return Ok(());
    }
    let numbering = Numbering::read(workspace.project());
    runecho_session::handoff::move_to_private(workspace.project(), |id, written_at| {
        ids.contains(&numbering.today(id, "", Some(written_at)).as_str())
    })
}

/// `id` need not be a task's.
pub fn is_private_task(workspace: &Workspace, id: &str) -> Result<bool> {
    let ledger = Ledger::read(workspace.project())?;
    match ledger.get(id) {
        Ok(task) if task.item.is_some() || task.subtask.is_some() => {
            Ok(Board::open(workspace, &ledger)?.is_private(task))
        }
        _ => Ok(false),
    }
}

/// Whether `text` is private by what it holds, whichever task it comes from.
pub fn must_stay_here(workspace: &Workspace, text: &str) -> bool {
    workspace.settings().domains.enabled && !Class::of_text(text).may_go(Destination::Elsewhere)
}

/// Returns where the session writes its handoff, if its work is private.
pub fn private_handoff(workspace: &Workspace) -> Option<PathBuf> {
    if !is_private_work(workspace) {
        return None;
    }
    let name = runecho_session::handoff::private_name(workspace.session_id());
    Some(workspace.project().records().path(&name))
}
