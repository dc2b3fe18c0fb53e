//! Finds past sessions and decisions by their words.
//!
//! The files are the truth. The index is a cache in the per-user state, checked against them on
//! every search, so a repository cannot seed it and a search leaves nothing in the project.

mod index;
mod past;
pub mod query;
mod replay;
mod sources;

use anyhow::Result;
use runecho_task::{Ledger, Numbering};
use runecho_workspace::Project;
use serde::Serialize;

use crate::search::index::Index;
pub use crate::search::replay::{Replay, full_id, replay, replay_with_private};
use crate::search::sources::Listing;
pub use crate::search::sources::{DecisionSource, Document, Kind};
use crate::{Progress, ProjectSessions};

pub const DEFAULT_LIMIT: usize = 10;
/// The fewest characters that are taken for the start of an id.
pub const MIN_ID_START: usize = 4;

#[derive(Debug, Clone, Serialize)]
pub struct Hit {
    pub kind: Kind,
    /// A session's id, or a decision's.
    pub id: String,
    pub date: String,
    /// A handoff's intent, or what was decided.
    pub title: String,
    /// Matches stand between `**`.
    pub snippet: String,
    pub tasks: Vec<TaskName>,
    /// How the session's verify run went, or the decision's status.
    pub outcome: String,
    pub score: f64,
}

#[derive(Debug, Clone, Serialize)]
pub struct TaskName {
    pub id: String,
    pub title: Option<String>,
}

/// Returns the sessions and decisions that match `query`, best first. Any text is a query.
pub fn search(
    sessions: &ProjectSessions<'_>,
    decisions: DecisionSource,
    query: &str,
    limit: usize,
) -> Result<Vec<Hit>> {
    let (project, workspace) = (sessions.project(), sessions.ledger().workspace());
    let mut hits = Index::with(project, workspace.state(), |index| {
        // Looking at every file takes as long as the search, and seldom finds a change.
        let (hits, files) = std::thread::scope(|scope| {
            let files = scope.spawn(|| sources::files(project, decisions));
            (index.find(query, limit), files.join())
        });
        let files = files.unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
        let listing = Listing::new(sessions, files, decisions)?;
        if index.catch_up(&listing)? { index.find(query, limit) } else { hits }
    })?;
    add_records(project, &mut hits)?;
    Ok(hits)
}

/// A session's tasks and outcome are settled after its handoff is written.
fn add_records(project: &Project, hits: &mut [Hit]) -> Result<()> {
    let sessions: Vec<_> =
        hits.iter().filter(|it| it.kind == Kind::Handoff).map(|it| it.id.clone()).collect();
    let records = Progress::mentioning(project, &sessions)?;
    // A handoff has only numbers, so after a renumbering the record knows better.
    let may_be_outdated = Numbering::read(project).has_disputes();
    for hit in hits.iter_mut() {
        let Some(record) = records.iter().rfind(|it| it.session_id == hit.id) else { continue };
        let verdict = record
            .verify_passed
            .map(|passed| if passed { "verify passed" } else { "verify failed" });
        verdict.unwrap_or(&hit.outcome.clone()).clone_into(&mut hit.outcome);
        if hit.tasks.is_empty() || may_be_outdated && record.task_ids().next().is_some() {
            hit.tasks =
                record.task_ids().map(|id| TaskName { id: id.clone(), title: None }).collect();
        }
    }
    let mut tasks = hits.iter_mut().flat_map(|hit| &mut hit.tasks).peekable();
    // Without the ledger, a task still has its id.
    if let Some(ledger) = tasks.peek().and_then(|_| Ledger::read(project).ok()) {
        tasks.for_each(|task| {
            task.title =
                ledger.get(&task.id).ok().map(|it| runecho_privacy::excerpt(&it.title, 100));
        });
    }
    Ok(())
}
