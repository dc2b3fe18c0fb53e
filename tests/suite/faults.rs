//! A full disk, a read-only project and a wrong clock, one at a time. `soak` has them all at once.

use std::fs::{self, File};
use std::time::{Duration, SystemTime};

use serde_json::json;

use crate::support::{Ran, Sandbox, Transcript, assert_has, run};

fn hook_with_room_for(sandbox: &Sandbox, bytes: u64, name: &str, session: &str) -> Ran {
    let payload = json!({"session_id": session, "transcript_path": sandbox.transcript(session).path,
                         "prompt": "Go on"});
    run(
        sandbox.command_with_room_for(bytes, "ai-governor").args(["hook", name]),
        payload.to_string(),
    )
}

/// A session whose host has gone without a word.
fn with_unclosed_session() -> Sandbox {
    let mut sandbox = Sandbox::shop();
    sandbox.set_env("CLAUDE_PID", i32::MAX.to_string());
    sandbox.transcript("a").prompt("Add coupons").reply("Done.");
    sandbox.prompt("a", "Add coupons");
    sandbox
}

fn close_with_room_for(sandbox: &Sandbox, bytes: u64) {
    let job = sandbox.queue_job("close-session", "a");
    run(sandbox.command_with_room_for(bytes, "ai-session-end").arg(job), "").ok();
}

#[test]
fn a_first_hook_on_a_full_disk_leaves_git_status_clean() {
    let sandbox = Sandbox::shop();
    hook_with_room_for(&sandbox, 0, "stop-checkpoint", "a").ok();
    assert_eq!(sandbox.git_status(), "");
    sandbox.hook("stop-checkpoint", "a", &json!({}));
    assert_eq!(sandbox.git_status(), "");
}

#[test]
fn a_handoff_waits_for_room_however_often_it_is_tried() {
    let sandbox = with_unclosed_session();
    sandbox.write(".ai/handoff.md", format!("## Notes\n{}", "- A long note\n".repeat(999)));
    for _ in 0..9 {
        close_with_room_for(&sandbox, 8192);
    }
    sandbox.run(&["ai-session-end", &sandbox.queue_job("close-session", "a")]).ok();
    assert_has!(sandbox.read(".ai/handoffs/a.md"), "Add coupons");
}

#[test]
fn a_record_that_found_no_room_is_written_later() {
    let sandbox = with_unclosed_session();
    sandbox.write(".ai/progress.jsonl", "{\"session_id\":\"old\"}\n".repeat(999));
    close_with_room_for(&sandbox, 8192);
    assert!(sandbox.exists(".ai/handoffs/a.md"));
    sandbox.run(&["ai-session-end", &sandbox.queue_job("close-session", "a")]).ok();
    assert_eq!(sandbox.log("progress.jsonl").pop().unwrap()["session_id"], "a");
}

#[test]
fn a_start_says_why_a_handoff_cannot_be_written() {
    let sandbox = with_unclosed_session();
    Sandbox::wait_until("the start is stored", || {
        sandbox.run(&["ai-ir", "log"]).ok().contains(" a ")
    });
    fs::remove_dir_all(sandbox.project.join(".ai/.runecho")).unwrap();
    sandbox.write(".ai/.runecho", "a file in the folder's way");
    let marker = sandbox.user_state().join("open/a.json");
    let before = sandbox.read(&marker);
    let notice = sandbox.hook("constraint-reinjector", "b", &json!({})).notice();
    assert_has!(notice, "not written yet", ".runecho");
    assert_eq!(sandbox.read(&marker), before);
}

#[test]
fn a_sessions_state_that_cannot_grow_stays_whole() {
    let sandbox = with_unclosed_session();
    let state = sandbox.user_state().join("sessions/a.json");
    let room = (sandbox.read(&state).len() as u64).next_multiple_of(512);
    for _ in 0..60 {
        sandbox.transcript("a").spend(1);
    }
    assert_has!(hook_with_room_for(&sandbox, room, "stop-checkpoint", "a").notice(), "too large");
    assert_eq!(sandbox.read_json(&state)["submitted_prompts"], 1);
}

#[test]
fn a_task_that_is_stored_is_not_reported_as_failed() {
    let sandbox = Sandbox::shop();
    sandbox.write(".ai/.runecho/last-task-id/in-the-way", "");
    assert_has!(sandbox.run(&["ai-task", "add", "Charge tax"]).ok(), "#1");
}

#[test]
fn a_handoff_from_a_clock_that_was_ahead_is_replaced() {
    let sandbox = Sandbox::shop();
    sandbox.transcript("a").prompt("Old job");
    let handoff = sandbox.end("a");
    sandbox.write(".ai/handoff.md", handoff.replace("ended_at: \"20", "ended_at: \"29"));
    sandbox.transcript("b").prompt("New job");
    assert_has!(sandbox.end("b"), "): New job");
}

#[test]
fn a_clock_that_jumps_ahead_sweeps_no_waiting_session_away() {
    let sandbox = with_unclosed_session();
    let marker = sandbox.user_state().join("open/a.json");
    let long_ago = SystemTime::now() - Duration::from_hours(24 * 400);
    File::open(&marker).unwrap().set_modified(long_ago).unwrap();
    sandbox.transcript("b").prompt("Another job");
    run(&mut sandbox.command("ai-session-end"), r#"{"session_id": "b"}"#).ok();
    assert!(marker.exists());
}

#[test]
fn a_session_that_goes_on_while_it_is_taken_for_over_is_closed_again() {
    let mut sandbox = Sandbox::shop();
    sandbox.set_env("CLAUDE_PID", i32::MAX.to_string());
    let transcript = Transcript::at(sandbox.project.join("a.jsonl"));
    transcript.prompt("Add coupons");
    // The worker runs this after it has read the transcript.
    sandbox.run(&["ai-task", "add", "Charge tax", "--verify=echo >> a.jsonl"]).ok();
    sandbox.hook(
        "session-governor",
        "a",
        &json!({"prompt": "Go", "transcript_path": transcript.path}),
    );
    sandbox.run(&["ai-task", "update", "1", "in-progress", "--session=a"]).ok();
    sandbox.write("src/tax.py", "RATE = 1\n");
    sandbox.run(&["ai-session-end", &sandbox.queue_job("close-session", "a")]).ok();
    assert_eq!(sandbox.read_json(sandbox.user_state().join("open/a.json"))["stage"], "unsaved");
}

#[test]
fn a_session_without_a_handoff_sweeps_too() {
    let sandbox = Sandbox::shop();
    sandbox.set_user_settings("handoff.enabled: false");
    sandbox.write(".ai/.runecho/.tmp-killed", "half");
    sandbox.end("a");
    assert!(!sandbox.exists(".ai/.runecho/.tmp-killed"));
}

#[test]
fn the_name_of_swept_output_is_not_given_to_another_run() {
    let sandbox = Sandbox::shop();
    sandbox.run(&["ai-task", "add", "Charge tax", "--verify=echo $$"]).ok();
    let verify = || sandbox.run(&["ai-task", "verify", "1", "--json"]).json()["output_path"].take();
    let first = verify();
    fs::remove_file(sandbox.project.join(first.as_str().unwrap())).unwrap();
    assert_ne!(verify(), first);
}

#[test]
fn a_hook_that_always_fails_does_not_fill_the_fault_log() {
    let sandbox = Sandbox::shop();
    for session in [["a"; 25].as_slice(), &["b"]].concat() {
        let mut hook = sandbox.command("ai-governor");
        run(hook.args(["hook", "stop-checkpoint"]).env("CLAUDE_SESSION_ID", session), "{").ok();
    }
    assert_eq!(sandbox.faults().iter().filter(|it| it.starts_with("HOOK_FAILED")).count(), 21);
    assert_eq!(sandbox.log("hooks.jsonl").len(), 26);
}
