//! Sees to it that every session is closed, even one whose host or worker was killed.

use std::process::Command;

use anyhow::Result;
use runecho_config::{Config, Environment};
use runecho_exec::Deadline;
use runecho_session::{OpenSession, Stage, Transcript, TranscriptFormat};
use runecho_store::{Fault, Project, SessionId, Signal, UserState};

use crate::Closing;

/// A project's sessions that are over but not yet closed.
#[derive(Debug)]
pub struct Recovery<'a> {
    user: &'a UserState,
    sessions: Vec<SessionId>,
}

impl<'a> Recovery<'a> {
    /// Starts a worker for them, if there are any besides the `current` one.
    pub fn start(
        env: &Environment,
        user: &'a UserState,
        project: &Project,
        current: &SessionId,
    ) -> Result<Self> {
        let unclosed = OpenSession::all(user).into_iter().filter(|session| {
            session.id != *current && session.belongs_to(project) && session.is_over(user)
        });
        let sessions: Vec<_> = unclosed.map(|session| session.id).collect();
        if !sessions.is_empty() {
            start_worker(env, &sessions)?;
        }
        Ok(Self { user, sessions })
    }

    /// Waits until their handoffs can be read. Right after `/clear`, they cannot yet.
    pub fn wait(&self, deadline: Deadline) {
        let is_saved =
            |id| OpenSession::find(self.user, id).is_none_or(|it| it.stage == Stage::Saved);
        deadline.wait_until(|| self.sessions.iter().all(is_saved));
    }
}

/// Has `ai-session-end` close `sessions`, in order, after the caller and its host have gone.
pub fn start_worker(env: &Environment, sessions: &[SessionId]) -> Result<()> {
    let flags = sessions.iter().map(|id| format!("--finish={id}"));
    runecho_exec::detach(Command::new(env.bin_dir.join("ai-session-end")).args(flags))
}

/// The worker's job: closes an open session, unless another worker has. Failures become faults.
pub fn finish(env: &Environment, format: &dyn TranscriptFormat, id: &SessionId) -> Result<()> {
    let user = env.user_state()?;
    let _lock = user.lock(&UserState::session_file(id, "closing"))?;
    let Some(mut session) = OpenSession::find(&user, id).filter(|it| it.is_over(&user)) else {
        return Ok(());
    };
    if let Some(project) = session.project() {
        let settings = Config::load(env, Some(&project)).settings;
        let path = session.transcript.clone();
        let closing = Closing {
            env,
            settings: &settings,
            project: &project,
            session_id: id,
            transcript: path.as_deref().map(|path| Transcript { path, format }),
            ended_at: session.last_active(&user),
            out: None,
        };
        let closed = closing.run(|| {
            let mut saved = session.clone();
            saved.stage = Stage::Saved;
            if session.advance(&user, Some(&saved)).is_ok() {
                session = saved;
            }
        });
        let problems = closed.map_or_else(|error| vec![error], |closed| closed.problems);
        for problem in problems.into_iter().chain(project.state().sweep().err()) {
            let context = format!("session-end: {problem:#}");
            // With nowhere to log, nobody is left to tell.
            let _ = project.log_fault(&Fault::new(Signal::HookFailure, id.as_str(), 1, &context));
        }
    }
    session.advance(&user, None)?;
    user.sweep()
}
