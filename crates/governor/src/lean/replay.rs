//! What a main thread would have cost under other rules for compacting and caching.
//!
//! The agent is assumed to do the same work. So each step adds to the context what it really added,
//! and its cache misses stay unless another lifetime explains them.

use std::ops::{AddAssign, Range};

use jiff::{SignedDuration, Timestamp};
use runecho_session::spend::{Moment, cache_lifetime};
use runecho_workspace::config::LeanSettings;

use super::policy::{self, SUMMARY_TOKENS};
use super::thread::{Step, Thread};

/// A choice of levers.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Levers {
    pub(super) early_compaction: bool,
    pub(super) idle_compaction: bool,
    pub(super) long_cache: bool,
}

/// The replay of one thread.
#[derive(Debug, Clone, Copy)]
pub(super) struct Replay<'a> {
    pub(super) thread: &'a Thread,
    pub(super) levers: Levers,
    /// The thresholds at which the levers act.
    pub(super) settings: &'a LeanSettings,
}

/// What the replayed steps of a period have come to.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Replayed {
    pub(super) cost_usd: f64,
    pub(super) added_compactions: usize,
}

/// A step's context, as the replay has it.
#[derive(Debug, Clone, Copy)]
struct Context {
    tokens: u64,
    cached_tokens: u64,
}

impl Replay<'_> {
    /// Replays all steps, and adds up those within `times`.
    pub(super) fn run(&self, times: &Range<Timestamp>) -> Replayed {
        let mut total = Replayed::default();
        // What the added compactions have taken out of the recorded context.
        let mut removed_tokens = 0;
        let mut earlier: Option<(&Step, u64)> = None;
        for step in &self.thread.steps {
            if step.is_fresh_start {
                (removed_tokens, earlier) = (0, None);
            }
            let mut context = Context::of(step, removed_tokens);
            let mut replayed = Replayed::default();
            if let Some((last, last_tokens)) = earlier {
                let pause = step.at.duration_since(last.at);
                context.cached_tokens = self.cached_after(pause, last, last_tokens, step, context);
                let is_idle = step.moment == Moment::StartOfTurn
                    && self.compacts_when_idle(last, last_tokens, pause);
                if is_idle || self.compacts_before(step, context.tokens) {
                    let cached_tokens = if is_idle { last_tokens } else { context.cached_tokens };
                    replayed = self.summary(step, Context { tokens: last_tokens, cached_tokens });
                    removed_tokens = step.context_tokens.saturating_sub(floor_tokens(step));
                    context = Context {
                        tokens: step.context_tokens - removed_tokens,
                        cached_tokens: context.cached_tokens.min(step.starting_tokens),
                    };
                }
            }
            replayed.cost_usd += self.sending_usd(step, context) + step.fixed_usd;
            if times.contains(&step.at) {
                total += replayed;
            }
            earlier = Some((step, context.tokens));
        }
        // No record says whether the window stayed open after the last reply, so the dearer case is paid for.
        if let Some((last, tokens)) = earlier
            && times.contains(&last.at)
            && self.compacts_when_idle(last, tokens, SignedDuration::MAX)
        {
            total += self.summary(last, Context { tokens, cached_tokens: tokens });
        }
        total
    }

    /// Returns how much of the `context` of `step` is in the cache, a `pause` after the `last` step.
    fn cached_after(
        &self,
        pause: SignedDuration,
        last: &Step,
        last_tokens: u64,
        step: &Step,
        context: Context,
    ) -> u64 {
        let was_warm = pause <= cache_lifetime(last.has_long_cache);
        let is_warm = pause <= cache_lifetime(self.has_long_cache(last));
        match (was_warm, is_warm) {
            (true, false) => 0,
            (false, true) if step.has_same_model => {
                context.cached_tokens.max(last_tokens.min(context.tokens))
            }
            _ => context.cached_tokens,
        }
    }

    fn compacts_before(&self, step: &Step, tokens: u64) -> bool {
        let moment = if self.thread.has_only_threshold { Moment::MidWork } else { step.moment };
        let threshold = || policy::threshold(self.settings, moment, floor_tokens(step));
        self.levers.early_compaction && tokens >= threshold()
            || self.thread.hosts_limit.is_some_and(|limit| tokens > limit)
    }

    /// Returns whether a context of this many `tokens` is compacted in a `pause` after the `last` step.
    fn compacts_when_idle(&self, last: &Step, tokens: u64, pause: SignedDuration) -> bool {
        let settings = self.settings;
        // Some gateways have no cache, and then there is none to use while it is warm.
        let has_cache = last.uncached_tokens < last.context_tokens;
        self.levers.idle_compaction
            && !self.thread.has_only_threshold
            && has_cache
            && tokens >= policy::threshold(settings, Moment::StartOfTurn, floor_tokens(last))
            && pause > policy::idle_delay(settings, cache_lifetime(self.has_long_cache(last)))
    }

    /// Returns the request that summarises `context`, at the prices of `step`.
    fn summary(&self, step: &Step, context: Context) -> Replayed {
        let writing_usd = SUMMARY_TOKENS as f64 * step.prices.output;
        Replayed { cost_usd: self.sending_usd(step, context) + writing_usd, added_compactions: 1 }
    }

    /// Returns the cost of sending `context`, at the prices of `step`.
    fn sending_usd(&self, step: &Step, context: Context) -> f64 {
        let cached = context.cached_tokens.min(context.tokens);
        let uncached = step.uncached_tokens.min(context.tokens - cached);
        let written = context.tokens - cached - uncached;
        cached as f64 * step.prices.read
            + uncached as f64 * step.prices.input
            + written as f64 * step.prices.write(self.has_long_cache(step))
    }

    fn has_long_cache(&self, step: &Step) -> bool {
        self.levers.long_cache && !self.thread.has_only_threshold
            || step.has_long_cache && !self.thread.has_short_cache
    }
}

impl Context {
    /// Returns the context of `step` without the `removed_tokens` that follow its start.
    fn of(step: &Step, removed_tokens: u64) -> Self {
        let without_removed =
            |tokens: u64| tokens - removed_tokens.min(tokens.saturating_sub(step.starting_tokens));
        Self {
            tokens: without_removed(step.context_tokens),
            cached_tokens: without_removed(step.cached_tokens),
        }
    }
}

impl AddAssign for Replayed {
    fn add_assign(&mut self, other: Self) {
        self.cost_usd += other.cost_usd;
        self.added_compactions += other.added_compactions;
    }
}

/// Returns the size that a compaction before `step` would leave.
fn floor_tokens(step: &Step) -> u64 {
    policy::floor_tokens(step.starting_tokens)
}
