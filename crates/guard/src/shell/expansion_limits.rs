//! Limits on nested expansions, on which brush's word parser takes exponential time.
//!
//! They make the answer quick. If a text gets past them, the guard asks when the hook's time is up.

use super::skeleton::quoted_length;
use super::{Parsed, Unreadable};

/// The deepest nesting of subscripts that is parsed. Each level multiplies brush's time many times over.
const MAX_SUBSCRIPT_NESTING: usize = 2;
/// The deepest nesting of expansions, with the quotes and brackets in them. Each level doubles brush's time.
const MAX_EXPANSION_NESTING: usize = 16;
/// The most of those that may be left open. Each can triple brush's time.
const MAX_UNCLOSED: usize = 6;

/// A part of an expansion that has been opened.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Open {
    DoubleQuote,
    /// The pattern or default of `${…}`, in which brackets are plain text.
    Pattern,
    /// A command or arithmetic, in which brackets nest.
    Code {
        closer: u8,
    },
}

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
    let mut open: Vec<Open> = Vec::new();
    let (mut previous, mut rest) = (b' ', text.as_bytes());
    while let [byte, after @ ..] = rest {
        rest = after;
        let innermost = open.last().copied();
        let has_quotes = matches!(innermost, Some(Open::Pattern | Open::Code { .. }));
        let has_brackets = previous == b'$' || matches!(innermost, Some(Open::Code { .. }));
        match *byte {
            b'\\' => rest = rest.get(1..).unwrap_or_default(),
            b'`' => rest = &rest[quoted_length(rest, b'`', true)..],
            b'\'' if has_quotes => rest = &rest[quoted_length(rest, b'\'', false)..],
            byte if innermost.map(Open::closer) == Some(byte) => drop(open.pop()),
            b'"' if has_quotes => open.push(Open::DoubleQuote),
            b'{' if previous == b'$' => open.extend(Open::of_parameter(rest)),
            b'(' if has_brackets => open.push(Open::Code { closer: b')' }),
            b'[' if has_brackets => open.push(Open::Code { closer: b']' }),
            _ => {}
        }
        if open.len() > MAX_EXPANSION_NESTING {
            return Err(Unreadable::TooDeep);
        }
        previous = *byte;
    }
    if open.len() > MAX_UNCLOSED { Err(Unreadable::TooDeep) } else { Ok(()) }
}

impl Open {
    /// Returns what a `${` opens, given the `text` after it. Without a name and an operator, it is plain text.
    fn of_parameter(text: &[u8]) -> Option<Self> {
        let name = text.strip_prefix(b"!").unwrap_or(text);
        let is_in_name = |byte: &&u8| byte.is_ascii_alphanumeric() || **byte == b'_';
        // The first byte may be a special parameter, such as `@`.
        let name_length = 1 + name.iter().skip(1).take_while(is_in_name).count();
        match name.get(name_length..)? {
            [b':', operator, ..] if b"-=?+".contains(operator) => Some(Self::Pattern),
            [operator, ..] if b"-=?+%#/^,".contains(operator) => Some(Self::Pattern),
            [operator, ..] if b":[@*}".contains(operator) => Some(Self::Code { closer: b'}' }),
            _ => None,
        }
    }

    fn closer(self) -> u8 {
        match self {
            Self::DoubleQuote => b'"',
            Self::Pattern => b'}',
            Self::Code { closer } => closer,
        }
    }
}
