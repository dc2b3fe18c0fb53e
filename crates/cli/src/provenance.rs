//! `ai-provenance`.

use std::fs::Permissions;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::{Parser, Subcommand};
use runecho_dashboard::{Contents, Server};
use runecho_exec::platform::PermissionsExt;
use runecho_exec::platform::named::OpenOptionsExt;
use runecho_privacy::printable;
use runecho_provenance::telemetry::Collector;
use runecho_provenance::{Export, LoopRun, Summary};
use runecho_session::{dollars, priced_dollars};
use runecho_workspace::Workspace;
use runecho_workspace::file::{PRIVATE_MODE, SHARED_MODE};
use runecho_workspace::text::counted;

use crate::flags;
use crate::terminal::{self, note, say, say_json, table};

/// A report's title is within this much of its start.
const REPORT_HEAD_BYTES: u64 = 2048;

/// Show what each task took: its sessions, cost, scope drift and verify results
#[derive(Parser)]
#[command(name = "ai-provenance", version)]
pub(crate) struct Cli {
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
        /// The id of the task or run
        id: String,
        /// The project [default: the one around the working directory]
        root: Option<PathBuf>,
        /// Print Markdown, for a pull request
        #[arg(long, conflicts_with = "json")]
        markdown: bool,
    },
    /// List every task with its sessions and cost
    List {
        /// The project [default: the one around the working directory]
        root: Option<PathBuf>,
        /// Print CSV, for a spreadsheet
        #[arg(long, conflicts_with = "json")]
        csv: bool,
    },
    /// List the audit loop's runs
    Runs {
        /// The project [default: the one around the working directory]
        root: Option<PathBuf>,
    },
    /// Serve a read-only dashboard to this machine
    Serve {
        /// The project [default: the one around the working directory]
        root: Option<PathBuf>,
        /// The port on 127.0.0.1; 0 takes any free one
        #[arg(long, default_value_t = 31337)]
        port: u16,
    },
    /// Write the dashboard as one self-contained page
    Report {
        /// The project [default: the one around the working directory]
        root: Option<PathBuf>,
        /// The file to write
        #[arg(long, value_name = "FILE")]
        html: PathBuf,
        /// Put in handoff text and commands too, for your own use
        #[arg(long)]
        full: bool,
    },
    /// Send cost, tokens, verify results and faults to an OpenTelemetry collector
    Otlp {
        /// The project [default: the one around the working directory]
        root: Option<PathBuf>,
        /// Its OTLP/HTTP address [default: the setting `otlp.endpoint`]
        #[arg(long, value_name = "URL")]
        endpoint: Option<String>,
        /// Send what it already has too, which changes no total
        #[arg(long)]
        all: bool,
    },
}

pub fn main() -> ExitCode {
    if let Some(exit_code) =
        crate::worker::answer_questions(|post, _, _| runecho_model::http::send(&post))
    {
        return exit_code;
    }
    let cli: Cli = flags::parse();
    terminal::run(|env| {
        let workspace = Workspace::for_command(env, cli.command.root())?;
        let result = run(&workspace, cli.command, cli.json);
        terminal::tell_ledger_news(&workspace);
        result.map(|()| ExitCode::SUCCESS)
    })
}

impl Command {
    fn root(&self) -> Option<&Path> {
        let (Self::Export { root, .. }
        | Self::List { root, .. }
        | Self::Runs { root }
        | Self::Serve { root, .. }
        | Self::Report { root, .. }
        | Self::Otlp { root, .. }) = self;
        root.as_deref()
    }
}

fn run(workspace: &Workspace, command: Command, json: bool) -> Result<()> {
    let project = workspace.project();
    match command {
        Command::Export { id, markdown, .. } => {
            match runecho_provenance::loop_runs(project)?.iter().rfind(|run| run.id == id) {
                Some(run) if json => say_json(run),
                Some(run) => say(if markdown { run.markdown() } else { run.to_string() }),
                None => show(
                    &runecho_provenance::export(&terminal::open_sessions(workspace)?, &id)?,
                    json,
                    markdown,
                ),
            }
        }
        Command::Runs { .. } => list_runs(&runecho_provenance::loop_runs(project)?, json),
        Command::List { csv, .. } => {
            let summaries = runecho_provenance::list(&terminal::open_sessions(workspace)?)?;
            if csv { say(runecho_provenance::csv(&summaries)) } else { list(&summaries, json) }
        }
        Command::Serve { port, .. } => serve(workspace, port, json),
        Command::Report { html, full, .. } => {
            let contents = if full { Contents::Everything } else { Contents::Figures };
            report(workspace, &html, contents, json)
        }
        Command::Otlp { endpoint, all, .. } => send(workspace, endpoint.as_deref(), all, json),
    }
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
        return say_json(&summaries);
    }
    let row = |Summary { task, session_count, total_cost, unpriced_tokens }: &Summary| {
        [
            task.id.clone(),
            task.status.name().to_owned(),
            session_count.to_string(),
            priced_dollars(*total_cost, *unpriced_tokens),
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
    if runs.is_empty() {
        note("No audit loop has run here. `/ai-loop` starts one.");
        return Ok(());
    }
    let row = |run: &LoopRun| {
        [
            run.id.clone(),
            run.started_at.parse().map_or(run.started_at.clone(), terminal::local_time),
            run.outcome(),
            format!("{}/{}", run.iterations, run.budget),
            run.closed.len().to_string(),
            dollars(run.cost_usd),
        ]
    };
    let header = ["RUN", "STARTED", "ENDING", "ITERATIONS", "CLOSED", "COST"].map(str::to_owned);
    say(table([header].into_iter().chain(runs.iter().map(row))))
}

fn serve(workspace: &Workspace, port: u16, json: bool) -> Result<()> {
    let server = Server::bind(port)?;
    let url = server.url()?;
    if json { say(serde_json::json!({"url": url})) } else { say(url) }?;
    note("The dashboard is at this address until you press Ctrl-C.");
    server.run(workspace.clone())
}

fn report(workspace: &Workspace, file: &Path, contents: Contents, json: bool) -> Result<()> {
    if file.is_file() {
        let mut head = Vec::new();
        fs_err::File::open(file)?.take(REPORT_HEAD_BYTES).read_to_end(&mut head)?;
        ensure!(
            head.is_empty() || runecho_dashboard::is_report(&String::from_utf8_lossy(&head)),
            "{} is not an earlier report, so it was left alone; name another file",
            file.display()
        );
    }
    let (mode, holds) = match contents {
        Contents::Figures => (SHARED_MODE, "the titles of tasks and decisions"),
        Contents::Everything => (PRIVATE_MODE, "handoff text and commands"),
    };
    let page = runecho_dashboard::report(workspace, contents);
    let mut options = fs_err::OpenOptions::new();
    let mut report = options.create(true).write(true).truncate(true).mode(mode).open(file)?;
    // An earlier report may have been made for sharing.
    if mode == PRIVATE_MODE && report.metadata()?.is_file() {
        report.set_permissions(Permissions::from_mode(mode))?;
    }
    report.write_all(page.as_bytes())?;
    let path = file.to_string_lossy();
    if json {
        return say_json(&serde_json::json!({"path": path}));
    }
    note(format_args!("Wrote {path}. It holds {holds}."));
    Ok(())
}

fn send(workspace: &Workspace, endpoint: Option<&str>, all: bool, json: bool) -> Result<()> {
    terminal::warn_of_settings(workspace);
    let settings = &workspace.settings().otlp;
    let configured = || {
        let endpoint = settings.endpoint.as_deref().context(
            "no collector is known; give `--endpoint URL` or set `otlp.endpoint`, which in a \
             project's settings needs `ai-governor trust`",
        )?;
        Collector::configured(workspace, endpoint)
    };
    let collector = endpoint.map_or_else(configured, |it| Collector::named(workspace, it))?;
    let sent = runecho_provenance::telemetry::send(workspace, &collector, all)?;
    let (name, address) = (&sent.project, collector.address());
    match sent.points {
        _ if json => say_json(&sent),
        0 => say(format_args!("Nothing new of {name} for {address}")),
        points => say(format_args!("Sent {} of {name} to {address}", counted(points, "point"))),
    }
}
