//! What happens to tasks: starting, verifying and finishing them.
//!
//! A verify command may have come with the repository, so it runs only under the rule in `trust`.

mod authorship;
mod closing;
mod drift;
mod errands;
mod evidence;
mod execution;
mod gates;
pub mod goal;
mod items;
mod objection;
mod private_work;
mod rungs;
mod scripts;
mod trust;
mod verify;
mod work_tree;

use std::collections::HashSet;

use anyhow::{Result, bail, ensure};
use jiff::Timestamp;
use runecho_contract::Contract;
use runecho_session::Transcript;
use runecho_task::{Binding, Change, Ledger, Status, Task, Tie, VerifyResult};
use runecho_workspace::config::{Environment, Settings};
use runecho_workspace::{Project, SessionId};

pub use crate::closing::Checked;
use crate::errands::Errand;
pub use crate::execution::{AwaitsHostRun, Executed, run_shell};
use crate::gates::Step;
pub use crate::items::{AskPerson, Placement};
pub use crate::objection::invocations;
pub use crate::rungs::{Climbed, Judgement};
pub use crate::work_tree::WorkTree;

/// Whoever is working on a project's tasks.
#[derive(Clone, Copy)]
pub struct Worker<'a> {
    pub env: &'a Environment,
    pub project: &'a Project,
    pub settings: &'a Settings,
    pub session: Option<&'a SessionId>,
    pub transcript: Option<Transcript<'a>>,
}

/// Whether a task's verify command has to pass before it is done.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Proof {
    Required,
    Waived,
}

impl Worker<'_> {
    pub fn add(&self, fields: Change) -> Result<Task> {
        self.note_given(fields.verify.as_deref())?;
        Ledger::update(self.project, |ledger| ledger.add(fields))
    }

    pub fn edit(&self, id: &str, fields: Change) -> Result<Task> {
        self.note_given(fields.verify.as_deref())?;
        self.bound(self.change_task(id, |ledger| ledger.edit(id, fields))?, Tie::Updated)
    }

    pub fn remove(&self, id: &str) -> Result<Task> {
        self.secure_private_handoffs()?;
        self.change_task(id, |ledger| {
            let task = ledger.get(id)?;
            if self.is_governed(task) {
                self.board(ledger)?.check_holds(task)?;
            }
            ledger.remove(id)
        })
    }

    /// Task `id`, with what its contract has said since the last prompt.
    pub fn current(&self, id: &str) -> Result<Task> {
        let ledger = Ledger::read(self.project)?;
        let task = ledger.get(id)?;
        match self.contract_of(id, &ledger).filter(|it| it.overrules(task, &ledger)) {
            Some(contract) => Ledger::update(self.project, |ledger| contract.settle(ledger, id)),
            None => Ok(task.clone()),
        }
    }

    pub fn claim(&self, id: Option<&str>) -> Result<Option<Task>> {
        let has_gates = self.settings.domains.enabled;
        if has_gates {
            self.refresh_gates()?;
        }
        let claimed = Ledger::update(self.project, |ledger| {
            let mut held = HashSet::new();
            if has_gates {
                let board = self.board(ledger)?;
                id.map(|id| Step::Start.check(&board, ledger.get(id)?)).transpose()?;
                held.extend(
                    ledger
                        .ready()
                        .filter(|it| Step::Start.check(&board, it).is_err())
                        .map(|it| it.id.clone()),
                );
            }
            ledger.claim(id, self.session.map(SessionId::as_str), &held, |holder| {
                self.has_ended(holder)
            })
        })?;
        if let Some(task) = claimed.as_ref().filter(|_| has_gates) {
            self.pass_gates(task, Step::Start)?;
        }
        claimed.map(|task| self.bound(task, Tie::Started)).transpose()
    }

    pub fn set_status(&self, id: &str, status: Status, proof: Proof) -> Result<Task> {
        let task = self.current(id)?;
        if self.is_governed(&task) {
            let ledger = Ledger::read(self.project)?;
            self.board(&ledger)?.check_veto(&task)?;
            if status == Status::InProgress {
                self.pass_gates(&task, Step::Start)?;
            } else if status == Status::Done {
                self.gates_before(&task, Step::Resolve)?;
                if let Some(open) = ledger.children(&task.id).find(|it| !it.is_done()) {
                    bail!(
                        "story {} is resolved with its last task, and task {} is open",
                        task.id,
                        open.id
                    );
                }
                if ledger.children(&task.id).next().is_some() {
                    return self.bound(self.resolve(&task)?, Tie::Finished);
                }
                if ledger.domain_of(&task).is_some() {
                    return self.bound(self.finish_in_domain(&task, proof)?, Tie::Finished);
                }
            }
        }
        let needs_proof = status == Status::Done && task.verify_command().is_some();
        // The ledger is not locked meanwhile, since tests take long.
        if needs_proof && proof == Proof::Required {
            self.require_verify(&task)?;
        }
        if status == Status::Done && self.is_governed(&task) {
            self.pass_gates(&task, Step::Resolve)?;
        }
        let tie = match status {
            Status::InProgress => Tie::Started,
            Status::Done => Tie::Finished,
            _ => Tie::Updated,
        };
        let updated = Ledger::update(self.project, |ledger| {
            let is_same_command = ledger.get(id)?.verify == task.verify;
            ensure!(
                is_same_command || !needs_proof,
                "task {id}'s verify command has just changed; try again"
            );
            ledger.set_status(
                id,
                status,
                self.session.map(SessionId::as_str),
                needs_proof && proof == Proof::Waived,
            )
        })?;
        self.bound(if updated.is_done() { self.close_if_free(updated)? } else { updated }, tie)
    }

    /// Runs `task`'s verify command on request. A person's request is approval enough.
    pub fn verify(&self, task: &Task) -> Result<VerifyResult> {
        if !self.env.is_person() {
            self.check_trust(task)?;
        }
        self.verify_with_evidence(task)
    }

    /// So that the next sync does not undo the `change`.
    fn change_task(
        &self,
        id: &str,
        change: impl FnOnce(&mut Ledger) -> Result<Task>,
    ) -> Result<Task> {
        Ledger::update(self.project, |ledger| {
            if let Some(contract) = self.contract_of(id, ledger) {
                contract.settle(ledger, id)?;
            }
            change(ledger)
        })
    }

    /// A contract that cannot be read is the prompt hook's to report.
    fn contract_of(&self, id: &str, ledger: &Ledger) -> Option<Contract> {
        let contract =
            Contract::read(self.project).ok()?.filter(|_| self.settings.contract.enabled)?;
        (contract.task(ledger)?.id == ledger.get(id).ok()?.id).then_some(contract)
    }

    /// Notes that the session, if there is one, has had to do with `task`.
    pub fn bind(&self, task: &Task, tie: Tie) -> Result<()> {
        if self.session.is_none() {
            return Ok(());
        }
        let is_private = self.is_private(&task.id)?;
        let binding = Binding {
            task_id: task.id.clone(),
            task_uid: task.uid(),
            tie,
            at: Timestamp::now(),
            is_private,
        };
        self.carry_out_or_leave(&Errand::Bind(binding))
    }

    fn bound(&self, task: Task, tie: Tie) -> Result<Task> {
        self.bind(&task, tie).map(|()| task)
    }
}
