//! Markdown as headings, lines and tables that know their line numbers.
//!
//! The parser only finds the structure. Text is taken as it was typed, since the stars of a glob
//! or a command are no emphasis.

use pulldown_cmark::{Event, Tag, TagEnd};
use runecho_workspace::markdown::{events, inside_backticks};
use runecho_workspace::text::NO_BREAK_SPACE;

#[derive(Debug)]
pub(crate) struct Block {
    pub(crate) line: usize,
    pub(crate) kind: Kind,
}

#[derive(Debug)]
pub(crate) enum Kind {
    Heading {
        level: usize,
        text: String,
    },
    /// The first line of a list item, without its marker.
    Item {
        indent: usize,
        text: String,
    },
    /// Any other line of prose.
    Text {
        indent: usize,
        text: String,
    },
    Code(String),
    Table(Table),
}

#[derive(Debug, Default)]
pub(crate) struct Table {
    pub(crate) header: Vec<String>,
    pub(crate) rows: Vec<Row>,
}

#[derive(Debug)]
pub(crate) struct Row {
    pub(crate) line: usize,
    pub(crate) cells: Vec<String>,
}

/// A `##` heading and what lies under it.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Section<'a> {
    pub(crate) line: usize,
    pub(crate) name: &'a str,
    pub(crate) blocks: &'a [Block],
}

/// The blocks of `source`, in the order of their lines. Front matter and comments are left out.
pub(crate) fn parse(source: &str) -> Vec<Block> {
    let source = &without_comments(&source.replace(NO_BREAK_SPACE, " "));
    let breaks: Vec<_> = source.match_indices('\n').map(|(at, _)| at).collect();
    let line_at = |offset| breaks.partition_point(|&at| at < offset) + 1;
    let mut is_prose = vec![true; breaks.len() + 2];
    let (mut blocks, mut table) = (Vec::new(), Table::default());
    let mut is_in_code = false;
    for (event, range) in events(source) {
        let (line, text) = (line_at(range.start), &source[range.clone()]);
        if let Event::Start(Tag::Heading { .. } | Tag::CodeBlock(_) | Tag::Table(_)) | Event::Rule =
            event
        {
            is_prose[line..=line_at(range.start + text.trim_end().len())].fill(false);
        }
        match event {
            Event::Start(Tag::Heading { level, .. }) => {
                let text = text.lines().next().unwrap_or_default().trim_start_matches('#').trim();
                let unclosed = text.trim_end_matches('#').strip_suffix(' ').unwrap_or(text);
                let kind = Kind::Heading { level: level as usize, text: unclosed.to_owned() };
                blocks.push(Block { line, kind });
            }
            Event::Start(Tag::CodeBlock(_)) => is_in_code = true,
            Event::End(TagEnd::CodeBlock) => is_in_code = false,
            Event::Text(code) if is_in_code => blocks.extend(
                code.lines()
                    .zip(line..)
                    .map(|(code, line)| Block { line, kind: Kind::Code(code.to_owned()) }),
            ),
            Event::Start(Tag::TableRow) => table.rows.push(Row { line, cells: Vec::new() }),
            Event::Start(Tag::TableCell) => {
                let cells = table.rows.last_mut().map_or(&mut table.header, |row| &mut row.cells);
                cells.push(text.trim().replace("\\|", "|"));
            }
            Event::End(TagEnd::Table) => {
                blocks.push(Block { line, kind: Kind::Table(std::mem::take(&mut table)) });
            }
            _ => {}
        }
    }
    let prose =
        source.lines().zip(1..).filter(|&(text, line)| is_prose[line] && !text.trim().is_empty());
    blocks.extend(prose.map(|(text, line)| Block { line, kind: prose_line(text) }));
    blocks.sort_by_key(|block| block.line);
    blocks
}

pub(crate) fn sections(blocks: &[Block]) -> impl Iterator<Item = Section<'_>> {
    let continues =
        |_: &Block, next: &Block| !matches!(next.kind, Kind::Heading { level: ..=2, .. });
    blocks.chunk_by(continues).filter_map(|chunk| match chunk {
        [Block { line, kind: Kind::Heading { level: 2, text } }, blocks @ ..] => {
            Some(Section { line: *line, name: text, blocks })
        }
        _ => None,
    })
}

/// What lies under the first `##` heading called `name`.
pub(crate) fn section<'a>(blocks: &'a [Block], name: &str) -> &'a [Block] {
    sections(blocks).find(|section| is_same(section.name, name)).map_or(&[], |it| it.blocks)
}

pub(crate) fn tables(blocks: &[Block]) -> impl Iterator<Item = &Table> {
    blocks.iter().filter_map(|block| match &block.kind {
        Kind::Table(table) => Some(table),
        _ => None,
    })
}

/// The front matter of `source`, which is empty if there is none, and what follows it.
pub(crate) fn split_front_matter(source: &str) -> (&str, &str) {
    runecho_workspace::markdown::split_front_matter(source).unwrap_or(("", source))
}

/// `text` on one line, without bold marks and backticks.
pub(crate) fn plain(text: &str) -> String {
    let is_inside_code = (0..).map(|at| at % 2 == 1);
    let parts = text.split('`').zip(is_inside_code);
    let text: String = parts
        .map(|(part, is_code)| if is_code { part.into() } else { part.replace("**", "") })
        .collect();
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Whether two names or titles are the same but for case, spacing and emphasis.
pub(crate) fn is_same(one: &str, other: &str) -> bool {
    folded(one) == folded(other)
}

/// What names that are the same have in common.
pub(crate) fn folded(name: &str) -> String {
    plain(name).to_lowercase()
}

/// What is inside the backticks, if `text` is one span of code and nothing else.
pub(crate) fn code(text: &str) -> Option<&str> {
    inside_backticks(text).map(str::trim)
}

impl Table {
    /// The column headed by the first of `names` that heads one.
    pub(crate) fn column(&self, names: &[&str]) -> Option<usize> {
        names.iter().find_map(|name| self.header.iter().position(|it| is_same(it, name)))
    }
}

impl Row {
    /// A lone dash is how tables say "nothing".
    pub(crate) fn cell(&self, column: Option<usize>) -> Option<&str> {
        let cell = self.cells.get(column?)?.as_str();
        if matches!(cell, "" | "-" | "–" | "—") { None } else { Some(cell) }
    }

    pub(crate) fn plain(&self, column: Option<usize>) -> Option<String> {
        self.cell(column).map(plain).filter(|text| !text.is_empty())
    }

    pub(crate) fn command(&self, column: Option<usize>) -> Option<String> {
        self.cell(column).map(|cell| code(cell).unwrap_or(cell).to_owned())
    }

    pub(crate) fn globs(&self, column: Option<usize>) -> Option<String> {
        self.cell(column).map(|cell| cell.replace('`', ""))
    }
}

/// `source` with only the line breaks left of its comments and front matter.
fn without_comments(source: &str) -> String {
    let breaks = |text: &str| "\n".repeat(text.matches('\n').count());
    let (_, body) = split_front_matter(source);
    let (mut kept, mut done) = (breaks(&source[..source.len() - body.len()]), 0);
    for (event, range) in events(body) {
        let is_html = matches!(event, Event::Start(Tag::HtmlBlock) | Event::InlineHtml(_));
        let text = &body[range.clone()];
        if is_html && range.start >= done && text.trim_start().starts_with("<!--") {
            let comment = &text[..text.find("-->").map_or(text.len(), |at| at + "-->".len())];
            kept.extend([&body[done..range.start], &breaks(comment)]);
            done = range.start + comment.len();
        }
    }
    kept + &body[done..]
}

fn prose_line(line: &str) -> Kind {
    let (indent, text) = (line.len() - line.trim_start().len(), line.trim());
    let unnumbered = text.trim_start_matches(|c: char| c.is_ascii_digit());
    let markers: &[char] = if unnumbered == text { &['-', '*', '+'] } else { &['.', ')'] };
    match unnumbered.strip_prefix(markers).filter(|rest| rest.starts_with([' ', '\t'])) {
        Some(rest) => Kind::Item { indent, text: rest.trim().to_owned() },
        None => Kind::Text { indent, text: text.to_owned() },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cells_stay_as_typed_and_lines_are_counted_past_what_is_left_out() {
        let blocks = parse(
            "---\na: 1\n---\n<!-- x\n## No\n-->\n```\n## No\n```\n## Yes <!-- y --> ##\n\
             | A | B | C |\n|-|-|-|\n| src/**/*.rs, a/** | `ls \\| wc` |\n",
        );
        assert_eq!(
            sections(&blocks).map(|it| (it.line, it.name.trim())).collect::<Vec<_>>(),
            [(10, "Yes")]
        );
        let row = &tables(section(&blocks, "yes")).next().unwrap().rows[0];
        assert_eq!((row.line, row.globs(Some(0)).unwrap()), (13, "src/**/*.rs, a/**".into()));
        assert_eq!((row.command(Some(1)), row.cell(Some(2))), (Some("ls | wc".into()), None));
    }
}
