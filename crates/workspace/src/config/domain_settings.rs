//! The settings for domains and GitHub sync.

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::glob::PathSet;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct DomainSettings {
    /// Whether domains are on. They are also on in a project that has `.ai/domains/`, which `ai-task domain enable`
    /// makes.
    pub enabled: bool,
    /// More paths that are private.
    pub private: Vec<String>,
    /// The amount above which spending needs your approval, in minor units such as cents.
    pub spend_threshold: i64,
    /// Whether the host's model runs on this machine, so that it may see private data. A project cannot turn this
    /// on.
    pub model_is_on_device: bool,
}

/// The folders that are always private, relative to the root.
const ALWAYS_PRIVATE: [&str; 2] = ["/USER/", "/.ai/private/"];

impl DomainSettings {
    /// Globs for the paths that are at least PRIVATE. With domains off there are none.
    pub fn private_paths(&self) -> impl Iterator<Item = &str> {
        let (always, further): (&[&str], &[String]) =
            if self.enabled { (&ALWAYS_PRIVATE, &self.private) } else { (&[], &[]) };
        always.iter().copied().chain(further.iter().map(String::as_str))
    }

    /// Returns the private paths as a set.
    pub fn private_set(&self) -> Result<PathSet> {
        PathSet::new(self.private_paths())
    }

    pub(crate) fn relaxes(&self, before: &Self) -> bool {
        before.enabled && !self.enabled
            || before.private.iter().any(|glob| !self.private.contains(glob))
            || self.spend_threshold > before.spend_threshold
    }
}
