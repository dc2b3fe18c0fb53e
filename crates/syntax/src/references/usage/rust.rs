//! Rust, where a `use` is a path like any other, and a macro's arguments are only tokens.

use runecho_ir::outside_inline_modules;
use tree_sitter::{Node, Range};

use super::{CALL, EVERYTHING, OWN_TYPE, Side, Syntax, UNKNOWN, Walk, children};

pub(super) static SYNTAX: Syntax = Syntax {
    names: &["identifier", "type_identifier", "crate", "super"],
    receivers: &["self"],
    selectors: &[
        ("scoped_identifier", "path", "name"),
        ("scoped_type_identifier", "path", "name"),
        ("field_expression", "value", "field"),
    ],
    calls: &[("call_expression", "function"), ("struct_expression", "name")],
    wrappers: &[
        "generic_type",
        "generic_function",
        "generic_type_with_turbofish",
        "reference_type",
        "reference_expression",
        "dynamic_type",
        "parenthesized_expression",
    ],
    scopes: &[
        "function_item",
        "function_signature_item",
        "closure_expression",
        "block",
        "match_arm",
        "if_expression",
        "while_expression",
        "for_expression",
    ],
    binders: &[
        ("let_declaration", "pattern"),
        ("let_condition", "pattern"),
        ("parameter", "pattern"),
        ("for_expression", "pattern"),
        ("match_arm", "pattern"),
    ],
    patterns: &["closure_parameters"],
    labels: &[
        ("enum_variant", "name"),
        ("associated_type", "name"),
        ("type_binding", "name"),
        ("type_parameter", "name"),
    ],
    hoists: false,
    typed: CALL,
    special,
};

/// The words after which a name is declared or is a macro's own variable.
const INTRODUCERS: &[&str] =
    &["fn", "struct", "enum", "trait", "type", "const", "static", "let", "ref", "mod", "$", "'"];

fn special<'t>(walk: &mut Walk<'_, 't>, node: Node<'t>) -> bool {
    match node.kind() {
        "use_declaration" => use_declaration(walk, node),
        "attribute_item"
        | "inner_attribute_item"
        | "lifetime"
        | "label"
        | "visibility_modifier" => {}
        "token_tree" | "token_repetition" => tokens(walk, node),
        // A field may share its name with a method, and is no symbol.
        "field_expression" if !is_called(node) => {
            walk.visit_later(node.child_by_field_name("value"));
        }
        "macro_invocation" if !walk.is_in_function() => {
            if !children(node).pop().is_some_and(|body| items_in(walk, body)) {
                return false;
            }
            walk.visit_later(node.child_by_field_name("macro"));
        }
        "scoped_identifier" | "scoped_type_identifier" if walk.text(node).starts_with("super") => {
            walk.mention(from_top_of_file(node, walk.path(node, 0)), node, false);
            walk.visit_later(node.child_by_field_name("path"));
        }
        _ => return false,
    }
    true
}

fn is_called(node: Node<'_>) -> bool {
    node.next_sibling().is_some_and(|next| matches!(next.kind(), "arguments" | "::"))
}

/// Returns `path` as seen from the top of the file. Inside an inline module, `super` is still this file.
fn from_top_of_file(node: Node<'_>, path: Vec<String>) -> Vec<String> {
    if path.first().is_none_or(|first| first != "super") {
        return path;
    }
    let modules =
        std::iter::successors(Some(node), Node::parent).filter(|it| it.kind() == "mod_item");
    outside_inline_modules(&path.join("::"), modules.count())
        .split("::")
        .map(str::to_owned)
        .collect()
}

fn use_declaration(walk: &mut Walk<'_, '_>, declaration: Node<'_>) {
    let side = if walk.is_in_function() { Side::Inside } else { Side::Both };
    let mut pending =
        Vec::from_iter(declaration.child_by_field_name("argument").map(|it| (it, String::new())));
    while let Some((tree, prefix)) = pending.pop() {
        let own =
            if tree.kind() == "use_as_clause" { walk.field(tree, "path") } else { walk.text(tree) };
        match tree.kind() {
            "use_list" => pending.extend(children(tree).into_iter().map(|it| (it, prefix.clone()))),
            "scoped_use_list" => {
                let prefix = format!("{prefix}{}::", walk.field(tree, "path"));
                pending.extend(tree.child_by_field_name("list").map(|list| (list, prefix)));
            }
            _ => {
                let whole = format!("{prefix}{own}");
                let steps = whole.trim_end_matches("::self").split("::").map(str::trim);
                let steps = steps.filter(|step| !step.is_empty()).map(str::to_owned).collect();
                let steps = from_top_of_file(tree, steps);
                let mut path: Vec<_> = steps.iter().map(String::as_str).collect();
                let alias = tree.child_by_field_name("alias").map(|alias| walk.text(alias));
                let Some(name) = alias.or(path.last().copied()) else { continue };
                walk.mention_owner(tree, &path[..path.len().saturating_sub(1)]);
                path.pop_if(|last| *last == EVERYTHING);
                walk.bind(tree, name, None, &path, side);
            }
        }
    }
}

/// Walks the body of a macro like `cfg_net! { … }` as code, if it is.
fn items_in(walk: &mut Walk<'_, '_>, body: Node<'_>) -> bool {
    let ends = body.child(0).zip(body.child(body.child_count().saturating_sub(1)));
    let Some((open, close)) = ends.filter(|(open, close)| open.end_byte() < close.start_byte())
    else {
        return false;
    };
    walk.embedded(Range {
        start_byte: open.end_byte(),
        start_point: open.end_position(),
        end_byte: close.start_byte(),
        end_point: close.start_position(),
    })
}

/// Puts paths together again from a macro's tokens.
fn tokens<'t>(walk: &mut Walk<'_, 't>, tree: Node<'t>) {
    let tokens: Vec<_> = tree.children(&mut tree.walk()).collect();
    let texts: Vec<_> = tokens.iter().map(|token| walk.text(*token)).collect();
    let mut path = Vec::new();
    for (at, (&token, &text)) in tokens.iter().zip(&texts).enumerate() {
        let before = at.checked_sub(1).map_or("", |at| texts[at]);
        let after = texts.get(at + 1).copied().unwrap_or_default();
        if matches!(text, "::" | ".") {
            continue;
        }
        let is_name = SYNTAX.names.contains(&token.kind()) || matches!(text, "self" | "$crate");
        if !is_name || !matches!(before, "::" | ".") {
            path.clear();
        } else if path.is_empty() {
            path.push(UNKNOWN.to_owned());
        }
        if !is_name {
            walk.visit_later(Some(token).filter(|it| it.kind().starts_with("token_")));
            continue;
        }
        path.push(
            if text == "self" && after != "::" { OWN_TYPE } else { text.trim_start_matches('$') }
                .to_owned(),
        );
        let is_field =
            before == "." && !after.starts_with(['(', ':']) || matches!(after, ":" | "=");
        if INTRODUCERS.contains(&before) && !walk.is_in_function() {
            walk.found.usage.made_by_macros.insert(text.to_owned());
        } else if !is_field && !INTRODUCERS.contains(&before) {
            walk.mention(from_top_of_file(token, path.clone()), token, false);
        }
    }
}
