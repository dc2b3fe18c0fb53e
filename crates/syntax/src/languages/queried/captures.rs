//! Runs a query on one node, and gathers what its captures say about that node.

use std::iter;
use std::ops::ControlFlow;

use runecho_ir::{Kind, Visibility};
use tree_sitter::{
    Node, Query, QueryCapture, QueryCursor, QueryCursorOptions, QueryCursorState, StreamingIterator,
};

use crate::languages::Reader;
use crate::outline::{Outline, Span};

/// The most matches that may be under way at once. Each step compares them all with each other.
const MAX_OPEN_MATCHES: u32 = 64;

/// A compiled query.
pub(super) struct Patterns {
    query: Query,
    /// The meaning of each capture, by its index in the query.
    captures: Vec<Capture>,
}

/// The meaning of a capture's name.
#[derive(Clone, Copy)]
enum Capture {
    Kind(Kind),
    Name,
    Setter,
    Inner,
    Parent,
    Namespace,
    Members(Option<Visibility>),
    Wrapped,
    Visibility(Visibility),
    FilePrivate,
    Section,
    Test,
    Misread,
    /// It is there only for a predicate.
    Ignored,
}

/// What the patterns that match a node say about it.
#[derive(Default)]
#[expect(clippy::struct_excessive_bools, reason = "each stands for a capture of its own")]
pub(super) struct Facts<'tree> {
    pub(super) kind: Option<Kind>,
    /// The names that the node declares, in source order.
    pub(super) names: Vec<Name<'tree>>,
    /// The index of the pattern that gives the names, which is the first that has any.
    naming_pattern: Option<usize>,
    pub(super) inner: Option<Name<'tree>>,
    pub(super) parent: Option<Node<'tree>>,
    pub(super) namespace: Option<Node<'tree>>,
    /// The nodes whose children are members, with the visibility of those that have no mark.
    pub(super) members: Vec<(Node<'tree>, Option<Visibility>)>,
    pub(super) wrapped: Option<Node<'tree>>,
    pub(super) visibility: Option<Visibility>,
    pub(super) is_file_private: bool,
    pub(super) is_section: bool,
    pub(super) is_test: bool,
    pub(super) is_misread: bool,
}

/// A name, which may run over several nodes, as `operator +` does.
#[derive(Clone, Copy)]
pub(super) struct Name<'tree> {
    pub(super) first: Node<'tree>,
    pub(super) last: Node<'tree>,
    pub(super) suffix: &'static str,
}

impl Name<'_> {
    pub(super) fn span(&self) -> Span {
        Span::between(self.first, self.last)
    }
}

/// Matches the patterns against one node at a time.
pub(super) struct Matcher<'a> {
    patterns: &'a Patterns,
    reader: &'a Reader,
    cursor: QueryCursor,
}

impl Patterns {
    pub(super) fn new(grammar: &tree_sitter::Language, source: &str) -> Self {
        let query = Query::new(grammar, source).expect("the query fits its grammar");
        let captures = query.capture_names().iter().map(|name| Capture::named(name)).collect();
        Self { query, captures }
    }
}

impl Capture {
    fn named(name: &str) -> Self {
        match name {
            "function" => Self::Kind(Kind::Function),
            "class" => Self::Kind(Kind::Class),
            "type" => Self::Kind(Kind::Type),
            "interface" => Self::Kind(Kind::Interface),
            "constant" => Self::Kind(Kind::Constant),
            "variable" => Self::Kind(Kind::Variable),
            "macro" => Self::Kind(Kind::Macro),
            "import" => Self::Kind(Kind::Import),
            "name" => Self::Name,
            "name.setter" => Self::Setter,
            "inner" => Self::Inner,
            "parent" => Self::Parent,
            "namespace" => Self::Namespace,
            "members" => Self::Members(None),
            "members.public" => Self::Members(Some(Visibility::Public)),
            "members.restricted" => Self::Members(Some(Visibility::Restricted)),
            "members.private" => Self::Members(Some(Visibility::Private)),
            "wrapped" => Self::Wrapped,
            "public" => Self::Visibility(Visibility::Public),
            "restricted" => Self::Visibility(Visibility::Restricted),
            "private" => Self::Visibility(Visibility::Private),
            "file_private" => Self::FilePrivate,
            "section" => Self::Section,
            "test" => Self::Test,
            "misread" => Self::Misread,
            _ if name.starts_with('_') => Self::Ignored,
            _ => panic!("a query has the unknown capture `@{name}`"),
        }
    }
}

impl<'a> Matcher<'a> {
    pub(super) fn new(patterns: &'a Patterns, reader: &'a Reader) -> Self {
        let mut cursor = QueryCursor::new();
        cursor.set_max_start_depth(Some(0));
        cursor.set_match_limit(MAX_OPEN_MATCHES);
        Self { patterns, reader, cursor }
    }

    /// Returns what the patterns that start at `node` capture. That is nothing after the deadline.
    pub(super) fn facts<'tree>(&mut self, out: &Outline<'_>, node: Node<'tree>) -> Facts<'tree> {
        let mut facts = Facts::default();
        if self.reader.is_out_of_time() {
            return facts;
        }
        let mut check = |_: &QueryCursorState| {
            if self.reader.is_out_of_time() {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        };
        let options = QueryCursorOptions::new().progress_callback(&mut check);
        let text = |node: Node<'_>| iter::once(out.bytes(node.range()));
        let mut matches =
            self.cursor.matches_with_options(&self.patterns.query, node, text, options);
        let mut found = Vec::new();
        while let Some(next) = matches.next() {
            found.push((next.pattern_index, next.captures().to_vec()));
        }
        found.sort_by_key(|(pattern_index, _)| *pattern_index);
        for (pattern, captures) in found {
            facts.add(self.patterns, pattern, &captures);
        }
        facts.names.sort_by_key(|name| (name.first.start_byte(), name.suffix));
        facts.names.dedup_by_key(|name| (name.first.start_byte(), name.suffix));
        facts.members.sort_by_key(|(list, _)| list.start_byte());
        facts.members.dedup_by_key(|(list, _)| list.id());
        facts
    }
}

impl<'tree> Facts<'tree> {
    /// Adds the captures of one match. They do not overrule those of an earlier one.
    fn add(&mut self, patterns: &Patterns, pattern: usize, captures: &[QueryCapture<'tree>]) {
        let (mut name, mut setter, mut inner) = (None, None, None);
        let through = |last, so_far: Option<Name<'tree>>, suffix| {
            Some(Name { first: so_far.map_or(last, |name| name.first), last, suffix })
        };
        for &QueryCapture { node, index } in captures {
            match patterns.captures[index as usize] {
                Capture::Kind(kind) => self.kind = self.kind.or(Some(kind)),
                Capture::Name => name = through(node, name, ""),
                Capture::Setter => setter = through(node, setter, "="),
                Capture::Inner => inner = through(node, inner, ""),
                Capture::Parent => self.parent = self.parent.or(Some(node)),
                Capture::Namespace => self.namespace = self.namespace.or(Some(node)),
                Capture::Members(unmarked) => self.members.push((node, unmarked)),
                Capture::Wrapped => self.wrapped = self.wrapped.or(Some(node)),
                Capture::Visibility(mark) => self.visibility = self.visibility.or(Some(mark)),
                Capture::FilePrivate => self.is_file_private = true,
                Capture::Section => self.is_section = true,
                Capture::Test => self.is_test = true,
                Capture::Misread => self.is_misread = true,
                Capture::Ignored => {}
            }
        }
        let has_name = name.is_some() || setter.is_some();
        if has_name && *self.naming_pattern.get_or_insert(pattern) == pattern {
            self.names.extend(name.into_iter().chain(setter));
        }
        self.inner = self.inner.or(inner);
    }
}
