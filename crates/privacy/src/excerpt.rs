//! Shortens other people's text without splitting a character or exposing half a secret.

use std::borrow::Cow;

use crate::redact;

const ELLIPSIS: &str = "…";

/// Read past the cut, so that a secret which straddles it is still recognised.
const LOOKAHEAD: usize = 512;

/// The start of `text` as one redacted line of at most `max_bytes`.
pub fn excerpt(text: &str, max_bytes: usize) -> String {
    let mut line = String::new();
    for word in text.split_whitespace() {
        let room = (max_bytes + LOOKAHEAD).saturating_sub(line.len());
        if room == 0 {
            break;
        }
        line.push_str(&word[..word.floor_char_boundary(room)]);
        line.push(' ');
    }
    clip(&redact(&printable(line.trim_end())), max_bytes).into_owned()
}

/// Cuts `text` to at most `max_bytes`, marking the cut with an ellipsis.
pub fn clip(text: &str, max_bytes: usize) -> Cow<'_, str> {
    if text.len() <= max_bytes {
        return text.into();
    }
    let Some(room) = max_bytes.checked_sub(ELLIPSIS.len()) else { return "".into() };
    [text[..text.floor_char_boundary(room)].trim_end(), ELLIPSIS].concat().into()
}

/// Replaces line breaks and control characters, so that `text` cannot forge a line or drive a
/// terminal.
pub fn printable(text: &str) -> Cow<'_, str> {
    let is_hazard = |c: char| c.is_control() || matches!(c, '\u{2028}' | '\u{2029}');
    if text.contains(is_hazard) { text.replace(is_hazard, " ").into() } else { text.into() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clips_between_characters() {
        assert_eq!(clip("héllo wörld", 5), "h…");
        assert_eq!(clip("hello", 5), "hello");
        assert_eq!(clip("hello", 2), "");
    }

    #[test]
    fn an_excerpt_is_one_plain_line() {
        assert_eq!(excerpt("  one\n\ttwo\x1b[2J ", 80), "one two [2J");
    }

    #[test]
    fn a_secret_at_the_cut_is_still_masked() {
        let text = format!("the key sk-ant-{}", "x".repeat(60));
        assert_eq!(excerpt(&text, 20), "the key [redacted]");
    }
}
