//! `ai-session-end`.

use std::process::ExitCode;

use clap::Parser;

use crate::flags;
use crate::terminal::report;

/// Close a session: write its handoff and update the index
///
/// Reads a JSON object with "session_id" and "cwd" from stdin. Exits 0 even if that fails.
#[derive(Parser)]
#[command(name = "ai-session-end", version)]
#[expect(clippy::doc_markdown, reason = "this is help text")]
pub(crate) struct Args {}

pub fn main() -> ExitCode {
    if let Some(exit_code) =
        crate::worker::serve(|workspace, job, _| runecho_hook::closing::do_job(workspace, job))
    {
        return exit_code;
    }
    let Args {} = flags::parse();
    if let Err(error) = runecho_hook::close_session(&runecho_host::environment(), std::io::stdin())
    {
        report(&error);
    }
    ExitCode::SUCCESS
}
