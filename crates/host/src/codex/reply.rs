//! Writes a hook's stdout.
//!
//! The host ignores a whole reply that has a field which its event does not know.

use runecho_guard::Finding;
use runecho_workspace::Workspace;
use serde_json::{Map, Value};

use super::install::registration;
use super::models;
use crate::hook_json::Reply;
use crate::{Hook, Outcome};

/// Returns one JSON object, or nothing if there is nothing to say.
pub(super) fn reply(
    workspace: &Workspace,
    hook: Hook,
    tool_input: &Value,
    outcome: &Outcome,
) -> String {
    let mut for_agent = outcome.messages.for_agent.clone();
    // No hook of this host can ask, so a question is a refusal too. Its text says how to approve the call.
    let mut refusal = outcome.objection.as_ref().map(Finding::message);
    // Nor can one end a turn. So the agent is told to, and each of its calls meets the cap again.
    if let Some(reason) = &outcome.halt {
        let order = format!(
            "{reason}\n\nEvery further call is refused. End your turn now, and pass this on to the user."
        );
        if hook == Hook::ToolBatch {
            for_agent.push(order);
        } else {
            refusal = Some(order);
        }
    }

    let mut output = Map::new();
    if let Some(refusal) = refusal {
        output.insert("permissionDecision".to_owned(), "deny".into());
        output.insert("permissionDecisionReason".to_owned(), refusal.into());
    } else if let Some(model) =
        outcome.subagent_model.and_then(|it| models::for_tier(workspace, it))
        && let Some(mut input) = tool_input.as_object().cloned()
    {
        input.insert("model".to_owned(), model.into());
        // The host takes no rewrite without this word. It never asks before it starts a subagent.
        output.insert("permissionDecision".to_owned(), "allow".into());
        output.insert("updatedInput".to_owned(), input.into());
    }
    if !for_agent.is_empty() && !matches!(hook, Hook::PreCompact | Hook::Stop | Hook::SessionEnd) {
        output.insert("additionalContext".to_owned(), for_agent.join("\n\n").into());
    }

    let for_user = if hook == Hook::SessionEnd { &[][..] } else { &outcome.messages.for_user };
    let (event_name, block) = (registration(hook).event, outcome.block.as_deref());
    Reply { event_name, output, block, for_user }.text_after(Map::new())
}
