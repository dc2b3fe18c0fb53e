//! The MCP server's tools: what each takes, and what it gives.

use serde_json::{Value, json};

use super::commands::LINK_A_PROJECT;
use super::{Shapes, assert_each_has_a_snapshot, assert_shapes, populated};
use crate::mcp::Client;
use crate::support::Sandbox;

/// By name, and without the descriptions, which may be reworded.
fn tools() -> Vec<Value> {
    let sandbox = Sandbox::shop();
    let mut listed = Client::start(&sandbox).request("tools/list", &json!({}));
    drop_descriptions(&mut listed);
    listed.sort_all_objects();
    let mut tools = listed["result"]["tools"].as_array().unwrap().clone();
    tools.sort_by_key(|tool| tool["name"].to_string());
    tools
}

fn drop_descriptions(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(drop_descriptions),
        Value::Object(fields) => {
            fields.retain(|name, value| !(name == "description" && value.is_string()));
            fields.values_mut().for_each(drop_descriptions);
        }
        _ => {}
    }
}

/// With a line for each field, until they are short.
fn outline(value: &Value) -> String {
    let line = value.to_string();
    let Some(fields) = value.as_object().filter(|_| line.len() > 80) else {
        return format!(" {line}");
    };
    let lines = fields.iter().map(|(name, value)| format!("\n{name}:{}", outline(value)));
    lines.collect::<Vec<_>>().concat().replace('\n', "\n  ")
}

#[test]
fn the_list_of_tools() {
    let outlines: Vec<_> =
        tools().iter().map(|it| format!("{}:{}", it["name"], outline(it))).collect();
    assert_shapes("mcp-tools", &outlines.join("\n"));
}

#[test]
fn each_tools_result_has_a_snapshot() {
    assert_each_has_a_snapshot(tools().iter().map(|it| it["name"].as_str().unwrap().to_owned()));
}

#[test]
fn the_results() {
    let (sandbox, mut shapes) = (populated(), Shapes::default());
    let mut client = Client::start(&sandbox);
    let drafts = json!({"decisions": [{"problem": "Which port?", "decision": "Any"}]});
    sandbox.write("src/login.py", "def check_password(): pass\n");
    sandbox.script(LINK_A_PROJECT);
    for (tool, arguments) in [
        ("task_list", json!({})),
        ("task_next", json!({})),
        (
            "task_add",
            json!({"title": "Refunds", "scope": "src", "verify": "true", "blocked_by": ["3"]}),
        ),
        ("task_claim", json!({"id": "13"})),
        ("task_update", json!({"id": "13", "status": "pending"})),
        ("session_status", json!({})),
        ("fault_list", json!({})),
        ("provenance_export", json!({"task_id": "1"})),
        ("context_compile", json!({"providers": "tasks"})),
        ("session_search", json!({"query": "table"})),
        ("session_search", json!({"query": "cents"})),
        ("session_show", json!({"id": "first"})),
        ("decision_recall", json!({"paths": ["src/cart.py"]})),
        ("decision_add", drafts.clone()),
        ("decision_add", drafts),
        ("file_search", json!({"query": "apply coupon"})),
        ("symbol_search", json!({"name": "Cart"})),
        ("impact", json!({"symbol": "check_password"})),
        ("impact", json!({"since": "session-start"})),
    ] {
        shapes.of(&format!("runecho_{tool}")).add(&client.call(tool, &arguments).unwrap());
    }
    assert_shapes("mcp-results", &shapes.text());
}
