//! `ai-governor budget`.

use std::process::ExitCode;

use anyhow::{Result, ensure};
use runecho_governor::Budget;
use runecho_workspace::{Environment, SessionId};

use crate::locate;
use crate::terminal::{self, note, say, say_json};

#[derive(clap::Args)]
#[group(id = "budget")]
pub(super) struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    /// The session [default: the current one, else the project's latest]
    #[arg(long, global = true, value_name = "ID")]
    session: Option<SessionId>,
    /// Print the result as JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Allow more under each cap that has been reached; it needs your own terminal
    Raise {
        /// How much more may be spent
        #[arg(default_value_t = 5.0)]
        usd: f64,
    },
}

pub(super) fn run(env: &Environment, args: &Args) -> Result<ExitCode> {
    let workspace = terminal::open_workspace(env, None)?;
    let session = args.session.clone().or_else(|| locate::latest_session(&workspace));
    let workspace = &workspace.with_session(session);
    let (budget, settings, session) =
        (Budget::of(workspace), &workspace.settings().budget, workspace.session_id());
    if budget.allowances().is_err() {
        budget.repair()?;
    } else if workspace.state().is_writable() {
        runecho_governor::update_accounts(&terminal::open_ledger(workspace)?)?;
    }
    if let Some(Command::Raise { usd }) = args.command {
        terminal::require_person(env, "ai-governor budget raise")?;
        ensure!(usd.is_finite() && usd > 0.0, "give an amount above 0, in US dollars");
        ensure!(settings.has_cap(), "no cap is set here; run this in the session's project");
        ensure!(
            args.session.is_none() || budget.is_known(),
            "this profile has had no session {session}; `ai-session spend --by session` lists the ids"
        );
        budget.raise(usd)?;
    }
    let allowances = budget.allowances()?;
    if args.json {
        say_json(&allowances)?;
    } else {
        if workspace.session().is_some() {
            note(format_args!("Session {session}:"));
        }
        allowances.iter().try_for_each(|it| {
            say(format_args!("{it}{}", if it.is_exhausted() { " (reached)" } else { "" }))
        })?;
    }
    Ok(ExitCode::SUCCESS)
}
