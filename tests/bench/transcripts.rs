//! The prompt hook and the cost reader, on a small and a very large transcript.

use std::fs::{self, File, OpenOptions};
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::measure::{Bench, Sample, binary, medians, report, report_latency, sample};

const CAPTURED: &str = include_str!(
    "../fixtures/claude-code/transcripts/basic/c622430f-0c62-42d0-b5b3-f71da7d82e89.jsonl"
);

pub(crate) fn measure(bench: &Bench, ccusage: &Path) -> Result<()> {
    let project = &bench.path("shop");
    fs::create_dir_all(project.join(".git"))?;
    let mut large = Session::record(bench, "large", 200_000_000)?;

    // So far this is the only transcript, so ccusage reads just what we do.
    let [ours, theirs] = medians(5, |_| {
        Ok([
            sample(
                bench.command(binary("ai-session")).args(["cost", "--json"]).arg(&large.path),
                "",
            )?,
            sample(bench.command(ccusage).args(["claude", "session", "--json", "--offline"]), "")?,
        ])
    })?;
    let output_tokens =
        |json: &str, pointer| serde_json::from_str::<Value>(json).ok()?.pointer(pointer)?.as_u64();
    let counted = output_tokens(&ours.stdout, "/usage/output_tokens").context("no usage")?;
    ensure!(
        output_tokens(&theirs.stdout, "/totals/outputTokens") == Some(counted),
        "the totals differ"
    );
    let detail = format!("{:.2} s against {:.2} s", ours.cpu_s, theirs.cpu_s);
    report(
        "First read of 200 MB, CPU time against ccusage",
        ours.cpu_s / theirs.cpu_s,
        0.5,
        "×",
        &detail,
    );
    let first_hook = large.prompt(bench, project)?;
    report(
        "First read of 200 MB, peak memory",
        ours.peak_mb.max(first_hook.peak_mb),
        40.0,
        " MB",
        &format!("ccusage: {:.0} MB", theirs.peak_mb),
    );

    let mut small = Session::record(bench, "small", 1_000_000)?;
    small.prompt(bench, project)?;
    // Writing the transcripts back to disk would slow whatever ran meanwhile.
    sample(&mut bench.command("sync"), "")?;
    let [bash, small, large, batch] = medians(201, |_| {
        Ok([
            bench.bash_true()?,
            small.prompt(bench, project)?,
            large.prompt(bench, project)?,
            large.call_tool(bench, project)?,
        ])
    })?;
    report_latency(
        "Later prompt with a 1 MB transcript, against `bash -c true`",
        &small,
        &bash,
        3.0,
    );
    report_latency(
        "Later prompt with a 200 MB transcript, against `bash -c true`",
        &large,
        &bash,
        3.0,
    );
    report_latency(
        "After a tool call with a 200 MB transcript, against `bash -c true`",
        &batch,
        &bash,
        3.0,
    );
    Ok(())
}

/// Returns a captured session, with each tool result 4 KB long and without the host's total.
pub(crate) fn template() -> String {
    let lines = CAPTURED.split_inclusive('\n').filter(|line| !line.contains("\"cost-state\""));
    let output =
        r#"    let total = cart.items.iter().map(|item| item.price(\"net\")).sum();\n"#.repeat(55);
    let result = "\"type\":\"tool_result\",\"content\":\"";
    lines.collect::<String>().replace(result, &format!("{result}{output}"))
}

/// Returns `template` with ids that no other `repeat` has.
pub(crate) fn with_fresh_ids(template: &str, repeat: usize) -> String {
    ["\"msg_", "\"req_"]
        .iter()
        .fold(template.to_owned(), |text, id| text.replace(id, &format!("{id}{repeat}x")))
}

/// A long session, made of repeats of the [`template`].
struct Session {
    id: &'static str,
    path: PathBuf,
    template: String,
    repeats: usize,
}

impl Session {
    fn record(bench: &Bench, id: &'static str, bytes: usize) -> Result<Self> {
        let template = template();
        let path = bench.path(&format!(".claude/projects/shop/{id}.jsonl"));
        fs::create_dir_all(bench.path(".claude/projects/shop"))?;
        let mut session = Self { id, path, template, repeats: 0 };
        let mut file = BufWriter::new(File::create(&session.path)?);
        for _ in 0..bytes.div_ceil(session.template.len()) {
            file.write_all(session.next_repeat().as_bytes())?;
        }
        file.flush()?;
        Ok(session)
    }

    fn next_repeat(&mut self) -> String {
        self.repeats += 1;
        with_fresh_ids(&self.template, self.repeats)
    }

    /// Adds a call and its result, and says that the batch has ended.
    fn call_tool(&mut self, bench: &Bench, project: &Path) -> Result<Sample> {
        let repeat = self.next_repeat();
        let mut lines = repeat.split_inclusive('\n');
        let new = ["\"tool_use\"", "\"tool_result\""]
            .map(|cue| lines.find(|line| line.contains(cue)).unwrap_or_default());
        OpenOptions::new().append(true).open(&self.path)?.write_all(new.concat().as_bytes())?;
        let payload = json!({
            "session_id": self.id, "cwd": project, "transcript_path": self.path, "model": "claude-sonnet-5-6",
            "context_window": {"context_window_size": 1_000_000},
            "tool_calls": [{"tool_name": "Bash", "tool_input": {"command": "ls"}, "tool_response": "a".repeat(4000)}],
        });
        sample(&mut bench.hook("context-pressure", project), &payload.to_string())
    }

    /// Adds six messages that the hook has not seen, and sends a prompt.
    fn prompt(&mut self, bench: &Bench, project: &Path) -> Result<Sample> {
        OpenOptions::new()
            .append(true)
            .open(&self.path)?
            .write_all(self.next_repeat().as_bytes())?;
        let payload = json!({"session_id": self.id, "cwd": project, "transcript_path": self.path, "prompt": "Go on"});
        sample(&mut bench.hook("session-governor", project), &payload.to_string())
    }
}
