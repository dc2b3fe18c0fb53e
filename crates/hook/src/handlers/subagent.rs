//! A subagent is about to start: give it its model, and leave the permission to the host.

use anyhow::Result;
use runecho_governor::route::subagent::{self, Situation, Why};
use runecho_governor::route::{Approvals, Entry, Journal, MissingModels, Personas, Route, Spawn};
use runecho_model::Tier;
use runecho_workspace::config::RoutingMode;
use runecho_workspace::{Trust, UserState};
use serde_json::json;

use super::{budget, caps, routing};
use crate::Hook;
use crate::call::Call;
use crate::event::{Outcome, SubagentRequest};

pub(super) fn handle(call: &Call, request: &SubagentRequest) -> Result<Outcome> {
    let mut outcome = Outcome::default();
    let user = call.user_state()?;
    let (session, cost) = budget::meter(call, &user, &mut outcome)?;
    let is_over_budget = budget::is_at_last_level(call, &session, &cost);
    let parent = session.model().and_then(Tier::of);
    outcome.halt = caps::check(call, &user, &session, &cost, &mut outcome);
    session.save()?;
    let mode = call.settings().routing.mode;
    if outcome.halt.is_some() || mode == RoutingMode::Off {
        return Ok(outcome);
    }

    let journal = Journal { user: &user, session: call.session_id() };
    let routing = journal.note_call(&request.call_id)?;
    let decision = routing.turn.as_ref().map(|turn| &turn.decision);
    let persona = persona(call, &user, request, &mut outcome);
    let pipeline =
        routing.pipeline.as_ref().map(|name| routing::pipeline(call, &user, name, &mut outcome));
    let stage = pipeline.as_ref().and_then(|pipeline| {
        let persona = persona.filter(|_| decision.is_some_and(|it| it.route == Route::Pipeline));
        pipeline.stage_announced_by(&request.description).or_else(|| pipeline.stage_for(persona?))
    });

    let natural = request.natural.as_deref().and_then(Tier::of);
    let situation = Situation {
        requested: request.requested,
        natural,
        persona,
        stage: stage.map(|stage| stage.model),
        decision,
        is_over_budget,
    };
    let mut rewrite = None;
    if mode >= RoutingMode::Enforce && !request.is_model_fixed {
        let missing = MissingModels::read(&user);
        rewrite = subagent::avoid_missing(subagent::rewrite(situation), natural, parent, &missing);
    }
    if let Some((model, why)) = rewrite {
        outcome.subagent_model = Some(model);
        outcome.attempt("audit log", audit(call, &user, request, model, why));
        if why == Why::Budget {
            routing::report_opus_blocked(call, &user, cost.total_cost_usd, &mut outcome);
        }
    }
    if rewrite.is_some() || stage.is_some() {
        let spawn = Spawn {
            call_id: request.call_id.clone(),
            model: outcome.subagent_model.or(natural),
            displaced: rewrite.and(request.natural.as_deref()).map(Tier::full_id),
            stage: stage.map(|stage| stage.id.clone()),
        };
        outcome.attempt("routing", journal.log(&Entry::Spawn(spawn)));
    }
    Ok(outcome)
}

/// If the user has redefined a built-in persona, the model is theirs.
fn persona(
    call: &Call,
    user: &UserState,
    request: &SubagentRequest,
    outcome: &mut Outcome,
) -> Option<Tier> {
    let built_in = Personas::built_in(&request.kind).map(|model| match request.defined {
        Some(defined) if request.is_defined_by_project => defined.min(model),
        defined => defined.unwrap_or(model),
    });
    let Some(project) = &call.project else { return built_in };
    let (personas, mut approvals) =
        (Personas::of(project), Approvals::new(Trust::new(user, project)));
    let usual = built_in.or_else(|| Tier::of(request.natural.as_deref()?)).unwrap_or(Tier::Haiku);
    let model = personas.model(&request.kind, usual, &mut approvals);
    outcome.notices.extend(call.waiting_for_trust(user, "models", &approvals.waiting));
    for problem in personas.problems {
        outcome.attempt::<()>("personas", Err(problem));
    }
    model.or(built_in)
}

fn audit(
    call: &Call,
    user: &UserState,
    request: &SubagentRequest,
    model: Tier,
    why: Why,
) -> Result<()> {
    let record = json!({
        "ts": runecho_workspace::now(),
        "session": call.session_id(),
        "hook": Hook::ModelEnforcer.name(),
        "decision": "rewrite",
        "agent": runecho_privacy::excerpt(&request.kind, 100),
        "from": request.natural,
        "to": model,
        "reason": why.describe(),
    });
    user.log(UserState::AUDIT_LOG, &record)
}
