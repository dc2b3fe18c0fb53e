//! Scripted replies in the form of the Responses API, which Codex speaks.

use std::collections::HashMap;

use serde_json::{Value, json};

/// Returns which of the host's threads has sent a request with these `headers`.
pub(super) fn thread(headers: &HashMap<String, String>) -> &'static str {
    let metadata = headers.get("x-codex-turn-metadata").map_or("{}", String::as_str);
    match serde_json::from_str::<Value>(metadata).unwrap()["thread_source"].as_str() {
        Some("user") | None => "main",
        Some("subagent") => "subagent",
        Some(_) => "side",
    }
}

/// Returns the events that say what `message` of the Messages API says.
///
/// A tool whose input is a text takes it as it is, and a name with a slash has a namespace.
pub(super) fn events(message: &Value) -> [Value; 3] {
    let (block, id) = (&message["content"][0], &message["id"]);
    let item = match (block["name"].as_str(), &block["input"]) {
        (None, _) => {
            let content = json!([{"type": "output_text", "text": block["text"]}]);
            json!({"type": "message", "id": id, "role": "assistant", "content": content})
        }
        (Some(name), Value::String(input)) => {
            json!({"type": "custom_tool_call", "call_id": block["id"], "name": name, "input": input})
        }
        (Some(name), input) => {
            let (namespace, name) =
                name.split_once('/').map_or((None, name), |it| (Some(it.0), it.1));
            json!({
                "type": "function_call", "call_id": block["id"], "namespace": namespace, "name": name,
                "arguments": input.to_string(),
            })
        }
    };
    let count = |name: &str| message["usage"][name].as_u64().unwrap_or(0);
    let (cached, output) = (count("cache_read_input_tokens"), count("output_tokens"));
    let input = count("input_tokens") + cached;
    let usage = json!({
        "input_tokens": input, "input_tokens_details": {"cached_tokens": cached},
        "output_tokens": output, "total_tokens": input + output,
    });
    [
        json!({"type": "response.created", "response": {"id": id}}),
        json!({"type": "response.output_item.done", "item": item}),
        json!({"type": "response.completed", "response": {"id": id, "usage": usage}}),
    ]
}
