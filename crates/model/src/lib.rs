//! What models cost, and how RunEcho calls one.

mod client;
pub mod http;
mod prices;
mod tier;
mod usage;

pub use client::{Client, Completion, Refusal, Request};
pub use prices::{PriceTable, Pricing};
pub use tier::{Tier, usable_context};
pub use usage::{ApiUsage, Tariff, Usage};
