//! Whether the work on a task has bought its pass by removing or skipping tests.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use runecho_exec::Deadline;
use runecho_exec::git::{self, Status, Untracked};
use runecho_task::{Ledger, Task};
use runecho_workspace::{Workspace, file};

use super::edit::{self, Edit};
use super::source;
use super::timeline::Timeline;
use super::weakening::{WeakenedTest, weakened_by};

const MAX_FILES: usize = 2000;
const MAX_FILE_BYTES: u64 = 4 << 20;
/// The age from which a commit is not taken for work on the task, since a task may wait for months.
const MAX_COMMIT_AGE: SignedDuration = SignedDuration::from_hours(24);

/// Returns the tests that were removed or skipped in the work on `task`.
///
/// A task with no verify command has no pass but the session's own, so there a test must have been seen to fail.
pub fn weakened_for_task(workspace: &Workspace, task: &Task) -> Result<Vec<WeakenedTest>> {
    if !workspace.settings().test_evidence.enabled {
        return Ok(Vec::new());
    }
    // What came before the last finished task has been looked at for that one.
    let ledger = Ledger::read(workspace.project())?;
    let finished = ledger.tasks().into_iter().filter(|it| it.is_done()).map(|it| &it.updated);
    let times = finished.chain([&task.added]).filter_map(|time| time.parse().ok());
    let since = times.max().unwrap_or(Timestamp::UNIX_EPOCH);

    let (root, is_verified) = (workspace.project().root(), task.verify_command().is_some());
    let mut tests = weakened_since(workspace, since, is_verified)?;
    if is_verified && git::top_of(root).is_some() {
        let base = commit_before_work(root, since.max(Timestamp::now() - MAX_COMMIT_AGE));
        let status = git::status_with_submodules(root, Untracked::Files, Deadline::NEVER)?;
        for revision in base.as_deref().into_iter().chain(["HEAD"]) {
            let weakened = weakened_by(&edits_since_commit(root, &status, revision)?);
            tests.extend(weakened.into_iter().filter(WeakenedTest::has_run_before));
        }
    }
    tests.sort();
    tests.dedup();
    Ok(tests)
}

/// Returns the tests that the workspace's session has removed or skipped after they had failed.
pub fn weakened_in_session(workspace: &Workspace) -> Result<Vec<WeakenedTest>> {
    if !workspace.settings().test_evidence.enabled {
        return Ok(Vec::new());
    }
    weakened_since(workspace, Timestamp::UNIX_EPOCH, false)
}

/// Returns the tests that the session has weakened after `time`. One that was not seen to fail counts only if `counts_all`.
fn weakened_since(
    workspace: &Workspace,
    time: Timestamp,
    counts_all: bool,
) -> Result<Vec<WeakenedTest>> {
    let timeline = Timeline::read(workspace)?;
    let mut tests = weakened_by(&timeline.edits_after(time));
    tests.retain(|test| !is_back(workspace.project().root(), test));
    if !tests.is_empty() {
        let runs: Vec<_> = timeline.runs().collect();
        tests.retain(|test| test.has_failed_in(&runs) || counts_all && test.has_run_before());
    }
    Ok(tests)
}

/// Returns whether `test` runs again in the work tree at `root`, whoever has put it back.
fn is_back(root: &Path, test: &WeakenedTest) -> bool {
    let bytes = file::read_bytes(&root.join(test.path()), MAX_FILE_BYTES).ok().flatten();
    let text = edit::text_of(bytes);
    source::tests(&text).contains(&source::Test { name: &test.name, is_skipped: false })
}

/// Returns the parent of the first of the commits that were made here, one after the other, since `time`.
fn commit_before_work(root: &Path, time: Timestamp) -> Option<String> {
    let since = format!("--since=@{}", time.as_second());
    let log = git::run(
        root,
        &["log", "--walk-reflogs", &since, "--format=%H %gs", "HEAD"],
        Deadline::NEVER,
    )
    .ok()?;
    // Before a pull or a change of branch, the difference would have other people's work.
    let entries = log.lines().filter_map(|line| line.split_once(' '));
    let commits = entries
        .take_while(|(_, what)| what.starts_with("commit:") || what.starts_with("commit (amend):"));
    commits.last().map(|(hash, _)| format!("{hash}^"))
}

fn edits_since_commit(root: &Path, status: &Status, revision: &str) -> Result<Vec<Edit>> {
    let mut paths: BTreeSet<_> = status.changes.iter().map(|change| change.path.clone()).collect();
    // The first commit has no parent to compare with.
    if let Some(head) = &status.head {
        paths.extend(git::changed_between(root, Some(revision), head).unwrap_or_default());
    }
    let paths: Vec<_> =
        paths.iter().map(Path::new).filter(|path| source::is_code(path)).take(MAX_FILES).collect();
    let committed = git::files_at(root, revision, &paths, Deadline::NEVER)?;
    let mut edits = Vec::new();
    for (path, before) in paths.into_iter().zip(committed) {
        if let Ok(after) = file::read_bytes(&root.join(path), MAX_FILE_BYTES) {
            edits.push(Edit::of_bytes(path, before, after));
        }
    }
    Ok(edits)
}
