//! Which tasks a session works on.
//!
//! That is kept in the per-user state, which a command in the host's sandbox cannot write. Such a
//! command leaves an errand for the next hook.

use std::collections::BTreeSet;

use anyhow::Result;
use jiff::Timestamp;
use runecho_domain::{Gate, Gates};
use runecho_session::OpenSession;
use runecho_task::{Binding, Bindings, Involvement, Ledger, Listener, Numbering, Task, take_news};
use runecho_workspace::glob::PathSet;
use runecho_workspace::state::SessionMark;
use runecho_workspace::{Errands, Messages, SessionId, Workspace, layout};
use serde::{Deserialize, Serialize};

use crate::{Contract, Synced, active_task, private_work};

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Errand {
    Bind(Binding),
    PassGate(Gate),
}

/// Makes the changes that this session's commands could not make from inside the sandbox.
pub fn run_errands(workspace: &Workspace) -> Result<()> {
    let Some(errands) = errands(workspace) else { return Ok(()) };
    let results: Vec<_> = errands.take()?.iter().map(|it| carry_out(workspace, it)).collect();
    results.into_iter().collect()
}

/// The session's bindings, with those that wait for the next hook.
pub fn bindings(workspace: &Workspace) -> Result<Bindings> {
    let (Some(session), Some(errands)) = (workspace.session(), errands(workspace)) else {
        return Ok(Bindings::default());
    };
    let mut unsaved = Vec::new();
    for errand in errands.read()? {
        if let Errand::Bind(binding) = errand {
            unsaved.push(binding);
        }
    }
    Bindings::read_with(workspace.state(), workspace.project(), session, unsaved)
}

pub fn carry_out_or_leave(workspace: &Workspace, errand: &Errand) -> Result<()> {
    match errands(workspace) {
        Some(errands) if workspace.env().is_in_sandbox() => errands.leave(errand),
        _ => carry_out(workspace, errand),
    }
}

fn carry_out(workspace: &Workspace, errand: &Errand) -> Result<()> {
    let state = workspace.state();
    match (errand, workspace.session()) {
        (Errand::Bind(binding), Some(session)) => binding.save(state, session),
        (Errand::Bind(_), None) => Ok(()),
        (Errand::PassGate(gate), _) => Gates::of(workspace).pass(gate),
    }
}

fn errands(workspace: &Workspace) -> Option<Errands<'_>> {
    Some(Errands::new(workspace.project().if_any()?, workspace.session()?, "tasks"))
}

/// The session's open task or, if it has finished them all, the last one that it worked on.
pub fn current_task(workspace: &Workspace) -> Result<Option<Task>> {
    let (ledger, bindings) = (Ledger::read(workspace.project())?, bindings(workspace)?);
    let active = active_task(
        &ledger,
        &bindings,
        Contract::read(workspace.project()).ok().flatten().as_ref(),
    );
    let last =
        || bindings.turns_at_work().into_iter().rev().find_map(|it| ledger.get(&it.task_id).ok());
    Ok(active.or_else(last).cloned())
}

/// Returns those of `changed` that no task of this session has in its scope.
pub fn outside_scope(
    workspace: &Workspace,
    task: &Task,
    changed: &BTreeSet<String>,
) -> Result<Vec<String>> {
    let (ledger, bindings) = (Ledger::read(workspace.project())?, bindings(workspace)?);
    let others = bindings.turns_at_work().into_iter().filter_map(|it| ledger.get(&it.task_id).ok());
    let scopes = others
        .chain([task])
        .map(|task| PathSet::new(task.scope_globs()))
        .collect::<Result<Vec<_>>>()?;
    let is_covered = |path: &&String| {
        scopes.iter().any(|scope| scope.is_empty() || scope.contains(path.as_ref()))
    };
    Ok(changed.iter().filter(|path| !is_covered(path)).cloned().collect())
}

/// Notes that the session, if there is one, has had to do with `task`.
pub fn bind(workspace: &Workspace, task: &Task, involvement: Involvement) -> Result<()> {
    if workspace.session().is_none() {
        return Ok(());
    }
    let is_private = private_work::is_private_task(workspace, &task.id)?;
    let binding = Binding {
        task_id: task.id.clone(),
        task_uid: task.uid(),
        involvement,
        at: Timestamp::now(),
        is_private,
    };
    carry_out_or_leave(workspace, &Errand::Bind(binding))
}

/// Binds the session to `task`, and returns the task.
pub fn bound(workspace: &Workspace, task: Task, involvement: Involvement) -> Result<Task> {
    bind(workspace, &task, involvement).map(|()| task)
}

/// Whether `holder` is known to be over. One that RunEcho has never seen may be at work elsewhere.
pub fn holder_has_ended(workspace: &Workspace, holder: &str) -> bool {
    let Ok(holder) = holder.parse::<SessionId>() else { return false };
    if workspace.env().has_sandbox_marker {
        return OpenSession::was_closed(workspace.state(), &holder);
    }
    OpenSession::has_ended(workspace.state(), &holder)
}

/// Ties the session to the contract's task, if the contract is new to the session.
pub fn sync_contract(workspace: &Workspace) -> Result<()> {
    let project = workspace.project();
    if !workspace.is_in_project() || !workspace.settings().contract.enabled {
        return Ok(());
    }
    let Some(saved_at) = project.ai_dir().modified(layout::CONTRACT) else { return Ok(()) };
    if !workspace.state().set_mark(workspace.session_id(), SessionMark::ContractSynced(saved_at))? {
        return Ok(());
    }
    let Some(contract) = Contract::read(project)? else { return Ok(()) };
    match contract.sync(project)? {
        Synced::Added(task) | Synced::Found(task) if !task.is_done() => {
            bind(workspace, &task, Involvement::Contracted)
        }
        _ => Ok(()),
    }
}

/// Says what a merge has done to the ledger. A session that is only starting knows no old numbers.
pub fn mention_merged_ledger(
    workspace: &Workspace,
    is_first_prompt: bool,
    messages: &mut Messages,
) {
    let Some(project) = workspace.project().if_any() else { return };
    if !Numbering::read(project).has_news() {
        return;
    }
    let (for_user, for_agent) =
        (take_news(project, Listener::User), take_news(project, Listener::Agent));
    if !for_user.is_empty() {
        messages.for_user.push(format!("RunEcho: {}", for_user.join(" ")));
    }
    if !for_agent.is_empty() && !is_first_prompt {
        messages.for_agent.push(for_agent.join(" "));
    }
}
