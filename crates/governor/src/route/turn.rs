//! Routes a prompt. The route is decided once, whether the host's module or the prompt's own hook asks first.

use anyhow::Result;
use jiff::Timestamp;
use runecho_contract::private_work;
use runecho_exec::Deadline;
use runecho_model::Tier;
use runecho_session::is_go_ahead;
use runecho_workspace::config::RoutingMode;
use runecho_workspace::{Messages, Signal, Workspace, rounded};

use super::steer::{self, Switch, Thread};
use super::{Decision, Journal, JournalLine, MissingModels, ModelRequests, Route, Turn};
use crate::Budget;
use crate::metering::{BudgetStatus, Metered};
use crate::pipeline::{self, Pipeline};

/// Decides which model the main thread is to use for `prompt`, ahead of the prompt's own hook.
pub fn steer_prompt(
    workspace: &Workspace,
    prompt: &str,
    thread: &Thread,
    messages: &mut Messages,
) -> Result<Option<Switch>> {
    // The prompt's own hook comes next, and reports a cap that is reached or cannot be read.
    if workspace.settings().routing.mode != RoutingMode::Steer
        || workspace.is_orchestrated()
        || !matches!(Budget::of(workspace).exhausted(), Ok(None))
    {
        return Ok(None);
    }
    let status = Metered::open(workspace, messages)?.finish(messages)?;
    let journal = Journal::of(workspace);
    let mut routing = journal.routing();
    let (env, last) = (workspace.env(), routing.turn.as_ref().and_then(|turn| turn.steered_to));
    let earlier = routing.turn.take();
    let mut turn = begin_turn(workspace, prompt, earlier, &status, workspace.deadline(), messages);
    let model_for_tier = |tier| env.host()?.model_for_tier(env, tier);
    let switch = steer::decide(&turn.decision, thread, last, model_for_tier, workspace.prices())
        .filter(|switch| !MissingModels::read(workspace.state()).contains(switch.to));
    turn.steered_to = switch.map(|switch| switch.to);
    routing.turn = Some(turn);
    routing.switch = switch;
    routing.is_ahead_of_hook = true;
    journal.set_routing(&routing)?;
    Ok(switch)
}

/// Records the route of `prompt`, and tells the agent what follows from it.
pub fn route_prompt(
    workspace: &Workspace,
    prompt: &str,
    status: &BudgetStatus,
    deadline: Deadline,
    messages: &mut Messages,
) -> Result<()> {
    let mode = workspace.settings().routing.mode;
    if mode == RoutingMode::Off || workspace.is_orchestrated() {
        return Ok(());
    }
    let journal = Journal::of(workspace);
    let mut routing = journal.routing();
    let is_decided = std::mem::take(&mut routing.is_ahead_of_hook);
    let has_personas = workspace.env().host().is_none_or(|host| host.profile().has_personas);
    if mode == RoutingMode::Steer && has_personas && journal.note_module(is_decided)? && !is_decided
    {
        messages.for_user.push(
            "RunEcho: the steering module did not load, so only subagents are routed. \
             `ai-governor doctor` tells more."
                .to_owned(),
        );
    }
    let turn = match routing.turn.take() {
        Some(turn) if is_decided => turn,
        earlier => {
            routing.switch = None;
            begin_turn(workspace, prompt, earlier, status, deadline, messages)
        }
    };
    if is_go_ahead(prompt) || !has_personas {
        // The agent has had its advice for this work, or has nobody to give the work to.
    } else if turn.decision.route == Route::Pipeline {
        let instructions = approved_pipeline(workspace, pipeline::DEFAULT, messages).instructions();
        messages.for_agent.push(instructions);
        routing.pipeline = Some(pipeline::DEFAULT.to_owned());
    } else {
        messages.for_agent.extend(advice_for(workspace, &turn));
    }
    journal.log(&JournalLine::Turn(turn.clone()))?;
    routing.calls.clear();
    routing.turn = Some(turn);
    journal.set_routing(&routing)
}

/// Returns the project's pipeline as far as it is approved or, if it cannot be read, the built-in one.
pub fn approved_pipeline(workspace: &Workspace, name: &str, messages: &mut Messages) -> Pipeline {
    let Some(project) = workspace.project().if_any() else { return Pipeline::default() };
    let mut requests = ModelRequests::new(workspace.approvals());
    let pipeline = messages.attempt("pipeline", Pipeline::load(project, name)).unwrap_or_default();
    let pipeline = pipeline.within(&mut requests);
    messages.for_user.extend(workspace.notices().waiting_for_trust("models", &requests.waiting));
    pipeline
}

/// Tells the user that the budget keeps work off Opus, once in a session.
pub(super) fn report_opus_blocked(
    workspace: &Workspace,
    status: &BudgetStatus,
    messages: &mut Messages,
) {
    let signal = Signal::OpusBlocked;
    if workspace.notices().is_new(signal.name()) {
        let what = "the budget's last level has been reached, so routes to Opus drop to Sonnet";
        messages.for_user.push(format!("RunEcho: {what}."));
        let cents = rounded(status.cost.total_cost_usd * 100.0);
        messages.attempt("records", workspace.log_fault(signal, cents, what));
    }
}

fn advice_for(workspace: &Workspace, turn: &Turn) -> Option<String> {
    let answering = turn.steered_to.or_else(|| Tier::of(turn.chosen.as_deref()?));
    let advice = turn.decision.advice(answering)?;
    let is_missing = |tier| MissingModels::read(workspace.state()).contains(tier);
    if turn.decision.tier().is_some_and(is_missing) {
        return None;
    }
    // The advice is for all such work, so the agent needs it only once.
    let topic = format!("advice for {}", turn.decision.route);
    if workspace.notices().is_new(&topic) { Some(advice) } else { None }
}

fn begin_turn(
    workspace: &Workspace,
    prompt: &str,
    earlier: Option<Turn>,
    status: &BudgetStatus,
    deadline: Deadline,
    messages: &mut Messages,
) -> Turn {
    let (mut decision, failure) = if is_go_ahead(prompt) {
        (Decision::for_go_ahead(earlier.map(|turn| turn.decision)), None)
    } else if private_work::is_private_work(workspace) {
        let local = workspace.adjusted(|settings| settings.classifier.enabled = false);
        super::decide(&local, prompt, deadline)
    } else {
        super::decide(workspace, prompt, deadline)
    };
    if let Some(failure) = failure
        && failure.starts_pause
    {
        messages
            .fail("classifier", failure.error.context("prompts are classified locally for now"));
    }
    if status.is_at_last_level && decision.economise() {
        report_opus_blocked(workspace, status, messages);
    }
    Turn { at: Timestamp::now(), decision, chosen: status.model.clone(), steered_to: None }
}
