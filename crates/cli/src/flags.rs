//! Parses flags, in the Go release's spelling too.

use std::ffi::OsString;

use anyhow::anyhow;
use clap::{Command, Parser};

use crate::terminal::report;

/// Parses the process's arguments. Bad usage ends it with `usage_status`, and `--help` with 0.
pub(crate) fn parse<T: Parser>(usage_status: i32) -> T {
    let first = std::env::args_os().nth(1).unwrap_or_default();
    if let Some(meant) = misspelt_subcommand(&T::command(), &first.to_string_lossy()) {
        report(&anyhow!(
            "`{}` is no command and no folder; did you mean `{meant}`?",
            first.display()
        ));
        std::process::exit(1);
    }
    T::try_parse_from(with_double_dashes(&T::command(), std::env::args_os())).unwrap_or_else(
        |error| {
            let _ = error.print();
            std::process::exit(if error.use_stderr() { usage_status } else { 0 })
        },
    )
}

/// Where a command takes a folder, clap would take a typo for that folder's name.
fn misspelt_subcommand(command: &Command, word: &str) -> Option<String> {
    command.get_positionals().next()?;
    let mut names = command.get_subcommands().map(Command::get_name);
    let meant = names.find(|name| (1..=2).contains(&strsim::damerau_levenshtein(name, word)))?;
    (!std::path::Path::new(word).exists() && command.find_subcommand(word).is_none())
        .then(|| meant.to_owned())
}

/// Go writes a long flag with one dash: `-session=ID`. A flag's value is never touched.
fn with_double_dashes(
    mut command: &Command,
    args: impl Iterator<Item = OsString>,
) -> Vec<OsString> {
    let global = command;
    let (mut expects_value, mut is_past_flags) = (false, false);
    let respell = |arg: OsString| {
        let is_value = std::mem::take(&mut expects_value) || is_past_flags;
        let Some(text) = arg.to_str().filter(|_| !is_value) else { return arg };
        is_past_flags = text == "--";
        let Some(flag) = text.strip_prefix("--").or_else(|| text.strip_prefix('-')) else {
            command = command.find_subcommand(text).unwrap_or(command);
            return arg;
        };
        let name = flag.split('=').next().unwrap_or(flag);
        let known = command
            .get_arguments()
            .chain(global.get_arguments().filter(|it| it.is_global_set()))
            .find(|known| known.get_long() == Some(name));
        expects_value =
            name == flag && known.is_some_and(|known| known.get_action().takes_values());
        if known.is_some() || matches!(flag, "help" | "version") {
            format!("--{flag}").into()
        } else {
            arg
        }
    };
    args.map(respell).collect()
}

#[cfg(test)]
mod tests {
    use clap::{Arg, ArgAction};

    use super::*;

    #[test]
    fn only_known_flags_gain_a_dash() {
        let json = Arg::new("json").long("json").action(ArgAction::SetTrue);
        let prompt = Arg::new("prompt").long("prompt").action(ArgAction::Set);
        let command = Command::new("x").subcommand(Command::new("rank").args([json, prompt]));
        let args =
            "x rank -prompt -json -json -prompt=a -h -- -json".split(' ').map(OsString::from);
        let respelled = with_double_dashes(&command, args).join(" ".as_ref());
        assert_eq!(respelled, "x rank --prompt -json --json --prompt=a -h -- -json");
    }
}
