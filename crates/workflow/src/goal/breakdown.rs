//! Turns a milestone's features into stories, and a design's build targets into tasks.
//!
//! Each is one change of the ledger that adds what is missing. Work that is there may have been
//! edited or begun, so it stays as it is.

use anyhow::{Context, Result, ensure};
use runecho_domain::Domains;
use runecho_task::{Change, Event, Item, Kind, Ledger, State, Task};
use serde::Serialize;

use crate::goal::markdown::is_same;
use crate::goal::{Created, Documents, Feature, Milestone, Problem, Target};

#[derive(Debug, Serialize)]
pub struct Breakdown {
    /// One for each row of the table.
    pub items: Vec<Planned>,
    /// The ids of work under the same milestone or story that no row stands for.
    pub unlisted: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct Planned {
    pub id: String,
    /// The title as the row has it.
    pub title: String,
    pub is_new: bool,
}

/// The ledger's story `id`.
pub fn story<'a>(ledger: &'a Ledger, id: &str) -> Result<&'a Task> {
    let task = ledger.get(id)?;
    ensure!(
        task.kind() == Kind::Story,
        "task {} is not a story; `ai-task goal tree` shows the stories",
        task.id
    );
    Ok(task)
}

impl Documents<'_> {
    /// `domain` is for the rows that name none.
    pub fn create_stories(
        &self,
        goal: &str,
        domain: Option<&str>,
        domains: &Domains,
    ) -> Result<Breakdown> {
        let (goals, milestones) = (self.goals()?, self.milestones()?);
        let goal = goals.goal(goal)?;
        let Milestone { title, features, file, problems, .. } = Milestone::of(goal, &milestones)?
            .with_context(|| {
            format!(
                "no milestone has the title of {0}; `ai-task goal milestone {0}` starts one",
                goal.id
            )
        })?;
        Problem::refuse(problems)?;
        ensure!(
            !features.is_empty(),
            "{file} has no feature; add rows to a `| Feature | Description |` table"
        );

        let new_story = |feature: &Feature| {
            let place = || format!("{file}:{}", feature.line);
            let domain =
                feature.domain.as_deref().or(domain).context(
                    "this story needs a domain; pass `--domain`, or add a `Domain` column",
                );
            let binding = domain.and_then(|id| domains.get(id)).with_context(place)?;
            anyhow::Ok(Item {
                kind: Kind::Story,
                milestone: Some(title.clone()),
                domain: Some(binding.id.clone()),
                body: runecho_privacy::redact(&feature.description).into_owned(),
                ..Item::default()
            })
        };
        let is_known = |title: &str| {
            goals.entries.iter().any(|it| it.has_title(title))
                || milestones.iter().any(|it| is_same(&it.title, title))
        };
        Ledger::update(self.project, |ledger| {
            let mut own = stories_where(ledger, |title| goal.has_title(title));
            // Their goal and milestone have been reworded.
            let mut stranded = stories_where(ledger, |title| !is_known(title));
            let mut items = Vec::new();
            for feature in features {
                let is_it = |story: &Task| is_same(&story.title, &feature.title);
                let (story, is_new) = if let Some(story) = take(&mut own, is_it) {
                    (story, false)
                } else if let Some(story) =
                    take(&mut stranded, |it| is_it(it) && it.issue().is_none())
                {
                    (
                        ledger.edit_item(&story.id, |item| item.milestone = Some(title.clone()))?,
                        false,
                    )
                } else {
                    let fields = Change { title: Some(feature.title.clone()), ..Change::default() };
                    (ledger.add_item(fields, new_story(feature)?)?, true)
                };
                items.push(Planned { id: story.id, title: feature.title.clone(), is_new });
            }
            Ok(Breakdown { items, unlisted: own.into_iter().map(|story| story.id).collect() })
        })
    }

    /// Gives story `id` a design to fill in, which starts it.
    pub fn start_design(&self, id: &str, domains: &Domains) -> Result<Created> {
        Ledger::update(self.project, |ledger| {
            let story = story(ledger, id)?.clone();
            let title = if domains.is_private(ledger, &story) { "Design" } else { &story.title };
            let created = self.create_design(&story, title)?;
            if story.state() == State::Open {
                ledger.advance(id, Event::Start, None)?;
            }
            Ok(created)
        })
    }

    /// The verify commands come from the repository, so nothing here marks them as trusted.
    pub fn create_tasks(&self, id: &str) -> Result<Breakdown> {
        let facts = self.facts()?;
        Ledger::update(self.project, |ledger| {
            let story = story(ledger, id)?.clone();
            let design = self.required_design(&story)?;
            Problem::refuse(&design.problems)?;
            let mut spare: Vec<_> = ledger.children(&story.id).cloned().collect();
            let mut items = Vec::new();
            for (target, found) in
                design.targets.iter().zip(match_tasks(&design.targets, &mut spare))
            {
                let (title, is_new) = (target.title(), found.is_none());
                let fields = Change {
                    title: Some(title.clone()),
                    scope: target.scope.clone().or_else(|| facts.scope_of(&target.name)),
                    verify: target.verify.clone().or_else(|| facts.verify_of(&target.name)),
                    blocked_by: None,
                };
                let item = Item { parent: Some(story.id.clone()), ..Item::default() };
                let task = found.map_or_else(|| ledger.add_item(fields, item), Ok)?;
                items.push(Planned { id: task.id, title, is_new });
            }
            // Only now do all rows have ids.
            let rows = || design.targets.iter().zip(&items);
            for (target, item) in rows().filter(|(_, item)| item.is_new) {
                let earlier = rows().filter(|(other, _)| target.after.contains(&other.name));
                let blocked_by = Some(earlier.map(|(_, it)| it.id.clone()).collect());
                ledger.edit(&item.id, Change { blocked_by, ..Change::default() })?;
            }
            if items.iter().any(|item| item.is_new) {
                ledger.update_story(Some(&story.id))?;
            }
            Ok(Breakdown { items, unlisted: spare.into_iter().map(|task| task.id).collect() })
        })
    }
}

pub(crate) fn milestone_of(story: &Task) -> Option<&str> {
    story.item.as_ref()?.milestone.as_deref()
}

fn stories_where(ledger: &Ledger, has_milestone: impl Fn(&str) -> bool) -> Vec<Task> {
    let stories = ledger.tasks().into_iter().filter(|task| task.kind() == Kind::Story);
    stories.filter(|story| milestone_of(story).is_some_and(&has_milestone)).cloned().collect()
}

/// Takes each row's task out of `tasks`. A target with one row keeps its task when that row is reworded.
fn match_tasks(targets: &[Target], tasks: &mut Vec<Task>) -> Vec<Option<Task>> {
    let mut found: Vec<_> = targets
        .iter()
        .map(|target| take(tasks, |task| is_same(&task.title, &target.title())))
        .collect();
    for (target, slot) in targets.iter().zip(&mut found) {
        if slot.is_none() && targets.iter().filter(|it| it.name == target.name).count() == 1 {
            let prefix = format!("{}: ", target.name);
            *slot =
                take(tasks, |task| task.title == target.name || task.title.starts_with(&prefix));
        }
    }
    found
}

fn take(tasks: &mut Vec<Task>, is_wanted: impl Fn(&Task) -> bool) -> Option<Task> {
    tasks.iter().position(is_wanted).map(|at| tasks.remove(at))
}
