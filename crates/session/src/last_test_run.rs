//! The last known result of a session's tests.

use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// The last test run of a session whose result could be read.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct LastTestRun {
    pub command: String,
    pub passed: bool,
    pub at: Timestamp,
    pub code_changed_after: bool,
}

impl fmt::Display for LastTestRun {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let result = if self.passed { "passed" } else { "failed" };
        let since = if self.code_changed_after { "code was" } else { "no code was" };
        write!(f, "`{}` {result}, and {since} changed after it", self.command)
    }
}
