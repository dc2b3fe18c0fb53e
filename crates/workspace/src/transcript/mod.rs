//! A host's record of a session, in terms that belong to no host.

mod reading;
mod step;

use std::path::{Path, PathBuf};

pub use self::reading::{ApiMessage, Reading, ReadingKind, StatedModel, Statement};
pub use self::step::{Action, Call, CallOutcome, Step, Todo, TodoStatus};

/// A session's transcript file, with the way to read it.
#[derive(Clone, Copy)]
pub struct Transcript<'a> {
    pub path: &'a Path,
    pub format: &'a dyn TranscriptFormat,
}

/// How one host's transcripts are read. They are JSONL, with a file for the session and one for each subagent.
pub trait TranscriptFormat: Sync {
    /// Returns what `line` means for cost and turns. Every line of a transcript passes through here.
    fn reading(&self, line: &[u8], notes: &mut FileNotes) -> Option<Reading>;

    /// Returns what `line` says that the user or the agent did.
    fn steps(&self, line: &[u8]) -> Vec<Step>;

    /// Returns the subagents that have files of their own beside `transcript`.
    fn subagents(&self, _transcript: &Path) -> Vec<Subagent> {
        Vec::new()
    }

    /// Returns how `subagent` was started, if the host records that.
    fn launch(&self, _subagent: &Subagent) -> Option<Launch> {
        None
    }
}

/// What a format remembers of a file's earlier lines, such as the model that is in use.
///
/// It is kept with the place that has been reached in the file, and only the format looks into it.
pub type FileNotes = serde_json::Value;

/// A subagent and its transcript file.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Subagent {
    pub id: String,
    pub path: PathBuf,
}

/// How a subagent was started.
#[derive(Debug)]
pub struct Launch {
    /// The name of the agent's definition.
    pub agent_type: String,
    pub call_id: Option<String>,
}
