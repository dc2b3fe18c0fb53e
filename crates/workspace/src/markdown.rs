//! The pieces of Markdown that several kinds of file share.

/// The lines between the two `---` that open `text`, and what follows them.
pub fn split_front_matter(text: &str) -> Option<(&str, &str)> {
    let is_rule = |line: &str| line.trim_end() == "---";
    let (_, rest) = text.split_once('\n').filter(|(first, _)| is_rule(first))?;
    let mut start = 0;
    for line in rest.split_inclusive('\n') {
        if is_rule(line) {
            return Some((&rest[..start], &rest[start + line.len()..]));
        }
        start += line.len();
    }
    None
}

/// A run of at least `least` backticks that nothing in `text` can close.
pub fn fence_for(text: &str, least: usize) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or_default();
    "`".repeat(least.max(longest + 1))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn front_matter_lies_between_two_whole_lines() {
        assert_eq!(split_front_matter("--- \na: 1\n---\nbody"), Some(("a: 1\n", "body")));
        assert_eq!(split_front_matter("---\n---"), Some(("", "")));
        for text in ["---\na: 1\n----\n", "a\n---\n---\n", "---"] {
            assert_eq!(split_front_matter(text), None, "{text}");
        }
    }
}
