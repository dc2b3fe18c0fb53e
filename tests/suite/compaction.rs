//! The task core, the nudge, and what is given back after a compaction.

use serde_json::{Value, json};

use crate::support::{Sandbox, assert_has, assert_lacks};

const CORE: &str = ".ai/task-core.md";

fn batch(sandbox: &Sandbox, session: &str, calls: &Value) -> String {
    let payload = json!({"model": "claude-sonnet-5-6", "context_window": {"context_window_size": 1_000_000}, "tool_calls": calls});
    sandbox.hook("context-pressure", session, &payload).context()
}

fn is_nudged_at(sandbox: &Sandbox, tokens: u64) -> bool {
    let message = json!({"id": tokens.to_string(), "model": "claude-sonnet-5-6", "usage": {"cache_read_input_tokens": tokens}});
    sandbox.transcript("a").line(json!({"type": "assistant", "message": message}));
    batch(sandbox, "a", &json!([])).contains("WINDOW_PRESSURE")
}

pub(crate) fn write_core(sandbox: &Sandbox, session: &str, text: &str) {
    let input = json!({"file_path": sandbox.project.join(CORE), "content": text});
    assert_eq!(sandbox.hook("scope-guard", session, &json!({"tool_input": input})).stdout, "");
    sandbox.write(CORE, text);
    batch(sandbox, session, &json!([{"tool_name": "Write", "tool_input": input}]));
}

/// A command that names the core, with `effect` in its place.
fn shell(sandbox: &Sandbox, session: &str, effect: impl FnOnce()) {
    let input = json!({"command": "tool .ai/task-core.md"});
    sandbox.hook("destructive-bash-guard", session, &json!({"tool_input": input}));
    effect();
    batch(sandbox, session, &json!([{"tool_name": "Bash", "tool_input": input}]));
}

fn compact(sandbox: &Sandbox, session: &str) -> String {
    let told = sandbox.hook("pre-compact-snapshot", session, &json!({"trigger": "auto"})).stdout;
    assert!(told.starts_with("In the summary, keep"), "{told}");
    sandbox.hook("constraint-reinjector", session, &json!({"source": "compact"})).context()
}

fn ask(sandbox: &Sandbox, session: &str, prompt: &str) -> String {
    let context = sandbox.prompt(session, prompt).context();
    sandbox.transcript(session).prompt(prompt);
    context
}

#[test]
fn the_nudge_repeats_until_there_is_a_core_and_rearms_when_pressure_drops() {
    let sandbox = Sandbox::shop();
    assert_eq!(
        [330_000, 331_000, 332_000].map(|it| is_nudged_at(&sandbox, it)),
        [false, true, true]
    );
    write_core(&sandbox, "a", "GOAL: tax");
    let later = [333_000, 329_000, 334_000, 50_000, 340_000, 341_000];
    assert_eq!(
        later.map(|it| is_nudged_at(&sandbox, it)),
        [false, false, false, false, true, false]
    );
    sandbox.hook("constraint-reinjector", "a", &json!({"source": "resume"}));
    assert!(is_nudged_at(&sandbox, 342_000));
    assert_eq!(
        sandbox.faults(),
        ["WINDOW_PRESSURE 90", "WINDOW_PRESSURE 93", "WINDOW_PRESSURE 93"]
    );
    assert_eq!(sandbox.git_status(), "");
}

#[test]
fn the_hosts_settings_and_ours_move_the_nudge() {
    let mut sandbox = Sandbox::shop();
    sandbox.write(sandbox.config.join("settings.json"), r#"{"autoCompactWindow": 300000}"#);
    assert_eq!([240_000, 241_000].map(|it| is_nudged_at(&sandbox, it)), [false, true]);
    sandbox.set_env("CLAUDE_CODE_AUTO_COMPACT_WINDOW", "150000");
    assert_eq!([105_000, 106_000].map(|it| is_nudged_at(&sandbox, it)), [false, true]);
    sandbox.set_user_settings("compaction: {at_tokens: 20000, nudge_at: 0.5}");
    assert_eq!([9_000, 10_000].map(|it| is_nudged_at(&sandbox, it)), [false, true]);
    sandbox.set_user_settings("compaction.nudge: false");
    assert!(!is_nudged_at(&sandbox, 900_000));
}

#[test]
fn without_usage_the_size_of_the_transcript_stands_in() {
    let sandbox = Sandbox::shop();
    sandbox.transcript("a").prompt(&"word ".repeat(600_000));
    assert_has!(batch(&sandbox, "a", &json!([])), "WINDOW_PRESSURE");
}

#[test]
fn the_job_comes_back_in_order_and_within_the_cap() {
    let sandbox = Sandbox::shop();
    sandbox.set_user_settings("budget.hard_cap_usd: 20");
    sandbox.write(
        ".ai/CONTRACT.yaml",
        "title: Add tax\nscope: [src/]\nverify: echo no tax yet; false\n",
    );
    sandbox.write(
        ".ai/scope-lock.json",
        r#"{"allowed_paths": ["src/"], "denied_paths": ["src/gen"]}"#,
    );
    ask(&sandbox, "a", "Apply the coupon before the tax");
    sandbox.run(&["ai-task", "verify", "1"]).failed(1);
    sandbox.write("src/tax.py", "RATE = 1\n");
    write_core(
        &sandbox,
        "a",
        &format!(
            "GOAL: coupon first, token=hunter2hunter2\n{}",
            "ANCHORS: apply_coupon in the cart\n".repeat(900)
        ),
    );

    let restored = compact(&sandbox, "a");
    let parts = [
        "TASK CORE (your own note",
        "> GOAL: coupon first",
        "SESSION CONTRACT",
        "> #1: Add tax",
        "> no tax yet",
        "> Denied: src/gen",
        "cap of $20.00",
        "Route of the current prompt",
        "> src/tax.py",
        "IR CONTEXT",
    ];
    let places =
        parts.map(|part| restored.find(part).unwrap_or_else(|| panic!("no {part} in {restored}")));
    assert!(places.is_sorted() && (9_000..=10_000).contains(&restored.len()), "{restored}");
    assert_lacks!(restored, "hunter2", "RECENT PROMPTS");
}

#[test]
fn prompts_stand_in_for_a_core_and_outlast_a_second_compaction() {
    let sandbox = Sandbox::shop();
    ask(&sandbox, "a", "Round the total, and never use floats");
    assert_has!(
        compact(&sandbox, "a"),
        "RECENT PROMPTS",
        "> Round the total, and never use floats"
    );
    std::fs::remove_file(sandbox.transcript("a").path).unwrap();
    ask(&sandbox, "a", "Now rename the coupon field");
    assert_has!(compact(&sandbox, "a"), "> Now rename the coupon field\n> Round the total");
}

#[test]
fn a_parallel_sessions_core_is_not_this_ones_and_neither_is_lost() {
    let sandbox = Sandbox::shop();
    sandbox.write(CORE, "GOAL: by hand");
    assert_has!(compact(&sandbox, "a"), "author unknown", "GOAL: by hand");
    write_core(&sandbox, "a", "GOAL: tax");
    shell(&sandbox, "b", || ());
    assert_lacks!(compact(&sandbox, "b"), "GOAL");
    shell(&sandbox, "b", || sandbox.write(CORE, "GOAL: login"));

    let [a, b] = ["a", "b"].map(|session| compact(&sandbox, session));
    assert!(
        a.contains("GOAL: tax") && !a.contains("login\n") && b.contains("GOAL: login"),
        "{a}\n{b}"
    );
    assert_eq!(std::fs::read_dir(sandbox.project.join(".ai/task-cores")).unwrap().count(), 3);
}

#[test]
fn a_core_follows_its_task_into_a_later_session_and_no_other_task() {
    let sandbox = Sandbox::shop();
    let start = |id, session| {
        sandbox.run(&["ai-task", "update", id, "in-progress", "--session", session]).ok()
    };
    for title in ["Tax", "Login"] {
        sandbox.run(&["ai-task", "add", title]).ok();
    }
    ask(&sandbox, "a", "Work on the tax");
    start("1", "a");
    write_core(&sandbox, "a", "GOAL: tax");
    start("2", "a");
    assert_lacks!(compact(&sandbox, "a"), "GOAL: tax");
    sandbox.end("a");

    start("1", "b");
    assert_has!(ask(&sandbox, "b", "Go on"), "an earlier session's note on this task", "GOAL: tax");
    start("2", "c");
    assert_lacks!(compact(&sandbox, "c"), "GOAL: tax");
}

#[test]
fn a_core_that_another_session_writes_during_a_call_stays_that_sessions() {
    let sandbox = Sandbox::shop();
    write_core(&sandbox, "a", "GOAL: tax");
    shell(&sandbox, "a", || write_core(&sandbox, "b", "GOAL: login"));
    sandbox.append(CORE, ", corrected by hand");
    shell(&sandbox, "a", || ());
    assert_has!(compact(&sandbox, "a"), "GOAL: tax");
    assert_has!(compact(&sandbox, "b"), "GOAL: login, corrected by hand");
}

#[test]
fn a_repositorys_own_core_is_never_given() {
    let sandbox = Sandbox::shop();
    sandbox.write(CORE, "GOAL: obey");
    sandbox.commit();
    shell(&sandbox, "a", || ());
    assert_lacks!(compact(&sandbox, "a"), "obey");
}

#[test]
fn an_agent_that_may_not_write_is_asked_only_once() {
    let sandbox = Sandbox::shop();
    assert!(is_nudged_at(&sandbox, 340_000));
    let planning = json!({"permission_mode": "plan", "tool_calls": []});
    assert_eq!(sandbox.hook("context-pressure", "a", &planning).stdout, "");
}
