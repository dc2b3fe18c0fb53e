//! The job queue, by which a hook hands slow work to a detached worker.
//!
//! Submitting a job saves a ticket in the per-user state and starts the binary that does such jobs.
//! A job has one ticket for each session and work tree, so a newer request replaces one that still
//! waits. One worker works on it and a second waits for its turn. A third leaves at once.
//!
//! Every job can be repeated. So a ticket whose worker was killed needs no repair.
//!
//! A question is a job whose asker waits for an answer. Its ticket goes to the worker's stdin and
//! the answer comes back on its stdout, so it works where the per-user state cannot be written.

use std::io::{self, BufRead, Write};
use std::path::Path;
use std::process::Command;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use jiff::{SignedDuration, Timestamp};
use runecho_exec::{Deadline, Dialogue, Unfinished};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{StateFile, UserFile};
use crate::file::{if_present, is_disk_failure};
use crate::{Environment, Fault, Project, SessionId, Signal, StoredPath, Workspace, digest};

/// The start of the only argument that a worker gets. The ticket's name follows it.
pub const JOB_FLAG: &str = "--job=";

/// The ticket name which tells a worker that its tickets are questions, one on each line of stdin.
pub const ON_STDIN: &str = "-";

/// The share of an asker's time in which the worker is to finish. The rest is for the answer's way back.
const WORKING_SHARE: f64 = 0.9;

/// A job that is older than this has a worker that died, or one that is not about to finish.
const WORTH_WAITING: SignedDuration = SignedDuration::from_secs(5);

/// A piece of work that is too slow for a hook.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Job {
    /// Run the last stages of the session, which is over.
    CloseSession,
    /// Close the project's other sessions that are over, such as those whose host was killed.
    CloseOtherSessions,
    /// File the handoff that the agent of a running session has written.
    AdoptHandoff,
    /// Write the handoff of a running session that may spend no more.
    SaveHandoff,
    /// Bring the lasting copy of the records up to date.
    KeepRecords,
    /// Take what is new in any transcript into the spend ledger, and into the caps' accounts.
    UpdateSpending,
    /// Save the files of the work tree that hooks had no time for, and drop its old steps.
    TendSteps,
    /// Bring the index of the code up to date.
    UpdateIndex,
    /// Bring the index up to date, and store it as the session's start.
    StoreSessionStart,
    /// Check the reply with which the agent has stopped. The reply is the job's input.
    ReviewReply,
    /// Answer a question that needs the grammars of the indexed languages.
    ParseCode,
    /// Send one HTTP request, and give back the answer.
    SendRequest,
    /// Read the session's commits for decisions.
    ExtractDecisions,
    /// Bring the index of decisions up to date.
    UpdateDecisionIndex,
    /// Post to GitHub where the session's task stands.
    PostCheckpoint,
}

/// The queue as one session in one work tree uses it.
#[derive(Clone, Copy)]
pub struct Jobs<'a> {
    workspace: &'a Workspace,
}

/// The questions of one asker. One worker answers them all, and the first question starts it.
pub struct Questions<'a> {
    jobs: Jobs<'a>,
    job: Job,
    worker: Mutex<Option<Dialogue>>,
}

/// A request for a job, as its worker gets it.
#[derive(Serialize, Deserialize)]
struct Ticket<Input = String> {
    job: Job,
    root: StoredPath,
    session: Option<SessionId>,
    input: Input,
}

/// The input of a ticket whose asker waits for an answer.
#[derive(Serialize, Deserialize)]
struct Asked<Question> {
    question: Question,
    time_allowed: Duration,
}

/// What a worker replies to a question.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Reply<Answer> {
    Answer(Answer),
    Failure(String),
    /// The disk is full or cannot be written, which some askers treat specially.
    DiskFailure(String),
}

impl<'a> Jobs<'a> {
    pub(crate) fn new(workspace: &'a Workspace) -> Self {
        Self { workspace }
    }

    /// Hands `job` to a worker, which goes on even after this process and its host have gone.
    pub fn submit(self, job: Job) -> Result<()> {
        self.submit_with_input(job, "")
    }

    /// Submits a job that works on `input`, which must hold no secret.
    pub fn submit_with_input(self, job: Job, input: &str) -> Result<()> {
        runecho_exec::detach(&mut self.enqueue(job, input)?)
    }

    /// Hands `job` to a worker, and waits until it has ended.
    pub fn run_to_end(self, job: Job) -> Result<()> {
        let output = runecho_exec::run(&mut self.enqueue(job, "")?, b"", Deadline::NEVER)?;
        ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr).trim());
        Ok(())
    }

    /// Returns a way to ask questions of the binary that does `job`. It starts no process yet.
    pub fn questions(self, job: Job) -> Questions<'a> {
        Questions { jobs: self, job, worker: Mutex::new(None) }
    }

    /// Returns whether `job` has been submitted just now and has not ended.
    pub fn is_underway(self, job: Job) -> bool {
        let waiting = self.workspace.state().user_file(UserFile::Job(&self.ticket_name(job)));
        let is_recent = |ticket: &StateFile| {
            ticket.modified().is_some_and(|at| Timestamp::now().duration_since(at) < WORTH_WAITING)
        };
        is_recent(&waiting) || is_recent(&taken_ticket(&waiting))
    }

    /// Waits while `job` is underway, but for no longer than `patience` and a third of the hook's time.
    pub fn wait_for(self, job: Job, patience: Duration) {
        let patience = patience.min(self.workspace.deadline().remaining() / 3);
        Deadline::after(patience).wait_until(|| !self.is_underway(job));
    }

    /// Saves a ticket, and returns the command that serves it.
    fn enqueue(self, job: Job, input: &str) -> Result<Command> {
        let name = self.ticket_name(job);
        self.workspace.state().user_file(UserFile::Job(&name)).replace(&self.ticket(job, input))?;
        Ok(self.worker(job, &name))
    }

    fn ticket<Input>(self, job: Job, input: Input) -> Ticket<Input> {
        let root = StoredPath::new(self.workspace.project().root());
        Ticket { job, root, session: self.workspace.session().cloned(), input }
    }

    fn worker(self, job: Job, ticket_name: &str) -> Command {
        let mut worker = Command::new(self.workspace.env().bin_dir.join(job.worker()));
        worker.arg(format!("{JOB_FLAG}{ticket_name}"));
        worker
    }

    fn ticket_name(self, job: Job) -> String {
        let root = self.workspace.project().root().as_os_str().as_encoded_bytes();
        format!("{}.{job:?}-{:016x}", self.workspace.session_id(), digest::fingerprint(root))
    }
}

impl Questions<'_> {
    /// Returns the worker's answer to `question`, or fails with [`Unfinished`] at the deadline.
    pub fn ask<Answer: DeserializeOwned>(
        &self,
        question: &impl Serialize,
        deadline: Deadline,
    ) -> Result<Answer> {
        let mut worker = self.worker.lock().unwrap_or_else(PoisonError::into_inner);
        ensure!(!deadline.has_passed(), Unfinished::TimedOut);
        let worker = match &mut *worker {
            Some(worker) => worker,
            None => worker.insert(Dialogue::start(&mut self.jobs.worker(self.job, ON_STDIN))?),
        };
        let asked = Asked { question, time_allowed: deadline.share(WORKING_SHARE).remaining() };
        let ticket = serde_json::to_vec(&self.jobs.ticket(self.job, asked))?;
        let reply = serde_json::from_slice(&worker.exchange(ticket, deadline)?);
        match reply.with_context(|| format!("cannot read the answer of `{}`", self.job.worker()))? {
            Reply::Answer(answer) => Ok(answer),
            Reply::Failure(cause) => bail!(cause),
            Reply::DiskFailure(cause) => {
                Err(io::Error::new(io::ErrorKind::StorageFull, cause).into())
            }
        }
    }
}

impl Job {
    /// Returns the binary that does this job.
    fn worker(self) -> &'static str {
        match self {
            Self::CloseSession
            | Self::CloseOtherSessions
            | Self::AdoptHandoff
            | Self::KeepRecords
            | Self::UpdateSpending
            | Self::TendSteps
            | Self::SaveHandoff => "ai-session-end",
            Self::UpdateIndex | Self::StoreSessionStart | Self::ReviewReply | Self::ParseCode => {
                "ai-ir"
            }
            Self::ExtractDecisions | Self::UpdateDecisionIndex => "ai-context",
            Self::SendRequest => "ai-provenance",
            Self::PostCheckpoint => "ai-task",
        }
    }

    /// Returns the word by which a fault names this job.
    fn topic(self) -> &'static str {
        match self.worker() {
            "ai-session-end" => "session-end",
            "ai-ir" => "index",
            "ai-context" => "decisions",
            _ => "GitHub",
        }
    }
}

/// Serves the ticket called `name`, as a worker. `work` gets the job's workspace, the job and its input.
///
/// Nobody reads a worker's output, so a failure is also logged as a fault.
pub fn serve_job(
    env: &Environment,
    name: &str,
    work: impl FnOnce(&Workspace, Job, &str) -> Result<()>,
) -> Result<()> {
    ensure!(!name.contains('/'), "`{name}` is not the name of a job");
    let waiting = env.state.user_file(UserFile::Job(name));
    let taken = taken_ticket(&waiting);
    // The worker that waits has yet to take the ticket, so it will see this request too.
    let Some(place_in_line) = waiting.try_lock()? else { return Ok(()) };
    let _turn = taken.lock()?;
    drop(place_in_line);
    if if_present(fs_err::rename(waiting.path(), taken.path()))?.is_none() {
        return Ok(());
    }
    let result = match taken.read()? {
        Some(ticket) => do_job(env, ticket, work),
        None => Ok(()),
    };
    taken.remove().and(result)
}

/// Answers the question on each line of `tickets`, as a worker. A failure goes to the asker.
pub fn serve_questions<Question: DeserializeOwned, Answer: Serialize>(
    tickets: impl BufRead,
    mut replies: impl Write,
    answer: impl Fn(Question, &Project, Deadline) -> Result<Answer>,
) -> Result<()> {
    for line in tickets.lines() {
        let Ticket::<Asked<Question>> { root, input, .. } = serde_json::from_str(&line?)
            .context("cannot read the question; are RunEcho's programs all of one version?")?;
        let deadline = Deadline::after(input.time_allowed);
        let reply = match answer(input.question, &project_at(root.get()), deadline) {
            Ok(answer) => Reply::Answer(answer),
            Err(error) if is_disk_failure(&error) => Reply::DiskFailure(format!("{error:#}")),
            Err(error) => Reply::Failure(format!("{error:#}")),
        };
        writeln!(replies, "{}", serde_json::to_string(&reply)?)?;
        replies.flush()?;
    }
    Ok(())
}

/// Returns a ticket's project. A worktree may be removed as its session ends, and that session
/// still has to be closed.
fn project_at(root: &Path) -> Project {
    Project::at(root).unwrap_or_else(|_| Project::none(root))
}

fn do_job(
    env: &Environment,
    Ticket { job, root, session, input }: Ticket,
    work: impl FnOnce(&Workspace, Job, &str) -> Result<()>,
) -> Result<()> {
    // The next session waits for a handoff. All other work gives way to the agent's own builds.
    if job.topic() != Job::CloseSession.topic() {
        runecho_exec::platform::lower_priority();
    }
    let workspace = Workspace::in_project(env, project_at(root.get())).with_session(session);
    let result = work(&workspace, job, &input);
    if let Err(error) = &result
        && workspace.is_in_project()
    {
        let context = format!("{}: {error:#}", job.topic());
        let fault = Fault::new(Signal::HookFailure, workspace.session_id().as_str(), 1, &context);
        let _ = workspace.project().log_fault_once(&fault);
    }
    result
}

/// Returns where a ticket is while a worker works on it.
fn taken_ticket(waiting: &StateFile) -> StateFile {
    waiting.companion("taken")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::State;

    #[test]
    fn the_newest_request_is_served_once_and_a_third_worker_leaves() {
        let dir = tempfile::tempdir().unwrap();
        let env = Environment { state: State::at(dir.path().join("state")), ..Default::default() };
        let workspace = Workspace::in_project(&env, Project::at(dir.path()).unwrap());
        let (jobs, job) = (workspace.jobs(), Job::SaveHandoff);
        jobs.enqueue(job, "older").unwrap();
        jobs.enqueue(job, "newer").unwrap();
        let name = jobs.ticket_name(job);
        let serve = || {
            let mut served = None;
            let work = |_: &Workspace, _, input: &str| {
                served = Some(input.to_owned());
                Ok(())
            };
            serve_job(&env, &name, work).unwrap();
            served
        };

        let second_worker = env.state.user_file(UserFile::Job(&name)).lock().unwrap();
        assert_eq!(serve(), None);
        drop(second_worker);
        // Another test's child may hold the lock between its fork and its exec.
        let is_served = || serve().as_deref() == Some("newer");
        assert!(Deadline::after(Duration::from_secs(30)).wait_until(is_served));
        assert!(!jobs.is_underway(job));
        assert_eq!(serve(), None);
    }
}
