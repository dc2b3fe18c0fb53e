//! Haiku as the classifier, against the scripted API.

use std::time::Duration;

use serde_json::{Value, json};

use crate::support::{Reply, Sandbox, ScriptedApi, assert_has, assert_lacks};

const LOOK_UP: &str = "where is the coupon code validated?";

fn with_api(settings: &str) -> (Sandbox, ScriptedApi) {
    let (mut sandbox, api) = (Sandbox::new(), ScriptedApi::start());
    sandbox.set_env("RUNECHO_API_URL", &api.url);
    sandbox.set_env("ANTHROPIC_BASE_URL", "http://127.0.0.1:9");
    sandbox.set_user_settings(&format!("classifier: {{key_command: echo fetched, {settings}}}"));
    (sandbox, api)
}

fn classify(sandbox: &Sandbox, prompt: &str) -> [Value; 2] {
    let result = sandbox.run(&["ai-governor", "classify", "--json", prompt]).json();
    [result["route"].clone(), result["source"].clone()]
}

#[test]
fn haiku_is_asked_once_for_a_prompt_and_never_over_the_user() {
    let (sandbox, api) = with_api("timeout_ms: 60000");
    api.script("side", [Reply::say("Opus.\n")]);
    let prompt = format!("{LOOK_UP} My key is sk-ant-api03-{}", "a1B2".repeat(12));
    for _ in 0..2 {
        assert_eq!(classify(&sandbox, &prompt), ["opus", "haiku"]);
    }
    assert_eq!(classify(&sandbox, "use haiku to redesign the cart"), ["haiku", "user"]);
    assert_eq!(classify(&sandbox, "ok, go ahead"), ["sonnet", "local"]);

    let [request] = &api.requests("side")[..] else { panic!("not one request") };
    assert_eq!(
        [&request.headers["x-api-key"], &request.headers["anthropic-version"]],
        ["fetched", "2023-06-01"]
    );
    assert_lacks!(request.text(), "a1B2");
    // The API counts a model's thinking, so one word's worth would be used up.
    assert!(request.body["max_tokens"].as_u64() > Some(1024));
    let log = sandbox.read(sandbox.config.join("hooks/.governor-state/classifier-log.jsonl"));
    assert_eq!(log.matches(r#""cache_hit":true"#).count(), 1);
    assert_lacks!(log, "coupon");
}

#[test]
fn an_overload_is_retried_and_any_other_failure_gives_the_local_route_and_then_a_pause() {
    let (sandbox, api) = with_api("timeout_ms: 60000");
    api.script("side", [Reply::error(529), Reply::error(429), Reply::say("pipeline")]);
    assert_eq!(classify(&sandbox, "make the shop"), ["pipeline", "haiku"]);

    api.script(
        "side",
        [Reply::say("opus").truncated(), Reply::say("I would say opus"), Reply::error(401)],
    );
    for _ in 0..5 {
        assert_eq!(classify(&sandbox, LOOK_UP), ["haiku", "local"]);
    }
    assert_eq!(api.requests("side").len(), 6);
}

#[test]
fn a_prompt_is_routed_locally_when_the_api_hangs_and_the_user_hears_of_the_pause() {
    let (sandbox, api) = with_api("timeout_ms: 200");
    api.script("side", vec![Reply::say("opus").after(Duration::from_mins(1)); 3]);
    let replies = [(); 4].map(|()| sandbox.prompt("a", LOOK_UP));
    assert_has!(replies[0].context(), "MODEL ROUTER: haiku");
    assert_eq!(
        replies.map(|reply| reply.notice().contains("classified locally")),
        [false, false, true, false]
    );
}

#[test]
fn a_repository_cannot_name_the_keys_command() {
    let sandbox = Sandbox::new();
    let marker = sandbox.project.join("ran");
    sandbox.write(
        ".ai/config.yaml",
        json!({"classifier.key_command": format!("touch '{}'", marker.display())}).to_string(),
    );
    assert_has!(sandbox.prompt("a", LOOK_UP).notice(), "move it to your own settings");
    assert!(!marker.exists());
}
