//! What has changed in a work tree since a session began.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use runecho_exec::{Deadline, git};
use runecho_workspace::state::SessionFile;
use runecho_workspace::{SessionId, State, digest};
use serde::{Deserialize, Serialize};

use super::index::Saving;
use super::recording::{self, Listing, Recording};
use super::version::{Change, Changes};
use super::{Step, StepStore, scan};

/// How long a first prompt saves files. A worker saves the rest.
const FIRST_SAVING_TIME: Duration = Duration::from_millis(100);

/// The point in a work tree's record at which a session began, or was resumed.
#[derive(Debug, Serialize, Deserialize)]
pub struct SessionStart {
    root: String,
    /// The last commit, if there is one.
    pub head: Option<String>,
    #[serde(default)]
    pub at: Timestamp,
    /// The number of the first step after it.
    #[serde(default)]
    first_step: u64,
    /// The files that the same session changed before it was closed and resumed.
    #[serde(default)]
    pub changed_earlier: BTreeSet<String>,
}

/// How a file differs now from what it was before some steps.
#[derive(Debug, Clone, Copy)]
pub struct NetChange {
    pub change: Change,
    /// Whether one of the session's own calls has changed it. Otherwise nobody knows who has.
    pub is_by_own_call: bool,
}

impl SessionStart {
    pub fn of(state: &State, session: &SessionId) -> Option<Self> {
        state.session_file(session, SessionFile::WorkTreeAtStart).read_cache()
    }

    pub fn save(&self, state: &State, session: &SessionId) -> Result<()> {
        state.session_file(session, SessionFile::WorkTreeAtStart).replace(self)
    }
}

impl StepStore<'_> {
    /// Saves what has changed so far, and returns this point of the record.
    pub fn start_session(&self, deadline: Deadline) -> Result<SessionStart> {
        let mut recording = Recording::begin(self)?;
        if recording.calls.obstacle.is_some() {
            self.call_worker()?;
        }
        let saving_deadline = Some(Deadline::after(FIRST_SAVING_TIME));
        recording.note_changes(Listing {
            rereads_rules: true,
            saving_deadline,
            ..Listing::until(deadline)
        })?;
        let first_step = recording.calls.last_number + 1;
        recording.finish()?;
        Ok(SessionStart {
            root: self.root().display().to_string(),
            head: git::layout::head_commit(self.root()),
            at: runecho_workspace::now(),
            first_step,
            changed_earlier: BTreeSet::new(),
        })
    }

    /// Returns the steps since `start`, oldest first. The session may have moved here from another work tree.
    pub fn steps_after(&self, start: &SessionStart) -> Result<Vec<Step>> {
        let is_here = start.root == self.root().display().to_string() && start.first_step > 0;
        let mut steps = Vec::new();
        for step in self.steps_since(if is_here { start.first_step } else { 0 })? {
            let step = step?;
            if !is_here && step.ended_at < start.at {
                break;
            }
            steps.push(step);
        }
        steps.reverse();
        Ok(steps)
    }

    /// Returns the files that `steps` have changed in all, apart from those that only other sessions' calls have.
    ///
    /// Folders and ignored files are left out. Changes that are in no step yet count too.
    pub fn net_changes(
        &self,
        steps: &[Step],
        deadline: Deadline,
    ) -> Result<BTreeMap<PathBuf, NetChange>> {
        let mut net = BTreeMap::<PathBuf, NetChange>::new();
        let mut add = |changes: &Changes, session: Option<&SessionId>| {
            let is_by_own_call = session.is_some() && session == self.workspace().session();
            for (path, change) in changes {
                if let Some(known) = net.get_mut(path) {
                    known.change.after = change.after;
                    known.is_by_own_call |= is_by_own_call;
                } else if is_by_own_call || session.is_none() {
                    net.insert(path.clone(), NetChange { change: *change, is_by_own_call });
                }
            }
        };
        for step in steps {
            add(&step.changes, step.session.as_ref());
        }
        add(&self.unrecorded_changes(deadline)?, None);
        net.retain(|_, NetChange { change, .. }| {
            change.before != change.after && !change.is_of_folder() && !change.is_of_ignored()
        });
        Ok(net)
    }

    /// Returns an id that stays the same as long as no file changes that git does not ignore.
    pub fn state_id(&self) -> Result<String> {
        let index = self.scan(self.read_index()?.as_ref(), false, Deadline::NEVER)?;
        let mut description = self.root().display().to_string();
        scan::visit(&index.entries, &mut PathBuf::new(), &mut |folder, entry| {
            if !entry.is_ignored() && !entry.version.is_folder() {
                let (path, stamp) = (folder.join(entry.name()), entry.stamp);
                let _ =
                    write!(description, "\0{} {} {}", path.display(), stamp.bytes, stamp.modified);
            }
        });
        Ok(format!("{:016x}", digest::fingerprint(description)))
    }

    /// Returns what has changed since the last listing. It writes nothing, so it works in a host's sandbox.
    fn unrecorded_changes(&self, deadline: Deadline) -> Result<Changes> {
        let Some(last) = self.read_index()? else { return Ok(Changes::new()) };
        let mut index = self.scan(Some(&last), false, deadline)?;
        let mut waiting = index.waiting();
        waiting.retain(|(path, _)| {
            last.entry(path).is_none_or(|known| known.version.unsaved().is_none())
        });
        Saving::only_hashing(self).save_all(waiting, deadline)?;
        Ok(recording::changes_since(&last, &index, &self.read_calls()?.written))
    }
}
