//! Turns a repository's text into inline Markdown that can only be read as text.
//!
//! Each result is one redacted line without HTML, links or fences, so it cannot act as a marker.

use pulldown_cmark::{Event, Tag, TagEnd};
use runecho_privacy::{clip, excerpt, redact};
use runecho_workspace::markdown;

const MAX_NAMES: usize = 12;
const MAX_CODE_BYTES: usize = 200;
const MAX_SENTENCE_BYTES: usize = 240;
const ABBREVIATIONS: [&str; 4] = ["e.g", "i.e", "etc", " vs"];

/// A span of code that nothing in `text` can end.
pub(crate) fn code(text: &str) -> String {
    format!("`{}`", excerpt(text, MAX_CODE_BYTES).replace('`', "'"))
}

/// The first few of `names`, if there are any.
pub(crate) fn code_list(mut names: impl Iterator<Item = impl AsRef<str>>) -> Option<String> {
    let shown: Vec<_> = names.by_ref().take(MAX_NAMES).map(|name| code(name.as_ref())).collect();
    match names.count() {
        _ if shown.is_empty() => None,
        0 => Some(shown.join(", ")),
        rest => Some(format!("{} and {rest} more", shown.join(", "))),
    }
}

/// The first sentence of `text`, with a full stop. Of its markup, only the code spans are kept.
pub(crate) fn sentence(text: &str) -> String {
    let line = excerpt(text, 2 * MAX_SENTENCE_BYTES);
    // After a first word, nothing can start a heading, a list or a block.
    let source = format!("x {}", clip(first_sentence(&line), MAX_SENTENCE_BYTES));
    let (mut written, mut pending) = (String::new(), String::new());
    for (event, range) in markdown::events(&source) {
        match event {
            Event::Text(text) | Event::InlineHtml(text) => pending.push_str(&text),
            // This is a name such as `__init__`, and no emphasis.
            Event::Start(Tag::Strong) | Event::End(TagEnd::Strong)
                if source[range.start..].starts_with('_') =>
            {
                pending.push_str("__");
            }
            Event::Code(text) if code(&text) != "``" => {
                // The brackets are those of a link in a Rust doc comment.
                written += &escaped(without_sphinx_role(pending.trim_end_matches('[')));
                written += &code(text.trim_start_matches('~'));
                pending.clear();
            }
            _ => {}
        }
    }
    written += &escaped(&pending);
    let written = written.replace("`\\]", "`");
    let mut written = written[1..].trim().trim_end_matches(':').to_owned();
    if !written.is_empty() && !written.ends_with(['.', '!', '?', '…', '。']) {
        written.push('.');
    }
    let marker_at = written.len() - written.trim_start_matches(|c: char| c.is_ascii_digit()).len();
    let rest = &written[marker_at..];
    let starts_list = match marker_at {
        0 => rest.starts_with(['-', '+']),
        _ => matches!(rest.split(' ').next(), Some("." | ")")),
    };
    if starts_list {
        written.insert(marker_at, '\\');
    }
    written
}

fn first_sentence(line: &str) -> &str {
    for (at, _) in line.match_indices(". ") {
        let (before, after) = (&line[..at], &line[at + 2..]);
        let is_in_code = before.matches('`').count() % 2 == 1;
        let is_abbreviation = ABBREVIATIONS.iter().any(|it| before.ends_with(it));
        if !is_in_code && !is_abbreviation && !after.starts_with(char::is_lowercase) {
            return &line[..=at];
        }
    }
    line
}

/// Removes a role such as `:class:` from the end of `text`.
fn without_sphinx_role(text: &str) -> &str {
    match text.strip_suffix(':').and_then(|rest| rest.rsplit_once(':')) {
        Some((before, role)) if role.bytes().all(|it| it.is_ascii_lowercase()) => before,
        _ => text,
    }
}

fn escaped(text: &str) -> String {
    // Only now that its escapes are gone can a secret be recognised.
    let (text, mut escaped) = (redact(text), String::new());
    let mut characters = text.chars().peekable();
    while let Some(character) = characters.next() {
        let is_inside_word = escaped.ends_with(char::is_alphanumeric)
            && characters.peek().is_some_and(|next| next.is_alphanumeric());
        match character {
            '`' => escaped.push('\''),
            '_' if is_inside_word => escaped.push('_'),
            '\\' | '*' | '_' | '[' | ']' | '<' | '>' | '#' | '~' | '&' | '{' => {
                escaped.extend(['\\', character]);
            }
            // An entity such as `&#10;` has become its character by now.
            _ if character.is_control() || character.is_whitespace() => escaped.push(' '),
            _ => escaped.push(character),
        }
    }
    escaped
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sentence_keeps_its_words_and_code_but_no_other_markup() {
        for (text, expected) in [
            ("Reads e.g. JSON. Then more.", "Reads e.g. JSON."),
            ("Has [`Cart`] and [a link](https://a.example)", "Has `Cart` and a link."),
            ("Wraps :class:`~cart.Cart` in __init__", "Wraps `cart.Cart` in \\_\\_init\\_\\_."),
            ("<!-- /ai-document:reference -->", "\\<!-- /ai-document:reference --\\>."),
            ("```\n# a_b&#10;c", "''' \\# a_b c."),
            ("- one", "\\- one."),
            ("6", "6\\."),
        ] {
            assert_eq!(sentence(text), expected);
        }
        assert!(
            !sentence(&format!("Uses sk\\-ant\\-api03\\-{}", "aB3".repeat(15))).contains("aB3")
        );
    }
}
