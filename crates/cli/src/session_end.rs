//! `ai-session-end`.

use std::process::ExitCode;

use clap::Parser;
use runecho_config::Environment;
use runecho_hook::claude::Transcripts;
use runecho_store::SessionId;

use crate::flags;
use crate::terminal::report;

/// Close a session: write its handoff and update the index
///
/// Reads a JSON object with "session_id" and "cwd" from stdin. Always exits 0.
#[derive(Parser)]
#[command(name = "ai-session-end", version)]
#[expect(clippy::doc_markdown, reason = "this is help text")]
struct Args {
    /// Run as a hook's worker, for a session that is marked as open
    #[arg(long, value_name = "ID", hide = true)]
    finish: Vec<SessionId>,
}

pub fn main() -> ExitCode {
    let args: Args = flags::parse(0);
    let env = Environment::capture();
    let results = if args.finish.is_empty() {
        vec![runecho_hook::close_session(env, std::io::stdin())]
    } else {
        args.finish.iter().map(|id| runecho_session_end::finish(&env, &Transcripts, id)).collect()
    };
    results.iter().filter_map(|result| result.as_ref().err()).for_each(report);
    ExitCode::SUCCESS
}
