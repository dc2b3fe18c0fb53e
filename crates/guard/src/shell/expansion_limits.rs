//! Limits on nested expansions, on which brush's word parser takes exponential time.

use super::{Parsed, Unreadable};

/// The deepest nesting of subscripts that is parsed. Each level multiplies brush's time many times over.
const MAX_SUBSCRIPT_NESTING: usize = 2;
/// The deepest nesting of expansions, with the quotes and brackets in them. Each level doubles brush's time.
const MAX_EXPANSION_NESTING: usize = 16;
/// The most of those that may be left open. Each can triple brush's time.
const MAX_UNCLOSED: usize = 6;

/// Caps the subscripts of `word`, unless all of it is in single quotes, apart from those escaped as `'\''`.
pub(super) fn check_subscripts_of_word(word: &str) -> Parsed<()> {
    let inside = word.strip_prefix('\'').and_then(|rest| rest.strip_suffix('\''));
    if inside.is_some_and(|inside| !inside.replace(r"'\''", "").contains('\'')) {
        return Ok(());
    }
    check_subscripts(word)
}

/// Caps `${a[${b[…]}]}`, closed or not.
fn check_subscripts(text: &str) -> Parsed<()> {
    let mut depth = 0_usize;
    for (at, bracket) in text.match_indices(['[', ']']) {
        let is_name = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '#' | '!');
        if bracket == "]" {
            depth = depth.saturating_sub(1);
        } else if text[..at].trim_end_matches(is_name).ends_with("${") {
            depth += 1;
        }
        if depth > MAX_SUBSCRIPT_NESTING {
            return Err(Unreadable::TooDeep);
        }
    }
    Ok(())
}

/// Caps the expansions of `text`, in which quotes and brackets are special only inside an expansion.
pub(super) fn check_interpolated(text: &str) -> Parsed<()> {
    check_subscripts(text)?;
    let mut closers = Vec::new();
    let (mut previous, mut rest) = (b' ', text.as_bytes());
    while let [byte, after @ ..] = rest {
        rest = after;
        let is_expansion = previous == b'$';
        let is_in_code = closers.last().is_some_and(|closer| *closer != b'"');
        match *byte {
            b'\\' => rest = rest.get(1..).unwrap_or_default(),
            b'`' => rest = after_next(b'`', rest),
            b'\'' if is_in_code => rest = after_next(b'\'', rest),
            byte if closers.last() == Some(&byte) => drop(closers.pop()),
            b'"' if is_in_code => closers.push(b'"'),
            b'{' if is_expansion => closers.push(b'}'),
            b'(' if is_expansion || is_in_code => closers.push(b')'),
            b'[' if is_expansion || is_in_code => closers.push(b']'),
            _ => {}
        }
        if closers.len() > MAX_EXPANSION_NESTING {
            return Err(Unreadable::TooDeep);
        }
        previous = *byte;
    }
    if closers.len() > MAX_UNCLOSED { Err(Unreadable::TooDeep) } else { Ok(()) }
}

/// Returns what follows the next `quote` in `text`, or all of `text` if it has none.
fn after_next(quote: u8, text: &[u8]) -> &[u8] {
    text.iter().position(|byte| *byte == quote).map_or(text, |at| &text[at + 1..])
}
