//! The context fills up, and the host compacts it by itself.

use serde_json::json;

use super::rig::Host;
use crate::support::{Reply, assert_has, assert_lacks};

/// `sizes` are in thousands of tokens: below the nudge, past it, and past the compaction.
fn fill_up(model: &str, [low, high, full]: [u64; 3]) {
    let host = Host::installed();
    host.sandbox.set_user_settings("governor.enabled: false");
    host.sandbox.write(
        ".ai/CONTRACT.yaml",
        "title: Add sales tax\nscope: [src/]\nverify: cat src/tax.py\n",
    );
    host.sandbox.run(&["ai-task", "sync"]).ok();
    host.sandbox.run(&["ai-task", "verify", "1"]).failed(1);
    host.sandbox.commit();
    let sized =
        |reply: Reply, size: u64| reply.using(&json!({"cache_read_input_tokens": size * 1000}));
    // The host writes its transcript a moment after each reply.
    let work = |size| sized(Reply::call("Bash", &json!({"command": "sleep 0.5"})), size);
    let core = json!({"file_path": host.sandbox.project.join(".ai/task-core.md"), "content": "GOAL: tax in whole cents"});
    let summary = Reply::say("<summary>Some work was done.</summary>");
    host.api.script(
        "main",
        [
            work(20),
            work(low),
            work(high),
            sized(Reply::call("Write", &core), high),
            work(full),
            summary,
        ],
    );

    let turn =
        host.start(&["--model", model, "--allowedTools", "Bash,Write"]).send("Work on the tax");
    // The first request is small, since after a large one the host compacts later.
    let requests: Vec<_> = turn.requests[1..].iter().map(crate::support::Request::text).collect();
    assert_eq!(requests.len(), 6);
    assert_lacks!(requests[1], "WINDOW_PRESSURE:");
    assert_has!(requests[2], "WINDOW_PRESSURE:");
    assert_eq!(requests[4].matches("WINDOW_PRESSURE:").count(), 1);
    assert_has!(requests[4], "In the summary, keep");
    assert_has!(
        requests[5],
        "Some work was done",
        "TASK CORE (your own note",
        "> GOAL: tax in whole cents"
    );
    assert_has!(requests[5], "> Job: Add sales tax", "TEST_FAILURE_ADVISORY", "No such file");
    assert_eq!(host.sandbox.git_status(), "");
}

#[test]
#[ignore = "needs Claude Code"]
fn a_current_model_is_nudged_before_it_compacts_and_gets_the_job_back() {
    fill_up("sonnet", [325, 335, 370]);
}

#[test]
#[ignore = "needs Claude Code"]
fn a_model_with_a_200k_window_is_too() {
    fill_up("claude-sonnet-4-6", [145, 155, 170]);
}
