//! Gives a subagent its model, as it is about to start.

use anyhow::Result;
use runecho_model::Tier;
use runecho_workspace::config::RoutingMode;
use runecho_workspace::state::UserFile;
use runecho_workspace::{Messages, Workspace};
use serde_json::json;

use super::subagent::{self, Situation, Why};
use super::turn::{approved_pipeline, report_opus_blocked};
use super::{Journal, JournalLine, MissingModels, ModelRequests, Personas, Route, Spawn};
use crate::metering::BudgetStatus;

/// The agent's call to start a subagent.
#[derive(Debug)]
pub struct SubagentRequest {
    pub call_id: String,
    /// The name of the agent's definition.
    pub kind: String,
    pub description: String,
    /// The model that the call names.
    pub requested: Option<Tier>,
    /// The model that the agent's definition names.
    pub defined: Option<Tier>,
    pub is_defined_by_project: bool,
    /// The id or alias of the model that it gets if nothing is done.
    pub natural: Option<String>,
    /// Whether the host would ignore another model.
    pub is_model_fixed: bool,
}

/// Returns the model that the subagent is to get in place of its own. `hook` is for the audit log.
pub fn route_subagent(
    workspace: &Workspace,
    hook: &str,
    request: &SubagentRequest,
    status: &BudgetStatus,
    messages: &mut Messages,
) -> Result<Option<Tier>> {
    let mode = workspace.settings().routing.mode;
    if mode == RoutingMode::Off {
        return Ok(None);
    }
    let journal = Journal::of(workspace);
    let routing = journal.note_call(&request.call_id)?;
    let decision = routing.turn.as_ref().map(|turn| &turn.decision);
    let persona = persona_model(workspace, request, messages);
    let pipeline =
        routing.pipeline.as_ref().map(|name| approved_pipeline(workspace, name, messages));
    let mut stage = pipeline.as_ref().and_then(|it| it.stage_announced_by(&request.description));
    if stage.is_none() && decision.is_some_and(|decision| decision.route == Route::Pipeline) {
        stage = pipeline.as_ref().zip(persona).and_then(|(it, persona)| it.stage_for(persona));
    }
    let natural = request.natural.as_deref().and_then(Tier::of);
    let mut rewrite = None;
    if mode >= RoutingMode::Enforce && !request.is_model_fixed {
        let wanted = subagent::rewrite(Situation {
            requested: request.requested,
            natural,
            persona,
            stage: stage.map(|stage| stage.model),
            decision,
            is_over_budget: status.is_at_last_level,
        });
        let parent = status.model.as_deref().and_then(Tier::of);
        rewrite = subagent::avoid_missing(
            wanted,
            natural,
            parent,
            &MissingModels::read(workspace.state()),
        );
    }
    if let Some((model, why)) = rewrite {
        messages.attempt("audit log", log_rewrite(workspace, hook, request, model, why));
        if why == Why::Budget {
            report_opus_blocked(workspace, status, messages);
        }
    }
    let model = rewrite.map(|(model, _)| model);
    if model.is_some() || stage.is_some() {
        let spawn = Spawn {
            call_id: request.call_id.clone(),
            model: model.or(natural),
            displaced: model.and(request.natural.as_deref()).map(Tier::full_id),
            stage: stage.map(|stage| stage.id.clone()),
        };
        messages.attempt("routing", journal.log(&JournalLine::Spawn(spawn)));
    }
    Ok(model)
}

/// Returns the model of the persona that the subagent is. If the user has redefined a built-in one, it is theirs.
fn persona_model(
    workspace: &Workspace,
    request: &SubagentRequest,
    messages: &mut Messages,
) -> Option<Tier> {
    let built_in = Personas::built_in(&request.kind).map(|model| match request.defined {
        Some(defined) if request.is_defined_by_project => defined.min(model),
        defined => defined.unwrap_or(model),
    });
    let Some(project) = workspace.project().if_any() else { return built_in };
    let (personas, mut requests) =
        (Personas::of(project), ModelRequests::new(workspace.approvals()));
    let usual = built_in.or_else(|| Tier::of(request.natural.as_deref()?)).unwrap_or(Tier::Haiku);
    let model = personas.model(&request.kind, usual, &mut requests);
    messages.for_user.extend(workspace.notices().waiting_for_trust("models", &requests.waiting));
    for problem in personas.problems {
        messages.fail("personas", problem);
    }
    model.or(built_in)
}

fn log_rewrite(
    workspace: &Workspace,
    hook: &str,
    request: &SubagentRequest,
    model: Tier,
    why: Why,
) -> Result<()> {
    workspace.state().user_file(UserFile::AuditLog).append(&json!({
        "ts": runecho_workspace::now(),
        "session": workspace.session_id(),
        "hook": hook,
        "decision": "rewrite",
        "agent": runecho_privacy::excerpt(&request.kind, 100),
        "from": request.natural,
        "to": model,
        "reason": why.describe(),
    }))
}
