//! Logs how hooks fare, and tells the user of trouble once.
//!
//! A log that cannot be written is not itself reported: the step that needed the project already was.

use std::collections::HashSet;
use std::time::Duration;

use anyhow::Error;
use runecho_exec::Unfinished;
use runecho_privacy::excerpt;
use runecho_workspace::{Fault, HookRun, Signal};

use crate::Hook;
use crate::call::Call;
use crate::event::{Outcome, Problem};

const MAX_NOTICE_BYTES: usize = 400;

/// Turns the hook's `failure` and its steps' problems into faults and notices.
pub(crate) fn report_trouble(
    call: &Call,
    hook: Hook,
    failure: Option<&Error>,
    outcome: &mut Outcome,
) {
    let session = call.session_id();
    let is_news =
        |topic: &str| call.user_state().is_ok_and(|user| user.is_first_mention(session, topic));
    let notice = |what: &str| {
        format!("RunEcho: {}. `ai-governor doctor` may tell more.", excerpt(what, MAX_NOTICE_BYTES))
    };

    if let Some(error) = failure {
        let what = format!("the {} hook failed: {error:#}", hook.name());
        let status = status(failure).unsigned_abs().into();
        let _ = call.log_fault(&Fault::new(Signal::HookFailed, session.as_str(), status, &what));
        // A guard's question already gives the cause.
        let is_untold = outcome.objection.is_none() && is_news(hook.name());
        outcome.notices.extend(is_untold.then(|| notice(&what)));
    }
    // The host shows the user nothing of these hooks' replies.
    if !matches!(hook, Hook::PreCompact | Hook::SessionEnd) {
        // Where a mention cannot be remembered, the user hears of it with each prompt.
        let cannot_remember =
            || hook == Hook::Prompt && !call.user_state().is_ok_and(|user| user.is_writable());
        let news = call.config.damage.iter().filter(|it| is_news(it) || cannot_remember());
        outcome.notices.extend(news.map(|damage| notice(damage)));
    }
    // One damaged file can fail several steps.
    let mut causes = HashSet::new();
    let news = outcome
        .problems
        .iter()
        .filter(|it| is_news(it.step) && causes.insert(format!("{:#}", it.error)));
    for Problem { step, error } in news {
        let what = format!("{step}: {error:#}");
        let _ = call.log_fault(&Fault::new(Signal::HookFailure, session.as_str(), 1, &what));
        outcome.notices.push(notice(&what));
    }
}

pub(crate) fn record_run(
    call: &Call,
    hook: Hook,
    failure: Option<&Error>,
    latency: Duration,
    output_size: usize,
) {
    let health = &call.settings().health;
    let Some(project) = call.project.as_ref().filter(|_| health.enabled) else { return };
    let run = HookRun {
        ts: runecho_workspace::now(),
        hook_name: hook.name().to_owned(),
        session_id: call.session_id().to_string(),
        exit_code: status(failure),
        latency_ms: latency.as_millis().try_into().unwrap_or(u64::MAX),
        output_size,
    };
    let _ = project.log_hook_run(&run);
    if latency > Duration::from_millis(health.slow_ms).min(hook.time_limit()) {
        let what = format!("the {} hook took {} ms", run.hook_name, run.latency_ms);
        let _ = project.log_fault(&Fault::new(
            Signal::HookSlow,
            &run.session_id,
            run.latency_ms,
            &what,
        ));
    }
}

/// The exit code that the failure would have had if it had not been contained.
fn status(failure: Option<&Error>) -> i32 {
    match failure.map(Error::downcast_ref) {
        None => 0,
        Some(None) => 1,
        Some(Some(Unfinished::Panicked)) => 101,
        Some(Some(Unfinished::TimedOut)) => 124,
    }
}
