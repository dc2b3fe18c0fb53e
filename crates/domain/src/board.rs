//! Where each task stands, by the record: its evidence, and what the user's own state says.

use anyhow::{Result, bail};
use runecho_task::{Label, Ledger, Task};
use runecho_workspace::{Project, Workspace};

use crate::gates::GateRecord;
use crate::{Binding, Domains, Evidence, Gate, Gates, Mark, Rung, Verifier};

/// A project's bindings, ledger and gates at one moment. It writes nothing.
#[derive(Debug)]
pub struct Board<'a> {
    pub domains: Domains,
    pub(crate) project: &'a Project,
    pub(crate) ledger: &'a Ledger,
    pub(crate) record: GateRecord,
}

/// How far a task has climbed.
#[derive(Debug, Clone, Copy)]
pub struct LadderPosition<'a> {
    pub binding: &'a Binding,
    /// How many rungs have passing evidence, each gained after the one below.
    pub passed: usize,
    /// The rung after those has been tried, and failed.
    pub has_failed: bool,
    /// The rung after those is irreversible, and its gate has not been passed.
    pub is_at_gate: bool,
}

impl<'a> Board<'a> {
    pub fn open(workspace: &'a Workspace, ledger: &'a Ledger) -> Result<Self> {
        let project = workspace.project();
        let domains = Domains::load(project, workspace.approvals());
        Ok(Self { domains, project, ledger, record: Gates::of(workspace).current()? })
    }

    /// The ledger's `rung` has no say, since anyone can edit it.
    pub fn ladder_position(&self, task: &Task) -> Result<Option<LadderPosition<'_>>> {
        let Some(binding) = self.domains.of(self.ledger, task)? else { return Ok(None) };
        let has =
            |mark: Mark, rung: &Rung| self.record.marks.contains(&mark.key(task, binding, rung));
        let is_open_to = |rung: &Rung| rung.reversible || has(Mark::Admitted, rung);
        let (mut passed, mut has_failed) = (0, false);
        for evidence in
            Evidence::of(self.project, task)?.iter().filter(|it| it.front.domain == binding.id)
        {
            let Ok(height) = binding.height(Some(&evidence.front.rung)) else { continue };
            let rung = &binding.verify.rungs[height];
            let is_attested = rung.verifier != Verifier::HumanAttested || has(Mark::Attested, rung);
            if !evidence.passed() && height <= passed {
                (passed, has_failed) = (height, true);
            } else if height == passed && is_open_to(rung) && is_attested {
                (passed, has_failed) = (height + 1, false);
            }
        }
        let is_at_gate = binding.verify.rungs.get(passed).is_some_and(|next| !is_open_to(next));
        Ok(Some(LadderPosition { binding, passed, has_failed, is_at_gate }))
    }

    /// The gates of `task` and of what it is part of.
    pub fn gates_over(&self, task: &Task) -> Vec<&Gate> {
        let line = self.line_of(task);
        self.record.gates.iter().filter(|gate| line.iter().any(|it| it.id == gate.task)).collect()
    }

    pub fn check_veto(&self, task: &Task) -> Result<()> {
        let is_vetoed = |it: &&Task| {
            it.has_label(Label::Vetoed) || self.record.vetoes.iter().any(|veto| veto.task == it.id)
        };
        let Some(Task { id, .. }) = self.line_of(task).into_iter().find(is_vetoed) else {
            return Ok(());
        };
        let notice = self.veto_notice(task).map_or(String::new(), |notice| format!("\n{notice}"));
        bail!(
            "task {id} is vetoed; only the user can lift that, with `ai-task gate override {id}`{notice}"
        )
    }

    pub fn veto_notice(&self, task: &Task) -> Option<&str> {
        self.domains.of(self.ledger, task).ok()??.gate.veto_notice.as_deref()
    }

    /// Fails under a veto or a pending gate.
    pub fn check_holds(&self, task: &Task) -> Result<()> {
        self.check_veto(task)?;
        let gates = self.gates_over(task);
        gates.iter().try_for_each(|gate| gate.check())?;
        let is_foreign = |it: &&Task| {
            it.has_label(Label::GatePending) && gates.iter().all(|gate| gate.task != it.id)
        };
        match self.line_of(task).into_iter().find(is_foreign) {
            Some(Task { id, .. }) => {
                bail!("task {id} has a gate pending; `ai-task gate list` shows how to approve it")
            }
            None => Ok(()),
        }
    }

    /// The risk mandate: fails unless `task` may be worked on with nobody there.
    pub fn check_unattended(&self, task: &Task) -> Result<()> {
        self.check_holds(task)?;
        for task in self.line_of(task) {
            let Some(binding) = self.domains.of(self.ledger, task)? else { continue };
            let named = &binding.verify.rungs[binding.height(task.rung())?];
            let is_admitted =
                |rung: &&Rung| self.record.marks.contains(&Mark::Admitted.key(task, binding, rung));
            let rung = binding.verify.rungs.iter().find(is_admitted).unwrap_or(named);
            if !rung.reversible {
                bail!(
                    "task {} has reached the irreversible rung `{}`, where work needs a person; ask the user to take it from here",
                    task.id,
                    rung.id
                );
            }
        }
        Ok(())
    }

    pub fn is_private(&self, task: &Task) -> bool {
        self.line_of(task).iter().any(|it| self.domains.is_private(self.ledger, it))
    }

    /// `task`, the task in whose plan it is, and their stories.
    pub(crate) fn line_of<'t>(&'t self, task: &'t Task) -> Vec<&'t Task> {
        let planned = task.subtask.as_ref().and_then(|part| self.ledger.get(&part.of).ok());
        let tasks = [task].into_iter().chain(planned);
        tasks.flat_map(|it| [it].into_iter().chain(self.ledger.story_of(it))).collect()
    }
}

impl<'a> LadderPosition<'a> {
    pub fn next(&self) -> Option<&'a Rung> {
        self.binding.verify.rungs.get(self.passed)
    }

    /// The highest rung that it has entered.
    pub fn rung(&self) -> &'a Rung {
        let entered = if self.is_at_gate { None } else { self.next() };
        entered.unwrap_or_else(|| &self.binding.verify.rungs[self.passed - 1])
    }
}
