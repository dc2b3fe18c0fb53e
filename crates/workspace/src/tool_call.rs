//! The agent's tool calls, in terms that belong to no host.

use std::path::PathBuf;

use serde_json::Value;

/// A tool call that is about to happen.
#[derive(Debug)]
pub enum ToolCall {
    /// A line of POSIX shell.
    Command(String),
    Write(Vec<Edit>),
    /// A read, a search, a fetch or a call of an MCP tool.
    Other(ToolUse),
}

/// A change to one file.
#[derive(Debug, Clone)]
pub struct Edit {
    pub path: PathBuf,
    pub replacements: Vec<Replacement>,
}

/// One piece of an [`Edit`].
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Replacement {
    /// The text that is replaced. Without it, `new` replaces the whole file.
    pub old: Option<String>,
    pub new: String,
}

/// A call of a tool that neither runs a command nor writes.
#[derive(Debug)]
pub struct ToolUse {
    /// The tool's name. An MCP tool's is `mcp__<server>__<name>`.
    pub tool: String,
    pub input: Value,
    pub reach: Reach,
}

/// What a [`ToolUse`] gets at.
#[derive(Debug)]
pub enum Reach {
    /// The tool lists or inspects this path.
    Path(PathBuf),
    /// The tool prints this file.
    File(PathBuf),
    /// The tool prints lines of the files below a path, or of those whose names fit a glob.
    Contents(PathBuf, Option<String>),
    /// The tool's input leaves the host.
    Outside,
}

/// Tool calls that have ended, before the next request to the model.
#[derive(Debug, Default)]
pub struct ToolBatch {
    pub commands: Vec<CommandRun>,
    pub written: Vec<PathBuf>,
    /// The size of the calls' results, which the next request adds to the context.
    pub result_bytes: usize,
    /// The size of context, in tokens, at which the host will compact.
    pub compacts_at: Option<u64>,
    /// Whether the agent is planning, and may write nothing.
    pub is_read_only: bool,
}

/// A shell command that has ended.
#[derive(Debug)]
pub struct CommandRun {
    pub command: String,
    /// The command's output, if it failed.
    pub failure: Option<String>,
}
