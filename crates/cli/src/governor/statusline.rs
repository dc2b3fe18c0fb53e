//! `ai-governor statusline`.

use std::io::{self, IsTerminal};
use std::process::ExitCode;

use anyhow::{Result, ensure};
use runecho_workspace::Environment;

use crate::input;
use crate::terminal::say;

pub(super) fn run(env: &Environment) -> Result<ExitCode> {
    ensure!(
        !io::stdin().is_terminal(),
        "Claude Code runs this; `ai-governor install --statusline --apply` sets that up"
    );
    let payload = input::stdin().unwrap_or_default();
    if !env.is_off {
        let (workspace, figures) = runecho_host::claude::status_line::read(env, &payload);
        say(runecho_governor::status_line::describe(&workspace, &figures))?;
    }
    Ok(ExitCode::SUCCESS)
}
