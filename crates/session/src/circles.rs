//! Notices when prompts or failing commands go in circles. Only hashes are kept.

use runecho_ir::rank::Query;
use runecho_workspace::digest;
use serde::{Deserialize, Serialize};

const RECENT_PROMPTS: usize = 4;
const SAME_PROMPTS: usize = 3;
/// "Run the tests" and "commit and push" are said all day.
const MIN_TERMS: usize = 3;
const MAX_TERMS: usize = 64;
const RECENT_FAILURES: usize = 12;
const SAME_FAILURES: usize = 4;

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Circles {
    /// The terms of each.
    prompts: Vec<Vec<u32>>,
    /// The command and its output.
    failures: Vec<(u64, u64)>,
    /// One circle is enough for a session.
    is_found: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Circle {
    pub rounds: usize,
    pub what: &'static str,
}

impl Circles {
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
        self.found(
            rounds >= SAME_PROMPTS,
            Circle { rounds, what: "nearly the same request has come" },
        )
    }

    /// `failure` is the output of a command that failed.
    pub fn note_command(&mut self, command: &str, failure: Option<&str>) -> Option<Circle> {
        let command = digest::fingerprint(command.trim());
        let Some(output) = failure else {
            self.failures.retain(|(failed, _)| *failed != command);
            return None;
        };
        // Times and addresses differ from run to run.
        let failure =
            (command, digest::fingerprint(output.replace(|c: char| c.is_ascii_digit(), "")));
        remember(&mut self.failures, failure, RECENT_FAILURES);
        let rounds = self.failures.iter().filter(|other| **other == failure).count();
        self.found(
            rounds >= SAME_FAILURES,
            Circle { rounds, what: "one command has failed in the same way" },
        )
    }

    fn found(&mut self, is_circle: bool, circle: Circle) -> Option<Circle> {
        if is_circle && !std::mem::replace(&mut self.is_found, true) { Some(circle) } else { None }
    }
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
        assert_eq!(circles_in(&[slow, fast, Some("TypeError"), Some("NameError")]), 0);
    }
}
