//! Writing, merging and validating handoffs.

use std::fs::File;
use std::time::{Duration, SystemTime};

use serde_json::json;

use crate::support::{Reply, Sandbox, ScriptedApi, assert_has, assert_lacks, checkout, run};

const HANDOFF: &str = ".ai/handoff.md";

/// Plays a whole session with one request, and returns the current handoff.
fn work(sandbox: &Sandbox, session: &str, request: &str) -> String {
    sandbox.transcript(session).prompt(request).reply(&format!("Done in {session}."));
    sandbox.end(session)
}

/// Edits the handoff as a person does between sessions.
fn edit_earlier(sandbox: &Sandbox, change: impl Fn(String) -> String) {
    sandbox.write(HANDOFF, change(sandbox.read(HANDOFF)));
    let earlier = SystemTime::now() - Duration::from_mins(1);
    for entry in std::fs::read_dir(sandbox.project.join(".ai/handoffs")).unwrap() {
        File::open(entry.unwrap().path()).unwrap().set_modified(earlier).unwrap();
    }
    File::open(sandbox.project.join(HANDOFF)).unwrap().set_modified(earlier).unwrap();
}

#[test]
fn a_captured_session_gives_its_facts() {
    let sandbox = Sandbox::shop();
    let captured = checkout(
        "tests/fixtures/claude-code/transcripts/basic/c622430f-0c62-42d0-b5b3-f71da7d82e89.jsonl",
    );
    sandbox.write(sandbox.transcript("a").path, sandbox.read(captured));
    assert_has!(sandbox.run(&["ai-session", "--session=a"]).ok(), "2 turns, ~$0.09, 113k tokens");
    let handoff = sandbox.read(HANDOFF);
    assert_eq!(handoff, sandbox.read(".ai/handoffs/a.md"));

    let today = &handoff.split_once("ended_at: \"").unwrap().1[..10];
    let lasting =
        handoff.lines().filter(|line| !line.starts_with("ended_at") && !line.starts_with("<!--"));
    insta::assert_snapshot!(lasting.collect::<Vec<_>>().join("\n").replace(today, "TODAY"), @r#"
    ---
    session_id: "a"
    ir_hash: "1df30b0c"
    status: clean
    tasks_touched: []
    files_changed: ["/home/dev/project/greet.py"]
    next_session_intent: "None: the last job looks finished, and no open step was found. Ask the user what is next."
    git_branch: "main"
    ---

    # Session Handoff
    **Date:** TODAY | **Turns:** 2 | **Duration:** 0s | **Cost:** $0.09
    **Model:** claude-sonnet-5-6 | **Tokens:** 45 in / 617 out / 112k cache

    ## Job
    - Main request (done): Add a greet function
    - Later request (done): Make it say hello

    ## Files Changed
    - /home/dev/project/greet.py (created)

    ## Commands Run
    - ls
    - test -f test_greet.py (failed: condition is false)

    ## Last Prompts
    - Add a greet function
    - Make it say hello

    ## Accomplished
    - Reply to the main request: There are no tests.
    - Last reply: Changed.

    ## Next Steps
    - (none recorded)
    "#);
    sandbox.run(&["ai-session", "validate"]).ok();
}

#[test]
fn next_steps_come_from_the_to_do_list_the_reply_and_a_failing_check() {
    let sandbox = Sandbox::shop();
    let todos = json!({"todos": [
        {"content": "Parse", "status": "completed"},
        {"content": "Validate", "status": "in_progress"},
        {"content": "Document", "status": "pending"},
    ]});
    let transcript = sandbox.transcript("a");
    transcript.prompt("Import CSV files").call("TodoWrite", &todos, None);
    transcript.call("Edit", &json!({"file_path": "/refused.py"}), Some("Permission denied"));
    transcript.call("Bash", &json!({"command": "TOKEN=abc pytest"}), None);
    transcript.call("Bash", &json!({"command": "TOKEN=abc pytest"}), Some("Exit code 1\nFAILED"));
    transcript.subagent("x").call(
        "Edit",
        &json!({"file_path": sandbox.project.join("src/cart.py")}),
        None,
    );
    transcript
        .reply("Still open:\n- Handle a BOM")
        .prompt("<command-name>/cost</command-name>")
        .prompt("thanks")
        .reply("Bye");
    assert_has!(
        sandbox.end("a"),
        "next_session_intent: \"Validate (job: Import CSV files)\"",
        "**Turns:** 2 ",
        "## Files Changed\n- src/cart.py (edited)\n\n",
        "- TOKEN=[redacted] pytest (2 runs, the last failed: exit 1)",
        "## Next Steps\n- Document\n- Handle a BOM\n- Fix the failing `TOKEN=[redacted] pytest`\n",
    );
}

#[test]
fn what_the_agent_wrote_is_merged_and_a_second_run_changes_nothing() {
    let sandbox = Sandbox::shop();
    sandbox.transcript("a").prompt("Add coupons").reply("Done.");
    sandbox.write(
        HANDOFF,
        "---\r\nir_hash: 00000000\r\nnext_session_intent: Next: stack two coupons\r\n---\r\n# Session Handoff\r\n\
         ## Next Steps\r\n1. Ask about rounding\r\n\r\n## Dead Ends\r\n```\r\n## floats\r\n\r\n```\r\n",
    );
    let handoff = sandbox.end("a");
    assert_has!(
        handoff,
        "next_session_intent: \"Next: stack two coupons\"",
        "## Next Steps\n1. Ask about rounding\n",
        "## Dead Ends\n```\n## floats\n\n```\n",
        "- Last reply: Done.",
    );
    sandbox.run(&["ai-session", "validate"]).ok();
    let timeless = |text: &str| {
        text.lines().filter(|it| !it.starts_with("ended_at")).collect::<Vec<_>>().join("\n")
    };
    assert_eq!(timeless(&sandbox.end("a")), timeless(&handoff));
}

#[test]
fn a_persons_notes_outlive_sessions_and_a_sessions_account_is_archived() {
    let sandbox = Sandbox::shop();
    work(&sandbox, "a", "First job");
    edit_earlier(&sandbox, |text| {
        let text = text.replace("## Next Steps\n", "## Next Steps\n- Call the bank\n");
        text.replace("next_session_intent: \"", "owner: payments\nnext_session_intent: \"Mine! ")
            + "Never touch tax.py\n"
    });

    let second = work(&sandbox, "b", "Second job");
    assert_has!(second, "Call the bank", "## Notes\nNever touch tax.py", "owner: \"payments\"");
    assert_lacks!(second, "First job", "Done in a", "Mine!");
    assert_has!(sandbox.read(".ai/handoffs/a.md"), "First job", "Mine!");

    let third = work(&sandbox, "c", "Third job");
    assert_has!(third, "Never touch tax.py", "owner: \"payments\"");
    assert_lacks!(third, "Call the bank");
    assert_has!(sandbox.read(".ai/handoffs/b.md"), "Call the bank");

    edit_earlier(&sandbox, |text| text.replace("Never touch tax.py\n", ""));
    assert_lacks!(work(&sandbox, "d", "Fourth job"), "tax.py");
}

#[test]
fn the_go_releases_handoff_is_archived_whole() {
    let sandbox = Sandbox::shop();
    sandbox.add_go_release_state();
    sandbox.append(HANDOFF, "- Staging is down\n");
    let old = sandbox.read(HANDOFF);
    let new = work(&sandbox, "a", "New job");
    assert_has!(new, "## Notes\n- Staging is down\n", "): New job");
    assert_lacks!(new, "factual-only", "pytest", "Generated by", "Review changes");
    assert_eq!(sandbox.read(".ai/handoffs/22222222-2222-4222-8222-222222222222.md"), old);
}

#[test]
fn an_empty_session_replaces_nothing() {
    let sandbox = Sandbox::shop();
    let real = work(&sandbox, "a", "Real job");
    assert_eq!(work(&sandbox, "b", "hello"), real);
    sandbox.transcript("c").prompt("<command-name>/model</command-name>");
    assert_eq!(sandbox.end("c"), real);
    assert_eq!(sandbox.end("never-started"), real);
    assert!(sandbox.exists(".ai/handoffs/b.md") && !sandbox.exists(".ai/handoffs/c.md"));
}

#[test]
fn an_unreadable_handoff_is_reported_and_left_alone() {
    let sandbox = Sandbox::shop();
    sandbox.write(HANDOFF, b"notes\ncaf\xe9");
    assert_has!(sandbox.prompt("a", "coupon").notice(), "handoff.md: line 2");
    work(&sandbox, "a", "Job");
    assert_eq!(std::fs::read(sandbox.project.join(HANDOFF)).unwrap(), b"notes\ncaf\xe9");
    assert_has!(sandbox.read(".ai/handoffs/a.md"), "Job");
}

#[test]
fn the_next_start_closes_killed_sessions_but_not_running_ones() {
    let mut sandbox = Sandbox::shop();
    sandbox.prompt("running", "Other window");
    sandbox.transcript("running").prompt("Other window");
    // No system hands out a process id this high.
    sandbox.set_env("CLAUDE_PID", i32::MAX.to_string());
    sandbox.prompt("killed", "Lost job");
    sandbox.transcript("killed").prompt("Lost job");

    assert_has!(sandbox.prompt("next", "hello").context(), "this request: Lost job");
    assert!(!sandbox.exists(".ai/handoffs/running.md"));
}

#[test]
fn a_session_killed_long_ago_does_not_replace_a_newer_handoff() {
    let mut sandbox = Sandbox::shop();
    sandbox.set_env("CLAUDE_PID", i32::MAX.to_string());
    begin(&sandbox, "old", "Old job");
    std::thread::sleep(Duration::from_secs(1));
    sandbox.transcript("new").prompt("New job");
    run(&mut sandbox.command("ai-session-end"), r#"{"session_id": "new"}"#).ok();
    let newer = sandbox.read(HANDOFF);

    sandbox.hook("constraint-reinjector", "next", &json!({"source": "startup"}));
    sandbox.wait_for_handoffs();
    assert_eq!(sandbox.read(HANDOFF), newer);
    assert_has!(sandbox.read(".ai/handoffs/old.md"), "Old job");
}

#[test]
fn without_a_transcript_the_checkpoint_serves() {
    let sandbox = Sandbox::shop();
    assert_has!(
        sandbox.run(&["ai-session", "--session", "a"]).failed(1),
        "no transcript of session a"
    );
    sandbox.hook(
        "stop-checkpoint",
        "a",
        &json!({"last_assistant_message": "Half of the cart is done."}),
    );
    let payload = json!({"session_id": "a", "cwd": sandbox.project, "reason": "other"}).to_string();
    run(&mut sandbox.command("ai-session-end"), payload).ok();
    assert_has!(sandbox.read(HANDOFF), "Continue from the last reply: Half of the cart is done.");
    sandbox.run(&["ai-session", "validate"]).ok();

    assert_has!(
        sandbox.run(&["ai-session", "--out=copy.md"]).failed(1),
        "written from the checkpoint"
    );
    assert_has!(sandbox.read("copy.md"), "Half of the cart");
}

#[test]
fn validate_names_each_fault() {
    let sandbox = Sandbox::new();
    let validate = || sandbox.run(&["ai-session", "validate"]);
    assert_has!(validate().failed(2), "does not exist");
    sandbox.add_go_release_state();
    validate().ok();

    let valid = sandbox.read(HANDOFF);
    for (old, new, code, complaint) in [
        ("405100f4", "405100f5", 1, "`ir_hash` is stale"),
        ("status: clean\n", "", 1, "no `status`"),
        ("## Next Steps", "## Later", 1, "`## Next Steps` is missing"),
        ("# Session Handoff", "", 1, "title"),
        ("tasks_touched: []", "tasks_touched: [1, \"2\", 99]", 1, "task 99"),
        ("---\n", "", 2, "no front matter"),
    ] {
        sandbox.write(HANDOFF, valid.replace(old, new));
        let output = validate().failed(code);
        assert_has!(output, complaint);
        assert_eq!(output.lines().count(), 1, "{output}");
    }
}

/// The agent writes the whole file, as the governor's last level asks, and stops.
fn agent_writes(sandbox: &Sandbox, session: &str, text: &str) {
    // The file system's clock may be a tick behind the prompt's.
    std::thread::sleep(Duration::from_millis(20));
    sandbox.write(HANDOFF, text);
    sandbox.transcript(session).call(
        "Write",
        &json!({"file_path": sandbox.project.join(HANDOFF)}),
        None,
    );
    sandbox.hook("stop-checkpoint", session, &json!({}));
    Sandbox::wait_until("it is adopted", || {
        sandbox.read(HANDOFF).contains(&format!("session_id: \"{session}\""))
    });
}

fn begin(sandbox: &Sandbox, session: &str, request: &str) -> String {
    let brief = sandbox.prompt(session, request).context();
    sandbox.transcript(session).prompt(request);
    brief
}

#[test]
fn an_agents_handoff_stays_its_own_and_spares_the_users_notes() {
    let sandbox = Sandbox::shop();
    work(&sandbox, "first", "First job");
    edit_earlier(&sandbox, |text| text + "- Keep the old API\n```\nv1\n```\n");
    begin(&sandbox, "a", "Long job");
    agent_writes(
        &sandbox,
        "a",
        "## Next Steps\n1. Port the export\n## Notes\n- Keep the old API\n```\nv2\n```\n",
    );
    let handoff = sandbox.read(HANDOFF);
    assert_has!(
        handoff,
        "intent: \"Port the export\"",
        "- Keep the old API\n```\nv1\n```\n```\nv2\n```"
    );
    assert_lacks!(handoff, "looks finished");

    // The user opens a fresh session and closes the old window only afterwards.
    std::thread::sleep(Duration::from_secs(1));
    assert_has!(begin(&sandbox, "b", "Port it all"), "> Port the export");
    sandbox.hook("session-end", "b", &json!({}));
    Sandbox::wait_until("it is written", || sandbox.read(HANDOFF).contains("Port it all"));
    let last = sandbox.end("a");
    assert_has!(last, "this request: Port it all", "Keep the old API");
    assert_lacks!(last, "Port the export");
    assert_has!(sandbox.read(".ai/handoffs/a.md"), "Port the export");
}

#[test]
fn an_edit_during_a_session_leaves_the_earlier_archive_alone() {
    let sandbox = Sandbox::shop();
    let first = work(&sandbox, "a", "First job");
    begin(&sandbox, "b", "Second job");
    sandbox.write(
        HANDOFF,
        first
            .replace("Last reply: Done in a.", "Built the export")
            .replace("status: clean", "status: clean # ask first"),
    );
    assert_has!(sandbox.end("b"), "- Built the export", "## Notes\nask first");
    assert_eq!(sandbox.read(".ai/handoffs/a.md"), first);
}

#[test]
fn a_resumed_session_does_not_bring_back_a_deleted_note() {
    let sandbox = Sandbox::shop();
    sandbox.write(HANDOFF, "Old note");
    work(&sandbox, "a", "First job");
    work(&sandbox, "b", "Second job");
    edit_earlier(&sandbox, |text| text.replace("Old note", "New note"));
    std::thread::sleep(Duration::from_secs(1));
    let resumed = work(&sandbox, "a", "Third job");
    assert_has!(resumed, "Third job", "New note");
    assert_lacks!(resumed, "Old note");
}

#[test]
fn saying_continue_keeps_the_job() {
    let sandbox = Sandbox::shop();
    sandbox.transcript("a").prompt("Migrate the orders table").reply("Next: copy the rows");
    sandbox.end("a");
    begin(&sandbox, "b", "continue");
    sandbox.transcript("b").call(
        "Bash",
        &json!({"command": "grep -r old tests/"}),
        Some("Exit code 1"),
    );
    assert_has!(
        sandbox.end("b"),
        "session_id: \"b\"",
        "intent: \"copy the rows (job: Migrate the orders table)\""
    );
}

#[test]
fn a_handoff_that_failed_is_mentioned_and_tried_again() {
    let sandbox = Sandbox::shop();
    sandbox.write(".ai/handoffs", "a file in the folder's way");
    sandbox.transcript("a").prompt("Lost job");
    run(&mut sandbox.command("ai-session-end"), r#"{"session_id": "a"}"#).ok();
    assert_has!(sandbox.prompt("b", "hello").notice(), "not written yet", ".ai/handoffs");
    std::fs::remove_file(sandbox.project.join(".ai/handoffs")).unwrap();
    assert_has!(sandbox.prompt("c", "hello").context(), "this request: Lost job");
}

fn with_key() -> (Sandbox, ScriptedApi) {
    let (mut sandbox, api) = (Sandbox::shop(), ScriptedApi::start());
    sandbox.set_env("RUNECHO_CLASSIFIER_KEY", "dummy");
    sandbox.set_env("RUNECHO_API_URL", &api.url);
    (sandbox, api)
}

#[test]
fn with_a_key_haiku_adds_the_narrative() {
    let (sandbox, api) = with_key();
    let story = "```json\n{\"intent\": \"Test the login\", \"decisions\": [\"Use cents\"]}\n```";
    api.script("side", [Reply::error(529), Reply::say(story)]);
    let handoff = work(&sandbox, "a", "Log in with PASSWORD=hunter2");
    assert_has!(
        handoff,
        "intent: \"Test the login\"",
        "## Decisions\n- Use cents",
        "Done in a.",
        "narrative_cost_usd: 0.000015"
    );

    let request = &api.requests("side")[1];
    assert_eq!(
        (&*request.headers["x-api-key"], &*request.headers["anthropic-version"]),
        ("dummy", "2023-06-01")
    );
    assert_eq!(request.body["model"], "claude-haiku-5-5");
    assert_has!(request.text(), "Log in with");
    assert_lacks!(request.text(), "hunter2");
}

#[test]
fn a_failed_narrative_leaves_the_facts_and_a_fault() {
    let (sandbox, api) = with_key();
    let replies =
        [Reply::error(401), Reply::say("{\"intent\": \"Cut\"}").truncated(), Reply::say("Sorry")];
    for (session, reply) in ["a", "b", "c"].into_iter().zip(replies) {
        api.script("side", [reply]);
        assert_has!(work(&sandbox, session, "Job"), "): Job", &format!("Done in {session}"));
    }
    assert_eq!(sandbox.faults(), ["HOOK_FAILURE 1"; 3]);
}
