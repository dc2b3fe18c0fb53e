//! What a run did.

use serde::Serialize;

#[derive(Debug, Serialize)]
pub struct Report {
    pub dry_run: bool,
    /// The hash that markers hold.
    pub structure: String,
    /// The model that was asked. There is none without a key.
    pub model: Option<String>,
    /// The cost of the run, with the replies that were not used.
    pub cost_usd: f64,
    pub docs: Vec<DocReport>,
    /// The manifests that could not be read, each with the cause.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct DocReport {
    pub path: String,
    pub status: Status,
    /// Why it, or a section of it, was left alone.
    pub notes: Vec<String>,
    /// Unified, if the file changes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Created,
    Updated,
    Unchanged,
    Skipped,
    Failed,
}

impl DocReport {
    pub(crate) fn left_alone(path: &str, status: Status, why: String) -> Self {
        Self { path: path.to_owned(), status, notes: vec![why], diff: None }
    }
}
