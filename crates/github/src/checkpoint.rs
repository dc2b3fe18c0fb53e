//! The comment that says where work on a task stands, refreshed when a turn has changed that.

use std::collections::BTreeMap;
use std::process::Command;

use anyhow::Result;
use runecho_exec::git::layout::{current_branch, head_mark};
use runecho_task::{Ledger, Task};
use runecho_workflow::Worker;
use runecho_workspace::UserState;

use crate::GitHub;
use crate::link::{self, Link};
use crate::markdown::code;
use crate::sentinel::{Note, Sentinel};
use crate::work::{Work, issue_of, story_issue};

/// For the end of a turn: starts `ai-task` to [`refresh`] it, if it is out of date. It reads a few
/// files and runs nothing else.
pub fn refresh_later(worker: &Worker<'_>) -> Result<()> {
    let (Some(session), Some(_)) = (worker.session, due(worker)?) else { return Ok(()) };
    let mut command = Command::new(worker.env.bin_dir.join("ai-task"));
    command.args(["github", "sync", "--session", session.as_str(), "--checkpoint"]);
    runecho_exec::detach(command.arg(worker.project.root()))
}

/// One that fails is still due at the end of the next turn.
pub fn refresh(worker: &Worker<'_>) -> Result<()> {
    let user = worker.env.user_state()?;
    // While one waits out a rate limit, later turns do not queue up behind it.
    let only_one = user.try_lock(&UserState::project_file(worker.project, "github-lock"))?;
    let Some((task, state)) = due(worker)?.filter(|_| only_one.is_some()) else { return Ok(()) };
    let ledger = Ledger::read(worker.project)?;
    let is_private = Work::read(worker)?.is_private(&ledger, &task);
    let text = describe(worker, &ledger, &task, is_private);
    let (story, sentinel) = (story_issue(&ledger, &task)?, Sentinel::new("checkpoint", "")?);
    let note = Note::new(sentinel, story, task.state().name(), &text);
    let github = GitHub::open(worker, &|_| {})?;
    let _lock = link::lock(worker.project)?;
    github.post(issue_of(&task)?, &note.sentinel, &github.render(&note)?)?;
    user.update_note(&note_name(worker), |posted: &mut Posted| posted.insert(task.id, state))
        .map(drop)
}

/// The fingerprint of each task's state when it was last posted.
type Posted = BTreeMap<String, String>;

/// The session's task and its state, unless that is posted or may not be.
fn due(worker: &Worker<'_>) -> Result<Option<(Task, String)>> {
    if !link::is_on(worker.project) {
        return Ok(None);
    }
    let Some(task) = worker.session_task()?.filter(|task| task.issue().is_some()) else {
        return Ok(None);
    };
    let description = describe(worker, &Ledger::read(worker.project)?, &task, false);
    let state = link::fingerprint(&description);
    let posted: Posted = worker.env.user_state()?.read_note(&note_name(worker));
    let is_due = posted.get(&task.id) != Some(&state)
        && link::has_consent(worker, &Link::require(worker.project)?.repository)?;
    Ok(is_due.then_some((task, state)))
}

fn describe(worker: &Worker<'_>, ledger: &Ledger, task: &Task, is_private: bool) -> String {
    let root = worker.project.root();
    let progress = ledger.story_of(task).map(|story| {
        let tasks = ledger.children(&story.id);
        format!("{} of {}", tasks.clone().filter(|it| it.is_done()).count(), tasks.count())
    });
    let facts = [
        ("State", Some(task.state().name().to_owned())),
        ("Rung", task.rung().map(code)),
        ("Branch", current_branch(root).filter(|_| !is_private).as_deref().map(code)),
        ("Commit", head_mark(root).filter(|it| it.bytes().all(|byte| byte.is_ascii_hexdigit()))),
        ("Tasks done in the story", progress),
    ];
    facts.into_iter().filter_map(|(name, fact)| Some(format!("- {name}: {}\n", fact?))).collect()
}

fn note_name(worker: &Worker<'_>) -> String {
    UserState::project_file(worker.project, "github-checkpoints.json")
}
