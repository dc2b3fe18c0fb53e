//! What a transcript says about cost and turns.

use jiff::Timestamp;
use runecho_model::{Tariff, Usage};
use serde::{Deserialize, Serialize};

/// A transcript line that bears on cost or turns.
#[derive(Debug)]
pub struct Reading {
    pub at: Option<Timestamp>,
    pub kind: ReadingKind,
}

/// What a [`Reading`] says.
#[derive(Debug)]
pub enum ReadingKind {
    TypedPrompt,
    ScheduledPrompt,
    /// One of possibly several lines of an API message, identified by its id's fingerprint.
    Message {
        id: u64,
        tariff: Tariff,
        usage: Usage,
        /// What the model asked of an advisor on the way, which is billed at the advisor's prices.
        advisor_calls: Vec<(Tariff, Usage)>,
        context_tokens: u64,
    },
    /// The API has answered that the model with this id does not exist.
    ModelNotFound(String),
    /// A compaction. Its summary request is billed, but its usage is written nowhere.
    Compaction {
        tokens_before: u64,
        tokens_after: u64,
    },
    Statement(Statement),
}

/// The host's own account of everything that the session has cost so far.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Statement {
    pub total_usd: f64,
    pub models: Vec<StatedModel>,
    pub has_unknown_model: bool,
}

/// One model's part of a [`Statement`].
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct StatedModel {
    pub model: String,
    pub cost_usd: f64,
    pub usage: Usage,
}
