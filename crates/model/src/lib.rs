//! What models cost, and how RunEcho calls one.

mod client;
mod prices;
mod usage;

pub use client::{Client, Completion, Request};
pub use prices::{PriceTable, Pricing};
pub use usage::{ApiUsage, Tariff, Usage};
