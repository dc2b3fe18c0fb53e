//! Collects symbols while a language module walks a syntax tree.

use runecho_store::digest;
use tree_sitter::Node;

use crate::entry::{Kind, Parsed, Symbol, Visibility};

/// Far deeper than declarations nest in real code, and far short of the stack's end.
const MAX_DEPTH: usize = 100;

pub(crate) struct Outline<'a> {
    source: &'a [u8],
    parsed: Parsed,
    parents: Vec<&'a str>,
    depth: usize,
    /// Whether the walk is inside code that exists only for tests.
    in_tests: bool,
    pub(crate) is_test_file: bool,
}

impl<'a> Outline<'a> {
    pub(crate) fn new(source: &'a [u8], is_test_file: bool) -> Self {
        let parsed = Parsed::default();
        Self { source, parsed, parents: Vec::new(), depth: 0, in_tests: false, is_test_file }
    }

    pub(crate) fn finish(self, has_errors: bool) -> Parsed {
        Parsed { has_errors, ..self.parsed }
    }

    /// A node's text, or nothing if it is not UTF-8.
    pub(crate) fn text(&self, node: Node<'_>) -> &'a str {
        node.utf8_text(self.source).unwrap_or_default()
    }

    pub(crate) fn field(&self, node: Node<'_>, field: &str) -> &'a str {
        node.child_by_field_name(field).map_or("", |child| self.text(child))
    }

    /// Records that `node` declares `name`. Error recovery can leave a name empty.
    pub(crate) fn declare(
        &mut self,
        node: Node<'_>,
        name: &str,
        kind: Kind,
        visibility: Visibility,
    ) {
        if name.is_empty() || name == "_" {
            return;
        }
        let end = node.end_position();
        self.parsed.symbols.push(Symbol {
            name: name.to_owned(),
            kind,
            parent: (!self.parents.is_empty()).then(|| self.parents.join(".")),
            line: node.start_position().row + 1,
            end_line: end.row + usize::from(end.column > 0),
            visibility,
            hash: format!("{:016x}", digest::fingerprint(&self.source[node.byte_range()])),
            test: self.in_tests,
        });
    }

    pub(crate) fn import(&mut self, node: Node<'_>, target: &str) {
        let target = target.trim_matches(['"', '\'', '`']);
        self.declare(node, target, Kind::Import, Visibility::Private);
    }

    /// Makes the top-level symbols called `name` public, wherever in the file they are declared.
    pub(crate) fn publish(&mut self, name: &str) {
        let top_level = self.parsed.symbols.iter_mut().filter(|symbol| symbol.parent.is_none());
        for symbol in top_level.filter(|symbol| symbol.name == name && symbol.kind != Kind::Import)
        {
            symbol.visibility = Visibility::Public;
        }
    }

    pub(crate) fn reexport(&mut self, name: &str) {
        if !name.is_empty() {
            self.parsed.reexports.push(name.to_owned());
        }
    }

    /// Visits each named child of `node`.
    pub(crate) fn each<'tree>(
        &mut self,
        node: impl Into<Option<Node<'tree>>>,
        mut visit: impl FnMut(&mut Self, Node<'tree>),
    ) {
        let Some(node) = node.into().filter(|_| self.depth < MAX_DEPTH) else { return };
        self.depth += 1;
        for child in node.named_children(&mut node.walk()) {
            visit(self, child);
        }
        self.depth -= 1;
    }

    /// What `walk` declares belongs to `parent`.
    pub(crate) fn inside(&mut self, parent: &'a str, walk: impl FnOnce(&mut Self)) {
        let outer = self.parents.len();
        self.parents.extend(Some(parent).filter(|parent| !parent.is_empty()));
        walk(self);
        self.parents.truncate(outer);
    }

    /// If `is_test`, what `walk` declares is test code.
    pub(crate) fn testing(&mut self, is_test: bool, walk: impl FnOnce(&mut Self)) {
        let outer = self.in_tests;
        self.in_tests |= is_test;
        walk(self);
        self.in_tests = outer;
    }
}

/// The first child of this kind, named or not.
pub(crate) fn child_of_kind<'tree>(node: Node<'tree>, kind: &str) -> Option<Node<'tree>> {
    node.children(&mut node.walk()).find(|child| child.kind() == kind)
}
