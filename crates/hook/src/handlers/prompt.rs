//! A prompt: count it, check the budget and, if it is the first, brief the agent.

use std::time::Duration;

use anyhow::{Result, anyhow};
use runecho_context::Request;
use runecho_contract::{Contract, Synced};
use runecho_exec::Deadline;
use runecho_governor::{Level, Reached};
use runecho_ir::Codebase;
use runecho_model::PriceTable;
use runecho_provenance::Progress;
use runecho_session::Session;
use runecho_session::handoff::HandoffFile;
use runecho_session_end::Recovery;
use runecho_store::{Project, SessionId, UserState, digest, layout};
use runecho_task::{Bindings, Tie};
use runecho_work::WorkTree;

use crate::call::Call;
use crate::event::Outcome;

/// How long a first prompt waits for the previous session's handoff.
const HANDOFF_PATIENCE: Duration = Duration::from_secs(1);

/// `prompt` is absent for a background result, which is no turn but may come with a higher cost.
pub(super) fn handle(call: &Call, prompt: Option<&str>) -> Result<Outcome> {
    let mut outcome = Outcome::default();
    let user = call.user_state()?;
    if let Some(open) = call.open_session() {
        outcome.attempt("handoff", open.save(&user));
    }

    let mut session = Session::open(&user, call.session_id())?;
    if let Some(transcript) = call.transcript() {
        outcome.attempt("cost", session.catch_up(transcript, call.deadline.share(0.5)));
    }
    session.touch();
    let first_prompt = prompt.filter(|prompt| session.count_prompt(prompt) && session.take_brief());
    let cost = session.cost(PriceTable::new(&call.settings().prices));
    let reached = runecho_governor::assess(&call.settings().governor, session.turns(), &cost)
        .filter(|reached| session.take_announcement(reached.level as usize));
    // Saved first, so that a step which runs out of time is not tried again on every prompt.
    session.save()?;

    if let Some(reached) = reached {
        announce(call, &reached, &mut outcome);
    }
    if let Some(project) = call.project.as_ref().filter(|_| call.settings().contract.enabled) {
        outcome.attempt("contract", sync_contract(call, &user, project));
    }
    if let Some(prompt) = first_prompt {
        mention_settings(call, &user, &mut outcome);
        if let Some(project) = call.handoff_project() {
            outcome.attempt("handoff", take_over(call, &user, project));
            note_start(call, &user, project, &mut outcome);
        }
        if let Some(project) = call.project.as_ref().filter(|_| call.settings().context.enabled) {
            brief(call, project, prompt, &mut outcome);
        }
    }
    Ok(outcome)
}

/// Ties the session to the contract's task, if the contract is new to it.
fn sync_contract(call: &Call, user: &UserState, project: &Project) -> Result<()> {
    let Some(written_at) = project.state().modified(layout::CONTRACT) else { return Ok(()) };
    if !user.is_first_mention(call.session_id(), &format!("contract of {written_at}")) {
        return Ok(());
    }
    match Contract::read(project)?.map(|contract| contract.sync(project)).transpose()? {
        Some(Synced::Added(task) | Synced::Found(task)) if !task.is_done() => {
            Bindings::add(user, call.session_id(), &task.id, Tie::Contracted)
        }
        _ => Ok(()),
    }
}

fn announce(call: &Call, reached: &Reached<'_>, outcome: &mut Outcome) {
    let project = call.project.as_ref();
    let root_hash = project.filter(|_| reached.level == Level::HandOffNow).and_then(|project| {
        let deadline = call.deadline.share(0.5);
        let code = Codebase::survey(project, &call.settings().index, deadline).ok();
        code.and_then(|code| code.root_hash(deadline))
            .or_else(|| runecho_ir::stored_root_hash(project))
    });
    let handoff = project.map_or(layout::HANDOFF.into(), |it| it.state().path(layout::HANDOFF));
    let ir_hash = root_hash.as_deref().map(|hash| digest::abbreviate(hash, 12));
    outcome.context.push(reached.directive(&handoff.to_string_lossy(), ir_hash));
    outcome.notices.push(reached.notice());
    outcome.attempt("records", call.log_fault(&reached.fault(call.session_id())));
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

/// Notes the work tree as the session finds it, and what the last session's end could not say.
fn note_start(call: &Call, user: &UserState, project: &Project, outcome: &mut Outcome) {
    // Without it, the session's changes are taken from its transcript.
    if let Ok(Some(tree)) = WorkTree::capture(project, call.deadline.share(0.25)) {
        outcome.attempt("records", tree.keep_as_start_of(user, call.session_id()));
    }
    let skipped = Progress::recent(project).ok().and_then(|mut all| all.pop()?.verify_skipped);
    if let Some(why) = skipped.filter(|why| is_news_in(project, user, why)) {
        outcome.notices.push(format!(
            "RunEcho: at the last session's end, {}",
            runecho_privacy::excerpt(&why, 400)
        ));
    }
}

fn brief(call: &Call, project: &Project, prompt: &str, outcome: &mut Outcome) {
    let reserved_bytes = outcome.context.iter().map(|paragraph| paragraph.len() + 2).sum();
    let request = Request {
        prompt,
        session: Some(call.session_id()),
        is_start: true,
        reserved_bytes,
        deadline: call.deadline,
    };
    let brief = runecho_context::compile(&call.env, project, call.settings(), request);
    outcome.context.extend(Some(brief.text).filter(|text| !text.is_empty()));
    for problem in brief.problems {
        outcome.attempt::<()>("context", Err(problem));
    }
}

/// Says which settings have no effect. That a project's wait for trust is said once, not daily.
fn mention_settings(call: &Call, user: &UserState, outcome: &mut Outcome) {
    let problems =
        [call.config.problems.clone(), runecho_guard::settings_problems(&call.settings().guard)]
            .concat();
    if !problems.is_empty() {
        outcome.attempt::<()>("settings", Err(anyhow!(problems.join("; "))));
    }
    let keys: Vec<_> = call.config.untrusted.iter().map(|entry| entry.key.as_str()).collect();
    let Some(project) = call.project.as_ref().filter(|_| !keys.is_empty()) else { return };
    let keys = runecho_privacy::excerpt(&keys.join(", "), 200);
    if is_news_in(project, user, &keys) {
        outcome.notices.push(format!(
            "RunEcho: this project's settings for {keys} wait for `ai-governor trust`, run in your own terminal."
        ));
    }
}

/// True once for each project, whichever session asks.
fn is_news_in(project: &Project, user: &UserState, topic: &str) -> bool {
    let topic = format!("{}{topic}", project.main_root().display());
    user.is_first_mention(&SessionId::unknown(), &topic)
}
