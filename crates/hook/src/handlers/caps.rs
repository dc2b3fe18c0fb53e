//! The steps that keep a session inside its hard caps. A cap that cannot be decided holds.

use std::time::Duration;

use anyhow::Error;
use runecho_exec::Deadline;
use runecho_governor::Allowance;
use runecho_privacy::excerpt;
use runecho_session::{Cost, Session};
use runecho_workspace::config::Source;
use runecho_workspace::{Fault, Signal, UserState, rounded};

use super::{audit_loop, budget};
use crate::call::Call;
use crate::closing::Job;
use crate::event::Outcome;
use crate::{Hook, Transcripts};

/// The host writes its transcript a moment late, so the first reply may end before there is one.
const MAX_REPLIES_WITHOUT_TRANSCRIPT: u32 = 1;
const TRANSCRIPT_PATIENCE: Duration = Duration::from_millis(500);

/// Notes that a reply has ended, after which the session should have a transcript.
pub(super) fn count_reply(call: &Call, session: &mut Session<'_>) {
    if call.settings().budget.has_cap() {
        session.count_reply(has_transcript(call));
    }
}

/// Books `cost`, and returns why the session may not go on if a cap stands in its way.
pub(super) fn check(
    call: &Call,
    user: &UserState,
    session: &Session<'_>,
    cost: &Cost,
    outcome: &mut Outcome,
) -> Option<String> {
    let checked = budget::of(call, user).check(
        cost,
        &|id, since| Transcripts::cost_since(&call.env, call.settings(), id, since),
        |error| _ = outcome.attempt::<()>("budget", Err(error)),
    );
    let refusal = match &checked {
        Ok(Some(allowance)) => Some(describe_reached(call, allowance)),
        Ok(None) if lacks_transcript(call, session) => Some(
            "RunEcho has stopped the agent: a cap on spending is set, and it cannot be kept \
             without a transcript. Start the host without `--no-session-persistence`, or remove \
             the cap from your `budget` settings."
                .to_owned(),
        ),
        Ok(None) => None,
        Err(error) => Some(describe_undecided(error)),
    };
    let _ = call.cap_refusal.set(refusal.clone());
    if let Ok(Some(allowance)) = checked {
        record_reached(call, user, &allowance, outcome);
    }
    refusal
}

/// Stops the session after `hook` has failed, unless its caps were checked first and are not reached.
pub(crate) fn after_failure(call: &Call, hook: Hook, error: &Error, outcome: &mut Outcome) {
    let answer = match hook {
        Hook::Prompt => &mut outcome.block,
        Hook::ToolBatch | Hook::ModelEnforcer => &mut outcome.halt,
        Hook::Stop => return outcome.notices.extend(call.cap_refusal.get().cloned().flatten()),
        _ => return,
    };
    if let Some(refusal) = call.cap_refusal.get() {
        answer.clone_from(refusal);
    } else if call.settings().budget.has_cap() {
        *answer = Some(describe_undecided(error));
    }
}

/// Records that a cap has stopped the session. The first time, its handoff is saved.
fn record_reached(call: &Call, user: &UserState, allowance: &Allowance, outcome: &mut Outcome) {
    audit_loop::note_cap(call, outcome);
    let (session, Some(cap_usd)) = (call.session_id(), allowance.cap_usd) else { return };
    if !user.is_first_mention(session, &format!("cap of {cap_usd} for {:?}", allowance.scope)) {
        return;
    }
    let cents = rounded(cap_usd * 100.0);
    let fault = Fault::new(Signal::HardCap, session.as_str(), cents, &allowance.to_string());
    outcome.attempt("records", call.log_fault(&fault));
    if call.handoff_project().is_some() {
        outcome.attempt("handoff", Job::Save.start(&call.env, std::slice::from_ref(session)));
    }
}

fn describe_reached(call: &Call, allowance: &Allowance) -> String {
    let key = allowance.setting();
    let entry = call.config.entries().into_iter().find(|entry| entry.key == key);
    format!(
        "RunEcho has stopped the agent: {allowance} (the {} setting `{key}`). To allow $5 more, \
         run `ai-governor budget raise 5 --session {}` in your own terminal.",
        entry.map_or(Source::Default, |entry| entry.source),
        call.session_id()
    )
}

fn describe_undecided(error: &Error) -> String {
    format!(
        "RunEcho has stopped the agent: a cap on spending is set, and it cannot be checked: {}. \
         Try again, or run `ai-governor budget` and `ai-governor doctor` to find the cause.",
        excerpt(&format!("{error:#}"), 300)
    )
}

/// Whether the session spends under a cap, while the host keeps no record of its usage.
fn lacks_transcript(call: &Call, session: &Session<'_>) -> bool {
    // A count that cannot be saved never grows.
    let allowed = if session.is_writable() { MAX_REPLIES_WITHOUT_TRANSCRIPT } else { 0 };
    call.settings().budget.has_cap()
        && session.replies_without_transcript() > allowed
        && !Deadline::after(TRANSCRIPT_PATIENCE.min(call.deadline.remaining() / 2))
            .wait_until(|| has_transcript(call))
}

fn has_transcript(call: &Call) -> bool {
    call.transcript().is_some_and(|transcript| transcript.path.is_file())
}
