//! `ai-ir`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;
use indicatif::{ProgressBar, ProgressStyle};
use runecho_config::Environment;
use runecho_ir::{Progress, Report};
use runecho_store::text::counted;
use runecho_store::{Fault, Project, SessionId, Signal, digest};

use crate::flags;
use crate::terminal::{self, say, say_json};

/// Index a project's code into .ai/ir.json
#[derive(Parser)]
#[command(name = "ai-ir", version)]
struct Args {
    /// The folder to index [default: the project around the working directory]
    root: Option<PathBuf>,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    /// Run as a hook's worker: at low priority, with a failure logged as a fault
    #[arg(long, hide = true)]
    background: bool,
}

pub fn main() -> ExitCode {
    let args: Args = flags::parse(1);
    terminal::run(|env| {
        let project = env.project(args.root.as_deref())?;
        if args.background {
            index_in_background(env, &project)?;
        } else if args.json {
            say_json(&index(env, &project)?)?;
        } else {
            say(summary(&index(env, &project)?))?;
        }
        Ok(ExitCode::SUCCESS)
    })
}

fn index(env: &Environment, project: &Project) -> Result<Report> {
    let settings = terminal::load_config(env, Some(project)).settings;
    let style = ProgressStyle::with_template("Indexing {bar:30} {pos}/{len} files")?;
    let bar = ProgressBar::no_length().with_style(style);
    let report = runecho_ir::update(project, &settings.index, &|Progress { total_files }| {
        if bar.length().is_none() {
            bar.set_length(total_files as u64);
        }
        bar.inc(1);
    });
    bar.finish_and_clear();
    report
}

fn index_in_background(env: &Environment, project: &Project) -> Result<()> {
    // The agent's own builds and tests come first.
    let _ = rustix::process::nice(10);
    let Err(error) = index(env, project) else { return Ok(()) };
    let session = env.session_id.clone().unwrap_or_else(SessionId::unknown);
    project.log_fault(&Fault::new(
        Signal::HookFailure,
        session.as_str(),
        1,
        &format!("index: {error:#}"),
    ))
}

fn summary(report: &Report) -> String {
    let mut lines = vec![format!(
        "Indexed {} ({} parsed), root_hash {}",
        counted(report.files, "file"),
        report.parsed,
        digest::abbreviate(&report.root_hash, 12)
    )];
    let skipped: Vec<_> =
        report.skipped.iter().map(|(reason, &count)| counted(count, reason.noun())).collect();
    if !skipped.is_empty() {
        lines.push(format!("Skipped {}", skipped.join(", ")));
    }
    if report.syntax_errors > 0 {
        lines.push(format!(
            "Read what could be read of {} with syntax errors",
            counted(report.syntax_errors, "file")
        ));
    }
    lines.join("\n")
}
