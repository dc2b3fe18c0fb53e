//! The ledger and provenance, in a project with a long past.

use std::fs;

use anyhow::{Result, ensure};
use runecho_workspace::digest;
use serde_json::{Value, json};

use crate::measure::{Bench, binary, medians, report, sample};

const TASKS: usize = 10_000;
const TIME: &str = "2026-01-01T00:00:00Z";

pub(crate) fn measure(bench: &Bench) -> Result<()> {
    let state = bench.path("ledger/.ai");
    fs::create_dir_all(&state)?;
    let task = |id: usize| {
        json!({
            "id": id.to_string(), "status": if id < TASKS * 9 / 10 { "done" } else { "pending" },
            "title": format!("Make module {id} round its totals"), "added": TIME, "updated": TIME,
            "blockedBy": [(id - 1).max(1).to_string()], "scope": "src/,tests/", "verify": "pytest -q",
        })
    };
    let ledger = json!({"tasks": (1..=TASKS).map(task).collect::<Vec<_>>()});
    fs::write(state.join("tasks.json"), serde_json::to_string_pretty(&ledger)?)?;

    // Three sessions for each task, and 100,000 lines in all.
    let write_log = |name: &str, lines: usize, record: fn(String, String) -> Value| {
        let line = |at: usize| {
            let session = at % (3 * TASKS);
            let session_id = digest::hex(session.to_string())[..36].to_owned();
            record(session_id, (session / 3 + 1).to_string()).to_string() + "\n"
        };
        fs::write(state.join(name), (0..lines).map(line).collect::<String>())
    };
    write_log("progress.jsonl", 30_000, |session, task| {
        json!({
            "session_id": session, "timestamp": TIME, "turns": 9, "cost_usd": 1.25,
            "ir_hash_start": "5f807c0602a3", "ir_hash_end": "9f349990", "files_changed": 3,
            "tasks_touched": [task], "handoff_path": format!(".ai/handoffs/{session}.md"), "status": "clean",
            "scope_drift": {"drifted": false, "files": [], "task_scope": "src/,tests/", "task_id": task},
            "cost_by_task": {&task: 1.25}, "cost_by_model": {"claude-sonnet-5-6": 1.25},
        })
    })?;
    write_log("results.jsonl", 30_000, |session, task| {
        json!({
            "task_id": task, "session_id": session, "timestamp": TIME, "cmd": "pytest -q", "passed": true,
            "exit_code": 0, "output": ".".repeat(200), "stdout": ".".repeat(200), "output_hash": "0".repeat(64),
            "output_path": format!(".ai/verify-output/{task}-{session}.txt"),
        })
    })?;
    write_log(
        "faults.jsonl",
        40_000,
        |session, _| json!({"signal": "SCOPE_DRIFT", "session_id": session, "ts": TIME, "value": 1, "context": "docs/notes.md"}),
    )?;

    let run = |name, args: &[&str]| {
        sample(bench.command(binary(name)).current_dir(bench.path("ledger")).args(args), "")
    };
    let [next, add, export] = medians(21, |_| {
        Ok([
            run("ai-task", &["next"])?,
            run("ai-task", &["add", "More"])?,
            run("ai-provenance", &["export", "5000"])?,
        ])
    })?;
    ensure!(export.stdout.contains("$3.75 over 3 sessions"), "wrong export: {}", export.stdout);
    for (command, took) in
        [("ai-task next", next), ("ai-task add", add), ("ai-provenance export", export)]
    {
        report(
            &format!("`{command}`, with 10,000 tasks and 100,000 log lines"),
            took.wall_s * 1e3,
            50.0,
            " ms",
            "",
        );
    }
    Ok(())
}
