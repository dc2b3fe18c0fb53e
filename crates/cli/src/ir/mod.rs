//! `ai-ir`.

mod check;
mod claims;
mod history;
mod impact;
mod lineage;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};
use indicatif::{ProgressBar, ProgressStyle};
use runecho_ir::{Progress, Report};
use runecho_snapshot::{History, SESSION_START, Tree};
use runecho_workspace::config::Environment;
use runecho_workspace::text::counted;
use runecho_workspace::{Fault, Project, SessionId, Signal, digest};

use crate::flags;
use crate::terminal::{self, say, say_json};

/// Index a project's code into .ai/ir.json
#[derive(Parser)]
#[command(name = "ai-ir", version)]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    /// The folder to index [default: the project around the working directory]
    root: Option<PathBuf>,
    /// Print the result as JSON
    #[arg(long, global = true)]
    json: bool,
    /// Run as a hook's worker: at low priority, with a failure logged as a fault
    #[arg(long, hide = true)]
    background: bool,
    /// With --background, store the result as the start of this session
    #[arg(long, value_name = "ID", hide = true)]
    start_of: Option<SessionId>,
    /// With --background, check the reply with which this session has stopped
    #[arg(long, value_name = "ID", hide = true)]
    stop_of: Option<SessionId>,
}

#[derive(Subcommand)]
enum Command {
    /// Show where a name is defined
    Find(impact::Find),
    /// Show who refers to a symbol, or to what has changed
    Impact(impact::Reach),
    /// Judge the staged change against the limits in the settings
    Check(check::Check),
    /// List the symbols and files that a text speaks of as existing, and that do not
    ValidateClaims(claims::Args),
    #[command(flatten)]
    History(history::Command),
}

impl Command {
    fn run(self, env: &Environment, json: bool) -> Result<ExitCode> {
        match self {
            Self::Find(args) => impact::find(env, args, json)?,
            Self::Impact(args) => impact::impact(env, args, json)?,
            Self::Check(args) => return check::run(env, &args, json),
            Self::ValidateClaims(args) => claims::validate(env, args)?,
            Self::History(command) => history::run(env, command, json)?,
        }
        Ok(ExitCode::SUCCESS)
    }
}

pub fn main() -> ExitCode {
    // The Go release exits with 1 on an unknown flag, but with 2 in a subcommand.
    let has_subcommand =
        std::env::args_os().nth(1).is_some_and(|it| Args::command().find_subcommand(it).is_some());
    let args: Args = flags::parse(if has_subcommand { 2 } else { 1 });
    terminal::run(|env| {
        if let Some(command) = args.command {
            return command.run(env, args.json);
        }
        let project = env.project(args.root.as_deref())?;
        if args.background {
            index_in_background(env, &project, args.start_of.as_ref(), args.stop_of.as_ref())?;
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

fn index_in_background(
    env: &Environment,
    project: &Project,
    start_of: Option<&SessionId>,
    stop_of: Option<&SessionId>,
) -> Result<()> {
    runecho_exec::platform::lower_priority();
    let store = |id: &SessionId| {
        History::open(project)?.take_automatic(
            &Tree::of_index(project)?,
            SESSION_START,
            id.as_str(),
        )
    };
    let worked = match stop_of {
        Some(session) => claims::review_stop(env, project, session),
        None => index(env, project).and_then(|_| start_of.map_or(Ok(()), store)),
    };
    let Err(error) = worked else { return Ok(()) };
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
