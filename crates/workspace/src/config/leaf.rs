//! A single setting's value, and how it is found in a file and put among the other settings.

use std::collections::BTreeMap;

use anyhow::{Context, Result, anyhow, ensure};
use runecho_model::PriceSettings;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::config::sections::Sections;
use crate::config::{CustomRule, ProviderModels, Settings};
use crate::text::NO_BREAK_SPACE;
use crate::yaml;

/// A section whose keys are the user's own, with what a new key starts as.
type OpenSection = (&'static [&'static str], fn() -> Value);

const OPEN_SECTIONS: [OpenSection; 5] = [
    (&["models"], || to_value(&ProviderModels::default())),
    (&["index", "linked"], || Value::Null),
    (&["prices"], || to_value(&PriceSettings::default())),
    (&["guard", "rules"], || Value::Null),
    (&["guard", "custom"], || to_value(&CustomRule::default())),
];

/// The longest name of a setting. A section's name is repeated in each of its settings, and compared
/// with every known one.
const MAX_NAME_BYTES: usize = 200;

/// A value and the keys that lead to it. They stay apart because a model id may hold a dot.
#[derive(Clone)]
pub(super) struct Leaf {
    pub(super) keys: Vec<String>,
    pub(super) value: Value,
}

impl Leaf {
    pub(super) fn name(&self) -> String {
        self.keys.join(".")
    }
}

pub(super) fn parse(text: &str) -> Result<Sections> {
    Ok(yaml::parse::<Option<_>>(text).context("not valid YAML")?.unwrap_or_default())
}

/// Returns the values that a settings file with this `text` gives, by their keys.
pub(super) fn values_in(text: &str) -> Result<BTreeMap<Vec<String>, Value>> {
    let Sections(sections) = parse(text)?;
    Ok(sections.into_iter().flat_map(leaves).map(|leaf| (leaf.keys, leaf.value)).collect())
}

pub(super) fn to_value(settings: &impl Serialize) -> Value {
    serde_json::to_value(settings).expect("settings are plain data")
}

/// Returns the values that are set in `document`.
pub(super) fn leaves(document: Value) -> Vec<Leaf> {
    fn collect(keys: Vec<String>, value: Value, found: &mut Vec<Leaf>) {
        match value {
            Value::Null => {}
            Value::Object(section) if !is_too_long(&keys) => {
                for (key, value) in section {
                    collect(keys_below(&keys, &key), value, found);
                }
            }
            value => found.push(Leaf { keys, value }),
        }
    }
    let mut found = Vec::new();
    collect(Vec::new(), document, &mut found);
    found
}

/// Returns the keys of what is called `key` within `section`. `a.b: 1` means the same as `a: {b: 1}`.
///
/// A name of the user's own keeps its dots, as in `prices.gpt-4.1.input`.
pub(super) fn keys_below(section: &[String], key: &str) -> Vec<String> {
    let is_users_own = OPEN_SECTIONS.iter().any(|(open, _)| section == *open);
    let parts = key.split(|c| c == '.' && !is_users_own).map(str::to_owned);
    let mut keys: Vec<_> = section.iter().cloned().chain(parts).collect();
    for (open, blank) in OPEN_SECTIONS {
        if section.len() < open.len() && keys.len() > open.len() + 1 && keys[..open.len()] == *open
        {
            let mut own_name = keys.split_off(open.len());
            // Only a word that is like a field is taken for one.
            let is_field = |part: &mut String| {
                let is_like = |field: &String| strsim::damerau_levenshtein(field, part) <= 2;
                blank().as_object().is_some_and(|fields| fields.keys().any(is_like))
            };
            let field = own_name.pop_if(is_field);
            keys.push(own_name.join("."));
            keys.extend(field);
        }
    }
    keys
}

/// Returns `settings` with one value changed.
pub(super) fn with_leaf(settings: &Settings, leaf: &Leaf) -> Result<Settings> {
    let mut document = to_value(settings);
    place(&mut document, leaf)?;
    Settings::deserialize(&document).with_context(|| format!("`{}` is ignored", leaf.name()))
}

/// Puts `leaf` into a `document` that has every setting. It does not check the value.
pub(super) fn place(document: &mut Value, leaf: &Leaf) -> Result<()> {
    let slot = slot(document, &leaf.keys)?;
    if slot.is_object()
        && let Some(text) = leaf.value.as_str()
    {
        ensure_plain_spaces(&leaf.name(), text)?;
    }
    ensure!(
        !slot.is_object(),
        "`{}` is a section; `ai-governor config` lists its settings",
        leaf.name()
    );
    slot.clone_from(&leaf.value);
    Ok(())
}

/// Returns the setting or section that `keys` lead to, in a `document` that has every setting.
pub(super) fn slot<'a>(document: &'a mut Value, keys: &[String]) -> Result<&'a mut Value> {
    ensure!(!is_too_long(keys), "a setting is ignored: its name is over {MAX_NAME_BYTES} bytes");
    for (open, blank) in OPEN_SECTIONS {
        if let Some(name) = keys.get(open.len())
            && keys[..open.len()] == *open
            && let Some(section) =
                open.iter().fold(&mut *document, |it, key| &mut it[key]).as_object_mut()
        {
            section.entry(name).or_insert_with(blank);
        }
    }
    if keys.iter().try_fold(&*document, |section, key| section.get(key)).is_none() {
        let name = keys.join(".");
        ensure_plain_spaces(&name, &name)?;
        return Err(unknown_name(document, &name));
    }
    Ok(keys.iter().fold(document, |section, key| &mut section[key]))
}

/// Names the cause if `text`, which was not understood, has a space that YAML takes for a letter.
fn ensure_plain_spaces(name: &str, text: &str) -> Result<()> {
    ensure!(
        !text.contains(NO_BREAK_SPACE),
        "`{name}` is ignored: it has a no-break space; type a plain space there"
    );
    Ok(())
}

fn is_too_long(keys: &[String]) -> bool {
    keys.iter().map(|key| key.len() + ".".len()).sum::<usize>() > MAX_NAME_BYTES + ".".len()
}

fn unknown_name(document: &Value, name: &str) -> anyhow::Error {
    fn names(prefix: &str, value: &Value) -> Vec<String> {
        match value.as_object() {
            Some(section) => section
                .iter()
                .flat_map(|(key, value)| names(&format!("{prefix}{key}."), value))
                .collect(),
            None => vec![prefix.trim_end_matches('.').to_owned()],
        }
    }
    let typed = name.to_lowercase().replace('-', "_");
    // People leave out the section, or the unit at the end.
    let rank =
        |known: &String| (!known.contains(&typed), strsim::damerau_levenshtein(&typed, known));
    let nearest = names("", document).into_iter().min_by_key(rank).unwrap_or_default();
    anyhow!("unknown setting `{name}`; the nearest known one is `{nearest}`")
}
