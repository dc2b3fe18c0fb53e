//! What earlier sessions have left to watch out for.

use std::collections::HashSet;

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use runecho_privacy::excerpt;
use runecho_provenance::Review;
use runecho_snapshot::Churn;
use runecho_task::{Affected, VerifyResult};
use runecho_workspace::glob::PathSet;

use crate::Inputs;
use crate::block::Block;

const MAX_OUTPUT_LINES: usize = 15;
const MAX_UNSTABLE_SYMBOLS: usize = 5;
const MAX_AFFECTED_TASKS: usize = 5;
const MAX_DRIFT_AGE: SignedDuration = SignedDuration::from_hours(7 * 24);
const REVIEWED_SESSIONS: usize = 5;

/// The latest failure that no later run of the same open task has made good.
pub(crate) fn failure(
    inputs: &Inputs<'_>,
    counts: impl Fn(&VerifyResult) -> bool,
) -> Result<Option<Block>> {
    let results = VerifyResult::recent(inputs.workspace.project())?;
    let Ok(ledger) = inputs.ledger() else { return Ok(None) };
    let mut seen = HashSet::new();
    let latest = results.iter().rev().filter(|run| seen.insert(&run.task_id));
    let mut failed = latest.filter(|run| !run.passed && counts(run));
    let Some((task, run)) = failed.find_map(|run| {
        Some((
            ledger.get(&run.task_id).ok().filter(|it| !it.is_done() && !inputs.withholds(it))?,
            run,
        ))
    }) else {
        return Ok(None);
    };

    let mut lines =
        vec![format!("{task}: `{}` exited with {} at {}", run.cmd, run.exit_code, run.timestamp)];
    if !run.changed.is_empty() {
        lines.push(format!("Changed before that run: {}", run.changed.join(", ")));
    }
    // A history that cannot be read is `gitdiff`'s to report.
    let diff = || inputs.history().ok()??.changes_of(&run.session_id).ok()?;
    lines.extend(diff().map(|diff| format!("In that session: {}", diff.summary())));
    lines.extend(run.last_lines(inputs.workspace.project(), MAX_OUTPUT_LINES));
    Ok(Block::quoting("TEST_FAILURE_ADVISORY (quoted; the last verify run failed):", lines))
}

/// The open tasks whose files, or symbols that they use, other work has changed
/// since anyone last touched the task.
pub(crate) fn drift(inputs: &Inputs<'_>) -> Result<Option<Block>> {
    let Ok(ledger) = inputs.ledger() else { return Ok(None) };
    let oldest = Timestamp::now() - MAX_DRIFT_AGE;
    let faults = Affected::recent(inputs.workspace.project())?;
    let time = |fault: &Affected| fault.timestamp.parse::<Timestamp>().ok();
    let lines = ledger.open().filter(|task| !inputs.withholds(task)).filter_map(|task| {
        let own =
            faults.iter().rev().filter(|it| it.task_id == task.id && time(it) >= Some(oldest));
        let latest = own.clone().filter_map(time).max()?;
        let is_news = task.updated.parse().ok().is_none_or(|updated: Timestamp| updated <= latest);
        is_news.then(|| format!("{}: {}", excerpt(&task.to_string(), 150), Affected::summary(own)))
    });
    let heading = "DRIFT ADVISORY (other work changed what these tasks rely on; see `ai-task replan ID` first):";
    Ok(Block::quoting(heading, lines.take(MAX_AFFECTED_TASKS)))
}

pub(crate) fn review(inputs: &Inputs<'_>) -> Result<Option<Block>> {
    let Ok(ledger) = inputs.ledger() else { return Ok(None) };
    let review = Review::of(inputs.workspace.project(), ledger, REVIEWED_SESSIONS)?;
    let heading = "SESSION REVIEW (consider splitting the task, or another approach):";
    Ok(Block::quoting(heading, review.advice()))
}

pub(crate) fn churn(inputs: &Inputs<'_>) -> Result<Option<Block>> {
    let headline = Churn::headline(
        inputs.workspace.project(),
        &inputs.workspace.settings().domains.private_set()?,
    )?;
    Ok(Block::quoting("CODE THAT KEEPS CHANGING:", headline))
}

/// The symbols in `scope` that keep being changed. A history that cannot be read is `gitdiff`'s to report.
pub(crate) fn unstable(inputs: &Inputs<'_>, scope: &[String]) -> Option<Block> {
    let scope = PathSet::new(scope).ok().filter(|scope| !scope.is_empty())?;
    let hotspots = Churn::unstable(&inputs.history().ok()??, &scope).ok()?;
    let lines = hotspots
        .into_iter()
        .take(MAX_UNSTABLE_SYMBOLS)
        .filter_map(|it| Some(format!("{}: {}, {} changes", it.path, it.symbol?, it.changes)));
    let heading = "CHURN ADVISORY (these keep being changed; see `ai-ir symbol-lineage NAME` before you do so again):";
    Block::quoting(heading, lines)
}
