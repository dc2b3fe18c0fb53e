//! Milestones: a file each in `.ai/milestones/`, whose heading is the title and whose rest is the
//! description.

use anyhow::{Result, bail, ensure};
use serde::Serialize;

use crate::goal::documents::{Source, in_state};
use crate::goal::markdown::{self, Kind, folded, is_same, plain};
use crate::goal::{Created, Documents, GoalEntry, Goals, Problem};

const MILESTONES: &str = "milestones";

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Milestone {
    pub title: String,
    /// Markdown, with the table of features.
    pub description: String,
    pub features: Vec<Feature>,
    pub file: String,
    #[serde(skip)]
    pub problems: Vec<Problem>,
}

/// A row of a milestone's table, which becomes a story.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Feature {
    pub title: String,
    pub description: String,
    pub domain: Option<String>,
    pub line: usize,
}

impl Documents<'_> {
    /// Returns the milestones in the order of their files' names.
    pub fn milestones(&self) -> Result<Vec<Milestone>> {
        let (folder, mut milestones) = (in_state(MILESTONES), Vec::new());
        for name in self.list(&folder)?.iter().filter(|name| name.strip_suffix(".md").is_some()) {
            milestones
                .extend(self.read(&format!("{folder}/{name}"))?.as_ref().map(Milestone::parse));
        }
        Ok(milestones)
    }

    /// Finds the milestone of the goal `id`, or starts one.
    pub fn create_milestone(&self, id: &str) -> Result<Created> {
        let goals = self.goals()?;
        let goal = goals.goal(id)?;
        if let Some(milestone) = Milestone::of(goal, &self.milestones()?)? {
            return Ok(Created { file: milestone.file.clone(), is_new: false });
        }
        let text = format!("# {}\n\n{}", goal.title, include_str!("templates/milestone.md"));
        let created = self.create(&format!("{MILESTONES}/{}.md", goal.id), &text)?;
        ensure!(
            created.is_new || Milestone::of(goal, &self.milestones()?)?.is_some(),
            "{} has another title than {}; if the goal was reworded, make its heading `# {}`",
            created.file,
            goal.id,
            goal.title
        );
        Ok(created)
    }
}

impl Milestone {
    /// The one that has `goal`'s title, with or without the id before it.
    pub(crate) fn of<'a>(goal: &GoalEntry, milestones: &'a [Self]) -> Result<Option<&'a Self>> {
        let mut found = milestones.iter().filter(|it| goal.has_title(&it.title));
        match (found.next(), found.next()) {
            (Some(one), Some(other)) => bail!(
                "both {} and {} have the title of {}; merge them",
                one.file,
                other.file,
                goal.id
            ),
            (one, _) => Ok(one),
        }
    }

    pub(crate) fn parse(Source { file, text, .. }: &Source) -> Self {
        let (blocks, mut problems) = (markdown::parse(text), Vec::new());
        let (title, title_line) = match blocks.first().map(|block| (&block.kind, block.line)) {
            Some((Kind::Heading { text, .. }, line)) if !text.is_empty() => (plain(text), line),
            _ => {
                problems.push(Problem::new(
                    file,
                    1,
                    "a milestone starts with its title, as in `# Faster checkout`",
                ));
                (String::new(), 0)
            }
        };
        let mut features = Vec::<Feature>::new();
        for table in markdown::tables(&blocks) {
            let [name, about, domain] =
                ["Feature", "Description", "Domain"].map(|it| table.column(&[it]));
            let rows = if name.is_some() && about.is_some() { &table.rows[..] } else { &[] };
            for row in rows {
                let mut report =
                    |message: String| problems.push(Problem::new(file, row.line, message));
                let Some(title) = row.plain(name) else {
                    report("this row names no feature".into());
                    continue;
                };
                if let Some(first) = features.iter().find(|it| is_same(&it.title, &title)) {
                    report(format!("this feature is also on line {}; rename one", first.line));
                    continue;
                }
                let description = row.cell(about).unwrap_or_default().to_owned();
                features.push(Feature {
                    title,
                    description,
                    domain: row.plain(domain),
                    line: row.line,
                });
            }
        }
        let description =
            text.lines().skip(title_line).collect::<Vec<_>>().join("\n").trim().to_owned();
        Self { title, description, features, file: file.clone(), problems }
    }
}

impl Goals {
    /// Their own problems, and those of `milestones`.
    pub fn problems_with(&self, milestones: &[Milestone]) -> Vec<Problem> {
        let mut problems = self.problems.clone();
        for (at, Milestone { title, file, problems: own, .. }) in milestones.iter().enumerate() {
            let goal = self.entries.iter().find(|goal| goal.has_title(title));
            let is_twin = |it: &&Milestone| {
                is_same(&it.title, title) || goal.is_some_and(|goal| goal.has_title(&it.title))
            };
            let twin = milestones[..at].iter().find(is_twin);
            problems.extend(twin.map(|it| {
                Problem::new(file, 1, format!("{} has the same title; merge them", it.file))
            }));
            problems.extend(own.iter().cloned());
        }
        problems
    }
}

impl GoalEntry {
    pub(crate) fn has_title(&self, title: &str) -> bool {
        self.folded_titles().contains(&folded(title))
    }

    pub(crate) fn folded_titles(&self) -> [String; 2] {
        [folded(&self.title), folded(&format!("{}: {}", self.id, self.title))]
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::goal::problem::assert_problems;

    #[test]
    fn features_come_from_their_own_table_by_column_name() {
        let body = "| Risk | Description |\n|-|-|\n| R | r |\n\n| # | Description | **Feature** |\n|-|-|-|\n\
                    | 1 | a \\| b | **Cart** |\n| 2 | c | cart |\n| 3 | d | |";
        let milestone = Milestone::parse(&Source::sample(&format!("# Shop\n\n{body}\n")));
        assert_eq!((milestone.title.as_str(), milestone.description.as_str()), ("Shop", body));
        assert_eq!(
            milestone.features,
            [Feature { title: "Cart".into(), description: "a | b".into(), domain: None, line: 9 }]
        );
        assert_problems(&milestone.problems, &[(10, "also on line 9"), (11, "no feature")]);
    }
}
