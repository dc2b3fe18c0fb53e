//! The checks at a session's end, and `ai-provenance`.

use std::time::Duration;

use serde_json::{Value, json};

use crate::support::{Sandbox, assert_has};

fn export(sandbox: &Sandbox, id: &str) -> Value {
    sandbox.run(&["ai-provenance", "export", id, "--json"]).json()
}

fn begin(sandbox: &Sandbox, session: &str, task: &str) {
    sandbox.prompt(session, "Work on it");
    sandbox.transcript(session).prompt("Work on it");
    sandbox.run(&["ai-task", "update", task, "in-progress", "--session", session]).ok();
}

#[test]
fn drift_is_what_this_session_changed_outside_its_scope() {
    let sandbox = Sandbox::shop();
    sandbox.run(&["ai-task", "add", "Tax", "--scope=src", "--verify=echo >> ../runs; false"]).ok();
    sandbox.write("from-before.txt", "");
    begin(&sandbox, "a", "1");
    sandbox.write("docs/committed.md", "");
    sandbox.commit();
    sandbox.write("new/untracked.txt", "");
    sandbox.write("src/tax.py", "");
    for _ in 0..2 {
        sandbox.end("a");
    }
    assert_eq!(sandbox.faults(), ["SCOPE_DRIFT 2", "VERIFY_FAIL 1"]);
    assert_eq!((sandbox.read("../runs").len(), sandbox.log("progress.jsonl").len()), (1, 1));
    let session = &export(&sandbox, "1")["sessions"][0];
    assert_eq!(
        (&session["drifted_files"], &session["verify_ok"]),
        (&json!(["docs/committed.md", "new/untracked.txt"]), &json!(false))
    );

    begin(&sandbox, "idle", "1");
    sandbox.end("idle");
    assert_eq!(sandbox.read("../runs").len(), 1, "a session that changed nothing verifies nothing");
}

#[test]
fn a_cloned_command_is_skipped_at_the_end_and_that_is_said_once() {
    let sandbox = Sandbox::shop();
    sandbox.write(".ai/CONTRACT.yaml", "title: Theirs\nverify: touch ran\n");
    begin(&sandbox, "a", "1");
    sandbox.write("src/tax.py", "");
    sandbox.end("a");
    assert!(!sandbox.exists("ran"));
    assert_has!(sandbox.prompt("b", "go").notice(), "not trusted yet", "touch ran");
    assert_eq!(sandbox.prompt("c", "go").notice(), "");
}

#[test]
fn a_shared_session_is_split_by_when_each_task_was_active() {
    let sandbox = Sandbox::shop();
    for (id, cents) in [("1", 30), ("2", 10)] {
        sandbox.run(&["ai-task", "add", "<b>A|B</b>"]).ok();
        begin(&sandbox, "a", id);
        // The transcript's clock is set back a little.
        std::thread::sleep(Duration::from_millis(50));
        sandbox.transcript("a").spend(cents);
    }
    sandbox.transcript("a").line(json!({"type": "cost-state", "totalCostUSD": 0.8}));
    sandbox.end("a");
    let list = sandbox.run(&["ai-provenance", "list", "--json"]).json();
    let cents = [0, 1].map(|at| format!("{:.4}", list[at]["TotalCost"].as_f64().unwrap()));
    assert_eq!(cents, ["0.6000", "0.2000"]);
    assert_has!(
        sandbox.run(&["ai-provenance", "export", "2", "--markdown"]).ok(),
        r"\<b\>A\|B\</b\>",
        r"| 2 | \$0.20 |"
    );
}

#[test]
fn the_go_releases_records_open_whole() {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.run(&["ai-provenance", "list", "--json"]).ok(), "[]\n");
    sandbox.add_go_release_state();
    sandbox.append(".ai/progress.jsonl", "{\"torn");
    let first = export(&sandbox, "1");
    assert_eq!(
        [&first["total_cost_usd"], &first["total_turns"], &first["fault_summary"]["SCOPE_DRIFT"]],
        [&json!(1.3), &json!(6), &json!(1)]
    );
    assert_eq!(export(&sandbox, "5")["sessions"][0]["verify_ok"], false);
    assert_has!(
        sandbox.run(&["ai-provenance", "export", "1"]).ok(),
        "$1.30 over 1 session and 6 turns",
        "cmd/main.go"
    );
    assert_has!(sandbox.run(&["ai-provenance", "export", "9"]).failed(1), "no task 9");

    let old = sandbox.read(".ai/progress.jsonl");
    begin(&sandbox, "a", "2");
    sandbox.end("a");
    assert!(
        sandbox.read(".ai/progress.jsonl").starts_with(&format!("{old}\n{{\"session_id\":\"a\""))
    );
}

#[test]
fn a_session_without_a_transcript_is_still_checked_and_recorded() {
    let sandbox = Sandbox::shop();
    sandbox.write(".ai/CONTRACT.yaml", "title: Tax\nscope: [src]\n");
    sandbox.prompt("a", "go");
    sandbox.write("notes.txt", "");
    sandbox.hook("stop-checkpoint", "a", &json!({}));
    sandbox.end("a");
    let export = export(&sandbox, "1");
    assert_eq!(
        json!([export["total_turns"], export["cost_estimated"], export["fault_summary"]]),
        json!([1, true, {"SCOPE_DRIFT": 1}])
    );
}

#[test]
fn parallel_and_resumed_sessions_answer_only_for_their_own_changes() {
    let sandbox = Sandbox::shop();
    for scope in ["src", "docs"] {
        sandbox.run(&["ai-task", "add", scope, "--scope", scope]).ok();
    }
    begin(&sandbox, "a", "1");
    begin(&sandbox, "b", "2");
    sandbox.write("src/tax.py", "");
    sandbox.write("docs/tax.md", "");
    let end_a = || {
        sandbox.hook("session-end", "a", &json!({}));
        Sandbox::wait_until("it is closed", || {
            !sandbox.exists(sandbox.config.join("hooks/.governor-state/open/a.json"))
        });
    };
    end_a();
    sandbox.write("pulled.txt", "");
    sandbox.commit();
    sandbox.hook("constraint-reinjector", "a", &json!({"source": "resume"}));
    sandbox.write("src/vat.py", "");
    end_a();
    assert_eq!(sandbox.faults(), [""; 0]);
    assert_eq!(sandbox.log("progress.jsonl")[0]["files_changed"], 2);
}

#[test]
fn tasks_that_were_finished_without_a_claim_share_the_cost() {
    let sandbox = Sandbox::shop();
    sandbox.prompt("a", "Work on it");
    sandbox.transcript("a").prompt("Work on it");
    for (id, cents) in [("1", 10), ("2", 80)] {
        sandbox.run(&["ai-task", "add", "Work"]).ok();
        // The transcript's clock is set back a little.
        std::thread::sleep(Duration::from_millis(50));
        sandbox.transcript("a").spend(cents);
        sandbox.run(&["ai-task", "update", id, "done", "--session=a"]).ok();
    }
    sandbox.end("a");
    assert_eq!(
        ["1", "2"]
            .map(|id| format!("{:.2}", export(&sandbox, id)["total_cost_usd"].as_f64().unwrap())),
        ["0.10", "0.80"]
    );
}

#[test]
fn a_leftover_contract_hides_no_drift_and_a_broken_handoff_stops_no_check() {
    let sandbox = Sandbox::shop();
    sandbox.run(&["ai-task", "add", "Tax", "--scope=src"]).ok();
    sandbox.write(".ai/CONTRACT.yaml", "title: Docs\nscope: [docs]\n");
    sandbox.write(".ai/handoff.md", b"caf\xe9");
    begin(&sandbox, "a", "1");
    sandbox.write("docs/tax.md", "");
    sandbox.end("a");
    assert_eq!(export(&sandbox, "1")["sessions"][0]["drifted"], true);
    assert_eq!(export(&sandbox, "2")["sessions"], json!([]));
}

#[test]
fn a_tree_that_changed_during_a_run_is_verified_again() {
    let sandbox = Sandbox::shop();
    sandbox.run(&["ai-task", "add", "Tax", "--verify=test ! -e broken && touch broken"]).ok();
    begin(&sandbox, "a", "1");
    sandbox.run(&["ai-task", "verify", "1"]).ok();
    sandbox.end("a");
    assert_eq!(sandbox.faults(), ["VERIFY_FAIL 1"]);
}
