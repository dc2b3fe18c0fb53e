//! The rules and corrections that the user has stated, in their own words.

use runecho_privacy::excerpt;

use super::without_permissions;
use crate::PromptKind;
use crate::facts::Turn;
use crate::prose::{self, Words};

const MAX_LISTED: usize = 7;
/// The rules that open a session are kept, however many follow.
const FIRST_KEPT: usize = 3;
const MAX_BYTES: usize = 200;
/// A longer prompt is a plan or a paste, in which only plain prohibitions are rules.
const MAX_TYPED_BYTES: usize = 1200;

const PREAMBLE: &str = "and, but, actually, also, so, ok, okay, oh, please, just, lets, note, important, remember, constraint, \
    constraints, rule, btw, yes, yeah, for now, from now on, whatever you do, one more thing, we, you, i want you to";
/// A clause that starts with one of these forbids something.
const FORBIDDING: &str = "dont, do not, never, must not, mustnt, should not, shouldnt, avoid, i dont want, \
    i do not want, stop using, stop adding";
const PRESCRIBING: &str = "always, only use, only touch, only change, only edit, use only, must, keep, leave, stick to, \
    stick with, prefer, i prefer, id prefer, id rather, make sure, no need, no new, no more, focus only, cant use";
/// These state a rule from anywhere in a sentence.
const BINDING: &str = "must not, mustnt, must never, must stay, must remain, must keep, has to stay, have to stay, \
    needs to stay, should stay, should never, without changing, without touching, without adding, without breaking, \
    off limits, from now on";
/// Each starts like a rule, and is none.
const IDIOMS: &str = "keep going, keep working, keep in mind, never mind, dont know, dont see, dont have, dont think, \
    dont understand, dont get, dont worry, do not have, do not see, do not know, leave it there";
/// A sentence that starts with one of these describes or asks, whatever its later clauses start with.
const DESCRIBING: &str = "the, this, that, it, its, a, an, if, when, while, which, there, code, error, to, like, \
    consider, got, what, why, how, i think, i have, unused";
/// A sentence with one of these imagines a case, so that its later clauses are no rules.
const SUPPOSING: &str = "wondering, i wonder, what if, if i, if we, suppose, imagine";
/// A longer sentence is a request or a thought, in which a rule would not stand out.
const MAX_RULE_WORDS: usize = 32;
const CORRECTION_LABEL: &str = "A correction at the time: ";
const CORRECTING: &str = "no, nope, wrong, thats wrong, thats not, that is not, not that, not like that, \
    revert, undo, i reverted, ive reverted, i said, i told you, i meant, i didnt ask, i did not";
const HOLDING_BACK: &str = "yet, anything, for the moment, right now";

/// Returns the user's rules and corrections in `history`, oldest first.
pub(crate) fn of(history: &[Turn]) -> Vec<String> {
    let mut found = Vec::new();
    for (position, turn) in history.iter().enumerate() {
        let mut stated = in_prompt(&turn.prompt, position > 0);
        stated.extend(turn.objections.iter().flat_map(|objection| in_prompt(objection, true)));
        stated.retain(|sentence| !is_overtaken(sentence, &history[position + 1..]));
        found.extend(stated.iter().map(|sentence| excerpt(sentence, MAX_BYTES)));
    }
    fewest(found)
}

/// Returns `constraints` without repeats and, if there are too many, without those in the middle.
pub(crate) fn fewest(constraints: Vec<String>) -> Vec<String> {
    let mut kept: Vec<String> = Vec::new();
    for constraint in constraints {
        if !kept.contains(&constraint) {
            kept.push(constraint);
        }
    }
    if kept.len() > MAX_LISTED {
        kept.drain(FIRST_KEPT..FIRST_KEPT + kept.len() - MAX_LISTED);
    }
    kept
}

fn in_prompt(prompt: &str, can_correct: bool) -> Vec<String> {
    let is_typed = prompt.len() <= MAX_TYPED_BYTES;
    let mut sentences = prose::sentences(&without_permissions(prompt));
    // "No." and "Wrong!" belong to the sentence after them.
    if sentences.len() > 1 && Words::of(&sentences[0]).after_any(CORRECTING).len() == 0 {
        let opening = sentences.remove(0);
        sentences[0] = format!("{opening} {}", sentences[0]);
    }
    let mut stated = Vec::new();
    for (index, sentence) in sentences.into_iter().enumerate() {
        if sentence.ends_with(['?', ':']) || sentence.starts_with(['+', '[', '(']) {
            continue;
        }
        if is_rule(&sentence, is_typed) {
            stated.push(sentence);
        } else if can_correct && index == 0 && is_correction(&sentence) {
            stated.push(format!("{CORRECTION_LABEL}{sentence}"));
        }
    }
    stated
}

fn is_rule(sentence: &str, is_typed: bool) -> bool {
    let whole = Words::of(sentence).after_any(PREAMBLE);
    let states_rule = |clause: &str| {
        let words = Words::of(clause).after_any(PREAMBLE);
        let is_choice = words.starts_with("use") && whole.has("not, instead, rather than");
        let prescribes = is_typed && (words.starts_with(PRESCRIBING) || is_choice);
        // "Never called" and "always fails" tell how things are.
        let is_inflected =
            |verb: &str| verb.ends_with("ed") || verb.ends_with('s') && !verb.ends_with("ss");
        let describes =
            words.starts_with("never, always") && words.iter().nth(1).is_some_and(is_inflected);
        words.len() >= 2
            && (words.starts_with(FORBIDDING) || prescribes)
            && !words.starts_with(IDIOMS)
            && !describes
    };
    let mut clauses = sentence.split(": ").flat_map(prose::clauses);
    if clauses.next().is_some_and(states_rule) || is_typed && whole.has(BINDING) {
        return true;
    }
    is_typed
        && whole.len() <= MAX_RULE_WORDS
        && !whole.starts_with(DESCRIBING)
        && !whole.has(SUPPOSING)
        && clauses.any(states_rule)
}

/// Returns whether `sentence` rejects what the agent did, and says what is wanted.
fn is_correction(sentence: &str) -> bool {
    let words = Words::of(sentence);
    words.starts_with(CORRECTING)
        && !words.starts_with("no new, no more")
        && !words.has("fine, thanks, wait, worries, problem")
        && words.after_any(CORRECTING).len() >= 3
        && PromptKind::of(sentence) != PromptKind::Chore
}

/// Returns whether `sentence` only held the agent back from what it has since been asked to do.
fn is_overtaken(sentence: &str, later: &[Turn]) -> bool {
    let words = Words::of(sentence);
    if words.has("dont commit, do not commit")
        && (words.has(HOLDING_BACK) || words.ends_with("commit, it, this"))
    {
        return later.iter().any(|turn| !turn.commits.is_empty());
    }
    let is_pause = words.has("yet")
        || words.ends_with(HOLDING_BACK)
        || words.has("anything just, anything but");
    is_pause && later.iter().any(|turn| turn.writes > 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_imagined_case_states_no_rule() {
        assert!(is_rule("Fix the cart, don't touch the tax table.", true));
        assert!(!is_rule("Also wondering: if I fill the cart, don't pay and log out.", true));
    }
}
