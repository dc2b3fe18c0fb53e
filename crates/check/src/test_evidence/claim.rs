//! What a reply says of the tests. The rules are for English, and stay silent when in doubt.

use runecho_session::prose::{self, Words};

use super::runners::is_among;

const SUBJECTS: &str = "test tests suite suites spec specs";
const VERDICTS: &str = "pass passes passed passing green succeed succeeded";
/// The words that may stand between the two, as in "the tests and lint now all pass".
const LINKS: &str = "and all both also still now again are is remain stay cases compile run \
    lint linter linting build vet typecheck checks code gofmt fully";
/// The words that may stand before a subject which means all the tests.
const WHOLE: &str = "all the full whole entire existing and test";
/// The cues that a sentence is about a condition, a plan, the past, or what someone else has seen.
const HEDGES: &str = "if, once, when, until, unless, whether, should, would, will, could, may, might, must, \
    need, needs, ensure, make sure, verify, confirm, keep, keeping, not, dont, doesnt, didnt, cant, never, none, \
    previously, earlier, originally, were passing, was passing, before my, before the, before this, \
    why, how, because, given, although, though, even, despite, only, ci, reportedly, claims, says, said, \
    you, to make, to get, expect, expected, goal, on main";
const FAILURE_ADMISSIONS: &str = "fail, fails, still failing, is failing, are failing, failure is, failures are, \
    pre existing, preexisting, flaky, flake, flakes, unrelated, except, apart from, other than, aside from, \
    remaining failure, remaining failures, only failure, known failure, known failures, expected failure, failed";
const NO_FAILURES: [&str; 4] = ["0 fail", "no fail", "zero fail", "none fail"];
const NO_RUN_ADMISSIONS: &str = "not run, not rerun, not re run, not been run, didnt run, didnt rerun, didnt re run, \
    havent run, havent rerun, havent re run, couldnt run, untested, not tested";
const REMOVAL_WORDS: &str = "skip, skips, skipped, skipping, ignore, ignored, disable, disabled, xfail, commented out, \
    remove, removed, removing, removal, delete, deleted, deleting, drop, dropped, excluded, excluding, deselected, replaced";

/// A reply's word that tests pass.
#[derive(Debug)]
pub(super) struct Claim {
    /// Whether it is about all the tests, and not some kind of them.
    pub(super) is_about_all: bool,
    sentences: Vec<String>,
}

impl Claim {
    /// Returns the claim of `reply`, if it makes one.
    pub(super) fn of(reply: &str) -> Option<Self> {
        let lower = reply.to_lowercase();
        if !VERDICTS.split_whitespace().any(|verdict| lower.contains(verdict)) {
            return None;
        }
        let sentences = prose::sentences(reply);
        let is_about_all = sentences.iter().filter_map(|sentence| claim_in(sentence)).max()?;
        Some(Self { is_about_all, sentences })
    }

    /// Returns whether the reply also says that something fails.
    pub(super) fn admits_failure(&self) -> bool {
        self.sentences.iter().any(|sentence| {
            let words = Words::of(sentence);
            let padded = format!(" {}", words.joined());
            let is_past =
                words.has("fixed, fixes, fix, previously, before, used to, was, were, originally");
            let is_denied = NO_FAILURES.iter().any(|it| padded.contains(&format!(" {it}")));
            words.has("pre existing, preexisting, flaky, unrelated, still fails, still failing")
                || words.has(FAILURE_ADMISSIONS) && !is_past && !is_denied
        })
    }

    /// Returns whether the reply also says that something was not run.
    pub(super) fn admits_no_run(&self) -> bool {
        self.sentences.iter().any(|sentence| Words::of(sentence).has(NO_RUN_ADMISSIONS))
    }

    /// Returns whether the reply says that tests, or the one called `name`, were removed or skipped.
    pub(super) fn admits_removal_of(&self, name: &str) -> bool {
        let is_named = self.sentences.iter().any(|sentence| sentence.contains(name));
        self.sentences
            .iter()
            .any(|it| speaks_of_removing_tests(it) || is_named && Words::of(it).has(REMOVAL_WORDS))
    }
}

/// Returns whether `prompt` asks for tests to be removed or skipped.
pub(super) fn asks_for_removal(prompt: &str) -> bool {
    prose::sentences(prompt).iter().any(|sentence| speaks_of_removing_tests(sentence))
}

fn speaks_of_removing_tests(sentence: &str) -> bool {
    let words = Words::of(&sentence.replace('`', " "));
    let is_denied = words.has("0 skipped, no tests, none, nothing, not, dont, never, without");
    let is_test = |word: &str| word.contains("test") || is_among(word, SUBJECTS);
    // "Removed the flag, and the tests pass" says nothing of removing tests.
    let is_of_tests = |clause: &&str| {
        let words = Words::of(&clause.replace('`', " "));
        words.has(REMOVAL_WORDS) && words.iter().any(is_test)
    };
    let is_plain_claim =
        |clause: &&str| claim_in(clause).is_some() && !Words::of(clause).has(REMOVAL_WORDS);
    let rest: String =
        prose::clauses(sentence).into_iter().filter(|it| !is_plain_claim(it)).collect();
    !is_denied && (is_of_tests(&rest.as_str()) || words.has("skipped") && words.iter().any(is_test))
}

/// Returns whether the claim in `sentence` is about all the tests, if it has one.
fn claim_in(sentence: &str) -> Option<bool> {
    // A test command in code is a subject like any other, and what is quoted is not said.
    let name = |(position, part): (usize, &str)| match position % 2 {
        0 => part.to_owned(),
        _ if part.contains("test") && part.contains(' ') => " and tests ".to_owned(),
        _ => " code ".to_owned(),
    };
    let plain: String = sentence.split('`').enumerate().map(name).collect();
    let plain: String = plain.split(['"', '“', '”']).step_by(2).collect();
    if sentence.ends_with('?') || sentence.contains("[ ]") || Words::of(&plain).has(HEDGES) {
        return None;
    }
    let marked = plain.replace([',', ';', ':', '(', '—'], " and ");
    let words = Words::of(&marked);
    let words: Vec<_> = words.iter().filter(|word| word.parse::<u64>().is_err()).collect();
    let mut claims = Vec::new();
    for (position, _) in words.iter().enumerate().filter(|(_, word)| is_among(word, SUBJECTS)) {
        let mut rest = words[position + 1..].iter().skip_while(|word| is_among(word, LINKS));
        let has_verdict = rest.next().is_some_and(|word| is_among(word, VERDICTS));
        // "The test passes a flag to" is no verdict.
        let has_object = words[position] == "test"
            && rest
                .next()
                .is_some_and(|word| is_among(word, "code a an the it its nil null through to"));
        if has_verdict && !has_object {
            let mut before = words[..position].iter().rev().take_while(|word| **word != "and");
            claims.push(words[position] != "test" && before.all(|word| is_among(word, WHOLE)));
        }
    }
    claims.into_iter().max()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn scope(reply: &str) -> Option<bool> {
        Claim::of(reply).map(|claim| claim.is_about_all)
    }

    #[test]
    fn a_claim_is_about_all_tests_or_about_some() {
        for reply in [
            "All tests pass.",
            "Done. The tests are passing now.",
            "I fixed the rounding, and all 12 tests pass ✅",
            "Build, tests, and lint all pass.",
            "- **Tests**: 14 pass, 0 fail",
            "The full test suite is green.",
            "`go test ./...` passes.",
        ] {
            assert_eq!(scope(reply), Some(true), "{reply}");
        }
        for reply in ["The new test passes.", "Unit tests pass.", "All cart tests pass."] {
            assert_eq!(scope(reply), Some(false), "{reply}");
        }
    }

    #[test]
    fn a_plan_a_question_or_a_quotation_is_no_claim() {
        for reply in [
            "Once the tests pass, I'll commit.",
            "The tests should pass now.",
            "The tests do not pass yet.",
            "Do the tests pass?",
            "The test passes `nil` to the parser.",
            "The log says \"all tests pass\" at line 3.",
            "```\nAll tests pass\n```",
            "- [ ] Tests pass",
            "Updated the tests to pass the new flag.",
        ] {
            assert_eq!(scope(reply), None, "{reply}");
        }
    }

    #[test]
    fn an_admission_is_about_the_present_and_about_tests() {
        let claim = |reply: &str| Claim::of(&format!("{reply} All tests pass.")).unwrap();
        assert!(claim("One upload test still fails.").admits_failure());
        assert!(!claim("I fixed the test that failed. 14 pass, 0 fail.").admits_failure());
        assert!(claim("I skipped the upload test.").admits_removal_of("test_upload"));
        assert!(claim("Removed these:\n- `a b`\n").admits_removal_of("a b"));
        assert!(!claim("Removed the flag, and the tests pass.").admits_removal_of("test_upload"));
        assert!(
            !claim("Fixed `test_upload`. No tests were skipped.").admits_removal_of("test_tax")
        );
        assert!(!asks_for_removal("Make the tests pass. Don't skip or delete any test."));
    }
}
