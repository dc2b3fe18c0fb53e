//! Opening and passing gates, and vetoes. The ledger's labels follow the user's own record.

use anyhow::{Result, ensure};
use runecho_contract::private_work;
use runecho_contract::session_tasks::{self, Errand};
use runecho_domain::{Board, Gate, GateKind, Gates};
use runecho_task::{Kind, Label, Ledger, State, Task};
use runecho_workspace::{Workspace, digest, file};

use crate::goal::Documents;
use crate::tasks;

/// What a gate can hold back.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Step {
    Start,
    Climb,
    Resolve,
    Close,
}

/// Opening a gate that is open changes nothing.
pub fn open_gate(workspace: &Workspace, id: &str, kind: GateKind, reason: &str) -> Result<Gate> {
    let (task, reason) = (tasks::current(workspace, id)?, shareable(workspace, id, reason)?);
    tie_to_designs(workspace)?;
    let gate = Gates::of(workspace).open(&task.id, kind, &reason)?;
    tie_to_designs(workspace)?;
    mirror_gates(workspace, None).map(|()| gate)
}

/// Blocks the task, and voids any approval that its gates have.
pub fn refuse_gates(workspace: &Workspace, id: &str, reason: &str) -> Result<Task> {
    mirror_gates(workspace, None)?;
    let (task, reason) = (tasks::current(workspace, id)?, shareable(workspace, id, reason)?);
    Gates::of(workspace).refuse(&task.id)?;
    mirror_gates(workspace, None)?;
    halt(workspace, &task.id, reason)
}

/// Vetoes a task, which anyone may do. Returns the notice that the task's binding has for it.
pub fn veto(workspace: &Workspace, id: &str, reason: &str) -> Result<(Task, Option<String>)> {
    let (task, reason) = (tasks::current(workspace, id)?, shareable(workspace, id, reason)?);
    let ledger = Ledger::read(workspace.project())?;
    Gates::of(workspace).veto(&task.id, ledger.domain_of(&task), &reason)?;
    mirror_gates(workspace, None)?;
    Ok((
        halt(workspace, &task.id, reason)?,
        Board::open(workspace, &ledger)?.veto_notice(&task).map(str::to_owned),
    ))
}

/// Lifts a veto. The caller has made sure that a person asks for this.
pub fn override_veto(workspace: &Workspace, id: &str, reason: &str) -> Result<()> {
    ensure!(!reason.trim().is_empty(), "an override needs a reason; give it with `--reason`");
    mirror_gates(workspace, None)?;
    let id = id.trim_start_matches('#');
    Ledger::update(workspace.project(), |ledger| {
        Gates::of(workspace).lift_veto(id, reason)?;
        // A veto outlives the removal of its task from the file.
        if ledger.get(id).is_ok() {
            ledger.edit_item(id, |item| item.set_label(Label::Vetoed, false))?;
        }
        Ok(())
    })
}

/// Asks again for approvals that have run out, and puts the labels right.
pub fn refresh_gates(workspace: &Workspace) -> Result<()> {
    Gates::of(workspace).renew()?;
    tie_to_designs(workspace)?;
    mirror_gates(workspace, None)
}

/// Returns as much of `reason`, which is about task `id`, as may be committed, posted or shown to a model.
pub fn shareable(workspace: &Workspace, id: &str, reason: &str) -> Result<String> {
    Ok(runecho_privacy::redact(if private_work::is_private_task(workspace, id)? {
        ""
    } else {
        reason.trim()
    })
    .into_owned())
}

/// The approved gates that `step` will use up. It fails under a veto or at one that is pending.
pub(crate) fn gates_before(workspace: &Workspace, task: &Task, step: Step) -> Result<Vec<Gate>> {
    refresh_gates(workspace)?;
    let ledger = Ledger::read(workspace.project())?;
    step.check(&Board::open(workspace, &ledger)?, ledger.get(&task.id)?)
}

/// Uses up the approvals for `step`.
pub(crate) fn pass_gates(workspace: &Workspace, task: &Task, step: Step) -> Result<()> {
    gates_before(workspace, task, step)?
        .iter()
        .try_for_each(|gate| mirror_gates(workspace, Some(gate)))
}

/// Makes the labels say what the record does, once `passed` is used up. A label that the record
/// lacks came from someone else, and is taken in: it can only hold work back.
pub(crate) fn mirror_gates(workspace: &Workspace, passed: Option<&Gate>) -> Result<()> {
    let gates = Gates::of(workspace);
    Ledger::update(workspace.project(), |ledger| {
        if let Some(gate) = passed {
            session_tasks::carry_out_or_leave(workspace, &Errand::PassGate(gate.clone()))?;
            ledger.edit_item(&gate.task, |item| {
                item.set_label(Label::GatePending, false);
                item.set_label(Label::GateApproved, true);
            })?;
        }
        let (open, vetoes) = (gates.list()?, gates.vetoes()?);
        for task in ledger.tasks() {
            if task.has_label(Label::GatePending) && open.iter().all(|gate| gate.task != task.id) {
                gates.open(&task.id, GateKind::default(), "It was opened elsewhere.")?;
            }
            if task.has_label(Label::Vetoed) && vetoes.iter().all(|veto| veto.task != task.id) {
                gates.veto(&task.id, ledger.domain_of(task), "It was vetoed elsewhere.")?;
            }
        }
        let mut label = |id: &str, label, is_set| match ledger.get(id) {
            Ok(_) => ledger.edit_item(id, |item| item.set_label(label, is_set)).map(drop),
            Err(_) => Ok(()),
        };
        for gate in &open {
            let is_pending = open.iter().any(|it| it.task == gate.task && !it.is_approved);
            label(&gate.task, Label::GatePending, is_pending)?;
            label(&gate.task, Label::GateApproved, !is_pending)?;
        }
        vetoes.iter().try_for_each(|veto| label(&veto.task, Label::Vetoed, true))
    })
}

/// The user approves a design as it was when they were asked.
fn tie_to_designs(workspace: &Workspace) -> Result<()> {
    let gates = Gates::of(workspace);
    for gate in gates.list()?.iter().filter(|gate| gate.kind == GateKind::Design) {
        let ledger = Ledger::read(workspace.project())?;
        let Ok(task) = ledger.get(&gate.task) else { continue };
        let design = Documents::of(workspace.project(), workspace.settings())?.design_of(task)?;
        let text = design.map(|it| file::read_text(&workspace.project().root().join(it.file)));
        gates.tie(gate, &digest::hex(text.transpose()?.flatten().unwrap_or_default()))?;
    }
    Ok(())
}

/// A veto or a refusal also stops work that has not begun.
fn halt(workspace: &Workspace, id: &str, reason: String) -> Result<Task> {
    Ledger::update(workspace.project(), |ledger| {
        if ledger.get(id)?.is_done() {
            return ledger.get(id).cloned();
        }
        ledger.edit_item(id, |item| {
            (item.state, item.reason) = (State::Blocked, Some(reason).filter(|it| !it.is_empty()));
        })
    })
}

impl Step {
    pub(crate) fn check(self, board: &Board<'_>, task: &Task) -> Result<Vec<Gate>> {
        board.check_veto(task)?;
        let holds = |gate: &&Gate| match (gate.kind, gate.task == task.id) {
            // A story is started in order to be designed.
            (GateKind::Design, true) => self != Self::Start || task.kind() != Kind::Story,
            (GateKind::Design, false) => self != Self::Close,
            (GateKind::Review, is_own) => is_own && matches!(self, Self::Resolve | Self::Close),
            (GateKind::Closure, is_own) => is_own && self == Self::Close,
            (_, true) => self != Self::Start,
            (_, false) => matches!(self, Self::Climb | Self::Resolve),
        };
        board
            .gates_over(task)
            .into_iter()
            .filter(holds)
            .map(|gate| gate.check().map(|()| gate.clone()))
            .collect()
    }
}
