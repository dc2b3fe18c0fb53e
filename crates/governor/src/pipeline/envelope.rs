//! `.ai/executions.jsonl`: for each session that ran a pipeline, which stages ran and what they cost.

use anyhow::Result;
use runecho_model::Tier;
use runecho_session::Cost;
use runecho_workspace::{Project, layout};
use serde::Serialize;

use crate::pipeline::Pipeline;
use crate::route::Spawn;

#[derive(Debug, Serialize)]
pub struct Envelope {
    pub session_id: String,
    pub pipeline: String,
    pub timestamp: String,
    pub ir_hash_start: String,
    pub ir_hash_end: String,
    /// The whole session's.
    pub cost_usd: f64,
    pub duration_ms: u64,
    pub stages: Vec<StageRun>,
    pub faults: Vec<String>,
    pub status: Status,
}

#[derive(Debug, Serialize)]
pub struct StageRun {
    pub stage_id: String,
    /// The one that it ran on or, if it was skipped, would have.
    pub model: Tier,
    pub cost_usd: f64,
    pub skipped: bool,
    pub verify_ok: Option<bool>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Complete,
    Abandoned,
}

impl Envelope {
    /// A stage has run if a subagent that was started for it used the API. The index hashes and
    /// the duration are left for the caller.
    pub fn of(
        project: &Project,
        session_id: &str,
        pipeline: &Pipeline,
        spawns: &[Spawn],
        cost: &Cost,
    ) -> Result<Self> {
        let run = |stage: &crate::pipeline::Stage| {
            let own = spawns.iter().filter(|spawn| spawn.stage.as_ref() == Some(&stage.id));
            let agents: Vec<_> =
                own.filter_map(|spawn| Some((spawn, cost.subagent_of(&spawn.call_id)?))).collect();
            StageRun {
                stage_id: stage.id.clone(),
                model: agents.last().and_then(|(spawn, _)| spawn.model).unwrap_or(stage.model),
                cost_usd: agents.iter().fold(0.0, |sum, (_, agent)| sum + agent.cost_usd),
                skipped: agents.is_empty(),
                verify_ok: None,
            }
        };
        let stages: Vec<_> = pipeline.stages.iter().map(run).collect();
        Ok(Self {
            session_id: session_id.to_owned(),
            pipeline: pipeline.name.clone(),
            timestamp: runecho_workspace::now().to_string(),
            ir_hash_start: String::new(),
            ir_hash_end: String::new(),
            cost_usd: cost.total_cost_usd,
            duration_ms: 0,
            status: if stages.last().is_some_and(|last| last.skipped) {
                Status::Abandoned
            } else {
                Status::Complete
            },
            stages,
            faults: Self::faults_of(project, &[session_id])?,
        })
    }

    /// The signals that were raised in any of `sessions`, each once.
    pub fn faults_of(project: &Project, sessions: &[&str]) -> Result<Vec<String>> {
        let mut signals = Vec::new();
        for fault in project.recent_faults()? {
            let is_own = fault.session_id().is_some_and(|id| sessions.contains(&id));
            if is_own && !signals.contains(&fault.signal) {
                signals.push(fault.signal);
            }
        }
        Ok(signals)
    }

    pub fn save(&self, project: &Project) -> Result<()> {
        project.records().replace_record(layout::EXECUTIONS, &self.session_id, self)
    }
}
