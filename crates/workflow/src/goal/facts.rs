//! What a project's ordinary docs say about building and testing it.

use anyhow::Result;
use serde::Serialize;

use crate::goal::markdown::{self, Block, Kind, Table, code, is_same, plain};
use crate::goal::{Documents, Target};

#[derive(Debug, Default, Serialize)]
pub struct Facts {
    /// The targets under `## Build Targets` in `ARCHITECTURE.md`.
    pub targets: Vec<Target>,
    /// The commands under `## Commands` in `CONTRIBUTING.md`.
    pub commands: Vec<NamedCommand>,
}

#[derive(Debug, PartialEq, Eq, Serialize)]
pub struct NamedCommand {
    /// What it stands under or beside: its subheading, row, column, label or comment.
    pub labels: Vec<String>,
    pub command: String,
}

impl Documents<'_> {
    pub fn facts(&self) -> Result<Facts> {
        let read = |name: &str| -> Result<_> {
            let places = ["", "docs/", ".github/"].map(|folder| format!("{folder}{name}"));
            Ok(self.read_first(&places)?.map(|it| markdown::parse(&it.text)).unwrap_or_default())
        };
        Ok(Facts {
            targets: Target::all_in(&read("ARCHITECTURE.md")?),
            commands: commands(&read("CONTRIBUTING.md")?),
        })
    }
}

impl Facts {
    pub(crate) fn scope_of(&self, target: &str) -> Option<String> {
        self.target(target)?.scope.clone()
    }

    /// The target's own test command, or else the whole project's. Only a project's build target
    /// is proved by its tests.
    pub(crate) fn verify_of(&self, target: &str) -> Option<String> {
        let is_test = |label: &String| {
            ["test", "tests", "run tests", "run the tests"].iter().any(|it| is_same(label, it))
        };
        let tests = self
            .commands
            .iter()
            .filter(|it| it.labels.iter().any(is_test) && !it.has_placeholder());
        let own = tests.clone().find(|it| it.labels.iter().any(|label| is_same(label, target)));
        let general = || tests.clone().find(|it| it.labels.iter().all(is_test));
        self.target(target)?.verify.clone().or_else(|| Some(own.or_else(general)?.command.clone()))
    }

    fn target(&self, name: &str) -> Option<&Target> {
        self.targets.iter().find(|target| is_same(&target.name, name))
    }
}

impl NamedCommand {
    /// Returns whether the command has a placeholder, as in `make <target>` or `make {target}`.
    fn has_placeholder(&self) -> bool {
        let is_word = |(inside, _): (&str, &str)| {
            !inside.is_empty() && inside.chars().all(|c| c.is_ascii_lowercase() || "-_".contains(c))
        };
        self.command
            .split(['<', '{'])
            .skip(1)
            .filter_map(|rest| rest.split_once(['>', '}']))
            .any(is_word)
    }
}

pub(crate) fn commands(document: &[Block]) -> Vec<NamedCommand> {
    let (mut found, mut heading, mut comment, mut continued) = (Vec::new(), "", "", String::new());
    for block in markdown::section(document, "Commands") {
        let mut add = |labels: &[&str], command: &str| {
            let labels = [heading].into_iter().chain(labels.iter().copied());
            let labels = labels
                .map(|it| plain(it).trim_matches([':', ' ', '-', '—']).to_owned())
                .filter(|it| !it.is_empty());
            found.push(NamedCommand {
                labels: labels.collect(),
                command: command.trim().to_owned(),
            });
        };
        match &block.kind {
            Kind::Heading { text, .. } => heading = text,
            Kind::Table(table) => table_commands(table, add),
            Kind::Item { text, .. } => {
                if let [before, command, after] = text.split('`').collect::<Vec<_>>()[..] {
                    add(&[if before.is_empty() { after } else { before }], command);
                }
            }
            Kind::Code(line) => {
                let line = line.trim().trim_start_matches("$ ");
                if let Some(text) = line.strip_prefix('#') {
                    comment = text;
                } else if let Some(start) = line.strip_suffix('\\') {
                    continued.push_str(start);
                } else if !line.is_empty() {
                    let (command, label) = split_comment(line).unwrap_or((line, comment));
                    add(&[label], &(std::mem::take(&mut continued) + command));
                    comment = "";
                }
            }
            Kind::Text { .. } => {}
        }
    }
    found
}

fn table_commands(table: &Table, mut add: impl FnMut(&[&str], &str)) {
    let column = table.column(&["Command"]);
    for row in &table.rows {
        let label = row.cell(Some(usize::from(column == Some(0)))).unwrap_or_default();
        if column.is_some() {
            row.command(column).inspect(|command| add(&[label], command));
            continue;
        }
        for (heading, cell) in table.header.iter().zip(&row.cells).skip(1) {
            code(cell).inspect(|command| add(&[label, heading], command));
        }
    }
}

/// A `#` inside quotes starts no comment.
fn split_comment(line: &str) -> Option<(&str, &str)> {
    line.rsplit_once(" # ")
        .filter(|(command, _)| ['"', '\''].iter().all(|it| command.matches(*it).count() % 2 == 0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_test_command_is_found_however_it_is_written() {
        let verify = |text: &str, target| {
            let targets =
                Target::all_in(&markdown::parse("## Build Targets\n| Target |\n|-|\n| api |\n"));
            Facts { targets, commands: commands(&markdown::parse(&format!("## Commands\n{text}"))) }
                .verify_of(target)
        };
        for text in [
            "- Build: `make`\n- **Test:** `make check`",
            "- `make check`: run the tests",
            "| Action | Command |\n|-|-|\n| build | `make` |\n| test | `make check` |",
            "| Command | Does |\n|-|-|\n| make check | Tests |",
            "| Target | Build | Test |\n|-|-|-|\n| web | `a` | `b` |\n| api | `c` | `make check` |",
            "```sh\nmake  # build\n$ make check  # test\n```",
            "```sh\n# test\nmake \\\n  check\n```",
            "### Test\n```\nmake <target>\nmake check\n```",
        ] {
            assert_eq!(verify(text, "api").as_deref(), Some("make check"), "{text}");
            assert_eq!(verify(text, "unlisted"), None);
        }
        assert_eq!(verify("- Build: `make`\n## Other\n- Test: `x`", "api"), None);
    }
}
