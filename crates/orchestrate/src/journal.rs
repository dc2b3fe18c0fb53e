//! How far a run has come. It is per-user state, which neither a clone nor an agent can write.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{File, TryLockError};
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result, bail};
use runecho_workspace::state::{ProjectFile, StateFile};
use runecho_workspace::{AiDir, SessionId, Workspace, digest, layout};
use serde::{Deserialize, Serialize};

/// Whoever has one is the only run in its checkout, and the only run of its job in any.
#[derive(Debug)]
pub(crate) struct Journal {
    file: StateFile,
    ai_dir: Mutex<RunState>,
    _locks: [File; 2],
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct RunState {
    pub(crate) steps: BTreeMap<String, StepRecord>,
    /// A pipeline's run keeps these in its envelope, however often it is resumed.
    pub(crate) run_id: Option<SessionId>,
    pub(crate) ir_hash_start: Option<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct StepRecord {
    pub(crate) phase: Phase,
    pub(crate) sessions: Vec<SessionId>,
    pub(crate) cost_usd: f64,
    pub(crate) duration_ms: u64,
    pub(crate) used: Used,
    pub(crate) reply: String,
    /// How the last attempt ended, for the next one.
    pub(crate) setback: Option<String>,
    pub(crate) verify_ok: Option<bool>,
    pub(crate) pass: Option<Pass>,
    /// The folders with what its worktrees held and git could not merge.
    pub(crate) kept: Vec<PathBuf>,
    /// The files that were changed outside the scope, each with a snapshot from before.
    pub(crate) strays: BTreeMap<String, String>,
    /// The changes outside the scope that the user has let stand.
    pub(crate) accepted: BTreeSet<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Phase {
    #[default]
    NeedsSession,
    /// The step's last session is running, or was when the run was cut off.
    InSession {
        snapshot: Option<String>,
    },
    /// A session has finished, so another is needed only if the checks fail.
    NeedsChecks,
    Done,
}

/// What the last verify command passed on, if it did.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Pass {
    command_fingerprint: u64,
    /// The snapshot of the files that passed. There is none if a snapshot cannot tell whether they are
    /// still the same.
    pub(crate) snapshot: Option<String>,
}

/// What counts against a step's limits. It outlasts an interruption, but not a reported failure.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Used {
    pub(crate) attempts: u32,
    pub(crate) usd: f64,
    pub(crate) tokens: u64,
}

impl Pass {
    pub(crate) fn new(command: &str, snapshot: Option<String>) -> Self {
        Self { command_fingerprint: digest::fingerprint(command), snapshot }
    }

    pub(crate) fn is_of(&self, command: &str) -> bool {
        self.command_fingerprint == digest::fingerprint(command)
    }
}

impl StepRecord {
    /// Puts the last pass in doubt, after a change that may have been to ignored files, which no snapshot
    /// has.
    pub(crate) fn doubt_pass(&mut self) {
        if let Some(pass) = &mut self.pass {
            pass.snapshot = None;
        }
    }

    pub(crate) fn accept_strays(&mut self) {
        self.accepted.extend(std::mem::take(&mut self.strays).into_keys());
    }
}

impl Journal {
    pub(crate) fn open(workspace: &Workspace, job: &str) -> Result<Self> {
        let project = workspace.project();
        let locks = [
            try_lock(project.records(), &format!("run-{job}"), "this is being run already")?,
            try_lock(project.ai_dir(), "run", "another run is at work in this checkout")?,
        ];
        let file = workspace.state().project_file(project, ProjectFile::OrchestratedRun(job));
        let ai_dir = file.read().context("remove the record of the run to go on")?;
        Ok(Self { file, ai_dir: Mutex::new(ai_dir.unwrap_or_default()), _locks: locks })
    }

    pub(crate) fn record(&self, step: &str) -> StepRecord {
        self.ai_dir().steps.get(step).cloned().unwrap_or_default()
    }

    pub(crate) fn save(&self, step: &str, record: &StepRecord) -> Result<()> {
        self.update(|ai_dir| drop(ai_dir.steps.insert(step.to_owned(), record.clone())))
    }

    pub(crate) fn update<T>(&self, change: impl FnOnce(&mut RunState) -> T) -> Result<T> {
        let mut ai_dir = self.ai_dir();
        let value = change(&mut ai_dir);
        self.file.replace(&*ai_dir).map(|()| value)
    }

    pub(crate) fn remove(self) -> Result<()> {
        self.file.remove()
    }

    fn ai_dir(&self) -> MutexGuard<'_, RunState> {
        self.ai_dir.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The lock goes with the process, so a crash leaves nothing to clear away.
fn try_lock(ai_dir: &AiDir, name: &str, conflict: &str) -> Result<File> {
    let path = ai_dir.writable(&format!("{}/{name}.lock", layout::SCRATCH))?;
    let file = fs_err::OpenOptions::new().create(true).append(true).open(&path)?.into_file();
    match file.try_lock() {
        Ok(()) => Ok(file),
        Err(TryLockError::WouldBlock) => bail!("{conflict}; wait for that run, or stop it"),
        Err(error) => Err(error).with_context(|| format!("cannot lock {}", path.display())),
    }
}
