//! A prompt's route: decided once, whether the host's module or the prompt's own hook asks first.

use std::borrow::Cow;

use anyhow::Result;
use jiff::Timestamp;
use runecho_exec::Deadline;
use runecho_governor::pipeline::Pipeline;
use runecho_governor::route::steer::{self, Switch, Thread};
use runecho_governor::route::{
    Approvals, Entry, Journal, MissingModels, RETRY_AFTER_DAYS, Route, Router, Turn,
};
use runecho_model::{PriceTable, Tier};
use runecho_session::meter::MissingModel;
use runecho_session::{Cost, Session};
use runecho_workspace::config::RoutingMode;
use runecho_workspace::{Fault, Signal, Trust, UserState, rounded};

use super::budget;
use crate::call::Call;
use crate::event::Outcome;

/// What routing needs to know of the session, which is not kept locked while a model is asked.
pub(super) struct Standing {
    model: Option<String>,
    is_over_budget: bool,
    cost_usd: f64,
}

impl Standing {
    pub(super) fn of(call: &Call, session: &Session<'_>, cost: &Cost) -> Self {
        Self {
            model: session.model().map(str::to_owned),
            is_over_budget: budget::is_at_last_level(call, session, cost),
            cost_usd: cost.total_cost_usd,
        }
    }
}

/// Answers the module: which model the main thread is to use for `prompt`.
pub(super) fn steer(call: &Call, prompt: &str, thread: &Thread) -> Result<Outcome> {
    let mut outcome = Outcome::default();
    let user = call.user_state()?;
    // The prompt's own hook comes next, and reports a cap that is reached or cannot be read.
    if call.settings().routing.mode != RoutingMode::Steer
        || call.is_orchestrated()
        || !matches!(budget::of(call, &user).exhausted(), Ok(None))
    {
        return Ok(outcome);
    }
    let (session, cost) = budget::meter(call, &user, &mut outcome)?;
    let standing = Standing::of(call, &session, &cost);
    session.save()?;

    let journal = Journal { user: &user, session: call.session_id() };
    let mut routing = journal.routing();
    let mut turn = begin_turn(call, &user, prompt, standing, call.deadline, &mut outcome);
    let last = routing.turn.and_then(|turn| turn.steered_to);
    let prices = PriceTable::new(&call.settings().prices);
    outcome.switch = steer::decide(&turn.decision, thread, last, &call.env, prices)
        .filter(|switch| !MissingModels::read(&user).contains(switch.to));
    turn.steered_to = outcome.switch.map(|switch| switch.to);
    (routing.turn, routing.switch, routing.is_ahead_of_hook) = (Some(turn), outcome.switch, true);
    journal.set_routing(routing).map(|()| outcome)
}

pub(super) fn note_result(call: &Call, result: &str) -> Result<Option<Switch>> {
    Journal { user: &call.user_state()?, session: call.session_id() }.note_result(result)
}

/// The prompt hook's step: record the route, and tell the agent what follows from it.
pub(super) fn route(
    call: &Call,
    user: &UserState,
    prompt: &str,
    standing: Standing,
    deadline: Deadline,
    outcome: &mut Outcome,
) -> Result<()> {
    let mode = call.settings().routing.mode;
    if mode == RoutingMode::Off || call.is_orchestrated() {
        return Ok(());
    }
    let journal = Journal { user, session: call.session_id() };
    let mut routing = journal.routing();
    let is_decided = std::mem::take(&mut routing.is_ahead_of_hook);
    if mode == RoutingMode::Steer && journal.note_module(is_decided)? && !is_decided {
        outcome.notices.push(
            "RunEcho: the steering module did not load, so only subagents are routed. \
             `ai-governor doctor` tells more."
                .to_owned(),
        );
    }
    let decided = routing.turn.take().filter(|_| is_decided);
    let turn =
        decided.unwrap_or_else(|| begin_turn(call, user, prompt, standing, deadline, outcome));

    if turn.decision.route == Route::Pipeline {
        let name = routing.pipeline.insert(runecho_governor::pipeline::DEFAULT.to_owned());
        let instructions = pipeline(call, user, name, outcome).instructions();
        outcome.context.push(instructions);
    } else {
        let answering = turn.steered_to.or_else(|| Tier::of(turn.chosen.as_deref()?));
        if let Some(advice) = turn.decision.advice(answering)
            && !turn.decision.tier().is_some_and(|tier| MissingModels::read(user).contains(tier))
        {
            outcome.context.push(advice);
        }
    }
    journal.log(&Entry::Turn(turn.clone()))?;
    routing.switch = routing.switch.filter(|_| is_decided);
    routing.calls.clear();
    routing.turn = Some(turn);
    journal.set_routing(routing)
}

/// The project's pipeline as far as it is approved or, if it cannot be read, the built-in one.
pub(super) fn pipeline(
    call: &Call,
    user: &UserState,
    name: &str,
    outcome: &mut Outcome,
) -> Pipeline {
    let Some(project) = &call.project else { return Pipeline::default() };
    let mut approvals = Approvals::new(Trust::new(user, project));
    let pipeline = outcome.attempt("pipeline", Pipeline::load(project, name)).unwrap_or_default();
    let pipeline = pipeline.within(&mut approvals);
    outcome.notices.extend(call.waiting_for_trust(user, "models", &approvals.waiting));
    pipeline
}

/// Keeps routes away from a model that the API did not find, and tells the user the first time.
pub(super) fn note_missing_model(user: &UserState, model: &MissingModel, outcome: &mut Outcome) {
    let Some(tier) = Tier::of(&model.id) else { return };
    let is_news = outcome.attempt("routing", MissingModels::record(user, tier, model.reported_at));
    if is_news == Some(true) {
        outcome.notices.push(format!(
            "RunEcho: the API does not have `{}`, so nothing is routed to {tier} for \
             {RETRY_AFTER_DAYS} days.",
            runecho_privacy::excerpt(&model.id, 100)
        ));
    }
}

/// Raises `OPUS_BLOCKED`, once in a session.
pub(super) fn report_opus_blocked(
    call: &Call,
    user: &UserState,
    cost_usd: f64,
    outcome: &mut Outcome,
) {
    let (signal, session) = (Signal::OpusBlocked, call.session_id());
    if user.is_first_mention(session, signal.name()) {
        let what = "the budget's last level has been reached, so routes to Opus drop to Sonnet";
        outcome.notices.push(format!("RunEcho: {what}."));
        let fault = Fault::new(signal, session.as_str(), rounded(cost_usd * 100.0), what);
        outcome.attempt("records", call.log_fault(&fault));
    }
}

fn begin_turn(
    call: &Call,
    user: &UserState,
    prompt: &str,
    standing: Standing,
    deadline: Deadline,
    outcome: &mut Outcome,
) -> Turn {
    let mut settings = Cow::Borrowed(call.settings());
    if call.is_private_work() {
        settings.to_mut().classifier.enabled = false;
    }
    let router =
        Router { env: &call.env, settings: &settings, user, project: call.project.as_ref() };
    let (mut decision, trouble) = router.decide(prompt, deadline);
    if let Some(failure) = trouble.filter(|it| it.starts_pause) {
        outcome.attempt::<()>(
            "classifier",
            Err(failure.error.context("prompts are classified locally for now")),
        );
    }
    if standing.is_over_budget && decision.economise() {
        report_opus_blocked(call, user, standing.cost_usd, outcome);
    }
    Turn { at: Timestamp::now(), decision, chosen: standing.model, steered_to: None }
}
