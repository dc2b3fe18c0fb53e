//! What Claude Code and Codex have in common in a hook's payload and reply.

use anyhow::{Context, Result, ensure};
use runecho_workspace::text;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use crate::Start;

/// A hook's reply, without what is particular to one host.
pub(crate) struct Reply<'a> {
    pub(crate) event_name: &'a str,
    /// The fields that only this event knows.
    pub(crate) output: Map<String, Value>,
    pub(crate) block: Option<&'a str>,
    pub(crate) for_user: &'a [String],
}

impl Reply<'_> {
    /// Returns one JSON object that begins with the host's own `fields`, or nothing if there is nothing to say.
    pub(crate) fn text_after(mut self, mut fields: Map<String, Value>) -> String {
        if !self.output.is_empty() {
            self.output.shift_insert(0, "hookEventName".to_owned(), self.event_name.into());
            fields.insert("hookSpecificOutput".to_owned(), self.output.into());
        }
        if let Some(reason) = self.block {
            fields.insert("decision".to_owned(), "block".into());
            fields.insert("reason".to_owned(), reason.into());
        }
        if !self.for_user.is_empty() {
            fields.insert("systemMessage".to_owned(), self.for_user.join("\n").into());
        }
        if fields.is_empty() { String::new() } else { json!(fields).to_string() }
    }
}

/// Returns the reply that only shows `notice` to the user.
pub(crate) fn reply_with_notice(notice: Option<&str>) -> String {
    notice.map_or(String::new(), |notice| json!({"systemMessage": notice}).to_string())
}

pub(crate) fn parse_payload<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    ensure!(bytes.trim_ascii_start().starts_with(b"{"), "expected a JSON object on stdin");
    text::from_json(bytes).context("the payload is not understood")
}

/// Returns the kind of start that a payload's `source` names.
pub(crate) fn start(source: &str) -> Start {
    match source {
        "resume" => Start::Resumed,
        "fork" => Start::Forked,
        "compact" => Start::Compacted,
        _ => Start::Fresh,
    }
}
