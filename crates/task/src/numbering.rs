//! The one place that maps a stored reference to a task's number today.
//!
//! Records are never rewritten. Each holds the number and the identity that its task had, and is
//! corrected as it is read. Hooks cannot afford to read the ledger for that, so a small file has the
//! few numbers that were ever in dispute. It is brought up to date when the ledger's file changes.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};
use jiff::Timestamp;
use runecho_workspace::{Durability, Project, layout};
use serde::{Deserialize, Serialize};

use crate::{Ledger, Task};

const FILE: &str = layout::TASK_NUMBERS;
const LOCK: &str = "task-numbers";
const MAX_TITLE_BYTES: usize = 100;
const CONFLICT_READ: &str = "`.ai/tasks.json` has a merge conflict, and is read with both sides kept. \
    `ai-task sync`, or any change to a task, saves it without the markers.";
const CONFLICT_SAVED: &str = "`.ai/tasks.json` is saved with both sides of its merge conflict. \
    `git add .ai/tasks.json` marks it as resolved.";

/// What this clone knows of renumbered tasks.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Numbering {
    /// The ledger's file as it was when `holders` was made.
    ledger: Option<FileVersion>,
    /// The changes of number, oldest first.
    moves: Vec<Move>,
    /// The numbers that have meant more than one task.
    disputed: BTreeSet<String>,
    /// Today's number, by identity, of each task that has moved or has a disputed number.
    holders: BTreeMap<String, String>,
    /// A fingerprint of the last conflict that became news.
    conflict: Option<u64>,
    news_for_user: Vec<String>,
    news_for_agent: Vec<String>,
}

/// A record that names tasks by their numbers.
pub trait RefersToTasks {
    /// Replaces each stored number with today's.
    fn renumber(&mut self, numbering: &Numbering);
}

/// Who is told of a merge. The agent hears only of the numbers that it has to change.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Listener {
    User,
    Agent,
}

/// One change of a task's number.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Move {
    uid: String,
    from: String,
    to: String,
    /// The time at which this clone first saw the new number.
    seen_at: Timestamp,
    /// Whether `from` meant this task in this clone until then.
    is_local: bool,
}

/// The size and the time of a file, which tell whether it has changed.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct FileVersion(u64, Timestamp);

/// Returns what `listener` has yet to hear of merges of the ledger. Each sentence is returned once.
///
/// News comes from reading the ledger or the [`Numbering`]; this function looks for none itself.
pub fn take_news(project: &Project, listener: Listener) -> Vec<String> {
    let mut news = Vec::new();
    if !Numbering::stored(project).news_mut(listener).is_empty() {
        let taken = Numbering::update(project, |it| news = std::mem::take(it.news_mut(listener)));
        // News that cannot be marked as told would be repeated for ever.
        if taken.is_err() {
            news.clear();
        }
    }
    news
}

/// Fails, once, if a merge has moved a number that the agent knows and the agent has not been told.
pub fn ensure_agent_knows_numbers(project: &Project) -> Result<()> {
    if !Numbering::read(project).has_news() {
        return Ok(());
    }
    let news = take_news(project, Listener::Agent);
    ensure!(
        news.is_empty(),
        "{} Nothing was changed; check the number and try again.",
        news.join(" ")
    );
    Ok(())
}

/// Returns the numbers that the recent records give to another task than `ledger` does, as after a checkout.
fn numbers_of_other_tasks(project: &Project, ledger: &Ledger) -> BTreeSet<String> {
    #[derive(Deserialize)]
    struct SessionRecord {
        #[serde(default)]
        task_uids: BTreeMap<String, String>,
    }
    // A log that cannot be read is reported by whoever wants its records.
    let records: Vec<SessionRecord> =
        project.records().recent(layout::PROGRESS).unwrap_or_default();
    let recorded: BTreeSet<_> = records.into_iter().flat_map(|it| it.task_uids).collect();
    let is_reused =
        |(id, uid): &(String, String)| ledger.get(id).is_ok_and(|task| task.uid() != *uid);
    recorded.into_iter().filter(is_reused).map(|(id, _)| id).collect()
}

/// What stands for a task that is gone, once its number means another.
pub(crate) fn removed_task_id(id: &str) -> String {
    format!("{id}-removed")
}

impl Numbering {
    /// The numbering of the ledger as it is now. While that is damaged, the last known one holds.
    pub fn read(project: &Project) -> Self {
        let (version, stored) = (FileVersion::of_ledger(project), Self::stored(project));
        if version == stored.ledger {
            return stored;
        }
        Ledger::load(project).map_or(stored, |ledger| Self::catch_up(project, &ledger, version))
    }

    /// Returns `records` with today's numbers.
    pub fn correct<T: RefersToTasks>(project: &Project, mut records: Vec<T>) -> Vec<T> {
        if !records.is_empty() {
            Self::read(project).apply(&mut records);
        }
        records
    }

    /// Gives `records` today's numbers.
    pub fn apply<T: RefersToTasks>(&self, records: &mut [T]) {
        if self.has_disputes() {
            for record in records {
                record.renumber(self);
            }
        }
    }

    /// Whether any stored number can be out of date.
    pub fn has_disputes(&self) -> bool {
        !self.disputed.is_empty()
    }

    /// Whether [`take_news`] has something for anyone.
    pub fn has_news(&self) -> bool {
        !self.news_for_user.is_empty() || !self.news_for_agent.is_empty()
    }

    /// Today's number of the task that a record calls `id`.
    ///
    /// If the record has no `uid`, it means the task that had the number here when it was written.
    pub fn today(&self, id: &str, uid: &str, written_at: Option<Timestamp>) -> String {
        let moved_since =
            |it: &&Move| it.is_local && it.from == id && written_at <= Some(it.seen_at);
        let uid = match self.moves.iter().find(moved_since) {
            _ if !uid.is_empty() => uid,
            Some(moved) => &moved.uid,
            None => return id.to_owned(),
        };
        match self.holders.get(uid) {
            Some(number) => number.clone(),
            None if self.holder_of(id).is_some() => removed_task_id(id),
            None => id.to_owned(),
        }
    }

    /// The numbers under which records may have task `id`.
    pub fn numbers_of<'a>(&'a self, id: &'a str) -> BTreeSet<&'a str> {
        let uid = self.holder_of(id);
        let moves = self.moves.iter().filter(|it| Some(it.uid.as_str()) == uid);
        moves.flat_map(|it| [it.from.as_str(), it.to.as_str()]).chain([id]).collect()
    }

    /// A name for what this clone stores about task `id`, which a renumbering does not change.
    ///
    /// It is the task's first number here, with its identity if another task had that number first.
    pub fn storage_name(&self, id: &str) -> String {
        let Some(uid) = self.holder_of(id) else { return id.to_owned() };
        let local_moves = || self.moves.iter().filter(|it| it.is_local);
        let first = local_moves().find(|it| it.uid == uid).map_or(id, |it| &it.from);
        match local_moves().find(|it| it.from == first) {
            Some(earlier) if earlier.uid != uid => format!("{first}-{uid}"),
            _ => first.to_owned(),
        }
    }

    /// Takes note of `ledger`, which was read from that `version` of the file.
    pub(crate) fn catch_up(
        project: &Project,
        ledger: &Ledger,
        version: Option<FileVersion>,
    ) -> Self {
        let mut numbering = Self::stored(project);
        if numbering.ledger == version {
            return numbering;
        }
        let reused = numbers_of_other_tasks(project, ledger);
        let learn = |numbering: &mut Self| {
            numbering.disputed.extend(reused.iter().cloned());
            numbering.learn(project, ledger, version);
        };
        learn(&mut numbering);
        // A mere read leaves no trace in a project where RunEcho has written nothing.
        let is_worth_keeping = numbering.has_disputes() || numbering.has_news();
        if is_worth_keeping || project.records().path(layout::SCRATCH).is_dir() {
            // In a project that cannot be written, every read works it out again.
            let _ = Self::update(project, learn);
        }
        numbering
    }

    /// Takes note of `ledger`, which has just been saved.
    pub(crate) fn note_saved(project: &Project, ledger: &Ledger) {
        // If this fails, the next read finds that the file has changed.
        let _ = Self::update(project, |numbering| {
            numbering.learn(project, ledger, FileVersion::of_ledger(project));
            if ledger.report.conflict.is_some() {
                // The values that lost have only now left the file, so they are named once more.
                numbering.news_for_user.retain(|news| news != CONFLICT_READ);
                numbering.tell_user(CONFLICT_SAVED);
                for disagreement in &ledger.report.disagreements {
                    numbering.tell_user(disagreement);
                }
            }
        });
    }

    fn learn(&mut self, project: &Project, ledger: &Ledger, version: Option<FileVersion>) {
        let report = &ledger.report;
        if report.conflict.is_some() && report.conflict != self.conflict {
            self.conflict = report.conflict;
            self.tell_user(CONFLICT_READ);
            for disagreement in &report.disagreements {
                self.tell_user(disagreement);
            }
        }
        let tasks = ledger.tasks_in_file_order();
        let before_pull = std::cell::LazyCell::new(|| Ledger::before_last_pull(project));
        for task in tasks.iter().filter(|task| task.was_renumbered()) {
            let uid = task.uid();
            let is_fresh = report.renumbered.contains(&uid);
            for (age, from) in task.all_ids().skip(1).enumerate().filter(|it| it.1 != task.id) {
                let is_fresh = is_fresh && age == 0;
                let is_known =
                    |it: &Move| it.uid == uid && it.from == from && (age > 0 || it.to == task.id);
                if self.moves.iter().any(is_known) {
                    continue;
                }
                let is_local = is_fresh && report.is_from_this_clone
                    || self.holders.get(&uid).is_some_and(|number| number == from)
                    || before_pull.as_ref().is_some_and(|before| {
                        before.get(from).is_ok_and(|holder| holder.uid() == uid)
                    });
                self.add_move(task, from, is_local, is_fresh);
            }
        }
        self.disputed.extend(report.reused_numbers.iter().cloned());
        self.holders.clear();
        if self.has_disputes() {
            // A task may be back at its old number, as after `git merge --abort`.
            let holders = tasks.iter().filter(|task| self.disputed.contains(&task.id));
            self.holders = holders.map(|task| (task.uid(), task.id.clone())).collect();
        }
        self.ledger = version;
    }

    /// A move is news if the old number was in use here, or if it has yet to be saved.
    fn add_move(&mut self, task: &Task, from: &str, is_local: bool, is_unsaved: bool) {
        let (from, to) = (from.to_owned(), task.id.clone());
        if is_local || is_unsaved {
            let title = runecho_privacy::excerpt(&task.title, MAX_TITLE_BYTES);
            self.tell_user(&format!(
                "Task #{from} \"{title}\" is now #{to}, because another task had the same number."
            ));
        }
        if is_local {
            let news = format!("Task #{from} is now #{to}, and #{from} is another task.");
            self.news_for_agent.push(runecho_privacy::excerpt(&news, 2 * MAX_TITLE_BYTES));
        }
        self.disputed.extend([from.clone(), to.clone()]);
        self.moves.push(Move { uid: task.uid(), from, to, seen_at: Timestamp::now(), is_local });
    }

    fn tell_user(&mut self, news: &str) {
        if self.news_for_user.iter().all(|waiting| waiting != news) {
            self.news_for_user.push(news.to_owned());
        }
    }

    fn news_mut(&mut self, listener: Listener) -> &mut Vec<String> {
        match listener {
            Listener::User => &mut self.news_for_user,
            Listener::Agent => &mut self.news_for_agent,
        }
    }

    fn holder_of(&self, id: &str) -> Option<&str> {
        self.holders.iter().find(|(_, number)| *number == id).map(|(uid, _)| uid.as_str())
    }

    /// The file is a cache of what the ledger and git say, so one that is damaged is made again.
    fn stored(project: &Project) -> Self {
        let text = project.records().read_text(FILE).ok().flatten();
        text.and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default()
    }

    fn update(project: &Project, change: impl FnOnce(&mut Self)) -> Result<()> {
        let _lock = project.records().lock(LOCK)?;
        let mut numbering = Self::stored(project);
        change(&mut numbering);
        project.records().write(FILE, Durability::Rebuildable, &serde_json::to_vec(&numbering)?)
    }
}

impl FileVersion {
    pub(crate) fn of_ledger(project: &Project) -> Option<Self> {
        let file = project.records().path(layout::TASKS).metadata().ok()?;
        Some(Self(file.len(), file.modified().ok()?.try_into().ok()?))
    }
}
