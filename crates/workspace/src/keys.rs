//! Recognises keys that people spell in another way, such as `blocked_by` for `blockedBy`.
//!
//! [`is_same_name`] is the one rule for which spellings are the same key.

use anyhow::{Result, bail};
use serde_json::{Map, Value};

/// The known keys of each kind of object in a file, after its path, such as `tasks/*`.
/// Outer objects come first.
pub type Schema<'a> = [(&'a str, &'a [&'a str])];

/// Gives each key its usual spelling, unless that is there too. Returns whether any changed.
pub fn respell(document: &mut Value, schema: &Schema<'_>) -> bool {
    let mut is_changed = false;
    for (path, known) in schema {
        let steps = path.split_terminator('/');
        for object in steps.fold(vec![&mut *document], descend) {
            let Value::Object(fields) = object else { continue };
            while let Some((key, usual)) = first_respelt(fields, known) {
                let value = fields.shift_remove(&key.to_owned()).unwrap_or_default();
                fields.insert(usual.to_owned(), value);
                is_changed = true;
            }
        }
    }
    is_changed
}

/// Fails if a known key has another spelling. A file that is edited in place needs the usual one.
pub fn refuse_respelt(unknown: &Map<String, Value>, known: &[&str]) -> Result<()> {
    match first_respelt(unknown, known) {
        Some((key, usual)) => bail!("unknown key `{key}`; did you mean `{usual}`?"),
        None => Ok(()),
    }
}

/// The first key that is another spelling of one of `known`, and its usual spelling.
pub fn first_respelt<'f, 'k>(
    fields: &'f Map<String, Value>,
    known: &[&'k str],
) -> Option<(&'f str, &'k str)> {
    // JSON has no comments, so people switch a key off with an underscore.
    fields.keys().filter(|key| !key.starts_with('_')).find_map(|key| {
        let usual = known.iter().find(|it| is_same_name(key, it) && !fields.contains_key(**it))?;
        Some((key.as_str(), *usual))
    })
}

/// Whether two names differ at most in case and in how words are joined: `blockedBy`, `Blocked_by`.
pub fn is_same_name(one: &str, other: &str) -> bool {
    fn letters(name: &str) -> impl Iterator<Item = char> {
        let is_joint = |c: &char| matches!(c, '_' | '-') || c.is_whitespace();
        name.chars().filter(move |c| !is_joint(c)).map(|c| c.to_ascii_lowercase())
    }
    letters(one).eq(letters(other))
}

/// Returns the choice that `word` stands for. Each has its name and then its synonyms.
pub fn choice<T: Clone>(word: &str, choices: &[(T, &str)]) -> Result<T> {
    for (choice, names) in choices {
        if names.split(' ').any(|name| is_same_name(name, word)) {
            return Ok(choice.clone());
        }
    }
    let names: Vec<_> = choices.iter().filter_map(|(_, names)| names.split(' ').next()).collect();
    bail!("`{word}` is none of {}", names.join(", "))
}

fn descend<'a>(values: Vec<&'a mut Value>, step: &str) -> Vec<&'a mut Value> {
    let below = |value: &'a mut Value| match (value, step) {
        (Value::Array(items), "*") => items.iter_mut().collect(),
        (Value::Object(fields), "*") => fields.values_mut().collect(),
        (value, key) => Vec::from_iter(value.get_mut(key)),
    };
    values.into_iter().flat_map(below).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_a_stand_in_for_a_known_key_is_respelt() {
        let schema: &Schema<'_> = &[("", &["tasks"]), ("tasks/*", &["blockedBy"])];
        let mut kept = json!({"tasks": [{"blockedBy": 1, "blocked_by": 2}, {"_blockedBy": 3, "a": {"Tasks": 4}}]});
        assert!(!respell(&mut kept, schema));
        let mut loose = json!({"Tasks": [{"Blocked by\u{a0}": 1}, {"blocked-by": 2}]});
        assert!(respell(&mut loose, schema));
        assert_eq!(loose, json!({"tasks": [{"blockedBy": 1}, {"blockedBy": 2}]}));
    }
}
