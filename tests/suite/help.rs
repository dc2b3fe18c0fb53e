//! Every `--help`, of which `docs/commands.md` is the snapshot.

use clap::Command;
use expect_test::expect_file;
use runecho_package::{every_command, reference};

use crate::support::{Sandbox, assert_has, checkout};

fn words(command: &Command) -> &str {
    command.get_bin_name().unwrap()
}

/// On a difference, this prints it and says to run it again with `UPDATE_EXPECT=1`.
#[test]
fn the_command_reference_is_current() {
    expect_file![checkout("docs/commands.md")].assert_eq(&reference());
}

#[test]
fn the_reference_has_what_each_binary_prints() {
    let (sandbox, reference, commands) = (Sandbox::new(), reference(), every_command());
    for command in &commands {
        let argv: Vec<_> = words(command).split(' ').chain(["--help"]).collect();
        let section = format!("# {}\n\n```text\n{}```\n", words(command), sandbox.run(&argv).ok());
        assert!(reference.contains(&section), "the reference differs from:\n{section}");
    }
    let binaries: Vec<_> = commands.iter().map(words).filter(|it| !it.contains(' ')).collect();
    assert_eq!(binaries, runecho_workspace::config::BINARIES);
}

#[test]
fn every_command_and_argument_is_described() {
    for command in every_command() {
        assert!(command.get_about().is_some(), "`{}` has no description", words(&command));
        for arg in command.get_arguments() {
            assert!(arg.get_help().is_some(), "`{}` does not describe {arg}", words(&command));
        }
    }
}

#[test]
fn whatever_lists_shows_or_finds_takes_json() {
    for command in every_command() {
        let about = command.get_about().unwrap().to_string();
        if ["List ", "Show ", "Find "].iter().any(|verb| about.starts_with(verb)) {
            assert_has!(command.clone().render_help().to_string(), "--json");
        }
    }
}
