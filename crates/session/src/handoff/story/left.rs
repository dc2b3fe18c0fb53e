//! What is really left of a job. Whatever later work may have overtaken is left out.

use runecho_privacy::{excerpt, redact};
use runecho_workspace::transcript::{CallOutcome, TodoStatus};

use super::job::Job;
use super::without_permissions;
use crate::PromptKind;
use crate::facts::{Facts, Turn};
use crate::prose::{self, Words, is_among};

const MAX_REPLY_STEPS: usize = 8;
const MAX_STEP_BYTES: usize = 240;

/// A line that starts or ends with one of these introduces what remains.
const OUTLOOK: &str = "next, next step, next steps, remaining, remaining work, remains, left, still open, still needed, \
    to do, todo, follow up, follow ups, open items, manual steps, not done, not yet done";
/// A sentence with one of these says that something remains.
const UNDONE: &str = "still need to, still needs, still have to, still fails, still fail, still failing, still broken, \
    still missing, still to do, still to be, remains to be, left to do, is left to, yet to be, not done yet, \
    not started, not yet implemented, not implemented yet, havent started, havent implemented, havent finished, \
    didnt get to, did not get to, couldnt finish, could not finish, couldnt fix, could not fix, next ill, next i will, \
    next i would, id do next, \
    next step is, i was unable to, i wasnt able to, still flaky, ill keep working, what remains is, whats left is";
/// A sentence that starts with one of the first and has one of the second admits a failure.
const ADMITTING: &str = "however, but, unfortunately";
const FAILING: &str = "fail, fails, failing, failure, failures, broken, breaks";
const EXCUSING: &str = "pre existing, preexisting, unrelated, fixed, expected, flaky, if, would";
const NOTHING: &str = "nothing, none, no longer, no remaining";
const COMPLETION: &str = "done, complete, completed, finished, all tests pass, all pass, committed";
const DEFERRING: &str = "tomorrow, next session, next time, another day, on monday, next week";
const PLANNING: &str = "well, ill, lets, we will, i will, we can, leave, save, can wait, remind me";

/// A failing command that starts with one of these is worth coming back to; a failing `grep` is not.
const CHECKS: &str = "test, pytest, unittest, jest, vitest, nextest, check, build, lint, eslint, clippy, tsc, mypy, \
    vet, make, verify";
/// What may stand before such a word.
const RUNNERS: &str = "npm, pnpm, yarn, bun, npx, run, cargo, go, python, python3, -m, uv, poetry, mvn, gradle, \
    ./gradlew, ruff, just, mise";

/// The steps that remain, by who named them.
#[derive(Debug, Default)]
pub(super) struct Left {
    /// What the user has put off to another session.
    pub(super) deferred: Vec<String>,
    pub(super) in_progress: Vec<String>,
    pending: Vec<String>,
    /// The place of the turn that last kept the to-do list, if any of that list is left.
    pub(super) list_position: Option<usize>,
}

impl Left {
    pub(super) fn of(facts: &Facts, job: &Job<'_>) -> Self {
        let latest = job.latest_turns();
        let last_write = latest.iter().rposition(|turn| turn.writes > 0).unwrap_or(0);
        let since_last_write = &latest[last_write..];
        let mut left = Self::from_todos(facts, job);
        for turn in since_last_write.iter().rev() {
            let steps = turn.reply().map(outlook).unwrap_or_default();
            // Work can be done through the shell too.
            let is_work =
                matches!(turn.kind(), PromptKind::Request | PromptKind::GoAhead) && turn.calls > 0;
            if !steps.is_empty() || is_work && turn.reply().is_some_and(reports_completion) {
                left.pending.extend(steps);
                break;
            }
        }
        left.pending.extend(failing_check(facts, since_last_write));
        left.deferred =
            since_last_write.iter().flat_map(|turn| deferred_in(&turn.prompt)).collect();
        for steps in [&mut left.in_progress, &mut left.pending] {
            steps.retain(|step| !is_chore(step));
        }
        left
    }

    pub(super) fn has_steps(&self) -> bool {
        self.first_step().is_some() || !self.deferred.is_empty()
    }

    pub(super) fn first_step(&self) -> Option<&String> {
        self.in_progress.iter().chain(&self.pending).next()
    }

    pub(super) fn next_steps(&self) -> Vec<String> {
        let deferred = self.deferred.iter().map(|step| format!("The user said: {step}"));
        deferred.chain(self.pending.iter().cloned()).collect()
    }

    /// Returns the open to-dos, unless the agent has stopped keeping its list.
    fn from_todos(facts: &Facts, job: &Job<'_>) -> Self {
        let todos = |status| -> Vec<String> {
            let matching = facts.todos.iter().filter(|todo| todo.status == status);
            matching.map(|todo| todo.text.clone()).collect()
        };
        let (in_progress, pending) = (todos(TodoStatus::InProgress), todos(TodoStatus::Pending));
        let last_kept = facts.history.iter().rposition(|turn| turn.has_changed_todos).unwrap_or(0);
        let since = &facts.history[last_kept.min(facts.history.len())..];
        let later_writes: usize = since.iter().skip(1).map(|turn| turn.writes).sum();
        let main_writes = job.main().map_or(0, super::job::Request::writes);
        // A small change on the side does not finish a list.
        let is_abandoned = later_writes > 2 && later_writes * 4 > main_writes;
        // Agents often forget to tick off the item in hand.
        let has_committed = since.iter().any(|turn| !turn.commits.is_empty());
        let is_forgotten = !in_progress.is_empty()
            && (pending.is_empty() || has_committed)
            && since.iter().filter_map(Turn::reply).any(reports_completion);
        if is_abandoned || is_forgotten || in_progress.is_empty() && pending.is_empty() {
            return Self::default();
        }
        Self { in_progress, pending, list_position: Some(last_kept), ..Self::default() }
    }
}

fn is_chore(step: &str) -> bool {
    let without_subject =
        Words::of(step).after_any("you, we, i, still, need to, needs to, have to");
    PromptKind::of(&without_subject.joined()) == PromptKind::Chore
}

fn reports_completion(reply: &str) -> bool {
    let opening = prose::sentences(reply).into_iter().take(2).collect::<Vec<_>>().join(" ");
    Words::of(&opening).has(COMPLETION) && outlook(reply).is_empty()
}

/// Returns what `reply` says is still to be done.
fn outlook(reply: &str) -> Vec<String> {
    let mut steps = Vec::new();
    let mut is_in_outlook = false;
    for line in prose::lines(&redact(reply)) {
        let plain = line.replace("**", "");
        match prose::list_item(&plain) {
            Some(item) if is_in_outlook => steps.push(item.trim_start_matches("[ ] ").to_owned()),
            Some(_) => {}
            None => {
                is_in_outlook = introduces_outlook(&plain);
                steps.extend(prose::sentences(&plain).iter().filter_map(|it| undone_in(it)));
            }
        }
    }
    steps.retain(|step| !step.starts_with("[x] ") && !step.starts_with('✅'));
    steps.truncate(MAX_REPLY_STEPS);
    steps.iter().map(|step| excerpt(&without_permissions(step), MAX_STEP_BYTES)).collect()
}

fn introduces_outlook(line: &str) -> bool {
    let is_heading = line.starts_with('#') || line.ends_with(':') || line.split(' ').count() <= 3;
    let words = Words::of(line.rsplit(". ").next().unwrap_or(line));
    is_heading
        && (words.starts_with(OUTLOOK) || words.ends_with(OUTLOOK))
        && !words.has("optional, files, uncommitted, unstaged")
}

/// Returns the step that `sentence` says is not done.
fn undone_in(sentence: &str) -> Option<String> {
    if let Some((label, step)) = sentence.split_once(": ")
        && Words::of(label).after_any(OUTLOOK).len() == 0
    {
        return if Words::of(step).starts_with(NOTHING) { None } else { Some(step.to_owned()) };
    }
    let words = Words::of(sentence);
    let admits_failure = words.starts_with(ADMITTING) && words.has(FAILING) && !words.has(EXCUSING);
    // Without its apostrophe, "I'd" is also a word of programs.
    let is_undone = words.has(UNDONE) && !words.starts_with("if")
        || words.starts_with("next id") && sentence.contains(['\'', '’']);
    if (is_undone || admits_failure) && !words.has(NOTHING) && !sentence.ends_with(['?', ':']) {
        Some(sentence.to_owned())
    } else {
        None
    }
}

/// Returns the sentences of `prompt` that put some work off to another session.
fn deferred_in(prompt: &str) -> Vec<String> {
    let puts_off = |sentence: &String| {
        let words = Words::of(sentence);
        (words.starts_with(DEFERRING) || words.has(DEFERRING) && words.has(PLANNING))
            && !words.has("next time you, next time i, next time the")
            && !sentence.ends_with('?')
            && PromptKind::of(sentence) == PromptKind::Request
    };
    let sentences = prose::sentences(&without_permissions(prompt)).into_iter();
    sentences.filter(puts_off).map(|sentence| excerpt(&sentence, MAX_STEP_BYTES)).collect()
}

/// Returns the last check that `turns` ran, if it failed and nothing was committed after it.
fn failing_check(facts: &Facts, turns: &[Turn]) -> Option<String> {
    let is_check = |command: &str| {
        let mut words = command.split_whitespace().filter(|word| !word.contains('='));
        // `test -f x` asks a question; it checks nothing.
        words.clone().next() != Some("test")
            && words.find(|word| !is_among(word, RUNNERS)).is_some_and(|word| {
                word.split(':').next().is_some_and(|word| is_among(word, CHECKS))
            })
    };
    let last = facts.commands.iter().rfind(|it| it.text.split(['&', ';', '\n']).any(is_check))?;
    let position = turns.iter().rposition(|turn| turn.commands.contains(&last.text))?;
    // The status of a pipeline is that of its last program, such as a `grep` that found no error.
    let is_own_status = !last.text.contains("| grep");
    let has_moved_on = turns[position..].iter().any(|turn| !turn.commits.is_empty());
    if matches!(last.outcome, CallOutcome::Failed(_)) && is_own_status && !has_moved_on {
        Some(format!("Fix the failing `{}`", excerpt(&last.text, 150)))
    } else {
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_a_reply_says_remains_is_a_next_step() {
        let reply = "I changed:\n- the cart\n\n**Next steps:**\n1. Add a test\n2) Tell support\n\n\
                     Test plan:\n- [ ] Click around\nNext: rest";
        assert_eq!(outlook(reply), ["Add a test", "Tell support", "rest"]);
        assert_eq!(outlook("All tests still pass. I changed:\n- the tax table"), [""; 0]);
        assert_eq!(outlook("Done. Here is what remains:\n- the docs"), ["the docs"]);
        assert_eq!(
            outlook("Parsing works. The writer still needs a header."),
            ["The writer still needs a header."]
        );
        assert_eq!(
            outlook("It works. However, two old tests now fail."),
            ["However, two old tests now fail."]
        );
        assert_eq!(outlook("Setup (manual steps):\n1. Make a token"), ["Make a token"]);
        assert_eq!(outlook("Done. Next, I'd add tests."), ["Next, I'd add tests."]);
        assert_eq!(outlook("Done. The next id is 4."), [""; 0]);
        assert_eq!(outlook("## Remaining changes\n- the docs"), ["the docs"]);
        assert_eq!(
            outlook("It still fails if it runs twice."),
            ["It still fails if it runs twice."]
        );
        assert_eq!(outlook("There is nothing left to do. Remaining: none."), [""; 0]);
    }
}
