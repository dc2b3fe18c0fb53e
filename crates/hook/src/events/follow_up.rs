//! The slow steps that the user has asked for. One comes after an event's own steps, under a limit of its own.

use std::time::Duration;

use anyhow::Result;
use runecho_audit_loop::hooks as audit_loop;
use runecho_host::Outcome;
use runecho_workspace::Workspace;

/// A step that may take longer than a hook usually does.
#[derive(Debug)]
pub(crate) enum FollowUp {
    /// Run the verify command of the session's task.
    VerifyTask,
    /// End an iteration of the audit loop, with the agent's last reply.
    EndLoopTurn(String),
    /// Do what the audit loop's commands could not do inside the host's sandbox.
    RunLoopErrands,
    /// End the audit loop, since a cap has stopped its session.
    EndLoopAtCap,
}

impl FollowUp {
    pub(crate) fn time_limit(&self) -> Duration {
        match self {
            Self::VerifyTask => runecho_contract::stop::TIME_LIMIT,
            Self::EndLoopTurn(_) => runecho_audit_loop::TURN_TIME_LIMIT,
            Self::RunLoopErrands => audit_loop::ERRANDS_TIME_LIMIT,
            Self::EndLoopAtCap => audit_loop::CAP_TIME_LIMIT,
        }
    }

    pub(crate) fn run(self, workspace: &Workspace, outcome: &mut Outcome) -> Result<()> {
        let Outcome { messages, block, .. } = outcome;
        match self {
            Self::VerifyTask => *block = runecho_contract::stop::verify_task(workspace, messages)?,
            Self::EndLoopTurn(last_reply) => {
                *block = audit_loop::end_turn(workspace, &last_reply, messages)?;
            }
            Self::RunLoopErrands => audit_loop::run_errands(workspace, messages)?,
            Self::EndLoopAtCap => audit_loop::end_at_cap(workspace, messages),
        }
        Ok(())
    }
}
