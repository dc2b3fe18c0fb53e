//! Which commands run tests.

use std::path::Path;

use runecho_guard::Step;
use runecho_workspace::text::is_among;

use super::source;

/// The programs that do nothing but run tests.
pub(super) const TEST_PROGRAMS: &str = "pytest py.test unittest nose2 tox nox jest vitest mocha ava tap karma jasmine \
    rspec phpunit pest ctest gotestsum ginkgo bats prove busted";
/// The programs that run tests when one of their first arguments is a name such as `test` or `test:unit`.
const TASK_PROGRAMS: &str = "cargo go npm pnpm yarn bun deno node make gmake just task mise rake rails mix \
    dotnet swift zig dart flutter gradle gradlew mvn mvnw sbt lein stack cabal dune bazel meson composer artisan \
    manage.py hatch pdm poe turbo nx lerna ng playwright forge xcodebuild";
/// The programs that start another, which their arguments name.
const LAUNCHERS: &str = "npx bunx pnpx uv uvx poetry pipenv bundle python python3 py php coverage \
    npm pnpm yarn bun mise hatch pdm docker nix devbox";
const TEST_TASKS: &str = "test tests spec specs nextest e2e";
/// The tasks and scripts that often run the tests among other things.
const WIDER_TASKS: &str = "check checks ci verify validate all precommit preflight qa coverage";
/// The programs that move about or shape output, and so do not decide how a command ends.
const BYSTANDERS: &str = "cd pushd export set source . env time timeout nice";
const FILTERS: &str = "tail head grep egrep rg tee cat sed awk cut sort uniq wc tr echo true";
/// The arguments with which a runner runs no test.
const IDLE_FLAGS: &str =
    "--help -h --version --list -list --listTests --collect-only --co --no-run --dry-run";
/// The flags whose value names tests that are left out.
const EXCLUDING_FLAGS: &str =
    "--deselect --ignore --ignore-glob -skip --skip --exclude --testPathIgnorePatterns";
/// The commands of git that can put other code into the work tree.
const SWITCHING_GIT_COMMANDS: &str =
    "stash checkout switch restore reset pull merge rebase cherry-pick revert apply worktree";
/// How far after a launcher the program that it starts may stand.
const MAX_LAUNCHER_ARGUMENTS: usize = 6;
/// How far into a command a program may stand, after any number of launchers.
const MAX_PROGRAM_POSITION: usize = 32;

/// What a shell command has to do with tests.
#[derive(Debug, Default, PartialEq, Eq)]
#[expect(clippy::struct_excessive_bools, reason = "each is a fact of its own")]
pub(super) struct Testing {
    /// The first of its programs that runs tests, with the arguments.
    pub(super) runner: Option<String>,
    /// Whether it runs a task or a script that may include the tests.
    pub(super) may_run_tests: bool,
    /// Whether its exit status is the tests' own.
    pub(super) ends_as_tests_do: bool,
    /// Whether all that it prints comes from the tests.
    pub(super) prints_only_tests: bool,
    /// Whether it changes files after the tests, as it does to put back what it has broken on purpose.
    pub(super) is_experiment: bool,
    /// Whether it has git put other code into the work tree.
    pub(super) switches_code: bool,
    /// What it tells the runner to leave out.
    pub(super) exclusions: Vec<String>,
}

/// Returns whether `command` is worth parsing. Most commands have none of these words.
pub(super) fn may_concern_tests(command: &str) -> bool {
    let lists =
        [TEST_PROGRAMS, TEST_TASKS, WIDER_TASKS, SWITCHING_GIT_COMMANDS, "t make push commit"];
    command.contains("test")
        || command.contains("Test")
        || name_parts(command).any(|word| lists.iter().any(|list| is_among(word, list)))
}

impl Testing {
    /// Returns what the command that runs `steps` has to do with tests.
    pub(super) fn of(steps: &[Step]) -> Self {
        let programs: Vec<&[String]> = steps.iter().map(|step| &step.words[..]).collect();
        let others_are_among = |lists: &[&str]| {
            let is_listed = |words: &[String]| lists.iter().any(|it| is_among(&words[0], it));
            programs.iter().all(|words| runs_tests(words) || is_listed(words))
        };
        let first = programs.iter().position(|words| runs_tests(words));
        let later = first.map_or(&[][..], |first| &programs[first..]);
        Self {
            runner: first.map(|first| programs[first].join(" ")),
            may_run_tests: programs.iter().any(|words| may_run_tests(words)),
            ends_as_tests_do: others_are_among(&[BYSTANDERS]),
            prints_only_tests: others_are_among(&[BYSTANDERS, FILTERS]),
            is_experiment: later.iter().any(|words| changes_files(words)),
            switches_code: programs.iter().any(|words| switches_code(words)),
            exclusions: later
                .iter()
                .filter(|it| runs_tests(it))
                .flat_map(|it| exclusions(it))
                .collect(),
        }
    }
}

/// What a program does about tests.
enum Role {
    Runner,
    /// One of its first arguments may be another program.
    Launcher,
    Other,
}

fn runs_tests(words: &[String]) -> bool {
    let mut last_possible_start = 0;
    for start in 0..words.len().min(MAX_PROGRAM_POSITION) {
        if start > last_possible_start {
            break;
        }
        match role_of(&words[start], &words[start + 1..]) {
            Role::Runner => return true,
            Role::Launcher => last_possible_start = start + MAX_LAUNCHER_ARGUMENTS,
            Role::Other => {}
        }
    }
    false
}

fn role_of(program: &str, arguments: &[String]) -> Role {
    let program = file_name(program).trim_end_matches(|c: char| c == '.' || c.is_ascii_digit());
    if arguments.iter().any(|argument| is_among(argument, IDLE_FLAGS)) {
        return Role::Other;
    }
    let is_test_name = |name: &str| name_parts(name).any(|part| is_among(part, TEST_TASKS));
    let is_script = Path::new(program).extension().is_some_and(|it| it == "sh" || it == "py");
    if is_among(program, TEST_PROGRAMS) || is_script && is_test_name(program) {
        return Role::Runner;
    }
    let operands = || arguments.iter().filter(|it| !it.starts_with('-') && !it.contains('='));
    if operands()
        .next()
        .is_some_and(|it| is_among(it, "install add remove i build vet get mod list"))
    {
        return Role::Other;
    }
    if is_among(program, TASK_PROGRAMS) {
        let is_test_task = |task: &String| is_test_name(task) && !task.contains(['/', '.']);
        let is_short_form =
            is_among(program, "npm cargo") && operands().next().is_some_and(|it| it == "t");
        if is_short_form
            || arguments.iter().any(|it| it == "--test")
            || operands().take(3).any(is_test_task)
        {
            return Role::Runner;
        }
    }
    if is_among(program, LAUNCHERS) || is_among(program, "sh bash") {
        Role::Launcher
    } else {
        Role::Other
    }
}

/// Git's hooks may run the tests too, but only the output can show that.
fn may_run_tests(words: &[String]) -> bool {
    let is_wider = |name: &String| name_parts(file_name(name)).any(|it| is_among(it, WIDER_TASKS));
    match words {
        [program] if program == "make" => true,
        [program, ..] if is_among(program, "cargo go") => false,
        [program, arguments @ ..]
            if is_among(program, TASK_PROGRAMS) || is_among(program, "sh bash gh") =>
        {
            arguments.iter().take(3).any(is_wider)
        }
        [program, ..] => is_wider(program),
        [] => false,
    }
}

fn changes_files(words: &[String]) -> bool {
    let edits_in_place = is_among(&words[0], "sed perl")
        && words.iter().any(|it| it.starts_with("-i") || it == "-pi");
    let names_code = words.iter().any(|word| source::has_source_extension(Path::new(word)));
    let goes_on = words.get(1).is_some_and(|it| is_among(it, "rebase merge pull cherry-pick pr"));
    (edits_in_place || is_among(&words[0], "cp mv rm")) && names_code
        || words[0] == "patch"
        || switches_code(words) && !goes_on
}

fn switches_code(words: &[String]) -> bool {
    match words {
        [git, command, arguments @ ..] if git == "git" => {
            let only_names_branch = arguments.len() == 2 && is_among(&arguments[0], "-b -c");
            let only_looks = arguments.first().is_some_and(|it| is_among(it, "list show"));
            let is_other_file = |it: &&String| {
                it.len() > 2
                    && file_name(it).contains('.')
                    && !source::has_source_extension(Path::new(it))
            };
            let mut operands = arguments.iter().filter(|it| !it.starts_with('-')).peekable();
            let spares_code = operands.peek().is_some() && operands.all(|it| is_other_file(&it));
            is_among(command, SWITCHING_GIT_COMMANDS)
                && !only_names_branch
                && !only_looks
                && !spares_code
        }
        [gh, _, command, ..] => gh == "gh" && is_among(command, "checkout merge"),
        _ => false,
    }
}

fn exclusions(words: &[String]) -> Vec<String> {
    let mut found = Vec::new();
    for (position, word) in words.iter().enumerate() {
        let next = words.get(position + 1).map_or("", String::as_str);
        let (flag, value) = word.split_once('=').unwrap_or((word, next));
        if is_among(flag, EXCLUDING_FLAGS) {
            found.extend(
                value.split('|').map(|name| name.trim_matches(['^', '$', '(', ')']).to_owned()),
            );
        } else if flag == "-k" {
            let negated = value.split("not ").skip(1).filter_map(|it| it.split_whitespace().next());
            found.extend(negated.map(|name| name.trim_matches(['(', ')']).to_owned()));
        }
    }
    found.retain(|name| !name.is_empty());
    found
}

fn name_parts(name: &str) -> impl Iterator<Item = &str> {
    name.split(|c: char| !c.is_ascii_alphanumeric())
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_row_of_launchers_is_not_tried_in_every_combination() {
        let words = |command: &str| command.split(' ').map(str::to_owned).collect::<Vec<_>>();
        assert!(runs_tests(&words("docker compose exec web uv run python -m pytest")));
        assert!(!runs_tests(&words(&"npx ".repeat(100))));
    }
}
