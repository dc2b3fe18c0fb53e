//! What makes a task a work item: its place under a milestone, in a domain and on GitHub.

use std::collections::BTreeSet;

use runecho_workspace::keys;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::State;

pub(crate) const KEYS: [&str; 10] =
    ["type", "parent", "milestone", "domain", "rung", "state", "reason", "labels", "issue", "body"];

/// The fields that a story, or a task in a story or a domain, has beyond those of any task.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Item {
    #[serde(rename = "type")]
    pub kind: Kind,
    /// The ledger's id of its story.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent: Option<String>,
    /// The title of its milestone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub milestone: Option<String>,
    /// The item's domain. A story's tasks have none of their own: see [`crate::Ledger::domain_of`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub domain: Option<String>,
    /// The rung that it has to prove next. If absent, that is the first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rung: Option<String>,
    /// The stored state. Read it through [`crate::Task::state`].
    pub state: State,
    /// Why it is blocked or reopened.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub labels: BTreeSet<Label>,
    /// The item's number on GitHub.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub issue: Option<u64>,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub body: String,
    #[serde(flatten)]
    pub unknown: Map<String, Value>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase", try_from = "String")]
pub enum Kind {
    Story,
    #[default]
    Task,
    Bug,
}

impl TryFrom<String> for Kind {
    type Error = anyhow::Error;

    fn try_from(word: String) -> anyhow::Result<Self> {
        keys::choice(&word, &[(Self::Story, "story"), (Self::Task, "task"), (Self::Bug, "bug")])
    }
}

/// A label that adds to a state. A label may hold work back, but never approves anything.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Label {
    #[serde(rename = "gate:pending")]
    GatePending,
    #[serde(rename = "gate:approved")]
    GateApproved,
    #[serde(rename = "risk:vetoed")]
    Vetoed,
    #[serde(rename = "class:private")]
    Private,
}

impl Item {
    pub fn set_label(&mut self, label: Label, is_set: bool) {
        if is_set {
            self.labels.insert(label);
        } else {
            self.labels.remove(&label);
        }
    }

    pub(crate) fn has_respelt_key(&self) -> bool {
        keys::first_respelt(&self.unknown, &KEYS).is_some()
    }
}

impl Kind {
    pub const ALL: [Self; 3] = [Self::Story, Self::Task, Self::Bug];

    pub fn name(self) -> &'static str {
        match self {
            Self::Story => "story",
            Self::Task => "task",
            Self::Bug => "bug",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.name() == name)
    }
}

impl Label {
    pub const ALL: [Self; 4] = [Self::GatePending, Self::GateApproved, Self::Vetoed, Self::Private];

    pub fn name(self) -> &'static str {
        match self {
            Self::GatePending => "gate:pending",
            Self::GateApproved => "gate:approved",
            Self::Vetoed => "risk:vetoed",
            Self::Private => "class:private",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|label| label.name() == name)
    }
}
