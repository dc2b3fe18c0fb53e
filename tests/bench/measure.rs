//! Runs commands in a throwaway home and takes their time and memory.

use std::ffi::OsStr;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;
use wait4::Wait4;

pub(crate) struct Bench {
    home: TempDir,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Sample {
    pub(crate) wall_s: f64,
    pub(crate) cpu_s: f64,
    pub(crate) peak_mb: f64,
    pub(crate) stdout: String,
}

impl Bench {
    pub(crate) fn install() -> Result<Self> {
        let bench = Self { home: tempfile::tempdir()? };
        sample(bench.command(binary("ai-governor")).args(["install", "--apply"]), "")?;
        Ok(bench)
    }

    pub(crate) fn path(&self, below_home: &str) -> PathBuf {
        self.home.path().join(below_home)
    }

    pub(crate) fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().current_dir(self.home.path());
        command.env("PATH", "/usr/local/bin:/usr/bin:/bin").env("HOME", self.home.path());
        command.env("CLAUDE_CONFIG_DIR", self.path(".claude"));
        command.env("CLAUDE_PID", std::process::id().to_string());
        command
    }

    /// An installed wrapper, run by bash.
    pub(crate) fn hook(&self, name: &str, project: &Path) -> Command {
        let mut command = self.command(self.path(&format!(".claude/hooks/{name}.sh")));
        command.env("CLAUDE_PROJECT_DIR", project);
        command
    }

    /// The baseline for hooks.
    pub(crate) fn bash_true(&self) -> Result<Sample> {
        sample(self.command("/bin/bash").args(["-c", "true"]), "")
    }
}

pub(crate) fn binary(name: &str) -> PathBuf {
    Path::new(env!("CARGO_BIN_EXE_ai-governor")).with_file_name(name)
}

pub(crate) fn sample(command: &mut Command, input: &str) -> Result<Sample> {
    let started = Instant::now();
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    child.stdin.take().context("no stdin")?.write_all(input.as_bytes())?;
    let mut stdout = String::new();
    child.stdout.take().context("no stdout")?.read_to_string(&mut stdout)?;
    let used = child.wait4()?;
    ensure!(used.status.success(), "{command:?} failed");
    Ok(Sample {
        wall_s: started.elapsed().as_secs_f64(),
        cpu_s: (used.rusage.utime + used.rusage.stime).as_secs_f64(),
        peak_mb: used.rusage.maxrss as f64 / 1e6,
        stdout,
    })
}

/// The median times and the highest memory of each case. Cases take turns, so that a slow moment
/// of the machine hits them all.
pub(crate) fn medians<const N: usize>(
    rounds: usize,
    mut round: impl FnMut(usize) -> Result<[Sample; N]>,
) -> Result<[Sample; N]> {
    let rounds = (0..rounds).map(&mut round).collect::<Result<Vec<_>>>()?;
    Ok(std::array::from_fn(|case| {
        let sorted = |measure: fn(&Sample) -> f64| {
            let mut values: Vec<_> = rounds.iter().map(|round| measure(&round[case])).collect();
            values.sort_by(f64::total_cmp);
            values
        };
        Sample {
            wall_s: sorted(|it| it.wall_s)[rounds.len() / 2],
            cpu_s: sorted(|it| it.cpu_s)[rounds.len() / 2],
            peak_mb: sorted(|it| it.peak_mb)[rounds.len() - 1],
            stdout: rounds[0][case].stdout.clone(),
        }
    }))
}

/// Prints a figure that should be at most `limit`.
pub(crate) fn report(case: &str, value: f64, limit: f64, unit: &str, detail: &str) {
    let verdict = if value <= limit { "met" } else { "MISSED" };
    let detail = if detail.is_empty() { String::new() } else { format!(" ({detail})") };
    println!("| {case} | {value:.2}{unit}{detail} | {limit}{unit} | {verdict} |");
}

/// Prints the wall time of `ours` as a multiple of `baseline`'s.
pub(crate) fn report_latency(case: &str, ours: &Sample, baseline: &Sample, limit: f64) {
    let detail = format!("{:.2} ms against {:.2} ms", ours.wall_s * 1e3, baseline.wall_s * 1e3);
    report(case, ours.wall_s / baseline.wall_s, limit, "×", &detail);
}
