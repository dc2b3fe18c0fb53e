//! `ai-session savings`, the notice that points to it, and what lean mode installs.

use jiff::{Timestamp, ToSpan};
use serde_json::{Value, json};

use super::{cents, minutes_ago};
use crate::support::{Sandbox, Transcript, assert_has, assert_lacks};

const USER_SETTINGS: &str = "../.config/runecho/config.yaml";
const HOST_SETTINGS: &str = "../.claude/settings.json";
const MODULE: &str = "../.claude/skills/runecho-lean";

impl Sandbox {
    fn savings(&self) -> Value {
        self.run_unattended(&["ai-session", "savings", "--json"]).json()
    }

    /// Starts `session`, waits for the worker's replay, and returns what its first prompt tells the user.
    fn first_notice(&self, session: &str) -> String {
        self.hook("constraint-reinjector", session, &json!({"source": "startup"}));
        self.wait_for_job("UpdateSpending");
        self.prompt(session, "Thanks").notice()
    }
}

impl Transcript {
    /// A first turn that grows from 20k to 120k tokens, and a second with this many requests of that size.
    fn two_turns(&self, requests: i64) {
        let start = Timestamp::now() - 1.hour();
        let time = |second: i64| (start + second.seconds()).to_string();
        self.prompt_at(&time(0)).step(&time(1), 0, 20).step(&time(2), 20, 100).prompt_at(&time(3));
        for request in 0..requests {
            self.step(&time(4 + request), 120, 0);
        }
    }
}

fn lever<'a>(savings: &'a Value, name: &str) -> &'a Value {
    savings["levers"].as_array().unwrap().iter().find(|it| it["lever"] == name).unwrap()
}

#[test]
fn the_replay_pays_for_the_summary_and_the_new_cache_and_leaves_subagents_alone() {
    let sandbox = Sandbox::new();
    sandbox.transcript("a").two_turns(100);
    sandbox.transcript("a").subagent("x").spend(100);
    let savings = sandbox.savings();
    assert_eq!([cents(&savings["total_cost_usd"]), cents(&savings["baseline_usd"])], ["2.50"; 2]);
    // The second turn costs 100 × $0.012. Compacted to 35k, it costs $0.012 to read the old context,
    // $0.05 for the summary, $0.0375 to write 15k, $0.002 to read the start and 99 × $0.0035.
    assert_eq!(cents(&savings["saved_usd"]), "0.75");
    assert_eq!([&savings["sessions"], &savings["added_compactions"]], [1, 1]);
    let text = sandbox.run(&["ai-session", "savings"]).ok();
    assert_has!(text, "saved $0.75 (30.1%), with 1 added compaction.", "This is an estimate");
}

#[test]
fn a_commit_is_a_break_and_other_work_waits_for_the_higher_threshold() {
    let compactions = |command: &str, size| {
        let sandbox = Sandbox::new();
        sandbox.set_user_settings("lean.idle_compaction: false");
        let transcript = sandbox.transcript("a");
        transcript.step(&minutes_ago(3), 0, 20);
        let call = json!({"type": "tool_use", "name": "Bash", "input": {"command": command}});
        let usage = json!({"cache_creation_input_tokens": size * 1000});
        let message = json!({"id": "m", "role": "assistant", "model": super::SONNET, "content": [call], "usage": usage});
        transcript
            .line(json!({"message": message, "type": "assistant", "timestamp": minutes_ago(2)}));
        transcript.step(&minutes_ago(1), size, 0);
        sandbox.savings()["added_compactions"].clone()
    };
    assert_eq!([compactions("git commit -m Tax", 110), compactions("git status", 110)], [1, 0]);
    assert_eq!([compactions("git commit -m Tax", 90), compactions("git status", 170)], [0, 1]);
}

#[test]
fn a_pause_is_cheaper_if_the_context_was_compacted_while_it_was_warm() {
    let sandbox = Sandbox::new();
    let transcript = sandbox.transcript("a");
    transcript.step(&minutes_ago(200), 0, 20).step(&minutes_ago(199), 20, 100);
    transcript.prompt_at(&minutes_ago(2)).step(&minutes_ago(1), 0, 120);
    let savings = sandbox.savings();
    // Writing 120k costs $0.30. Reading it, the summary and writing 35k cost $0.1495.
    assert_eq!(cents(&lever(&savings, "idle_compaction")["saved_alone_usd"]), "0.15");
    assert_eq!(cents(&lever(&savings, "early_compaction")["saved_alone_usd"]), "-0.14");

    sandbox.transcript("short").two_turns(1);
    assert_has!(sandbox.run(&["ai-session", "savings", "--apply"]).ok(), "starts once");
    assert_eq!(sandbox.read(USER_SETTINGS), "lean:\n  enabled: true\n  early_compaction: false\n");
    sandbox.run(&["ai-session", "savings", "--undo"]).ok();
    assert!(!sandbox.exists(USER_SETTINGS));
}

#[test]
fn the_long_cache_pays_only_for_pauses_that_it_bridges() {
    for (minutes, pays) in [(1, false), (20, true), (90, false)] {
        let sandbox = Sandbox::new();
        sandbox.transcript("a").turns_with_pauses(minutes);
        let savings = sandbox.savings();
        let long_cache = lever(&savings, "long_cache");
        assert_eq!([&long_cache["pays"], &long_cache["on"]], [pays, pays], "{minutes} minutes");
    }
}

#[test]
fn a_lever_that_has_never_had_its_turn_is_not_turned_off() {
    let sandbox = Sandbox::new();
    sandbox.transcript("a").turns_with_pauses(20);
    sandbox.run(&["ai-session", "savings", "--apply"]).ok();
    assert_eq!(sandbox.read(USER_SETTINGS), "lean:\n  enabled: true\n");
}

#[test]
fn a_loss_is_shown_as_a_loss_and_nothing_is_turned_on() {
    let sandbox = Sandbox::new();
    assert_has!(sandbox.run(&["ai-session", "savings"]).ok(), "nothing to replay");
    sandbox.transcript("a").two_turns(1);
    let text = sandbox.run(&["ai-session", "savings", "--apply"]).ok();
    assert_has!(text, "would have cost $0.09 (28.5%) more", "nothing was changed");
    assert!(!sandbox.exists(USER_SETTINGS));
}

#[test]
fn only_requests_since_the_date_count() {
    let sandbox = Sandbox::new();
    sandbox.transcript("a").step("2026-03-01T12:00:00Z", 0, 40).step("2026-03-09T12:00:00Z", 0, 80);
    let savings = sandbox.run(&["ai-session", "savings", "--json", "--since", "2026-03-05"]).json();
    assert_eq!([cents(&savings["total_cost_usd"]), cents(&savings["baseline_usd"])], ["0.20"; 2]);
    assert_eq!(cents(&sandbox.savings()["total_cost_usd"]), "0.30");
}

#[test]
fn apply_shows_its_changes_and_undo_puts_every_byte_back() {
    let sandbox = Sandbox::shop();
    let own = "\u{feff}# My caps\r\nbudget:\r\n  hard_cap_usd: 500 # plenty\r\n";
    sandbox.set_user_settings(own);
    sandbox.write(HOST_SETTINGS, "{\n  \"autoCompactWindow\": 300000\n}\n");
    sandbox.run(&["ai-governor", "install", "--apply"]).ok();
    let installed = sandbox.read(HOST_SETTINGS);
    sandbox.transcript("a").two_turns(100);

    let applied = sandbox.run(&["ai-session", "savings", "--apply"]).ok();
    assert_has!(applied, "+ lean.enabled: true", "+ autoCompactWindow: 193000", "lean.js");
    assert!(sandbox.read(USER_SETTINGS).starts_with(own));
    assert_has!(sandbox.run(&["ai-session", "savings", "--apply"]).ok(), "is on already");
    assert_has!(sandbox.run(&["ai-governor", "install"]).ok(), "Nothing to change");

    sandbox.run(&["ai-session", "savings", "--undo"]).ok();
    assert_eq!([sandbox.read(USER_SETTINGS), sandbox.read(HOST_SETTINGS)], [own, &installed]);
    assert!(!sandbox.exists(MODULE));
    assert_has!(sandbox.run(&["ai-session", "savings", "--undo"]).ok(), "changed nothing");
}

#[test]
fn uninstalling_restores_the_users_window_and_a_smaller_one_is_never_replaced() {
    for (own, in_force) in [
        (r#"{"model": "opus"}"#, 193_000),
        (r#"{"autoCompactWindow": 300000, "model": "opus"}"#, 193_000),
        (r#"{"autoCompactWindow": 120000}"#, 120_000),
    ] {
        let sandbox = Sandbox::shop();
        sandbox.write(HOST_SETTINGS, own);
        sandbox.set_user_settings("lean.enabled: true");
        sandbox.run(&["ai-governor", "install", "--apply"]).ok();
        assert_eq!(sandbox.read_json(HOST_SETTINGS)["autoCompactWindow"], in_force);
        sandbox.run(&["ai-governor", "uninstall", "--apply"]).ok();
        assert_eq!(sandbox.read(HOST_SETTINGS), own);
        assert!(!sandbox.exists(MODULE) && !sandbox.exists("../.claude/runecho-lean.json"));
    }
}

#[test]
fn a_window_that_the_user_has_set_since_stays_and_a_project_cannot_turn_lean_mode_on() {
    let sandbox = Sandbox::shop();
    sandbox.write(".ai/config.yaml", "lean.enabled: true");
    sandbox.run(&["ai-governor", "install", "--apply"]).ok();
    assert!(!sandbox.exists(MODULE));

    sandbox.set_user_settings("lean.enabled: true");
    sandbox.run(&["ai-governor", "install", "--apply"]).ok();
    sandbox.write(HOST_SETTINGS, sandbox.read(HOST_SETTINGS).replace("193000", "250000"));
    sandbox.run(&["ai-governor", "uninstall", "--apply"]).ok();
    assert_eq!(sandbox.read_json(HOST_SETTINGS), json!({"autoCompactWindow": 250_000}));
}

#[test]
fn a_real_saving_is_told_once_and_to_the_user_alone() {
    let mut sandbox = Sandbox::shop();
    sandbox.transcript("small").two_turns(100);
    assert_lacks!(sandbox.first_notice("a"), "lean mode");

    sandbox.transcript("large").two_turns(800);
    sandbox.set_env("CLAUDE_CODE_ENTRYPOINT", "sdk-cli");
    assert_has!(sandbox.first_notice("script"), "lean mode");
    assert_lacks!(sandbox.first_notice("next-script"), "lean mode");
    sandbox.set_env("CLAUDE_CODE_ENTRYPOINT", "cli");
    let notice = sandbox.first_notice("b");
    assert_has!(
        notice,
        "saved an estimated $7.45 (65%) on your last 2 sessions",
        "savings --apply"
    );
    assert_lacks!(sandbox.first_notice("c"), "lean mode");
}
