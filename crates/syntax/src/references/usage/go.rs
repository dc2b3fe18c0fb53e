//! Go.

use tree_sitter::Node;

use super::{EVERYTHING, INSTANCE, Side, Syntax, Walk, children};

pub(super) static SYNTAX: Syntax = Syntax {
    names: &["identifier", "type_identifier", "package_identifier"],
    receivers: &[],
    selectors: &[
        ("selector_expression", "operand", "field"),
        ("qualified_type", "package", "name"),
    ],
    calls: &[("call_expression", "function"), ("composite_literal", "type")],
    wrappers: &[
        "pointer_type",
        "generic_type",
        "unary_expression",
        "parenthesized_expression",
        "expression_list",
    ],
    scopes: &[
        "function_declaration",
        "method_declaration",
        "func_literal",
        "function_type",
        "method_elem",
        "block",
        "if_statement",
        "for_statement",
        "expression_switch_statement",
        "type_switch_statement",
        "expression_case",
        "communication_case",
    ],
    binders: &[
        ("parameter_declaration", "name"),
        ("type_parameter_declaration", "name"),
        ("short_var_declaration", "left"),
        ("range_clause", "left"),
        ("receive_statement", "left"),
        ("type_switch_statement", "alias"),
    ],
    patterns: &["expression_list"],
    labels: &[],
    hoists: false,
    typed: INSTANCE,
    special,
};

fn special<'t>(walk: &mut Walk<'_, 't>, node: Node<'t>) -> bool {
    match node.kind() {
        "package_clause" => {
            walk.found.usage.package = children(node).iter().map(|it| walk.text(*it)).collect();
        }
        "import_spec" => {
            // Without a name, the import has the one in its package's clause.
            let name = Some(walk.field(node, "name")).filter(|it| *it != ".").unwrap_or(EVERYTHING);
            walk.bind(node, name, Some(walk.field(node, "path")), &[], Side::Inside);
        }
        "field_declaration" => {
            match walk.field(node, "name") {
                "" => walk.note_inheritance(node),
                name => walk.note_field(name),
            }
            walk.visit_later(node.child_by_field_name("type"));
        }
        "type_elem" => {
            walk.note_inheritance(node);
            return false;
        }
        "keyed_element" if names_field(node) => walk.visit_later(children(node).pop()),
        _ => return false,
    }
    true
}

/// Whether the key in `T{Key: value}` is a field, and not a constant that indexes a map or array.
fn names_field(element: Node<'_>) -> bool {
    let key = element.named_child(0).and_then(|key| key.named_child(0));
    let ty = || element.parent()?.parent()?.child_by_field_name("type");
    key.is_some_and(|key| key.kind() == "identifier")
        && !ty().is_some_and(|ty| ["map", "array", "slice"].iter().any(|it| ty.kind().contains(it)))
}
