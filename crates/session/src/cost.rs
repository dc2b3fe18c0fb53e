//! Turns metered usage into dollars, and says how far the result can be trusted.

use std::collections::BTreeMap;
use std::fmt;

use runecho_model::{PriceTable, Pricing, Usage};
use runecho_workspace::text::counted;
use serde::Serialize;

use crate::meter::{Meter, Tally};

#[derive(Debug, Clone, Default, Serialize)]
pub struct Cost {
    pub total_cost_usd: f64,
    pub estimated: bool,
    /// Why it is an estimate.
    pub caveats: Vec<String>,
    pub source: CostSource,
    pub unknown_models: Vec<String>,
    pub usage: Usage,
    /// Dearest first. Subagents are included.
    pub by_model: Vec<ModelCost>,
    pub by_subagent: Vec<SubagentCost>,
    /// The part that was spent before a fork, or on a day before the hooks first saw the session.
    #[serde(skip)]
    pub inherited_usd: f64,
    #[serde(skip)]
    pub split: CostSplit,
}

/// What the money in a transcript went on, in USD.
#[derive(Debug, Clone, Copy, Default)]
pub struct CostSplit {
    /// Reading the main thread's context from the cache, again at each request.
    pub carried_context: f64,
    /// Sending the main thread's context for the first time, or again once the cache has lost it.
    pub new_context: f64,
    pub output: f64,
    pub subagents: f64,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum CostSource {
    #[default]
    Transcript,
    Host,
    HostAndTranscript,
}

#[derive(Debug, Clone, Default, Serialize)]
pub struct ModelCost {
    pub model: String,
    pub cost_usd: f64,
    pub usage: Usage,
}

#[derive(Debug, Clone, Serialize)]
pub struct SubagentCost {
    pub agent_id: String,
    pub agent_type: Option<String>,
    /// The tool call that started it.
    #[serde(skip)]
    pub call_id: Option<String>,
    pub cost_usd: f64,
    pub usage: Usage,
}

impl Meter {
    pub fn cost(&self, prices: PriceTable<'_>) -> Cost {
        let mut models = BTreeMap::<String, ModelCost>::new();
        let mut add = |model: &str, cost_usd, usage| {
            let total = models.entry(PriceTable::family(model).to_owned()).or_default();
            total.cost_usd += cost_usd;
            total.usage += usage;
        };
        let is_custom = |model: &str| prices.overrules_host(model);
        let mut total_cost_usd = self.statement.as_ref().map_or(0.0, |it| it.total_usd);
        for stated in self.statement.iter().flat_map(|statement| &statement.models) {
            if is_custom(&stated.model) {
                total_cost_usd -= stated.cost_usd;
            } else {
                add(&stated.model, stated.cost_usd, stated.usage);
            }
        }
        let trusts_host = self.statement.as_ref().is_some_and(|statement| {
            statement.models.is_empty() || statement.models.iter().any(|it| !is_custom(&it.model))
        });

        let mut adds_own = false;
        let mut compactions = 0;
        for thread in self.threads() {
            let custom = thread.all.by_tariff.iter().filter(|(tariff, _)| is_custom(&tariff.model));
            let rest =
                thread.unstated.by_tariff.iter().filter(|(tariff, _)| !is_custom(&tariff.model));
            compactions +=
                if custom.clone().count() > 0 { &thread.all } else { &thread.unstated }.compactions;
            for (tariff, usage) in custom.chain(rest) {
                let cost_usd = prices.cost_usd(tariff, *usage);
                add(&tariff.model, cost_usd, *usage);
                total_cost_usd += cost_usd;
                adds_own = true;
            }
        }

        let mut by_model: Vec<_> =
            models.into_iter().map(|(model, it)| ModelCost { model, ..it }).collect();
        by_model.sort_by(|a, b| b.cost_usd.total_cmp(&a.cost_usd));
        let unknown_models = self.unknown_models(prices);
        let caveats = caveats(compactions, &unknown_models);
        Cost {
            total_cost_usd: total_cost_usd.max(0.0),
            estimated: !caveats.is_empty(),
            caveats,
            source: match (trusts_host, adds_own) {
                (false, _) => CostSource::Transcript,
                (true, false) => CostSource::Host,
                (true, true) => CostSource::HostAndTranscript,
            },
            unknown_models,
            usage: by_model.iter().map(|model| model.usage).sum(),
            by_model,
            by_subagent: self.subagent_costs(prices),
            inherited_usd: self.threads().map(|thread| thread.inherited.cost_usd(prices)).sum(),
            split: self.split(prices),
        }
    }

    fn split(&self, prices: PriceTable<'_>) -> CostSplit {
        let subagents = self.subagents.values().map(|thread| thread.all.cost_usd(prices)).sum();
        let mut split = CostSplit { subagents, ..CostSplit::default() };
        for (tariff, usage) in &self.main.all.by_tariff {
            let Usage { cache_read_tokens, output_tokens, .. } = *usage;
            let carried = prices.cost_usd(tariff, Usage { cache_read_tokens, ..Usage::default() });
            let output = prices.cost_usd(tariff, Usage { output_tokens, ..Usage::default() });
            split.carried_context += carried;
            split.output += output;
            split.new_context += prices.cost_usd(tariff, *usage) - carried - output;
        }
        split
    }

    /// The models that neither we nor, where its statement covers them, the host can price.
    fn unknown_models(&self, prices: PriceTable<'_>) -> Vec<String> {
        let guessed_by_host = self.statement.iter().filter(|statement| statement.has_unknown_model);
        let stated = guessed_by_host.flat_map(|statement| &statement.models).map(|it| &it.model);
        let unstated =
            self.threads().flat_map(|thread| &thread.unstated.by_tariff).map(|it| &it.0.model);
        let mut unknown: Vec<_> = stated
            .chain(unstated)
            .filter(|model| prices.pricing(model) == Pricing::Unknown)
            .cloned()
            .collect();
        unknown.sort();
        unknown.dedup();
        unknown
    }

    fn subagent_costs(&self, prices: PriceTable<'_>) -> Vec<SubagentCost> {
        let costs = self.subagents.iter().map(|(id, thread)| SubagentCost {
            agent_id: id.clone(),
            agent_type: thread.agent_type.clone(),
            call_id: thread.call_id.clone(),
            cost_usd: thread.all.cost_usd(prices),
            usage: thread.all.by_tariff.iter().map(|(_, usage)| *usage).sum(),
        });
        let mut costs: Vec<_> = costs.collect();
        costs.sort_by(|a, b| b.cost_usd.total_cmp(&a.cost_usd));
        costs
    }
}

impl Tally {
    fn cost_usd(&self, prices: PriceTable<'_>) -> f64 {
        self.by_tariff
            .iter()
            .fold(0.0, |sum, (tariff, usage)| sum + prices.cost_usd(tariff, *usage))
    }
}

fn caveats(compactions: u32, unknown_models: &[String]) -> Vec<String> {
    let compactions = (compactions > 0).then(|| {
        let compactions = counted(compactions as usize, "compaction");
        format!("the transcript omits the usage of {compactions}, so it is inferred from the context's size")
    });
    let models = unknown_models.iter().map(|model| {
        let model = runecho_privacy::excerpt(model, 100);
        format!("`{model}` has no known price and is counted as Opus; set `prices.{model}.input` and `.output`")
    });
    compactions.into_iter().chain(models).collect()
}

impl Cost {
    pub fn subagent_of(&self, call_id: &str) -> Option<&SubagentCost> {
        self.by_subagent.iter().find(|agent| agent.call_id.as_deref() == Some(call_id))
    }
}

/// The total, marked if it is an estimate.
impl fmt::Display for Cost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let total = dollars(self.total_cost_usd);
        if self.estimated { write!(f, "~{total} (estimate)") } else { f.write_str(&total) }
    }
}

/// Formats an amount in cents, or finer where cents would show nothing.
pub fn dollars(usd: f64) -> String {
    if usd > 0.0 && usd < 0.01 { format!("${usd:.4}") } else { format!("${usd:.2}") }
}

pub fn tokens(count: u64) -> String {
    match count {
        ..1_000 => count.to_string(),
        1_000..999_500 => format!("{:.0}k", count as f64 / 1e3),
        _ => format!("{:.1}M", count as f64 / 1e6),
    }
}
