//! One decision, as its file holds it.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use jiff::civil::Date;
use runecho_workspace::{file, keys};
use serde::{Deserialize, Deserializer, Serialize, de};
use serde_json::{Map, Value};

pub(crate) const SCHEMA_VERSION: &str = "1.0";

pub(crate) const KEYS: [&str; 15] = [
    "schema_version",
    "id",
    "created_at",
    "status",
    "problem",
    "decision",
    "alternatives",
    "constraints",
    "failures",
    "expiry_conditions",
    "affected_files",
    "affected_modules",
    "relations",
    "future_reminders",
    "source",
];
pub(crate) const RELATION_KEYS: [&str; 5] =
    ["inherits", "conflicts_with", "fills_gap_of", "shared_premise", "superseded_by"];

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Decision {
    #[serde(default = "schema_version", deserialize_with = "text_or_number")]
    pub schema_version: String,
    pub id: String,
    #[serde(deserialize_with = "date_or_time")]
    pub created_at: Date,
    #[serde(deserialize_with = "status_by_any_name")]
    pub status: Status,
    pub problem: String,
    pub decision: String,
    #[serde(default, deserialize_with = "one_or_many")]
    pub alternatives: Vec<String>,
    #[serde(default, deserialize_with = "one_or_many")]
    pub constraints: Vec<String>,
    #[serde(default, deserialize_with = "one_or_many")]
    pub failures: Vec<String>,
    #[serde(default, deserialize_with = "one_or_many")]
    pub expiry_conditions: Vec<String>,
    /// Globs, relative to the root.
    #[serde(deserialize_with = "one_or_many")]
    pub affected_files: Vec<String>,
    #[serde(deserialize_with = "one_or_many")]
    pub affected_modules: Vec<String>,
    #[serde(default, deserialize_with = "or_default")]
    pub relations: Relations,
    pub future_reminders: Reminders,
    pub source: Source,
    #[serde(flatten)]
    pub unknown: Map<String, Value>,
    /// The file that it is in.
    #[serde(skip)]
    pub path: PathBuf,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Active,
    Superseded,
    Expired,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Relations {
    pub inherits: Vec<String>,
    pub conflicts_with: Vec<String>,
    pub fills_gap_of: Vec<String>,
    pub shared_premise: Vec<String>,
    pub superseded_by: Option<String>,
    #[serde(flatten, skip_serializing)]
    pub(crate) unknown: Map<String, Value>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Reminders {
    pub who_might_repeat: String,
    pub revisit_when: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Source {
    #[serde(rename = "type")]
    pub kind: SourceKind,
    /// A full hash, `#N` or a label.
    #[serde(rename = "ref")]
    pub reference: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", try_from = "String")]
pub enum SourceKind {
    Commit,
    Pr,
    Issue,
    Manual,
}

impl TryFrom<String> for SourceKind {
    type Error = anyhow::Error;

    fn try_from(word: String) -> Result<Self> {
        keys::choice(
            &word,
            &[
                (Self::Commit, "commit"),
                (Self::Pr, "pr pull-request"),
                (Self::Issue, "issue"),
                (Self::Manual, "manual"),
            ],
        )
    }
}

impl Decision {
    /// The decision in the file at `path`, if it is a valid one.
    pub fn read(path: &Path) -> Result<Self> {
        let read = || {
            let is_plain = path.symlink_metadata()?.is_file();
            ensure!(is_plain, "it is not a regular file; put the real file there");
            let text = file::read_text(path)?.context("it has just been removed")?;
            let decision = Self { path: path.to_owned(), ..serde_json::from_str(&text)? };
            decision.validate().map(|()| decision)
        };
        read().with_context(|| format!("{} is not a valid decision", path.display()))
    }

    pub fn is_active(&self) -> bool {
        self.status == Status::Active
    }

    pub(crate) fn validate(&self) -> Result<()> {
        let Self { schema_version, id, future_reminders: reminders, .. } = self;
        keys::refuse_respelt(&self.unknown, &KEYS)?;
        keys::refuse_respelt(&self.relations.unknown, &RELATION_KEYS)?;
        ensure!(
            schema_version == SCHEMA_VERSION,
            "its `schema_version` is {schema_version}, and this RunEcho reads only {SCHEMA_VERSION}; upgrade RunEcho"
        );
        ensure!(is_id(id), "its `id` is not like `d-2025-01-31-short-name-001`");
        ensure!(
            self.path.ends_with(file_name(id)),
            "rename it to {}, after its `id`",
            file_name(id)
        );
        for (field, text) in [
            ("problem", &self.problem),
            ("decision", &self.decision),
            ("future_reminders.who_might_repeat", &reminders.who_might_repeat),
            ("future_reminders.revisit_when", &reminders.revisit_when),
        ] {
            ensure!(!text.trim().is_empty(), "`{field}` needs some text");
        }
        Ok(())
    }
}

impl Status {
    pub const ALL: [Self; 3] = [Self::Active, Self::Superseded, Self::Expired];

    pub fn name(self) -> &'static str {
        match self {
            Self::Active => "active",
            Self::Superseded => "superseded",
            Self::Expired => "expired",
        }
    }
}

impl Relations {
    /// Returns each relation as its kind and the other decision's id.
    pub fn all(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let lists = [
            ("inherits", &self.inherits[..]),
            ("conflicts_with", &self.conflicts_with),
            ("fills_gap_of", &self.fills_gap_of),
            ("shared_premise", &self.shared_premise),
            ("superseded_by", self.superseded_by.as_slice()),
        ];
        lists.into_iter().flat_map(|(kind, ids)| ids.iter().map(move |id| (kind, id.as_str())))
    }
}

pub(crate) fn file_name(id: &str) -> String {
    format!("{id}.json")
}

/// Whether `text` has an id's shape, which makes it safe in a path.
pub(crate) fn is_id(text: &str) -> bool {
    const START: &[u8] = b"d-0000-00-00-";
    let Some((start, name)) = text.as_bytes().split_at_checked(START.len()) else { return false };
    let fits = |(byte, shape): (&u8, &u8)| byte == shape || *shape == b'0' && byte.is_ascii_digit();
    start.iter().zip(START).all(fits)
        && !name.is_empty()
        && name.iter().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'))
}

/// Reads `null` as if the field were absent.
fn or_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    from: D,
) -> Result<T, D::Error> {
    Option::deserialize(from).map(Option::unwrap_or_default)
}

fn status_by_any_name<'de, D: Deserializer<'de>>(from: D) -> Result<Status, D::Error> {
    let names = [
        (Status::Active, "active accepted approved adopted current"),
        (Status::Superseded, "superseded superceded replaced"),
        (Status::Expired, "expired deprecated obsolete retired inactive"),
    ];
    keys::choice(&String::deserialize(from)?, &names).map_err(de::Error::custom)
}

/// Reads one text as a list of one, and `null` as an empty list.
fn one_or_many<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<String>, D::Error> {
    match Value::deserialize(from)? {
        Value::String(text) => Ok(vec![text]),
        other => or_default(other).map_err(de::Error::custom),
    }
}

fn text_or_number<'de, D: Deserializer<'de>>(from: D) -> Result<String, D::Error> {
    match Value::deserialize(from)? {
        Value::Number(number) => Ok(number.to_string()),
        other => String::deserialize(other).map_err(de::Error::custom),
    }
}

/// Reads a date, and passes over any time after it.
fn date_or_time<'de, D: Deserializer<'de>>(from: D) -> Result<Date, D::Error> {
    let text = String::deserialize(from)?;
    text.split(['T', ' ']).next().unwrap_or_default().parse().map_err(de::Error::custom)
}

fn schema_version() -> String {
    SCHEMA_VERSION.to_owned()
}
