//! Takes what changed on GitHub into the ledger.
//!
//! The agent may hold the user's token, so nothing from there approves, unblocks or reveals
//! anything. The ledger is edited directly, which leaves a verify command untrusted.

use anyhow::{Context, Result, ensure};
use runecho_privacy::excerpt;
use runecho_store::glob::PathSet;
use runecho_task::{Change, Item, Kind, Label as Flag, Ledger, State, Status, Task, split_globs};

use super::{Changed, Pair, Run, ids};
use crate::fields::Field;
use crate::report::{ProblemKind, Side};

impl Run<'_> {
    pub(super) fn pull(&mut self, ledger: &mut Ledger) -> Result<()> {
        let is_private = |task: &&Task| self.work.is_private(ledger, task);
        let private: Vec<_> = ledger.tasks().into_iter().filter(is_private).cloned().collect();
        let mut stories = Vec::new();
        for id in ids(ledger) {
            let Some(pair) = self.pair(ledger, &id) else { continue };
            let is_new = self.mirrored.contains(&pair.issue);
            let taken = self.pull_pair(ledger, pair)?;
            let task = ledger.get(&id)?;
            if taken.contains(&Field::Status) || taken.contains(&Field::Parent) {
                stories.extend(ledger.story_of(task).map(|it| (it.id.clone(), it.issue())));
            }
            if !taken.is_empty() && !is_new {
                let names: Vec<_> = taken.into_iter().map(Field::name).collect();
                self.report.did(Side::Ledger, task, format!("update {}", names.join(", ")));
            }
        }
        for (id, issue) in stories {
            if issue.is_none_or(|it| !self.mirrored.contains(&it)) {
                ledger.update_story(Some(&id))?;
            }
        }
        for Task { id, .. } in private {
            if !self.work.is_private(ledger, ledger.get(&id)?) {
                ledger.edit_item(&id, |item| item.set_label(Flag::Private, true))?;
            }
        }
        self.close_resolved_tasks(ledger)
    }

    /// Returns the fields that it took.
    fn pull_pair(&mut self, ledger: &mut Ledger, mut pair: Pair) -> Result<Vec<Field>> {
        let mut taken = Vec::new();
        for field in Field::ALL {
            let changed = pair.changed(field, self.link.agreed(pair.issue));
            match (changed, self.preference(Some(&pair.task.id))) {
                (Changed::Here, _) => continue,
                // The label is for people to see, and only this machine's approvals are real.
                (Changed::There, _)
                    if field == Field::GateApproved && pair.here[field].is_empty() =>
                {
                    continue;
                }
                (Changed::Both, None) => {
                    self.report.left(ProblemKind::Conflict, &pair.task, conflict(&pair, field));
                    continue;
                }
                (Changed::Nowhere, _) | (Changed::Both, Some(Side::Ledger)) => {}
                (Changed::There | Changed::Both, preferred) => {
                    match self.take(ledger, &pair, field) {
                        Ok(()) => taken.push(field),
                        Err(_) if preferred == Some(Side::Ledger) => {}
                        Err(error) => {
                            let message =
                                format!("its {} on GitHub was not taken: {error:#}", field.name());
                            self.report.left(ProblemKind::Held, &pair.task, message);
                            continue;
                        }
                    }
                    pair.task = ledger.get(&pair.task.id)?.clone();
                    pair.here = self.work.fields(ledger, &pair.task, &self.tracked);
                }
            }
            // Whatever still differs now counts as a change here, and is sent.
            self.link.agreed(pair.issue).set(field, &pair.there[field]);
        }
        Ok(taken)
    }

    /// After an error the ledger is as it was.
    fn take(&mut self, ledger: &mut Ledger, pair: &Pair, field: Field) -> Result<()> {
        let Pair { task, there, .. } = pair;
        let (id, value) = (&task.id, there.get(field).map(str::to_owned));
        let is_a_step = matches!(field, Field::Parent | Field::Domain | Field::Rung)
            || field == Field::Status && there.state() != State::Blocked;
        ensure!(
            !is_a_step || !self.work.is_held(task),
            "a gate or veto holds it, which no label lifts"
        );
        let mut named = there.numbers(field).filter_map(|it| Some(ledger.by_issue(it)?.id.clone()));
        let mut change = Change::default();
        let mut item =
            Item { state: task.state(), ..task.item.as_deref().cloned().unwrap_or_default() };
        match field {
            Field::Status => return self.take_state(ledger, pair),
            Field::Type => item.kind = Kind::named(&there[field]).context("it is no known type")?,
            Field::Parent => item.parent = named.next(),
            Field::Domain => item.domain = value,
            Field::Rung => item.rung = self.check_rung(ledger, pair).map(|()| value)?,
            Field::Milestone => item.milestone = value,
            Field::Description => item.body = value.unwrap_or_default(),
            Field::Title => change.title = value,
            Field::Verify => change.verify = Some(value.unwrap_or_default()),
            Field::Scope => {
                PathSet::new(split_globs(&there[field]))?;
                change.scope = Some(value.unwrap_or_default());
            }
            Field::BlockedBy => {
                let is_tracked = |id: &&String| {
                    ledger
                        .get(id)
                        .ok()
                        .and_then(Task::issue)
                        .is_some_and(|it| self.tracked.contains(&it))
                };
                let only_here = task.blocked_by.iter().filter(|id| !is_tracked(id)).cloned();
                change.blocked_by = Some(only_here.chain(named).collect());
            }
            Field::Private | Field::GatePending | Field::GateApproved | Field::Vetoed => {
                let flag = field.flag().context("it is no label")?;
                item.set_label(flag, value.is_some() || self.work.upholds(task, flag));
                return ledger.edit_item(id, |old| *old = item).map(drop);
            }
        }
        ledger.edit_item(id, |old| *old = item)?;
        ledger.edit(id, change).map(drop)
    }

    fn take_state(&mut self, ledger: &mut Ledger, pair: &Pair) -> Result<()> {
        let Pair { task, there, .. } = pair;
        let state = match (task.state(), there.state()) {
            // GitHub's button for reopening leaves the label as it was.
            (State::Closed, State::Resolved | State::Open) => State::Reopened,
            (_, state) => state,
        };
        if state.status() == Status::Done && !task.is_done() && task.verify_command().is_some() {
            ledger.set_status(&task.id, Status::Done, None, !self.has_passed(task)?)?;
        }
        self.mirrored.insert(pair.issue);
        ledger.edit_item(&task.id, |item| (item.state, item.reason) = (state, None)).map(drop)
    }

    fn check_rung(&self, ledger: &Ledger, Pair { task, there, .. }: &Pair) -> Result<()> {
        let Some(binding) = self.work.binding(ledger, task) else { return Ok(()) };
        let rung = &binding.verify.rungs[binding.height(there.get(Field::Rung))?];
        ensure!(
            rung.reversible || there.state() == State::Closed,
            "`{}` is irreversible, so work enters it only through its gate",
            rung.id
        );
        Ok(())
    }

    /// A task's pull request goes to its story's branch, where no keyword closes anything.
    fn close_resolved_tasks(&mut self, ledger: &mut Ledger) -> Result<()> {
        for id in ids(ledger) {
            let Some(pair @ Pair { task, .. }) = &self.pair(ledger, &id) else { continue };
            let is_free =
                [Field::GatePending, Field::Vetoed].iter().all(|it| pair.here[*it].is_empty());
            if task.kind() == Kind::Story
                || task.state() != State::Resolved
                || task.unverified
                || !is_free
            {
                continue;
            }
            let is_due = match pair.changed(Field::Status, self.link.agreed(pair.issue)) {
                Changed::Here => self.is_proven(ledger, task)?,
                Changed::Nowhere => self.has_passed(task)?,
                Changed::There | Changed::Both => false,
            };
            if is_due {
                self.report.did(Side::Ledger, task, "close the resolved task");
                ledger.edit_item(&id, |item| item.state = State::Closed)?;
            }
        }
        Ok(())
    }
}

fn conflict(pair: &Pair, field: Field) -> String {
    let [here, there] = [&pair.here, &pair.there].map(|side| match side.get(field) {
        Some(value) => format!("`{}`", excerpt(value, 60)),
        None if field == Field::Status => "`open`".to_owned(),
        None => "nothing".to_owned(),
    });
    format!("its {} changed on both sides, to {here} here and to {there} on GitHub", field.name())
}
