//! Which changes are a session's own, in a checkout that other sessions work in too.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use jiff::Timestamp;
use runecho_exec::Deadline;
use runecho_session::facts::Facts;
use runecho_session::{OpenSession, Session};
use runecho_snapshot::WorkTree;
use runecho_task::{Ledger, Task};
use runecho_workspace::glob::PathSet;
use runecho_workspace::{Workspace, layout};

use crate::session_tasks;

/// Returns the files that the session has changed, relative to the root. Outside git, only the edit tools'
/// files are known.
pub fn changed_files(workspace: &Workspace, facts: &Facts) -> Result<BTreeSet<String>> {
    changed_files_by(workspace, facts, Deadline::NEVER)
}

/// Returns the files that the edit tools wrote.
pub fn edited_files(workspace: &Workspace, facts: &Facts) -> BTreeSet<String> {
    let edited = facts
        .files
        .keys()
        .filter_map(|path| Path::new(path).strip_prefix(workspace.project().root()).ok());
    let edited = edited.filter(|path| layout::is_work(path));
    edited.map(|path| path.display().to_string()).collect()
}

pub fn changed_files_by(
    workspace: &Workspace,
    facts: &Facts,
    deadline: Deadline,
) -> Result<BTreeSet<String>> {
    let edited = edited_files(workspace, facts);
    let Some(start) = tree_at_start(workspace) else { return Ok(edited) };
    let Some(now) = WorkTree::capture(workspace.project(), deadline)? else {
        return Ok(edited);
    };

    let mut changed = now.changed_since(&start, workspace.project())?;
    // A ledger that cannot be read is reported by whoever asks for the session's task.
    let ledger = Ledger::read(workspace.project()).unwrap_or_default();
    let turns = session_tasks::bindings(workspace)?.turns_at_work();
    let (own, others): (Vec<_>, Vec<_>) =
        ledger.tasks().into_iter().partition(|task| turns.iter().any(|it| it.task_id == task.id));
    let others = others.into_iter().filter(|task| was_worked_on_since(workspace, task, start.at));
    let own = PathSet::new(own.into_iter().flat_map(Task::scope_globs)).unwrap_or_default();
    let others = PathSet::new(others.flat_map(Task::scope_globs)).unwrap_or_default();
    changed.retain(|path| {
        edited.contains(path) || own.contains(path.as_ref()) || !others.contains(path.as_ref())
    });
    Ok(changed)
}

/// Keeps what the session has changed, so that a resumed one can start from the tree as it is then.
pub fn note_changed(workspace: &Workspace, changed: &BTreeSet<String>) -> Result<()> {
    let (Some(mut start), Some(session)) = (tree_at_start(workspace), workspace.session()) else {
        return Ok(());
    };
    start.changed_earlier.clone_from(changed);
    start.keep_as_start_of(workspace.state(), session)
}

/// What happened to the tree while the session was closed is not its doing.
pub fn resume(workspace: &Workspace, deadline: Deadline) -> Result<()> {
    if !workspace.is_in_project() {
        return Ok(());
    }
    let (state, Some(session)) = (workspace.state(), workspace.session()) else { return Ok(()) };
    let is_closed = OpenSession::find(state, session).is_none();
    if let Some(start) = tree_at_start(workspace)
        && is_closed
        && let Ok(Some(mut now)) = WorkTree::capture(workspace.project(), deadline)
    {
        now.changed_earlier = start.changed_earlier;
        now.keep_as_start_of(state, session)?;
    }
    Ok(())
}

fn was_worked_on_since(workspace: &Workspace, task: &Task, since: Timestamp) -> bool {
    if task.is_done() {
        return task.updated.parse().is_ok_and(|updated: Timestamp| updated >= since);
    }
    let last_active =
        |holder: &str| Session::open(workspace.state(), &holder.parse().ok()?).ok()?.last_active();
    task.claimed_by.as_deref().is_some_and(|holder| {
        !session_tasks::holder_has_ended(workspace, holder) || last_active(holder) >= Some(since)
    })
}

pub(crate) fn current_tree(workspace: &Workspace) -> Option<WorkTree> {
    WorkTree::capture(workspace.project(), Deadline::NEVER).ok()?
}

/// The work tree as the session found it.
pub(crate) fn tree_at_start(workspace: &Workspace) -> Option<WorkTree> {
    WorkTree::start_of(workspace.state(), workspace.session()?)
}
