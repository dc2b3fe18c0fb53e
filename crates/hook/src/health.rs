//! Logs how hooks fare, and tells the user of trouble once.
//!
//! A log that cannot be written is not itself reported: the step that needed the project already was.

use std::collections::HashSet;
use std::time::Duration;

use anyhow::{Error, anyhow};
use runecho_exec::Unfinished;
use runecho_host::{Hook, Host, Outcome};
use runecho_privacy::excerpt;
use runecho_workspace::{FailedStep, HookRun, Messages, Signal, Workspace};

const MAX_NOTICE_BYTES: usize = 400;

/// Turns the hook's `failure` and its steps' problems into faults and notices.
pub(crate) fn report_trouble(
    workspace: &Workspace,
    hook: Hook,
    failure: Option<&Error>,
    outcome: &mut Outcome,
) {
    let is_news = |topic: &str| workspace.notices().is_new(topic);
    let notice = |what: &str| {
        format!("RunEcho: {}. `ai-governor doctor` may tell more.", excerpt(what, MAX_NOTICE_BYTES))
    };

    if let Some(error) = failure {
        let what = format!("the {} hook failed: {error:#}", hook.name());
        let status = status(failure).unsigned_abs().into();
        let _ = workspace.log_fault(Signal::HookFailed, status, &what);
        // A guard's question already gives the cause.
        if outcome.objection.is_none() && is_news(hook.name()) {
            outcome.messages.for_user.push(notice(&what));
        }
    }
    // The host shows the user nothing of these hooks' replies.
    if !matches!(hook, Hook::PreCompact | Hook::SessionEnd) {
        // Where a mention cannot be remembered, the user hears of it with each prompt.
        let cannot_remember = || hook == Hook::Prompt && !workspace.state().is_writable();
        let news = workspace.config().damage.iter().filter(|it| is_news(it) || cannot_remember());
        outcome.messages.for_user.extend(news.map(|damage| notice(damage)));
    }
    // One damaged file can fail several steps.
    let mut causes = HashSet::new();
    for FailedStep { name: step, error } in &outcome.messages.failed_steps {
        if !is_news(step) || !causes.insert(format!("{error:#}")) {
            continue;
        }
        let what = format!("{step}: {error:#}");
        let _ = workspace.log_fault(Signal::HookFailure, 1, &what);
        outcome.messages.for_user.push(notice(&what));
    }
}

pub(crate) fn record_run(
    workspace: &Workspace,
    hook: Hook,
    failure: Option<&Error>,
    latency: Duration,
    output_size: usize,
) {
    let health = &workspace.settings().health;
    if !health.enabled || !workspace.is_in_project() {
        return;
    }
    let run = HookRun {
        ts: runecho_workspace::now(),
        hook_name: hook.name().to_owned(),
        session_id: workspace.session_id().to_string(),
        exit_code: status(failure),
        latency_ms: latency.as_millis().try_into().unwrap_or(u64::MAX),
        output_size,
    };
    let _ = workspace.project().log_hook_run(&run);
    if latency > Duration::from_millis(health.slow_ms).min(hook.time_limit()) {
        let what = format!("the {} hook took {} ms", run.hook_name, run.latency_ms);
        let _ = workspace.log_fault(Signal::HookSlow, run.latency_ms, &what);
    }
}

/// Tells the user what has no effect in this project, as a session starts.
pub(crate) fn mention_setup_problems(
    workspace: &Workspace,
    host: &dyn Host,
    messages: &mut Messages,
) {
    let config = workspace.config();
    let mut problems = runecho_guard::all_settings_problems(workspace);
    // Damage is reported by whichever hook meets it first.
    problems.retain(|problem| !config.damage.contains(problem));
    if !problems.is_empty() {
        messages.fail("settings", anyhow!(problems.join("; ")));
    }
    let untrusted: Vec<_> = config.untrusted.iter().map(|entry| entry.key.clone()).collect();
    messages.for_user.extend(workspace.notices().waiting_for_trust("settings", &untrusted));
    // A clone has the project's domains, but not its registration of the data guard.
    if config.settings.domains.enabled && !host.calls_data_guard(workspace) {
        messages.for_user.push("RunEcho: this project has domains, but file-reading tools are not guarded here; run `ai-task domain enable`.".to_owned());
    }
}

/// Tells the user, once, that the project's history of snapshots was damaged and has been started afresh.
pub(crate) fn mention_damaged_history(workspace: &Workspace, messages: &mut Messages) {
    if let Some(news) = workspace.project().if_any().and_then(runecho_snapshot::news_of_damage)
        && workspace.notices().is_new_in_project(&news)
    {
        messages.for_user.push(format!("RunEcho: {news}."));
    }
}

/// Returns the exit code that the failure would have had if it had not been contained.
fn status(failure: Option<&Error>) -> i32 {
    match failure.map(Error::downcast_ref) {
        None => 0,
        Some(None) => 1,
        Some(Some(Unfinished::Panicked)) => 101,
        Some(Some(Unfinished::TimedOut)) => 124,
    }
}
