//! Describes a request as hashed n-grams of words and characters.
//!
//! A word counts differently by where it stands. "Review" asks for a review when it leads a clause, is
//! only a noun in "add a review button", and asks for the opposite after "don't".

use crate::classifier::clauses::{Clause, clauses_of, opening_phrase, stands_alone};
use crate::classifier::negation::stretches_of;
use crate::classifier::request_of;

/// The number of buckets that features are hashed into. With three bytes to a bucket, the weights stay
/// under 256 KB.
pub const BUCKETS: usize = 85_000;

/// What people say before they get to the verb.
#[rustfmt::skip]
const PREAMBLES: &[&str] = &[
    "please", "pls", "can you", "could you", "would you", "can u", "i want you to", "i need you to", "id like you to",
    "i want to", "i need to", "we need to", "help me", "lets", "go ahead and", "just", "only", "now", "ok", "okay",
    "hey", "so", "and", "but", "then", "also", "first", "quickly", "bitte", "kannst du", "por favor", "puedes", "pode",
    "peux tu", "puoi", "lutfen", "tolong", "пожалуйста", "можешь", "просто", "请", "帮 我", "帮 忙",
];
const CONJUNCTIONS: &[&str] = &[
    "and", "plus", "und", "et", "y", "e", "en", "i", "ve", "dan", "и", "और", "和", "と", "과", "와",
];

#[derive(Clone, Copy, Debug)]
pub struct Feature {
    pub bucket: usize,
    pub value: f32,
}

/// Keeps apart the same text in different positions.
#[derive(Clone, Copy)]
enum Role {
    Anywhere,
    Refused,
    Leading,
    Second,
    AfterAnd,
    Closing,
    Shape,
}

pub fn features_of(prompt: &str) -> Vec<Feature> {
    features_in(&clauses_of(&request_of(prompt)))
}

/// The result has unit length, so a long request is no more certain than a short one.
pub(crate) fn features_in(clauses: &[Clause]) -> Vec<Feature> {
    let mut features = Features(Vec::with_capacity(256));
    for clause in clauses {
        for stretch in stretches_of(&clause.words) {
            if stretch.is_refused {
                for word in stretch.words {
                    features.add(hash(Role::Refused, &[word]), 0.5);
                }
            } else {
                let words = without_preamble(stretch.words);
                features.add_ngrams(words);
                features.add_edges(words);
            }
        }
        if clause.ending == '?' {
            features.add(hash(Role::Shape, &["question"]), 1.0);
        }
    }
    features.add_shape(clauses);
    features.normalised()
}

struct Features(Vec<Feature>);

impl Features {
    fn add_ngrams(&mut self, words: &[String]) {
        for (at, word) in words.iter().enumerate() {
            self.add_word(Role::Anywhere, word, 1.0);
            if let Some(next) = words.get(at + 1) {
                self.add(hash(Role::Anywhere, &[word, next]), 1.0);
                if word == "and" {
                    self.add(hash(Role::AfterAnd, &[next]), 1.5);
                }
            }
            if let Some([next, third]) = words.get(at + 1..at + 3) {
                self.add(hash(Role::Anywhere, &[word, next, third]), 0.5);
            }
        }
    }

    /// The verb is at one end of a clause in most languages.
    fn add_edges(&mut self, words: &[String]) {
        let (Some(first), Some(last)) = (words.first(), words.last()) else { return };
        self.add_word(Role::Leading, first, 1.0);
        if let Some(second) = words.get(1) {
            self.add(hash(Role::Leading, &[first, second]), 1.0);
            self.add(hash(Role::Second, &[second]), 0.7);
        }
        self.add_word(Role::Closing, last, 0.4);
    }

    /// Pieces of the word carry its meaning over to typos, inflections and related languages.
    fn add_word(&mut self, role: Role, word: &str, value: f32) {
        self.add(hash(role, &[word]), value);
        if word.starts_with(stands_alone) || word.starts_with('<') || word.len() < 3 {
            return;
        }
        let letters: Vec<u64> =
            [' '].into_iter().chain(word.chars().take(24)).chain([' ']).map(u64::from).collect();
        // A sum ignores order, so "fxi" meets "fix".
        let anagram = letters.iter().fold(0, |sum: u64, &letter| sum.wrapping_add(mix(0, letter)));
        self.add(mix(role as u64, anagram), 0.7 * value);
        for size in 3..=5 {
            for piece in letters.windows(size) {
                self.add(
                    piece.iter().fold(role as u64, |state, &letter| mix(state, letter)),
                    0.33 * value,
                );
            }
        }
    }

    /// A whole feature tends to come with a list of its parts, and a follow-up is short.
    fn add_shape(&mut self, clauses: &[Clause]) {
        let words = || clauses.iter().flat_map(|clause| &clause.words);
        let joints = clauses.iter().filter(|clause| matches!(clause.ending, ',' | ':')).count()
            + words().filter(|word| CONJUNCTIONS.contains(&word.as_str())).count();
        let thirds_of_words: usize =
            words().map(|word| if word.starts_with(stands_alone) { 1 } else { 3 }).sum();
        self.add(mix(hash(Role::Shape, &["joints"]), joints.min(4) as u64), 1.0);
        self.add(mix(hash(Role::Shape, &["length"]), (thirds_of_words / 9).min(4) as u64), 1.0);
    }

    fn add(&mut self, hash: u64, value: f32) {
        self.0.push(Feature { bucket: (hash >> 32) as usize % BUCKETS, value });
    }

    fn normalised(mut self) -> Vec<Feature> {
        // Saying a thing twice does not make it twice as telling.
        self.0.sort_unstable_by(|a, b| a.bucket.cmp(&b.bucket).then(b.value.total_cmp(&a.value)));
        self.0.dedup_by_key(|feature| feature.bucket);
        let length = self.0.iter().map(|feature| feature.value * feature.value).sum::<f32>().sqrt();
        for feature in &mut self.0 {
            feature.value /= length;
        }
        self.0
    }
}

fn without_preamble(mut words: &[String]) -> &[String] {
    while let Some(length) = opening_phrase(words, PREAMBLES).filter(|&length| length < words.len())
    {
        words = &words[length..];
    }
    words
}

/// Written out here because the weights depend on it, and the standard hasher may change.
fn hash(role: Role, words: &[&str]) -> u64 {
    words.iter().fold(role as u64, |state, word| {
        word.bytes().fold(mix(state, 0), |state, byte| mix(state, byte.into()))
    })
}

fn mix(state: u64, input: u64) -> u64 {
    let product =
        (state.rotate_left(23) ^ input).wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    product ^ (product >> 29)
}
