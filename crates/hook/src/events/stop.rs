//! The agent has finished a turn: leave a checkpoint, and have its work and its reply checked.

use anyhow::Result;
use runecho_check::{claims, test_evidence};
use runecho_contract::private_work;
use runecho_governor::enforcement::{self, CapCheck};
use runecho_governor::metering::Metered;
use runecho_host::Stop;
use runecho_session::{Checkpoint, OpenSession};
use runecho_workspace::{Messages, Workspace};

use super::FollowUp;
use crate::closing;

pub(super) fn handle(
    workspace: &Workspace,
    stop: Stop,
    caps: &CapCheck,
    messages: &mut Messages,
) -> Result<Option<FollowUp>> {
    // Reading the turn now, while nobody waits, leaves the next prompt less to do.
    let mut metered = Metered::open(workspace, messages)?;
    enforcement::count_reply(workspace, &mut metered.session);
    let refusal = caps.run(workspace, &metered, messages);
    metered.session.set_schedule(&stop.scheduled_prompts);
    let turn_began_at = metered.session.touch(workspace.project());
    let status = metered.finish(messages)?;

    messages.attempt("records", write_checkpoint(workspace, status.turns, &stop.last_reply));
    messages.attempt("handoff", OpenSession::note_running(workspace));
    messages.attempt("handoff", closing::adopt_handoff_written_since(workspace, turn_began_at));
    messages.attempt("claims", claims::start_review(workspace, &stop.last_reply));
    if !stop.awaits_subagent && !stop.was_interrupted {
        let notice = test_evidence::notice_for(workspace, &stop.last_reply);
        let notice = messages.attempt("test evidence", notice).flatten();
        messages.for_user.extend(notice);
    }
    messages.attempt("decisions", runecho_decision::end_turn(workspace));
    messages.attempt("GitHub", runecho_github::checkpoint::refresh_later(workspace));

    if let Some(refusal) = refusal {
        messages.for_user.push(refusal);
        return Ok(None);
    }
    Ok(follow_up(workspace, stop))
}

fn write_checkpoint(workspace: &Workspace, turn: u32, last_reply: &str) -> Result<()> {
    if !workspace.is_in_project() || !workspace.settings().checkpoint.enabled {
        return Ok(());
    }
    // Any session may read this file.
    let reply = if private_work::is_private_work(workspace) { "" } else { last_reply };
    Checkpoint::write(workspace.project(), workspace.session_id(), turn, reply)
}

/// Returns the step that decides whether the agent goes on. In an audit loop, the loop alone decides.
fn follow_up(workspace: &Workspace, stop: Stop) -> Option<FollowUp> {
    if stop.was_interrupted {
        None
    } else if workspace.audit_loop_project().is_some() {
        // The host wakes the agent when its subagent is done, and that turn ends the iteration.
        if stop.awaits_subagent { None } else { Some(FollowUp::EndLoopTurn(stop.last_reply)) }
    } else if workspace.is_in_project() && workspace.settings().verify.at_stop {
        Some(FollowUp::VerifyTask)
    } else {
        None
    }
}
