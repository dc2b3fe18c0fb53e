//! A path in a JSON file.

use std::ffi::OsString;
use std::path::Path;

use serde::{Deserialize, Serialize};

/// A path that can be stored even if it is not UTF-8, which is all that JSON holds.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum StoredPath {
    Text(String),
    Raw(OsString),
}

impl StoredPath {
    pub fn new(path: &Path) -> Self {
        match path.to_str() {
            Some(text) => Self::Text(text.to_owned()),
            None => Self::Raw(path.into()),
        }
    }

    pub fn get(&self) -> &Path {
        match self {
            Self::Text(path) => path.as_ref(),
            Self::Raw(path) => path.as_ref(),
        }
    }
}
