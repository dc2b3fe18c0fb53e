//! Takes out the words that make Kotlin's grammar misread a declaration.
//!
//! A script may hold expressions, and modifiers are no keywords. So at the top of a file the grammar
//! can take `public abstract class A { … }` for a chain of infix calls, and report no error.

use super::tokens::{self, Token, blank, group_end};

/// The modifiers that say nothing that the index records.
#[rustfmt::skip]
const IDLE_MODIFIERS: &[&str] = &[
    "abstract", "actual", "annotation", "data", "expect", "external", "final", "infix", "inline",
    "open", "operator", "public", "sealed", "suspend", "tailrec", "value",
];

/// Blanks the annotations and idle modifiers at the start of each line that is not indented.
pub(in crate::languages) fn drop_top_level_modifiers(source: &[u8]) -> Vec<u8> {
    let mut text = source.to_vec();
    let tokens = tokens::split(source);
    let (mut at, mut is_among_modifiers) = (0, false);
    while let Some(token) = tokens.get(at) {
        is_among_modifiers |= token.indent == Some(0);
        let end = if token.is("@") { annotation_end(&tokens, at) } else { at + 1 };
        if is_among_modifiers && (token.is("@") || token.is_any(IDLE_MODIFIERS)) {
            blank(&mut text, &tokens[at..end]);
        } else if !token.is_any(&["internal", "private"]) {
            is_among_modifiers = false;
        }
        at = end;
    }
    text
}

/// Returns the position after an annotation such as `@file:a.Name(…)`.
fn annotation_end(tokens: &[Token<'_>], start: usize) -> usize {
    let mut end = start + 2;
    while tokens.get(end).is_some_and(|token| token.is_any(&[".", ":"])) {
        end += 2;
    }
    if tokens.get(end).is_some_and(|token| token.is("(")) {
        return group_end(tokens, end);
    }
    end.min(tokens.len())
}
