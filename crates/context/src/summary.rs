//! The job in a few words, for a person. It is found by the same rules as the next brief's.

use anyhow::{Result, anyhow};
use runecho_contract::Contract;
use runecho_privacy::excerpt;
use runecho_session::handoff::{Handoff, key, section};
use runecho_task::{Status, Task};
use runecho_workspace::Workspace;
use serde::Serialize;

use crate::{Inputs, Request, handoff, job};

const MAX_LINE_BYTES: usize = 200;

/// What is being worked on in a project.
#[derive(Debug, Default, Serialize)]
pub struct JobSummary {
    /// The title of the contract or, with none, of the first task that is in progress.
    pub task: Option<String>,
    /// What the handoff of this branch asks of the next session.
    pub next_session_intent: Option<String>,
    /// The main request in that handoff, if its job looks finished.
    pub finished_request: Option<String>,
    pub open_tasks: usize,
    /// The first task that nobody has started and that waits for nothing.
    pub next_task: Option<String>,
}

impl JobSummary {
    pub fn of(workspace: &Workspace) -> Result<Self> {
        let inputs = &Inputs::new(workspace, Request::for_prompt(""));
        let ledger = inputs.ledger().map_err(|error| anyhow!("{error:#}"))?;
        let handoffs = inputs.handoffs().map_err(|error| anyhow!("{error:#}"))?;
        let own_handoff = handoffs.own.as_ref().filter(|file| handoff::may_be_shown(inputs, file));
        let (intent, finished_request) = match own_handoff.map(|file| &file.handoff) {
            Some(handoff) if handoff.is_finished() => (None, main_request(handoff)),
            Some(handoff) => (handoff.text(key::INTENT), None),
            None => (None, None),
        };

        let name = |task: &Task| job::name(inputs, task);
        let task = match Contract::read(workspace.project())? {
            Some(contract) if contract.task(ledger).is_none() => Some(contract.title),
            contract => {
                let contracted = contract.and_then(|contract| contract.task(ledger));
                let started = ledger.open().filter(|task| task.status == Status::InProgress);
                contracted.into_iter().chain(started).find(|task| !task.is_done()).map(name)
            }
        };
        let next_task = ledger.ready().find(|task| task.is_unclaimed()).map(name);
        let shorten = |text: &str| excerpt(text, MAX_LINE_BYTES);
        Ok(Self {
            task: task.as_deref().map(shorten),
            next_session_intent: intent.map(shorten),
            finished_request: finished_request.map(shorten),
            open_tasks: ledger.open().count(),
            next_task: next_task.as_deref().map(shorten),
        })
    }
}

/// Returns the words of the first request in `handoff`, without their label.
fn main_request(handoff: &Handoff) -> Option<&str> {
    let line = handoff.section(section::JOB)?.lines.iter().find(|line| !line.trim().is_empty())?;
    Some(line.split_once(": ").map_or(line.as_str(), |(_, words)| words))
}
