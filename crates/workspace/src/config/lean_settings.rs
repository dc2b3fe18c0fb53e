//! The settings for lean mode.

use std::ops::RangeInclusive;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The sizes at which a host can be told to compact.
const THRESHOLD_TOKENS: RangeInclusive<u64> = 70_000..=360_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[expect(clippy::struct_excessive_bools, reason = "each is a switch of its own")]
pub struct LeanSettings {
    /// Whether lean mode is on. After changing this by hand, run `ai-governor install --apply`.
    pub enabled: bool,
    /// Whether the context is compacted once it has reached one of the two thresholds.
    pub early_compaction: bool,
    /// Whether a large context is compacted while you are away, before its cache expires.
    pub idle_compaction: bool,
    /// Whether the cache is kept for an hour when you use an API key and your history shows that this pays.
    pub long_cache: bool,
    /// The threshold at a natural break and while you are away, from 70,000 to 360,000 tokens.
    pub break_tokens: Threshold,
    /// The threshold in the middle of the work, from 70,000 to 360,000 tokens.
    pub turn_tokens: Threshold,
    /// How long you must be away. By default, that is until a minute before the cache expires.
    pub idle_seconds: Option<u32>,
}

/// A size of context, in tokens.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "u64")]
#[schemars(extend("minimum" = THRESHOLD_TOKENS.start(), "maximum" = THRESHOLD_TOKENS.end()))]
pub struct Threshold(pub u64);

impl Default for LeanSettings {
    fn default() -> Self {
        Self {
            enabled: false,
            early_compaction: true,
            idle_compaction: true,
            long_cache: true,
            break_tokens: Threshold(100_000),
            turn_tokens: Threshold(160_000),
            idle_seconds: None,
        }
    }
}

impl LeanSettings {
    /// Returns whether lean mode is on and lowers the size at which the host compacts.
    pub fn compacts_early(&self) -> bool {
        self.enabled && self.early_compaction
    }
}

impl TryFrom<u64> for Threshold {
    type Error = String;

    fn try_from(tokens: u64) -> Result<Self, String> {
        if !THRESHOLD_TOKENS.contains(&tokens) {
            let (least, most) = THRESHOLD_TOKENS.into_inner();
            return Err(format!("expected a number of tokens from {least} to {most}"));
        }
        Ok(Self(tokens))
    }
}
