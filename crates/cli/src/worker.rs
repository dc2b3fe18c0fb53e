//! The entry by which a binary serves the job queue.

use std::io;
use std::process::ExitCode;

use anyhow::Result;
use runecho_exec::Deadline;
use runecho_workspace::state::{JOB_FLAG, Job, ON_STDIN, serve_job, serve_questions};
use runecho_workspace::{Project, Workspace};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::terminal;

/// Answers questions by means of `answer`, if an asker has started this process. Returns its exit code then.
pub(crate) fn answer_questions<Question: DeserializeOwned, Answer: Serialize>(
    answer: impl Fn(Question, &Project, Deadline) -> Result<Answer>,
) -> Option<ExitCode> {
    if std::env::args_os().nth(1)?.to_str()?.strip_prefix(JOB_FLAG)? != ON_STDIN {
        return None;
    }
    let (tickets, replies) = (io::stdin().lock(), io::stdout());
    Some(terminal::run(|_| serve_questions(tickets, replies, answer).map(|()| ExitCode::SUCCESS)))
}

/// Does a job by means of `work`, if the queue has started this process. Returns its exit code then.
pub(crate) fn serve(work: impl FnOnce(&Workspace, Job, &str) -> Result<()>) -> Option<ExitCode> {
    let argument = std::env::args_os().nth(1)?;
    let ticket = argument.to_str()?.strip_prefix(JOB_FLAG)?;
    Some(terminal::run(|env| serve_job(env, ticket, work).map(|()| ExitCode::SUCCESS)))
}
