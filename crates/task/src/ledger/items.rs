//! Stories and their tasks. Every change here keeps a task's status in step with its state.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};

use crate::{Change, Event, Item, Kind, Ledger, State, Status, Task};

impl Ledger {
    pub fn add_item(&mut self, fields: Change, item: Item) -> Result<Task> {
        let id = self.add(fields)?.id;
        self.edit_item(&id, |new| *new = item)
    }

    /// Changes the item of task `id`, which gets one if it has none.
    ///
    /// Any state can be set and the story does not follow, which is what the GitHub mirror needs.
    /// Work goes through [`Self::advance`]. If nothing changes, the file is left alone.
    pub fn edit_item(&mut self, id: &str, change: impl FnOnce(&mut Item)) -> Result<Task> {
        let task = self.get(id)?;
        let mut item =
            Item { state: task.state(), ..task.item.as_deref().cloned().unwrap_or_default() };
        change(&mut item);
        if task.item.as_deref() == Some(&item) && task.status == item.state.status() {
            return Ok(task.clone());
        }
        if let Some(parent) = item
            .parent
            .as_deref()
            .filter(|it| task.parent() != Some(it) || item.kind != task.kind())
        {
            let story = self.get(parent)?;
            ensure!(
                item.kind != Kind::Story && story.id != task.id,
                "a story cannot be part of another; leave out `--parent`"
            );
            ensure!(
                story.kind() == Kind::Story,
                "task {} is not a story; make it one with `ai-task place ID --type story`",
                story.id
            );
            item.parent = Some(story.id.clone());
        }
        ensure!(
            item.kind == Kind::Story || self.children(&task.id).next().is_none(),
            "story {id} has tasks, so it stays a story; move them to another story first"
        );
        let task = self.touch(id)?;
        task.status = item.state.status();
        if item.state != State::InProgress {
            task.claimed_by = None;
        }
        task.unverified &= task.is_done();
        task.item = Some(item.into());
        Ok(task.clone())
    }

    /// Moves `id` as the state machine allows, and its story with it.
    pub fn advance(&mut self, id: &str, event: Event, reason: Option<&str>) -> Result<Task> {
        let now = self.get(id)?.state();
        let next = now.after(event).with_context(|| {
            let from =
                State::ALL.into_iter().filter(|it| it.after(event).is_some_and(|to| to != *it));
            let from: Vec<_> = from.map(State::name).collect();
            format!("task {id} is {}; for this it has to be {}", now.name(), from.join(" or "))
        })?;
        let task = self
            .edit_item(id, |item| (item.state, item.reason) = (next, reason.map(str::to_owned)))?;
        self.update_story(task.parent()).map(|()| task)
    }

    pub fn children<'a>(&'a self, story: &'a str) -> impl Iterator<Item = &'a Task> + Clone {
        self.tasks.iter().filter(move |task| task.parent() == Some(story))
    }

    pub fn story_of(&self, task: &Task) -> Option<&Task> {
        self.get(task.parent()?).ok()
    }

    pub fn by_issue(&self, number: u64) -> Option<&Task> {
        self.tasks.iter().find(|task| task.issue() == Some(number))
    }

    /// The domain of `task`'s story, or else the task's own.
    pub fn domain_of<'a>(&'a self, task: &'a Task) -> Option<&'a str> {
        let own = |task: &'a Task| task.item.as_ref()?.domain.as_deref();
        self.story_of(task).and_then(own).or_else(|| own(task))
    }

    /// Returns each milestone's title and state.
    pub fn milestones(&self) -> BTreeMap<&str, State> {
        let mut stories = BTreeMap::<_, Vec<_>>::new();
        for task in self.tasks.iter().filter(|task| task.parent().is_none()) {
            if let Some(title) = task.item.as_ref().and_then(|item| item.milestone.as_deref()) {
                stories.entry(title).or_default().push(task.state());
            }
        }
        stories.into_iter().map(|(title, states)| (title, State::of_milestone(&states))).collect()
    }

    /// Brings story `id` in step with its tasks. It starts with the first, resolves with the last,
    /// and reopens with any.
    pub fn update_story(&mut self, id: Option<&str>) -> Result<()> {
        let Some(story) = id.and_then(|id| self.get(id).ok()) else { return Ok(()) };
        let tasks: Vec<_> = self.children(&story.id).map(|task| &task.status).collect();
        let is_finished = !tasks.is_empty() && tasks.iter().all(|it| **it == Status::Done);
        let has_begun = tasks.iter().any(|it| matches!(it, Status::InProgress | Status::Done));
        let next = match story.state() {
            State::Open | State::InProgress | State::Reopened if is_finished => State::Resolved,
            State::Open if has_begun => State::InProgress,
            State::Resolved | State::Closed if !is_finished && !tasks.is_empty() => State::Reopened,
            _ => return Ok(()),
        };
        self.edit_item(&story.id.clone(), |item| (item.state, item.reason) = (next, None)).map(drop)
    }
}
