//! The settings and their defaults. `docs/settings.md` describes each one.

use std::collections::BTreeMap;

use runecho_model::PriceSettings;
use serde::{Deserialize, Serialize};

use crate::config::{
    BudgetSettings, CheckSettings, ClassifierSettings, CompactionSettings, DecisionSettings,
    DocumentSettings, DomainSettings, GuardSettings, LeanSettings, LoopSettings,
    OrchestrateSettings, RoutingSettings,
};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    pub context: ContextSettings,
    pub index: IndexSettings,
    pub governor: GovernorSettings,
    pub budget: BudgetSettings,
    pub routing: RoutingSettings,
    /// Each provider's models, by the host's name for the provider.
    pub models: BTreeMap<String, crate::config::ProviderModels>,
    pub classifier: ClassifierSettings,
    pub guard: GuardSettings,
    /// Whether the prompt hook makes the contract's task.
    pub contract: Switch,
    pub verify: VerifySettings,
    pub cache: Switch,
    pub check: CheckSettings,
    pub checkpoint: Switch,
    /// Whether each stop is checked for drift and for names that do not exist.
    pub claims: Switch,
    /// Whether a reply's word that the tests pass is checked.
    pub test_evidence: Switch,
    /// Whether the work tree is recorded step by step.
    pub undo: Switch,
    pub compaction: CompactionSettings,
    pub lean: LeanSettings,
    pub decisions: DecisionSettings,
    pub document: DocumentSettings,
    #[serde(rename = "loop")]
    pub audit_loop: LoopSettings,
    pub orchestrate: OrchestrateSettings,
    pub handoff: HandoffSettings,
    pub domains: DomainSettings,
    pub otlp: OtlpSettings,
    pub health: HealthSettings,
    pub api: ApiSettings,
    /// The user's prices, by model id.
    pub prices: BTreeMap<String, PriceSettings>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Switch {
    pub enabled: bool,
}

impl Default for Switch {
    fn default() -> Self {
        Self { enabled: true }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ContextSettings {
    pub enabled: bool,
    /// The size of the brief, in tokens of four bytes.
    pub budget: usize,
    pub providers: Vec<Provider>,
}

impl Default for ContextSettings {
    fn default() -> Self {
        let providers = Provider::ALL.into_iter().filter(|it| *it != Provider::Churn).collect();
        Self { enabled: true, budget: 4000, providers }
    }
}

impl ContextSettings {
    /// Applies a caller's choices. `providers` is separated by commas, and other names are ignored.
    pub fn narrow(&mut self, budget: Option<usize>, providers: &str) {
        self.budget = budget.unwrap_or(self.budget);
        if !providers.is_empty() {
            self.providers = providers.split(',').filter_map(Provider::named).collect();
        }
    }
}

/// A source of blocks for the first-prompt context.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Provider {
    Contract,
    Handoff,
    VerifyFailure,
    Goals,
    Tasks,
    Review,
    Gitdiff,
    Churn,
    Ir,
}

impl Provider {
    /// Every provider, in the order of their blocks. The job comes before the code map.
    pub const ALL: [Self; 9] = [
        Self::Contract,
        Self::Handoff,
        Self::VerifyFailure,
        Self::Goals,
        Self::Tasks,
        Self::Review,
        Self::Gitdiff,
        Self::Churn,
        Self::Ir,
    ];

    fn named(name: &str) -> Option<Self> {
        serde_json::from_value(name.trim().into()).ok()
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct IndexSettings {
    /// Whether hooks keep the index current. `ai-ir` works either way.
    pub enabled: bool,
    pub max_file_kb: u64,
    /// Patterns as in `.gitignore`.
    pub exclude: Vec<String>,
    /// The folders of other projects to search, by namespace.
    pub linked: BTreeMap<String, String>,
    /// Whether the other members of the project's workspace are searched too.
    pub workspace: bool,
}

impl Default for IndexSettings {
    fn default() -> Self {
        Self {
            enabled: true,
            max_file_kb: 1024,
            exclude: Vec::new(),
            linked: BTreeMap::new(),
            workspace: true,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct GovernorSettings {
    pub enabled: bool,
    pub turns: Levels,
    pub cost_usd: Levels,
    /// The levels in tokens. When they are set, they replace `cost_usd`.
    pub tokens: Levels,
}

impl Default for GovernorSettings {
    fn default() -> Self {
        Self {
            enabled: true,
            turns: Levels(Vec::new()),
            cost_usd: Levels(vec![8.0, 16.0, 32.0]),
            tokens: Levels(Vec::new()),
        }
    }
}

/// Three rising thresholds, or none.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Vec<f64>")]
pub struct Levels(Vec<f64>);

impl Levels {
    pub fn is_set(&self) -> bool {
        !self.0.is_empty()
    }

    /// Returns the first threshold that `amount` has not reached.
    pub fn next_after(&self, amount: f64) -> Option<f64> {
        self.thresholds().nth(self.reached_by(amount))
    }

    /// How many of the thresholds `amount` has reached.
    pub fn reached_by(&self, amount: f64) -> usize {
        // A sum of prices can fall a rounding error short of a round threshold.
        self.thresholds().take_while(|threshold| amount + 1e-9 >= *threshold).count()
    }

    /// Returns the three thresholds, and then each doubling of the last.
    fn thresholds(&self) -> impl Iterator<Item = f64> {
        let doublings = std::iter::successors(self.0.last().copied(), |last| Some(last * 2.0));
        self.0.iter().copied().chain(doublings.skip(1).take_while(|it| it.is_finite()))
    }

    /// Whether no level comes later than it does in `other`.
    pub(crate) fn is_within(&self, other: &Self) -> bool {
        self.0.len() >= other.0.len() && self.0.iter().zip(&other.0).all(|(a, b)| a <= b)
    }
}

impl TryFrom<Vec<f64>> for Levels {
    type Error = &'static str;

    fn try_from(levels: Vec<f64>) -> Result<Self, Self::Error> {
        let is_valid =
            levels.is_empty() || levels.len() == 3 && levels[0] > 0.0 && levels.is_sorted();
        if is_valid {
            Ok(Self(levels))
        } else {
            Err("expected three rising numbers, or [] for none")
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct VerifySettings {
    pub timeout_seconds: u64,
    pub at_session_end: bool,
    pub at_stop: bool,
    /// How often a failure at Stop sends a session back to one task.
    pub max_returns: u32,
}

impl Default for VerifySettings {
    fn default() -> Self {
        Self { timeout_seconds: 60, at_session_end: true, at_stop: false, max_returns: 3 }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct HandoffSettings {
    pub enabled: bool,
    /// Whether a model adds prose when there is a key.
    pub narrative: bool,
}

impl Default for HandoffSettings {
    fn default() -> Self {
        Self { enabled: true, narrative: true }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct OtlpSettings {
    /// The team's collector. With one, each session's end sends its figures there.
    pub endpoint: Option<String>,
    /// The project's name there, if not its folder's.
    pub project: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct HealthSettings {
    /// Whether each hook call is logged.
    pub enabled: bool,
    pub slow_ms: u64,
}

impl Default for HealthSettings {
    fn default() -> Self {
        Self { enabled: true, slow_ms: 3000 }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ApiSettings {
    pub url: String,
    /// The model for RunEcho's own calls.
    pub model: String,
}

impl Default for ApiSettings {
    fn default() -> Self {
        Self { url: "https://api.anthropic.com".to_owned(), model: "claude-haiku-5-5".to_owned() }
    }
}
