//! Sees to it that every session is closed, even one whose host or worker was killed.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use runecho_exec::Deadline;
use runecho_privacy::excerpt;
use runecho_provenance::Progress;
use runecho_session::handoff::HandoffFile;
use runecho_session::{OpenSession, Stage, asks_to_go_on, is_go_ahead};
use runecho_workspace::state::Job;
use runecho_workspace::{Messages, State, Workspace};

use super::left_open;

const UNWRITTEN: &str = "an earlier session's is not written yet";
/// How long a first prompt waits for the previous session's handoff.
const HANDOFF_PATIENCE: Duration = Duration::from_secs(1);

/// A project's sessions that are over but not yet closed.
#[derive(Debug)]
pub(crate) struct Recovery {
    sessions: Vec<OpenSession>,
}

/// Takes over from the previous session, at a first prompt.
///
/// It waits for that session's handoff, keeps a copy as this session finds it, and tells the user
/// what that session's end could not.
pub(crate) fn take_over(workspace: &Workspace, prompt: &str, messages: &mut Messages) {
    if OpenSession::of(workspace).is_none() {
        return;
    }
    let (state, project) = (workspace.state(), workspace.project());
    let patience = Deadline::after(HANDOFF_PATIENCE.min(workspace.deadline().remaining() / 2));
    messages.attempt("handoff", Recovery::start(workspace).and_then(|it| it.wait(state, patience)));
    let goes_on = asks_to_go_on(prompt) && !workspace.is_orchestrated();
    messages.attempt("handoff", left_open::save_handoff(workspace, goes_on, patience));
    // If the handoff cannot be read, the brief says so.
    if let Ok(Some(handoff)) = HandoffFile::current(project) {
        messages.attempt("handoff", handoff.keep_as_start_of(state, workspace.session_id()));
        // A prompt with a subject of its own may be about another task.
        if goes_on && is_go_ahead(prompt) {
            let notice = messages.attempt("tasks", left_open::take_task(workspace, &handoff));
            messages.for_user.extend(notice.flatten());
        }
    }
    let last_record = Progress::recent(project).ok().and_then(|mut records| records.pop());
    if let Some(why) = last_record.and_then(|record| record.verify_skipped)
        && workspace.notices().is_new_in_project(&why)
    {
        messages
            .for_user
            .push(format!("RunEcho: at the last session's end, {}", excerpt(&why, 400)));
    }
}

/// Returns the project's other sessions that are over but not yet closed, least recently active first.
pub(super) fn unclosed_sessions(workspace: &Workspace) -> Vec<OpenSession> {
    let mut sessions = OpenSession::all(workspace.state());
    sessions.retain(|session| {
        session.id != *workspace.session_id()
            && session.belongs_to(workspace.project())
            && session.is_over(workspace.state())
    });
    sessions
}

impl Recovery {
    /// Starts a worker that closes the sessions which were cut off, if there are any.
    pub(crate) fn start(workspace: &Workspace) -> Result<Self> {
        let keeps_handoffs = OpenSession::of(workspace).is_some();
        let sessions = if keeps_handoffs { unclosed_sessions(workspace) } else { Vec::new() };
        if !sessions.is_empty() {
            // They would all fail, at every start, and use up their attempts.
            workspace.project().records().check_writable().context(UNWRITTEN)?;
            workspace.jobs().submit(Job::CloseOtherSessions).context(UNWRITTEN)?;
        }
        Ok(Self { sessions })
    }

    /// Waits until their handoffs can be read, which right after `/clear` they cannot yet. Fails if
    /// one could not be written.
    fn wait(&self, state: &State, deadline: Deadline) -> Result<()> {
        let unsaved = |before: &OpenSession| {
            OpenSession::find(state, &before.id).filter(|now| now.stage == Stage::Unsaved)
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
