//! Merging two versions of a ledger, task by task and field by field.
//!
//! A number means something only within one version. So each version's references are first turned
//! into keys that all versions share, and are turned back once every task has its final number.

use std::collections::{BTreeSet, HashMap, HashSet};

use anyhow::Result;
use serde_json::{Map, Value};

use crate::numbering::removed_task_id;
use crate::{Ledger, Status, Task};

/// The fields that hold a set, to which both sides can add.
const SET_FIELDS: [&str; 3] = ["blockedBy", "item.labels", "formerly"];
/// The fields in which the sides differ as a matter of course.
const BOOKKEEPING_FIELDS: [&str; 4] = ["id", "uid", "formerly", "updated"];
/// How the key starts of a reference to a number that no task has.
const DANGLING: char = '#';
const MAX_QUOTED_BYTES: usize = 200;

/// What reading a ledger took beyond parsing it.
#[derive(Debug, Default)]
pub(crate) struct MergeReport {
    /// The identities of the tasks that had to give up their numbers.
    pub(crate) renumbered: Vec<String>,
    /// Numbers that the local side gave to tasks that it has removed, and the other side uses.
    pub(crate) reused_numbers: Vec<String>,
    /// A sentence for each thing that the sides disagreed on.
    pub(crate) disagreements: Vec<String>,
    /// A fingerprint of the file, if it has conflict markers.
    pub(crate) conflict: Option<u64>,
    /// Whether the renumbered tasks are known to be this clone's.
    pub(crate) is_from_this_clone: bool,
}

/// Merges two ledgers, neither of which has a number twice. Tasks keep the numbers of `published`.
pub(super) fn merge(base: Option<&Ledger>, published: &Ledger, local: &Ledger) -> Result<Ledger> {
    let base = base.map(|base| Version::new(base, None, false));
    let published = Version::new(published, base.as_ref(), true);
    let local = Version::new(local, Some(base.as_ref().unwrap_or(&published)), base.is_some());
    let mut merger =
        Merger { base: base.as_ref(), published: &published, local: &local, disputes: Vec::new() };

    let (keys, tasks): (Vec<_>, _) = merger.tasks()?.into_iter().unzip();
    let mut ledger = Ledger {
        updated: published.ledger.updated.clone().max(local.ledger.updated.clone()),
        last_id: published.ledger.highest_id().max(local.ledger.highest_id()),
        tasks,
        ..merger.other_fields()?
    };
    let mut by_priority: Vec<_> = (0..keys.len()).collect();
    by_priority.sort_by_key(|&at| {
        published.get(&keys[at]).is_none_or(|task| task.id != ledger.tasks[at].id)
    });
    ledger.give_distinct_numbers(&by_priority)?;

    let numbers = merger.final_numbers(&keys, &ledger);
    ledger.change_references(|key| numbers.get(key).map_or(key, String::as_str).to_owned());
    ledger.report.disagreements =
        merger.disputes.iter().map(|dispute| dispute.describe(&numbers)).collect();
    let last_local_id = local.ledger.highest_id();
    for (at, key) in keys.iter().enumerate() {
        let id = &ledger.tasks[at].id;
        match (published.get(key), local.get(key)) {
            (Some(_), None)
                if base.as_ref().is_none_or(|base| base.get(key).is_none())
                    && id.parse().is_ok_and(|number: u64| number <= last_local_id) =>
            {
                ledger.report.reused_numbers.push(id.clone());
            }
            // A new circle has a link that the local side added to a task that both have.
            (Some(one), Some(other)) if one.blocked_by != other.blocked_by => {
                let blockers = &ledger.tasks[at].blocked_by;
                if blockers.iter().any(|blocker| ledger.waits_for(blocker, id)) {
                    ledger.report.disagreements.push(format!(
                        "With both sides' `blockedBy`, task #{id} waits for itself; change that \
                         with `ai-task edit {id} --blocked-by`."
                    ));
                }
            }
            _ => {}
        }
    }
    let shared = keys.iter().take_while(|key| published.get(key).is_some()).count();
    ledger.tasks[shared..].sort_by(|one, other| one.order().cmp(&other.order()));
    ledger.places.take();
    Ok(ledger)
}

impl Ledger {
    /// Renumbers tasks that share a number, as a merge without a conflict can leave them.
    ///
    /// The oldest keeps it. Only the file decides, so that every clone comes to the same numbers.
    pub(super) fn separate_duplicates(&mut self) -> Result<()> {
        if self.tasks.is_sorted_by(|one, next| (one.id.len(), &one.id) < (next.id.len(), &next.id))
        {
            return Ok(());
        }
        let mut holders = HashMap::<_, Vec<_>>::with_capacity(self.tasks.len());
        for (at, task) in self.tasks.iter().enumerate() {
            holders.entry(&task.id).or_default().push(at);
        }
        let shared: HashMap<_, _> = holders
            .into_iter()
            .filter(|(_, places)| places.len() > 1)
            .map(|(id, places)| (id.clone(), places))
            .collect();
        if shared.is_empty() {
            return Ok(());
        }
        let mut by_age: Vec<_> = (0..self.tasks.len()).collect();
        by_age.sort_by_key(|&at| &self.tasks[at].added);
        self.give_distinct_numbers(&by_age)?;

        // Each side's tasks stand together, so a reference means the nearest holder above it.
        let numbers: Vec<_> = self.tasks.iter().map(|task| task.id.clone()).collect();
        for (at, task) in self.tasks.iter_mut().enumerate() {
            for id in task.references_mut() {
                if let Some(places) = shared.get(id) {
                    let holder = places.iter().rfind(|&&place| place < at).unwrap_or(&places[0]);
                    id.clone_from(&numbers[*holder]);
                }
            }
        }
        for (title, pin) in &mut self.contracts {
            let mut holders = shared.get(&pin.task_id).into_iter().flatten();
            if let Some(&at) = holders.find(|&&at| title.ends_with(&self.tasks[at].title)) {
                pin.task_id.clone_from(&numbers[at]);
            }
        }
        Ok(())
    }

    /// Removes the tasks that are the `other` side's, and are here only because git merged their
    /// lines cleanly. Such a task shares its number with another here, and with none there.
    ///
    /// Returns their identities.
    pub(super) fn remove_strays_from(&mut self, other: &Self) -> Vec<String> {
        let count_holders = |ledger: &Self| {
            let mut counts = HashMap::<_, usize>::new();
            for task in &ledger.tasks {
                *counts.entry(task.id.clone()).or_default() += 1;
            }
            counts
        };
        let (mut here, there) = (count_holders(self), count_holders(other));
        let mut strays = Vec::new();
        self.tasks.retain(|task| {
            let is_stray = here[&task.id] > 1
                && there.get(&task.id) == Some(&1)
                && other.get(&task.id).is_ok_and(|original| original.uid() == task.uid());
            if is_stray {
                here.entry(task.id.clone()).and_modify(|count| *count -= 1);
                strays.push(task.uid());
            }
            !is_stray
        });
        self.places.take();
        strays
    }

    /// Goes through the tasks at `places`, and gives a new number to each whose own is taken.
    fn give_distinct_numbers(&mut self, places: &[usize]) -> Result<()> {
        self.last_id = self.highest_id();
        let mut taken = HashSet::new();
        for &at in places {
            if !taken.insert(self.tasks[at].id.clone()) {
                let number = self.next_id()?;
                self.tasks[at].renumber(number);
                self.report.renumbered.push(self.tasks[at].uid());
            }
        }
        Ok(())
    }

    fn change_references(&mut self, change: impl Fn(&str) -> String) {
        let pins = self.contracts.values_mut().map(|pin| &mut pin.task_id);
        for reference in self.tasks.iter_mut().flat_map(Task::references_mut).chain(pins) {
            *reference = change(reference);
        }
    }
}

/// One version of the ledger, with keys in place of the numbers in its references.
struct Version {
    ledger: Ledger,
    /// The key of each task, in the ledger's order.
    keys: Vec<String>,
    places: HashMap<String, usize>,
    /// The number that each key stands for here, also where no task has it.
    numbers: HashMap<String, String>,
}

impl Version {
    /// A task takes the key that it has in `earlier`, which is the base or else the other side.
    fn new(ledger: &Ledger, earlier: Option<&Self>, is_earlier_the_base: bool) -> Self {
        let (mut keys, mut places) = (Vec::new(), HashMap::new());
        for (at, task) in ledger.tasks.iter().enumerate() {
            let known = earlier.and_then(|earlier| earlier.key_of(task, is_earlier_the_base));
            let mut key = known.unwrap_or_else(|| task.uid());
            // A task that was copied by hand has the identity of its original.
            if places.contains_key(&key) {
                key = format!("{key} {}", task.id);
            }
            places.insert(key.clone(), at);
            keys.push(key);
        }
        let mut keyed = Ledger {
            updated: ledger.updated.clone(),
            last_id: ledger.last_id,
            tasks: ledger.tasks.clone(),
            contracts: ledger.contracts.clone(),
            unknown: ledger.unknown.clone(),
            ..Ledger::default()
        };
        let mut numbers: HashMap<_, _> =
            keys.iter().cloned().zip(ledger.tasks.iter().map(|task| task.id.clone())).collect();
        let pins = keyed.contracts.values_mut().map(|pin| &mut pin.task_id);
        for id in keyed.tasks.iter_mut().flat_map(Task::references_mut).chain(pins) {
            let key = ledger
                .position(id)
                .map_or_else(|_| format!("{DANGLING}{id}"), |at| keys[at].clone());
            numbers.entry(key.clone()).or_insert_with(|| id.clone());
            *id = key;
        }
        Self { ledger: keyed, keys, places, numbers }
    }

    /// The key of `task` here, if its identity is unknown only because an earlier release stored none.
    fn key_of(&self, task: &Task, is_base: bool) -> Option<String> {
        if self.places.contains_key(&task.uid()) {
            return None;
        }
        let at = self.ledger.position(&task.id).ok()?;
        let own = &self.ledger.tasks[at];
        let is_identity_missing = own.uid.is_empty() || task.uid.is_empty();
        // Without a base, two titles are two tasks unless one of them shows an edit.
        let is_same_work = is_base
            || own.title == task.title
            || !own.added.is_empty() && (own.was_edited() || task.was_edited());
        if is_identity_missing && own.added == task.added && is_same_work {
            Some(self.keys[at].clone())
        } else {
            None
        }
    }

    fn get(&self, key: &str) -> Option<&Task> {
        self.places.get(key).map(|&at| &self.ledger.tasks[at])
    }
}

struct Merger<'a> {
    base: Option<&'a Version>,
    published: &'a Version,
    local: &'a Version,
    disputes: Vec<Dispute>,
}

/// Something that the two sides disagree on. A task is named by its key.
enum Dispute {
    Field { task: Option<String>, field: String, kept: Value, dropped: Value },
    SetField { task: Option<String>, field: String },
    Removal { task: String },
}

impl Merger<'_> {
    /// The merged tasks with their keys: the published ones first, then the local ones.
    fn tasks(&mut self) -> Result<Vec<(String, Task)>> {
        let (published, local) = (self.published, self.local);
        let only_local = local.keys.iter().filter(|key| published.get(key).is_none());
        let (mut tasks, mut removed) = (Vec::new(), HashSet::new());
        for key in published.keys.iter().chain(only_local) {
            let before = self.base.and_then(|base| base.get(key));
            let task = match (published.get(key), local.get(key)) {
                (Some(published), Some(local)) => self.task(key, before, published, local)?,
                (Some(task), None) | (None, Some(task)) => {
                    if before == Some(task) {
                        removed.insert(key);
                    } else if before.is_some() {
                        self.disputes.push(Dispute::Removal { task: key.clone() });
                    }
                    task.clone()
                }
                (None, None) => continue,
            };
            tasks.push((key.clone(), task));
        }
        // A removal does not hold against a task that has come to depend on the removed one.
        while let Some(needed) = tasks
            .iter()
            .filter(|(key, _)| !removed.contains(key))
            .flat_map(|(_, task)| task.blocked_by.iter().chain(task.parent_id()))
            .find(|key| removed.contains(key))
        {
            removed.remove(needed);
            self.disputes.push(Dispute::Removal { task: needed.clone() });
        }
        tasks.retain(|(key, _)| !removed.contains(key));
        Ok(tasks)
    }

    fn task(
        &mut self,
        key: &str,
        base: Option<&Task>,
        published: &Task,
        local: &Task,
    ) -> Result<Task> {
        if published == local {
            return Ok(published.clone());
        }
        let (mut newer, mut older) =
            ((published.clone(), self.published), (local.clone(), self.local));
        if local.updated > published.updated {
            std::mem::swap(&mut newer, &mut older);
        }
        let ((mut newer, newer_side), (mut older, older_side)) = (newer, older);
        let older_was_left_alone = older.updated != newer.updated
            && base.map_or(!older.was_edited(), |base| base.updated == older.updated);
        // Sides that were put together from the file both have each line that git merged cleanly.
        // A number in such a line means what it does on the side that wrote it.
        for (new, old) in newer.references_mut().zip(older.references_mut()) {
            if newer_side.numbers[new] != older_side.numbers[old] {
                continue;
            }
            if new.starts_with(DANGLING) {
                new.clone_from(old);
            } else if older_was_left_alone || old.starts_with(DANGLING) {
                old.clone_from(new);
            }
        }
        let before = if base.is_none() && older_was_left_alone { Some(&older) } else { base };
        let before = before.map(serde_json::to_value).transpose()?;
        let sides = [&serde_json::to_value(&newer)?, &serde_json::to_value(&older)?];
        let mut task: Task =
            serde_json::from_value(self.value(Some(key), "", before.as_ref(), sides))?;

        let is_renumbered_locally = match base {
            Some(base) => base.id == published.id,
            None => local.had_id(&published.id) && !published.had_id(&local.id),
        };
        let (kept, other) =
            if is_renumbered_locally { (local, published) } else { (published, local) };
        // The Go release drops the identity when it saves the ledger.
        if task.uid.is_empty() {
            task.uid = published.uid.clone().max(local.uid.clone());
        }
        task.id.clone_from(&other.id);
        task.renumber(kept.id.clone());
        // These two describe a status, and the status may be the other side's.
        if published.status != local.status {
            if task.status != Status::InProgress {
                task.claimed_by = None;
            }
            task.unverified &= task.is_done();
        }
        Ok(task)
    }

    /// A ledger with the merged pins and unknown fields, and nothing else.
    fn other_fields(&mut self) -> Result<Ledger> {
        let fields = |version: &Version, other: &Version| {
            let (mut contracts, unknown) =
                (version.ledger.contracts.clone(), version.ledger.unknown.clone());
            // A pin that git merged cleanly is on both sides, and its title tells whose it is.
            for (title, pin) in &mut contracts {
                let is_for = |side: &Version, key: &str| {
                    side.get(key).is_some_and(|task| title.ends_with(&task.title))
                };
                if let Some(theirs) = other.ledger.pin(title)
                    && version.numbers[&pin.task_id] == other.numbers[&theirs.task_id]
                    && !is_for(version, &pin.task_id)
                    && is_for(other, &theirs.task_id)
                {
                    pin.task_id.clone_from(&theirs.task_id);
                }
            }
            serde_json::to_value(Ledger { contracts, unknown, ..Ledger::default() })
        };
        let base = self.base.map(|base| fields(base, base)).transpose()?;
        let sides = [&fields(self.local, self.published)?, &fields(self.published, self.local)?];
        Ok(serde_json::from_value(self.value(None, "", base.as_ref(), sides))?)
    }

    /// Merges the value at the path `field`. An absent value is `null`, and an unknown base `None`.
    fn value(
        &mut self,
        task: Option<&str>,
        field: &str,
        base: Option<&Value>,
        [preferred, other]: [&Value; 2],
    ) -> Value {
        if preferred == other || base == Some(other) {
            return preferred.clone();
        }
        if base == Some(preferred) {
            return other.clone();
        }
        if let (Value::Object(one), Value::Object(another)) = (preferred, other) {
            let mut merged = Map::new();
            for name in one.keys().chain(another.keys().filter(|name| !one.contains_key(*name))) {
                let path = if field.is_empty() { name.clone() } else { format!("{field}.{name}") };
                let sides = [&preferred[name], &other[name]];
                let value = self.value(task, &path, base.map(|base| &base[name]), sides);
                if !value.is_null() || one.get(name) == Some(&Value::Null) {
                    merged.insert(name.clone(), value);
                }
            }
            return merged.into();
        }
        // Without a base, what only one side has is taken for an addition.
        if base.is_none() && (preferred.is_null() || other.is_null()) {
            return if preferred.is_null() { other } else { preferred }.clone();
        }
        let is_set = task.is_some() && SET_FIELDS.contains(&field);
        if task.is_none() || !BOOKKEEPING_FIELDS.contains(&field) {
            let (task, field) = (task.map(str::to_owned), field.to_owned());
            self.disputes.push(if is_set {
                Dispute::SetField { task, field }
            } else {
                Dispute::Field { task, field, kept: preferred.clone(), dropped: other.clone() }
            });
        }
        if is_set { merge_sets(base, preferred, other) } else { preferred.clone() }
    }

    /// The number that each key has in `merged`, whose tasks have `keys`.
    fn final_numbers(&self, keys: &[String], merged: &Ledger) -> HashMap<String, String> {
        let in_use: BTreeSet<_> = merged.tasks.iter().map(|task| &task.id).collect();
        let mut numbers = HashMap::new();
        for (key, id) in self.local.numbers.iter().chain(&self.published.numbers) {
            let id = if in_use.contains(id) { removed_task_id(id) } else { id.clone() };
            numbers.insert(key.clone(), id);
        }
        numbers.extend(keys.iter().cloned().zip(merged.tasks.iter().map(|task| task.id.clone())));
        numbers
    }
}

impl Dispute {
    fn describe(&self, numbers: &HashMap<String, String>) -> String {
        let owner = |task: &Option<String>| match task {
            Some(key) => format!("task #{}", numbers[key]),
            None => "the ledger".to_owned(),
        };
        let quoted = |value: &Value| match value.as_str().and_then(|key| numbers.get(key)) {
            Some(id) => format!("#{id}"),
            None if value.is_null() => "no value".to_owned(),
            None => runecho_privacy::excerpt(&value.to_string(), MAX_QUOTED_BYTES),
        };
        match self {
            Self::Field { task, field, kept, dropped } => format!(
                "Both sides changed `{field}` of {}. It has {} now; the other side had {}.",
                owner(task),
                quoted(kept),
                quoted(dropped)
            ),
            Self::SetField { task, field } => {
                format!("Both sides changed `{field}` of {}. Both changes are kept.", owner(task))
            }
            Self::Removal { task } => format!(
                "One side removed task #{}, and the other changed it or depends on it. It is kept.",
                numbers[task]
            ),
        }
    }
}

/// The members of either side, without those that one side has removed from the base.
fn merge_sets(base: Option<&Value>, one: &Value, other: &Value) -> Value {
    fn members(set: &Value) -> &[Value] {
        set.as_array().map_or(&[], Vec::as_slice)
    }
    let (base, one, other) = (base.map_or(&[][..], members), members(one), members(other));
    let kept = one.iter().filter(|member| other.contains(member) || !base.contains(member));
    let added = other.iter().filter(|member| !one.contains(member) && !base.contains(member));
    kept.chain(added).cloned().collect()
}
