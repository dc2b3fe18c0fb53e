//! A subscription's limit, as a host reports it.

use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{local_date, local_zone};

/// The stretch of time that a limit is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Window {
    FiveHour,
    SevenDay,
}

/// How much of one limit is used.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Limit {
    pub window: Window,
    pub used_percent: f64,
    pub resets_at: Timestamp,
}

impl Limit {
    pub fn is_current(&self) -> bool {
        self.resets_at > Timestamp::now()
    }

    /// Returns when it is reset, on the user's clock, with the day unless that is today.
    pub fn reset_time(&self) -> String {
        let is_today = local_date(self.resets_at) == local_date(Timestamp::now());
        let time = local_zone().to_datetime(self.resets_at);
        time.strftime(if is_today { "%H:%M" } else { "%a %H:%M" }).to_string()
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} {:.0}% (resets {})",
            self.window,
            self.used_percent.floor(),
            self.reset_time()
        )
    }
}

impl fmt::Display for Window {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::FiveHour => "5-hour",
            Self::SevenDay => "weekly",
        })
    }
}
