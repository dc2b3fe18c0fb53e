//! Brief, count, warn and hand off.

use serde_json::json;

use super::rig::Host;
use crate::support::{Reply, assert_has, assert_lacks};
use crate::telemetry::Receiver;

#[test]
#[ignore = "needs Claude Code"]
fn twenty_sessions_in_a_row_are_briefed_once_and_start_from_the_last_handoff() {
    let host = Host::installed();
    host.sandbox.write("notes.txt", "mine");
    let status = host.sandbox.git_status();
    for number in 1..=20 {
        let mut session = host.start(&[]);
        let first = session.send(&format!("Fix coupon bug {number:03}")).first_request();
        assert_has!(
            first,
            "IR CONTEXT",
            "src/cart.py: Cart:1, Cart.apply_coupon:2; lines 2-3",
            "untracked: notes.txt"
        );
        if number > 1 {
            assert_has!(
                first,
                "HANDOFF DIRECTIVE",
                &format!("): Fix coupon bug {:03}", number - 1)
            );
            assert_lacks!(first, "STALE");
        }
        let second = session.send("thanks").first_request();
        assert_eq!(
            second.matches("IR CONTEXT").count(),
            1,
            "only the first prompt's is in the history"
        );
        // The next session starts at once, while the worker may still be writing.
        session.exit();
    }
    host.sandbox.wait_for_handoffs();
    assert_eq!(host.sandbox.git_status(), status);
    assert_eq!(host.sandbox.faults(), [""; 0]);
}

#[test]
#[ignore = "needs Claude Code"]
fn eight_dollars_bring_one_notice_to_the_user_and_none_to_the_model() {
    let host = Host::installed();
    let dear = json!({"server_tool_use": {"web_search_requests": 810}});
    host.api.script("main", [Reply::say("Done.").using(&dear)]);
    let mut session = host.start(&[]);
    assert_lacks!(session.send("Fix the coupon").shown(), "SESSION GOVERNOR");
    assert_has!(session.send("And the login").shown(), "SESSION GOVERNOR: turn 2, $8.10 so far");

    let third = session.send("And the rest");
    assert_lacks!(third.first_request(), "SESSION GOVERNOR");
    assert_lacks!(third.shown(), "SESSION GOVERNOR");
    assert_eq!(host.sandbox.faults(), ["COST_FATIGUE 810"]);
}

#[test]
#[ignore = "needs Claude Code"]
fn the_handoff_tells_what_the_agent_did() {
    let host = Host::installed();
    let file = host.sandbox.project.join("src/tax.py");
    host.api.script(
        "main",
        [
            Reply::call("TaskCreate", &json!({"subject": "Add the tax", "description": "-"})),
            Reply::call("TaskCreate", &json!({"subject": "Round the total", "description": "-"})),
            Reply::call("Write", &json!({"file_path": file, "content": "def tax(): pass\n"})),
            Reply::call("TaskUpdate", &json!({"taskId": "1", "status": "completed"})),
            Reply::call("Bash", &json!({"command": "exit 3"})),
            Reply::call("Bash", &json!({"command": "ai-ir --version"})),
            Reply::say("The tax is in."),
        ],
    );
    // This model still has the to-do tools.
    let mut session = host.start(&["--model", "claude-sonnet-4-6", "--allowedTools", "Bash,Write"]);
    let turn = session.send("Add sales tax");
    assert_has!(turn.last_request(), concat!("ai-ir ", env!("CARGO_PKG_VERSION")));
    session.exit();

    host.sandbox.wait_for_handoffs();
    assert_has!(
        host.sandbox.read(".ai/handoff.md"),
        "next_session_intent: \"Round the total (job: Add sales tax)\"",
        "## Files Changed\n- src/tax.py (created)\n",
        "## Commands Run\n- exit 3 (failed: exit 3)\n- ai-ir --version\n",
        "## Accomplished\n- Add the tax\n- Last reply: The tax is in.\n",
    );
    host.sandbox.run(&["ai-session", "validate"]).ok();
    assert_eq!(host.sandbox.git_status(), "?? src/tax.py\n");
}

#[test]
#[ignore = "needs Claude Code"]
fn a_killed_or_cleared_session_is_handed_to_the_next() {
    let host = Host::installed();
    let mut killed = host.start(&[]);
    killed.send("Rename the coupon field");
    drop(killed);
    assert!(!host.sandbox.exists(".ai/handoff.md"));

    let mut session = host.start(&[]);
    assert_has!(session.send("Harden the login").first_request(), "): Rename the coupon field");
    session.send("/clear");
    assert_has!(session.send("hello").first_request(), "): Harden the login");
}

#[test]
#[ignore = "needs Claude Code"]
fn the_running_cost_is_the_hosts_across_subagents_and_resumes() {
    let host = Host::installed();
    let every_component = json!({
        "cache_read_input_tokens": 9000, "cache_creation_input_tokens": 700, "speed": "fast", "inference_geo": "us",
        "cache_creation": {"ephemeral_5m_input_tokens": 300, "ephemeral_1h_input_tokens": 400},
        "server_tool_use": {"web_search_requests": 2},
    });
    let agent =
        json!({"description": "d", "prompt": "Look", "model": "haiku", "run_in_background": false});
    let mut session_id = String::new();
    for args in [&["--model", "opus"][..], &["--model", "opus", "--continue"]] {
        host.api.script("main", [Reply::call("Agent", &agent).using(&every_component)]);
        host.api
            .script("subagent", [Reply::say("Found.").using(&json!({"input_tokens": 150_000}))]);
        let mut session = host.start(args);
        let turn = session.send("Where is the coupon?");
        assert_eq!(
            turn.first_request().matches("IR CONTEXT").count(),
            1,
            "a resumed session has its brief"
        );

        let status = host.sandbox.run(&["ai-governor", "status", "--json"]).json();
        let ours = status["session"]["cost"]["total_cost_usd"].as_f64().unwrap();
        let hosts = turn.result()["total_cost_usd"].as_f64().unwrap();
        assert!((ours - hosts).abs() < 1e-9, "{ours} is not {hosts}");
        assert!(session_id.is_empty() || turn.result()["session_id"] == session_id);
        session_id = turn.result()["session_id"].as_str().unwrap().to_owned();
        session.exit();
    }
}

#[test]
#[ignore = "needs Claude Code"]
fn background_results_and_scheduled_prompts_are_not_turns() {
    let host = Host::installed();
    host.sandbox.set_user_settings("governor: {turns: [2, 2, 2]}");
    host.api.script(
        "main",
        [
            Reply::call("Bash", &json!({"command": "true", "run_in_background": true})),
            Reply::call("Bash", &json!({"command": "sleep 1"})),
            Reply::call(
                "CronCreate",
                &json!({"cron": "* * * * *", "prompt": "Check the deploy", "recurring": false}),
            ),
        ],
    );
    let mut session = host.start(&["--allowedTools", "Bash,CronCreate"]);
    assert_has!(session.send("Deploy the shop").last_request(), "<task-notification>");
    session.next_turn();
    let scheduled = host.api.requests("main").pop().unwrap().text();
    assert_eq!(
        scheduled.matches("Check the deploy").count(),
        2,
        "the call, and the prompt that it scheduled"
    );
    assert_lacks!(scheduled, "SESSION GOVERNOR");
    assert_has!(session.send("Good").first_request(), "SESSION GOVERNOR: turn 2,");
}

#[test]
#[ignore = "needs Claude Code"]
fn the_largest_brief_reaches_the_model_whole() {
    let host = Host::installed();
    host.sandbox.write(".ai/handoff.md", format!("## Notes\n{}", "- a note\n".repeat(5000)));
    let request = host.start(&[]).send("Fix the coupon").first_request();
    assert!(request.matches("a note").count() > 800);
    assert_has!(request, "Cart.apply_coupon");
}

#[test]
#[ignore = "needs Claude Code"]
fn the_export_at_a_sessions_end_has_the_users_credentials() {
    for is_in_settings in [false, true] {
        let (mut host, receiver) = (Host::without_runecho(), Receiver::start(&[]));
        if is_in_settings {
            let settings = json!({"env": {"OTEL_EXPORTER_OTLP_HEADERS": "x-team-key=sesame"}});
            host.sandbox.write(host.sandbox.config.join("settings.json"), settings.to_string());
        } else {
            host.sandbox.set_env("RUNECHO_OTLP_HEADERS", "x-team-key=sesame");
        }
        host.install();
        host.sandbox.set_user_settings(&format!("otlp.endpoint: {}", receiver.url));
        let mut session = host.start(&[]);
        session.send("Fix the coupon");
        session.exit();
        host.sandbox.wait_for_handoffs();
        assert_has!(receiver.text(), "x-team-key: sesame");
    }
}
