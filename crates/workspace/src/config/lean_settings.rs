//! The settings for lean mode.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

/// The sizes at which a host can be told to compact.
const THRESHOLD_TOKENS: RangeInclusive<u64> = 70_000..=360_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[expect(clippy::struct_excessive_bools, reason = "each is a switch of its own")]
pub struct LeanSettings {
    pub enabled: bool,
    /// Whether a context is compacted once it has reached a threshold.
    pub early_compaction: bool,
    /// Whether a large context is compacted while the user is away, before its cache expires.
    pub idle_compaction: bool,
    /// Whether the cache is kept for an hour, where the user's pauses show that this pays.
    pub long_cache: bool,
    /// The size from which a context is compacted at a natural break.
    pub break_tokens: Threshold,
    /// The size from which a context is compacted in the middle of the work.
    pub turn_tokens: Threshold,
    /// How long the user must be away, if that is to be shorter than the cache's lifetime.
    pub idle_seconds: Option<u32>,
}

/// A size of context, in tokens.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "u64")]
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
