//! What a command did or would do, and what it had to leave to a person.

use runecho_task::Task;
use serde::Serialize;

/// What a sync has done. It is filled as work goes on, so that a batch which stops half-way can still be
/// accounted for.
#[derive(Debug, Default, Serialize)]
pub struct Report {
    pub is_dry_run: bool,
    pub actions: Vec<Action>,
    pub problems: Vec<Problem>,
}

#[derive(Debug, Serialize)]
pub struct Action {
    /// The side on which the change is made.
    pub side: Side,
    pub task: Option<String>,
    pub issue: Option<u64>,
    pub what: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Side {
    Ledger,
    GitHub,
}

#[derive(Debug, Serialize)]
pub struct Problem {
    pub kind: ProblemKind,
    pub task: Option<String>,
    pub issue: Option<u64>,
    pub message: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ProblemKind {
    /// Both sides changed, and [`crate::Options::prefer`] settles it.
    Conflict,
    /// The issue's labels contradict each other.
    Corruption,
    /// A change waits for something, or cannot be made.
    Held,
}

/// The task and issue that something is about.
#[derive(Debug, Clone, Default)]
pub(crate) struct Subject {
    pub(crate) task: Option<String>,
    pub(crate) issue: Option<u64>,
}

impl Report {
    pub(crate) fn did(&mut self, side: Side, subject: impl Into<Subject>, what: impl Into<String>) {
        let Subject { task, issue } = subject.into();
        self.actions.push(Action { side, task, issue, what: what.into() });
    }

    pub(crate) fn left(&mut self, kind: ProblemKind, subject: impl Into<Subject>, message: String) {
        let Subject { task, issue } = subject.into();
        self.problems.push(Problem { kind, task, issue, message });
    }
}

impl From<&Task> for Subject {
    fn from(task: &Task) -> Self {
        Self { task: Some(task.id.clone()), issue: task.issue() }
    }
}

impl From<u64> for Subject {
    fn from(issue: u64) -> Self {
        Self { task: None, issue: Some(issue) }
    }
}
