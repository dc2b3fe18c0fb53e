//! Splits text into terms: the words of each identifier, and the identifier as a whole.
//!
//! This runs over every byte of a project, so a term is only ever a hash: nothing is copied.

use std::ops::Range;

use runecho_privacy::identifier::word_ranges;

/// The hash of a term. It is equal for `bulk_create`, `bulkCreate` and `BULKCREATE`.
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

/// The first byte of each character from U+2000 on: typographic marks, symbols, and the scripts of China,
/// Japan and Korea.
const WIDE_CHARACTERS: u8 = 0xe2;

/// Calls `found` with each term of `text` and its place.
///
/// Those scripts do not part their words with spaces, so there each pair of characters is a term.
pub(super) fn split(text: &[u8], mut found: impl FnMut(TermId, Range<usize>)) {
    if text.is_ascii() {
        return split_identifiers(text, found);
    }
    let (mut start, mut last_letter) = (0, None);
    while start < text.len() {
        let narrow = text[start..].iter().take_while(|&&byte| byte < WIDE_CHARACTERS).count();
        split_identifiers(&text[start..start + narrow], |id, place| {
            found(id, start + place.start..start + place.end);
        });
        start += narrow;
        let head = text[start..text.len().min(start + 4)].utf8_chunks().next();
        let character = head.and_then(|head| head.valid().chars().next());
        let end = start + character.map_or(1, char::len_utf8);
        let is_letter = character.is_some_and(char::is_alphabetic);
        if let Some(first) = last_letter
            && is_letter
            && narrow == 0
        {
            found(text[first..end].iter().copied().fold(TermId::EMPTY, TermId::and), first..end);
        }
        (last_letter, start) = (is_letter.then_some(start), end);
    }
}

fn split_identifiers(text: &[u8], mut found: impl FnMut(TermId, Range<usize>)) {
    let is_joined = |gap: Range<usize>| text[gap].iter().all(|&byte| byte == b'_');
    // The identifier so far, and whether it has several words.
    let (mut whole, mut place, mut is_compound) = (TermId::EMPTY, 0..0, false);
    // An empty word at the end closes the last identifier.
    for word in word_ranges(text).chain(std::iter::once(text.len()..text.len())) {
        let goes_on = !place.is_empty() && !word.is_empty() && is_joined(place.end..word.start);
        if !goes_on && is_compound {
            let underscores = text[place.end..].iter().take_while(|&&byte| byte == b'_').count();
            found(whole, place.start..place.end + underscores);
        }
        if word.is_empty() {
            return;
        }
        let id_after = |start| text[word.clone()].iter().copied().fold(start, TermId::and);
        let id = id_after(TermId::EMPTY);
        (whole, place) =
            if goes_on { (id_after(whole), place.start..word.end) } else { (id, word.clone()) };
        is_compound = goes_on;
        found(id, word);
    }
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

    #[test]
    fn a_name_is_found_among_wide_characters() {
        check("“Pay”—now✓", &["Pay", "now"]);
        check("修复Cart的购物车。好", &["修复", "Cart", "的购", "购物", "物车"]);
    }
}
