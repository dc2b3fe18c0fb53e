//! The detached `ai-session-end` process. Nobody reads its output, so failures become faults.

use std::process::Command;

use anyhow::{Error, Result};
use runecho_session::{OpenSession, Session, Stage, Transcript, TranscriptFormat, headless};
use runecho_workspace::config::{Config, Environment};
use runecho_workspace::{Fault, SessionId, Signal, UserState, file};

use crate::closing::Closing;

/// Each later start tries twice. A full or read-only disk is waited out, however long it takes.
const MAX_ATTEMPTS: usize = 6;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Job {
    /// Close a session that is over.
    Finish,
    /// File the handoff that a running session's agent has written.
    Adopt,
    /// Write the handoff of a running session that may spend no more.
    Save,
}

impl Job {
    /// Has a worker do this for `sessions`, in order, even after the caller and its host have gone.
    pub fn start(self, env: &Environment, sessions: &[SessionId]) -> Result<()> {
        let flag = match self {
            Self::Finish => "--finish",
            Self::Adopt => "--adopt",
            Self::Save => "--save",
        };
        let flags = sessions.iter().map(|id| format!("{flag}={id}"));
        runecho_exec::detach(Command::new(env.bin_dir.join("ai-session-end")).args(flags))
    }

    /// Does it here, unless another worker has closed the session.
    pub fn run(
        self,
        env: &Environment,
        format: &dyn TranscriptFormat,
        id: &SessionId,
    ) -> Result<()> {
        let user = &env.user_state()?;
        let _lock = user.lock(&UserState::session_file(id, "closing"))?;
        let is_due = |session: &OpenSession| self != Self::Finish || session.is_over(user);
        let Some(mut session) = OpenSession::find(user, id).filter(is_due) else { return Ok(()) };
        let Some(project) = &session.project() else { return session.advance(user, None) };

        let path = session.transcript.clone();
        let mut settings = Config::load(env, Some(project)).settings;
        settings.handoff.narrative &= self != Self::Save;
        if headless::is_orchestrated(user, id) {
            // Both would spend beyond its budget, and the docs lie outside its scope.
            (settings.handoff.narrative, settings.document.at_session_end) = (false, false);
        }
        let closing = Closing {
            env,
            settings: &settings,
            project,
            session_id: id,
            transcript: path.as_deref().map(|path| Transcript { path, format }),
            ended_at: Session::open(user, id)?
                .last_active()
                .unwrap_or_else(|| session.last_active(user)),
            out: None,
            is_over: self == Self::Finish,
        };
        let log = |problem: &Error| {
            let context = format!("session-end: {problem:#}");
            let _ = project.log_fault(&Fault::new(Signal::HookFailure, id.as_str(), 1, &context));
        };
        match self {
            Self::Adopt => return closing.adopt().inspect_err(log),
            Self::Save => {
                return closing
                    .run(|| ())
                    .inspect_err(log)
                    .map(|it| it.problems.iter().for_each(log));
            }
            Self::Finish => {}
        }

        let length = || Some(path.as_deref()?.metadata().ok()?.len());
        let (as_found, length_before) = (session.clone(), length());
        let mut next = session.clone();
        let closed = closing.run(|| {
            next.stage = Stage::Saved;
            if session.advance(user, Some(&next)).is_ok() {
                session = next.clone();
            }
        });
        let failure = match closed.inspect_err(log) {
            Ok(closed) => {
                closed.problems.iter().for_each(log);
                closed.problems.into_iter().find(file::is_disk_failure)
            }
            Err(error) => Some(error),
        };
        let retry = failure.and_then(|error| {
            next.failures.push(format!("{error:#}"));
            (next.failures.len() < MAX_ATTEMPTS || file::is_disk_failure(&error)).then_some(next)
        });
        // One that only looked idle, as after a jump of the clock, may have gone on meanwhile.
        let has_gone_on = as_found.ended_at.is_none() && length() != length_before;
        let advanced = session.advance(user, retry.or(has_gone_on.then_some(as_found)).as_ref());
        advanced.and(runecho_workspace::sweep(user, Some(project)))
    }
}
