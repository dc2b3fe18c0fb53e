//! `ai-session`.

mod changes;
mod cost;
mod forget;
mod review;
mod savings;
mod search;
mod spend;
mod undo;
mod validate;
mod write;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::{flags, terminal};

/// Look into your sessions' cost, changes and history; with no command, write the handoff now
#[derive(Parser)]
#[command(name = "ai-session", version, args_conflicts_with_subcommands = true)]
pub(crate) struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    write: write::Args,
}

#[derive(Subcommand)]
enum Command {
    /// List the steps of a session with the files that each changed, or show one step's diff
    Changes(changes::Args),
    /// Print what a session has cost, by model and subagent
    Cost(cost::Args),
    /// Remove a session, or all of this project's, from everywhere that RunEcho stores it
    Forget(forget::Args),
    /// Show stuck tasks, trends, drift and faults; silent if nothing stands out
    Review(review::Args),
    /// Estimate what lean mode would have saved you, and turn it on
    Savings(savings::Args),
    /// Find past sessions and decisions by their words, best first
    Search(search::Args),
    /// Print a past session's handoff and receipt
    Show(search::Show),
    /// Show what you have spent in all projects, on what, and why
    Spend(spend::Args),
    /// Reverse one step, by default the last shell command that changed files
    Undo(undo::Args),
    /// Check a handoff: exit 0 if valid, 1 if incomplete or stale, 2 if unreadable
    Validate(validate::Args),
}

pub fn main() -> ExitCode {
    let cli: Cli = flags::parse();
    terminal::run(|env| match &cli.command {
        None => write::run(env, &cli.write),
        Some(Command::Changes(args)) => changes::run(env, args),
        Some(Command::Cost(args)) => cost::run(env, args),
        Some(Command::Forget(args)) => forget::run(env, args),
        Some(Command::Review(args)) => review::run(env, args),
        Some(Command::Savings(args)) => savings::run(env, args),
        Some(Command::Search(args)) => search::run(env, args),
        Some(Command::Show(args)) => search::show(env, args),
        Some(Command::Spend(args)) => spend::run(env, args),
        Some(Command::Undo(args)) => undo::run(env, args),
        Some(Command::Validate(args)) => validate::run(env, args),
    })
}
