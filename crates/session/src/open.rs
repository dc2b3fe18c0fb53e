//! The sessions whose handoff is still to be written.
//!
//! Each has a marker from its first prompt until its last end-of-session stage. So the next start
//! finds whatever was killed or cut off by listing one small folder.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use runecho_workspace::{Durability, Lock, Project, SessionId, UserState};
use serde::{Deserialize, Serialize};

/// After this long, a live process id has more likely been reused than kept.
const IDLE_LIMIT: Duration = Duration::from_hours(24);
const CLOSED: &str = "closed";

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct OpenSession {
    pub id: SessionId,
    root: StoredPath,
    main_root: StoredPath,
    pub transcript: Option<PathBuf>,
    host_pid: Option<u32>,
    /// Absent if the host never said that the session ended.
    pub ended_at: Option<Timestamp>,
    pub stage: Stage,
    /// Why each attempt to close it failed.
    #[serde(default)]
    pub failures: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    Unsaved,
    /// The next session can start from its handoff. Only slow extras remain.
    Saved,
}

/// JSON holds only UTF-8, and a path need not be.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
enum StoredPath {
    Text(String),
    Raw(std::ffi::OsString),
}

impl StoredPath {
    fn new(path: &Path) -> Self {
        path.to_str().map_or_else(|| Self::Raw(path.into()), |text| Self::Text(text.to_owned()))
    }

    fn get(&self) -> &Path {
        match self {
            Self::Text(path) => path.as_ref(),
            Self::Raw(path) => path.as_ref(),
        }
    }
}

impl OpenSession {
    pub fn new(
        id: &SessionId,
        project: &Project,
        transcript: Option<&Path>,
        host_pid: Option<u32>,
    ) -> Self {
        Self {
            id: id.clone(),
            root: StoredPath::new(project.root()),
            main_root: StoredPath::new(project.main_root()),
            transcript: transcript.filter(|path| path.to_str().is_some()).map(Path::to_owned),
            host_pid,
            ended_at: None,
            stage: Stage::Unsaved,
            failures: Vec::new(),
        }
    }

    pub fn find(user: &UserState, id: &SessionId) -> Option<Self> {
        serde_json::from_slice(&user.read(&name(id)).ok()??).ok()
    }

    /// Those of every project, least recently active first.
    pub fn all(user: &UserState) -> Vec<Self> {
        let entries =
            fs_err::read_dir(user.path(UserState::OPEN_SESSIONS)).into_iter().flatten().flatten();
        let read = |entry: fs_err::DirEntry| {
            serde_json::from_slice(&fs_err::read(entry.path()).ok()?).ok()
        };
        let mut sessions: Vec<Self> = entries.filter_map(read).collect();
        sessions.sort_by_cached_key(|session| session.last_active(user));
        sessions
    }

    /// False for a session that this user's hooks have never seen.
    pub fn has_ended(user: &UserState, id: &SessionId) -> bool {
        Self::find(user, id)
            .map_or_else(|| user.was_mentioned(id, CLOSED), |open| open.is_over(user))
    }

    /// The same by the host's word alone, for a caller that cannot see the user's other processes.
    pub fn was_closed(user: &UserState, id: &SessionId) -> bool {
        match Self::find(user, id) {
            Some(open) => open.ended_at.is_some(),
            None => user.was_mentioned(id, CLOSED),
        }
    }

    /// The one that the host with this process id is running now. `/clear` starts another.
    pub fn running_in(user: &UserState, host_pid: u32) -> Option<Self> {
        Self::all(user)
            .into_iter()
            .rfind(|it| it.host_pid == Some(host_pid) && it.ended_at.is_none())
    }

    pub fn save(&self, user: &UserState) -> Result<()> {
        if Self::find(user, &self.id).as_ref() == Some(self) {
            return Ok(());
        }
        let _lock = self.lock(user)?;
        self.write(user)
    }

    /// Replaces or removes this marker, unless the session has been resumed meanwhile.
    pub fn advance(&self, user: &UserState, next: Option<&Self>) -> Result<()> {
        let _lock = self.lock(user)?;
        match next {
            _ if Self::find(user, &self.id).as_ref() != Some(self) => Ok(()),
            Some(next) => next.write(user),
            None => {
                user.is_first_mention(&self.id, CLOSED);
                user.remove(&name(&self.id))
            }
        }
    }

    /// Where the handoff goes: the session's folder or, if that was a worktree that is gone, the
    /// main checkout.
    pub fn project(&self) -> Option<Project> {
        Project::at(self.root.get()).or_else(|_| Project::at(self.main_root.get())).ok()
    }

    pub fn belongs_to(&self, project: &Project) -> bool {
        self.main_root.get() == project.main_root()
    }

    /// Whether it has ended, or its host has gone without a word.
    pub fn is_over(&self, user: &UserState) -> bool {
        let idle = Timestamp::now().duration_since(self.last_active(user));
        self.ended_at.is_some()
            || !self.host_pid.is_some_and(runecho_exec::is_alive)
            || idle.is_positive() && idle.unsigned_abs() > IDLE_LIMIT
    }

    pub fn last_active(&self, user: &UserState) -> Timestamp {
        let modified =
            |path: &Path| Timestamp::try_from(path.metadata().ok()?.modified().ok()?).ok();
        let written = || self.transcript.as_deref().and_then(modified);
        self.ended_at
            .or_else(written)
            .or_else(|| modified(&user.path(&name(&self.id))))
            .unwrap_or_default()
    }

    fn lock(&self, user: &UserState) -> Result<Lock> {
        user.lock(&UserState::session_file(&self.id, "marker-lock"))
    }

    fn write(&self, user: &UserState) -> Result<()> {
        user.write_json(&name(&self.id), Durability::Rebuildable, self)
    }
}

fn name(id: &SessionId) -> String {
    format!("{}/{id}.json", UserState::OPEN_SESSIONS)
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;

    use super::*;

    #[test]
    fn a_worker_does_not_remove_the_marker_that_a_hook_has_just_written() {
        let dir = tempfile::tempdir().unwrap();
        let user = &UserState::in_host_config(dir.path());
        let project = Project::at(dir.path()).unwrap();
        for round in 0..300 {
            let id = round.to_string().parse().unwrap();
            let [closed, resumed] =
                [1, 2].map(|pid| OpenSession::new(&id, &project, None, Some(pid)));
            closed.save(user).unwrap();
            let start = Barrier::new(2);
            std::thread::scope(|scope| {
                scope.spawn(|| {
                    start.wait();
                    closed.advance(user, Some(&closed)).and(closed.advance(user, None)).unwrap();
                });
                start.wait();
                resumed.save(user).unwrap();
            });
            assert_eq!(OpenSession::find(user, &id), Some(resumed));
        }
    }
}
