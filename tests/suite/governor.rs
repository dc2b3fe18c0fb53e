//! Turns, levels and the checkpoint.

use serde_json::json;

use crate::support::{Sandbox, assert_has, run};

#[test]
fn each_level_is_told_to_the_user_once_and_only_the_third_to_the_agent() {
    let sandbox = Sandbox::new();
    let (mut to_user, mut to_agent) = (Vec::new(), Vec::new());
    for dollars in (2..=70).step_by(2) {
        sandbox.transcript("a").spend(200);
        let reply = sandbox.prompt("a", "go on");
        to_user.extend(reply.notice().starts_with("SESSION GOVERNOR").then_some(dollars));
        to_agent.extend((!reply.context().is_empty()).then(|| (dollars, reply.context())));
    }
    assert_eq!(to_user, [8, 16, 32, 64]);
    let [(32, directive)] = &to_agent[..] else { panic!("{to_agent:?}") };
    assert_has!(directive, "Carry on with what the user has asked for");
    assert_eq!(sandbox.faults().len(), 4);
    assert_eq!(sandbox.prompt("b", "go on").stdout, "", "another session starts afresh");
}

#[test]
fn a_budgets_directive_is_withdrawn_once_when_the_user_raises_it() {
    let sandbox = Sandbox::new();
    sandbox.set_user_settings("governor.cost_usd: [1, 2, 3]");
    sandbox.transcript("a").spend(300);
    assert_has!(sandbox.prompt("a", "go on").context(), "Write the handoff now");
    sandbox.set_user_settings("governor.cost_usd: [1, 2, 30]");
    assert_has!(sandbox.prompt("a", "go on").context(), "no longer holds");
    assert_eq!(sandbox.prompt("a", "go on").stdout, "");
}

#[test]
fn a_jump_announces_only_the_highest_level_with_the_codes_hash() {
    let sandbox = Sandbox::shop();
    sandbox.set_user_settings("context: {enabled: false}\ngovernor.cost_usd: [1, 3, 8]");
    sandbox.transcript("a").subagent("x").spend(850);
    sandbox.transcript("a").prompt("work");
    let directive = sandbox.prompt("a", "<task-notification>").context();
    let hash =
        sandbox.run(&["ai-ir", "--json"]).json()["root_hash"].as_str().unwrap()[..12].to_owned();
    assert_has!(directive, "$8.50", "Write the handoff now", &hash);
    assert_eq!(sandbox.prompt("a", "more").stdout, "");
    assert_eq!(sandbox.faults(), ["COST_FATIGUE 850"]);
}

#[test]
fn only_typed_prompts_are_turns() {
    let sandbox = Sandbox::new();
    let turn = |crons| {
        sandbox.hook("stop-checkpoint", "a", &json!({"session_crons": crons}));
        sandbox.read_json(".ai/checkpoint.json")["turn"].as_u64().unwrap()
    };
    sandbox.prompt("a", "start");
    sandbox.prompt("a", "<task-notification>\n<task-id>b1</task-id>");
    assert_eq!(turn(json!([{"prompt": "tick"}])), 1);
    sandbox.prompt("a", "tick");
    assert_eq!(turn(json!([])), 1);

    // No stop announced these, so only the transcript shows what they were.
    sandbox.prompt("a", "tock");
    for text in ["tick", "tock"] {
        let message = json!({"role": "user", "content": text});
        sandbox.transcript("a").line(json!({"type": "user", "message": message, "isMeta": true, "promptSource": "system", "turnOrigin": "scheduled"}));
    }
    assert_eq!(turn(json!([])), 1);
    sandbox.prompt("a", "tick");
    assert_eq!(turn(json!([])), 2);
}

#[test]
fn parallel_prompts_are_all_counted() {
    let sandbox = Sandbox::new();
    sandbox.set_user_settings("governor.turns: [15, 25, 35]");
    std::thread::scope(|scope| {
        for _ in 0..16 {
            scope.spawn(|| sandbox.prompt("a", "go on"));
        }
    });
    sandbox.hook("stop-checkpoint", "a", &json!({}));
    assert_eq!(sandbox.read_json(".ai/checkpoint.json")["turn"], 16);
    assert_eq!(sandbox.faults(), ["TURN_FATIGUE 15"]);
    assert_eq!(sandbox.log("hooks.jsonl").len(), 17);
}

#[test]
fn subscribers_count_tokens() {
    let sandbox = Sandbox::new();
    sandbox.set_user_settings("governor: {tokens: [500000, 600000, 700000]}");
    sandbox.transcript("a").spend(400);
    assert_eq!(sandbox.prompt("a", "go").stdout, "");
    sandbox.transcript("a").spend(100);
    assert_has!(sandbox.prompt("a", "go").notice(), "500k tokens so far (level 1)");
}

#[test]
fn a_bare_call_answers_in_plain_text_and_continues_the_go_releases_count() {
    let sandbox = Sandbox::shop();
    sandbox.set_user_settings("governor.turns: [5, 10, 15]");
    sandbox.write(sandbox.config.join("hooks/.governor-state/old"), "14\n");
    let payload = json!({"session_id": "old", "prompt": "go", "cwd": sandbox.project}).to_string();
    assert!(
        run(&mut sandbox.command("ai-governor"), payload)
            .ok()
            .starts_with("SESSION GOVERNOR: turn 15")
    );
    assert_eq!(run(&mut sandbox.command("ai-governor"), "{").ok(), "");
}

#[test]
fn the_checkpoint_has_the_go_releases_fields_and_keeps_others() {
    let sandbox = Sandbox::new();
    sandbox.add_go_release_state();
    sandbox.write(
        ".ai/checkpoint.json",
        sandbox.read(".ai/checkpoint.json").replace('{', "{\"theirs\": 1,"),
    );
    let message = format!("API_KEY=abc {}", "é".repeat(300));
    assert_eq!(
        sandbox.hook("stop-checkpoint", "a", &json!({"last_assistant_message": message})).stdout,
        ""
    );
    let checkpoint = sandbox.read_json(".ai/checkpoint.json");
    assert_eq!(
        [&checkpoint["session_id"], &checkpoint["ir_hash"], &checkpoint["theirs"]],
        [&json!("a"), &json!("405100f4ee4e"), &json!(1)]
    );
    let message = checkpoint["last_assistant_message"].as_str().unwrap();
    assert!(message.starts_with("API_KEY=[redacted] é") && message.len() <= 200);
    assert_eq!(checkpoint["ts"].as_str().unwrap().len(), "2026-01-01T00:00:00Z".len());
}
