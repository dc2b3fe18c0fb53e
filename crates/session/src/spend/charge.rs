//! What is billed for a request, and the one rule for its cost.

use runecho_model::{Pricing, Rates, Tariff, Usage};
use serde::{Deserialize, Serialize};

/// What is billed for one request, or for several on the same terms.
///
/// It has tokens and not dollars, so that a change of prices applies to the past too.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Charge {
    pub kind: ChargeKind,
    pub tariff: Tariff,
    pub usage: Usage,
    /// Its share of the total that the host has stated, once there is one.
    pub stated_usd: Option<f64>,
}

/// What a request was for. The ledger stores the position, so a new kind goes last.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ChargeKind {
    Reply,
    /// A question that the model put to an advisor during a reply.
    Advice,
    /// A compaction's summary. Its usage is an estimate until the host states its total.
    Compaction,
    /// What the host's total has beyond the transcript's lines, such as a request for a title.
    Unlisted,
    /// A compaction's summary whose usage is on record.
    RecordedCompaction,
}

impl ChargeKind {
    pub fn is_compaction(self) -> bool {
        matches!(self, Self::Compaction | Self::RecordedCompaction)
    }
}

impl Charge {
    pub(super) fn new(kind: ChargeKind, tariff: Tariff, usage: Usage) -> Self {
        Self { kind, tariff, usage, stated_usd: None }
    }

    /// Returns the cost at `rates`, which are its tariff's. That is a stand-in's cost unless it is priced.
    pub fn cost_usd(&self, rates: &Rates) -> f64 {
        self.usable_stated_usd(rates).unwrap_or_else(|| rates.cost_usd(self.usage))
    }

    /// Returns whether RunEcho, the user or the host knows its model's price.
    pub fn is_priced(&self, rates: &Rates) -> bool {
        rates.pricing != Pricing::Unknown || self.stated_usd.is_some()
    }

    /// Returns whether its usage was inferred.
    pub fn is_estimate(&self) -> bool {
        self.kind == ChargeKind::Compaction
            && self.stated_usd.is_none()
            && self.usage != Usage::default()
    }

    /// Returns the host's figure, unless `rates` replace it.
    pub(super) fn usable_stated_usd(&self, rates: &Rates) -> Option<f64> {
        if rates.overrule_host { None } else { self.stated_usd }
    }
}
