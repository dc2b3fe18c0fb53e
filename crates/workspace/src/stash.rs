//! Where generated files go while `git stash --all` has taken `.ai/` away.
//!
//! `git stash pop` fails if a file that it would bring back exists. So until the stash is popped or
//! dropped, RunEcho generates nothing in `.ai/` and uses a stand-in folder in git's own.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use runecho_exec::Deadline;
use runecho_exec::git::layout::WorkTree;
use runecho_exec::git::runner::Runner;

use crate::folder_id::folder_id;
use crate::layout::{AI_DIR, HANDOFF, LASTING_MARK, SCRATCH, TASK_CORE, TASKS};

const GIT_PATIENCE: Duration = Duration::from_secs(1);
/// The file beside a stand-in that has git's last answer, and the list of stashes that it was for.
const LAST_ANSWER: &str = "is-stashed";

/// Returns the folder that stands in for the `.ai/` of `root`, if a stash holds that.
pub(crate) fn active_stand_in(root: &Path) -> Option<PathBuf> {
    // As a rule, the first of these ends the search. Whoever writes one of the last two expects the rest beside it.
    let state_dir = root.join(AI_DIR);
    if [SCRATCH, LASTING_MARK, HANDOFF, TASK_CORE].iter().any(|name| state_dir.join(name).exists())
    {
        return None;
    }
    let common_dir = WorkTree::around(root)?.common_dir;
    let lists = ["logs/refs/stash", "reftable/tables.list"];
    let list = lists.iter().find_map(|name| common_dir.join(name).metadata().ok())?;
    let version = format!("{} {:?}", list.len(), list.modified().ok()?);
    let stand_in = stand_in_of(root)?;
    let answer_file = stand_in.with_file_name(LAST_ANSWER);
    let last_answer = fs_err::read_to_string(&answer_file).ok();
    let is_held =
        if let Some(answer) = last_answer.as_deref().and_then(|it| it.strip_prefix(&version)) {
            answer == " true"
        } else {
            let is_held = is_stashed(root, &folder_id(root)?).ok()?;
            // Without this note, git is only asked again.
            let _ = fs_err::create_dir_all(stand_in.parent()?)
                .and_then(|()| fs_err::write(answer_file, format!("{version} {is_held}")));
            is_held
        };
    if is_held { Some(stand_in) } else { None }
}

/// Returns where the stand-in for the `.ai/` of `root` is, whether or not it exists.
pub(crate) fn stand_in_of(root: &Path) -> Option<PathBuf> {
    let common_dir = WorkTree::around(root)?.common_dir;
    Some(common_dir.join("runecho-during-stash").join(folder_id(root)?).join(AI_DIR))
}

/// Returns whether a stash has taken away a ledger that was not committed.
pub(crate) fn holds_ledger(root: &Path) -> bool {
    stashed(root, TASKS, "--batch-check").is_ok_and(|answers| answers.contains(" blob "))
}

/// Returns whether a stash has this work tree's mark. All work trees share one list of stashes.
fn is_stashed(root: &Path, work_tree_id: &str) -> Result<bool> {
    Ok(stashed(root, LASTING_MARK, "--batch")?.contains(work_tree_id))
}

/// Returns what `git cat-file` with `flag` says of the untracked file `name` in each stash.
fn stashed(root: &Path, name: &str, flag: &str) -> Result<String> {
    let git = Runner::new(root).until(Deadline::after(GIT_PATIENCE));
    let mut objects = String::new();
    for stash in
        git.text(&["rev-list", "--walk-reflogs", "--ignore-missing", "refs/stash", "--"])?.lines()
    {
        // A stash's third parent holds the untracked and ignored files.
        writeln!(objects, "{stash}^3:./{AI_DIR}/{name}")?;
    }
    git.feed(&["cat-file", flag], objects)
}
