//! The comment that says where work on a task stands, refreshed when a turn has changed that.

use std::collections::BTreeMap;

use anyhow::Result;
use runecho_contract::session_tasks;
use runecho_exec::git::layout::{current_branch, head_mark};
use runecho_task::{Ledger, Task};
use runecho_workspace::Workspace;
use runecho_workspace::state::{Job, ProjectFile, StateFile};

use crate::GitHub;
use crate::link::{self, Link};
use crate::markdown::code;
use crate::sentinel::{Note, Sentinel};
use crate::work::{Work, issue_of, story_issue};

/// Starts a worker to [`refresh`] the comment, if it is out of date. This reads a few files and runs
/// nothing.
pub fn refresh_later(workspace: &Workspace) -> Result<()> {
    if workspace.settings().domains.enabled
        && workspace.is_in_project()
        && due(workspace)?.is_some()
    {
        workspace.jobs().submit(Job::PostCheckpoint)?;
    }
    Ok(())
}

/// Posts where the session's task stands, if that has changed since it was last posted.
pub fn refresh(workspace: &Workspace) -> Result<()> {
    // While one waits out a rate limit, other sessions' workers do not queue up behind it.
    let Some(_only_one) = posted_file(workspace).try_lock()? else { return Ok(()) };
    let Some((task, state)) = due(workspace)? else { return Ok(()) };
    let ledger = Ledger::read(workspace.project())?;
    let is_private = Work::read(workspace)?.is_private(&ledger, &task);
    let text = describe(workspace, &ledger, &task, is_private);
    let (story, sentinel) = (story_issue(&ledger, &task)?, Sentinel::new("checkpoint", "")?);
    let note = Note::new(sentinel, story, task.state().name(), &text);
    let post = || -> Result<()> {
        let github = GitHub::open(workspace, &|_| {})?;
        let _lock = link::lock(workspace.project())?;
        github.post(issue_of(&task)?, &note.sentinel, &github.render(&note)?).map(drop)
    };
    // Being offline is no fault. The comment is still due at the end of the next turn.
    if post().is_err() {
        return Ok(());
    }
    posted_file(workspace).update(|posted: &mut Posted| posted.insert(task.id, state)).map(drop)
}

/// The fingerprint of each task's state when it was last posted.
type Posted = BTreeMap<String, String>;

/// The session's task and its state, unless that is posted or may not be.
fn due(workspace: &Workspace) -> Result<Option<(Task, String)>> {
    if !link::is_on(workspace.project()) {
        return Ok(None);
    }
    let Some(task) = session_tasks::current_task(workspace)?.filter(|task| task.issue().is_some())
    else {
        return Ok(None);
    };
    let description = describe(workspace, &Ledger::read(workspace.project())?, &task, false);
    let state = link::fingerprint(&description);
    let posted: Posted = posted_file(workspace).read_cache();
    let is_due = posted.get(&task.id) != Some(&state)
        && link::has_consent(workspace, &Link::require(workspace.project())?.repository)?;
    Ok(if is_due { Some((task, state)) } else { None })
}

fn describe(workspace: &Workspace, ledger: &Ledger, task: &Task, is_private: bool) -> String {
    let root = workspace.project().root();
    let progress = ledger.story_of(task).map(|story| {
        let tasks = ledger.children(&story.id);
        format!("{} of {}", tasks.clone().filter(|it| it.is_done()).count(), tasks.count())
    });
    let branch = if is_private { None } else { current_branch(root) };
    let facts = [
        ("State", Some(task.state().name().to_owned())),
        ("Rung", task.rung().map(code)),
        ("Branch", branch.as_deref().map(code)),
        ("Commit", head_mark(root).filter(|it| it.bytes().all(|byte| byte.is_ascii_hexdigit()))),
        ("Tasks done in the story", progress),
    ];
    facts.into_iter().filter_map(|(name, fact)| Some(format!("- {name}: {}\n", fact?))).collect()
}

fn posted_file(workspace: &Workspace) -> StateFile {
    workspace.state().project_file(workspace.project(), ProjectFile::GitHubCheckpoints)
}
