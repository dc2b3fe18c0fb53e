//! What is generated from the command lines and the settings. It is a package apart, so that no binary links a generator.

mod completions;
mod reference;

use std::path::Path;

use anyhow::Result;
use clap::Command;

pub use self::reference::generated_pages;

/// Writes the completions, the man pages and the schema of the settings into `dir`, which is laid out like `/usr/share`.
pub fn write_share(dir: &Path) -> Result<()> {
    let man = dir.join("man/man1");
    fs_err::create_dir_all(&man)?;
    fs_err::create_dir_all(dir.join("runecho"))?;
    fs_err::write(dir.join("runecho/config.schema.json"), reference::schema())?;
    for binary in runecho_cli::commands().into_iter().chain([runecho_cli::link_command()]) {
        // `help` gets no page, so no page may refer to it.
        let binary = binary.disable_help_subcommand(true);
        completions::write(&binary, dir)?;
        for command in with_subcommands(binary) {
            let source = concat!("RunEcho ", env!("CARGO_PKG_VERSION"));
            // clap_mangen leaves an empty date out of the title line, which shifts the fields after it.
            clap_mangen::Man::new(command).date("\"\"").source(source).generate_to(&man)?;
        }
    }
    Ok(())
}

/// Each binary, followed by those of its subcommands that its help lists. A command's `bin_name` is all the words that run it.
pub fn every_command() -> Vec<Command> {
    runecho_cli::commands().into_iter().flat_map(with_subcommands).collect()
}

pub(crate) fn with_subcommands(binary: Command) -> Vec<Command> {
    fn descend(command: &Command) -> Vec<Command> {
        let own =
            command.get_subcommands().filter(|it| it.get_name() != "help" && !it.is_hide_set());
        [command.clone()].into_iter().chain(own.flat_map(descend)).collect()
    }
    let name = binary.get_name().to_owned();
    let mut binary = binary.bin_name(name);
    binary.build();
    descend(&binary)
}
