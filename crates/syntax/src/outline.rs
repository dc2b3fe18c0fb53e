//! Collects symbols while a language module walks a syntax tree.

use runecho_ir::{Kind, Parsed, Symbol, Visibility};
use runecho_workspace::digest;
use rustc_hash::FxHashSet;
use tree_sitter::{Node, Range, Tree};

use crate::languages::Reader;

/// The deepest nesting that is walked. It is far deeper than declarations nest in real code, and far short
/// of the stack's end.
const MAX_DEPTH: usize = 100;

/// The symbols that have been found in a file so far, and where the walk stands.
pub(crate) struct Outline<'a> {
    source: &'a [u8],
    reader: &'a Reader,
    /// The parts of the source that the tree in hand was parsed from. None means all of it.
    parts: Vec<Range>,
    /// What starts before this byte is there only to give the rest its context.
    context_end: usize,
    parsed: Parsed,
    /// Names that an export makes public, which may come before their declarations.
    published: FxHashSet<&'a str>,
    parents: Vec<&'a str>,
    depth: usize,
    /// Whether the walk is inside code that exists only for tests.
    in_tests: bool,
    pub(crate) is_test_file: bool,
}

/// The place of a declaration in its file.
#[derive(Clone, Copy)]
pub(crate) struct Span(pub(crate) Range);

impl Span {
    pub(crate) fn between(first: Node<'_>, last: Node<'_>) -> Self {
        Self(Range { end_byte: last.end_byte(), end_point: last.end_position(), ..first.range() })
    }
}

impl From<Node<'_>> for Span {
    fn from(node: Node<'_>) -> Self {
        Self(node.range())
    }
}

impl<'a> Outline<'a> {
    pub(crate) fn new(source: &'a [u8], reader: &'a Reader, is_test_file: bool) -> Self {
        Self {
            source,
            reader,
            parts: Vec::new(),
            context_end: 0,
            parsed: Parsed::default(),
            published: FxHashSet::default(),
            parents: Vec::new(),
            depth: 0,
            in_tests: false,
            is_test_file,
        }
    }

    pub(crate) fn finish(mut self, has_errors: bool) -> Parsed {
        for symbol in &mut self.parsed.symbols {
            let is_top_level = symbol.parent.is_none() && symbol.kind != Kind::Import;
            if is_top_level && self.published.contains(symbol.name.as_str()) {
                symbol.visibility = Visibility::Public;
            }
        }
        self.parsed.symbols.sort_by_key(|symbol| symbol.line);
        Parsed { has_errors, ..self.parsed }
    }

    /// The tree of a part of the file, as if it stood alone.
    pub(crate) fn parse_part(&self, part: Range) -> Option<Tree> {
        if self.parts.is_empty() {
            return self.reader.parse(self.source, &[part]);
        }
        let shared: Vec<_> = self.parts.iter().filter_map(|&other| overlap(part, other)).collect();
        if shared.is_empty() { None } else { self.reader.parse(self.source, &shared) }
    }

    /// A node's text, or nothing if it is not UTF-8.
    pub(crate) fn text(&self, node: Node<'_>) -> &'a str {
        str::from_utf8(self.bytes(node.range())).unwrap_or_default()
    }

    /// Returns the source in `range`. That is empty if the range takes in the braces that recovery adds
    /// after the end.
    pub(crate) fn bytes(&self, range: Range) -> &'a [u8] {
        self.source.get(range.start_byte..range.end_byte).unwrap_or_default()
    }

    pub(crate) fn field(&self, node: Node<'_>, field: &str) -> &'a str {
        node.child_by_field_name(field).map_or("", |child| self.text(child))
    }

    /// Records the declaration of `name`. Error recovery can leave a name empty.
    pub(crate) fn declare(
        &mut self,
        span: impl Into<Span>,
        name: &str,
        kind: Kind,
        visibility: Visibility,
    ) {
        let Span(range @ Range { start_point: start, end_point: end, .. }) = span.into();
        if name.is_empty() || name == "_" || range.start_byte < self.context_end {
            return;
        }
        self.parsed.symbols.push(Symbol {
            name: name.to_owned(),
            kind,
            parent: (!self.parents.is_empty()).then(|| self.parents.join(".")),
            line: start.row + 1,
            end_line: end.row + usize::from(end.column > 0),
            visibility,
            hash: fingerprint(self.bytes(range)),
            test: self.in_tests,
        });
    }

    pub(crate) fn import(&mut self, node: Node<'_>, target: &str) {
        let target = target.trim_matches(['"', '\'', '`']);
        self.declare(node, target, Kind::Import, Visibility::Private);
    }

    /// Makes the top-level symbols called `name` public, wherever in the file they are declared.
    pub(crate) fn publish(&mut self, name: &'a str) {
        self.published.insert(name);
    }

    pub(crate) fn export_as(&mut self, local: &'a str, name: &str) {
        self.publish(local);
        self.reexport(name);
    }

    pub(crate) fn reexport(&mut self, name: &str) {
        if !name.is_empty() {
            self.parsed.reexports.push(name.to_owned());
        }
    }

    /// Gives what `walk` declares from `start_byte` on, in a tree of only these `parts`, instead of
    /// recording it.
    pub(crate) fn trial(
        &mut self,
        parts: Vec<Range>,
        start_byte: usize,
        walk: impl FnOnce(&mut Self),
    ) -> Vec<Symbol> {
        let before = self.parsed.symbols.len();
        (self.parts, self.context_end) = (parts, start_byte);
        walk(self);
        (self.parts, self.context_end) = (Vec::new(), 0);
        self.parsed.symbols.split_off(before)
    }

    pub(crate) fn keep(&mut self, symbols: Vec<Symbol>) {
        self.parsed.symbols.extend(symbols);
    }

    /// Visits each named child of `node`.
    pub(crate) fn each<'tree>(
        &mut self,
        node: impl Into<Option<Node<'tree>>>,
        mut visit: impl FnMut(&mut Self, Node<'tree>),
    ) {
        if self.depth >= MAX_DEPTH {
            return;
        }
        let Some(node) = node.into() else { return };
        self.depth += 1;
        for child in node.named_children(&mut node.walk()) {
            visit(self, child);
        }
        self.depth -= 1;
    }

    /// What `walk` declares belongs to `parent`.
    pub(crate) fn inside(&mut self, parent: &'a str, walk: impl FnOnce(&mut Self)) {
        self.inside_all(&[parent], walk);
    }

    /// Runs `walk` inside each of `parents`, of which the first is the outermost.
    pub(crate) fn inside_all(&mut self, parents: &[&'a str], walk: impl FnOnce(&mut Self)) {
        let outer = self.parents.len();
        self.parents.extend(parents.iter().filter(|parent| !parent.is_empty()));
        walk(self);
        self.parents.truncate(outer);
    }

    /// Runs `walk`, and marks what it declares as test code if `is_test`.
    pub(crate) fn testing(&mut self, is_test: bool, walk: impl FnOnce(&mut Self)) {
        let outer = self.in_tests;
        self.in_tests |= is_test;
        walk(self);
        self.in_tests = outer;
    }
}

pub(crate) fn fingerprint(declaration: &[u8]) -> String {
    format!("{:016x}", digest::fingerprint(declaration))
}

fn overlap(a: Range, b: Range) -> Option<Range> {
    let shared = Range {
        start_byte: a.start_byte.max(b.start_byte),
        start_point: a.start_point.max(b.start_point),
        end_byte: a.end_byte.min(b.end_byte),
        end_point: a.end_point.min(b.end_point),
    };
    if shared.start_byte < shared.end_byte { Some(shared) } else { None }
}

/// The first child of this kind, named or not.
pub(crate) fn child_of_kind<'tree>(node: Node<'tree>, kind: &str) -> Option<Node<'tree>> {
    node.children(&mut node.walk()).find(|child| child.kind() == kind)
}
