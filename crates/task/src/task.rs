//! One task, read as leniently as ledgers are found and written as the Go release did.

use std::fmt;

use runecho_workspace::glob::split_globs;
use runecho_workspace::keys;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::identity::FormerNumber;
use crate::{Item, Kind, Label, State};

pub(crate) const KEYS: [&str; 14] = [
    "id",
    "uid",
    "formerly",
    "status",
    "title",
    "added",
    "updated",
    "blockedBy",
    "scope",
    "verify",
    "claimed_by",
    "subtask",
    "unverified",
    "item",
];

/// One piece of work in the ledger.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Task {
    /// The short number that people use. A merge can change it.
    #[serde(deserialize_with = "crate::ids::one")]
    pub id: String,
    /// The stored identity, which may be empty. Read it through [`Self::uid`].
    #[serde(
        default,
        deserialize_with = "crate::ids::one",
        skip_serializing_if = "String::is_empty"
    )]
    pub(crate) uid: String,
    /// The numbers that it has had, oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) formerly: Vec<FormerNumber>,
    /// The files under its number that belong to a task which had the number before.
    #[serde(skip)]
    pub(crate) files_of_others: Vec<String>,
    #[serde(default)]
    pub status: Status,
    #[serde(default)]
    pub title: String,
    #[serde(default)]
    pub added: String,
    #[serde(default)]
    pub updated: String,
    #[serde(
        default,
        rename = "blockedBy",
        deserialize_with = "crate::ids::many",
        skip_serializing_if = "Vec::is_empty"
    )]
    pub blocked_by: Vec<String>,
    /// The files that it may change, as globs separated by commas.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scope: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verify: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub claimed_by: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subtask: Option<Subtask>,
    /// Whether it was marked done without its verify command passing.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unverified: bool,
    /// What makes it a work item. It is boxed, since most tasks have none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub item: Option<Box<Item>>,
    #[serde(flatten)]
    unknown: Map<String, Value>,
}

/// A task's place in the plan of another.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Subtask {
    #[serde(deserialize_with = "crate::ids::one")]
    pub of: String,
    /// The subtask's id in that plan.
    pub name: String,
    pub model: String,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", from = "String")]
pub enum Status {
    #[default]
    Pending,
    InProgress,
    Done,
    /// Any other word, such as `todo` and `blocked`, which the Go release's MCP tool stored.
    #[serde(untagged)]
    Other(String),
}

impl Task {
    pub fn is_done(&self) -> bool {
        self.status == Status::Done
    }

    /// Whether nobody has started it or set it aside.
    pub fn is_unclaimed(&self) -> bool {
        self.status == Status::Pending || self.status.name() == "todo"
    }

    /// Whether its status says that nobody is to work on it.
    pub(crate) fn is_set_aside(&self) -> bool {
        const WORDS: &str = "blocked cancelled canceled on-hold paused waiting deferred postponed wontfix \
            wont-do abandoned dropped rejected obsolete duplicate skipped archived shipped merged";
        WORDS.split(' ').any(|word| keys::is_same_name(word, self.status.name()))
    }

    /// The task's state as a work item. If an edit by hand makes it contradict the status, the
    /// status decides.
    pub fn state(&self) -> State {
        self.item.as_ref().map_or(State::Open, |item| item.state).agreeing_with(&self.status)
    }

    pub fn kind(&self) -> Kind {
        self.item.as_ref().map_or(Kind::Task, |item| item.kind)
    }

    pub fn parent(&self) -> Option<&str> {
        self.parent_id().map(String::as_str)
    }

    pub(crate) fn parent_id(&self) -> Option<&String> {
        self.item.as_ref()?.parent.as_ref()
    }

    /// Whether it has been changed since the second in which it was added.
    pub(crate) fn was_edited(&self) -> bool {
        self.updated != self.added
    }

    pub fn rung(&self) -> Option<&str> {
        self.item.as_ref()?.rung.as_deref()
    }

    pub fn issue(&self) -> Option<u64> {
        self.item.as_ref()?.issue
    }

    pub fn has_label(&self, label: Label) -> bool {
        self.item.as_ref().is_some_and(|item| item.labels.contains(&label))
    }

    /// The number in the names of its files and its branch: its issue's, or else its id.
    pub fn number(&self) -> String {
        // An id comes from a ledger, which may have come with the repository.
        let plain_id = || self.id.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        self.issue().map_or_else(plain_id, |issue| issue.to_string())
    }

    pub fn verify_command(&self) -> Option<&str> {
        self.verify.as_deref().map(str::trim).filter(|command| !command.is_empty())
    }

    pub fn scope_globs(&self) -> Vec<&str> {
        split_globs(self.scope.as_deref().unwrap_or_default())
    }

    pub(crate) fn has_respelt_key(&self) -> bool {
        keys::first_respelt(&self.unknown, &KEYS).is_some()
            || self.item.as_deref().is_some_and(Item::has_respelt_key)
    }

    /// The key that sorts tasks by number, with ids that are no numbers last.
    pub(crate) fn order(&self) -> (u64, &str) {
        (self.id.parse().unwrap_or(u64::MAX), &self.id)
    }
}

impl Status {
    pub fn name(&self) -> &str {
        match self {
            Self::Pending => "pending",
            Self::InProgress => "in-progress",
            Self::Done => "done",
            Self::Other(name) => name,
        }
    }

    /// The status called `name`, if it is one of the three that can be set.
    pub fn named(name: &str) -> Option<Self> {
        [Self::Pending, Self::InProgress, Self::Done]
            .into_iter()
            .find(|status| status.name() == name)
    }
}

impl fmt::Display for Task {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let line = format!("#{}: {} [{}]", self.id, self.title, self.status.name());
        f.write_str(&runecho_privacy::printable(&line))
    }
}

impl From<String> for Status {
    fn from(name: String) -> Self {
        // A ledger may have thousands, nearly all as RunEcho wrote them.
        if let Some(status) = Self::named(&name) {
            return status;
        }
        let other = |name: &str| Self::Other(name.to_owned());
        let known = [
            (Self::Pending, "pending open new not-started ready backlog planned queued next"),
            (Self::InProgress, "in-progress doing started active ongoing wip"),
            (Self::Done, "done completed complete finished resolved closed fixed"),
            (other("todo"), "todo"),
            (other("blocked"), "blocked"),
        ];
        keys::choice(&name, &known).unwrap_or(Self::Other(name))
    }
}
