//! The settings for what outlasts a context window: the task core, decisions and docs.

use runecho_model::Amount;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CompactionSettings {
    /// Whether the job is saved before a compaction and restored after it.
    pub restore: bool,
    /// Whether the agent is asked for its task core.
    pub nudge: bool,
    /// The share of `at_tokens` at which it is asked.
    pub nudge_at: Amount,
    /// The size of context at which the host compacts, if that is not what its model and settings say.
    pub at_tokens: Option<u64>,
}

impl Default for CompactionSettings {
    fn default() -> Self {
        Self { restore: true, nudge: true, nudge_at: Amount(0.9), at_tokens: None }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[expect(clippy::struct_excessive_bools, reason = "each is a switch of its own")]
pub struct DecisionSettings {
    /// Whether an edit recalls the decisions that govern its file.
    pub recall: bool,
    pub top: usize,
    pub min_score: Amount,
    /// Whether an edit that trips an expiry condition is denied.
    pub block: bool,
    /// Whether a session's commits are read for decisions.
    pub extract: bool,
    pub llm: Backend,
    /// Whether the installer adds the two skills.
    pub skills: bool,
}

impl Default for DecisionSettings {
    fn default() -> Self {
        Self {
            recall: true,
            top: 5,
            min_score: Amount(0.5),
            block: false,
            extract: true,
            llm: Backend::Auto,
            skills: true,
        }
    }
}

impl DecisionSettings {
    pub(crate) fn relaxes(&self, before: &Self) -> bool {
        before.block
            && (!self.block
                || !self.recall
                || self.top < before.top
                || self.min_score.0 > before.min_score.0)
            || self.extract && !before.extract
            || self.llm != before.llm && matches!(self.llm, Backend::Auto | Backend::Api)
            || self.llm == Backend::Skill && before.llm == Backend::Null
    }
}

/// Who reads a change for its decisions.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Backend {
    /// `Api` with a key, else `Skill`.
    Auto,
    Api,
    /// The agent, at its next prompt.
    Skill,
    /// Nobody: a dry run.
    Null,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct DocumentSettings {
    pub at_session_end: bool,
}

impl Default for DocumentSettings {
    fn default() -> Self {
        Self { at_session_end: true }
    }
}
