//! The prices that a user can set.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A user's own prices for one model, in US dollars per million tokens.
///
/// What is left out keeps its built-in value, or follows from `input`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PriceSettings {
    /// The price of input. A new model needs it.
    pub input: Option<Amount>,
    /// The price of output. A new model needs it.
    pub output: Option<Amount>,
    /// The price of reading the cache. For a new model it is a tenth of `input`.
    pub cache_read: Option<Amount>,
    /// The price of writing the cache for five minutes. By default it is 1.25 times `input`.
    pub cache_write_5m: Option<Amount>,
    /// The price of writing the cache for an hour. By default it is twice `input`.
    pub cache_write_1h: Option<Amount>,
    /// The factor by which fast mode raises the prices.
    pub fast_multiplier: Option<Amount>,
    /// The factor by which a long prompt raises the prices.
    pub long_prompt_multiplier: Option<Amount>,
}

/// A number that is not negative.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "f64")]
#[schemars(extend("minimum" = 0))]
pub struct Amount(pub f64);

impl TryFrom<f64> for Amount {
    type Error = &'static str;

    fn try_from(amount: f64) -> Result<Self, Self::Error> {
        if amount >= 0.0 { Ok(Self(amount)) } else { Err("expected a number of 0 or more") }
    }
}
