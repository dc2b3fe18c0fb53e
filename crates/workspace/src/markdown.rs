//! The one Markdown parser, and the pieces of Markdown that several kinds of file share.

use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag};

/// A fenced code block or a comment, whose lines are not the document's own structure.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RawBlock {
    pub kind: RawKind,
    /// The block's lines, counted from 0, with those that open and close it.
    pub lines: Range<usize>,
    /// The code between the fences, or the whole comment.
    pub content: String,
    pub is_closed: bool,
    /// Whether it is in a list or a quotation, whose end also ends the block.
    pub is_nested: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RawKind {
    FencedCode,
    Comment,
}

/// The events of `text` as Markdown with tables, each with its range of bytes.
pub fn events(text: &str) -> impl Iterator<Item = (Event<'_>, Range<usize>)> {
    Parser::new_ext(text, Options::ENABLE_TABLES).into_offset_iter()
}

/// The fenced code blocks of `text`, in order.
pub fn fenced_blocks(text: &str) -> Vec<RawBlock> {
    let mut blocks = raw_blocks(text);
    blocks.retain(|block| block.kind == RawKind::FencedCode);
    blocks
}

/// Groups `lines`, which are those of `text`: a fenced block is one group, and any other line its own.
pub fn group_fenced_lines<'a, Line>(lines: &'a [Line], text: &str) -> Vec<&'a [Line]> {
    let mut blocks = fenced_blocks(text).into_iter().map(|block| block.lines).peekable();
    let (mut groups, mut start) = (Vec::new(), 0);
    while start < lines.len() {
        let block_end = blocks.next_if(|block| block.start <= start).map_or(0, |block| block.end);
        let end = block_end.clamp(start + 1, lines.len());
        groups.push(&lines[start..end]);
        start = end;
    }
    groups
}

/// The fenced code blocks of `text` and the comments that start a line, in order.
pub fn raw_blocks(text: &str) -> Vec<RawBlock> {
    // An HTML tag would take the lines below it for more HTML, and so hide their fences.
    let pieces: Vec<_> = text.split("<!--").map(|piece| piece.replace('<', "(")).collect();
    let without_tags = pieces.join("<!--");
    // Markdown ends a line at a lone CR too, and the callers do not.
    let lines: Vec<_> = without_tags.split("\r\n").map(|line| line.replace('\r', " ")).collect();
    let without_tags = lines.join("\r\n");
    let line_ends: Vec<_> = memchr::memchr_iter(b'\n', text.as_bytes()).collect();
    let line_at = |offset| line_ends.partition_point(|&end| end < offset);

    let (mut blocks, mut depth) = (Vec::new(), 0);
    let mut events = events(&without_tags);
    while let Some((event, range)) = events.next() {
        let source = &text[range.clone()];
        let kind = match event {
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_))) => RawKind::FencedCode,
            Event::Start(Tag::HtmlBlock) => RawKind::Comment,
            other => {
                depth += i32::from(matches!(other, Event::Start(_)));
                depth -= i32::from(matches!(other, Event::End(_)));
                continue;
            }
        };
        let mut content = String::new();
        let mut content_end = range.start + source.find('\n').unwrap_or(source.len());
        while let Some((Event::Text(_) | Event::Html(_), part)) = events.next() {
            content_end = part.end;
            content.push_str(&text[part]);
        }
        let is_closed = match kind {
            RawKind::FencedCode => {
                text.get(content_end..range.end).is_some_and(|rest| rest.contains(['`', '~']))
            }
            RawKind::Comment => source.contains("-->"),
        };
        let lines = line_at(range.start)..line_at(range.start + source.trim_end().len()) + 1;
        blocks.push(RawBlock { kind, lines, content, is_closed, is_nested: depth > 0 });
    }
    blocks
}

/// What stands between the backticks, if `text` is one span or block of code and nothing else.
pub fn inside_backticks(text: &str) -> Option<&str> {
    let ticks = &text[..text.len() - text.trim_start_matches('`').len()];
    let inside = text.strip_prefix(ticks)?.strip_suffix(ticks)?;
    if ticks.is_empty() || inside.contains(ticks) { None } else { Some(inside) }
}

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
    fn a_lone_carriage_return_starts_no_block() {
        assert_eq!(raw_blocks("progress\r```\ntext\n"), []);
    }

    #[test]
    fn a_fenced_block_knows_its_lines_and_whether_it_is_closed() {
        for (text, lines, content, is_closed, is_nested) in [
            ("a\n```sh\nx < y\n```\nb", 1..4, "x < y\n", true, false),
            ("```\n```", 0..2, "", true, false),
            ("````\n```\n~~~~\n````\n", 0..4, "```\n~~~~\n", true, false),
            ("<img>\n~~~\nx\n~~~\n", 1..4, "x\n", true, false),
            ("- a\n  ```\n  x\n  ```\n- b", 1..4, "x\n", true, true),
            ("- ```sh\n- b", 0..1, "", false, true),
            ("```\nx```", 0..2, "x```", false, false),
            ("<!--\n```\n-->\n```", 3..4, "", false, false),
        ] {
            let (kind, content) = (RawKind::FencedCode, content.to_owned());
            let expected = RawBlock { kind, lines, content, is_closed, is_nested };
            assert_eq!(fenced_blocks(text), [expected], "{text}");
        }
    }

    #[test]
    fn a_comment_lasts_until_it_is_closed() {
        let blocks = raw_blocks("<!-- a\n\nb -->\nc <!-- d -->\n<!-- e\nf\n");
        let found: Vec<_> = blocks.into_iter().map(|it| (it.lines, it.is_closed)).collect();
        assert_eq!(found, [(0..3, true), (4..6, false)]);
    }

    #[test]
    fn front_matter_lies_between_two_whole_lines() {
        assert_eq!(split_front_matter("--- \na: 1\n---\nbody"), Some(("a: 1\n", "body")));
        assert_eq!(split_front_matter("---\n---"), Some(("", "")));
        for text in ["---\na: 1\n----\n", "a\n---\n---\n", "---"] {
            assert_eq!(split_front_matter(text), None, "{text}");
        }
    }
}
