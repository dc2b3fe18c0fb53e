//! The dashboard's pages, in a project with a long past.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use jiff::{Timestamp, ToSpan};
use runecho_workspace::digest;
use serde_json::{Value, json};

use crate::measure::{Bench, Sample, binary, medians, report, sample};

const SESSIONS: usize = 10_000;
const TASKS: usize = 1000;
const DECISIONS: usize = 1000;
const SNAPSHOTS: usize = 20;
const HANDOFF: &str = include_str!("../fixtures/go-release/handoff.md");

pub(crate) fn measure(bench: &Bench) -> Result<()> {
    let root = &bench.path("charted");
    write_sessions(root)?;
    write_the_rest(bench, root)?;
    let mut serve = bench.command(binary("ai-provenance"));
    serve
        .current_dir(root)
        .args(["serve", "--port", "0"])
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    let mut server = serve.spawn()?;
    let measured = measure_pages(&mut server);
    server.kill().and_then(|()| server.wait())?;
    measured
}

fn measure_pages(server: &mut Child) -> Result<()> {
    let url = BufReader::new(server.stdout.take().context("no stdout")?)
        .lines()
        .next()
        .context("no address")??;
    let client = ureq::Agent::config_builder().proxy(None).build().new_agent();
    let session = format!("sessions?id={}", session_id(SESSIONS / 2));
    for (name, path, expected) in [
        ("overview", "?days=90", "Spend by day"),
        ("tasks", "tasks", "of 1000"),
        ("one task", "tasks?id=500", "10 sessions"),
        ("sessions", "sessions?page=200", "of 10000"),
        ("one session", &session, "Round the totals"),
        ("search", "sessions?q=rounding+totals", "<mark>"),
        ("guards", "guards", "Busiest rules"),
        ("churn", "churn", "Hot symbols"),
        ("decisions", "decisions", "of 1000"),
        ("loop runs", "loops", "of 10000"),
    ] {
        let load = || {
            let started = Instant::now();
            let page = client.get(format!("{url}{path}")).call()?.into_body().read_to_string()?;
            let wall_s = started.elapsed().as_secs_f64();
            ensure!(page.contains(expected), "the page of {name} lacks `{expected}`");
            Ok(Sample { wall_s, ..Sample::default() })
        };
        let first = format!("the first request: {:.0} ms", load()?.wall_s * 1e3);
        let [took] = medians(11, |_| Ok([load()?]))?;
        report(
            &format!("Dashboard with 10,000 sessions: {name}"),
            took.wall_s * 1e3,
            200.0,
            " ms",
            &first,
        );
    }
    Ok(())
}

fn session_id(number: usize) -> String {
    digest::hex(number.to_string())[..36].to_owned()
}

/// The sessions are ten minutes apart, so that all are on the chart.
fn time(number: usize) -> Timestamp {
    runecho_workspace::now() - (10 * i64::try_from(SESSIONS - number).unwrap_or_default()).minutes()
}

/// A line for each session.
fn write_log(path: &Path, record: impl Fn(usize) -> Value) -> Result<()> {
    let lines: Vec<_> = (0..SESSIONS).map(|number| record(number).to_string()).collect();
    Ok(fs::write(path, lines.join("\n") + "\n")?)
}

fn write_sessions(root: &Path) -> Result<()> {
    fs::create_dir_all(root.join(".ai/handoffs"))?;
    for id in (0..SESSIONS).map(session_id) {
        let text = format!("{HANDOFF}\n## Notes\n- Round the totals before tax\n");
        fs::write(root.join(format!(".ai/handoffs/{id}.md")), text)?;
    }
    let task = |number: usize| (number % TASKS + 1).to_string();
    let usage = json!({
        "input_tokens": 900, "output_tokens": 21_000, "cache_read_tokens": 800_000,
        "cache_write_5m_tokens": 60_000, "cache_write_1h_tokens": 0, "web_searches": 0,
    });
    write_log(&root.join(".ai/progress.jsonl"), |at| {
        json!({
            "session_id": session_id(at), "timestamp": time(at), "turns": 9, "cost_usd": 1.5,
            "ir_hash_start": "0123456789ab", "ir_hash_end": "01234567", "files_changed": at % 9,
            "tasks_touched": [task(at)], "handoff_path": root.join(".ai/handoffs").join(session_id(at)),
            "scope_drift": {"drifted": false, "files": [], "task_scope": "src/**", "task_id": task(at)},
            "status": "clean", "verify_passed": true, "verify_cmd": "cargo test", "cost_by_task": {task(at): 1.5},
            "cost_by_model": {"claude-opus-5-6": 1.0, "claude-sonnet-5-6": 0.5},
            "usage_by_model": {"claude-opus-5-6": usage, "claude-sonnet-5-6": usage},
        })
    })?;
    let output = "test cart::totals ... ok\n".repeat(20);
    write_log(&root.join(".ai/results.jsonl"), |at| {
        json!({
            "task_id": task(at), "session_id": session_id(at), "timestamp": time(at), "cmd": "cargo test",
            "passed": true, "output": output, "stdout": output, "output_hash": digest::hex(&output),
        })
    })?;
    write_log(&root.join(".ai/faults.jsonl"), |at| {
        json!({
            "signal": "COST_FATIGUE", "session_id": session_id(at), "ts": time(at), "value": 100,
            "context": "turn 7, $1.00 so far (level 1 of 3)",
        })
    })?;
    write_log(&root.join(".ai/loop-runs.jsonl"), |at| {
        json!({
            "id": format!("run-{at}"), "session_id": session_id(at), "started_at": time(at), "ending": "budget",
            "iterations": 10, "budget": 10, "closed": [{"id": "T1", "severity": "High", "text": "Round the totals"}],
        })
    })?;
    write_log(&root.join(".ai/hooks.jsonl"), |at| {
        json!({
            "ts": time(at), "hook_name": "scope-guard", "session_id": session_id(at), "exit_code": 0,
            "latency_ms": at % 7, "output_size": 0,
        })
    })
}

fn write_the_rest(bench: &Bench, root: &Path) -> Result<()> {
    let run = |program, args: &[&str], input: &str| {
        sample(bench.command(binary(program)).current_dir(root).args(args), input)
    };
    let task = |id: usize| json!({"id": id, "title": format!("Rework module {id}"), "blockedBy": [id / 2]});
    fs::write(
        root.join(".ai/tasks.json"),
        json!({"tasks": (1..=TASKS).map(task).collect::<Value>()}).to_string(),
    )?;
    let draft = |at| {
        json!({
            "slug": format!("choice-{at}"), "problem": format!("Problem {at}"), "decision": format!("Choice {at}"),
            "affected_files": [format!("module{at}.py")],
        })
    };
    run(
        "ai-context",
        &["decision", "add"],
        &(0..DECISIONS).map(draft).collect::<Value>().to_string(),
    )?;
    for round in 0..SNAPSHOTS {
        for file in 0..100 {
            fs::write(
                root.join(format!("module{file}.py")),
                format!("def total():\n    return {round}\n"),
            )?;
        }
        run("ai-ir", &[], "")?;
        run("ai-ir", &["snapshot"], "")?;
    }
    fs::create_dir_all(bench.path(".claude/hooks/.governor-state"))?;
    write_log(&bench.path(".claude/hooks/.governor-state/safety-audit.jsonl"), |at| {
        json!({
            "ts": time(at), "decision": "ask", "pattern": "git-discard", "reason": "It discards work",
            "command": "git reset --hard", "cwd": root,
        })
    })
}
