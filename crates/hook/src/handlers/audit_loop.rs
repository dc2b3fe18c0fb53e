//! The audit loop's steps. For a session with no run, each costs one failed read.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use runecho_audit_loop::{Auditor, Errand, TURN_TIME_LIMIT, TurnEnd};
use runecho_workflow::Worker;
use runecho_workspace::{Project, now};

use crate::call::Call;
use crate::event::{FollowUp, Outcome, Stop, SubagentRequest};

/// With the handler's own time, this stays inside the host's five seconds.
const CAP_TIME_LIMIT: Duration = Duration::from_millis(2500);

/// With the handler's own time, this stays inside the host's 70 seconds.
const ERRANDS_TIME_LIMIT: Duration = Duration::from_mins(1);

/// Any word of a command may be a path, and each is looked up.
const MAX_NOTED_PATHS: usize = 500;

/// Where this session has a run. A subagent's calls carry the same session, and so are bound too.
pub(super) fn project(call: &Call) -> Option<Project> {
    runecho_audit_loop::project_of(&call.user_state().ok()?, call.session_id())
}

/// Whether the session has a run, which then decides alone if the agent goes on.
pub(super) fn take_stop(call: &Call, stop: &Stop, outcome: &mut Outcome) -> bool {
    let is_running = project(call).is_some();
    // The host wakes the agent when its subagent is done, and that turn ends the iteration.
    if is_running && !stop.awaits_subagent {
        outcome.last_reply.clone_from(&stop.last_reply);
        outcome.follow_up = Some(FollowUp { time_limit: TURN_TIME_LIMIT, step: end_turn });
    }
    is_running
}

/// Notes the files that a call is about to use, so that a revert can tell the user's edits in them.
pub(super) fn before_call<'a>(
    call: &Call,
    paths: impl Iterator<Item = &'a Path>,
    outcome: &mut Outcome,
) {
    if project(call).is_some() {
        let paths = paths.take(MAX_NOTED_PATHS).map(|path| call.origin.cwd.join(path));
        let note =
            |user| runecho_audit_loop::note_files_before_call(&user, call.session_id(), paths);
        outcome.attempt("audit loop", call.user_state().and_then(note));
    }
}

/// Takes up what `ai-pipeline loop` could not do from inside the host's sandbox.
pub(super) fn take_errands(call: &Call, outcome: &mut Outcome) {
    let Some(project) = project(call).or_else(|| call.project.clone()) else { return };
    if !call.origin.is_subagent && Errand::of(&project, call.session_id()).are_waiting() {
        outcome.follow_up = Some(FollowUp { time_limit: ERRANDS_TIME_LIMIT, step: run_errands });
    }
}

fn run_errands(call: &Call, outcome: &mut Outcome) -> Result<()> {
    let Some(project) = &project(call).or_else(|| call.project.clone()) else { return Ok(()) };
    if outcome.halt.is_none() {
        let auditor = auditor(call, project)?;
        for errand in Errand::of(project, call.session_id()).take()? {
            outcome.context.push(auditor.answer(&errand, now()));
        }
    }
    Ok(())
}

/// The ending waits for the handler to let go of the session, whose cost the report needs.
pub(super) fn note_cap(call: &Call, outcome: &mut Outcome) {
    if project(call).is_some() {
        outcome.follow_up = Some(FollowUp { time_limit: CAP_TIME_LIMIT, step: end_at_cap });
    }
}

pub(super) fn count_evaluator(call: &Call, request: &SubagentRequest, outcome: &mut Outcome) {
    if request.kind == runecho_audit_loop::EVALUATOR_AGENT
        && outcome.halt.is_none()
        && let Some(project) = &project(call)
    {
        outcome.attempt("loop", auditor(call, project).and_then(|it| it.note_evaluator()));
    }
}

/// After a compaction, or when a session that was cut off is resumed.
pub(super) fn remind(call: &Call, outcome: &mut Outcome) {
    if let Some(project) = &project(call).filter(|_| !call.origin.is_subagent) {
        let reminder =
            outcome.attempt("loop", auditor(call, project).and_then(|it| it.reminder(now())));
        outcome.context.extend(reminder.flatten());
    }
}

fn end_turn(call: &Call, outcome: &mut Outcome) -> Result<()> {
    let Some(project) = &project(call) else { return Ok(()) };
    let notices = match auditor(call, project)?.end_turn(&outcome.last_reply, now())? {
        TurnEnd::Nothing => Vec::new(),
        TurnEnd::Refeed { prompt, notices } => {
            outcome.block = Some(prompt);
            notices
        }
        TurnEnd::Ended(report, notices) => [notices, vec![report.to_string()]].concat(),
    };
    outcome.notices.extend(notices.iter().map(|notice| format!("RunEcho: {notice}")));
    Ok(())
}

#[expect(clippy::unnecessary_wraps, reason = "an error would cost the outcome, and so the cap")]
fn end_at_cap(call: &Call, outcome: &mut Outcome) -> Result<()> {
    if let Some(project) = &project(call) {
        let report =
            outcome.attempt("loop", auditor(call, project).and_then(|it| it.end_at_cap(now())));
        outcome.notices.extend(report.flatten().map(|report| format!("RunEcho: {report}")));
    }
    Ok(())
}

fn auditor<'a>(call: &'a Call, project: &'a Project) -> Result<Auditor<'a>> {
    Auditor::new(Worker {
        env: &call.env,
        project,
        settings: call.settings(),
        session: Some(call.session_id()),
        transcript: call.transcript(),
    })
}
