//! Keeps text from being read as Markdown, where `@name` notifies someone and `Closes #1` closes.

use runecho_workspace::markdown::{fence_for, group_fenced_lines, inside_backticks};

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
    let Some(inside) = inside_backticks(text) else { return text };
    // The first line of a block names its language.
    inside.split_once('\n').map_or(inside, |(_, block)| block).trim()
}

/// Returns each line of `text`, with its line end. A fenced block counts as one line.
pub(crate) fn lines_and_blocks(text: &str) -> Vec<String> {
    let lines: Vec<_> = text.split_inclusive('\n').collect();
    group_fenced_lines(&lines, text).into_iter().map(<[&str]>::concat).collect()
}
