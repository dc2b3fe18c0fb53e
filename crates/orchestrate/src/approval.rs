//! What a plan or a pipeline may not do until the user agrees. Both may come from a model or a clone.

use anyhow::{Result, bail, ensure};
use runecho_contract::{permission, trust};
use runecho_governor::pipeline::Pipeline;
use runecho_governor::route::ModelRequests;
use runecho_session::dollars;
use runecho_task::Task;
use serde::Serialize;

use crate::plan::usual_model;
use crate::{Orchestrator, Plan};

const BUDGET: &str = "budget";

#[derive(Debug, Serialize)]
pub struct Waiting {
    pub commands: Vec<String>,
    pub models: Vec<String>,
    pub budgets: Vec<String>,
}

impl Waiting {
    pub fn is_empty(&self) -> bool {
        self.commands.is_empty() && self.models.is_empty() && self.budgets.is_empty()
    }

    pub(crate) fn refuse_any(&self) -> Result<()> {
        ensure!(
            self.is_empty(),
            "nothing was run, since something still waits for approval; run this in your own terminal, and approve it there"
        );
        Ok(())
    }
}

impl Orchestrator<'_> {
    pub fn waiting_in_plan(&self, task: &Task, plan: &Plan) -> Result<Waiting> {
        let trust = self.workspace.approvals();
        let (mut models, mut budgets) = (ModelRequests::new(trust), Vec::new());
        for part in &plan.subtasks {
            let who = format!("subtask {} of task {}", part.id, task.id);
            models.limit(&who, part.model, usual_model());
            let dearer = part
                .budget_usd
                .filter(|usd| usd.0 > self.workspace.settings().orchestrate.budget_usd.0);
            budgets.extend(dearer.map(|usd| format!("{who}: {}", dollars(usd.0))));
        }
        let commands = plan.subtasks.iter().map(|part| &*part.verify).chain(task.verify_command());
        Ok(Waiting {
            commands: self.untrusted(commands)?,
            models: models.waiting,
            budgets: trust.uncovered(BUDGET, budgets)?,
        })
    }

    pub fn waiting_in_pipeline(&self, pipeline: &Pipeline) -> Result<Waiting> {
        let mut models = ModelRequests::new(self.workspace.approvals());
        pipeline.clone().within(&mut models);
        let commands =
            self.untrusted(pipeline.stages.iter().filter_map(|it| it.verify_command()))?;
        Ok(Waiting { commands, models: models.waiting, budgets: Vec::new() })
    }

    /// Approves what is `waiting`. The caller has made sure that a person asks for this.
    pub fn approve(&self, waiting: &Waiting) -> Result<()> {
        let trust = self.workspace.approvals();
        waiting.commands.iter().try_for_each(|command| trust::approve(self.workspace, command))?;
        waiting.budgets.iter().try_for_each(|budget| trust.grant(BUDGET, budget))?;
        let mut models = ModelRequests::new(trust);
        models.waiting.clone_from(&waiting.models);
        models.approve_waiting()
    }

    /// A command that the guard objects to is an error, since no approval would let it run.
    fn untrusted<'c>(&self, commands: impl Iterator<Item = &'c str>) -> Result<Vec<String>> {
        let mut untrusted: Vec<String> = Vec::new();
        for command in commands {
            if let Some(finding) = permission::objection_to(self.workspace, command)? {
                bail!("a verify command cannot run unattended; change it. {}", finding.message());
            }
            let is_listed = untrusted.iter().any(|it| it == command);
            if !is_listed
                && !trust::untrusted_among(self.workspace, vec![command.into()])?.is_empty()
            {
                untrusted.push(command.to_owned());
            }
        }
        Ok(untrusted)
    }
}
