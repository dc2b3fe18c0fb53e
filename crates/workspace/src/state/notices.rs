//! What has been said once already, and what has happened once in a session.

use anyhow::Result;
use jiff::Timestamp;

use super::{SessionFile, StateFile};
use crate::{SessionId, State, Workspace, digest};

/// The memory of what the user and the agent have been told, so that nothing is said twice.
#[derive(Clone, Copy)]
pub struct Notices<'a> {
    workspace: &'a Workspace,
}

/// Something that happens at most once in a session, and that later work depends on.
#[derive(Debug, Clone, Copy)]
pub enum SessionMark<'a> {
    /// The session's last stage has run.
    Closed,
    /// The session has been tied to the contract that was saved at this time.
    ContractSynced(Timestamp),
    /// The agent has been asked to run this command itself.
    RunRequested(&'a str),
    /// This commit has been queued to be read for decisions.
    CommitQueued(&'a str),
}

impl<'a> Notices<'a> {
    pub(crate) fn new(workspace: &'a Workspace) -> Self {
        Self { workspace }
    }

    /// Returns true the first time that the session asks about `topic`.
    ///
    /// If that cannot be remembered it returns false, since silence is better than nagging.
    pub fn is_new(self, topic: &str) -> bool {
        let file = self.workspace.state().mention(self.workspace.session_id(), topic);
        file.create().unwrap_or(false)
    }

    /// Returns true the first time that any session of the project asks about `topic`.
    pub fn is_new_in_project(self, topic: &str) -> bool {
        let Some(project) = self.workspace.project().if_any() else { return false };
        let topic = format!("{}{topic}", project.main_root().display());
        self.workspace.state().mention(SessionId::unknown(), &topic).create().unwrap_or(false)
    }

    /// Returns a line for the user, once, that the project's `requests` of some `kind` have no effect yet.
    pub fn waiting_for_trust(self, kind: &str, requests: &[String]) -> Option<String> {
        let list = runecho_privacy::excerpt(&requests.join(", "), 200);
        if requests.is_empty() || !self.is_new_in_project(&list) {
            return None;
        }
        Some(format!(
            "RunEcho: this project's {kind} for {list} wait for `ai-governor trust`, run in your own terminal."
        ))
    }
}

impl State {
    /// Sets a mark of `session`, and returns whether it was not set before.
    pub fn set_mark(&self, session: &SessionId, mark: SessionMark<'_>) -> Result<bool> {
        self.mention(session, &mark.topic()).create()
    }

    pub fn has_mark(&self, session: &SessionId, mark: SessionMark<'_>) -> bool {
        self.mention(session, &mark.topic()).exists()
    }

    fn mention(&self, session: &SessionId, topic: &str) -> StateFile {
        self.session_file(session, SessionFile::Mention(digest::fingerprint(topic)))
    }
}

impl SessionMark<'_> {
    /// Returns the text whose fingerprint names the mark's file.
    fn topic(self) -> String {
        match self {
            Self::Closed => "closed".to_owned(),
            Self::ContractSynced(saved_at) => format!("contract of {saved_at}"),
            Self::RunRequested(command) => format!("asked to run {command}"),
            Self::CommitQueued(hash) => format!("decisions of {hash}"),
        }
    }
}
