//! Everything that one hook call works with.

use std::path::PathBuf;
use std::sync::OnceLock;

use anyhow::Result;
use runecho_exec::Deadline;
use runecho_session::{OpenSession, Transcript, TranscriptFormat};
use runecho_workflow::Worker;
use runecho_workspace::config::{Config, Environment, Settings};
use runecho_workspace::{Fault, Project, SessionId, UserState};

use crate::event::Origin;

pub(crate) struct Call {
    pub(crate) env: Environment,
    pub(crate) origin: Origin,
    /// Absent in the home folder and other places that are no project.
    pub(crate) project: Option<Project>,
    pub(crate) config: Config,
    /// For a handler's own steps. It leaves time to answer before the hook's limit.
    pub(crate) deadline: Deadline,
    /// What the caps have answered, once they have. A later failure does not erase it.
    pub(crate) cap_refusal: OnceLock<Option<String>>,
    /// The user only asks what would happen, so nothing is recorded or used up.
    pub(crate) is_rehearsal: bool,
    format: &'static dyn TranscriptFormat,
}

impl Call {
    pub(crate) fn new(
        env: Environment,
        origin: Origin,
        format: &'static dyn TranscriptFormat,
        limit: Deadline,
    ) -> Self {
        let call = Self::with_defaults(env, origin, format);
        Self {
            config: Config::load(&call.env, call.project.as_ref()),
            deadline: limit.share(0.85),
            ..call
        }
    }

    /// Without reading any settings.
    pub(crate) fn with_defaults(
        env: Environment,
        origin: Origin,
        format: &'static dyn TranscriptFormat,
    ) -> Self {
        let project = Project::find(env.root_search(&origin.cwd));
        Self {
            env,
            origin,
            project,
            config: Config::default(),
            deadline: Deadline::NEVER,
            cap_refusal: OnceLock::new(),
            is_rehearsal: false,
            format,
        }
    }

    pub(crate) fn session_id(&self) -> &SessionId {
        &self.origin.session_id
    }

    pub(crate) fn settings(&self) -> &Settings {
        &self.config.settings
    }

    pub(crate) fn user_state(&self) -> Result<UserState> {
        self.env.user_state()
    }

    pub(crate) fn transcript(&self) -> Option<Transcript<'_>> {
        Some(Transcript { path: self.origin.transcript.as_deref()?, format: self.format })
    }

    pub(crate) fn worker(&self) -> Option<Worker<'_>> {
        let (env, project, settings) = (&self.env, self.project.as_ref()?, self.settings());
        let (session, transcript) = (Some(self.session_id()), self.transcript());
        Some(Worker { env, project, settings, session, transcript })
    }

    /// Then its plan has chosen its model, and it keeps a handoff of its own.
    pub(crate) fn is_orchestrated(&self) -> bool {
        self.worker().is_some_and(|worker| worker.is_orchestrated())
    }

    pub(crate) fn is_private_work(&self) -> bool {
        self.worker().is_some_and(|worker| worker.is_private_work())
    }

    /// Where the session writes its handoff, if its work is private.
    pub(crate) fn private_handoff(&self) -> Option<PathBuf> {
        if !self.is_private_work() {
            return None;
        }
        let name = runecho_session::handoff::private_name(self.session_id());
        Some(self.project.as_ref()?.records().path(&name))
    }

    /// The project, if its sessions get a handoff.
    pub(crate) fn handoff_project(&self) -> Option<&Project> {
        self.project.as_ref().filter(|_| self.settings().handoff.enabled)
    }

    /// This session, as one whose handoff is still to be written.
    pub(crate) fn open_session(&self) -> Option<OpenSession> {
        let transcript = self.origin.transcript.as_deref();
        Some(OpenSession::new(
            self.session_id(),
            self.handoff_project()?,
            transcript,
            self.env.host_pid,
        ))
    }

    /// Records that the session has ended. Returns whether it gets a handoff.
    pub(crate) fn mark_ended(&self) -> Result<bool> {
        let Some(mut session) = self.open_session() else { return Ok(false) };
        session.ended_at = Some(runecho_workspace::now());
        session.save(&self.user_state()?).map(|()| true)
    }

    /// True once for each project, whichever session asks.
    pub(crate) fn is_news_in_project(&self, user: &UserState, topic: &str) -> bool {
        self.project.as_ref().is_some_and(|project| {
            user.is_first_mention(
                &SessionId::unknown(),
                &format!("{}{topic}", project.main_root().display()),
            )
        })
    }

    /// A notice that the project's `requests` of some `kind` have no effect yet, if that is news.
    pub(crate) fn waiting_for_trust(
        &self,
        user: &UserState,
        kind: &str,
        requests: &[String],
    ) -> Option<String> {
        let list = runecho_privacy::excerpt(&requests.join(", "), 200);
        (!requests.is_empty() && self.is_news_in_project(user, &list)).then(|| {
            format!("RunEcho: this project's {kind} for {list} wait for `ai-governor trust`, run in your own terminal.")
        })
    }

    pub(crate) fn log_fault(&self, fault: &Fault) -> Result<()> {
        self.project.as_ref().map_or(Ok(()), |project| project.log_fault(fault))
    }
}
