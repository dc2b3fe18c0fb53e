//! A Stop with nothing changed, its worker included, against `git status` on the same tree.

use std::fs;
use std::time::Duration;

use anyhow::{Result, ensure};
use runecho_exec::Deadline;
use serde_json::json;

use crate::generated_tree;
use crate::measure::{Bench, binary, medians, report, sample};

const REPLY: &str =
    "`function_7` in `module0/file7.rs` calls `function_4321`. Nothing needs to change.";

pub(crate) fn measure(bench: &Bench) -> Result<()> {
    [10_000, 100_000].into_iter().try_for_each(|files| measure_tree(bench, files))
}

fn measure_tree(bench: &Bench, file_count: usize) -> Result<()> {
    let session = &format!("idle-{file_count}");
    let project = &bench.path(session);
    generated_tree::create(bench, project, file_count)?;
    let ai_ir =
        |args: &[&str]| sample(bench.command(binary("ai-ir")).current_dir(project).args(args), "");
    ai_ir(&[])?;
    ai_ir(&["snapshot", "--label=session-start", "--session", session])?;

    let jobs = &bench.path(".claude/hooks/.governor-state/jobs");
    let stop = || {
        let payload =
            json!({"session_id": session, "cwd": project, "last_assistant_message": REPLY});
        let taken = sample(&mut bench.hook("stop-checkpoint", project), &payload.to_string())?;
        let is_done = || {
            std::thread::sleep(Duration::from_millis(200));
            let mut tickets = fs::read_dir(jobs).into_iter().flatten().flatten();
            tickets.all(|it| it.path().extension().is_some_and(|it| it == "lock"))
        };
        ensure!(
            Deadline::after(Duration::from_mins(2)).wait_until(is_done),
            "a worker never ended"
        );
        Ok(taken)
    };
    // The hook's own worker is detached and cannot be timed, so its job is run once more.
    let review = |reply: &str| {
        let ticket =
            json!({"job": "review-reply", "root": project, "session": session, "input": reply});
        fs::write(jobs.join("bench"), ticket.to_string())?;
        ai_ir(&["--job=bench"])
    };
    let status = || sample(bench.command("git").current_dir(project).arg("status"), "");
    let [hook, worker, status] = medians(11, |_| Ok([stop()?, review(REPLY)?, status()?]))?;

    review("I added `function_7_twice`.")?;
    let faults = fs::read_to_string(project.join(".ai/faults.jsonl"))?;
    ensure!(faults.contains("function_7_twice"), "the worker checks no reply");
    let cpu_s = hook.cpu_s + worker.cpu_s;
    report(
        &format!("Idle Stop and its worker on {file_count} files, CPU time against `git status`"),
        cpu_s / status.cpu_s,
        1.5,
        "×",
        &format!("{:.0} ms against {:.0} ms", cpu_s * 1e3, status.cpu_s * 1e3),
    );
    Ok(())
}
