//! `docs/commands.md`.

use clap::Command;

use crate::every_command;

const OPENING: &str = "\
# Commands

This is the `--help` of every command. The page is generated: change the definitions in `crates/cli`, and run
`UPDATE_EXPECT=1 tests/run help::`.

| Binary | Job |
|---|---|
";

pub fn reference() -> String {
    let rows = runecho_cli::commands().map(|binary| {
        let (name, about) = (binary.get_name(), binary.get_about().cloned().unwrap_or_default());
        format!("| [`{name}`](#{name}) | {about} |\n")
    });
    let sections = every_command().into_iter().map(section);
    [OPENING.to_owned()].into_iter().chain(rows).chain(sections).collect()
}

fn section(mut command: Command) -> String {
    let words = command.get_bin_name().unwrap_or_default().to_owned();
    let level = if words.contains(' ') { "###" } else { "##" };
    // `--help` has the long layout only where there is more to say than with `-h`.
    let has_more = command.get_long_about().is_some()
        || command.get_arguments().any(|arg| arg.get_long_help().is_some());
    let help = if has_more { command.render_long_help() } else { command.render_help() };
    format!("\n{level} {words}\n\n```text\n{help}```\n")
}
