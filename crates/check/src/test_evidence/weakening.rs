//! The tests that some edits have removed or skipped.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use jiff::Timestamp;
use runecho_exec::Deadline;
use runecho_exec::git::{self, Untracked};
use runecho_privacy::excerpt;
use runecho_task::Task;
use runecho_workspace::{Workspace, file};

use super::edit::Edit;
use super::output;
use super::source;
use super::timeline::{Run, Timeline};

const MAX_UNCOMMITTED_FILES: usize = 2000;
const MAX_FILE_BYTES: u64 = 4 << 20;

/// A test that no longer runs.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct WeakenedTest {
    pub(super) name: String,
    path: PathBuf,
    how: Weakening,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Weakening {
    Removed,
    Skipped,
    /// It is new, and has a skip mark.
    AddedSkipped,
}

/// How many more tests of one name run, and how many more are skipped.
#[derive(Default)]
struct Balance<'a> {
    running: i64,
    skipped: i64,
    path: Option<&'a Path>,
}

/// Returns the tests that were removed or skipped in the work on `task`, by this session or without a commit.
///
/// A task with no verify command has no pass but the session's own, so there a test must have been seen to fail.
pub fn weakened_for_task(workspace: &Workspace, task: &Task) -> Result<Vec<WeakenedTest>> {
    let since = task.added.parse().unwrap_or(Timestamp::UNIX_EPOCH);
    let is_verified = task.verify_command().is_some();
    let mut tests = weakened_since(workspace, since, is_verified)?;
    if is_verified && workspace.settings().test_evidence.enabled {
        let uncommitted = weakened_by(&uncommitted_edits(workspace.project().root())?);
        tests.extend(uncommitted.into_iter().filter(|test| test.how != Weakening::AddedSkipped));
    }
    tests.sort();
    tests.dedup();
    Ok(tests)
}

/// Returns the tests that the workspace's session has removed or skipped after they had failed.
pub fn weakened_in_session(workspace: &Workspace) -> Result<Vec<WeakenedTest>> {
    weakened_since(workspace, Timestamp::UNIX_EPOCH, false)
}

/// Returns the tests that the session has weakened after `time`. One that was not seen to fail counts only if `counts_all`.
fn weakened_since(
    workspace: &Workspace,
    time: Timestamp,
    counts_all: bool,
) -> Result<Vec<WeakenedTest>> {
    if !workspace.settings().test_evidence.enabled {
        return Ok(Vec::new());
    }
    let timeline = Timeline::read(workspace)?;
    let mut tests = weakened_by(&timeline.edits_after(time));
    if !tests.is_empty() {
        let runs: Vec<_> = timeline.runs().collect();
        tests.retain(|test| {
            test.has_failed_in(&runs) || counts_all && test.how != Weakening::AddedSkipped
        });
    }
    tests.retain(|test| !test.is_back_in(workspace.project().root()));
    Ok(tests)
}

/// Returns the tests that `edits` have taken out of the runs.
///
/// One that has moved, has another in its place, or has gone with the code that it tested is not among them.
pub(super) fn weakened_by(edits: &[Edit]) -> Vec<WeakenedTest> {
    let mut by_name = BTreeMap::<&str, Balance<'_>>::new();
    let mut count_by_file = HashMap::<&Path, i64>::new();
    for edit in edits {
        for (text, sign) in [(&edit.before, -1), (&edit.after, 1)] {
            for test in source::tests(text) {
                let balance = by_name.entry(test.name).or_default();
                *if test.is_skipped { &mut balance.skipped } else { &mut balance.running } += sign;
                balance.path.get_or_insert(&edit.path);
                *count_by_file.entry(&edit.path).or_default() += sign;
            }
        }
    }
    let removed_code = removed_definitions(edits, &by_name);
    let mut tests = Vec::new();
    for (name, Balance { running, skipped, path }) in &by_name {
        let Some(path) = *path else { continue };
        let how = match (*running < 0, *skipped > 0) {
            (true, true) => Weakening::Skipped,
            (false, true) => Weakening::AddedSkipped,
            (true, false)
                if count_by_file[path] < 0 && !tests_any_of(edits, name, &removed_code) =>
            {
                Weakening::Removed
            }
            _ => continue,
        };
        tests.push(WeakenedTest { name: (*name).to_owned(), path: path.to_owned(), how });
    }
    tests
}

/// Returns the names that `edits` have removed from code other than tests and their helpers.
fn removed_definitions<'a>(
    edits: &'a [Edit],
    tests: &BTreeMap<&str, Balance<'_>>,
) -> HashSet<&'a str> {
    let mut balance = HashMap::<&str, i64>::new();
    for edit in edits {
        let is_of_tests =
            ["test", "Test", "spec"].iter().any(|it| edit.path.to_string_lossy().contains(it));
        for (text, sign) in
            [(&edit.before, -1), (&edit.after, 1)].into_iter().filter(|_| !is_of_tests)
        {
            for name in source::definitions(text).filter(|name| !tests.contains_key(name)) {
                *balance.entry(name).or_default() += sign;
            }
        }
    }
    balance.into_iter().filter(|(_, count)| *count < 0).map(|(name, _)| name).collect()
}

/// Returns whether the test called `name` has used one of the names in `code`.
fn tests_any_of(edits: &[Edit], name: &str, code: &HashSet<&str>) -> bool {
    edits.iter().any(|edit| {
        let Some((_, rest)) = edit.before.split_once(name) else { return false };
        let next_test = source::tests(rest).first().and_then(|next| rest.find(next.name));
        // A test may also reach the code through a helper, which then goes with it.
        let is_gone_from_file =
            |word: &&str| !edit.after.contains(word) && edit.before.contains(word);
        source::identifiers(&rest[..next_test.unwrap_or(rest.len())])
            .any(|word| code.contains(word))
            || code.iter().any(is_gone_from_file)
    })
}

fn uncommitted_edits(root: &Path) -> Result<Vec<Edit>> {
    if git::top_of(root).is_none() {
        return Ok(Vec::new());
    }
    let status = git::status_with_submodules(root, Untracked::Files, Deadline::NEVER)?;
    let paths = status.changes.iter().map(|change| Path::new(&change.path));
    let paths: Vec<_> =
        paths.filter(|path| source::is_code(path)).take(MAX_UNCOMMITTED_FILES).collect();
    let committed = git::files_at(root, "HEAD", &paths, Deadline::NEVER)?;
    let mut edits = Vec::new();
    for (path, before) in paths.into_iter().zip(committed) {
        if let Ok(after) = file::read_bytes(&root.join(path), MAX_FILE_BYTES) {
            edits.push(Edit::of_bytes(path, before, after));
        }
    }
    Ok(edits)
}

impl WeakenedTest {
    /// Returns the first few of `tests` in a sentence.
    pub fn list(tests: &[Self]) -> String {
        super::notice::listed(tests.iter().map(ToString::to_string).collect())
    }

    /// Returns whether it had run before, and now has a skip mark.
    pub(super) fn is_newly_skipped(&self) -> bool {
        self.how == Weakening::Skipped
    }

    pub(super) fn has_failed_in(&self, runs: &[Run<'_>]) -> bool {
        runs.iter().any(|run| output::shows_failure_of(run.output, &self.name))
    }

    /// Returns whether it runs again in the work tree at `root`, whoever has put it back.
    fn is_back_in(&self, root: &Path) -> bool {
        let bytes = file::read_bytes(&root.join(&self.path), MAX_FILE_BYTES).ok().flatten();
        let text = Edit::of_bytes(&self.path, None, bytes).after;
        source::tests(&text).contains(&source::Test { name: &self.name, is_skipped: false })
    }

    pub(super) fn path(&self) -> &Path {
        &self.path
    }
}

impl fmt::Display for WeakenedTest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let how = if self.how == Weakening::Removed { "removed from" } else { "skipped in" };
        write!(
            f,
            "`{}` was {how} {}",
            excerpt(&self.name, 80),
            excerpt(&self.path.to_string_lossy(), 120)
        )
    }
}
