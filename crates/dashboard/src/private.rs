//! Private work shows as counts, labels, rungs and numbers. Whatever a person or a tool wrote stays out.

use std::collections::HashSet;

use anyhow::Result;
use runecho_domain::Board;
use runecho_task::{Bindings, Task};

use crate::view::View;

pub(crate) const WITHHELD: &str = "Private";

impl View<'_> {
    pub(crate) fn board(&self) -> Result<Board<'_>> {
        Board::open(self.workspace, self.ledger()?)
    }

    /// Returns whether the task is private. In doubt, it is.
    pub(crate) fn is_private_task(&self, id: &str) -> bool {
        self.private_tasks().is_none_or(|private| private.contains(id))
    }

    /// Whether it had to do with a private task, by its record or, until it has one, by its bindings.
    pub(crate) fn is_private_session(&self, id: &str) -> bool {
        let Some(private) = self.private_tasks() else { return true };
        let Ok(sessions) = self.listed_sessions() else {
            return !private.is_empty() || self.has_domains();
        };
        for record in sessions.iter().filter(|it| it.session_id == id) {
            if record.is_private || record.task_ids().any(|task| private.contains(task)) {
                return true;
            }
        }
        let bindings = || {
            Bindings::read(self.workspace.state(), self.workspace.project(), &id.parse().ok()?).ok()
        };
        bindings().is_some_and(|it| {
            it.has_private() || it.task_ids().iter().any(|task| private.contains(*task))
        })
    }

    pub(crate) fn title_of(&self, task: &Task, max_bytes: usize) -> String {
        if self.is_private_task(&task.id) {
            WITHHELD.to_owned()
        } else {
            self.text(&task.title, max_bytes)
        }
    }

    /// Someone's `text` from `session`, unless that was private or this is a report for others.
    pub(crate) fn text_from(&self, session: &str, text: &str, max_bytes: usize) -> String {
        if !text.is_empty() && self.is_private_session(session) {
            WITHHELD.to_owned()
        } else {
            self.unshared_text(text, max_bytes)
        }
    }

    /// A prompt or a command, unless this is a report for others.
    pub(crate) fn unshared_text(&self, text: &str, max_bytes: usize) -> String {
        if !text.is_empty() && self.hides_sessions_text() {
            "Left out".to_owned()
        } else {
            self.text(text, max_bytes)
        }
    }

    /// Returns the ids of the private tasks. Returns `None` if the project has domains and that cannot be
    /// told.
    fn private_tasks(&self) -> Option<&HashSet<String>> {
        let find = || match (self.ledger(), self.has_domains()) {
            (Ok(ledger), _) if ledger.tasks().iter().any(|task| task.item.is_some()) => {
                let board = self.board().ok()?;
                Some(
                    ledger
                        .tasks()
                        .into_iter()
                        .filter(|it| board.is_private(it))
                        .map(|it| it.id.clone())
                        .collect(),
                )
            }
            (Err(_), true) => None,
            _ => Some(HashSet::new()),
        };
        self.private_tasks.get_or_init(find).as_ref()
    }
}
