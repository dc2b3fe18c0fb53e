//! The result of a test run, as its output shows it. A pipe hides the exit status, and may leave only a few lines.

use runecho_workspace::text::is_among;
use runecho_workspace::transcript::CallOutcome;

use super::runners::Testing;

/// The ways in which runners start a line on a test that has failed, or on tests that could not be built.
const FAILURE_STARTS: [&str; 17] = [
    "✖ failing tests",
    "--- FAIL",
    "FAIL ",
    "FAIL\t",
    "FAIL:",
    "FAIL [",
    "FAILED ",
    "(fail) ",
    "not ok ",
    "test result: FAILED",
    "error: test failed",
    "rspec ./",
    "Failed! ",
    "FAILURES!",
    "ERRORS!",
    "** TEST FAILED",
    "ERROR collecting ",
];
/// The starts of lines that say that something has failed, which may be a linter if one ran too.
const BREAKDOWN_STARTS: [&str; 16] = [
    "E   ",
    "AssertionError",
    "✕ ",
    "× ",
    "panic: ",
    "error: could not compile",
    "error[E",
    "error: script ",
    "ERROR task failed",
    "ELIFECYCLE ",
    "npm ERR! ",
    "npm error Lifecycle",
    "make: *** ",
    "BUILD FAILED",
    "BUILD FAILURE",
    "WARNING: DATA RACE",
];
const PASS_STARTS: [&str; 6] =
    ["ok  \t", "--- PASS", "OK (", "Passed! ", "** TEST SUCCEEDED", "All tests passed"];
const FAILED_WORDS: &str = "fail failed failing failure failures error errors";
const PASSED_WORDS: &str = "pass passed passing example examples tests run runs";
/// All the other words that a runner's summary has.
const SUMMARY_WORDS: &str = "test suite suites file files spec specs total of in out s ms m sec seconds \
    result ok skip skipped ignored measured filtered finished pending todo deselected xfailed xpassed \
    warning warnings assertions skips summary done doctest doctests excluded flaky slow duration \
    executed with unexpected subtests rerun info";

/// How a run has ended.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum TestResult {
    Passed,
    /// It has failed, as this line shows.
    Failed(String),
    Unknown,
}

impl TestResult {
    /// Returns the result of a command that does this `testing`.
    pub(super) fn of(testing: &Testing, outcome: &CallOutcome, output: &str) -> Self {
        match (Self::shown_in(output, testing.prints_only_tests), outcome) {
            (_, CallOutcome::NotRun | CallOutcome::Unknown) => Self::Unknown,
            (Self::Failed(_), _) if testing.is_experiment => Self::Unknown,
            // A test may print what looks like a failure, but the runner knows.
            (_, CallOutcome::Succeeded) if testing.ends_as_tests_do && !ran_nothing(output) => {
                Self::Passed
            }
            (Self::Passed | Self::Unknown, CallOutcome::Failed(how))
                if testing.ends_as_tests_do =>
            {
                Self::Failed(how.clone())
            }
            (shown, _) => shown,
        }
    }

    /// Returns what `output` says by itself. Any error counts if it `is_all_of_tests`.
    pub(super) fn shown_in(output: &str, is_all_of_tests: bool) -> Self {
        let (mut failure, mut breakdown, mut has_passed) = (None, None, false);
        for whole_line in console::strip_ansi_codes(output).lines() {
            let line = without_prefix(whole_line);
            let counts = summary_counts(line);
            if counts.is_some_and(|counts| counts.failed > 0) || is_failure(line) {
                failure.get_or_insert_with(|| line.to_owned());
            } else if BREAKDOWN_STARTS.iter().any(|start| line.starts_with(start))
                && (is_all_of_tests || whole_line.contains("test"))
            {
                breakdown.get_or_insert_with(|| whole_line.trim().to_owned());
            }
            has_passed |= counts.is_some_and(|counts| counts.passed > 0)
                || is_among(line, "PASS OK")
                || PASS_STARTS.iter().any(|start| line.starts_with(start)) && !ran_nothing(line);
        }
        match failure.or(breakdown) {
            Some(line) => Self::Failed(line),
            None if has_passed => Self::Passed,
            None => Self::Unknown,
        }
    }
}

/// Returns whether a line of `output` that tells of a failure has `name`.
pub(super) fn shows_failure_of(output: &str, name: &str) -> bool {
    console::strip_ansi_codes(output).lines().map(without_prefix).any(|line| {
        let is_marked =
            line.starts_with(['●', '✕', '×', '✗', '✖', '❯', '_']) || line.starts_with("---- ");
        line.contains(name) && (is_marked || is_failure(line) || line.starts_with("ERROR"))
    })
}

/// Returns how many tests the summaries in `output` count as skipped or left out, if it has any.
pub(super) fn left_out_count(output: &str) -> Option<u64> {
    let output = console::strip_ansi_codes(output);
    let summaries = output.lines().map(without_prefix).filter_map(summary_counts);
    let summaries = summaries.filter(|it| it.passed > 0 || it.failed > 0 || it.left_out > 0);
    summaries.map(|counts| counts.left_out).reduce(u64::saturating_add)
}

/// Returns whether the runner has not even started, as when it is not installed or its arguments are wrong.
pub(super) fn has_not_started(output: &str) -> bool {
    let causes = [
        "command not found",
        ": not found",
        "No module named pytest",
        "file or directory not found",
    ];
    output.lines().count() <= 10
        && causes.iter().any(|cause| output.contains(cause))
        && TestResult::shown_in(output, false) == TestResult::Unknown
}

fn ran_nothing(output: &str) -> bool {
    let results = || output.lines().filter(|line| line.starts_with("ok  \t"));
    results().next().is_some() && results().all(|line| line.ends_with("[no tests to run]"))
}

fn is_failure(line: &str) -> bool {
    let is_expected = line.contains("# TODO");
    let is_go_build_error = line.starts_with("# ") && line.ends_with(".test]");
    let has_verdict =
        line.ends_with(" ... FAILED") || line.contains("::") && line.contains(" FAILED");
    let is_heading =
        line.starts_with("===") && is_among(line.trim_matches(['=', ' ']), "FAILURES ERRORS");
    let marks =
        line.strip_suffix("%]").and_then(|it| it.split('[').next()?.split_whitespace().last());
    let is_failing_progress =
        marks.is_some_and(|it| it.contains(['F', 'E']) && it.chars().all(|c| ".FEsxX".contains(c)));
    is_among(line, "FAIL failures:")
        || is_heading
        || is_failing_progress
        || line.starts_with("● ") && line.contains(" › ")
        || is_go_build_error
        || has_verdict
        || FAILURE_STARTS.iter().any(|start| line.starts_with(start)) && !is_expected
}

/// Returns `line` without what a task runner or `grep -n` has put before it.
fn without_prefix(line: &str) -> &str {
    let mut line = line.trim();
    if let Some((number, rest)) = line.split_once(':')
        && number.parse::<u32>().is_ok()
    {
        line = rest.trim_start();
    }
    if let Some((task, rest)) = line.split_once(' ')
        && (task.starts_with('[') && task.ends_with(']')
            || task.contains(":test") && task.ends_with(':'))
    {
        line = rest.trim_start();
    }
    line
}

#[derive(Debug, Default, Clone, Copy)]
struct Counts {
    passed: u64,
    failed: u64,
    left_out: u64,
}

/// Returns the counts in `line`, if it is a runner's summary such as `2 failed, 5 passed in 0.3s`.
fn summary_counts(line: &str) -> Option<Counts> {
    if line.len() > 200 {
        return None;
    }
    let line =
        line.to_lowercase().replace("tests failed", "failed").replace("tests passed", "passed");
    let is_known =
        |word| [FAILED_WORDS, PASSED_WORDS, SUMMARY_WORDS].iter().any(|it| is_among(word, it));
    if !line.split(|c: char| !c.is_ascii_alphabetic()).all(|word| word.is_empty() || is_known(word))
    {
        return None;
    }
    let tokens: Vec<_> = line
        .split(|c: char| !c.is_ascii_alphanumeric() && c != ':')
        .filter(|it| !it.is_empty())
        .collect();
    let number_at = |position: usize| tokens.get(position)?.parse::<u64>().ok();
    let mut counts = Counts::default();
    for (position, token) in tokens.iter().enumerate() {
        let word = token.trim_end_matches(':');
        let before = position.checked_sub(1).and_then(number_at);
        let is_label = word != *token || position == 0;
        let count = if is_label { number_at(position + 1) } else { before }.unwrap_or(0);
        if is_among(word, FAILED_WORDS) {
            counts.failed = counts.failed.saturating_add(count);
        } else if is_among(word, "skip skipped skips ignored deselected xfailed pending") {
            counts.left_out = counts.left_out.saturating_add(count);
        } else if is_among(word, PASSED_WORDS)
            && (word.starts_with("pass") || line.contains("fail"))
        {
            counts.passed = counts.passed.saturating_add(count);
        }
    }
    Some(counts)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_common_runners_last_lines_tell_its_result() {
        let runs = [
            (
                "test result: ok. 3 passed; 0 failed; 1 ignored; 0 measured; 0 filtered out; finished in 0.01s",
                "test result: FAILED. 2 passed; 1 failed; 0 ignored",
            ),
            ("ok  \tshop/cart\t0.2s", "FAIL\nFAIL\tshop/cart\t0.2s\nok  \tshop/tax\t0.1s"),
            ("PASS", "# shop/cart [shop/cart.test]\n./cart_test.go:4:2: undefined: Total"),
            (
                "===== 5 passed, 1 skipped in 0.12s =====",
                "\x1b[31m== 1 failed, 4 passed in 0.12s ==\x1b[0m",
            ),
            ("5 passed in 61.20s (0:01:01)", "1 error in 0.05s"),
            ("Ran 2 tests in 0.001s\n\nOK", "Ran 2 tests in 0.001s\n\nFAILED (failures=1)"),
            (
                "Tests:       4 passed, 4 total",
                "Test Suites: 1 failed, 1 total\nTests:       0 total",
            ),
            ("      Tests  4 passed (4)", "      Tests  1 failed | 3 passed (4)"),
            (" 12 pass\n 0 fail\nRan 12 tests across 2 files.", " 11 pass\n 1 fail"),
            ("  4 passing (9ms)", "  3 passing (9ms)\n  1 failing"),
            ("# pass 4\n# fail 0", "ℹ pass 3\nℹ fail 1"),
            ("4 examples, 0 failures", "4 examples, 1 failure"),
            (
                "4 runs, 9 assertions, 0 failures, 0 errors, 0 skips",
                "4 runs, 9 assertions, 0 failures, 1 errors, 0 skips",
            ),
            (
                "[INFO] Tests run: 4, Failures: 0, Errors: 0, Skipped: 0",
                "[ERROR] Tests run: 4, Failures: 1, Errors: 0, Skipped: 0",
            ),
            ("OK (4 tests, 9 assertions)", "Tests: 4, Assertions: 9, Failures: 1."),
            (
                "Passed!  - Failed: 0, Passed: 4, Skipped: 0",
                "Failed!  - Failed: 1, Passed: 3, Skipped: 0",
            ),
            (
                "100% tests passed, 0 tests failed out of 4",
                "75% tests passed, 1 tests failed out of 4",
            ),
            ("[test] ok  \tshop/cart\t(cached)", "41:--- FAIL: TestTotal (0.00s)"),
            ("ℹ pass 2", "✖ failing tests:\n\n✖ tax (1.4ms)"),
            ("3 passed, 1 deselected in 0.1s", "tests/test_cart.py .F.    [100%]"),
            ("web:test:  4 pass", "make: *** [Makefile:3: test] Error 1"),
        ];
        for (passing, failing) in runs {
            assert_eq!(TestResult::shown_in(passing, false), TestResult::Passed, "{passing}");
            assert!(
                matches!(TestResult::shown_in(failing, false), TestResult::Failed(_)),
                "{failing}"
            );
        }
    }

    #[test]
    fn logs_and_other_tools_tell_nothing() {
        for output in [
            "retry 3 failed: connection refused",
            "✖ 2 problems (2 errors, 0 warnings)",
            "[lint] ERROR task failed",
            "ok  \tshop/cart\t0.2s [no tests to run]",
            "not ok 3 - later # TODO",
            "",
        ] {
            assert_eq!(TestResult::shown_in(output, false), TestResult::Unknown, "{output}");
        }
    }
}
