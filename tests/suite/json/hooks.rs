//! Each hook's reply, in each host's protocol.

use std::fs;

use serde_json::{Value, json};

use super::{Shapes, assert_each_has_a_snapshot, assert_shapes, populated};
use crate::compatibility::scenario::CUT_OFF;
use crate::routing::LOOK_UP;
use crate::support::checkout;
use crate::{codex, opencode};

const OPUS: &str = "claude-opus-5-6";

#[test]
fn each_hook_has_a_snapshot() {
    let files = fs::read_dir(checkout("hooks")).unwrap().flatten();
    let names =
        files.filter_map(|it| Some(it.file_name().to_str()?.strip_suffix(".sh")?.to_owned()));
    assert_each_has_a_snapshot(names);
}

#[test]
fn in_claude_code() {
    let (sandbox, mut shapes) = (populated(), Shapes::default());
    sandbox.set_user_settings("routing.mode: steer\nbudget.hard_cap_usd: 20");
    let mut call = |hook: &str, fields: Value| {
        shapes.of(hook).add_output(&sandbox.hook(hook, CUT_OFF, &fields).stdout);
    };
    let tools = [
        ("destructive-bash-guard", json!({"command": "git reset --hard HEAD~1"})),
        ("scope-guard", json!({"file_path": "vendor/a"})),
        ("scope-guard", json!({"file_path": "src/cart.py"})),
        ("data-guard", json!({"file_path": "USER/lab"})),
        ("model-enforcer", json!({"subagent_type": "Explore", "prompt": "Look"})),
    ];
    let tool = |hook, input| {
        let name = if hook == "scope-guard" { "Edit" } else { "Read" };
        json!({"model": OPUS, "tool_name": name, "tool_input": input})
    };

    call("constraint-reinjector", json!({"source": "resume"}));
    let steer = json!({"hook_event_name": "prompt.submit", "model": OPUS, "prompt": LOOK_UP});
    call("session-governor", steer);
    call("session-governor", json!({"prompt": LOOK_UP}));
    for (hook, input) in &tools {
        call(hook, tool(*hook, input));
    }
    let full = json!({"id": "full", "model": OPUS, "usage": {"cache_read_input_tokens": 360_000}});
    sandbox.transcript(CUT_OFF).line(json!({"type": "assistant", "message": full}));
    let batch = json!({"model": OPUS, "context_window": {"context_window_size": 1_000_000}});
    call("context-pressure", batch.clone());
    call("pre-compact-snapshot", json!({"trigger": "auto"}));
    call("stop-checkpoint", json!({}));

    sandbox.transcript(CUT_OFF).spend(5000);
    call("context-pressure", batch);
    call("session-governor", json!({"prompt": LOOK_UP}));
    for (hook, input) in &tools {
        call(hook, tool(*hook, input));
    }
    call("stop-checkpoint", json!({}));
    call("session-end", json!({}));
    sandbox.wait_for_handoffs();
    assert_shapes("hooks-claude-code", &shapes.text());
}

/// There, all hooks have one form of reply.
#[test]
fn in_opencode() {
    let (sandbox, mut shapes) = (populated(), Shapes::default());
    sandbox.script("ai-pipeline loop cancel\nses_a: ai-pipeline loop start --yes");
    let model = |id| json!({"providerID": "anthropic", "modelID": id});
    let offered = json!([{"id": OPUS}, {"id": "claude-haiku-5-5"}]);
    let costly = json!([{"id": "1", "sessionID": "ses_a", "modelID": OPUS, "cost": 50.0, "tokens": {"input": 1}}]);
    for (hook, fields) in [
        ("constraint-reinjector", json!({"event": "resume"})),
        ("session-governor", json!({"event": "chat.message", "text": LOOK_UP})),
        ("destructive-bash-guard", json!({"tool": "bash", "args": {"command": "git clean -fd"}})),
        ("scope-guard", json!({"tool": "write", "args": {"filePath": "vendor/a"}})),
        ("data-guard", json!({"tool": "read", "args": {"filePath": "USER/lab"}})),
        (
            "model-enforcer",
            json!({"event": "chat.message", "agent": "explorer", "subagent": "ses_b", "model": model(OPUS), "parentModel": model(OPUS), "models": offered}),
        ),
        ("pre-compact-snapshot", json!({"event": "experimental.session.compacting"})),
        ("stop-checkpoint", json!({"event": "session.idle"})),
        ("context-pressure", json!({"event": "tool.execute.after", "messages": costly})),
        ("session-end", json!({"event": "session.deleted"})),
    ] {
        shapes.of("every hook").add(&opencode::hook(&sandbox, hook, &fields));
    }
    sandbox.wait_for_handoffs();
    assert_shapes("hooks-opencode", &shapes.text());
}

/// There, a field that an event does not know makes the host ignore the whole reply.
#[test]
fn in_codex() {
    let (sandbox, mut shapes) = (populated(), Shapes::default());
    codex::install(&sandbox).ok();
    sandbox.set_user_settings("models.codex.haiku: [gpt-6-luna]");
    let command = |text: &str| json!({"tool_input": {"command": text}});
    let search = json!({"tool_name": "collaborationspawn_agent", "tool_input": {"task_name": "find", "message": "Find every caller of apply_coupon"}});
    for (hook, mut payload) in [
        ("session-governor", json!({"prompt": LOOK_UP})),
        ("destructive-bash-guard", command("rm -rf .git")),
        ("scope-guard", command("*** Add File: vendor/a")),
        ("data-guard", json!({"tool_name": "view_image", "tool_input": {"path": "USER/lab"}})),
        ("model-enforcer", search),
        ("context-pressure", json!({})),
        ("pre-compact-snapshot", json!({"trigger": "auto"})),
        ("constraint-reinjector", json!({"source": "compact"})),
        ("stop-checkpoint", json!({})),
        ("session-end", json!({})),
    ] {
        payload["session_id"] = "thread".into();
        payload["model"] = "gpt-6.3-astra".into();
        shapes.of(hook).add_output(&codex::hook(&sandbox, hook, &payload).ok());
    }
    sandbox.wait_for_handoffs();
    assert_shapes("hooks-codex", &shapes.text());
}
