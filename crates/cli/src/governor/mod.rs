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
use runecho_workspace::programs::LINKED_BINARY;

use crate::runecho::{self, introduction};
use crate::{flags, terminal};

/// Install RunEcho, change its settings, and look after its guards and caps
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
        /// Leave out the figures at the end, since the caller will ask for them
        #[arg(long, hide = true)]
        no_introduction: bool,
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
    /// Show the settings and where each came from, or change one
    Config(config::Args),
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
    #[command(hide = true)]
    Statusline,
    /// Print the figures with which an install ends
    #[command(hide = true)]
    Introduce,
    /// Answer one hook call, with the host's payload on stdin
    #[command(hide = true)]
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
    if flags::is_started_by_link() {
        return match flags::shortcut() {
            None => runecho::main(),
            Some(shortcut) if shortcut.binary == LINKED_BINARY => run_command(),
            Some(shortcut) => runecho::hand_over(shortcut, std::env::args_os().skip(2)),
        };
    }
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
    run_command()
}

fn run_command() -> ExitCode {
    match flags::parse::<Cli>().command {
        Command::Hook { name, host } => hook::run(&name, &host),
        Command::Approve(args) => terminal::run(|env| approve::run(env, &args)),
        Command::Install { args, statusline, no_introduction } => terminal::run(|env| {
            let is_new = !env.any_host_has_runecho();
            install::install(env, &args, Extras { status_line: statusline })?;
            if is_new && args.apply && !no_introduction {
                // RunEcho is installed, whatever becomes of this.
                terminal::say("")?;
                introduction::show(env, false).unwrap_or_else(terminal::warn);
            }
            Ok(ExitCode::SUCCESS)
        }),
        Command::Introduce => {
            terminal::run(|env| introduction::show(env, false).map(|()| ExitCode::SUCCESS))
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
        Command::Config(args) => terminal::run(|env| config::run(env, &args)),
        Command::Explain(args) => terminal::run(|env| explain::run(env, &args)),
        Command::Trust(args) => terminal::run(|env| trust::run(env, &args)),
    }
}
