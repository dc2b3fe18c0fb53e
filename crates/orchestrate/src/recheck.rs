//! Verifies finished subtasks again in the user's checkout, since a later one can break an earlier.

use std::collections::HashMap;

use anyhow::Result;
use runecho_contract::verify;
use runecho_snapshot::contents;
use runecho_task::{Ledger, Status};
use runecho_workspace::SessionId;

use crate::journal::{Pass, Phase};
use crate::schedule::Run;
use crate::worktree::Hooks;
use crate::{Event, Report};

impl Run<'_> {
    /// A session of this run, which shows whether the host confines their commands.
    pub(crate) fn any_session(self) -> Option<SessionId> {
        self.steps.iter().find_map(|step| self.journal.record(&step.id).sessions.pop())
    }

    pub(crate) fn hooks(self) -> Hooks {
        Hooks::unless_confined(self.orchestrator.is_confined(self.any_session().as_ref()))
    }

    /// Reopens those that fail now, so that the next run takes them up with the output.
    pub(crate) fn recheck(self) -> Result<Report> {
        let (project, observer) =
            (self.orchestrator.workspace.project(), self.orchestrator.observer);
        let workspace = self.orchestrator.workspace;
        let now = self.orchestrator.snapshot(self.any_session().as_ref())?;
        let is_current = |pass: &Pass| {
            pass.snapshot.as_ref().zip(now.as_ref()).is_some_and(|(then, now)| {
                contents::changed(project, then, now).is_ok_and(|paths| paths.is_empty())
            })
        };
        let mut failures = HashMap::new();
        for step in self.steps {
            let (Some(id), Some(command)) = (&step.task_id, &step.verify) else { continue };
            let mut record = self.journal.record(&step.id);
            if record.pass.as_ref().is_some_and(is_current) {
                continue;
            }
            observer(&step.id, Event::Verifying(command));
            let result = self.orchestrator.verify(id, command, record.sessions.last())?;
            record.verify_ok = Some(result.passed);
            record.pass = result.passed.then(|| Pass::new(command, now.clone()));
            if result.passed {
                self.journal.save(&step.id, &record)?;
                continue;
            }
            let why = format!(
                "it passed earlier, but with every subtask's changes {}",
                verify::describe_failure(workspace, &result)
            );
            (record.phase, record.setback) = (Phase::NeedsChecks, Some(why.clone()));
            self.journal.save(&step.id, &record)?;
            Ledger::update(project, |ledger| ledger.set_status(id, Status::Pending, None, false))?;
            observer(&step.id, Event::Ended(&self.report_on(step, Some(&why))));
            failures.insert(&step.id, why);
        }
        Ok(self.report(&failures))
    }
}
