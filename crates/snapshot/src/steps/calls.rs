//! The calls that are running in a work tree, and the rest of what its store remembers between two hooks.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use runecho_workspace::state::StateFile;
use runecho_workspace::{SessionId, Workspace};
use serde::{Deserialize, Serialize};

use super::version::{Version, by_path};
use super::{Step, StepStore};

/// Versions by their paths. A path at which nothing is has none.
pub(super) type Versions = BTreeMap<PathBuf, Option<Version>>;

/// The thread of a session that makes calls. Its calls that may write run one after the other.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Caller {
    pub session: SessionId,
    pub subagent: Option<String>,
}

/// How a hook knows that a thread's call is over.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    /// It has ended just now.
    JustNow,
    /// It was cut off at some time, as the next prompt or the session's end shows.
    Earlier,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Calls {
    pub(super) last_number: u64,
    pub(super) running: Vec<RunningCall>,
    /// What edits and undos have left since the last listing. Those changes have their steps already.
    #[serde(with = "by_path")]
    pub(super) written: Versions,
    /// How much room the objects take up.
    pub(super) stored_bytes: u64,
    /// Why the work tree is not being recorded, if a worker has found that it cannot be.
    pub(super) obstacle: Option<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct RunningCall {
    /// The call's step, without its changes.
    pub(super) step: Step,
    /// The files of an edit, as they last were. A command may change any file.
    #[serde(with = "by_path")]
    pub(super) edited: Versions,
}

impl Caller {
    pub fn of(workspace: &Workspace) -> Self {
        Self {
            session: workspace.session_id().clone(),
            subagent: workspace.thread().subagent.clone(),
        }
    }
}

impl RunningCall {
    pub(super) fn is_of(&self, caller: &Caller) -> bool {
        self.step.session.as_ref() == Some(&caller.session) && self.step.subagent == caller.subagent
    }

    pub(super) fn is_command(&self) -> bool {
        self.step.command().is_some()
    }
}

impl Calls {
    pub(super) fn next_number(&mut self) -> u64 {
        self.last_number += 1;
        self.last_number
    }
}

impl StepStore<'_> {
    /// Returns the threads that have a call which has not been seen to end.
    pub fn callers(&self) -> Vec<Caller> {
        let caller = |RunningCall { step, .. }| {
            Some(Caller { session: step.session?, subagent: step.subagent })
        };
        self.calls_file().read_cache::<Calls>().running.into_iter().filter_map(caller).collect()
    }

    /// Reads the calls. If they are lost, the numbers go on from the last step.
    pub(super) fn read_calls(&self) -> Result<Calls> {
        if let Some(calls) = self.calls_file().read()? {
            return Ok(calls);
        }
        let last_number = self.step_numbers()?.first().copied().unwrap_or(0);
        Ok(Calls { last_number, ..Calls::default() })
    }

    pub(super) fn calls_file(&self) -> StateFile {
        self.file("calls.json")
    }
}
