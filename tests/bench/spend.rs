//! `ai-session spend` beside ccusage, on a long history and on one ten times as long.

use std::fs::{self, File, OpenOptions};
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use jiff::{Timestamp, ToSpan};
use serde_json::Value;

use crate::measure::{Bench, Sample, binary, medians, report, sample};
use crate::transcripts::{template, with_fresh_ids};

const SESSION_BYTES: usize = 1_000_000;
const PROJECTS: usize = 20;
/// All sessions lie within the command's default period, so that a later run adds up every request.
const DAYS: usize = 28;
/// How the captured session's times begin.
const CAPTURED_DAY: &str = "\"timestamp\":\"2026-12-25";

pub(crate) fn measure(ccusage: &Path) -> Result<()> {
    // The other groups' transcripts stay out of this home.
    let bench = &Bench::install()?;
    let mut history = History { bench, template: template(), sessions: 0, repeats: 0 };
    ensure!(history.template.contains(CAPTURED_DAY), "the captured session is of another day");
    for (size, sessions, rounds) in [("1.1 GB", 1100, 5), ("11 GB", 11_000, 1)] {
        history.grow_to(sessions)?;
        sample(&mut bench.command("sync"), "")?;
        let spend = || sample(bench.command(binary("ai-session")).args(["spend", "--json"]), "");
        let [theirs, first, later] = medians(rounds, |_| {
            let _ = fs::remove_file(bench.path(".claude/hooks/.governor-state/spend.db"));
            let theirs = sample(
                bench.command(ccusage).args(["claude", "daily", "--json", "--offline"]),
                "",
            )?;
            let first = spend()?;
            history.add_turn()?;
            Ok([theirs, first, spend()?])
        })?;
        ensure!(
            output_tokens(&first, "/output_tokens")?
                == output_tokens(&theirs, "/totals/outputTokens")?,
            "the totals differ"
        );
        for (run, ours, limit) in [("First", &first, 40.0), ("Later", &later, 3.0)] {
            let case = format!("{run} `spend` on {size}, CPU time as a share of ccusage's");
            let detail = format!("{:.2} s against {:.2} s", ours.cpu_s, theirs.cpu_s);
            report(&case, 100.0 * ours.cpu_s / theirs.cpu_s, limit, "%", &detail);
        }
        let detail = format!("ccusage: {:.0} MB", theirs.peak_mb);
        report(
            &format!("First `spend` on {size}, peak memory"),
            first.peak_mb,
            60.0,
            " MB",
            &detail,
        );
    }
    Ok(())
}

fn output_tokens(run: &Sample, pointer: &str) -> Result<u64> {
    serde_json::from_str::<Value>(&run.stdout)?
        .pointer(pointer)
        .and_then(Value::as_u64)
        .context("no usage")
}

/// Sessions of a megabyte each, in several projects and on several days.
struct History<'a> {
    bench: &'a Bench,
    template: String,
    sessions: usize,
    repeats: usize,
}

impl History<'_> {
    fn grow_to(&mut self, sessions: usize) -> Result<()> {
        for number in self.sessions..sessions {
            let path = self.path(number);
            fs::create_dir_all(path.parent().context("no folder")?)?;
            let mut file = BufWriter::new(File::create(path)?);
            for _ in 0..SESSION_BYTES.div_ceil(self.template.len()) {
                file.write_all(self.next_repeat(number)?.as_bytes())?;
            }
            file.flush()?;
        }
        self.sessions = sessions;
        Ok(())
    }

    /// Lets one session go on, as one does between two runs of the command.
    fn add_turn(&mut self) -> Result<()> {
        let text = self.next_repeat(0)?;
        Ok(OpenOptions::new().append(true).open(self.path(0))?.write_all(text.as_bytes())?)
    }

    fn next_repeat(&mut self, session: usize) -> Result<String> {
        self.repeats += 1;
        let day = Timestamp::now() - (24 * i64::try_from(1 + session % DAYS)?).hours();
        let dated = format!("\"timestamp\":\"{}", day.strftime("%F"));
        Ok(with_fresh_ids(&self.template, self.repeats).replace(CAPTURED_DAY, &dated))
    }

    fn path(&self, session: usize) -> PathBuf {
        self.bench.path(&format!(
            ".claude/projects/project-{}/session-{session}.jsonl",
            session % PROJECTS
        ))
    }
}
