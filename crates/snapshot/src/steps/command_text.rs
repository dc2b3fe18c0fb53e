//! What a command's words suggest of its purpose. This decides only whether the user is told, never what is saved.

use std::path::Path;

use runecho_workspace::glob::NamePattern;
use runecho_workspace::text::is_among;

/// The words of a program that builds, generates or formats.
const BUILDING_WORDS: &str = "build compile generate gen codegen bundle fmt format lint install make cmake ninja tsc vite \
    webpack esbuild rollup gcc cc clang clippy rustc javac gradle gradlew mvn protoc prettier eslint biome black ruff isort \
    gofmt goimports rustfmt golangci-lint";
/// The words of a program that often runs beside those, and destroys nothing.
const HARMLESS_WORDS: &str = "cd echo cat head tail grep wc ls true test pytest vet check typecheck status diff add commit push";
/// How many of a program's first words can tell what it is, as in `uv run python -m black`.
const TELLING_WORDS: usize = 4;

/// Returns whether `command` does nothing but build, generate or format.
pub(super) fn is_building(command: &str) -> bool {
    let command = command.replace(">&", ">");
    let lines = command.lines().map(|line| line.split(" #").next().unwrap_or(line));
    let programs: Vec<_> = lines
        .flat_map(|line| line.split([';', '&', '|']))
        .filter(|it| !it.trim().is_empty())
        .collect();
    let is = |program: &str, list: &str| {
        let words = program.split([' ', ':']).filter(|it| !it.is_empty() && !it.starts_with('-'));
        words.take(TELLING_WORDS).any(|word| {
            let name = word.rsplit('/').next().unwrap_or(word).trim_end_matches(".sh");
            is_among(name, list)
        })
    };
    programs.iter().any(|program| is(program, BUILDING_WORDS))
        && programs.iter().all(|program| is(program, BUILDING_WORDS) || is(program, HARMLESS_WORDS))
}

/// Returns whether `command` has the last name in `path`.
pub(super) fn names(command: &str, path: &Path) -> bool {
    let last_name =
        |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let wanted = last_name(path);
    let words = command.split(|c: char| c.is_whitespace() || "'\";<>".contains(c));
    words
        .map(|word| last_name(Path::new(word)))
        .any(|name| name != "*" && NamePattern::new(&name).matches(&wanted))
}

/// Returns whether `command` replaces text in the file at `path`, as an edit tool would.
pub(super) fn substitutes_in(command: &str, path: &Path) -> bool {
    command.split_whitespace().any(|word| word == "sed" || word == "perl") && names(command, path)
}

/// Returns whether two commands start the same script, perhaps with other arguments.
pub(super) fn are_alike(a: &str, b: &str) -> bool {
    let script = |command: &str| {
        let mut words = command.split_whitespace().take(2);
        words.find(|word| word.contains('.') && !word.starts_with('-')).map(str::to_owned)
    };
    a == b || script(a).is_some_and(|it| Some(it) == script(b))
}
