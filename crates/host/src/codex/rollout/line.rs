//! The parts of a rollout's lines that more than one reader needs.

use jiff::Timestamp;
use memchr::memmem;
use runecho_workspace::text;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

/// A line's kinds stand within this many bytes of its start.
const HEAD_BYTES: usize = 384;
const KIND_KEY: &[u8] = br#""type":""#;

/// One line of a rollout.
#[derive(Deserialize)]
pub(super) struct Line<T> {
    pub(super) timestamp: Option<Timestamp>,
    pub(super) payload: T,
}

/// The payload of a file's first line, which says whose file it is.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Heading {
    pub(super) id: String,
    pub(super) forked_from_id: Option<String>,
    parent_thread_id: Option<String>,
    source: Value,
    pub(super) cwd: Option<String>,
    pub(super) git: Value,
    pub(super) model_provider: Option<String>,
}

impl<T: DeserializeOwned> Line<T> {
    pub(super) fn parse(bytes: &[u8]) -> Option<Self> {
        text::from_json(bytes).ok()
    }
}

impl Heading {
    /// Returns the thread that has started this one as its subagent.
    pub(super) fn parent(&self) -> Option<&str> {
        let in_source = self.source["subagent"]["thread_spawn"]["parent_thread_id"].as_str();
        self.parent_thread_id.as_deref().or(in_source)
    }

    /// Returns the kind of subagent that the thread is.
    pub(super) fn agent_type(&self) -> Option<String> {
        let subagent = self.source.get("subagent")?;
        let role = subagent["thread_spawn"]["agent_role"].as_str();
        Some(role.or(subagent.as_str()).unwrap_or("default").to_owned())
    }
}

/// Returns the most exact kind of `line`: that of its item, else of its payload, else its own.
///
/// Most of a rollout's bytes are output that nobody asks for, so this parses nothing.
pub(super) fn kind(line: &[u8]) -> &str {
    let head = &line[..line.len().min(HEAD_BYTES)];
    let mut kinds = memmem::find_iter(head, KIND_KEY).filter_map(|at| {
        let name = head[at + KIND_KEY.len()..].split(|byte| *byte == b'"').next()?;
        str::from_utf8(name).ok()
    });
    kinds
        .find(|kind| !matches!(*kind, "event_msg" | "response_item" | "item_completed"))
        .unwrap_or("")
}
