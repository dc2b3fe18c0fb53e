//! The sessions that RunEcho never watched, such as those from before the install.
//!
//! They have no handoff, so one is drafted from the transcript whenever it is needed. It is made and
//! redacted like any other, and is never written into the project.

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Context, Result};
use runecho_session::facts::Facts;
use runecho_session::handoff::{Draft, Occasion};
use runecho_session::spend::LedgerSession;
use runecho_session::{Session, whole_cost};
use runecho_workspace::{SessionId, Workspace};

use crate::{Progress, ProjectSessions};

/// A session of which there is only the host's transcript.
#[derive(Debug, Clone, Copy)]
pub(super) struct PastSession<'a> {
    pub(super) id: &'a SessionId,
    pub(super) transcript: &'a Path,
    session: &'a LedgerSession,
}

impl<'a> PastSession<'a> {
    /// Returns those of `candidates` that have a transcript, and that the hooks have left nothing of.
    ///
    /// A watched session without a handoff is running or was private, or the user does not want its handoff.
    pub(super) fn among(
        sessions: &ProjectSessions<'_>,
        candidates: impl Iterator<Item = &'a LedgerSession>,
    ) -> Result<Vec<Self>> {
        let state = sessions.ledger().workspace().state();
        let unwatched = |session: &'a LedgerSession| {
            let (id, transcript) = (session.id.as_ref()?, session.transcript.as_deref()?);
            let is_unwatched = !session.has_tasks() && !Session::is_known(state, id);
            if is_unwatched && transcript.is_file() {
                Some(Self { id, transcript, session })
            } else {
                None
            }
        };
        let mut found: Vec<_> = candidates.filter_map(unwatched).collect();
        if !found.is_empty() {
            let recorded: HashSet<_> =
                Progress::all(sessions.project())?.into_iter().map(|it| it.session_id).collect();
            found.retain(|it| !recorded.contains(it.id.as_str()));
        }
        Ok(found)
    }

    /// Returns the handoff that the session would have left, and what it is made from.
    pub(super) fn draft(&self, workspace: &Workspace) -> Result<(Draft, Facts)> {
        let transcript = workspace
            .env()
            .transcript_at(self.transcript)
            .context("no host writes such a transcript")?;
        let facts = Facts::read(transcript)?;
        let cost = whole_cost(&workspace.clone().with_session(Some(self.id.clone())), transcript)?;
        let ended_at = facts.ended_at.unwrap_or(self.session.last_request_at);
        let occasion = Occasion { session_id: self.id, ended_at, branch: None, handed_over: None };
        Ok((Draft::from_facts(workspace.project(), occasion, &facts, &cost), facts))
    }
}
