//! Which pieces of text name a symbol or a file.

use runecho_privacy::identifier::words;
use runecho_workspace::text::is_among;

use crate::claims::spelling::is_identifier;

/// Endings that make `a.b` a file and not a member.
const EXTENSIONS: &str = "c cc cfg cjs cpp cs css cts go gradle gs h hpp html ini java js json \
    jsonl jsx kt lock md mjs mts php proto py pyi rb rs rst scss sh sql svelte swift toml ts tsx \
    txt vue xml yaml yml";

const MIN_NAME_CHARS: usize = 3;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum Reference {
    /// The parts of `Cart.total` or `cart::total`.
    Symbol(Vec<String>),
    File(String),
}

impl Reference {
    /// What a span in backticks refers to, if it is one name, call, declaration or path.
    pub(crate) fn in_code(span: &str) -> Option<Self> {
        let span = span.trim();
        Self::file(span).or_else(|| Self::symbol(without_keyword(span)))
    }

    /// Reads a reference from a word of prose or of a longer span, which must look like code by itself.
    pub(crate) fn in_prose(word: &str) -> Option<Self> {
        // `Node.js` is a product.
        let is_path = word.contains('/') || !word.starts_with(char::is_uppercase);
        if let Some(file) = Self::file(word) {
            return if is_path { Some(file) } else { None };
        }
        let Self::Symbol(parts) = Self::symbol(word)? else { return None };
        // `URLs` is English.
        let is_acronym = |part: &str| part.trim_end_matches('s').chars().all(char::is_uppercase);
        let is_compound = |part: &String| words(part).len() > 1 && !is_acronym(part);
        if word.ends_with("()") || parts.iter().any(is_compound) {
            Some(Self::Symbol(parts))
        } else {
            None
        }
    }

    fn file(text: &str) -> Option<Self> {
        // A line or a test may follow: `a.py:12`, `a.py#L12`, `a.py::test_b`.
        let (path, place) = text.split_at(text.find([':', '#']).unwrap_or(text.len()));
        let (stem, extension) = path.rsplit_once('.')?;
        let is_plain = path.chars().all(|c| c.is_alphanumeric() || "_-./".contains(c));
        let has_stem = !stem.is_empty() && !stem.ends_with('/');
        (is_plain && has_stem && is_among(extension, EXTENSIONS) && !place.starts_with(":/"))
            .then(|| Self::File(path.trim_start_matches("./").to_owned()))
    }

    fn symbol(text: &str) -> Option<Self> {
        let text = text.trim_start_matches(['@', '&', '*', '.', ':']);
        // The type's parameters in `Cart<T>::total` do not end the name.
        let ends = text.split_once('<').zip(text.split_once(">::"));
        let joined = ends.map(|((owner, _), (_, member))| format!("{owner}::{member}"));
        let path = joined.as_deref().unwrap_or(text).split(['(', '<', '!']).next()?;
        let parts: Vec<_> = path.replace("::", ".").split(['.', '#']).map(str::to_owned).collect();
        let is_long = parts.iter().any(|part| part.chars().count() >= MIN_NAME_CHARS);
        if is_long && parts.iter().all(|part| is_identifier(part)) {
            Some(Self::Symbol(parts))
        } else {
            None
        }
    }
}

fn without_keyword(mut span: &str) -> &str {
    const KEYWORDS: &str =
        "async await class const def enum fn func function interface new pub struct trait type var";
    while let Some((first, rest)) = span.split_once(' ')
        && is_among(first, KEYWORDS)
    {
        span = rest;
    }
    span
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_row_of_keywords_does_not_overflow_the_stack() {
        let span = "async ".repeat(50_000) + "total";
        assert_eq!(Reference::in_code(&span), Some(Reference::Symbol(vec!["total".to_owned()])));
    }
}
