//! Rust.

use runecho_ir::{Kind, Visibility};
use tree_sitter::{Node, Range};

use super::Grammar;
use crate::outline::{Outline, child_of_kind};

pub(super) const RUST: Grammar = Grammar {
    tables: || tree_sitter_rust::LANGUAGE.into(),
    outline: |out, root| items(out, Some(root), Scope::Module),
    respell: None,
};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Scope {
    Module,
    InherentImpl,
    /// A trait or its implementation, whose members have no visibility of their own.
    Trait(Visibility),
}

fn items(out: &mut Outline<'_>, list: Option<Node<'_>>, scope: Scope) {
    // Attributes are siblings of the item that they stand before.
    let mut attributes = Vec::new();
    out.each(list, |out, node| match node.kind() {
        "attribute_item" => attributes.push(out.text(node).replace(' ', "")),
        "line_comment" | "block_comment" => {}
        _ => {
            let is_test = attributes.iter().any(|attribute| marks_test(attribute));
            let is_exported = attributes.iter().any(|text| text.starts_with("#[macro_export"));
            out.testing(is_test, |out| item(out, node, scope, is_exported));
            attributes.clear();
        }
    });
}

fn item(out: &mut Outline<'_>, node: Node<'_>, scope: Scope, is_exported_macro: bool) {
    let name = out.field(node, "name");
    let body = node.child_by_field_name("body");
    let visibility = match (scope, child_of_kind(node, "visibility_modifier")) {
        (Scope::Trait(visibility), _) => visibility,
        (_, Some(modifier)) if out.text(modifier) == "pub" => Visibility::Public,
        (_, Some(_)) => Visibility::Restricted,
        (_, None) => Visibility::public_if(is_exported_macro),
    };
    let mut declare = |kind| out.declare(node, name, kind, visibility);
    match node.kind() {
        "function_item" | "function_signature_item" => {
            declare(if scope == Scope::Module { Kind::Function } else { Kind::Method });
        }
        "struct_item" | "enum_item" | "union_item" | "type_item" | "associated_type" => {
            declare(Kind::Type);
        }
        "const_item" | "static_item" => declare(Kind::Constant),
        "macro_definition" => declare(Kind::Macro),
        "trait_item" => {
            declare(Kind::Interface);
            out.inside(name, |out| items(out, body, Scope::Trait(visibility)));
        }
        "impl_item" => {
            let of_trait =
                node.child_by_field_name("trait").map(|_| Scope::Trait(Visibility::Public));
            let scope = of_trait.unwrap_or(Scope::InherentImpl);
            out.inside(self_type(out, node), |out| items(out, body, scope));
        }
        "mod_item" => out.inside(name, |out| items(out, body, Scope::Module)),
        "foreign_mod_item" => items(out, body, Scope::Module),
        "extern_crate_declaration" => out.import(node, name),
        "use_declaration" => {
            if let Some(tree) = node.child_by_field_name("argument") {
                use_tree(out, tree, "", visibility);
            }
        }
        "macro_invocation" => macro_body(out, node, scope),
        "expression_statement" => out.each(node, |out, call| macro_body(out, call, scope)),
        "ERROR" => items(out, Some(node), scope),
        _ => {}
    }
}

/// Macros like `cfg_net! { pub struct A; }` pass their items on, but the grammar sees only tokens.
fn macro_body(out: &mut Outline<'_>, call: Node<'_>, scope: Scope) {
    let Some(body) = child_of_kind(call, "token_tree") else { return };
    let (Some(open), Some(close)) =
        (body.child(0), body.child(body.child_count().saturating_sub(1)))
    else {
        return;
    };
    if open == close || !starts_with_item(out, body) {
        return;
    }
    let tree = out.parse_part(Range {
        start_byte: open.end_byte(),
        start_point: open.end_position(),
        end_byte: close.start_byte(),
        end_point: close.start_position(),
    });
    items(out, tree.as_ref().map(|tree| tree.root_node()).filter(|root| !root.has_error()), scope);
}

/// Spares a second parse of the macros that hold tables or a language of their own.
fn starts_with_item(out: &Outline<'_>, body: Node<'_>) -> bool {
    const STARTS: &[&str] = &[
        "async",
        "const",
        "enum",
        "extern",
        "fn",
        "impl",
        "macro_rules",
        "mod",
        "pub",
        "static",
        "struct",
        "trait",
        "type",
        "union",
        "unsafe",
        "use",
    ];
    let mut cursor = body.walk();
    let tokens = body.children(&mut cursor).skip(1).filter(|token| !token.is_extra());
    let mut words = tokens.map(|token| out.text(token)).filter(|it| !it.starts_with(['#', '[']));
    // The other way to start is with another macro call.
    words.next().is_some_and(|first| STARTS.contains(&first)) || words.next() == Some("!")
}

/// Records each path of `use a::{b, c as d}` on its own.
fn use_tree(out: &mut Outline<'_>, tree: Node<'_>, prefix: &str, visibility: Visibility) {
    let join = |path: &str| match (prefix, path) {
        ("", path) | (path, "" | "self") => path.to_owned(),
        _ => format!("{prefix}::{path}"),
    };
    let (path, alias) = match tree.kind() {
        "line_comment" | "block_comment" => return,
        "use_list" => return out.each(tree, |out, tree| use_tree(out, tree, prefix, visibility)),
        "scoped_use_list" => {
            let prefix = join(out.field(tree, "path"));
            let list = tree.child_by_field_name("list");
            return out.each(list, |out, tree| use_tree(out, tree, &prefix, visibility));
        }
        "use_as_clause" => (join(out.field(tree, "path")), Some(out.field(tree, "alias"))),
        _ => (join(out.text(tree)), None),
    };
    out.import(tree, &path);
    let name =
        alias.or_else(|| path.rsplit("::").next()).filter(|name| !matches!(*name, "*" | "_"));
    if let Some(name) = name
        && visibility == Visibility::Public
    {
        out.reexport(name);
    }
}

/// `Stack` in `impl<T> Trait for &a::Stack<T>`. A type without a name stays as it is written.
fn self_type<'a>(out: &Outline<'a>, implementation: Node<'_>) -> &'a str {
    let mut ty = implementation;
    while let Some(inner) = ["type", "name", "trait"].iter().find_map(|f| ty.child_by_field_name(f))
    {
        ty = inner;
    }
    if ty == implementation { "" } else { out.text(ty) }
}

fn marks_test(attribute: &str) -> bool {
    let path = attribute.trim_start_matches("#[").split(['(', ']']).next().unwrap_or_default();
    path.rsplit([':', '_']).next().is_some_and(|last| matches!(last, "test" | "bench" | "rstest"))
        || path == "test_case"
        || ["#[cfg(test)", "#[cfg(all(test,"].iter().any(|cfg| attribute.starts_with(cfg))
}

#[cfg(test)]
mod tests {
    use crate::languages::sketch;

    #[test]
    fn declarations() {
        let source = "\
use std::io::{self, Read as R};
pub use a::{b::*, C};
pub(crate) const MAX: u8 = 1;
pub struct Stack<T>(T);
impl<T> Stack<T> { pub fn push() {} fn grow() {} }
impl<T> Drop for &a::Stack<T> { fn drop(&mut self) {} }
trait Store { fn get(&self); }
#[macro_export]
macro_rules! shout { () => {} }
#[a::maybe_tokio_test]
/// Docs.
async fn works() {}
#[cfg(test)]
mod tests { fn helper() {} }
fn after() {}
";
        insta::assert_snapshot!(sketch("lib.rs", source), @"
        1 Private Import std::io
        1 Private Import std::io::Read
        2 Private Import a::b::*
        2 Private Import a::C
        3 Restricted Constant MAX
        4 Public Type Stack
        5 Public Method Stack.push
        5 Private Method Stack.grow
        6 Public Method Stack.drop
        7 Private Interface Store
        7 Private Method Store.get
        9 Public Macro shout
        12 Private Function works (test)
        14 Private Function tests.helper (test)
        15 Private Function after
        exports C
        ");
    }

    #[test]
    fn items_inside_a_macro_call() {
        let source = "\
cfg_net! {
    /// Docs.
    #[derive(Debug)]
    pub struct Stream;
    cfg_unix! { fn raw() {} }
}
impl Stream { cfg_io! { pub fn read() {} } }
thread_local!(static DEPTH: u8 = 0);
bitflags! { struct Flags: u8 { const A = 1; } }
impl Read for [u8] { fn read() {} }
";
        insta::assert_snapshot!(sketch("lib.rs", source), @"
        4 Public Type Stream
        5 Private Function raw
        7 Public Method Stream.read
        10 Public Method [u8].read
        ");
    }
}
