//! What a session has in hand when it is compacted, kept until the job is given back.

use std::collections::BTreeSet;

use anyhow::Result;
use runecho_privacy::excerpt;
use runecho_workspace::state::SessionFile;
use runecho_workspace::transcript::TodoStatus;
use runecho_workspace::{SessionId, State};
use serde::{Deserialize, Serialize};

use crate::facts::{Facts, MAX_PROMPTS};
use crate::handoff::constraints;

const MAX_PROMPT_BYTES: usize = 1500;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Underway {
    /// The user's latest requests, oldest first.
    pub prompts: Vec<String>,
    /// The rules and corrections that the user has stated, oldest first.
    pub constraints: Vec<String>,
    pub open_todos: Vec<String>,
    pub changed_files: BTreeSet<String>,
    is_fresh: bool,
}

impl Underway {
    /// `facts` need only reach back to the last compaction: what that one saved is carried on.
    pub fn save(
        state: &State,
        session: &SessionId,
        facts: &Facts,
        changed_files: BTreeSet<String>,
    ) -> Result<Self> {
        state.session_file(session, SessionFile::BeforeCompaction).update(|saved: &mut Self| {
            let latest: Vec<_> =
                facts.requests.iter().map(|it| excerpt(it, MAX_PROMPT_BYTES)).collect();
            saved.prompts.retain(|earlier| !latest.contains(earlier));
            saved.prompts.extend(latest);
            saved.prompts.drain(..saved.prompts.len().saturating_sub(MAX_PROMPTS));
            saved.constraints = if facts.is_whole {
                constraints::of(&facts.history)
            } else {
                let earlier = std::mem::take(&mut saved.constraints);
                constraints::fewest([earlier, constraints::of(&facts.history)].concat())
            };
            let open = facts
                .todos
                .iter()
                .filter(|it| matches!(it.status, TodoStatus::Pending | TodoStatus::InProgress));
            saved.open_todos = open.map(|todo| excerpt(&todo.text, 200)).collect();
            saved.changed_files.extend(changed_files);
            saved.is_fresh = true;
            saved.clone()
        })
    }

    /// What was saved for the compaction that has just happened, if anything was.
    pub fn take(state: &State, session: &SessionId) -> Option<Self> {
        let take = |saved: &mut Self| std::mem::take(&mut saved.is_fresh).then(|| saved.clone());
        state.session_file(session, SessionFile::BeforeCompaction).update(take).ok()?
    }
}
