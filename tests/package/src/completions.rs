//! The completion scripts, each under the name by which its shell loads it.

use std::path::Path;

use anyhow::Result;
use clap::Command;
use clap_complete::Shell;

pub(crate) fn write(command: &Command, share: &Path) -> Result<()> {
    let name = command.get_name();
    for (folder, file, text) in [
        ("bash-completion/completions", name.to_owned(), for_bash(command)?),
        ("fish/vendor_completions.d", format!("{name}.fish"), script(Shell::Fish, command, name)?),
        ("zsh/site-functions", format!("_{name}"), script(Shell::Zsh, command, name)?),
    ] {
        fs_err::create_dir_all(share.join(folder))?;
        fs_err::write(share.join(folder).join(file), text)?;
    }
    Ok(())
}

/// `clap_complete` spells a hyphen in the program's name in two ways, and then finds no subcommand.
/// So the real name goes only where the script registers itself, at the end of a line.
fn for_bash(command: &Command) -> Result<String> {
    let name = command.get_name();
    let plain = name.replace('-', "_");
    Ok(script(Shell::Bash, command, &plain)?.replace(&format!(" {plain}\n"), &format!(" {name}\n")))
}

fn script(shell: Shell, command: &Command, name: &str) -> Result<String> {
    let mut text = Vec::new();
    clap_complete::generate(shell, &mut offered(command), name, &mut text);
    Ok(String::from_utf8(text)?)
}

/// A copy without the hidden flags and commands, which `clap_complete` would offer, and without an optional
/// `[ROOT]` beside subcommands, for which zsh would take the subcommand.
fn offered(command: &Command) -> Command {
    let lasting = |name: &str| &*name.to_owned().leak();
    let args = command
        .get_arguments()
        .filter(|arg| !(arg.is_hide_set() || arg.is_positional() && command.has_subcommands()));
    let copy = Command::new(lasting(command.get_name()))
        .about(command.get_about().cloned().unwrap_or_default())
        .visible_aliases(command.get_visible_aliases().map(lasting))
        .disable_help_subcommand(true)
        .args(args)
        .subcommands(command.get_subcommands().filter(|it| !it.is_hide_set()).map(offered));
    match command.get_version() {
        Some(version) => copy.version(lasting(version)),
        None => copy,
    }
}
