//! What the guards would answer, worked out by the hooks' own steps.

use std::path::Path;

use anyhow::Result;
use runecho_exec::Deadline;
use runecho_guard::Finding;
use runecho_workspace::config::Environment;

use crate::call::Call;
use crate::handlers::before_tool;
use crate::{Hook, Transcripts, claude};

/// Returns the strictest finding on a shell command. It may be one that the settings let pass.
pub fn explain_command(env: &Environment, command: &str) -> Result<Option<Finding>> {
    Ok(before_tool::judge_command(&rehearsal(env), command)?.objection)
}

/// Returns the same for a write to `path`.
pub fn explain_write(env: &Environment, path: &Path) -> Result<Option<Finding>> {
    Ok(before_tool::judge_write(&rehearsal(env), path)?.objection)
}

fn rehearsal(env: &Environment) -> Call {
    let origin = claude::origin_from(Hook::CommandGuard, env);
    let mut call = Call::new(env.clone(), origin, &Transcripts, Deadline::NEVER);
    call.is_rehearsal = true;
    call
}
