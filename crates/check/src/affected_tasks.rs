//! Which other open tasks a change has reached into.

use std::collections::BTreeSet;

use anyhow::Result;
use runecho_contract::session_tasks;
use runecho_exec::Deadline;
use runecho_ir::{Codebase, Parser, Target};
use runecho_snapshot::{Diff, History};
use runecho_task::{Affected, ChangedSymbol, Ledger, Task};
use runecho_workspace::Workspace;
use runecho_workspace::glob::PathSet;

use crate::impact::{Change, Impact};

/// Flags the tasks that are affected by what changed between the two newest snapshots.
pub fn flag_latest_change(workspace: &Workspace) -> Result<Vec<Affected>> {
    let Some(history) = History::open_existing(workspace.project())? else { return Ok(Vec::new()) };
    let [new, old] = &history.log(2)?[..] else { return Ok(Vec::new()) };
    let diff = history.diff(old, new)?;
    let session = workspace.session().cloned().or_else(|| new.session_id.parse().ok());
    let changed = diff.files.iter().map(|file| file.path.clone()).collect();
    flag(&workspace.clone().with_session(session), &changed, Some(&diff))
}

/// Raises `DRIFT_AFFECTED`, once, for each open task that is not this session's own, and whose
/// scope has some of `changed` or refers to a symbol that the session changed in them.
pub fn flag_affected(workspace: &Workspace, changed: &BTreeSet<String>) -> Result<Vec<Affected>> {
    // A history that cannot be read is reported by the stage that takes the snapshot.
    let diff = || {
        History::open_existing(workspace.project())
            .ok()??
            .changes_of(workspace.session()?.as_str())
            .ok()?
    };
    flag(workspace, changed, diff().as_ref())
}

fn flag(
    workspace: &Workspace,
    changed: &BTreeSet<String>,
    diff: Option<&Diff>,
) -> Result<Vec<Affected>> {
    if changed.is_empty() {
        return Ok(Vec::new());
    }
    let (ledger, bindings) =
        (Ledger::read(workspace.project())?, session_tasks::bindings(workspace)?);
    let own = bindings.turns_at_work();
    let others = ledger.open().filter(|task| own.iter().all(|it| it.task_id != task.id));
    let scoped = others.filter_map(|task| Some((task, PathSet::new(task.scope_globs()).ok()?)));
    let scoped: Vec<_> = scoped.filter(|(_, scope)| !scope.is_empty()).collect();

    let files = diff.iter().flat_map(|diff| &diff.files).filter(|it| changed.contains(&it.path));
    let symbols: Vec<_> = files.flat_map(crate::impact::changed_symbols).collect();
    let impacts = if scoped.is_empty() || symbols.iter().all(|it| it.1 == Change::Added) {
        Vec::new()
    } else {
        let code =
            Codebase::survey(workspace.project(), &workspace.settings().index, Deadline::NEVER)?;
        crate::impact::of_changes(&code, &Parser::worker(workspace), symbols.iter().cloned())?
    };

    let session = workspace.session_id();
    let affected = |(task, scope): &(&Task, PathSet)| {
        let symbols = symbols_that_reach(scope, &symbols, &impacts);
        let reaches = |path: &&String| {
            scope.contains(path.as_ref()) || symbols.iter().any(|it| it.path == **path)
        };
        let files: Vec<_> = changed.iter().filter(reaches).cloned().collect();
        (!files.is_empty()).then(|| Affected::new(task, files, symbols, session.as_str()))
    };
    let found: Vec<_> = scoped.iter().filter_map(affected).collect();
    Affected::log_new(workspace.project(), &found).map(|()| found)
}

/// Returns the changed symbols that reach `scope`. Those that the scope uses from elsewhere come first,
/// since nothing else would point to them.
fn symbols_that_reach(
    scope: &PathSet,
    changed: &[(Target, Change)],
    impacts: &[Impact],
) -> Vec<ChangedSymbol> {
    let is_inside = |path: &String| scope.contains(path.as_ref());
    let record = |Target { path, name }: &Target, change: Change, used_at| ChangedSymbol {
        name: name.clone(),
        path: path.clone(),
        change: change.label().to_owned(),
        used_at,
    };
    let used = impacts.iter().filter(|it| !is_inside(&it.symbol.path)).filter_map(|impact| {
        let uses = impact.references.iter().filter(|it| is_inside(&it.path));
        let places: Vec<_> = uses.map(|it| format!("{}:{}", it.path, it.line)).collect();
        Some(record(&impact.symbol, impact.change?, places)).filter(|it| !it.used_at.is_empty())
    });
    let inside = changed.iter().filter(|(symbol, _)| is_inside(&symbol.path));
    used.chain(inside.map(|(symbol, change)| record(symbol, *change, Vec::new()))).collect()
}
