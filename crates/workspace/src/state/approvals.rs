//! What the user has approved. An approval is of exact content, and no repository can ship one.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{ProjectFile, StateFile};
use crate::{Project, State, digest};

/// The user's approvals: the lasting ones of a repository, and those of one action, once.
#[derive(Debug, Clone, Copy)]
pub struct Approvals<'a> {
    pub(super) state: &'a State,
    project: &'a Project,
}

/// The lasting approvals of one repository.
#[derive(Debug, Default, Serialize, Deserialize)]
struct LastingApprovals {
    #[serde(default)]
    project: String,
    /// The hashes of each subject's approved contents. Worktrees may hold different ones.
    #[serde(default)]
    approved: BTreeMap<String, BTreeSet<String>>,
    #[serde(flatten)]
    unknown: Map<String, Value>,
}

impl<'a> Approvals<'a> {
    pub fn new(state: &'a State, project: &'a Project) -> Self {
        Self { state, project }
    }

    /// Returns whether exactly this `content` of `subject` has a lasting approval.
    pub fn covers(self, subject: &str, content: &str) -> Result<bool> {
        Ok(self.uncovered(subject, vec![content.to_owned()])?.is_empty())
    }

    /// Returns those of `contents` that have no lasting approval.
    pub fn uncovered(self, subject: &str, mut contents: Vec<String>) -> Result<Vec<String>> {
        let approved = self.read()?.approved.remove(subject).unwrap_or_default();
        contents.retain(|content| !approved.contains(&digest::hex(content)));
        Ok(contents)
    }

    /// Gives exactly this `content` of `subject` a lasting approval.
    pub fn grant(self, subject: &str, content: &str) -> Result<()> {
        let _lock = self.file().lock()?;
        let mut approvals = self.read()?;
        approvals.project = self.project.main_root().display().to_string();
        approvals.approved.entry(subject.to_owned()).or_default().insert(digest::hex(content));
        self.file().replace(&approvals)
    }

    /// Withdraws every lasting approval of the repository.
    pub fn revoke_all(self) -> Result<()> {
        self.file().remove()
    }

    fn read(self) -> Result<LastingApprovals> {
        let stored = self.file().read().context("`ai-governor trust --revoke` starts afresh")?;
        Ok(stored.unwrap_or_default())
    }

    fn file(self) -> StateFile {
        self.state.project_file(self.project, ProjectFile::Approvals)
    }
}
