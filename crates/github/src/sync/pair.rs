//! Gives each task an issue and each issue a task. Nothing is ever deleted on either side.

use std::collections::HashMap;

use anyhow::Result;
use runecho_task::{Change, Item, Ledger, Task};
use serde::de::IgnoredAny;

use super::{Run, ids};
use crate::api::{Issue, Request};
use crate::body::Body;
use crate::fields::{Field, Fields};
use crate::report::{ProblemKind, Side, Subject};
use crate::work::mark;

impl Run<'_> {
    pub(super) fn pair_up(&mut self, ledger: &mut Ledger) -> Result<()> {
        let (gone, marked) = (self.gone_issues(ledger)?, self.marked_issues(ledger)?);
        self.change_ledger(ledger, |run, ledger| {
            for id in gone {
                ledger.edit_item(&id, |item| item.issue = None)?;
            }
            run.adopt(ledger, marked)?;
            run.import(ledger)
        })?;
        let linked = ledger.tasks().into_iter().filter_map(Task::issue);
        self.tracked = linked.filter(|it| self.remote.issues.contains_key(it)).collect();
        for id in ids(ledger) {
            if ledger.get(&id).is_ok_and(needs_issue) {
                self.create(ledger, &id)?;
            }
        }
        Ok(())
    }

    /// The tasks that are to get a new issue, since theirs is confirmed to be deleted.
    fn gone_issues(&mut self, ledger: &Ledger) -> Result<Vec<String>> {
        let mut gone = Vec::new();
        for task in ledger.tasks() {
            let Some(issue) = task.issue().filter(|it| !self.remote.issues.contains_key(it)) else {
                continue;
            };
            let request = Request::get(format!("issues/{issue}"));
            if self.preference(Some(&task.id)) == Some(Side::Ledger)
                && self.github.client.send_unless::<IgnoredAny>(&request, &[404, 410])?.is_none()
            {
                gone.push(task.id.clone());
            } else {
                let message = "its issue is not listed any more; `ai-task remove` drops the task";
                self.report.left(ProblemKind::Conflict, task, message.to_owned());
            }
        }
        Ok(gone)
    }

    /// The issues that a sync made and did not live to record, each with its task's id. Anyone can
    /// copy a mark, so it counts only from an author with write access.
    fn marked_issues(&self, ledger: &Ledger) -> Result<Vec<(u64, String)>> {
        let marks: HashMap<_, _> =
            ledger.tasks().into_iter().map(|it| (mark(it), &it.id)).collect();
        let mut marked = Vec::new();
        for (&number, issue) in &self.remote.issues {
            if let Some(id) = Body::parse(issue.body()).mark().and_then(|mark| marks.get(mark))
                && ledger.by_issue(number).is_none()
                && self.github.can_write(issue.user.as_ref())?
            {
                marked.push((number, (*id).clone()));
            }
        }
        Ok(marked)
    }

    fn adopt(&mut self, ledger: &mut Ledger, marked: Vec<(u64, String)>) -> Result<()> {
        for (number, id) in marked {
            let task = ledger.get(&id)?;
            let Some(first) = task.issue() else {
                let task = self.link_task(ledger, &id, number)?;
                self.report.did(Side::Ledger, &task, "link the issue that was made for it");
                continue;
            };
            // Two machines synced the same new task at the same moment.
            if self.remote.issues.remove(&number).is_some_and(|it| !it.is_closed()) {
                let message = format!("it was made for the same task as #{first}; close it");
                self.report.left(ProblemKind::Held, number, message);
            }
        }
        Ok(())
    }

    /// Adds a task with a title and a type. The rest comes as any change on GitHub does.
    fn import(&mut self, ledger: &mut Ledger) -> Result<()> {
        for (&number, issue) in &self.remote.issues {
            let task = ledger.by_issue(number);
            let Some(kind) = self.remote.kind(issue).or(task.map(Task::kind)) else { continue };
            let fields = match Fields::of_issue(issue, None, &self.tracked) {
                Ok(_) if task.is_some() => continue,
                Ok(fields) => fields,
                Err(error) => {
                    let subject = task.map_or(Subject::from(number), Subject::from);
                    self.report.left(ProblemKind::Corruption, subject, error.to_string());
                    continue;
                }
            };
            if self.link.issues.contains_key(&number) && self.preference(None) != Some(Side::GitHub)
            {
                if !issue.is_closed() {
                    let message = "its task was removed from the ledger; close the issue";
                    self.report.left(ProblemKind::Conflict, number, message.to_owned());
                }
                continue;
            }
            let title = fields.get(Field::Title).map_or(format!("#{number}"), str::to_owned);
            let item = Item { kind, issue: Some(number), ..Item::default() };
            let task = ledger.add_item(Change { title: Some(title), ..Change::default() }, item)?;
            self.link.issues.remove(&number);
            self.imported.insert(number);
            self.report.did(Side::Ledger, &task, format!("add the {}", kind.name()));
        }
        Ok(())
    }

    /// An issue starts open and on its own. The rest goes as any change here does, evidence first.
    fn create(&mut self, ledger: &mut Ledger, id: &str) -> Result<()> {
        let task = ledger.get(id)?;
        let what = format!("create an issue for the {}", task.kind().name());
        let fields = self.work.fields(ledger, task, &self.tracked);
        let milestone = fields.get(Field::Milestone).map(|it| self.milestone(it)).transpose()?;
        if self.report.is_dry_run {
            self.report.did(Side::GitHub, task, what);
            return Ok(());
        }
        let is_private = self.work.is_private(ledger, task);
        let is_sent = |field: &Field| *field != Field::Status && !(is_private && field.is_text());
        let sent: Vec<_> = Field::ALL.into_iter().filter(is_sent).collect();
        let mut body = Body::marked(&mark(task));
        let mut new = fields.edit(&sent, &mut body, &[], &self.tracked);
        new["title"] = self.work.title(ledger, task).into();
        new["body"] = body.render().into();
        if let Some(milestone) = milestone {
            new["milestone"] = milestone.into();
        }
        let issue: Issue = self.github.client.send(&Request::post("issues", new))?;
        let number = issue.number;
        let fields = Fields::of_issue(&issue, None, &self.tracked)?;
        self.remote.issues.insert(number, issue);
        self.tracked.insert(number);
        self.change_ledger(ledger, |run, ledger| {
            let task = run.link_task(ledger, id, number)?;
            for field in Field::ALL {
                run.link.agreed(number).set(field, &fields[field]);
            }
            run.report.did(Side::GitHub, &task, what);
            Ok(())
        })
    }

    fn link_task(&mut self, ledger: &mut Ledger, id: &str, number: u64) -> Result<Task> {
        self.link.issues.remove(&number);
        ledger.edit_item(id, |item| item.issue = Some(number))
    }
}

/// What was finished before sync was on is history, and a plan's subtasks are one machine's affair.
fn needs_issue(task: &Task) -> bool {
    task.issue().is_none() && task.subtask.is_none() && (!task.is_done() || task.item.is_some())
}
