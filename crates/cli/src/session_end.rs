//! `ai-session-end`.

use std::process::ExitCode;

use clap::Parser;
use runecho_hook::Transcripts;
use runecho_hook::closing::Job;
use runecho_workspace::SessionId;
use runecho_workspace::config::Environment;

use crate::flags;
use crate::terminal::report;

/// Close a session: write its handoff and update the index
///
/// Reads a JSON object with "session_id" and "cwd" from stdin. Always exits 0.
#[derive(Parser)]
#[command(name = "ai-session-end", version)]
#[expect(clippy::doc_markdown, reason = "this is help text")]
pub(crate) struct Args {
    /// Run as a hook's worker, for a session that is marked as open
    #[arg(long, value_name = "ID", hide = true)]
    finish: Vec<SessionId>,
    /// The same, for a running session whose agent has written the handoff
    #[arg(long, value_name = "ID", hide = true)]
    adopt: Vec<SessionId>,
    /// The same, for a running session that has reached a hard cap
    #[arg(long, value_name = "ID", hide = true)]
    save: Vec<SessionId>,
}

pub fn main() -> ExitCode {
    let args: Args = flags::parse(0);
    let env = Environment::capture();
    let jobs = [(Job::Finish, &args.finish), (Job::Adopt, &args.adopt), (Job::Save, &args.save)];
    let jobs =
        jobs.into_iter().flat_map(|(job, sessions)| sessions.iter().map(move |id| (job, id)));
    let mut results: Vec<_> = jobs.map(|(job, id)| job.run(&env, &Transcripts, id)).collect();
    if results.is_empty() {
        results.push(runecho_hook::close_session(env, std::io::stdin()));
    }
    results.iter().filter_map(|result| result.as_ref().err()).for_each(report);
    ExitCode::SUCCESS
}
