//! Separates what a clause asks for from what it turns down.
//!
//! The phrases are spelled as `clauses` leaves them: without accents, and with a space after each
//! character that stands alone.

use crate::classifier::clauses::opening_phrase;

/// The phrases that turn down the words after them.
#[rustfmt::skip]
const REFUSALS_BEFORE: &[&str] = &[
    "dont", "do not", "no need", "not", "never", "without", "instead of", "rather than", "enough with",
    "nicht", "kein", "keine", "keinen", "ohne", "ne", "pas", "sans", "inutile", "sin", "nao", "sem", "non", "senza",
    "niet", "geen", "nie", "bez", "jangan", "đừng", "не", "без", "不 要", "不 用", "不 需 要", "无 需", "别",
];
/// The words that refuse only at the start of a clause: "make the worker stop polling" turns nothing down.
const OPENING_REFUSALS: &[&str] = &["no", "skip", "stop", "forget", "enough", "quit", "avoid"];
/// The phrases that turn down the words before them, in languages that put the verb last.
#[rustfmt::skip]
const REFUSALS_AFTER: &[&str] = &[
    "な い で", "は 不 要", "い ら な い", "な く て い い", "で は な く", "じ ゃ な く", "せ ず", "말 고", "지 마", "필 요 없",
    "됐 고", "मत", "नहीं चाहिए", "gerek yok", "istemiyorum", "degil", "yapma", "yazma", "kullanma",
];
/// "I don't understand this" and "not sure it scales" are requests in themselves.
#[rustfmt::skip]
const DOUBTS: &[&str] = &[
    "understand", "get", "know", "sure", "convinced", "remember", "follow", "forget", "понимаю", "уверен", "entiendo",
    "entendo", "entendi", "comprends", "capisco", "rozumiem",
];
/// The words that begin the request which follows a refusal.
const TURNS: &[&str] = &[
    "but",
    "just",
    "only",
    "and",
    "sondern",
    "nur",
    "juste",
    "mais",
    "solo",
    "только",
    "просто",
    "只",
];

/// A stretch of a clause that is either all wanted or all turned down.
pub(crate) struct Stretch<'a> {
    pub(crate) words: &'a [String],
    pub(crate) is_refused: bool,
}

pub(crate) fn stretches_of(words: &[String]) -> Vec<Stretch<'_>> {
    let mut stretches = Vec::new();
    let (mut start, mut at, mut is_refused) = (0, 0, false);
    while at < words.len() {
        if let Some(length) = opening_phrase(&words[at..], REFUSALS_AFTER) {
            at += length;
            stretches.push(Stretch { words: &words[start..at], is_refused: true });
            (start, is_refused) = (at, false);
        } else if let Some(length) = refusal_at(words, at)
            && !is_refused
        {
            stretches.push(Stretch { words: &words[start..at], is_refused });
            (start, is_refused) = (at, true);
            // The word after is refused even if it is a turn, as in "don't just patch it".
            at += length + 1;
        } else if is_refused && is_turn(&words[start..=at]) {
            stretches.push(Stretch { words: &words[start..at], is_refused });
            (start, is_refused) = (at, false);
        } else {
            at += 1;
        }
    }
    stretches.push(Stretch { words: &words[start..], is_refused });
    stretches.retain(|stretch| !stretch.words.is_empty());
    stretches
}

/// Whether the last word begins the request that follows a refusal, as "use" does in "instead of this use that".
fn is_turn(refused: &[String]) -> bool {
    refused.last().is_some_and(|word| {
        TURNS.contains(&word.as_str()) || (word == "use" && refused[0] == "instead")
    })
}

fn refusal_at(words: &[String], at: usize) -> Option<usize> {
    let rest = &words[at..];
    let length = match opening_phrase(rest, REFUSALS_BEFORE) {
        None if at == 0 => opening_phrase(rest, OPENING_REFUSALS)?,
        length => length?,
    };
    if opening_phrase(&rest[length..], DOUBTS).is_none() { Some(length) } else { None }
}
