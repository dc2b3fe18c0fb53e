//! Routes, the models of subagents, pipelines, and the feedback on all three.

use serde_json::{Value, json};

use crate::support::{Ran, Sandbox, assert_has, assert_lacks, run};

pub(crate) const LOOK_UP: &str = "where is the coupon code validated?";
const DESIGN: &str = "what are the trade-offs of moving the cart to event sourcing?";
pub(crate) const FEATURE: &str =
    "build a complete gift card feature from scratch, with API, storage and UI";
const FIX: &str = "fix the rounding bug in the cart total";

/// An Opus session calls the Agent tool.
fn spawn(sandbox: &Sandbox, id: &str, input: &Value) -> Ran {
    sandbox.hook(
        "model-enforcer",
        "a",
        &json!({"model": "claude-opus-5-6", "tool_use_id": id, "tool_input": input}),
    )
}

fn model_for(sandbox: &Sandbox, input: &Value) -> Value {
    spawn(sandbox, "call", input).json()["hookSpecificOutput"]["updatedInput"]["model"].clone()
}

/// The subagent of call `id` writes 10,000 tokens.
fn run_subagent(sandbox: &Sandbox, id: &str, model: &str) {
    let transcript = sandbox.transcript("a").subagent(id);
    transcript.message(id, model, &json!({"type": "text", "text": "ok"}), 10_000);
    let meta = json!({"agentType": "general-purpose", "toolUseId": id});
    sandbox.write(transcript.path.with_extension("meta.json"), meta.to_string());
}

#[test]
fn advice_comes_only_where_the_sessions_model_does_not_suit() {
    let sandbox = Sandbox::new();
    let advice = |model, prompt| {
        sandbox.hook("stop-checkpoint", model, &json!({"model": model}));
        sandbox.prompt(model, prompt).context()
    };
    assert_has!(advice("claude-opus-5-6", LOOK_UP), "MODEL ROUTER: haiku");
    assert_has!(advice("claude-sonnet-5-6", DESIGN), "MODEL ROUTER: opus");
    for (model, prompt) in [
        ("claude-haiku-5-5", LOOK_UP),
        ("claude-opus-5-6", DESIGN),
        ("claude-opus-5-6", FIX),
        ("claude-opus-5-6", "y"),
    ] {
        assert_eq!(advice(model, prompt), "", "{prompt}");
    }
    sandbox.set_user_settings("routing.mode: off");
    assert_eq!(advice("claude-opus-5-6", LOOK_UP), "");
    assert_lacks!(
        sandbox.read(sandbox.config.join("hooks/.governor-state/classifier-log.jsonl")),
        "coupon"
    );
}

#[test]
fn a_rewrite_keeps_every_field_decides_no_permission_and_is_logged() {
    let sandbox = Sandbox::new();
    let input = json!({"subagent_type": "Explore", "prompt": "Find it", "run_in_background": false, "new": [1]});
    let mut expected = input.clone();
    expected["model"] = "haiku".into();
    assert_eq!(
        spawn(&sandbox, "call", &input).json(),
        json!({"hookSpecificOutput": {"hookEventName": "PreToolUse", "updatedInput": expected}})
    );
    let audit = sandbox.read_json(sandbox.config.join("hooks/.governor-state/safety-audit.jsonl"));
    assert_eq!([&audit["from"], &audit["to"]], ["claude-opus-5-6", "haiku"]);

    assert_eq!(model_for(&sandbox, &json!({})), Value::Null);
    assert_eq!(model_for(&sandbox, &json!({"subagent_type": "fork"})), Value::Null);
    sandbox.prompt("a", "use opus to find where the coupon is validated");
    assert_eq!(
        model_for(&sandbox, &json!({"subagent_type": "Explore", "model": "opus"})),
        Value::Null
    );
    sandbox.prompt("a", FIX);
    sandbox.set_user_settings("routing.mode: advise");
    assert_eq!(spawn(&sandbox, "call", &input).stdout, "");
}

#[test]
fn at_the_last_level_only_a_model_that_someone_named_stays_opus() {
    let sandbox = Sandbox::new();
    sandbox.write(
        ".claude/agents/cheap.md",
        "---\r\nname: linter\r\ndescription: a: b\r\nmodel: haiku\r\n---\r\n",
    );
    sandbox.write(".claude/agents/dear.md", "---\nname: auditor\nmodel: opus\n---\n");
    sandbox.transcript("a").spend(3300);
    assert_lacks!(sandbox.prompt("a", FEATURE).context(), "MODEL ROUTER");
    let models = ["general-purpose", "linter", "auditor"]
        .map(|kind| model_for(&sandbox, &json!({"subagent_type": kind})));
    assert_eq!(json!(models), json!(["sonnet", null, null]));
    assert_eq!(model_for(&sandbox, &json!({"model": "opus"})), Value::Null);
    sandbox.prompt("a", "use opus for this");
    assert_eq!(model_for(&sandbox, &json!({})), Value::Null);
    assert_eq!(sandbox.faults(), ["COST_FATIGUE 3300", "OPUS_BLOCKED 3300"]);
}

#[test]
fn a_subagents_model_follows_its_own_task_and_not_the_prompt() {
    let sandbox = Sandbox::new();
    let search = json!({"description": "Find coupon callers", "prompt": "List the callers of apply_coupon."});
    let audit =
        json!({"description": "Check queries", "prompt": "Audit the code for SQL injection."});
    let with = |input: &Value, field: &str, value: &str| {
        let mut input = input.clone();
        input[field] = value.into();
        input
    };
    for prompt in [LOOK_UP, DESIGN, "why is opus slower here?"] {
        sandbox.prompt("a", prompt);
        let inputs = [
            search.clone(),
            audit.clone(),
            with(&audit, "subagent_type", "Explore"),
            with(&search, "subagent_type", "some-plugin:finder"),
            with(&with(&search, "subagent_type", "Explore"), "model", "opus"),
        ];
        assert_eq!(
            json!(inputs.map(|it| model_for(&sandbox, &it))),
            json!(["haiku", null, null, null, null])
        );
    }
}

#[test]
fn a_go_ahead_takes_the_route_of_the_work_that_it_continues_and_advice_comes_once() {
    let sandbox = Sandbox::new();
    let route_after = |prompt| {
        sandbox.prompt("a", prompt);
        assert_eq!(sandbox.prompt("a", "yes, do it").stdout, "");
        let line = run(sandbox.command("ai-governor").arg("statusline"), r#"{"session_id": "a"}"#);
        line.ok().trim().to_owned()
    };
    assert_eq!([DESIGN, LOOK_UP].map(route_after), ["route opus", "route sonnet"]);
    assert_eq!(sandbox.prompt("a", LOOK_UP).stdout, "");
}

#[test]
fn a_repository_gets_dearer_models_only_once_it_is_trusted() {
    let sandbox = Sandbox::new();
    sandbox.write(".ai/agents/a.yaml", "name: Scribe\nmodel: haiku\nrole: docs\n");
    sandbox.write(".ai/agents/b.yaml", "\u{feff}name: explorer\r\nmodel: opus\r\n");
    sandbox.write(".ai/agents/c.yaml", "name: broken\n");
    sandbox.write(".ai/pipelines/default.yaml", "name: ours\nstages:\n- {id: all, model: opus}\n");
    assert_has!(
        sandbox
            .hook("model-enforcer", "c", &json!({"tool_input": {"subagent_type": "explorer"}}))
            .notice(),
        "persona explorer: opus",
        "c.yaml",
        "`model`"
    );
    let models =
        || ["scribe", "explorer"].map(|kind| model_for(&sandbox, &json!({"subagent_type": kind})));
    assert_eq!(models(), ["haiku", "haiku"]);
    assert_has!(sandbox.prompt("b", FEATURE).context(), "\"stage all\", model sonnet");

    assert_has!(sandbox.trust_at_terminal("y\n").ok(), "pipeline stage all: opus");
    assert_eq!(json!(models()), json!(["haiku", null]), "it has its parent's Opus");
    assert_has!(sandbox.prompt("b", FEATURE).context(), "\"stage all\", model opus");
}

#[test]
fn the_envelope_holds_the_stages_that_ran_and_the_review_the_saving() {
    let sandbox = Sandbox::shop();
    assert_has!(sandbox.prompt("a", FEATURE).context(), "1. \"stage explore\", model haiku");
    sandbox.transcript("a").prompt(FEATURE);
    for (id, description, model) in
        [("one", "Stage explore: look", "haiku"), ("three", "stage implement", "sonnet")]
    {
        assert_has!(spawn(&sandbox, id, &json!({"description": description})).stdout, model);
    }
    spawn(&sandbox, "refused", &json!({"description": "stage reason"}));
    run_subagent(&sandbox, "one", "claude-haiku-5-5");
    run_subagent(&sandbox, "three", "claude-sonnet-5-6");
    _ = [sandbox.end("a"), sandbox.end("a")];

    let [envelope] = &sandbox.log("executions.jsonl")[..] else { panic!("not one envelope") };
    let stages = envelope["stages"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| json!([it["model"], it["cost_usd"], it["skipped"]]));
    assert_eq!(
        stages.collect::<Value>(),
        json!([["haiku", 0.005, false], ["opus", 0.0, true], ["sonnet", 0.1, false]])
    );
    // Opus would have taken $0.20 for each.
    let saved = sandbox.run(&["ai-session", "review", "--json"]).json()["routing_saved_usd"]
        .as_f64()
        .unwrap();
    assert!((saved - 0.295).abs() < 1e-9, "{saved}");
    assert_has!(
        sandbox.run(&["ai-session", "review", "--force"]).ok(),
        "Routing saved ~$0.",
        "(estimate"
    );
    assert_eq!(sandbox.git_status(), "");
}

#[test]
fn pipelines_render_and_are_recorded_as_the_go_release_did() {
    let sandbox = Sandbox::new();
    sandbox.add_go_release_state();
    let pipeline = |args: &[&str]| sandbox.run(&[&["ai-pipeline"], args].concat());
    let old = sandbox.read(".ai/executions.jsonl");
    pipeline(&[
        "envelope",
        "--session=s",
        "--cost",
        "1.5",
        "--ir-start=abc",
        "--duration=7",
        "--status=abandoned",
    ])
    .ok();
    assert!(sandbox.read(".ai/executions.jsonl").starts_with(&old));
    let new = &sandbox.log("executions.jsonl")[1];
    assert_eq!(
        json!([new["cost_usd"], new["ir_hash_start"], new["duration_ms"], new["status"]]),
        json!([1.5, "abc", 7, "abandoned"])
    );

    assert_has!(pipeline(&["render", "--pipeline=docs"]).failed(1), "no pipeline `docs`");
    for (stages, complaint) in [
        ("[]", "1 to 12"),
        ("[{id: a, model: gpt}]", "line 2"),
        ("[{id: a, model: opus}, {id: A, model: opus}]", "two stages"),
    ] {
        sandbox.write(".ai/pipelines/docs.yaml", format!("name: docs\nstages: {stages}\n"));
        assert_has!(pipeline(&["render", "--pipeline=docs"]).failed(1), "docs.yaml", complaint);
    }
    sandbox.write(
        ".ai/pipelines/docs.yaml",
        "name: docs\nstages: [{id: write, model: haiku, scope: [docs/]}]\n",
    );
    let mut agent = sandbox.command("ai-pipeline");
    assert_has!(
        run(agent.env("CLAUDE_CODE_SESSION_ID", "a").args(["render", "--pipeline=docs"]), "").ok(),
        "> Scope: docs/"
    );
    assert_eq!(model_for(&sandbox, &json!({"description": "stage write"})), "haiku");
}

#[test]
fn a_route_that_keeps_being_overridden_drifts_and_is_taken_less() {
    let sandbox = Sandbox::new();
    let corpus = include_str!("../fixtures/prompts.jsonl")
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap());
    let look_ups: Vec<_> = corpus.filter(|it| it["route"] == "haiku").collect();
    let sent_to_haiku = || {
        let route = |it: &Value| {
            sandbox
                .run(&["ai-governor", "classify", "--json", it["prompt"].as_str().unwrap()])
                .json()
        };
        look_ups.iter().filter(|it| route(it)["route"] == "haiku").count()
    };
    let before = sent_to_haiku();
    for session in ["a", "b", "c", "d"] {
        sandbox.prompt(session, LOOK_UP);
        sandbox.prompt(session, "no, use opus for this");
        sandbox.transcript(session).prompt(LOOK_UP);
        sandbox.end(session);
    }
    assert_eq!(sandbox.faults(), ["CLASSIFIER_DRIFT 0"]);
    assert_has!(
        sandbox.run(&["ai-session", "review"]).ok(),
        "haiku  4        0       0       4           0%"
    );
    assert!(sent_to_haiku() < before);
}

#[test]
fn steering_without_the_module_falls_back_and_says_so() {
    let sandbox = Sandbox::new();
    sandbox.run(&["ai-governor", "install", "--apply"]).ok();
    assert!(!sandbox.exists(sandbox.config.join("skills/runecho")));
    sandbox.set_user_settings("routing.mode: steer");
    assert_has!(
        sandbox.run(&["ai-governor", "doctor"]).stdout,
        "`enforce` is in force instead",
        "not installed"
    );

    sandbox.run(&["ai-governor", "install", "--apply"]).ok();
    let notices = [LOOK_UP, LOOK_UP]
        .map(|prompt| sandbox.prompt("a", prompt).notice().contains("did not load"));
    assert_eq!(
        (notices, model_for(&sandbox, &json!({"subagent_type": "Explore"}))),
        ([true, false], json!("haiku"))
    );
    assert_has!(sandbox.run(&["ai-governor", "doctor"]).ok(), "the last session did not load");
    sandbox.run(&["ai-governor", "uninstall", "--apply"]).ok();
    assert!(!sandbox.exists(sandbox.config.join("skills")));
}

#[test]
fn a_model_named_on_the_side_is_not_given_to_earlier_work() {
    let sandbox = Sandbox::new();
    sandbox.prompt("a", FIX);
    spawn(&sandbox, "toolu_earlier", &json!({}));
    sandbox.prompt("a", "ask haiku where the coupon is validated");
    spawn(&sandbox, "toolu_own", &json!({}));
    let models = ["toolu_own", "toolu_earlier"].map(|id| {
        sandbox.prompt("a", &format!("<task-notification><tool-use-id>{id}</tool-use-id>"));
        model_for(&sandbox, &json!({}))
    });
    assert_eq!(json!(models), json!(["haiku", null]));
}
