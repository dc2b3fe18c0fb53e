//! The state of a work tree, for telling later what a session has changed in it.

use std::collections::{BTreeMap, BTreeSet};
use std::time::UNIX_EPOCH;

use anyhow::Result;
use jiff::Timestamp;
use runecho_exec::{Deadline, git};
use runecho_workspace::state::SessionFile;
use runecho_workspace::{Project, SessionId, State, digest, layout};
use serde::{Deserialize, Serialize};

#[derive(Debug, Serialize, Deserialize)]
pub struct WorkTree {
    root: String,
    /// Absent before the first commit.
    pub head: Option<String>,
    /// Each uncommitted file's size and time.
    uncommitted: BTreeMap<String, String>,
    #[serde(default)]
    pub at: Timestamp,
    /// By the same session, before it was closed and resumed.
    #[serde(default)]
    pub changed_earlier: BTreeSet<String>,
}

impl WorkTree {
    /// Absent outside git.
    pub fn capture(project: &Project, deadline: Deadline) -> Result<Option<Self>> {
        if !project.is_in_git() {
            return Ok(None);
        }
        let status = git::status_with_submodules(project.root(), git::Untracked::Files, deadline)?;
        let paths =
            status.changes.into_iter().map(|change| change.path).filter(|path| is_work(path));
        let uncommitted = paths.map(|path| (path.clone(), stamp(project, &path))).collect();
        Ok(Some(Self {
            root: project.root().display().to_string(),
            head: status.head,
            uncommitted,
            at: runecho_workspace::now(),
            changed_earlier: BTreeSet::new(),
        }))
    }

    pub fn keep_as_start_of(&self, user: &State, session: &SessionId) -> Result<()> {
        user.session_file(session, SessionFile::WorkTreeAtStart).replace(self)
    }

    pub fn start_of(user: &State, session: &SessionId) -> Option<Self> {
        user.session_file(session, SessionFile::WorkTreeAtStart).read_cache()
    }

    pub fn uncommitted(&self) -> impl Iterator<Item = &String> {
        self.uncommitted.keys()
    }

    /// Equal as long as nothing has changed.
    pub fn id(&self) -> String {
        format!(
            "{:016x}",
            digest::fingerprint(format!("{:?}", (&self.root, &self.head, &self.uncommitted)))
        )
    }

    /// What differs from `start`, committed or not. What was already uncommitted then, and has not
    /// been touched, is not the session's.
    pub fn changed_since(&self, start: &Self, project: &Project) -> Result<BTreeSet<String>> {
        let committed = match &self.head {
            Some(head) if start.head != self.head => {
                git::changed_between(project.root(), start.head.as_deref(), head)?
            }
            _ => Vec::new(),
        };
        let was_uncommitted = start.uncommitted.iter().filter(|_| start.root == self.root);
        let mut changed: BTreeSet<_> = self
            .uncommitted
            .keys()
            .cloned()
            .chain(committed)
            .filter(|path| is_work(path))
            .collect();
        for (path, then) in was_uncommitted {
            if *then == stamp(project, path) {
                changed.remove(path)
            } else {
                changed.insert(path.clone())
            };
        }
        changed.extend(start.changed_earlier.iter().cloned());
        Ok(changed)
    }
}

fn is_work(path: &str) -> bool {
    !std::path::Path::new(path).starts_with(layout::STATE_DIR)
}

fn stamp(project: &Project, path: &str) -> String {
    let Ok(file) = project.root().join(path).symlink_metadata() else { return String::new() };
    let modified = file
        .modified()
        .ok()
        .and_then(|time| time.duration_since(UNIX_EPOCH).ok())
        .unwrap_or_default();
    format!("{} {}", file.len(), modified.as_nanos())
}
