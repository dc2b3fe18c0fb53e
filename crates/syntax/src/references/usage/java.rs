//! Java.

use tree_sitter::Node;

use super::{EVERYTHING, INSTANCE, Side, Syntax, Walk, children};

pub(super) static SYNTAX: Syntax = Syntax {
    names: &["identifier", "type_identifier"],
    receivers: &["this"],
    selectors: &[
        ("field_access", "object", "field"),
        ("method_invocation", "object", "name"),
        ("scoped_identifier", "scope", "name"),
    ],
    calls: &[("object_creation_expression", "type")],
    wrappers: &["generic_type", "parenthesized_expression", "cast_expression"],
    scopes: &[
        "class_body",
        "enum_body",
        "record_declaration",
        "method_declaration",
        "constructor_declaration",
        "lambda_expression",
        "block",
        "catch_clause",
        "for_statement",
        "enhanced_for_statement",
        "try_with_resources_statement",
    ],
    binders: &[
        ("variable_declarator", "name"),
        ("formal_parameter", "name"),
        ("catch_formal_parameter", "name"),
        ("enhanced_for_statement", "name"),
        ("instanceof_expression", "name"),
        ("lambda_expression", "parameters"),
        ("resource", "name"),
    ],
    patterns: &["inferred_parameters"],
    labels: &[
        ("element_value_pair", "key"),
        ("enum_constant", "name"),
        ("method_declaration", "name"),
        ("constructor_declaration", "name"),
    ],
    hoists: false,
    typed: INSTANCE,
    special,
};

fn special<'t>(walk: &mut Walk<'_, 't>, node: Node<'t>) -> bool {
    let dotted_name = |walk: &Walk<'_, 't>| {
        let name = children(node).into_iter().find(|it| it.kind().ends_with("identifier"));
        name.map(|name| walk.text(name).to_owned()).unwrap_or_default()
    };
    match node.kind() {
        "package_declaration" => walk.found.usage.package = dotted_name(walk),
        "import_declaration" => {
            let name = dotted_name(walk);
            let steps: Vec<_> = name.split('.').collect();
            let is_glob = children(node).iter().any(|it| it.kind() == "asterisk");
            let name = if is_glob { EVERYTHING } else { steps[steps.len() - 1] };
            walk.mention_owner(node, &steps[..steps.len() - usize::from(!is_glob)]);
            walk.bind(node, name, Some(steps[0]), &steps[1..], Side::Inside);
        }
        "method_invocation" => {
            walk.mention(
                walk.path(node, 0),
                node.child_by_field_name("name").unwrap_or(node),
                true,
            );
            for field in ["object", "type_arguments", "arguments"] {
                walk.visit_later(node.child_by_field_name(field));
            }
        }
        "method_reference" => {
            let parts = children(node);
            if let [owner, .., name] = parts[..] {
                let path = [walk.path(owner, 1), vec![walk.text(name).to_owned()]].concat();
                walk.mention(path, name, true);
            }
            walk.visit_later(parts.first().copied());
        }
        "scoped_type_identifier" => {
            walk.mention(walk.path(node, 0), node, false);
            walk.visit_later(node.named_child(0));
        }
        "superclass" | "super_interfaces" | "extends_interfaces" => {
            walk.note_inheritance(node);
            return false;
        }
        _ => return false,
    }
    true
}
