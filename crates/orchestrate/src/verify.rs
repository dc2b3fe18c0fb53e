//! Verifies sessions' work, inside the host's sandbox if the sessions had one.

use anyhow::{Context, Result};
use runecho_check::test_evidence::{self, WeakenedTest};
use runecho_contract::{AwaitsHostRun, execution, verify};
use runecho_model::Tier;
use runecho_session::headless::{Assignment, Limits};
use runecho_session::locate_transcript;
use runecho_snapshot::contents;
use runecho_task::VerifyResult;
use runecho_workspace::{SessionId, Workspace, layout};

use crate::Orchestrator;

const INSTRUCTIONS: &str = "Run exactly the command in the prompt, in one shell call in the \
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
        match verify::verify_as(&self.as_session(session, session), id, command) {
            Err(error) if error.is::<AwaitsHostRun>() => {}
            result => return result,
        }
        let runner = &self.launcher.new_session_id();
        let usd = self.workspace.settings().orchestrate.budget_usd.0;
        let assignment = Assignment {
            session: runner,
            folder: self.workspace.project().root(),
            model: Tier::Haiku,
            instructions: INSTRUCTIONS,
            prompt: command,
            is_read_only: false,
            limits: Limits { usd, tokens: None, time: self.time_limit() },
        };
        let scope = format!("{}/{}", layout::AI_DIR, layout::VERIFY_OUTPUT);
        self.run_session(id, &assignment, &[scope])?;
        verify::verify_as(&self.as_session(session, Some(runner)), id, command)
            .context("the session that was to run the verify command in the sandbox did not")
    }

    /// Returns why a pass does not count, if one of `sessions` has taken out a failing test that is still out.
    pub(crate) fn objection_to_pass(&self, sessions: &[SessionId]) -> Result<Option<String>> {
        let mut tests = Vec::new();
        for session in sessions.iter().map(Some) {
            tests.extend(test_evidence::weakened_in_session(&self.as_session(session, session))?);
        }
        if tests.is_empty() {
            return Ok(None);
        }
        Ok(Some(format!("the tests pass only since {}; put them back", WeakenedTest::list(&tests))))
    }

    /// Whether the host has run, or would run, the commands of `session` in a sandbox.
    pub(crate) fn is_confined(&self, session: Option<&SessionId>) -> bool {
        execution::is_outside_hosts_sandbox(&self.as_session(session, session))
    }

    /// Takes a snapshot of the project, unless that would run a git filter outside the host's sandbox.
    pub(crate) fn snapshot(&self, session: Option<&SessionId>) -> Result<Option<String>> {
        if !self.workspace.project().is_in_git() {
            return Ok(None);
        }
        if self.is_confined(session) {
            runecho_exec::git::drivers::refuse_any_in_use(self.workspace.project().root())?;
        }
        contents::take(self.workspace.project()).map(Some)
    }

    /// Returns the workspace of `session`, with the calls of `witness` as what the host has done.
    fn as_session(&self, session: Option<&SessionId>, witness: Option<&SessionId>) -> Workspace {
        let transcript =
            witness.and_then(|witness| locate_transcript(self.workspace.env(), witness));
        self.workspace.for_agent().with_session(session.cloned()).with_transcript(transcript)
    }
}
