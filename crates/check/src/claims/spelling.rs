//! How names are put together.

pub(crate) fn is_name_char(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

pub(crate) fn is_identifier(text: &str) -> bool {
    text.chars().all(is_name_char) && text.starts_with(|c: char| !c.is_numeric())
}

pub(crate) fn identifiers(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c| !is_name_char(c)).filter(|it| !it.is_empty())
}

/// The words of a name, in lower case: `parseHTTPHeader` has `parse`, `http` and `header`.
pub fn words(name: &str) -> Vec<String> {
    let mut words = Vec::new();
    for part in name.split(|c: char| !c.is_alphanumeric()) {
        let letters: Vec<_> = part.chars().collect();
        let continues_in_lower_case = |at: usize| letters.get(at).is_some_and(|c| c.is_lowercase());
        let mut word = String::new();
        for (at, letter) in letters.iter().enumerate() {
            if at > 0
                && letter.is_uppercase()
                && (!letters[at - 1].is_uppercase() || continues_in_lower_case(at + 1))
            {
                words.push(std::mem::take(&mut word));
            }
            word.extend(letter.to_lowercase());
        }
        words.extend(Some(word).filter(|word| !word.is_empty()));
    }
    words
}

/// Whether the whitespace-separated `list` has `word`.
pub(crate) fn is_among(list: &str, word: &str) -> bool {
    list.split_ascii_whitespace().any(|it| it == word)
}
