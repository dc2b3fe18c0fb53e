//! The limits that `ai-ir check` holds a commit to.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct CheckSettings {
    /// How many exports a commit without a task may add. There is no limit by default, since most commits are made
    /// without a task.
    pub max_exports_without_task: Option<usize>,
    /// How many symbols a commit may delete outside its task's scope.
    pub max_deleted_outside_scope: usize,
    /// How many deleted symbols a commit may leave in use.
    pub max_deleted_in_use: usize,
}

impl Default for CheckSettings {
    fn default() -> Self {
        Self { max_exports_without_task: None, max_deleted_outside_scope: 3, max_deleted_in_use: 0 }
    }
}

impl CheckSettings {
    pub(crate) fn relaxes(&self, before: &Self) -> bool {
        let exports = |it: &Self| it.max_exports_without_task.unwrap_or(usize::MAX);
        exports(self) > exports(before)
            || self.max_deleted_outside_scope > before.max_deleted_outside_scope
            || self.max_deleted_in_use > before.max_deleted_in_use
    }
}
