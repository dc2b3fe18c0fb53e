//! The families of models, cheapest first.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::PriceTable;
use crate::prices::is_gpt;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Tier {
    #[serde(alias = "Haiku")]
    Haiku,
    #[serde(alias = "Sonnet")]
    Sonnet,
    #[serde(alias = "Opus")]
    Opus,
    #[serde(alias = "Fable")]
    Fable,
}

impl Tier {
    /// Returns the tier of an alias or a full id. A gateway's own names have none.
    pub fn of(model: &str) -> Option<Self> {
        if !is_gpt(model) {
            return Self::all_in(model).next();
        }
        match PriceTable::family(model).rsplit('-').next()? {
            "luna" => Some(Self::Haiku),
            "terra" | "sol" => Some(Self::Sonnet),
            "astra" => Some(Self::Opus),
            _ => None,
        }
    }

    pub fn only_one_in(text: &str) -> Option<Self> {
        let mut tiers = Self::all_in(text);
        match (tiers.next(), tiers.next()) {
            (only, None) => only,
            _ => None,
        }
    }

    fn all_in(text: &str) -> impl Iterator<Item = Self> {
        let text = text.to_ascii_lowercase();
        [Self::Haiku, Self::Sonnet, Self::Opus, Self::Fable]
            .into_iter()
            .filter(move |tier| text.contains(tier.alias()))
    }

    /// The id for an alias. Anything else is one already.
    pub fn full_id(model: &str) -> String {
        Self::of(model)
            .filter(|tier| tier.alias() == model)
            .map_or(model, |tier| tier.newest())
            .to_owned()
    }

    pub fn alias(self) -> &'static str {
        match self {
            Self::Haiku => "haiku",
            Self::Sonnet => "sonnet",
            Self::Opus => "opus",
            Self::Fable => "fable",
        }
    }

    /// What Claude Code 2.1.358 means by the alias.
    pub fn newest(self) -> &'static str {
        match self {
            Self::Haiku => "claude-haiku-5-5",
            Self::Sonnet => "claude-sonnet-5-6",
            Self::Opus => "claude-opus-5-6",
            Self::Fable => "claude-fable-5-2",
        }
    }
}

impl fmt::Display for Tier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.alias())
    }
}

/// The tokens at which the host would compact a session on `model`. Where the window is in doubt,
/// it is taken for the small one.
pub fn usable_context(model: &str) -> u64 {
    if is_gpt(model) {
        return 244_800;
    }
    let generation = PriceTable::family(model).split('-').find_map(|part| part.parse().ok());
    if model.contains("claude-") && generation.is_some_and(|it: u32| it >= 5) {
        367_000
    } else {
        167_000
    }
}
