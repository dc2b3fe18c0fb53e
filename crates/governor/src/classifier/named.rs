//! Tells a request for a model from a mention of one.
//!
//! These are rules and not learned, because a named model overrides everything else. The names are also
//! a codec and two kinds of poem, and users write code about the models, so both sides of a name must fit.

use crate::classifier::Route;
use crate::classifier::clauses::{Clause, opening_phrase, stands_alone};
use crate::classifier::negation::stretches_of;

/// The words after which a name is someone who is given work, whatever follows.
#[rustfmt::skip]
const ADDRESSING: &[&str] = &[
    "ask", "let", "tell", "frag", "frage", "lass", "demande a", "pregunta a", "preguntale a", "pergunte ao",
    "chiedi a", "спроси", "спроси у", "пусть", "让", "问", "请",
];
/// The words after which a name is a tool, unless it only describes the next word ("use opus pricing").
#[rustfmt::skip]
const CHOOSING: &[&str] = &[
    "use", "using", "with", "via", "try", "want", "prefer", "pick", "switch to", "switch back to", "change to", "escalate to",
    "delegate to", "route to", "this to", "it to", "that to", "this on", "it on", "this through", "this by", "it by",
    "stay on", "stick to", "usa", "usar", "usando", "utiliza", "utilise", "con", "com", "avec", "mit", "nimm", "nutze",
    "benutze", "verwende", "gebruik", "uzyj", "pakai", "gunakan", "используй", "возьми", "через", "用", "换 成", "交 给",
];
/// The words that make a clause which opens with a name into a request.
const VOLUNTEERING: &[&str] =
    &["please", "pls", "for this", "should do", "should handle", "should review", "can handle"];
/// The words that follow the chosen model, in languages that put the verb last.
#[rustfmt::skip]
const CHOOSING_AFTER: &[&str] = &[
    "で", "を 使", "に 聞", "に 頼", "に 任", "로", "으 로", "를 사 용", "사 용", "를 써", "써", "에 게", "한 테", "kullan", "ile", "से",
    "का उपयोग", "का इस्तेमाल", "use karo",
];
#[rustfmt::skip]
const CONTINUATIONS: &[&str] = &[
    "for", "to", "and", "on", "here", "now", "this", "please", "pls", "instead", "from", "if", "so", "because", "since",
    "then", "again", "para", "por", "pour", "per", "fur", "dafur", "um", "bitte", "voor", "do", "untuk", "y", "e", "et",
    "und", "для", "чтобы", "и",
];
/// Words that may stand between a name and its neighbours.
const TITLES: &[&str] =
    &["claude", "model", "modelo", "modele", "modell", "модель", "agent", "subagent", "<number>"];
/// The words before a name that show a question about models, or a change to code that names one.
#[rustfmt::skip]
const DISCUSSING: &[&str] = &[
    "why", "when", "whether", "where", "which", "how", "did", "does", "is", "are", "should i", "should we", "do we",
    "they", "make the", "replace", "swap", "compare", "set", "default", "defaults", "fails", "crashes", "breaks", "works",
    "cant", "doesnt", "shouldnt", "wont", "stop", "whats", "was", "were", "fail", "failed", "tried", "ran",
    "worked", "i get", "i got", "we get", "we got", "on using", "about", "if i", "if we", "said", "says", "slower", "faster", "cheaper", "costs",
];
const ASKING: &[&str] = &["can", "could", "would", "will", "do", "have", "has", "should", "any"];
/// A question that has none of these asks about a model, and not for one.
const POLITE: &[&str] =
    &["can you", "could you", "would you", "will you", "can we", "could we", "please", "maybe"];
/// "I want to use opus" asks for it, where "change the bot to use opus" asks for an edit.
const WISHES: &[&str] =
    &["want", "need", "like", "you", "sure", "remember", "free", "time", "best", "better"];
#[rustfmt::skip]
const OTHER_MEANINGS: &[&str] = &[
    "codec", "audio", "voice", "encode", "encoding", "bitrate", "ogg", "mp3", "aac", "webm", "ffmpeg", "poem", "poetry",
];

/// The last model asked for, since people correct themselves.
pub(crate) fn model_named_in(clauses: &[Clause]) -> Option<Route> {
    clauses.iter().enumerate().rev().find_map(|(index, clause)| {
        let route = clause.words.iter().find_map(|word| model_of(word))?;
        if clause.words.iter().any(|word| OTHER_MEANINGS.contains(&word.as_str())) {
            return None;
        }
        if index == 0 && is_salutation(clauses) {
            return Some(route);
        }
        if is_question_about_models(clause) {
            return None;
        }
        let wanted = stretches_of(&clause.words).into_iter().filter(|stretch| !stretch.is_refused);
        wanted.rev().find_map(|stretch| {
            (0..stretch.words.len()).rev().find_map(|at| requested_at(stretch.words, at))
        })
    })
}

/// "opus: review this", but not "opus, sonnet and haiku are missing from the table".
fn is_salutation(clauses: &[Clause]) -> bool {
    let [first, second, ..] = clauses else { return false };
    first.words.iter().filter(|word| !["hey", "claude"].contains(&word.as_str())).count() == 1
        && matches!(first.ending, ',' | ':')
        && second.words.first().and_then(|word| model_of(word)).is_none()
}

/// "can I use opus on my plan?", but not "could you use opus?" or "use opus?".
fn is_question_about_models(clause: &Clause) -> bool {
    clause.ending == '?' && opening_phrase(&clause.words, ASKING).is_some() && !clause.has(POLITE)
}

fn requested_at(words: &[String], at: usize) -> Option<Route> {
    let route = model_of(&words[at])?;
    let is_title = |word: &&String| TITLES.contains(&word.as_str());
    let after = &words[at + 1..];
    let titles_after = after.iter().take_while(is_title).count();
    let after = &after[titles_after..];
    // "the opus model" and "a haiku subagent" are models, but "a haiku" is a poem.
    let is_article =
        |word: &&String| titles_after > 0 && ["the", "a", "an"].contains(&word.as_str());
    let before = &words[..at
        - words[..at].iter().rev().take_while(|word| is_title(word) || is_article(word)).count()];
    if is_discussion(before) {
        return None;
    }
    let follows = |phrases: &[&str]| {
        (0..before.len())
            .any(|start| opening_phrase(&before[start..], phrases) == Some(before.len() - start))
    };
    let name_is_complete = after.first().is_none_or(|word| word.starts_with(stands_alone))
        || opening_phrase(after, CONTINUATIONS).is_some();
    // "Have opus check it" is an order, and "I have opus files" is not.
    let is_order = follows(&["have", "get"])
        && !follows(&["i have", "we have", "you have", "i get", "we get"]);
    let is_requested = is_order
        || follows(ADDRESSING)
        || (follows(CHOOSING) && name_is_complete)
        || (before.is_empty() && opening_phrase(after, VOLUNTEERING).is_some())
        || opening_phrase(after, CHOOSING_AFTER).is_some();
    if is_requested { Some(route) } else { None }
}

fn is_discussion(before: &[String]) -> bool {
    // In "this is hard so use opus", only the last part is about the model.
    let start = before
        .iter()
        .rposition(|word| ["so", "then", "please"].contains(&word.as_str()))
        .map_or(0, |at| at + 1);
    let words: Vec<&str> = before[start..].iter().map(String::as_str).collect();
    match words[..] {
        ["we" | "i", "use"] => true,
        [.., subject, "to", "use"] if !WISHES.contains(&subject) => true,
        _ => (start..before.len()).any(|at| opening_phrase(&before[at..], DISCUSSING).is_some()),
    }
}

fn model_of(word: &str) -> Option<Route> {
    // No route is dearer than opus.
    Route::named(if word == "fable" { "opus" } else { word })
        .filter(|&route| route != Route::Pipeline)
}
