//! Looking at a live run without changing it.

use anyhow::Result;
use jiff::Timestamp;
use runecho_exec::Deadline;
use runecho_provenance::Rows;
use runecho_session::OpenSession;
use runecho_workspace::{Project, SessionId, State};
use serde::Serialize;

use crate::grammar::{Section, Sweep};
use crate::memory::{Folder, Memory};
use crate::refusals::{self, Case};
use crate::run::{Run, Slot, Verified};
use crate::{Auditor, Ceilings, Refusal};

#[derive(Debug, Serialize)]
pub struct LiveRun {
    pub id: String,
    pub session_id: SessionId,
    pub is_hunt: bool,
    /// Whether the run's session has ended. Resuming that session goes on with the run.
    pub is_orphaned: bool,
    pub focus: Option<String>,
    pub iteration: u32,
    pub budget: u32,
    pub ceilings: Ceilings,
    pub started_at: Timestamp,
    pub elapsed_seconds: u64,
    pub tasks: OpenTasks,
    pub rows: Rows,
    pub strikes: u32,
    pub evaluations: u32,
    pub evaluation_cap: u32,
    pub last_verify: Option<String>,
}

/// How many each section of the backlog has, and how many of them all are blocked.
#[derive(Debug, Serialize)]
pub struct OpenTasks {
    pub now: usize,
    pub next: usize,
    pub later: usize,
    pub blocked: usize,
}

/// What a declaration would meet, short of running the verify command.
#[derive(Debug, Serialize)]
pub struct Lint {
    pub refusals: Vec<Refusal>,
    pub warnings: Vec<String>,
}

/// The run that is live in `project`. This starts no process.
pub fn live_run(state: &State, project: &Project, now: Timestamp) -> Result<Option<LiveRun>> {
    let slot = Slot { state, project };
    Ok(slot.read()?.map(|run| LiveRun::of(&slot, &run, &Folder(project).memory(&run), now)))
}

impl Auditor<'_> {
    /// Checks the memory of the live run. Returns `None` if no run is live.
    pub fn lint(&self) -> Result<Option<Lint>> {
        let Some(mut run) = self.slot.read()? else { return Ok(None) };
        let memory = self.folder.memory(&run);
        run.observe(self.folder, &memory);
        let mut evidence = self.evidence(&run, &memory)?;
        if !run.is_hunt {
            evidence.packages = self.packages(Deadline::NEVER);
        }
        let refusals = refusals::all(Case { run: &run, memory: &memory, evidence: &evidence });
        Ok(Some(Lint { refusals, warnings: evidence.packages.warnings }))
    }
}

impl LiveRun {
    pub(crate) fn of(slot: &Slot<'_>, run: &Run, memory: &Memory, now: Timestamp) -> Self {
        let tasks = &memory.backlog.tasks;
        let count = |section| tasks.iter().filter(|task| task.section == section).count();
        Self {
            id: run.id.clone(),
            session_id: run.session.clone(),
            is_hunt: run.is_hunt,
            is_orphaned: OpenSession::has_ended(slot.state, &run.session),
            focus: run.focus.clone(),
            iteration: run.iteration,
            budget: run.pace.budget(),
            ceilings: run.ceilings,
            started_at: run.started_at,
            elapsed_seconds: run.elapsed_seconds(now),
            tasks: OpenTasks {
                now: count(Section::Now),
                next: count(Section::Next),
                later: count(Section::Later),
                blocked: tasks.iter().filter(|task| task.is_blocked).count(),
            },
            rows: rows(memory),
            strikes: run.pace.strikes,
            evaluations: run.evaluations.count,
            evaluation_cap: run.evaluation_cap(),
            last_verify: run.verified.as_ref().map(Verified::summary),
        }
    }
}

impl std::fmt::Display for LiveRun {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { id, iteration, budget, evaluations, evaluation_cap, .. } = self;
        let OpenTasks { now, next, later, blocked } = self.tasks;
        let kind = if self.is_hunt { "hunt" } else { "audit loop" };
        let (left, elapsed) =
            (budget.saturating_sub(*iteration), runecho_provenance::duration(self.elapsed_seconds));
        writeln!(
            f,
            "RunEcho {kind} {id}: iteration {iteration} of {budget}, {left} left after it, {elapsed} elapsed."
        )?;
        write!(f, "Open tasks: {now} Now, {next} Next, {later} Later ({blocked} blocked).")?;
        if !self.is_hunt {
            let Rows { unswept, total, .. } = self.rows;
            write!(
                f,
                " Unswept rows: {unswept} of {total}. Evaluations: {evaluations} of {evaluation_cap}."
            )?;
        }
        match &self.focus {
            Some(focus) => write!(f, "\nFocus: \"{focus}\""),
            None => f.write_str("\nFocus: none."),
        }
    }
}

pub(crate) fn rows(memory: &Memory) -> Rows {
    let rows = memory.plan.rows();
    let unreachable = rows.iter().filter(|row| row.sweep == Sweep::Unreachable);
    Rows {
        total: rows.len(),
        swept: rows.iter().filter(|row| matches!(row.sweep, Sweep::Done { .. })).count(),
        unswept: memory.plan.unswept(),
        unreachable: unreachable.map(|row| runecho_privacy::excerpt(&row.surface, 100)).collect(),
    }
}
