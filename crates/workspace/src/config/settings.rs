//! The settings and their defaults.
//!
//! The doc comments of the fields are written for users, since the JSON Schema and the reference are made from them.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Context;
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use runecho_model::PriceSettings;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::config::{
    BudgetSettings, CheckSettings, ClassifierSettings, CompactionSettings, DecisionSettings,
    DocumentSettings, DomainSettings, GuardSettings, LeanSettings, LoopSettings,
    OrchestrateSettings, RoutingSettings,
};

/// The settings of RunEcho, in `~/.config/runecho/config.yaml` or a project's `.ai/config.yaml`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(title = "RunEcho's settings")]
pub struct Settings {
    /// The brief, which is added to the first prompt of a session.
    pub context: ContextSettings,
    /// The index of files and symbols.
    pub index: IndexSettings,
    /// Warnings about what a session has cost. They stop nothing.
    pub governor: GovernorSettings,
    /// Hard caps, which stop the agent.
    pub budget: BudgetSettings,
    /// Which model gets which work.
    pub routing: RoutingSettings,
    /// The models that stand for haiku, sonnet and opus in hosts with other providers. NAME is the host's name for
    /// the provider.
    pub models: BTreeMap<String, crate::config::ProviderModels>,
    /// The model that classifies prompts for routing when you have a key.
    pub classifier: ClassifierSettings,
    /// The guards, which judge each command and each write before it happens.
    pub guard: GuardSettings,
    /// The task that the prompt hook makes from `.ai/CONTRACT.yaml`.
    pub contract: Switch,
    /// Verify commands, which prove that a task is done.
    pub verify: VerifySettings,
    /// The cache of briefs and other results.
    pub cache: Switch,
    /// The limits that `ai-ir check` holds a commit to.
    pub check: CheckSettings,
    /// The checkpoint that is written each time the agent stops.
    pub checkpoint: Switch,
    /// The check of each reply for names that do not exist, and for changes that someone else made.
    pub claims: Switch,
    /// The check of claims and finished tasks against the test runs in the session.
    pub test_evidence: Switch,
    /// The record of the work tree around each call that may write, which undo needs.
    pub undo: Switch,
    /// What happens around the host's compaction of the context.
    pub compaction: CompactionSettings,
    /// Lean mode, which cuts cost by compacting early. A project cannot change these settings.
    pub lean: LeanSettings,
    /// Decision memory, which tells the agent why the code is the way it is.
    pub decisions: DecisionSettings,
    /// The docs that `ai-document` writes.
    pub document: DocumentSettings,
    /// The audit loop.
    #[serde(rename = "loop")]
    pub audit_loop: LoopSettings,
    /// The limits for each subtask or stage that runs as a headless session.
    pub orchestrate: OrchestrateSettings,
    /// The handoff, which carries a job to the next session.
    pub handoff: HandoffSettings,
    /// Domains, gates and private data.
    pub domains: DomainSettings,
    /// The export of figures to an OpenTelemetry collector.
    pub otlp: OtlpSettings,
    /// The log of hook calls.
    pub health: HealthSettings,
    /// RunEcho's own calls to a model, which it makes only if you give it a key.
    pub api: ApiSettings,
    /// Your own prices, in US dollars per million tokens. NAME is the model's id.
    pub prices: BTreeMap<String, PriceSettings>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Switch {
    /// Whether this is on.
    pub enabled: bool,
}

impl Default for Switch {
    fn default() -> Self {
        Self { enabled: true }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ContextSettings {
    /// Whether the first prompt gets a brief.
    pub enabled: bool,
    /// The size of the brief, in tokens of four bytes. The host's own limit allows 2,500.
    pub budget: usize,
    /// The parts that the brief has.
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
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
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

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct IndexSettings {
    /// Whether hooks keep `ir.json` current and take snapshots. `ai-ir` works either way.
    pub enabled: bool,
    /// The size above which a file is not indexed or ranked.
    pub max_file_kb: u64,
    /// More paths to leave out, written as in `.gitignore`.
    pub exclude: Vec<String>,
    /// The folder of another project to search. NAME is the namespace in which its symbols are shown.
    pub linked: BTreeMap<String, String>,
    /// Whether the other members of the project's workspace are searched too.
    pub workspace: bool,
}

impl IndexSettings {
    /// Returns the rules of `exclude`, for the project in `root`.
    pub fn exclusions(&self, root: &Path) -> anyhow::Result<Gitignore> {
        let mut rules = GitignoreBuilder::new(root);
        for pattern in &self.exclude {
            rules.add_line(None, pattern).context("`index.exclude` has a bad pattern")?;
        }
        Ok(rules.build()?)
    }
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

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct GovernorSettings {
    /// Whether you are told when a session reaches a level, and the agent when its work goes in circles.
    pub enabled: bool,
    /// Three rising numbers of turns at which you are told, or an empty list for none.
    pub turns: Levels,
    /// Three rising costs at which you are told, or an empty list for none. Each doubling of the last is a further
    /// level.
    pub cost_usd: Levels,
    /// Three rising numbers of tokens at which you are told. If they are set, they replace `cost_usd`.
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
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "Vec<f64>")]
#[schemars(extend("anyOf" = [{"maxItems": 0}, {"minItems": 3, "maxItems": 3}]))]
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

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct VerifySettings {
    /// The time after which a verify command is stopped.
    pub timeout_seconds: u64,
    /// Whether the task's verify command runs when a session ends.
    pub at_session_end: bool,
    /// Whether it also runs each time the agent stops. If it fails, the agent is sent back to work.
    pub at_stop: bool,
    /// How often the agent is sent back for one task in one session.
    pub max_returns: u32,
}

impl Default for VerifySettings {
    fn default() -> Self {
        Self { timeout_seconds: 60, at_session_end: true, at_stop: false, max_returns: 3 }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct HandoffSettings {
    /// Whether a session's handoff and record are written when it ends.
    pub enabled: bool,
    /// Whether a model rewrites the handoff's prose when you have a key.
    pub narrative: bool,
}

impl Default for HandoffSettings {
    fn default() -> Self {
        Self { enabled: true, narrative: true }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct OtlpSettings {
    /// The address of a collector. If it is set, each session sends its figures there when it ends.
    pub endpoint: Option<String>,
    /// The project's name in the collector. By default it is the name of the project's folder.
    pub project: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct HealthSettings {
    /// Whether each hook call is logged.
    pub enabled: bool,
    /// The time above which a call is logged as a `HOOK_SLOW` fault.
    pub slow_ms: u64,
}

impl Default for HealthSettings {
    fn default() -> Self {
        Self { enabled: true, slow_ms: 3000 }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ApiSettings {
    /// The address to which the calls go. A project cannot set it.
    pub url: String,
    /// The model that is called.
    pub model: String,
}

impl Default for ApiSettings {
    fn default() -> Self {
        Self { url: "https://api.anthropic.com".to_owned(), model: "claude-haiku-5-5".to_owned() }
    }
}
