//! Tells a prompt that only asks to be told something from one that is likely to lead to edits.
//!
//! In the middle of a session, many requests for a change are put as a question or a remark. These rules
//! only ever keep a prompt off Haiku. Their cues are English.

use crate::classifier::clauses::{Clause, opening_phrase, stands_alone};

/// A longer prompt is a report or a discussion, unless it says that it wants an explanation.
const MAX_WORDS: usize = 28;

#[rustfmt::skip]
const EXPLAINING: &[&str] = &[
    "explain", "summarise", "summarize", "summary", "describe", "description", "understand", "recap", "overview",
    "handoff", "document", "walk me", "tell me", "show me", "give me", "list",
];
/// The words with which people propose a change, or doubt what was done.
#[rustfmt::skip]
const PROPOSING: &[&str] = &[
    "can we", "could we", "should we", "we should", "we could", "we can", "if we", "lets", "how about", "why not",
    "id prefer", "id rather", "shouldnt", "couldnt", "cant we", "isnt there", "didnt we", "we didnt", "have tests",
    "have a test", "test also",
];
/// A question that has one of these contradicts the agent.
const CONTRADICTING: &[&str] = &["doesnt", "isnt", "arent", "dont we"];
/// A prompt that starts with one of these, and has no question, reports something.
const REPORTING: &[&str] = &[
    "i", "ive", "im", "we", "it", "its", "that", "thats", "this", "the", "there", "but", "yes",
    "no", "weird",
];
const ASKING: &[&str] =
    &["what", "why", "how", "where", "which", "who", "know", "need", "want", "wondering"];

/// Returns whether the request in `clauses` may well be for more than reading.
pub(crate) fn may_lead_to_edits(clauses: &[Clause]) -> bool {
    let has = |phrases: &[&str]| clauses.iter().any(|clause| clause.has(phrases));
    if has(PROPOSING) {
        return true;
    }
    if has(EXPLAINING) {
        return false;
    }
    let words = clauses.iter().flat_map(|clause| &clause.words);
    let is_long = words.filter(|word| !word.starts_with(stands_alone)).count() > MAX_WORDS;
    let mut questions = clauses.iter().filter(|clause| clause.ending == '?').peekable();
    let is_report = questions.peek().is_none()
        && !has(ASKING)
        && clauses.first().is_some_and(|first| opening_phrase(&first.words, REPORTING).is_some());
    is_long
        || is_report
        || questions.any(|question| opening_phrase(&question.words, CONTRADICTING).is_some())
}
