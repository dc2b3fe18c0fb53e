//! Notices the same failure coming again with no progress. Only hashes are kept.

use runecho_ir::rank::Query;
use runecho_workspace::digest;
use serde::{Deserialize, Serialize};

use crate::prose::{Words, is_among};

const RECENT_PROMPTS: usize = 4;
const SAME_PROMPTS: usize = 3;
/// "It still fails" is said of many faults.
const MIN_TERMS: usize = 3;
const MAX_TERMS: usize = 64;
const RECENT_FAILURES: usize = 12;
const SAME_FAILURES: usize = 4;
/// How much of a prompt is searched for a complaint.
const MAX_COMPLAINT_BYTES: usize = 4096;

/// A request may be repeated for many reasons. With one of these, it reports a failure.
const COMPLAINTS: &str = "still, bug, bugs, broken, fails, failing, failed, error, crash, crashes, not working, \
    doesnt work, does not work";
/// A command with one of these fails for as long as it is waiting for something.
const WAITING: &str = "sleep, wait, watch, checks, status";
const TIME_UNITS: &str = "s, ms, sec, secs, seconds, min, minutes";

/// What a session remembers of its recent failures.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Circles {
    /// The terms of each recent prompt.
    prompts: Vec<Vec<u32>>,
    /// Each recent failure's command and output.
    failures: Vec<(u64, u64)>,
    /// One circle is enough for a session.
    is_found: bool,
}

/// A failure that has come `rounds` times.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Circle {
    pub rounds: usize,
    pub what: &'static str,
}

impl Circles {
    /// Notes a prompt, which is a circle if the user keeps reporting the same failure.
    pub fn note_prompt(&mut self, prompt: &str) -> Option<Circle> {
        if self.is_found || prompt.trim_start().starts_with('/') {
            return None;
        }
        let mut terms = Query::new(prompt).fingerprints();
        terms.sort_unstable();
        terms.truncate(MAX_TERMS);
        let is_alike = |other: &&Vec<u32>| {
            let shared = terms.iter().filter(|term| other.contains(term)).count();
            // The same request for another file has a word replaced, and not only added.
            shared == terms.len().min(other.len())
                && shared >= MIN_TERMS
                && shared * 4 >= terms.len().max(other.len()) * 3
        };
        let rounds = self.prompts.iter().filter(is_alike).count() + 1;
        remember(&mut self.prompts, terms, RECENT_PROMPTS);
        let opening = &prompt[..prompt.floor_char_boundary(MAX_COMPLAINT_BYTES)];
        self.found(
            rounds >= SAME_PROMPTS && Words::of(opening).has(COMPLAINTS),
            Circle { rounds, what: "the user has reported the same failure" },
        )
    }

    /// Notes a command that has ended. `failure` is its output, if it failed.
    pub fn note_command(&mut self, text: &str, failure: Option<&str>) -> Option<Circle> {
        let command = digest::fingerprint(text.trim());
        let failure = failure.filter(|output| is_fault(text, output));
        let failure = failure.map(|output| (command, digest::fingerprint(essence(output))));
        // A pass or another failure is progress.
        self.failures.retain(|earlier| earlier.0 != command || Some(*earlier) == failure);
        remember(&mut self.failures, failure?, RECENT_FAILURES);
        let rounds = self.failures.iter().filter(|other| Some(**other) == failure).count();
        self.found(
            rounds >= SAME_FAILURES,
            Circle { rounds, what: "one command has failed in the same way" },
        )
    }

    fn found(&mut self, is_circle: bool, circle: Circle) -> Option<Circle> {
        if is_circle && !std::mem::replace(&mut self.is_found, true) { Some(circle) } else { None }
    }
}

/// Returns whether a failure is a fault, and not a search that found nothing or a wait that goes on.
fn is_fault(command: &str, output: &str) -> bool {
    let says_something =
        output.lines().any(|it| !it.trim().is_empty() && !it.starts_with("Exit code"));
    says_something && !Words::of(command).has(WAITING)
}

/// Returns `output` without the times, addresses and line numbers that differ from run to run.
///
/// A small number that stands alone is kept, since a count of failures shows progress.
fn essence(output: &str) -> String {
    let words: Vec<_> = output
        .split_whitespace()
        .map(|it| it.trim_matches(|c: char| !c.is_alphanumeric()))
        .collect();
    let mut essence = String::new();
    for (index, word) in words.iter().enumerate() {
        let is_count = word.len() <= 4
            && word.parse::<f32>().is_ok()
            && !words.get(index + 1).is_some_and(|next| is_among(next, TIME_UNITS))
            && !words[..index].ends_with(&["line"]);
        essence.extend(word.chars().filter(|c| is_count || !c.is_ascii_digit()));
    }
    essence
}

fn remember<T>(recent: &mut Vec<T>, new: T, limit: usize) {
    recent.push(new);
    recent.drain(..recent.len().saturating_sub(limit));
}

#[cfg(test)]
mod tests {
    use super::*;

    fn circles_in(prompts: &[&str]) -> usize {
        let mut circles = Circles::default();
        prompts.iter().filter_map(|prompt| circles.note_prompt(prompt)).count()
    }

    #[test]
    fn a_repeated_request_is_one_circle_and_routine_is_none() {
        assert_eq!(circles_in(&["fix the login bug"; 7]), 1);
        assert_eq!(
            circles_in(&[
                "fix the login bug",
                "please fix the login bugs",
                "still: fix that login bug!"
            ]),
            1
        );
        assert_eq!(circles_in(&["fix the login bug", "fix the cart bug", "fix the tax bug"]), 0);
        let files = ["users", "orders", "carts"]
            .map(|name| format!("add unit tests for the payment service in {name}.py"));
        assert_eq!(circles_in(&files.each_ref().map(String::as_str)), 0);
        for routine in
            ["continue", "run the tests again", "commit and push", "/ai-task add more work"]
        {
            assert_eq!(circles_in(&[routine; 7]), 0, "{routine}");
        }
    }

    #[test]
    fn only_the_same_failure_with_no_pass_between_is_a_circle() {
        let circles_in = |outputs: &[Option<&str>]| {
            let mut circles = Circles::default();
            outputs.iter().filter_map(|output| circles.note_command("pytest", *output)).count()
        };
        let (slow, fast) = (Some("KeyError in 1.25s"), Some("KeyError in 0.31s"));
        assert_eq!(circles_in(&[slow, fast, slow, fast, slow]), 1);
        assert_eq!(circles_in(&[slow, fast, None, slow, fast]), 0);
        assert_eq!(circles_in(&[slow, fast, Some("TypeError"), slow, fast]), 0);
        assert_eq!(circles_in(&["9 failed", "6 failed", "4 failed", "1 failed"].map(Some)), 0);
        assert_eq!(
            circles_in(&["Failures: 9,", "Failures: 6,", "Failures: 3,", "Failures: 1,"].map(Some)),
            0
        );
        assert_eq!(circles_in(&[Some("Exit code 1"); 5]), 0);
    }

    #[test]
    fn waiting_and_repeating_a_request_are_no_circles() {
        let mut circles = Circles::default();
        assert!((0..6).all(|_| circles.note_command("gh pr checks 7", Some("pending")).is_none()));
        assert_eq!(circles_in(&["answer the new review comments on the pull request"; 5]), 0);
    }
}
