//! Writes a hook's stdout.

use runecho_governor::route::steer::Switch;
use runecho_workspace::Workspace;
use serde_json::{Map, Value, json};

use crate::Outcome;
use crate::hook_json::Reply;

/// Returns one JSON object, or nothing if there is nothing to say. `lean` is the part for lean mode's module.
pub(super) fn reply(
    workspace: &Workspace,
    event_name: &str,
    tool_input: &Value,
    outcome: &Outcome,
    lean: Option<Value>,
) -> String {
    // Whatever is printed here, JSON too, joins the summariser's instructions.
    if event_name == "PreCompact" {
        return outcome.messages.for_agent.join("\n\n");
    }
    let (mut reply, mut output) = (Map::new(), Map::new());
    if !outcome.messages.for_agent.is_empty() {
        output
            .insert("additionalContext".to_owned(), outcome.messages.for_agent.join("\n\n").into());
    }
    if let Some(objection) = &outcome.objection {
        output.insert("permissionDecision".to_owned(), json!(objection.verdict));
        output.insert("permissionDecisionReason".to_owned(), objection.message().into());
    }
    if let Some(reason) = &outcome.halt {
        reply.insert("continue".to_owned(), false.into());
        reply.insert("stopReason".to_owned(), reason.as_str().into());
        // Without this, the call would still be made.
        if event_name == "PreToolUse" {
            output.insert("permissionDecision".to_owned(), "deny".into());
            output.insert("permissionDecisionReason".to_owned(), reason.as_str().into());
        }
    }
    if let (Some(model), Some(input)) = (outcome.subagent_model, tool_input.as_object()) {
        let mut input = input.clone();
        input.insert("model".to_owned(), model.alias().into());
        output.insert("updatedInput".to_owned(), input.into());
    }
    if let Some(Switch { to, max_context_tokens }) = outcome.switch {
        let switch = json!({"model": to, "from": workspace.thread().model, "maxContextTokens": max_context_tokens});
        reply.insert("switch".to_owned(), switch);
    }
    if let Some(lean) = lean {
        reply.insert("lean".to_owned(), lean);
    }
    let (block, for_user) = (outcome.block.as_deref(), &outcome.messages.for_user);
    Reply { event_name, output, block, for_user }.text_after(reply)
}
