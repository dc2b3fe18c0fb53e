//! The session's line in `progress.jsonl`: its tasks, their scope and proof, and what each cost.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use runecho_check::affected_tasks;
use runecho_contract::{Checked, private_work, session_changes, session_tasks, verify};
use runecho_provenance::{Progress, ScopeDrift};
use runecho_session::facts::Facts;
use runecho_session::spend::SpendLedger;
use runecho_session::{Cost, LastTestRun, handoff};
use runecho_task::{Task, VerifyResult};
use runecho_workspace::digest::abbreviate;
use runecho_workspace::{Fault, Signal, Workspace};

use crate::closing::Closing;
use crate::closing::stages::Problems;

impl Closing<'_> {
    /// Saves the record before the verify command, which may take long, and again after it.
    pub(crate) fn record(
        &self,
        facts: &Facts,
        cost: &Cost,
        ledger: Option<&SpendLedger<'_>>,
        own_cost_usd: f64,
        last_test_run: Option<LastTestRun>,
        problems: &mut Problems,
    ) -> Result<Progress> {
        let workspace = self.workspace;
        // Earlier runs for this session count too, since it may have been resumed or cut off.
        let docs_usd = problems.note(runecho_document::cost_usd(workspace)).unwrap_or(0.0);
        let extraction_usd =
            problems.note(runecho_decision::extraction_cost_usd(workspace)).unwrap_or(0.0);
        let mut progress = self.figures(facts, cost, own_cost_usd + docs_usd + extraction_usd)?;
        if let Some(ledger) = ledger {
            problems.note(progress.take_figures_from(ledger));
        }
        let task = problems.note(session_tasks::current_task(workspace)).flatten();
        let mut changed =
            problems.note(session_changes::changed_files(workspace, facts)).unwrap_or_default();
        // An earlier session's end may have updated the docs while this one ran.
        let generated = runecho_document::own_writes(workspace);
        changed.retain(|path| !generated.contains(path));
        problems.note(
            affected_tasks::flag_affected(workspace, &changed)
                .context("other tasks were not checked for drift"),
        );
        problems.note(session_changes::note_changed(workspace, &changed));
        progress.files_changed = changed.len();
        progress.last_test_run = last_test_run;
        if let Some(task) = task {
            let outside = problems
                .note(session_tasks::outside_scope(workspace, &task, &changed))
                .unwrap_or_default();
            if !outside.is_empty() {
                problems.note(self.raise(Signal::ScopeDrift, outside.len(), &outside.join(", ")));
            }
            progress.scope_drift = ScopeDrift {
                drifted: !outside.is_empty(),
                files: Some(outside),
                task_scope: task.scope.clone().unwrap_or_default(),
                task_id: task.id.clone(),
            };
            progress.save(self.workspace.project())?;
            problems.note(
                self.verify(workspace, &task, &mut progress).context("the task was not verified"),
            );
        }
        problems.note(
            self.score_routes(facts, cost, &mut progress).context("the routes were not scored"),
        );
        progress.save(self.workspace.project()).map(|()| progress)
    }

    fn figures(&self, facts: &Facts, cost: &Cost, runecho_cost_usd: f64) -> Result<Progress> {
        let (id, bindings) =
            (self.workspace.session_id().as_str(), session_tasks::bindings(self.workspace)?);
        let [hash_at_start, hash_now] = self.index_hashes();
        let mut cost_by_subagent = BTreeMap::new();
        for agent in &cost.by_subagent {
            *cost_by_subagent
                .entry(agent.agent_type.clone().unwrap_or_else(|| "agent".to_owned()))
                .or_default() += agent.cost_usd;
        }

        let project = self.workspace.project();
        let is_private = private_work::is_private_work(self.workspace);
        let handoff_path = if is_private {
            project.records().path(&handoff::private_name(self.workspace.session_id()))
        } else if self.workspace.is_orchestrated() {
            project.records().path(&handoff::archive_name(self.workspace.session_id()))
        } else {
            project.ai_dir().path(&handoff::archive_name(self.workspace.session_id()))
        };
        let ended_at = if self.was_cut_off { self.ended_at } else { runecho_workspace::now() };
        Ok(Progress {
            session_id: id.to_owned(),
            timestamp: format!("{ended_at:.0}"),
            turns: facts.turns,
            cost_usd: cost.total_cost_usd,
            ir_hash_start: abbreviate(&hash_at_start, 12).to_owned(),
            ir_hash_end: abbreviate(&hash_now, 8).to_owned(),
            tasks_touched: Some(bindings.task_ids().into_iter().map(str::to_owned).collect()),
            task_uids: bindings.task_uids(),
            handoff_path: handoff_path.display().to_string(),
            is_private,
            status: "clean".to_owned(),
            cost_estimated: cost.estimated,
            cost_by_model: cost.by_model.iter().map(|it| (it.model.clone(), it.cost_usd)).collect(),
            usage_by_model: cost.by_model.iter().map(|it| (it.model.clone(), it.usage)).collect(),
            cost_by_subagent,
            runecho_cost_usd,
            ..Progress::default()
        })
    }

    fn verify(&self, workspace: &Workspace, task: &Task, progress: &mut Progress) -> Result<()> {
        let is_due = self.workspace.settings().verify.at_session_end && progress.files_changed > 0;
        let own_run =
            |run: &VerifyResult| run.task_id == task.id && run.session_id == progress.session_id;
        let run = match verify::verify_unattended(workspace, task, is_due)? {
            Checked::Ran(run) => Some(*run),
            Checked::NotDue => {
                VerifyResult::recent(self.workspace.project())?.into_iter().rfind(own_run)
            }
            Checked::AwaitsHostRun(_) => {
                progress.verify_skipped = Some(format!(
                    "task {} was not verified, since the host had not run its command on the final work",
                    task.id
                ));
                None
            }
            Checked::Skipped(why) => {
                progress.verify_skipped = Some(why);
                None
            }
        };
        let Some(run) = run else { return Ok(()) };
        (progress.verify_passed, progress.verify_cmd) = (Some(run.passed), Some(run.cmd));
        if run.passed {
            Ok(())
        } else {
            self.raise(Signal::VerifyFail, 1, &format!("task {} verify failed", task.id))
        }
    }

    fn raise(&self, signal: Signal, value: usize, context: &str) -> Result<()> {
        self.workspace.project().log_fault_once(&Fault::new(
            signal,
            self.workspace.session_id().as_str(),
            value as u64,
            context,
        ))
    }
}
