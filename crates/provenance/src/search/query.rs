//! Turns any text into FTS5 expressions, in which nothing of the user's is syntax.

const MAX_TERMS: usize = 32;

/// Returns the search expressions for `text`. Each is wider than the one before, and is tried only if that
/// found nothing.
pub fn expressions(text: &str) -> Vec<String> {
    // Every other part lies between quotes, and is one phrase.
    let terms = text.split('"').enumerate().flat_map(|(at, part)| {
        if at % 2 == 1 { vec![part] } else { part.split_whitespace().collect() }
    });
    let phrase = |term: &str| format!("\"{}\"", term.replace(char::is_control, " "));
    let phrases: Vec<_> =
        terms.filter(|it| it.contains(char::is_alphanumeric)).take(MAX_TERMS).map(phrase).collect();
    let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    let prefixes: Vec<_> = words
        .take(MAX_TERMS)
        .map(|word| phrase(word) + if word.len() > 3 { "*" } else { "" })
        .collect();
    let mut expressions = vec![phrases.join(" "), prefixes.join(" OR ")];
    expressions.retain(|it| !it.is_empty());
    expressions
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn operators_are_words_and_quotes_make_a_phrase() {
        assert_eq!(expressions(r#"auth-flow NOT "a b" ("#)[0], r#""auth-flow" "NOT" "a b""#);
        assert_eq!(expressions("auth-flow db")[1], r#""auth"* OR "flow"* OR "db""#);
        assert!(expressions("* ^ \"").is_empty());
    }
}
