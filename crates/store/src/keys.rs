//! Keys that a file's reader does not know. They may be somebody's notes, and are then let be.

use anyhow::{Result, bail, ensure};
use serde_json::{Map, Value};

/// Refuses a key that is one of `known` in another spelling, since its value would be lost.
pub fn refuse_respelt(unknown: &Map<String, Value>, known: &[&str]) -> Result<()> {
    // JSON has no comments, so people switch a key off with an underscore.
    for key in unknown.keys().filter(|key| !key.starts_with('_')) {
        ensure!(key != "<<", "the merge key `<<` is not supported; write the keys out");
        if let Some(meant) = known.iter().find(|name| is_same_name(key, name)) {
            bail!("unknown key `{key}`; did you mean `{meant}`?");
        }
    }
    Ok(())
}

/// Whether they differ at most in case and in how words are joined: `blockedBy`, `Blocked_by`.
pub fn is_same_name(one: &str, other: &str) -> bool {
    fn letters(name: &str) -> impl Iterator<Item = char> {
        let is_joint = |c: &char| matches!(c, '_' | '-') || c.is_whitespace();
        name.chars().filter(move |c| !is_joint(c)).map(|c| c.to_ascii_lowercase())
    }
    letters(one).eq(letters(other))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_another_spelling_of_a_known_key_is_refused() {
        let check = |key: &str| {
            refuse_respelt(&Map::from_iter([(key.to_owned(), Value::Null)]), &["blockedBy"])
        };
        for key in ["BlockedBy", "blocked_by", "blocked-by", "Blocked by\u{a0}"] {
            assert!(check(key).unwrap_err().to_string().ends_with("`blockedBy`?"), "{key}");
        }
        assert!(check("<<").is_err() && check("Blocks").is_ok() && check("_blockedBy").is_ok());
    }
}
