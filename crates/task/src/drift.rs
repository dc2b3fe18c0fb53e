//! `DRIFT_AFFECTED` faults: work elsewhere has changed files in an open task's scope, or symbols
//! that the scope uses.

use std::collections::BTreeSet;
use std::fmt;

use anyhow::Result;
use runecho_workspace::{Project, Signal, layout};
use serde::{Deserialize, Serialize};

use crate::{Numbering, RefersToTasks, Task};

/// The most files that a fault names. A checkout of another branch can change thousands.
const MAX_FILES: usize = 50;
const MAX_SYMBOLS: usize = 20;
const MAX_USES: usize = 3;

/// A line of `faults.jsonl`, in the Go release's shape but for `symbols`.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Affected {
    signal: String,
    #[serde(deserialize_with = "crate::ids::one")]
    pub task_id: String,
    /// The task's lasting identity. Earlier releases did not record it.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub task_uid: String,
    pub task_title: String,
    pub scope: String,
    pub files: Vec<String>,
    pub symbols: Vec<ChangedSymbol>,
    pub session_id: String,
    pub timestamp: String,
}

/// A symbol that has changed in a task's scope, or that the scope uses.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ChangedSymbol {
    pub name: String,
    pub path: String,
    /// `added`, `removed` or `modified`.
    pub change: String,
    /// The places where the scope refers to this symbol, as `path:line`, if the symbol is outside the
    /// scope.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub used_at: Vec<String>,
}

impl fmt::Display for ChangedSymbol {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.name, self.change)?;
        if self.used_at.is_empty() {
            Ok(())
        } else {
            write!(f, " (used at {})", self.used_at.join(", "))
        }
    }
}

impl Affected {
    pub fn new(
        task: &Task,
        mut files: Vec<String>,
        mut symbols: Vec<ChangedSymbol>,
        session_id: &str,
    ) -> Self {
        files.truncate(MAX_FILES);
        symbols.truncate(MAX_SYMBOLS);
        for symbol in &mut symbols {
            symbol.used_at.truncate(MAX_USES);
        }
        Self {
            signal: Signal::DriftAffected.name().to_owned(),
            task_id: task.id.clone(),
            task_uid: task.uid(),
            task_title: runecho_privacy::excerpt(&task.title, 200),
            scope: task.scope.clone().unwrap_or_default(),
            files,
            symbols,
            session_id: session_id.to_owned(),
            timestamp: runecho_workspace::now().to_string(),
        }
    }

    /// The files that `faults` name and then their symbols, each once, on one line.
    pub fn summary<'a>(faults: impl IntoIterator<Item = &'a Self> + Clone) -> String {
        let files: BTreeSet<_> =
            faults.clone().into_iter().flat_map(|it| &it.files).map(String::as_str).collect();
        let mut parts = vec![Vec::from_iter(files).join(", ")];
        for symbol in faults.into_iter().flat_map(|it| &it.symbols).map(ToString::to_string) {
            if !parts.contains(&symbol) && parts.len() <= MAX_SYMBOLS {
                parts.push(symbol);
            }
        }
        parts.join("; ")
    }

    /// The latest faults of this kind, oldest first.
    pub fn recent(project: &Project) -> Result<Vec<Self>> {
        let mut faults: Vec<Self> = project.records().recent(layout::FAULTS)?;
        faults.retain(|fault| fault.signal == Signal::DriftAffected.name());
        Ok(Numbering::correct(project, faults))
    }

    /// Logs those of `found` that the log does not have yet.
    pub fn log_new(project: &Project, found: &[Self]) -> Result<()> {
        let known = Self::recent(project)?;
        let is_new = |new: &&Self| !known.iter().any(|old| old.identity() == new.identity());
        found.iter().filter(is_new).try_for_each(|it| project.records().append(layout::FAULTS, it))
    }

    fn identity(&self) -> (&str, &str, &[String]) {
        (&self.task_id, &self.session_id, &self.files)
    }
}

impl RefersToTasks for Affected {
    fn renumber(&mut self, numbering: &Numbering) {
        self.task_id = numbering.today(&self.task_id, &self.task_uid, self.timestamp.parse().ok());
    }
}
