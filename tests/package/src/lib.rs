//! What is generated from the command lines. It is a package apart, so that no binary links a generator.

mod completions;
mod reference;

use std::path::Path;

use anyhow::Result;
use clap::Command;

pub use self::reference::reference;

/// Writes the completions and man pages into `dir`, which is laid out like `/usr/share`.
pub fn write_share(dir: &Path) -> Result<()> {
    for command in runecho_cli::commands() {
        completions::write(&command, dir)?;
    }
    let man = dir.join("man/man1");
    fs_err::create_dir_all(&man)?;
    for command in every_command() {
        let source = concat!("RunEcho ", env!("CARGO_PKG_VERSION"));
        // clap_mangen leaves an empty field out of the title line, which shifts those after it.
        clap_mangen::Man::new(command).date("\"\"").source(source).generate_to(&man)?;
    }
    Ok(())
}

/// Each binary, followed by its subcommands. A subcommand's `bin_name` is all the words that run it.
pub fn every_command() -> Vec<Command> {
    fn add(command: &Command, all: &mut Vec<Command>) {
        all.push(command.clone());
        let own = command.get_subcommands().filter(|it| it.get_name() != "help");
        own.for_each(|subcommand| add(subcommand, all));
    }
    let mut all = Vec::new();
    for command in runecho_cli::commands() {
        let name = command.get_name().to_owned();
        let mut command = command.bin_name(name);
        command.build();
        add(&command, &mut all);
    }
    all
}
