//! The end of a turn: checkpoint, judge any declaration, and re-feed the agent or end the run.

use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use runecho_exec::Deadline;
use runecho_provenance::{Ending, LoopRun};
use runecho_workspace::state::Approvals;
use serde_json::json;

use crate::checkpoint::Occasion;
use crate::commands::AwaitedRuns;
use crate::evidence::CERTIFICATE;
use crate::grammar::{ARCHIVE, JournalEntry, Kind, Severity};
use crate::memory::Memory;
use crate::pace::{Next, Turn};
use crate::prompt::{self, Feedback};
use crate::refusals::{self, Case};
use crate::run::Run;
use crate::{Auditor, Checkpoint, LiveRun, Refusal};

/// [`Auditor::end_turn`] answers within this: the longest verify, and a little for git.
pub const TURN_TIME_LIMIT: Duration = Duration::from_secs(1790);
const COMMANDS_TIME_LIMIT: Duration = Duration::from_secs(1775);

#[derive(Debug)]
pub enum TurnEnd {
    /// The session has no run.
    Nothing,
    Refeed {
        prompt: String,
        /// Lines for the user.
        notices: Vec<String>,
    },
    Ended(Box<LoopRun>, Vec<String>),
}

impl Auditor<'_> {
    /// Answers the end of a turn, at `now`, whose last words were `reply`.
    pub fn end_turn(&self, reply: &str, now: Timestamp) -> Result<TurnEnd> {
        let deadline = Deadline::after(COMMANDS_TIME_LIMIT);
        let _lock = self.slot.lock_work()?;
        let Some(run) = self.own()? else {
            return self
                .workspace
                .session()
                .map_or(Ok(()), |it| self.slot.forget(it))
                .map(|()| TurnEnd::Nothing);
        };
        match self.judge_turn(run.clone(), reply, now, deadline) {
            Err(_) if !self.slot.holds(&run) => Ok(TurnEnd::Nothing),
            Err(error) if error.is::<AwaitedRuns>() => Ok(TurnEnd::Refeed {
                prompt: format!("{error}\nThen end your turn again, with the same last words."),
                notices: Vec::new(),
            }),
            answer => answer,
        }
    }

    /// The host is starting the evaluator. Counting it here keeps a verdict from being thrown away.
    pub fn note_evaluator(&self) -> Result<()> {
        let Some(_lock) = self.slot.try_lock_work()? else { return Ok(()) };
        let Some(mut run) = self.own()? else { return Ok(()) };
        run.evaluations.started += 1;
        run.evaluations.last_in = Some(run.iteration);
        run.evaluations.last_at.clone_from(&run.checkpoint);
        run.evaluations.is_awaited = true;
        run.count_evaluations(run.evaluations.started);
        self.slot.save(&run)
    }

    /// Returns where this session's run stands and what to do, for an agent that has lost its context.
    pub fn reminder(&self, now: Timestamp) -> Result<Option<String>> {
        Ok(self.own()?.map(|run| {
            prompt::reminder(&run, &LiveRun::of(&self.slot, &run, &self.folder.memory(&run), now))
        }))
    }

    fn judge_turn(
        &self,
        mut run: Run,
        reply: &str,
        now: Timestamp,
        deadline: Deadline,
    ) -> Result<TurnEnd> {
        // The verdict of an evaluator in the background can still be on its way to the agent.
        if std::mem::take(&mut run.evaluations.is_awaited)
            && self.folder.memory(&run).journal.of_iteration(run.iteration).is_none()
        {
            self.slot.save(&run)?;
            return Ok(TurnEnd::Refeed {
                prompt: prompt::record_verdict(&run),
                notices: Vec::new(),
            });
        }
        let has_declared =
            reply.trim_end().trim_end_matches(['`', '*', '.', '\n']).ends_with(run.promise());
        let occasion = if has_declared { Occasion::Declaration } else { Occasion::TurnEnd };
        let checkpoint = self.take_checkpoint(&mut run, occasion, deadline)?;

        let memory = self.folder.memory(&run);
        run.observe(self.folder, &memory);
        if !run.has_audited && memory.journal.primary().any(|entry| entry.kind == Kind::Audit) {
            run.has_audited = memory.plan.stated_command().is_some();
            run.pinned = memory.plan.stated_command().map(str::to_owned).or(run.pinned);
        }
        let mut evidence = self.evidence(&run, &memory)?;
        evidence.verify_failure.clone_from(&checkpoint.verify_failure);
        if has_declared && !run.is_hunt {
            evidence.packages = self.packages(deadline);
        }
        let case = Case { run: &run, memory: &memory, evidence: &evidence };
        let refusals = if has_declared { refusals::all(case) } else { Vec::new() };
        let is_ratchet = case.is_ratchet();
        let flags = if has_declared { Vec::new() } else { refusals::early_warnings(case) };
        let mut notes = self.irregularities(&mut run, &memory, reply, has_declared);

        let turn = observe(&run, &memory, &checkpoint, !refusals.is_empty(), now);
        let next = match run.pace.forfeit(&turn) {
            Some((ending, why)) => Next::End(ending, why),
            None if has_declared && refusals.is_empty() => {
                self.accept(&run, &memory, is_ratchet)?
            }
            None => run.pace.advance(&turn),
        };
        self.log_turn(
            &run,
            &turn,
            &checkpoint,
            if has_declared { Some(&refusals) } else { None },
            &next,
        )?;

        let mut notices = evidence.packages.warnings;
        notices.extend(checkpoint.commit_failure.clone());
        notices.extend(checkpoint.patch.iter().map(|patch| {
            format!(
                "iteration {} broke the verify command and was reverted; the work is in {patch}",
                run.iteration
            )
        }));
        match next {
            Next::End(ending, why) => {
                return self.conclude(&run, (ending, &why), &refusals, notices, now, deadline);
            }
            Next::LastWord => {}
            Next::Iterate(advice) => {
                notes.extend(advice.into_iter().map(str::to_owned));
                run.iteration += 1;
                run.listed = memory.task_ids();
                self.folder.rotate(&mut run)?;
                run.archive_bytes = self.folder.size(ARCHIVE);
            }
        }
        self.slot.save(&run)?;
        let live = LiveRun::of(&self.slot, &run, &memory, now);
        let is_planned = run.is_hunt || !memory.plan.rows().is_empty();
        let is_closing = is_planned && !turn.has_work() && !has_declared && flags.is_empty();
        let feedback = Feedback {
            checkpoint: &checkpoint,
            refusals: &refusals,
            flags: &flags,
            notes: &notes,
            is_closing,
        };
        Ok(TurnEnd::Refeed { prompt: prompt::next(&run, &live, &feedback), notices })
    }

    /// Remembers the certificate where no repository can, for the ratchet.
    fn accept(&self, run: &Run, memory: &Memory, is_ratchet: bool) -> Result<Next> {
        if run.is_hunt {
            return Ok(Next::End(Ending::Hunted, "an audit found no High".to_owned()));
        }
        if let Some(certificate) = memory.backlog.certificates(false).last()
            && self.repo.is_some()
        {
            Approvals::new(self.slot.state, self.workspace.project())
                .grant(CERTIFICATE, &certificate.commit)?;
        }
        let why = if is_ratchet {
            "by the ratchet, since the product is as it was when it last converged"
        } else {
            "the declaration passed every check"
        };
        Ok(Next::End(Ending::Converged, why.to_owned()))
    }

    fn conclude(
        &self,
        run: &Run,
        ending: (Ending, &str),
        refusals: &[Refusal],
        mut notices: Vec<String>,
        now: Timestamp,
        deadline: Deadline,
    ) -> Result<TurnEnd> {
        // The last metric and the last entry's checkpoint would leave the tree dirty.
        if let Some(repo) = self.repo
            && run.pace.has_committed()
            && self.slot.holds(run)
        {
            let message = format!("runecho: run {} {}", run.id, ending.0);
            let failure = repo.until(deadline).commit(&message, self.commit_hooks(run)).err();
            notices.extend(failure.map(|error| {
                format!(
                    "the run's last records are not committed: {}",
                    runecho_privacy::excerpt(&format!("{error:#}"), 300)
                )
            }));
        }
        let refusals = refusals.iter().take(20).map(Refusal::to_string).collect();
        Ok(TurnEnd::Ended(Box::new(self.end(run, ending, refusals, now, deadline)?), notices))
    }

    fn irregularities(
        &self,
        run: &mut Run,
        memory: &Memory,
        reply: &str,
        has_declared: bool,
    ) -> Vec<String> {
        let iteration = run.iteration;
        let mut notes = Vec::from_iter(
            match memory.journal.primary().filter(|it| it.iteration == iteration).count() {
                0 => Some(format!("Iteration {iteration} has no journal entry.")),
                1 => None,
                count => Some(format!(
                    "Iteration {iteration} has {count} journal entries, and should have one."
                )),
            },
        );
        if self.folder.size(ARCHIVE) < run.archive_bytes {
            notes.push(format!("{ARCHIVE} has shrunk. It is append-only; restore it from git."));
        }
        if !has_declared && reply.contains("<promise>RUNECHO") {
            notes.push(format!(
                "That was no declaration, which ends the reply with exactly {}",
                run.promise()
            ));
        }
        if let Some(limit) = run.ceilings.growth_tokens
            && self
                .spending(run, Deadline::NEVER)
                .is_ok_and(|it| it.context_tokens.saturating_sub(run.start_tokens) > limit)
        {
            run.ceilings.growth_tokens = None;
            notes.push(format!(
                "The context has grown by over {limit} tokens. Put what later iterations need into the \
                 files, and leave wide reading to subagents."
            ));
        }
        notes
    }

    fn log_turn(
        &self,
        run: &Run,
        turn: &Turn,
        checkpoint: &Checkpoint,
        refusals: Option<&Vec<Refusal>>,
        next: &Next,
    ) -> Result<()> {
        let ending = if let Next::End(ending, _) = next { Some(*ending) } else { None };
        let is_accepted = matches!(ending, Some(Ending::Converged | Ending::Hunted));
        let mut rules: Vec<_> =
            refusals.into_iter().flatten().map(|refusal| refusal.rule).collect();
        rules.dedup();
        let record = json!({
            "ts": turn.now,
            "run_id": run.id,
            "iteration": run.iteration,
            "budget": run.pace.budget(),
            "type": turn.entry.as_ref().map(|(kind, _)| kind.to_string()),
            "status": turn.entry.as_ref().map(|(_, status)| status.to_string()),
            "checkpoint": checkpoint.commit,
            "verify": checkpoint.verify,
            "reverted": checkpoint.patch.is_some(),
            "unswept": turn.unswept,
            "strikes": run.pace.strikes,
            "declaration": refusals.map(|_| if is_accepted { "accepted" } else { "refused" }),
            "refused_by": rules,
            "ending": ending,
        });
        self.folder.log_metric(run, &record)
    }
}

fn observe(
    run: &Run,
    memory: &Memory,
    checkpoint: &Checkpoint,
    was_refused: bool,
    now: Timestamp,
) -> Turn {
    let (backlog, entry) = (&memory.backlog, memory.journal.of_iteration(run.iteration));
    Turn {
        iteration: run.iteration,
        now,
        elapsed_seconds: run.elapsed_seconds(now),
        ceilings: run.ceilings,
        is_hunt: run.is_hunt,
        entry: entry.map(|entry| (entry.kind.clone(), entry.status)),
        verdict: if run.is_hunt { None } else { entry.and_then(JournalEntry::verdict) },
        marks: memory.marks(checkpoint.product.clone()),
        has_open_high: backlog.has_open(Severity::High),
        has_open_medium: backlog.has_open(Severity::Medium),
        has_blocked: backlog.serious().any(|task| task.is_blocked),
        has_new_task: !memory.task_ids().is_subset(&run.listed),
        unswept: if run.is_hunt { 0 } else { memory.plan.unswept() },
        has_clean_audit: memory.journal.has_clean_audit(run.is_hunt),
        has_evaluation_left: run.is_hunt || run.has_evaluation_left(),
        was_refused,
        lost_commit: checkpoint.commit_failure.is_some(),
    }
}
