//! The table under `## Build Targets`, in a design or in `ARCHITECTURE.md`.

use std::collections::BTreeMap;

use runecho_workspace::glob::PathSet;
use serde::Serialize;

use crate::goal::Problem;
use crate::goal::markdown::{self, Block, is_same, plain};
use crate::goal::problem::Links;

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Target {
    pub name: String,
    pub kind: Option<String>,
    pub description: Option<String>,
    /// Globs, separated by commas.
    pub scope: Option<String>,
    pub verify: Option<String>,
    /// The names of the targets that come first.
    pub after: Vec<String>,
    pub line: usize,
}

impl Target {
    pub(crate) fn all_in(document: &[Block]) -> Vec<Self> {
        let mut targets = Vec::new();
        for table in markdown::tables(markdown::section(document, "Build Targets")) {
            let name = table.column(&["Target", "Build Target", "Name"]);
            let kind = table.column(&["Type", "Kind"]);
            let description = table.column(&["Change", "Description", "Touched"]);
            let scope = table.column(&["Scope", "Source dirs", "Paths", "Path"]);
            let verify = table.column(&["Verify", "Test"]);
            let after = table.column(&["After", "Blocked by"]);
            targets.extend(table.rows.iter().filter_map(|row| {
                let after = row.cell(after).unwrap_or_default().split(',').map(plain);
                Some(Self {
                    name: row.plain(name)?,
                    kind: row.plain(kind),
                    description: row.plain(description),
                    scope: row.globs(scope),
                    verify: row.command(verify),
                    after: after.filter(|name| !name.is_empty()).collect(),
                    line: row.line,
                })
            }));
        }
        targets
    }

    /// The title of its task.
    pub(crate) fn title(&self) -> String {
        self.description.as_ref().map_or(self.name.clone(), |it| format!("{}: {it}", self.name))
    }

    pub(crate) fn problems(targets: &[Self], file: &str) -> Vec<Problem> {
        // A target may have several rows.
        let mut after = BTreeMap::<_, Vec<_>>::new();
        for target in targets {
            after.entry(target.name.clone()).or_default().extend(target.after.iter().cloned());
        }
        let (links, mut problems) = (Links::new(after.iter()), Vec::new());
        for (at, target @ Self { name, after, .. }) in targets.iter().enumerate() {
            let mut report =
                |message: String| problems.push(Problem::new(file, target.line, message));
            if let Some(first) =
                targets[..at].iter().find(|it| is_same(&it.title(), &target.title()))
            {
                report(format!(
                    "this row repeats line {}; drop it, or describe another change",
                    first.line
                ));
            }
            for other in after.iter().filter(|other| !links.has(other)) {
                report(format!(
                    "`{name}` comes after `{other}`, which is no target of this design"
                ));
            }
            if links.is_circular(name) {
                report(format!("`{name}` ends up coming after itself; break the circle"));
            }
            if let Err(error) = PathSet::new(runecho_workspace::glob::split_globs(
                target.scope.as_deref().unwrap_or_default(),
            )) {
                report(format!("{error:#}"));
            }
        }
        problems
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::goal::problem::assert_problems;

    #[test]
    fn rows_are_distinct_and_can_be_put_in_order() {
        let targets = Target::all_in(&markdown::parse(
            "## Build Targets\n| Target | Change | After |\n|-|-|-|\n| a | x | b |\n| b | | `a` |\n| c | x | z |\n| c | y | — |\n| c | y | |\n",
        ));
        assert_problems(
            &Target::problems(&targets, "f"),
            &[(4, "itself"), (5, "itself"), (6, "`z`"), (8, "repeats line 7")],
        );
    }
}
