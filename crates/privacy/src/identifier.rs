//! Splits identifiers into their words: `parseHTTPHeader` has `parse`, `HTTP` and `Header`.
//!
//! Text is split as characters or, where a whole project is scanned, as bytes.

use std::ops::Range;

/// What a character or a byte is to the splitter.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Capital,
    Lowercase,
    /// A digit, or a letter without case. It continues a word.
    Uncased,
    Separator,
}

/// A character or a byte of text.
pub trait Unit: Copy {
    fn role(self) -> Role;
}

impl Unit for char {
    fn role(self) -> Role {
        match self {
            _ if self.is_uppercase() => Role::Capital,
            _ if self.is_lowercase() => Role::Lowercase,
            _ if self.is_alphanumeric() => Role::Uncased,
            _ => Role::Separator,
        }
    }
}

/// Every byte outside ASCII is taken for part of a letter without case.
impl Unit for u8 {
    #[inline]
    fn role(self) -> Role {
        match self {
            b'a'..=b'z' => Role::Lowercase,
            b'A'..=b'Z' => Role::Capital,
            b'0'..=b'9' | 0x80.. => Role::Uncased,
            _ => Role::Separator,
        }
    }
}

/// The words of `name`, in lower case.
pub fn words(name: &str) -> Vec<String> {
    let characters: Vec<_> = name.chars().collect();
    let lowercase =
        |word: Range<usize>| characters[word].iter().flat_map(|c| c.to_lowercase()).collect();
    word_ranges(&characters).map(lowercase).collect()
}

/// Returns the range of each word of `text`.
pub fn word_ranges(text: &[impl Unit]) -> impl Iterator<Item = Range<usize>> {
    let role_at = |at: usize| text.get(at).map_or(Role::Separator, |unit| unit.role());
    let mut end = 0;
    std::iter::from_fn(move || {
        let start = end + text[end..].iter().position(|unit| unit.role() != Role::Separator)?;
        end = start;
        // In `HTTPServer`, the last capital starts the next word.
        while role_at(end) == Role::Capital && (end == start || role_at(end + 1) != Role::Lowercase)
        {
            end += 1;
        }
        while matches!(role_at(end), Role::Lowercase | Role::Uncased) {
            end += 1;
        }
        Some(start..end)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_ends_at_a_separator_or_before_a_capital() {
        for (name, expected) in [
            ("parseHTTPHeader", "parse http header"),
            ("__MAX_N-2", "max n 2"),
            ("sha256Sum", "sha256 sum"),
            ("größeÄndern", "größe ändern"),
            ("_", ""),
        ] {
            assert_eq!(words(name).join(" "), expected);
        }
    }
}
