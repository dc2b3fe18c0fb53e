//! Why requests cost what they did, and what would make them cheaper.

use runecho_model::{PriceTable, Tariff, Tier, Usage};
use runecho_session::dollars;
use runecho_session::spend::PricedRequest;
use serde::Serialize;

/// The size from which a context counts as long.
const LONG_CONTEXT_TOKENS: u64 = 100_000;

/// A part of the cost that has one reason.
#[derive(Debug, Serialize)]
pub struct Cause {
    #[serde(rename = "cause")]
    pub kind: CauseKind,
    pub description: &'static str,
    pub cost_usd: f64,
    /// What would reduce it.
    pub remedy: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum CauseKind {
    /// Reading the part of the context beyond 100k tokens from the cache.
    LongContext,
    /// What writing the cache again cost beyond reading it.
    CacheRewrite,
    /// Sending what the first request had already, then and in every later request.
    StartingContext,
    /// Sending large tool results, when they came in and in every later request.
    LargeReads,
    /// The whole cost of subagents on Opus or a dearer model.
    DearSubagents,
}

/// The amount of each cause so far.
#[derive(Debug, Default)]
pub(super) struct CauseTally {
    /// The amounts in USD, in the order of [`CauseKind::ALL`].
    amounts: [f64; 5],
    /// What the dear subagents' tokens would have cost on Sonnet.
    subagents_on_sonnet_usd: f64,
}

impl CauseKind {
    const ALL: [Self; 5] = [
        Self::LongContext,
        Self::CacheRewrite,
        Self::StartingContext,
        Self::LargeReads,
        Self::DearSubagents,
    ];

    fn description(self) -> &'static str {
        match self {
            Self::LongContext => "Context carried above 100k tokens",
            Self::CacheRewrite => "Cache rewritten after a pause",
            Self::StartingContext => "The starting context, in every request",
            Self::LargeReads => "Large reads, in every later request",
            Self::DearSubagents => "Subagents on a dear model",
        }
    }
}

impl CauseTally {
    pub(super) fn add(&mut self, priced: &PricedRequest, prices: PriceTable<'_>) {
        let Some(cost_usd) = priced.cost_usd() else { return };
        let (charge, carried) = (&priced.request.charge, priced.request.carried);
        if priced.request.agent_type.is_some() && Tier::of(&charge.tariff.model) >= Some(Tier::Opus)
        {
            self.amounts[CauseKind::DearSubagents as usize] += cost_usd;
            let sonnet = Tariff::standard(Tier::Sonnet.newest(), charge.usage);
            self.subagents_on_sonnet_usd += prices.cost_usd(&sonnet, charge.usage);
        }
        let list_usd = priced.rates.cost_usd(charge.usage);
        if carried.total == 0 || list_usd <= 0.0 {
            return;
        }

        // The cache holds the start of the context. The rest is sent anew, at a higher price.
        let cached = charge.usage.cache_read_tokens.min(carried.total);
        let anew =
            Usage { output_tokens: 0, cache_read_tokens: 0, web_searches: 0, ..charge.usage };
        let read_usd = priced.rates.cost_usd(Usage { cache_read_tokens: 1, ..Usage::default() });
        let anew_usd = priced.rates.cost_usd(anew) / anew.prompt_tokens().max(1) as f64;
        let usd = |read: u64, anew: u64| read as f64 * read_usd + anew as f64 * anew_usd;
        for (kind, amount) in [
            (CauseKind::LongContext, usd(cached.saturating_sub(LONG_CONTEXT_TOKENS), 0)),
            (CauseKind::CacheRewrite, usd(0, carried.rewritten) - usd(carried.rewritten, 0)),
            (
                CauseKind::StartingContext,
                usd(carried.starting.min(cached), carried.starting.saturating_sub(cached)),
            ),
            (CauseKind::LargeReads, usd(carried.earlier_reads, carried.new_read)),
        ] {
            // The host may have stated another price than the list's.
            self.amounts[kind as usize] += amount.max(0.0) * cost_usd / list_usd;
        }
    }

    /// Returns the causes that have cost anything, the dearest first.
    pub(super) fn finish(self) -> Vec<Cause> {
        let cause = |(kind, cost_usd): (CauseKind, f64)| Cause {
            kind,
            description: kind.description(),
            cost_usd,
            remedy: self.remedy(kind),
        };
        let all = CauseKind::ALL.into_iter().zip(self.amounts).map(cause);
        let mut causes: Vec<_> = all.filter(|cause| cause.cost_usd > 0.0).collect();
        causes.sort_by(|a, b| b.cost_usd.total_cmp(&a.cost_usd));
        causes
    }

    fn remedy(&self, kind: CauseKind) -> String {
        match kind {
            CauseKind::LongContext => "Run /compact at a break, or start a fresh session for the next job. `ai-session savings` shows what lean mode would save.".into(),
            CauseKind::CacheRewrite => "Run /compact before a long break, or start a fresh session after it.".into(),
            CauseKind::StartingContext => "Shorten your instruction files, and turn off the MCP servers and skills that you do not use.".into(),
            CauseKind::LargeReads => "Point the agent at the lines that matter, or have a subagent read long files and logs.".into(),
            CauseKind::DearSubagents => format!(
                "Name a cheaper `model` in their definitions. On Sonnet the same tokens cost {}.",
                dollars(self.subagents_on_sonnet_usd)
            ),
        }
    }
}
