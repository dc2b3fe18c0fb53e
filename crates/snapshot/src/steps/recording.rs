//! Records what changes around a call, and says whose change it is.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use jiff::Timestamp;
use runecho_exec::{Deadline, Unfinished, git};
use runecho_privacy::{clip, redact};
use runecho_workspace::{Lock, layout};

use super::calls::{Calls, RunningCall, Versions};
use super::index::{Index, Saving};
use super::version::{Change, Changes};
use super::{Caller, Cause, Ending, Step, StepStore};

const MAX_COMMAND_BYTES: usize = 2000;
/// The share of the time that is left after the listing in which files are saved.
const SAVING_SHARE: f64 = 0.5;

/// A change of the store, which stays locked meanwhile.
///
/// Objects are written before the steps that name them, and steps before the index. So a recording that is
/// killed is made again by the next one.
pub(super) struct Recording<'a> {
    pub(super) store: &'a StepStore<'a>,
    pub(super) calls: Calls,
    _lock: Lock,
}

/// How the work tree is listed.
#[derive(Clone, Copy)]
pub(super) struct Listing<'a> {
    pub(super) deadline: Deadline,
    /// The time until which files are saved, if that is not a share of the rest.
    pub(super) saving_deadline: Option<Deadline>,
    pub(super) rereads_rules: bool,
    /// A listing whose files a worker has saved already.
    pub(super) prepared: Option<&'a Index>,
}

impl StepStore<'_> {
    /// Saves what has changed so far, since `caller` is about to run `command`. Returns the step of its last call, if that ends here.
    pub fn before_command(
        &self,
        caller: &Caller,
        command: &str,
        deadline: Deadline,
    ) -> Result<Option<Step>> {
        let mut recording = Recording::begin(self)?;
        recording.note_changes(Listing::until(deadline))?;
        let ended = recording.end_call(caller, Ending::JustNow)?;
        let command = redact(&clip(command.trim(), 4 * MAX_COMMAND_BYTES)).into_owned();
        let command = clip(&command, MAX_COMMAND_BYTES).into_owned();
        recording.start_call(caller, Cause::Command(command), Versions::new());
        recording.finish()?;
        Ok(ended)
    }

    /// Saves the files at `paths`, since `caller` is about to edit them. Returns the step of its last call, if that ends here.
    pub fn before_edit(
        &self,
        caller: &Caller,
        paths: &[PathBuf],
        deadline: Deadline,
    ) -> Result<Option<Step>> {
        let mut recording = Recording::begin(self)?;
        recording.note_changes_of_calls(deadline)?;
        let ended = recording.end_call(caller, Ending::JustNow)?;
        let mut edited = Vec::new();
        for path in paths.iter().filter_map(|path| self.relative(path)) {
            let new_folders =
                path.ancestors().skip(1).take_while(|it| self.metadata_at(it).is_none());
            edited.extend(new_folders.map(Path::to_owned).chain([path.clone()]));
        }
        if !edited.is_empty() {
            let edited = recording.save_paths(edited)?;
            recording.start_call(caller, Cause::Edit, edited);
        }
        recording.finish()?;
        Ok(ended)
    }

    /// Ends the call of `caller`, and returns its step if it has changed anything.
    pub fn after_call(
        &self,
        caller: &Caller,
        ending: Ending,
        deadline: Deadline,
    ) -> Result<Option<Step>> {
        let mut recording = Recording::begin(self)?;
        let noted = recording.note_changes_of_calls(deadline);
        let ended =
            recording.end_call(caller, if noted.is_ok() { ending } else { Ending::Earlier })?;
        recording.finish()?;
        noted.map(|()| ended)
    }

    /// Saves what has changed, without ending any call.
    pub fn catch_up(&self) -> Result<()> {
        let mut recording = Recording::begin(self)?;
        recording.note_changes(Listing::until(Deadline::NEVER))?;
        recording.finish()
    }

    /// Returns `path` below the root, by way of any links, unless it lies elsewhere or is RunEcho's own.
    fn relative(&self, path: &Path) -> Option<PathBuf> {
        let path = self.workspace().env().cwd.join(path);
        let (existing, real) =
            path.ancestors().find_map(|it| Some((it, it.canonicalize().ok()?)))?;
        let relative: PathBuf = real
            .strip_prefix(self.root())
            .ok()?
            .iter()
            .chain(path.strip_prefix(existing).ok()?)
            .collect();
        let is_plain = relative.iter().all(|name| name != ".git" && name != "..");
        if is_plain && layout::is_work(&relative) { Some(relative) } else { None }
    }
}

impl Listing<'_> {
    pub(super) fn until(deadline: Deadline) -> Self {
        Self { deadline, saving_deadline: None, rereads_rules: false, prepared: None }
    }
}

impl<'a> Recording<'a> {
    pub(super) fn begin(store: &'a StepStore<'a>) -> Result<Self> {
        let lock = store.calls_file().lock()?;
        store.create_repository()?;
        Ok(Self { store, calls: store.read_calls()?, _lock: lock })
    }

    pub(super) fn finish(self) -> Result<()> {
        self.store.calls_file().overwrite(&self.calls)
    }

    /// Lists the whole work tree, and adds what has changed to the steps of the commands that are running.
    pub(super) fn note_changes(&mut self, listing: Listing<'_>) -> Result<()> {
        if let Some(obstacle) = &self.calls.obstacle {
            bail!("shell commands cannot be undone here, since {obstacle}");
        }
        self.note_edits()?;
        let last = self.store.read_index()?;
        let scanned = self.store.scan(last.as_ref(), listing.rereads_rules, listing.deadline);
        if scanned.as_ref().is_err_and(anyhow::Error::is::<Unfinished>)
            && listing.prepared.is_none()
        {
            self.store.call_worker()?;
        }
        let mut index = scanned?;
        let has_new_files = self.save_waiting_files(&mut index, last.is_none(), listing)?;
        let mut changes = Changes::new();
        if let Some(last) = &last {
            changes = changes_since(last, &index, &self.calls.written);
        }
        let is_outdated = has_new_files || last.is_none_or(|last| last.entries != index.entries);
        self.add_to_commands(changes)?;
        if is_outdated {
            self.store.write_index(&index)?;
        }
        self.calls.written.clear();
        Ok(())
    }

    /// Saves the files at `paths`, and returns their versions.
    pub(super) fn save_paths(&mut self, paths: Vec<PathBuf>) -> Result<Versions> {
        let saving = Saving::new(self.store, self.calls.stored_bytes, self.store.max_bytes());
        let versions =
            paths.into_iter().map(|path| Ok((path.clone(), saving.save_path(&path)?))).collect();
        self.calls.stored_bytes = saving.stored_bytes();
        versions
    }

    /// Saves `step`, whose changes no listing is to find again.
    pub(super) fn add_written_step(&mut self, step: Step) -> Result<()> {
        self.calls
            .written
            .extend(step.changes.iter().map(|(path, change)| (path.clone(), change.after)));
        self.store.extend_step(step).map(drop)
    }

    /// Notes what the running calls have changed. Only a command makes it necessary to list the tree.
    fn note_changes_of_calls(&mut self, deadline: Deadline) -> Result<()> {
        if self.calls.running.iter().any(RunningCall::is_command) {
            self.note_changes(Listing::until(deadline))
        } else {
            self.note_edits()
        }
    }

    fn note_edits(&mut self) -> Result<()> {
        for position in 0..self.calls.running.len() {
            let now =
                self.save_paths(self.calls.running[position].edited.keys().cloned().collect())?;
            let RunningCall { step, edited } = &mut self.calls.running[position];
            let mut step = Step { ended_at: Timestamp::now(), ..step.clone() };
            for ((path, before), after) in edited.iter().zip(now.values()) {
                if before != after {
                    step.changes.insert(path.clone(), Change { before: *before, after: *after });
                }
            }
            *edited = now;
            if !step.changes.is_empty() {
                self.add_written_step(step)?;
            }
        }
        Ok(())
    }

    /// Saves what is new in `index`, and leaves the rest to a worker. Returns whether anything was new.
    fn save_waiting_files(
        &mut self,
        index: &mut Index,
        is_first: bool,
        listing: Listing<'_>,
    ) -> Result<bool> {
        if let Some(prepared) = listing.prepared {
            index.take_contents_from(prepared);
        }
        let waiting = index.waiting();
        let has_new_files = !waiting.is_empty();
        let limit = if is_first { self.store.max_first_bytes() } else { self.store.max_bytes() };
        let saving = Saving::new(self.store, self.calls.stored_bytes, limit);
        let deadline =
            listing.saving_deadline.unwrap_or_else(|| listing.deadline.share(SAVING_SHARE));
        let saved = saving.save_all(waiting, deadline);
        let was_full = self.calls.stored_bytes >= self.store.max_bytes();
        self.calls.stored_bytes = saving.stored_bytes();
        let has_filled_up = !was_full && self.calls.stored_bytes >= self.store.max_bytes();
        if (!saved? || has_filled_up) && listing.prepared.is_none() {
            self.store.call_worker()?;
        }
        Ok(has_new_files)
    }

    /// Gives `changes` to each command that is running or, if none is, a step of their own.
    fn add_to_commands(&mut self, changes: Changes) -> Result<()> {
        if changes.is_empty() {
            return Ok(());
        }
        let commands = self.calls.running.iter().filter(|call| call.is_command());
        let mut steps: Vec<_> = commands.map(|call| call.step.clone()).collect();
        if steps.is_empty() {
            steps.push(Step::new(self.calls.next_number(), Cause::Outside));
            // The number must be taken before a step has it.
            self.store.calls_file().overwrite(&self.calls)?;
        }
        let numbers: Vec<_> = steps.iter().map(|step| step.number).collect();
        for (mut step, changes) in
            steps.into_iter().zip(std::iter::repeat_n(changes, numbers.len()))
        {
            step.overlaps = numbers.iter().copied().filter(|other| *other != step.number).collect();
            self.store.extend_step(Step { ended_at: Timestamp::now(), changes, ..step })?;
        }
        Ok(())
    }

    fn start_call(&mut self, caller: &Caller, cause: Cause, edited: Versions) {
        let mut step = Step::new(self.calls.next_number(), cause);
        (step.session, step.subagent) = (Some(caller.session.clone()), caller.subagent.clone());
        step.was_end_seen = false;
        step.head = git::layout::head_commit(self.store.root());
        self.calls.running.push(RunningCall { step, edited });
    }

    /// Ends the call of `caller`, whose changes have been noted, and returns its step if it has any.
    fn end_call(&mut self, caller: &Caller, ending: Ending) -> Result<Option<Step>> {
        let Some(position) = self.calls.running.iter().position(|call| call.is_of(caller)) else {
            return Ok(None);
        };
        let step = self.calls.running.remove(position).step;
        let was_end_seen = ending == Ending::JustNow;
        self.store.extend_step(Step { was_end_seen, ended_at: Timestamp::now(), ..step })
    }
}

/// Returns how `index` differs from the `last` one, apart from what edits and undos have `written`.
pub(super) fn changes_since(last: &Index, index: &Index, written: &Versions) -> Changes {
    let mut changes = index.changes_since(last);
    for (path, before) in written.iter().filter(|(path, _)| index.covers(path)) {
        let after = index.entry(path).map(|entry| entry.version);
        if *before == after {
            changes.remove(path);
        } else {
            changes.insert(path.clone(), Change { before: *before, after });
        }
    }
    changes
}
