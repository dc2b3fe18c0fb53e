//! The parts of a rollout's lines that more than one reader needs.

use jiff::Timestamp;
use memchr::memmem;
use runecho_workspace::text;
use serde_json::Value;

/// A line's kinds stand within this many bytes of its start.
const HEAD_BYTES: usize = 384;
/// Inside a JSON string a quote is escaped, so no content matches these.
const PARENT_KEY: &[u8] = br#""parent_thread_id":""#;
const KIND_KEY: &[u8] = br#""type":""#;

/// One line of a rollout. Its payload differs by kind and by the host's version.
pub(super) struct Line {
    pub(super) timestamp: Option<Timestamp>,
    pub(super) payload: Value,
}

/// The payload of a file's first line, which says whose file it is.
pub(super) struct Heading(pub(super) Value);

impl Line {
    pub(super) fn parse(bytes: &[u8]) -> Option<Self> {
        let mut line: Value = text::from_json(bytes).ok()?;
        let timestamp = line["timestamp"].as_str().and_then(|time| time.parse().ok());
        Some(Self { timestamp, payload: line.get_mut("payload")?.take() })
    }
}

impl Heading {
    pub(super) fn text(&self, pointer: &str) -> Option<String> {
        self.0.pointer(pointer)?.as_str().map(str::to_owned)
    }

    /// Returns the kind of subagent that the thread is, if it is of any but the general one.
    pub(super) fn agent_type(&self) -> Option<String> {
        self.text("/source/subagent/thread_spawn/agent_role").or(self.text("/source/subagent"))
    }
}

/// Returns the most exact kind of `line`: that of its item, else of its payload, else its own.
///
/// Most of a rollout's bytes are output that nobody asks for, so this parses nothing.
pub(super) fn kind(line: &[u8]) -> &str {
    let head = &line[..line.len().min(HEAD_BYTES)];
    let mut kinds =
        memmem::find_iter(head, KIND_KEY).filter_map(|at| text_from(head, at + KIND_KEY.len()));
    kinds
        .find(|kind| !matches!(*kind, "event_msg" | "response_item" | "item_completed"))
        .unwrap_or("")
}

/// Returns the thread that has started this one as its subagent, from the start of a file's first `line`.
pub(super) fn parent_in(line: &[u8]) -> Option<&str> {
    text_from(line, memmem::find(line, PARENT_KEY)? + PARENT_KEY.len())
}

/// Returns the text from `start` up to the next quote.
fn text_from(bytes: &[u8], start: usize) -> Option<&str> {
    str::from_utf8(bytes[start..].split(|byte| *byte == b'"').next()?).ok()
}
