//! Which tasks a session has had to do with, and when.

use std::collections::BTreeMap;

use anyhow::Result;
use jiff::Timestamp;
use runecho_workspace::state::SessionFile;
use runecho_workspace::{Project, SessionId, State};
use serde::{Deserialize, Serialize};

use crate::{Numbering, RefersToTasks};

/// One thing that a session did with a task.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Binding {
    pub task_id: String,
    /// The task's lasting identity. Earlier releases did not record it.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub task_uid: String,
    #[serde(rename = "tie")]
    pub involvement: Involvement,
    pub at: Timestamp,
    /// Whether the task was private then. The ledger may lose it, or give its id to another.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_private: bool,
}

/// What the session did with the task.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Involvement {
    /// The session claimed or started it.
    Started,
    /// The session worked under its contract.
    Contracted,
    Updated,
    Verified,
    Finished,
}

impl Binding {
    /// Returns the bindings of `session` as they were saved, oldest first.
    pub fn stored(state: &State, session: &SessionId) -> Result<Vec<Self>> {
        state.session_file(session, SessionFile::TaskBindings).recent()
    }

    pub fn save(&self, state: &State, session: &SessionId) -> Result<()> {
        state.session_file(session, SessionFile::TaskBindings).append(self)
    }
}

impl RefersToTasks for Binding {
    fn renumber(&mut self, numbering: &Numbering) {
        self.task_id = numbering.today(&self.task_id, &self.task_uid, Some(self.at));
    }
}

/// A session's bindings, oldest first.
#[derive(Debug, Default)]
pub struct Bindings(Vec<Binding>);

impl Bindings {
    pub fn read(state: &State, project: &Project, session: &SessionId) -> Result<Self> {
        Self::read_with(state, project, session, Vec::new())
    }

    /// Reads the stored bindings, and puts `unsaved` ones after them.
    pub fn read_with(
        state: &State,
        project: &Project,
        session: &SessionId,
        unsaved: Vec<Binding>,
    ) -> Result<Self> {
        let mut all = Binding::stored(state, session)?;
        all.extend(unsaved);
        Ok(Self::from_renumbered(&Numbering::correct(project, all)))
    }

    /// Returns the bindings that count among `all` of a session's, which have today's numbers.
    pub fn from_renumbered(all: &[Binding]) -> Self {
        // A contract that is left over does not claim a session that turns to other tasks only.
        let has_started_any = all.iter().any(|it| it.involvement == Involvement::Started);
        let is_taken_up =
            |id| all.iter().any(|it| it.involvement != Involvement::Contracted && it.task_id == id);
        let kept = all.iter().filter(|it| !has_started_any || is_taken_up(it.task_id.as_str()));
        Self(kept.cloned().collect())
    }

    /// Whether any task was private when the session came to it.
    pub fn has_private(&self) -> bool {
        self.0.iter().any(|binding| binding.is_private)
    }

    /// Returns each task's id once, in the order in which the session came to them.
    pub fn task_ids(&self) -> Vec<&str> {
        let mut ids = Vec::new();
        for binding in &self.0 {
            if !ids.contains(&&*binding.task_id) {
                ids.push(&*binding.task_id);
            }
        }
        ids
    }

    /// The lasting identity of each task that has one on record, by the task's id.
    pub fn task_uids(&self) -> BTreeMap<String, String> {
        let known = self.0.iter().filter(|binding| !binding.task_uid.is_empty());
        known.map(|binding| (binding.task_id.clone(), binding.task_uid.clone())).collect()
    }

    /// One binding for each time that the session turned to another task.
    ///
    /// A task that it finished without starting counts as its work since it last had no task. If it
    /// started and finished nothing, a task that it verified or touched counts.
    pub fn turns_at_work(&self) -> Vec<Binding> {
        let (mut turns, mut idle_since) = (Vec::<Binding>::new(), Some(Timestamp::MIN));
        for binding in &self.0 {
            match (binding.involvement, idle_since) {
                (Involvement::Started | Involvement::Contracted, _) => {
                    turns.push(binding.clone());
                    idle_since = None;
                }
                (Involvement::Finished, Some(at)) => {
                    turns.push(Binding { at, ..binding.clone() });
                    idle_since = Some(binding.at);
                }
                (Involvement::Finished, None)
                    if turns.last().is_some_and(|it| it.task_id == binding.task_id) =>
                {
                    idle_since = Some(binding.at);
                }
                _ => {}
            }
        }
        turns.dedup_by(|later, earlier| later.task_id == earlier.task_id);
        if turns.is_empty() {
            turns.extend(
                self.0.iter().min_by_key(|it| it.involvement != Involvement::Verified).cloned(),
            );
        }
        turns
    }

    /// The tasks that the session started, the latest first.
    pub fn started(&self) -> impl Iterator<Item = &str> {
        self.0
            .iter()
            .rev()
            .filter(|binding| binding.involvement == Involvement::Started)
            .map(|binding| &*binding.task_id)
    }
}
