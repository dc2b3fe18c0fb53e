//! A prompt: count it, check the budget, route it and, if it is the first, brief the agent.

use std::time::Duration;

use anyhow::{Result, anyhow};
use runecho_context::Request;
use runecho_contract::{Contract, Synced};
use runecho_exec::Deadline;
use runecho_provenance::Progress;
use runecho_session::Session;
use runecho_session::handoff::HandoffFile;
use runecho_task::{Listener, Numbering, Tie, take_news};
use runecho_workflow::WorkTree;
use runecho_workspace::config::Provider;
use runecho_workspace::{Project, UserState, layout};

use super::routing::{self, Standing};
use super::{budget, caps, claims, decisions, domains, guard};
use crate::call::Call;
use crate::closing::Recovery;
use crate::event::Outcome;

/// How long a first prompt waits for the previous session's handoff.
const HANDOFF_PATIENCE: Duration = Duration::from_secs(1);

/// `prompt` is absent for a background result, which is no turn but may come with a higher cost.
pub(super) fn handle(call: &Call, prompt: Option<&str>) -> Result<Outcome> {
    let mut outcome = Outcome::default();
    let user = call.user_state()?;
    guard::after_calls(call, &user, &mut outcome);
    if let Some(open) = call.open_session() {
        outcome.attempt("handoff", open.save(&user));
    }

    if let Some(project) = call.project.as_ref().filter(|_| call.settings().contract.enabled) {
        outcome.attempt("contract", sync_contract(call, &user, project));
    }

    let (mut session, cost) = budget::meter(call, &user, &mut outcome)?;
    if let Some(refusal) = caps::check(call, &user, &session, &cost, &mut outcome) {
        // A blocked prompt stays out of the history, and a result that has been paid for must not.
        *(if prompt.is_some() { &mut outcome.block } else { &mut outcome.halt }) = Some(refusal);
        return session.save().map(|()| outcome);
    }
    session.touch();
    let typed = prompt.filter(|prompt| session.count_prompt(prompt));
    let first_prompt = typed.filter(|_| session.take_brief());
    let late_prompt = typed.filter(|prompt| session.take_try_for_files(prompt));

    let briefed = first_prompt.or(late_prompt);
    let circle = typed
        .filter(|_| call.settings().governor.enabled)
        .and_then(|it| session.circles().note_prompt(it));
    let reached = budget::take_new_level(call, &mut session, &cost);
    let standing = Standing::of(call, &session, &cost);
    // Saved first, so that a step which runs out of time is not tried again on every prompt.
    session.save()?;

    if let Some(reached) = reached {
        budget::announce(call, &reached, &mut outcome);
    }
    if let Some(circle) = circle {
        budget::report_circle(call, circle, &mut outcome);
    }
    if let Some(prompt) = prompt {
        let deadline = call.deadline.share(if briefed.is_some() { 0.5 } else { 1.0 });
        let routed = routing::route(call, &user, prompt, standing, deadline, &mut outcome);
        outcome.attempt("routing", routed);
    }
    claims::tell_findings(call, &user, &mut outcome);
    decisions::mention_requests(call, &user, &mut outcome);
    let starting = first_prompt.and_then(|_| call.handoff_project());
    if first_prompt.is_some() {
        mention_settings(call, &user, &mut outcome);
        domains::mention_missing_guard(call, &mut outcome);
    }
    if let Some(project) = starting {
        outcome.attempt("handoff", take_over(call, &user, project));
        mention_skipped_verify(call, &user, project, &mut outcome);
    }
    std::thread::scope(|scope| {
        // Beside the brief, since both wait for git.
        let deadline = call.deadline.share(0.25);
        let capture = starting.map(|it| scope.spawn(move || WorkTree::capture(it, deadline)));
        if let Some((prompt, project)) = briefed.zip(call.project.as_ref())
            && call.settings().context.enabled
        {
            brief(call, project, prompt, first_prompt.is_some(), &mut outcome);
        }
        // Without it, the session's changes are taken from its transcript.
        if let Some(tree) = capture.and_then(|it| it.join().ok()?.ok()?) {
            outcome.attempt("records", tree.keep_as_start_of(&user, call.session_id()));
        }
    });
    if let Some(project) = call.project.as_ref().filter(|_| first_prompt.is_some()) {
        mention_damaged_history(call, &user, project, &mut outcome);
    }
    if let Some(project) = &call.project {
        mention_merged_ledger(project, first_prompt.is_some(), &mut outcome);
    }
    Ok(outcome)
}

/// Says what a merge did to the ledger. A session that is only starting knows no old numbers.
fn mention_merged_ledger(project: &Project, is_first_prompt: bool, outcome: &mut Outcome) {
    if !Numbering::read(project).has_news() {
        return;
    }
    let (for_user, for_agent) =
        (take_news(project, Listener::User), take_news(project, Listener::Agent));
    if !for_user.is_empty() {
        outcome.notices.push(format!("RunEcho: {}", for_user.join(" ")));
    }
    if !for_agent.is_empty() && !is_first_prompt {
        outcome.context.push(for_agent.join(" "));
    }
}

/// Ties the session to the contract's task, if the contract is new to it.
fn sync_contract(call: &Call, user: &UserState, project: &Project) -> Result<()> {
    let Some(written_at) = project.state().modified(layout::CONTRACT) else { return Ok(()) };
    if !user.is_first_mention(call.session_id(), &format!("contract of {written_at}")) {
        return Ok(());
    }
    match Contract::read(project)?.map(|contract| contract.sync(project)).transpose()? {
        Some(Synced::Added(task) | Synced::Found(task)) if !task.is_done() => {
            call.worker().map_or(Ok(()), |worker| worker.bind(&task, Tie::Contracted))
        }
        _ => Ok(()),
    }
}

/// Waits for the last session's handoff, and keeps a copy of it as this session finds it.
fn take_over(call: &Call, user: &UserState, project: &Project) -> Result<()> {
    let patience = Deadline::after(HANDOFF_PATIENCE.min(call.deadline.remaining() / 2));
    let recovered = Recovery::start(&call.env, user, project, call.session_id())?.wait(patience);
    // If it cannot be read, the brief says so.
    if let Ok(Some(handoff)) = HandoffFile::current(project) {
        handoff.keep_as_start_of(user, call.session_id())?;
    }
    recovered
}

/// Says what the last session's end could not.
fn mention_skipped_verify(call: &Call, user: &UserState, project: &Project, outcome: &mut Outcome) {
    let skipped = Progress::recent(project).ok().and_then(|mut all| all.pop()?.verify_skipped);
    if let Some(why) = skipped.filter(|why| call.is_news_in_project(user, why)) {
        outcome.notices.push(format!(
            "RunEcho: at the last session's end, {}",
            runecho_privacy::excerpt(&why, 400)
        ));
    }
}

fn mention_damaged_history(
    call: &Call,
    user: &UserState,
    project: &Project,
    outcome: &mut Outcome,
) {
    if let Some(news) = runecho_snapshot::news_of_damage(project)
        && call.is_news_in_project(user, &news)
    {
        outcome.notices.push(format!("RunEcho: {news}."));
    }
}

/// After the session's start, only the files are still owed.
fn brief(call: &Call, project: &Project, prompt: &str, is_start: bool, outcome: &mut Outcome) {
    let mut settings = call.settings().clone();
    settings.context.providers.retain(|provider| is_start || *provider == Provider::Ir);
    let reserved_bytes = outcome.context.iter().map(|paragraph| paragraph.len() + 2).sum();
    let request = Request {
        prompt,
        session: Some(call.session_id()),
        is_start,
        reserved_bytes,
        deadline: call.deadline,
    };
    let brief = runecho_context::compile(&call.env, project, &settings, request);
    let is_news = !brief.text.is_empty() && (is_start || brief.has_files);
    outcome.context.extend(is_news.then_some(brief.text));
    if is_start != brief.has_files {
        outcome.attempt("context", note_files(call, brief.has_files));
    }
    for problem in brief.problems {
        outcome.attempt::<()>("context", Err(problem));
    }
}

fn note_files(call: &Call, were_given: bool) -> Result<()> {
    let user = call.user_state()?;
    let mut session = Session::open(&user, call.session_id())?;
    if were_given {
        session.settle_files();
    } else {
        session.owe_files();
    }
    session.save()
}

/// Says which settings have no effect. That a project's wait for trust is said once, not daily.
fn mention_settings(call: &Call, user: &UserState, outcome: &mut Outcome) {
    let mut problems = call.config.problems.clone();
    problems.retain(|problem| !call.config.damage.contains(problem));
    problems.extend(runecho_guard::settings_problems(&call.settings().guard));
    if !problems.is_empty() {
        outcome.attempt::<()>("settings", Err(anyhow!(problems.join("; "))));
    }
    let keys: Vec<_> = call.config.untrusted.iter().map(|entry| entry.key.clone()).collect();
    outcome.notices.extend(call.waiting_for_trust(user, "settings", &keys));
}
