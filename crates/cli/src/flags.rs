//! Parses a binary's flags.

use anyhow::anyhow;
use clap::{Command, Parser};

use crate::terminal::report;

/// The exit code of bad usage, which is also clap's.
const BAD_USAGE: i32 = 2;

/// Parses the process's arguments. Bad usage ends it with exit code 2, and `--help` with 0.
pub(crate) fn parse<T: Parser>() -> T {
    let first = std::env::args_os().nth(1).unwrap_or_default();
    if let Some(meant) = misspelt_subcommand(&T::command(), &first.to_string_lossy()) {
        report(&anyhow!(
            "`{}` is no command and no folder; did you mean `{meant}`?",
            first.display()
        ));
        std::process::exit(BAD_USAGE);
    }
    T::parse()
}

/// Returns the subcommand that `word` is a typo of. Where a command takes a folder, clap would take
/// the typo for that folder's name.
fn misspelt_subcommand(command: &Command, word: &str) -> Option<String> {
    command.get_positionals().next()?;
    if std::path::Path::new(word).exists() || command.find_subcommand(word).is_some() {
        return None;
    }
    let mut names = command.get_subcommands().map(Command::get_name);
    names.find(|name| (1..=2).contains(&strsim::damerau_levenshtein(name, word))).map(str::to_owned)
}
