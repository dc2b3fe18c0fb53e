//! The agent has finished a turn: leave a checkpoint, and have its reply checked.

use anyhow::Result;
use runecho_session::Checkpoint;
use runecho_workspace::layout;

use super::{audit_loop, budget, caps, claims, decisions, stop_verify};
use crate::call::Call;
use crate::closing::Job;
use crate::event::{Outcome, Stop};

pub(super) fn handle(call: &Call, stop: &Stop) -> Result<Outcome> {
    let mut outcome = Outcome::default();
    let user = call.user_state()?;

    // Reading the turn now, while nobody waits, leaves the next prompt less to do.
    let (mut session, cost) = budget::meter(call, &user, &mut outcome)?;
    caps::count_reply(call, &mut session);
    match caps::check(call, &user, &session, &cost, &mut outcome) {
        Some(refusal) => outcome.notices.push(refusal),
        None if audit_loop::take_stop(call, stop, &mut outcome) => {}
        None => outcome.follow_up = stop_verify::follow_up(call),
    }
    session.set_schedule(&stop.scheduled_prompts);
    let (turn, turn_began) = (session.turns(), session.touch());
    session.save()?;

    if let Some(project) = call.project.as_ref().filter(|_| call.settings().checkpoint.enabled) {
        // Any session may read this file.
        let reply = if call.is_private_work() { "" } else { &stop.last_reply };
        outcome.attempt("records", Checkpoint::write(project, call.session_id(), turn, reply));
    }
    // The transcript and the project move when the agent enters a worktree.
    if let Some(open) = call.open_session() {
        outcome.attempt("handoff", open.save(&user));
    }
    let written_at =
        call.handoff_project().and_then(|project| project.state().modified(layout::HANDOFF));
    if turn_began.is_some() && written_at > turn_began {
        outcome.attempt(
            "handoff",
            Job::Adopt.start(&call.env, std::slice::from_ref(call.session_id())),
        );
    }
    claims::start_review(call, &user, &stop.last_reply, &mut outcome);
    decisions::start_extraction(call, &user, &mut outcome);
    if let Some(worker) = call.worker().filter(|_| call.settings().domains.enabled) {
        outcome.attempt("GitHub", runecho_github::checkpoint::refresh_later(&worker));
    }
    Ok(outcome)
}
