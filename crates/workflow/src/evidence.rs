//! Turns verify runs and stated verdicts into artifacts.

use std::slice;

use anyhow::{Result, bail, ensure};
use runecho_contract::verify::{self, Run};
use runecho_contract::{private_work, session_tasks, trust};
use runecho_domain::{Binding, Evidence, Front, Rung, Verdict, Verifier};
use runecho_exec::git::runner::Runner;
use runecho_privacy::redact;
use runecho_task::{Event, Involvement, Ledger, Task, VerifyResult};
use runecho_workspace::Workspace;
use runecho_workspace::markdown::fence_for;

use crate::{Judgement, items};

/// What an artifact has besides its runs. With neither, it records a task's own verify command.
#[derive(Clone, Copy, Default)]
pub(crate) struct Basis<'a> {
    pub(crate) rung: Option<(&'a Binding, &'a Rung)>,
    pub(crate) judgement: Option<&'a Judgement>,
}

/// Runs `commands` until one fails, and records that. Only passing evidence is returned.
pub(crate) fn gather(
    workspace: &Workspace,
    task: &Task,
    commands: &[&str],
    basis: Basis<'_>,
) -> Result<Evidence> {
    let what = format!("task {}'s check", task.id);
    commands.iter().try_for_each(|command| trust::check_for(workspace, task, &what, command))?;
    let mut runs = Vec::<Run>::new();
    for command in commands {
        if runs.iter().all(|run| run.result.passed) {
            runs.push(verify::run_and_record(workspace, &task.id, command)?);
            session_tasks::bound(workspace, task.clone(), Involvement::Verified)?;
        }
    }
    let evidence = keep_evidence(workspace, task, &runs, basis)?;
    if evidence.passed() {
        return Ok(evidence);
    }
    items::mirror_rung(workspace, &task.id)?;
    let why = match runs.iter().find(|run| !run.result.passed) {
        Some(run) => verify::describe_failure(workspace, &run.result),
        None => "that is the stated verdict".to_owned(),
    };
    bail!(
        "task {} failed the rung `{}`, as {} records: {why}",
        task.id,
        evidence.front.rung,
        evidence.path
    )
}

/// A failure reopens work that was finished.
pub(crate) fn keep_evidence(
    workspace: &Workspace,
    task: &Task,
    runs: &[Run],
    basis: Basis<'_>,
) -> Result<Evidence> {
    let (ledger, root) = (Ledger::read(workspace.project())?, workspace.project().root());
    let passed = runs.iter().all(|run| run.result.passed)
        && basis.judgement.is_none_or(|it| it.verdict == Verdict::Pass);
    let verifier = basis.rung.map_or(Verifier::ToolChecked, |(_, rung)| rung.verifier);
    let front = Front {
        issue: task.number(),
        story: ledger.story_of(task).map(Task::number).unwrap_or_default(),
        commit: Runner::new(root).head().unwrap_or_default(),
        branch: runecho_exec::git::layout::current_branch(root).unwrap_or_default(),
        run: runecho_workspace::now().to_string(),
        verdict: if passed { Verdict::Pass } else { Verdict::Fail },
        task: task.id.clone(),
        domain: basis.rung.map(|(binding, _)| binding.id.clone()).unwrap_or_default(),
        rung: basis.rung.map(|(_, rung)| rung.id.clone()).unwrap_or_default(),
        verifier: Some(verifier),
        sha256: None,
    };
    let mut sections: Vec<_> = runs.iter().map(describe_run).collect();
    sections.extend(basis.judgement.map(|it| describe_judgement(it, verifier)));
    let body = sections.join("\n");
    let is_private = private_work::is_private_task(workspace, &task.id)?
        || runs.iter().any(|run| run.is_private)
        || basis
            .judgement
            .is_some_and(|it| private_work::must_stay_here(workspace, &redact(&it.notes)));
    let evidence = Evidence::record(workspace.project(), task, front, &body, is_private)?;
    if !passed && task.is_done() {
        Ledger::update(workspace.project(), |ledger| {
            ledger.advance(&task.id, Event::Reopen, Some("Its verification failed."))
        })?;
    }
    Ok(evidence)
}

fn describe_run(Run { result, output, .. }: &Run) -> String {
    let end = if result.timed_out {
        "timed out".to_owned()
    } else {
        format!("exited with {}", result.exit_code)
    };
    format!(
        "## Command\n\n{}\nAt {}, after {} ms, it {end}. Its stdout, then its stderr:\n\n{}",
        fenced(&result.cmd),
        result.timestamp,
        result.duration_ms,
        fenced(output)
    )
}

fn describe_judgement(judgement: &Judgement, verifier: Verifier) -> String {
    let source = if verifier == Verifier::HumanAttested {
        "A person attested this at a terminal"
    } else {
        "This was stated"
    };
    format!(
        "## Verdict: {} ({})\n\n{source}, and no command proves it.\n\n{}",
        judgement.verdict.name(),
        verifier.name(),
        fenced(&redact(&judgement.notes))
    )
}

fn fenced(text: &str) -> String {
    let fence = fence_for(text, 3);
    format!("{fence}\n{}\n{fence}\n", text.strip_suffix('\n').unwrap_or(text))
}

/// Runs the task's verify command, and keeps evidence if it is a work item. Hooks keep none, since evidence
/// is committed.
pub(crate) fn verify_with_evidence(workspace: &Workspace, task: &Task) -> Result<VerifyResult> {
    let run = verify::run_verify(workspace, task)?;
    if task.item.is_some() {
        keep_evidence(workspace, task, slice::from_ref(&run), Basis::default())?;
    }
    Ok(run.result)
}

/// Fails unless `task`'s verify command, if it has one, passes now.
pub(crate) fn require_verify(workspace: &Workspace, task: &Task) -> Result<()> {
    if task.verify_command().is_none() {
        return Ok(());
    }
    trust::check_trust(workspace, task)?;
    let result = verify_with_evidence(workspace, task)?;
    ensure!(
        result.passed,
        "task {} is not done: {}",
        task.id,
        verify::describe_failure(workspace, &result)
    );
    Ok(())
}
