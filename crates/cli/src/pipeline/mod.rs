//! `ai-pipeline`.

mod audit_loop;
mod orchestrate;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::{Args, Parser, Subcommand, ValueEnum};
use runecho_governor::pipeline::{DEFAULT, Envelope, Pipeline, Status};
use runecho_governor::route::{Journal, ModelRequests};
use runecho_hook::closing::Closing;
use runecho_session::enter_session;
use runecho_workspace::{Environment, SessionId, Workspace};

use crate::flags;
use crate::terminal::{self, say, say_json, warn};

/// Run unattended work: pipelines, orchestrated subtasks and the audit loop
#[derive(Parser)]
#[command(name = "ai-pipeline", version)]
pub(crate) struct Cli {
    #[command(subcommand)]
    command: Command,
    /// For render, envelope and exec: the name of a file in .ai/pipelines
    #[arg(long, global = true, value_name = "NAME", default_value = DEFAULT, display_order = 100)]
    pipeline: String,
    /// Print the result as JSON
    #[arg(long, global = true, display_order = 101)]
    json: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Print the stages as instructions for an agent
    Render {
        /// The project [default: the one around the working directory]
        root: Option<PathBuf>,
    },
    /// Record a session's run in .ai/executions.jsonl; hooks do this by themselves
    #[command(hide = true)]
    Envelope(EnvelopeArgs),
    /// Run a pipeline's stages as headless sessions, each held to its budget, scope and verify command
    Exec(orchestrate::Exec),
    /// Split a task into subtasks, and run them as headless sessions
    #[command(subcommand)]
    Orchestrate(orchestrate::Command),
    /// Audit and fix a project until files, git and the tests say that it is done
    #[command(subcommand)]
    Loop(audit_loop::Command),
}

#[derive(Args)]
struct EnvelopeArgs {
    /// The project [default: the one around the working directory]
    root: Option<PathBuf>,
    /// The session that ran it
    #[arg(long, value_name = "ID")]
    session: SessionId,
    /// The index hash at its start [default: as recorded]
    #[arg(long, value_name = "HASH")]
    ir_start: Option<String>,
    /// The index hash at its end [default: the present one]
    #[arg(long, value_name = "HASH")]
    ir_end: Option<String>,
    /// What it cost [default: from its transcript]
    #[arg(long, value_name = "USD")]
    cost: Option<f64>,
    /// How long it took [default: from its transcript]
    #[arg(long, value_name = "MS")]
    duration: Option<u64>,
    /// How the run ended
    #[arg(long, default_value = "complete")]
    status: Outcome,
}

#[derive(Clone, Copy, ValueEnum)]
enum Outcome {
    Complete,
    Abandoned,
}

pub fn main() -> ExitCode {
    let cli: Cli = flags::parse();
    terminal::run(|env| {
        match cli.command {
            Command::Render { root } => {
                render(&Workspace::for_command(env, root.as_deref())?, &cli.pipeline, cli.json)?;
            }
            Command::Exec(args) => return orchestrate::exec(env, &cli.pipeline, &args, cli.json),
            Command::Orchestrate(command) => return orchestrate::run(env, command, cli.json),
            Command::Loop(command) => return audit_loop::run(env, command, cli.json),
            Command::Envelope(args) => {
                let envelope = record(env, args, &cli.pipeline)?;
                if cli.json {
                    say_json(&envelope)?;
                }
            }
        }
        Ok(ExitCode::SUCCESS)
    })
}

fn render(workspace: &Workspace, name: &str, json: bool) -> Result<()> {
    let pipeline = Pipeline::load(workspace.project(), name)?;
    let mut approvals = ModelRequests::new(workspace.approvals());
    let approved = pipeline.clone().within(&mut approvals);
    for request in &approvals.waiting {
        warn(format_args!("`{request}` runs on a cheaper model until `ai-governor trust`"));
    }
    // An agent that asks for the instructions is about to follow them.
    if workspace.session().is_some() {
        Journal::of(workspace).follow_pipeline(name).unwrap_or_else(warn);
    }
    let shown = if workspace.env().is_agent_session { approved } else { pipeline };
    if json { say_json(&shown) } else { say(shown.instructions()) }
}

fn record(env: &Environment, args: EnvelopeArgs, name: &str) -> Result<Envelope> {
    ensure!(
        args.cost.is_none_or(|usd| usd.is_finite() && usd >= 0.0),
        "`--cost` is a number of 0 or more"
    );
    let workspace = terminal::open_workspace(env, args.root.as_deref())?;
    let workspace = &enter_session(workspace, Some(args.session.clone()));
    let closing = Closing {
        workspace,
        ended_at: runecho_workspace::now(),
        out: None,
        is_over: false,
        was_cut_off: false,
    };
    let known = closing.envelope(name)?;
    let envelope = Envelope {
        ir_hash_start: args.ir_start.unwrap_or(known.ir_hash_start),
        ir_hash_end: args.ir_end.unwrap_or(known.ir_hash_end),
        cost_usd: args.cost.unwrap_or(known.cost_usd),
        duration_ms: args.duration.unwrap_or(known.duration_ms),
        status: match args.status {
            Outcome::Complete => Status::Complete,
            Outcome::Abandoned => Status::Abandoned,
        },
        ..known
    };
    envelope.save(workspace.project()).map(|()| envelope)
}
