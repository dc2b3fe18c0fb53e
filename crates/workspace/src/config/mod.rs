//! The settings, resolved once into plain values.

mod check_settings;
mod domain_settings;
mod editing;
#[cfg(test)]
mod fuzz;
mod guard_settings;
mod last_good;
mod layers;
mod leaf;
mod lean_settings;
mod memory_settings;
mod name;
mod outline;
mod policy;
mod schema;
mod sections;
mod settings;
mod spending_settings;
mod unattended_settings;
mod usable;

pub use check_settings::CheckSettings;
pub use domain_settings::DomainSettings;
pub use editing::SettingsEdit;
pub use guard_settings::{CustomRule, GuardSettings, Verdict};
pub use layers::{Config, SettingValue, Source, shown};
pub use lean_settings::{LeanSettings, Threshold};
pub use memory_settings::{Backend, CompactionSettings, DecisionSettings, DocumentSettings};
pub use name::SettingName;
pub use schema::{DescribedSection, DescribedSetting, described_sections, json_schema};
pub use settings::*;
pub use spending_settings::{
    BudgetSettings, ClassifierSettings, ProviderModels, RoutingMode, RoutingSettings,
};
pub use unattended_settings::{LoopSettings, OrchestrateSettings};
