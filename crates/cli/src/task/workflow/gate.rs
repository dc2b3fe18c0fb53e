//! `ai-task gate`. It has no way to approve: that is `ai-governor approve`.

use anyhow::Result;
use runecho_domain::{Gate, GateKind, Gates};
use runecho_privacy::printable;
use runecho_workflow::gates;
use runecho_workspace::Workspace;
use serde_json::json;

use super::{ask_person, one_of, require_domains};
use crate::terminal::{note, say, say_json, table};

#[derive(clap::Subcommand)]
pub(in crate::task) enum Command {
    /// Hold a task's next step until `ai-governor approve` lets it through
    Open {
        /// The task's id
        id: String,
        /// The kind of gate
        #[arg(value_parser = one_of(&GateKind::ALL, GateKind::name))]
        kind: GateKind,
        /// What the person is to decide
        #[arg(long, default_value = "", hide_default_value = true)]
        reason: String,
    },
    /// List the open gates, the vetoes and the overrides
    List,
    /// Say no at a task's gates, which blocks it and voids their approvals
    Refuse(Reasoned),
    /// Stop a task, whatever has been approved
    Veto(Reasoned),
    /// Lift a veto; it needs a person, and is logged
    Override(Reasoned),
}

#[derive(clap::Args)]
pub(in crate::task) struct Reasoned {
    /// The task's id
    id: String,
    /// Why, for the record
    #[arg(long)]
    reason: String,
}

pub(super) fn run(workspace: &Workspace, command: Command, json: bool) -> Result<()> {
    require_domains(workspace)?;
    let (value, text) = match command {
        Command::List => return list(workspace, json),
        Command::Open { id, kind, reason } => {
            let gate = gates::open_gate(workspace, &id, kind, &reason)?;
            (json!(gate), format!("Task {id}'s {} gate is {}.", kind.name(), state(&gate)))
        }
        Command::Refuse(Reasoned { id, reason }) => (
            json!(gates::refuse_gates(workspace, &id, &reason)?),
            format!("Refused task {id}'s gates."),
        ),
        Command::Veto(Reasoned { id, reason }) => {
            let (task, notice) = gates::veto(workspace, &id, &reason)?;
            (
                json!({"task": task, "notice": notice}),
                format!("Vetoed task {id}. {}", notice.unwrap_or_default()),
            )
        }
        Command::Override(Reasoned { id, reason }) => {
            ask_person(workspace, &format!("Lift the veto on task {id}?"))?;
            gates::override_veto(workspace, &id, &reason)?;
            (
                json!({"task": id}),
                format!(
                    "Lifted the veto; `ai-task update {id} in-progress` takes the task up again."
                ),
            )
        }
    };
    if json { say_json(&value) } else { say(printable(text.trim_end())) }
}

fn list(workspace: &Workspace, json: bool) -> Result<()> {
    gates::refresh_gates(workspace)?;
    let record = Gates::of(workspace);
    let (gates, vetoes, mut overrides) = (record.list()?, record.vetoes()?, record.overrides()?);
    for lifted in &mut overrides {
        lifted.reason = gates::shareable(workspace, &lifted.task, &lifted.reason)?;
    }
    if json {
        return say_json(&json!({"gates": gates, "vetoes": vetoes, "overrides": overrides}));
    }
    let gates = gates
        .into_iter()
        .map(|it| [it.task.clone(), it.kind.name().to_owned(), state(&it), it.reason]);
    let vetoes = vetoes
        .into_iter()
        .map(|it| [it.task, "veto".to_owned(), format!("since {}", it.at), it.reason]);
    let overrides = overrides
        .into_iter()
        .map(|it| [it.task, "veto".to_owned(), format!("overridden at {}", it.at), it.reason]);
    let rows: Vec<_> = gates.chain(vetoes).chain(overrides).collect();
    if rows.is_empty() {
        note("No gate is open, and nothing is vetoed.");
        return Ok(());
    }
    say(table([["TASK", "GATE", "STATE", "REASON"].map(str::to_owned)].into_iter().chain(rows)))
}

fn state(gate: &Gate) -> String {
    if gate.is_approved {
        "approved".to_owned()
    } else {
        format!("waiting for `ai-governor approve {}`", gate.permit)
    }
}
