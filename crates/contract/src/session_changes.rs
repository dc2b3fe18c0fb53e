//! Which changes are a session's own, in a checkout that other sessions work in too.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use jiff::Timestamp;
use runecho_exec::Deadline;
use runecho_session::facts::Facts;
use runecho_session::{OpenSession, Session};
use runecho_snapshot::steps::{NetChange, SessionStart, StepStore};
use runecho_task::{Ledger, Task};
use runecho_workspace::glob::PathSet;
use runecho_workspace::{Workspace, layout};

use crate::session_tasks;

/// Returns the files that the session has changed, relative to the root. Where the work tree is not
/// recorded, only the edit tools' files are known.
pub fn changed_files(workspace: &Workspace, facts: &Facts) -> Result<BTreeSet<String>> {
    changed_files_by(workspace, facts, Deadline::NEVER)
}

/// Returns the files that the edit tools wrote.
pub fn edited_files(workspace: &Workspace, facts: &Facts) -> BTreeSet<String> {
    let edited =
        facts.files.keys().filter_map(|path| workspace.project().relative(Path::new(path)));
    let edited = edited.filter(|path| layout::is_work(path));
    edited.map(|path| path.display().to_string()).collect()
}

pub fn changed_files_by(
    workspace: &Workspace,
    facts: &Facts,
    deadline: Deadline,
) -> Result<BTreeSet<String>> {
    let Some(start) = start(workspace) else { return Ok(edited_files(workspace, facts)) };
    let changes = net_changes(workspace, facts, deadline)?;
    Ok(changes.keys().map(|path| path.display().to_string()).chain(start.changed_earlier).collect())
}

/// Returns how each file that the session has changed since it began, or was resumed, differs from what it was.
///
/// A change that no call made counts too, unless it lies in the scope of a task that another session has worked on.
pub fn net_changes(
    workspace: &Workspace,
    facts: &Facts,
    deadline: Deadline,
) -> Result<BTreeMap<PathBuf, NetChange>> {
    let (Some(store), Some(start)) = (StepStore::if_on(workspace), start(workspace)) else {
        return Ok(BTreeMap::new());
    };
    let mut changes = store.net_changes(&store.steps_after(&start)?, deadline)?;
    let edited = edited_files(workspace, facts);
    // A ledger that cannot be read is reported by whoever asks for the session's task.
    let ledger = Ledger::read(workspace.project()).unwrap_or_default();
    let turns = session_tasks::bindings(workspace)?.turns_at_work();
    let (own, others): (Vec<_>, Vec<_>) =
        ledger.tasks().into_iter().partition(|task| turns.iter().any(|it| it.task_id == task.id));
    let others = others.into_iter().filter(|task| was_worked_on_since(workspace, task, start.at));
    let own = PathSet::new(own.into_iter().flat_map(Task::scope_globs)).unwrap_or_default();
    let others = PathSet::new(others.flat_map(Task::scope_globs)).unwrap_or_default();
    changes.retain(|path, net| {
        net.is_by_own_call
            || edited.contains(&*path.to_string_lossy())
            || own.contains(path)
            || !others.contains(path)
    });
    Ok(changes)
}

/// Notes the point in the work tree's record at which the session begins.
///
/// If that fails, the session's changes are taken from its transcript, and its first call says why.
pub fn begin(workspace: &Workspace, deadline: Deadline) -> Result<()> {
    // A folder that is no project is recorded only once the agent is about to write in it.
    if !workspace.is_in_project() {
        return Ok(());
    }
    let Some(Ok(mut now)) = StepStore::if_on(workspace).map(|store| store.start_session(deadline))
    else {
        return Ok(());
    };
    now.changed_earlier =
        start(workspace).map(|earlier| earlier.changed_earlier).unwrap_or_default();
    now.save(workspace.state(), workspace.session_id())
}

/// Keeps what the session has changed, so that a resumed one can start from the tree as it is then.
pub fn note_changed(workspace: &Workspace, changed: &BTreeSet<String>) -> Result<()> {
    let Some(mut start) = start(workspace) else { return Ok(()) };
    start.changed_earlier.clone_from(changed);
    start.save(workspace.state(), workspace.session_id())
}

/// What happened to the tree while the session was closed is not its doing.
pub fn resume(workspace: &Workspace, deadline: Deadline) -> Result<()> {
    if OpenSession::find(workspace.state(), workspace.session_id()).is_some() {
        return Ok(());
    }
    begin(workspace, deadline)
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

/// Returns an id that stays the same as long as the work tree does, or nothing if that cannot be listed.
pub(crate) fn state_id(workspace: &Workspace) -> String {
    StepStore::of(workspace).and_then(|store| store.state_id().ok()).unwrap_or_default()
}

/// Returns the point at which the session began, if its work tree was recorded then.
pub(crate) fn start(workspace: &Workspace) -> Option<SessionStart> {
    SessionStart::of(workspace.state(), workspace.session()?)
}
