//! The status line, the caps, the records and the exports give the ledger's figures.

use serde_json::{Value, json};

use super::{cents, minutes_ago};
use crate::support::{Sandbox, assert_has, run};
use crate::telemetry::Receiver;

/// A project whose task 1 has an ended session, its fork, a killed one and a running one, for $1.15 in all.
pub(super) fn shop_with_every_kind_of_session() -> Sandbox {
    let sandbox = Sandbox::shop();
    sandbox.run(&["ai-task", "add", "Charge tax"]).ok();
    sandbox.work("origin", || _ = sandbox.transcript("origin").spend(98).state_total(100));

    sandbox.fork("origin", "fork");
    sandbox.hook("constraint-reinjector", "fork", &json!({"source": "fork"}));
    // The transcript's clock is set back a little.
    std::thread::sleep(std::time::Duration::from_millis(50));
    sandbox.prompt("fork", "Try another way");
    sandbox.run(&["ai-task", "update", "1", "in-progress", "--session", "fork"]).ok();
    sandbox.transcript("fork").spend(1).state_total(101);
    sandbox.end("fork");

    for (session, cents) in [("killed", 4), ("running", 10)] {
        sandbox.prompt(session, "Work on it");
        sandbox.run(&["ai-task", "update", "1", "in-progress", "--session", session]).ok();
        // No hook sees this request.
        sandbox.transcript(session).prompt("Work on it").spend(cents);
    }
    let marker = sandbox.user_state().join("open/killed.json");
    sandbox.write(
        &marker,
        sandbox.read(&marker).replace(&format!("pid\":{}", std::process::id()), "pid\":99999999"),
    );
    sandbox
}

fn status_line(sandbox: &Sandbox, session: &str, hosts_usd: f64) -> String {
    let path = sandbox.transcript(session).path;
    let input = json!({"session_id": session, "transcript_path": path, "cost": {"total_cost_usd": hosts_usd}});
    run(sandbox.command("ai-governor").arg("statusline"), input.to_string()).ok()
}

fn accounts(sandbox: &Sandbox, session: &str) -> Vec<String> {
    let accounts = sandbox.run(&["ai-governor", "budget", "--json", "--session", session]).json();
    accounts.as_array().unwrap().iter().map(|it| cents(&it["spent_usd"])).collect()
}

#[test]
fn ended_forked_killed_and_running_sessions_are_the_same_everywhere() {
    let sandbox = shop_with_every_kind_of_session();
    assert_eq!(
        sandbox.spend_rows("--by session"),
        ["origin 1.00", "running 0.10", "killed 0.04", "fork 0.01"]
    );
    assert_eq!(sandbox.spend_rows("--by task"), ["1 1.15"]);
    assert_eq!(sandbox.spend("--by task")["rows"][0]["title"], "Charge tax");

    let export = sandbox.run(&["ai-provenance", "export", "1", "--json"]).json();
    let session =
        |it: &Value| format!("{} {}", it["session_id"].as_str().unwrap(), cents(&it["cost_usd"]));
    let mut sessions: Vec<_> = export["sessions"].as_array().unwrap().iter().map(session).collect();
    sessions.sort();
    assert_eq!(sessions, ["fork 0.01", "killed 0.04", "origin 1.00", "running 0.10"]);
    assert_has!(sandbox.run(&["ai-provenance", "list", "--csv"]).ok(), ",4,1.1500,");
    assert_eq!(cents(&sandbox.log("progress.jsonl")[1]["cost_usd"]), "0.01");

    assert_eq!(accounts(&sandbox, "fork"), ["0.01", "1.15", "1.15"]);
    assert_has!(status_line(&sandbox, "fork", 1.01), "$0.01 of $8.00");
    assert_has!(status_line(&sandbox, "running", 0.0), "$0.10 of $8.00");
    let fork = sandbox.transcript("fork").path;
    assert_has!(
        sandbox.run(&["ai-session", "cost", fork.to_str().unwrap()]).ok(),
        "Total: $0.0100",
        "$0.9800 that it began with"
    );

    let collector = Receiver::start(&[]);
    sandbox.run(&["ai-provenance", "otlp", "--endpoint", &collector.url]).ok();
    assert_eq!(collector.total(&["runecho.cost.usd"]), "1.15");

    // What the ledger has booked, the session's own hook does not book again.
    sandbox.transcript("running").spend(20);
    sandbox.hook("context-pressure", "running", &json!({}));
    let day = sandbox
        .user_state()
        .join(format!("spending/{}.json", sandbox.spend("")["until"].as_str().unwrap()));
    assert_eq!(cents(&sandbox.read_json(day)["spent_usd"]), "1.35");
    assert_eq!(accounts(&sandbox, "running"), ["0.30", "1.35", "1.35"]);
}

#[test]
fn a_days_cap_counts_a_session_that_no_hook_saw() {
    let sandbox = Sandbox::shop();
    sandbox.set_user_settings("budget.daily_cap_usd: 0.5");
    sandbox.transcript("unseen").spend_at(&minutes_ago(3000), 900).spend(60);
    sandbox.prompt("a", "Go");
    // On a busy machine the first check does not wait long enough.
    sandbox.wait_for_job("UpdateSpending");
    assert_has!(sandbox.prompt("a", "Go").stdout, "today has cost $0.60");
}

#[test]
fn an_old_session_that_is_resumed_or_closed_today_adds_only_todays_requests_to_the_day() {
    let sandbox = Sandbox::shop();
    sandbox.set_user_settings("budget.daily_cap_usd: 0.5");
    sandbox.transcript("a").spend_at(&minutes_ago(3000), 90).state_total(95).spend(10);
    assert_eq!(sandbox.prompt("a", "Go on").json()["decision"], Value::Null);
    sandbox.end("a");
    assert_eq!(accounts(&sandbox, "a"), ["1.05", "0.10"]);
}

#[test]
fn a_tasks_requests_stay_its_own_when_the_sessions_files_have_expired() {
    let sandbox = Sandbox::shop();
    sandbox.run(&["ai-task", "add", "Charge tax"]).ok();
    sandbox.work("a", || _ = sandbox.transcript("a").spend(30));
    sandbox.transcript("loose").spend(5);
    std::fs::remove_dir_all(sandbox.user_state().join("sessions")).unwrap();
    assert_eq!(sandbox.spend_rows("--by task"), ["1 0.30", "(none) 0.05"]);
}

#[test]
fn an_export_gives_the_number_of_verify_runs_and_local_dates() {
    let mut sandbox = Sandbox::shop();
    sandbox.set_env("TZ", "Asia/Tokyo");
    sandbox.run(&["ai-task", "add", "Tax", "--verify", "true"]).ok();
    for _ in 0..14 {
        sandbox.run(&["ai-task", "verify", "1"]).ok();
    }
    let record =
        json!({"session_id": "late", "timestamp": "2026-12-29T20:00:00Z", "tasks_touched": ["1"]});
    sandbox.write(".ai/progress.jsonl", format!("{record}\n"));
    sandbox.write(
        ".ai/handoffs/late.md",
        "---\nended_at: 2026-12-29T20:00:00Z\n---\n## Accomplished\n- Charged tax\n",
    );
    assert_has!(
        sandbox.run(&["ai-provenance", "export", "1"]).ok(),
        "14 runs in all, 14 passed; the last 10",
        "2026-12-30"
    );
    assert_has!(
        sandbox.run(&["ai-session", "search", "charged"]).ok(),
        "2026-12-30 · session late"
    );
    assert_has!(
        crate::dashboard::Service::dashboard(&sandbox).page("/tasks?id=1"),
        "14 runs in all",
        "2026-12-30"
    );
}

#[test]
fn a_copy_that_nothing_marks_counts_once_for_the_hooks_too() {
    let sandbox = Sandbox::shop();
    sandbox.set_user_settings("budget.daily_cap_usd: 3");
    sandbox.transcript("a").spend(200);
    sandbox.fork("a", "b").spend(1);
    sandbox.hook("constraint-reinjector", "b", &json!({"source": "resume"}));
    sandbox.wait_for_job("UpdateSpending");
    assert_eq!(sandbox.prompt("b", "Go on").json()["decision"], Value::Null);
    assert_has!(status_line(&sandbox, "b", 0.0), "$0.01 of $1.00 cap");
}

#[test]
fn an_unpriced_task_is_not_free_and_an_unwatched_guess_uses_up_no_cap() {
    let sandbox = Sandbox::shop();
    sandbox.run(&["ai-task", "add", "Charge tax"]).ok();
    sandbox.work("a", || _ = sandbox.transcript("a").message("m", "llama", &json!({}), 10_000));
    sandbox.transcript("unseen").message("n", "llama", &json!({}), 1_000_000);
    assert_has!(sandbox.run(&["ai-provenance", "list"]).ok(), "unpriced");
    assert_has!(sandbox.run(&["ai-provenance", "list", "--csv"]).ok(), ",1,\"\",");
    assert_has!(
        sandbox.run(&["ai-provenance", "export", "1"]).ok(),
        "unpriced over 1 session",
        "llama, 10k tokens"
    );
    assert_eq!(accounts(&sandbox, "a"), ["0.20"; 3]);
}
