//! The entry by which a binary serves the job queue.

use std::process::ExitCode;

use anyhow::Result;
use runecho_workspace::Workspace;
use runecho_workspace::state::{JOB_FLAG, Job, serve_job};

use crate::terminal;

/// Does a job by means of `work`, if the queue has started this process. Returns its exit code then.
pub(crate) fn serve(work: fn(&Workspace, Job, &str) -> Result<()>) -> Option<ExitCode> {
    let argument = std::env::args_os().nth(1)?;
    let ticket = argument.to_str()?.strip_prefix(JOB_FLAG)?;
    Some(terminal::run(|env| serve_job(env, ticket, work).map(|()| ExitCode::SUCCESS)))
}
