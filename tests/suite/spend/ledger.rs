//! Each request counts once, on its own day, whatever becomes of its transcript.

use std::fs;

use serde_json::json;

use super::{cents, minutes_ago};
use crate::support::{Sandbox, assert_has, checkout, run};

const EVER: &str = "--since 2000-01-01";

#[test]
fn two_forks_share_their_origins_requests_and_its_stated_total() {
    let sandbox = Sandbox::new();
    // The origin's total has two cents that no line shows, and each fork's total starts from it.
    sandbox.transcript("origin").spend(98).state_total(100);
    for fork in ["a-fork", "z-fork"] {
        sandbox.fork("origin", fork).spend(1).state_total(101);
    }
    assert_eq!(sandbox.spend_rows("--by session"), ["origin 1.00", "a-fork 0.01", "z-fork 0.01"]);
    assert_eq!(sandbox.total_spend(), "1.02");
}

#[test]
fn a_marked_copy_is_its_origins_even_if_that_transcript_is_gone() {
    let sandbox = Sandbox::new();
    let marks = json!({"sessionId": "fork", "requestSessionId": "origin"});
    sandbox
        .transcript("fork")
        .request(&minutes_ago(9), &json!({"output_tokens": 100_000}), &marks)
        .spend(1);
    assert_eq!(sandbox.spend_rows("--by session"), ["origin 1.00", "fork 0.01"]);
}

#[test]
fn a_session_that_is_resumed_days_later_leaves_its_cost_on_each_day() {
    let sandbox = Sandbox::new();
    let transcript = sandbox.transcript("a");
    transcript.spend_at("2026-03-02T12:00:00Z", 50).state_total(53);
    transcript.subagent("x").spend_at("2026-03-02T11:59:00Z", 2);
    assert_eq!(sandbox.spend_rows(EVER), ["2026-03-02 0.53"]);
    transcript.spend_at("2026-03-05T12:00:00Z", 20).state_total(79);
    transcript.subagent("x").spend_at("2026-03-05T12:01:00Z", 4);
    let by_day = ["2026-03-02 0.53", "2026-03-05 0.26"];
    assert_eq!(sandbox.spend_rows(EVER), by_day);

    fs::remove_dir_all(sandbox.user_state()).unwrap();
    assert_eq!(sandbox.spend_rows(EVER), by_day, "one reading gives what two did");
}

#[test]
fn a_killed_run_counts_although_the_hosts_later_total_leaves_it_out() {
    let sandbox = Sandbox::new();
    sandbox.transcript("a").spend(70);
    assert_eq!(sandbox.total_spend(), "0.70");
    sandbox.transcript("a").spend(10).state_total(10).spend(5).state_total(16);
    assert_eq!(sandbox.total_spend(), "0.86");
    assert_eq!(
        cents(
            &sandbox
                .run(&[
                    "ai-session",
                    "cost",
                    sandbox.transcript("a").path.to_str().unwrap(),
                    "--json"
                ])
                .json()["total_cost_usd"]
        ),
        "0.86"
    );
}

#[test]
fn a_day_ends_at_midnight_on_the_users_clock() {
    let mut sandbox = Sandbox::new();
    sandbox.transcript("a").spend_at("2026-03-08T04:59:59Z", 1).spend_at("2026-03-08T14:59:59Z", 2);
    sandbox.transcript("a").spend_at("2026-03-08T15:00:00Z", 4).spend_at("2026-03-09T04:00:00Z", 8);
    sandbox.set_env("TZ", "Asia/Tokyo");
    assert_eq!(sandbox.spend_rows(EVER), ["2026-03-08 0.03", "2026-03-09 0.12"]);
    assert_eq!(sandbox.spend_rows("--since 2026-03-09 --until 2026-03-09"), ["2026-03-09 0.12"]);
    // There, the eighth has only 23 hours.
    sandbox.set_env("TZ", "America/New_York");
    assert_eq!(sandbox.spend_rows(EVER), ["2026-03-07 0.01", "2026-03-08 0.06", "2026-03-09 0.08"]);
}

#[test]
fn a_half_written_last_line_counts_once_it_is_whole() {
    let sandbox = Sandbox::new();
    let path = &sandbox.transcript("a").spend(10).spend(20).path.clone();
    let text = sandbox.read(path);
    sandbox.write(path, &text[..text.len() - 40]);
    assert_eq!(sandbox.total_spend(), "0.10");
    sandbox.write(path, &text);
    assert_eq!([sandbox.total_spend(), sandbox.total_spend()], ["0.30"; 2]);
}

#[test]
fn a_message_counts_once_with_its_final_usage() {
    let sandbox = Sandbox::new();
    let transcript = sandbox.transcript("a");
    transcript.message("m", super::SONNET, &json!({}), 1).spend(10);
    assert_eq!(sandbox.total_spend(), "0.10");
    transcript.message("m", super::SONNET, &json!({}), 50_000).message(
        "m",
        super::SONNET,
        &json!({}),
        1,
    );
    assert_eq!(sandbox.total_spend(), "0.60");
}

#[test]
fn rows_stay_when_a_transcript_is_moved_rewritten_or_deleted() {
    let sandbox = Sandbox::new();
    let path = sandbox.transcript("a").spend(10).spend(20).state_total(31).path.clone();
    assert_eq!(sandbox.total_spend(), "0.31");
    let moved = sandbox.config.join("projects/worktree/a.jsonl");
    sandbox.write(&moved, sandbox.read(&path));
    fs::remove_file(&path).unwrap();
    assert_eq!(sandbox.total_spend(), "0.31");
    sandbox.write(&moved, "{}\n");
    assert_eq!(sandbox.total_spend(), "0.31");
    fs::remove_dir_all(sandbox.config.join("projects")).unwrap();
    assert_eq!(sandbox.spend_rows("--by session"), ["a 0.31"]);
}

#[test]
fn a_sessions_start_takes_in_what_the_host_will_delete() {
    let sandbox = Sandbox::new();
    sandbox.transcript("old").spend(10);
    sandbox.hook(
        "constraint-reinjector",
        "new",
        &json!({"source": "startup", "cwd": sandbox.home}),
    );
    sandbox.wait_for_job("UpdateSpending");
    fs::remove_file(sandbox.transcript("old").path).unwrap();
    assert_eq!(sandbox.total_spend(), "0.10");
    assert!(!sandbox.exists(sandbox.home.join(".ai")));
}

#[test]
fn subagents_and_advisors_count_wherever_the_host_has_written_them() {
    let sandbox = Sandbox::new();
    let advice =
        json!({"type": "advisor_message", "model": "claude-opus-5-6", "output_tokens": 50_000});
    let transcript = sandbox.transcript("a");
    transcript.request(
        &minutes_ago(3),
        &json!({"output_tokens": 1000, "iterations": [advice]}),
        &json!({}),
    );
    // An early host repeats a subagent's line as progress, and only some of these have a file too.
    for id in ["filed", "unfiled"] {
        let message =
            json!({"id": id, "model": "claude-haiku-4-5", "usage": {"output_tokens": 20_000}});
        let line = json!({"type": "assistant", "message": message, "timestamp": minutes_ago(2)});
        transcript.line(json!({"type": "progress", "data": {"message": line, "prompt": "Look. ".repeat(500), "type": "agent_progress", "agentId": id}}));
    }
    transcript.subagent("filed").message("filed", "claude-haiku-4-5", &json!({}), 20_000);
    sandbox.transcript("gone").subagent("orphan").spend(4);
    assert_eq!(
        sandbox.spend_rows("--by model"),
        ["claude-opus-5-6 1.00", "claude-haiku-4-5 0.20", "claude-sonnet-5-6 0.05"]
    );
}

#[test]
fn the_captured_sessions_cost_what_the_host_said() {
    let sandbox = Sandbox::new();
    fs::create_dir_all(&sandbox.config).unwrap();
    let captured = checkout("tests/fixtures/claude-code/transcripts");
    run(sandbox.command("cp").arg("-R").arg(captured).arg(sandbox.config.join("projects")), "")
        .ok();
    let spend = sandbox.spend(EVER);
    assert!(
        (spend["total_cost_usd"].as_f64().unwrap() - (0.195_052_8 + 0.837_03 + 0.091_975_9)).abs()
            < 1e-9
    );
    assert_eq!(spend["estimated"], false);
}

#[test]
fn a_damaged_ledger_is_set_aside_and_that_is_said() {
    let sandbox = Sandbox::new();
    sandbox.transcript("a").spend(10);
    assert_eq!(sandbox.total_spend(), "0.10");
    sandbox.truncate_user_state();
    let ran = sandbox.run(&["ai-session", "spend"]);
    assert_has!(ran.stderr, "was damaged", "spend.db.damaged-");
    assert_has!(ran.ok(), "Total: $0.10");
}

#[test]
fn a_ledger_that_cannot_be_saved_still_answers_in_full() {
    let sandbox = Sandbox::new();
    let path = sandbox.transcript("old").spend(10).path.clone();
    sandbox.total_spend();
    fs::remove_file(path).unwrap();
    sandbox.transcript("new").spend(20);
    let ran = run(sandbox.command_with_room_for(0, "ai-session").arg("spend"), "");
    assert_has!(ran.stderr, "was not saved");
    assert_has!(ran.ok(), "Total: $0.30");
    assert_eq!(sandbox.total_spend(), "0.30");
}

#[test]
fn commands_that_start_together_agree() {
    let sandbox = Sandbox::new();
    for session in 0..20 {
        sandbox.transcript(&session.to_string()).spend(1).spend(2);
    }
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| assert_eq!(sandbox.total_spend(), "0.60"));
        }
    });
}

#[test]
fn a_fork_of_a_session_that_was_just_compacted_has_only_its_own_requests() {
    let sandbox = Sandbox::new();
    let time = minutes_ago(5);
    sandbox
        .transcript("origin")
        .spend_at(&minutes_ago(6), 200)
        .compact_at(&time, 0)
        .state_total(201);
    let fork = sandbox.transcript("fork");
    fork.compact_at(&time, 0).spend(1).state_total(202);
    assert_eq!(sandbox.spend_rows("--by session"), ["origin 2.01", "fork 0.01"]);
    assert_has!(
        sandbox.run(&["ai-session", "cost", fork.path.to_str().unwrap()]).ok(),
        "Total: $0.0100"
    );
}

#[test]
fn a_fork_that_is_read_before_its_origin_changes_no_figure() {
    let sandbox = Sandbox::new();
    let origin = sandbox.transcript("origin");
    origin.spend(100).state_total(100).spend(200).state_total(301);
    let text = sandbox.read(&origin.path);
    let fork = sandbox.fork("origin", "fork");
    let marked = sandbox
        .read(&fork.path)
        .replace(r#""type":"assistant""#, r#""type":"assistant","requestSessionId":"origin""#);
    sandbox.write(&fork.path, marked);
    fs::remove_file(&origin.path).unwrap();
    assert_eq!(sandbox.total_spend(), "3.00");
    sandbox.write(&origin.path, text);
    assert_eq!(sandbox.spend_rows("--by session"), ["origin 3.01"]);
}

#[test]
fn a_compactions_cache_reads_do_not_make_up_for_a_killed_run() {
    let sandbox = Sandbox::new();
    let models = json!({super::SONNET: {"outputTokens": 2000, "cacheReadInputTokens": 100_000, "costUSD": 0.03}});
    sandbox.transcript("a").spend(60).spend(1).compact_at(&minutes_ago(0), 100_000);
    sandbox
        .transcript("a")
        .line(json!({"type": "cost-state", "totalCostUSD": 0.03, "modelUsage": models}));
    assert_eq!(sandbox.total_spend(), "0.63");
}

#[test]
fn sessions_whose_gateway_repeats_message_ids_are_told_apart_by_their_requests() {
    let sandbox = Sandbox::new();
    for session in ["a", "b"] {
        let message =
            json!({"id": "msg_1", "model": super::SONNET, "usage": {"output_tokens": 10_000}});
        sandbox
            .transcript(session)
            .line(json!({"type": "assistant", "message": message, "requestId": session}));
    }
    assert_eq!(sandbox.total_spend(), "0.20");
}

#[test]
fn an_old_hosts_subagent_file_belongs_to_the_session_that_it_names() {
    let sandbox = Sandbox::new();
    sandbox.transcript("a").spend(10);
    let marks = json!({"sessionId": "a", "isSidechain": true});
    sandbox.transcript("agent-1f").request(
        &minutes_ago(1),
        &json!({"output_tokens": 5000}),
        &marks,
    );
    assert_eq!(sandbox.spend_rows("--by session"), ["a 0.15"]);
}

#[test]
fn a_folder_that_cannot_be_listed_is_named() {
    let sandbox = Sandbox::new();
    sandbox.write(sandbox.config.join("projects"), "");
    assert_has!(
        sandbox.run(&["ai-session", "spend"]).stderr,
        "some transcripts were left out",
        "projects"
    );
}

#[test]
fn a_damaged_ledger_that_cannot_be_set_aside_still_gives_the_transcripts_figures() {
    let sandbox = Sandbox::new();
    sandbox.transcript("a").spend(10);
    sandbox.write(sandbox.user_state().join("spend.db"), "damaged".repeat(100));
    // Nobody can lock a folder in place of a file, not even root.
    fs::create_dir(sandbox.user_state().join("spend.db.lock")).unwrap();
    let ran = sandbox.run(&["ai-session", "spend"]);
    assert_has!(ran.stderr, "spend.db is damaged");
    assert_has!(ran.ok(), "Total: $0.10");
}
