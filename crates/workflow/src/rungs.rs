//! Climbing a domain's rungs, one at a time, and finishing a task that is in one.

use anyhow::{Context, Result, bail, ensure};
use runecho_contract::session_tasks;
use runecho_domain::{Binding, Board, Evidence, GateKind, Gates, Mark, Rung, Verdict, Verifier};
use runecho_task::{Event, Involvement, Ledger, State, Task};
use runecho_workspace::Workspace;
use serde::Serialize;

use crate::evidence::{self, Basis};
use crate::gates::{self, Step};
use crate::{AskPerson, Proof, items, tasks};

/// A verdict that no command gave.
#[derive(Debug)]
pub struct Judgement {
    pub verdict: Verdict,
    pub notes: String,
}

#[derive(Debug, Serialize)]
pub struct Climbed {
    pub task: Task,
    /// The evidence that was gained. There is none if the task only entered an irreversible rung.
    pub evidence: Option<Evidence>,
}

/// Takes one step: through the gate of an irreversible rung, or else up by proving its rung.
pub fn climb(
    workspace: &Workspace,
    id: &str,
    judgement: Option<&Judgement>,
    ask: AskPerson<'_>,
) -> Result<Climbed> {
    let (task, ledger) = (&tasks::current(workspace, id)?, Ledger::read(workspace.project())?);
    let (id, board) = (&task.id, Board::open(workspace, &ledger)?);
    let standing = board.ladder_position(task)?.with_context(|| {
        format!("task {id} is in no domain; `ai-task place {id} --domain ID` puts it in one")
    })?;
    ensure!(ledger.children(id).next().is_none(), "story {id} climbs as its tasks do; climb those");
    let (binding, rung) = (standing.binding, standing.next());
    let rung = rung.with_context(|| {
        format!("task {id} has passed every rung; close it with `ai-task close {id}`")
    })?;
    board.check_veto(task)?;
    check_not_blocked(task)?;
    ensure!(
        !task.is_done(),
        "task {id} is done; `ai-task update {id} in-progress` takes it up again"
    );
    rung.check_requirements(workspace.project().root())?;
    if standing.is_at_gate {
        enter(workspace, task, binding, rung)?;
        return Ok(Climbed { task: items::mirror_rung(workspace, id)?, evidence: None });
    }

    gates::gates_before(workspace, task, Step::Climb)?;
    let evidence = prove(workspace, task, binding, rung, judgement, ask)?;
    Ledger::update(workspace.project(), |ledger| ledger.advance(id, Event::Start, None))?;
    gates::pass_gates(workspace, task, Step::Climb)?;
    Ok(Climbed {
        task: session_tasks::bound(
            workspace,
            items::mirror_rung(workspace, id)?,
            Involvement::Updated,
        )?,
        evidence: Some(evidence),
    })
}

/// Finishes a task that is in a domain. Its highest rung is checked afresh where a command can.
pub(crate) fn finish_in_domain(workspace: &Workspace, task: &Task, proof: Proof) -> Result<Task> {
    let (id, ledger) = (&task.id, Ledger::read(workspace.project())?);
    ensure!(
        proof == Proof::Required,
        "task {id} is in a domain, where nothing is done without evidence; use `ai-task climb {id}`"
    );
    check_not_blocked(task)?;
    let board = Board::open(workspace, &ledger)?;
    let standing = board
        .ladder_position(task)?
        .with_context(|| format!("task {id} has just left its domain"))?;
    let binding = standing.binding;
    let highest_tried =
        if standing.has_failed { standing.passed } else { standing.passed.saturating_sub(1) };
    let height = binding.height(Some(&binding.verify.default_rung))?.max(highest_tried);
    let rung = &binding.verify.rungs[height];
    let is_checked = rung.verifier == Verifier::ToolChecked;
    let is_in_reach =
        height < standing.passed || height == standing.passed && is_checked && !standing.is_at_gate;
    if let Some(next) = standing.next()
        && !is_in_reach
    {
        bail!(
            "task {id} is not done: it has to pass the rung `{}`, and `ai-task climb {id}` tries `{}`",
            rung.id,
            next.id
        );
    }
    if is_checked {
        rung.check_requirements(workspace.project().root())?;
        let mut commands: Vec<_> =
            rung.check.as_deref().map(str::trim).into_iter().chain(task.verify_command()).collect();
        commands.dedup();
        check_rung(workspace, task, binding, rung, &commands)?;
        items::mirror_rung(workspace, id)?;
    } else {
        evidence::require_verify(workspace, task)?;
    }
    items::resolve(workspace, task)
}

fn enter(workspace: &Workspace, task: &Task, binding: &Binding, rung: &Rung) -> Result<()> {
    let gates = Gates::of(workspace);
    let reason = format!(
        "It enters the rung `{}`. What follows cannot be undone: {}.",
        rung.id, binding.gate.irreversible_action
    );
    gates.open_as(&task.id, GateKind::IrreversibleRung, &reason)?;
    gates::pass_gates(workspace, task, Step::Climb)?;
    gates.mark(Mark::Admitted, task, binding, rung)
}

/// A failure is recorded too, and is an error.
fn prove(
    workspace: &Workspace,
    task: &Task,
    binding: &Binding,
    rung: &Rung,
    judgement: Option<&Judgement>,
    ask: AskPerson<'_>,
) -> Result<Evidence> {
    let (id, name, verifier) = (&task.id, &rung.id, rung.verifier.name());
    let check = rung.check.as_deref().map(str::trim);
    if rung.verifier == Verifier::ToolChecked {
        ensure!(
            judgement.is_none(),
            "the rung `{name}` is {verifier}, so a command gives its verdict; leave out `--verdict`"
        );
        return check_rung(
            workspace,
            task,
            binding,
            rung,
            check.or(task.verify_command()).as_slice(),
        );
    }
    let judgement = judgement.filter(|it| !it.notes.trim().is_empty()).with_context(|| {
        format!("the rung `{name}` is {verifier}; give `--verdict pass` or `fail`, and the reasons in `--notes`")
    })?;
    if rung.verifier == Verifier::HumanAttested {
        ask(&format!(
            "Attest the verdict `{}` for task {id} on the rung `{name}`?",
            judgement.verdict.name()
        ))?;
    }
    let basis = Basis { rung: Some((binding, rung)), judgement: Some(judgement) };
    let evidence = evidence::gather(workspace, task, check.as_slice(), basis)?;
    if rung.verifier == Verifier::HumanAttested {
        Gates::of(workspace).mark(Mark::Attested, task, binding, rung)?;
    }
    Ok(evidence)
}

fn check_rung(
    workspace: &Workspace,
    task: &Task,
    binding: &Binding,
    rung: &Rung,
    commands: &[&str],
) -> Result<Evidence> {
    ensure!(
        !commands.is_empty(),
        "the rung `{}` has no command to run, and that is no pass; give one with `ai-task edit {} --verify`",
        rung.id,
        task.id
    );
    evidence::gather(
        workspace,
        task,
        commands,
        Basis { rung: Some((binding, rung)), judgement: None },
    )
}

fn check_not_blocked(task: &Task) -> Result<()> {
    ensure!(
        task.state() != State::Blocked,
        "task {0} is blocked; `ai-task update {0} in-progress` takes it up again",
        task.id
    );
    Ok(())
}
