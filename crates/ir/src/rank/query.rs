//! The terms of a prompt that say what it is about.

use rustc_hash::FxHashMap;

use super::terms::{self, TermId};

/// The first line is usually the request, and the rest its evidence.
const FIRST_LINE_WEIGHT: f64 = 3.0;

/// Of a pasted log, only the start is read.
const MAX_PROMPT_BYTES: usize = 32 << 10;

/// Words that say nothing about which code is meant: grammar, courtesy and the steering of a chat.
const STOP_WORDS: &str = "a about after again ahead all also am an and any are as at be because \
    been before being but by bye can continue cool could did do does doing don done each for from \
    go good goodbye got great had has have he hello help her here hey hi him his how i if in into \
    is it its just let like ll look looks may me might more morning most much my need nice no nope \
    not now of ok okay on once one only or other our out please proceed re she should so some such \
    sure than thank thanks that the their them then there these they this those through thx to too \
    up us ve very want was we were what when where which while who why will with would yeah yep yes \
    you your";

#[derive(Debug, Default)]
pub struct Query {
    /// How often each term occurs, with the first line counting extra.
    mentions: Vec<f64>,
    /// Each spelling of a term, to its position in `mentions`.
    spellings: FxHashMap<TermId, usize>,
    is_about_tests: bool,
}

impl Query {
    pub fn new(prompt: &str) -> Self {
        let prompt = prompt.trim_start();
        let prompt = &prompt[..prompt.floor_char_boundary(MAX_PROMPT_BYTES)];
        let first_line_end = prompt.find('\n').unwrap_or(prompt.len());
        let stop_words: Vec<_> = STOP_WORDS.split_whitespace().map(TermId::of).collect();
        let mut query = Self::default();
        terms::split(prompt.as_bytes(), |id, place| {
            let is_in_first_line = place.start < first_line_end;
            let word = prompt[place].to_ascii_lowercase();
            let is_number = word.bytes().all(|byte| byte.is_ascii_digit());
            if word.len() < 2 || is_number && word.len() < 3 || stop_words.contains(&id) {
                return;
            }
            query.is_about_tests |= is_in_first_line && matches!(&*word, "test" | "tests" | "spec");
            let term = query.term(id, &word);
            query.mentions[term] += if is_in_first_line { FIRST_LINE_WEIGHT } else { 1.0 };
        });
        query
    }

    /// True for small talk, such as "hello" or "thanks, go ahead".
    pub fn is_empty(&self) -> bool {
        self.mentions.is_empty()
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
        let length = self.scan(name.as_bytes(), |term| matched += self.mentions[term].sqrt());
        matched / (length.max(1) as f64).sqrt()
    }

    pub(super) fn len(&self) -> usize {
        self.mentions.len()
    }

    pub(super) fn is_about_tests(&self) -> bool {
        self.is_about_tests
    }

    /// Saying a word twice does not make it twice as important.
    pub(super) fn weights(&self) -> impl Iterator<Item = f64> {
        self.mentions.iter().map(|mentions| mentions.sqrt())
    }

    /// Calls `found` for each of the query's terms in `text`, and returns the text's length in terms.
    pub(super) fn scan(&self, text: &[u8], mut found: impl FnMut(usize)) -> usize {
        let mut length = 0;
        terms::split(text, |id, _| {
            length += 1;
            if let Some(&term) = self.spellings.get(&id) {
                found(term);
            }
        });
        length
    }

    /// Inflecting the few words of a prompt is far cheaper than stemming a project's millions.
    fn term(&mut self, id: TermId, word: &str) -> usize {
        if let Some(&term) = self.spellings.get(&id) {
            return term;
        }
        let term = self.mentions.len();
        self.mentions.push(0.0);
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
