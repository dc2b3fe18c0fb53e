//! Open gates and vetoes. They are kept per user, where the agent cannot write; labels only mirror them.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use runecho_task::{Ledger, Numbering, RefersToTasks, Task};
use runecho_workspace::state::{Approvals, ProjectFile, Refused, StateFile};
use runecho_workspace::{Project, State, Workspace};
use serde::{Deserialize, Serialize};

use crate::{Binding, Rung};

/// One project's gates. Its worktrees share them.
#[derive(Debug, Clone, Copy)]
pub struct Gates<'a> {
    state: &'a State,
    project: &'a Project,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Gate {
    /// The ledger's id.
    pub task: String,
    /// The task's lasting identity. Earlier releases did not record it.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    task_uid: String,
    /// The id in the request for approval, if the task has been renumbered since.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    requested_as: Option<String>,
    pub kind: GateKind,
    /// Why the gate was opened. This is empty for private work.
    pub reason: String,
    pub opened_at: Timestamp,
    /// A hash of what is to be approved, where that is a file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subject: Option<String>,
    /// What `ai-governor approve` takes.
    pub permit: String,
    /// The step that it holds back may be taken, once.
    #[serde(skip_deserializing)]
    pub is_approved: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum GateKind {
    Design,
    Review,
    Closure,
    #[default]
    IrreversibleRung,
    LiveOrder,
    Spend,
    Clinician,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Veto {
    pub task: String,
    /// The task's lasting identity. Earlier releases did not record it.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    task_uid: String,
    pub domain: Option<String>,
    /// Why the task was vetoed. This is empty for private work.
    pub reason: String,
    pub at: Timestamp,
}

/// What a person has done for a task on a rung. A file in the repository could be anyone's word.
#[derive(Debug, Clone, Copy)]
pub enum Mark {
    Admitted,
    Attested,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct GateRecord {
    pub(crate) gates: Vec<Gate>,
    pub(crate) vetoes: Vec<Veto>,
    pub(crate) marks: BTreeSet<String>,
    /// The vetoes that were lifted, each with the time and the reason of the override.
    overrides: Vec<Veto>,
}

impl<'a> Gates<'a> {
    pub fn of(workspace: &'a Workspace) -> Self {
        Self { state: workspace.state(), project: workspace.project() }
    }

    /// Returns the open gates, oldest first. This writes nothing.
    pub fn list(self) -> Result<Vec<Gate>> {
        Ok(self.current()?.gates)
    }

    pub fn vetoes(self) -> Result<Vec<Veto>> {
        Ok(self.read()?.vetoes)
    }

    pub fn overrides(self) -> Result<Vec<Veto>> {
        Ok(self.read()?.overrides)
    }

    /// A task has one gate of each kind, so this may return one that was open.
    pub fn open(self, task: &str, kind: GateKind, reason: &str) -> Result<Gate> {
        self.open_unless(task, kind, reason, |_| true)
    }

    /// Replaces a gate that was opened for another reason: its approval was of something else.
    pub fn open_as(self, task: &str, kind: GateKind, reason: &str) -> Result<Gate> {
        self.open_unless(task, kind, reason, |open| open.reason == reason)
    }

    /// Uses up `gate`'s approval, and closes it.
    pub fn pass(self, gate: &Gate) -> Result<()> {
        self.update(|record| {
            let is_redeemed = self.redeem_or_request(gate)?.is_none();
            ensure!(
                is_redeemed,
                "the approval of task {}'s gate has just been used or has run out; try again to get a new request",
                gate.task
            );
            record.gates.retain(|open| open.permit != gate.permit);
            Ok(())
        })
    }

    /// Opens `task`'s gates afresh, which no earlier approval covers.
    pub fn refuse(self, task: &str) -> Result<()> {
        self.update(|record| {
            ensure!(
                record.gates.iter().any(|gate| gate.task == task),
                "task {task} has no open gate; `ai-task gate list` shows those that do"
            );
            for gate in record.gates.iter_mut().filter(|gate| gate.task == task) {
                let subject = gate.subject.take();
                *gate = Gate { subject, ..self.request(task, gate.kind, &gate.reason)? };
            }
            Ok(())
        })
    }

    /// Ties `gate` to what it is about. If that has changed, no earlier approval covers it.
    pub fn tie(self, gate: &Gate, subject: &str) -> Result<()> {
        if gate.subject.as_deref() == Some(subject) {
            return Ok(());
        }
        self.update(|record| {
            for open in record.gates.iter_mut().filter(|open| open.permit == gate.permit) {
                if open.subject.is_some() {
                    *open = self.request(&open.task, open.kind, &open.reason)?;
                }
                open.subject = Some(subject.to_owned());
            }
            Ok(())
        })
    }

    /// A request runs out after a day, and a gate does not.
    pub fn renew(self) -> Result<()> {
        let gates = self.read()?.gates;
        let mut lapsed =
            gates.iter().filter(|gate| self.approvals().request(&gate.permit).is_err());
        lapsed.try_for_each(|gate| self.redeem_or_request(gate).map(drop))
    }

    pub fn veto(self, task: &str, domain: Option<&str>, reason: &str) -> Result<()> {
        self.update(|record| {
            if record.vetoes.iter().all(|veto| veto.task != task) {
                let (task, domain, reason) =
                    (task.to_owned(), domain.map(str::to_owned), reason.to_owned());
                let task_uid = self.uid_of(&task)?;
                record.vetoes.push(Veto {
                    task,
                    task_uid,
                    domain,
                    reason,
                    at: runecho_workspace::now(),
                });
            }
            Ok(())
        })
    }

    /// Lifts the veto on `task`. The caller has made sure that a person asks for this.
    pub fn lift_veto(self, task: &str, reason: &str) -> Result<()> {
        self.update(|record| {
            let at = record.vetoes.iter().position(|veto| veto.task == task);
            let veto = record.vetoes.remove(at.with_context(|| {
                format!("task {task} is not vetoed; `ai-task gate list` shows those that are")
            })?);
            let reason = runecho_privacy::redact(reason).into_owned();
            record.overrides.push(Veto { reason, at: runecho_workspace::now(), ..veto });
            Ok(())
        })
    }

    pub fn mark(self, mark: Mark, task: &Task, binding: &Binding, rung: &Rung) -> Result<()> {
        self.update(|record| {
            record.marks.insert(mark.key(task, binding, rung));
            Ok(())
        })
    }

    /// The record, with the approvals that its gates have now.
    pub(crate) fn current(self) -> Result<GateRecord> {
        let mut record = self.read()?;
        for gate in &mut record.gates {
            gate.is_approved =
                self.approvals().request(&gate.permit).is_ok_and(|it| it.is_approved);
        }
        Ok(record)
    }

    fn open_unless(
        self,
        task: &str,
        kind: GateKind,
        reason: &str,
        serves: impl Fn(&Gate) -> bool,
    ) -> Result<Gate> {
        self.renew()?;
        self.update(|record| {
            let is_same = |gate: &Gate| gate.task == task && gate.kind == kind;
            if let Some(open) = record.gates.iter().find(|gate| is_same(gate) && serves(gate)) {
                return Ok(open.clone());
            }
            let gate = self.request(task, kind, reason)?;
            record.gates.retain(|gate| !is_same(gate));
            record.gates.push(gate.clone());
            Ok(gate)
        })
    }

    fn request(self, task: &str, kind: GateKind, reason: &str) -> Result<Gate> {
        let (task, reason) = (task.to_owned(), reason.to_owned());
        let gate = Gate {
            task_uid: self.uid_of(&task)?,
            requested_as: None,
            task,
            kind,
            reason,
            opened_at: Timestamp::now(),
            subject: None,
            permit: String::new(),
            is_approved: false,
        };
        Ok(Gate { permit: self.redeem_or_request(&gate)?.unwrap_or_default(), ..gate })
    }

    /// The time in the action ties an approval to this one opening.
    fn redeem_or_request(self, gate: &Gate) -> Result<Option<String>> {
        let action = format!(
            "Pass the {} gate of task {}, opened at {}",
            gate.kind.name(),
            gate.requested_as.as_ref().unwrap_or(&gate.task),
            gate.opened_at
        );
        self.approvals().redeem_or_request(Refused {
            folder: self.project.main_root(),
            action: &action,
            shown: &action,
            reason: &gate.reason,
            session: None,
        })
    }

    fn update<T>(self, change: impl FnOnce(&mut GateRecord) -> Result<T>) -> Result<T> {
        let _lock = self.file().lock()?;
        let mut record = self.current()?;
        let value = change(&mut record)?;
        self.file().replace(&record)?;
        Ok(value)
    }

    fn read(self) -> Result<GateRecord> {
        let stored =
            self.file().read().context("correct the record of gates, or remove it to drop them")?;
        let Some(mut record): Option<GateRecord> = stored else { return Ok(GateRecord::default()) };
        record.renumber(&Numbering::read(self.project));
        Ok(record)
    }

    fn uid_of(self, task: &str) -> Result<String> {
        Ok(Ledger::read(self.project)?.get(task).map_or(String::new(), Task::uid))
    }

    fn file(self) -> StateFile {
        self.state.project_file(self.project, ProjectFile::Gates)
    }

    fn approvals(self) -> Approvals<'a> {
        Approvals::new(self.state, self.project)
    }
}

impl RefersToTasks for GateRecord {
    fn renumber(&mut self, numbering: &Numbering) {
        for gate in &mut self.gates {
            let today = numbering.today(&gate.task, &gate.task_uid, Some(gate.opened_at));
            if today != gate.task {
                let stored = std::mem::replace(&mut gate.task, today);
                gate.requested_as.get_or_insert(stored);
            }
        }
        for veto in self.vetoes.iter_mut().chain(&mut self.overrides) {
            veto.task = numbering.today(&veto.task, &veto.task_uid, Some(veto.at));
        }
    }
}

impl Gate {
    /// Fails, with the way to approval, while it is pending.
    pub fn check(&self) -> Result<()> {
        ensure!(
            self.is_approved,
            "task {} waits at its {} gate, until the user runs `ai-governor approve {}` in their own terminal",
            self.task,
            self.kind.name(),
            self.permit
        );
        Ok(())
    }
}

impl Mark {
    /// The time of adding tells a task from one that had its id in an earlier ledger.
    pub(crate) fn key(self, task: &Task, binding: &Binding, rung: &Rung) -> String {
        format!("{self:?} {} {} {} {}", task.first_id(), task.added, binding.id, rung.id)
    }
}

impl GateKind {
    pub const ALL: [Self; 7] = [
        Self::Design,
        Self::Review,
        Self::Closure,
        Self::IrreversibleRung,
        Self::LiveOrder,
        Self::Spend,
        Self::Clinician,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Design => "design",
            Self::Review => "review",
            Self::Closure => "closure",
            Self::IrreversibleRung => "irreversible-rung",
            Self::LiveOrder => "live-order",
            Self::Spend => "spend",
            Self::Clinician => "clinician",
        }
    }
}
