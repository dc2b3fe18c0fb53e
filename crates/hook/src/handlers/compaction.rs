//! A compaction: save the job and steer the summary before it, and give the job back after it.

use anyhow::Result;
use runecho_context::{Request, Restoration};
use runecho_governor::route::Journal;
use runecho_guard::describe_scope_lock;
use runecho_session::{TaskCores, Underway};
use runecho_workspace::UserState;

use super::{budget, guard, routing, task_core};
use crate::call::Call;
use crate::event::Outcome;

const KEEP: &str = "In the summary, keep the user's requests, corrections and preferences in their own \
words; each decision with its reason; what was tried and failed, and why; failing commands with \
their errors; and the very next step, with file:line.";

pub(super) fn prepare(call: &Call) -> Result<Outcome> {
    let mut outcome = Outcome::default();
    if call.settings().compaction.restore {
        outcome.context.push(KEEP.to_owned());
        if !call.origin.is_subagent {
            let saved = save(call, &call.user_state()?);
            outcome.attempt("compaction", saved);
        }
    }
    Ok(outcome)
}

pub(super) fn restore(call: &Call, user: &UserState, outcome: &mut Outcome) -> Result<()> {
    let is_due = call.settings().compaction.restore && !call.origin.is_subagent;
    let Some(project) = call.project.as_ref().filter(|_| is_due) else { return Ok(()) };
    let underway = Underway::take(user, call.session_id()).map_or_else(|| save(call, user), Ok);
    let underway = outcome.attempt("compaction", underway).unwrap_or_default();
    let core = TaskCores { project, user }.of(&task_core::author(call));
    let scope_lock = guard::surroundings(call).and_then(|around| describe_scope_lock(&around));
    let restoration = Restoration {
        core: outcome.attempt("task core", core).flatten(),
        scope_lock: scope_lock.unwrap_or_else(|error| vec![format!("{error:#}")]),
        standing: standing(call, user, outcome)?,
        underway,
    };
    let request = Request {
        deadline: call.deadline,
        reserved_bytes: outcome.context.iter().map(|paragraph| paragraph.len() + 2).sum(),
        ..Request::on_demand("", Some(call.session_id()))
    };
    let brief =
        runecho_context::restore(&call.env, project, call.settings(), request, &restoration);
    outcome.context.extend(Some(brief.text).filter(|text| !text.is_empty()));
    for problem in brief.problems {
        outcome.attempt::<()>("context", Err(problem));
    }
    Ok(())
}

fn save(call: &Call, user: &UserState) -> Result<Underway> {
    let transcript = call.transcript().filter(|it| it.path.is_file());
    let facts =
        transcript.map(runecho_session::facts::Facts::recent).transpose()?.unwrap_or_default();
    // In a huge repository git may be late, and then the edit tools' files have to do.
    let changed = call.worker().map(|worker| {
        worker
            .changed_files_by(&facts, call.deadline.share(0.4))
            .unwrap_or_else(|_| worker.edited_files(&facts))
    });
    Underway::save(user, call.session_id(), &facts, changed.unwrap_or_default())
}

/// The budget and the route.
fn standing(call: &Call, user: &UserState, outcome: &mut Outcome) -> Result<Vec<String>> {
    let (session, cost) = budget::meter(call, user, outcome)?;
    let turns = session.turns();
    session.save()?;
    let reached = budget::level(call, turns, &cost);
    let mut lines =
        vec![reached.map_or(format!("Turn {turns}, {cost} so far."), |it| it.reminder())];
    let allowances = budget::of(call, user).allowances()?;
    lines.extend(
        allowances.iter().filter(|it| it.cap_usd.is_some()).map(|it| format!("Hard cap: {it}.")),
    );
    let routing = Journal { user, session: call.session_id() }.routing();
    match (routing.turn.map(|turn| turn.decision.route), routing.pipeline) {
        (Some(runecho_governor::route::Route::Pipeline), Some(name)) => {
            lines.extend(
                routing::pipeline(call, user, &name, outcome)
                    .instructions()
                    .lines()
                    .map(str::to_owned),
            );
        }
        (route, _) => {
            lines.extend(route.map(|route| format!("Route of the current prompt: {route}.")));
        }
    }
    Ok(lines)
}
