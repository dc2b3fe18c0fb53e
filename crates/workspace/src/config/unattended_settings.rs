//! The settings for the audit loop and orchestration.

use runecho_model::Amount;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct LoopSettings {
    pub enabled: bool,
    /// The time that a verify command may take. By default it follows from the plan's `Verify duration`.
    pub verify_timeout_seconds: Option<u64>,
}

impl Default for LoopSettings {
    fn default() -> Self {
        Self { enabled: true, verify_timeout_seconds: None }
    }
}

/// The limits are for each subtask or stage.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct OrchestrateSettings {
    pub retries: u32,
    pub budget_usd: Amount,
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
