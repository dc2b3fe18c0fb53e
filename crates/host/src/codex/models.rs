//! Which of the host's models a subagent gets.

use runecho_governor::route::{ModelChoice, SubagentRequest};
use runecho_model::Tier;
use runecho_workspace::Workspace;
use serde_json::Value;

use super::config::Config;
use super::{PROFILE, rollout};

/// The host's name for its agent for any work.
const GENERAL_AGENT: &str = "default";
/// The provider that is known to have the built-in models.
const OWN_PROVIDER: &str = "openai";

/// Returns the request that the `input` of a call of `spawn_agent` stands for.
pub(super) fn request(workspace: &Workspace, input: &Value, call_id: String) -> SubagentRequest {
    let text = |name: &str| input[name].as_str().unwrap_or_default();
    let kind = input["agent_type"].as_str().unwrap_or(GENERAL_AGENT);
    let parent = workspace.thread().model.as_deref();
    let (choice, natural) = if let Some(model) = input["model"].as_str() {
        (ModelChoice::Call, Some(model))
    } else if is_configured(workspace, kind) {
        (ModelChoice::Host, None)
    } else if input["reasoning_effort"].is_string() || for_tier(workspace, Tier::Haiku).is_none() {
        // Another model may not have that effort, and the call would fail.
        (ModelChoice::Host, parent)
    } else {
        (ModelChoice::Inherited, parent)
    };
    SubagentRequest {
        call_id,
        kind: kind.to_owned(),
        description: text("task_name").replace('_', " "),
        prompt: text("message").to_owned(),
        is_general: kind == GENERAL_AGENT,
        choice,
        natural: natural.map(str::to_owned),
    }
}

/// Returns the model for `tier`: the user's own choice or, with the host's own provider, the built-in one.
pub(super) fn for_tier(workspace: &Workspace, tier: Tier) -> Option<&str> {
    let own = workspace.settings().models.get(PROFILE.name);
    let (own, built_in) = match tier {
        Tier::Haiku => (own.map(|it| &it.haiku), "gpt-6-luna"),
        Tier::Sonnet => (own.map(|it| &it.sonnet), "gpt-6.2-sol"),
        Tier::Opus | Tier::Fable => (own.map(|it| &it.opus), "gpt-6.3-astra"),
    };
    if let Some(model) = own.and_then(|models| models.first()) {
        return Some(model);
    }
    let provider = rollout::provider(workspace.transcript()?.path)?;
    if provider == OWN_PROVIDER { Some(built_in) } else { None }
}

/// Returns whether the user or the project has chosen how a subagent of this `kind` runs.
fn is_configured(workspace: &Workspace, kind: &str) -> bool {
    let above = workspace.env().cwd.ancestors().map(|folder| folder.join(PROFILE.project_folder));
    above.chain(super::home(workspace.env())).any(|folder| {
        Config::in_folder(&folder).configures_subagent(kind)
            || folder.join(format!("agents/{kind}.toml")).exists()
    })
}
