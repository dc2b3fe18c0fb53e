//! `ai-session search` and `show`.

use serde_json::json;

use crate::support::{Sandbox, assert_has, assert_lacks, run};

fn archive(sandbox: &Sandbox, id: &str, intent: &str, note: &str) {
    let front = format!(
        "session_id: {id}\nended_at: \"2026-03-04T10:00:00Z\"\nnext_session_intent: {intent}"
    );
    sandbox
        .write(format!(".ai/handoffs/{id}.md"), format!("---\n{front}\n---\n## Notes\n{note}\n"));
}

fn ids(sandbox: &Sandbox, query: &str) -> Vec<String> {
    let hits = sandbox.run(&["ai-session", "search", "--json", "--", query]).json();
    hits.as_array().unwrap().iter().map(|hit| hit["id"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn a_real_session_is_found_once_with_its_task_and_outcome_and_replayed() {
    let sandbox = Sandbox::shop();
    sandbox.run(&["ai-task", "add", "Tax", "--verify=false"]).ok();
    sandbox.work("session-one", || {
        sandbox.write("src/tax.py", "");
        sandbox.transcript("session-one").prompt("Stop rounding the invoices twice");
    });
    let found = sandbox.run(&["ai-session", "search", "invoice", "rounded"]).ok();
    assert_has!(
        found,
        "session session-one · task #1 Tax · verify failed",
        "**rounding** the **invoices**"
    );
    assert_eq!(ids(&sandbox, "invoice"), ["session-one"]);
    assert_has!(
        sandbox.run(&["ai-session", "show", "session-o"]).ok(),
        "# Session Handoff",
        "twice"
    );
    assert_has!(
        sandbox.run(&["ai-session", "show", "../x"]).failed(1),
        "this project has no session"
    );
}

#[test]
fn hits_are_ranked_and_follow_the_files() {
    let sandbox = Sandbox::shop();
    archive(
        &sandbox,
        "a1",
        "Tidy up",
        "The cache came up in passing, among many other things that were said.",
    );
    archive(&sandbox, "a2", "Mend the cache", "The cache loses entries. password=hunter2hunter2");
    let draft = json!([{"slug": "lru", "problem": "Which eviction?", "decision": "Least recently used", "affected_files": ["src/**"]}]);
    sandbox.run(&["ai-context", "decision", "init"]).ok();
    run(sandbox.command("ai-context").args(["decision", "add", "--stdin"]), draft.to_string()).ok();

    assert_eq!(ids(&sandbox, "cache"), ["a2", "a1"]);
    assert_eq!(ids(&sandbox, "why does the cache lose entries")[0], "a2");
    assert_has!(
        sandbox.run(&["ai-session", "search", "eviction"]).ok(),
        "decision d-",
        "active",
        "Least recently used"
    );
    assert_lacks!(sandbox.run(&["ai-session", "search", "password"]).ok(), "hunter2");
    assert_has!(sandbox.run(&["ai-session", "show", "a"]).failed(1), "2 sessions");

    archive(&sandbox, "a1", "Tidy up", "Nothing else.");
    std::fs::remove_file(sandbox.project.join(".ai/handoffs/a2.md")).unwrap();
    assert!(ids(&sandbox, "cache").is_empty());
    for index in std::fs::read_dir(sandbox.config.join("hooks/.governor-state/projects")).unwrap() {
        sandbox.write(index.unwrap().path(), "damaged ".repeat(999));
    }
    assert_eq!(ids(&sandbox, "tidy"), ["a1"]);
}

#[test]
fn any_text_is_a_query() {
    let sandbox = Sandbox::shop();
    assert!(ids(&sandbox, "anything").is_empty() && !sandbox.exists(".ai"));
    archive(&sandbox, "a", "Fix auth-flow", "Le café NOT ready: a->b, 支払いの丸め, --force");
    for query in [
        "auth-flow",
        "NOT",
        "cafe",
        "\"auth flow",
        "title:auth*",
        "NEAR(auth",
        "->",
        "丸め",
        "--force",
        "'; DROP auth",
    ] {
        assert_eq!(ids(&sandbox, query), ["a"], "{query}");
    }
    for query in ["", "\"", "*", "^ ()", &"zz ".repeat(5000)] {
        assert!(ids(&sandbox, query).is_empty(), "{query}");
    }
}
