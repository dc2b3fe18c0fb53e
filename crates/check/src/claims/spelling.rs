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
