//! Goals with their milestones, stories, designs and tasks, for a page or a terminal.
//!
//! Of private work it holds only numbers, counts, states, rungs and labels, so whoever shows it
//! has nothing to hide.

use std::collections::{HashMap, HashSet};
use std::fmt;

use anyhow::Result;
use runecho_domain::Domains;
use runecho_privacy::{printable, redact};
use runecho_task::{Kind, Label, Ledger, State, Task};
use runecho_workspace::text::counted;
use serde::Serialize;

use crate::goal::breakdown::milestone_of;
use crate::goal::markdown::folded;
use crate::goal::{Documents, EntryKind, GoalEntry, Milestone};

#[derive(Debug, Serialize)]
pub struct Tree {
    /// Depth first: each entry follows the first that it serves.
    pub goals: Vec<GoalNode>,
    /// The stories that belong to no goal.
    pub other_stories: Vec<StoryNode>,
    /// Errors in the goals and milestones, and designs that cannot be read.
    pub problems: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct GoalNode {
    pub id: String,
    pub kind: EntryKind,
    pub title: String,
    pub depth: usize,
    pub serves: Vec<String>,
    /// `current → ideal`, unless the goal or any of its work is private.
    pub gap: Option<String>,
    pub milestone: Option<MilestoneNode>,
}

#[derive(Debug, Serialize)]
pub struct MilestoneNode {
    /// The milestone's file. There is none if only the ledger knows of the milestone.
    pub file: Option<String>,
    pub state: State,
    pub stories: Vec<StoryNode>,
}

#[derive(Debug, Serialize)]
pub struct StoryNode {
    #[serde(flatten)]
    pub work: Work,
    pub domain: Option<String>,
    pub design: Option<DesignNode>,
    pub tasks: Vec<Work>,
}

#[derive(Debug, Serialize)]
pub struct Work {
    pub id: String,
    pub issue: Option<u64>,
    /// The title, unless the work is private.
    pub title: Option<String>,
    pub state: State,
    pub rung: Option<String>,
    pub labels: Vec<Label>,
}

#[derive(Debug, Serialize)]
pub struct DesignNode {
    pub file: String,
    pub claims: usize,
    /// The number of cases in the test plan, if there is one.
    pub cases: Option<usize>,
    /// The number of problems in the design and its test plan.
    pub problems: usize,
}

impl Documents<'_> {
    /// Returns the tree of goals, milestones and work. This writes nothing.
    pub fn tree(&self, ledger: &Ledger, domains: &Domains) -> Result<Tree> {
        let (goals, milestones) = (self.goals()?, self.milestones()?);
        let mut problems: Vec<_> =
            goals.problems_with(&milestones).iter().map(ToString::to_string).collect();
        let mut children = HashMap::<_, Vec<_>>::new();
        for task in ledger.tasks() {
            children.entry(task.parent()).or_default().push(task);
        }
        let mut story_node = |story: &Task| StoryNode {
            work: Work::of(story, ledger, domains),
            domain: ledger.domain_of(story).map(str::to_owned),
            design: self
                .design_node(story)
                .map_err(|error| problems.push(format!("{error:#}")))
                .ok()
                .flatten(),
            tasks: children
                .get(&Some(&*story.id))
                .into_iter()
                .flatten()
                .map(|task| Work::of(task, ledger, domains))
                .collect(),
        };
        let stories = ledger.tasks().into_iter().filter(|task| task.kind() == Kind::Story);
        let mut stories: Vec<_> = stories.map(|it| (milestone_of(it).map(folded), it)).collect();
        let milestones: Vec<_> = milestones.iter().map(|it| (folded(&it.title), it)).collect();
        let mut nodes = Vec::new();
        for (entry, depth) in depth_first(&goals.entries) {
            let titles = entry.folded_titles();
            let is_own = |title: &String| entry.kind == EntryKind::Goal && titles.contains(title);
            let own = stories.extract_if(.., |(title, _)| title.as_ref().is_some_and(is_own));
            let own = own.map(|(_, story)| story_node(story)).collect();
            let milestone = milestones.iter().find(|(title, _)| is_own(title));
            nodes.push(GoalNode::new(entry, depth, milestone.map(|(_, it)| *it), own));
        }
        let other_stories = stories.into_iter().map(|(_, story)| story_node(story)).collect();
        Ok(Tree { goals: nodes, other_stories, problems })
    }

    fn design_node(&self, story: &Task) -> Result<Option<DesignNode>> {
        let Some(design) = self.design_of(story)? else { return Ok(None) };
        let plan = self.test_plan(&design)?;
        Ok(Some(DesignNode {
            claims: design.claims.len(),
            cases: plan.as_ref().map(|plan| plan.cases.len()),
            problems: design.problems.len() + plan.map_or(0, |plan| plan.problems.len()),
            file: design.file,
        }))
    }
}

impl Tree {
    pub fn is_empty(&self) -> bool {
        self.goals.is_empty() && self.other_stories.is_empty()
    }
}

impl GoalNode {
    fn new(
        entry: &GoalEntry,
        depth: usize,
        milestone: Option<&Milestone>,
        stories: Vec<StoryNode>,
    ) -> Self {
        let work = stories.iter().flat_map(|story| story.tasks.iter().chain([&story.work]));
        let is_private = work.map(|it| &it.title).any(Option::is_none);
        let gap = if is_private { None } else { entry.gap() };
        let state =
            State::of_milestone(&stories.iter().map(|it| it.work.state).collect::<Vec<_>>());
        let file = milestone.map(|it| it.file.clone());
        let milestone = if file.is_some() || !stories.is_empty() {
            Some(MilestoneNode { file, state, stories })
        } else {
            None
        };
        let GoalEntry { id, kind, title, serves, .. } = entry.clone();
        Self { id, kind, title, depth, serves, gap, milestone }
    }
}

impl Work {
    fn of(task: &Task, ledger: &Ledger, domains: &Domains) -> Self {
        let first_rung = || Some(&*domains.of(ledger, task).ok()??.first_rung().id);
        Self {
            id: task.id.clone(),
            issue: task.issue(),
            title: (!domains.is_private(ledger, task)).then(|| redact(&task.title).into_owned()),
            state: task.state(),
            rung: task.rung().or_else(first_rung).map(str::to_owned),
            labels: Label::ALL.into_iter().filter(|label| task.has_label(*label)).collect(),
        }
    }

    fn line(&self, facts: impl IntoIterator<Item = String>) -> String {
        let labels = self.labels.iter().map(|label| label.name().to_owned());
        let issue = self.issue.map(|number| format!("issue {number}"));
        let facts: Vec<_> = [self.state.name().to_owned()]
            .into_iter()
            .chain(facts)
            .chain(labels)
            .chain(issue)
            .collect();
        format!(
            "#{}: {} [{}]",
            self.id,
            self.title.as_deref().unwrap_or("(private)"),
            facts.join(", ")
        )
    }
}

impl StoryNode {
    fn lines(&self, depth: usize) -> impl Iterator<Item = (usize, String)> {
        let design = self.design.as_ref().map_or("no design".to_owned(), |design| {
            let cases =
                design.cases.map_or("no test plan".to_owned(), |count| counted(count, "case"));
            let problems =
                (design.problems > 0).then(|| format!(", {}", counted(design.problems, "problem")));
            format!(
                "{}: {}, {cases}{}",
                design.file,
                counted(design.claims, "claim"),
                problems.unwrap_or_default()
            )
        });
        let tasks = self.tasks.iter().map(|task| task.line(task.rung.clone()));
        [(depth, self.work.line(self.domain.clone()))]
            .into_iter()
            .chain([design].into_iter().chain(tasks).map(move |it| (depth + 1, it)))
    }
}

impl fmt::Display for Tree {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut lines = Vec::new();
        for GoalNode { id, title, depth, gap, milestone, .. } in &self.goals {
            let state = milestone.as_ref().map(|it| format!(" [{}]", it.state.name()));
            lines.push((*depth, format!("{id}: {title}{}", state.unwrap_or_default())));
            lines.extend(gap.clone().map(|gap| (depth + 1, gap)));
            lines.extend(
                milestone
                    .iter()
                    .flat_map(|it| &it.stories)
                    .flat_map(|story| story.lines(depth + 1)),
            );
        }
        lines.extend((!self.other_stories.is_empty()).then(|| (0, "Without a goal".to_owned())));
        lines.extend(self.other_stories.iter().flat_map(|story| story.lines(1)));
        let lines: Vec<_> =
            lines.iter().map(|(depth, line)| "  ".repeat(*depth) + &printable(line)).collect();
        f.write_str(&lines.join("\n"))
    }
}

fn depth_first(entries: &[GoalEntry]) -> Vec<(&GoalEntry, usize)> {
    let ids: HashSet<_> = entries.iter().map(|entry| &entry.id).collect();
    let mut below = HashMap::<_, Vec<_>>::new();
    for entry in entries {
        below.entry(entry.serves.first().filter(|id| ids.contains(id))).or_default().push(entry);
    }
    // Entries that serve each other in a circle are under no root, and come last.
    let starts = below.remove(&None).into_iter().flatten().chain(entries);
    let mut pending: Vec<_> = starts.rev().map(|entry| (entry, 0)).collect();
    let (mut ordered, mut done) = (Vec::new(), HashSet::new());
    while let Some((entry, depth)) = pending.pop() {
        if done.insert(&entry.id) {
            ordered.push((entry, depth));
            let below = below.remove(&Some(&entry.id)).into_iter().flatten();
            pending.extend(below.rev().map(|it| (it, depth + 1)));
        }
    }
    ordered
}
