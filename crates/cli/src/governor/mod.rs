//! `ai-governor`.

mod config;
mod doctor;
mod hook;
mod install;
mod status;
mod trust;

use std::io::{self, IsTerminal};
use std::process::ExitCode;

use clap::{Parser, Subcommand};
use runecho_hook::{Caller, Hook};
use runecho_install::Plan;

use crate::{flags, terminal};

/// Install RunEcho, check on it, and answer the host's hooks
#[derive(Parser)]
#[command(name = "ai-governor", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Register the hooks with Claude Code
    Install(install::Args),
    /// Remove what install added; project data stays
    Uninstall(install::Args),
    /// Try every hook in a scratch project, and say how to fix what is wrong
    Doctor(Format),
    /// Show this project and session at a glance
    Status(Format),
    /// Show the effective settings and where each came from
    Config(Format),
    /// Review and approve what this project's files ask for
    Trust(trust::Args),
    /// Answer one hook call, with the host's payload on stdin
    Hook {
        /// The wrapper's name, such as session-governor
        name: String,
    },
}

#[derive(clap::Args)]
struct Format {
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub fn main() -> ExitCode {
    let args: Vec<_> = std::env::args_os().skip(1).collect();
    if args.is_empty() && !io::stdin().is_terminal() {
        return hook::answer(Hook::Prompt, Caller::Script);
    }
    // A host reads exit code 2 as "block", so a hook's bad usage must not end with it.
    let cli: Cli = flags::parse(if args.first().is_some_and(|it| it == "hook") { 1 } else { 2 });
    match cli.command {
        Command::Hook { name } => hook::run(&name),
        Command::Install(args) => terminal::run(|env| install::run(&Plan::install(env)?, &args)),
        Command::Uninstall(args) => {
            terminal::run(|env| install::run(&Plan::uninstall(env)?, &args))
        }
        Command::Doctor(format) => terminal::run(|env| doctor::run(env, format.json)),
        Command::Status(format) => terminal::run(|env| status::run(env, format.json)),
        Command::Config(format) => terminal::run(|env| config::run(env, format.json)),
        Command::Trust(args) => terminal::run(|env| trust::run(env, &args)),
    }
}
