//! Goes through the declarations of C or C++, and empties the braces that hold no more of them.
//!
//! Function bodies are most of a file and hold most of its macros, so this also saves most of the
//! time that parsing would take.

use super::heads::{self, Head, Place};
use super::tokens::{Token, blank, blank_bytes, group_end};

const ACCESS_WORDS: &[&str] = &["public", "protected", "private"];
const ATTRIBUTES: &[&str] = &["__attribute__", "__declspec", "alignas", "_Alignas", "_Pragma"];

/// Blanks the compilers' own attributes, which may stand anywhere, and returns the other tokens.
pub(super) fn drop_attributes<'a>(text: &mut [u8], code: &[Token<'a>]) -> Vec<Token<'a>> {
    let mut kept = Vec::with_capacity(code.len());
    let mut at = 0;
    while let Some(&token) = code.get(at) {
        if token.is_any(ATTRIBUTES) && code.get(at + 1).is_some_and(|next| next.is("(")) {
            let end = group_end(code, at + 1);
            blank(text, &code[at..end]);
            at = end;
        } else {
            kept.push(token);
            at += 1;
        }
    }
    kept
}

/// Simplifies each declaration of `code`, which holds no directives.
pub(super) fn simplify(text: &mut [u8], code: &[Token<'_>]) {
    let count = |brace| code.iter().filter(|token| token.is(brace)).count();
    let is_balanced = count("{") == count("}");
    let mut scopes = Vec::new();
    let mut follows_type = false;
    let mut rest = code;
    while !rest.is_empty() {
        let (head, tail) = rest.split_at(head_length(rest));
        let opens_brace = tail.first().is_some_and(|token| token.is("{"));
        let class = match scopes.last() {
            Some(&Head::Class(name)) => name,
            _ => None,
        };
        let meaning = heads::simplify(text, head, Place { class, follows_type, opens_brace });
        follows_type = false;
        let mut length = 1;
        match tail.first().map(|token| token.text) {
            Some(b"{") if meaning == Head::Enum => {
                length = group_end(tail, 0);
                simplify_enumerators(text, &tail[1..length]);
                follows_type = true;
            }
            Some(b"{") if meaning == Head::Other => {
                // Where braces do not pair up, the indentation shows which one ends the body.
                let indent = head.iter().find_map(|token| token.indent);
                length = body_length(tail, if is_balanced { None } else { indent });
                if length > 1 {
                    blank_bytes(&mut text[tail[0].end()..tail[length - 1].start]);
                }
            }
            Some(b"{") => scopes.push(meaning),
            Some(b"}") => follows_type = matches!(scopes.pop(), Some(Head::Class(_))),
            // Qt writes `public slots:`.
            Some(b"public" | b"protected" | b"private") if !tail[1].is(":") => {
                blank(text, &tail[1..2]);
                length = 3;
            }
            Some(b"public" | b"protected" | b"private") => length = 2,
            Some(b"signals" | b"Q_SIGNALS") => {
                blank(text, &tail[..2]);
                length = 2;
            }
            _ => {}
        }
        rest = tail.get(length..).unwrap_or_default();
    }
}

/// Returns the number of tokens before the next `;`, brace or label such as `public:`.
fn head_length(code: &[Token<'_>]) -> usize {
    let is_colon = |at: usize| code.get(at).is_some_and(|token| token.is(":"));
    let mut parentheses = 0_usize;
    for (at, token) in code.iter().enumerate() {
        match token.text {
            b"(" => parentheses += 1,
            b")" => parentheses = parentheses.saturating_sub(1),
            b";" | b"{" | b"}" if parentheses == 0 => return at,
            // A parenthesis was left open.
            b"}" if token.indent == Some(0) && code.get(at + 1).is_none_or(|it| !it.is(")")) => {
                return at;
            }
            b"signals" | b"Q_SIGNALS" if token.indent.is_some() && is_colon(at + 1) => return at,
            _ if token.is_any(ACCESS_WORDS) && (is_colon(at + 1) || is_colon(at + 2)) => return at,
            _ => {}
        }
    }
    code.len()
}

/// Returns the number of tokens from the `{` that starts `body` through the `}` that closes it, or
/// through an earlier one that stands no further right than `margin`.
fn body_length(body: &[Token<'_>], margin: Option<usize>) -> usize {
    let mut depth = 0;
    let closes = |token: &Token<'_>| {
        depth += isize::from(token.is("{")) - isize::from(token.is("}"));
        depth == 0 || token.is("}") && token.indent.is_some() && token.indent <= margin
    };
    body.iter().position(closes).map_or(body.len(), |at| at + 1)
}

/// Leaves only the name of each enumerator, and nothing of a macro call that stands for some.
fn simplify_enumerators(text: &mut [u8], list: &[Token<'_>]) {
    let mut at = 0;
    while at + 1 < list.len() {
        let is_call = list[at + 1].is("(");
        let mut end = at + 1;
        while end + 1 < list.len() && !list[end].is(",") {
            end = if list[end].is_any(&["(", "{"]) { group_end(list, end) } else { end + 1 };
        }
        let end = end.min(list.len() - 1);
        if is_call {
            blank(text, &list[at..end + usize::from(list[end].is(","))]);
        } else {
            blank(text, &list[at + 1..end]);
        }
        at = end + 1;
    }
}
