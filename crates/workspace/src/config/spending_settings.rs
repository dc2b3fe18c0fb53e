//! The settings for routing and hard caps.

use runecho_model::Amount;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct RoutingSettings {
    /// How far routing goes. `advise` tells the agent, `enforce` also sets the model of subagents, and `steer` also
    /// sets the model of the main thread.
    pub mode: RoutingMode,
}

/// A provider's models for each tier, as ids or globs. The first that is on offer is taken.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ProviderModels {
    /// The ids or globs of the cheapest models. The first that the provider offers is taken.
    pub haiku: Vec<String>,
    /// The ids or globs of the models in the middle.
    pub sonnet: Vec<String>,
    /// The ids or globs of the strongest models.
    pub opus: Vec<String>,
}

/// How far routing goes. Each mode does what the one before it does, and more.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum RoutingMode {
    Off,
    /// Tell the agent.
    Advise,
    /// Set the model of subagents.
    #[default]
    Enforce,
    /// Set the model of the main thread.
    Steer,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ClassifierSettings {
    /// Whether a model classifies prompts when you have a key.
    pub enabled: bool,
    /// How long a prompt waits for the answer. The hook's own limit allows 2,500 ms, and half of that on a first
    /// prompt.
    pub timeout_ms: u64,
    /// A shell command that prints the key. A project cannot set it.
    pub(crate) key_command: String,
}

impl Default for ClassifierSettings {
    fn default() -> Self {
        Self { enabled: true, timeout_ms: 1200, key_command: String::new() }
    }
}

impl ClassifierSettings {
    /// A shell command that prints the key.
    pub fn key_command(&self) -> Option<&str> {
        Some(self.key_command.trim()).filter(|command| !command.is_empty())
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct BudgetSettings {
    /// The most that one session may cost, subagents included.
    pub hard_cap_usd: Option<Amount>,
    /// The most that all sessions together may cost in one day.
    pub daily_cap_usd: Option<Amount>,
    /// The most that all sessions together may cost for one task.
    pub task_cap_usd: Option<Amount>,
}

impl BudgetSettings {
    pub fn has_cap(&self) -> bool {
        self.caps().iter().any(Option::is_some)
    }

    pub(crate) fn relaxes(&self, before: &Self) -> bool {
        let usd = |cap: Option<Amount>| cap.map_or(f64::INFINITY, |cap| cap.0);
        self.caps().into_iter().zip(before.caps()).any(|(now, then)| usd(now) > usd(then))
    }

    fn caps(&self) -> [Option<Amount>; 3] {
        let Self { hard_cap_usd, daily_cap_usd, task_cap_usd } = *self;
        [hard_cap_usd, daily_cap_usd, task_cap_usd]
    }
}
