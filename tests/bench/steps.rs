//! The saving of a step, against `git status` on the same tree.

use std::fs;
use std::time::Duration;

use anyhow::{Result, ensure};
use runecho_exec::Deadline;
use serde_json::json;

use crate::generated_tree;
use crate::measure::{Bench, binary, medians, report_latency, sample};

pub(crate) fn measure(bench: &Bench) -> Result<()> {
    [5_000, 100_000].into_iter().try_for_each(|files| measure_tree(bench, files))
}

fn measure_tree(bench: &Bench, file_count: usize) -> Result<()> {
    let project = &bench.path(&format!("steps-{file_count}"));
    let file = |number| generated_tree::file(project, number);
    let git = |args: &[&str]| sample(bench.command("git").current_dir(project).args(args), "");
    generated_tree::create(bench, project, file_count)?;

    let call = json!({"session_id": "steps", "cwd": project, "tool_name": "Bash", "tool_input": {"command": "./generate.sh"}});
    let save = || sample(&mut bench.hook("destructive-bash-guard", project), &call.to_string());
    let list = |flag| {
        sample(bench.command(binary("ai-session")).current_dir(project).args(["changes", flag]), "")
    };
    // A worker saves what the first call had no time for.
    save()?;
    let is_saved = || {
        std::thread::sleep(Duration::from_secs(2));
        list("--unsaved")
            .is_ok_and(|it| it.stdout.lines().all(|line| line.starts_with("build.log")))
    };
    ensure!(
        Deadline::after(Duration::from_mins(10)).wait_until(is_saved),
        "the tree was never saved"
    );
    git(&["status", "--porcelain"])?;

    let [status, saving, idle_status, idle_saving] = medians(31, |round| {
        for number in (0..3).map(|offset| (round * 3 + offset) * 37 % file_count) {
            fs::write(file(number), format!("fn changed_in_{round}() {{}}\n").repeat(40))?;
        }
        std::thread::sleep(Duration::from_millis(30));
        Ok([git(&["status", "--porcelain"])?, save()?, git(&["status", "--porcelain"])?, save()?])
    })?;
    ensure!(
        list("--json")?.stdout.matches("\"path\"").count() >= 90,
        "not every change was recorded"
    );
    report_latency(
        &format!("Saving a step of 3 files among {file_count}, against `git status`"),
        &saving,
        &status,
        1.5,
    );
    report_latency(
        &format!("Finding no change among {file_count} files, against `git status`"),
        &idle_saving,
        &idle_status,
        1.5,
    );
    Ok(())
}
