//! A setting's name and value, as they are typed on the command line.

use std::fmt;

use anyhow::{Context, Result, bail, ensure};
use runecho_privacy::excerpt;
use serde_json::Value;

use crate::config::leaf::{Leaf, keys_below, slot, to_value, with_leaf};
use crate::config::{DescribedSetting, Settings, described_sections};
use crate::glob::split_globs;
use crate::yaml;

/// The most of a wrong value that an error repeats.
const MAX_SHOWN_BYTES: usize = 60;

/// The name of a setting or of a section, such as `budget.hard_cap_usd`. It need not exist.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SettingName(Vec<String>);

impl SettingName {
    /// Splits `name` at its dots, apart from those in a name of the user's own, as in `prices.gpt-4.1.input`.
    pub fn new(name: &str) -> Self {
        Self(keys_below(&[], name.trim()))
    }

    /// Returns the name and the words of the value in `KEY VALUE`, `KEY=VALUE` or `KEY = VALUE`.
    pub fn with_value(first: &str, rest: &[String]) -> (Self, Vec<String>) {
        let (name, after_sign, others) = match (first.split_once('='), rest) {
            (Some((name, word)), _) => (name, word, rest),
            (None, [next, others @ ..]) if let Some(word) = next.strip_prefix('=') => {
                (first, word, others)
            }
            (None, _) => (first, "", rest),
        };
        let mut words = others.to_vec();
        if !after_sign.is_empty() {
            words.insert(0, after_sign.to_owned());
        }
        (Self::new(name), words)
    }

    /// Fails, with the nearest name that exists, unless this is a setting or a section.
    pub fn ensure_is_known(&self) -> Result<()> {
        ensure!(
            !self.0.iter().any(String::is_empty),
            "a part of the name `{self}` is missing; `ai-governor config` lists the settings"
        );
        slot(&mut to_value(&Settings::default()), &self.0)?;
        Ok(())
    }

    /// Returns whether a name of which only the `start` is known may be a setting's.
    pub fn may_start_with(start: &str) -> bool {
        let defaults = to_value(&Settings::default());
        let mut sections = defaults.as_object().into_iter().flat_map(|all| all.keys());
        match start.split_once('.') {
            Some((first, _)) => sections.any(|section| section == first),
            None => sections.any(|section| section.starts_with(start)),
        }
    }

    /// Returns whether this names a section, and not a single setting.
    pub fn is_section(&self) -> bool {
        slot(&mut to_value(&Settings::default()), &self.0).is_ok_and(|it| it.is_object())
    }

    pub(super) fn keys(&self) -> &[String] {
        &self.0
    }

    /// Returns the value that the typed `words` stand for in this setting.
    pub(super) fn read_value(&self, words: &[String]) -> Result<Leaf> {
        self.ensure_is_known()?;
        ensure!(
            !self.is_section(),
            "`{self}` is a section; `ai-governor config get {self}` lists its settings"
        );
        ensure!(
            !words.is_empty(),
            "give a value after `{self}`; `config get {self}` prints the present one"
        );
        let described = self.described()?;
        let text = if described.is_list { list_text(words) } else { words.join(" ") };
        let mut objection = format!("expected {}", described.accepts);
        for value in readings(&text) {
            let leaf = Leaf { keys: self.0.clone(), value };
            match with_leaf(&Settings::default(), &leaf) {
                Ok(settings) => {
                    if let Some(problem) = settings.unusable_values().pop() {
                        bail!("nothing was changed, since {problem}");
                    }
                    return Ok(leaf);
                }
                // The settings' own checks say more than the type does, and serde's say less.
                Err(error) if error.root_cause().to_string().starts_with("expected") => {
                    objection = error.root_cause().to_string();
                }
                Err(_) => {}
            }
        }
        if text.starts_with('$') {
            objection.push_str("; leave out the `$`");
        } else if described.is_list && text.trim().is_empty() {
            objection.push_str("; an empty list is written `[]`");
        } else if described.default.is_null() {
            objection.push_str("; to have none, use `config unset`");
        }
        bail!("`{self}` cannot be `{}`: {objection}", excerpt(&text, MAX_SHOWN_BYTES))
    }

    fn described(&self) -> Result<DescribedSetting> {
        let mut settings = described_sections().into_iter().flat_map(|section| section.settings);
        let described = settings.find(|setting| setting.describes(&self.0));
        described.with_context(|| format!("`{self}` has no description"))
    }
}

impl fmt::Display for SettingName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.join("."))
    }
}

/// Returns the items in `words` as one text. A list that the shell has split loses its brackets.
fn list_text(words: &[String]) -> String {
    let text = words.join(",");
    match text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
        Some(items) if words.len() > 1 => items.to_owned(),
        _ => text,
    }
}

/// Returns what `text` may stand for: itself, what it means in YAML, or a list without brackets.
fn readings(text: &str) -> Vec<Value> {
    let as_yaml = |text: &str| yaml::parse::<Value>(text).ok().filter(|value| !value.is_null());
    let mut readings = vec![Value::from(text)];
    readings.extend(as_yaml(text));
    // An empty list is written `[]`. No text at all is more likely a variable that is not set.
    let items = split_globs(text);
    if !text.trim_start().starts_with('[') && !items.is_empty() {
        readings.push(items.iter().copied().collect());
        readings.extend(items.into_iter().map(as_yaml).collect::<Option<Value>>());
    }
    readings
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn read(name: &str, text: &str) -> Result<Value, String> {
        let result = SettingName::new(name).read_value(&[text.to_owned()]);
        result.map(|leaf| leaf.value).map_err(|error| format!("{error:#}"))
    }

    #[test]
    fn a_value_is_read_by_its_settings_type() {
        for (name, text, value) in [
            ("budget.hard_cap_usd", "30", json!(30)),
            ("guard.writes", "false", json!(false)),
            ("governor.cost_usd", "[5, 10, 20]", json!([5, 10, 20])),
            ("governor.cost_usd", "5,10,20", json!([5, 10, 20])),
            ("governor.turns", "[]", json!([])),
            ("index.exclude", "*.log, src/{a,b}", json!(["*.log", "src/{a,b}"])),
            ("index.exclude", "2024", json!(["2024"])),
            ("index.exclude", r"\[draft", json!([r"\[draft"])),
            ("otlp.project", "007", json!("007")),
            ("classifier.key_command", "pass show a #1", json!("pass show a #1")),
            ("decisions.llm", "null", json!("null")),
            ("prices.gpt-4.1.input", "2.5", json!(2.5)),
        ] {
            assert_eq!(read(name, text), Ok(value), "{name} {text}");
        }
    }

    #[test]
    fn spaces_around_the_sign_or_inside_brackets_make_no_difference() {
        for (line, value) in [
            ("api.model=small", json!("small")),
            ("api.model= small", json!("small")),
            ("api.model =small", json!("small")),
            ("api.model = small", json!("small")),
            ("governor.cost_usd [5, 10, 20]", json!([5, 10, 20])),
            ("governor.cost_usd=[5, 10, 20]", json!([5, 10, 20])),
            ("governor.cost_usd [ 5 10 20 ]", json!([5, 10, 20])),
            ("domains.private [notes/health finances]", json!(["notes/health", "finances"])),
        ] {
            let typed: Vec<_> = line.split(' ').map(str::to_owned).collect();
            let (name, words) = SettingName::with_value(&typed[0], &typed[1..]);
            assert_eq!(name.read_value(&words).unwrap().value, value, "{line}");
        }
    }

    #[test]
    fn a_wrong_value_or_name_is_told_what_would_do() {
        for (name, text, advice) in [
            ("budget.hard_cap_usd", "$30", "expected a number; leave out the `$`"),
            ("budget.hard_cap_usd", "off", "use `config unset`"),
            ("domains.private", "notes[2024", "not a valid glob"),
            ("guard.protected_branches", "main master", "with commas"),
            ("otlp.endpoint", "localhost:4318", "starts with `https://`"),
            ("api.url", "https:/gateway.example", "starts with `https://`"),
            ("api.url", "https://gateway.example/v1 extra", "has no spaces"),
            ("index.exclude", "build\\", "has a bad pattern"),
            ("governor.cost_usd", "", "an empty list is written `[]`"),
            ("index.exclude", " ", "an empty list is written `[]`"),
            ("prices.anthropic.claude-x", "1", "is a section"),
            ("budget.hard_cap_usd", "-1", "expected a number of 0 or more"),
            ("budget.hard_cap_usd", "", "expected a number"),
            ("budget.hard_cap_usd", "1,5", "expected a number"),
            ("context.budget", "1.5", "expected a whole number"),
            ("guard.writes", "maybe", "expected `true` or `false`"),
            ("guard.rules.wipe", "allow", "expected `pass`, `ask` or `deny`"),
            ("routing.mode", "on", "expected `off`, `advise`, `enforce` or `steer`"),
            ("governor.cost_usd", "5", "expected three rising numbers, or [] for none"),
            ("index.exclude", "[a, b", "expected a list of texts"),
            ("budget.hardcap", "1", "`budget.hard_cap_usd`"),
            ("daily-cap", "1", "`budget.daily_cap_usd`"),
            ("prices.gpt-4.1.inptu", "1", "`prices.gpt-4.1.input`"),
            ("budget", "1", "lists its settings"),
            ("prices..input", "1", "lists the settings"),
        ] {
            let error = read(name, text).unwrap_err();
            assert!(error.contains(advice), "{name} {text}: {error}");
        }
    }
}
