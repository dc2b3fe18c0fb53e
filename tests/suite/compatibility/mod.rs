//! What each release stored opens, whole, in this one. The fixture's README says how to add a release.

pub(crate) mod answers;
mod frozen;
pub(crate) mod scenario;

use std::fs;
use std::path::{Path, PathBuf};

use runecho_workspace::digest;
use serde_json::{Value, json};

use self::scenario::{CUT_OFF, USER_STATE, stage};
use crate::compaction::write_core;
use crate::support::{Sandbox, assert_has, assert_lacks, checkout};
use crate::telemetry::Receiver;

pub(crate) use self::frozen::{Frozen, GITHUB_SERVER};

/// Runs `check` on each release, with the paths of its files. No step may log a fault.
fn in_each_release(check: impl Fn(&Sandbox, &[PathBuf])) {
    for release in Frozen::releases() {
        let sandbox = stage();
        let files = release.thaw(&sandbox);
        let faults = sandbox.faults();
        check(&sandbox, &files);
        assert_eq!(sandbox.faults(), faults, "{}", sandbox.read(".ai/faults.jsonl"));
    }
}

fn spent_and_caps(sandbox: &Sandbox) -> Vec<String> {
    let accounts = sandbox.line(&format!("ai-governor budget --session {CUT_OFF} --json")).json();
    let line =
        |it: &Value| format!("{:.2} of {}", it["spent_usd"].as_f64().unwrap(), it["cap_usd"]);
    accounts.as_array().unwrap().iter().map(line).collect()
}

#[test]
fn the_commands_give_all_that_they_gave() {
    in_each_release(|sandbox, _| {
        let status = sandbox.git_status();
        assert_eq!(answers::lost(sandbox), [""; 0]);
        assert_eq!(spent_and_caps(sandbox), ["0.75 of 25.0", "3.00 of 55.0", "3.00 of 15.0"]);
        let total = |command: &str| {
            format!("{:.2}", sandbox.line(command).json()["total_cost_usd"].as_f64().unwrap())
        };
        assert_eq!(total("ai-provenance export 1 --json"), "3.00");
        assert_eq!(total("ai-session spend --since 2026-01-01 --json"), "3.00");
        assert_has!(sandbox.line("ai-session search rounding").ok(), "-rounding-001");
        assert_has!(sandbox.line("ai-session search Norway").ok(), "session ");
        assert_has!(sandbox.line("ai-context decision recall src/cart.py").ok(), "As whole cents");
        assert_eq!(sandbox.git_status(), status);
    });
}

#[test]
fn what_was_trusted_still_is_and_nothing_else() {
    in_each_release(|sandbox, _| {
        assert_eq!(
            sandbox.line("ai-governor trust").ok(),
            "Nothing in this project waits for approval.\n"
        );
        assert_has!(sandbox.line("ai-governor config").ok(), "[5, 10, 15]");
        assert_has!(sandbox.line("ai-task domain show dev --json").ok(), "shop part");
        let reviewer =
            json!({"model": "claude-sonnet-5-6", "tool_input": {"subagent_type": "reviewer"}});
        assert_has!(sandbox.hook("model-enforcer", "next", &reviewer).stdout, r#""model":"opus""#);
        sandbox.script("next: ai-task verify 2");

        sandbox.script("next: ai-task edit 2 --verify 'cat src/login.py'");
        assert_has!(sandbox.line("next: ai-task verify 2").failed(1), "not trusted yet");
        let write = json!({"tool_input": {"file_path": "vendor/a"}});
        assert_has!(sandbox.hook("scope-guard", "next", &write).stdout, r#""deny""#);
    });
}

#[test]
fn gates_vetoes_and_permits_hold() {
    in_each_release(|sandbox, _| {
        // The labels only mirror them.
        let ledger = sandbox.read(".ai/tasks.json");
        sandbox.write(".ai/tasks.json", ledger.replace("\"labels\"", "\"former_labels\""));
        assert_has!(sandbox.line("next: ai-task climb 9").failed(1), "is vetoed");
        sandbox.script("next: ai-task climb 8");

        sandbox.script("ai-task add Ask for an address\nai-task place 13 --parent 6");
        let refusal = sandbox.line("next: ai-task claim 13").failed(1);
        let approve = refusal.split('`').nth(1).unwrap();
        assert_has!(approve, "ai-governor approve ");
        sandbox.script(&format!("you: {approve}\nnext: ai-task claim 13"));

        sandbox.script("rm -r .ai/domains");
        let print = json!({"tool_input": {"command": "cat USER/lab"}});
        assert_has!(sandbox.hook("destructive-bash-guard", "next", &print).stdout, r#""deny""#);
    });
}

#[test]
fn a_session_that_was_cut_off_goes_on_with_its_loop_run() {
    in_each_release(|sandbox, _| {
        // It hears what was found after its last reply, and is not briefed again.
        let told = sandbox.prompt(CUT_OFF, "Go on").context();
        assert_has!(told, "apply_voucher");
        assert_lacks!(told, "Test the login");
        let start =
            |source| sandbox.hook("constraint-reinjector", CUT_OFF, &json!({"source": source}));
        assert_has!(start("resume").context(), "iteration 3 of 10");
        assert_has!(start("compact").context(), "GOAL: sums that refuse words", "Charge sales tax");
        let push = json!({"tool_input": {"command": "git push"}});
        assert_has!(sandbox.hook("destructive-bash-guard", CUT_OFF, &push).stdout, "loop-push");

        sandbox.transcript(CUT_OFF).spend(10);
        let work = "edit BACKLOG.md '/^- .b. H2 /d'; finish H3";
        assert_has!(sandbox.turn(CUT_OFF, work, "Done."), "iteration 4 of 10");
        assert_eq!(spent_and_caps(sandbox), ["0.85 of 25.0", "3.10 of 55.0", "3.10 of 15.0"]);
        sandbox.turn(CUT_OFF, "clean_audit", "Audited.");
        assert_has!(sandbox.converge(CUT_OFF), "[converged]", "H3 (High)", "Cost: $0.85");
        assert_eq!(sandbox.log("loop-runs.jsonl").len(), 2);
    });
}

#[test]
fn the_next_session_writes_the_missing_handoff_and_has_the_accepted_certificate() {
    in_each_release(|sandbox, _| {
        sandbox.hook("constraint-reinjector", "next", &json!({"source": "startup"}));
        sandbox.wait_for_handoffs();
        assert_has!(sandbox.read(".ai/handoff.md"), CUT_OFF, "/ai-loop the sums", "$0.75");
        let brief = sandbox.prompt("next", "Go on").context();
        assert_has!(brief, "Test the login", "GOAL: sums that refuse words");
        sandbox.script("ai-pipeline loop cancel\nedit BACKLOG.md '/^- ... H[23] /d'");
        // Closing the session may have written this doc in a newer form, which is a change to the product.
        sandbox.git(&["checkout", "USAGE.md"]);
        assert_has!(
            sandbox.line("next: ai-pipeline loop start --yes").ok(),
            "closes by the ratchet"
        );
    });
}

#[test]
fn an_orchestrated_run_resumes_without_a_new_session_or_approval() {
    in_each_release(|sandbox, _| {
        sandbox.write("src/fees", "");
        let report = sandbox.line("ai-pipeline orchestrate run 10 --json").json();
        assert_eq!(json!([report["complete"], report["cost_usd"]]), json!([true, 0.5]));
        assert!(!sandbox.exists(sandbox.home.join("calls")));
    });
}

#[test]
fn what_was_sent_or_read_is_not_done_again() {
    in_each_release(|sandbox, files| {
        let collector = Receiver::start(&[]);
        let outbox = files.iter().find(|it| it.to_string_lossy().contains("/otlp-")).unwrap();
        let key = digest::fingerprint(format!("{}/v1/metrics", collector.url));
        fs::rename(outbox, outbox.with_file_name(format!("otlp-{key:016x}.json"))).unwrap();
        let send = |flag| format!("ai-provenance otlp --endpoint {} {flag}", collector.url);
        // Release 1 sent nothing of the session that was cut off.
        sandbox.line(&send("")).ok();
        assert_lacks!(collector.text(), "first", "second");
        assert_has!(sandbox.line(&send("")).ok(), "Nothing new");
        assert_has!(sandbox.line(&send("--all")).ok(), "Sent ");

        let read = sandbox.log("extracted.jsonl")[0]["ref"].as_str().unwrap().to_owned();
        assert_eq!(sandbox.line(&format!("ai-context decision extract {read}")).ok(), "");
        let request = files.iter().find(|it| it.to_string_lossy().contains("/bridge/")).unwrap();
        let answer = format!(
            r#"echo '[{{"problem": "p", "decision": "d"}}]' | ai-context decision add --ref {} --json"#,
            request.file_stem().unwrap().display()
        );
        assert_has!(sandbox.line(&answer).ok(), "src/login.py");
    });
}

/// Those that a command or a session replaces, so that only the answers can vouch for them.
fn is_rewritten(path: &Path) -> bool {
    let names = [
        ".runecho",
        "checkpoint.json",
        "churn-cache.txt",
        "handoff.md",
        "history.db",
        "lasting-copy",
        "profiles.yaml",
        "task-core.md",
        "tasks.json",
    ];
    let is_log = path.extension().is_some_and(|it| it == "jsonl");
    path.iter().any(|part| names.iter().any(|name| part == *name))
        || path.to_string_lossy().contains(USER_STATE) && !is_log
}

#[test]
fn a_change_to_each_store_keeps_the_rest() {
    in_each_release(|sandbox, files| {
        let only_growing = files.iter().filter(|it| !is_rewritten(it));
        let before: Vec<_> = only_growing.map(|it| (it, fs::read(it).unwrap())).collect();
        sandbox.script("ai-task add Refunds --verify 'cat src/rates.py'");
        sandbox.prompt("next", "Add refunds");
        sandbox.script("next: ai-task claim 13");
        sandbox.transcript("next").prompt("Add refunds").spend(10);
        write_core(sandbox, "next", "GOAL: refunds\n");
        sandbox.decide(&json!({"slug": "refunds", "problem": "Who pays the postage?"}));
        sandbox.script(
            "next: ai-task update 13 done
             ai-task add Returns --verify true; ai-task place 14 --domain dev; ai-task climb 14
             ai-task gate open 14 review; ai-task gate veto 14 --reason Late
             ai-governor profile add home
             ai-ir snapshot --label upgraded
             ai-pipeline envelope --session next",
        );
        sandbox.turn("next", "true", "Done.");
        sandbox.end("next");

        let mut lost = answers::lost(sandbox);
        // It counts the new sessions too.
        lost.retain(|loss| !loss.starts_with("ai-ir churn.diffs "));
        assert_eq!(lost, [""; 0]);
        assert_has!(sandbox.line("ai-governor trust").ok(), "Nothing in this project waits");
        assert_has!(sandbox.read("USAGE.md"), "# Usage", "`Cart`", "check_password", "rate_for");
        for (path, old) in before.into_iter().filter(|(path, _)| !path.ends_with("USAGE.md")) {
            let is_kept = fs::read(path).is_ok_and(|new| new.starts_with(&old));
            assert!(is_kept, "{} has lost something", path.display());
        }
    });
}

#[test]
fn each_stored_name_is_in_a_release() {
    let releases = Frozen::releases();
    let stored: Vec<_> =
        releases.iter().flat_map(Frozen::names).map(|it| it.replace("/dot-", "/.") + "/").collect();
    for (source, before_name, folders) in [
        ("layout.rs", ": &str = \"", &["project", "project/.ai", "settings"][..]),
        ("state/catalog.rs", " => \"", &["user-state"]),
        ("state/catalog.rs", "Folder::Top.file(\"", &["user-state"]),
    ] {
        let source = fs::read_to_string(checkout("crates/workspace/src").join(source)).unwrap();
        let names = source.split(before_name).skip(1).filter_map(|it| it.split('"').next());
        // These folders hold files only while they are being written or worked on.
        let names = names.filter(|name| !["", "staging", "jobs"].contains(name));
        // A cache that cannot be read is made again.
        let caches = [
            "classifier-cache.json",
            "lean-module-works.json",
            "lean-offered",
            "missing-models.json",
            "module-works.json",
            "results.db",
            "subscription-limits.json",
        ];
        let names = names.filter(|name| !caches.contains(name));
        let is_stored = |name: &&str| {
            let mut paths = folders.iter().map(|folder| format!("{folder}/{name}/"));
            paths.any(|path| stored.iter().any(|it| it.starts_with(&path)))
        };
        let (known, missing): (Vec<_>, Vec<_>) = names.partition(is_stored);
        assert!(
            missing.is_empty() && !known.is_empty(),
            "no fixture has {missing:?}; see tests/fixtures/release-1/README.md"
        );
    }
}

#[test]
fn a_releases_ledger_has_its_spend_without_the_transcripts() {
    let has_ledger = |release: &Frozen| release.names().any(|name| name.ends_with("spend.db"));
    let releases: Vec<_> = Frozen::releases().into_iter().filter(has_ledger).collect();
    assert!(!releases.is_empty());
    for release in releases {
        let sandbox = stage();
        release.thaw(&sandbox);
        assert_lacks!(
            sandbox.line("ai-session spend --since 2026-01-01 --by session").ok(),
            "mistake"
        );
        sandbox.script("rm -r ~/.claude/projects");
        let spend = sandbox.line("ai-session spend --since 2026-01-01 --by session").ok();
        assert_has!(spend, "Total: $3.00", "first", "second", CUT_OFF);
    }
}

#[test]
fn what_a_release_changed_for_lean_mode_can_be_undone() {
    let has_note = |release: &Frozen| release.names().any(|it| it.ends_with("before-lean.json"));
    let releases: Vec<_> = Frozen::releases().into_iter().filter(has_note).collect();
    assert!(!releases.is_empty());
    for release in releases {
        let sandbox = stage();
        release.thaw(&sandbox);
        assert_has!(sandbox.line("ai-session show first").ok(), "Routing chose another model");
        assert_has!(sandbox.line("ai-session savings --undo").ok(), "- lean.enabled");
        assert_lacks!(sandbox.line("cat ~/.config/runecho/config.yaml").ok(), "lean");
    }
}
