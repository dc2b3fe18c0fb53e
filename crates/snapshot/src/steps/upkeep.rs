//! The slow work on a store: saving a large work tree for the first time, and dropping what is old.

use std::collections::HashSet;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use runecho_exec::Deadline;
use runecho_workspace::state::Removals;
use runecho_workspace::{Lock, SessionId, file};

use super::index::{Index, Saving};
use super::objects::{self, BLOCK_BYTES, ObjectId};
use super::recording::{Listing, Recording};
use super::{Step, StepStore, scan};

const MAX_AGE: SignedDuration = SignedDuration::from_hours(14 * 24);
const MAX_STEPS: usize = 5000;
/// A work tree that takes longer to list would make every command lag.
const MAX_LISTING_TIME: Duration = Duration::from_secs(2);
/// How long a store that is not full goes without a look at what it still needs.
const PRUNING_INTERVAL: SignedDuration = SignedDuration::from_hours(24);

impl StepStore<'_> {
    /// Saves every file that is waiting, drops old steps, and finds out whether hooks can keep up with the tree.
    ///
    /// The files are read before the store is locked, so that no hook waits for that.
    pub fn tend(&self) -> Result<()> {
        let _one_worker = self.lock_upkeep()?;
        self.create_repository()?;
        let stored_bytes = self.read_calls()?.stored_bytes;
        let saving = Saving::new(self, stored_bytes, self.max_first_bytes());
        let prepared = self.scan(self.read_index()?.as_ref(), true, Deadline::NEVER);
        let prepared = prepared.and_then(|mut index| {
            saving.save_all(index.waiting(), Deadline::NEVER)?;
            Ok(index)
        });

        let mut recording = Recording::begin(self)?;
        recording.calls.stored_bytes += saving.stored_bytes() - stored_bytes;
        recording.calls.obstacle = None;
        let noted = prepared.and_then(|index| {
            let listing = Listing::until(Deadline::after(MAX_LISTING_TIME));
            recording.note_changes(Listing { prepared: Some(&index), ..listing })
        });
        match noted {
            Err(error) if file::is_disk_failure(&error) => return Err(error),
            Err(error) => {
                recording.calls.obstacle = Some(format!("listing the files failed: {error:#}"));
            }
            Ok(()) => {}
        }
        if recording.calls.stored_bytes >= self.max_bytes() {
            recording.prune(|_| false)?;
        }
        recording.finish()
    }

    /// Drops the steps that are too old or too many, unless that has been done today.
    pub fn prune_if_due(&self) -> Result<()> {
        let mark = self.file("pruned");
        let is_recent = |at| Timestamp::now().duration_since(at).abs() < PRUNING_INTERVAL;
        if !self.exists() || mark.modified().is_some_and(is_recent) {
            return Ok(());
        }
        self.prune(|_| false)?;
        mark.replace_bytes(b"")
    }

    /// Removes the steps of `session`, with the contents that only they have.
    pub fn forget(&self, session: &SessionId, removals: &mut Removals) -> Result<()> {
        let is_its = |step: &Step| step.session.as_ref() == Some(session);
        if self.exists() {
            removals.files.extend(self.prune(is_its)?);
        }
        Ok(())
    }

    /// Returns how much room the files may take up as they are first found. The rest is for the steps.
    pub(super) fn max_first_bytes(&self) -> u64 {
        self.max_bytes() / 4 * 3
    }

    fn prune(&self, is_unwanted: impl Fn(&Step) -> bool) -> Result<Vec<PathBuf>> {
        let _one_worker = self.lock_upkeep()?;
        let mut recording = Recording::begin(self)?;
        let removed = recording.prune(is_unwanted)?;
        recording.finish()?;
        Ok(removed)
    }

    /// Keeps objects from being removed while a worker writes some that nothing names yet.
    fn lock_upkeep(&self) -> Result<Lock> {
        self.file("upkeep").lock()
    }
}

/// The objects that are still needed, and the room that they take up.
struct Needed<'a> {
    store: &'a StepStore<'a>,
    ids: HashSet<ObjectId>,
    bytes: u64,
}

impl Recording<'_> {
    /// Drops the steps that are unwanted, too old or beyond the limits, and then every object that nothing names.
    ///
    /// Returns the files of the unwanted steps.
    fn prune(&mut self, is_unwanted: impl Fn(&Step) -> bool) -> Result<Vec<PathBuf>> {
        let store = self.store;
        self.calls.running.retain(|call| !is_unwanted(&call.step));
        let mut needed = Needed { store, ids: HashSet::new(), bytes: 0 };
        let index: Index = store.read_index()?.unwrap_or_default();
        scan::visit(&index.entries, &mut PathBuf::new(), &mut |_, entry| {
            needed.add(entry.version.object());
        });
        let edited = self.calls.running.iter().flat_map(|call| call.edited.values());
        for version in edited.chain(self.calls.written.values()).flatten() {
            needed.add(version.object());
        }

        let (room, mut newest_at, mut removed) = (store.max_bytes() / 8 * 7, None, Vec::new());
        for (position, step) in store.steps_since(0)?.enumerate() {
            let step = step?;
            // Ages count from the newest step, so that a holiday or a wrong clock loses nothing.
            let age = newest_at
                .get_or_insert(step.ended_at.min(Timestamp::now()))
                .duration_since(step.ended_at);
            let is_within_limits =
                position == 0 || age <= MAX_AGE && position < MAX_STEPS && needed.bytes < room;
            if is_within_limits && !is_unwanted(&step) {
                for version in step.changes.values().flat_map(|change| change.versions()) {
                    needed.add(version.object());
                }
                continue;
            }
            store.step_file(step.number).remove()?;
            if is_unwanted(&step) {
                removed.push(store.step_file(step.number).path().to_owned());
            }
        }
        needed.remove_the_rest()?;
        self.calls.stored_bytes = needed.bytes;
        Ok(removed)
    }
}

impl Needed<'_> {
    fn add(&mut self, id: Option<ObjectId>) {
        if let Some(id) = id
            && self.ids.insert(id)
            && let Ok(found) = self.store.object_file(id).path().metadata()
        {
            self.bytes += found.len().next_multiple_of(BLOCK_BYTES);
        }
    }

    fn remove_the_rest(&self) -> Result<()> {
        for folder in fs_err::read_dir(self.store.file(objects::FOLDER).path())? {
            let folder = folder?;
            for object in fs_err::read_dir(folder.path())? {
                let object = object?;
                let name =
                    format!("{}{}", folder.file_name().display(), object.file_name().display());
                if ObjectId::parse(&name).is_some_and(|id| !self.ids.contains(&id)) {
                    fs_err::remove_file(object.path())?;
                }
            }
        }
        Ok(())
    }
}
