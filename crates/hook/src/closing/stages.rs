//! The stages, cheapest and most needed first. One that fails does not stop the next.

use std::path::Path;

use anyhow::{Context, Error, Result};
use jiff::Timestamp;
use runecho_check::test_evidence;
use runecho_contract::{private_work, session_changes, session_tasks};
use runecho_exec::Deadline;
use runecho_exec::git;
use runecho_governor::Budget;
use runecho_provenance::Progress;
use runecho_session::facts::Facts;
use runecho_session::handoff::{self, Draft, HandoffFile, Occasion, Saved};
use runecho_session::spend::SpendLedger;
use runecho_session::{Checkpoint, Cost, LastTestRun, Session, TaskCores};
use runecho_snapshot::steps::StepStore;
use runecho_snapshot::{Churn, Diff, History, SESSION_END, SESSION_START, Tree};
use runecho_workspace::Workspace;
use runecho_workspace::transcript::Transcript;

/// A session to write the handoff of.
pub struct Closing<'a> {
    /// The session's workspace, with its transcript.
    pub workspace: &'a Workspace,
    /// The time at which the session last worked. That decides whose handoff is the newest.
    pub ended_at: Timestamp,
    /// Another place for the handoff than the project's.
    pub out: Option<&'a Path>,
    /// Whether the session is over. Only then are its scope and its task's proof checked, and its record
    /// written.
    pub is_over: bool,
    /// Whether its host never said that it had ended, so that it may be closed days later.
    pub was_cut_off: bool,
}

#[derive(Debug)]
pub struct Closed {
    pub written: Written,
    /// The stages that failed, other than the handoff itself.
    pub problems: Vec<Error>,
}

#[derive(Debug)]
pub enum Written {
    FromTranscript {
        saved: Saved,
        turns: u32,
        cost: Box<Cost>,
    },
    FromCheckpoint(Saved),
    /// The transcript shows no prompt and no work.
    NothingHappened,
    /// There is no transcript, and no checkpoint that would add anything.
    NothingKnown,
}

/// A session's draft, with what has been read for it and is needed again for its record.
struct Drafted {
    facts: Facts,
    cost: Cost,
    draft: Draft,
    last_test_run: Result<Option<LastTestRun>>,
}

#[derive(Default)]
pub(crate) struct Problems(Vec<Error>);

impl Problems {
    /// The value of a stage that worked. A failure is kept.
    pub(crate) fn note<T>(&mut self, result: Result<T>) -> Option<T> {
        result.map_err(|error| self.0.push(error)).ok()
    }
}

impl Closing<'_> {
    /// Runs every stage, calling `on_ready` once the next session can start from the handoff.
    pub fn run(&self, on_ready: impl FnOnce()) -> Result<Closed> {
        let mut problems = Problems::default();
        let Some(transcript) =
            self.workspace.transcript().filter(|transcript| transcript.path.is_file())
        else {
            return self.run_without_transcript(on_ready);
        };
        // What the user has changed since the last call bears on the last test result. Without it, the rest still holds.
        if let Some(store) = StepStore::if_on(self.workspace).filter(StepStore::exists) {
            let _ = store.catch_up();
        }
        let Drafted { facts, cost, mut draft, last_test_run } = self.draft(transcript)?;
        if facts.turns == 0 && facts.is_empty() {
            return Ok(Closed { written: Written::NothingHappened, problems: problems.0 });
        }
        // If this fails, the other stages run all the same, and the session is closed again later.
        let mut saved = self.save(&draft);

        if let Some((hash, changes)) = self.survey(&mut problems) {
            draft.set_ir_hash(&hash);
            if let Some(diff) = changes {
                draft.set_structural_changes(&diff.compact());
            }
            saved = saved.and_then(|_| self.save(&draft));
        }

        let mut own_cost_usd = 0.0;
        if saved.is_ok() {
            on_ready();
            let story = self.narrate(&facts, &draft, &mut own_cost_usd);
            if let Some(Some(story)) = problems.note(story.context("the handoff has no narrative"))
            {
                draft.narrate(&story, own_cost_usd);
                saved = self.save(&draft);
            }
        }
        self.conclude(&facts, &cost, own_cost_usd, last_test_run, &mut problems);
        let written =
            Written::FromTranscript { saved: saved?, turns: facts.turns, cost: Box::new(cost) };
        Ok(Closed { written, problems: problems.0 })
    }

    /// Git and the index still tell what the session changed. What it cost is not known.
    fn run_without_transcript(&self, on_ready: impl FnOnce()) -> Result<Closed> {
        let mut problems = Problems::default();
        let checkpoint = Checkpoint::read(self.workspace.project())?
            .filter(|it| it.session_id == *self.workspace.session_id());
        let written = self.fall_back_to(checkpoint.as_ref()).inspect(|_| on_ready());
        let is_recorded = || {
            Progress::recent(self.workspace.project()).is_ok_and(|all| {
                all.iter().any(|it| {
                    it.session_id == self.workspace.session_id().as_str() && it.cost_usd > 0.0
                })
            })
        };
        if let Some(checkpoint) = checkpoint
            && self.is_over
            && !is_recorded()
        {
            self.survey(&mut problems);
            let facts = Facts::of_unknown_turns(checkpoint.turn);
            self.conclude(
                &facts,
                &Cost { estimated: true, ..Cost::default() },
                0.0,
                Ok(None),
                &mut problems,
            );
        }
        Ok(Closed { written: written?, problems: problems.0 })
    }

    /// Updates the index and stores it. Returns its hash, and what has changed since the start.
    fn survey(&self, problems: &mut Problems) -> Option<(String, Option<Diff>)> {
        let hash = problems.note(self.current_hash().context("the index was not updated"))??;
        Some((hash, problems.note(self.take_snapshot().context("no snapshot was taken")).flatten()))
    }

    /// The stages that the next session does not wait for.
    fn conclude(
        &self,
        facts: &Facts,
        cost: &Cost,
        own_cost_usd: f64,
        last_test_run: Result<Option<LastTestRun>>,
        problems: &mut Problems,
    ) {
        if self.is_over {
            let last_test_run = problems.note(last_test_run).flatten();
            let ledger = problems.note(SpendLedger::open(self.workspace));
            problems.note(self.charge(cost, ledger.as_ref()));
            problems.note(self.put_private_text_away().context("private text was not put away"));
            let churn = self
                .workspace
                .settings()
                .domains
                .private_set()
                .and_then(|it| Churn::headline(self.workspace.project(), &it));
            problems.note(churn.context("churn was not worked out"));
            let recorded =
                self.record(facts, cost, ledger.as_ref(), own_cost_usd, last_test_run, problems);
            let mut progress = problems.note(recorded);
            problems.note(self.learn_from_routes().context("the routes were not reviewed"));
            problems.note(
                self.save_envelope(facts, cost).context("the pipeline's run was not recorded"),
            );
            let documented = self.update_docs(progress.as_mut(), problems);
            problems.note(documented.context("the docs were not updated"));
            if let Some(progress) = &progress {
                problems.note(self.close_receipt(progress));
            }
            let steps = StepStore::of(self.workspace);
            problems.note(
                steps.map_or(Ok(()), |it| it.prune_if_due()).context("old steps were not dropped"),
            );
            problems.note(self.send_figures());
        }
    }

    fn put_private_text_away(&self) -> Result<()> {
        TaskCores::new(self.workspace).withdraw_if_private(self.workspace.session_id())?;
        private_work::secure_private_handoffs(self.workspace)
    }

    /// The last replies, and what only the host knew of, count for the day and the task too.
    fn charge(&self, cost: &Cost, ledger: Option<&SpendLedger<'_>>) -> Result<()> {
        match ledger {
            Some(ledger) => runecho_governor::update_accounts(ledger),
            None => Budget::of(self.workspace).charge(cost),
        }
    }

    /// Files the handoff under this session, if the agent has written it. That cannot wait, since the next
    /// session may start, and end, while this one is still open.
    pub(crate) fn adopt(&self) -> Result<()> {
        let Some(transcript) = self.workspace.transcript() else { return Ok(()) };
        let mut draft = self.draft(transcript)?.draft;
        if draft.agent_wrote_handoff() {
            draft.set_ir_hash(&self.current_hash()?.unwrap_or_default());
            self.save(&draft)?;
        }
        Ok(())
    }

    pub(crate) fn measure(&self, transcript: Transcript<'_>) -> Result<(Facts, Cost)> {
        Ok((Facts::read(transcript)?, runecho_session::whole_cost(self.workspace, transcript)?))
    }

    /// Returns the index's hash at the session's start and now. One that is not known is empty.
    pub(crate) fn index_hashes(&self) -> [String; 2] {
        let id = Some(self.workspace.session_id().as_str());
        let start = || {
            Some(
                History::open_existing(self.workspace.project())
                    .ok()??
                    .latest(SESSION_START, id)
                    .ok()??
                    .root_hash,
            )
        };
        [start(), runecho_ir::stored_root_hash(self.workspace.project())]
            .map(Option::unwrap_or_default)
    }

    fn draft(&self, transcript: Transcript<'_>) -> Result<Drafted> {
        let (facts, cost) = self.measure(transcript)?;
        let ended_at = facts
            .ended_at
            .filter(|at| *at <= Timestamp::now())
            .map_or(self.ended_at, |at| at.max(self.ended_at));
        let branch = self.branch();
        let handed_over = self.handed_over(branch.as_deref())?.map(|file| file.handoff);
        let occasion = Occasion {
            session_id: self.workspace.session_id(),
            ended_at,
            branch: branch.as_deref(),
            handed_over: handed_over.as_ref(),
        };
        let mut draft = Draft::from_facts(self.workspace.project(), occasion, &facts, &cost);
        if let Ok(changes) = session_changes::net_changes(self.workspace, &facts, Deadline::NEVER) {
            let changes = changes.iter().map(|(path, net)| (path.as_path(), net.change.kind()));
            draft.set_changed_files(self.workspace.project(), &facts, changes);
        }
        let last_test_run = test_evidence::last_run(self.workspace);
        if let Ok(Some(run)) = &last_test_run {
            draft.set_last_test_run(run);
        }
        draft.set_tasks(&session_tasks::bindings(self.workspace)?.task_ids());
        Ok(Drafted { facts, cost, draft, last_test_run })
    }

    /// Returns the branch that the session last worked on or, if no hook saw it work, the current one.
    fn branch(&self) -> Option<String> {
        let session = Session::open(self.workspace.state(), self.workspace.session_id()).ok();
        let noted = session.and_then(|it| it.last_branch().map(str::to_owned));
        noted.or_else(|| git::layout::current_branch(self.workspace.project().root()))
    }

    /// Returns the handoff whose job the session was given.
    fn handed_over(&self, branch: Option<&str>) -> Result<Option<HandoffFile>> {
        let (project, session, start) =
            (self.workspace.project(), self.workspace.session(), self.start());
        if let Some(branch) = branch
            && start.as_ref().is_some_and(|it| it.handoff.is_of_other_branch(project, Some(branch)))
        {
            return Ok(HandoffFile::latest_of_branch(project, branch, session)?.or(start));
        }
        Ok(start)
    }

    fn start(&self) -> Option<HandoffFile> {
        HandoffFile::start_of(self.workspace.state(), self.workspace.session_id())
    }

    fn fall_back_to(&self, checkpoint: Option<&Checkpoint>) -> Result<Written> {
        let adds_something = self.out.is_some()
            || !handoff::exists_for(self.workspace.project(), self.workspace.session_id());
        match checkpoint {
            Some(it) if adds_something => {
                self.save(&Draft::from_checkpoint(it, self.ended_at)).map(Written::FromCheckpoint)
            }
            _ => Ok(Written::NothingKnown),
        }
    }

    fn take_snapshot(&self) -> Result<Option<Diff>> {
        let (mut history, id) =
            (History::open(self.workspace.project())?, self.workspace.session_id().as_str());
        history.take_automatic(&Tree::of_index(self.workspace.project())?, SESSION_END, id)?;
        history.changes_of(id)
    }

    fn current_hash(&self) -> Result<Option<String>> {
        if !self.workspace.settings().index.enabled {
            return Ok(None);
        }
        runecho_ir::updated_root_hash(self.workspace).map(Some)
    }

    fn save(&self, draft: &Draft) -> Result<Saved> {
        match self.out {
            Some(path) => handoff::save_as(path, draft).map(|()| Saved::Current),
            None if private_work::is_private_work(self.workspace) => {
                handoff::save_private(self.workspace.project(), draft, self.start().as_ref())
            }
            None if self.workspace.is_orchestrated() => {
                handoff::save_apart(self.workspace.project(), draft).map(|()| Saved::Archived)
            }
            None => handoff::save(self.workspace.project(), draft, self.start().as_ref()),
        }
    }
}
