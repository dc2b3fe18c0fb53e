//! Starts each step once those before it are done.

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc;
use std::thread;

use anyhow::{Result, ensure};

use crate::attempts::{self, Setback};
use crate::journal::{Journal, Phase, StepRecord};
use crate::step::Step;
use crate::worktree::Worktrees;
use crate::{Event, Options, Orchestrator, Outcome, Report, StepReport};

#[derive(Clone, Copy)]
pub(crate) struct Run<'a> {
    pub(crate) orchestrator: Orchestrator<'a>,
    pub(crate) journal: &'a Journal,
    pub(crate) steps: &'a [Step],
    /// The steps' worktrees. Without them, steps work in the user's checkout.
    pub(crate) worktrees: Option<&'a Worktrees<'a>>,
    pub(crate) options: Options,
}

impl Run<'_> {
    pub(crate) fn to_the_end(self) -> Result<Report> {
        let Orchestrator { workspace, launcher, observer } = self.orchestrator;
        let project = workspace.project();
        let mut left: Vec<_> = self.steps.iter().filter(|step| !self.is_done(&step.id)).collect();
        if !left.is_empty() {
            launcher.check(project)?;
        }
        ensure!(
            project.is_in_git() || left.iter().all(|step| step.scope.is_empty()),
            "a scope is checked with git, and {} is in no repository; run `git init`",
            project.root().display()
        );

        if self.options.accepts_strays {
            self.journal
                .update(|state| state.steps.values_mut().for_each(StepRecord::accept_strays))?;
        }
        left.iter().try_for_each(|step| attempts::recover(self, step))?;

        let (sender, results) = mpsc::channel();
        let (mut failures, mut running, mut is_halted) = (HashMap::new(), 0, false);
        thread::scope(|scope| {
            loop {
                while !is_halted
                    && running < self.options.jobs
                    && let Some(at) = left.iter().position(|step| self.blockers(step).is_empty())
                {
                    let (step, sender) = (left.remove(at), sender.clone());
                    running += 1;
                    scope.spawn(move || {
                        let result =
                            catch_unwind(AssertUnwindSafe(|| attempts::carry_out(self, step)));
                        let crashed = |_| Err(Setback::Halt("RunEcho crashed".to_owned()));
                        drop(sender.send((step, result.unwrap_or_else(crashed))));
                    });
                }
                let Some((step, result)) = (running > 0).then(|| results.recv().ok()).flatten()
                else {
                    break;
                };
                running -= 1;
                if let Err(setback) = result {
                    is_halted |= matches!(setback, Setback::Halt(_));
                    failures.insert(&step.id, setback.reason().to_owned());
                }
                observer(&step.id, Event::Ended(&self.report_on(step, failures.get(&step.id))));
            }
        });
        Ok(self.report(&failures))
    }

    /// `failures` has the reasons of this run, by step.
    pub(crate) fn report(self, failures: &HashMap<&String, String>) -> Report {
        let steps: Vec<_> =
            self.steps.iter().map(|it| self.report_on(it, failures.get(&it.id))).collect();
        Report {
            complete: steps.iter().all(|step| step.outcome == Outcome::Done),
            cost_usd: steps.iter().fold(0.0, |sum, step| sum + step.cost_usd),
            steps,
            reason: None,
        }
    }

    pub(crate) fn report_on(self, step: &Step, failure: Option<&String>) -> StepReport {
        let (record, blockers) = (self.journal.record(&step.id), self.blockers(step));
        let (outcome, reason) = match failure {
            Some(reason) => (Outcome::Failed, Some(reason.clone())),
            None if record.phase == Phase::Done => (Outcome::Done, None),
            None if blockers.is_empty() => (Outcome::NotStarted, None),
            None => (Outcome::Blocked, Some(format!("it waits for {}", blockers.join(", ")))),
        };
        StepReport {
            id: step.id.clone(),
            task_id: step.task_id.clone(),
            model: step.model,
            outcome,
            reason,
            verify_ok: record.verify_ok,
            cost_usd: record.cost_usd,
            sessions: record.sessions,
            reply: record.reply,
            kept: record.kept,
        }
    }

    fn blockers(self, step: &Step) -> Vec<&str> {
        step.after.iter().map(String::as_str).filter(|id| !self.is_done(id)).collect()
    }

    fn is_done(self, id: &str) -> bool {
        self.journal.record(id).phase == Phase::Done
    }
}
