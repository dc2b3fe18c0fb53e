//! What is checked when a session ends: its scope, and whether its task's proof holds.

use std::collections::BTreeSet;

use anyhow::Result;
use runecho_contract::{Contract, active_task};
use runecho_exec::Deadline;
use runecho_session::headless;
use runecho_task::{Ledger, Task, VerifyResult};
use runecho_workspace::glob::PathSet;

use crate::{AwaitsHostRun, WorkTree, Worker};

#[derive(Debug)]
pub enum Checked {
    /// Nothing changed, there is no open task with a command, or the orchestrator runs it.
    NotDue,
    /// Why the command may not run.
    Skipped(String),
    /// The agent has to run the command, as this says.
    AwaitsHostRun(String),
    /// Just now, or earlier on this same tree.
    Ran(Box<VerifyResult>),
}

impl Worker<'_> {
    /// The session's open task or, if it has finished them all, the last one that it worked on.
    pub fn session_task(&self) -> Result<Option<Task>> {
        let (ledger, bindings) = (Ledger::read(self.project)?, self.bindings()?);
        let active =
            active_task(&ledger, &bindings, Contract::read(self.project).ok().flatten().as_ref());
        let last = || {
            bindings.turns_at_work().into_iter().rev().find_map(|it| ledger.get(&it.task_id).ok())
        };
        Ok(active.or_else(last).cloned())
    }

    /// Those of `changed` that no task of this session has in its scope.
    pub fn outside_scope(&self, task: &Task, changed: &BTreeSet<String>) -> Result<Vec<String>> {
        let (ledger, bindings) = (Ledger::read(self.project)?, self.bindings()?);
        let others =
            bindings.turns_at_work().into_iter().filter_map(|it| ledger.get(&it.task_id).ok());
        let scopes = others
            .chain([task])
            .map(|task| PathSet::new(task.scope_globs()))
            .collect::<Result<Vec<_>>>()?;
        let is_covered = |path: &&String| {
            scopes.iter().any(|scope| scope.is_empty() || scope.contains(path.as_ref()))
        };
        Ok(changed.iter().filter(|path| !is_covered(path)).cloned().collect())
    }

    pub fn verify_unattended(&self, task: &Task, has_changes: bool) -> Result<Checked> {
        let Some(command) = task.verify_command().filter(|_| has_changes && !task.is_done()) else {
            return Ok(Checked::NotDue);
        };
        if self.is_orchestrated() {
            return Ok(Checked::NotDue);
        }
        let _one_at_a_time = self.project.records().lock("verify")?;
        let tree = self.work_tree().map(|tree| tree.id()).unwrap_or_default();
        let command = runecho_privacy::redact(command);
        let is_same = |run: &VerifyResult| {
            !tree.is_empty() && run.tree == tree && run.task_id == task.id && run.cmd == command
        };
        if let Some(earlier) = VerifyResult::recent(self.project)?.into_iter().rfind(is_same) {
            return Ok(Checked::Ran(earlier.into()));
        }
        let permitted = self.check_unattended(task).and_then(|()| self.check_trust(task));
        match permitted {
            Ok(()) => self.run_verify(task).map(|run| Checked::Ran(run.result.into())),
            Err(error) if error.is::<AwaitsHostRun>() => {
                Ok(Checked::AwaitsHostRun(error.to_string()))
            }
            Err(refusal) => Ok(Checked::Skipped(format!("{refusal:#}"))),
        }
    }

    pub fn is_orchestrated(&self) -> bool {
        let user = self.env.user_state().ok();
        user.zip(self.session).is_some_and(|(user, id)| headless::is_orchestrated(&user, id))
    }

    pub(crate) fn work_tree(&self) -> Option<WorkTree> {
        WorkTree::capture(self.project, Deadline::NEVER).ok()?
    }

    /// The work tree as the session found it.
    pub(crate) fn start(&self) -> Option<WorkTree> {
        WorkTree::start_of(&self.env.user_state().ok()?, self.session?)
    }
}
