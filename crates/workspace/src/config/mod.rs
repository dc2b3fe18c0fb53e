//! Settings and the environment, resolved once into plain values.

mod check_settings;
mod domain_settings;
pub mod env;
mod guard_settings;
pub mod host_settings;
mod last_good;
mod layers;
mod memory_settings;
mod policy;
mod sections;
mod settings;
mod spending_settings;
mod unattended_settings;

pub use check_settings::CheckSettings;
pub use domain_settings::DomainSettings;
pub use env::Environment;
pub use guard_settings::{CustomRule, GuardSettings, Verdict};
pub use last_good::{hold_project_settings, settle_project_settings};
pub use layers::{Config, Entry, Source, is_loopback};
pub use memory_settings::{Backend, CompactionSettings, DecisionSettings, DocumentSettings};
pub use settings::*;
pub use spending_settings::{
    BudgetSettings, ClassifierSettings, ProviderModels, RoutingMode, RoutingSettings,
};
pub use unattended_settings::{LoopSettings, OrchestrateSettings};

/// The binaries that an installation consists of.
pub const BINARIES: [&str; 10] = [
    "ai-context",
    "ai-document",
    "ai-governor",
    "ai-ir",
    "ai-mcp-server",
    "ai-pipeline",
    "ai-provenance",
    "ai-session",
    "ai-session-end",
    "ai-task",
];
