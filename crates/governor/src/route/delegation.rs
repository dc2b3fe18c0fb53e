//! Gives a subagent its model, as it is about to start.

use anyhow::Result;
use runecho_model::Tier;
use runecho_workspace::config::RoutingMode;
use runecho_workspace::state::UserFile;
use runecho_workspace::{Messages, Workspace};
use serde_json::json;

use super::subagent::{self, Persona, Situation, Why};
use super::turn::{approved_pipeline, report_opus_blocked};
use super::{Journal, JournalLine, MissingModels, ModelRequests, Personas, Route, Spawn};
use crate::classifier::DelegatedWork;
use crate::metering::BudgetStatus;

/// The agent's call to start a subagent.
#[derive(Debug)]
pub struct SubagentRequest {
    pub call_id: String,
    /// The name of the agent's definition.
    pub kind: String,
    pub description: String,
    /// The task, as the subagent is given it.
    pub prompt: String,
    /// Whether it is the host's agent for any work.
    pub is_general: bool,
    pub choice: ModelChoice,
    /// The id or alias of the model that it gets if nothing is done.
    pub natural: Option<String>,
}

/// Who has chosen the model that a subagent gets if nothing is done.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ModelChoice {
    /// Nobody has, so it inherits one.
    Inherited,
    /// The agent's definition has, or the user's setting for all subagents.
    Definition,
    Call,
    /// The host has, and would ignore another.
    Host,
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
    let natural = request.natural.as_deref().and_then(Tier::of);
    // The agents that RunEcho installs name their usual models, which a stage or a persona may replace.
    let built_in = Personas::built_in(&request.kind);
    let has_definition = request.choice == ModelChoice::Definition;
    let is_defined = has_definition && (built_in.is_none() || built_in != natural);
    let persona = match (project_persona(workspace, request, messages), built_in) {
        (Some(tier), _) => Some(Persona::Named(tier)),
        (None, Some(tier)) if has_definition => Some(Persona::Named(tier)),
        (None, tier) => tier.map(Persona::Usual),
    };
    let pipeline =
        routing.pipeline.as_ref().map(|name| approved_pipeline(workspace, name, messages));
    let mut stage = pipeline.as_ref().and_then(|it| it.stage_announced_by(&request.description));
    if stage.is_none() && decision.is_some_and(|decision| decision.route == Route::Pipeline) {
        stage = pipeline.as_ref().zip(built_in).and_then(|(it, persona)| it.stage_for(persona));
    }
    let mut rewrite = None;
    if mode >= RoutingMode::Enforce && request.choice != ModelChoice::Host {
        let situation = Situation {
            named_by_user: decision.and_then(|decision| decision.named),
            is_defined,
            natural,
            persona,
            stage: stage.map(|stage| stage.model),
            work: DelegatedWork::of(&request.description, &request.prompt),
            is_general: request.is_general,
            is_over_budget: status.is_at_last_level,
        };
        let wanted =
            if request.choice == ModelChoice::Call { None } else { subagent::rewrite(situation) };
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

/// Returns the model that the project's personas give the subagent, as far as that is approved.
fn project_persona(
    workspace: &Workspace,
    request: &SubagentRequest,
    messages: &mut Messages,
) -> Option<Tier> {
    let personas = Personas::of(workspace.project().if_any()?);
    let mut requests = ModelRequests::new(workspace.approvals());
    let natural = request.natural.as_deref().and_then(Tier::of);
    let usual = Personas::built_in(&request.kind).or(natural).unwrap_or(Tier::Haiku);
    let model = personas.model(&request.kind, usual, &mut requests);
    messages.for_user.extend(workspace.notices().waiting_for_trust("models", &requests.waiting));
    for problem in personas.problems {
        messages.fail("personas", problem);
    }
    model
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
