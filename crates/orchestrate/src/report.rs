//! What the caller is told, during a run and after it.

use std::path::PathBuf;

use runecho_model::Tier;
use runecho_session::headless::ObservedCall;
use runecho_workspace::SessionId;
use serde::Serialize;

#[derive(Debug, Clone, Copy)]
pub enum Event<'a> {
    Started {
        model: Tier,
        attempt: u32,
    },
    Called(&'a ObservedCall),
    Verifying(&'a str),
    /// The step is tried again. The text says why the attempt failed.
    Retrying(&'a str),
    Merged,
    Warning(&'a str),
    Ended(&'a StepReport),
}

#[derive(Debug, Serialize)]
pub struct Report {
    pub complete: bool,
    /// The cost of the run, with the runs that it has resumed.
    pub cost_usd: f64,
    pub steps: Vec<StepReport>,
    /// Why it is not complete, although every step is done.
    pub reason: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct StepReport {
    pub id: String,
    pub task_id: Option<String>,
    pub model: Tier,
    pub outcome: Outcome,
    /// Why it is not done.
    pub reason: Option<String>,
    pub verify_ok: Option<bool>,
    pub cost_usd: f64,
    pub sessions: Vec<SessionId>,
    pub reply: String,
    /// The folders with what its worktrees held and git could not merge.
    pub kept: Vec<PathBuf>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Done,
    Failed,
    /// The step waits for one that is not done.
    Blocked,
    /// The run stopped before its turn.
    NotStarted,
}

impl Outcome {
    pub fn label(self) -> &'static str {
        match self {
            Self::Done => "done",
            Self::Failed => "failed",
            Self::Blocked => "blocked",
            Self::NotStarted => "not started",
        }
    }
}
