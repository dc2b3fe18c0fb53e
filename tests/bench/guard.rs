//! The guards, against other guards and on hostile sizes. No command is ever executed.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::measure::{Bench, medians, report, report_latency, sample};

const HOOK: &str = "destructive-bash-guard";

pub(crate) fn measure(bench: &Bench, peers: &Path) -> Result<()> {
    let project = &bench.path("guarded");
    fs::create_dir(project)?;
    sample(bench.command("git").current_dir(project).args(["init", "-q"]), "")?;
    let payload = |tool: &str, input: Value| {
        let transcript = bench.path("transcript.jsonl");
        json!({"session_id": "guard", "transcript_path": transcript, "cwd": project, "hook_event_name": "PreToolUse", "tool_name": tool, "tool_input": input})
            .to_string()
    };
    let judge = |command: &str| {
        sample(&mut bench.hook(HOOK, project), &payload("Bash", json!({"command": command})))
    };

    let cases =
        include_str!("../fixtures/commands.jsonl").lines().map(serde_json::from_str::<Value>);
    let cases = cases.collect::<Result<Vec<_>, _>>()?;
    let [bash, ours, write, reading, shellfirm, longline] = medians(cases.len(), |round| {
        let command = cases[round]["command"].as_str().context("no command")?;
        let input = payload("Bash", json!({"command": command}));
        let peer = |name, args: &[&str]| {
            sample(bench.command(peers.join(name)).current_dir(project).args(args), &input)
        };
        let edit = payload("Write", json!({"file_path": project.join("src/a.rs"), "content": "x"}));
        Ok([
            bench.bash_true()?,
            judge(command)?,
            sample(&mut bench.hook("scope-guard", project), &edit)?,
            judge("git status && grep -rn total src | head")?,
            peer("shellfirm", &["check", "--hook", "claude-code", "--no-context"])?,
            peer("longline", &[])?,
        ])
    })?;
    // The first command wipes the root.
    ensure!(
        [&ours, &shellfirm, &longline].iter().all(|it| it.stdout.contains("permissionDecision")),
        "a guard gave no verdict"
    );
    report_latency("Command guard, against `bash -c true`", &ours, &bash, 2.2);
    report_latency("Command guard, for a command that only reads", &reading, &bash, 2.2);
    report_latency("Write guard, against `bash -c true`", &write, &bash, 2.2);
    report_latency("Command guard, against shellfirm", &ours, &shellfirm, 1.0);
    report_latency("Command guard, against longline", &ours, &longline, 1.0);

    let nested = format!("{}ls{}", "(".repeat(10_000), ")".repeat(10_000));
    let huge = format!("echo {}", "a".repeat(10_000_000));
    for (case, command) in [("10,000 nested brackets", nested), ("a 10 MB command", huge)] {
        let [answer] = medians(5, |_| Ok([judge(&command)?]))?;
        ensure!(
            answer.stdout.contains(r#""permissionDecision":"ask""#),
            "{case}: {}",
            answer.stdout
        );
        report(&format!("Command guard, `ask` for {case}"), answer.wall_s * 1e3, 100.0, " ms", "");
    }
    Ok(())
}
