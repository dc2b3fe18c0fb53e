//! The tests that some edits have removed or skipped.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt;
use std::path::{Path, PathBuf};

use runecho_privacy::excerpt;

use super::edit::Edit;
use super::timeline::Run;
use super::{output, source};
use crate::claims::spelling::identifiers;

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

/// Returns the tests that `edits` have taken out of the runs.
///
/// One that has moved, has another in its place, or has gone with the code that it tested is not among them.
pub(super) fn weakened_by(edits: &[Edit]) -> Vec<WeakenedTest> {
    let mut by_name = BTreeMap::<&str, Balance<'_>>::new();
    for edit in edits.iter().filter(|edit| source::may_hold_tests(&edit.path)) {
        for (text, sign) in [(&edit.before, -1), (&edit.after, 1)] {
            for test in source::tests(text) {
                let balance = by_name.entry(test.name).or_default();
                *if test.is_skipped { &mut balance.skipped } else { &mut balance.running } += sign;
                balance.path.get_or_insert(&edit.path);
            }
        }
    }
    let removed_code = removed_definitions(edits, &by_name);
    // A new test takes an old one's place if all that the old one called is still called.
    let is_replaced = |name: &str, path: &Path| {
        let new_homes = by_name.values().filter(|it| it.running > 0).filter_map(|it| it.path);
        let homes: HashSet<_> = new_homes
            .filter(|home| *home == path || edits.iter().any(|it| it.path == *home && it.is_new))
            .collect();
        let new_texts = edits.iter().filter(|edit| homes.contains(&*edit.path));
        let called: HashSet<_> = new_texts.flat_map(|edit| source::calls(&edit.after)).collect();
        let mut old_calls =
            edits.iter().filter_map(|edit| body_of(name, &edit.before)).flat_map(source::calls);
        !homes.is_empty() && old_calls.all(|call| called.contains(call))
    };
    let mut tests = Vec::new();
    for (name, Balance { running, skipped, path }) in &by_name {
        let Some(path) = *path else { continue };
        let how = match (*running < 0, *skipped > 0) {
            (true, true) => Weakening::Skipped,
            (false, true) => Weakening::AddedSkipped,
            (true, false)
                if !is_replaced(name, path) && !tests_any_of(edits, name, &removed_code) =>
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
        if ["test", "Test", "spec"].iter().any(|it| edit.path.to_string_lossy().contains(it)) {
            continue;
        }
        for (text, sign) in [(&edit.before, -1), (&edit.after, 1)] {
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
        let Some(body) = body_of(name, &edit.before) else { return false };
        // A test may also reach the code through a helper, which then goes with it.
        let is_gone_from_file =
            |word: &&str| !edit.after.contains(word) && edit.before.contains(word);
        identifiers(body).any(|word| code.contains(word)) || code.iter().any(is_gone_from_file)
    })
}

/// Returns what `text` has between the test called `name` and the next one.
fn body_of<'a>(name: &str, text: &'a str) -> Option<&'a str> {
    let tests = source::tests(text);
    let position = tests.iter().position(|test| test.name == name)?;
    let offset = |test: &source::Test<'_>| test.name.as_ptr().addr() - text.as_ptr().addr();
    let end = tests.get(position + 1).map_or(text.len(), offset);
    text.get(offset(&tests[position]) + name.len()..end)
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

    /// Returns whether it had run before.
    pub(super) fn has_run_before(&self) -> bool {
        self.how != Weakening::AddedSkipped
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
