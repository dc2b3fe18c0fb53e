//! Task ids as they are found in files: text, numbers, lists, or text with commas.
//!
//! An untagged enum would build an error for each shape that it tries, which is most of the time
//! that a large ledger takes to read.

use std::fmt;

use serde::de::{Error, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

struct Ids(Vec<String>);

pub(crate) fn one<'de, D: Deserializer<'de>>(from: D) -> Result<String, D::Error> {
    let ids = many(from)?;
    Ok(<[String; 1]>::try_from(ids).map_or_else(|ids| ids.join(","), |[id]| id))
}

pub(crate) fn many<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<String>, D::Error> {
    from.deserialize_any(IdsVisitor)
}

impl<'de> Deserialize<'de> for Ids {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        many(from).map(Self)
    }
}

struct IdsVisitor;

impl<'de> Visitor<'de> for IdsVisitor {
    type Value = Vec<String>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a task id, or a list of them")
    }

    fn visit_unit<E: Error>(self) -> Result<Self::Value, E> {
        Ok(Vec::new())
    }

    fn visit_u64<E: Error>(self, number: u64) -> Result<Self::Value, E> {
        Ok(vec![number.to_string()])
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Self::Value, E> {
        let mut ids = Vec::with_capacity(1);
        ids.extend(text.split(',').map(str::trim).filter(|id| !id.is_empty()).map(str::to_owned));
        Ok(ids)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Self::Value, A::Error> {
        let mut all = list.next_element()?.map_or_else(Vec::new, |Ids(first)| first);
        while let Some(Ids(ids)) = list.next_element()? {
            all.extend(ids);
        }
        Ok(all)
    }
}
