//! Turns, levels and the checkpoint.

use serde_json::json;

use crate::support::{Sandbox, assert_has, run};

#[test]
fn each_level_is_announced_once() {
    let sandbox = Sandbox::new();
    let announced = (1..=40).filter(|_| {
        let reply = sandbox.prompt("a", "go on");
        assert_eq!(
            reply.context().starts_with("SESSION GOVERNOR"),
            reply.notice().starts_with("SESSION GOVERNOR")
        );
        !reply.stdout.is_empty()
    });
    assert_eq!(announced.collect::<Vec<_>>(), [15, 25, 35]);
    assert_eq!(sandbox.faults(), ["TURN_FATIGUE 15", "TURN_FATIGUE 25", "TURN_FATIGUE 35"]);
    assert_eq!(sandbox.prompt("b", "go on").stdout, "", "another session starts afresh");
}

#[test]
fn a_jump_announces_only_the_highest_level_with_the_codes_hash() {
    let sandbox = Sandbox::shop();
    sandbox.set_user_settings("context: {enabled: false}");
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
    assert_has!(sandbox.prompt("a", "go").notice(), "500k tokens so far (level 1 of 3)");
}

#[test]
fn a_bare_call_answers_in_plain_text_and_continues_the_go_releases_count() {
    let sandbox = Sandbox::shop();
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
