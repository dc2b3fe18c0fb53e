//! Which changes are a session's own, in a checkout that other sessions work in too.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use jiff::Timestamp;
use runecho_exec::Deadline;
use runecho_session::facts::Facts;
use runecho_session::{OpenSession, Session};
use runecho_task::{Ledger, Task};
use runecho_workspace::glob::PathSet;
use runecho_workspace::{SessionId, layout};

use crate::{WorkTree, Worker};

impl Worker<'_> {
    /// Relative to the root. Outside git, only the edit tools' files are known.
    pub fn changed_files(&self, facts: &Facts) -> Result<BTreeSet<String>> {
        self.changed_files_by(facts, Deadline::NEVER)
    }

    /// Those that the edit tools wrote.
    pub fn edited_files(&self, facts: &Facts) -> BTreeSet<String> {
        let edited = facts
            .files
            .keys()
            .filter_map(|path| Path::new(path).strip_prefix(self.project.root()).ok());
        let edited = edited.filter(|path| !path.starts_with(layout::STATE_DIR));
        edited.map(|path| path.display().to_string()).collect()
    }

    pub fn changed_files_by(&self, facts: &Facts, deadline: Deadline) -> Result<BTreeSet<String>> {
        let edited = self.edited_files(facts);
        let Some(start) = self.start() else { return Ok(edited) };
        let Some(now) = WorkTree::capture(self.project, deadline)? else {
            return Ok(edited);
        };

        let mut changed = now.changed_since(&start, self.project)?;
        // A ledger that cannot be read is reported by whoever asks for the session's task.
        let ledger = Ledger::read(self.project).unwrap_or_default();
        let turns = self.bindings()?.turns_at_work();
        let (own, others): (Vec<_>, Vec<_>) = ledger
            .tasks()
            .into_iter()
            .partition(|task| turns.iter().any(|it| it.task_id == task.id));
        let others = others.into_iter().filter(|task| self.was_worked_on_since(task, start.at));
        let own = PathSet::new(own.into_iter().flat_map(Task::scope_globs)).unwrap_or_default();
        let others = PathSet::new(others.flat_map(Task::scope_globs)).unwrap_or_default();
        changed.retain(|path| {
            edited.contains(path) || own.contains(path.as_ref()) || !others.contains(path.as_ref())
        });
        Ok(changed)
    }

    /// Keeps what the session has changed, so that a resumed one can start from the tree as it is then.
    pub fn note_changed(&self, changed: &BTreeSet<String>) -> Result<()> {
        let (Some(mut start), Some(session)) = (self.start(), self.session) else { return Ok(()) };
        start.changed_earlier.clone_from(changed);
        start.keep_as_start_of(&self.env.user_state()?, session)
    }

    /// What happened to the tree while the session was closed is not its doing.
    pub fn resume(&self, deadline: Deadline) -> Result<()> {
        let (user, Some(session)) = (&self.env.user_state()?, self.session) else { return Ok(()) };
        let is_closed = OpenSession::find(user, session).is_none();
        if let Some(start) = self.start().filter(|_| is_closed)
            && let Ok(Some(mut now)) = WorkTree::capture(self.project, deadline)
        {
            now.changed_earlier = start.changed_earlier;
            now.keep_as_start_of(user, session)?;
        }
        Ok(())
    }

    /// Whether `holder` is known to be over. One that RunEcho has never seen may be at work elsewhere.
    pub fn has_ended(&self, holder: &str) -> bool {
        let (Ok(user), Ok(holder)) = (self.env.user_state(), holder.parse::<SessionId>()) else {
            return false;
        };
        if self.env.has_sandbox_marker {
            return OpenSession::was_closed(&user, &holder);
        }
        OpenSession::has_ended(&user, &holder)
    }

    fn was_worked_on_since(&self, task: &Task, since: Timestamp) -> bool {
        if task.is_done() {
            return task.updated.parse().is_ok_and(|updated: Timestamp| updated >= since);
        }
        let last_active = |holder: &str| {
            Session::open(&self.env.user_state().ok()?, &holder.parse().ok()?).ok()?.last_active()
        };
        task.claimed_by
            .as_deref()
            .is_some_and(|holder| !self.has_ended(holder) || last_active(holder) >= Some(since))
    }
}
