//! What routing remembers of one session: where it stands now, and a log to be scored at its end.

use anyhow::Result;
use jiff::Timestamp;
use runecho_model::Tier;
use runecho_workspace::state::{SessionFile, StateFile, UserFile};
use runecho_workspace::{State, Workspace};
use serde::{Deserialize, Serialize};

use crate::route::Decision;
use crate::route::steer::Switch;

/// One session's routing state and log.
#[derive(Clone, Copy)]
pub struct Journal<'a> {
    workspace: &'a Workspace,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Routing {
    /// The latest prompt's.
    pub turn: Option<Turn>,
    /// The host's module has had that turn decided, and the prompt's own hook is yet to come.
    pub is_ahead_of_hook: bool,
    /// The one that the agent was last told to follow.
    pub pipeline: Option<String>,
    /// How that turn is steered.
    pub switch: Option<Switch>,
    /// The calls by which it started subagents.
    pub calls: Vec<String>,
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
pub enum JournalLine {
    Turn(Turn),
    Spawn(Spawn),
}

impl<'a> Journal<'a> {
    pub fn of(workspace: &'a Workspace) -> Self {
        Self { workspace }
    }

    pub fn routing(&self) -> Routing {
        self.routing_file().read_cache()
    }

    pub fn set_routing(&self, routing: &Routing) -> Result<()> {
        self.routing_file().overwrite(routing)
    }

    /// Notes that the agent is about to follow the pipeline called `name`.
    pub fn follow_pipeline(&self, name: &str) -> Result<()> {
        self.routing_file().update(|routing: &mut Routing| routing.pipeline = Some(name.to_owned()))
    }

    /// Notes that the call `call_id` starts a subagent, and returns the session's routing.
    pub fn note_call(&self, call_id: &str) -> Result<Routing> {
        self.routing_file().update(|routing: &mut Routing| {
            routing.calls.extend((!call_id.is_empty()).then(|| call_id.to_owned()));
            routing.clone()
        })
    }

    /// A background `result` that is not the latest turn's own takes up earlier work, which that
    /// turn's route says nothing about. Returns how the main thread is steered from here.
    pub fn note_result(&self, result: &str) -> Result<Option<Switch>> {
        self.routing_file().update(|routing: &mut Routing| {
            if !routing.calls.iter().any(|id| result.contains(id)) {
                (routing.turn, routing.switch) = (None, None);
            }
            routing.switch
        })
    }

    /// Notes for `doctor` whether the host's module works. Returns whether that is news in this session.
    pub fn note_module(&self, works: bool) -> Result<bool> {
        let is_news = self.workspace.notices().is_new(&format!("module works: {works}"));
        if is_news {
            self.workspace.state().user_file(UserFile::SteeringModuleWorks).overwrite(&works)?;
        }
        Ok(is_news)
    }

    /// Returns whether the steering module works, as the latest session that was to be steered found it.
    pub fn module_works(state: &State) -> Option<bool> {
        state.user_file(UserFile::SteeringModuleWorks).read_cache()
    }

    pub fn log(&self, entry: &JournalLine) -> Result<()> {
        self.workspace.session_file(SessionFile::RoutingLog).append(entry)
    }

    /// Returns the logged turns and the logged subagents, each oldest first.
    pub fn entries(&self) -> Result<(Vec<Turn>, Vec<Spawn>)> {
        let (mut turns, mut spawns) = (Vec::new(), Vec::new());
        for entry in self.workspace.session_file(SessionFile::RoutingLog).recent()? {
            match entry {
                JournalLine::Turn(turn) => turns.push(turn),
                JournalLine::Spawn(spawn) => spawns.push(spawn),
            }
        }
        Ok((turns, spawns))
    }

    fn routing_file(self) -> StateFile {
        self.workspace.session_file(SessionFile::Routing)
    }
}
