//! Verifies sessions' work, inside the host's sandbox if the sessions had one.

use anyhow::{Context, Result};
use runecho_model::Tier;
use runecho_session::Transcript;
use runecho_session::headless::{Assignment, Limits};
use runecho_task::VerifyResult;
use runecho_workflow::{AwaitsHostRun, Worker};
use runecho_workspace::{SessionId, layout};

use crate::Orchestrator;

const INSTRUCTIONS: &str = "Run exactly the command in the prompt, in one Bash call in the \
    foreground with the longest timeout. Then stop, whatever its result. Change nothing.";

impl Orchestrator<'_> {
    /// Gets the result of `command` on the work of `session`, and logs it under `id`.
    ///
    /// Where the host confines commands and has not just run this one, a short session runs it.
    pub(crate) fn verify(
        &self,
        id: &str,
        command: &str,
        session: Option<&SessionId>,
    ) -> Result<VerifyResult> {
        match self.as_session(session, session, |worker| worker.verify_as(id, command)) {
            Err(error) if error.is::<AwaitsHostRun>() => {}
            result => return result,
        }
        let runner = &self.launcher.new_session_id();
        let usd = self.settings.orchestrate.budget_usd.0;
        let assignment = Assignment {
            session: runner,
            folder: self.project.root(),
            model: Tier::Haiku,
            instructions: INSTRUCTIONS,
            prompt: command,
            is_read_only: false,
            limits: Limits { usd, tokens: None, time: self.time_limit() },
        };
        let scope = format!("{}/{}", layout::STATE_DIR, layout::VERIFY_OUTPUT);
        self.run_session(id, &assignment, &[scope])?;
        self.as_session(session, Some(runner), |worker| worker.verify_as(id, command))
            .context("the session that was to run the verify command in the sandbox did not")
    }

    /// Whether the host has run, or would run, the commands of `session` in a sandbox.
    pub(crate) fn is_confined(&self, session: Option<&SessionId>) -> bool {
        #[expect(clippy::redundant_closure_for_method_calls, reason = "it must take any lifetime")]
        self.as_session(session, session, |worker| worker.is_outside_hosts_sandbox())
    }

    /// Takes a snapshot of the project, unless that would run a git filter outside the host's sandbox.
    pub(crate) fn snapshot(&self, session: Option<&SessionId>) -> Result<Option<String>> {
        if !self.project.is_in_git() {
            return Ok(None);
        }
        if self.is_confined(session) {
            runecho_exec::git::drivers::refuse_any_in_use(self.project.root())?;
        }
        crate::snapshot::take(self.project).map(Some)
    }

    /// Does `work` for `session`, with the calls of `witness` as what the host has done.
    fn as_session<T>(
        &self,
        session: Option<&SessionId>,
        witness: Option<&SessionId>,
        work: impl FnOnce(&Worker<'_>) -> T,
    ) -> T {
        let path = witness.and_then(|witness| self.launcher.transcript_of(witness));
        let format = self.launcher.transcript_format();
        let transcript = path.as_deref().map(|path| Transcript { path, format });
        work(&Worker { env: &self.env.for_agent(), transcript, ..self.worker(session) })
    }
}
