//! Parses a binary's flags, whether it was started by its own name or by way of `runecho`.

use std::ffi::OsString;
use std::path::Path;

use anyhow::anyhow;
use clap::{Command, Parser};
use runecho_workspace::programs::{LINK, Shortcut};

use crate::help;
use crate::terminal::report;

/// The exit code of bad usage, which is also clap's.
pub(crate) const BAD_USAGE: u8 = 2;

/// Parses the process's arguments. Bad usage ends it with exit code 2, and `--help` with 0.
pub(crate) fn parse<T: Parser>() -> T {
    let mut args: Vec<_> = std::env::args_os().collect();
    let shortcut = shortcut();
    if let Some(shortcut) = shortcut {
        args.splice(..2, shortcut.words().map(OsString::from));
    }
    let first = args.get(1).cloned().unwrap_or_default();
    if let Some(meant) = misspelt_subcommand(&T::command(), &first.to_string_lossy()) {
        report(&anyhow!(
            "`{}` is no command and no folder; did you mean `{meant}`?",
            first.display()
        ));
        std::process::exit(BAD_USAGE.into());
    }
    T::try_parse_from(args).unwrap_or_else(|plain_error| {
        // Laying out the help takes time, so it is done only when there is some to show.
        let command = match shortcut {
            Some(shortcut) => {
                Command::new(LINK).subcommand(help::of_shortcut(shortcut, T::command()))
            }
            None => help::laid_out(T::command()),
        };
        command.try_get_matches().err().unwrap_or(plain_error).exit()
    })
}

/// Returns whether this process was started by the name `runecho`.
pub(crate) fn is_started_by_link() -> bool {
    let name = std::env::args_os().next().unwrap_or_default();
    Path::new(&name).file_name().is_some_and(|name| name == LINK)
}

/// Returns the command of `runecho` that has started this process, if one has.
pub(crate) fn shortcut() -> Option<Shortcut> {
    if !is_started_by_link() {
        return None;
    }
    Shortcut::named(std::env::args_os().nth(1)?.to_str()?)
}

/// Returns the name by which the user has called `binary`, for advice that names one of its shortcuts.
pub(crate) fn typed_name(binary: &'static str) -> &'static str {
    if is_started_by_link() { LINK } else { binary }
}

/// Returns the subcommand that `word` is a typo of. Where a command takes a folder, clap would take
/// the typo for that folder's name.
fn misspelt_subcommand(command: &Command, word: &str) -> Option<String> {
    command.get_positionals().next()?;
    if Path::new(word).exists() || command.find_subcommand(word).is_some() {
        return None;
    }
    let mut names = command.get_subcommands().map(Command::get_name);
    names.find(|name| (1..=2).contains(&strsim::damerau_levenshtein(name, word))).map(str::to_owned)
}
