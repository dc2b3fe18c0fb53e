//! GitHub's `gh`, run so that it asks nothing and prints what a program can read.

use std::ffi::OsStr;
use std::path::Path;
use std::process::{Command, Output};

use anyhow::{Context, Result};

use crate::Deadline;

/// A failure of `gh` itself is the caller's to judge, since it may still have printed an answer.
pub fn run(
    dir: &Path,
    args: &[impl AsRef<OsStr>],
    input: &str,
    deadline: Deadline,
) -> Result<Output> {
    let mut command = Command::new("gh");
    command.current_dir(dir).args(args);
    command.env("GH_PROMPT_DISABLED", "1").env("GH_NO_UPDATE_NOTIFIER", "1");
    // These would colour the output even in a pipe, or mix a trace into it.
    for name in ["CLICOLOR_FORCE", "GH_FORCE_TTY", "GH_DEBUG", "DEBUG"] {
        command.env_remove(name);
    }
    crate::run(&mut command, input.as_bytes(), deadline)
        .context("GitHub is reached with its `gh`, from https://cli.github.com")
}
