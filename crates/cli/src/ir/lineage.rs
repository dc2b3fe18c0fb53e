//! `ai-ir symbol-lineage`.

use anyhow::Result;
use runecho_provenance::{LineageEntry, TaskOutcome};
use runecho_workspace::Workspace;
use runecho_workspace::digest::abbreviate;

use crate::terminal::{note, say, say_json, table};

pub(super) fn run(workspace: &Workspace, name: &str, json: bool) -> Result<()> {
    let entries = match super::history::open_existing(workspace)? {
        Some(history) => runecho_provenance::lineage(workspace.project(), &history, name)?,
        None => Vec::new(),
    };
    if json {
        return say_json(&entries);
    }
    if entries.is_empty() {
        note(
            "No snapshot has a symbol of that name. `ai-ir find` looks in the code as it is, and `ai-ir log` lists the snapshots.",
        );
        return Ok(());
    }
    let task = |TaskOutcome { id, title, verify_ok }: &TaskOutcome| {
        let verdict = verify_ok
            .map_or("", |passed| if passed { " (verify passed)" } else { " (verify failed)" });
        format!("#{id} {title}{verdict}")
    };
    let row = |LineageEntry { event, tasks }: &LineageEntry| {
        [
            event.timestamp.clone(),
            event.change.label().to_owned(),
            format!("{}: {}", event.path, event.symbol),
            abbreviate(event.session_id.as_deref().unwrap_or("-"), 8).to_owned(),
            tasks.iter().map(task).collect::<Vec<_>>().join(", "),
        ]
    };
    let header = ["DATE", "CHANGE", "SYMBOL", "SESSION", "TASKS"].map(str::to_owned);
    say(table([header].into_iter().chain(entries.iter().map(row))))
}
