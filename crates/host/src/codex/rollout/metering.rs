//! The rollout lines that bear on cost and turns.
//!
//! Today's host writes a record for each request. Hosts of early 2026 wrote only running totals, which
//! repeat, name no model, and are copied into a fork with the rest of the conversation.

use memchr::memmem;
use runecho_model::{Tariff, Usage};
use runecho_workspace::digest;
use runecho_workspace::transcript::{ApiMessage, FileNotes, Reading, ReadingKind};
use serde::de::IgnoredAny;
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
    Totals(Counts),
    Records,
}

/// The API's counts. The input has the cached tokens in it, and the output the reasoning.
#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[expect(clippy::struct_field_names, reason = "they are the host's")]
struct Counts {
    input_tokens: u64,
    cached_input_tokens: u64,
    cache_write_input_tokens: u64,
    output_tokens: u64,
}

#[derive(Deserialize)]
struct Record {
    response_id: String,
    model: Option<String>,
    usage: Counts,
}

#[derive(Deserialize)]
struct TokenCount {
    info: Totals,
}

#[derive(Deserialize)]
struct Totals {
    total_token_usage: Counts,
    last_token_usage: Counts,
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
        let heading: Heading = Line::parse(bytes)?.payload;
        if self.id.is_empty() {
            self.id.clone_from(&heading.id);
            self.is_subagent = heading.parent().is_some();
            self.is_in_copy = heading.forked_from_id.is_some();
        }
        if self.id == heading.id {
            self.branch = heading.git["branch"].as_str().map(str::to_owned);
            self.folder = heading.cwd;
        }
        None
    }

    fn note_turn(&mut self, bytes: &[u8]) -> Option<Reading> {
        let turn: Value = Line::parse(bytes)?.payload;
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
        let at = Line::<IgnoredAny>::parse(bytes)?.timestamp;
        Some(Reading { at, kind: ReadingKind::TypedPrompt })
    }

    fn recorded_request(&mut self, bytes: &[u8]) -> Option<Reading> {
        let Line { timestamp, payload: Record { response_id, model, usage } } = Line::parse(bytes)?;
        self.usage_source = UsageSource::Records;
        let is_summary = self.summary == Summary::Written;
        self.summary = if is_summary { Summary::Counted } else { Summary::None };
        let model = model.as_deref().unwrap_or(&self.model);
        let message =
            ApiMessage { is_summary, ..self.message(response_id.as_bytes(), model, usage)? };
        Some(Reading { at: timestamp, kind: ReadingKind::Message(message) })
    }

    fn counted_request(&mut self, bytes: &[u8]) -> Option<Reading> {
        let UsageSource::Totals(counted) = &mut self.usage_source else { return None };
        let Line { timestamp, payload: TokenCount { info } } = Line::parse(bytes)?;
        let is_repeat =
            std::mem::replace(counted, info.total_token_usage) == info.total_token_usage;
        if is_repeat {
            return None;
        }
        let message = self.message(bytes.trim_ascii_end(), &self.model, info.last_token_usage)?;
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

    fn message(&self, id: &[u8], model: &str, counts: Counts) -> Option<ApiMessage> {
        let usage = counts.usage();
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
        Self::Totals(Counts::default())
    }
}

impl Counts {
    fn usage(self) -> Usage {
        let cache_tokens = self.cached_input_tokens.saturating_add(self.cache_write_input_tokens);
        Usage {
            input_tokens: self.input_tokens.saturating_sub(cache_tokens),
            output_tokens: self.output_tokens,
            cache_read_tokens: self.cached_input_tokens,
            cache_write_5m_tokens: self.cache_write_input_tokens,
            ..Usage::default()
        }
    }
}
