//! `DRIFT_AFFECTED` faults: work elsewhere has changed files in an open task's scope.

use anyhow::Result;
use runecho_store::{Project, Signal, layout};
use serde::{Deserialize, Serialize};

use crate::Task;

/// A checkout of another branch can change thousands.
const MAX_FILES: usize = 50;

/// A line of `faults.jsonl`, in the Go release's shape.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Affected {
    signal: String,
    #[serde(deserialize_with = "crate::task::one_id")]
    pub task_id: String,
    pub task_title: String,
    pub scope: String,
    pub files: Vec<String>,
    pub session_id: String,
    pub timestamp: String,
}

impl Affected {
    pub fn new(task: &Task, mut files: Vec<String>, session_id: &str) -> Self {
        files.truncate(MAX_FILES);
        Self {
            signal: Signal::DriftAffected.name().to_owned(),
            task_id: task.id.clone(),
            task_title: runecho_privacy::excerpt(&task.title, 200),
            scope: task.scope.clone().unwrap_or_default(),
            files,
            session_id: session_id.to_owned(),
            timestamp: runecho_store::now().to_string(),
        }
    }

    /// Oldest first.
    pub fn recent(project: &Project) -> Result<Vec<Self>> {
        let mut faults: Vec<Self> = project.records().recent(layout::FAULTS)?;
        faults.retain(|fault| fault.signal == Signal::DriftAffected.name());
        Ok(faults)
    }

    /// Logs those that the log does not have yet.
    pub fn log_new(project: &Project, found: &[Self]) -> Result<()> {
        let known = Self::recent(project)?;
        let is_new = |new: &&Self| !known.iter().any(|old| old.identity() == new.identity());
        found.iter().filter(is_new).try_for_each(|it| project.records().append(layout::FAULTS, it))
    }

    fn identity(&self) -> (&str, &str, &[String]) {
        (&self.task_id, &self.session_id, &self.files)
    }
}
