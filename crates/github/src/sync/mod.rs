//! One sync: read GitHub whole, pair tasks with issues, take what changed there, send what
//! changed here.
//!
//! A field is compared three ways: in the ledger, on GitHub, and as the two last agreed.

mod milestones;
mod notes;
mod pair;
mod pull;
mod push;

use std::collections::BTreeSet;

use anyhow::Result;
use runecho_task::{Kind, Ledger, Task};

use crate::GitHub;
use crate::fields::{Field, Fields};
use crate::labels::{self, Fix};
use crate::link::{self, Agreed, Link};
use crate::remote::Remote;
use crate::report::{Report, Side};
use crate::work::Work;

#[derive(Debug, Default)]
pub struct Options {
    /// The side that wins where both have changed.
    pub prefer: Option<Side>,
    /// The ids of the tasks for which it does. None means all.
    pub only: Vec<String>,
}

struct Run<'a> {
    github: &'a GitHub<'a>,
    options: &'a Options,
    report: &'a mut Report,
    work: Work,
    remote: Remote,
    link: Link,
    /// The issues that are in the ledger and on GitHub.
    tracked: BTreeSet<u64>,
    /// The issues that this sync has added to the ledger.
    imported: BTreeSet<u64>,
}

/// The side on which a field has changed since the two sides agreed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Changed {
    Nowhere,
    Here,
    There,
    Both,
}

/// A task and its issue, side by side.
struct Pair {
    task: Task,
    issue: u64,
    here: Fields,
    there: Fields,
}

impl GitHub<'_> {
    /// Brings the ledger and the issues into agreement. With a `report` for a dry run, nothing is written
    /// on either side.
    pub fn sync(&self, options: &Options, report: &mut Report) -> Result<()> {
        let project = self.workspace.project();
        let _lock = link::lock(project)?;
        let (link, work) = (Link::require(project)?, Work::read(self.workspace)?);
        let mut ledger = Ledger::read(project)?;
        options.only.iter().try_for_each(|id| ledger.get(id).map(drop))?;
        let stories = ledger.tasks().into_iter().filter(|task| task.kind() == Kind::Story);
        let remote = Remote::read(&self.client, &stories.filter_map(Task::issue).collect())?;
        if !report.is_dry_run {
            link::note_consent(self.workspace, &link.repository)?;
        }
        let (tracked, imported) = Default::default();
        Run { github: self, options, report, work, remote, link, tracked, imported }
            .all(&mut ledger)
    }
}

impl Run<'_> {
    fn all(&mut self, ledger: &mut Ledger) -> Result<()> {
        // A colour is for `setup` to fix, so that a team may keep its own.
        for fix in labels::fixes(&self.work.domains, &self.remote.labels) {
            if matches!(fix, Fix::Create(_)) {
                fix.apply(&self.github.client, self.report)?;
            }
        }
        self.create_planned_milestones(ledger)?;
        self.pair_up(ledger)?;
        self.change_ledger(ledger, Self::pull)?;
        self.push(ledger)?;
        self.update_milestones(ledger)?;
        self.save()
    }

    /// Makes `change` under the ledger's lock, which no call to GitHub ever holds. `ledger` is the
    /// result, and in a dry run is all that changes.
    fn change_ledger(
        &mut self,
        ledger: &mut Ledger,
        change: impl FnOnce(&mut Self, &mut Ledger) -> Result<()>,
    ) -> Result<()> {
        if self.report.is_dry_run {
            return change(self, ledger);
        }
        let project = self.github.workspace.project();
        Ledger::update(project, |ledger| change(self, ledger))?;
        *ledger = Ledger::read(project)?;
        self.save()
    }

    /// Saves what the two sides agree on. This always comes after the change that it records, so a sync
    /// that is cut off in between leaves the two sides equal.
    fn save(&self) -> Result<()> {
        if self.report.is_dry_run {
            Ok(())
        } else {
            self.link.save(self.github.workspace.project())
        }
    }

    /// Returns a task together with its issue. Returns `None` if it has no issue, or a corrupt one.
    fn pair(&self, ledger: &Ledger, id: &str) -> Option<Pair> {
        let task = ledger.get(id).ok()?.clone();
        let issue = task.issue()?;
        let (here, there) =
            (self.work.fields(ledger, &task, &self.tracked), self.there(issue)?.ok()?);
        Some(Pair { task, issue, here, there })
    }

    fn there(&self, issue: u64) -> Option<Result<Fields>> {
        let parent = self.remote.parents.get(&issue).copied();
        Some(Fields::of_issue(self.remote.issues.get(&issue)?, parent, &self.tracked))
    }

    fn preference(&self, id: Option<&str>) -> Option<Side> {
        let only = &self.options.only;
        let is_named = only.iter().any(|it| Some(it.trim().trim_start_matches('#')) == id);
        if only.is_empty() || is_named { self.options.prefer } else { None }
    }
}

impl Pair {
    fn changed(&self, field: Field, agreed: &Agreed) -> Changed {
        let (here, there) = (&self.here[field], &self.there[field]);
        let is_private = self.here.get(Field::Private).is_some();
        let is_inherited = field == Field::Domain && self.task.parent().is_some();
        match (agreed.was(field, here), agreed.was(field, there)) {
            _ if here == there => Changed::Nowhere,
            // Private words stay here, and what stands in for them does not replace them.
            _ if is_private && field.is_text() && !here.is_empty() => Changed::Nowhere,
            // A missing label says nothing where it is implied.
            _ if there.is_empty() && (is_inherited || field == Field::Type) => Changed::Nowhere,
            _ if is_inherited => Changed::Here,
            (true, _) => Changed::There,
            (_, true) => Changed::Here,
            // Nobody chose the first rung: it came with the domain.
            _ if field == Field::Rung && self.task.rung().is_none() => Changed::There,
            _ => Changed::Both,
        }
    }
}

/// Stories first, since their tasks name them and follow their domain.
fn ids(ledger: &Ledger) -> Vec<String> {
    let mut tasks = ledger.tasks();
    tasks.sort_by_key(|task| task.kind() != Kind::Story);
    tasks.into_iter().map(|task| task.id.clone()).collect()
}
