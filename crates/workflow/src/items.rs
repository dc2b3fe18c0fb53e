//! Placing a task in a story or a domain, and the moves that only work items have.

use anyhow::{Result, ensure};
use runecho_contract::private_work;
use runecho_domain::Board;
use runecho_task::{Event, Kind, Label, Ledger, State, Task};
use runecho_workspace::Workspace;

use crate::gates::{self, Step};
use crate::goal::{Documents, Problem};
use crate::tasks;

/// Fails unless a person is there and agrees to what it is given.
pub type AskPerson<'a> = &'a dyn Fn(&str) -> Result<()>;

/// The fields of an item to set. An empty value clears one.
#[derive(Debug, Default)]
pub struct Placement {
    pub kind: Option<Kind>,
    pub parent: Option<String>,
    pub milestone: Option<String>,
    pub domain: Option<String>,
    pub is_private: Option<bool>,
}

/// Places a work item under a parent, domain or milestone. It needs a person to free work from its rules,
/// or to bring in work that is done without them.
pub fn place(
    workspace: &Workspace,
    id: &str,
    placement: &Placement,
    ask: AskPerson<'_>,
) -> Result<Task> {
    let (before, mut after) =
        (Ledger::read(workspace.project())?, Ledger::read(workspace.project())?);
    let id = &placement.apply(&mut after, id)?.id;
    let (old, new) = (Board::open(workspace, &before)?, Board::open(workspace, &after)?);
    new.domains.of(&after, after.get(id)?)?;
    let mut moved = vec![(before.get(id)?, after.get(id)?)];
    moved.extend(before.children(id).zip(after.children(id)));
    let is_freed = |(was, is): &(&Task, &Task)| {
        before.domain_of(was).is_some_and(|it| Some(it) != after.domain_of(is))
            || is.is_done() && before.domain_of(was).is_none() && after.domain_of(is).is_some()
            || old.is_private(was) && !new.is_private(is)
            || was.parent() != is.parent()
                && was.parent().is_some()
                && old.check_holds(was).is_err()
    };
    if moved.iter().any(is_freed) {
        ask(&format!("This exempts work from rules of a domain or a gate. Place task {id} so?"))?;
    }
    Ledger::update(workspace.project(), |ledger| placement.apply(ledger, id))?;
    private_work::secure_private_handoffs(workspace)?;
    moved.iter().rev().try_for_each(|(task, _)| mirror_rung(workspace, &task.id).map(drop))?;
    tasks::current(workspace, id)
}

pub fn block(workspace: &Workspace, id: &str, reason: &str) -> Result<Task> {
    let (task, reason) = (tasks::current(workspace, id)?, gates::shareable(workspace, id, reason)?);
    let reason = Some(&*reason).filter(|it| !it.is_empty());
    Ledger::update(workspace.project(), |ledger| ledger.advance(&task.id, Event::Block, reason))
}

/// A story is closed by a person.
pub fn close(workspace: &Workspace, id: &str, ask: AskPerson<'_>) -> Result<Task> {
    let task = tasks::current(workspace, id)?;
    ensure!(task.is_done(), "task {id} is {}; only resolved work is closed", task.state().name());
    if task.state() == State::Closed {
        return Ok(task);
    }
    gates::gates_before(workspace, &task, Step::Close)?;
    if task.kind() == Kind::Story {
        check_test_plan(workspace, &task)?;
        ask(&format!("Close story {}?", task.id))?;
    }
    gates::pass_gates(workspace, &task, Step::Close)?;
    Ledger::update(workspace.project(), |ledger| ledger.advance(id, Event::Close, None))
}

fn check_test_plan(workspace: &Workspace, story: &Task) -> Result<()> {
    let documents = Documents::of(workspace.project(), workspace.settings())?;
    let plan = documents.design_of(story)?.map(|design| documents.test_plan(&design));
    if plan.transpose()?.flatten().is_none() {
        return Ok(());
    }
    Problem::refuse(&documents.lint_results(&Ledger::read(workspace.project())?, story)?)
}

/// Resolves `task`, whose proof holds, and closes it unless that is for a person to allow.
pub(crate) fn resolve(workspace: &Workspace, task: &Task) -> Result<Task> {
    gates::pass_gates(workspace, task, Step::Resolve)?;
    let task = Ledger::update(workspace.project(), |ledger| {
        let now = ledger.get(&task.id)?;
        ensure!(
            now.verify == task.verify,
            "task {}'s verify command has just changed; try again",
            task.id
        );
        if !now.is_done() {
            ledger.advance(&task.id, Event::Start, None)?;
        }
        ledger.advance(&task.id, Event::Resolve, None)
    })?;
    close_if_free(workspace, task)
}

pub(crate) fn close_if_free(workspace: &Workspace, task: Task) -> Result<Task> {
    let is_free = task.item.is_some()
        && task.kind() != Kind::Story
        && gates::gates_before(workspace, &task, Step::Close).is_ok();
    if is_free { close(workspace, &task.id, &|_| Ok(())) } else { Ok(task) }
}

/// Writes into the ledger where the evidence puts task `id`. A story is on its tasks' lowest rung.
pub(crate) fn mirror_rung(workspace: &Workspace, id: &str) -> Result<Task> {
    Ledger::update(workspace.project(), |ledger| {
        let story = ledger.get(id)?.parent().filter(|it| ledger.get(it).is_ok()).map(str::to_owned);
        for id in [id].into_iter().chain(story.as_deref()) {
            let rung = rung_of(&Board::open(workspace, ledger)?, ledger, ledger.get(id)?)?;
            ledger.edit_item(id, |item| item.rung = rung)?;
        }
        ledger.get(id).cloned()
    })
}

fn rung_of(board: &Board<'_>, ledger: &Ledger, task: &Task) -> Result<Option<String>> {
    let Some(standing) = board.ladder_position(task)? else { return Ok(None) };
    let lowest =
        ledger.children(&task.id).map(|it| standing.binding.height(it.rung()).unwrap_or(0)).min();
    Ok(Some(
        lowest.map_or(standing.rung(), |height| &standing.binding.verify.rungs[height]).id.clone(),
    ))
}

impl Placement {
    fn apply(&self, ledger: &mut Ledger, id: &str) -> Result<Task> {
        let old_story = ledger.get(id)?.parent().map(str::to_owned);
        let task = ledger.edit_item(id, |item| {
            item.kind = self.kind.unwrap_or(item.kind);
            let fields = [
                (&mut item.parent, &self.parent),
                (&mut item.milestone, &self.milestone),
                (&mut item.domain, &self.domain),
            ];
            for (field, value) in fields {
                if let Some(value) = value {
                    *field = Some(value.trim().to_owned()).filter(|it| !it.is_empty());
                }
            }
            if let Some(is_private) = self.is_private {
                item.set_label(Label::Private, is_private);
            }
        })?;
        let wanted = self.domain.as_deref().map(str::trim).filter(|it| !it.is_empty());
        ensure!(
            wanted.is_none() || wanted == ledger.domain_of(&task),
            "task {id} has the domain of its story; change the story's domain"
        );
        ledger.update_story(old_story.as_deref())?;
        ledger.update_story(task.parent()).map(|()| task)
    }
}
