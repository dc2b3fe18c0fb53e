//! The two versions of opencode, which have different plugin interfaces and tools.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use runecho_exec::Deadline;
use serde::Deserialize;

/// A major version of opencode.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(from = "u32")]
pub(super) enum Version {
    #[default]
    One,
    Two,
}

impl From<u32> for Version {
    fn from(major: u32) -> Self {
        if major < 2 { Self::One } else { Self::Two }
    }
}

impl Version {
    /// Asks `program` for its version. The first prints `1.19.5`, and the second `opencode v2.2.5`.
    pub(super) fn of_program(program: &Path, deadline: Deadline) -> Result<Self> {
        let output = runecho_exec::run(Command::new(program).arg("--version"), b"", deadline)?;
        let printed = String::from_utf8_lossy(&output.stdout);
        let number = printed.split_whitespace().last().unwrap_or_default().trim_start_matches('v');
        let major: Option<u32> = number.split('.').next().and_then(|it| it.parse().ok());
        major.map(Self::from).context("`opencode --version` printed no version")
    }
}
