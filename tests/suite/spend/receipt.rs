//! What RunEcho has saved and cost in a session.

use std::fs;

use jiff::Timestamp;
use serde_json::json;

use super::cents;
use crate::dashboard::Service;
use crate::support::{Sandbox, assert_has, assert_lacks};

fn now() -> String {
    Timestamp::now().to_string()
}

/// A lean session that is compacted from 120k to 35k tokens by `trigger`, and then makes this many `requests`.
fn compacted_session(trigger: &str, requests: usize) -> Sandbox {
    let sandbox = Sandbox::shop();
    sandbox.set_user_settings("lean.enabled: true");
    sandbox.run(&["ai-governor", "install", "--apply"]).ok();
    let transcript = sandbox.transcript("a");
    sandbox.prompt("a", "Fix the total of the cart");
    transcript.prompt("Fix the total of the cart").step(&now(), 0, 20).step(&now(), 20, 100);
    sandbox.hook("pre-compact-snapshot", "a", &json!({"trigger": trigger}));
    transcript.compact_at(&now(), 120_000).step(&now(), 20, 15);
    for _ in 1..requests {
        transcript.step(&now(), 35, 0);
    }
    sandbox.end("a");
    sandbox
}

#[test]
fn show_spend_and_the_dashboard_give_the_same_receipt_which_outlasts_the_sessions_files() {
    let sandbox = compacted_session("auto", 100);
    let receipt = sandbox.spend("")["receipt"].clone();
    // Uncompacted, each request reads 111k, since 9k were not read again: $1.11 in place of $0.386.
    // Two of the requests and the writing of those 9k would not have been needed: $0.045.
    assert_eq!(
        [cents(&receipt["lean_saved_usd"]), cents(&receipt["summaries_usd"])],
        ["0.68", "0.02"]
    );
    let own_usd = ["summaries_usd", "injected_usd"].map(|it| receipt[it].as_f64().unwrap());
    assert!(own_usd[1] > 0.0);
    let net = cents(&json!(receipt["lean_saved_usd"].as_f64().unwrap() - own_usd[0] - own_usd[1]));
    assert_eq!(cents(&receipt["net_saved_usd"]), net);

    fs::remove_dir_all(sandbox.user_state().join("sessions")).unwrap();
    let site = Service::dashboard(&sandbox);
    let pages = ["/", "/projects", "/sessions?id=a"].map(|path| site.page(path));
    let commands = [["show", "a"], ["spend", "--by=day"]]
        .map(|[command, argument]| sandbox.run(&["ai-session", command, argument]).ok());
    for text in pages.iter().chain(&commands) {
        assert_has!(text, "compacted 1 time, which saved $0.68", "for the summaries");
        assert_has!(text, &format!("an estimated saving of ${net}."));
    }
    assert_eq!(sandbox.spend("--by session")["rows"][0]["receipt"], receipt);
}

#[test]
fn savings_takes_lean_modes_own_compactions_out_of_the_baseline() {
    let sandbox = compacted_session("auto", 100);
    let savings = sandbox.run(&["ai-session", "savings", "--json"]).json();
    // The receipt's saving, less the summary.
    let without_lean_mode = savings["total_cost_usd"].as_f64().unwrap() + 0.6793 - 0.022;
    assert_eq!(cents(&savings["baseline_usd"]), cents(&json!(without_lean_mode)));
}

#[test]
fn a_compaction_that_did_not_pay_is_a_loss() {
    let sandbox = compacted_session("auto", 1);
    let shown = sandbox.run(&["ai-session", "show", "a"]).ok();
    assert_has!(shown, "which cost $0.07 more", "an estimated loss of $0.10");
    assert_has!(
        sandbox.run(&["ai-session", "spend", "--by=session"]).ok(),
        "loss of $0.10, 1 compaction"
    );
}

#[test]
fn the_users_own_compaction_is_not_credited_to_lean_mode() {
    let shown = compacted_session("manual", 100).run(&["ai-session", "show", "a"]).ok();
    assert_lacks!(shown, "Lean mode", "summaries");
    assert_has!(shown, "tokens of its text", "an estimated loss");
}

#[test]
fn a_session_that_was_never_watched_has_no_receipt() {
    let sandbox = Sandbox::shop();
    sandbox.transcript("a").step(&now(), 0, 20);
    assert_lacks!(sandbox.run(&["ai-session", "spend"]).ok(), "Receipt");
}
