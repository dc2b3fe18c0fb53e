//! Sends what changed in the ledger: comments first, then one edit, which is read back.

use anyhow::Result;
use runecho_domain::Evidence;
use runecho_task::{Kind, Ledger, State, Status, Task};
use serde::de::IgnoredAny;
use serde_json::json;

use super::{Changed, Pair, Run, ids};
use crate::api::{Issue, Request};
use crate::body::{self, Body};
use crate::fields::Field;
use crate::report::{ProblemKind, Side};

/// How GitHub says that it has no sub-issues, or that a story has all that it may.
const NO_SUB_ISSUES: [u16; 3] = [404, 410, 422];

impl Run<'_> {
    pub(super) fn push(&mut self, ledger: &Ledger) -> Result<()> {
        let mut ids = ids(ledger);
        // A story resolves after its last task.
        ids.sort_by_cached_key(|id| ledger.get(id).is_ok_and(|it| it.kind() == Kind::Story));
        for id in ids {
            let Some(mut pair) = self.pair(ledger, &id) else { continue };
            if pair.task.kind() == Kind::Story
                && pair.task.state() == State::Closed
                && pair.there.state() != State::Closed
            {
                // A person closes it, by merging.
                pair.here.set_state(State::Resolved);
            }
            let agreed = self.link.agreed(pair.issue);
            let is_due = |field: &Field| pair.changed(*field, agreed) == Changed::Here;
            let mut due: Vec<_> = Field::ALL.into_iter().filter(is_due).collect();
            let is_step = |field: &Field| matches!(field, Field::Status | Field::Rung);
            let is_posted = self.post_notes(ledger, &pair, due.iter().any(is_step))?;
            let is_finishing =
                due.contains(&Field::Status) && pair.here.state().status() == Status::Done;
            let is_unproven = is_finishing && !self.is_proven(ledger, &pair.task)?;
            if is_unproven {
                let message =
                    "its label stays, since this work tree has no passing evidence for it";
                self.report.left(ProblemKind::Held, &pair.task, message.to_owned());
            }
            due.retain(|field| !is_step(field) || is_posted && !is_unproven);
            if self.report.is_dry_run {
                self.note_sent(&pair, &due);
            } else if !due.is_empty() {
                self.send(&pair, due)?;
            }
        }
        Ok(())
    }

    /// A task in a domain needs passing evidence. A story rests on its tasks.
    pub(super) fn is_proven(&self, ledger: &Ledger, task: &Task) -> Result<bool> {
        let needs_none =
            ledger.domain_of(task).is_none() || ledger.children(&task.id).next().is_some();
        Ok(needs_none || self.has_passed(task)?)
    }

    pub(super) fn has_passed(&self, task: &Task) -> Result<bool> {
        Ok(Evidence::latest(self.github.workspace.project(), task)?.is_some_and(|it| it.passed()))
    }

    fn send(&mut self, pair: &Pair, mut due: Vec<Field>) -> Result<()> {
        // The list may be minutes old by now, and labels can only be replaced as a whole.
        let issue = self.read_again(pair.issue)?;
        let Some(Ok(now)) = self.there(pair.issue) else { return Ok(()) };
        due.retain(|&field| {
            if ![&pair.there[field], &pair.here[field]].contains(&&now[field]) {
                let message = format!("its {} changed on GitHub just now", field.name());
                self.report.left(ProblemKind::Conflict, &pair.task, message);
            }
            now[field] == pair.there[field]
        });
        let mut body = Body::parse(issue.body());
        let labels: Vec<_> = issue.labels.iter().map(|label| label.name.clone()).collect();
        let mut edit = pair.here.edit(&due, &mut body, &labels, &self.tracked);
        if due.contains(&Field::Parent) {
            let story = pair.here.numbers(Field::Parent).next();
            let is_linked = self.link_parent(&issue, story)?;
            body.set_numbers(body::PARENT, if is_linked { None } else { story });
        }
        if due.contains(&Field::Milestone) {
            let title = pair.here.get(Field::Milestone);
            edit["milestone"] = title.map(|it| self.milestone(it)).transpose()?.into();
        }
        if body.render() != Body::parse(issue.body()).render() {
            edit["body"] = body.render().into();
        }
        if edit != json!({}) {
            let request = Request::patch(format!("issues/{}", pair.issue), edit);
            self.github.client.send::<IgnoredAny>(&request)?;
            self.read_again(pair.issue)?;
        }
        self.confirm(pair, due)
    }

    /// GitHub drops some edits and still answers that all is well.
    fn confirm(&mut self, pair: &Pair, mut sent: Vec<Field>) -> Result<()> {
        let now = self.there(pair.issue).and_then(Result::ok).unwrap_or_default();
        sent.retain(|&field| {
            let is_kept = now[field] == pair.here[field];
            if is_kept {
                self.link.agreed(pair.issue).set(field, &now[field]);
            } else {
                let message = format!("GitHub did not keep the change of its {}", field.name());
                self.report.left(ProblemKind::Held, &pair.task, message);
            }
            is_kept
        });
        self.note_sent(pair, &sent);
        self.save()
    }

    /// Makes `issue` a sub-issue of `story` alone. False if it is nobody's.
    fn link_parent(&mut self, issue: &Issue, story: Option<u64>) -> Result<bool> {
        let client = &self.github.client;
        if let Some(story) = story {
            let link = json!({"sub_issue_id": issue.id, "replace_parent": true});
            let request = Request::post(format!("issues/{story}/sub_issues"), link);
            if client.send_unless::<IgnoredAny>(&request, &NO_SUB_ISSUES)?.is_some() {
                self.remote.parents.insert(issue.number, story);
                return Ok(true);
            }
        }
        if let Some(old) = self.remote.parents.remove(&issue.number) {
            let link = json!({"sub_issue_id": issue.id});
            client.send::<IgnoredAny>(&Request::delete(format!("issues/{old}/sub_issue"), link))?;
        }
        Ok(false)
    }

    fn read_again(&mut self, number: u64) -> Result<Issue> {
        let issue: Issue = self.github.client.send(&Request::get(format!("issues/{number}")))?;
        self.remote.issues.insert(number, issue.clone());
        Ok(issue)
    }

    fn note_sent(&mut self, pair: &Pair, fields: &[Field]) {
        let name = |&field: &Field| match field {
            Field::Status => format!("status to {}", pair.here.state().name()),
            _ => field.name(),
        };
        if !fields.is_empty() {
            let names: Vec<_> = fields.iter().map(name).collect();
            self.report.did(Side::GitHub, &pair.task, format!("update {}", names.join(", ")));
        }
    }
}
