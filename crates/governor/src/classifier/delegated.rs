//! Tells a plain search from work that needs thought, in the task that an agent gives a subagent.
//!
//! These are rules and not learned, because agents word such tasks alike, and because a mistake puts a
//! review on the weakest model. So whatever is in doubt is no plain search.

use crate::classifier::clauses::{Clause, clauses_of, opening_phrase};
use crate::classifier::negation::stretches_of;

/// How much of a task's text is read.
const MAX_BYTES: usize = 8192;

#[rustfmt::skip]
const SEARCHING: &[&str] = &[
    "find", "search", "locate", "list", "grep", "look up", "look for", "count", "where", "which", "read", "explore",
    "map", "summarise", "summarize", "show", "collect", "gather",
];
/// The starts of words that name thinking.
#[rustfmt::skip]
const THINKING: &[&str] = &[
    "review", "audit", "design", "architect", "debug", "diagnos", "assess", "evaluat", "critique", "verif", "validat",
    "feasib", "consult", "judge", "decide", "recommend", "propose", "hunt", "why",
];
/// The starts of words that name what only thought can find.
#[rustfmt::skip]
const FLAWS: &[&str] = &[
    "vulnerab", "secur", "insecur", "exploit", "xss", "csrf", "bug", "flaw", "race", "deadlock", "leak", "bottleneck",
    "cause", "unsafe", "weakness", "mistake", "risk", "problem",
];
/// These make any task one that needs thought, wherever they stand.
#[rustfmt::skip]
const GRAVE: &[&str] = &[
    "sql injection", "vulnerabilities", "vulnerability", "root cause", "security audit", "security holes", "code review",
    "race conditions", "for bugs", "to audit", "to review", "determine why", "out why", "find why",
];
#[rustfmt::skip]
const ORDERS_TO_THINK: &[&str] = &[
    "review", "audit", "design", "debug", "diagnose", "assess", "evaluate", "critique", "decide", "recommend", "propose",
];
#[rustfmt::skip]
const CHANGING: &[&str] = &[
    "fix", "implement", "apply", "add", "write", "edit", "change", "update", "replace", "rename", "remove", "delete",
    "refactor", "create", "move", "convert", "migrate", "commit", "rewrite", "make",
];

/// What a subagent is asked to do.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum DelegatedWork {
    PlainSearch,
    NeedsThought,
    /// Edits, and whatever is not clearly one of the others.
    #[default]
    Other,
}

impl DelegatedWork {
    /// Judges a task by its short `description` and its whole `prompt`.
    pub fn of(description: &str, prompt: &str) -> Self {
        let read = |text: &str| clauses_of(&text[..text.floor_char_boundary(MAX_BYTES)]);
        let (description, prompt) = (read(description), read(prompt));
        let Some(title) = description.first().or(prompt.first()) else { return Self::Other };
        let is_search = opening_phrase(&title.words, SEARCHING).is_some();
        let all = || description.iter().chain(&prompt);
        // In "find the review form", the word is only what is looked for.
        if names(&description, FLAWS)
            || !is_search && names(&description, THINKING)
            || all().any(|clause| clause.has(GRAVE) || orders(clause, ORDERS_TO_THINK))
        {
            return Self::NeedsThought;
        }
        let wants_change =
            all().flat_map(wanted_words).any(|word| CHANGING.contains(&word.as_str()));
        if is_search && !wants_change && !names(&prompt, FLAWS) && !names(&prompt, THINKING) {
            Self::PlainSearch
        } else {
            Self::Other
        }
    }
}

/// Returns whether a word of `clauses` has one of the `starts`.
fn names(clauses: &[Clause], starts: &[&str]) -> bool {
    let mut words = clauses.iter().flat_map(|clause| &clause.words);
    words.any(|word| starts.iter().any(|start| word.starts_with(start)))
}

/// Returns the words of `clause`, without those that say what is not to be done.
fn wanted_words(clause: &Clause) -> impl Iterator<Item = &String> {
    wanted_stretches(clause).flatten()
}

/// Returns the words of each stretch of `clause` that is not refused.
fn wanted_stretches(clause: &Clause) -> impl Iterator<Item = &[String]> {
    let stretches = stretches_of(&clause.words).into_iter();
    stretches.filter(|stretch| !stretch.is_refused).map(|stretch| stretch.words)
}

/// Returns whether `clause` has one of `verbs` where an order would, and does not refuse it.
fn orders(clause: &Clause, verbs: &[&str]) -> bool {
    wanted_stretches(clause).any(|words| {
        let leads = |at: usize| at == 0 || ["and", "then", "please"].contains(&&*words[at - 1]);
        (0..words.len()).any(|at| leads(at) && verbs.contains(&&*words[at]))
    })
}

#[cfg(test)]
mod tests {
    use super::DelegatedWork::{self, NeedsThought, Other, PlainSearch};

    #[test]
    fn only_a_search_with_nothing_to_judge_or_change_is_plain() {
        for (description, prompt, expected) in [
            (
                "Find coupon callers",
                "List every caller of `apply_coupon`. Do not edit anything.",
                PlainSearch,
            ),
            ("Find the review form", "Where is that form?", PlainSearch),
            ("", "Search the repository for the tax table.", PlainSearch),
            ("Check the queries", "Audit the code for SQL injection.", NeedsThought),
            ("Find unsafe queries", "Look through db/.", NeedsThought),
            ("Find the failure", "Work out the root cause of the timeout.", NeedsThought),
            ("Simplicity review", "Read the diff.", NeedsThought),
            ("Read the cache", "Read cache.rs and assess whether it can be shared.", NeedsThought),
            ("Find old imports", "Find them, then replace each with the new one.", Other),
            ("Explore auth", "Look for security holes in src/auth.", NeedsThought),
            ("Read the payment code", "Your task is to audit it for double charges.", NeedsThought),
            ("Login", "Determine why it returns 500.", NeedsThought),
            ("Find callers", "I need you to update each to the new API.", Other),
            ("Add tests", "Cover the parser.", Other),
            ("", "", Other),
        ] {
            assert_eq!(DelegatedWork::of(description, prompt), expected, "{description}: {prompt}");
        }
    }
}
