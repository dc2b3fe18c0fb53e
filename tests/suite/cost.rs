//! `ai-session cost`, and the running cost that hooks keep.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Sandbox, Transcript, assert_has, checkout, run};

fn expected(name: &str) -> Value {
    let text = fs::read_to_string(checkout("tests/fixtures/claude-code/expected.json")).unwrap();
    serde_json::from_str::<Value>(&text).unwrap()["sessions"][name].take()
}

/// A copy of a captured transcript, with or without the host's `cost-state` line.
fn captured(sandbox: &Sandbox, name: &str, with_statement: bool) -> Transcript {
    let source = checkout("tests/fixtures/claude-code/transcripts");
    run(sandbox.command("cp").arg("-R").arg(source).arg("."), "").ok();
    let path = sandbox.project.join(expected(name)["transcript"].as_str().unwrap());
    let text = sandbox.read(&path);
    let lines = text
        .split_inclusive('\n')
        .filter(|line| with_statement || !line.contains("\"cost-state\""));
    sandbox.write(&path, lines.collect::<String>());
    Transcript::at(path)
}

fn cost(sandbox: &Sandbox, transcript: &Transcript) -> Value {
    run(sandbox.command("ai-session").args(["cost", "--json"]).arg(&transcript.path), "").json()
}

#[track_caller]
fn assert_usd(actual: &Value, expected: f64) {
    assert!((actual.as_f64().unwrap() - expected).abs() < 1e-9, "{actual} is not {expected}");
}

#[test]
fn equals_the_hosts_own_total() {
    let cases = [
        ("basic", true),
        ("subagent", true),
        ("compaction", true),
        ("basic", false),
        ("subagent", false),
    ];
    for (name, with_statement) in cases {
        let sandbox = Sandbox::new();
        let (cost, expected) =
            (cost(&sandbox, &captured(&sandbox, name, with_statement)), expected(name));
        assert_usd(&cost["total_cost_usd"], expected["total_cost_usd"].as_f64().unwrap());
        assert_eq!(cost["estimated"], false);
        assert_eq!(
            cost["by_model"].as_array().unwrap().len(),
            expected["modelUsage"].as_object().unwrap().len()
        );
        for model in cost["by_model"].as_array().unwrap() {
            let stated = &expected["modelUsage"][model["model"].as_str().unwrap()];
            assert_usd(&model["cost_usd"], stated["costUSD"].as_f64().unwrap());
            assert_eq!(model["usage"]["output_tokens"], stated["outputTokens"]);
        }
        if name == "subagent" {
            assert_eq!(cost["by_subagent"][0]["agent_type"], "Explore");
            assert_usd(&cost["by_subagent"][0]["cost_usd"], 0.071_372_8);
        }
    }
}

#[test]
fn a_compaction_without_the_hosts_total_is_a_close_estimate() {
    let sandbox = Sandbox::new();
    let cost = cost(&sandbox, &captured(&sandbox, "compaction", false));
    assert!((cost["total_cost_usd"].as_f64().unwrap() - 0.83703).abs() < 0.01);
    assert_eq!(cost["estimated"], true);
}

#[test]
fn messages_after_the_hosts_total_are_added_to_it() {
    let sandbox = Sandbox::new();
    let transcript = captured(&sandbox, "subagent", true);
    let later = |transcript: &Transcript, id, second| {
        let message =
            json!({"id": id, "model": "claude-sonnet-5-6", "usage": {"output_tokens": 1000}});
        transcript.line(json!({"type": "assistant", "message": message, "timestamp": format!("2099-01-01T00:00:0{second}Z")}));
    };
    later(&transcript, "resumed", 1);
    later(&transcript.subagent("add40179bbcbe2248"), "continued", 2);
    // A repeat of a message that the total covers.
    transcript.message("msg_9141ec80874e41858c342721", "claude-opus-5-6", &json!({}), 80);
    let cost = cost(&sandbox, &transcript);
    assert_usd(&cost["total_cost_usd"], 0.195_052_8 + 0.02);
    assert_eq!(cost["source"], "host_and_transcript");
}

#[test]
fn an_unknown_model_is_named_until_it_has_a_price() {
    let sandbox = Sandbox::new();
    let transcript = sandbox.transcript("a");
    transcript.message("m", "gpt-4.1", &json!({}), 1_000_000);
    let guessed = cost(&sandbox, &transcript);
    assert_eq!(
        (&guessed["estimated"], &guessed["unknown_models"]),
        (&json!(true), &json!(["gpt-4.1"]))
    );
    assert_has!(sandbox.prompt("a", "hi").notice(), "~$20.00 (estimate)");

    sandbox.set_user_settings("prices:\n  gpt-4.1: {input: 2, output: 8}");
    let priced = cost(&sandbox, &transcript);
    assert_usd(&priced["total_cost_usd"], 8.0);
    assert_eq!(priced["estimated"], false);
}

#[test]
fn the_users_price_overrides_the_hosts_total() {
    let sandbox = Sandbox::new();
    sandbox.set_user_settings("prices: {claude-haiku-5-5: {input: 0, output: 0, cache_read: 0}}");
    assert_usd(&cost(&sandbox, &captured(&sandbox, "subagent", true))["total_cost_usd"], 0.12368);
}

#[test]
fn reading_piece_by_piece_equals_reading_at_once() {
    let sandbox = Sandbox::new();
    let whole = sandbox.transcript("whole");
    for n in 0..400 {
        // Each message comes again, with its final usage, far from its first line.
        whole.message(&format!("m{}", n % 200), "claude-opus-5-6", &json!({}), 1 + n / 200 * 9);
    }
    let (text, growing) = (sandbox.read(&whole.path), sandbox.transcript("a"));
    for length in (0..text.len()).step_by(text.len() / 7).chain([text.len()]) {
        sandbox.write(&growing.path, &text[..length]);
        sandbox.hook("stop-checkpoint", "a", &json!({}));
    }
    growing.subagent("fork").message("m3", "claude-opus-5-6", &json!({}), 10);
    let status = sandbox.run(&["ai-governor", "status", "--json"]).json();
    assert_eq!(status["session"]["cost"]["usage"]["output_tokens"], 2000);
    assert_usd(&status["session"]["cost"]["total_cost_usd"], 0.04);
    assert_usd(&sandbox.run(&["ai-session", "cost", "--json"]).json()["total_cost_usd"], 0.04);
}

#[test]
fn a_missing_transcript_is_an_error() {
    assert_has!(Sandbox::new().run(&["ai-session", "cost", "gone.jsonl"]).failed(1), "gone.jsonl");
}
