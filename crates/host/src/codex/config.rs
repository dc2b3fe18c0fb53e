//! What the user's `config.toml` says.

use runecho_workspace::{Environment, file};
use toml_edit::{DocumentMut, Item};

use crate::plugin;

pub(super) const FILE_NAME: &str = "config.toml";
/// The setting for the size of context at which the host compacts.
pub(super) const COMPACTION_LIMIT: &str = "model_auto_compact_token_limit";

/// The user's settings for the host.
pub(super) struct Config(pub(super) DocumentMut);

impl Config {
    /// Reads the settings. The host does not start with a file that is not valid, so that has none.
    pub(super) fn read(env: &Environment) -> Self {
        let text = || file::read_text(&super::home(env).ok()?.join(FILE_NAME)).ok()?;
        Self(text().and_then(|text| text.parse().ok()).unwrap_or_default())
    }

    pub(super) fn has_sandbox_off(&self) -> bool {
        self.get(&["sandbox_mode"]).and_then(Item::as_str) == Some("danger-full-access")
    }

    pub(super) fn has_plugin(&self) -> bool {
        self.get(&["plugins", plugin::ID, "enabled"]).and_then(Item::as_bool) == Some(true)
    }

    pub(super) fn compaction_limit(&self) -> Option<u64> {
        self.get(&[COMPACTION_LIMIT])?.as_integer()?.try_into().ok()
    }

    /// Returns the model that the user has chosen for all subagents.
    pub(super) fn subagent_model(&self) -> Option<&str> {
        self.get(&["agents", "default_subagent_model"])?.as_str()
    }

    /// Returns whether the user has described a kind of agent here.
    pub(super) fn defines_agent(&self, kind: &str) -> bool {
        self.get(&["agents", kind]).is_some()
    }

    /// Returns whether the user has trusted the hook that the host knows by `key`, and left it on.
    pub(super) fn trusts_hook(&self, key: &str) -> bool {
        let state = |name| self.get(&["hooks", "state", key, name]);
        state("trusted_hash").is_some() && state("enabled").and_then(Item::as_bool) != Some(false)
    }

    pub(super) fn get(&self, keys: &[&str]) -> Option<&Item> {
        keys.iter().try_fold(self.0.as_item(), |item, key| item.get(key))
    }
}
