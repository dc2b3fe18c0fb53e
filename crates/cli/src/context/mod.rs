//! `ai-context`.

mod decision;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Args, Parser, Subcommand};
use runecho_context::Request;
use runecho_ir::rank::Subject;
use runecho_privacy::printable;
use runecho_workflow::goal::goals_for_brief;
use runecho_workspace::Environment;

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
    if let Some(exit_code) =
        crate::worker::serve(|workspace, job, _| runecho_decision::do_job(workspace, job))
    {
        return exit_code;
    }
    let cli: Cli = flags::parse();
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
    let session = args.session.as_deref().and_then(|id| id.parse().ok()).or(env.session_id.clone());
    let workspace = terminal::open_workspace(env, args.root.as_deref())?.adjusted(|settings| {
        settings.cache.enabled &= !args.no_cache;
        settings.context.narrow(args.budget, &args.providers.join(","));
    });
    // One byte is for the line break that ends the output.
    let request = Request {
        reserved_bytes: 1,
        goals: Some(goals_for_brief),
        ..Request::for_prompt(&args.prompt)
    };
    let brief = runecho_context::compile(&workspace.with_session(session), request);
    brief.problems.iter().for_each(warn);
    if args.json {
        return say_json(&serde_json::json!({"context": brief.text, "cached": brief.is_cached}));
    }
    if brief.text.is_empty() { Ok(()) } else { say(brief.text) }
}

fn rank(env: &Environment, args: &Rank) -> Result<()> {
    let workspace = &terminal::open_workspace(env, args.root.as_deref())?;
    let found = runecho_context::files_for_prompt(workspace, &args.prompt, args.top)?;
    found.problems.iter().for_each(warn);
    let paths: Vec<_> = found.files.into_iter().map(|file| file.path).collect();
    if args.json {
        return say_json(&paths);
    }
    if paths.is_empty() {
        note(match found.subject {
            Subject::Nothing => "The prompt says nothing about code.",
            Subject::WorkAtHand => "The prompt is about the change under way, and there is none.",
            Subject::Code => {
                "No file has the prompt's words. `ai-ir` says what is left out of the search."
            }
        });
    }
    paths.iter().map(|path| printable(path)).try_for_each(say)
}
