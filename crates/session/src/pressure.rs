//! Stretches of a session in which its context is close to being compacted.

use serde::{Deserialize, Serialize};

/// An estimate wavers with the size of each tool result, so a stretch ends only well below its start.
const RELIEF: f64 = 0.85;

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Pressure {
    is_high: bool,
    nudges: u32,
}

#[derive(Debug, Clone, Copy)]
pub struct Nudge {
    /// Whether this is the first nudge since the last compaction.
    pub is_first: bool,
}

impl Pressure {
    /// A nudge may be due if `used` tokens are at least the `threshold` share of `limit`.
    pub fn note(&mut self, used: u64, limit: u64, threshold: f64) -> Option<Nudge> {
        let (used, start) = (used as f64, limit as f64 * threshold);
        self.is_high &= used >= start * RELIEF;
        (used >= start).then(|| Nudge { is_first: !std::mem::replace(&mut self.is_high, true) })
    }

    /// Returns how many the session has had.
    pub fn count_nudge(&mut self) -> u32 {
        self.nudges = self.nudges.saturating_add(1);
        self.nudges
    }

    pub fn rearm(&mut self) {
        self.is_high = false;
    }
}
