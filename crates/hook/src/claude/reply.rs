//! Writes a hook's stdout.

use serde_json::{Map, json};

use super::registrations;
use crate::Hook;
use crate::event::Outcome;

/// One JSON object, or nothing if there is nothing to say.
pub(crate) fn reply(hook: Hook, outcome: &Outcome) -> String {
    let mut reply = Map::new();
    if !outcome.context.is_empty() {
        let output = json!({
            "hookEventName": registrations(hook)[0].event,
            "additionalContext": outcome.context.join("\n\n"),
        });
        reply.insert("hookSpecificOutput".to_owned(), output);
    }
    if !outcome.notices.is_empty() {
        reply.insert("systemMessage".to_owned(), outcome.notices.join("\n").into());
    }
    if reply.is_empty() { String::new() } else { json!(reply).to_string() }
}
