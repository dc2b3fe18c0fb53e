//! Sees to it that every session is closed, even one whose host or worker was killed.

use anyhow::{Context, Result, bail};
use runecho_exec::Deadline;
use runecho_session::{OpenSession, Stage};
use runecho_workspace::config::Environment;
use runecho_workspace::{Project, SessionId, UserState};

use crate::closing::Job;

const UNWRITTEN: &str = "an earlier session's is not written yet";

/// A project's sessions that are over but not yet closed.
#[derive(Debug)]
pub struct Recovery<'a> {
    user: &'a UserState,
    sessions: Vec<OpenSession>,
}

impl<'a> Recovery<'a> {
    /// Starts a worker for them, if there are any besides the `current` one.
    pub fn start(
        env: &Environment,
        user: &'a UserState,
        project: &Project,
        current: &SessionId,
    ) -> Result<Self> {
        let mut sessions = OpenSession::all(user);
        sessions.retain(|session| {
            session.id != *current && session.belongs_to(project) && session.is_over(user)
        });
        let ids: Vec<_> = sessions.iter().map(|session| session.id.clone()).collect();
        if !ids.is_empty() {
            // They would all fail, at every start, and use up their attempts.
            project.records().check_writable().context(UNWRITTEN)?;
            Job::Finish.start(env, &ids)?;
        }
        Ok(Self { user, sessions })
    }

    /// Waits until their handoffs can be read, which right after `/clear` they cannot yet. Fails if
    /// one could not be written.
    pub fn wait(&self, deadline: Deadline) -> Result<()> {
        let unsaved = |before: &OpenSession| {
            OpenSession::find(self.user, &before.id).filter(|now| now.stage == Stage::Unsaved)
        };
        let is_settled =
            |before| unsaved(before).is_none_or(|now| now.failures.len() > before.failures.len());
        deadline.wait_until(|| self.sessions.iter().all(is_settled));
        match self.sessions.iter().find_map(|session| unsaved(session)?.failures.pop()) {
            Some(failure) => bail!("{UNWRITTEN}: {failure}"),
            None => Ok(()),
        }
    }
}
