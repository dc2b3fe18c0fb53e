//! Outlines a tree by asking a query about one declaration at a time.
//!
//! The walk enters only the nodes that the query captures as holding members. So it never sees a
//! function's body, which a query over the whole tree would spend most of its time in.

use runecho_ir::{Kind, Visibility};
use tree_sitter::Node;

use super::captures::{Facts, Matcher, Name, Patterns};
use crate::languages::Reader;
use crate::outline::{Outline, Span};

/// The most wrappers that are followed in a row, and the most levels that one qualified name has.
const MAX_LEVELS: usize = 16;

pub(super) fn outline(out: &mut Outline<'_>, patterns: &Patterns, reader: &Reader, root: Node<'_>) {
    let mut walk = Walk { matcher: Matcher::new(patterns, reader) };
    let facts = walk.matcher.facts(out, root);
    let unmarked = facts.members.first().and_then(|(_, unmarked)| *unmarked);
    let scope = Scope { is_type: false, unmarked: unmarked.unwrap_or(Visibility::Public) };
    walk.members(out, root, scope);
}

struct Walk<'a> {
    matcher: Matcher<'a>,
}

/// What a declaration takes from the one around it.
#[derive(Clone, Copy)]
struct Scope {
    /// Whether functions are methods here.
    is_type: bool,
    /// The visibility of a declaration that has no mark.
    unmarked: Visibility,
}

/// A name with its wrappers taken off.
struct Declared<'a> {
    /// The `A` and `B` of `A::B::name`.
    qualifiers: Vec<&'a str>,
    name: &'a str,
    kind: Kind,
}

impl Walk<'_> {
    /// Reads the declarations that are children of `list`.
    fn members(&mut self, out: &mut Outline<'_>, list: Node<'_>, mut scope: Scope) {
        // This is the namespace of `namespace A;`, which holds for the rest of the list.
        let mut namespace = Vec::new();
        out.each(list, |out, node| {
            if node.is_error() {
                return out.inside_all(&namespace, |out| self.members(out, node, scope));
            }
            let facts = self.matcher.facts(out, node);
            if facts.is_section {
                scope.unmarked = facts.visibility.unwrap_or(scope.unmarked);
            } else if facts.namespace.is_some() && facts.members.is_empty() {
                namespace = levels(out, facts.namespace);
            } else {
                out.inside_all(&namespace, |out| self.declaration(out, node, &facts, scope, 0));
            }
        });
    }

    /// Reads one declaration. `whole` is its node, or else the outermost of its `wrappers`.
    fn declaration(
        &mut self,
        out: &mut Outline<'_>,
        whole: Node<'_>,
        facts: &Facts<'_>,
        mut scope: Scope,
        wrappers: usize,
    ) {
        if facts.is_file_private && !scope.is_type {
            scope.unmarked = Visibility::Private;
        }
        scope.unmarked = facts.visibility.unwrap_or(scope.unmarked);
        if let Some(node) = facts.wrapped
            && wrappers < MAX_LEVELS
        {
            let wrapped = self.matcher.facts(out, node);
            self.declaration(out, whole, &wrapped, scope, wrappers + 1);
        }
        scope.is_type |= facts.parent.is_some();
        let parents = [levels(out, facts.namespace), levels(out, facts.parent)].concat();
        out.testing(facts.is_test, |out| {
            out.inside_all(&parents, |out| {
                let owner = self.declare_names(out, whole, facts, scope);
                let is_type = scope.is_type || !owner.is_empty();
                out.inside_all(&owner, |out| {
                    for &(list, unmarked) in &facts.members {
                        let unmarked = unmarked.unwrap_or(scope.unmarked);
                        self.members(out, list, Scope { is_type, unmarked });
                    }
                });
            });
        });
    }

    /// Records each name of a declaration. Returns the levels of the first, which owns the members.
    fn declare_names<'a>(
        &mut self,
        out: &mut Outline<'a>,
        whole: Node<'_>,
        facts: &Facts<'_>,
        scope: Scope,
    ) -> Vec<&'a str> {
        let mut owner = Vec::new();
        let Some(kind) = facts.kind else { return owner };
        for (position, name) in facts.names.iter().enumerate() {
            // Were each of many names to span them all, hashing would take quadratic time.
            let span = if position == 0 { whole.into() } else { name.span() };
            let Declared { qualifiers, name: text, kind } = self.unwrap(out, name, kind);
            let (kind, visibility) = match kind {
                Kind::Import => (kind, Visibility::Private),
                Kind::Function if scope.is_type || !qualifiers.is_empty() => {
                    (Kind::Method, scope.unmarked)
                }
                _ => (kind, scope.unmarked),
            };
            let spelling = text.split_whitespace().collect::<Vec<_>>().join(" ") + name.suffix;
            out.inside_all(&qualifiers, |out| out.declare(span, &spelling, kind, visibility));
            if position == 0 {
                owner = qualifiers;
                owner.push(text);
            }
        }
        owner
    }

    /// Follows `@inner` from a name's node to the name itself, as from `*A::make()` to `make`.
    fn unwrap<'a>(&mut self, out: &Outline<'a>, name: &Name<'_>, mut kind: Kind) -> Declared<'a> {
        let mut qualifiers = Vec::new();
        let mut name = *name;
        for _ in 0..MAX_LEVELS {
            if name.first != name.last || name.first.child_count() == 0 || kind == Kind::Import {
                break;
            }
            let facts = self.matcher.facts(out, name.first);
            let Some(inner) = facts.inner else { break };
            qualifiers.extend(levels(out, facts.parent));
            // The wrapper nearest to the name decides: `*f()` is a function, and `(*f)()` is none.
            if !kind.is_type() {
                kind = facts.kind.unwrap_or(kind);
            }
            name = inner;
        }
        let Span(range) = name.span();
        let text = str::from_utf8(out.bytes(range)).unwrap_or_default();
        Declared { qualifiers, name: unquoted(text, kind), kind }
    }
}

/// Returns the names in `a::b`, `a.b` or `a\b`, without type arguments.
fn levels<'a>(out: &Outline<'a>, qualified: Option<Node<'_>>) -> Vec<&'a str> {
    let Some(qualified) = qualified else { return Vec::new() };
    let text = out.text(qualified);
    let path = text.split_once('<').map_or(text, |(path, _)| path).trim_end_matches('?');
    let names = path.split([':', '.', '\\']).map(str::trim).filter(|name| !name.is_empty());
    names.take(MAX_LEVELS).collect()
}

/// Returns a name without its quotes, the brackets of `<stdio.h>`, or the colon of Ruby's `:name`.
fn unquoted(name: &str, kind: Kind) -> &str {
    let name = name.trim_start_matches(':').trim_matches(['"', '\'', '`']);
    if kind == Kind::Import { name.trim_matches(['<', '>']) } else { name }
}
