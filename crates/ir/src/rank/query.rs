//! The terms of a prompt that say what it is about.

use std::sync::OnceLock;

use rustc_hash::FxHashMap;

use super::references::Mentions;
use super::terms::{self, TermId};
use super::{Bm25, chatter, quotes};

/// The most bytes of a prompt that are read. Of a pasted log, only the start counts.
const MAX_PROMPT_BYTES: usize = 32 << 10;

const TEST_WORDS: &[&str] =
    &["test", "tests", "spec", "specs", "pytest", "junit", "jest", "vitest"];

#[derive(Debug, Default)]
pub struct Query {
    /// The prompt's terms. Those of the first line come first.
    terms: Vec<Occurrences>,
    /// The position in `terms` of each spelling of a term.
    spellings: FxHashMap<TermId, usize>,
    is_about_tests: bool,
    prompt: String,
    // Most prompts are never ranked, so these wait until they are asked for.
    mentions: OnceLock<Mentions>,
    quotes: OnceLock<Vec<String>>,
}

#[derive(Debug, Default)]
struct Occurrences {
    in_title: u32,
    in_body: u32,
}

impl Query {
    pub fn new(prompt: &str) -> Self {
        let prompt = prompt.trim_start();
        let prompt = &prompt[..prompt.floor_char_boundary(MAX_PROMPT_BYTES)];
        let first_line_end = prompt.find('\n').unwrap_or(prompt.len());
        let stop_words: Vec<_> = chatter::STOP_WORDS.split_whitespace().map(TermId::of).collect();
        let mut query = Self { prompt: prompt.to_owned(), ..Self::default() };
        terms::split(prompt.as_bytes(), |id, place| {
            let is_in_title = place.start < first_line_end;
            let word = prompt[place].to_ascii_lowercase();
            let is_number = word.bytes().all(|byte| byte.is_ascii_digit());
            if word.len() < 2 || is_number && word.len() < 3 || stop_words.contains(&id) {
                return;
            }
            query.is_about_tests |= is_in_title && TEST_WORDS.contains(&&*word);
            let term = query.term(id, &word);
            let Occurrences { in_title, in_body } = &mut query.terms[term];
            *if is_in_title { in_title } else { in_body } += 1;
        });
        query
    }

    /// Returns whether the prompt is about code. Small talk is not, nor is an errand such as "commit this"
    /// or "push it".
    pub fn is_about_code(&self) -> bool {
        !self.is_empty() && chatter::is_about_code(&self.prompt)
    }

    /// Returns whether the prompt has no terms, as with small talk such as "hello" or "thanks, go ahead".
    pub fn is_empty(&self) -> bool {
        self.terms.is_empty()
    }

    /// A hash of each term, by which prompts can be compared without being kept.
    pub fn fingerprints(&self) -> Vec<u32> {
        let mut smallest = vec![u32::MAX; self.len()];
        for (spelling, &term) in &self.spellings {
            smallest[term] = smallest[term].min(spelling.short());
        }
        smallest
    }

    /// How strongly the prompt speaks of a symbol with this name.
    pub fn affinity(&self, name: &str) -> f64 {
        let mut matched = 0.0;
        let length = self.scan(name.as_bytes(), |term, _| {
            matched += self.emphasis(term, Bm25::TUNED.title_weight);
        });
        matched / (length.max(1) as f64).sqrt()
    }

    pub(super) fn len(&self) -> usize {
        self.terms.len()
    }

    pub(super) fn title_len(&self) -> usize {
        self.terms.partition_point(|term| term.in_title > 0)
    }

    pub(super) fn is_in_title(&self, term: usize) -> bool {
        self.terms[term].in_title > 0
    }

    pub(super) fn is_about_tests(&self) -> bool {
        self.is_about_tests
    }

    pub(super) fn mentions(&self) -> &Mentions {
        self.mentions.get_or_init(|| Mentions::of(&self.prompt))
    }

    pub(super) fn quotes(&self) -> &[String] {
        self.quotes.get_or_init(|| quotes::runs(&self.prompt))
    }

    /// Saying a word twice does not make it twice as important.
    pub(super) fn emphasis(&self, term: usize, title_weight: f64) -> f64 {
        let Occurrences { in_title, in_body } = self.terms[term];
        (title_weight * f64::from(in_title) + f64::from(in_body)).sqrt()
    }

    pub(super) fn spellings(&self) -> impl Iterator<Item = (TermId, usize)> {
        self.spellings.iter().map(|(&spelling, &term)| (spelling, term))
    }

    /// The term that all of `name` spells.
    pub(super) fn term_of(&self, name: &str) -> Option<usize> {
        self.spellings.get(&TermId::of(name)).copied()
    }

    /// Calls `found` with each of the query's terms in `text` and its offset, and returns the
    /// text's length in terms.
    pub(super) fn scan(&self, text: &[u8], mut found: impl FnMut(usize, usize)) -> usize {
        let mut length = 0;
        terms::split(text, |id, place| {
            length += 1;
            if let Some(&term) = self.spellings.get(&id) {
                found(term, place.start);
            }
        });
        length
    }

    /// Inflecting the few words of a prompt is far cheaper than stemming a project's millions.
    fn term(&mut self, id: TermId, word: &str) -> usize {
        if let Some(&term) = self.spellings.get(&id) {
            return term;
        }
        let term = self.terms.len();
        self.terms.push(Occurrences::default());
        self.spellings.insert(id, term);
        for spelling in inflections(word) {
            self.spellings.entry(TermId::of(&spelling)).or_insert(term);
        }
        term
    }
}

/// Likely other forms of an English word. A form that is no word matches nothing.
fn inflections(word: &str) -> Vec<String> {
    let stem = ["ies", "ing", "ed", "es", "s", "e", "y"]
        .iter()
        .find_map(|ending| word.strip_suffix(ending).filter(|stem| stem.len() >= 4))
        .unwrap_or(word);
    let endings: &[&str] = match stem.len() {
        ..3 => &[],
        3 => &["s"],
        _ if word.ends_with("ies") || word.ends_with('y') => &["y", "ies"],
        _ => &["", "e", "s", "es", "ed", "ing"],
    };
    let singular = word.strip_suffix('s').filter(|singular| singular.len() >= 3).map(str::to_owned);
    endings.iter().map(|ending| [stem, ending].concat()).chain(singular).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn small_talk_has_no_terms() {
        for prompt in ["", "hello", "Thanks, go ahead!", "yes please do it"] {
            assert!(Query::new(prompt).is_empty(), "{prompt}");
        }
    }

    #[test]
    fn words_match_in_their_other_forms() {
        let query = Query::new("retries of cached keys");
        for name in ["retry", "Cache", "KEY", "caching"] {
            assert!(query.affinity(name) > 0.0, "{name}");
        }
        assert!(query.affinity("cash") <= 0.0);
    }
}
