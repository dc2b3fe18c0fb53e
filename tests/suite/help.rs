//! Every `--help`, and the reference pages that are made from the code.

use clap::Command;
use expect_test::expect_file;
use runecho_package::{every_command, generated_pages};
use runecho_workspace::programs::{BINARIES, SHORTCUTS};

use crate::support::{Sandbox, assert_has, assert_lacks, checkout};

fn words(command: &Command) -> &str {
    command.get_bin_name().unwrap()
}

fn help(command: &Command) -> String {
    command.clone().render_help().to_string()
}

/// On a difference, this prints it and says to run it again with `UPDATE_EXPECT=1`.
#[test]
fn the_generated_reference_is_current() {
    for (name, text) in generated_pages() {
        expect_file![checkout("docs/reference").join(name)].assert_eq(&text);
    }
}

#[test]
fn the_reference_has_what_each_binary_prints() {
    let (sandbox, commands) = (Sandbox::new(), every_command());
    let [(_, reference), ..] = generated_pages();
    for words in commands.iter().map(words).chain(["runecho"]) {
        let argv: Vec<_> = words.split(' ').chain(["--help"]).collect();
        let section = format!("# {words}\n\n```text\n{}```\n", sandbox.run(&argv).ok());
        assert!(reference.contains(&section), "the reference differs from:\n{section}");
    }
    let binaries: Vec<_> = commands.iter().map(words).filter(|it| !it.contains(' ')).collect();
    assert_eq!(binaries, BINARIES);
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
fn a_help_lists_each_command_that_is_not_internal_once_and_groups_a_long_list() {
    for command in every_command().into_iter().chain([runecho_cli::link_command()]) {
        let help = help(&command);
        let own: Vec<_> = command.get_subcommands().filter(|it| it.get_name() != "help").collect();
        for subcommand in &own {
            let rows = help.matches(&format!("\n  {}  ", subcommand.get_name())).count();
            assert_eq!(rows, usize::from(!subcommand.is_hide_set()), "{subcommand} in:\n{help}");
        }
        if own.len() > 5 {
            assert_lacks!(help, "\nCommands:");
        }
    }
}

#[test]
fn every_help_has_examples_that_its_program_accepts() {
    let programs = runecho_cli::commands().into_iter().chain([runecho_cli::link_command()]);
    let programs: Vec<_> = programs.collect();
    for command in every_command().into_iter().chain([runecho_cli::link_command()]) {
        let examples = command.get_after_help().map(ToString::to_string).unwrap_or_default();
        assert!(examples.lines().count() > 1, "`{command}` has no example");
        for example in examples.lines().skip(1).take_while(|line| !line.is_empty()) {
            let argv = shlex::split(example.split(" <").next().unwrap()).unwrap();
            let program = programs.iter().find(|it| it.get_name() == argv[0]).unwrap();
            if let Err(error) = program.clone().try_get_matches_from(&argv) {
                panic!("{example}: {error}");
            }
        }
    }
}

#[test]
fn under_the_one_name_help_and_usage_errors_use_that_name() {
    let sandbox = Sandbox::new();
    for name in SHORTCUTS.map(|shortcut| shortcut.name) {
        let usage = format!("Usage: runecho {name}");
        assert_has!(sandbox.run(&["runecho", name, "--help"]).ok(), &usage, "Example");
        assert_has!(sandbox.run(&["runecho", name, "--no-such-flag"]).failed(2), &usage);
    }
    assert_has!(sandbox.run(&["runecho", "help", "task", "add"]).ok(), "  runecho task add Add");
    assert_has!(sandbox.run(&["runecho", "spned"]).failed(2), "'spend'");
}

#[test]
fn whatever_lists_shows_or_finds_takes_json() {
    for command in every_command() {
        let about = command.get_about().unwrap().to_string();
        if ["List ", "Show ", "Find "].iter().any(|verb| about.starts_with(verb)) {
            assert_has!(help(&command), "--json");
        }
    }
}
