//! A live run's state.
//!
//! It is kept with the user's state and not in the project, where a clone could bring one along
//! and the agent could rewrite it. A project has one file, and the owning session a marker that
//! leads to it, so that any other session learns from one failed read that it has no run.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use runecho_exec::platform::OsStrExt;
use runecho_privacy::excerpt;
use runecho_workspace::state::{ProjectFile, SessionFile, StateFile};
use runecho_workspace::{Lock, Project, SessionId, State, digest};
use serde::{Deserialize, Serialize};

use crate::Launch;
use crate::grammar::{Kind, Task, Verdict};
use crate::memory::{Folder, Memory};
use crate::pace::{Marks, Pace};

const BUDGET: u32 = 10;
const HUNT_BUDGET: u32 = 5;
const MAX_FOCUS_BYTES: usize = 1000;

/// The limits that the user chose at launch, besides the number of iterations.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct Ceilings {
    pub total_seconds: Option<u64>,
    pub iteration_seconds: Option<u64>,
    /// The number of tokens by which the context may grow after the launch. Passing it brings only advice.
    pub growth_tokens: Option<u64>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[expect(clippy::struct_excessive_bools, reason = "they are independent facts")]
pub(crate) struct Run {
    pub(crate) id: String,
    pub(crate) session: SessionId,
    pub(crate) is_hunt: bool,
    pub(crate) focus: Option<String>,
    pub(crate) ceilings: Ceilings,
    pub(crate) skips_commit_hooks: bool,
    pub(crate) started_at: Timestamp,
    /// The commit at which the run began, after any salvage. There is none outside git.
    pub(crate) start_commit: Option<String>,
    pub(crate) start_cost_usd: f64,
    pub(crate) start_tokens: u64,
    /// The ids of the tasks that earlier runs left.
    pub(crate) inherited: BTreeSet<String>,

    pub(crate) iteration: u32,
    pub(crate) pace: Pace,
    pub(crate) evaluations: Evaluations,
    /// Every task that the backlog has had during the run, as it was last seen.
    pub(crate) tasks: BTreeMap<String, Task>,
    /// The ids that the backlog had when the iteration began.
    pub(crate) listed: BTreeSet<String>,
    /// The verify command that only the user can change.
    pub(crate) pinned: Option<String>,
    pub(crate) has_audited: bool,
    pub(crate) verified: Option<Verified>,
    /// The previous checkpoint, and whether the verify command passed there.
    pub(crate) checkpoint: Option<String>,
    pub(crate) was_green: bool,
    #[serde(default)]
    pub(crate) checkpointed_at: Timestamp,
    pub(crate) patches: Vec<String>,
    pub(crate) has_rotated: bool,
    pub(crate) archive_bytes: u64,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Evaluations {
    pub(crate) count: u32,
    /// The iteration of the first.
    pub(crate) first_in: Option<u32>,
    /// How many the host was seen to start.
    pub(crate) started: u32,
    /// The iteration and the checkpoint at which it started the last.
    pub(crate) last_in: Option<u32>,
    pub(crate) last_at: Option<String>,
    /// Whether an evaluation has started and no turn has ended since.
    pub(crate) is_awaited: bool,
}

/// RunEcho's own last run of the verify command.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Verified {
    pub(crate) iteration: u32,
    /// The product and the command that it was about. Absent outside git.
    pub(crate) subject: Option<String>,
    pub(crate) seconds: u64,
    /// How the command failed, such as `exited with 1`.
    pub(crate) failure: Option<String>,
    /// The end of a failure's output.
    pub(crate) output: Vec<String>,
    pub(crate) total: Option<u64>,
}

impl Run {
    /// Returns a run that knows nothing of the project yet.
    pub(crate) fn new(session: &SessionId, launch: &Launch, now: Timestamp) -> Self {
        let time = TimeZone::system().to_datetime(now).strftime("%H%M%S");
        let usual = if launch.is_hunt { HUNT_BUDGET } else { BUDGET };
        Self {
            id: format!("{}-{time}", digest::abbreviate(&digest::hex(session.as_str()), 8)),
            session: session.clone(),
            is_hunt: launch.is_hunt,
            focus: launch
                .focus
                .as_ref()
                .map(|focus| excerpt(focus, MAX_FOCUS_BYTES))
                .filter(|it| !it.is_empty()),
            ceilings: launch.ceilings,
            skips_commit_hooks: launch.skips_commit_hooks,
            started_at: now,
            start_commit: None,
            start_cost_usd: 0.0,
            start_tokens: 0,
            inherited: BTreeSet::new(),
            iteration: 1,
            pace: Pace::new(launch.budget.unwrap_or(usual), now, Marks::default()),
            evaluations: Evaluations::default(),
            tasks: BTreeMap::new(),
            listed: BTreeSet::new(),
            pinned: None,
            has_audited: false,
            verified: None,
            checkpoint: None,
            was_green: false,
            checkpointed_at: now,
            patches: Vec::new(),
            has_rotated: false,
            archive_bytes: 0,
        }
    }

    pub(crate) fn heading(&self, kind: impl Display, status: impl Display) -> String {
        let (Self { iteration, id, .. }, budget) = (self, self.pace.budget());
        format!(
            "## iter {iteration}/{budget} | {id} | {} | {kind} | {status}",
            runecho_workspace::today().0
        )
    }

    pub(crate) fn commit_message(&self, kind: impl Display, status: impl Display) -> String {
        format!("runecho: iter {}/{} {kind} {status}", self.iteration, self.pace.budget())
    }

    pub(crate) fn elapsed_seconds(&self, now: Timestamp) -> u64 {
        now.duration_since(self.started_at).as_secs().try_into().unwrap_or_default()
    }

    pub(crate) fn promise(&self) -> &'static str {
        if self.is_hunt {
            "<promise>RUNECHO HUNTED</promise>"
        } else {
            "<promise>RUNECHO CONVERGED</promise>"
        }
    }

    /// An evaluation that comes early leaves room to act on two rejections.
    pub(crate) fn evaluation_cap(&self) -> u32 {
        let first_in = self.evaluations.first_in.unwrap_or(self.iteration);
        if first_in * 2 < self.pace.granted { 3 } else { 2 }
    }

    pub(crate) fn has_evaluation_left(&self) -> bool {
        self.evaluations.count < self.evaluation_cap()
    }

    /// Notes that there have been at least `count` evaluations. Deleting their traces takes none back.
    pub(crate) fn count_evaluations(&mut self, count: u32) {
        if count > self.evaluations.count {
            self.evaluations.count = count;
            self.evaluations.first_in.get_or_insert(self.iteration);
        }
    }

    /// Takes note of the tasks and evaluations that the memory shows.
    pub(crate) fn observe(&mut self, folder: Folder<'_>, memory: &Memory) {
        self.tasks.extend(memory.backlog.tasks.iter().map(|task| (task.id.clone(), task.clone())));
        let judged = memory.journal.entries.iter().filter(|entry| {
            entry.kind == Kind::Evaluator
                && entry.verdict().is_some_and(|it| it != Verdict::Unavailable)
        });
        let judged = judged.count().try_into().unwrap_or(u32::MAX);
        self.count_evaluations(folder.last_artifact(self).max(judged));
    }
}

impl Verified {
    pub(crate) fn summary(&self) -> String {
        self.failure.clone().unwrap_or_else(|| format!("passed in {} s", self.seconds))
    }
}

/// The place where one project's live run is kept.
#[derive(Debug)]
pub(crate) struct Slot<'a> {
    pub(crate) state: &'a State,
    pub(crate) project: &'a Project,
}

impl Slot<'_> {
    pub(crate) fn read(&self) -> Result<Option<Run>> {
        self.file().read().context("`ai-pipeline loop cancel` sets the run aside")
    }

    /// Held for a whole launch, checkpoint or turn end. Cancelling does not wait for it.
    pub(crate) fn lock_work(&self) -> Result<Lock> {
        self.file().companion("work").lock()
    }

    pub(crate) fn try_lock_work(&self) -> Result<Option<Lock>> {
        self.file().companion("work").try_lock()
    }

    pub(crate) fn create(&self, run: &Run) -> Result<()> {
        let root = self.project.root().as_os_str().as_bytes();
        self.state.session_file(&run.session, SessionFile::AuditLoop).replace_bytes(root)?;
        self.file().replace(run)
    }

    /// Fails if the run has been cancelled meanwhile.
    pub(crate) fn save(&self, run: &Run) -> Result<()> {
        let _lock = self.lock()?;
        ensure!(
            self.holds(run),
            "run {} was cancelled; `ai-pipeline loop report` shows how far it came",
            run.id
        );
        self.file().replace(run)
    }

    pub(crate) fn holds(&self, run: &Run) -> bool {
        self.read().is_ok_and(|live| live.is_some_and(|live| live.id == run.id))
    }

    /// Ends the run, after `record`, unless someone else has ended it first.
    pub(crate) fn release(&self, run: &Run, record: impl FnOnce() -> Result<()>) -> Result<()> {
        let _lock = self.lock()?;
        ensure!(
            self.holds(run),
            "run {} has already ended; `ai-pipeline loop report` shows how",
            run.id
        );
        record()?;
        self.file().remove()?;
        self.forget(&run.session)
    }

    pub(crate) fn forget(&self, session: &SessionId) -> Result<()> {
        self.state.session_file(session, SessionFile::AuditLoop).remove()
    }

    /// Moves a damaged file out of the way, and says where to.
    pub(crate) fn set_aside(&self) -> Result<PathBuf> {
        let path = self.file().path().to_owned();
        let aside = path.with_extension("damaged");
        fs_err::rename(path, &aside)?;
        Ok(aside)
    }

    fn lock(&self) -> Result<Lock> {
        self.file().lock()
    }

    fn file(&self) -> StateFile {
        self.state.project_file(self.project, ProjectFile::AuditLoopRun)
    }
}

/// The session that has a run in `project`.
pub fn owner_of(state: &State, project: &Project) -> Option<SessionId> {
    Some(Slot { state, project }.read().ok()??.session)
}
