//! The fuzz target for what is read of a conversation.

use runecho_fuzz::{fuzz_family, shortened};
use runecho_workspace::transcript::{Action, CallOutcome, Step};

use super::Reader;
use super::commit::Committing;
use crate::handoff::Story;
use crate::{Circles, PromptKind, prose};

const SEEDS: [&str; 8] = [
    "ok, go ahead and push, but never force",
    "No. Don't touch `a. b` yet. We'll do it tomorrow.",
    "The root cause is rounding. I tried a lock, but it didn't help.",
    "## Next steps\n- [ ] **Fix** tax\n```\na\n```\nShall I go on?",
    "yes, continue",
    "git add -A && git commit -qm 'Add tax'",
    "git commit --amend -F - <<E\nAdd tax\nE",
    "[main 1a2b3c4] Add tax\nline 3: 2 failed in 1.5 s",
];
const WORDS: &str = "`,```\n,**,. ,: ,?,; ,- ,1. ,# ,',\",&&,<<,[,] ,/,git , commit , -m ,and ,but ,then ,please ,you may ,always ,\
    must not ,thanks ,why ,done ,still need to ,next session ,the problem is ,run tests";

#[test]
fn conversations() {
    let words: Vec<_> = WORDS.split(',').chain([", "]).collect();
    fuzz_family(
        &SEEDS,
        &words,
        &[&check_prose, &check_prompt, &check_story, &check_commit, &check_circles],
    );
}

fn check_prose(text: &str) {
    for sentence in prose::sentences(text) {
        assert!(!sentence.is_empty() && !sentence.contains('\n'));
        assert_eq!(prose::clauses(&sentence).concat(), sentence);
    }
}

fn check_prompt(text: &str) {
    let kind = PromptKind::of(text);
    let with_request = PromptKind::of(&format!("Rewrite the cart.\n\n{text}"));
    assert_eq!(with_request, PromptKind::Request, "a {kind:?} hides a request before it");
}

fn check_story(text: &str) {
    let text = shortened(text);
    let mut reader = Reader::default();
    for action in
        [Action::Prompt(format!("Never round prices.\n\n{text}")), Action::Reply(text.to_owned())]
    {
        reader.record(Step { at: None, action }, true);
    }
    let story = Story::from_facts(&reader.finish_reading(), None);
    assert!(!story.intent.is_empty() && !story.intent.contains('\n'), "the intent is not one line");
}

fn check_commit(text: &str) {
    let command = format!("git commit -q\n{text}");
    let Some(committing) = Committing::of(&command) else {
        return assert!(text.contains("git init"), "it hides a commit");
    };
    for commit in committing.made(&CallOutcome::Succeeded, text) {
        assert!(text.contains(&commit.subject) && !commit.subject.contains('\n'));
    }
}

fn check_circles(text: &str) {
    let (mut circles, output) = (Circles::default(), format!("error\n{text}"));
    let found = (0..4).filter_map(|_| circles.note_command("make", Some(&output)));
    assert_eq!(found.count(), 1, "the same failure is not recognised");
}
