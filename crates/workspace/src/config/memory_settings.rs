//! The settings for what outlasts a context window: the task core, decisions and docs.

use runecho_model::Amount;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CompactionSettings {
    /// Whether the job is saved before a compaction and given back after it.
    pub restore: bool,
    /// Whether the agent is asked to write its task core when a compaction is near.
    pub nudge: bool,
    /// The share of the compaction point at which the agent is asked.
    pub nudge_at: Amount,
    /// The size of context at which the host compacts. By default it follows from the model and the host's
    /// settings.
    pub at_tokens: Option<u64>,
}

impl Default for CompactionSettings {
    fn default() -> Self {
        Self { restore: true, nudge: true, nudge_at: Amount(0.9), at_tokens: None }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[expect(clippy::struct_excessive_bools, reason = "each is a switch of its own")]
pub struct DecisionSettings {
    /// Whether the agent is reminded of the decisions that govern a file when it reads or edits it.
    pub recall: bool,
    /// How many decisions are recalled at most.
    pub top: usize,
    /// The score that a decision needs to be recalled.
    pub min_score: Amount,
    /// Whether an edit that trips a decision's expiry condition is denied.
    pub block: bool,
    /// Whether a session's commits are read for decisions.
    pub extract: bool,
    /// Who reads the commits: a model through the `api`, the agent through a `skill`, or nobody (`"null"`). With
    /// `auto`, it is the API if you have a key, and otherwise the agent.
    pub llm: Backend,
    /// Whether the installer adds the two skills for decisions.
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
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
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

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct DocumentSettings {
    /// Whether `ai-document` runs when a session ends, in projects whose list of docs you have approved.
    pub at_session_end: bool,
}

impl Default for DocumentSettings {
    fn default() -> Self {
        Self { at_session_end: true }
    }
}
