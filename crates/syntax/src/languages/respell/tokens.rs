//! Splits source with C's comments and strings into tokens.

use memchr::{memchr, memmem};

/// A word, a literal, a whole directive, `::`, or one other character.
#[derive(Clone, Copy)]
pub(super) struct Token<'a> {
    pub(super) text: &'a [u8],
    pub(super) start: usize,
    /// The token's column, if it is the first of its line.
    pub(super) indent: Option<usize>,
}

impl Token<'_> {
    pub(super) fn end(&self) -> usize {
        self.start + self.text.len()
    }

    pub(super) fn is(&self, text: &str) -> bool {
        self.text == text.as_bytes()
    }

    pub(super) fn is_any(&self, texts: &[&str]) -> bool {
        texts.iter().any(|text| self.is(text))
    }

    pub(super) fn is_directive(&self) -> bool {
        self.indent.is_some() && self.text[0] == b'#'
    }

    pub(super) fn is_word(&self) -> bool {
        is_in_word(self.text[0]) && !self.text[0].is_ascii_digit()
    }

    /// Returns whether this is spelled as macros are: in capitals, or with two leading underscores.
    pub(super) fn looks_like_macro(&self) -> bool {
        let is_capitals = self.text.len() > 1 && !self.text.iter().any(u8::is_ascii_lowercase);
        self.is_word() && (is_capitals || self.text.starts_with(b"__"))
    }
}

pub(super) fn split(source: &[u8]) -> Vec<Token<'_>> {
    let mut tokens = Vec::new();
    let mut start = source.len() - source.strip_prefix(b"\xef\xbb\xbf").unwrap_or(source).len();
    let mut line_start = Some(start);
    while start < source.len() {
        let rest = &source[start..];
        if rest[0].is_ascii_whitespace() {
            start += 1;
            if rest[0] == b'\n' {
                line_start = Some(start);
            }
        } else if let Some(length) = comment_length(rest) {
            start += length;
        } else {
            let indent = line_start.take().map(|line_start| start - line_start);
            let is_directive = rest[0] == b'#' && indent.is_some();
            let length = if is_directive { directive_length(rest) } else { token_length(rest) };
            tokens.push(Token { text: &rest[..length], start, indent });
            start += length;
        }
    }
    tokens
}

/// Turns `tokens`, and whatever is between them, into spaces.
pub(super) fn blank(text: &mut [u8], tokens: &[Token<'_>]) {
    if let (Some(first), Some(last)) = (tokens.first(), tokens.last()) {
        blank_bytes(&mut text[first.start..last.end()]);
    }
}

pub(super) fn blank_bytes(bytes: &mut [u8]) {
    for byte in bytes.iter_mut().filter(|byte| **byte != b'\n') {
        *byte = b' ';
    }
}

/// Returns the position after the bracket that closes the one at `open`, or else the end.
pub(super) fn group_end(tokens: &[Token<'_>], open: usize) -> usize {
    let is_angled = tokens[open].is("<");
    let (mut brackets, mut angles) = (0, 0);
    for (at, token) in tokens.iter().enumerate().skip(open) {
        match token.text {
            b"(" | b"[" | b"{" => brackets += 1,
            b")" | b"]" | b"}" => brackets -= 1,
            b"<" if is_angled && brackets == 0 => angles += 1,
            b">" if is_angled && brackets == 0 => angles -= 1,
            _ => {}
        }
        if brackets <= 0 && angles <= 0 {
            return at + 1;
        }
    }
    tokens.len()
}

pub(super) fn word_length(text: &[u8]) -> usize {
    text.iter().take_while(|&&byte| is_in_word(byte)).count()
}

fn token_length(text: &[u8]) -> usize {
    match text {
        [b':', b':', ..] => 2,
        [b'"', b'"', b'"', ..] => length_through(text, 3, b"\"\"\""),
        [b'@', b'"', ..] => verbatim_string_length(text),
        [b'"' | b'\'', ..] => quoted_length(text),
        [b'0'..=b'9', ..] => {
            text.iter().take_while(|&&byte| is_in_word(byte) || byte == b'\'').count()
        }
        _ => raw_string_length(text).unwrap_or(word_length(text).max(1)),
    }
}

fn comment_length(text: &[u8]) -> Option<usize> {
    match text {
        [b'/', b'/', ..] => Some(memchr(b'\n', text).unwrap_or(text.len())),
        [b'/', b'*', ..] => Some(length_through(text, 2, b"*/")),
        _ => None,
    }
}

fn directive_length(text: &[u8]) -> usize {
    let mut at = 0;
    loop {
        at += match &text[at..] {
            [] | [b'\n', ..] => return at,
            [b'\\', b'\n', ..] => 2,
            [b'\\', b'\r', b'\n', ..] => 3,
            rest @ [b'"' | b'\'', ..] => quoted_length(rest),
            rest => comment_length(rest).unwrap_or(1),
        };
    }
}

/// Returns the length of a string or character. One that is left open ends with its line.
fn quoted_length(text: &[u8]) -> usize {
    let mut at = 1;
    loop {
        at += match &text[at..] {
            [] | [b'\n', ..] => return at,
            [b'\\', b'\r', b'\n', ..] => 3,
            [b'\\', _, ..] => 2,
            [byte, ..] if *byte == text[0] => return at + 1,
            _ => 1,
        };
    }
}

/// Returns the length of C#'s `@"…"`, in which a quote is written twice.
fn verbatim_string_length(text: &[u8]) -> usize {
    let mut length = 1;
    while text.get(length) == Some(&b'"') {
        length = length_through(text, length + 1, b"\"");
    }
    length
}

/// Returns the length of C++'s `R"tag(…)tag"`, if `text` starts with one.
fn raw_string_length(text: &[u8]) -> Option<usize> {
    let (prefix, rest) = text.split_at(word_length(text));
    if !matches!(prefix, b"R" | b"LR" | b"uR" | b"UR" | b"u8R") {
        return None;
    }
    let rest = rest.strip_prefix(b"\"")?;
    let tag = &rest[..rest.iter().take(17).position(|&byte| byte == b'(')?];
    Some(length_through(text, prefix.len(), &[b")", tag, b"\""].concat()))
}

fn length_through(text: &[u8], from: usize, closer: &[u8]) -> usize {
    memmem::find(&text[from..], closer).map_or(text.len(), |at| from + at + closer.len())
}

fn is_in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..)
}
