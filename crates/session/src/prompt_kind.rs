//! Tells a request for work from the short prompts around it. The cues are English.

use crate::prose::{self, Words, is_among};

/// Anything longer says something of its own.
const MAX_GO_AHEAD_BYTES: usize = 120;
const MAX_CHORE_BYTES: usize = 300;
/// A chore is said in this many telling words at most.
const MAX_CHORE_CLAUSE_WORDS: usize = 4;

/// The words that say nothing of what is asked.
const FILLER: &str = "a, an, the, please, pls, now, then, and, but, so, just, can, could, would, will, you, we, i, \
    im, ill, lets, let, us, me, also, too, for, to, is, are, that, thats, this, these, those, it, its, them, all, \
    both, first, finally, here, there, what, with, of, on, in, up, be, should, want, need, well, hey, hi, hello, \
    oh, ah, hmm, great, good, cool, nice, perfect, awesome, excellent, fine, right, alright, looks, works, much, lot";
const ASSENT: &str = "y, yes, yeah, yep, yup, sure, ok, okay, do, go, ahead, continue, proceed, resume, keep, going, \
    carry, try, retry, again, agreed, approved, lgtm, sounds, option, next, finish, pick, implement, apply, fix";
/// What a go-ahead points at, without saying what it is.
const POINTERS: &str = "where, left, off, from, last, session, time, yesterday, handoff, read, step, steps, one, two, \
    three, four, second, third, rest, plan, way, makes, sense, work, job, b, c, d, as, suggested, proposed, your, \
    make, change, changes, approach, idea, suggestion";
const GOING_ON: &str =
    "continue, go on, carry on, keep going, pick up where, take over, where were we";
const FAREWELL: &str = "thanks, thank, thx, ty, cheers, bye, goodbye, goodnight, night, see, later, tomorrow, today, \
    done, stop, enough, wrap, call, day, talk, back, exit, quit, clear, no, nope, nothing, else, never, mind, help, your, \
    have, run, got, gotta, leave";

/// The verbs of putting finished work away.
const FILING: &str =
    "commit, push, stage, amend, ship, merge, squash, rebase, pull, tag, git, force";
/// What may follow such a verb. After anything else it is a noun, as in "push notifications fail".
const FILED: &str = "commit, push, change, changes, everything, work, our, my, your, files, branch, main, master, \
    origin, remote, upstream, pr, as, message, separately, directly, using, without, onto, into, when, have, far";
const PAPERWORK_VERBS: &str =
    "open, create, make, raise, draft, write, update, give, generate, save, do, add";
const PAPERWORK: &str = "pr, pull request, commit, commits, changelog, handoff, hand off, branch";
const PAPERWORK_ADJECTIVES: &str =
    "new, draft, small, short, quick, empty, meaningful, separate, actual";
const CHECKS: &str = "tests, test, lint, linter, formatter, checks, ci, build";

const ASKING: &str = "what, whats, why, how, where, wheres, when, which, who, is, are, was, were, does, did, do we, \
    do you, do i, explain, describe, summarise, summarize, show, tell me, give me, list, remind me";
const PREAMBLE: &str = "ok, okay, so, and, but, hey, hmm, also, btw, please, quick question, question, can you, could you";

/// What a prompt is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PromptKind {
    /// It lets the work in hand go on, as "yes, do it" and "continue" do.
    GoAhead,
    /// It puts finished work away or is small talk, as "commit and push" and "thanks" are.
    Chore,
    /// It asks to be told something.
    Question,
    /// It asks for work.
    Request,
}

impl PromptKind {
    pub fn of(prompt: &str) -> Self {
        if is_go_ahead(prompt) {
            Self::GoAhead
        } else if is_chore(prompt) {
            Self::Chore
        } else if Words::of(prompt).after_any(PREAMBLE).starts_with(ASKING) {
            Self::Question
        } else {
            Self::Request
        }
    }
}

/// Returns whether `prompt` only lets the work in hand go on.
pub fn is_go_ahead(prompt: &str) -> bool {
    if prompt.len() > MAX_GO_AHEAD_BYTES {
        return false;
    }
    let words = Words::of(prompt);
    let assents = |word: &str| is_among(word, ASSENT) || word.parse::<u8>().is_ok();
    let is_empty = |word: &str| is_among(word, FILLER) || is_among(word, POINTERS);
    words.iter().any(assents)
        && words.iter().all(|word| assents(word) || is_empty(word))
        && !words.starts_with("what, where, is, are")
}

/// Returns whether `prompt` asks for earlier work to go on, whatever else it says.
pub fn asks_to_go_on(prompt: &str) -> bool {
    is_go_ahead(prompt)
        || Words::of(prompt).after_any(PREAMBLE).after_any("lets").starts_with(GOING_ON)
}

fn is_chore(prompt: &str) -> bool {
    if prompt.len() > MAX_CHORE_BYTES {
        return false;
    }
    if let Some(skill) = prompt.strip_prefix('/').and_then(|rest| rest.split_whitespace().next()) {
        return Words::of(skill).has("commit, push, handoff");
    }
    let sentences = prose::sentences(prompt);
    let mut clauses = sentences.iter().flat_map(|sentence| prose::clauses(sentence));
    !prompt.contains("```") && clauses.all(is_chore_clause)
}

fn is_chore_clause(clause: &str) -> bool {
    let words = Words::of(clause);
    let is_telling =
        |word: &&str| ![FILLER, ASSENT, PAPERWORK_ADJECTIVES].iter().any(|it| is_among(word, it));
    let telling: Vec<_> = words.iter().filter(is_telling).collect();
    let is_paperwork = |words: &[&str]| Words::of(&words.join(" ")).starts_with(PAPERWORK);
    match telling[..] {
        _ if telling.iter().all(|word| is_among(word, FAREWELL)) => true,
        _ if telling.len() > MAX_CHORE_CLAUSE_WORDS => false,
        ["job" | "work"] => words.has("good, great, nice"),
        [verb] if is_among(verb, FILING) => true,
        [verb, object, ..] if is_among(verb, FILING) => is_among(object, FILED),
        ["run" | "rerun", ref objects @ ..] => objects.iter().all(|it| is_among(it, CHECKS)),
        [verb, ref object @ ..] if is_among(verb, PAPERWORK_VERBS) => is_paperwork(object),
        _ => telling.len() <= 2 && is_paperwork(&telling),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(kind: PromptKind, prompts: &str) {
        for prompt in prompts.split('|') {
            assert_eq!(PromptKind::of(prompt), kind, "{prompt}");
        }
    }

    #[test]
    fn a_go_ahead_has_no_subject_of_its_own() {
        check(
            PromptKind::GoAhead,
            "yes, do it|y|ok go ahead|option 2|3|keep going|continue where we left off|try again|\
             read the handoff and continue|sounds good, make the change|ok go with the second approach",
        );
    }

    #[test]
    fn a_prompt_may_ask_to_go_on_and_say_more() {
        for prompt in
            ["Go on", "ok, let's continue with the tax, but round down", "take over from Codex"]
        {
            assert!(asks_to_go_on(prompt), "{prompt}");
        }
        for prompt in [
            "Review this diff",
            "why does `continue` skip the last row?",
            "resume uploads after a crash",
        ] {
            assert!(!asks_to_go_on(prompt), "{prompt}");
        }
    }

    #[test]
    fn putting_work_away_and_small_talk_are_chores() {
        check(
            PromptKind::Chore,
            "commit|yes, commit that and push it|ship it|go ahead and force-push|open a draft PR please|\
             commit the changes and update the changelog|write the handoff|run the tests again|thanks!|\
             great, that's all for today. Bye|nice work|hello|🙂",
        );
    }

    #[test]
    fn a_chores_word_can_start_a_request() {
        check(
            PromptKind::Request,
            "push notifications arrive twice|merge the two config loaders|commit hooks fail on Windows|\
             update the tests|add a retry and commit it|yes, and cache the result|run the importer on the new file|\
             push changes to the browser over a websocket|add branch protection checks to the deploy script|\
             corrige le calcul de la TVA",
        );
        check(PromptKind::Question, "what does the importer skip?|ok, can you explain the cache");
    }
}
