//! What the host's `config.toml` says.

use std::path::Path;

use runecho_workspace::{Environment, file};
use toml::{Table, Value};

use crate::plugin;

pub(super) const FILE_NAME: &str = "config.toml";
/// The setting for the size of context at which the host compacts.
pub(super) const COMPACTION_LIMIT: &str = "model_auto_compact_token_limit";

/// One file of settings for the host.
#[derive(Default)]
pub(super) struct Config(Table);

impl Config {
    /// Reads the user's settings.
    pub(super) fn read(env: &Environment) -> Self {
        super::home(env).map(|folder| Self::in_folder(&folder)).unwrap_or_default()
    }

    /// Reads the settings in `folder`. The host does not start with a file that is not valid, so that has none.
    pub(super) fn in_folder(folder: &Path) -> Self {
        let text = file::read_text(&folder.join(FILE_NAME)).ok().flatten();
        Self(text.and_then(|text| text.parse().ok()).unwrap_or_default())
    }

    pub(super) fn has_sandbox_off(&self) -> bool {
        self.get(&["sandbox_mode"]).and_then(Value::as_str) == Some("danger-full-access")
    }

    pub(super) fn has_plugin(&self) -> bool {
        self.get(&["plugins", plugin::ID, "enabled"]).and_then(Value::as_bool) == Some(true)
    }

    pub(super) fn compaction_limit(&self) -> Option<u64> {
        self.get(&[COMPACTION_LIMIT])?.as_integer()?.try_into().ok()
    }

    /// Returns whether it chooses how subagents run: all of them, or those of this `kind`.
    pub(super) fn configures_subagent(&self, kind: &str) -> bool {
        let keys = ["default_subagent_model", "default_subagent_reasoning_effort", kind];
        keys.iter().any(|key| self.get(&["agents", key]).is_some())
    }

    /// Returns whether the user has trusted the hook at `key` while it had this `hash`, and left it on.
    pub(super) fn trusts_hook(&self, key: &str, hash: &str) -> bool {
        let state = |name| self.get(&["hooks", "state", key, name]);
        state("trusted_hash").and_then(Value::as_str) == Some(hash)
            && state("enabled").and_then(Value::as_bool) != Some(false)
    }

    fn get(&self, keys: &[&str]) -> Option<&Value> {
        let (first, rest) = keys.split_first()?;
        rest.iter().try_fold(self.0.get(*first)?, Value::get)
    }
}
