//! How a session's commits get from the Stop hook to a worker, and its requests to the next prompt.
//!
//! What is still to be done or told is in the per-user state, so that no repository can put it there.

use std::fmt::Write;
use std::time::Duration;

use anyhow::{Context, Result};
use jiff::Timestamp;
use runecho_exec::Deadline;
use runecho_exec::git::commits;
use runecho_exec::git::layout::head_mark;
use runecho_privacy::excerpt;
use runecho_session::OpenSession;
use runecho_snapshot::steps::SessionStart;
use runecho_workspace::config::Backend;
use runecho_workspace::state::{Job, ProjectFile, SessionFile, SessionMark, StateFile};
use runecho_workspace::{Lock, Messages, SessionId, Workspace};
use serde::{Deserialize, Serialize};

use crate::change::{Change, PATIENCE};
use crate::extract::{Extraction, extract, uses_api};
use crate::{bridge, finished, folder, reminder};

const CHECKPOINT_SUBJECT: &str = "runecho: iter ";
const MAX_ATTEMPTS: u8 = 3;
/// How long a prompt that follows a stop at once waits for the worker's requests.
const WORKER_PATIENCE: Duration = Duration::from_secs(1);

/// The subject and content of the user's consent to model calls that nobody is watching.
const CONSENT: (&str, &str) = ("decisions", "background extraction through the API");

const REQUEST_HEADING: &str = "RunEcho: these changes wait to be read for design decisions. When \
    the user's request allows, answer each with `ai-context decision add --stdin --ref REF` and a \
    JSON array of drafts on stdin. `[]` is the right answer unless it made a real design choice. \
    `.ai/bridge/REF.json` has the change and the format.";

/// The time at which a session began, and the commit that `HEAD` was at.
#[derive(Debug, Clone, Serialize, Deserialize)]
struct Start {
    at: Timestamp,
    head: Option<String>,
}

/// A note of how far a session's commits have been read.
#[derive(Default, Serialize, Deserialize)]
struct SessionNote {
    start: Option<Start>,
    /// `HEAD` as it was at the last stop.
    head: Option<String>,
}

/// What waits in one work tree. It outlasts the session, so that work which was cut off is picked up.
#[derive(Default, Serialize, Deserialize)]
struct Backlog {
    commits: Vec<WaitingCommit>,
    /// The references of requests that no prompt has mentioned, and whose changes they are.
    untold: Vec<(String, Option<SessionId>)>,
}

#[derive(Clone, Serialize, Deserialize)]
struct WaitingCommit {
    hash: String,
    session: SessionId,
    attempts: u8,
}

/// Runs the steps of decision memory at a prompt, and mentions the requests that wait for the agent.
pub fn begin_turn(workspace: &Workspace, messages: &mut Messages) {
    if !reminder::is_on(workspace) {
        return;
    }
    // Between two turns is when a person edits a decision.
    messages.attempt("decisions", reminder::recheck_files(workspace));
    messages.attempt("decisions", mark_start(workspace));
    let requests = messages.attempt("decisions", take_requests(workspace));
    messages.for_agent.extend(requests.flatten());
}

/// Starts a worker that reads the session's commits, if `HEAD` has moved in the turn that has ended.
pub fn end_turn(workspace: &Workspace) -> Result<()> {
    if !reminder::is_on(workspace) || !is_extraction_on(workspace) {
        return Ok(());
    }
    let note_file = workspace.session_file(SessionFile::DecisionCommits);
    let (note, head) =
        (note_file.read_cache::<SessionNote>(), head_mark(workspace.project().root()));
    if head == note.head {
        return Ok(());
    }
    // This serves where decisions were turned on after the first prompt, or the session was resumed.
    let recorded = SessionStart::of(workspace.state(), workspace.session_id())
        .map(|start| Start { at: start.at, head: start.head });
    let start = [recorded, note.start].into_iter().flatten().max_by_key(|start| start.at);
    let has_moved = start.as_ref().is_some_and(|start| note.head.is_some() || start.head != head);
    note_file.overwrite(&SessionNote { start, head })?;
    if has_moved { workspace.jobs().submit(Job::ExtractDecisions) } else { Ok(()) }
}

/// Does one of the jobs of decision memory, as a worker.
pub fn do_job(workspace: &Workspace, job: Job) -> Result<()> {
    if job == Job::UpdateDecisionIndex {
        reminder::refresh_index(workspace)
    } else {
        extract_commits(workspace)
    }
}

/// Reads the session's commits for decisions. A commit that fails does not hold up the others.
fn extract_commits(workspace: &Workspace) -> Result<()> {
    add_new_commits(workspace)?;
    let backend = if is_paid(workspace)? { Backend::Api } else { Backend::Skill };
    let (_lock, backlog) = (lock_backlog(workspace)?, backlog_file(workspace));
    let mut result = Ok(());
    for commit in backlog.read_cache::<Backlog>().commits {
        let extracted = extract_commit(workspace, &commit, backend);
        backlog.update(|backlog: &mut Backlog| {
            backlog.commits.retain(|other| other.hash != commit.hash);
            let attempts = commit.attempts + 1;
            if extracted.is_err() && attempts < MAX_ATTEMPTS {
                backlog.commits.push(WaitingCommit { attempts, ..commit });
            }
        })?;
        result = result.and(extracted);
    }
    result
}

/// Makes the next prompt mention the request with this `reference`, which is about a change by `session`.
pub fn announce_request(
    workspace: &Workspace,
    reference: &str,
    session: Option<&SessionId>,
) -> Result<()> {
    backlog_file(workspace).update(|backlog: &mut Backlog| {
        backlog.untold.retain(|(other, _)| other != reference);
        backlog.untold.push((reference.to_owned(), session.cloned()));
    })
}

/// Returns what reading the session's commits has cost. It waits for a worker that is at it.
pub fn extraction_cost_usd(workspace: &Workspace) -> Result<f64> {
    let _lock =
        if folder::is_enabled(workspace.project()) { Some(lock_backlog(workspace)?) } else { None };
    let stored = workspace.session_file(SessionFile::ExtractionCost).read();
    Ok(stored.context("the cost of reading commits is not known")?.unwrap_or(0.0))
}

/// Returns whether the user's consent is all that keeps commits from being sent to a model.
pub fn is_consent_missing(workspace: &Workspace) -> Result<bool> {
    let settings = &workspace.settings().decisions;
    let is_wanted = settings.extract && uses_api(workspace, settings.llm);
    Ok(is_wanted && folder::is_enabled(workspace.project()) && !is_paid(workspace)?)
}

/// Records the user's consent to have a model read each new commit.
pub fn give_consent(workspace: &Workspace) -> Result<()> {
    workspace.approvals().grant(CONSENT.0, CONSENT.1)
}

fn is_extraction_on(workspace: &Workspace) -> bool {
    let settings = &workspace.settings().decisions;
    settings.extract && settings.llm != Backend::Null
}

/// Returns whether a model reads the commits, and not the agent.
fn is_paid(workspace: &Workspace) -> Result<bool> {
    Ok(uses_api(workspace, workspace.settings().decisions.llm)
        && workspace.approvals().covers(CONSENT.0, CONSENT.1)?)
}

/// Marks where the session starts, at its first prompt, and picks up what an earlier worker has left.
fn mark_start(workspace: &Workspace) -> Result<()> {
    let note_file = workspace.session_file(SessionFile::DecisionCommits);
    if !is_extraction_on(workspace) || note_file.read_cache::<SessionNote>().start.is_some() {
        return Ok(());
    }
    let head = head_mark(workspace.project().root());
    let start = Some(Start { at: runecho_workspace::now(), head: head.clone() });
    note_file.overwrite(&SessionNote { start, head })?;
    if backlog_file(workspace).read_cache::<Backlog>().commits.is_empty() {
        return Ok(());
    }
    workspace.jobs().submit(Job::ExtractDecisions)
}

/// Returns a paragraph on the requests that have not been mentioned.
///
/// A request is left to the session that made the change, and knows why, as long as that is running.
fn take_requests(workspace: &Workspace) -> Result<Option<String>> {
    let (state, backlog) = (workspace.state(), backlog_file(workspace));
    // A worker that asks a model leaves no requests, and takes long.
    if workspace.jobs().is_underway(Job::ExtractDecisions) && !is_paid(workspace)? {
        workspace.jobs().wait_for(Job::ExtractDecisions, WORKER_PATIENCE);
    }
    if backlog.read_cache::<Backlog>().untold.is_empty() {
        return Ok(None);
    }
    let is_ours = |(_, owner): &mut (String, Option<SessionId>)| match owner {
        Some(owner) if owner != workspace.session_id() => {
            OpenSession::find(state, owner).is_none_or(|open| open.is_over(state))
        }
        _ => true,
    };
    let ours: Vec<_> =
        backlog.update(|backlog: &mut Backlog| backlog.untold.extract_if(.., is_ours).collect())?;
    let mut lines = String::new();
    for request in bridge::waiting(workspace.project())? {
        if ours.iter().any(|(reference, _)| *reference == request.key) {
            write!(lines, "\n> {} {}", request.key, excerpt(&request.subject, 100))?;
        }
    }
    Ok(if lines.is_empty() { None } else { Some(format!("{REQUEST_HEADING}{lines}")) })
}

fn add_new_commits(workspace: &Workspace) -> Result<()> {
    let (state, project, session) =
        (workspace.state(), workspace.project(), workspace.session_id());
    let note: SessionNote = workspace.session_file(SessionFile::DecisionCommits).read_cache();
    let Some(Start { at, head }) = note.start else { return Ok(()) };
    let deadline = Deadline::after(PATIENCE);
    for made in commits::made_since(project.root(), at.as_second(), head.as_deref(), deadline)? {
        let mark = SessionMark::CommitQueued(&made.first_hash);
        if state.has_mark(session, mark) || finished::contains(project, &made.first_hash)? {
            continue;
        }
        backlog_file(workspace).update(|backlog: &mut Backlog| {
            backlog.commits.retain(|other| other.hash != made.hash);
            backlog.commits.push(WaitingCommit {
                hash: made.hash,
                session: session.clone(),
                attempts: 0,
            });
        })?;
        state.set_mark(session, mark)?;
    }
    Ok(())
}

fn extract_commit(workspace: &Workspace, commit: &WaitingCommit, backend: Backend) -> Result<()> {
    let change = Change::commit(workspace.project(), &commit.hash)?;
    if change.origin.files.is_empty() || change.origin.subject.starts_with(CHECKPOINT_SUBJECT) {
        return Ok(());
    }
    match extract(workspace, &change, backend, false)? {
        Extraction::Requested { reference, .. } => {
            announce_request(workspace, &reference, Some(&commit.session))
        }
        Extraction::Answered { cost_usd, .. } => {
            let account =
                workspace.state().session_file(&commit.session, SessionFile::ExtractionCost);
            account.update(|total: &mut f64| *total += cost_usd)
        }
        Extraction::AlreadyFinished | Extraction::DryRun(_) => Ok(()),
    }
}

fn backlog_file(workspace: &Workspace) -> StateFile {
    workspace.state().project_file(workspace.project(), ProjectFile::DecisionQueue)
}

/// Waits until no other worker is reading the work tree's commits.
fn lock_backlog(workspace: &Workspace) -> Result<Lock> {
    backlog_file(workspace).lock()
}
