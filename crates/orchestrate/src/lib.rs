//! Runs a task's subtasks, or a pipeline's stages, as headless sessions.
//!
//! Both become steps. `schedule` starts those that wait for nothing, `attempts` takes one from its
//! session through its checks, and the `journal` has each change first, so that a run can resume.

mod approval;
mod attempts;
#[cfg(test)]
mod fuzz;
mod journal;
mod lent_settings;
mod plan;
mod planner;
mod recheck;
mod report;
mod schedule;
mod sessions;
mod stages;
mod step;
mod subtasks;
mod verify;
mod worktree;

use runecho_session::headless::Launcher;
use runecho_workspace::Workspace;

pub use crate::approval::Waiting;
pub use crate::plan::{Part, Plan};
pub use crate::report::{Event, Outcome, Report, StepReport};

/// Runs headless sessions in one work tree.
#[derive(Clone, Copy)]
pub struct Orchestrator<'a> {
    /// The workspace of the run, which has no session of its own.
    pub workspace: &'a Workspace,
    pub launcher: &'a dyn Launcher,
    /// Hears what happens to the step with the given id, as it happens.
    pub observer: &'a (dyn Fn(&str, Event<'_>) + Sync),
}

#[derive(Debug, Clone, Copy)]
pub struct Options {
    /// How many steps run at once. With more than one, each step has a worktree.
    pub jobs: usize,
    /// Lets the changes stand that an earlier run has reported outside a scope.
    pub accepts_strays: bool,
}
