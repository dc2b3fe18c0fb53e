//! The settings for the audit loop and orchestration.

use runecho_model::Amount;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct LoopSettings {
    /// Whether a run can be started.
    pub enabled: bool,
    /// The time after which its verify command is stopped. By default it is three times the plan's `Verify
    /// duration`.
    pub verify_timeout_seconds: Option<u64>,
}

impl Default for LoopSettings {
    fn default() -> Self {
        Self { enabled: true, verify_timeout_seconds: None }
    }
}

/// The limits are for each subtask or stage.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct OrchestrateSettings {
    /// How often a failed subtask or stage is tried again.
    pub retries: u32,
    /// What one may cost, unless its plan says otherwise.
    pub budget_usd: Amount,
    /// The time after which an attempt is stopped.
    pub timeout_minutes: u64,
}

impl Default for OrchestrateSettings {
    fn default() -> Self {
        Self { retries: 2, budget_usd: Amount(5.0), timeout_minutes: 60 }
    }
}

impl OrchestrateSettings {
    pub(crate) fn relaxes(&self, before: &Self) -> bool {
        self.retries > before.retries
            || self.budget_usd.0 > before.budget_usd.0
            || self.timeout_minutes > before.timeout_minutes
    }
}
