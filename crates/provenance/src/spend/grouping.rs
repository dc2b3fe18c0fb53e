//! What requests can be grouped by, and the names that their rows get.

use std::cell::Cell;
use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use jiff::civil::Date;
use jiff::{Timestamp, ToSpan};
use runecho_model::PriceTable;
use runecho_privacy::excerpt;
use runecho_session::spend::{LedgerSession, PricedRequest};
use runecho_task::Ledger;
use runecho_workspace::{Project, SessionId, local_date};
use serde::Serialize;

use super::{Period, Row};

/// The key of requests that have no task, or no branch.
const NONE: &str = "(none)";
/// The key of the sessions that have no name, such as those that the user has had forgotten.
const UNNAMED: &str = "(unnamed)";
const MAX_TITLE_BYTES: usize = 200;

/// What the rows stand for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Grouping {
    Day,
    /// A week from Monday to Sunday, whose key is its Monday.
    Week,
    Month,
    Project,
    Model,
    Session,
    Task,
    Branch,
}

/// What tells one row from another. Two projects may each have a task 1, or a branch `main`.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct RowKey {
    key: String,
    project: Option<PathBuf>,
}

/// The maker of the keys of one grouping.
pub(super) struct Keys {
    by: Grouping,
    /// The day that was last asked for, with its start and end. Working out a date takes longer than the rest.
    last_day: Cell<Option<(Date, Timestamp, Timestamp)>>,
}

impl Grouping {
    pub const ALL: [Self; 8] = [
        Self::Day,
        Self::Week,
        Self::Month,
        Self::Project,
        Self::Model,
        Self::Session,
        Self::Task,
        Self::Branch,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Day => "day",
            Self::Week => "week",
            Self::Month => "month",
            Self::Project => "project",
            Self::Model => "model",
            Self::Session => "session",
            Self::Task => "task",
            Self::Branch => "branch",
        }
    }

    pub(super) fn is_of_time(self) -> bool {
        matches!(self, Self::Day | Self::Week | Self::Month)
    }
}

impl Keys {
    pub(super) fn new(by: Grouping) -> Self {
        Self { by, last_day: Cell::new(None) }
    }

    pub(super) fn grouping(&self) -> Grouping {
        self.by
    }

    pub(super) fn of_day(time: Timestamp) -> RowKey {
        RowKey { key: local_date(time).to_string(), project: None }
    }

    pub(super) fn of_request(&self, session: &LedgerSession, priced: &PricedRequest) -> RowKey {
        let alone = |key: String| RowKey { key, project: None };
        let in_project = |key: Option<&str>| match key {
            Some(key) => RowKey { key: key.to_owned(), project: session.project.clone() },
            None => alone(NONE.to_owned()),
        };
        let day = || self.day_of(priced.request.at);
        match self.by {
            Grouping::Day => alone(day().to_string()),
            Grouping::Week => alone(
                day().saturating_sub(day().weekday().to_monday_zero_offset().days()).to_string(),
            ),
            Grouping::Month => alone(day().strftime("%Y-%m").to_string()),
            Grouping::Model => {
                alone(PriceTable::family(&priced.request.charge.tariff.model).to_owned())
            }
            _ if session.id.is_none() => alone(UNNAMED.to_owned()),
            Grouping::Project => alone(
                session.project.as_ref().map_or(NONE.to_owned(), |it| it.display().to_string()),
            ),
            Grouping::Session => in_project(session.id.as_ref().map(SessionId::as_str)),
            Grouping::Task => in_project(priced.task_id.as_deref()),
            Grouping::Branch => in_project(priced.request.branch.as_deref()),
        }
    }

    /// Returns whether two requests of one session and one model have the same key.
    pub(super) fn are_of_one_row(&self, a: &PricedRequest, b: &PricedRequest) -> bool {
        match self.by {
            Grouping::Day | Grouping::Week | Grouping::Month => {
                self.day_of(a.request.at) == self.day_of(b.request.at)
            }
            Grouping::Project | Grouping::Model | Grouping::Session => true,
            Grouping::Task => a.task_id == b.task_id,
            Grouping::Branch => a.request.branch == b.request.branch,
        }
    }

    /// Returns `rows` in the order of their keys, each with its key and, for a task, its title.
    pub(super) fn name_rows(&self, rows: BTreeMap<RowKey, Row>) -> Vec<Row> {
        let mut ledgers = HashMap::new();
        let named = rows.into_iter().map(|(RowKey { key, project }, row)| {
            let mut title = None;
            if self.by == Grouping::Task
                && let Some(root) = &project
            {
                let tasks = ledgers.entry(root.clone()).or_insert_with(|| task_ledger_at(root));
                title = tasks.as_ref().and_then(|tasks| public_title(tasks, &key));
            }
            Row { key, title, project: project.map(|root| root.display().to_string()), ..row }
        });
        named.collect()
    }

    fn day_of(&self, time: Timestamp) -> Date {
        if let Some((day, start, end)) = self.last_day.get()
            && (start..end).contains(&time)
        {
            return day;
        }
        let day = local_date(time);
        let times = Period::ending_on(day, 1).times();
        self.last_day.set(Some((day, times.start, times.end)));
        day
    }
}

fn task_ledger_at(root: &Path) -> Option<Ledger> {
    Ledger::read(&Project::at(root).ok()?).ok()
}

/// Returns the title of the task `id`, unless it is part of a domain's work and so may be private.
fn public_title(tasks: &Ledger, id: &str) -> Option<String> {
    let task = tasks.get(id).ok().filter(|task| task.item.is_none() && task.subtask.is_none())?;
    Some(excerpt(&task.title, MAX_TITLE_BYTES))
}
