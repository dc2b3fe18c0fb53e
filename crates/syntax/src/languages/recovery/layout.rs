//! Splits source into blocks by its indentation, which survives a syntax error where brackets do not.

use tree_sitter::{Node, Point, Range};

/// A head is parsed again with each block of its body, so a longer one would take quadratic time.
const MAX_HEAD_LINES: usize = 100;

/// Words that carry on a statement at its own indentation.
const CONTINUATIONS: &[&[u8]] =
    &[b"catch", b"elif", b"else", b"except", b"extends", b"finally", b"implements", b"where"];

/// A line that starts with code.
pub(super) struct Line<'a> {
    indent: usize,
    /// The line's code, without the indentation and a trailing comment.
    code: &'a [u8],
    /// Reaches to the next such line, over comments, blank lines and the rest of a long string.
    range: Range,
}

/// A block's lines: those that open it, those inside, and those that close it.
pub(super) struct Parts<'a> {
    pub(super) head: &'a [Line<'a>],
    pub(super) body: &'a [Line<'a>],
    pub(super) tail: &'a [Line<'a>],
}

pub(super) fn lines<'a>(text: &'a [u8], root: Node<'_>) -> Vec<Line<'a>> {
    let mut unbroken = unbroken_nodes(root).into_iter().peekable();
    let mut lines: Vec<Line<'_>> = Vec::new();
    let mut end_byte = 0;
    for (row, line) in text.split_inclusive(|&byte| byte == b'\n').enumerate() {
        let start_byte = end_byte;
        end_byte += line.len();
        let end_point = if line.ends_with(b"\n") {
            Point::new(row + 1, 0)
        } else {
            Point::new(row, line.len())
        };
        let indent = line.len() - line.trim_ascii_start().len();
        let at = start_byte + indent;
        while unbroken.next_if(|node| node.end_byte() <= at).is_some() {}
        let is_covered = unbroken.peek().is_some_and(|node| {
            node.start_byte() < at || node.start_byte() == at && is_comment(*node)
        });
        match lines.last_mut() {
            Some(last) if is_covered || indent == line.len() => {
                last.range = Range { end_byte, end_point, ..last.range };
            }
            _ => lines.push(Line {
                indent,
                code: without_comment(&line[indent..]),
                range: Range { start_byte, end_byte, start_point: Point::new(row, 0), end_point },
            }),
        }
    }
    lines
}

/// Splits `lines` into blocks. Each block is a statement or member: a line, with the deeper lines and
/// closing brackets after it.
pub(super) fn blocks<'a>(mut lines: &'a [Line<'a>]) -> impl Iterator<Item = &'a [Line<'a>]> {
    std::iter::from_fn(move || {
        let first = lines.first()?;
        let mut is_only_decorators = first.is_decorator();
        let belongs = |line: &&Line<'_>| {
            if line.indent > first.indent || line.is_continuation() {
                return true;
            }
            let was_only_decorators = is_only_decorators;
            is_only_decorators = line.is_decorator();
            was_only_decorators
        };
        let length = 1 + lines[1..].iter().take_while(belongs).count();
        lines.split_off(..length)
    })
}

/// The body is the last run of deeper lines, from where a line ends with `{` or `:`.
pub(super) fn parts<'a>(block: &'a [Line<'a>]) -> Option<Parts<'a>> {
    let is_deeper = |line: &Line<'_>| line.indent > block[0].indent;
    let end = block.iter().rposition(is_deeper).map_or(block.len(), |last| last + 1);
    let last_outer = block[..end].iter().rposition(|line| !is_deeper(line))?;
    let opener = (last_outer..end.min(MAX_HEAD_LINES))
        .find(|&at| matches!(block[at].code, [.., b'{' | b':']))?;
    Some(Parts { head: &block[..=opener], body: &block[opener + 1..end], tail: &block[end..] })
}

/// The number of the last line that `lines` reach to.
pub(super) fn last_line(lines: &[Line<'_>]) -> Option<usize> {
    let end = lines.last()?.range.end_point;
    Some(end.row + usize::from(end.column > 0))
}

pub(super) fn range(lines: &[Line<'_>]) -> Option<Range> {
    let Range { end_byte, end_point, .. } = lines.last()?.range;
    Some(Range { end_byte, end_point, ..lines[0].range })
}

impl Line<'_> {
    /// Counted from 1.
    pub(super) fn number(&self) -> usize {
        self.range.start_point.row + 1
    }

    /// The `;` that ends the line, if one does.
    pub(super) fn semicolon(&self) -> Option<Range> {
        let column = self.indent + self.code.strip_suffix(b";")?.len();
        let (at, row) = (self.range.start_byte + column, self.range.start_point.row);
        let (start_point, end_point) = (Point::new(row, column), Point::new(row, column + 1));
        Some(Range { start_byte: at, end_byte: at + 1, start_point, end_point })
    }

    pub(super) fn opens_brace(&self) -> bool {
        self.code.ends_with(b"{")
    }

    fn is_decorator(&self) -> bool {
        let is_marked = matches!(self.code, [b'@', ..] | [b'#', b'[', ..]);
        // `@Override void run() {` is the declaration itself.
        is_marked && (self.code.ends_with(b"({") || !matches!(self.code, [.., b'{' | b'}' | b';']))
    }

    fn is_continuation(&self) -> bool {
        let word = self.code.split(|&byte| !byte.is_ascii_alphanumeric() && byte != b'_').next();
        let word = word.unwrap_or_default();
        // A word and a colon is a label, which `gofmt` moves out to the margin.
        let is_label = &self.code[word.len()..] == b":" && word != b"try";
        let is_closer = self.code.first().is_some_and(|byte| b")]}>{.|&".contains(byte));
        is_label
            || is_closer
            || CONTINUATIONS.contains(&word) && self.code.get(word.len()) != Some(&b'(')
    }
}

/// Strings, comments and sound top-level statements, in order. Indentation means nothing in them.
fn unbroken_nodes(root: Node<'_>) -> Vec<Node<'_>> {
    let mut found = Vec::new();
    let mut cursor = root.walk();
    let mut depth = 0;
    loop {
        let node = cursor.node();
        let is_statement = depth == 1 && node.start_position().column == 0;
        if !node.has_error() && (is_statement || is_comment(node) || node.kind().contains("string"))
        {
            found.push(node);
        } else if cursor.goto_first_child() {
            depth += 1;
            continue;
        }
        while !cursor.goto_next_sibling() {
            if !cursor.goto_parent() {
                return found;
            }
            depth -= 1;
        }
    }
}

fn is_comment(node: Node<'_>) -> bool {
    node.kind().ends_with("comment")
}

fn without_comment(line: &[u8]) -> &[u8] {
    let comment = line.windows(3).position(|it| matches!(it, b" //" | b" # "));
    line[..comment.unwrap_or(line.len())].trim_ascii_end()
}
