//! The one YAML reader, and its limits.
//!
//! The parser refuses 128 levels, but only after it has read them all, in time that grows with the
//! square of the depth. It counts how often aliases are followed, but not how much they stand for.

use std::fmt;

use anyhow::{Error, Result, anyhow, ensure};
use serde::Deserializer;
use serde::de::{
    self, DeserializeOwned, DeserializeSeed, EnumAccess, MapAccess, SeqAccess, VariantAccess,
    Visitor,
};

use crate::keys::{self, Schema};
pub use serde_yaml::to_string;

/// The largest document that is read. The limit holds with the aliases written out, too.
const MAX_BYTES: usize = 256 << 10;
/// All are counted, since only the parser can tell which of them nest.
const MAX_BRACKETS: usize = 2000;

pub fn parse<T: DeserializeOwned>(text: &str) -> Result<T> {
    ensure!(text.len() <= MAX_BYTES, "it is over {} KiB of YAML; shorten it", MAX_BYTES >> 10);
    ensure!(
        memchr::memchr2_iter(b'[', b'{', text.as_bytes()).count() <= MAX_BRACKETS,
        "it has over {MAX_BRACKETS} opening brackets; write its lists with `-`"
    );
    if text.contains('&') && text.contains('*') {
        let digits = text.split(|c: char| !c.is_ascii_digit()).map(str::len).max().unwrap_or(0);
        SizeCounter { bytes: 0, digits }
            .deserialize(serde_yaml::Deserializer::from_str(text))
            .map_err(|error| with_character_named(text, error))?;
    }
    serde_yaml::from_str(text).map_err(|error| with_character_named(text, error))
}

/// Returns `error`, reworded if it is about a character that the parser does not name.
fn with_character_named(text: &str, error: serde_yaml::Error) -> Error {
    if error.to_string().starts_with("found character that cannot start any token")
        && let Some(location) = error.location()
        && let Some(character) = text.get(location.index()..).and_then(|it| it.chars().next())
    {
        let line = location.line();
        if character == '\t' {
            return anyhow!("line {line} is indented with a tab; use spaces");
        }
        return anyhow!("text at line {line} starts with {character:?}; remove that or add quotes");
    }
    error.into()
}

/// Parses `text` like [`parse`], with merge keys applied and the keys of `schema` in any spelling.
pub fn parse_loosely<T: DeserializeOwned>(text: &str, schema: &Schema<'_>) -> Result<T> {
    // By way of text again, from which a number or `true` can be read as a string.
    let rewritten = || {
        let mut merged: serde_yaml::Value = parse(text).ok()?;
        merged.apply_merge().ok()?;
        let mut document = serde_json::to_value(merged).ok()?;
        let differs = keys::respell(&mut document, schema) || text.contains("<<:");
        if !differs {
            return None;
        }
        parse(&to_string(&document).ok()?).ok()
    };
    rewritten().map_or_else(|| parse(text), Ok)
}

/// The line of `text` that an error of [`parse`] is about.
pub fn line_at_fault<'a>(text: &'a str, error: &Error) -> Option<&'a str> {
    let location = error.downcast_ref::<serde_yaml::Error>()?.location()?;
    text.lines().nth(location.line().checked_sub(1)?)
}

/// Adds up the size of a document without building it.
struct SizeCounter {
    bytes: usize,
    /// What a number weighs: a visitor is not shown its text, which a reader may take as it is.
    digits: usize,
}

impl SizeCounter {
    fn add<E: de::Error>(&mut self, bytes: usize) -> Result<(), E> {
        self.bytes += bytes + 1;
        if self.bytes > MAX_BYTES {
            return Err(E::custom(format_args!(
                "aliases expand to over {} KiB; use fewer",
                MAX_BYTES >> 10
            )));
        }
        Ok(())
    }
}

impl<'de> DeserializeSeed<'de> for &mut SizeCounter {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, from: D) -> Result<(), D::Error> {
        from.deserialize_any(self)
    }
}

macro_rules! weigh_numbers {
    ($($visit:ident: $number:ty),+) => {
        $(fn $visit<E: de::Error>(self, _: $number) -> Result<(), E> {
            self.add(self.digits)
        })+
    };
}

impl<'de> Visitor<'de> for &mut SizeCounter {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any value")
    }

    weigh_numbers!(visit_i64: i64, visit_u64: u64, visit_i128: i128, visit_u128: u128, visit_f64: f64);

    fn visit_bool<E: de::Error>(self, _: bool) -> Result<(), E> {
        self.add(0)
    }

    fn visit_unit<E: de::Error>(self) -> Result<(), E> {
        self.add(0)
    }

    fn visit_none<E: de::Error>(self) -> Result<(), E> {
        self.add(0)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<(), E> {
        self.add(text.len())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<(), A::Error> {
        while list.next_element_seed(&mut *self)?.is_some() {}
        self.add(0)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        while map.next_key_seed(&mut *self)?.is_some() {
            map.next_value_seed(&mut *self)?;
        }
        self.add(0)
    }

    /// A value with a `!tag`.
    fn visit_enum<A: EnumAccess<'de>>(self, tagged: A) -> Result<(), A::Error> {
        tagged.variant_seed(&mut *self)?.1.newtype_variant_seed(self)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn aliases_in_ordinary_use_are_followed() {
        let text = "a: &shared [src, 1, 2.5, true, null]\nb: *shared";
        assert_eq!(parse::<Value>(text).unwrap()["b"], json!(["src", 1, 2.5, true, null]));
        assert_eq!(parse::<Value>("# a && b *").unwrap(), Value::Null);
    }

    #[test]
    fn merge_keys_and_other_spellings_are_read() {
        let text = "base: &base {Non-Goals: a}\nsteps: {1: b}\nlast: {<<: *base}";
        let read: Value = parse_loosely(text, &[("last", &["non_goals"])]).unwrap();
        assert_eq!(read["last"], json!({"non_goals": "a"}));
    }

    #[test]
    fn what_an_alias_stands_for_counts_each_time() {
        let zeros = "0".repeat(1000);
        for value in [format!("x{zeros}"), format!("1.{zeros}"), format!("!tag x{zeros}")] {
            let with = |aliases| format!("[&a {value}{}]", ", *a".repeat(aliases));
            assert_eq!(parse::<Vec<String>>(&with(200)).unwrap().len(), 201);
            let error = parse::<Vec<String>>(&with(300)).unwrap_err().to_string();
            assert!(error.contains("aliases expand to over 256 KiB"), "{error}");
        }
    }
}
