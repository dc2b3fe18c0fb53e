//! Simplifies the lines that start with `#`.

use super::tokens::{Token, blank, blank_bytes, word_length};

/// An `#if` whose `#endif` is still to come.
struct Conditional {
    /// What becomes of the code around it.
    outer: Branch,
    /// How many brackets were open, and how much code had been kept, at its start.
    open_brackets: isize,
    kept_code: usize,
}

/// What becomes of a branch, from the mildest to the harshest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Branch {
    Kept,
    /// It is another spelling of the half declaration before it, so only its directives stay.
    Alternative,
    /// It is under `#if 0`.
    Disabled,
}

/// Blanks the conditional directives, and returns the tokens that are left.
///
/// A later branch stays if those before it hold whole declarations.
pub(super) fn flatten_conditionals<'a>(text: &mut [u8], tokens: Vec<Token<'a>>) -> Vec<Token<'a>> {
    let mut kept = Vec::with_capacity(tokens.len());
    let mut conditionals: Vec<Conditional> = Vec::new();
    let mut branch = Branch::Kept;
    let (mut open_brackets, mut kept_code, mut is_between_declarations) = (0, 0, true);
    for token in tokens {
        let (name, argument) = parts(token);
        match name {
            b"if" | b"ifdef" | b"ifndef" => {
                conditionals.push(Conditional { outer: branch, open_brackets, kept_code });
                if matches!(argument, [b'0'] | [b'0', b' ' | b'\t' | b'\r' | b'/', ..]) {
                    branch = Branch::Disabled;
                }
            }
            b"else" | b"elif" | b"elifdef" | b"elifndef" | b"elseif" => {
                if let Some(conditional) = conditionals.last() {
                    let is_whole = conditional.kept_code == kept_code
                        || conditional.open_brackets == open_brackets && is_between_declarations;
                    let own = if is_whole { Branch::Kept } else { Branch::Alternative };
                    branch = own.max(conditional.outer);
                }
            }
            b"endif" => branch = conditionals.pop().map_or(Branch::Kept, |it| it.outer),
            _ if token.is_directive() && branch != Branch::Disabled => {
                kept.push(token);
                continue;
            }
            _ if branch == Branch::Kept => {
                open_brackets += isize::from(token.is_any(&["(", "{"]));
                open_brackets -= isize::from(token.is_any(&[")", "}"]));
                is_between_declarations = token.is_any(&[";", "}", ","]);
                kept_code += 1;
                kept.push(token);
                continue;
            }
            _ => {}
        }
        blank(text, &[token]);
    }
    kept
}

pub(super) fn is_conditional(token: &Token<'_>) -> bool {
    matches!(parts(*token).0, b"if" | b"elseif" | b"else" | b"endif")
}

/// Leaves an `#include`, takes the value out of a `#define`, and blanks any other directive.
pub(super) fn simplify(text: &mut [u8], directive: Token<'_>) {
    match parts(directive) {
        (b"include", _) => {}
        (b"define", argument) => {
            let value_start = directive.end() - argument.len() + word_length(argument);
            mask_value(&mut text[value_start..directive.end()]);
        }
        _ => blank(text, &[directive]),
    }
}

/// Replaces a macro's value with one that is as long, since the grammar ends a value at a comment.
fn mask_value(value: &mut [u8]) {
    let mut is_continued = true;
    for line in value.split_mut(|&byte| byte == b'\n') {
        let length = line.trim_ascii_end().len();
        let has_backslash = line[..length].ends_with(b"\\");
        blank_bytes(line);
        if is_continued && length > 1 {
            line[1..length].fill(b'_');
        }
        is_continued &= has_backslash;
        if is_continued && let Some(last) = line.last_mut() {
            *last = b'\\';
        }
    }
}

/// Returns a directive's name and what follows it. Both are empty for any other token.
fn parts(token: Token<'_>) -> (&[u8], &[u8]) {
    if !token.is_directive() {
        return (b"", b"");
    }
    let line = token.text[1..].trim_ascii_start();
    let (name, argument) = line.split_at(word_length(line));
    (name, argument.trim_ascii_start())
}
