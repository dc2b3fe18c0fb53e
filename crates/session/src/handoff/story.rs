//! The prose of a handoff, and how it is told from the transcript when there is no model to ask.

use runecho_privacy::excerpt;
use runecho_workspace::transcript::{CallOutcome, TodoStatus};
use serde::Deserialize;

use super::document::{Handoff, Section, key, list_item, section};
use crate::facts::Facts;

const MAX_REPLY_ITEMS: usize = 8;

/// A line that starts or ends with one of these introduces what remains.
const OUTLOOK_CUES: &[&str] = &[
    "next",
    "next step",
    "next steps",
    "remaining",
    "remains",
    "left",
    "still open",
    "still needed",
    "to do",
    "todo",
    "follow-up",
    "follow-ups",
    "open items",
    "not done",
    "not yet done",
];

/// A failing command that starts with one of these is worth coming back to; a failing `grep` is not.
const CHECK_WORDS: &[&str] = &[
    "test", "pytest", "unittest", "jest", "vitest", "nextest", "check", "build", "lint", "eslint",
    "clippy", "tsc", "mypy", "vet", "make", "verify",
];

/// What may stand before such a word.
const RUNNERS: &[&str] = &[
    "npm",
    "pnpm",
    "yarn",
    "bun",
    "npx",
    "run",
    "cargo",
    "go",
    "python",
    "python3",
    "-m",
    "uv",
    "poetry",
    "mvn",
    "gradle",
    "./gradlew",
    "ruff",
    "just",
];

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct Story {
    pub intent: String,
    pub accomplished: Vec<String>,
    pub decisions: Vec<String>,
    pub in_progress: Vec<String>,
    pub next_steps: Vec<String>,
}

impl Story {
    /// `start` is the handoff that the session started from.
    pub fn from_facts(facts: &Facts, start: Option<&Handoff>) -> Self {
        let todos = |status| -> Vec<String> {
            let matching = facts.todos.iter().filter(|todo| todo.status == status);
            matching.map(|todo| todo.text.clone()).collect()
        };
        let in_progress = todos(TodoStatus::InProgress);
        let mut next_steps = todos(TodoStatus::Pending);
        next_steps.extend(outlook(&facts.last_reply));
        next_steps.extend(failing_check(facts));

        let request = facts.requests.back().map(|request| excerpt(request, 300));
        let first_step = in_progress.iter().chain(&next_steps).next();
        let inherited = start
            .and_then(|start| Some((start.text(key::INTENT)?, start.section(section::NEXT_STEPS))));
        let intent = match (first_step, request, inherited) {
            (Some(step), Some(request), _) => {
                format!("{} (last request: {request})", excerpt(step, 200))
            }
            (Some(step), None, _) => step.clone(),
            (None, Some(request), _) => format!("Follow up on the last request: {request}"),
            // The user only said "continue", so the job is still the one that was handed over.
            (None, None, Some((intent, steps))) => {
                next_steps.extend(steps.into_iter().flat_map(Section::items).map(str::to_owned));
                intent.to_owned()
            }
            (None, None, None) => "Review the uncommitted changes".to_owned(),
        };

        let mut accomplished = todos(TodoStatus::Completed);
        if !facts.last_reply.trim().is_empty() {
            accomplished.push(format!("Last reply: {}", facts.last_reply));
        }
        Self { intent, accomplished, decisions: Vec::new(), in_progress, next_steps }
    }
}

/// What a reply says is still to be done.
fn outlook(reply: &str) -> Vec<String> {
    let mut steps = Vec::new();
    let mut in_outlook = false;
    for line in reply.lines().map(str::trim).filter(|line| !line.is_empty()) {
        let plain = line.replace("**", "");
        let lowercase = plain.to_lowercase();
        match list_item(&plain) {
            Some(item) if in_outlook || item.starts_with("[ ] ") => {
                steps.push(item.trim_start_matches("[ ] ").to_owned());
            }
            Some(_) => {}
            None => {
                in_outlook = introduces_outlook(&plain);
                let inline =
                    if lowercase.starts_with("next") { plain.split_once(": ") } else { None };
                steps.extend(inline.map(|(_, step)| step.to_owned()));
            }
        }
    }
    steps.truncate(MAX_REPLY_ITEMS);
    steps
}

fn introduces_outlook(line: &str) -> bool {
    let is_heading = line.starts_with('#') || line.ends_with(':') || line.split(' ').count() <= 3;
    let last_sentence = line.rsplit(". ").next().unwrap_or(line).to_lowercase();
    let words = format!(" {} ", last_sentence.trim_matches(|c: char| !c.is_alphanumeric()));
    is_heading
        && OUTLOOK_CUES
            .iter()
            .map(|cue| format!(" {cue} "))
            .any(|cue| words.starts_with(&cue) || words.ends_with(&cue))
}

/// The last check that the session ran, if it failed.
fn failing_check(facts: &Facts) -> Option<String> {
    let is_check = |command: &str| {
        let mut words = command.split_whitespace().filter(|word| !word.contains('='));
        // `test -f x` asks a question; it checks nothing.
        words.clone().next() != Some("test")
            && words.find(|word| !RUNNERS.contains(word)).is_some_and(|word| {
                word.split(':').next().is_some_and(|word| CHECK_WORDS.contains(&word))
            })
    };
    let last = facts
        .commands
        .iter()
        .rfind(|command| command.text.split(['&', ';', '\n']).any(is_check))?;
    matches!(last.outcome, CallOutcome::Failed(_))
        .then(|| format!("Fix the failing `{}`", excerpt(&last.text, 150)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_lists_of_what_remains_are_next_steps() {
        let reply = "I changed:\n- the cart\n\n**Next steps:**\n1. Add a test\n2) Ship\n\nAlso:\n\
                     - [ ] Tell support\n- unrelated\nNext: rest";
        assert_eq!(outlook(reply), ["Add a test", "Ship", "Tell support", "rest"]);
        assert_eq!(outlook("All tests still pass. I changed:\n- the tax table"), [""; 0]);
        assert_eq!(outlook("Done. Here is what remains:\n- the docs"), ["the docs"]);
    }
}
