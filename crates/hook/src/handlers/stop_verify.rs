//! Verify at Stop: an agent whose task's proof fails is sent back, a bounded number of times.

use std::time::Duration;

use anyhow::Result;
use runecho_privacy::excerpt;
use runecho_session::facts::Facts;
use runecho_workflow::{Checked, Worker};

use crate::call::Call;
use crate::event::{FollowUp, Outcome};

/// Inside the host's 1,800 seconds, with room to wait for another session's run first.
const TIME_LIMIT: Duration = Duration::from_mins(29);
const MAX_RUN_SECONDS: u64 = TIME_LIMIT.as_secs() / 2 - 10;

pub(super) fn follow_up(call: &Call) -> Option<FollowUp> {
    call.settings().verify.at_stop.then_some(FollowUp { time_limit: TIME_LIMIT, step: verify })
}

fn verify(call: &Call, outcome: &mut Outcome) -> Result<()> {
    let Some(worker) = call.worker() else { return Ok(()) };
    let (user, session) = (call.user_state()?, call.session_id());
    let mut settings = call.settings().clone();
    settings.verify.timeout_seconds = settings.verify.timeout_seconds.min(MAX_RUN_SECONDS);
    let transcript = call.transcript().filter(|it| it.path.is_file());
    let worker = Worker { settings: &settings, ..worker };

    let task = worker.session_task()?.filter(|it| !it.is_done() && it.verify_command().is_some());
    let Some(task) = task else { return Ok(()) };
    let given_up = format!("gave up on task {}", task.id);
    if user.was_mentioned(session, &given_up) {
        return Ok(());
    }
    let facts = transcript.map(Facts::read).transpose()?.unwrap_or_default();
    // Every window works under the contract, so an unclaimed task belongs to one that edits.
    let holder =
        task.claimed_by.as_deref().filter(|it| *it == session.as_str() || !worker.has_ended(it));
    let is_own = holder.map_or(!facts.files.is_empty(), |it| it == session.as_str());
    if !is_own {
        return Ok(());
    }

    let problem =
        match worker.verify_unattended(&task, !worker.changed_files(&facts)?.is_empty())? {
            Checked::Ran(run) if !run.passed => format!(
                "is not done: {}\nFix the cause, or tell the user why you cannot",
                worker.describe_failure(&run).replace('\n', "\n> ")
            ),
            Checked::AwaitsHostRun(request) => {
                format!("is not verified: {request}\nThen end your turn")
            }
            Checked::Skipped(why) if user.is_first_mention(session, &why) => {
                outcome.notices.push(format!("RunEcho: {}", excerpt(&why, 400)));
                return Ok(());
            }
            _ => return Ok(()),
        };
    let limit = settings.verify.max_returns;
    let is_unused =
        |round: &u32| user.is_first_mention(session, &format!("return {round} to {}", task.id));
    match (1..=limit).find(is_unused) {
        Some(round) => {
            let id = excerpt(&task.id, 40);
            outcome.block = Some(format!("Task {id} {problem} (reminder {round} of {limit})."));
        }
        None if user.is_first_mention(session, &given_up) => outcome.notices.push(format!(
            "RunEcho: task {}'s verify command has still not passed, and the agent is not sent back again.",
            excerpt(&task.id, 40)
        )),
        None => {}
    }
    Ok(())
}
