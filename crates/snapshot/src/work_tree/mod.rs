//! The state of a work tree, for telling later what has changed in it.
//!
//! [`WorkTree`] notes sizes and times, which is all that a hook may do: it runs none of the
//! repository's filters and writes nothing to it. [`contents`] also sees that an edit was undone.

pub mod contents;

use std::collections::{BTreeMap, BTreeSet};
use std::time::UNIX_EPOCH;

use anyhow::Result;
use jiff::Timestamp;
use runecho_exec::{Deadline, git};
use runecho_workspace::layout::is_work;
use runecho_workspace::state::SessionFile;
use runecho_workspace::{Project, SessionId, State, digest};
use serde::{Deserialize, Serialize};

/// A work tree at one moment: its commit, and a stamp of each file that differs from that.
#[derive(Debug, Serialize, Deserialize)]
pub struct WorkTree {
    root: String,
    /// The last commit, if there is one.
    pub head: Option<String>,
    /// Each uncommitted file's size and time.
    uncommitted: BTreeMap<String, String>,
    #[serde(default)]
    pub at: Timestamp,
    /// The files that the same session changed before it was closed and resumed.
    #[serde(default)]
    pub changed_earlier: BTreeSet<String>,
}

impl WorkTree {
    /// Returns the work tree as it is now. Outside git there is none.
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

    pub fn keep_as_start_of(&self, state: &State, session: &SessionId) -> Result<()> {
        state.session_file(session, SessionFile::WorkTreeAtStart).replace(self)
    }

    pub fn start_of(state: &State, session: &SessionId) -> Option<Self> {
        state.session_file(session, SessionFile::WorkTreeAtStart).read_cache()
    }

    pub fn uncommitted(&self) -> impl Iterator<Item = &String> {
        self.uncommitted.keys()
    }

    /// Returns an id that stays the same as long as nothing changes.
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
        let mut changed: BTreeSet<_> = self
            .uncommitted
            .keys()
            .cloned()
            .chain(committed)
            .filter(|path| is_work(path))
            .collect();
        if start.root == self.root {
            for (path, then) in &start.uncommitted {
                if *then == stamp(project, path) {
                    changed.remove(path);
                } else {
                    changed.insert(path.clone());
                }
            }
        }
        changed.extend(start.changed_earlier.iter().cloned());
        Ok(changed)
    }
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
