//! What a transcript says about cost and turns.

use std::path::PathBuf;

use jiff::Timestamp;
use runecho_model::{Tariff, Usage};
use serde::{Deserialize, Serialize};

use crate::SessionId;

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
    Message(ApiMessage),
    /// The result of a tool call, which the next request carries.
    ToolResult,
    /// The API has answered that the model with this id does not exist.
    ModelNotFound(String),
    /// A compaction. Its summary request is billed, but its usage is written nowhere.
    Compaction {
        /// A fingerprint that is the same in every copy of the line.
        id: u64,
        tokens_before: u64,
        tokens_after: u64,
    },
    Statement(Statement),
}

/// One of possibly several lines of an API message.
#[derive(Debug, Default)]
pub struct ApiMessage {
    /// The fingerprint of the message's id.
    pub id: u64,
    /// The fingerprint of the HTTP request's id, or 0 if the line has none.
    pub request_id: u64,
    pub tariff: Tariff,
    pub usage: Usage,
    /// What the model asked of an advisor on the way, which is billed at the advisor's prices.
    pub advisor_calls: Vec<(Tariff, Usage)>,
    /// The size of the conversation after the reply.
    pub context_tokens: u64,
    /// Whether the line asks for a command that makes a commit.
    pub commits: bool,
    /// Whether it is the request for a compaction's summary, in a host that records its usage.
    pub is_summary: bool,
    /// The agent's working directory.
    pub folder: Option<PathBuf>,
    pub branch: Option<String>,
    /// The id of the subagent that made the request, where the line is not in a subagent's own file.
    pub subagent: Option<String>,
    /// The session that made the request, if the line says that it is a copy from another.
    pub copied_from: Option<SessionId>,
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
