//! One step in a work tree's record.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use jiff::Timestamp;
use runecho_privacy::excerpt;
use runecho_workspace::{SessionId, local_zone};
use serde::{Deserialize, Serialize};

use super::StepStore;
use super::version::{Change, Changes, by_path};

/// What has changed during one call, or between calls.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Step {
    /// Its place among the work tree's steps. A call that changes nothing leaves a gap.
    pub number: u64,
    pub cause: Cause,
    /// The session that made the call.
    pub session: Option<SessionId>,
    pub subagent: Option<String>,
    pub started_at: Timestamp,
    /// The time at which its last change was noticed.
    pub ended_at: Timestamp,
    /// Whether a hook saw the call end. If not, the step may have what others changed after that.
    pub was_end_seen: bool,
    /// The steps of other commands that ran when these changes were made, and that have them too.
    pub overlaps: BTreeSet<u64>,
    /// The commit that was checked out at its start.
    pub(super) head: Option<String>,
    #[serde(with = "by_path")]
    pub(super) changes: Changes,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    /// A shell command, with its redacted text.
    Command(String),
    /// A call of an edit tool.
    Edit,
    /// The undoing of the step with this number.
    Undo(u64),
    /// Whatever wrote while no call was running: the user, a background job, or a tool that no hook sees.
    Outside,
}

impl Step {
    pub(super) fn new(number: u64, cause: Cause) -> Self {
        let now = Timestamp::now();
        Self {
            number,
            cause,
            session: None,
            subagent: None,
            started_at: now,
            ended_at: now,
            was_end_seen: true,
            overlaps: BTreeSet::new(),
            head: None,
            changes: Changes::new(),
        }
    }

    /// Returns what has changed, by path. A folder is left out where something in it stands for it.
    pub fn changes(&self) -> Vec<(&Path, Change)> {
        let mut changes = self.changes.iter().peekable();
        let mut listed = Vec::new();
        while let Some((path, change)) = changes.next() {
            if !change.is_of_folder()
                || changes.peek().is_none_or(|(next, _)| !next.starts_with(path))
            {
                listed.push((path.as_path(), *change));
            }
        }
        listed
    }

    pub fn command(&self) -> Option<&str> {
        if let Cause::Command(command) = &self.cause { Some(command) } else { None }
    }

    /// Returns a sentence for each reason why some of its changes may be someone else's.
    pub fn doubts(&self, store: &StepStore<'_>) -> Result<Vec<String>> {
        let mut doubts = Vec::new();
        for other in self.overlaps.iter().filter_map(|number| store.step(*number).transpose()) {
            let other = other?;
            let shared =
                self.changes().into_iter().filter(|(path, _)| other.changes.contains_key(*path));
            let names: Vec<_> = shared.map(|(path, _)| path.display().to_string()).collect();
            let whose =
                if other.session == self.session { "this session's" } else { "another session's" };
            doubts.push(format!(
                "Step {}, {whose} {}, ran at the same time. Either may have changed {}.",
                other.number,
                other.title(),
                excerpt(&names.join(", "), 300)
            ));
        }
        let [start, end] = [self.started_at, self.ended_at]
            .map(|at| local_zone().to_datetime(at).strftime("%H:%M:%S"));
        if !self.was_end_seen {
            doubts.push(format!(
                "Its end was not seen, so it has all that anyone changed from {start} to {end}."
            ));
        } else if self.command().is_some() {
            doubts.push(format!("The command ran from {start} to {end}. If you saved a file in that time, your edit is part of it."));
        }
        Ok(doubts)
    }

    /// Returns its cause in a few words.
    pub fn title(&self) -> String {
        match &self.cause {
            Cause::Command(command) => format!("`{}`", excerpt(command, 80)),
            Cause::Edit => "an edit".to_owned(),
            Cause::Undo(number) => format!("the undo of step {number}"),
            Cause::Outside => "changes outside any call".to_owned(),
        }
    }
}
