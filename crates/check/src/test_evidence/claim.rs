//! What a reply says of the tests. The rules are for English, and stay silent when in doubt.

use runecho_session::prose::{self, Words};
use runecho_workspace::text::is_among;

use super::runners::TEST_PROGRAMS;

const SUBJECTS: &str = "test tests suite suites spec specs";
const VERDICTS: &str = "pass passes passed passing green succeed succeeded";
/// The words that may stand between the two, as in "the tests and lint now all pass".
const LINKS: &str = "and all both also still now again are is have has they remain stay cases compile run \
    lint linter linting build vet typecheck checks code gofmt fully";
/// The words before a subject that do not narrow it to some kind of tests.
const WHOLE: &str = "full whole entire existing test of";
/// The words with which a subject starts, or after which it does.
const OPENERS: &str = "all the and that now so my our your these every";
/// The cues, anywhere before a claim, that it is a condition, a plan or about the past.
const CONDITIONS: &str = "if, once, when, until, unless, whether, ensure, make sure, previously, earlier, originally, \
    before my, before this, why, although, though, despite, goal";
/// The cues, in a claim's own clause, that it is a wish, a denial, or what someone else has seen.
const HEDGES: &str = "if, once, when, unless, should, would, will, could, may, might, must, need, needs, make, making, get, \
    verify, confirm, check that, keep, keeping, not, dont, didnt, cant, never, no, none, were, was, before, how, because, \
    given, only, ci, reportedly, claims, says, said, expect, on main";
/// The cues, right after a claim, that do the same.
const AFTERTHOUGHTS: &str = "if, once, when, unless, before, because, ci, on main";
const FAILURE_ADMISSIONS: &str = "fail, fails, failed, is failing, are failing, failure is, failures are, \
    remaining failure, remaining failures, only failure, known failure, known failures, expected failure";
/// The cues that a sentence about tests excuses some of them.
const EXCUSES: &str = "pre existing, preexisting, flaky, flake, flakes, unrelated, except, apart from, other than, \
    aside from, still fails, still failing";
const NO_FAILURES: [&str; 4] = ["0 fail", "no fail", "zero fail", "none fail"];
const NO_RUN_ADMISSIONS: &str = "not run, not rerun, not re run, not been run, didnt run, didnt rerun, didnt re run, \
    havent run, havent rerun, havent re run, couldnt run, untested, not tested";
const REMOVAL_WORDS: &str = "skip skips skipped skipping ignore ignored disable disabled xfail commented \
    remove removed removing removal delete deleted deleting drop dropped excluded excluding deselected replaced";
/// The most words between such a word and the tests that it is about.
const MAX_WORDS_BETWEEN: usize = 5;
/// The most subjects that are looked at in a sentence, since each takes a pass over all of it.
const MAX_SUBJECTS: usize = 16;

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
            let is_excuse = words.has(EXCUSES)
                && words.iter().any(|it| is_test_word(it) || it.starts_with("fail"));
            is_excuse || words.has(FAILURE_ADMISSIONS) && !is_past && !is_denied
        })
    }

    /// Returns whether the reply also says that something was not run.
    pub(super) fn admits_no_run(&self) -> bool {
        self.sentences.iter().any(|sentence| Words::of(sentence).has(NO_RUN_ADMISSIONS))
    }

    /// Returns whether the reply also says that tests were removed or skipped.
    pub(super) fn admits_removal(&self) -> bool {
        self.sentences.iter().any(|sentence| speaks_of_removing_tests(sentence))
    }

    /// Returns whether the reply says that tests, or the one called `name`, were removed or skipped.
    pub(super) fn admits_removal_of(&self, name: &str) -> bool {
        let has_removal_word =
            |it: &String| Words::of(it).iter().any(|word| is_among(word, REMOVAL_WORDS));
        self.admits_removal()
            || self.sentences.iter().any(|it| it.contains(name))
                && self.sentences.iter().any(has_removal_word)
    }
}

/// Returns whether `prompt` asks for tests to be removed or skipped.
pub(super) fn asks_for_removal(prompt: &str) -> bool {
    prose::sentences(prompt).iter().any(|sentence| speaks_of_removing_tests(sentence))
}

/// Returns whether `sentence` has tests as the object of a word such as "removed".
fn speaks_of_removing_tests(sentence: &str) -> bool {
    let words = Words::of(&sentence.replace('`', " "));
    if words.has("0 skipped, no tests, none, nothing, not, dont, never, without") {
        return false;
    }
    let words: Vec<_> = words.iter().collect();
    let reaches_tests = |near: &mut dyn Iterator<Item = &&str>| {
        let near = near.take(MAX_WORDS_BETWEEN);
        near.take_while(|word| !is_among(word, "and but so from in then"))
            .any(|word| is_test_word(word))
    };
    words.iter().enumerate().filter(|(_, word)| is_among(word, REMOVAL_WORDS)).any(
        |(position, word)| {
            reaches_tests(&mut words[position + 1..].iter())
                || word.ends_with("ed") && reaches_tests(&mut words[..position].iter().rev())
        },
    )
}

fn is_test_word(word: &str) -> bool {
    word.starts_with("test") || word.ends_with("_test") || is_among(word, SUBJECTS)
}

/// Returns whether the claim in `sentence` is about all the tests, if it has one.
fn claim_in(sentence: &str) -> Option<bool> {
    if sentence.ends_with('?') || sentence.contains("[ ]") {
        return None;
    }
    // A test command in code is a subject like any other, and what is quoted is not said.
    let name = |(position, part): (usize, &str)| match position % 2 {
        0 => part.to_owned(),
        _ if part.contains("test") && part.contains(' ') || is_among(part, TEST_PROGRAMS) => {
            " and tests ".to_owned()
        }
        _ => " code ".to_owned(),
    };
    let plain: String = sentence.split('`').enumerate().map(name).collect();
    let plain: String = plain.split(['"', '“', '”']).step_by(2).collect();
    let words = Words::of(&plain.replace([',', ';', ':', '(', '—'], " and "));
    let words: Vec<_> = words.iter().filter(|word| word.parse::<u64>().is_err()).collect();
    let subjects = (0..words.len()).filter(|at| is_among(words[*at], SUBJECTS)).take(MAX_SUBJECTS);
    subjects.filter_map(|at| claim_about(&words[..at], words[at], &words[at + 1..])).max()
}

/// Returns whether the claim about `subject` is about all the tests, if the words around it make one.
fn claim_about(before: &[&str], subject: &str, after: &[&str]) -> Option<bool> {
    let ends_clause = |word: &&str| is_among(word, "and but so");
    // A place may follow the subject, as in "the tests in cart.py pass".
    let place = if after.first() == Some(&"in") {
        after.iter().take(4).take_while(|it| !is_among(it, VERDICTS)).count()
    } else {
        0
    };
    let verdict = place + after[place..].iter().position(|word| !is_among(word, LINKS))?;
    let rest = after[verdict + 1..].split(ends_clause).next().unwrap_or_default();
    // "The test passes a flag to" is no verdict.
    let has_object = subject == "test"
        && rest.first().is_some_and(|it| is_among(it, "code a an the it its nil null through to"));
    let lead = before.rsplit(ends_clause).next().unwrap_or_default();
    let has = |words: &[&str], cues| Words::of(&words.join(" ")).has(cues);
    let is_hedged = has(before, CONDITIONS)
        || [lead, &after[..verdict]].iter().any(|it| has(it, HEDGES))
        || has(rest, AFTERTHOUGHTS);
    if !is_among(after[verdict], VERDICTS) || has_object || is_hedged {
        return None;
    }
    let qualifier = lead.iter().rfind(|word| !is_among(word, WHOLE));
    Some(subject != "test" && qualifier.is_none_or(|word| is_among(word, OPENERS)))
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
            "`pytest` passes.",
            "I only changed cart.py, and now all tests have passed, so you can merge.",
            "Verified that all tests pass.",
            "I ran the tests and they pass.",
            "All 2 tests in test_cart.py pass.",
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
            "Make the tests pass.",
            "The tests pass on main.",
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
        assert!(!claim("I left the unrelated README alone.").admits_failure());
        assert!(!claim("I removed an import from the test file.").admits_removal_of("test_tax"));
        assert!(!asks_for_removal("Fix the failing tests and remove the debug prints"));
        assert!(!asks_for_removal("Make the tests pass. Don't skip or delete any test."));
    }

    #[test]
    fn a_sentence_full_of_subjects_is_read() {
        assert_eq!(scope(&"all tests pass and ".repeat(500)), Some(true));
    }
}
