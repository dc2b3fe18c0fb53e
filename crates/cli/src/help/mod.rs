//! Lays out `--help`: a command's subcommands in groups by job, and examples at the end.

mod groups;

use std::fmt::Write;

use anstyle::Style;
use clap::Command;
use runecho_workspace::programs::{LINK, Shortcut};

use self::groups::GROUPS;

/// The examples, one to a line. A command shows the first few that start with its words, so the everyday
/// ones of each binary come first.
const EXAMPLES: &str = include_str!("examples.txt");

const HEADING: Style = Style::new().bold().underline();
const LITERAL: Style = Style::new().bold();
/// How many examples one help shows.
const MAX_EXAMPLES: usize = 3;

/// Returns `binary` with the help of all its commands laid out.
pub(crate) fn laid_out(binary: Command) -> Command {
    let words = binary.get_name().to_owned();
    lay_out_all(binary, &words, &words)
}

/// Returns the part of `binary` that `shortcut` leads to, with the names that it has under `runecho`.
pub(crate) fn of_shortcut(shortcut: Shortcut, binary: Command) -> Command {
    let command = match shortcut.subcommand.and_then(|name| binary.find_subcommand(name)) {
        Some(subcommand) => {
            subcommand.clone().args(binary.get_arguments().filter(|arg| arg.is_global_set()))
        }
        None => binary,
    };
    let words = shortcut.words().collect::<Vec<_>>().join(" ");
    lay_out_all(command.name(shortcut.name), &words, &format!("{LINK} {}", shortcut.name))
}

/// Lays out the help of `command` alone. `words` are what runs it, and `shown_words` what the user has typed.
pub(crate) fn lay_out(command: Command, words: &str, shown_words: &str) -> Command {
    let examples = examples(words, shown_words);
    let command = if examples.is_empty() { command } else { command.after_help(examples) };
    let Some((_, groups)) = GROUPS.iter().find(|(of, _)| *of == words) else { return command };

    let names = || groups.iter().flat_map(|(_, names)| names.split(' '));
    let width = names().map(str::len).max().unwrap_or(0);
    let mut template = "{about-with-newline}\n{usage-heading} {usage}\n".to_owned();
    for (heading, names) in *groups {
        let _ = writeln!(template, "\n{HEADING}{heading}:{HEADING:#}");
        for subcommand in names.split(' ').filter_map(|name| command.find_subcommand(name)) {
            let name = subcommand.get_name();
            let about = subcommand.get_about().cloned().unwrap_or_default();
            let _ = writeln!(template, "  {LITERAL}{name:width$}{LITERAL:#}  {about}");
        }
    }
    if command.get_positionals().next().is_some() {
        let _ = writeln!(template, "\n{HEADING}Arguments:{HEADING:#}\n{{positionals}}");
    }
    let _ = write!(template, "\n{HEADING}Options:{HEADING:#}\n{{options}}{{after-help}}");
    command.help_template(template)
}

fn lay_out_all(command: Command, words: &str, shown_words: &str) -> Command {
    lay_out(command, words, shown_words).mut_subcommands(|subcommand| {
        let name = subcommand.get_name().to_owned();
        lay_out_all(subcommand, &format!("{words} {name}"), &format!("{shown_words} {name}"))
    })
}

/// Returns the first examples of the command `words` and its subcommands, under a heading.
fn examples(words: &str, shown_words: &str) -> String {
    let arguments = EXAMPLES.lines().filter_map(|line| line.strip_prefix(words));
    let own = arguments.filter(|rest| rest.is_empty() || rest.starts_with(' '));
    let lines: Vec<_> =
        own.take(MAX_EXAMPLES).map(|rest| format!("  {shown_words}{rest}")).collect();
    match lines.len() {
        0 => String::new(),
        1 => format!("{HEADING}Example:{HEADING:#}\n{}", lines[0]),
        _ => format!("{HEADING}Examples:{HEADING:#}\n{}", lines.join("\n")),
    }
}
