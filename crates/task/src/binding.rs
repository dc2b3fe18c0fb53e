//! Which tasks a session has had to do with, and when.

use anyhow::Result;
use jiff::Timestamp;
use runecho_store::{SessionId, UserState};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Binding {
    pub task_id: String,
    pub tie: Tie,
    pub at: Timestamp,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Tie {
    /// The session claimed or started it.
    Started,
    /// The session worked under its contract.
    Contracted,
    Updated,
    Verified,
}

/// A session's bindings, oldest first.
#[derive(Debug, Default)]
pub struct Bindings(Vec<Binding>);

impl Bindings {
    pub fn read(user: &UserState, session: &SessionId) -> Result<Self> {
        user.recent(&name(session)).map(Self)
    }

    pub fn add(user: &UserState, session: &SessionId, task_id: &str, tie: Tie) -> Result<()> {
        user.log(
            &name(session),
            &Binding { task_id: task_id.to_owned(), tie, at: Timestamp::now() },
        )
    }

    /// Each task once, in the order in which the session came to them.
    pub fn task_ids(&self) -> Vec<&str> {
        let mut ids = Vec::new();
        for binding in &self.0 {
            ids.extend((!ids.contains(&&*binding.task_id)).then_some(&*binding.task_id));
        }
        ids
    }

    /// Each time that it turned to another task. If it started none, the first that it touched serves.
    pub fn turns_at_work(&self) -> Vec<&Binding> {
        let mut turns: Vec<_> =
            self.0.iter().filter(|it| matches!(it.tie, Tie::Started | Tie::Contracted)).collect();
        turns.dedup_by_key(|binding| &binding.task_id);
        if turns.is_empty() { Vec::from_iter(self.0.first()) } else { turns }
    }

    /// The tasks that it started, the latest first.
    pub fn started(&self) -> impl Iterator<Item = &str> {
        self.0
            .iter()
            .rev()
            .filter(|binding| binding.tie == Tie::Started)
            .map(|binding| &*binding.task_id)
    }
}

fn name(session: &SessionId) -> String {
    UserState::session_file(session, "tasks.jsonl")
}
