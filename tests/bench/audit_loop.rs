//! `ai-pipeline loop lint` on a large memory.

use std::fmt::Write;
use std::fs;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use crate::measure::{Bench, binary, medians, report, sample};

const ROWS: usize = 500;
const JOURNAL_LINES: usize = 5000;
/// The rows are swept at this many commits, each of which adds the files of its own rows.
const COMMITS: usize = 25;

pub(crate) fn measure(bench: &Bench) -> Result<()> {
    let root = &bench.path("loop");
    let write = |path: &str, text: &str| {
        let path = root.join(path);
        path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(path, text))
    };
    let run = |program: &std::path::Path, args: &[&str]| {
        sample(
            bench
                .command(program)
                .current_dir(root)
                .env("CLAUDE_CODE_SESSION_ID", "loop")
                .args(args),
            "",
        )
    };
    let git = |args: &[&str]| run("git".as_ref(), args);
    let mut day = 0;
    let mut commit = || {
        day += 1;
        git(&["add", "-A"])?;
        let date = format!("GIT_COMMITTER_DATE=2025-01-{day:02}T12:00:00");
        run("env".as_ref(), &[&date, "git", "commit", "-qm", "work"])?;
        anyhow::Ok(git(&["rev-parse", "HEAD"])?.stdout.trim().to_owned())
    };
    let pipeline = |args: &[&str]| run(&binary("ai-pipeline"), &[&["loop"], args].concat());

    fs::create_dir(root)?;
    git(&["init", "-q"])?;
    git(&["config", "user.name", "bench"])?;
    git(&["config", "user.email", "bench@example.com"])?;
    let mut plan =
        "## Verify command\nCommand: true\nOracle class: a\nEnvironment fingerprint: b\n\
                    ## Surface inventory\n"
            .to_owned();
    for batch in (0..ROWS).collect::<Vec<_>>().chunks(ROWS / COMMITS) {
        for row in batch {
            write(&format!("src/part{row}/main.py"), "pass\n")?;
            write(&format!(".ai/loop/probes/part{row}/paths"), &format!("src/part{row}/*.py\n"))?;
            write(&format!(".ai/loop/probes/part{row}/claims"), "none\n")?;
        }
        let hash = commit()?;
        for row in batch {
            writeln!(plan, "- [x] part {row}: swept at {hash} - probes/part{row}")?;
        }
    }
    write(".ai/loop/PLAN.md", &plan)?;
    let certified = commit()?;

    let started: Value = serde_json::from_str(&pipeline(&["start", "--json"])?.stdout)?;
    let evaluator = json!({"session_id": "loop", "cwd": root, "tool_input": {"subagent_type": "loop-evaluator"}});
    sample(&mut bench.hook("model-enforcer", root), &evaluator.to_string())?;
    let id = started["id"].as_str().unwrap_or_default();
    let entry = format!(
        "## iter 1/10 | {id} | 2026-01-01 | AUDIT | audit\nTask: audit the parts\nChanged: nothing\n\
         Checkpoint: {certified}\nVerification: every probe passes\nLearnings: none\nNext: close\n\
         Result: 0 High, 0 Medium, 0 Low\nEvaluator: PASS - sound\n\n"
    );
    write(".ai/loop/JOURNAL.md", &entry.repeat(JOURNAL_LINES / entry.lines().count()))?;
    write(
        ".ai/loop/BACKLOG.md",
        &format!("## Now\n## Converged\nConverged: {certified} - 2026-01-01\n"),
    )?;
    write(
        &format!(".ai/loop/evaluator/{id}-1.md"),
        &format!("run {id}, iteration 1\nVerdict: PASS\n"),
    )?;
    commit()?;

    let [lint] = medians(21, |_| Ok([pipeline(&["lint"])?]))?;
    ensure!(lint.stdout.starts_with("Nothing refuses"), "{}", lint.stdout);
    let detail = format!("swept at {COMMITS} commits, with a battery each");
    report(
        "`loop lint`, 500 rows and a 5,000-line journal",
        lint.wall_s * 1e3,
        100.0,
        " ms",
        &detail,
    );
    Ok(())
}
