//! JavaScript and TypeScript, with ES modules and CommonJS.

use tree_sitter::Node;

use super::{DEFAULT, EVERYTHING, INSTANCE, Side, Syntax, Walk, children};

pub(super) static SYNTAX: Syntax = Syntax {
    names: &["identifier", "type_identifier", "shorthand_property_identifier"],
    receivers: &["this"],
    selectors: &[
        ("member_expression", "object", "property"),
        ("nested_identifier", "object", "property"),
        ("nested_type_identifier", "module", "name"),
    ],
    calls: &[("call_expression", "function"), ("new_expression", "constructor")],
    wrappers: &[
        "type_annotation",
        "generic_type",
        "parenthesized_expression",
        "non_null_expression",
    ],
    scopes: &[
        "function_declaration",
        "generator_function_declaration",
        "function_expression",
        "generator_function",
        "arrow_function",
        "method_definition",
        "function_signature",
        "method_signature",
        "abstract_method_signature",
        "call_signature",
        "construct_signature",
        "function_type",
        "constructor_type",
        "index_signature",
        "statement_block",
        "catch_clause",
        "for_statement",
        "for_in_statement",
    ],
    binders: &[
        ("variable_declarator", "name"),
        ("arrow_function", "parameter"),
        ("catch_clause", "parameter"),
        ("for_in_statement", "left"),
        ("function_expression", "name"),
        ("class", "name"),
        ("type_parameter", "name"),
    ],
    patterns: &["formal_parameters", "required_parameter", "optional_parameter"],
    labels: &[
        ("internal_module", "name"),
        ("method_definition", "name"),
        ("required_parameter", "name"),
        ("optional_parameter", "name"),
    ],
    hoists: true,
    typed: INSTANCE,
    special,
};

fn special<'t>(walk: &mut Walk<'_, 't>, node: Node<'t>) -> bool {
    match node.kind() {
        "import_statement" => import(walk, node),
        "export_statement" => return export(walk, node),
        "variable_declarator" => return require(walk, node).is_some(),
        // Its opening tag has said it all.
        "jsx_closing_element" => {}
        "jsx_opening_element" | "jsx_self_closing_element" if is_html(walk.field(node, "name")) => {
            children(node).into_iter().skip(1).for_each(|attribute| walk.visit_later(attribute));
        }
        kind => {
            match kind {
                "assignment_expression" => _ = assignment(walk, node),
                "class_heritage" | "extends_type_clause" => walk.note_inheritance(node),
                "field_definition" => walk.note_field(walk.field(node, "property")),
                "public_field_definition" | "property_signature" => {
                    walk.note_field(walk.field(node, "name"));
                }
                "call_expression" if let Some(module) = loaded(walk, node) => {
                    walk.bind(node, walk.text(node), Some(module), &[], Side::Inside);
                }
                _ => {}
            }
            return false;
        }
    }
    true
}

fn is_html(tag: &str) -> bool {
    tag.starts_with(char::is_lowercase) && !tag.contains('.')
}

fn import(walk: &mut Walk<'_, '_>, statement: Node<'_>) {
    for clause in children(statement) {
        if clause.kind() == "import_require_clause" {
            let name = clause.named_child(0).map_or("", |name| walk.text(name));
            walk.bind(clause, name, Some(walk.field(clause, "source")), &[], Side::Inside);
        } else if clause.kind() == "import_clause" {
            let module = Some(walk.field(statement, "source"));
            for part in children(clause) {
                specifiers(walk, part, module, Side::Inside);
            }
        }
    }
}

/// Says whether nothing is left to walk.
fn export(walk: &mut Walk<'_, '_>, statement: Node<'_>) -> bool {
    let module = statement.child_by_field_name("source").map(|source| walk.text(source));
    let has = |kind| crate::outline::child_of_kind(statement, kind);
    if let Some(clause) = has("export_clause").or_else(|| has("namespace_export")) {
        specifiers(walk, clause, module, Side::Outside);
        return true;
    }
    if module.is_some() {
        walk.bind(statement, EVERYTHING, module, &[], Side::Outside);
    } else if has(DEFAULT).or_else(|| has("=")).is_some()
        && let Some(value) = children(statement).pop()
    {
        walk.found.usage.is_one_value |= has("=").is_some();
        export_as(walk, DEFAULT, value);
    }
    false
}

fn specifiers(walk: &mut Walk<'_, '_>, clause: Node<'_>, module: Option<&str>, side: Side) {
    if clause.kind() == "identifier" {
        return walk.bind(clause, walk.text(clause), module, &[DEFAULT], side);
    }
    for item in children(clause) {
        let name = walk.field(item, "name");
        match walk.field(item, "alias") {
            _ if name.is_empty() => walk.bind(item, walk.text(item), module, &[], side),
            "" => walk.bind(item, name, module, &[name], side),
            alias => walk.bind(item, alias, module, &[name], side),
        }
    }
}

/// `const a = require("m")`, `const a = require("m").b` and `const { a, b: c } = await import("m")`.
fn require(walk: &mut Walk<'_, '_>, declarator: Node<'_>) -> Option<()> {
    let value = declarator.child_by_field_name("value")?;
    let member = value.child_by_field_name("property").map(|it| walk.text(it));
    let call = if member.is_some() { value.child_by_field_name("object")? } else { value };
    let module = Some(loaded(walk, call)?);
    let pattern = declarator.child_by_field_name("name")?;
    if pattern.kind() == "identifier" {
        walk.bind(pattern, walk.text(pattern), module, member.as_slice(), Side::Inside);
    }
    for part in children(pattern) {
        let [name, key] = [["value", "left"], ["key", "left"]].map(|fields| {
            walk.text(fields.iter().find_map(|it| part.child_by_field_name(it)).unwrap_or(part))
        });
        walk.bind(part, name, module, &[member.as_slice(), &[key]].concat(), Side::Inside);
    }
    Some(())
}

/// The module that `node` loads, if it does.
fn loaded<'a>(walk: &Walk<'a, '_>, node: Node<'_>) -> Option<&'a str> {
    let call = if node.kind() == "await_expression" { node.named_child(0)? } else { node };
    let argument = call.child_by_field_name("arguments")?.named_child(0)?;
    let loads = matches!(walk.field(call, "function"), "require" | "import");
    (loads && argument.kind() == "string").then(|| walk.text(argument))
}

fn assignment(walk: &mut Walk<'_, '_>, node: Node<'_>) -> Option<()> {
    let (left, value) = (node.child_by_field_name("left")?, node.child_by_field_name("right")?);
    match (walk.field(left, "object"), walk.field(left, "property")) {
        ("module", "exports") => {
            walk.found.usage.is_one_value = true;
            export_as(walk, DEFAULT, value);
            if let Some(module) = loaded(walk, value) {
                walk.bind(value, EVERYTHING, Some(module), &[], Side::Outside);
            }
            for entry in children(Some(value).filter(|it| it.kind() == "object")) {
                let [key, value] =
                    ["key", "value"].map(|it| entry.child_by_field_name(it).unwrap_or(entry));
                export_as(walk, walk.text(key), value);
            }
        }
        ("exports" | "module.exports", name) => export_as(walk, name, value),
        ("this", name) => walk.note_field(name),
        _ => {}
    }
    Some(())
}

/// `value` is a name, a `require`, or a function or class that may have a name.
fn export_as(walk: &mut Walk<'_, '_>, name: &str, value: Node<'_>) {
    let own_name = value.child_by_field_name("name").unwrap_or(value);
    if let Some(module) = loaded(walk, value) {
        walk.bind(value, name, Some(module), &[], Side::Outside);
    } else if SYNTAX.names.contains(&own_name.kind()) {
        walk.bind(value, name, None, &[walk.text(own_name)], Side::Outside);
    }
}
