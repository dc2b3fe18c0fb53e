//! `ai-governor`.

mod approve;
mod budget;
mod classify;
mod config;
mod doctor;
mod explain;
mod hook;
mod install;
mod profile;
mod status;
mod statusline;
mod trust;

use std::io::{self, IsTerminal};
use std::process::ExitCode;

use clap::builder::PossibleValuesParser;
use clap::{Parser, Subcommand};
use runecho_hook::Caller;
use runecho_host::install::Extras;
use runecho_host::{HOSTS, Hook};

use crate::{flags, terminal};

/// Install RunEcho, check on it, and answer the host's hooks
#[derive(Parser)]
#[command(name = "ai-governor", version)]
pub(crate) struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Register the hooks with Claude Code or another host
    Install {
        #[command(flatten)]
        args: install::Args,
        /// Also show RunEcho's status line, with a subscription's limits, below your own if you have one
        #[arg(long)]
        statusline: bool,
    },
    /// Remove what install added; project data stays
    Uninstall(install::Args),
    /// Try every hook in a scratch project, and say how to fix what is wrong
    Doctor {
        #[command(flatten)]
        host: install::HostChoice,
        #[command(flatten)]
        format: Format,
    },
    /// Show this project and session at a glance
    Status(Format),
    /// Show the effective settings and where each came from
    Config(Format),
    /// Show what the guards would say of a command or a write, without running it
    Explain(explain::Args),
    /// Review and approve what this project's files ask for
    Trust(trust::Args),
    /// Let one refused action through, once; it needs your own terminal
    Approve(approve::Args),
    /// Show which model a prompt would be routed to, and why
    Classify(classify::Args),
    /// Show what the session, the day and the task have cost against their caps
    Budget(budget::Args),
    /// Keep work and personal accounts apart
    #[command(subcommand)]
    Profile(profile::Command),
    /// Print the status line, with the host's payload on stdin
    Statusline,
    /// Answer one hook call, with the host's payload on stdin
    Hook {
        /// The wrapper's name, such as session-governor
        name: String,
        /// Whose payload it is
        #[arg(long, value_parser = PossibleValuesParser::new(install::host_names()), default_value = HOSTS[0].profile().name)]
        host: String,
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
    if let Some((hook, caller)) = hook::recognise(&args) {
        return hook::answer(hook, caller);
    }
    // A host reads exit code 2 as "block", so a hook's bad usage must not end with it.
    if args.first().is_some_and(|first| first == "hook")
        && let Err(error) = Cli::try_parse()
        && error.use_stderr()
    {
        let _ = error.print();
        return ExitCode::FAILURE;
    }
    match flags::parse::<Cli>().command {
        Command::Hook { name, host } => hook::run(&name, &host),
        Command::Approve(args) => terminal::run(|env| approve::run(env, &args)),
        Command::Install { args, statusline } => {
            terminal::run(|env| install::install(env, &args, Extras { status_line: statusline }))
        }
        Command::Classify(args) => terminal::run(|env| classify::run(env, &args)),
        Command::Budget(args) => terminal::run(|env| budget::run(env, &args)),
        Command::Profile(command) => terminal::run(|env| profile::run(env, command)),
        Command::Statusline => terminal::run(statusline::run),
        Command::Uninstall(args) => terminal::run(|env| install::uninstall(env, &args)),
        Command::Doctor { host, format } => terminal::run(|env| {
            let hosts = host.hosts().unwrap_or_else(|| runecho_host::installed_hosts(env));
            doctor::run(env, &hosts, format.json)
        }),
        Command::Status(format) => terminal::run(|env| status::run(env, format.json)),
        Command::Config(format) => terminal::run(|env| config::run(env, format.json)),
        Command::Explain(args) => terminal::run(|env| explain::run(env, &args)),
        Command::Trust(args) => terminal::run(|env| trust::run(env, &args)),
    }
}
