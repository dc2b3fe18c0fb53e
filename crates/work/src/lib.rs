//! What happens to tasks: starting, verifying and finishing them.
//!
//! A verify command may have come with the repository, so it runs only under the rule in `trust`.

mod closing;
mod drift;
mod trust;
mod verify;
mod work_tree;

use anyhow::{Result, bail, ensure};
use runecho_config::{Environment, Settings};
use runecho_session::Transcript;
use runecho_store::{Project, SessionId};
use runecho_task::{Bindings, Change, Ledger, Status, Task, Tie, VerifyResult};

pub use crate::closing::Checked;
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
        self.bound(Ledger::update(self.project, |ledger| ledger.edit(id, fields))?, Tie::Updated)
    }

    pub fn claim(&self, id: Option<&str>) -> Result<Option<Task>> {
        let claimed = Ledger::update(self.project, |ledger| {
            ledger.claim(id, self.session.map(SessionId::as_str))
        })?;
        claimed.map(|task| self.bound(task, Tie::Started)).transpose()
    }

    pub fn set_status(&self, id: &str, status: Status, proof: Proof) -> Result<Task> {
        let task = Ledger::read(self.project)?.get(id)?.clone();
        let needs_proof = status == Status::Done && task.verify_command().is_some();
        // The ledger is not locked meanwhile, since tests take long.
        if needs_proof && proof == Proof::Required {
            self.check_trust(&task)?;
            let result = self.run_verify(&task)?;
            if !result.passed {
                bail!("task {} is not done: {}", task.id, self.describe_failure(&result));
            }
        }
        let tie = if status == Status::InProgress { Tie::Started } else { Tie::Updated };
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
        self.bound(updated, tie)
    }

    /// Runs `task`'s verify command on request. A person's request is approval enough.
    pub fn verify(&self, task: &Task) -> Result<VerifyResult> {
        if self.env.is_agent_session {
            self.check_trust(task)?;
        }
        self.run_verify(task)
    }

    fn bound(&self, task: Task, tie: Tie) -> Result<Task> {
        if let Some(session) = self.session {
            Bindings::add(&self.env.user_state()?, session, &task.id, tie)?;
        }
        Ok(task)
    }
}
