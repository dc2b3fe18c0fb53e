//! A symbol's history, with the tasks and the verify results of the sessions that made it.

use std::collections::BTreeSet;

use anyhow::Result;
use runecho_snapshot::{History, SymbolEvent};
use runecho_task::{Ledger, VerifyResult};
use runecho_workspace::Project;
use serde::Serialize;

use crate::Progress;

#[derive(Debug, Serialize)]
pub struct LineageEntry {
    #[serde(flatten)]
    pub event: SymbolEvent,
    pub tasks: Vec<TaskOutcome>,
}

#[derive(Debug, Serialize)]
pub struct TaskOutcome {
    pub id: String,
    /// The task's title, which is empty if the task has been removed.
    pub title: String,
    /// Whether the session's last verify run for the task passed.
    pub verify_ok: Option<bool>,
}

/// Returns the changes to the symbol `name`, oldest first and as far back as there are snapshots.
pub fn lineage(project: &Project, history: &History, name: &str) -> Result<Vec<LineageEntry>> {
    let events = history.lineage(name)?;
    let ids = Vec::from_iter(
        events.iter().filter_map(|it| it.session_id.clone()).collect::<BTreeSet<_>>(),
    );
    let sessions = Progress::mentioning(project, &ids)?;
    let runs = VerifyResult::mentioning(project, &ids)?;
    let ledger = Ledger::read(project)?;

    let outcome = |session: &Progress, id: &String| {
        let run =
            runs.iter().rfind(|run| run.session_id == session.session_id && run.task_id == *id);
        // A session's end takes over a result that someone else got for the same tree.
        let at_end = if session.scope_drift.task_id == *id { session.verify_passed } else { None };
        TaskOutcome {
            id: id.clone(),
            title: ledger.get(id).map(|task| task.title.clone()).unwrap_or_default(),
            verify_ok: at_end.or(run.map(|run| run.passed)),
        }
    };
    let entry = |event: SymbolEvent| {
        let session = sessions.iter().find(|it| Some(&it.session_id) == event.session_id.as_ref());
        let tasks = session.into_iter().flat_map(|it| it.task_ids().map(|id| outcome(it, id)));
        LineageEntry { tasks: tasks.collect(), event }
    };
    Ok(events.into_iter().map(entry).collect())
}
