//! The rollout lines that bear on cost and turns.
//!
//! Today's host writes a record for each request. Hosts of early 2026 wrote only running totals, which
//! repeat, name no model, and are copied into a fork with the rest of the conversation.

use memchr::memmem;
use runecho_model::{Tariff, Usage};
use runecho_workspace::digest;
use runecho_workspace::transcript::{ApiMessage, FileNotes, Reading, ReadingKind};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::line::{self, Heading, Line};

/// What the earlier lines of a rollout have said.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Thread {
    id: String,
    is_subagent: bool,
    /// Whether the lines are still copies of another thread's.
    is_in_copy: bool,
    folder: Option<String>,
    branch: Option<String>,
    model: String,
    is_fast: bool,
    usage_source: UsageSource,
    summary: Summary,
}

/// How far a compaction has come. Its text is written first, then its request, then the new history.
#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Summary {
    #[default]
    None,
    Written,
    Counted,
}

/// The lines that a file's usage is read from.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum UsageSource {
    /// The running totals, of which this one has been counted.
    Totals(Usage),
    Records,
}

pub(super) fn reading(bytes: &[u8], notes: &mut FileNotes) -> Option<Reading> {
    let read: fn(&mut Thread, &[u8]) -> Option<Reading> = match line::kind(bytes) {
        "function_call_output" | "custom_tool_call_output" => {
            return Some(Reading { at: None, kind: ReadingKind::ToolResult });
        }
        "session_meta" => Thread::note_heading,
        "task_started" | "turn_context" | "thread_settings_applied" => Thread::note_turn,
        "user_message" | "UserMessage" => Thread::prompt,
        "token_usage_record" => Thread::recorded_request,
        "token_count" => Thread::counted_request,
        "message" if memmem::rfind(bytes, br#""compaction_output":true"#).is_some() => {
            Thread::note_summary
        }
        "compacted" => Thread::compaction,
        _ => return None,
    };
    let mut thread: Thread = serde_json::from_value(notes.take()).unwrap_or_default();
    let reading = read(&mut thread, bytes);
    *notes = serde_json::to_value(thread).unwrap_or_default();
    reading
}

impl Thread {
    fn note_heading(&mut self, bytes: &[u8]) -> Option<Reading> {
        let heading = Heading(Line::parse(bytes)?.payload);
        let id = heading.text("/id")?;
        if self.id.is_empty() {
            self.id.clone_from(&id);
            self.is_subagent = line::parent_in(bytes).is_some();
            self.is_in_copy = heading.text("/forked_from_id").is_some();
        }
        if self.id == id {
            (self.folder, self.branch) = (heading.text("/cwd"), heading.text("/git/branch"));
        }
        None
    }

    fn note_turn(&mut self, bytes: &[u8]) -> Option<Reading> {
        let turn = Line::parse(bytes)?.payload;
        // Ids begin with their time, so a turn with a lower one is older than this thread.
        if turn["turn_id"].as_str().is_some_and(|id| *id > *self.id) {
            self.is_in_copy = false;
        }
        let settings = turn.get("thread_settings");
        if let Some(model) = settings.unwrap_or(&turn)["model"].as_str() {
            model.clone_into(&mut self.model);
        }
        if let Some(settings) = settings {
            self.is_fast = matches!(settings["service_tier"].as_str(), Some("priority" | "fast"));
        }
        None
    }

    fn note_summary(&mut self, _: &[u8]) -> Option<Reading> {
        if !self.is_in_copy {
            self.summary = Summary::Written;
        }
        None
    }

    fn prompt(&mut self, bytes: &[u8]) -> Option<Reading> {
        if self.is_subagent || self.is_in_copy {
            return None;
        }
        let at = Line::parse(bytes)?.timestamp;
        Some(Reading { at, kind: ReadingKind::TypedPrompt })
    }

    fn recorded_request(&mut self, bytes: &[u8]) -> Option<Reading> {
        let Line { timestamp, payload } = Line::parse(bytes)?;
        let (response_id, usage) = (payload["response_id"].as_str()?, usage_in(&payload["usage"])?);
        self.usage_source = UsageSource::Records;
        let is_summary = self.summary == Summary::Written;
        self.summary = if is_summary { Summary::Counted } else { Summary::None };
        let model = payload["model"].as_str().unwrap_or(&self.model);
        let message =
            ApiMessage { is_summary, ..self.message(response_id.as_bytes(), model, usage)? };
        Some(Reading { at: timestamp, kind: ReadingKind::Message(message) })
    }

    fn counted_request(&mut self, bytes: &[u8]) -> Option<Reading> {
        let UsageSource::Totals(counted) = &mut self.usage_source else { return None };
        let Line { timestamp, payload } = Line::parse(bytes)?;
        let total = usage_in(&payload["info"]["total_token_usage"])?;
        if std::mem::replace(counted, total) == total {
            return None;
        }
        let usage = usage_in(&payload["info"]["last_token_usage"])?;
        let message = self.message(bytes.trim_ascii_end(), &self.model, usage)?;
        Some(Reading { at: timestamp, kind: ReadingKind::Message(message) })
    }

    fn compaction(&mut self, bytes: &[u8]) -> Option<Reading> {
        if std::mem::take(&mut self.summary) == Summary::Counted
            || self.is_subagent
            || self.is_in_copy
        {
            return None;
        }
        // Whatever the summary has cost was counted as a reply, so nothing is estimated.
        let id = digest::fingerprint(bytes.trim_ascii_end());
        let kind = ReadingKind::Compaction { id, tokens_before: 0, tokens_after: 0 };
        Some(Reading { at: None, kind })
    }

    fn message(&self, id: &[u8], model: &str, usage: Usage) -> Option<ApiMessage> {
        if self.is_in_copy || usage == Usage::default() {
            return None;
        }
        Some(ApiMessage {
            id: digest::fingerprint(id),
            tariff: Tariff { is_fast: self.is_fast, ..Tariff::standard(model, usage) },
            usage,
            context_tokens: usage.total_tokens(),
            folder: self.folder.as_ref().map(Into::into),
            branch: self.branch.clone(),
            subagent: if self.is_subagent { Some(self.id.clone()) } else { None },
            ..ApiMessage::default()
        })
    }
}

impl Default for UsageSource {
    fn default() -> Self {
        Self::Totals(Usage::default())
    }
}

/// Reads the API's `counts`. Their input has the cached tokens in it, and their output the reasoning.
fn usage_in(counts: &Value) -> Option<Usage> {
    let count = |name: &str| counts[name].as_u64().unwrap_or(0);
    let (read, written) = (count("cached_input_tokens"), count("cache_write_input_tokens"));
    Some(Usage {
        input_tokens: counts["input_tokens"].as_u64()?.saturating_sub(read.saturating_add(written)),
        output_tokens: count("output_tokens"),
        cache_read_tokens: read,
        cache_write_5m_tokens: written,
        ..Usage::default()
    })
}
