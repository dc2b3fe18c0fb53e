//! `ai-task status`.

use anyhow::Result;
use runecho_domain::{Board, DomainWork, ItemView};
use runecho_privacy::printable;
use runecho_task::{Ledger, State};
use runecho_workflow::goal::Documents;
use runecho_workspace::Workspace;
use serde_json::json;

use crate::terminal::{note, say, say_json, table, warn};

pub(super) fn run(workspace: &Workspace, json: bool) -> Result<()> {
    let ledger = Ledger::read(workspace.project())?;
    let board = Board::open(workspace, &ledger)?;
    board.domains.problems.iter().for_each(warn);
    let overview = board.overview();
    let tree = Documents::of(workspace.project(), workspace.settings())
        .and_then(|it| it.tree(&ledger, &board.domains));
    let tree = tree.ok().filter(|tree| !tree.goals.is_empty());
    if json {
        let mut value = json!(overview);
        value["goal_tree"] = json!(tree);
        return say_json(&value);
    }
    tree.iter().try_for_each(|tree| say(format_args!("{tree}\n")))?;
    if overview.domains.is_empty() {
        note("There is no work yet. `ai-task add TITLE` adds a task.");
        return Ok(());
    }
    let milestones = overview
        .milestones
        .iter()
        .map(|(title, state)| [format!("  {title}"), state.name().to_owned()]);
    let milestones =
        (!overview.milestones.is_empty()).then(|| format!("Milestones\n{}", table(milestones)));
    let sections: Vec<_> =
        milestones.into_iter().chain(overview.domains.iter().map(section)).collect();
    say(sections.join("\n\n"))
}

/// Closed work is only counted.
fn section(work: &DomainWork) -> String {
    let counts: Vec<_> =
        work.counts.iter().map(|(state, count)| format!("{count} {}", state.name())).collect();
    let heading =
        format!("{}: {}", printable(work.id.as_deref().unwrap_or("No domain")), counts.join(", "));
    let rows = table(work.items.iter().filter(|item| item.state != State::Closed).map(row));
    format!("{heading}\n{rows}").trim_end().to_owned()
}

fn row(item: &ItemView) -> [String; 5] {
    let issue = item.issue.map_or(String::new(), |number| format!(" (#{number})"));
    let indent = if item.parent.is_some() { "    " } else { "  " };
    let labels = item
        .labels
        .iter()
        .map(|label| label.name())
        .chain(item.gates.iter().map(|gate| gate.name()));
    [
        format!("{indent}{} {}{issue}", item.kind.name(), item.id),
        item.state.name().to_owned(),
        item.rung.clone().unwrap_or_default(),
        item.title.clone().unwrap_or_else(|| "(private)".to_owned()),
        labels.collect::<Vec<_>>().join(" "),
    ]
}
