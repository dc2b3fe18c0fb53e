//! What RunEcho itself has done in a session that costs or saves money.

use anyhow::Result;
use jiff::Timestamp;
use runecho_workspace::state::SessionFile;
use runecho_workspace::{SessionId, State, Workspace};
use serde::{Deserialize, Serialize};

/// One thing that RunEcho has done in a session. It holds no text and no name.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Intervention {
    pub at: Timestamp,
    #[serde(flatten)]
    pub kind: InterventionKind,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum InterventionKind {
    /// The descriptions of its skills, agents and tools have joined every request.
    Descriptions { bytes: usize },
    /// Its text has joined the conversation, until the next compaction.
    Text { bytes: usize },
    /// It has sent the agent back or asked it for a note, which takes one more request.
    ExtraRequest,
    /// Lean mode has had the host compact.
    Compaction {
        is_idle: bool,
        /// The size at which the host would have compacted otherwise.
        usual_limit: u64,
    },
    /// Lean mode has had the cache kept for an hour from here on.
    LongCache,
    /// The session has ended. The figures are for all of it, so a later end replaces them.
    End { routed: usize, routing_saved_usd: f64, own_calls_usd: f64 },
}

impl InterventionKind {
    /// Notes that this has just happened in the workspace's session.
    pub fn record(self, workspace: &Workspace) -> Result<()> {
        let intervention = Intervention { at: Timestamp::now(), kind: self };
        workspace.session_file(SessionFile::Interventions).append(&intervention)
    }
}

impl Intervention {
    /// Returns the interventions in `session` that the state still has, oldest first.
    pub(super) fn stored(state: &State, session: &SessionId) -> Result<Vec<Self>> {
        state.session_file(session, SessionFile::Interventions).recent()
    }
}
