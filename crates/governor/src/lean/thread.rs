//! A session's main thread, in the form in which it can be replayed.

use jiff::Timestamp;
use runecho_model::Usage;
use runecho_session::spend::{Moment, PricedRequest};

/// A context that has shrunk below this share of the last one has been cleared or rewound.
const FRESH_START_SHARE: f64 = 0.7;

/// The steps of one session, oldest first.
#[derive(Debug, Default)]
pub(super) struct Thread {
    pub(super) steps: Vec<Step>,
    /// The size above which the host compacts by itself. It matters only where steps have grown beyond their record.
    pub(super) hosts_limit: Option<u64>,
    /// Whether the cache would have been the short one, whatever the steps say.
    pub(super) has_short_cache: bool,
    /// Whether its host knows only the threshold for the middle of the work, and no other lever.
    pub(super) has_only_threshold: bool,
}

/// One request of the main thread.
#[derive(Debug, Clone, Copy)]
pub(super) struct Step {
    pub(super) at: Timestamp,
    pub(super) moment: Moment,
    /// Whether the context does not continue that of the step before, as after a compaction.
    pub(super) is_fresh_start: bool,
    /// Whether the step before had the same model, and so the same cache.
    pub(super) has_same_model: bool,
    pub(super) has_long_cache: bool,
    pub(super) context_tokens: u64,
    /// The part of the context that was read from the cache.
    pub(super) cached_tokens: u64,
    /// The part that was neither read from the cache nor written to it.
    pub(super) uncached_tokens: u64,
    /// The part that the session's first request had already, and that no compaction removes.
    pub(super) starting_tokens: u64,
    /// The part of the cost that does not depend on the context, such as the reply's.
    pub(super) fixed_usd: f64,
    pub(super) prices: TokenPrices,
}

/// The prices of one token, in USD.
#[derive(Debug, Clone, Copy)]
pub(super) struct TokenPrices {
    pub(super) input: f64,
    pub(super) output: f64,
    pub(super) read: f64,
    short_write: f64,
    long_write: f64,
}

/// Returns whether `priced` is a step of its session's main thread.
pub(super) fn is_step(priced: &PricedRequest) -> bool {
    priced.request.carried.total > 0 && priced.cost_usd().is_some()
}

/// Returns whether `priced` is the summary request of a compaction of the main thread.
pub(super) fn is_compaction(priced: &PricedRequest) -> bool {
    priced.request.charge.kind.is_compaction() && priced.request.agent_type.is_none()
}

impl Thread {
    /// Returns the main thread among a session's `requests`.
    pub(super) fn recorded(requests: &[PricedRequest]) -> Self {
        Self { steps: steps(requests), ..Self::default() }
    }
}

fn steps(requests: &[PricedRequest]) -> Vec<Step> {
    let mut steps: Vec<Step> = Vec::new();
    let (mut was_compacted, mut last_model) = (false, "");
    for priced in requests {
        was_compacted |= is_compaction(priced);
        if !is_step(priced) {
            continue;
        }
        let (carried, usage) = (priced.request.carried, priced.request.charge.usage);
        let model = priced.request.charge.tariff.model.as_str();
        let has_same_model = std::mem::replace(&mut last_model, model) == model;
        let last = steps.last();
        let has_shrunk =
            |last: &Step| (carried.total as f64) < FRESH_START_SHARE * last.context_tokens as f64;
        let has_long_cache = if usage.cache_write_tokens() > 0 {
            usage.cache_write_1h_tokens > usage.cache_write_5m_tokens
        } else {
            last.is_some_and(|last| last.has_long_cache)
        };
        let reply = Usage {
            output_tokens: usage.output_tokens,
            web_searches: usage.web_searches,
            ..Usage::default()
        };
        // The host may have stated another price than the list's.
        let scale = priced.capped_usd() / priced.rates.cost_usd(usage).max(f64::MIN_POSITIVE);
        steps.push(Step {
            at: priced.request.at,
            moment: carried.moment,
            is_fresh_start: std::mem::take(&mut was_compacted) || last.is_none_or(has_shrunk),
            has_same_model,
            has_long_cache,
            context_tokens: carried.total,
            cached_tokens: usage.cache_read_tokens.min(carried.total),
            uncached_tokens: usage.input_tokens,
            starting_tokens: carried.starting,
            fixed_usd: priced.rates.cost_usd(reply) * scale,
            prices: TokenPrices::of(priced, scale),
        });
    }
    steps
}

impl TokenPrices {
    fn of(priced: &PricedRequest, scale: f64) -> Self {
        let [input, output, read, short_write, long_write] =
            priced.rates.per_token().map(|usd| usd * scale);
        Self { input, output, read, short_write, long_write }
    }

    /// Returns the price of writing a token to the cache.
    pub(super) fn write(self, is_long_cache: bool) -> f64 {
        if is_long_cache { self.long_write } else { self.short_write }
    }
}
