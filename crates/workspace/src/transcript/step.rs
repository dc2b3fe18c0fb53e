//! What a transcript says that the user and the agent did.

use std::path::PathBuf;

use jiff::Timestamp;

use crate::tool_call::Replacement;

/// Something that the user or the agent did.
#[derive(Debug)]
pub struct Step {
    pub at: Option<Timestamp>,
    pub action: Action,
}

/// What happens in a [`Step`].
#[derive(Debug)]
pub enum Action {
    Prompt(String),
    Reply(String),
    /// What the user said as they refused a call.
    Objection(String),
    /// The user has stopped the agent.
    Interruption,
    Call {
        id: String,
        call: Call,
    },
    Result {
        id: String,
        outcome: CallOutcome,
        output: String,
    },
    /// A shell call starts, from a host that gives the call itself only with its result.
    CommandBegan {
        id: String,
    },
    /// The host shows that it runs commands in a sandbox.
    Confinement,
}

/// A tool call, with what RunEcho takes note of.
#[derive(Debug)]
pub enum Call {
    Write {
        path: String,
        /// Each text that it takes out and the one that it puts in, as far as the host says.
        replacements: Vec<Replacement>,
    },
    /// A shell command, with the folder that it runs in, if the host says.
    Command(String, Option<PathBuf>),
    /// A plan, which the call's success approves.
    ProposePlan(String),
    SetTodos(Vec<Todo>),
    AddTodo(String),
    UpdateTodo {
        id: String,
        text: Option<String>,
        status: Option<TodoStatus>,
    },
    /// Work that is handed to a subagent or to another program, which may run any command.
    Delegate,
    /// Any other, such as a read.
    Other,
}

/// How a tool call ended.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum CallOutcome {
    Succeeded,
    /// A new file, or a new to-do with this id.
    Created(String),
    /// A failure, with the host's few words on how, such as the exit code.
    Failed(String),
    /// Refused or interrupted.
    NotRun,
    /// Sent to the background, or the session ended first.
    Unknown,
}

/// An item of the agent's own to-do list.
#[derive(Debug, Clone)]
pub struct Todo {
    pub id: String,
    pub text: String,
    pub status: TodoStatus,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TodoStatus {
    Pending,
    InProgress,
    Completed,
    Deleted,
}
