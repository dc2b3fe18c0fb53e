//! Which other open tasks a change has reached into.

use std::collections::BTreeSet;

use anyhow::Result;
use runecho_snapshot::{Diff, History};
use runecho_store::SessionId;
use runecho_store::glob::PathSet;
use runecho_task::{Affected, Ledger, Task};

use crate::Worker;

impl Worker<'_> {
    /// As [`Self::flag_affected`], for what changed between the two newest snapshots.
    pub fn drift_check(&self) -> Result<Vec<Affected>> {
        let Some(history) = History::open_existing(self.project)? else { return Ok(Vec::new()) };
        let [new, old] = &history.log(2)?[..] else { return Ok(Vec::new()) };
        let diff = Diff::between(&history.tree(old)?, &history.tree(new)?)?;
        let author = new.session_id.parse().ok();
        Worker { session: self.session.or(author.as_ref()), ..*self }
            .flag_affected(&diff.files.into_iter().map(|file| file.path).collect())
    }

    /// Raises `DRIFT_AFFECTED`, once, for each open task that has some of `changed` in its scope
    /// and is not this session's own.
    pub fn flag_affected(&self, changed: &BTreeSet<String>) -> Result<Vec<Affected>> {
        if changed.is_empty() {
            return Ok(Vec::new());
        }
        let (ledger, bindings) = (Ledger::read(self.project)?, self.bindings()?);
        let own = bindings.turns_at_work();
        let session = self.session.cloned().unwrap_or_else(SessionId::unknown);
        let is_other = |task: &&Task| own.iter().all(|it| it.task_id != task.id);
        let affected = |task: &Task| {
            let scope = PathSet::new(task.scope_globs()).ok()?;
            let files: Vec<_> =
                changed.iter().filter(|path| scope.contains(path.as_ref())).cloned().collect();
            (!files.is_empty()).then(|| Affected::new(task, files, session.as_str()))
        };
        let found: Vec<_> = ledger.open().filter(is_other).filter_map(affected).collect();
        Affected::log_new(self.project, &found).map(|()| found)
    }
}
