//! The steps that several events share: metering, and the governor's levels.

use anyhow::{Context, Result, ensure};
use runecho_governor::{Budget, Level, Reached};
use runecho_ir::Codebase;
use runecho_model::PriceTable;
use runecho_session::{Circle, Cost, Session};
use runecho_workspace::{Fault, Signal, UserState, digest, layout};

use super::{audit_loop, routing};
use crate::call::Call;
use crate::event::Outcome;

/// The session, with all that its transcript has so far, and what that has cost.
pub(super) fn meter<'a>(
    call: &'a Call,
    user: &'a UserState,
    outcome: &mut Outcome,
) -> Result<(Session<'a>, Cost)> {
    let mut session = Session::open(user, call.session_id())?;
    if let Some(transcript) = call.transcript() {
        let deadline = call.deadline.share(0.5);
        let caught_up = session.catch_up(transcript, deadline);
        // The next hook goes on where this one stops, but only if the place can be saved.
        let is_left_unread = deadline.has_passed() && !session.is_writable();
        if call.settings().budget.has_cap() {
            caught_up.context("the session's transcript cannot be read")?;
            ensure!(!is_left_unread, "the per-user state cannot be written");
        } else {
            outcome.attempt("cost", caught_up);
        }
    }
    for model in session.take_missing_models() {
        routing::note_missing_model(user, &model, outcome);
    }
    session.set_model(call.origin.model.as_deref().filter(|_| !call.origin.is_subagent));
    let cost = session.cost(PriceTable::new(&call.settings().prices));
    Ok((session, cost))
}

pub(super) fn of<'a>(call: &'a Call, user: &'a UserState) -> Budget<'a> {
    Budget {
        user,
        settings: &call.settings().budget,
        project: call.project.as_ref(),
        session: call.session_id(),
    }
}

pub(super) fn is_at_last_level(call: &Call, session: &Session<'_>, cost: &Cost) -> bool {
    let reached = runecho_governor::assess(&call.settings().governor, session.turns(), cost);
    reached.is_some_and(|reached| reached.level == Level::HandOffNow)
}

/// The level that the session has reached, the first time that it is asked for.
pub(super) fn take_new_level<'a>(
    call: &Call,
    session: &mut Session<'_>,
    cost: &'a Cost,
) -> Option<Reached<'a>> {
    level(call, session.turns(), cost)
        .filter(|reached| session.take_announcement(reached.level as usize))
}

/// The level to speak of. An audit loop has a budget of its own, so the advice waits for its end.
pub(super) fn level<'a>(call: &Call, turns: u32, cost: &'a Cost) -> Option<Reached<'a>> {
    runecho_governor::assess(&call.settings().governor, turns, cost)
        .filter(|_| audit_loop::project(call).is_none())
}

pub(super) fn announce(call: &Call, reached: &Reached<'_>, outcome: &mut Outcome) {
    let project = call.project.as_ref();
    let root_hash = project.filter(|_| reached.level == Level::HandOffNow).and_then(|project| {
        let deadline = call.deadline.share(0.5);
        let code = Codebase::survey(project, &call.settings().index, deadline).ok();
        code.and_then(|code| code.root_hash(deadline))
            .or_else(|| runecho_ir::stored_root_hash(project))
    });
    let name = if call.is_orchestrated() {
        runecho_session::handoff::archive_name(call.session_id())
    } else {
        layout::HANDOFF.to_owned()
    };
    let usual = project.map_or((&name).into(), |it| it.state().path(&name));
    let handoff = call.private_handoff().unwrap_or(usual);
    let ir_hash = root_hash.as_deref().map(|hash| digest::abbreviate(hash, 12));
    outcome.context.push(reached.directive(&handoff.to_string_lossy(), ir_hash));
    outcome.notices.push(reached.notice());
    outcome.attempt("records", call.log_fault(&reached.fault(call.session_id())));
}

pub(super) fn report_circle(call: &Call, Circle { rounds, what }: Circle, outcome: &mut Outcome) {
    let (signal, what) = (Signal::PromptAnomaly, format!("{what} {rounds} times"));
    outcome.context.push(format!(
        "{}: {what}. Do not try the same again: question an assumption, take another way, or ask the user.",
        signal.name()
    ));
    outcome.notices.push(format!("RunEcho: {what}; the agent is asked to take another way."));
    let fault = Fault::new(signal, call.session_id().as_str(), rounds as u64, &what);
    outcome.attempt("records", call.log_fault(&fault));
}
