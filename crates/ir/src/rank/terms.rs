//! Splits text into terms: the words of each identifier, and the identifier as a whole.
//!
//! This runs over every byte of a project, so a term is only ever a hash: nothing is copied.

use std::ops::Range;

/// Equal for `bulk_create`, `bulkCreate` and `BULKCREATE`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct TermId(u64);

impl TermId {
    const EMPTY: Self = Self(0xcbf2_9ce4_8422_2325);

    pub(super) fn of(word: &str) -> Self {
        word.bytes().filter(|&byte| byte != b'_').fold(Self::EMPTY, Self::and)
    }

    pub(super) fn short(self) -> u32 {
        (self.0 >> 32) as u32
    }

    /// The hash with every byte of the term stirred into its top bits.
    pub(super) fn mixed(self) -> u64 {
        (self.0 ^ self.0 >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15)
    }

    /// One step of FNV-1a. Setting the bit folds the case of letters and leaves digits as they are.
    fn and(self, byte: u8) -> Self {
        Self((self.0 ^ u64::from(byte | 0x20)).wrapping_mul(0x100_0000_01b3))
    }
}

/// Calls `found` with each term of `text` and its place.
pub(super) fn split(text: &[u8], mut found: impl FnMut(TermId, Range<usize>)) {
    let byte_at = |at: usize| text.get(at).copied().unwrap_or(b' ');
    let mut at = 0;
    while at < text.len() {
        if !is_letter(text[at]) {
            at += 1;
            continue;
        }
        let (start, mut whole, mut words) = (at, TermId::EMPTY, 0);
        while is_letter(byte_at(at)) {
            let (word_start, mut word) = (at, TermId::EMPTY);
            let mut take = |at: &mut usize| {
                (word, whole) = (word.and(text[*at]), whole.and(text[*at]));
                *at += 1;
            };
            // In `HTTPServer`, the last capital starts the next word.
            while byte_at(at).is_ascii_uppercase()
                && (at == word_start || !byte_at(at + 1).is_ascii_lowercase())
            {
                take(&mut at);
            }
            while is_letter(byte_at(at)) && !byte_at(at).is_ascii_uppercase() {
                take(&mut at);
            }
            found(word, word_start..at);
            words += 1;
            while byte_at(at) == b'_' {
                at += 1;
            }
        }
        if words > 1 {
            found(whole, start..at);
        }
    }
}

fn is_letter(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || !byte.is_ascii()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(text: &str, expected: &[&str]) {
        let mut terms = Vec::new();
        split(text.as_bytes(), |id, place| {
            assert_eq!(id, TermId::of(&text[place.clone()].to_ascii_lowercase()));
            terms.push(&text[place]);
        });
        assert_eq!(terms, expected);
    }

    #[test]
    fn identifiers_are_split_and_kept_whole() {
        check("a.bulk_create()", &["a", "bulk", "create", "bulk_create"]);
        check("HTTPServer MAX_N", &["HTTP", "Server", "HTTPServer", "MAX", "N", "MAX_N"]);
        check("__init__ http2 größe", &["init", "http2", "größe"]);
    }
}
