//! Takes what changed on GitHub into the ledger.
//!
//! The agent may hold the user's token, so nothing from there approves, unblocks or reveals
//! anything. The ledger is edited directly, which leaves a verify command untrusted.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use runecho_privacy::excerpt;
use runecho_task::{Change, Item, Kind, Label as Flag, Ledger, State, Status, Task};
use runecho_workspace::glob::{PathSet, split_globs};

use super::{Changed, Pair, Run, ids};
use crate::fields::Field;
use crate::report::{ProblemKind, Side};

impl Run<'_> {
    pub(super) fn pull(&mut self, ledger: &mut Ledger) -> Result<()> {
        let is_private = |task: &&Task| self.work.is_private(ledger, task);
        let private: Vec<_> = ledger.tasks().into_iter().filter(is_private).cloned().collect();
        // A story whose own state has just come from GitHub is not derived from its tasks.
        let (mut stories, mut mirrored) = (BTreeSet::new(), BTreeSet::new());
        for id in ids(ledger) {
            let Some(pair) = self.pair(ledger, &id) else { continue };
            let is_new = self.imported.contains(&pair.issue);
            let taken = self.pull_pair(ledger, pair)?;
            let task = ledger.get(&id)?;
            if taken.contains(&Field::Status) || taken.contains(&Field::Parent) {
                stories.extend(ledger.story_of(task).map(|it| it.id.clone()));
            }
            if is_new || taken.contains(&Field::Status) {
                mirrored.insert(id);
            }
            if !taken.is_empty() && !is_new {
                let names: Vec<_> = taken.into_iter().map(Field::name).collect();
                self.report.did(Side::Ledger, task, format!("update {}", names.join(", ")));
            }
        }
        stories.difference(&mirrored).try_for_each(|id| ledger.update_story(Some(id)))?;
        for Task { id, .. } in private {
            if !self.work.is_private(ledger, ledger.get(&id)?) {
                ledger.edit_item(&id, |item| item.set_label(Flag::Private, true))?;
            }
        }
        Ok(())
    }

    /// Returns the fields that it took.
    fn pull_pair(&mut self, ledger: &mut Ledger, mut pair: Pair) -> Result<Vec<Field>> {
        let mut taken = Vec::new();
        for field in Field::ALL {
            let changed = pair.changed(field, self.link.agreed(pair.issue));
            match (changed, self.preference(Some(&pair.task.id))) {
                (Changed::Here, _) => continue,
                // The label is for people to see, and only this machine's approvals are real.
                (Changed::There, preferred)
                    if field == Field::GateApproved && pair.here[field].is_empty() =>
                {
                    if preferred != Some(Side::Ledger) {
                        continue;
                    }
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

    /// Takes GitHub's value of `field` into the ledger. After an error the ledger is as it was.
    fn take(&self, ledger: &mut Ledger, pair: &Pair, field: Field) -> Result<()> {
        let Pair { task, there, .. } = pair;
        let (id, value) = (&task.id, there.get(field).map(str::to_owned));
        if !self.imported.contains(&pair.issue) {
            self.check_not_freed(ledger, pair, field)?;
        }
        let mut named = there.numbers(field).filter_map(|it| Some(ledger.by_issue(it)?.id.clone()));
        let mut change = Change::default();
        let mut item =
            Item { state: task.state(), ..task.item.as_deref().cloned().unwrap_or_default() };
        match field {
            Field::Status => return self.take_state(ledger, pair),
            Field::Type => item.kind = Kind::named(&there[field]).context("it is no known type")?,
            Field::Parent => item.parent = named.next(),
            Field::Domain => item.domain = value,
            Field::Rung => {
                let binding = self.work.binding(ledger, task);
                binding.map(|it| it.height(value.as_deref())).transpose()?;
                item.rung = value;
            }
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
                item.set_label(flag, value.is_some());
                return ledger.edit_item(id, |old| *old = item).map(drop);
            }
        }
        ledger.edit_item(id, |old| *old = item)?;
        ledger.edit(id, change).map(drop)
    }

    fn take_state(&self, ledger: &mut Ledger, pair: &Pair) -> Result<()> {
        let Pair { task, there, .. } = pair;
        let state = match (task.state(), there.state()) {
            // GitHub's button for reopening leaves the label as it was.
            (State::Closed, State::Resolved | State::Open) => State::Reopened,
            (_, state) => state,
        };
        ledger.edit_item(&task.id, |item| (item.state, item.reason) = (state, None))?;
        let needs_proof = task.verify_command().is_some()
            || ledger.domain_of(task).is_some() && ledger.children(&task.id).next().is_none();
        if state.status() == Status::Done
            && !task.is_done()
            && needs_proof
            && !self.has_passed(task)?
        {
            ledger.mark_unverified(&task.id)?;
        }
        Ok(())
    }

    /// Fails if taking `field` would free the task from something, which only a person here may do.
    fn check_not_freed(&self, ledger: &Ledger, pair: &Pair, field: Field) -> Result<()> {
        let Pair { task, there, .. } = pair;
        let new_story = there.numbers(Field::Parent).find_map(|it| ledger.by_issue(it));
        let leaves_domain = ledger.domain_of(task).is_some_and(|old| match field {
            Field::Parent => new_story.and_then(|it| ledger.domain_of(it)) != Some(old),
            _ => field == Field::Domain,
        });
        ensure!(!leaves_domain, "work leaves its domain only by `ai-task place`");
        let frees = match field {
            Field::GatePending | Field::Vetoed => there[field].is_empty(),
            Field::Status => {
                there.state().status() == Status::Done || task.state() == State::Blocked
            }
            _ => matches!(field, Field::Type | Field::Parent | Field::Rung),
        };
        ensure!(
            !frees || !self.work.is_held(ledger, task),
            "a gate or veto holds it, which no label lifts; `ai-task gate list` shows what does"
        );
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
