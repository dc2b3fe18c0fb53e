//! How a host's record of a session is read.

use std::path::{Path, PathBuf};

use crate::facts::Step;
use crate::meter::Reading;

/// A host's transcripts: JSONL, with one file for the session and one for each subagent.
pub trait TranscriptFormat: Sync {
    fn subagents(&self, transcript: &Path) -> Vec<Subagent>;

    /// The kind of agent, such as `Explore`.
    fn subagent_type(&self, subagent: &Subagent) -> Option<String>;

    /// What `line` means for cost and turns. Every line of a transcript passes through here.
    fn reading(&self, line: &[u8]) -> Option<Reading>;

    /// What `line` says that the user or the agent did.
    fn steps(&self, line: &[u8]) -> Vec<Step>;
}

#[derive(Clone, Copy)]
pub struct Transcript<'a> {
    pub path: &'a Path,
    pub format: &'a dyn TranscriptFormat,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Subagent {
    pub id: String,
    pub path: PathBuf,
}
