//! What is compared: a task and an issue, each reduced to the same few lines of text.
//!
//! Both are redacted on the way in, so a secret is neither a difference nor ever written.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Index;

use anyhow::{Result, bail, ensure};
use runecho_privacy::{printable, redact};
use runecho_task::{Kind, Label as Flag, State};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::api::Issue;
use crate::body::{self, Body};
use crate::labels::{self, DOMAIN, RUNG, STATUS, TYPE};

const MAX_TITLE_CHARS: usize = 256;

/// A field that is synced. The variants are in the order in which they are taken from GitHub: a story is
/// one before it has tasks, and a rung needs its domain.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Field {
    Type,
    Parent,
    Domain,
    Private,
    Rung,
    Status,
    Milestone,
    BlockedBy,
    Title,
    Description,
    Scope,
    Verify,
    GatePending,
    GateApproved,
    Vetoed,
}

/// A field that is absent is empty. Other issues are named by their numbers.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Fields(BTreeMap<Field, String>);

impl Field {
    pub(crate) const ALL: [Self; 15] = [
        Self::Type,
        Self::Parent,
        Self::Domain,
        Self::Private,
        Self::Rung,
        Self::Status,
        Self::Milestone,
        Self::BlockedBy,
        Self::Title,
        Self::Description,
        Self::Scope,
        Self::Verify,
        Self::GatePending,
        Self::GateApproved,
        Self::Vetoed,
    ];

    pub(crate) fn name(self) -> String {
        json!(self).as_str().unwrap_or_default().replace('-', " ")
    }

    /// Whether it holds someone's words, which private work never posts.
    pub(crate) fn is_text(self) -> bool {
        matches!(self, Self::Title | Self::Description | Self::Scope | Self::Verify)
    }

    pub(crate) fn flag(self) -> Option<Flag> {
        match self {
            Self::Private => Some(Flag::Private),
            Self::GatePending => Some(Flag::GatePending),
            Self::GateApproved => Some(Flag::GateApproved),
            Self::Vetoed => Some(Flag::Vetoed),
            _ => None,
        }
    }

    /// The family of labels that holds it, of which an issue has at most one.
    fn prefix(self) -> Option<&'static str> {
        match self {
            Self::Type => Some(TYPE),
            Self::Domain => Some(DOMAIN),
            Self::Rung => Some(RUNG),
            Self::Status => Some(STATUS),
            _ => self.flag().map(Flag::name),
        }
    }

    /// Whether `label`, in lower case, holds it. A team's own `type:` labels do not.
    fn owns(self, label: &str) -> bool {
        match (self, self.prefix().and_then(|prefix| label.strip_prefix(prefix))) {
            (Self::Type, Some(name)) => Kind::named(name).is_some(),
            (_, rest) => rest.is_some_and(|rest| rest.is_empty() == self.flag().is_some()),
        }
    }
}

impl Fields {
    /// Reads the fields of `issue`. Only the issues that are `tracked` count as a parent or blocker. An
    /// error means that the issue is corrupt.
    pub(crate) fn of_issue(
        issue: &Issue,
        linked_parent: Option<u64>,
        tracked: &BTreeSet<u64>,
    ) -> Result<Self> {
        let (mut fields, labels) = (Self::default(), issue.label_names());
        for field in Field::ALL {
            match &labels.iter().filter(|it| field.owns(it)).cloned().collect::<Vec<_>>()[..] {
                [] => {}
                [_] if field.flag().is_some() => fields.set_flag(field),
                [label] => fields.set(field, &label[field.prefix().unwrap_or_default().len()..]),
                many => bail!("it has the labels {}; remove all but one", many.join(" and ")),
            }
        }
        let status = &fields[Field::Status];
        ensure!(
            status.is_empty() || labels::STATES.iter().any(|(state, _)| state.name() == status),
            "`{STATUS}{status}` is not a state that RunEcho knows; remove that label"
        );
        if issue.is_closed() {
            fields.set_state(State::Closed);
        }
        let body = Body::parse(issue.body());
        let parent = linked_parent.or_else(|| body.numbers(body::PARENT).first().copied());
        fields.set_numbers(Field::Parent, parent.filter(|it| tracked.contains(it)));
        fields.set_numbers(Field::BlockedBy, &body.numbers(body::BLOCKED_BY) & tracked);
        fields.set(Field::Milestone, issue.milestone.as_ref().map_or("", |it| &it.title));
        fields.set(Field::Title, &issue.title);
        fields.set(Field::Description, &body.description());
        fields.set(Field::Scope, body.text(body::SCOPE).unwrap_or_default());
        fields.set(Field::Verify, body.text(body::VERIFY).unwrap_or_default());
        Ok(fields)
    }

    pub(crate) fn set(&mut self, field: Field, value: &str) {
        self.0.insert(field, posted(field, value));
    }

    pub(crate) fn set_flag(&mut self, field: Field) {
        self.set(field, "yes");
    }

    pub(crate) fn set_state(&mut self, state: State) {
        self.set(Field::Status, if state == State::Open { "" } else { state.name() });
    }

    pub(crate) fn set_numbers(&mut self, field: Field, numbers: impl IntoIterator<Item = u64>) {
        let named: Vec<_> =
            BTreeSet::from_iter(numbers).iter().map(|it| format!("#{it}")).collect();
        self.set(field, &named.join(", "));
    }

    pub(crate) fn state(&self) -> State {
        State::named(&self[Field::Status]).unwrap_or_default()
    }

    pub(crate) fn numbers(&self, field: Field) -> impl Iterator<Item = u64> {
        self[field].split(", ").filter_map(|it| it.strip_prefix('#')?.parse().ok())
    }

    pub(crate) fn get(&self, field: Field) -> Option<&str> {
        Some(&self[field]).filter(|value| !value.is_empty())
    }

    /// The one request that gives an issue with this `body` and these `labels` the values of
    /// `changed`. A milestone and a parent are more than text, and are left to the caller.
    pub(crate) fn edit(
        &self,
        changed: &[Field],
        body: &mut Body,
        labels: &[String],
        tracked: &BTreeSet<u64>,
    ) -> Value {
        let (mut edit, mut new_labels) = (json!({}), labels.to_vec());
        for &field in changed {
            let mut value = self.get(field);
            match field {
                Field::Title => edit["title"] = value.into(),
                Field::Description => body.set_description(&self[field]),
                Field::Scope => body.set_text(body::SCOPE, value),
                Field::Verify => body.set_text(body::VERIFY, value),
                Field::BlockedBy => {
                    let others = &body.numbers(body::BLOCKED_BY) - tracked;
                    body.set_numbers(
                        body::BLOCKED_BY,
                        others.into_iter().chain(self.numbers(field)),
                    );
                }
                Field::Status if self.state() == State::Closed => {
                    edit["state"] = "closed".into();
                    value = Some(State::Resolved.name());
                }
                Field::Status => edit["state"] = "open".into(),
                _ => {}
            }
            if let Some(prefix) = field.prefix() {
                new_labels.retain(|label| !field.owns(&label.to_lowercase()));
                let name = value.map(|value| if field.flag().is_some() { "" } else { value });
                new_labels.extend(name.map(|name| format!("{prefix}{name}")));
            }
        }
        if new_labels != labels {
            edit["labels"] = new_labels.into();
        }
        edit
    }
}

impl Index<Field> for Fields {
    type Output = str;

    fn index(&self, field: Field) -> &str {
        self.0.get(&field).map_or("", String::as_str)
    }
}

/// `value` as it is after a round trip through GitHub.
pub(crate) fn posted(field: Field, value: &str) -> String {
    let value = redact(value);
    match field {
        Field::Title | Field::Milestone => {
            let line = printable(&value).split_whitespace().collect::<Vec<_>>().join(" ");
            line.chars().take(MAX_TITLE_CHARS).collect::<String>().trim_end().to_owned()
        }
        Field::Description => {
            let mut body = Body::parse("");
            body.set_description(&value);
            body.description()
        }
        _ => value.trim().replace("\r\n", "\n"),
    }
}
