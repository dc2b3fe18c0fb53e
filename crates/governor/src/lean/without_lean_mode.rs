//! A session as it would have gone if lean mode had been off.

use runecho_model::usable_context;
use runecho_session::spend::{Intervention, InterventionKind, PricedRequest, cache_lifetime};

use super::policy::{READ_AGAIN_REQUESTS, READ_AGAIN_TOKENS};
use super::thread::{self, Step, Thread};

/// What lean mode has done in one session.
#[derive(Debug)]
pub(super) struct Deeds<'a> {
    pub(super) compactions: Vec<LeanCompaction<'a>>,
    pub(super) has_lengthened_cache: bool,
}

/// A compaction that lean mode has caused.
#[derive(Debug)]
pub(super) struct LeanCompaction<'a> {
    pub(super) summary: &'a PricedRequest,
    pub(super) is_idle: bool,
    /// The position of the step that follows it.
    next_step: usize,
    /// The size at which the host would have compacted otherwise.
    usual_limit: u64,
}

impl<'a> Deeds<'a> {
    /// Finds the compactions among `requests` that follow an intervention. `recorded` is their main thread.
    pub(super) fn of(
        requests: &'a [PricedRequest],
        recorded: &Thread,
        interventions: &[Intervention],
    ) -> Self {
        let mut compactions = Vec::new();
        for summary in requests.iter().filter(|it| thread::is_compaction(it)) {
            let next_step = recorded.steps.partition_point(|step| step.at < summary.request.at);
            let last_step_at = recorded.steps[..next_step].last().map(|step| step.at);
            let is_between =
                |it: &&Intervention| Some(it.at) > last_step_at && it.at <= summary.request.at;
            for intervention in interventions.iter().rev().filter(is_between) {
                if let InterventionKind::Compaction { is_idle, usual_limit } = intervention.kind {
                    let usual_limit =
                        usual_limit.min(usable_context(&summary.request.charge.tariff.model));
                    compactions.push(LeanCompaction { summary, is_idle, next_step, usual_limit });
                    break;
                }
            }
        }
        let has_lengthened_cache =
            interventions.iter().any(|it| it.kind == InterventionKind::LongCache);
        Self { compactions, has_lengthened_cache }
    }

    /// Returns the `recorded` thread with all that lean mode has removed from its context put back.
    pub(super) fn undo(&self, recorded: &Thread) -> Thread {
        let largest_tokens =
            recorded.steps.iter().map(|step| step.context_tokens).max().unwrap_or(0);
        // The host would have compacted in the end, but not at a size that it was seen to pass.
        let hosts_limit =
            self.compactions.iter().map(|it| it.usual_limit.max(largest_tokens)).min();
        let mut steps: Vec<Step> = Vec::with_capacity(recorded.steps.len());
        let mut removed_tokens = 0;
        for (position, step) in recorded.steps.iter().enumerate() {
            let mut step = *step;
            if let Some(last) = steps.last()
                && self.compactions.iter().any(|it| it.next_step == position)
            {
                let kept_tokens = step.context_tokens + READ_AGAIN_TOKENS;
                removed_tokens = last.context_tokens.saturating_sub(kept_tokens);
                step.is_fresh_start = false;
                if step.at.duration_since(last.at) <= cache_lifetime(last.has_long_cache) {
                    step.cached_tokens = last.context_tokens;
                }
                let carried_tokens =
                    (step.context_tokens + removed_tokens).min(hosts_limit.unwrap_or(0));
                step.fixed_usd -= reading_again_usd(&step, carried_tokens);
            } else if step.is_fresh_start {
                removed_tokens = 0;
            } else if step.cached_tokens > step.starting_tokens {
                step.cached_tokens += removed_tokens;
            }
            step.context_tokens += removed_tokens;
            step.cached_tokens = step.cached_tokens.min(step.context_tokens);
            steps.push(step);
        }
        Thread {
            steps,
            hosts_limit,
            has_short_cache: self.has_lengthened_cache,
            ..Thread::default()
        }
    }
}

/// Returns the cost of the steps that read files again after a compaction, which would not have been taken without it.
fn reading_again_usd(step: &Step, carried_tokens: u64) -> f64 {
    (READ_AGAIN_REQUESTS * carried_tokens) as f64 * step.prices.read
        + READ_AGAIN_TOKENS as f64 * step.prices.write(step.has_long_cache)
}
