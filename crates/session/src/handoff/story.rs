//! The prose of a handoff, and how it is told from the transcript when there is no model to ask.

use runecho_privacy::excerpt;
use serde::Deserialize;

use crate::facts::{Facts, Outcome, TodoStatus};

const MAX_REPLY_ITEMS: usize = 8;

/// A list that follows a line with one of these is a list of what remains.
const OUTLOOK_CUES: &[&str] = &[
    "next step",
    "next:",
    "remaining",
    "still ",
    "left to",
    "to do",
    "todo",
    "follow-up",
    "not yet",
];

/// A failing command with one of these in it is worth coming back to; a failing `ls` is not.
const CHECK_WORDS: &[&str] = &[
    "test", "tests", "pytest", "jest", "vitest", "check", "build", "lint", "clippy", "tsc", "mypy",
    "vet", "make", "verify",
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
    pub fn from_facts(facts: &Facts) -> Self {
        let todos = |status| -> Vec<String> {
            let matching = facts.todos.iter().filter(|todo| todo.status == status);
            matching.map(|todo| todo.text.clone()).collect()
        };
        let in_progress = todos(TodoStatus::InProgress);
        let mut next_steps = todos(TodoStatus::Pending);
        next_steps.extend(outlook(&facts.last_reply));
        next_steps.extend(failing_check(facts));

        let request = excerpt(facts.requests.back().unwrap_or(&facts.last_prompt), 300);
        let intent = match in_progress.iter().chain(&next_steps).next() {
            Some(step) if request.is_empty() => step.clone(),
            Some(step) => format!("{} (last request: {request})", excerpt(step, 200)),
            None if request.is_empty() => "Review the changed files".to_owned(),
            None => format!("Follow up on the last request: {request}"),
        };
        if in_progress.is_empty() && next_steps.is_empty() {
            next_steps.push(intent.clone());
        }

        let mut accomplished = todos(TodoStatus::Completed);
        if !facts.last_reply.trim().is_empty() {
            accomplished.push(format!("Last reply: {}", facts.last_reply));
        }
        Self { intent, accomplished, decisions: Vec::new(), in_progress, next_steps }
    }

    /// This story, with its gaps filled from `plain`.
    pub fn or(self, plain: Self) -> Self {
        let either = |ours: Vec<String>, theirs| if ours.is_empty() { theirs } else { ours };
        Self {
            intent: if self.intent.trim().is_empty() { plain.intent } else { self.intent },
            accomplished: either(self.accomplished, plain.accomplished),
            decisions: either(self.decisions, plain.decisions),
            in_progress: either(self.in_progress, plain.in_progress),
            next_steps: either(self.next_steps, plain.next_steps),
        }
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
                in_outlook = OUTLOOK_CUES.iter().any(|cue| lowercase.contains(cue));
                let inline = plain.split_once(": ").filter(|_| lowercase.starts_with("next"));
                steps.extend(inline.map(|(_, step)| step.to_owned()));
            }
        }
    }
    steps.truncate(MAX_REPLY_ITEMS);
    steps
}

fn list_item(line: &str) -> Option<&str> {
    let (marker, item) = line.split_once(' ')?;
    let is_number = marker.strip_suffix(['.', ')']).is_some_and(|it| it.parse::<u8>().is_ok());
    (is_number || matches!(marker, "-" | "*")).then_some(item)
}

/// The last check that the session ran, if it failed.
fn failing_check(facts: &Facts) -> Option<String> {
    let is_check = |text: &str| {
        // `test -f x` asks a question; it checks nothing.
        !text.starts_with("test ")
            && text.split(|c: char| !c.is_alphanumeric()).any(|word| CHECK_WORDS.contains(&word))
    };
    let last = facts.commands.iter().rfind(|command| is_check(&command.text))?;
    matches!(last.outcome, Outcome::Failed(_))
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
    }
}
