//! `runecho`, the one name that leads to the others. It is a link to `ai-governor`.

mod attention;
pub(crate) mod introduction;
mod overview;

use std::process::ExitCode;

use anyhow::{Error, Result, anyhow};
use clap::{Arg, ArgAction, Command};
use runecho_exec::platform;
use runecho_workspace::programs::{LINK, LINKED_BINARY, SHORTCUTS, Shortcut};
use runecho_workspace::{Environment, Workspace};

use crate::{flags, help, terminal};

const OTHER_PROGRAMS: &str = "Less common jobs have programs of their own, each with its own --help:\n\
    ai-context, ai-document, ai-governor, ai-ir, ai-pipeline, ai-provenance, ai-session";

/// Returns the definition of `runecho`, given that of each of its commands.
pub(crate) fn command(subcommand: impl Fn(Shortcut) -> Command) -> Command {
    let json = Arg::new("json").long("json").action(ArgAction::SetTrue);
    let described = |shortcut: Shortcut| subcommand(shortcut).about(shortcut.description);
    let command = Command::new(LINK)
        .about("Show where this project stands or, outside a project, what you have spent")
        .version(env!("CARGO_PKG_VERSION"))
        .arg(json.help("Print the result as JSON"))
        .args_conflicts_with_subcommands(true)
        .disable_help_subcommand(true)
        .subcommands(SHORTCUTS.map(described));
    let command = help::lay_out(command, LINK, LINK);
    let examples = command.get_after_help().cloned().unwrap_or_default();
    command.after_help(format!("{}\n\n{OTHER_PROGRAMS}", examples.ansi()))
}

/// Runs `runecho` when none of its commands is named.
pub(crate) fn main() -> ExitCode {
    let mut args: Vec<_> = std::env::args_os().collect();
    if args.get(1).is_some_and(|first| first == "help") {
        if let Some(shortcut) = args.get(2).and_then(|name| Shortcut::named(name.to_str()?)) {
            return hand_over(shortcut, args.drain(3..).chain(["--help".into()]));
        }
        args.splice(1.., ["--help".into()]);
    }
    if let Some(word @ ("install" | "uninstall")) = args.get(1).and_then(|first| first.to_str()) {
        terminal::report(&anyhow!(
            "`{LINK}` has no command `{word}`; run `{LINKED_BINARY} {word}`"
        ));
        return ExitCode::from(flags::BAD_USAGE);
    }
    let matches = command(|shortcut| Command::new(shortcut.name)).get_matches_from(args);
    terminal::run(|env| show(env, matches.get_flag("json")).map(|()| ExitCode::SUCCESS))
}

/// Becomes the binary that `shortcut` leads to. That binary sees by its name how it was reached.
pub(crate) fn hand_over(
    shortcut: Shortcut,
    args: impl Iterator<Item = std::ffi::OsString>,
) -> ExitCode {
    terminal::run(|env| {
        let binary = env.bin_dir.join(shortcut.binary);
        let mut command = std::process::Command::new(&binary);
        let error = platform::replace_process(command.arg(shortcut.name).args(args), LINK);
        Err(Error::new(error)
            .context(format!("{} cannot be started; install RunEcho again", binary.display())))
    })
}

fn show(env: &Environment, json: bool) -> Result<()> {
    match Workspace::around(env).project().if_any() {
        Some(project) => overview::show(&Workspace::in_project(env, project.clone()), json),
        None => introduction::show(env, json),
    }
}
