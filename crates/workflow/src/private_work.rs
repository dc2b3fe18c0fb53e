//! Whether a task, or a session's work, is private.

use anyhow::Result;
use runecho_task::{Ledger, Numbering};

use crate::Worker;

impl Worker<'_> {
    /// Whether the session has had to do with a private task, so that whatever it says may be private.
    /// In doubt it has.
    pub fn is_private_work(&self) -> bool {
        let has_domains = self.settings.domains.enabled;
        let Ok(bindings) = self.bindings() else { return has_domains };
        let is_private_now = |id| self.is_private(id).unwrap_or(true);
        bindings.has_private() || has_domains && bindings.task_ids().into_iter().any(is_private_now)
    }

    /// Moves away the handoffs of tasks that have become private, while the ledger still says so.
    pub fn secure_private_handoffs(&self) -> Result<()> {
        if !self.settings.domains.enabled {
            return Ok(());
        }
        let ledger = Ledger::read(self.project)?;
        let board = self.board(&ledger)?;
        let private = ledger.tasks().into_iter().filter(|task| board.is_private(task));
        let ids: Vec<_> = private.map(|task| task.id.as_str()).collect();
        if ids.is_empty() {
            return Ok(());
        }
        let numbering = Numbering::read(self.project);
        runecho_session::handoff::move_to_private(self.project, |id, written_at| {
            ids.contains(&numbering.today(id, "", Some(written_at)).as_str())
        })
    }

    /// `id` need not be a task's.
    pub(crate) fn is_private(&self, id: &str) -> Result<bool> {
        let ledger = Ledger::read(self.project)?;
        match ledger.get(id) {
            Ok(task) if task.item.is_some() || task.subtask.is_some() => {
                Ok(self.board(&ledger)?.is_private(task))
            }
            _ => Ok(false),
        }
    }
}
