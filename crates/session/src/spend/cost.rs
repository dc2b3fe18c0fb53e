//! Turns metered usage into dollars, and says how far the result can be trusted.

use std::collections::BTreeMap;
use std::fmt;

use runecho_model::{PriceTable, Rates, Usage};
use serde::Serialize;

use super::Charge;
use super::meter::{Meter, Tally};

/// What one session has cost. What a fork began with is its origin's, and is left out.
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
    /// What the requests cost that a fork's transcript has copied. It is not part of the total.
    pub inherited_usd: f64,
    /// The part of the total that was spent today.
    #[serde(skip)]
    pub today_usd: f64,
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
        let mut cost = Cost::default();
        let mut models = BTreeMap::<_, ModelCost>::new();
        let mut subagents = BTreeMap::new();
        let (mut has_stated, mut has_summed, mut has_estimate) = (false, false, false);
        for Tally { group, charge } in &self.tallies {
            let rates = prices.rates(&charge.tariff);
            let usd = charge.cost_usd(&rates);
            if group.is_inherited {
                cost.inherited_usd += usd;
                continue;
            }
            cost.total_cost_usd += usd;
            cost.usage += charge.usage;
            if group.is_of_today {
                cost.today_usd += usd;
            }
            let model = models.entry(PriceTable::family(&charge.tariff.model)).or_default();
            model.cost_usd += usd;
            model.usage += charge.usage;
            if let Some(id) = &group.subagent {
                let subagent = subagents.entry(id).or_insert_with(|| self.subagent_at_no_cost(id));
                subagent.cost_usd += usd;
                subagent.usage += charge.usage;
                cost.split.subagents += usd;
            } else {
                cost.split.add_main_thread(charge, &rates);
            }
            if !charge.is_priced(&rates) {
                cost.unknown_models.push(charge.tariff.model.clone());
            }
            let is_stated = charge.usable_stated_usd(&rates).is_some();
            has_stated |= is_stated;
            has_summed |= !is_stated;
            has_estimate |= charge.is_estimate();
        }

        let named = |(model, it): (&str, _)| ModelCost { model: model.to_owned(), ..it };
        cost.by_model = models.into_iter().map(named).collect();
        cost.by_model.sort_by(|a, b| b.cost_usd.total_cmp(&a.cost_usd));
        cost.by_subagent = subagents.into_values().collect();
        cost.by_subagent.sort_by(|a, b| b.cost_usd.total_cmp(&a.cost_usd));
        cost.unknown_models.sort();
        cost.unknown_models.dedup();
        cost.caveats = caveats(has_estimate, &cost.unknown_models);
        cost.estimated = !cost.caveats.is_empty();
        cost.source = match (has_stated, has_summed) {
            (false, _) => CostSource::Transcript,
            (true, false) => CostSource::Host,
            (true, true) => CostSource::HostAndTranscript,
        };
        cost
    }

    fn subagent_at_no_cost(&self, id: &str) -> SubagentCost {
        let file = self.reader.subagent(id);
        SubagentCost {
            agent_id: id.to_owned(),
            agent_type: file.and_then(|it| it.agent_type.clone()),
            call_id: file.and_then(|it| it.call_id.clone()),
            cost_usd: 0.0,
            usage: Usage::default(),
        }
    }
}

impl CostSplit {
    fn add_main_thread(&mut self, charge: &Charge, rates: &Rates) {
        let Usage { cache_read_tokens, output_tokens, .. } = charge.usage;
        let carried = rates.cost_usd(Usage { cache_read_tokens, ..Usage::default() });
        let output = rates.cost_usd(Usage { output_tokens, ..Usage::default() });
        self.carried_context += carried;
        self.output += output;
        self.new_context += rates.cost_usd(charge.usage) - carried - output;
    }
}

fn caveats(has_compaction: bool, unknown_models: &[String]) -> Vec<String> {
    let mut caveats = Vec::new();
    if has_compaction {
        caveats.push("the transcript omits the usage of a compaction, so it is inferred from the context's size".to_owned());
    }
    for model in unknown_models {
        let model = runecho_privacy::excerpt(model, 100);
        caveats.push(format!(
            "`{model}` has no known price and is counted as Opus; set `prices.{model}.input` and `.output`"
        ));
    }
    caveats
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

/// Formats an amount that leaves out `unpriced_tokens`, so that they do not pass for free.
pub fn priced_dollars(usd: f64, unpriced_tokens: u64) -> String {
    match unpriced_tokens {
        0 => dollars(usd),
        _ if usd > 0.0 => format!("{} + unpriced", dollars(usd)),
        _ => "unpriced".to_owned(),
    }
}

pub fn tokens(count: u64) -> String {
    match count {
        ..1_000 => count.to_string(),
        1_000..999_500 => format!("{:.0}k", count as f64 / 1e3),
        999_500..999_950_000 => format!("{:.1}M", count as f64 / 1e6),
        _ => format!("{:.1}B", count as f64 / 1e9),
    }
}
