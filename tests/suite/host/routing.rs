//! What really goes over the wire under routing and caps.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::{Value, json};

use super::rig::Host;
use crate::support::{Reply, Request, Sandbox, assert_has, assert_lacks};

const OPUS: [&str; 4] = ["--model", "opus", "--allowedTools", "Bash"];

fn agent(mut input: Value) -> Reply {
    for (field, value) in [
        ("description", json!("work")),
        ("prompt", json!("Work")),
        ("run_in_background", json!(false)),
    ] {
        input.as_object_mut().unwrap().entry(field).or_insert(value);
    }
    Reply::call("Agent", &input)
}

fn models(requests: &[Request]) -> Vec<&str> {
    requests
        .iter()
        .map(|request| request.body["model"].as_str().unwrap().split('-').nth(1).unwrap())
        .collect()
}

#[test]
#[ignore = "needs Claude Code"]
fn explore_runs_on_haiku_and_a_named_opus_stays_opus_even_at_the_last_level() {
    let host = Host::installed();
    let mut session = host.start(&OPUS);
    let kinds = ["Explore", "explorer", "implementer", "architect", "general-purpose"];
    host.api.script("main", kinds.map(|kind| agent(json!({"subagent_type": kind}))));
    host.api.script(
        "main",
        [Reply::say("Dear.").using(&json!({"server_tool_use": {"web_search_requests": 3300}}))],
    );
    session.send("fix the rounding bug in the cart total");
    let requests = host.api.requests("subagent");
    assert_eq!(models(&requests), ["haiku", "haiku", "sonnet", "opus", "opus"]);
    assert_lacks!(requests[1].body["tools"].to_string(), r#""name":"Edit""#);

    host.api.script(
        "main",
        [json!({"model": "opus"}), json!({"subagent_type": "architect"}), json!({})].map(agent),
    );
    session.send("go on");
    assert_eq!(models(&host.api.requests("subagent"))[5..], ["opus", "opus", "sonnet"]);
}

#[test]
#[ignore = "needs Claude Code"]
fn after_a_short_question_an_audit_keeps_its_model_and_a_search_gets_haiku() {
    let host = Host::installed();
    let calls = [
        json!({"description": "Check queries", "prompt": "Audit the code for SQL injection."}),
        json!({"subagent_type": "Explore", "model": "opus"}),
        json!({"description": "Find coupon callers", "prompt": "List them."}),
    ];
    host.api.script("main", calls.map(agent));
    host.start(&OPUS).send("where is the coupon code validated?");
    assert_eq!(models(&host.api.requests("subagent")), ["opus", "opus", "haiku"]);
}

#[test]
#[ignore = "needs Claude Code"]
fn a_pipelines_stages_run_on_their_models_and_the_envelope_has_their_cost() {
    let host = Host::installed();
    let mut session = host.start(&[]);
    host.api.script(
        "main",
        ["explore", "reason", "implement"]
            .map(|id| agent(json!({"description": format!("stage {id}")}))),
    );
    let turn =
        session.send("build a complete gift card feature from scratch, with API, storage and UI");
    assert_has!(turn.first_request(), "MODEL ROUTER: pipeline");
    assert_eq!(models(&host.api.requests("subagent")), ["haiku", "opus", "sonnet"]);
    session.exit();
    host.sandbox.wait_for_handoffs();
    let stages = &host.sandbox.log("executions.jsonl")[0]["stages"];
    let costs = [0, 1, 2].map(|at| format!("{:.6}", stages[at]["cost_usd"].as_f64().unwrap()));
    assert_eq!(costs, ["0.000015", "0.000600", "0.000300"]);
}

#[test]
#[ignore = "needs Claude Code"]
fn steering_sends_a_look_up_to_haiku_and_the_next_design_prompt_back() {
    let host = Host::without_runecho();
    host.sandbox.set_user_settings("routing.mode: steer");
    host.install();
    let mut session = host.start(&OPUS);
    host.api.script("main", [Reply::call("Bash", &json!({"command": "ls"}))]);
    let look_up = session.send("where is the coupon code validated?");
    assert_eq!(models(&look_up.requests), ["haiku", "haiku"]);
    assert_has!(look_up.shown(), "haiku is answering");
    assert_lacks!(look_up.first_request(), "MODEL ROUTER");
    let design = session.send("what are the trade-offs of moving the cart to event sourcing?");
    assert_eq!(models(&design.requests), ["opus"]);
    assert_lacks!(design.shown(), "is answering", "did not load");

    // The first reply shows a context that no longer fits.
    host.api.script(
        "main",
        [Reply::call("Bash", &json!({"command": "ls"}))
            .using(&json!({"cache_read_input_tokens": 340_000}))],
    );
    assert_eq!(
        models(&session.send("list the files that import the cart module").requests),
        ["haiku", "opus"]
    );
    session.exit();
    host.sandbox.wait_for_handoffs();
    assert!(host.sandbox.log("progress.jsonl")[0]["routing_saved_usd"].as_f64().unwrap() > 0.0);
    assert_has!(
        host.sandbox.run(&["../.local/bin/ai-governor", "doctor"]).ok(),
        "`steer` is in force"
    );

    let on_sonnet = host.start(&[]).send("use opus to review the architecture of the cart");
    assert_eq!(models(&on_sonnet.requests), ["sonnet"]);
}

#[test]
#[ignore = "needs Claude Code"]
fn past_a_hard_cap_each_thread_sends_at_most_one_request() {
    let host = Host::installed();
    host.sandbox.set_user_settings("budget.hard_cap_usd: 0.5");
    let delay = Duration::from_millis(300);
    let step = Reply::call("Bash", &json!({"command": "true"})).after(delay);
    let background = agent(json!({"run_in_background": true})).after(delay);
    let crossing = step.clone().using(&json!({"output_tokens": 60_000}));
    host.api.script("main", [background.clone(), background, step.clone(), step.clone(), crossing]);
    for thread in ["main", "subagent"] {
        host.api.script(thread, vec![step.clone(); 200]);
    }
    let mut session = host.start(&["--allowedTools", "Bash"]);
    session.send("fix the rounding bug in the cart total");
    assert_has!(json!(session.send("go on").events).to_string(), "budget raise");
    Sandbox::wait_until("the handoff is saved", || host.sandbox.exists(".ai/handoff.md"));
    session.exit();

    let crossed_at = host.api.requests("main")[4].arrived + delay;
    let mut late = BTreeMap::<_, usize>::new();
    for request in [host.api.requests("main"), host.api.requests("subagent")].concat() {
        *late.entry(request.headers.get("x-claude-code-agent-id").cloned()).or_default() +=
            usize::from(request.arrived > crossed_at);
    }
    println!("requests after the cap: {late:?}");
    assert!(late.len() == 3 && late.values().all(|&count| count <= 1), "{late:?}");
}

#[test]
#[ignore = "needs Claude Code"]
fn a_command_that_keeps_failing_is_pointed_out_mid_turn() {
    let host = Host::installed();
    host.api.script("main", vec![Reply::call("Bash", &json!({"command": "cat missing"})); 5]);
    let turn = host.start(&OPUS).send("go on");
    let told: Vec<_> =
        turn.requests.iter().map(|it| it.text().matches("PROMPT_ANOMALY").count()).collect();
    assert_eq!(told, [0, 0, 0, 0, 1, 1]);
}

#[test]
#[ignore = "needs Claude Code"]
fn two_profiles_run_side_by_side() {
    let host = Host::without_runecho();
    let mut sessions = ["work", "home"].map(|name| {
        let key_command = format!("echo dummy-{name}");
        host.sandbox
            .run(&[
                "ai-governor",
                "profile",
                "add",
                name,
                "--key-command",
                &key_command,
                "--base-url",
                &host.api.url,
            ])
            .ok();
        let switch = host.sandbox.run(&["ai-governor", "profile", "env", name]).ok();
        (name, host.start_after(&switch, &[]))
    });
    for (name, session) in &mut sessions {
        let turn = session.send("The coupon is applied twice");
        assert_eq!(turn.requests[0].headers["x-api-key"], format!("dummy-{name}"));
        assert_has!(turn.first_request(), "IR CONTEXT");
        assert!(host.sandbox.exists(format!("../.claude-{name}/hooks/.governor-state/sessions")));
    }
}

#[test]
#[ignore = "needs Claude Code"]
fn advice_follows_a_change_of_model() {
    let host = Host::installed();
    let mut session = host.start(&OPUS);
    let id = session.send("hello").result()["session_id"].as_str().unwrap().to_owned();
    session.send("/model sonnet");
    // The host does not wait for this hook, and a person takes a moment to type.
    let state = host.sandbox.user_state().join(format!("sessions/{id}.json"));
    Sandbox::wait_until("the change is noted", || host.sandbox.read(&state).contains("sonnet"));
    assert_has!(
        session.send("what are the trade-offs of event sourcing here?").first_request(),
        "MODEL ROUTER: opus"
    );
}

#[test]
#[ignore = "needs Claude Code"]
fn a_fork_does_not_charge_its_parents_cost_to_the_day_again() {
    let host = Host::installed();
    host.api.script(
        "main",
        [Reply::say("Dear.").using(&json!({"server_tool_use": {"web_search_requests": 300}}))],
    );
    let mut parent = host.start(&[]);
    let id = parent.send("hello").result()["session_id"].clone();
    parent.exit();
    let mut fork = host.start(&["--resume", id.as_str().unwrap(), "--fork-session"]);
    fork.send("hello");
    fork.exit();
    host.sandbox.wait_for_handoffs();
    let today = &host.sandbox.run(&["ai-governor", "budget", "--json"]).json()[1];
    assert_eq!(format!("{:.2}", today["spent_usd"].as_f64().unwrap()), "3.00");
}
