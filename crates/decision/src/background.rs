//! How a session's commits get from the Stop hook to a worker, and its requests to the next prompt.
//!
//! What is still to be done or told is in the per-user state, so that no repository can put it there.

use std::fmt::Write;
use std::process::Command;
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use runecho_exec::Deadline;
use runecho_exec::git::commits;
use runecho_exec::git::layout::head_mark;
use runecho_privacy::excerpt;
use runecho_workspace::config::Backend;
use runecho_workspace::{Lock, Project, SessionId, Trust, UserState};
use serde::{Deserialize, Serialize};

use crate::change::{Change, PATIENCE};
use crate::extract::{Extraction, Extractor};
use crate::{bridge, finished, folder};

const CHECKPOINT_SUBJECT: &str = "runecho: iter ";
const MAX_ATTEMPTS: u8 = 3;
/// A worker that has not stored its requests after this long has died.
const WORTH_WAITING: Duration = Duration::from_secs(5);
const REQUEST_HEADING: &str = "RunEcho: these changes wait to be read for design decisions. When \
    the user's request allows, answer each with `ai-context decision add --stdin --ref REF` and a \
    JSON array of drafts on stdin. `[]` is the right answer unless it made a real design choice. \
    `.ai/bridge/REF.json` has the change and the format.";

/// The user's consent to model calls that nobody is watching, in one project.
#[derive(Clone, Copy)]
pub struct PaidExtraction<'a>(pub Extractor<'a>);

/// One session's extraction.
#[derive(Clone, Copy)]
pub struct Background<'a> {
    pub extractor: Extractor<'a>,
    pub user: &'a UserState,
    pub session: &'a SessionId,
}

/// When a session began, and where `HEAD` was.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Start {
    pub at: Timestamp,
    pub head: Option<String>,
}

#[derive(Default, Serialize, Deserialize)]
struct SessionNote {
    start: Option<Start>,
    /// As it was at the last stop.
    head: Option<String>,
    /// When a worker was started that may be about to store requests.
    awaited_since: Option<Timestamp>,
}

/// A work tree's. It outlasts the session, so that work which was cut off is picked up.
#[derive(Default, Serialize, Deserialize)]
struct Queue {
    commits: Vec<Queued>,
    /// The references of requests that no prompt has mentioned, and whose changes they are.
    untold: Vec<(String, Option<SessionId>)>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Queued {
    hash: String,
    session: SessionId,
    attempts: u8,
}

impl PaidExtraction<'_> {
    const SUBJECT: &'static str = "decisions";
    const CONTENT: &'static str = "background extraction through the API";

    /// Whether approval is all that keeps commits from being sent to a model.
    pub fn is_waiting(self) -> Result<bool> {
        let Extractor { project, settings, .. } = self.0;
        let is_wanted = settings.decisions.extract && self.0.uses_api(settings.decisions.llm);
        Ok(is_wanted && folder::is_enabled(project) && !self.is_approved()?)
    }

    pub fn approve(self) -> Result<()> {
        Trust::new(&self.0.env.user_state()?, self.0.project).grant(Self::SUBJECT, Self::CONTENT)
    }

    fn is_approved(self) -> Result<bool> {
        Trust::new(&self.0.env.user_state()?, self.0.project).covers(Self::SUBJECT, Self::CONTENT)
    }
}

impl Background<'_> {
    /// At a prompt. The first one marks the start, and picks up what an earlier worker left.
    pub fn begin_turn(self) -> Result<()> {
        if self.note().start.is_some() || !self.is_on() {
            return Ok(());
        }
        let head = head_mark(self.extractor.project.root());
        let start = Some(Start { at: runecho_workspace::now(), head: head.clone() });
        self.update_note(|note| (note.start, note.head) = (start, head))?;
        if self.queue().commits.is_empty() { Ok(()) } else { self.start_worker() }
    }

    /// At a stop: starts a worker if `HEAD` has moved. `recorded_start` serves where decisions
    /// were turned on after the first prompt, or the session has been resumed since.
    pub fn end_turn(self, recorded_start: impl FnOnce() -> Option<Start>) -> Result<()> {
        let (note, head) = (self.note(), head_mark(self.extractor.project.root()));
        if head == note.head || !self.is_on() {
            return Ok(());
        }
        let start = [recorded_start(), note.start].into_iter().flatten().max_by_key(|it| it.at);
        let has_moved =
            start.as_ref().is_some_and(|start| note.head.is_some() || start.head != head);
        let awaited_since = has_moved.then(Timestamp::now);
        self.update_note(|note| *note = SessionNote { start, head, awaited_since })?;
        if has_moved { self.start_worker() } else { Ok(()) }
    }

    /// The worker's job. A commit that fails does not hold up the others.
    pub fn work(self) -> Result<()> {
        let worked = self.enqueue_commits().and_then(|()| self.work_off_queue());
        self.update_note(|note| note.awaited_since = None).and(worked)
    }

    /// Has the next prompt mention a request.
    pub fn announce(
        extractor: Extractor<'_>,
        reference: &str,
        session: Option<&SessionId>,
    ) -> Result<()> {
        extractor.env.user_state()?.update_note(&queue_name(extractor), |queue: &mut Queue| {
            queue.untold.retain(|(other, _)| other != reference);
            queue.untold.push((reference.to_owned(), session.cloned()));
        })
    }

    /// A paragraph on the requests that have not been mentioned. One is left to the session that
    /// made the change, and knows why, as long as that `is_running`.
    pub fn take_requests(
        self,
        patience: Deadline,
        is_running: impl Fn(&SessionId) -> bool,
    ) -> Result<Option<String>> {
        let is_fresh = |since: Timestamp| Timestamp::now() < since + WORTH_WAITING;
        patience.wait_until(|| !self.note().awaited_since.is_some_and(is_fresh));
        if self.queue().untold.is_empty() {
            return Ok(None);
        }
        let is_ours = |(_, owner): &mut (String, Option<SessionId>)| {
            owner.as_ref().is_none_or(|it| it == self.session || !is_running(it))
        };
        let ours: Vec<_> =
            self.update_queue(|queue| queue.untold.extract_if(.., is_ours).collect())?;
        let mut text = REQUEST_HEADING.to_owned();
        for request in bridge::waiting(self.extractor.project)? {
            if ours.iter().any(|(reference, _)| *reference == request.key) {
                write!(text, "\n> {} {}", request.key, excerpt(&request.subject, 100))?;
            }
        }
        Ok((text.len() > REQUEST_HEADING.len()).then_some(text))
    }

    fn is_on(self) -> bool {
        let settings = &self.extractor.settings.decisions;
        settings.extract && settings.llm != Backend::Null
    }

    fn start_worker(self) -> Result<()> {
        let mut worker = Command::new(self.extractor.env.bin_dir.join("ai-context"));
        worker.args(["decision", "extract", &format!("--commits-of={}", self.session), "--root"]);
        runecho_exec::detach(worker.arg(self.extractor.project.root()))
    }

    fn enqueue_commits(self) -> Result<()> {
        let (Self { user, session, .. }, project) = (self, self.extractor.project);
        let Some(Start { at, head }) = self.note().start else { return Ok(()) };
        let deadline = Deadline::after(PATIENCE);
        for made in commits::made_since(project.root(), at.as_second(), head.as_deref(), deadline)?
        {
            let topic = format!("decisions of {}", made.first_hash);
            if !user.was_mentioned(session, &topic)
                && !finished::contains(project, &made.first_hash)?
            {
                self.update_queue(|queue| {
                    queue.commits.retain(|it| it.hash != made.hash);
                    queue.commits.push(Queued {
                        hash: made.hash,
                        session: session.clone(),
                        attempts: 0,
                    });
                })?;
                user.is_first_mention(session, &topic);
            }
        }
        Ok(())
    }

    fn work_off_queue(self) -> Result<()> {
        let uses_api = self.extractor.uses_api(self.extractor.settings.decisions.llm)
            && PaidExtraction(self.extractor).is_approved()?;
        if uses_api {
            self.update_note(|note| note.awaited_since = None)?;
        }
        let backend = if uses_api { Backend::Api } else { Backend::Skill };
        let _lock = worker_lock(self.user, self.extractor.project)?;
        let mut outcome = Ok(());
        for commit in self.queue().commits {
            let extracted = self.extract(&commit, backend);
            self.update_queue(|queue| {
                queue.commits.retain(|it| it.hash != commit.hash);
                let again = Queued { attempts: commit.attempts + 1, ..commit };
                queue
                    .commits
                    .extend((extracted.is_err() && again.attempts < MAX_ATTEMPTS).then_some(again));
            })?;
            outcome = outcome.and(extracted);
        }
        outcome
    }

    fn extract(self, commit: &Queued, backend: Backend) -> Result<()> {
        let change = Change::commit(self.extractor.project, &commit.hash)?;
        if change.origin.files.is_empty() || change.origin.subject.starts_with(CHECKPOINT_SUBJECT) {
            return Ok(());
        }
        match self.extractor.extract(&change, backend, false)? {
            Extraction::Requested { reference, .. } => {
                Self::announce(self.extractor, &reference, Some(&commit.session))
            }
            Extraction::Answered { cost_usd, .. } => self
                .user
                .update_note(&cost_name(&commit.session), |total: &mut f64| *total += cost_usd),
            _ => Ok(()),
        }
    }

    fn note(self) -> SessionNote {
        self.user.read_note(&self.note_name())
    }

    fn update_note(self, change: impl FnOnce(&mut SessionNote)) -> Result<()> {
        self.user.update_note(&self.note_name(), change)
    }

    fn note_name(self) -> String {
        UserState::session_file(self.session, "decision-commits")
    }

    fn queue(self) -> Queue {
        self.user.read_note(&queue_name(self.extractor))
    }

    fn update_queue<R>(self, change: impl FnOnce(&mut Queue) -> R) -> Result<R> {
        self.user.update_note(&queue_name(self.extractor), change)
    }
}

/// What reading `session`'s commits has cost. It waits for a worker that is at it.
pub fn cost_of(user: &UserState, project: &Project, session: &SessionId) -> Result<f64> {
    let _lock = folder::is_enabled(project).then(|| worker_lock(user, project)).transpose()?;
    Ok(user.read_note(&cost_name(session)))
}

fn cost_name(session: &SessionId) -> String {
    UserState::session_file(session, "extraction-cost")
}

fn worker_lock(user: &UserState, project: &Project) -> Result<Lock> {
    user.lock(&UserState::project_file(project, "decision-worker"))
}

fn queue_name(extractor: Extractor<'_>) -> String {
    UserState::project_file(extractor.project, "decision-queue")
}
