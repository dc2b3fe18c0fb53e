//! The terms of a prompt that say what it is about.

use std::ops::Range;

use runecho_workspace::text::is_among;
use rustc_hash::FxHashMap;

use super::terms::{self, TermId};
use super::{chatter, subject};

/// The most bytes of a prompt that are read. Of a pasted log, only the start counts.
const MAX_PROMPT_BYTES: usize = 32 << 10;

/// The title is the first line, which is usually the request. Past this many bytes it is evidence.
const MAX_TITLE_BYTES: usize = 400;

/// One occurrence in the title is worth this many in the rest. However often a pasted log repeats a word,
/// it counts no more than that.
const TITLE_WEIGHT: f64 = 6.0;

/// The most occurrences in the title that count.
const MAX_REPEATS: u32 = 3;

/// The share of its weight that a vague word keeps.
const VAGUE_WEIGHT: f64 = 0.7;

const TEST_WORDS: &str = "test tests spec specs pytest junit jest vitest rspec phpunit";
const DOCS_WORDS: &str = "changelog doc docs document documentation guide markdown md readme";
const GENERATED_FILE_WORDS: &str = "codegen lockfile pb proto protobuf vendored";

/// The kinds of file that count for less, unless the title speaks of them.
#[derive(Debug, Default)]
pub(super) struct Topics {
    pub(super) tests: bool,
    pub(super) docs: bool,
    pub(super) generated_files: bool,
}

#[derive(Debug, Default)]
pub struct Query {
    /// The prompt's terms. Those of the title come first.
    terms: Vec<Occurrences>,
    /// The position in `terms` of each spelling of a term.
    spellings: FxHashMap<TermId, usize>,
    pub(super) topics: Topics,
    prompt: String,
}

#[derive(Debug, Default)]
struct Occurrences {
    in_title: u32,
    in_body: u32,
    word: String,
    /// How much the prompt makes of the term. It is known once the query is [`Query::weighed`].
    emphasis: f64,
}

impl Query {
    pub fn new(prompt: &str) -> Self {
        let prompt = start_of(prompt);
        let title_end = prompt.find('\n').unwrap_or(prompt.len()).min(MAX_TITLE_BYTES);
        let stop_words: Vec<_> = chatter::STOP_WORDS.split_whitespace().map(TermId::of).collect();
        let mut query = Self { prompt: prompt.to_owned(), ..Self::default() };
        terms::split(prompt.as_bytes(), |id, place| {
            let is_in_title = place.start < title_end;
            let word = prompt[place].to_ascii_lowercase();
            let is_number = word.bytes().all(|byte| byte.is_ascii_digit());
            if word.len() < 2 || is_number && word.len() < 3 || stop_words.contains(&id) {
                return;
            }
            let term = query.term(id, word);
            let Occurrences { in_title, in_body, .. } = &mut query.terms[term];
            *if is_in_title { in_title } else { in_body } += 1;
        });
        query
    }

    /// Returns the query for `prompt` with its topics and each term's emphasis, which only ranking needs. Saying a word
    /// twice does not make it twice as important.
    pub(super) fn weighed(prompt: &str) -> Self {
        let mut query = Self::new(prompt);
        for term in &mut query.terms {
            let said = TITLE_WEIGHT * f64::from(term.in_title.min(MAX_REPEATS))
                + f64::from(term.in_body).min(TITLE_WEIGHT);
            let weight = if subject::is_vague(&term.word) { VAGUE_WEIGHT } else { 1.0 };
            term.emphasis = said.sqrt() * weight;
        }
        let speaks_of =
            |words| query.terms.iter().any(|it| it.in_title > 0 && is_among(&it.word, words));
        query.topics = Topics {
            tests: speaks_of(TEST_WORDS),
            docs: speaks_of(DOCS_WORDS),
            generated_files: speaks_of(GENERATED_FILE_WORDS),
        };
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
    pub(super) fn affinity(&self, name: &str) -> f64 {
        let mut matched = 0.0;
        let length = self.scan(name.as_bytes(), |term, _| matched += self.emphasis(term));
        matched / (length.max(1) as f64).sqrt()
    }

    pub(super) fn len(&self) -> usize {
        self.terms.len()
    }

    pub(super) fn is_in_title(&self, term: usize) -> bool {
        self.terms[term].in_title > 0
    }

    pub(super) fn emphasis(&self, term: usize) -> f64 {
        self.terms[term].emphasis
    }

    pub(super) fn spellings(&self) -> impl Iterator<Item = (TermId, usize)> {
        self.spellings.iter().map(|(&spelling, &term)| (spelling, term))
    }

    /// The term that all of `name` spells.
    pub(super) fn term_of(&self, name: &str) -> Option<usize> {
        self.term_spelled(TermId::of(name))
    }

    pub(super) fn term_spelled(&self, spelling: TermId) -> Option<usize> {
        self.spellings.get(&spelling).copied()
    }

    /// Calls `found` with each of the query's terms in `text` and its place, and returns the
    /// text's length in terms.
    pub(super) fn scan(&self, text: &[u8], mut found: impl FnMut(usize, Range<usize>)) -> usize {
        let mut length = 0;
        terms::split(text, |id, place| {
            length += 1;
            if let Some(&term) = self.spellings.get(&id) {
                found(term, place);
            }
        });
        length
    }

    /// Inflecting the few words of a prompt is far cheaper than stemming a project's millions.
    fn term(&mut self, id: TermId, word: String) -> usize {
        if let Some(&term) = self.spellings.get(&id) {
            return term;
        }
        let term = self.terms.len();
        self.spellings.insert(id, term);
        for spelling in inflections(&word) {
            self.spellings.entry(TermId::of(&spelling)).or_insert(term);
        }
        self.terms.push(Occurrences { word, ..Occurrences::default() });
        term
    }
}

/// Returns the part of `prompt` that is read.
pub(super) fn start_of(prompt: &str) -> &str {
    let prompt = prompt.trim_start();
    &prompt[..prompt.floor_char_boundary(MAX_PROMPT_BYTES)]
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
        let query = Query::weighed("retries of cached keys");
        for name in ["retry", "Cache", "KEY", "caching"] {
            assert!(query.affinity(name) > 0.0, "{name}");
        }
        assert!(query.affinity("cash") <= 0.0);
    }
}
