//! One step: a session, then its scope, its verify command and its merge, as often as allowed.

use std::time::Instant;

use anyhow::{Context, Error, Result};
use runecho_contract::verify;
use runecho_privacy::{clip, excerpt, redact};
use runecho_session::headless::{Assignment, Ending, Finished, Limits, budgeted_tokens};
use runecho_session::{Cost, dollars};
use runecho_snapshot::contents;
use runecho_task::{Change, Ledger, Status};
use runecho_workflow::{Proof, tasks};
use runecho_workspace::glob::PathSet;
use runecho_workspace::regenerated;

use crate::journal::{Pass, Phase, StepRecord, Used};
use crate::schedule::Run;
use crate::step::Step;
use crate::worktree::{Hooks, Worktree};
use crate::{Event, Orchestrator};

const MAX_REPLY_BYTES: usize = 32 << 10;
const MAX_NAMED_FILES: usize = 10;

/// Why a step is not done, and what follows from that.
#[derive(Debug)]
pub(crate) enum Setback {
    /// Another session may put it right.
    Retry(String),
    /// Only the user can put it right. Steps that do not depend on this one go on.
    Fail(String),
    /// No further step starts.
    Halt(String),
}

impl Setback {
    pub(crate) fn reason(&self) -> &str {
        let (Self::Retry(reason) | Self::Fail(reason) | Self::Halt(reason)) = self;
        reason
    }
}

impl From<Error> for Setback {
    fn from(error: Error) -> Self {
        Self::Halt(format!("{error:#}"))
    }
}

struct Attempts<'a> {
    run: Run<'a>,
    /// The orchestrator, with the step's worktree as its project if it has one.
    here: Orchestrator<'a>,
    worktree: Option<&'a Worktree<'a>>,
    step: &'a Step,
    scope: PathSet,
    record: StepRecord,
    /// What the host refused in the last session, and how to permit it.
    refusal: Option<String>,
    has_changed_files: bool,
}

pub(crate) fn carry_out(run: Run<'_>, step: &Step) -> Result<(), Setback> {
    let worktree = run.worktrees.map(|all| all.open(&step.id, run.hooks())).transpose()?;
    let mut attempts = Attempts::new(run, step, worktree.as_ref())?;
    let result = attempts.until_done();
    attempts.conclude(result.is_ok())?;
    result
}

/// Accounts for a session that was cut off with its run, which is no failed attempt. This comes
/// before any step starts, whose changes would be taken for that session's.
pub(crate) fn recover(run: Run<'_>, step: &Step) -> Result<()> {
    let record = run.journal.record(&step.id);
    let (Phase::InSession { snapshot }, Some(session)) = (&record.phase, record.sessions.last())
    else {
        return Ok(());
    };
    let worktrees = run.worktrees.filter(|all| all.has_branch(&step.id));
    let worktree = worktrees.map(|all| all.open(&step.id, run.hooks())).transpose()?;
    let mut attempts = Attempts::new(run, step, worktree.as_ref())?;
    if snapshot.as_ref().is_some_and(|it| !contents::exists(attempts.here.workspace.project(), it))
    {
        let warning =
            "git has pruned what its interrupted session began with, so look over its changes";
        attempts.tell(Event::Warning(warning));
        attempts.record.phase = Phase::InSession { snapshot: None };
    }
    let Cost { total_cost_usd, usage, .. } =
        attempts.here.close_session(session)?.unwrap_or_default();
    attempts.record.setback.get_or_insert_with(|| "it was interrupted".to_owned());
    attempts.end_session(total_cost_usd, budgeted_tokens(usage))?;
    attempts.save()
}

impl<'a> Attempts<'a> {
    fn new(run: Run<'a>, step: &'a Step, worktree: Option<&'a Worktree<'a>>) -> Result<Self> {
        let workspace = worktree.map_or(run.orchestrator.workspace, |it| &it.workspace);
        Ok(Self {
            run,
            here: Orchestrator { workspace, ..run.orchestrator },
            worktree,
            step,
            scope: PathSet::new(&step.scope)?,
            record: run.journal.record(&step.id),
            refusal: None,
            has_changed_files: false,
        })
    }

    fn until_done(&mut self) -> Result<(), Setback> {
        let mut needs_session = self.record.phase != Phase::NeedsChecks;
        loop {
            let worked = if needs_session { self.work() } else { Ok(()) };
            let why = match worked.and_then(|()| self.check()) {
                Err(Setback::Retry(why)) => why,
                settled => return settled,
            };
            self.record.setback = Some(why.clone());
            // With the same permissions and nothing changed, the next would go the same way.
            let is_futile = self.refusal.is_some() && !self.has_changed_files;
            if is_futile
                || self.record.used.attempts > self.here.workspace.settings().orchestrate.retries
            {
                let reasons: Vec<_> = [why].into_iter().chain(self.refusal.take()).collect();
                return Err(Setback::Fail(reasons.join("\n")));
            }
            self.tell(Event::Retrying(&why));
            needs_session = true;
        }
    }

    fn work(&mut self) -> Result<(), Setback> {
        self.check_scope()?;
        let (here, step, limits) = (self.here, self.step, self.limits()?);
        let session = &here.launcher.new_session_id();
        if let Some(worktree) = self.worktree {
            self.take_back_settings()?;
            worktree.lend_settings()?;
        } else {
            self.run.journal.update(|it| it.steps.values_mut().for_each(StepRecord::doubt_pass))?;
        }
        let snapshot = here.snapshot(self.record.sessions.last())?;
        self.record.phase = Phase::InSession { snapshot };
        self.record.sessions.push(session.clone());
        self.save()?;
        if let Some(id) = &step.task_id {
            let in_session = here.workspace.clone().with_session(Some(session.clone()));
            tasks::set_status(&in_session, id, Status::InProgress, Proof::Required, &|_| {
                anyhow::bail!("nobody is here to ask")
            })?;
        }

        self.tell(Event::Started { model: step.model, attempt: self.record.used.attempts + 1 });
        let replies: Vec<_> =
            step.after.iter().map(|id| self.run.journal.record(id).reply).collect();
        let assignment = Assignment {
            session,
            folder: here.workspace.project().root(),
            model: step.model,
            instructions: &step.instructions(),
            prompt: &step.prompt(&replies, self.record.setback.as_deref()),
            is_read_only: false,
            limits,
        };
        let started = Instant::now();
        let finished = here.run_session(&step.id, &assignment, &step.scope)?;
        self.record.duration_ms += u64::try_from(started.elapsed().as_millis()).unwrap_or(0);
        self.record.used.attempts += 1;
        self.record.reply = clip(&redact(&finished.reply), MAX_REPLY_BYTES).into_owned();
        self.end_session(finished.cost_usd, finished.tokens)?;
        let verdict = self.judge(&finished);
        if verdict.is_ok() {
            self.record.phase = Phase::NeedsChecks;
        }
        self.save()?;
        verdict
    }

    /// What is left of the step's budgets.
    fn limits(&self) -> Result<Limits, Setback> {
        let Used { usd, tokens, .. } = self.record.used;
        let usd = self.step.budget_usd - usd;
        let tokens = self.step.token_budget.map(|budget| budget.saturating_sub(tokens));
        match tokens {
            _ if usd <= 0.0 => Err(self.out_of_money()),
            Some(0) => Err(self.out_of_tokens()),
            _ => Ok(Limits { usd, tokens, time: self.here.time_limit() }),
        }
    }

    /// Books the session, and notes what it has changed outside the scope.
    fn end_session(&mut self, usd: f64, tokens: u64) -> Result<()> {
        // Outside git nothing is known, and nothing is held against it.
        self.has_changed_files = true;
        if let Phase::InSession { snapshot: Some(before) } = &self.record.phase
            && let Some(now) = self.here.snapshot(self.record.sessions.last())?
        {
            let changed = contents::changed(self.here.workspace.project(), before, &now)?;
            self.has_changed_files = !changed.is_empty();
            for path in changed {
                if !self.permits(&path) {
                    self.record.strays.entry(path).or_insert_with(|| before.clone());
                }
            }
        }
        self.record.phase = Phase::NeedsSession;
        self.record.cost_usd += usd;
        self.record.used.usd += usd;
        self.record.used.tokens += tokens;
        self.take_back_settings()
    }

    fn take_back_settings(&mut self) -> Result<()> {
        let Some(worktree) = self.worktree else { return Ok(()) };
        self.keep(worktree, &worktree.take_back_settings()?)
    }

    /// Moves files that will not be merged out of the worktree, and says where they are.
    fn keep(&mut self, worktree: &Worktree<'_>, paths: &[String]) -> Result<()> {
        if paths.is_empty() {
            return Ok(());
        }
        let folder = worktree.set_aside(paths)?;
        let news = format!("not merged, but kept in {}: {}", folder.display(), list(paths));
        self.tell(Event::Warning(&news));
        self.record.kept.push(folder);
        self.record.doubt_pass();
        Ok(())
    }

    /// Whether the session got to do its work. A verify command may pass even if it did not.
    fn judge(&mut self, Finished { ending, refused, .. }: &Finished) -> Result<(), Setback> {
        self.refusal = refused.first().map(|first| {
            let call = excerpt(&format!("{} {}", first.tool, first.subject), 200);
            let more = if refused.len() > 1 { " and more" } else { "" };
            format!(
                "the host refused `{call}`{more}; {}",
                self.here.launcher.how_to_permit(refused)
            )
        });
        if let Some(refusal) = &self.refusal {
            match self.has_changed_files {
                false if refused.iter().any(|it| it.is_edit) => {
                    return Err(Setback::Halt(refusal.clone()));
                }
                false if self.step.task_id.is_some() => return Err(Setback::Fail(refusal.clone())),
                _ => self.tell(Event::Warning(refusal)),
            }
        }
        match ending {
            Ending::Completed => Ok(()),
            Ending::OutOfMoney => Err(self.out_of_money()),
            Ending::OutOfTokens => Err(self.out_of_tokens()),
            Ending::OutOfTime => Err(Setback::Retry(format!(
                "its session was stopped after {} min (the setting `orchestrate.timeout_minutes`)",
                self.here.workspace.settings().orchestrate.timeout_minutes
            ))),
            Ending::Broken(why) => Err(Setback::Halt(format!("the host stopped: {why}"))),
        }
    }

    fn check(&mut self) -> Result<(), Setback> {
        self.check_scope()?;
        let Some(worktree) = self.worktree else { return self.verify() };
        let title = self.step.job.lines().next().unwrap_or_default();
        let hooks = Hooks::unless_confined(self.here.is_confined(self.record.sessions.last()));
        worktree.commit(title, hooks, |path| self.permits(path))?;
        self.verify()?;
        // Two changes that pass apart can fail together, so what is merged has been verified whole.
        let _turn = worktree.wait_for_turn();
        if worktree.catch_up(hooks)? {
            self.verify()?;
        }
        worktree.merge(hooks, |path| self.permits(path))?;
        self.tell(Event::Merged);
        Ok(())
    }

    /// The guard cannot see what a script writes. Nothing is undone, since the change may be the
    /// user's own.
    fn check_scope(&mut self) -> Result<(), Setback> {
        if self.record.strays.is_empty() {
            return Ok(());
        }
        let (project, mut strays) = (self.here.workspace.project(), self.record.strays.clone());
        let now = self.here.snapshot(self.record.sessions.last())?.context("git is gone")?;
        let mut snapshots: Vec<_> = strays.values().cloned().collect();
        snapshots.sort();
        snapshots.dedup();
        for before in snapshots {
            // Once git has pruned a snapshot, the files stay in doubt.
            let Ok(changed) = contents::changed(project, &before, &now) else { continue };
            strays.retain(|path, since| *since != before || changed.contains(path));
        }
        strays.retain(|path, _| !self.permits(path));
        self.record.strays = strays;
        let Some(before) = self.record.strays.values().next() else { return Ok(()) };
        Err(Setback::Fail(format!(
            "files outside its scope have changed in {}: {}\nUndo that (`git show {before}:./FILE` prints \
             a file as it was), widen the scope, or let it stand with `--accept-outside-scope`.",
            project.root().display(),
            list(self.record.strays.keys())
        )))
    }

    fn verify(&mut self) -> Result<(), Setback> {
        let Some(command) = &self.step.verify else { return Ok(()) };
        self.tell(Event::Verifying(command));
        let id = self.step.task_id.clone().unwrap_or_else(|| format!("stage-{}", self.step.id));
        let workspace = self.here.workspace;
        let snapshot = self.here.snapshot(self.record.sessions.last())?;
        let result = self.here.verify(&id, command, self.record.sessions.last())?;
        self.here.note_verdict(&result)?;
        let failure = if result.passed {
            self.here.objection_to_pass(&self.record.sessions)?
        } else {
            Some(verify::describe_failure(workspace, &result))
        };
        self.record.verify_ok = Some(failure.is_none());
        self.record.pass = failure.is_none().then(|| Pass::new(command, snapshot));
        failure.map_or(Ok(()), |why| Err(Setback::Retry(why)))
    }

    /// The journal comes last: if the run is cut off before, the checks are merely repeated.
    fn conclude(&mut self, is_done: bool) -> Result<()> {
        if is_done
            && let Some(worktree) = self.worktree
            && let Err(error) = self.clear_away(worktree)
        {
            self.tell(Event::Warning(&format!("its worktree was not removed: {error:#}")));
        }
        if let Some(id) = &self.step.task_id {
            Ledger::update(self.here.workspace.project(), |ledger| {
                // The agent may have changed the command, and the ledger is to name the one that ran.
                ledger
                    .edit(id, Change { verify: self.step.verify.clone(), ..Change::default() })?;
                ledger.set_status(
                    id,
                    if is_done { Status::Done } else { Status::Pending },
                    None,
                    false,
                )
            })?;
        }
        self.record.used = Used::default();
        if is_done {
            self.record.phase = Phase::Done;
        }
        self.save()
    }

    /// Whatever no commit holds may be the user's, so it is kept, but for the caches of builds.
    fn clear_away(&mut self, worktree: &Worktree<'_>) -> Result<()> {
        let mut paths = worktree.unmerged()?;
        let disposable = PathSet::new(&self.here.workspace.settings().guard.disposable)?;
        let is_cache = |path: &str| {
            let in_worktree = worktree.workspace.project().root().join(path);
            disposable.contains(path.as_ref())
                || path.split('/').any(regenerated::is_name)
                || in_worktree.ancestors().take(path.split('/').count()).any(regenerated::is_folder)
        };
        let ignored = worktree.ignored()?;
        paths.retain(|path| self.permits(path) || !(is_cache(path) && ignored.contains(path)));
        self.keep(worktree, &paths)?;
        worktree.remove()
    }

    fn permits(&self, path: &str) -> bool {
        self.scope.is_empty()
            || self.scope.contains(path.as_ref())
            || self.record.accepted.contains(path)
    }

    fn out_of_money(&self) -> Setback {
        let budget = dollars(self.step.budget_usd);
        Setback::Fail(format!("it has used up its budget of {budget} (`budget_usd`)"))
    }

    fn out_of_tokens(&self) -> Setback {
        let (used, budget) = (self.record.used.tokens, self.step.token_budget.unwrap_or(0));
        Setback::Fail(format!("it has used {used} tokens, against a `token_budget` of {budget}"))
    }

    fn save(&self) -> Result<()> {
        self.run.journal.save(&self.step.id, &self.record)
    }

    fn tell(&self, event: Event<'_>) {
        (self.here.observer)(&self.step.id, event);
    }
}

pub(crate) fn list<'a>(paths: impl IntoIterator<Item = &'a String>) -> String {
    let paths: Vec<_> = paths.into_iter().map(String::as_str).collect();
    match paths.split_at_checked(MAX_NAMED_FILES) {
        Some((named, rest @ [_, ..])) => format!("{} and {} more", named.join(", "), rest.len()),
        _ => paths.join(", "),
    }
}
