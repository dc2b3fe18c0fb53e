//! The settings of the guards.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct GuardSettings {
    pub commands: bool,
    pub writes: bool,
    pub protected_branches: Vec<String>,
    /// Further paths of the project that may be deleted without asking.
    pub disposable: Vec<String>,
    /// Another verdict for a rule, by its id.
    pub rules: BTreeMap<String, Verdict>,
    pub custom: BTreeMap<String, CustomRule>,
}

/// A guard's answer. There is no `allow`, since that would switch off the user's own permission prompts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Pass,
    Ask,
    Deny,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct CustomRule {
    pub command: Option<String>,
    pub path: Option<String>,
    verdict: Option<Verdict>,
    pub reason: Option<String>,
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
