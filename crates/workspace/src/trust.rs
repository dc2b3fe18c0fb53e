//! What the user has approved in a repository, recorded by content and outside of it.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{Durability, Project, UserState, digest};

/// One project's approvals. Its worktrees share them.
#[derive(Debug, Clone)]
pub struct Trust<'a> {
    user: &'a UserState,
    project: &'a Project,
}

#[derive(Debug, Default, Serialize, Deserialize)]
struct Record {
    #[serde(default)]
    project: String,
    /// The hashes of each subject's approved contents. Worktrees may hold different ones.
    #[serde(default)]
    approved: BTreeMap<String, BTreeSet<String>>,
    #[serde(flatten)]
    unknown: Map<String, Value>,
}

impl<'a> Trust<'a> {
    pub fn new(user: &'a UserState, project: &'a Project) -> Self {
        Self { user, project }
    }

    /// Whether exactly this `content` of `subject` was approved.
    pub fn covers(&self, subject: &str, content: &str) -> Result<bool> {
        Ok(self.uncovered(subject, vec![content.to_owned()])?.is_empty())
    }

    /// Those of `contents` that were not.
    pub fn uncovered(&self, subject: &str, mut contents: Vec<String>) -> Result<Vec<String>> {
        let approved = self.read()?.approved.remove(subject).unwrap_or_default();
        contents.retain(|content| !approved.contains(&digest::hex(content)));
        Ok(contents)
    }

    pub fn grant(&self, subject: &str, content: &str) -> Result<()> {
        let _lock = self.user.lock("trust/lock")?;
        let mut record = self.read()?;
        record.project = self.project.main_root().display().to_string();
        record.approved.entry(subject.to_owned()).or_default().insert(digest::hex(content));
        self.user.write_json(&self.name(), Durability::Synced, &record)
    }

    pub fn revoke_all(&self) -> Result<()> {
        self.user.remove(&self.name())
    }

    fn read(&self) -> Result<Record> {
        let Some(bytes) = self.user.read(&self.name())? else { return Ok(Record::default()) };
        serde_json::from_slice(&bytes).with_context(|| {
            let path = self.user.path(&self.name());
            format!("{} is damaged; `ai-governor trust --revoke` removes it", path.display())
        })
    }

    fn name(&self) -> String {
        UserState::repository_file("trust", self.project, "json")
    }
}
