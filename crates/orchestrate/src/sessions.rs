//! One headless session, from its scope lock to its record in provenance.

use std::time::Duration;

use anyhow::{Result, bail, ensure};
use runecho_exec::Deadline;
use runecho_governor::{Allowance, Budget};
use runecho_provenance::Progress;
use runecho_session::headless::{self, Assignment, Ending, Finished};
use runecho_session::{Cost, OpenSession, enter_session, whole_cost};
use runecho_task::VerifyResult;
use runecho_workspace::state::Job;
use runecho_workspace::{Fault, SessionId, Signal};

use crate::{Event, Orchestrator};

/// How long the host of a run that was killed may still need to shut down.
const SHUTDOWN_TIME: Duration = Duration::from_secs(6);

impl Orchestrator<'_> {
    pub(crate) fn run_session(
        &self,
        step: &str,
        assignment: &Assignment<'_>,
        scope: &[String],
    ) -> Result<Finished> {
        let (state, session) = (self.workspace.state(), assignment.session);
        let workspace = &self.workspace.clone().with_session(Some(session.clone()));
        let budget = Budget::of(workspace);
        if let Some(cap) = budget.exhausted()? {
            bail!(describe(&cap));
        }
        headless::confine(state, session, scope)?;
        let on_call = |call: &_| (self.observer)(step, Event::Called(call));
        let mut finished = self.launcher.run(assignment, &on_call)?;
        if let (Ending::Broken(why), Some(cap)) = (&mut finished.ending, budget.exhausted()?) {
            *why = describe(&cap);
        }
        if finished.tokens > 0 && !budget.is_known() {
            let warning = "RunEcho's hooks did not run, so the session had no brief and no guards, \
                           and its scope is checked only now; see `ai-governor doctor`";
            (self.observer)(step, Event::Warning(warning));
        }
        if let Some(cost) = self.close_session(session)? {
            finished.cost_usd = cost.total_cost_usd;
        }
        Ok(finished)
    }

    /// Waits for the end-of-session stages, which need the worktree, or runs them if no hook has.
    /// Returns what the transcript says that the session cost.
    pub(crate) fn close_session(&self, session: &SessionId) -> Result<Option<Cost>> {
        let state = self.workspace.state();
        let marker = || OpenSession::find(state, session);
        Deadline::after(SHUTDOWN_TIME).wait_until(|| marker().is_none_or(|it| it.is_over(state)));
        let workspace = enter_session(self.workspace.clone(), Some(session.clone()));
        let path = workspace.transcript().map(|transcript| transcript.path);
        if self.workspace.settings().handoff.enabled && !OpenSession::has_ended(state, session) {
            // With no process id, it counts as over.
            OpenSession::new(session, self.workspace.project(), path, None).save(state)?;
        }
        workspace.jobs().run_to_end(Job::CloseSession)?;
        if marker().is_none() {
            headless::release(state, session)?;
        }
        workspace.transcript().map(|transcript| whole_cost(&workspace, transcript)).transpose()
    }

    /// Adds a verdict to its session's record, which was written before the command ran.
    pub(crate) fn note_verdict(&self, run: &VerifyResult) -> Result<()> {
        let records = Progress::recent(self.workspace.project())?;
        let Some(record) = records.into_iter().rfind(|it| it.session_id == run.session_id) else {
            return Ok(());
        };
        Progress { verify_passed: Some(run.passed), verify_cmd: Some(run.cmd.clone()), ..record }
            .save(self.workspace.project())?;
        if run.passed {
            return Ok(());
        }
        let what = format!("task {} verify failed", run.task_id);
        self.workspace.project().log_fault_once(&Fault::new(
            Signal::VerifyFail,
            &run.session_id,
            1,
            &what,
        ))
    }

    /// Sessions that start sessions would have no budget in common.
    pub(crate) fn refuse_nesting(&self) -> Result<()> {
        let caller = self.workspace.env().session_id.clone();
        let is_nested = self.workspace.clone().with_session(caller).is_orchestrated();
        ensure!(!is_nested, "an orchestrated session cannot start others; do the work here");
        Ok(())
    }

    pub(crate) fn time_limit(&self) -> Duration {
        Duration::from_secs(
            self.workspace.settings().orchestrate.timeout_minutes.saturating_mul(60),
        )
    }
}

fn describe(cap: &Allowance) -> String {
    format!("{cap}; raise the setting `{}` to go on", cap.setting())
}
