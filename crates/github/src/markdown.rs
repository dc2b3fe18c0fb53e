//! Keeps text from being read as Markdown, where `@name` notifies someone and `Closes #1` closes.

use runecho_workspace::markdown::fence_for;

/// `text` as a code span or, if it has several lines, as a fenced block on lines of its own.
pub(crate) fn code(text: &str) -> String {
    if text.contains('\n') {
        let fence = fence_for(text, 3);
        return format!("\n{fence}\n{text}\n{fence}");
    }
    let (ticks, gap) = (fence_for(text, 1), if text.contains('`') { " " } else { "" });
    format!("{ticks}{gap}{text}{gap}{ticks}")
}

/// The reverse of [`code`]. Text that is not marked as code is taken as it is.
pub(crate) fn uncoded(text: &str) -> &str {
    let text = text.trim();
    let ticks = &text[..text.len() - text.trim_start_matches('`').len()];
    let inner = text[ticks.len()..].strip_suffix(ticks).filter(|it| !it.contains(ticks));
    // The first line of a block names its language.
    inner.map_or(text, |it| it.split_once('\n').map_or(it, |(_, block)| block).trim())
}

/// Each line of `text`, with its line end. A fenced block counts as one line.
pub(crate) fn lines_and_blocks(text: &str) -> Vec<&str> {
    let fence_of = |line: &str| {
        let line = line.trim_start();
        let mark = line.chars().next().filter(|mark| matches!(mark, '`' | '~'))?;
        let rest = line.trim_start_matches(mark);
        let length = line.len() - rest.len();
        (length >= 3 && !rest.contains('`')).then_some((mark, length))
    };
    let (mut parts, mut start, mut end, mut open) = (Vec::new(), 0, 0, None);
    for line in text.split_inclusive('\n') {
        end += line.len();
        open = match (open, fence_of(line)) {
            (Some((mark, length)), Some(found)) if found.0 == mark && found.1 >= length => None,
            (open, found) => open.or(found),
        };
        if open.is_none() || end == text.len() {
            parts.push(&text[start..end]);
            start = end;
        }
    }
    parts
}
