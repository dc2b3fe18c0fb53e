//! A task's timeline. The JSON field names are the Go release's.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::panic::resume_unwind;

use anyhow::Result;
use runecho_task::{Ledger, Numbering, Task, VerifyResult};
use runecho_workspace::{Fault, layout};
use serde::Serialize;
use serde_json::Value;

use crate::{LoopRun, Progress, ProjectSessions};

#[derive(Debug, Serialize)]
pub struct Export {
    pub task_id: String,
    pub title: String,
    pub status: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scope: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verify: Option<String>,
    pub unverified: bool,
    pub sessions: Vec<SessionEntry>,
    pub total_cost_usd: f64,
    pub total_turns: u32,
    pub fault_summary: BTreeMap<String, usize>,
    pub cost_estimated: bool,
    pub cost_by_model: BTreeMap<String, f64>,
    pub cost_by_subagent: BTreeMap<String, f64>,
    /// The tokens that its sessions used on each model with no known price. They are not part of any cost.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub unpriced_tokens: BTreeMap<String, u64>,
    pub runecho_cost_usd: f64,
    /// Every run, also those outside a session.
    pub verify_runs: Vec<VerifyResult>,
    /// The audit loops that ran in its sessions.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub loop_runs: Vec<LoopRun>,
}

#[derive(Debug, Serialize)]
pub struct SessionEntry {
    pub session_id: String,
    pub date: String,
    pub turns: u32,
    /// This task's part of the session's cost.
    pub cost_usd: f64,
    /// The session's tokens that have no known price.
    #[serde(skip_serializing_if = "is_zero")]
    pub unpriced_tokens: u64,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub ir_hash_start: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub ir_hash_end: String,
    pub drifted: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub drifted_files: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub faults: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verify_ok: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verify_cmd: Option<String>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "PascalCase")]
pub struct Summary {
    pub task: Task,
    pub session_count: usize,
    pub total_cost: f64,
    /// The tokens of its sessions that have no known price.
    #[serde(skip_serializing_if = "is_zero")]
    pub unpriced_tokens: u64,
}

/// Returns the timeline of the task `task_id`.
pub fn export(sessions: &ProjectSessions<'_>, task_id: &str) -> Result<Export> {
    let (project, task_id) = (sessions.project(), task_id.trim().trim_start_matches('#'));
    let (task, records) = std::thread::scope(|scope| {
        let task =
            scope.spawn(|| Ledger::read(project).and_then(|ledger| ledger.get(task_id).cloned()));
        let records = Records::of(sessions, task_id);
        (task.join(), records)
    });
    let (task, Records { verify_runs, worked, faults }) =
        (task.unwrap_or_else(|panic| resume_unwind(panic))?, records?);

    let sessions: Vec<_> =
        worked.iter().map(|progress| entry(progress, &task.id, &verify_runs, &faults)).collect();
    let mut fault_summary = BTreeMap::new();
    for signal in sessions.iter().flat_map(|session| &session.faults) {
        *fault_summary.entry(signal.clone()).or_default() += 1;
    }
    let split = |by: fn(&Progress) -> &BTreeMap<String, f64>| {
        let mut totals = BTreeMap::new();
        for progress in &worked {
            for (name, usd) in by(progress) {
                *totals.entry(name.clone()).or_default() += usd * progress.share_of(&task.id);
            }
        }
        totals
    };
    let mut unpriced_tokens = BTreeMap::<_, u64>::new();
    for (model, count) in worked.iter().flat_map(|progress| &progress.unpriced_tokens) {
        let total = unpriced_tokens.entry(model.clone()).or_default();
        *total = total.saturating_add(*count);
    }
    let mut loop_runs = crate::loop_runs(project)?;
    loop_runs.retain(|run| worked.iter().any(|progress| progress.session_id == run.session_id));
    Ok(Export {
        loop_runs,
        unpriced_tokens,
        total_cost_usd: sessions.iter().fold(0.0, |sum, session| sum + session.cost_usd),
        total_turns: sessions.iter().map(|session| session.turns).sum(),
        cost_estimated: worked.iter().any(|progress| progress.cost_estimated),
        cost_by_model: split(|progress| &progress.cost_by_model),
        cost_by_subagent: split(|progress| &progress.cost_by_subagent),
        runecho_cost_usd: worked
            .iter()
            .fold(0.0, |sum, it| sum + it.runecho_cost_usd * it.share_of(&task.id)),
        status: task.status.name().to_owned(),
        task_id: task.id,
        title: task.title,
        scope: task.scope,
        verify: task.verify,
        unverified: task.unverified,
        sessions,
        fault_summary,
        verify_runs,
    })
}

/// Every task, with how many sessions worked on it and what they spent on it.
pub fn list(sessions: &ProjectSessions<'_>) -> Result<Vec<Summary>> {
    let project = sessions.project();
    let (mut all, ledger) = (sessions.listed()?, Ledger::read(project)?);
    let runs = VerifyResult::all(project)?;
    let verifying: HashSet<_> = runs.iter().map(|run| &run.session_id).collect();
    all.retain(|it| it.task_ids().next().is_some() || verifying.contains(&it.session_id));
    let all = sessions.with_figures(all)?;
    let by_id: HashMap<_, _> =
        all.iter().map(|progress| (&progress.session_id, progress)).collect();
    let touched = all.iter().flat_map(|progress| progress.task_ids().map(move |id| (id, progress)));
    let verified = runs.iter().filter_map(|run| Some((&run.task_id, *by_id.get(&run.session_id)?)));
    let mut worked = HashMap::<_, BTreeMap<_, _>>::new();
    for (id, progress) in touched.chain(verified) {
        worked.entry(id).or_default().insert(&progress.session_id, progress);
    }
    let summary = |task: &Task| {
        let sessions = worked.get(&task.id).cloned().unwrap_or_default();
        Summary {
            task: task.clone(),
            session_count: sessions.len(),
            total_cost: sessions.values().fold(0.0, |sum, it| sum + it.cost_of(&task.id)),
            unpriced_tokens: sessions
                .values()
                .fold(0, |sum, it| it.unpriced_total().saturating_add(sum)),
        }
    };
    Ok(ledger.tasks().into_iter().map(summary).collect())
}

/// What the logs have on one task.
struct Records {
    verify_runs: Vec<VerifyResult>,
    worked: Vec<Progress>,
    /// The faults of the sessions that `worked`, and perhaps of some others.
    faults: Vec<Fault>,
}

impl Records {
    fn of(sessions: &ProjectSessions<'_>, task_id: &str) -> Result<Self> {
        let project = sessions.project();
        let (records, quoted) = (project.records(), |id: &str| Value::from(id).to_string());
        let numbering = Numbering::read(project);
        let numbers = numbering.numbers_of(task_id);
        let spellings: Vec<_> =
            numbers.iter().flat_map(|id| [quoted(id), format!(":{id},")]).collect();
        let mut verify_runs = VerifyResult::mentioning(project, &spellings)?;
        verify_runs.retain(|run| run.task_id == task_id);

        let ids: Vec<_> =
            verify_runs.iter().map(|run| &*run.session_id).chain(numbers).map(quoted).collect();
        let mut worked = sessions.matching(&sessions.bound_to(task_id), &ids)?;
        worked.retain(|it| {
            it.task_ids().any(|id| id == task_id)
                || verify_runs.iter().any(|run| run.session_id == it.session_id)
        });

        let sessions: Vec<_> = worked.iter().map(|it| quoted(&it.session_id)).collect();
        Ok(Self { verify_runs, worked, faults: records.mentioning(layout::FAULTS, &sessions)? })
    }
}

fn entry(
    progress: &Progress,
    task_id: &str,
    runs: &[VerifyResult],
    faults: &[Fault],
) -> SessionEntry {
    let run = runs.iter().rfind(|run| run.session_id == progress.session_id);
    let drift =
        Some(&progress.scope_drift).filter(|drift| drift.drifted && drift.task_id == task_id);
    let own_faults = faults.iter().filter(|fault| fault.session_id() == Some(&progress.session_id));
    SessionEntry {
        session_id: progress.session_id.clone(),
        date: progress.date(),
        turns: progress.turns,
        cost_usd: progress.cost_of(task_id),
        unpriced_tokens: progress.unpriced_total(),
        ir_hash_start: progress.ir_hash_start.clone(),
        ir_hash_end: progress.ir_hash_end.clone(),
        drifted: drift.is_some(),
        drifted_files: drift.and_then(|drift| drift.files.clone()).unwrap_or_default(),
        faults: own_faults.map(|fault| fault.signal.clone()).collect(),
        verify_ok: run.map(|run| run.passed),
        verify_cmd: run.map(|run| run.cmd.clone()),
    }
}

#[expect(clippy::trivially_copy_pass_by_ref, reason = "serde passes a reference")]
fn is_zero(count: &u64) -> bool {
    *count == 0
}
