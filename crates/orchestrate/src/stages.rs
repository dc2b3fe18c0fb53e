//! A pipeline's stages as the steps of a run, and the envelope that records it.

use std::collections::HashMap;

use anyhow::{Context, Result, ensure};
use runecho_governor::pipeline::{Envelope, Pipeline, Scope, Stage, StageRun, Status};
use runecho_workspace::digest;

use crate::journal::{Journal, RunState};
use crate::plan::check_scope;
use crate::schedule::Run;
use crate::step::Step;
use crate::{Options, Orchestrator, Report, StepReport};

impl Orchestrator<'_> {
    /// Runs the stages of `pipeline` on `prompt`. The same pipeline and prompt resume a run that is not
    /// complete, unless it `restarts`.
    pub fn run_pipeline(
        &self,
        pipeline: &Pipeline,
        prompt: &str,
        options: Options,
        restarts: bool,
    ) -> Result<Report> {
        ensure!(!prompt.trim().is_empty(), "the prompt is empty; say what the pipeline is to do");
        self.refuse_nesting()?;
        self.waiting_in_pipeline(pipeline)?.refuse_any()?;
        let steps = (0..pipeline.stages.len()).map(|at| self.step_at(pipeline, at, prompt));
        let steps = &steps.collect::<Result<Vec<_>>>()?;
        self.launcher.check(self.workspace.project())?;

        let job =
            format!("exec-{:016x}", digest::fingerprint(format!("{}\n{prompt}", pipeline.name)));
        let journal = Journal::open(self.workspace, &job)?;
        if restarts {
            journal.update(|state| *state = RunState::default())?;
        }
        let run = Run { orchestrator: *self, journal: &journal, steps, worktrees: None, options };
        // Should this process be killed, the run is on record as abandoned.
        self.save_envelope(pipeline, &journal, &run.report(&HashMap::new()))?;
        let report = run.to_the_end()?;
        self.save_envelope(pipeline, &journal, &report)?;
        if report.complete {
            journal.remove()?;
        }
        Ok(report)
    }

    fn step_at(&self, pipeline: &Pipeline, at: usize, prompt: &str) -> Result<Step> {
        let stage @ Stage { id, description, .. } = &pipeline.stages[at];
        let scope = stage.scope.as_ref().map(Scope::globs).unwrap_or_default();
        check_scope(&scope)
            .with_context(|| format!("stage `{id}` of pipeline `{}`", pipeline.name))?;
        let ids: Vec<_> = pipeline.stages.iter().map(|stage| stage.id.clone()).collect();
        Ok(Step {
            id: id.clone(),
            task_id: None,
            job: format!(
                "{prompt}\n\nThis job has the stages {}. Yours is `{id}`. {}",
                ids.join(", "),
                description.as_deref().unwrap_or_default()
            ),
            model: stage.model,
            scope,
            verify: stage.verify_command().map(str::to_owned),
            after: ids[..at].to_vec(),
            budget_usd: self.workspace.settings().orchestrate.budget_usd.0,
            token_budget: stage.token_budget,
        })
    }

    fn save_envelope(&self, pipeline: &Pipeline, journal: &Journal, report: &Report) -> Result<()> {
        let hash = runecho_ir::stored_root_hash(self.workspace.project()).unwrap_or_default();
        let ir_hash_end = digest::abbreviate(&hash, 12).to_owned();
        let (session_id, ir_hash_start, duration_ms) = journal.update(|state| {
            (
                state.run_id.get_or_insert_with(|| self.launcher.new_session_id()).to_string(),
                state.ir_hash_start.get_or_insert_with(|| ir_hash_end.clone()).clone(),
                state.steps.values().map(|record| record.duration_ms).sum(),
            )
        })?;
        let stage_run = |step: &StepReport| StageRun {
            stage_id: step.id.clone(),
            model: step.model,
            cost_usd: step.cost_usd,
            skipped: step.sessions.is_empty(),
            verify_ok: step.verify_ok,
        };
        let sessions = report.steps.iter().flat_map(|step| &step.sessions);
        let sessions: Vec<_> = sessions.map(runecho_workspace::SessionId::as_str).collect();
        let envelope = Envelope {
            session_id,
            pipeline: pipeline.name.clone(),
            timestamp: runecho_workspace::now().to_string(),
            ir_hash_start,
            ir_hash_end,
            cost_usd: report.cost_usd,
            duration_ms,
            stages: report.steps.iter().map(stage_run).collect(),
            faults: Envelope::faults_of(self.workspace.project(), &sessions)?,
            status: if report.complete { Status::Complete } else { Status::Abandoned },
        };
        envelope.save(self.workspace.project())
    }
}
