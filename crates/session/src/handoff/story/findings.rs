//! What a session found out: the cause of a fault, and the approaches that failed.

use runecho_privacy::excerpt;

use crate::facts::Turn;
use crate::prose::{self, Words};

const MAX_CAUSES: usize = 2;
const MAX_FAILURES: usize = 3;
const MAX_BYTES: usize = 240;
/// A shorter sentence only announces the finding, which is in the next.
const MIN_WORDS: usize = 7;
const MIN_STATEMENT_WORDS: usize = 4;

const CAUSE_LABEL: &str = "Cause: ";
const FAILURE_LABEL: &str = "Did not work: ";

const CAUSES: &str = "root cause is, root cause was, the cause is, the cause was, the culprit, real problem, real issue, real cause";
const CAUSE_OPENINGS: &str =
    "root cause, the root cause, found the root cause, i found the root cause, diagnosis";
/// These are said of every small slip along the way, so they count only in a reply.
const CAUSES_IN_A_REPLY: &str = "the problem is, the problem was, the issue is, the issue was, the bug is, the bug was, \
    caused by, happens because, happened because, fails because, failed because, failing because, turns out, turned out, \
    found the bug, found the issue, found the problem";
const FAILURES: &str = "didnt help, did not help, doesnt help, does not help, no difference, dead end, ruled out, \
    made it worse, made things worse, didnt fix, did not fix, had no effect, approach failed, attempt failed, \
    approach didnt work, approach doesnt work, approach wont work, approach did not work";
const TRYING: &str = "i tried, we tried, ive tried, first tried, already tried, also tried";
const SEARCHING: &str =
    "let me, ill, lets, i need to, i think, to find, looking for, if, might, may, could, would";

/// Returns the last findings in `history`.
pub(super) fn of(history: &[Turn]) -> Vec<String> {
    let mut found = Vec::new();
    for turn in history {
        let tried = statements(&turn.prompt, |words| words.has(TRYING) && words.has(FAILURES));
        found.extend(tried.iter().map(|it| format!("{FAILURE_LABEL}{it}")));
        let mut cause = None;
        for remark in &turn.remarks {
            let is_reply = turn.reply() == Some(remark);
            let names_cause = |words: &Words| {
                words.starts_with(CAUSE_OPENINGS)
                    || words.has(CAUSES)
                    || is_reply && words.has(CAUSES_IN_A_REPLY)
            };
            // A later diagnosis of the same turn corrects an earlier one.
            cause = statements(remark, names_cause).into_iter().next().or(cause);
            let names_failure = |words: &Words| {
                words.has(FAILURES)
                    || words.has(TRYING) && words.has("but, didnt, did not, failed, reverted")
            };
            found.extend(
                statements(remark, names_failure).iter().map(|it| format!("{FAILURE_LABEL}{it}")),
            );
        }
        found.extend(cause.map(|it| format!("{CAUSE_LABEL}{it}")));
    }
    fewest(found)
}

/// Returns the last few of each kind of `findings`, without repeats.
pub(super) fn fewest(findings: Vec<String>) -> Vec<String> {
    let mut kept: Vec<String> = Vec::new();
    for finding in findings.into_iter().rev() {
        let is_cause = finding.starts_with(CAUSE_LABEL);
        let alike = kept.iter().filter(|it| it.starts_with(CAUSE_LABEL) == is_cause).count();
        if alike < if is_cause { MAX_CAUSES } else { MAX_FAILURES } && !kept.contains(&finding) {
            kept.insert(0, finding);
        }
    }
    kept
}

/// Returns whether `sentence` can stand alone, as a step of a trace or a file's name cannot.
fn is_statement(sentence: &str) -> bool {
    let words = Words::of(sentence);
    sentence.ends_with('.') && words.len() >= MIN_STATEMENT_WORDS && !words.starts_with(SEARCHING)
}

/// Returns the sentences of `text` that `is_finding` picks, each with the next if it needs that.
fn statements(text: &str, is_finding: impl Fn(&Words) -> bool) -> Vec<String> {
    let sentences = prose::sentences(text);
    let mut statements = Vec::new();
    for (index, sentence) in sentences.iter().enumerate() {
        let words = Words::of(sentence);
        if !is_finding(&words) || words.has(SEARCHING) || sentence.ends_with('?') {
            continue;
        }
        if words.len() >= MIN_WORDS && !sentence.ends_with(':') {
            statements.push(excerpt(sentence, MAX_BYTES));
        } else if let Some(next) =
            sentences[index + 1..].iter().take(3).find(|it| !it.ends_with(':'))
            && is_statement(next)
        {
            let is_heading = !sentence.ends_with(['.', ':', '!']);
            let whole = if is_heading { next.clone() } else { format!("{sentence} {next}") };
            // A longer heading, such as "Root cause investigation", opens more than the finding.
            if !is_heading || words.len() <= 2 {
                statements.push(excerpt(&whole, MAX_BYTES));
            }
        } else if words.has(FAILURES) && words.len() >= 4 {
            statements.push(excerpt(sentence, MAX_BYTES));
        }
    }
    statements
}

#[cfg(test)]
mod tests {
    use super::*;

    fn causes(text: &str) -> Vec<String> {
        statements(text, |words| words.starts_with(CAUSE_OPENINGS))
    }

    #[test]
    fn a_lead_in_needs_a_whole_sentence_after_it() {
        assert_eq!(
            causes("## Root cause\nThe cart rounds each line before it adds them."),
            ["The cart rounds each line before it adds them."]
        );
        assert_eq!(causes("Root cause:\n1. `checkout()` calls `total()`"), [""; 0]);
        assert_eq!(causes("Root cause, I think, is that the cart rounds too early."), [""; 0]);
    }
}
