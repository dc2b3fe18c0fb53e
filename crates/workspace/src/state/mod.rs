//! The per-user state: what RunEcho keeps outside every repository, where the agent cannot write.
//!
//! `catalog` lists every kind of file, and a [`StateFile`] is the only way to read or change one.
//! Notices, approvals and jobs have interfaces of their own on top of that.
//!
//! The state is small files and not a database. A hook has about a millisecond for all of its work,
//! and a command in the host's sandbox has to read the state without being able to write it.

mod approvals;
mod catalog;
mod file;
mod jobs;
mod lasting;
mod notices;
mod one_time_approvals;
mod sweep;

use std::path::{Path, PathBuf};

use anyhow::Result;

pub use self::approvals::Approvals;
use self::catalog::{Folder, Location};
pub use self::catalog::{ProjectFile, SessionFile, UserFile};
pub use self::file::StateFile;
pub use self::jobs::{JOB_FLAG, Job, Jobs, ON_STDIN, Questions, serve_job, serve_questions};
pub(crate) use self::lasting::FollowOnDrop;
pub use self::lasting::{Forgetting, LastingCopy, Removals};
pub use self::notices::{Notices, SessionMark};
pub use self::one_time_approvals::{ApprovalRequest, Refused};
pub use self::sweep::sweep;
use crate::file::if_present;
use crate::{Project, SessionId};

/// The folder of one user's state.
#[derive(Debug, Clone)]
pub struct State {
    dir: PathBuf,
}

impl State {
    pub fn at(dir: PathBuf) -> Self {
        Self { dir }
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    pub fn session_file(&self, session: &SessionId, kind: SessionFile) -> StateFile {
        self.file(kind.location(session))
    }

    pub fn project_file(&self, project: &Project, kind: ProjectFile<'_>) -> StateFile {
        self.file(kind.location(project))
    }

    pub fn user_file(&self, kind: UserFile<'_>) -> StateFile {
        self.file(kind.location())
    }

    /// Returns the sessions that have a file of this `kind`.
    pub fn sessions_with(&self, kind: SessionFile) -> Result<Vec<SessionId>> {
        let (folder, suffix, _) = kind.describe();
        let names = self.names_in(folder)?;
        Ok(names.iter().filter_map(|name| name.strip_suffix(&*suffix)?.parse().ok()).collect())
    }

    /// Returns whether this process can write here. Inside a host's sandbox it cannot.
    pub fn is_writable(&self) -> bool {
        let staging = self.folder(Folder::Staging);
        file::make_folder(&staging).is_ok() && tempfile::tempfile_in(staging).is_ok()
    }

    fn names_in(&self, folder: Folder) -> Result<Vec<String>> {
        let mut names = Vec::new();
        for entry in if_present(fs_err::read_dir(self.folder(folder)))?.into_iter().flatten() {
            names.push(entry?.file_name().to_string_lossy().into_owned());
        }
        Ok(names)
    }

    fn folder(&self, folder: Folder) -> PathBuf {
        self.dir.join(folder.name())
    }

    fn file(&self, location: Location) -> StateFile {
        StateFile::new(self.dir.clone(), location)
    }
}

impl Default for State {
    /// Returns the state of a user who has no home folder. Every write fails, and its error names the cause.
    fn default() -> Self {
        Self::at("/dev/null/HOME-is-not-set".into())
    }
}
