//! Milestones, which are matched by title and take their state from their stories.

use anyhow::Result;
use runecho_task::{Ledger, State};
use runecho_workflow::goal::Documents;
use serde::de::IgnoredAny;
use serde_json::json;

use super::Run;
use crate::api::{Issue, Milestone, Request};
use crate::fields::{Field, posted};
use crate::link::fingerprint;
use crate::report::{ProblemKind, Side, Subject};

impl Run<'_> {
    /// Creates the planned milestones that have no story yet. The rest come with their first issue, after
    /// any new title has been taken from GitHub.
    pub(super) fn create_planned_milestones(&mut self, ledger: &Ledger) -> Result<()> {
        let workspace = self.github.workspace;
        let planned = Documents::of(workspace.project(), workspace.settings())?.milestones();
        let planned = planned.unwrap_or_else(|error| {
            self.report.left(ProblemKind::Held, Subject::default(), format!("{error:#}"));
            Vec::new()
        });
        for milestone in planned.iter().filter(|it| it.problems.is_empty()) {
            let title = posted(Field::Milestone, &milestone.title);
            let is_planned_only = !ledger.milestones().contains_key(&*milestone.title);
            // One that was made before and is not there now was renamed or deleted on purpose.
            if self.link.milestones.insert(fingerprint(&title)) && is_planned_only {
                self.milestone(&title)?;
            }
        }
        Ok(())
    }

    /// The number of the milestone with this title, which is created if there is none.
    pub(super) fn milestone(&mut self, title: &str) -> Result<u64> {
        if let Some(found) = self.find_milestone(title) {
            return Ok(found.number);
        }
        let new = if self.report.is_dry_run {
            Milestone { title: title.to_owned(), ..Milestone::default() }
        } else {
            self.github.client.send(&Request::post("milestones", json!({"title": title})))?
        };
        self.report.did(Side::GitHub, Subject::default(), format!("create the milestone {title}"));
        Ok(self.remote.milestones.push_mut(new).number)
    }

    pub(super) fn update_milestones(&mut self, ledger: &Ledger) -> Result<()> {
        for (title, state) in ledger.milestones() {
            let Some(milestone) = self.find_milestone(&posted(Field::Milestone, title)) else {
                continue;
            };
            let is_open_in_it = |issue: &Issue| {
                !issue.is_closed()
                    && issue.milestone.as_ref().is_some_and(|it| it.number == milestone.number)
            };
            let (verb, state) = match (state == State::Closed, milestone.is_closed()) {
                (true, false) if !self.remote.issues.values().any(is_open_in_it) => {
                    ("close", "closed")
                }
                (false, true) => ("reopen", "open"),
                _ => continue,
            };
            let what = format!("{verb} the milestone {}", milestone.title);
            if !self.report.is_dry_run {
                let path = format!("milestones/{}", milestone.number);
                self.github
                    .client
                    .send::<IgnoredAny>(&Request::patch(path, json!({"state": state})))?;
            }
            self.report.did(Side::GitHub, Subject::default(), what);
        }
        Ok(())
    }

    fn find_milestone(&self, title: &str) -> Option<&Milestone> {
        self.remote.milestones.iter().find(|it| posted(Field::Milestone, &it.title) == title)
    }
}
