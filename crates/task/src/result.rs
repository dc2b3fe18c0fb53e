//! `.ai/results.jsonl`: every run of a verify command.

use anyhow::Result;
use runecho_workspace::{Project, layout};
use serde::{Deserialize, Serialize};

use crate::{Numbering, RefersToTasks};

/// One run of a verify command.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct VerifyResult {
    #[serde(deserialize_with = "crate::ids::one")]
    pub task_id: String,
    /// The task's lasting identity. Earlier releases did not record it.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub task_uid: String,
    pub session_id: String,
    pub timestamp: String,
    pub cmd: String,
    pub passed: bool,
    pub exit_code: i32,
    /// The start of stdout and stderr together, and of each.
    pub output: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub stdout: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub stderr: String,
    /// The hash of the file at `output_path`, which is relative to the main checkout.
    pub output_hash: String,
    pub output_path: String,
    pub duration_ms: u64,
    /// A name for the state of the work tree before the run. It is empty outside git.
    pub tree: String,
    /// The first of the files that the session had changed, or that were uncommitted, if the run failed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub changed: Vec<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub timed_out: bool,
}

impl VerifyResult {
    pub fn log(&self, project: &Project) -> Result<()> {
        project.records().append(layout::RESULTS, self)
    }

    /// The latest runs, oldest first.
    pub fn recent(project: &Project) -> Result<Vec<Self>> {
        Ok(Numbering::correct(project, project.records().recent(layout::RESULTS)?))
    }

    /// The runs whose lines have one of `words`, oldest first.
    pub fn mentioning(project: &Project, words: &[String]) -> Result<Vec<Self>> {
        Ok(Numbering::correct(project, project.records().mentioning(layout::RESULTS, words)?))
    }

    /// Every run, oldest first.
    pub fn all(project: &Project) -> Result<Vec<Self>> {
        Ok(Numbering::correct(project, project.records().all(layout::RESULTS)?))
    }

    /// The last `count` lines of the output, where test runners put their verdict.
    pub fn last_lines(&self, project: &Project, count: usize) -> Vec<String> {
        // The log may have come with the repository, so its path is not followed as it stands.
        let name = self.output_path.rsplit('/').next().unwrap_or_default();
        let saved = project
            .records()
            .read_text(&format!("{}/{name}", layout::VERIFY_OUTPUT))
            .ok()
            .flatten();
        let lines: Vec<_> = saved
            .as_ref()
            .unwrap_or(&self.output)
            .lines()
            .filter(|line| !line.trim().is_empty())
            .collect();
        lines[lines.len().saturating_sub(count)..]
            .iter()
            .map(|line| runecho_privacy::excerpt(line, 300))
            .collect()
    }
}

impl RefersToTasks for VerifyResult {
    fn renumber(&mut self, numbering: &Numbering) {
        self.task_id = numbering.today(&self.task_id, &self.task_uid, self.timestamp.parse().ok());
    }
}
