//! The state of the work by domain, for the terminal and the dashboard alike.

use std::collections::BTreeMap;

use runecho_task::{Kind, Label, State, Task};
use serde::Serialize;

use crate::{Board, GateKind};

/// The project's work, by domain. Of private work it has counts, labels, rungs and numbers, and nothing
/// that a person wrote.
#[derive(Debug, Serialize)]
pub struct Overview {
    pub milestones: BTreeMap<String, State>,
    /// The domains that have work. Work in no domain comes first.
    pub domains: Vec<DomainWork>,
}

#[derive(Debug, Serialize)]
pub struct DomainWork {
    pub id: Option<String>,
    pub counts: BTreeMap<State, usize>,
    /// The domain's items, with each story followed by its tasks.
    pub items: Vec<ItemView>,
}

#[derive(Debug, Serialize)]
pub struct ItemView {
    pub id: String,
    pub issue: Option<u64>,
    #[serde(rename = "type")]
    pub kind: Kind,
    pub parent: Option<String>,
    /// The item's title, unless it is private.
    pub title: Option<String>,
    pub state: State,
    pub rung: Option<String>,
    pub labels: Vec<Label>,
    /// The gates that wait for approval.
    pub gates: Vec<GateKind>,
}

impl Board<'_> {
    pub fn overview(&self) -> Overview {
        let mut tasks = self.ledger.tasks();
        let places: BTreeMap<_, _> =
            tasks.iter().enumerate().map(|(at, task)| (&*task.id, at)).collect();
        tasks.sort_by_cached_key(|task| {
            (places.get(task.parent().unwrap_or(&task.id)), task.parent().is_some())
        });
        let mut by_domain = BTreeMap::<_, Vec<_>>::new();
        for task in tasks {
            by_domain.entry(self.ledger.domain_of(task)).or_default().push(self.view(task));
        }
        let domains = by_domain.into_iter().map(|(id, items)| {
            let mut counts = BTreeMap::new();
            for item in &items {
                *counts.entry(item.state).or_default() += 1;
            }
            DomainWork { id: id.map(str::to_owned), counts, items }
        });
        let milestones =
            self.ledger.milestones().into_iter().map(|(title, state)| (title.to_owned(), state));
        Overview { milestones: milestones.collect(), domains: domains.collect() }
    }

    fn view(&self, task: &Task) -> ItemView {
        let is_private = self.is_private(task);
        let own = self.record.gates.iter().filter(|gate| gate.task == task.id);
        let gates: Vec<_> =
            own.clone().filter(|gate| !gate.is_approved).map(|gate| gate.kind).collect();
        let has_gates = own.count() > 0;
        let holds = |label: &Label| match label {
            Label::GatePending if has_gates => !gates.is_empty(),
            Label::GateApproved if has_gates => gates.is_empty(),
            Label::Vetoed if self.record.vetoes.iter().any(|veto| veto.task == task.id) => true,
            Label::Private => is_private,
            _ => task.has_label(*label),
        };
        let binding = self.domains.of(self.ledger, task).ok().flatten();
        ItemView {
            id: task.id.clone(),
            issue: task.issue(),
            kind: task.kind(),
            parent: task.parent().map(str::to_owned),
            title: (!is_private).then(|| task.title.clone()),
            state: task.state(),
            rung: task.rung().or(binding.map(|it| &*it.first_rung().id)).map(str::to_owned),
            labels: Label::ALL.into_iter().filter(holds).collect(),
            gates,
        }
    }
}
