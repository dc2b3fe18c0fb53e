//! Walks a syntax tree, telling mentions from declarations and from local variables.

use std::ops::Range;
use std::path::Path;

use runecho_exec::Deadline;
use runecho_ir::{Family, Kind, Symbol};
use rustc_hash::FxHashMap;
use tree_sitter::Node;

use super::{Binding, CALL, Mention, OWN_TYPE, Side, Syntax, UNKNOWN, Usage, children};
use crate::grammar_for;
use crate::languages::{Grammar, Reader};

/// A longer path is a chain of calls, whose start says nothing about its end.
const MAX_PATH: usize = 12;

pub(super) struct Walk<'a, 't> {
    syntax: &'static Syntax,
    source: &'a [u8],
    reader: &'a Reader,
    pub(super) found: &'a mut Found,
    /// A stack of its own, since generated code nests deeper than a thread's stack allows.
    pending: Vec<(Node<'t>, Option<Range<usize>>, Option<Node<'t>>)>,
    /// The bytes of the innermost scope, unless that is the file.
    scope: Option<Range<usize>>,
}

#[derive(Default)]
pub(super) struct Found {
    pub(super) usage: Usage,
    locals: FxHashMap<String, Vec<Local>>,
    /// The byte at which a local could hide the first name of each mention.
    positions: Vec<Option<usize>>,
}

struct Local {
    bytes: Range<usize>,
    /// The path of its type or value.
    origin: Option<Vec<String>>,
}

/// What can be read of `source` by the deadline.
pub(in crate::references) fn read(path: &str, source: &[u8], deadline: Deadline) -> Option<Usage> {
    let syntax = match Family::of(path)? {
        Family::Ecmascript => &super::ecmascript::SYNTAX,
        Family::Go => &super::go::SYNTAX,
        Family::Java => &super::java::SYNTAX,
        Family::Python => &super::python::SYNTAX,
        Family::Rust => &super::rust::SYNTAX,
    };
    let grammar = Grammar::of(Path::new(path))?;
    let mut found = Found::default();
    found.usage.symbols = grammar.parse(path, source, deadline)?.symbols;
    found.usage.symbols.retain(|symbol| symbol.kind != Kind::Import);
    let reader = &Reader::new(grammar_for(Path::new(path))?, deadline);
    let (tree, _) = grammar.tree(reader, source)?;
    Walk { syntax, source, reader, found: &mut found, pending: Vec::new(), scope: None }
        .run(tree.root_node());
    Some(found.without_locals())
}

impl<'a, 't> Walk<'a, 't> {
    fn run(mut self, root: Node<'t>) {
        self.visit_later(root);
        while let Some((node, scope, binder)) = self.pending.pop() {
            self.scope = scope;
            match binder {
                Some(binder) => self.declare(node, binder),
                None if (self.syntax.special)(&mut self, node) => {}
                None => self.visit(node),
            }
        }
    }

    /// Walks the tree of a part of the file, if that part is valid code. Says whether it was.
    pub(super) fn embedded(&mut self, part: tree_sitter::Range) -> bool {
        let Self { syntax, source, reader, .. } = *self;
        let tree = reader.parse(source, &[part]).filter(|tree| !tree.root_node().has_error());
        let Some(tree) = tree else { return false };
        Walk { syntax, source, reader, found: self.found, pending: Vec::new(), scope: None }
            .run(tree.root_node());
        true
    }

    pub(super) fn is_in_function(&self) -> bool {
        self.scope.is_some()
    }

    pub(super) fn visit_later(&mut self, node: impl Into<Option<Node<'t>>>) {
        self.pending.extend(node.into().map(|node| (node, self.scope.clone(), None)));
    }

    fn visit(&mut self, node: Node<'t>) {
        let (syntax, kind) = (self.syntax, node.kind());
        let selector = syntax.selectors.iter().find(|it| it.0 == kind);
        if selector.is_some() || syntax.names.contains(&kind) {
            let name = selector.and_then(|it| node.child_by_field_name(it.2)).unwrap_or(node);
            self.mention(self.path(node, 0), name, false);
        }
        let outer = self.scope.clone();
        if syntax.scopes.contains(&kind) {
            self.scope = Some(node.byte_range());
        }
        let is_parameters = kind.ends_with("parameters") && syntax.patterns.contains(&kind);
        for (child, field) in fields(node) {
            if syntax.labels.contains(&(kind, field)) || selector.is_some_and(|it| it.2 == field) {
                continue;
            }
            let is_own_name = field == "name" && is_declaration(kind);
            let binds = is_own_name || is_parameters || syntax.binders.contains(&(kind, field));
            // A function's name belongs to the scope around it.
            let scope = if is_own_name { &outer } else { &self.scope };
            let binder = if binds { Some(node) } else { None };
            self.pending.push((child, scope.clone(), binder));
        }
    }

    /// `node` is a name or a pattern that `binder` declares.
    fn declare(&mut self, node: Node<'t>, binder: Node<'t>) {
        let kind = node.kind();
        if kind.contains("identifier") && node.child_count() == 0 {
            return self.declare_name(node, binder);
        }
        if !kind.contains("pattern") && !self.syntax.patterns.contains(&kind) {
            return self.visit_later(node);
        }
        let binder = if kind.ends_with("parameter") { node } else { binder };
        for (child, field) in fields(node) {
            let is_code = matches!(field, "type" | "right" | "condition" | "key")
                || field == "value" && kind != "pair_pattern";
            let binder = if is_code { None } else { Some(binder) };
            self.pending.push((child, self.scope.clone(), binder));
        }
    }

    fn declare_name(&mut self, node: Node<'t>, binder: Node<'t>) {
        let (name, line) = (self.text(node), line_of(node));
        let is_parameter = binder.kind().contains("parameter");
        let is_named =
            is_declaration(binder.kind()) && binder.child_by_field_name("name") == Some(node);
        let is_this = |it: &Symbol| {
            // A function's own variable may have the function's name.
            let last_line = if it.kind.is_callable() && !is_named { it.line } else { it.end_line };
            (it.line..=last_line).contains(&line) && it.name == name
        };
        if !is_parameter && self.found.usage.symbols.iter().any(is_this) {
            return;
        }
        // In Rust, `None` in a pattern is no new variable.
        let is_constant = name.starts_with(char::is_uppercase) && !self.syntax.hoists;
        if is_constant && binder.kind() == "match_arm" {
            return self.visit_later(node);
        }
        let Some(scope) = self.scope.clone() else {
            return self.note_field(name);
        };
        let value = ["value", "right"].iter().find_map(|it| binder.child_by_field_name(it));
        let follows =
            if !self.syntax.hoists && binder.kind() != "match_arm" { value } else { None };
        let bytes = follows.map_or(scope.start, |value| value.end_byte())..scope.end;
        let origin = self.origin(node, binder, value);
        self.found.locals.entry(name.to_owned()).or_default().push(Local { bytes, origin });
    }

    fn origin(
        &self,
        name: Node<'t>,
        binder: Node<'t>,
        value: Option<Node<'t>>,
    ) -> Option<Vec<String>> {
        // A part of a pattern has neither the type nor the value of the whole.
        let holder = name.parent()?;
        let is_whole = holder == binder
            || holder.kind() == "expression_list" && holder.named_child_count() == 1;
        let is_assigned = !binder.kind().starts_with("for_") && !binder.kind().ends_with("_clause");
        let typed = if binder.kind() == "variable_declarator" { binder.parent()? } else { binder };
        let ty = [binder, typed].iter().find_map(|it| it.child_by_field_name("type"));
        match ty.filter(|ty| self.text(*ty) != "var") {
            _ if !is_whole || !is_assigned => None,
            Some(ty) => Some([self.path(ty, 0), vec![self.syntax.typed.to_owned()]].concat()),
            None => Some(self.path(value?, 0)),
        }
    }

    /// `a`, `b`, `()`, `c` for `a.b().c`.
    pub(super) fn path(&self, node: Node<'t>, depth: usize) -> Vec<String> {
        let (syntax, kind, text) = (self.syntax, node.kind(), || self.text(node));
        let inner = |inner: Option<Node<'t>>| match inner {
            Some(inner) if depth < MAX_PATH => self.path(inner, depth + 1),
            _ => vec![UNKNOWN.to_owned()],
        };
        let then = |mut path: Vec<String>, step: &str| {
            path.push(step.to_owned());
            path
        };
        if let Some((_, owner, member)) = syntax.selectors.iter().find(|it| it.0 == kind) {
            let start = match node.child_by_field_name(owner) {
                Some(owner) if owner.kind() == "self" && kind.starts_with("scoped") => {
                    vec!["self".to_owned()]
                }
                Some(owner) => inner(Some(owner)),
                None => Vec::new(),
            };
            let path = then(start, self.field(node, member));
            // Java has one node for choosing a method and calling it.
            if depth > 0 && kind == "method_invocation" { then(path, CALL) } else { path }
        } else if let Some((_, callee)) = syntax.calls.iter().find(|it| it.0 == kind) {
            match inner(node.child_by_field_name(callee)) {
                // The call itself is bound, as a name for the module.
                path if path == ["require"] => vec![text().to_owned()],
                path => then(path, CALL),
            }
        } else if kind == "scoped_type_identifier" {
            // Java's has no fields.
            text().split('.').map(|step| step.trim().to_owned()).collect()
        } else if syntax.wrappers.contains(&kind) {
            inner(
                children(node)
                    .into_iter()
                    .find(|it| !matches!(it.kind(), "lifetime" | "mutable_specifier")),
            )
        } else if node.child_count() == 0 && syntax.receivers.contains(&text()) {
            vec![OWN_TYPE.to_owned()]
        } else if syntax.names.contains(&kind) {
            vec![text().to_owned()]
        } else {
            inner(None)
        }
    }

    pub(super) fn mention(&mut self, path: Vec<String>, name: Node<'_>, is_call: bool) {
        // Methods and variables have names of their own in Java, the one language that says so.
        let may_be_local = !is_call || path.len() > 1;
        self.found.positions.push(if may_be_local { Some(name.start_byte()) } else { None });
        self.found.usage.mentions.push(Mention { path, line: line_of(name), is_call });
    }

    pub(super) fn bind(
        &mut self,
        at: Node<'_>,
        name: &str,
        module: Option<&str>,
        path: &[&str],
        seen_from: Side,
    ) {
        self.found.usage.bindings.push(Binding {
            name: unquoted(name).to_owned(),
            module: module.map(|module| unquoted(module).to_owned()),
            path: path.iter().map(|&step| unquoted(step).to_owned()).collect(),
            seen_from,
            line: line_of(at),
        });
    }

    /// An import of `a.Type.member` also names `a.Type`.
    pub(super) fn mention_owner(&mut self, at: Node<'_>, path: &[&str]) {
        if path.last().is_some_and(|name| name.starts_with(char::is_uppercase)) {
            self.mention(path.iter().map(|&step| step.to_owned()).collect(), at, false);
        }
    }

    pub(super) fn note_inheritance(&mut self, node: Node<'_>) {
        self.found.usage.inheriting_lines.extend(line_of(node)..=node.end_position().row + 1);
    }

    pub(super) fn note_field(&mut self, name: &str) {
        self.found.usage.fields.insert(name.to_owned());
    }

    pub(super) fn text(&self, node: Node<'_>) -> &'a str {
        self.source
            .get(node.byte_range())
            .and_then(|it| str::from_utf8(it).ok())
            .unwrap_or_default()
    }

    pub(super) fn field(&self, node: Node<'_>, field: &str) -> &'a str {
        node.child_by_field_name(field).map_or("", |child| self.text(child))
    }
}

impl Found {
    fn without_locals(mut self) -> Usage {
        let local = |name: &str, at: usize| {
            let holding = self.locals.get(name)?.iter().filter(|it| it.bytes.contains(&at));
            holding.max_by_key(|it| it.bytes.start)
        };
        let mut positions = self.positions.iter();
        self.usage.mentions.retain_mut(|Mention { path, .. }| {
            let Some(&Some(at)) = positions.next() else { return true };
            let Some(variable) = local(&path[0], at) else { return true };
            let is_member = path.len() > 1;
            let origin = variable.origin.clone().filter(|origin| local(&origin[0], at).is_none());
            path.splice(..1, origin.unwrap_or_else(|| vec![UNKNOWN.to_owned()]));
            is_member
        });
        self.usage
    }
}

fn is_declaration(kind: &str) -> bool {
    let endings = ["_declaration", "_definition", "_item", "_signature", "_spec", "_alias"];
    endings.iter().any(|ending| kind.ends_with(ending))
}

/// The named children, each with the field that it fills.
fn fields(node: Node<'_>) -> Vec<(Node<'_>, &str)> {
    let (mut cursor, mut found) = (node.walk(), Vec::new());
    let mut has_next = cursor.goto_first_child();
    while has_next {
        if cursor.node().is_named() {
            found.push((cursor.node(), cursor.field_name().unwrap_or_default()));
        }
        has_next = cursor.goto_next_sibling();
    }
    found
}

fn line_of(node: Node<'_>) -> usize {
    node.start_position().row + 1
}

fn unquoted(text: &str) -> &str {
    text.trim_matches(['"', '\'', '`'])
}
