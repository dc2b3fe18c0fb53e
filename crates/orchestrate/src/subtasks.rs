//! A plan's subtasks: in the ledger, and as the steps of a run.

use anyhow::{Context, Result, bail, ensure};
use runecho_contract::{permission, session_tasks, verify};
use runecho_task::{Change, Ledger, Numbering, Status, Subtask, Task};
use runecho_workspace::SessionId;

use crate::journal::{Journal, Phase, StepRecord};
use crate::schedule::Run;
use crate::step::Step;
use crate::worktree::Worktrees;
use crate::{Event, Options, Orchestrator, Part, Plan, Report};

impl Orchestrator<'_> {
    /// Makes the ledger's subtasks of `task` those of its approved `plan`, and returns them in its order.
    pub fn adopt(&self, task: &Task, plan: &Plan) -> Result<Vec<Task>> {
        let _only_run = self.journal_of(task)?;
        self.enter(task, plan)
    }

    /// Runs what is not done. Once all is, and `task`'s own verify command passes, so is `task`.
    pub fn run_task(&self, task: &Task, plan: &Plan, options: Options) -> Result<Report> {
        self.refuse_nesting()?;
        permission::check_unattended(self.workspace, task)?;
        let journal = &self.journal_of(task)?;
        let subtasks = self.enter(task, plan)?;
        self.check_free(task, &subtasks, journal)?;
        let steps: Vec<_> = plan
            .subtasks
            .iter()
            .zip(&subtasks)
            .map(|(part, it)| self.step(task, part, it))
            .collect();
        journal.update(|state| {
            for (step, subtask) in steps.iter().zip(&subtasks) {
                let record = state.steps.remove(&step.id).unwrap_or_default();
                state.steps.insert(step.id.clone(), reconcile(record, subtask));
            }
        })?;

        let open: Vec<_> =
            steps.iter().filter(|it| journal.record(&it.id).phase != Phase::Done).collect();
        let worktrees = Worktrees::new(self.workspace, &task.id);
        // Work that waits on a branch is taken up there, with whatever number of jobs.
        let is_isolated =
            open.iter().any(|step| options.jobs > 1 || worktrees.has_branch(&step.id));
        if is_isolated {
            worktrees.check(&open)?;
        }
        let worktrees = if is_isolated { Some(&worktrees) } else { None };
        let run = Run { orchestrator: *self, journal, steps: &steps, worktrees, options };
        let mut report = run.to_the_end()?;
        if report.complete {
            report = run.recheck()?;
        }
        if report.complete {
            report.reason = self.finish(task, run.any_session().as_ref())?;
            report.complete = report.reason.is_none();
        }
        Ok(report)
    }

    fn journal_of(&self, task: &Task) -> Result<Journal> {
        Plan::path(self.workspace.project(), task)?;
        let name = Numbering::read(self.workspace.project()).storage_name(&task.id);
        Journal::open(self.workspace, &format!("task-{name}"))
    }

    fn enter(&self, task: &Task, plan: &Plan) -> Result<Vec<Task>> {
        self.waiting_in_plan(task, plan)?.refuse_any()?;
        Ledger::update(self.workspace.project(), |ledger| {
            let is_own = |it: &&Task| it.subtask.as_ref().is_some_and(|link| link.of == task.id);
            let earlier: Vec<_> = ledger.tasks().into_iter().filter(is_own).cloned().collect();
            let mut subtasks = Vec::new();
            for part in &plan.subtasks {
                let entered = enter_part(ledger, task, part, named(&earlier, &part.id), &subtasks)?;
                subtasks.push(entered);
            }

            let waits_for = ledger.get(&task.id)?.blocked_by.clone();
            let others = waits_for.iter().filter(|id| earlier.iter().all(|it| it.id != **id));
            let blockers: Vec<_> =
                others.chain(subtasks.iter().map(|it| &it.id)).cloned().collect();
            if blockers != waits_for {
                ledger
                    .edit(&task.id, Change { blocked_by: Some(blockers), ..Change::default() })?;
            }
            let is_dropped =
                |old: &&Task| !old.is_done() && subtasks.iter().all(|it| it.id != old.id);
            for dropped in earlier.iter().filter(is_dropped) {
                ledger.edit(
                    &dropped.id,
                    Change { blocked_by: Some(Vec::new()), ..Change::default() },
                )?;
            }
            for dropped in earlier.iter().filter(is_dropped) {
                ledger.remove(&dropped.id)?;
            }
            Ok(subtasks)
        })
    }

    /// Fails if `task` waits for other work, or someone else is at one of its subtasks.
    fn check_free(&self, task: &Task, subtasks: &[Task], journal: &Journal) -> Result<()> {
        let ledger = Ledger::read(self.workspace.project())?;
        for id in &ledger.get(&task.id)?.blocked_by {
            let is_met = subtasks.iter().any(|it| it.id == *id) || ledger.get(id)?.is_done();
            ensure!(is_met, "task {} still waits for task {id}; finish that one first", task.id);
        }
        for Task { id, claimed_by, subtask, .. } in subtasks {
            let (Some(holder), Some(link)) = (claimed_by, subtask) else { continue };
            let is_ours =
                journal.record(&link.name).sessions.iter().any(|it| it.as_str() == holder);
            if !is_ours && !session_tasks::holder_has_ended(self.workspace, holder) {
                bail!(
                    "session {holder} is at work on task {id}; `ai-task update {id} pending` frees it"
                );
            }
        }
        Ok(())
    }

    fn step(&self, task: &Task, part: &Part, subtask: &Task) -> Step {
        let whole =
            format!("This is task {}, one part of task {}: {}", subtask.id, task.id, task.title);
        let job = [Some(&*part.title), part.description.as_deref(), Some(&whole)];
        Step {
            id: part.id.clone(),
            task_id: Some(subtask.id.clone()),
            job: job.into_iter().flatten().collect::<Vec<_>>().join("\n\n"),
            model: part.model,
            scope: part.scope.globs(),
            verify: Some(part.verify.clone()),
            after: part.blocked_by.clone(),
            budget_usd: part
                .budget_usd
                .unwrap_or(self.workspace.settings().orchestrate.budget_usd)
                .0,
            token_budget: None,
        }
    }

    /// Marks `task` done, or says why it is not.
    fn finish(&self, task: &Task, session: Option<&SessionId>) -> Result<Option<String>> {
        if Ledger::read(self.workspace.project())?.domain_of(task).is_some() {
            return Ok(Some(format!(
                "task {0} is in a domain, so its rungs remain: `ai-task climb {0}`",
                task.id
            )));
        }
        if let Some(command) = task.verify_command() {
            (self.observer)(&format!("task {}", task.id), Event::Verifying(command));
            let workspace = self.workspace;
            let result = self.verify(&task.id, command, session)?;
            if !result.passed {
                return Ok(Some(format!(
                    "task {} is not done: {}",
                    task.id,
                    verify::describe_failure(workspace, &result)
                )));
            }
        }
        Ledger::update(self.workspace.project(), |ledger| {
            ledger.set_status(&task.id, Status::Done, None, false)
        })?;
        Ok(None)
    }
}

/// `before` are the subtasks that come earlier in the plan. An unchanged one leaves the ledger alone.
fn enter_part(
    ledger: &mut Ledger,
    task: &Task,
    part: &Part,
    old: Option<&Task>,
    before: &[Task],
) -> Result<Task> {
    let id_of = |name: &String| {
        named(before, name).map(|it| it.id.clone()).context("the plan is out of order")
    };
    let blocked_by = part.blocked_by.iter().map(id_of).collect::<Result<Vec<_>>>()?;
    let link =
        Subtask { of: task.id.clone(), name: part.id.clone(), model: part.model.to_string() };
    let is_same = |old: &&Task| {
        (&old.title, &old.blocked_by, old.subtask.as_ref())
            == (&part.title, &blocked_by, Some(&link))
            && old.scope_globs() == part.scope.globs()
            && old.verify_command() == Some(&part.verify)
    };
    if let Some(old) = old.filter(is_same) {
        return Ok(old.clone());
    }
    let fields = Change {
        title: Some(part.title.clone()),
        blocked_by: Some(blocked_by),
        scope: Some(part.scope.globs().join(",")),
        verify: Some(part.verify.clone()),
    };
    let id = match old {
        Some(old) => ledger.edit(&old.id, fields)?.id,
        None => ledger.add(fields)?.id,
    };
    if old.is_some_and(|old| old.is_done() && old.verify_command() != Some(&part.verify)) {
        ledger.set_status(&id, Status::Pending, None, false)?;
    }
    ledger.set_subtask(&id, link)?;
    ledger.get(&id).cloned()
}

fn named<'a>(subtasks: &'a [Task], name: &str) -> Option<&'a Task> {
    subtasks.iter().find(|task| task.subtask.as_ref().is_some_and(|link| link.name == name))
}

/// The ledger may have changed since the last run, by the user's hand or by an agent's. Its word
/// that a subtask is done saves a session, but never the verify command.
fn reconcile(mut record: StepRecord, subtask: &Task) -> StepRecord {
    let has_passed =
        record.pass.as_ref().zip(subtask.verify_command()).is_some_and(|(pass, it)| pass.is_of(it));
    match (&record.phase, subtask.is_done()) {
        (Phase::Done, false) => return StepRecord::default(),
        (Phase::Done, true) if has_passed => {}
        (Phase::Done | Phase::NeedsSession, true) => record.phase = Phase::NeedsChecks,
        _ => {}
    }
    record
}
