//! The messages and files of the last commits, kept so that a prompt need not wait for git.
//!
//! The copy counts only while `HEAD` is where it was, so nothing here can be stale.

use std::collections::HashMap;
use std::time::Duration;

use anyhow::Result;
use runecho_exec::Deadline;
use runecho_exec::git::{commits, layout::head_mark};
use runecho_workspace::{Durability, Project, file, layout};
use serde::{Deserialize, Serialize};

/// The number of commits whose messages are searched.
const COMMITS: usize = 400;

const MAX_MESSAGE_BYTES: usize = 600;

/// A commit with more files is an import or a move, and says nothing about any of them.
const MAX_FILES: usize = 500;

const MAX_COPY_BYTES: u64 = 64 << 20;

/// The time that git gets for the files of all the commits.
const UPDATE_TIME: Duration = Duration::from_secs(20);

/// The last commits that are no merges, newest first.
#[derive(Serialize, Deserialize)]
pub(super) struct CommitLog {
    head: String,
    pub(super) commits: Vec<Commit>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Commit {
    pub(super) hash: String,
    /// The start of the message. In the copy, secrets are redacted.
    pub(super) message: String,
    /// The files below the project's root, once they are known. They cost far more than the message.
    pub(super) files: Option<Vec<String>>,
}

impl CommitLog {
    /// Returns the log as it is now, with the files of those commits that the copy has.
    pub(super) fn read(project: &Project, deadline: Deadline) -> Result<Self> {
        let head = head_mark(project.root()).unwrap_or_default();
        let copied = match Self::copy(project) {
            Some(copy) if copy.head == head => return Ok(copy),
            Some(copy) => copy.commits,
            None => Vec::new(),
        };
        let mut copied: HashMap<_, _> =
            copied.into_iter().map(|it| (it.hash.clone(), it)).collect();
        let commit = |commits::Message { hash, text }| {
            copied.remove(&hash).unwrap_or_else(|| {
                let message = text[..text.floor_char_boundary(MAX_MESSAGE_BYTES)].to_owned();
                Commit { hash, message, files: None }
            })
        };
        let messages = commits::recent_messages(project.root(), COMMITS, deadline)?;
        Ok(Self { head, commits: messages.into_iter().map(commit).collect() })
    }

    /// Learns the files of each commit whose age, in commits, `is_wanted`.
    pub(super) fn learn_files(
        &mut self,
        project: &Project,
        is_wanted: impl Fn(usize) -> bool,
        deadline: Deadline,
    ) -> Result<()> {
        let wanted = self.commits.iter_mut().enumerate().filter(|(age, _)| is_wanted(*age));
        let lacking: Vec<_> = wanted.map(|(_, it)| it).filter(|it| it.files.is_none()).collect();
        if lacking.is_empty() {
            return Ok(());
        }
        let hashes: Vec<_> = lacking.iter().map(|commit| commit.hash.as_str()).collect();
        let mut changed = commits::changed_files(project.root(), &hashes, deadline)?;
        for commit in lacking {
            let files = changed.remove(&commit.hash).filter(|files| files.len() <= MAX_FILES);
            commit.files = Some(files.unwrap_or_default());
        }
        Ok(())
    }

    fn copy(project: &Project) -> Option<Self> {
        let path = project.ai_dir().readable(&name()).ok()?;
        postcard::from_bytes(&file::read_bytes(&path, MAX_COPY_BYTES).ok()??).ok()
    }
}

/// Brings the copy up to date, if git can say what it lacks.
pub(crate) fn update(project: &Project) -> Result<()> {
    let Some(head) = head_mark(project.root()) else { return Ok(()) };
    if CommitLog::copy(project).is_some_and(|copy| copy.head == head) {
        return Ok(());
    }
    let deadline = Deadline::after(UPDATE_TIME);
    let Ok(mut log) = CommitLog::read(project, deadline) else { return Ok(()) };
    // A partial clone may lack old trees. Then a prompt asks git for what it needs.
    _ = log.learn_files(project, |_| true, deadline);
    for commit in &mut log.commits {
        commit.message = runecho_privacy::redact(&commit.message).into_owned();
    }
    project.ai_dir().write(&name(), Durability::Rebuildable, &postcard::to_allocvec(&log)?)
}

fn name() -> String {
    format!("{}/commits", layout::SCRATCH)
}
