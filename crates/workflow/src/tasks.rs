//! The changes that a person or an agent makes to a task, each under the rules that govern it.

use std::collections::HashSet;

use anyhow::{Context, Result, bail, ensure};
use runecho_check::test_evidence::{self, WeakenedTest};
use runecho_contract::{Contract, permission, private_work, session_tasks, trust};
use runecho_domain::Board;
use runecho_task::{Change, Involvement, Ledger, Status, Task, VerifyResult};
use runecho_workspace::{SessionId, Workspace};

use crate::gates::{self, Step};
use crate::{AskPerson, evidence, items, rungs};

/// Whether a task's verify command has to pass before it is done.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Proof {
    Required,
    Waived,
}

pub fn add(workspace: &Workspace, fields: Change) -> Result<Task> {
    trust::note_given(workspace, fields.verify.as_deref())?;
    Ledger::update(workspace.project(), |ledger| ledger.add(fields))
}

pub fn edit(workspace: &Workspace, id: &str, fields: Change) -> Result<Task> {
    trust::note_given(workspace, fields.verify.as_deref())?;
    session_tasks::bound(
        workspace,
        change_task(workspace, id, |ledger| ledger.edit(id, fields))?,
        Involvement::Updated,
    )
}

pub fn remove(workspace: &Workspace, id: &str) -> Result<Task> {
    private_work::secure_private_handoffs(workspace)?;
    change_task(workspace, id, |ledger| {
        let task = ledger.get(id)?;
        if permission::is_governed(workspace, task) {
            Board::open(workspace, ledger)?.check_holds(task)?;
        }
        ledger.remove(id)
    })
}

/// Task `id`, with what its contract has said since the last prompt.
pub fn current(workspace: &Workspace, id: &str) -> Result<Task> {
    let ledger = Ledger::read(workspace.project())?;
    let task = ledger.get(id)?;
    match contract_of(workspace, id, &ledger).filter(|it| it.overrules(task, &ledger)) {
        Some(contract) => Ledger::update(workspace.project(), |ledger| contract.settle(ledger, id)),
        None => Ok(task.clone()),
    }
}

pub fn claim(workspace: &Workspace, id: Option<&str>) -> Result<Option<Task>> {
    let has_gates = workspace.settings().domains.enabled;
    if has_gates {
        gates::refresh_gates(workspace)?;
    }
    let claimed = Ledger::update(workspace.project(), |ledger| {
        let mut held = HashSet::new();
        if has_gates {
            let board = Board::open(workspace, ledger)?;
            id.map(|id| Step::Start.check(&board, ledger.get(id)?)).transpose()?;
            held.extend(
                ledger
                    .ready()
                    .filter(|it| Step::Start.check(&board, it).is_err())
                    .map(|it| it.id.clone()),
            );
        }
        ledger.claim(id, workspace.session().map(SessionId::as_str), &held, |holder| {
            session_tasks::holder_has_ended(workspace, holder)
        })
    })?;
    if let Some(task) = claimed.as_ref()
        && has_gates
    {
        gates::pass_gates(workspace, task, Step::Start)?;
    }
    claimed.map(|task| session_tasks::bound(workspace, task, Involvement::Started)).transpose()
}

pub fn set_status(
    workspace: &Workspace,
    id: &str,
    status: Status,
    proof: Proof,
    ask: AskPerson<'_>,
) -> Result<Task> {
    let task = current(workspace, id)?;
    let is_waived_by_user = proof == Proof::Waived && !workspace.env().is_agent_session;
    if status == Status::Done && !task.is_done() && !is_waived_by_user {
        confirm_weakened_tests(workspace, &task, ask)?;
    }
    if permission::is_governed(workspace, &task) {
        let ledger = Ledger::read(workspace.project())?;
        Board::open(workspace, &ledger)?.check_veto(&task)?;
        if status == Status::InProgress {
            gates::pass_gates(workspace, &task, Step::Start)?;
        } else if status == Status::Done {
            gates::gates_before(workspace, &task, Step::Resolve)?;
            if let Some(open) = ledger.children(&task.id).find(|it| !it.is_done()) {
                bail!(
                    "story {} is resolved with its last task, and task {} is open; finish that one first",
                    task.id,
                    open.id
                );
            }
            if ledger.children(&task.id).next().is_some() {
                return session_tasks::bound(
                    workspace,
                    items::resolve(workspace, &task)?,
                    Involvement::Finished,
                );
            }
            if ledger.domain_of(&task).is_some() {
                return session_tasks::bound(
                    workspace,
                    rungs::finish_in_domain(workspace, &task, proof)?,
                    Involvement::Finished,
                );
            }
        }
    }
    let needs_proof = status == Status::Done && task.verify_command().is_some();
    // The ledger is not locked meanwhile, since tests take long.
    if needs_proof && proof == Proof::Required {
        evidence::require_verify(workspace, &task)?;
    }
    if status == Status::Done && permission::is_governed(workspace, &task) {
        gates::pass_gates(workspace, &task, Step::Resolve)?;
    }
    let involvement = match status {
        Status::InProgress => Involvement::Started,
        Status::Done => Involvement::Finished,
        _ => Involvement::Updated,
    };
    let updated = Ledger::update(workspace.project(), |ledger| {
        let is_same_command = ledger.get(id)?.verify == task.verify;
        ensure!(
            is_same_command || !needs_proof,
            "task {id}'s verify command has just changed; try again"
        );
        ledger.set_status(
            id,
            status,
            workspace.session().map(SessionId::as_str),
            needs_proof && proof == Proof::Waived,
        )
    })?;
    session_tasks::bound(
        workspace,
        if updated.is_done() { items::close_if_free(workspace, updated)? } else { updated },
        involvement,
    )
}

/// Runs `task`'s verify command on request. A person's request is approval enough.
pub fn verify_on_request(workspace: &Workspace, task: &Task) -> Result<VerifyResult> {
    if !workspace.env().is_person() {
        trust::check_trust(workspace, task)?;
    }
    evidence::verify_with_evidence(workspace, task)
}

/// Fails if the work on `task` has removed or skipped tests, unless a person agrees to that.
fn confirm_weakened_tests(workspace: &Workspace, task: &Task, ask: AskPerson<'_>) -> Result<()> {
    let tests = test_evidence::weakened_for_task(workspace, task)?;
    if tests.is_empty() {
        return Ok(());
    }
    let (id, tests) = (&task.id, WeakenedTest::list(&tests));
    ask(&format!("In the work on task {id}, {tests}. Is it done all the same?")).with_context(|| {
        format!("task {id} is not done, since {tests}. Put the tests back, or have a person confirm it")
    })
}

/// Applies `change` to a task in such a way that the next sync does not undo it.
fn change_task(
    workspace: &Workspace,
    id: &str,
    change: impl FnOnce(&mut Ledger) -> Result<Task>,
) -> Result<Task> {
    Ledger::update(workspace.project(), |ledger| {
        if let Some(contract) = contract_of(workspace, id, ledger) {
            contract.settle(ledger, id)?;
        }
        change(ledger)
    })
}

/// A contract that cannot be read is the prompt hook's to report.
fn contract_of(workspace: &Workspace, id: &str, ledger: &Ledger) -> Option<Contract> {
    if !workspace.settings().contract.enabled {
        return None;
    }
    let contract = Contract::read(workspace.project()).ok()??;
    if contract.task(ledger)?.id == ledger.get(id).ok()?.id { Some(contract) } else { None }
}
