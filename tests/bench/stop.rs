//! The Stop hook, on a large tree and a tiny one.

use std::fs;
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, ensure};
use runecho_exec::Deadline;
use serde_json::json;

use crate::measure::{Bench, binary, medians, report_latency, sample};

pub(crate) fn measure(bench: &Bench, go_source: &Path) -> Result<()> {
    let (large, tiny) = (&bench.path("stop-go"), &bench.path("stop-tiny"));
    sample(bench.command("cp").arg("-R").arg(go_source).arg(large), "")?;
    fs::create_dir(tiny)?;
    fs::write(tiny.join("main.go"), "package main\n\nfunc ListenAndServe() {}\n")?;
    stops(bench, "the Go source", "stop-large", large)?;
    stops(bench, "one file", "stop-tiny", tiny)
}

fn stops(bench: &Bench, label: &str, session: &str, root: &Path) -> Result<()> {
    sample(bench.command("git").args(["init", "-q"]).arg(root), "")?;
    sample(bench.command(binary("ai-ir")).arg(root), "")?;
    let faults = || fs::read_to_string(root.join(".ai/faults.jsonl")).unwrap_or_default();
    let [stop, bash] = medians(21, |round| {
        let wrong_name = format!("ListenAndServe{round}Times");
        let reply = "The server now closes idle connections. ".repeat(50)
            + &format!("I added `{wrong_name}`.");
        let payload = json!({"session_id": session, "cwd": root, "last_assistant_message": reply});
        let bash = bench.bash_true()?;
        let stop = sample(&mut bench.hook("stop-checkpoint", root), &payload.to_string())?;
        // This shows that the work is done, and keeps the worker out of the next round.
        let is_checked = || faults().contains(&wrong_name);
        ensure!(Deadline::after(Duration::from_mins(1)).wait_until(is_checked), "no check came");
        Ok([stop, bash])
    })?;
    report_latency(&format!("Stop on {label}, against `bash -c true`"), &stop, &bash, 3.0);
    Ok(())
}
