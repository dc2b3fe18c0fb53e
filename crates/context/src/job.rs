//! The job as the ledger and the contract have it.

use anyhow::{Result, anyhow};
use runecho_contract::{Contract, active_task};
use runecho_privacy::excerpt;
use runecho_task::{Ledger, Task};

use crate::block::{Block, quote};
use crate::{Inputs, past};

const MAX_TASKS: usize = 8;

const MAX_LINE_BYTES: usize = 300;

/// The contract or, with none, the session's active task. A finished job is none.
pub(crate) fn active(inputs: &Inputs<'_>) -> Result<Option<Contract>> {
    let empty = Ledger::default();
    let ledger = inputs.ledger().unwrap_or(&empty);
    Ok(match Contract::read(inputs.workspace.project())? {
        Some(contract) if !contract.task(ledger).is_some_and(Task::is_done) => {
            Some(contract.in_force(ledger))
        }
        _ => active_task(ledger, &inputs.bindings()?, None).map(Contract::of),
    })
}

/// The id of the session's active task.
pub(crate) fn active_id(inputs: &Inputs<'_>) -> Result<Option<String>> {
    let (Ok(ledger), bindings) = (inputs.ledger(), inputs.bindings()?) else { return Ok(None) };
    let task = active_task(ledger, &bindings, Contract::read(inputs.workspace.project())?.as_ref());
    Ok(task.map(|task| task.id.clone()))
}

pub(crate) fn contract(inputs: &Inputs<'_>) -> Result<Vec<Block>> {
    let Some(contract) = active(inputs)? else { return Ok(Vec::new()) };
    let unstable = past::unstable(inputs, &contract.scope);
    let parts = [
        ("Job", contract.title),
        ("Scope", contract.scope.join(", ")),
        ("Verify", contract.verify.unwrap_or_default()),
        ("Success", contract.success.join("; ")),
        ("Not wanted", contract.non_goals.join("; ")),
        ("Assumed", contract.assumptions.join("; ")),
    ];
    let given = parts.iter().filter(|(_, text)| !text.is_empty());
    let lines =
        given.map(|(label, text)| quote(&format!("{label}: {}", excerpt(text, 1000)))).collect();
    let heading = "SESSION CONTRACT (quoted; stay inside its scope):".to_owned();
    Ok([Block { heading, lines }].into_iter().chain(unstable).collect())
}

pub(crate) fn queue(inputs: &Inputs<'_>) -> Result<Option<Block>> {
    let ledger = inputs.ledger().map_err(|error| anyhow!("{error:#}"))?;
    let open = ledger.open();
    let count = open.clone().count();
    let listed: Vec<_> = ledger.ready().take(MAX_TASKS).collect();
    let waiting = open.filter(|task| !listed.contains(task)).take(MAX_TASKS - listed.len());
    let waits = |task: &Task| {
        if task.blocked_by.is_empty() {
            name(inputs, task)
        } else {
            format!("{}, waits for {}", name(inputs, task), task.blocked_by.join(", "))
        }
    };
    let tasks = listed.iter().map(|task| name(inputs, task)).chain(waiting.map(waits));

    let advice = "Keep this ledger yourself: `ai-task claim ID` when you start, `ai-task update ID done` when you \
                  finish (it runs the verify command), and `ai-task add TITLE` for work that you find.";
    let mut lines: Vec<_> = tasks.map(|line| quote(&excerpt(&line, MAX_LINE_BYTES))).collect();
    lines.insert(0, advice.to_owned());
    Ok((count > 0).then(|| Block { heading: format!("TASK QUEUE ({count} open):"), lines }))
}

/// The line for the handoff's directive. A ledger that cannot be read is the queue's to report.
pub(crate) fn next_task(inputs: &Inputs<'_>) -> Option<String> {
    let ledger = inputs.ledger().ok()?;
    Some(quote(&excerpt(
        &format!("Next unblocked task: {}", name(inputs, ledger.ready().next()?)),
        MAX_LINE_BYTES,
    )))
}

pub(crate) fn name(inputs: &Inputs<'_>, task: &Task) -> String {
    if inputs.withholds(task) {
        format!("#{}: (private) [{}]", task.id, task.status.name())
    } else {
        task.to_string()
    }
}
