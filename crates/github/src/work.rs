//! This side of a sync: the ledger, with the domains and gates that give it meaning.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use runecho_domain::{Binding, Domains, Gate, Gates, Veto};
use runecho_task::{Kind, Label as Flag, Ledger, Task};
use runecho_workspace::Workspace;
use runecho_workspace::state::Approvals;

use crate::fields::{Field, Fields, posted};
use crate::link::fingerprint;

/// The ledger is passed in, since it is read again under its lock.
pub(crate) struct Work {
    pub(crate) domains: Domains,
    gates: Vec<Gate>,
    vetoes: Vec<Veto>,
}

impl Work {
    pub(crate) fn read(workspace: &Workspace) -> Result<Self> {
        let state = workspace.state();
        let gates = Gates::of(workspace);
        Ok(Self {
            domains: Domains::load(workspace.project(), Approvals::new(state, workspace.project())),
            gates: gates.list()?,
            vetoes: gates.vetoes()?,
        })
    }

    pub(crate) fn gates<'a>(&'a self, task: &'a Task) -> impl Iterator<Item = &'a Gate> {
        self.gates.iter().filter(|gate| gate.task == task.id)
    }

    pub(crate) fn veto(&self, task: &Task) -> Option<&Veto> {
        self.vetoes.iter().rfind(|veto| veto.task == task.id)
    }

    /// Returns whether `task` has `flag`, by the ledger or by the gates and vetoes on this machine, which
    /// the ledger only mirrors.
    fn has(&self, task: &Task, flag: Flag) -> bool {
        task.has_label(flag)
            || match flag {
                Flag::GatePending => self.gates(task).any(|gate| !gate.is_approved),
                Flag::GateApproved => self.gates(task).any(|gate| gate.is_approved),
                Flag::Vetoed => self.veto(task).is_some(),
                Flag::Private => false,
            }
    }

    pub(crate) fn is_held(&self, ledger: &Ledger, task: &Task) -> bool {
        let holds =
            |it| [Flag::GatePending, Flag::Vetoed].into_iter().any(|flag| self.has(it, flag));
        holds(task) || ledger.story_of(task).is_some_and(holds)
    }

    pub(crate) fn binding(&self, ledger: &Ledger, task: &Task) -> Option<&Binding> {
        self.domains.of(ledger, task).ok()?
    }

    pub(crate) fn is_private(&self, ledger: &Ledger, task: &Task) -> bool {
        self.domains.is_private(ledger, task)
    }

    /// All of `task`, private or not. Only issues that are `tracked` can be named.
    pub(crate) fn fields(&self, ledger: &Ledger, task: &Task, tracked: &BTreeSet<u64>) -> Fields {
        let mut fields = Fields::default();
        let issue_of = |id: &str| ledger.get(id).ok()?.issue().filter(|it| tracked.contains(it));
        let first_rung = if task.kind() == Kind::Story { self.binding(ledger, task) } else { None };
        let item = task.item.as_deref();
        for (field, value) in [
            (Field::Type, Some(task.kind().name())),
            (Field::Domain, ledger.domain_of(task)),
            (Field::Rung, task.rung().or(first_rung.map(|it| &*it.first_rung().id))),
            (Field::Milestone, item.and_then(|it| it.milestone.as_deref())),
            (Field::Title, Some(&task.title)),
            (Field::Description, item.map(|it| &*it.body)),
            (Field::Scope, task.scope.as_deref()),
            (Field::Verify, task.verify_command()),
        ] {
            fields.set(field, value.unwrap_or_default());
        }
        fields.set_state(task.state());
        fields.set_numbers(Field::Parent, task.parent().and_then(issue_of));
        fields.set_numbers(Field::BlockedBy, task.blocked_by.iter().filter_map(|id| issue_of(id)));
        for field in Field::ALL {
            let is_set = |flag| match flag {
                Flag::Private => self.is_private(ledger, task),
                _ => self.has(task, flag),
            };
            if field.flag().is_some_and(is_set) {
                fields.set_flag(field);
            }
        }
        fields
    }

    /// The title that may be posted.
    pub(crate) fn title(&self, ledger: &Ledger, task: &Task) -> String {
        if self.is_private(ledger, task) {
            return format!("Private {}", task.kind().name());
        }
        posted(Field::Title, &task.title)
    }
}

/// What marks the issue of `task`. Another ledger's task of the same id was added at another time.
pub(crate) fn mark(task: &Task) -> String {
    fingerprint(&format!("{} {}", task.first_id(), task.added))
}

pub(crate) fn issue_of(task: &Task) -> Result<u64> {
    let id = &task.id;
    task.issue().with_context(|| format!("task {id} has no issue yet; run `ai-task github sync`"))
}

/// The issue of its story, or else its own.
pub(crate) fn story_issue(ledger: &Ledger, task: &Task) -> Result<u64> {
    ledger.story_of(task).and_then(Task::issue).map_or_else(|| issue_of(task), Ok)
}
