//! The tests that some edits have removed or skipped.

use std::cell::OnceCell;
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

/// A test as it was before an edit.
struct OldTest<'a> {
    /// What stands between its name and the next test's.
    body: &'a str,
    uses_removed_code: bool,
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
    let old_tests = OnceCell::new();
    let mut new_calls = HashMap::new();
    let mut is_accounted_for = |name: &str, path| {
        let old_tests = old_tests.get_or_init(|| old_tests_in(edits, &removed_code));
        let namesakes = old_tests.get(name).map_or(&[][..], Vec::as_slice);
        let called =
            new_calls.entry(path).or_insert_with(|| calls_of_new_tests(edits, &by_name, path));
        // A new test takes an old one's place if all that the old one called is still called.
        let mut old_calls = namesakes.iter().flat_map(|test| source::calls(test.body));
        let is_replaced =
            called.as_ref().is_some_and(|called| old_calls.all(|call| called.contains(call)));
        is_replaced || namesakes.iter().any(|test| test.uses_removed_code)
    };
    let mut tests = Vec::new();
    for (name, Balance { running, skipped, path }) in &by_name {
        let Some(path) = *path else { continue };
        let how = match (*running < 0, *skipped > 0) {
            (true, true) => Weakening::Skipped,
            (false, true) => Weakening::AddedSkipped,
            (true, false) if !is_accounted_for(name, path) => Weakening::Removed,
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

/// Returns what is called in the files where a test could take the place of one from `path`, if there are any.
fn calls_of_new_tests<'a>(
    edits: &'a [Edit],
    tests: &BTreeMap<&str, Balance<'_>>,
    path: &Path,
) -> Option<HashSet<&'a str>> {
    let mut homes: HashSet<_> =
        tests.values().filter(|it| it.running > 0).filter_map(|it| it.path).collect();
    homes.retain(|home| *home == path || edits.iter().any(|it| it.path == *home && it.is_new));
    if homes.is_empty() {
        return None;
    }
    let new_texts = edits.iter().filter(|edit| homes.contains(&*edit.path));
    Some(new_texts.flat_map(|edit| source::calls(&edit.after)).collect())
}

/// Returns the tests as they were before `edits`, by name. Of namesakes in one text, the first counts.
fn old_tests_in<'a>(
    edits: &'a [Edit],
    removed_code: &HashSet<&str>,
) -> HashMap<&'a str, Vec<OldTest<'a>>> {
    let mut by_name = HashMap::<_, Vec<_>>::new();
    for Edit { before, after, .. } in edits {
        let tests = source::tests(before);
        // A test may also reach the code through a helper, which then goes with it.
        let is_gone_from_file = |word: &&str| !after.contains(word) && before.contains(word);
        let has_lost_code = !tests.is_empty() && removed_code.iter().any(is_gone_from_file);
        let offset = |test: &source::Test<'_>| test.name.as_ptr().addr() - before.as_ptr().addr();
        let mut seen = HashSet::new();
        for (position, test) in tests.iter().enumerate() {
            if seen.insert(test.name) {
                let end = tests.get(position + 1).map_or(before.len(), offset);
                let body = &before[offset(test) + test.name.len()..end];
                let uses_removed_code =
                    has_lost_code || identifiers(body).any(|word| removed_code.contains(word));
                by_name.entry(test.name).or_default().push(OldTest { body, uses_removed_code });
            }
        }
    }
    by_name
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn many_tests_that_are_removed_from_a_large_file_are_judged() {
        let tests: Vec<_> =
            (0..2000).map(|number| format!("def test_{number}(): pay()\n")).collect();
        let removal = Edit::of_bytes(Path::new("test_cart.py"), Some(tests.concat().into()), None);
        assert_eq!(weakened_by(&[removal]).len(), tests.len());
    }
}
