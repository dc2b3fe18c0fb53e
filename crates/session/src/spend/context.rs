//! Follows the main thread's context from request to request, to tell what each one carried.

use jiff::{SignedDuration, Timestamp};
use runecho_workspace::transcript::ApiMessage;
use serde::{Deserialize, Serialize};

/// How long the prompt cache lasts, unless the host has asked for an hour.
pub const SHORT_CACHE_LIFETIME: SignedDuration = SignedDuration::from_mins(5);
const LONG_CACHE_LIFETIME: SignedDuration = SignedDuration::from_hours(1);

/// The results of one batch of tool calls are a large read from this size on.
const LARGE_READ_TOKENS: u64 = 5_000;
/// A token of a tool result takes at least this much of a transcript.
const MIN_BYTES_PER_TOKEN: u64 = 2;
/// A token is about four bytes, and a transcript holds most text twice.
const TRANSCRIPT_BYTES_PER_TOKEN: u64 = 8;

/// What a request of the main thread carried, in tokens. The parts may overlap.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct CarriedContext {
    /// The whole conversation, without the reply.
    pub total: u64,
    /// What the session's first request carried already.
    pub starting: u64,
    /// Large reads that an earlier request brought in.
    pub earlier_reads: u64,
    /// A large read that came in with this request.
    pub new_read: u64,
    /// What had to be cached again, since the cache had expired during a pause.
    pub rewritten: u64,
    pub moment: Moment,
}

/// The point in the work at which a request of the main thread is made.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Moment {
    #[default]
    MidWork,
    /// The agent has just committed or finished a task, and goes on. A transcript shows only `git commit`.
    AfterMilestone,
    /// A prompt has just come.
    StartOfTurn,
}

/// What is known of the main thread's context so far.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct ContextTrail {
    /// The latest request since the last compaction.
    latest: Option<LatestRequest>,
    starting_tokens: Option<u64>,
    has_long_cache: bool,
    /// The moment of the next request.
    next_moment: Moment,
    /// The size of the tool results since the latest request.
    result_bytes: u64,
    /// The size of the transcript since the last compaction, since some gateways report no usage.
    transcript_bytes: u64,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
struct LatestRequest {
    id: u64,
    at: Timestamp,
    carried: CarriedContext,
    tokens_with_reply: u64,
}

/// Returns how long the prompt cache lasts.
pub fn cache_lifetime(is_long: bool) -> SignedDuration {
    if is_long { LONG_CACHE_LIFETIME } else { SHORT_CACHE_LIFETIME }
}

impl ContextTrail {
    /// Returns what the next request will carry.
    pub(super) fn tokens(&self) -> u64 {
        let estimate = self.transcript_bytes / TRANSCRIPT_BYTES_PER_TOKEN;
        self.latest.map_or(estimate, |latest| latest.tokens_with_reply)
    }

    /// Returns when the cache of the latest request expires, and whether it is the long one.
    pub(super) fn cache_expiry(&self) -> Option<(Timestamp, bool)> {
        Some((
            self.latest?.at.checked_add(cache_lifetime(self.has_long_cache)).ok()?,
            self.has_long_cache,
        ))
    }

    pub(super) fn note_prompt(&mut self) {
        self.next_moment = Moment::StartOfTurn;
    }

    pub(super) fn note_commit(&mut self) {
        self.next_moment = self.next_moment.max(Moment::AfterMilestone);
    }

    pub(super) fn note_line(&mut self, line: &[u8]) {
        self.transcript_bytes += line.len() as u64;
    }

    pub(super) fn note_tool_result(&mut self, line: &[u8]) {
        self.result_bytes += line.len() as u64;
    }

    pub(super) fn note_compaction(&mut self) {
        (self.latest, self.result_bytes, self.transcript_bytes) = (None, 0, 0);
    }

    /// Notes a line of a reply, and returns what its request carried.
    pub(super) fn note_reply(&mut self, message: &ApiMessage, at: Timestamp) -> CarriedContext {
        let ApiMessage { id, usage, context_tokens, .. } = *message;
        if usage.prompt_tokens() == 0 {
            return CarriedContext::default();
        }
        if let Some(latest) = &mut self.latest
            && latest.id == id
        {
            (latest.at, latest.tokens_with_reply) = (at, context_tokens);
            return latest.carried;
        }

        let total = usage.prompt_tokens().min(context_tokens);
        let starting = total.min(*self.starting_tokens.get_or_insert(total));
        let moment = std::mem::take(&mut self.next_moment);
        let mut carried = CarriedContext { total, starting, moment, ..CarriedContext::default() };
        if let Some(latest) = self.latest {
            let growth = total.saturating_sub(latest.tokens_with_reply);
            let read = growth.min(self.result_bytes / MIN_BYTES_PER_TOKEN);
            carried.new_read = if read >= LARGE_READ_TOKENS { read } else { 0 };
            let reads = latest.carried.earlier_reads.saturating_add(latest.carried.new_read);
            carried.earlier_reads = reads.min(total.saturating_sub(starting));

            if at.duration_since(latest.at) > cache_lifetime(self.has_long_cache) {
                let lost = total.min(latest.carried.total).saturating_sub(usage.cache_read_tokens);
                carried.rewritten = lost.min(usage.cache_write_tokens());
            }
        }
        if usage.cache_write_tokens() > 0 {
            self.has_long_cache = usage.cache_write_1h_tokens > usage.cache_write_5m_tokens;
        }
        self.result_bytes = 0;
        self.latest = Some(LatestRequest { id, at, carried, tokens_with_reply: context_tokens });
        carried
    }
}
