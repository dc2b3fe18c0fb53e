//! Which of a provider's models stands for haiku, sonnet and opus.

use std::collections::BTreeMap;

use runecho_model::Tier;
use runecho_workspace::config::ProviderModels;
use runecho_workspace::glob::NamePattern;
use serde::{Deserialize, Serialize};

use super::version::Version;

const TIERS: [Tier; 3] = [Tier::Haiku, Tier::Sonnet, Tier::Opus];
/// The built-in models of each tier. They are tried after the user's own, for any provider, since many
/// resell these families.
const BUILT_IN: [&[&str]; 3] = [
    &["*claude*haiku*", "gpt-*-mini", "gemini-*-flash"],
    &["*claude*sonnet*", "gpt-?.?", "gpt-?", "gemini-*-pro"],
    &["*claude*opus*", "gpt-?.?", "gpt-?", "gemini-*-pro"],
];
/// The most that opencode 1 keeps free for a reply.
const MAX_REPLY_TOKENS: u64 = 32_000;
const INPUT_MARGIN_TOKENS: u64 = 20_000;
/// The share of the window that opencode 2 keeps free.
const FREE_PERCENT: u64 = 15;
/// The least that opencode 2 keeps free, in a window of twice this size or more.
const MIN_FREE_TOKENS: u64 = 16_000;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct ModelName {
    #[serde(rename = "providerID")]
    provider: String,
    #[serde(rename = "modelID")]
    pub(super) id: String,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(super) struct Model {
    id: String,
    limit: Limit,
    release_date: Option<String>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct Limit {
    context: u64,
    input: Option<u64>,
    output: u64,
}

impl Limit {
    fn usable_in_version_1(&self) -> u64 {
        let reply =
            if self.output == 0 { MAX_REPLY_TOKENS } else { self.output.min(MAX_REPLY_TOKENS) };
        match self.input {
            Some(input) => input.saturating_sub(reply.min(INPUT_MARGIN_TOKENS)),
            None => self.context.saturating_sub(reply),
        }
    }

    fn usable_in_version_2(&self) -> u64 {
        let known = [self.context, self.input.unwrap_or(0)].into_iter().filter(|it| *it > 0);
        let window = known.min().unwrap_or(0);
        let least_free = if window >= 2 * MIN_FREE_TOKENS { MIN_FREE_TOKENS } else { 0 };
        window - least_free.max(window.saturating_mul(FREE_PERCENT) / 100)
    }
}

/// Work never moves to another provider than the user chose.
pub(super) struct Models<'a> {
    pub(super) version: Version,
    pub(super) chosen: &'a ModelName,
    pub(super) offered: &'a [Model],
    pub(super) table: &'a BTreeMap<String, ProviderModels>,
}

impl Models<'_> {
    /// The dearest that it stands for.
    pub(super) fn tier_of(&self, id: &str) -> Option<Tier> {
        let is_among =
            |patterns: Vec<&str>| patterns.into_iter().any(|it| NamePattern::new(it).matches(id));
        let by = |patterns: &dyn Fn(Tier) -> bool| TIERS.into_iter().rfind(|tier| patterns(*tier));
        by(&|tier| is_among(self.own(tier)))
            .or(Tier::of(id))
            .or_else(|| by(&|tier| is_among(built_in(tier).to_vec())))
    }

    /// The first of the tier's list that is on offer or, with none, of the next dearer tier's.
    pub(super) fn for_tier(&self, wanted: Tier) -> Option<ModelName> {
        let newest = |pattern| {
            let pattern = NamePattern::new(pattern);
            self.offered
                .iter()
                .filter(|it| pattern.matches(&it.id))
                .max_by_key(|it| (&it.release_date, &it.id))
        };
        let ceiling = self.tier_of(&self.chosen.id);
        let mut tiers = TIERS
            .into_iter()
            .filter(|tier| *tier == wanted || *tier > wanted && Some(*tier) < ceiling);
        let found = tiers.find_map(|tier| {
            // A reseller has several families, and the user has chosen one.
            let is_kin = |pattern: &&str| {
                self.chosen.id.contains(
                    pattern.trim_start_matches('*').split(['-', '*']).next().unwrap_or(pattern),
                )
            };
            self.own(tier)
                .into_iter()
                .chain(built_in(tier).iter().copied().filter(is_kin))
                .find_map(newest)
        })?;
        Some(ModelName { id: found.id.clone(), ..self.chosen.clone() })
    }

    /// The size of context at which opencode compacts a session on this model.
    pub(super) fn compacts_at(&self, id: &str) -> Option<u64> {
        let limit = &self.offered.iter().find(|it| it.id == id)?.limit;
        let usable = match self.version {
            Version::One => limit.usable_in_version_1(),
            Version::Two => limit.usable_in_version_2(),
        };
        if usable > 0 { Some(usable) } else { None }
    }

    fn own(&self, tier: Tier) -> Vec<&str> {
        let lists = self.table.get(&self.chosen.provider).map(|it| match tier {
            Tier::Haiku => &it.haiku,
            Tier::Sonnet => &it.sonnet,
            Tier::Opus | Tier::Fable => &it.opus,
        });
        lists.into_iter().flatten().map(String::as_str).collect()
    }
}

fn built_in(tier: Tier) -> &'static [&'static str] {
    BUILT_IN[(tier as usize).min(BUILT_IN.len() - 1)]
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pick(chosen: &str, offered: &[&str], own_haiku: &[&str], wanted: Tier) -> Option<String> {
        let offered: Vec<_> =
            offered.iter().map(|id| Model { id: (*id).to_owned(), ..Model::default() }).collect();
        let own = ProviderModels {
            haiku: own_haiku.iter().map(|it| (*it).to_owned()).collect(),
            ..ProviderModels::default()
        };
        let chosen = &ModelName { provider: "p".to_owned(), id: chosen.to_owned() };
        Models {
            version: Version::One,
            chosen,
            offered: &offered,
            table: &[("p".to_owned(), own)].into(),
        }
        .for_tier(wanted)
        .map(|it| it.id)
    }

    #[test]
    fn a_tier_falls_back_along_its_list_and_then_upwards_but_stays_below_the_chosen_model() {
        let claude = [
            "claude-haiku-4-5",
            "claude-haiku-5-5",
            "claude-sonnet-5-6",
            "claude-opus-5-6",
            "tiny",
            "gpt-5-mini",
        ];
        assert_eq!(pick("claude-opus-5-6", &claude, &[], Tier::Haiku).unwrap(), "claude-haiku-5-5");
        assert_eq!(
            pick("claude-opus-5-6", &claude, &["gone", "tiny"], Tier::Haiku).unwrap(),
            "tiny"
        );
        assert_eq!(
            pick("claude-opus-5-6", &claude[2..], &[], Tier::Haiku).unwrap(),
            "claude-sonnet-5-6"
        );
        assert_eq!(pick("claude-sonnet-5-6", &claude[2..], &[], Tier::Haiku), None);
        assert_eq!(pick("gpt-5", &claude, &[], Tier::Haiku).unwrap(), "gpt-5-mini");
        assert_eq!(pick("local", &claude, &[], Tier::Haiku), None);
    }
}
