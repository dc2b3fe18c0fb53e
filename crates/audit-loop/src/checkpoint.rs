//! A checkpoint: verify the work, take it back if it broke what passed before, and commit.

use std::fmt;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use runecho_exec::Deadline;
use runecho_privacy::excerpt;
use runecho_workspace::digest::{self, abbreviate};
use runecho_workspace::layout;
use serde::Serialize;

use crate::Auditor;
use crate::grammar::{BACKLOG, Backlog, JOURNAL, Journal, Kind, Status, Verify};
use crate::memory::Memory;
use crate::repo::Repo;
use crate::run::Run;

#[derive(Debug, Default, Serialize)]
pub struct Checkpoint {
    /// The commit that was made. There is none outside git, or if git refused.
    pub commit: Option<String>,
    /// How the verify command ended. Absent if it was not run.
    pub verify: Option<String>,
    pub batteries_passed: usize,
    /// The file that holds reverted work, relative to the project's root.
    pub patch: Option<String>,
    /// All that went wrong.
    pub problems: Vec<String>,
    /// The end of what a failing verify command printed.
    pub output: Vec<String>,
    #[serde(skip)]
    pub(crate) verify_failure: Option<String>,
    #[serde(skip)]
    pub(crate) commit_failure: Option<String>,
    #[serde(skip)]
    pub(crate) product: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Occasion {
    Asked,
    TurnEnd,
    /// The agent has declared the run finished, so no earlier result will do.
    Declaration,
}

impl Auditor<'_> {
    pub fn checkpoint(&self) -> Result<Checkpoint> {
        let _lock = self.slot.lock_work()?;
        let mut run = self.live()?;
        let is_owner = self.workspace.session() == Some(&run.session);
        ensure!(
            is_owner,
            "run {} is another session's; continue it in that session, or end it with `ai-pipeline loop cancel`",
            run.id
        );
        let checkpoint = self.take_checkpoint(&mut run, Occasion::Asked, Deadline::NEVER)?;
        self.slot.save(&run).map(|()| checkpoint)
    }

    pub(crate) fn take_checkpoint(
        &self,
        run: &mut Run,
        occasion: Occasion,
        deadline: Deadline,
    ) -> Result<Checkpoint> {
        let memory = self.folder.memory(run);
        run.observe(self.folder, &memory);
        let mut checkpoint = Checkpoint::default();
        match self.check_git_drivers().and_then(|()| self.repo.map(Repo::stage_product).transpose())
        {
            Ok(product) => checkpoint.product = product,
            Err(error) => {
                checkpoint.verify_failure = Some("git cannot stage the work to verify".to_owned());
                checkpoint.lose_commit(&error);
                return Ok(checkpoint);
            }
        }
        let verify_began_at = Timestamp::now();
        let has_passed = self.check(run, &memory, occasion, deadline, &mut checkpoint)?;
        // Verifying takes long, and a run that has been cancelled must touch nothing.
        ensure!(self.slot.holds(run), "run {} was cancelled; stop working on it", run.id);
        let Some(repo) = self.repo.map(|repo| repo.until(deadline)) else { return Ok(checkpoint) };

        let changed = run
            .checkpoint
            .as_ref()
            .map(|last| repo.staged_since(last))
            .transpose()?
            .unwrap_or_default();
        let mut culprits = Vec::new();
        if has_passed == Some(false) && run.was_green {
            let verify = verify_command(run, &memory).unwrap_or_default();
            culprits = self.agents_changes(run, &changed, verify, verify_began_at)?;
            checkpoint.report_left_alone(&changed, &culprits);
        }
        let is_broken = !culprits.is_empty();
        if let Some(last) = run.checkpoint.clone()
            && is_broken
        {
            self.revert(repo, run, &memory, (&last, &culprits), &mut checkpoint)?;
        } else {
            let verify = memory.plan.verify.as_ref();
            let changed: Vec<_> = changed.iter().map(|path| path.display().to_string()).collect();
            let (passed, failures) =
                self.run_batteries(&changed, verify.unwrap_or(&Verify::default()), deadline);
            checkpoint.batteries_passed = passed;
            checkpoint.problems.extend(failures);
        }

        let entry = memory.journal.of_iteration(run.iteration);
        let kind = entry.map_or("WORK".to_owned(), |entry| entry.kind.to_string());
        let status =
            if is_broken { Some(Status::Blocked) } else { entry.map(|entry| entry.status) };
        let message =
            run.commit_message(kind, status.map_or("unlogged".to_owned(), |it| it.to_string()));
        // The tests may have written files too.
        let committed = repo.stage_product().and_then(|product| {
            checkpoint.product = Some(product);
            repo.commit(&message, self.commit_hooks(run))
        });
        match committed {
            Ok(commit) => {
                run.was_green = if is_broken {
                    repo.staged_since(run.checkpoint.as_deref().unwrap_or(&commit))?.is_empty()
                } else {
                    has_passed.unwrap_or(run.was_green && changed.is_empty())
                };
                (run.checkpoint, run.checkpointed_at) = (Some(commit.clone()), Timestamp::now());
                // Read again: the entry may have moved while the tests ran.
                if let Some(entry) = self.folder.memory(run).journal.of_iteration(run.iteration) {
                    self.folder
                        .edit(JOURNAL, |text| Journal::with_checkpoint(text, entry, &commit))?;
                }
                checkpoint.commit = Some(commit);
            }
            Err(error) => checkpoint.lose_commit(&error),
        }
        Ok(checkpoint)
    }

    /// Whether the verify command passes. Absent if there is none that may run.
    fn check(
        &self,
        run: &mut Run,
        memory: &Memory,
        occasion: Occasion,
        deadline: Deadline,
        checkpoint: &mut Checkpoint,
    ) -> Result<Option<bool>> {
        let command = verify_command(run, memory).map(str::to_owned);
        let command = command.as_deref();
        let subject = checkpoint.product.as_ref().zip(command);
        let subject = subject.map(|(product, command)| digest::hex(format!("{product} {command}")));
        let known = run.verified.clone().filter(|known| {
            let still_holds = match occasion {
                Occasion::Asked => known.failure.is_none(),
                Occasion::TurnEnd => known.failure.is_none() || known.iteration == run.iteration,
                Occasion::Declaration => false,
            };
            still_holds && subject.is_some() && known.subject == subject
        });
        self.ask_for_host_runs(run, occasion, if known.is_none() { command } else { None })?;
        let Some(command) = command else { return Ok(None) };
        let usual = Verify::default();
        let verify = (command, memory.plan.verify.as_ref().unwrap_or(&usual));
        let verified = match known.map_or_else(|| self.verify(run, verify, subject, deadline), Ok) {
            Ok(verified) => verified,
            Err(error) if occasion == Occasion::Asked => {
                return Err(error.context("there is no checkpoint"));
            }
            Err(error) => {
                let why = excerpt(&format!("{error:#}"), 600);
                checkpoint.problems.push(format!("The work is not verified: {why}"));
                checkpoint.verify_failure = Some(why);
                return Ok(None);
            }
        };
        if let Some(failure) = &verified.failure {
            checkpoint.problems.push(format!("The verify command {failure}."));
            checkpoint.verify_failure =
                Some(format!("RunEcho's own run of the verify command {failure}"));
        }
        checkpoint.verify = Some(verified.summary());
        checkpoint.output.clone_from(&verified.output);
        Ok(Some(run.verified.insert(verified).failure.is_none()))
    }

    fn revert(
        &self,
        repo: Repo<'_>,
        run: &mut Run,
        memory: &Memory,
        (to, paths): (&str, &[PathBuf]),
        checkpoint: &mut Checkpoint,
    ) -> Result<()> {
        let ai_dir = self.workspace.project().ai_dir();
        let names = (1..u32::MAX)
            .map(|number| format!("{}/{}-{number}.patch", layout::LOOP_PATCHES, run.id));
        let name = names
            .into_iter()
            .find(|name| !ai_dir.path(name).exists())
            .context("too many patches")?;
        repo.revert_to(to, paths, &ai_dir.writable(&name)?)?;
        let patch = format!("{}/{name}", layout::AI_DIR);

        let entry = memory.journal.of_iteration(run.iteration);
        let is_at_fault = |id: &String| match entry.map(|entry| &entry.kind) {
            Some(Kind::Task(named)) => named == id,
            _ => run.listed.contains(id) && memory.backlog.task(id).is_none(),
        };
        let mut said = format!(
            "It passed at the last checkpoint, so your changes to the product are reverted. They are saved in {patch}."
        );
        for task in run.tasks.values().filter(|task| is_at_fault(&task.id)) {
            self.folder.edit(BACKLOG, |text| Backlog::with_blocked(text, task))?;
            said = format!("{said} {} is now blocked.", task.id);
        }
        if let Some(entry) = entry {
            self.folder.edit(JOURNAL, |text| Journal::with_revert(text, entry, &patch))?;
        }
        checkpoint.problems.push(said);
        run.patches.push(patch.clone());
        checkpoint.patch = Some(patch);
        Ok(())
    }
}

/// A weaker command in the plan is no way around a revert, so the pinned one comes first.
fn verify_command<'a>(run: &'a Run, memory: &'a Memory) -> Option<&'a str> {
    run.pinned.as_deref().or(memory.plan.stated_command()).and_then(Verify::runnable)
}

impl Checkpoint {
    fn report_left_alone(&mut self, changed: &[PathBuf], reverted: &[PathBuf]) {
        let left = changed.iter().filter(|path| !reverted.contains(path));
        let left: Vec<_> = left.map(|path| path.display().to_string()).collect();
        if !left.is_empty() {
            self.problems.push(format!(
                "These files may hold edits of the user's, so they stay as they are: {}. Take back \
                 whatever you have broken in them.",
                excerpt(&left.join(", "), 600)
            ));
        }
    }

    fn lose_commit(&mut self, error: &anyhow::Error) {
        let failure = format!(
            "The checkpoint is NOT committed, and the work is still in the work tree: {}",
            excerpt(&format!("{error:#}"), 600)
        );
        self.problems.push(failure.clone());
        self.commit_failure = Some(failure);
    }
}

/// One line for a pass.
impl fmt::Display for Checkpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let commit = self.commit.as_ref().map_or("without a commit", |hash| abbreviate(hash, 12));
        write!(f, "Checkpoint {commit}: verify {}", self.verify.as_deref().unwrap_or("not run"))?;
        if self.batteries_passed > 0 {
            write!(f, "; batteries passed: {}", self.batteries_passed)?;
        }
        f.write_str(".")?;
        self.output.iter().try_for_each(|line| write!(f, "\n> {line}"))?;
        self.problems.iter().try_for_each(|problem| write!(f, "\n{problem}"))
    }
}
