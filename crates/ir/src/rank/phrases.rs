//! The prompt's terms that stand next to each other.
//!
//! A phrase is the same whether it is spelled `apply coupon`, `apply-coupon` or `applyCoupon`.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::Query;

/// The most phrases that are looked for. The request comes before any pasted log.
const MAX_PHRASES: usize = 64;

/// The most bytes between the terms of a phrase, which is room for a word such as "of".
const MAX_GAP: usize = 5;

/// In a script without spaces, neighbouring terms share a character of this many bytes.
const MAX_OVERLAP: usize = 3;

/// The pairs of neighbouring terms, each with its number.
#[derive(Debug, Default)]
pub(super) struct Phrases(FxHashMap<(usize, usize), usize>);

/// Follows the terms of a text, and tells which of them make a pair.
#[derive(Default)]
pub(super) struct Pairing {
    /// The last term, and where it ended.
    last: Option<(usize, usize)>,
}

impl Phrases {
    pub(super) fn of(prompt: &str, query: &Query) -> Self {
        let (mut numbers, mut pairing) = (FxHashMap::default(), Pairing::default());
        query.scan(prompt.as_bytes(), |term, place| {
            let next_number = numbers.len();
            if let Some(pair) = pairing.advance(term, &place)
                && next_number < MAX_PHRASES
            {
                numbers.entry(pair).or_insert(next_number);
            }
        });
        Self(numbers)
    }

    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    pub(super) fn number_of(&self, pair: (usize, usize)) -> Option<usize> {
        self.0.get(&pair).copied()
    }

    /// Returns whether `name` has several words, and the prompt has them all in that order.
    pub(super) fn spell_out(&self, name: &str, query: &Query) -> bool {
        let (mut pairing, mut pairs) = (Pairing::default(), 0);
        let length = query.scan(name.as_bytes(), |term, place| {
            let pair = pairing.advance(term, &place);
            pairs += usize::from(pair.is_some_and(|pair| self.0.contains_key(&pair)));
        });
        // The last of a name's terms is the name as a whole.
        pairs > 0 && pairs + 2 >= length
    }
}

impl Pairing {
    /// Takes the next `term` of the text, and returns the pair that it ends, if any.
    pub(super) fn advance(&mut self, term: usize, place: &Range<usize>) -> Option<(usize, usize)> {
        // An identifier comes once more as a whole, after its words.
        if self.last.is_some_and(|(_, end)| place.end <= end || place.start + MAX_OVERLAP < end) {
            return None;
        }
        let (first, end) = self.last.replace((term, place.end))?;
        if place.start <= end + MAX_GAP { Some((first, term)) } else { None }
    }
}
