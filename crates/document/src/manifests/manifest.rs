//! What one manifest declares, in the same terms for every build tool.

use std::collections::BTreeSet;

use runecho_workspace::text::is_among;

#[derive(Debug, Default)]
pub(crate) struct Manifest {
    /// Its folder, which ends in `/` unless it is the root.
    pub(crate) folder: String,
    /// Whether a workspace above it lists it.
    pub(crate) is_member: bool,
    /// The name by which other members depend on it.
    pub(crate) name: String,
    pub(crate) description: Option<String>,
    /// The tool that it needs, and which version.
    pub(crate) requirement: Option<(&'static str, String)>,
    /// The names of the packages that it depends on, other than for tests.
    pub(crate) dependencies: BTreeSet<String>,
    pub(crate) commands: Vec<Command>,
    pub(crate) programs: Vec<Program>,
    pub(crate) library: Option<Library>,
}

/// A command line for someone who works on the project.
#[derive(Debug)]
pub(crate) struct Command {
    pub(crate) activity: Activity,
    pub(crate) line: String,
    pub(crate) explanation: Option<Explanation>,
}

/// What a command is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Activity {
    SetUp,
    Build,
    Test,
    Check,
    Run,
    Other,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Explanation {
    /// The author's description of a task.
    Words(String),
    /// The shell text that a task runs.
    Script(String),
}

/// A named script, target or recipe.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Task {
    pub(crate) name: String,
    pub(crate) explanation: Option<Explanation>,
}

/// Something that can be started.
#[derive(Debug, Default)]
pub(crate) struct Program {
    /// The name under which it is installed.
    pub(crate) name: Option<String>,
    /// The source file in which it starts.
    pub(crate) path: Option<String>,
    /// The command that starts it from a checkout.
    pub(crate) command: Option<String>,
    pub(crate) summary: Option<String>,
}

/// A package that other projects can import.
#[derive(Debug)]
pub(crate) struct Library {
    /// The name that an import uses.
    pub(crate) name: String,
    /// The folder that holds its sources.
    pub(crate) folder: String,
    /// The source file that an import of the name loads.
    pub(crate) entry: Option<String>,
}

impl Manifest {
    pub(super) fn add_command(&mut self, activity: Activity, line: impl Into<String>) {
        self.commands.push(Command { activity, line: line.into(), explanation: None });
    }

    /// Adds the `tasks` that `runner` starts by their name.
    pub(super) fn add_tasks(&mut self, runner: &str, tasks: Vec<Task>) {
        for Task { name, explanation } in tasks {
            if is_shell_word(&name) {
                let (activity, line) = (Activity::of_task(&name), format!("{runner} {name}"));
                self.commands.push(Command { activity, line, explanation });
            }
        }
    }
}

impl Activity {
    /// Only the customary names count, since `test:update` or `build-docs` could do anything.
    fn of_task(name: &str) -> Self {
        let customs = [
            (Self::SetUp, "setup bootstrap deps"),
            (Self::Build, "build compile all"),
            (Self::Test, "test tests spec"),
            (Self::Check, "check lint typecheck"),
            (Self::Run, "run start dev serve"),
        ];
        customs.into_iter().find(|(_, names)| is_among(name, names)).map_or(Self::Other, |it| it.0)
    }
}

/// Whether `word` means itself in a shell. A name that does not is never put into a command.
pub(super) fn is_shell_word(word: &str) -> bool {
    const MAX_BYTES: usize = 80;
    (1..=MAX_BYTES).contains(&word.len())
        && !word.starts_with('-')
        && word.chars().all(|c| c.is_alphanumeric() || "-_:./@+".contains(c))
}
