//! Reads a file that has syntax errors, one declaration at a time.
//!
//! One error can turn the rest of a tree into rubble, in which members lose their class and locals
//! pass for globals. So each block is parsed on its own, between the lines that open and close the
//! blocks around it. A block that still fails is parsed without its body, and then its body's
//! blocks get their turn.

mod layout;
#[cfg(test)]
mod tests;

use runecho_ir::{Kind, Symbol};
use tree_sitter::{Node, Point, Range};

use self::layout::{Line, Parts};
use super::Reader;
use crate::outline::{Outline, fingerprint};

/// The deepest level at which recovery is tried. Each level parses the damaged block once more.
const MAX_DEPTH: usize = 8;

const SPARE_BRACE: &str = "\n}";

/// A language's way of outlining a tree.
type Walk<'a> = &'a dyn Fn(&mut Outline<'_>, Node<'_>);

/// `text` is the source as it was parsed into `root`.
pub(super) fn outline(
    out: &mut Outline<'_>,
    walk: Walk<'_>,
    reader: &Reader,
    text: &[u8],
    root: Node<'_>,
) {
    let padded = [text, SPARE_BRACE.repeat(MAX_DEPTH).as_bytes()].concat();
    let recovery = Recovery { walk, reader, padded, end: root.end_position() };
    recovery.blocks(out, &layout::lines(text, root), &Context::default());
}

struct Recovery<'a> {
    walk: Walk<'a>,
    reader: &'a Reader,
    /// The text, and a spare brace for each level, to close the blocks that it leaves open.
    padded: Vec<u8>,
    end: Point,
}

/// The lines that open and close the blocks around the one that is read.
#[derive(Default)]
struct Context {
    ranges: Vec<Range>,
    depth: usize,
    has_errors: bool,
}

struct Reading {
    symbols: Vec<Symbol>,
    has_errors: bool,
}

impl Recovery<'_> {
    /// Gives `None` once the deadline has passed.
    fn blocks(&self, out: &mut Outline<'_>, lines: &[Line<'_>], context: &Context) -> Option<()> {
        for block in layout::blocks(lines) {
            let mut whole = self.read(out, block, &[], context)?;
            let parts = layout::parts(block);
            if let Some(parts) = parts
                && whole.has_errors
                && context.depth < MAX_DEPTH
            {
                self.damaged_block(out, block, &parts, context)?;
                continue;
            }
            // An unfinished line may have taken in the tails around it.
            fit(out, &mut whole.symbols, layout::last_line(block)? + 1, block);
            out.keep(whole.symbols);
        }
        Some(())
    }

    fn damaged_block(
        &self,
        out: &mut Outline<'_>,
        block: &[Line<'_>],
        parts: &Parts<'_>,
        context: &Context,
    ) -> Option<()> {
        let opener = parts.head.last()?;
        let spare = opener.opens_brace().then(|| self.spare_brace(context.depth));
        let tail = Vec::from_iter(layout::range(parts.tail).or(spare));
        let Reading { mut symbols, has_errors } = self.read(out, parts.head, &tail, context)?;
        let opened = fit(out, &mut symbols, opener.number(), block);
        out.keep(symbols);
        if opened.is_some_and(Kind::is_callable) {
            return Some(());
        }
        let ranges = [&context.ranges[..], &[layout::range(parts.head)?], &tail].concat();
        let mut inner = Context { ranges, depth: context.depth + 1, has_errors };
        let mut body = parts.body;
        // A Java enum's members parse only after the `;` that ends its constants.
        if opened == Some(Kind::Type)
            && let Some(last) = body.iter().position(|line| line.semicolon().is_some())
        {
            let constants = body.split_off(..=last)?;
            self.blocks(out, constants, &inner)?;
            inner.ranges.extend(constants[last].semicolon());
        }
        self.blocks(out, body, &inner)
    }

    /// What `lines` declare when they stand alone in `context`, with `tail` after them.
    fn read(
        &self,
        out: &mut Outline<'_>,
        lines: &[Line<'_>],
        tail: &[Range],
        context: &Context,
    ) -> Option<Reading> {
        let own = layout::range(lines)?;
        let mut ranges = [&context.ranges[..], &[own], tail].concat();
        ranges.sort_unstable_by_key(|range| range.start_byte);
        let tree = self.reader.parse(&self.padded, &ranges)?;
        let mut symbols =
            out.trial(ranges, own.start_byte, |out| (self.walk)(out, tree.root_node()));
        let last_line = layout::last_line(lines)?;
        // Under a head that cannot be read, what has no parent may well be a function's local.
        symbols.retain(|symbol| {
            symbol.line <= last_line && (!context.has_errors || symbol.parent.is_some())
        });
        Some(Reading { symbols, has_errors: tree.root_node().has_error() })
    }

    fn spare_brace(&self, depth: usize) -> Range {
        let start_byte = self.padded.len() - (depth + 1) * SPARE_BRACE.len();
        // The innermost block takes the first.
        let row = self.end.row + MAX_DEPTH - 1 - depth;
        Range {
            start_byte,
            end_byte: start_byte + SPARE_BRACE.len(),
            start_point: Point::new(row, self.end.column),
            end_point: Point::new(row + 1, 1),
        }
    }
}

/// Makes the symbols that reach `line` end where `block` does, and gives the kind of the last.
fn fit(out: &Outline<'_>, symbols: &mut [Symbol], line: usize, block: &[Line<'_>]) -> Option<Kind> {
    let (range, last_line) = (layout::range(block)?, block.last()?.number());
    let mut kind = None;
    for symbol in symbols.iter_mut().filter(|symbol| symbol.end_line >= line) {
        symbol.end_line = last_line.max(symbol.line);
        symbol.hash = fingerprint(out.bytes(range).trim_ascii());
        kind = Some(symbol.kind);
    }
    kind
}
