//! The sessions whose handoff is still to be written.
//!
//! Each has a marker from its first prompt until its last end-of-session stage. So the next start
//! finds whatever was killed or cut off by listing one small folder.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use runecho_workspace::file::modified_at;
use runecho_workspace::state::{SessionFile, SessionMark, StateFile};
use runecho_workspace::{Lock, Project, SessionId, State, StoredPath, Workspace};
use serde::{Deserialize, Serialize};

/// The time after which an idle session counts as over. By then a live process id has more likely been
/// reused than kept.
const IDLE_LIMIT: Duration = Duration::from_hours(24);

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct OpenSession {
    pub id: SessionId,
    root: StoredPath,
    main_root: StoredPath,
    /// The project's identity, by which it is known after a rename. Earlier releases stored none.
    #[serde(default)]
    project_id: Option<String>,
    pub transcript: Option<PathBuf>,
    host_pid: Option<u32>,
    /// The time at which the host said that the session ended, if it did.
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
            project_id: project.id(),
            transcript: transcript.filter(|path| path.to_str().is_some()).map(Path::to_owned),
            host_pid,
            ended_at: None,
            stage: Stage::Unsaved,
            failures: Vec::new(),
        }
    }

    /// Returns the marker that the workspace's session should have, if its project keeps handoffs.
    pub fn of(workspace: &Workspace) -> Option<Self> {
        if !workspace.is_in_project() || !workspace.settings().handoff.enabled {
            return None;
        }
        let transcript = workspace.transcript().map(|transcript| transcript.path);
        let host_pid = workspace.env().host_pid;
        Some(Self::new(workspace.session_id(), workspace.project(), transcript, host_pid))
    }

    /// Notes that the workspace's session is at work, and where. Both move when the agent enters a worktree.
    pub fn note_running(workspace: &Workspace) -> Result<()> {
        Self::of(workspace).map_or(Ok(()), |marker| marker.save(workspace.state()))
    }

    /// Notes that the workspace's session has ended. Returns whether it gets a handoff.
    pub fn note_ended(workspace: &Workspace) -> Result<bool> {
        let Some(mut marker) = Self::of(workspace) else { return Ok(false) };
        marker.ended_at = Some(runecho_workspace::now());
        marker.save(workspace.state())?;
        Ok(true)
    }

    pub fn find(state: &State, id: &SessionId) -> Option<Self> {
        marker(state, id).read_cache()
    }

    /// Returns the open sessions of every project, least recently active first.
    pub fn all(state: &State) -> Vec<Self> {
        let ids = state.sessions_with(SessionFile::OpenMarker).unwrap_or_default();
        let mut sessions: Vec<Self> = ids.iter().filter_map(|id| Self::find(state, id)).collect();
        sessions.sort_by_cached_key(|session| session.last_active(state));
        sessions
    }

    /// Returns whether the session `id` has ended. One that this user's hooks have never seen has not.
    pub fn has_ended(state: &State, id: &SessionId) -> bool {
        Self::find(state, id)
            .map_or_else(|| state.has_mark(id, SessionMark::Closed), |open| open.is_over(state))
    }

    /// Returns whether the host has said that the session `id` ended. This is for a caller that cannot see
    /// the user's other processes.
    pub fn was_closed(state: &State, id: &SessionId) -> bool {
        match Self::find(state, id) {
            Some(open) => open.ended_at.is_some(),
            None => state.has_mark(id, SessionMark::Closed),
        }
    }

    /// Returns the one in `project` that the host with this process id is running now.
    ///
    /// `/clear` starts another, and one process may serve several at once.
    pub fn running_in(state: &State, host_pid: u32, project: &Project) -> Option<Self> {
        Self::all(state).into_iter().rfind(|it| {
            it.host_pid == Some(host_pid) && it.ended_at.is_none() && it.belongs_to(project)
        })
    }

    pub fn save(&self, state: &State) -> Result<()> {
        if Self::find(state, &self.id).as_ref() == Some(self) {
            return Ok(());
        }
        let _lock = self.lock(state)?;
        self.write(state)
    }

    /// Replaces or removes this marker, unless the session has been resumed meanwhile.
    pub fn advance(&self, state: &State, next: Option<&Self>) -> Result<()> {
        let _lock = self.lock(state)?;
        match next {
            _ if Self::find(state, &self.id).as_ref() != Some(self) => Ok(()),
            Some(next) => next.write(state),
            None => {
                // Without the mark the session only counts as unknown, which is no reason to close it again.
                let _ = state.set_mark(&self.id, SessionMark::Closed);
                marker(state, &self.id).remove()
            }
        }
    }

    /// Returns the project that gets the handoff: the session's folder or, if that was a worktree that is
    /// gone, the main checkout.
    pub fn project(&self) -> Option<Project> {
        Project::at(self.root.get()).or_else(|_| Project::at(self.main_root.get())).ok()
    }

    pub fn belongs_to(&self, project: &Project) -> bool {
        let is_at_same_path = self.main_root.get() == project.main_root();
        if self.project_id.is_none() {
            return is_at_same_path;
        }
        // A folder that came back from a backup has a new identity, but its log still knows the session.
        let is_in_log = || {
            project
                .recent_hook_runs()
                .is_ok_and(|runs| runs.iter().any(|run| run.session_id == self.id.as_str()))
        };
        self.project_id == project.id() || is_at_same_path && is_in_log()
    }

    /// Notes where its `project` is now, if that has been renamed.
    pub fn follow_rename(&self, state: &State, project: &Project) -> Result<()> {
        if self.main_root.get() == project.main_root() {
            return Ok(());
        }
        let root = match self.root.get().strip_prefix(self.main_root.get()) {
            Ok(inside) => StoredPath::new(&project.main_root().join(inside)),
            Err(_) => self.root.clone(),
        };
        let main_root = StoredPath::new(project.main_root());
        self.advance(state, Some(&Self { root, main_root, ..self.clone() }))
    }

    /// Whether it has ended, or its host has gone without a word.
    pub fn is_over(&self, state: &State) -> bool {
        let idle = Timestamp::now().duration_since(self.last_active(state));
        self.ended_at.is_some()
            || !self.host_pid.is_some_and(runecho_exec::is_alive)
            || idle.is_positive() && idle.unsigned_abs() > IDLE_LIMIT
    }

    pub fn last_active(&self, state: &State) -> Timestamp {
        let written = || self.transcript.as_deref().and_then(modified_at);
        self.ended_at
            .or_else(written)
            .or_else(|| marker(state, &self.id).modified())
            .unwrap_or_default()
    }

    fn lock(&self, state: &State) -> Result<Lock> {
        state.session_file(&self.id, SessionFile::MarkerChange).lock()
    }

    fn write(&self, state: &State) -> Result<()> {
        marker(state, &self.id).replace(self)
    }
}

fn marker(state: &State, id: &SessionId) -> StateFile {
    state.session_file(id, SessionFile::OpenMarker)
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;

    use super::*;

    #[test]
    fn a_worker_does_not_remove_the_marker_that_a_hook_has_just_written() {
        let dir = tempfile::tempdir().unwrap();
        let state = &State::at(dir.path().join("state"));
        let project = Project::at(dir.path()).unwrap();
        for round in 0..300 {
            let id = round.to_string().parse().unwrap();
            let [closed, resumed] =
                [1, 2].map(|pid| OpenSession::new(&id, &project, None, Some(pid)));
            closed.save(state).unwrap();
            let start = Barrier::new(2);
            std::thread::scope(|scope| {
                scope.spawn(|| {
                    start.wait();
                    closed.advance(state, Some(&closed)).and(closed.advance(state, None)).unwrap();
                });
                start.wait();
                resumed.save(state).unwrap();
            });
            assert_eq!(OpenSession::find(state, &id), Some(resumed));
        }
    }
}
