//! The prices that a user can set.

use serde::{Deserialize, Serialize};

/// A user's own prices for one model, in US dollars per million tokens.
///
/// What is left out keeps its built-in value, or follows from `input`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct PriceSettings {
    pub input: Option<Amount>,
    pub output: Option<Amount>,
    pub cache_read: Option<Amount>,
    pub cache_write_5m: Option<Amount>,
    pub cache_write_1h: Option<Amount>,
    pub fast_multiplier: Option<Amount>,
    pub long_prompt_multiplier: Option<Amount>,
}

/// A number that is not negative.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "f64")]
pub struct Amount(pub f64);

impl TryFrom<f64> for Amount {
    type Error = &'static str;

    fn try_from(amount: f64) -> Result<Self, Self::Error> {
        if amount >= 0.0 { Ok(Self(amount)) } else { Err("expected a number of 0 or more") }
    }
}
