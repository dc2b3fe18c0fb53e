//! Writes the project's programs and libraries.

use super::{labelled, short_list};
use crate::coverage::Coverage;
use crate::facts::Facts;
use crate::inline::{code, sentence};
use crate::manifests::{Library, Program};

const MAX_BRIEF_ENTRIES: usize = 6;
const MAX_ENTRIES: usize = 20;

/// The first few programs and libraries, without the programs that the doc shows how to start.
pub(super) fn brief(facts: &Facts<'_>, coverage: &Coverage) -> String {
    let is_shown = |it: &Program| it.command.as_ref().is_some_and(|line| coverage.shows(line));
    let programs = facts.programs.iter().filter(|it| !is_shown(it)).map(how_to_start);
    let items: Vec<_> = programs.chain(facts.libraries.iter().map(library)).collect();
    short_list(&items, MAX_BRIEF_ENTRIES, "entry point")
}

/// Where each program and library starts in the code.
pub(super) fn sources(facts: &Facts<'_>) -> String {
    let items: Vec<_> =
        facts.programs.iter().map(source).chain(facts.libraries.iter().map(library)).collect();
    short_list(&items, MAX_ENTRIES, "entry point")
}

pub(super) fn programs(facts: &Facts<'_>) -> String {
    let items: Vec<_> = facts.programs.iter().map(how_to_start).collect();
    short_list(&items, MAX_ENTRIES, "program")
}

pub(super) fn libraries(facts: &Facts<'_>) -> String {
    let items: Vec<_> = facts.libraries.iter().map(library).collect();
    short_list(&items, MAX_ENTRIES, "package")
}

fn how_to_start(program: &Program) -> String {
    let Some(command) = &program.command else { return source(program) };
    let summary = program.summary.as_deref().map(sentence).unwrap_or_default();
    labelled(&label(program), &[summary, format!("Run it with {}.", code(command))])
}

fn source(program: &Program) -> String {
    let place = match (&program.name, &program.path) {
        (Some(_), Some(path)) => format!("A program that starts in {}.", code(path)),
        (Some(_), None) => "A program that the package installs.".to_owned(),
        (None, _) => "A program starts here.".to_owned(),
    };
    labelled(
        &label(program),
        &[place, program.summary.as_deref().map(sentence).unwrap_or_default()],
    )
}

fn label(program: &Program) -> String {
    code(program.name.as_deref().or(program.path.as_deref()).unwrap_or_default())
}

fn library(library: &Library) -> String {
    let place = match (&library.entry, &*library.folder) {
        (Some(entry), _) => format!("A library that starts in {}.", code(entry)),
        (None, "") => "A library in the root folder.".to_owned(),
        (None, folder) => format!("A library in {}.", code(folder)),
    };
    labelled(&code(&library.name), &[place])
}
