//! What the tools take. The doc comments become the schemas' descriptions.

use std::path::PathBuf;
use std::str::FromStr;

use runecho_task::Status;
use schemars::JsonSchema;
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

#[derive(Deserialize, JsonSchema)]
pub(crate) struct In<T> {
    /// A worktree of this project, if not the one that the session is in
    pub(crate) workspace: Option<PathBuf>,
    #[serde(flatten)]
    pub(crate) arguments: T,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Nothing {}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct TaskList {
    /// Only tasks with this status, such as pending, in-progress or done
    pub(crate) status: Option<String>,
    /// How many to skip, after a truncated result
    pub(crate) offset: Option<Lenient<usize>>,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct TaskAdd {
    pub(crate) title: String,
    /// The ids of the tasks that must be done first
    pub(crate) blocked_by: Option<Vec<Lenient<String>>>,
    /// Where the work belongs, as globs separated by commas
    pub(crate) scope: Option<String>,
    /// The shell command that proves it done
    pub(crate) verify: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct TaskClaim {
    /// By default, the first free task
    pub(crate) id: Option<Lenient<String>>,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct TaskUpdate {
    pub(crate) id: Lenient<String>,
    pub(crate) status: NewStatus,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(inline)]
pub(crate) enum NewStatus {
    Pending,
    Todo,
    InProgress,
    Done,
    Blocked,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct FaultList {
    pub(crate) session_id: Option<String>,
    /// Such as `SCOPE_DRIFT`
    pub(crate) signal: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Export {
    pub(crate) task_id: Lenient<String>,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Compile {
    /// The size limit, in tokens
    pub(crate) budget: Option<Lenient<usize>>,
    /// Separated by commas: contract, goals, handoff, `verify_failure`, tasks, review, gitdiff, churn, ir
    pub(crate) providers: Option<String>,
    /// What to rank files for
    pub(crate) prompt: Option<String>,
    /// The session whose active task counts
    pub(crate) session: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct FileSearch {
    /// What the files should bear on: a request, an error message or a stack trace
    pub(crate) query: String,
    /// By default 10
    pub(crate) limit: Option<Lenient<usize>>,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct SymbolSearch {
    /// A name, `Parent.name`, or part of a name
    pub(crate) name: String,
    /// By default 20
    pub(crate) limit: Option<Lenient<usize>>,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct ImpactOf {
    /// A name or `Parent.name`
    pub(crate) symbol: Option<String>,
    /// Without a symbol: the label of the snapshot to compare with, by default session-start
    pub(crate) since: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct DecisionRecall {
    /// Files, absolute or relative to the project
    pub(crate) paths: Option<Vec<String>>,
    /// Exact module names
    pub(crate) modules: Option<Vec<String>>,
    /// With nothing else, at least two must be found
    pub(crate) keywords: Option<Vec<String>>,
    /// By default 5
    pub(crate) top: Option<Lenient<usize>>,
    /// By default 0.5. A path scores 1, a module 0.6 and a keyword 0.3
    pub(crate) min_score: Option<Lenient<f64>>,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct DecisionAdd {
    /// Each has the texts `slug`, `problem` and `decision`. Optional are the lists
    /// `affected_files` (globs), `affected_modules`, `expiry_conditions`, `alternatives`,
    /// `constraints`, `failures` and `supersedes` (ids), and `future_reminders` with the texts
    /// `who_might_repeat` and `revisit_when`. An empty list answers a request with nothing
    pub(crate) decisions: Vec<serde_json::Map<String, Value>>,
    /// The request that this answers, a commit, or a label
    #[serde(rename = "ref")]
    pub(crate) reference: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct SessionSearch {
    /// Any words
    pub(crate) query: String,
    /// By default 10
    pub(crate) limit: Option<Lenient<usize>>,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct SessionShow {
    /// The session's id, or the start of it
    pub(crate) id: String,
}

/// Declared as a `T`, but models write ids as numbers and numbers as text.
#[derive(JsonSchema)]
#[schemars(inline, transparent, description = "")]
pub(crate) struct Lenient<T>(pub(crate) T);

impl<'de, T: FromStr> Deserialize<'de> for Lenient<T> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let text = match Value::deserialize(from)? {
            Value::String(text) => text,
            other => other.to_string(),
        };
        text.parse()
            .map(Self)
            .map_err(|_| D::Error::custom(format!("`{text}` is not a number that fits here")))
    }
}

impl From<NewStatus> for Status {
    fn from(status: NewStatus) -> Self {
        match status {
            NewStatus::Pending => Self::Pending,
            NewStatus::InProgress => Self::InProgress,
            NewStatus::Done => Self::Done,
            NewStatus::Todo => Self::Other("todo".to_owned()),
            NewStatus::Blocked => Self::Other("blocked".to_owned()),
        }
    }
}
