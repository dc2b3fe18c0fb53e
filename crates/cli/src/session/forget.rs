//! `ai-session forget`.

use std::process::ExitCode;

use anyhow::Result;
use runecho_privacy::printable;
use runecho_provenance::Forgotten;
use runecho_workspace::{Environment, Workspace};

use crate::terminal::{self, say};

const WHAT_STAYS: &str = "Left alone: the host's own transcripts, what you commit (the ledger, decisions, \
    the contract, evidence), whatever git has stashed, and the amounts that count towards your caps and your total spend.";
const WHAT_LATER_SESSIONS_KEEP: &str = "A later session that carried its job on quotes its request, in its own handoff. \
    `ai-session search WORDS` finds those, and `ai-session forget --project` removes them all.";

#[derive(clap::Args)]
#[group(id = "forget")]
pub(super) struct Args {
    /// The session's id, or the start of it
    #[arg(required_unless_present = "project", conflicts_with = "project")]
    id: Option<String>,
    /// Forget every session of this project, in all of its worktrees
    #[arg(long)]
    project: bool,
}

pub(super) fn run(env: &Environment, args: &Args) -> Result<ExitCode> {
    let command = format!("ai-session forget {}", args.id.as_deref().unwrap_or("--project"));
    terminal::require_person(env, &command)?;
    let workspace = &Workspace::for_command(env, None)?;
    let forgotten = match &args.id {
        Some(id) => Forgotten::session(workspace, id.trim())?,
        None => Forgotten::Project,
    };
    let what = match &forgotten {
        Forgotten::Session(id) => format!("session {id}"),
        Forgotten::Project => {
            format!("every session of {}", workspace.project().main_root().display())
        }
    };
    terminal::confirm(&format!(
        "Forget {what}, with handoffs and records of cost? This cannot be undone."
    ))?;

    let removals = forgotten.remove(workspace)?;
    for (verb, paths) in
        [("Removed", &removals.files), ("Removed entries from", &removals.shortened)]
    {
        for path in paths.iter().filter(|path| path.extension().is_none_or(|it| it != "lock")) {
            say(format_args!("{verb} {}", printable(&path.to_string_lossy())))?;
        }
    }
    say(format_args!("\nForgot {what}. {WHAT_STAYS}"))?;
    if matches!(forgotten, Forgotten::Session(_)) {
        say(WHAT_LATER_SESSIONS_KEEP)?;
    }
    Ok(ExitCode::SUCCESS)
}
