//! The top level of a settings file. People paste a section in below one of the same name, and
//! read as a map, the file would lose the first.

use std::fmt;

use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};

/// The sections of a settings file, each of which is an object with one key.
#[derive(Default)]
pub(crate) struct Sections(pub(crate) Vec<Value>);

impl<'de> Deserialize<'de> for Sections {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for Sections {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("`name: value` lines")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(section) = map.next_entry()? {
            self.0.push(Map::from_iter([section]).into());
        }
        Ok(self)
    }
}
