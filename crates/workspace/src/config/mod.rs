//! The settings, resolved once into plain values.

mod check_settings;
mod domain_settings;
mod editing;
mod guard_settings;
mod last_good;
mod layers;
mod lean_settings;
mod memory_settings;
mod policy;
mod sections;
mod settings;
mod spending_settings;
mod unattended_settings;

pub use check_settings::CheckSettings;
pub use domain_settings::DomainSettings;
pub use editing::SettingsEdit;
pub use guard_settings::{CustomRule, GuardSettings, Verdict};
pub use layers::{Config, SettingValue, Source};
pub use lean_settings::{LeanSettings, Threshold};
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
