//! `ai-provenance`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, Subcommand};
use runecho_privacy::printable;
use runecho_provenance::{Export, LoopRun, Summary};
use runecho_session::dollars;

use crate::flags;
use crate::terminal::{self, say, say_json, table};

/// Show what each task took: its sessions, cost, scope drift and verify results
#[derive(Parser)]
#[command(name = "ai-provenance", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Print the result as JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Print one task's timeline, or the report on an audit loop's run
    Export {
        id: String,
        root: Option<PathBuf>,
        /// Print Markdown, for a pull request
        #[arg(long, conflicts_with = "json")]
        markdown: bool,
    },
    /// List every task with its sessions and cost
    List { root: Option<PathBuf> },
    /// List the audit loop's runs
    Runs { root: Option<PathBuf> },
}

pub fn main() -> ExitCode {
    let cli: Cli = flags::parse(2);
    terminal::run(|env| {
        match cli.command {
            Command::Export { id, root, markdown } => {
                let project = &env.project(root.as_deref())?;
                match runecho_provenance::loop_runs(project)?.iter().rfind(|run| run.id == id) {
                    Some(run) if cli.json => say_json(run),
                    Some(run) => say(if markdown { run.markdown() } else { run.to_string() }),
                    None => show(&runecho_provenance::export(project, &id)?, cli.json, markdown),
                }
            }
            Command::Runs { root } => {
                list_runs(&runecho_provenance::loop_runs(&env.project(root.as_deref())?)?, cli.json)
            }
            Command::List { root } => {
                list(&runecho_provenance::list(&env.project(root.as_deref())?)?, cli.json)
            }
        }
        .map(|()| ExitCode::SUCCESS)
    })
}

fn show(export: &Export, json: bool, markdown: bool) -> Result<()> {
    if json {
        return say_json(export);
    }
    if markdown {
        return say(export.markdown());
    }
    say(format_args!("{}\n{}", printable(&export.headline()), table(export.facts())))?;
    if export.sessions.is_empty() {
        Ok(())
    } else {
        say(format_args!("\n{}", table(export.timeline())))
    }
}

fn list(summaries: &[Summary], json: bool) -> Result<()> {
    if json {
        // The Go release prints `null` for no tasks.
        return say_json(&Some(summaries).filter(|summaries| !summaries.is_empty()));
    }
    let row = |Summary { task, session_count, total_cost }: &Summary| {
        [
            task.id.clone(),
            task.status.name().to_owned(),
            session_count.to_string(),
            dollars(*total_cost),
            task.title.clone(),
        ]
    };
    say(table(
        [["ID", "STATUS", "SESSIONS", "COST", "TITLE"].map(str::to_owned)]
            .into_iter()
            .chain(summaries.iter().map(row)),
    ))
}

fn list_runs(runs: &[LoopRun], json: bool) -> Result<()> {
    if json {
        return say_json(&runs);
    }
    let row = |run: &LoopRun| {
        [
            run.id.clone(),
            run.started_at.clone(),
            run.outcome(),
            format!("{}/{}", run.iterations, run.budget),
            run.closed.len().to_string(),
            dollars(run.cost_usd),
        ]
    };
    let header = ["RUN", "STARTED", "ENDING", "ITERATIONS", "CLOSED", "COST"].map(str::to_owned);
    say(table([header].into_iter().chain(runs.iter().map(row))))
}
