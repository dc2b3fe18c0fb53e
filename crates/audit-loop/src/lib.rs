//! The audit loop: a budgeted run that ends when files, git and the tests say so.
//!
//! The agent keeps its memory in `.ai/loop/` (`grammar`, `memory`). At each turn's end (`turn`) its
//! work is verified and committed (`checkpoint`), a declaration is held against the `refusals`, and
//! `pace` says whether the run goes on. Those two are pure; `evidence` does their reading. No host
//! is known here.

mod authorship;
mod checkpoint;
mod commands;
mod ending;
mod errand;
mod evidence;
mod grammar;
pub mod hooks;
mod import;
mod launch;
mod memory;
mod pace;
mod package;
mod prompt;
mod refusals;
mod repo;
mod run;
mod status;
mod turn;

use anyhow::{Context, Result};
use runecho_contract::execution;
use runecho_workspace::Workspace;

pub use crate::checkpoint::Checkpoint;
pub use crate::commands::AwaitingConsent;
pub use crate::errand::Errand;
pub use crate::grammar::Problem;
pub use crate::launch::{Launch, Launched};
use crate::memory::Folder;
pub use crate::prompt::GUIDE;
pub use crate::refusals::Refusal;
use crate::repo::{CommitHooks, Repo};
pub use crate::run::{Ceilings, owner_of};
use crate::run::{Run, Slot};
pub use crate::status::{Lint, LiveRun, OpenTasks, live_run};
pub use crate::turn::{TURN_TIME_LIMIT, TurnEnd};
pub use runecho_provenance::{Ending, LoopRun, loop_runs as past_runs};

/// The name of the agent that judges a run.
pub const EVALUATOR_AGENT: &str = "loop-evaluator";

/// What is said when there is nothing to report on.
pub const NO_RUN: &str = "No run is live here.";

/// Drives the run in one project.
pub struct Auditor<'a> {
    workspace: &'a Workspace,
    slot: Slot<'a>,
    folder: Folder<'a>,
    /// The project's repository, if it is in git.
    repo: Option<Repo<'a>>,
}

impl<'a> Auditor<'a> {
    /// The workspace's transcript should be that of the run's session, since it shows what the run
    /// has cost and which commands the host has permitted.
    pub fn new(workspace: &'a Workspace) -> Self {
        let project = workspace.project();
        let slot = Slot { state: workspace.state(), project };
        Self { workspace, slot, folder: Folder(project), repo: Repo::of(project) }
    }

    /// Fails if a commit would run one of the project's programs outside the host's sandbox.
    fn check_git_drivers(&self) -> Result<()> {
        if self.repo.is_some() && execution::is_outside_hosts_sandbox(self.workspace) {
            runecho_exec::git::drivers::refuse_any_in_use(self.workspace.project().root())?;
        }
        Ok(())
    }

    /// Git's hooks may be scripts that the agent can edit, so they must not leave the host's sandbox.
    fn commit_hooks(&self, run: &Run) -> CommitHooks {
        if execution::is_outside_hosts_sandbox(self.workspace) {
            CommitHooks::None
        } else if run.skips_commit_hooks {
            CommitHooks::NoChecks
        } else {
            CommitHooks::All
        }
    }

    fn live(&self) -> Result<Run> {
        self.slot.read()?.context("no run is live here; `/ai-loop` starts one")
    }

    /// The live run, if it is this session's.
    fn own(&self) -> Result<Option<Run>> {
        Ok(self.slot.read()?.filter(|run| Some(&run.session) == self.workspace.session()))
    }
}
