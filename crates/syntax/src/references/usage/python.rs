//! Python, where whatever a module imports can be imported from it.

use tree_sitter::Node;

use super::{CALL, EVERYTHING, Side, Syntax, Walk, children};

pub(super) static SYNTAX: Syntax = Syntax {
    names: &["identifier"],
    receivers: &["self", "cls"],
    selectors: &[("attribute", "object", "attribute")],
    calls: &[("call", "function")],
    wrappers: &["type", "parenthesized_expression"],
    scopes: &[
        "function_definition",
        "lambda",
        "list_comprehension",
        "set_comprehension",
        "dictionary_comprehension",
        "generator_expression",
    ],
    binders: &[
        ("assignment", "left"),
        ("for_statement", "left"),
        ("for_in_clause", "left"),
        ("named_expression", "name"),
        ("as_pattern", "alias"),
    ],
    patterns: &[
        "parameters",
        "lambda_parameters",
        "typed_parameter",
        "default_parameter",
        "typed_default_parameter",
    ],
    labels: &[("keyword_argument", "name")],
    hoists: true,
    typed: CALL,
    special,
};

fn special<'t>(walk: &mut Walk<'_, 't>, node: Node<'t>) -> bool {
    match node.kind() {
        "import_statement" | "import_from_statement" => {
            import(walk, node);
            return true;
        }
        "class_definition" if let Some(bases) = node.child_by_field_name("superclasses") => {
            walk.note_inheritance(bases);
        }
        "assignment" => {
            if let Some(left) = node.child_by_field_name("left") {
                walk.note_field(walk.field(left, "attribute"));
            }
        }
        _ => {}
    }
    false
}

fn import(walk: &mut Walk<'_, '_>, node: Node<'_>) {
    let from = node.child_by_field_name("module_name");
    let module = from.map(|from| walk.text(from));
    let side = if walk.is_in_function() { Side::Inside } else { Side::Both };
    for item in children(node).into_iter().filter(|item| Some(*item) != from) {
        let alias = item.child_by_field_name("alias").map(|alias| walk.text(alias));
        let name = if alias.is_some() { walk.field(item, "name") } else { walk.text(item) };
        match (module, alias) {
            (Some(_), _) if name == EVERYTHING => walk.bind(item, name, module, &[], side),
            (Some(_), _) => walk.bind(item, alias.unwrap_or(name), module, &[name], side),
            (None, Some(alias)) => walk.bind(item, alias, Some(name), &[], side),
            (None, None) => {
                let package = name.split('.').next().unwrap_or(name);
                walk.bind(item, package, Some(package), &[], side);
            }
        }
    }
}
