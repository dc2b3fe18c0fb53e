//! Ending a run, and its report.

use std::time::Duration;

use anyhow::{Result, bail};
use jiff::Timestamp;
use runecho_exec::Deadline;
use runecho_privacy::excerpt;
use runecho_provenance::{Ending, Finding, LoopRun};
use runecho_session::Session;
use serde_json::json;

use crate::grammar::{JournalEntry, Kind, Severity, Status, Task};
use crate::run::{Run, Verified};
use crate::{Auditor, status};

const MAX_TEXT_BYTES: usize = 200;
/// A cap is met in hooks that the host waits only a few seconds for.
const HASTE: Duration = Duration::from_secs(1);

/// What the run's session has used, from its own start.
pub(crate) struct Spending {
    pub(crate) usd: f64,
    is_estimate: bool,
    pub(crate) context_tokens: u64,
}

impl Auditor<'_> {
    /// Ends the live run, whichever session has it. Its memory and the work tree stay as they are.
    pub fn cancel(&self, now: Timestamp) -> Result<Option<LoopRun>> {
        let Ok(run) = self.slot.read() else {
            let aside = self.slot.set_aside()?;
            bail!(
                "the run is ended, with no report: its state was damaged, and is now in {}; start a new run to go on",
                aside.display()
            );
        };
        run.map(|run| {
            self.abort(&run, Ending::Cancelled, "the user cancelled it", now, Deadline::NEVER)
        })
        .transpose()
    }

    /// Ends this session's run, if it has one, since a hard cap has stopped the session.
    pub fn end_at_cap(&self, now: Timestamp) -> Result<Option<LoopRun>> {
        let why = "a hard cap on spending was reached";
        self.own()?
            .map(|run| self.abort(&run, Ending::Budget, why, now, Deadline::after(HASTE)))
            .transpose()
    }

    /// The report on the live run so far.
    pub fn report(&self, now: Timestamp) -> Result<Option<LoopRun>> {
        Ok(self.slot.read()?.map(|run| self.describe(&run, now, Deadline::NEVER)))
    }

    /// Ends a run in the middle of an iteration.
    pub(crate) fn abort(
        &self,
        run: &Run,
        ending: Ending,
        why: &str,
        now: Timestamp,
        deadline: Deadline,
    ) -> Result<LoopRun> {
        let report = self.end(run, (ending, why), Vec::new(), now, deadline)?;
        let metric =
            json!({"ts": now, "run_id": run.id, "iteration": run.iteration, "ending": ending});
        // The run is over and on record, and a broken memory must not make that look untrue.
        let _ = self.folder.log_metric(run, &metric);
        Ok(report)
    }

    pub(crate) fn end(
        &self,
        run: &Run,
        (ending, why): (Ending, &str),
        refusals: Vec<String>,
        now: Timestamp,
        deadline: Deadline,
    ) -> Result<LoopRun> {
        let report = LoopRun {
            ending: Some(ending),
            reason: why.to_owned(),
            refusals,
            ..self.describe(run, now, deadline)
        };
        self.slot.release(run, || report.log(self.workspace.project()))?;
        Ok(report)
    }

    pub(crate) fn spending(&self, run: &Run, deadline: Deadline) -> Result<Spending> {
        let mut session = Session::open(self.slot.state, &run.session)?;
        if let Some(transcript) = self.workspace.transcript()
            && self.workspace.session() == Some(&run.session)
        {
            session.catch_up(transcript, deadline)?;
        }
        let cost = session.cost(self.workspace.prices());
        Ok(Spending {
            usd: cost.total_cost_usd,
            is_estimate: cost.estimated,
            context_tokens: session.context_tokens(),
        })
    }

    /// Returns the record of `run`. This cannot fail, since a run that went wrong is reported too.
    fn describe(&self, run: &Run, now: Timestamp, deadline: Deadline) -> LoopRun {
        let memory = self.folder.memory(run);
        let (backlog, journal) = (&memory.backlog, &memory.journal);
        let mut known = run.tasks.clone();
        for task in journal.entries.iter().flat_map(JournalEntry::tasks) {
            known.entry(task.id.clone()).or_insert(task);
        }
        let is_done = |task: &&Task| {
            let mut own =
                journal.entries.iter().filter(|entry| entry.kind == Kind::Task(task.id.clone()));
            own.next_back().is_some_and(|entry| entry.status != Status::Blocked)
        };
        let (closed, dropped): (Vec<_>, Vec<_>) =
            known.values().filter(|task| backlog.task(&task.id).is_none()).partition(is_done);
        let open = |select: fn(&Task) -> bool| {
            backlog.tasks.iter().filter(|it| select(it)).map(finding).collect()
        };
        let spent = self.spending(run, deadline.share(0.5)).ok();
        LoopRun {
            id: run.id.clone(),
            session_id: run.session.to_string(),
            is_hunt: run.is_hunt,
            focus: run.focus.clone(),
            ending: None,
            reason: String::new(),
            started_at: run.started_at.to_string(),
            seconds: run.elapsed_seconds(now),
            iterations: run.iteration,
            budget: run.pace.budget(),
            cost_usd: spent.as_ref().map_or(0.0, |spent| (spent.usd - run.start_cost_usd).max(0.0)),
            cost_estimated: spent.is_none_or(|spent| spent.is_estimate),
            start_commit: run.start_commit.clone(),
            diffstat: self
                .repo
                .zip(run.start_commit.as_ref())
                .and_then(|(repo, start)| repo.until(deadline).diffstat(start).ok()),
            closed: closed.into_iter().map(finding).collect(),
            dropped: dropped.into_iter().map(finding).collect(),
            open: open(|task| !task.is_blocked && task.severity > Severity::Low),
            carried: open(|task| !task.is_blocked && task.severity == Severity::Low),
            blocked: open(|task| task.is_blocked),
            proposed: backlog
                .proposed
                .iter()
                .map(|item| excerpt(&item.text, MAX_TEXT_BYTES))
                .collect(),
            rows: status::rows(&memory),
            evaluations: run.evaluations.count,
            last_verify: run.verified.as_ref().map(Verified::summary),
            patches: run.patches.clone(),
            refusals: Vec::new(),
        }
    }
}

fn finding(task: &Task) -> Finding {
    Finding {
        id: task.id.clone(),
        severity: format!("{:?}", task.severity),
        text: excerpt(&task.text, MAX_TEXT_BYTES),
    }
}
