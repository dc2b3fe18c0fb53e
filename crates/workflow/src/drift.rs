//! Which other open tasks a change has reached into.

use std::collections::BTreeSet;

use anyhow::Result;
use runecho_check::impact::{Change, Impact};
use runecho_exec::Deadline;
use runecho_ir::{Codebase, Target};
use runecho_snapshot::{Diff, History};
use runecho_task::{Affected, ChangedSymbol, Ledger, Task};
use runecho_workspace::SessionId;
use runecho_workspace::glob::PathSet;

use crate::Worker;

impl Worker<'_> {
    /// As [`Self::flag_affected`], for what changed between the two newest snapshots.
    pub fn drift_check(&self) -> Result<Vec<Affected>> {
        let Some(history) = History::open_existing(self.project)? else { return Ok(Vec::new()) };
        let [new, old] = &history.log(2)?[..] else { return Ok(Vec::new()) };
        let diff = history.diff(old, new)?;
        let author = new.session_id.parse().ok();
        Worker { session: self.session.or(author.as_ref()), ..*self }
            .flag(&diff.files.iter().map(|file| file.path.clone()).collect(), Some(&diff))
    }

    /// Raises `DRIFT_AFFECTED`, once, for each open task that is not this session's own, and whose
    /// scope has some of `changed` or refers to a symbol that the session changed in them.
    pub fn flag_affected(&self, changed: &BTreeSet<String>) -> Result<Vec<Affected>> {
        // A history that cannot be read is reported by the stage that takes the snapshot.
        let diff = || {
            History::open_existing(self.project).ok()??.changes_of(self.session?.as_str()).ok()?
        };
        self.flag(changed, diff().as_ref())
    }

    fn flag(&self, changed: &BTreeSet<String>, diff: Option<&Diff>) -> Result<Vec<Affected>> {
        if changed.is_empty() {
            return Ok(Vec::new());
        }
        let (ledger, bindings) = (Ledger::read(self.project)?, self.bindings()?);
        let own = bindings.turns_at_work();
        let others = ledger.open().filter(|task| own.iter().all(|it| it.task_id != task.id));
        let scoped = others.filter_map(|task| Some((task, PathSet::new(task.scope_globs()).ok()?)));
        let scoped: Vec<_> = scoped.filter(|(_, scope)| !scope.is_empty()).collect();

        let files =
            diff.iter().flat_map(|diff| &diff.files).filter(|it| changed.contains(&it.path));
        let symbols: Vec<_> = files.flat_map(runecho_check::impact::changed_symbols).collect();
        let impacts = if scoped.is_empty() || symbols.iter().all(|it| it.1 == Change::Added) {
            Vec::new()
        } else {
            let code = Codebase::survey(self.project, &self.settings.index, Deadline::NEVER)?;
            runecho_check::impact::of_changes(self.project, &code, symbols.iter().cloned())
        };

        let session = self.session.cloned().unwrap_or_else(SessionId::unknown);
        let affected = |(task, scope): &(&Task, PathSet)| {
            let symbols = symbols_that_reach(scope, &symbols, &impacts);
            let reaches = |path: &&String| {
                scope.contains(path.as_ref()) || symbols.iter().any(|it| it.path == **path)
            };
            let files: Vec<_> = changed.iter().filter(reaches).cloned().collect();
            (!files.is_empty()).then(|| Affected::new(task, files, symbols, session.as_str()))
        };
        let found: Vec<_> = scoped.iter().filter_map(affected).collect();
        Affected::log_new(self.project, &found).map(|()| found)
    }
}

/// Those that the scope uses from elsewhere come first, since nothing else would point to them.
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
