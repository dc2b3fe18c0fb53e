//! What models cost, and how RunEcho calls one.

mod client;
pub mod http;
mod price_settings;
mod prices;
mod tier;
mod usage;

pub use client::{ApiAccess, Client, Completion, Refusal, Request};
pub use price_settings::{Amount, PriceSettings};
pub use prices::{PriceTable, Pricing, Rates};
pub use tier::{Tier, usable_context};
pub use usage::{ApiUsage, Tariff, Usage};
