//! Which of the host's models a subagent gets.

use runecho_governor::route::{ModelChoice, SubagentRequest};
use runecho_model::Tier;
use runecho_workspace::Workspace;
use serde_json::Value;

use super::PROFILE;
use super::config::Config;

/// The host's name for its agent for any work.
const GENERAL_AGENT: &str = "default";

/// Returns the request that the `input` of a call of `spawn_agent` stands for.
pub(super) fn request(workspace: &Workspace, input: &Value, call_id: String) -> SubagentRequest {
    let text = |name: &str| input[name].as_str().unwrap_or_default();
    let kind = input["agent_type"].as_str().unwrap_or(GENERAL_AGENT);
    let (config, parent) = (Config::read(workspace.env()), workspace.thread().model.as_deref());
    let has_own_file = || {
        let home = super::home(workspace.env()).unwrap_or_default();
        let folders = [home, workspace.project().root().join(PROFILE.project_folder)];
        folders.iter().any(|folder| folder.join(format!("agents/{kind}.toml")).exists())
    };
    let (choice, natural) = if let Some(model) = input["model"].as_str() {
        (ModelChoice::Call, Some(model))
    } else if config.subagent_model().is_some() || config.defines_agent(kind) || has_own_file() {
        (ModelChoice::Host, config.subagent_model())
    } else if for_tier(workspace, Tier::Haiku).is_none() {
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

/// Returns the model for `tier`: the user's own choice or, in a session on a GPT model, the built-in one.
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
    let parent = workspace.thread().model.as_deref()?;
    if parent.starts_with("gpt-") { Some(built_in) } else { None }
}
