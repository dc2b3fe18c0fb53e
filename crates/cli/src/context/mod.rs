//! `ai-context`.

mod decision;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Args, Parser, Subcommand};
use runecho_context::Request;
use runecho_ir::rank::Query;
use runecho_privacy::printable;
use runecho_workspace::config::Environment;

use crate::flags;
use crate::terminal::{self, note, say, say_json, warn};

/// Print what the agent is told with its first prompt
#[derive(Parser)]
#[command(name = "ai-context", version, args_conflicts_with_subcommands = true)]
pub(crate) struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    compile: Compile,
}

#[derive(Subcommand)]
enum Command {
    /// Print the first-prompt context (the default)
    Compile(Compile),
    /// Print the files that bear on a prompt, best first
    Rank(Rank),
    /// Record and recall why the code is the way it is
    Decision(decision::Args),
}

#[derive(Args)]
#[expect(clippy::doc_markdown, reason = "this is help text")]
struct Compile {
    /// The project [default: the one around the working directory]
    root: Option<PathBuf>,
    /// The prompt to rank files for
    #[arg(
        long,
        value_name = "TEXT",
        default_value = "",
        hide_default_value = true,
        allow_hyphen_values = true
    )]
    prompt: String,
    /// The size limit, in tokens of four bytes [default: the setting context.budget]
    #[arg(long, value_name = "TOKENS")]
    budget: Option<usize>,
    /// Which of contract, goals, handoff, verify_failure, tasks, review, gitdiff, churn and ir to use; other names are ignored
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    providers: Vec<String>,
    /// The session whose active task counts [default: the current one]
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// Build it afresh, and keep no copy
    #[arg(long)]
    no_cache: bool,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Args)]
struct Rank {
    /// The folder to search [default: the project around the working directory]
    root: Option<PathBuf>,
    /// What the files should bear on
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    prompt: String,
    /// How many paths to print at most
    #[arg(long, value_name = "N", default_value_t = 10)]
    top: usize,
    /// Print the paths as a JSON list
    #[arg(long)]
    json: bool,
}

pub fn main() -> ExitCode {
    let cli: Cli = flags::parse(2);
    terminal::run(|env| {
        match cli.command.unwrap_or(Command::Compile(cli.compile)) {
            Command::Compile(args) => compile(env, &args)?,
            Command::Rank(args) => rank(env, &args)?,
            Command::Decision(args) => return decision::run(env, &args),
        }
        Ok(ExitCode::SUCCESS)
    })
}

fn compile(env: &Environment, args: &Compile) -> Result<()> {
    let project = env.project(args.root.as_deref())?;
    let mut settings = terminal::load_config(env, Some(&project)).settings;
    settings.cache.enabled &= !args.no_cache;
    settings.context.narrow(args.budget, &args.providers.join(","));
    let session = args.session.as_deref().and_then(|id| id.parse().ok());
    let request = Request::on_demand(&args.prompt, session.as_ref().or(env.session_id.as_ref()));
    // One byte is for the line break that ends the output.
    let request = Request { reserved_bytes: 1, ..request };
    let brief = runecho_context::compile(env, &project, &settings, request);
    brief.problems.iter().for_each(warn);
    if args.json {
        return say_json(&serde_json::json!({"context": brief.text, "cached": brief.is_cached}));
    }
    if brief.text.is_empty() { Ok(()) } else { say(brief.text) }
}

fn rank(env: &Environment, args: &Rank) -> Result<()> {
    let project = env.project(args.root.as_deref())?;
    let settings = terminal::load_config(env, Some(&project)).settings;
    let is_about_code = Query::new(&args.prompt).is_about_code();
    let mut paths = Vec::new();
    if is_about_code {
        let request = Request::on_demand(&args.prompt, env.session_id.as_ref());
        let found = runecho_context::search(env, &project, &settings, request, args.top)?;
        found.problems.iter().for_each(warn);
        paths.extend(found.files.into_iter().map(|file| file.path));
    }
    if args.json {
        return say_json(&paths);
    }
    if !is_about_code {
        note("The prompt says nothing about code.");
    } else if paths.is_empty() {
        note("No source file has the prompt's words. `ai-ir` says what is left out of the search.");
    }
    paths.iter().map(|path| printable(path)).try_for_each(say)
}
