//! What routing remembers of one session: where it stands now, and a log to be scored at its end.

use anyhow::Result;
use jiff::Timestamp;
use runecho_model::Tier;
use runecho_store::{Durability, SessionId, UserState};
use serde::{Deserialize, Serialize};

use crate::Decision;

const MODULE_WORKS: &str = "module-works.json";

#[derive(Debug, Clone, Copy)]
pub struct Journal<'a> {
    pub user: &'a UserState,
    pub session: &'a SessionId,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Routing {
    /// The latest prompt's.
    pub turn: Option<Turn>,
    /// The host's module has had that turn decided, and the prompt's own hook is yet to come.
    pub is_ahead_of_hook: bool,
    /// The one that the agent was last told to follow.
    pub pipeline: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Turn {
    pub at: Timestamp,
    pub decision: Decision,
    /// The model that the user chose for the session, if that is known.
    pub chosen: Option<String>,
    /// The model that answers in its place.
    pub steered_to: Option<Tier>,
}

/// A subagent that was a pipeline's stage, or got another model than it would have.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Spawn {
    pub call_id: String,
    pub model: Option<Tier>,
    pub displaced: Option<String>,
    pub stage: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Entry {
    Turn(Turn),
    Spawn(Spawn),
}

impl Journal<'_> {
    pub fn routing(&self) -> Routing {
        self.user.read_cache(&self.name("route.json"))
    }

    pub fn set_routing(&self, routing: &Routing) -> Result<()> {
        self.user.write_json(&self.name("route.json"), Durability::Rebuildable, routing)
    }

    /// Notes for `doctor` whether the host's module works. Returns whether that is news in this session.
    pub fn note_module(&self, works: bool) -> Result<bool> {
        let is_news = self.user.is_first_mention(self.session, &format!("module works: {works}"));
        if is_news {
            self.user.write_json(MODULE_WORKS, Durability::Rebuildable, &works)?;
        }
        Ok(is_news)
    }

    /// As the latest session that was to be steered found it.
    pub fn module_works(user: &UserState) -> Option<bool> {
        user.read_cache(MODULE_WORKS)
    }

    pub fn log(&self, entry: &Entry) -> Result<()> {
        self.user.log(&self.name("routes.jsonl"), entry)
    }

    /// Each oldest first.
    pub fn entries(&self) -> Result<(Vec<Turn>, Vec<Spawn>)> {
        let (mut turns, mut spawns) = (Vec::new(), Vec::new());
        for entry in self.user.recent(&self.name("routes.jsonl"))? {
            match entry {
                Entry::Turn(turn) => turns.push(turn),
                Entry::Spawn(spawn) => spawns.push(spawn),
            }
        }
        Ok((turns, spawns))
    }

    fn name(&self, extension: &str) -> String {
        UserState::session_file(self.session, extension)
    }
}
