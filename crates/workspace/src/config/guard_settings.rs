//! The settings of the guards.

use std::collections::BTreeMap;
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct GuardSettings {
    /// Whether shell commands are guarded.
    pub commands: bool,
    /// Whether the tools that edit and write files are guarded.
    pub writes: bool,
    /// The branches that may not be force-pushed or deleted. Globs work.
    pub protected_branches: Vec<String>,
    /// More paths of the project that may be deleted without asking.
    pub disposable: Vec<String>,
    /// Another verdict for a rule. NAME is the rule's id.
    pub rules: BTreeMap<String, Verdict>,
    /// Rules of your own. NAME is the id that you give the rule.
    pub custom: BTreeMap<String, CustomRule>,
}

/// A guard's answer. There is no `allow`, since that would switch off the user's own permission prompts.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Pass,
    Ask,
    Deny,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct CustomRule {
    /// The program that the rule catches, followed by words that must be among its arguments. Globs work.
    pub command: Option<String>,
    /// The paths that the rule protects from writes and deletions.
    pub path: Option<String>,
    /// Whether the rule asks or denies. By default it asks.
    verdict: Option<Verdict>,
    /// The reason that the agent and you are given.
    pub reason: Option<String>,
    /// What the agent should do instead.
    pub instead: Option<String>,
}

impl Default for GuardSettings {
    fn default() -> Self {
        Self {
            commands: true,
            writes: true,
            protected_branches: vec!["main".to_owned(), "master".to_owned()],
            disposable: Vec::new(),
            rules: BTreeMap::new(),
            custom: BTreeMap::new(),
        }
    }
}

impl GuardSettings {
    /// Whether something could pass under these settings that `before` would stop.
    pub(crate) fn relaxes(&self, before: &Self) -> bool {
        let Self { commands, writes, protected_branches, disposable, rules, custom } = self;
        // Only `deny` is sure to be no weaker than a built-in verdict, which is not known here.
        let was = |id| {
            before.rules.get(id).copied().or_else(|| before.custom.get(id).map(CustomRule::verdict))
        };
        let weakens = |(id, rule): (_, &CustomRule)| {
            before.custom.get(id).is_some_and(|was: &CustomRule| {
                let changes = |old: &Option<String>, new| old.is_some() && old != new;
                changes(&was.command, &rule.command)
                    || changes(&was.path, &rule.path)
                    || rule.verdict() < was.verdict()
            })
        };
        before.commands && !commands
            || before.writes && !writes
            || before.protected_branches.iter().any(|branch| !protected_branches.contains(branch))
            || disposable.iter().any(|path| !before.disposable.contains(path))
            || rules.iter().any(|(id, &verdict)| verdict < was(id).unwrap_or(Verdict::Deny))
            || custom.iter().any(weakens)
    }
}

impl CustomRule {
    pub fn verdict(&self) -> Verdict {
        self.verdict.unwrap_or(Verdict::Ask)
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Pass => "pass",
            Self::Ask => "ask",
            Self::Deny => "deny",
        })
    }
}
