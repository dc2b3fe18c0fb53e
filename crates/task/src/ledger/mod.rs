//! The ledger: its tasks, and the changes that can be made to them.

mod conflict;
mod file;
#[cfg(test)]
mod git_tests;
mod items;
mod merge;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::OnceLock;

use anyhow::{Context, Result, bail, ensure};
use runecho_workspace::glob::PathSet;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Value};

use self::merge::MergeReport;
use crate::{State, Status, Subtask, Task};

/// A project's tasks. The ledger is read whole, and is changed only under its lock.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Ledger {
    #[serde(default)]
    updated: String,
    /// The highest id ever given out, so that a removed task's is not given again.
    #[serde(default)]
    last_id: u64,
    #[serde(default, deserialize_with = "list_or_null")]
    tasks: Vec<Task>,
    /// The task that each contract is for, by the contract's title.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    contracts: BTreeMap<String, Pin>,
    #[serde(flatten)]
    unknown: Map<String, Value>,
    #[serde(skip)]
    is_changed: bool,
    #[serde(skip)]
    pub(crate) report: MergeReport,
    /// The index in `tasks` of each id. It is made when the first id is looked up.
    #[serde(skip)]
    places: OnceLock<HashMap<String, usize>>,
}

/// Which task a contract is for, whatever has become of the task since.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pin {
    pub task_id: String,
    /// A hash of the contract's scope and verify command as they were last passed on.
    pub terms: String,
}

/// The fields of a task to set. An empty value clears one.
#[derive(Debug, Default)]
pub struct Change {
    pub title: Option<String>,
    pub blocked_by: Option<Vec<String>>,
    pub scope: Option<String>,
    pub verify: Option<String>,
}

impl Ledger {
    /// All tasks, in the order of their ids.
    pub fn tasks(&self) -> Vec<&Task> {
        let mut tasks: Vec<_> = self.tasks.iter().collect();
        tasks.sort_by_cached_key(|task| task.order());
        tasks
    }

    /// The tasks that are not done, in the order of their ids.
    pub fn open(&self) -> impl Iterator<Item = &Task> + Clone {
        self.tasks().into_iter().filter(|task| !task.is_done())
    }

    pub fn get(&self, id: &str) -> Result<&Task> {
        self.position(id).map(|at| &self.tasks[at])
    }

    /// The tasks that are not done and wait for nothing, in the order of their ids.
    pub fn ready(&self) -> impl Iterator<Item = &Task> {
        let done: HashSet<_> =
            self.tasks.iter().filter(|task| task.is_done()).map(|task| &task.id).collect();
        let is_clear = move |task: &Task| task.blocked_by.iter().all(|id| done.contains(id));
        let stories: HashSet<_> = self.tasks.iter().filter_map(Task::parent).collect();
        let is_stopped = |task: &Task| task.item.is_some() && task.state() == State::Blocked;
        let waiting = self
            .tasks
            .iter()
            .filter(|it| stories.contains(&*it.id) && (is_stopped(it) || !is_clear(it)));
        let waiting: HashSet<_> = waiting.map(|story| &*story.id).collect();
        // A story's work is done in its tasks, which wait for whatever it does.
        self.open().filter(move |task| {
            !task.is_set_aside()
                && is_clear(task)
                && !is_stopped(task)
                && !stories.contains(&*task.id)
                && task.parent().is_none_or(|id| !waiting.contains(id))
        })
    }

    pub fn pin(&self, contract_title: &str) -> Option<&Pin> {
        self.contracts.get(contract_title)
    }

    pub fn set_pin(&mut self, contract_title: &str, pin: Pin) {
        self.is_changed |= self.pin(contract_title) != Some(&pin);
        self.contracts.insert(contract_title.to_owned(), pin);
    }

    pub fn highest_id(&self) -> u64 {
        self.tasks.iter().filter_map(|task| task.id.parse().ok()).fold(self.last_id, u64::max)
    }

    pub fn add(&mut self, fields: Change) -> Result<Task> {
        let mut task = Task::default();
        task.id = self.next_id()?;
        task.uid = crate::identity::new_uid()?;
        task.added = runecho_workspace::now().to_string();
        if let Some(places) = self.places.get_mut() {
            places.entry(task.id.clone()).or_insert(self.tasks.len());
        }
        self.tasks.push(task);
        self.edit(&self.last_id.to_string(), fields)
    }

    pub fn edit(
        &mut self,
        id: &str,
        Change { title, blocked_by, scope, verify }: Change,
    ) -> Result<Task> {
        let id = self.get(id)?.id.clone();
        let blocked_by =
            blocked_by.map(|blockers| self.checked_blockers(&id, &blockers)).transpose()?;
        let given = |text: String| Some(text.trim().to_owned()).filter(|text| !text.is_empty());
        let task = self.touch(&id)?;
        task.title = title.map_or(task.title.clone(), |title| title.trim().to_owned());
        task.blocked_by = blocked_by.unwrap_or(task.blocked_by.clone());
        task.verify = verify.map_or(task.verify.clone(), given);
        if let Some(scope) = scope {
            task.scope = given(scope);
            PathSet::new(task.scope_globs())?;
        }
        ensure!(!task.title.is_empty(), "a task needs a title");
        Ok(task.clone())
    }

    pub fn set_subtask(&mut self, id: &str, subtask: Subtask) -> Result<()> {
        self.touch(id).map(|task| task.subtask = Some(subtask))
    }

    /// Sets the status of task `id`. A task that is started is claimed by the session `worker`.
    pub fn set_status(
        &mut self,
        id: &str,
        status: Status,
        worker: Option<&str>,
        unverified: bool,
    ) -> Result<Task> {
        ensure!(
            status != Status::Done || self.domain_of(self.get(id)?).is_none(),
            "task {id} is in a domain, so its rungs have to be passed; `ai-task update {id} done` finishes it"
        );
        let task = self.touch(id)?;
        task.claimed_by =
            if status == Status::InProgress { worker.map(str::to_owned) } else { None };
        (task.status, task.unverified) = (status, unverified);
        if let Some(item) = &mut task.item {
            let unblocked = if item.state == State::Blocked { State::Open } else { item.state };
            (item.state, item.reason) = (unblocked.agreeing_with(&task.status), None);
        }
        let task = task.clone();
        self.update_story(task.parent()).map(|()| task)
    }

    /// Marks a task that was finished elsewhere, and so has no proof here.
    pub fn mark_unverified(&mut self, id: &str) -> Result<()> {
        self.touch(id).map(|task| task.unverified = true)
    }

    /// Starts task `id`, or else the first free task that is not `held`.
    ///
    /// A claim holds until its session `has_ended`.
    pub fn claim(
        &mut self,
        id: Option<&str>,
        worker: Option<&str>,
        held: &HashSet<String>,
        has_ended: impl Fn(&str) -> bool,
    ) -> Result<Option<Task>> {
        let wanted = id.map(|id| self.get(id)).transpose()?;
        let is_free =
            |task: &Task| task.is_unclaimed() || task.claimed_by.as_deref().is_some_and(&has_ended);
        let is_wanted =
            |task: &&Task| wanted.map_or(!held.contains(&task.id), |wanted| wanted.id == task.id);
        let free =
            self.ready().find(|task| is_wanted(task) && is_free(task)).map(|task| task.id.clone());
        if let Some(id) = free {
            return self.set_status(&id, Status::InProgress, worker, false).map(Some);
        }
        let Some(task @ Task { id, status, claimed_by, .. }) = wanted else { return Ok(None) };
        ensure!(self.children(id).next().is_none(), "story {id} has tasks; claim one of those");
        for it in [task].into_iter().chain(self.story_of(task)).filter(|it| it.item.is_some()) {
            ensure!(
                it.state() != State::Blocked,
                "task {0} is blocked; `ai-task update {0} in-progress` takes it up again",
                it.id
            );
        }
        if let Some(story) = self.story_of(task)
            && is_free(task)
            && task.blocked_by.is_empty()
        {
            bail!("task {id}'s story still waits for {}", story.blocked_by.join(", "));
        }
        ensure!(!is_free(task), "task {id} still waits for {}", task.blocked_by.join(", "));
        ensure!(!task.is_done(), "task {id} is done already");
        ensure!(
            worker.is_none() || claimed_by.as_deref() != worker,
            "this session has claimed task {id} already"
        );
        let holder =
            claimed_by.as_ref().map_or(String::new(), |holder| format!(", in session {holder}"));
        bail!(
            "task {id} is {} already{holder}; `ai-task update {id} in-progress` takes it over",
            status.name()
        )
    }

    pub fn remove(&mut self, id: &str) -> Result<Task> {
        let removed = self.tasks.remove(self.position(id)?);
        self.places.take();
        ensure!(
            self.children(&removed.id).next().is_none(),
            "story {id} has tasks; remove or move those first"
        );
        self.update_story(removed.parent())?;
        for task in self.tasks.iter_mut().filter(|task| task.blocked_by.contains(&removed.id)) {
            ensure!(
                removed.is_done() || task.is_done(),
                "task {0} waits for task {1}; change that first with `ai-task edit {0} --blocked-by`",
                task.id,
                removed.id
            );
            task.blocked_by.retain(|blocker| *blocker != removed.id);
        }
        self.is_changed = true;
        Ok(removed)
    }

    pub(crate) fn tasks_in_file_order(&self) -> &[Task] {
        &self.tasks
    }

    fn next_id(&mut self) -> Result<String> {
        self.last_id = self.last_id.checked_add(1).context("the ledger has run out of ids")?;
        Ok(self.last_id.to_string())
    }

    /// Returns the ids of `blockers`, each once, if task `id` can wait for them all.
    fn checked_blockers(&self, id: &str, blockers: &[String]) -> Result<Vec<String>> {
        let mut checked = Vec::new();
        for blocker in blockers.iter().filter(|blocker| !blocker.trim().is_empty()) {
            let blocker = &self.get(blocker)?.id;
            ensure!(blocker != id, "task {id} cannot be blocked by itself");
            ensure!(
                !self.waits_for(blocker, id),
                "task {id} cannot be blocked by task {blocker}, which already waits for it"
            );
            if !checked.contains(blocker) {
                checked.push(blocker.clone());
            }
        }
        Ok(checked)
    }

    /// Whether task `waiting` is blocked by task `awaited`, directly or through others.
    fn waits_for(&self, waiting: &str, awaited: &str) -> bool {
        let (mut seen, mut pending) = (HashSet::new(), vec![waiting]);
        while let Some(next) = pending.pop() {
            for blocker in self.get(next).into_iter().flat_map(|task| &task.blocked_by) {
                if blocker == awaited {
                    return true;
                }
                if seen.insert(blocker) {
                    pending.push(blocker);
                }
            }
        }
        false
    }

    /// Returns task `id` to be changed, and marks it and the ledger as updated.
    fn touch(&mut self, id: &str) -> Result<&mut Task> {
        let at = self.position(id)?;
        self.is_changed = true;
        self.tasks[at].store_uid();
        self.tasks[at].updated = runecho_workspace::now().to_string();
        Ok(&mut self.tasks[at])
    }

    fn position(&self, id: &str) -> Result<usize> {
        let id = id.trim().trim_start_matches('#');
        let places = || self.tasks.iter().enumerate().map(|(at, it)| (it.id.clone(), at)).collect();
        let at = self.places.get_or_init(places).get(id).copied();
        at.with_context(|| format!("there is no task {id}; `ai-task list --status=all` shows them"))
    }
}

/// Reads a list, which the Go release wrote as `null` if it was empty.
fn list_or_null<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<Task>, D::Error> {
    Ok(Option::deserialize(from)?.unwrap_or_default())
}
