//! Calls of the `Agent` tool, and which model Claude Code would give each.

use std::path::Path;

use anyhow::{Context, Result};
use runecho_governor::route::{ModelChoice, SubagentRequest};
use runecho_workspace::{Workspace, file};
use serde::Deserialize;
use serde_json::Value;
use walkdir::WalkDir;

/// How deep below `agents/` a definition is looked for.
const MAX_DEPTH: usize = 4;
const GENERAL: &str = "general-purpose";
/// The built-in agents that follow the parent's model, whatever `CLAUDE_CODE_SUBAGENT_MODEL` says.
const INHERITING: [&str; 2] = ["Explore", "Plan"];

#[derive(Default, Deserialize)]
#[serde(default)]
struct Input {
    subagent_type: Option<String>,
    description: Option<String>,
    prompt: Option<String>,
    model: Option<String>,
}

pub(super) fn request(
    workspace: &Workspace,
    tool_input: &Value,
    call_id: String,
) -> Result<SubagentRequest> {
    let input = Input::deserialize(tool_input).context("the payload has no `tool_input`")?;
    let (env, config_dir) = (workspace.env(), super::config_dir(workspace.env()).ok());
    let kind = input.subagent_type.as_deref().unwrap_or(GENERAL);
    let kind = kind.strip_prefix(crate::plugin::PREFIX).unwrap_or(kind).to_owned();
    let project = env.host_project_dir.as_deref().unwrap_or(&env.cwd).join(".claude");
    // In the home folder, the project's definitions are the user's.
    let by_project =
        if config_dir.as_ref() == Some(&project) { None } else { defined_model(&project, &kind) };
    let defined = by_project.or_else(|| defined_model(config_dir.as_ref()?, &kind));
    let defined = defined.filter(|model| !model.is_empty());
    let by_default = if INHERITING.contains(&&*kind) {
        None
    } else {
        env.variables.parsed(super::variables::SUBAGENT_MODEL)
    };
    let defined = defined.or(by_default);
    let named = input.model.clone().or(defined.clone()).filter(|model| model != "inherit");
    let choice = match (&input.model, &defined) {
        _ if kind == "fork" => ModelChoice::Host,
        (Some(_), _) => ModelChoice::Call,
        (None, Some(_)) => ModelChoice::Definition,
        (None, None) => ModelChoice::Inherited,
    };
    Ok(SubagentRequest {
        call_id,
        choice,
        is_general: kind == GENERAL,
        kind,
        description: input.description.unwrap_or_default(),
        prompt: input.prompt.unwrap_or_default(),
        natural: named.or(workspace.thread().model.clone()),
    })
}

/// The `model` of the agent called `name` below `folder`, if there is such an agent. It may be empty.
fn defined_model(folder: &Path, name: &str) -> Option<String> {
    let walk = WalkDir::new(folder.join("agents")).follow_links(true).max_depth(MAX_DEPTH);
    let files = walk.into_iter().flatten().filter(|entry| entry.file_type().is_file());
    let mut definitions = files.filter_map(|entry| file::read_text(entry.path()).ok()?);
    definitions.find_map(|text| {
        // The host takes descriptions that are not valid YAML, so the lines are read one by one.
        let (front_matter, _) = runecho_workspace::markdown::split_front_matter(&text)?;
        let field = |key| {
            let value = front_matter.lines().find_map(|line| line.strip_prefix(key))?;
            Some(value.trim().trim_matches(['"', '\'']))
        };
        (field("name:")? == name).then(|| field("model:").unwrap_or_default().to_owned())
    })
}
