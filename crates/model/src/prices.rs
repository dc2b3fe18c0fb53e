//! The one price table: the providers' list prices, under the user's own.

use std::collections::BTreeMap;

use crate::{Amount, PriceSettings, Tariff, Usage};

const US_ONLY_MULTIPLIER: f64 = 1.1;
/// The part of a long prompt's surcharge that a GPT model puts on its output too.
const GPT_OUTPUT_SURCHARGE_SHARE: f64 = 0.5;
const WEB_SEARCH_USD: f64 = 0.01;

/// The host prices an id that it does not know like this one.
const STAND_IN: &str = "claude-opus-5-6";

/// Model; input, output and cache read in USD per million tokens; fast and long-prompt multipliers.
#[rustfmt::skip]
const BUILT_IN: &[(&str, [f64; 5])] = &[
    ("claude-mythos-5-2", [ 8.0,  40.0, 0.20, 2.0, 1.0]),
    ("claude-mythos-5-1", [10.0,  50.0, 0.25, 1.0, 1.0]),
    ("claude-mythos-5",   [10.0,  50.0, 1.00, 1.0, 1.0]),
    ("claude-mythos-preview", [25.0, 125.0, 2.50, 1.0, 1.0]),
    ("claude-fable-5-2",  [ 8.0,  40.0, 0.20, 2.0, 1.0]),
    ("claude-fable-5-1",  [10.0,  50.0, 0.25, 1.0, 1.0]),
    ("claude-fable-5",    [10.0,  50.0, 1.00, 1.0, 1.0]),
    ("claude-opus-5-6",   [ 4.0,  20.0, 0.20, 2.0, 1.0]),
    ("claude-opus-5-5",   [ 4.0,  20.0, 0.20, 2.0, 1.0]),
    ("claude-opus-5",     [ 5.0,  25.0, 0.50, 2.0, 1.0]),
    ("claude-opus-4-8",   [ 5.0,  25.0, 0.50, 2.0, 1.0]),
    ("claude-opus-4-7",   [ 5.0,  25.0, 0.50, 6.0, 1.0]),
    ("claude-opus-4-6",   [ 5.0,  25.0, 0.50, 6.0, 1.0]),
    ("claude-opus-4-5",   [ 5.0,  25.0, 0.50, 1.0, 1.0]),
    ("claude-opus-4-1",   [15.0,  75.0, 1.50, 1.0, 1.0]),
    ("claude-opus-4",     [15.0,  75.0, 1.50, 1.0, 1.0]),
    ("claude-3-opus",     [15.0,  75.0, 1.50, 1.0, 1.0]),
    ("claude-sonnet-5-6", [ 2.0,  10.0, 0.10, 1.0, 1.0]),
    ("claude-sonnet-5-5", [ 2.0,  10.0, 0.10, 1.0, 1.0]),
    ("claude-sonnet-5",   [ 2.0,  10.0, 0.20, 1.0, 1.0]),
    ("claude-sonnet-4-6", [ 3.0,  15.0, 0.30, 1.0, 1.0]),
    ("claude-sonnet-4-5", [ 3.0,  15.0, 0.30, 1.0, 1.0]),
    ("claude-sonnet-4",   [ 3.0,  15.0, 0.30, 1.0, 1.0]),
    ("claude-3-7-sonnet", [ 3.0,  15.0, 0.30, 1.0, 1.0]),
    ("claude-3-5-sonnet", [ 3.0,  15.0, 0.30, 1.0, 1.0]),
    ("claude-3-sonnet",   [ 3.0,  15.0, 0.30, 1.0, 1.0]),
    ("claude-haiku-5-5",  [ 0.10,  0.5, 0.01, 1.0, 5.0]),
    ("claude-haiku-4-5",  [ 1.0,   5.0, 0.10, 1.0, 1.0]),
    ("claude-3-5-haiku",  [ 0.80,  4.0, 0.08, 1.0, 1.0]),
    ("claude-3-haiku",    [ 0.25,  1.25, 0.03, 1.0, 1.0]),
    ("gpt-6-3-astra",     [ 8.0,  40.0, 0.4,  2.0, 2.0]),
    ("gpt-6-2-astra",     [ 8.0,  40.0, 0.4,  2.0, 2.0]),
    ("gpt-6-astra",       [10.0,  50.0, 1.0,  2.0, 2.0]),
    ("gpt-6-2-sol",       [ 2.0,  10.0, 0.1,  2.0, 2.0]),
    ("gpt-6-1-sol",       [ 2.0,  10.0, 0.1,  2.0, 2.0]),
    ("gpt-6-sol",         [ 2.0,  10.0, 0.2,  2.0, 2.0]),
    ("gpt-6-1-terra",     [ 1.0,   5.0, 0.05, 2.0, 2.0]),
    ("gpt-6-luna",        [ 0.1,   0.5, 0.01, 2.0, 2.0]),
    ("gpt-5-6-sol",       [ 5.0,  30.0, 0.5,  2.0, 2.0]),
    ("gpt-5-6-terra",     [ 2.0,  12.0, 0.2,  2.0, 2.0]),
    ("gpt-5-6-luna",      [ 0.2,   1.2, 0.02, 2.0, 2.0]),
    ("gpt-5-6",           [ 5.0,  30.0, 0.5,  2.0, 2.0]),
    ("gpt-5-5",           [ 5.0,  30.0, 0.5,  2.5, 2.0]),
    ("gpt-5-4",           [ 2.5,  15.0, 0.25, 2.0, 2.0]),
    ("gpt-5-4-mini",      [0.75,   4.5, 0.075, 2.0, 1.0]),
    ("gpt-5-4-nano",      [ 0.2,  1.25, 0.02, 1.0, 1.0]),
    ("gpt-5-3-codex",     [1.75,  14.0, 0.175, 2.0, 1.0]),
    ("gpt-5-2",           [1.75,  14.0, 0.175, 2.0, 1.0]),
    ("gpt-5-2-codex",     [1.75,  14.0, 0.175, 2.0, 1.0]),
    ("gpt-5-1",           [1.25,  10.0, 0.125, 2.0, 1.0]),
    ("gpt-5-1-codex",     [1.25,  10.0, 0.125, 2.0, 1.0]),
    ("gpt-5-1-codex-max", [1.25,  10.0, 0.125, 2.0, 1.0]),
    ("gpt-5-1-codex-mini", [0.25,   2.0, 0.025, 2.0, 1.0]),
    ("gpt-5",             [1.25,  10.0, 0.125, 2.0, 1.0]),
    ("gpt-5-codex",       [1.25,  10.0, 0.125, 2.0, 1.0]),
    ("gpt-5-mini",        [0.25,   2.0, 0.025, 1.8, 1.0]),
];

/// The models in the table that Claude Code 2.1.358 prices as [`STAND_IN`].
const UNKNOWN_TO_HOST: [&str; 4] =
    ["claude-mythos-preview", "claude-3-opus", "claude-3-sonnet", "claude-3-haiku"];

#[derive(Debug, Clone, Copy)]
pub struct PriceTable<'a> {
    custom: &'a BTreeMap<String, PriceSettings>,
}

/// The source of a model's price.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Pricing {
    BuiltIn,
    Custom,
    /// A stand-in price is used, and whoever shows the result must say so.
    Unknown,
}

/// The prices of one tariff, looked up once.
#[derive(Debug, Clone, Copy)]
pub struct Rates {
    pub pricing: Pricing,
    /// Whether these prices replace the host's own account of what a request cost.
    pub overrule_host: bool,
    /// USD per million tokens, in the order of [`Usage::counts`].
    per_million: [f64; 5],
    multiplier: f64,
}

impl Rates {
    pub fn cost_usd(&self, usage: Usage) -> f64 {
        let counts = usage.counts().into_iter().zip(self.per_million);
        let tokens: f64 = counts.map(|(count, price)| count as f64 * price).sum();
        tokens / 1e6 * self.multiplier + usage.web_searches as f64 * WEB_SEARCH_USD
    }

    /// Returns the price of one token of each kind, in the order of [`Usage::counts`].
    pub fn per_token(&self) -> [f64; 5] {
        self.per_million.map(|usd| usd / 1e6 * self.multiplier)
    }
}

impl<'a> PriceTable<'a> {
    /// The provider's list prices alone.
    pub const BUILT_IN: PriceTable<'static> = PriceTable { custom: &BTreeMap::new() };

    pub fn new(custom: &'a BTreeMap<String, PriceSettings>) -> Self {
        Self { custom }
    }

    pub fn pricing(self, model: &str) -> Pricing {
        match (self.custom(model), built_in(model)) {
            (Some(_), Some(_)) => Pricing::Custom,
            (Some(price), None) if price.input.and(price.output).is_some() => Pricing::Custom,
            (None, Some(_)) => Pricing::BuiltIn,
            _ => Pricing::Unknown,
        }
    }

    pub fn cost_usd(self, tariff: &Tariff, usage: Usage) -> f64 {
        self.rates(tariff).cost_usd(usage)
    }

    pub fn rates(self, tariff: &Tariff) -> Rates {
        let pricing = self.pricing(&tariff.model);
        let custom = self.custom(&tariff.model).cloned().unwrap_or_default();
        let or = |custom: Option<Amount>, default| custom.map_or(default, |amount| amount.0);
        let [input, output, cache_read, fast, long_prompt] = match built_in(&tariff.model) {
            Some(price) => price,
            None if pricing == Pricing::Custom => {
                [0.0, 0.0, or(custom.input, 0.0) / 10.0, 1.0, 1.0]
            }
            None => built_in(STAND_IN).expect("the stand-in is in the table"),
        };
        let input = or(custom.input, input);
        let long_prompt = or(custom.long_prompt_multiplier, long_prompt);
        let mut output = or(custom.output, output);
        if tariff.is_long_prompt && is_gpt(&tariff.model) && long_prompt > 1.0 {
            output *= (1.0 + (long_prompt - 1.0) * GPT_OUTPUT_SURCHARGE_SHARE) / long_prompt;
        }
        let per_million = [
            input,
            output,
            or(custom.cache_read, cache_read),
            or(custom.cache_write_5m, input * 1.25),
            or(custom.cache_write_1h, input * 2.0),
        ];
        let multipliers = [
            (tariff.is_fast, or(custom.fast_multiplier, fast)),
            (tariff.is_long_prompt, long_prompt),
            (tariff.is_us_only, US_ONLY_MULTIPLIER),
        ];
        Rates {
            pricing,
            overrule_host: pricing == Pricing::Custom
                || UNKNOWN_TO_HOST.contains(&Self::family(&tariff.model)),
            per_million,
            multiplier: multipliers.iter().filter(|(on, _)| *on).map(|(_, by)| by).product(),
        }
    }

    /// A model's id without its date, region, provider or window: the name that it is priced by.
    pub fn family(model: &str) -> &str {
        if let Some(start) = model.find("gpt-") {
            // A date is written as `-2026-03-05`.
            return model[start..].split("-20").next().unwrap_or(model);
        }
        let Some(start) = model.find("claude-") else { return model };
        let id = model[start..].split(['[', '@', ':']).next().unwrap_or(model);
        let is_suffix = |part: &str| {
            let is_date = part.len() == 8 && part.bytes().all(|byte| byte.is_ascii_digit());
            is_date || matches!(part, "0" | "v1" | "v2" | "latest")
        };
        let mut id = id;
        while let Some((rest, _)) = id.rsplit_once('-').filter(|(_, last)| is_suffix(last)) {
            id = rest;
        }
        id
    }

    fn custom(self, model: &str) -> Option<&'a PriceSettings> {
        let family = Self::family(model);
        let same_family = || self.custom.iter().find(|(id, _)| Self::family(id) == family);
        self.custom.get(model).or_else(|| Some(same_family()?.1))
    }
}

/// Returns whether `model` is of the GPT family.
pub(crate) fn is_gpt(model: &str) -> bool {
    model.contains("gpt-")
}

fn built_in(model: &str) -> Option<[f64; 5]> {
    let family = PriceTable::family(model);
    // Gateways write a version as `4.5`.
    let family = family.replace('.', "-");
    BUILT_IN.iter().find(|(id, _)| *id == family).map(|(_, price)| *price)
}

#[cfg(test)]
mod tests {
    use serde::Deserialize;
    use serde_json::{Value, json};

    use super::*;
    use crate::ApiUsage;

    #[track_caller]
    fn check(custom: &Value, model: &str, usage: &Value, expected: (f64, Pricing)) {
        let custom = Deserialize::deserialize(custom).unwrap();
        let table = PriceTable::new(&custom);
        let (tariff, usage) = ApiUsage::deserialize(usage).unwrap().billed_as(model);
        let cost = table.cost_usd(&tariff, usage);
        assert!((cost - expected.0).abs() < 1e-9, "{cost}");
        assert_eq!(table.pricing(model), expected.1);
    }

    #[test]
    fn dated_and_provider_ids_find_their_family() {
        let usage = json!({"output_tokens": 1_000_000});
        for model in [
            "claude-sonnet-4-5-20250929",
            "us.anthropic.claude-sonnet-4-5-20250929-v1:0",
            "claude-sonnet-4-5@20250929",
            "claude-sonnet-4-6[1m]",
        ] {
            check(&json!({}), model, &usage, (15.0, Pricing::BuiltIn));
        }
        check(&json!({}), "claude-sonnet-5-9", &usage, (20.0, Pricing::Unknown));
    }

    #[test]
    fn a_long_prompt_starts_above_the_threshold() {
        let haiku = |tokens: u64, cost| {
            let usage = json!({"input_tokens": tokens});
            check(&json!({}), "claude-haiku-5-5", &usage, (cost, Pricing::BuiltIn));
        };
        haiku(100_000, 0.01);
        haiku(200_000, 0.10);
    }

    #[test]
    fn a_long_gpt_prompt_doubles_the_input_and_adds_half_to_the_output() {
        let gpt = |model, tokens: u64, cost| {
            let usage = json!({"input_tokens": tokens, "output_tokens": 100_000});
            check(&json!({}), model, &usage, (cost, Pricing::BuiltIn));
        };
        gpt("gpt-5.4", 272_000, 0.68 + 1.5);
        gpt("openai/gpt-5.4-2026-03-05", 300_000, 1.5 + 2.25);
        gpt("gpt-5.3-codex", 300_000, 0.525 + 1.4);
    }

    #[test]
    fn custom_prices_fill_in_from_what_is_known() {
        let usage = json!({"cache_creation_input_tokens": 1_000_000, "output_tokens": 1_000_000});
        let cheaper = json!({"claude-opus-5-6": {"input": 2}});
        check(&cheaper, "claude-opus-5-6", &usage, (22.5, Pricing::Custom));
        let local = json!({"llama": {"input": 0, "output": 0}});
        check(&local, "llama", &usage, (0.0, Pricing::Custom));
        let partial = json!({"llama": {"input": 0}});
        check(&partial, "llama", &usage, (20.0, Pricing::Unknown));
    }
}
