//! A session id that is safe to use in a file name.

use std::fmt;
use std::str::FromStr;
use std::sync::LazyLock;

use anyhow::{Error, ensure};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct SessionId(String);

impl SessionId {
    /// Returns the id that stands in where a caller names no session.
    pub fn unknown() -> &'static Self {
        static UNKNOWN: LazyLock<SessionId> = LazyLock::new(|| SessionId("unknown".to_owned()));
        &UNKNOWN
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for SessionId {
    type Error = Error;

    fn try_from(id: String) -> Result<Self, Error> {
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte);
        ensure!(
            (1..=128).contains(&id.len()) && !id.starts_with('.') && id.bytes().all(is_plain),
            "a session id is up to 128 letters, digits, dashes, underscores and inner dots"
        );
        Ok(Self(id))
    }
}

impl FromStr for SessionId {
    type Err = Error;

    fn from_str(id: &str) -> Result<Self, Error> {
        id.to_owned().try_into()
    }
}

impl fmt::Display for SessionId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
