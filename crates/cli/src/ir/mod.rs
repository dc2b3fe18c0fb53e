//! `ai-ir`.

mod check;
mod claims;
mod history;
mod impact;
mod lineage;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, Subcommand};
use indicatif::{ProgressBar, ProgressStyle};
use runecho_check::indexing::do_job;
use runecho_ir::{Grammars, Progress, Question, Report};
use runecho_workspace::text::counted;
use runecho_workspace::{Environment, Workspace, digest};

use crate::terminal::{self, say, say_json};
use crate::{flags, worker};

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
    fn run(self, env: &Environment, grammars: &dyn Grammars, json: bool) -> Result<ExitCode> {
        match self {
            Self::Find(args) => impact::find(env, grammars, args, json)?,
            Self::Impact(args) => impact::impact(env, grammars, args, json)?,
            Self::Check(args) => return check::run(env, grammars, &args, json),
            Self::ValidateClaims(args) => claims::validate(env, &args)?,
            Self::History(command) => history::run(env, command, json)?,
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// Runs `ai-ir`. Its binary hands in the grammars, so that no other binary links them.
pub fn main(grammars: &dyn Grammars) -> ExitCode {
    let served = worker::answer_questions(|question: Question, project, deadline| {
        question.answer(grammars, project, deadline)
    })
    .or_else(|| worker::serve(|workspace, job, input| do_job(workspace, grammars, job, input)));
    if let Some(exit_code) = served {
        return exit_code;
    }
    let args: Args = flags::parse();
    terminal::run(|env| {
        if let Some(command) = args.command {
            return command.run(env, grammars, args.json);
        }
        let report = index(&terminal::open_workspace(env, args.root.as_deref())?, grammars)?;
        if args.json { say_json(&report) } else { say(summary(&report)) }?;
        Ok(ExitCode::SUCCESS)
    })
}

fn index(workspace: &Workspace, grammars: &dyn Grammars) -> Result<Report> {
    let (project, settings) = (workspace.project(), workspace.settings());
    let style = ProgressStyle::with_template("Indexing {bar:30} {pos}/{len} files")?;
    let bar = ProgressBar::no_length().with_style(style);
    let report =
        runecho_ir::update(project, &settings.index, grammars, &|Progress { total_files }| {
            if bar.length().is_none() {
                bar.set_length(total_files as u64);
            }
            bar.inc(1);
        });
    bar.finish_and_clear();
    report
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
