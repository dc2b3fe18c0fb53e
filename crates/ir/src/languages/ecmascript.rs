//! JavaScript and TypeScript, whose grammars share their node names.

use tree_sitter::Node;

use super::Language;
use crate::entry::{Kind, Visibility};
use crate::outline::{Outline, child_of_kind};

pub(super) const JAVASCRIPT: Language = Language {
    name: "javascript",
    extensions: &["js", "jsx", "mjs", "cjs", "gs"],
    grammar: || tree_sitter_javascript::LANGUAGE.into(),
    outline: module,
};

pub(super) const TYPESCRIPT: Language = Language {
    name: "typescript",
    extensions: &["ts", "mts", "cts"],
    grammar: || tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into(),
    outline: module,
};

pub(super) const TSX: Language = Language {
    name: "typescript",
    extensions: &["tsx"],
    grammar: || tree_sitter_typescript::LANGUAGE_TSX.into(),
    outline: module,
};

fn module(out: &mut Outline<'_>, root: Node<'_>) {
    out.each(root, |out, node| statement(out, node, Visibility::Private));
    // An export list may come before the declarations that it names.
    out.each(root, exported_names);
}

fn statement(out: &mut Outline<'_>, node: Node<'_>, visibility: Visibility) {
    let name = out.field(node, "name");
    let descend = |out: &mut Outline<'_>, node: Option<Node<'_>>, visibility| {
        out.each(node, |out, child| statement(out, child, visibility));
    };
    match node.kind() {
        "import_statement" => {
            let holder = child_of_kind(node, "import_require_clause").unwrap_or(node);
            out.import(node, out.field(holder, "source"));
        }
        "export_statement" => {
            out.import(node, out.field(node, "source"));
            match node.child_by_field_name("value") {
                Some(value) if value_kind(value).is_some() => {
                    let name = Some(out.field(value, "name")).filter(|name| !name.is_empty());
                    binding(
                        out,
                        node,
                        name.unwrap_or("default"),
                        value,
                        Kind::Constant,
                        Visibility::Public,
                    );
                }
                _ => descend(out, Some(node), Visibility::Public),
            }
        }
        "function_declaration" | "generator_function_declaration" | "function_signature" => {
            let is_test = out.is_test_file && name.starts_with("test");
            out.testing(is_test, |out| out.declare(node, name, Kind::Function, visibility));
        }
        "class_declaration" | "abstract_class_declaration" => {
            out.declare(node, name, Kind::Class, visibility);
            members(out, name, node);
        }
        "interface_declaration" => {
            out.declare(node, name, Kind::Interface, visibility);
            members(out, name, node);
        }
        "type_alias_declaration" | "enum_declaration" => {
            out.declare(node, name, Kind::Type, visibility);
        }
        "lexical_declaration" | "variable_declaration" => {
            let kind =
                if out.field(node, "kind") == "const" { Kind::Constant } else { Kind::Variable };
            out.each(node, |out, declarator| variable(out, declarator, kind, visibility));
        }
        "internal_module" | "module" => out.inside(name.trim_matches(['"', '\'']), |out| {
            descend(out, node.child_by_field_name("body"), Visibility::Private);
        }),
        "assignment_expression" => assignment(out, node),
        "call_expression" => _ = require(out, node),
        "ambient_declaration" | "expression_statement" | "statement_block" | "ERROR" => {
            descend(out, Some(node), visibility);
        }
        _ => {}
    }
}

fn variable(out: &mut Outline<'_>, declarator: Node<'_>, kind: Kind, visibility: Visibility) {
    let Some(pattern) = declarator.child_by_field_name("name") else { return };
    match declarator.child_by_field_name("value") {
        Some(value) if require(out, value) => {}
        Some(value) if pattern.kind() == "identifier" => {
            binding(out, declarator, out.text(pattern), value, kind, visibility);
        }
        _ => bound_names(out, pattern, &mut |out, name| {
            out.declare(declarator, name, kind, visibility);
        }),
    }
}

/// Calls `found` with each name that a destructuring pattern binds.
fn bound_names<'a>(
    out: &mut Outline<'a>,
    pattern: Node<'_>,
    found: &mut dyn FnMut(&mut Outline<'a>, &str),
) {
    if matches!(pattern.kind(), "identifier" | "shorthand_property_identifier_pattern") {
        let name = out.text(pattern);
        return found(out, name);
    }
    let not_bound = ["key", "right"].map(|field| pattern.child_by_field_name(field));
    out.each(pattern, |out, child| {
        if !not_bound.contains(&Some(child)) {
            bound_names(out, child, found);
        }
    });
}

/// Declares `name` as whatever `value` is: a function, a class, or else `plain`.
fn binding<'a>(
    out: &mut Outline<'a>,
    node: Node<'_>,
    name: &'a str,
    value: Node<'_>,
    plain: Kind,
    visibility: Visibility,
) {
    let kind = value_kind(value).unwrap_or(plain);
    out.declare(node, name, kind, visibility);
    if kind == Kind::Class {
        members(out, name, value);
    }
}

fn value_kind(value: Node<'_>) -> Option<Kind> {
    match value.kind() {
        "arrow_function" | "function_expression" | "generator_function" => Some(Kind::Function),
        "class" => Some(Kind::Class),
        _ => None,
    }
}

fn members<'a>(out: &mut Outline<'a>, owner: &'a str, node: Node<'_>) {
    out.inside(owner, |out| out.each(node.child_by_field_name("body"), member));
}

fn member(out: &mut Outline<'_>, node: Node<'_>) {
    let is_method = match node.kind() {
        "method_definition" | "method_signature" | "abstract_method_signature" => true,
        "field_definition" | "public_field_definition" => {
            node.child_by_field_name("value").and_then(value_kind) == Some(Kind::Function)
        }
        _ => false,
    };
    let name = node.child_by_field_name("name").or_else(|| node.child_by_field_name("property"));
    let Some(name) = name.filter(|name| is_method && name.kind() != "computed_property_name")
    else {
        return;
    };
    let name = out.text(name).trim_matches(['"', '\'']);
    let visibility = match child_of_kind(node, "accessibility_modifier").map(|word| out.text(word))
    {
        Some("protected") => Visibility::Restricted,
        modifier => Visibility::public_if(modifier != Some("private") && !name.starts_with('#')),
    };
    out.declare(node, name, Kind::Method, visibility);
}

/// Records `require("x")` or `require("x").y` as an import, and says whether it was one.
fn require(out: &mut Outline<'_>, value: Node<'_>) -> bool {
    let call = value.child_by_field_name("object").unwrap_or(value);
    let argument = call.child_by_field_name("arguments").and_then(|list| list.named_child(0));
    let module =
        argument.filter(|it| it.kind() == "string" && out.field(call, "function") == "require");
    module.inspect(|&module| out.import(call, out.text(module))).is_some()
}

/// The assignments that declare something: CommonJS exports, and methods on an object or prototype.
fn assignment(out: &mut Outline<'_>, node: Node<'_>) {
    let Some(value) = node.child_by_field_name("right") else { return };
    let Some((owner, name)) = out.field(node, "left").rsplit_once('.') else { return };
    let is_alias = value.kind() == "identifier";
    match (owner, name) {
        ("module", "exports") if value.kind() == "object" => out.each(value, |out, property| {
            if property.kind() == "method_definition" {
                out.declare(
                    property,
                    out.field(property, "name"),
                    Kind::Function,
                    Visibility::Public,
                );
            } else if let Some(value) = property.child_by_field_name("value")
                && value_kind(value).is_some()
            {
                let name = out.field(property, "key");
                binding(out, property, name, value, Kind::Constant, Visibility::Public);
            }
        }),
        ("module", "exports") if !require(out, value) && value_kind(value).is_some() => {
            binding(out, node, out.field(value, "name"), value, Kind::Constant, Visibility::Public);
        }
        ("exports" | "module.exports", _) if !require(out, value) && !is_alias => {
            binding(out, node, name, value, Kind::Constant, Visibility::Public);
        }
        _ if value_kind(value) == Some(Kind::Function) => {
            out.inside(owner.trim_end_matches(".prototype"), |out| {
                out.declare(node, name, Kind::Method, Visibility::Public);
            });
        }
        _ => {}
    }
}

/// Handles the exports that name something instead of declaring it.
fn exported_names(out: &mut Outline<'_>, node: Node<'_>) {
    match node.kind() {
        "export_statement" | "export_clause" | "expression_statement" | "namespace_export" => {
            out.each(node, |out, child| match (child.kind(), node.kind()) {
                ("identifier", "export_statement") => out.publish(out.text(child)),
                ("identifier", "namespace_export") => out.reexport(out.text(child)),
                _ => exported_names(out, child),
            });
        }
        "export_specifier" => {
            let name =
                node.child_by_field_name("alias").or_else(|| node.child_by_field_name("name"));
            export_as(out, out.field(node, "name"), name.map_or("", |name| out.text(name)));
        }
        "assignment_expression" => {
            let Some(value) = node.child_by_field_name("right") else { return };
            match out.field(node, "left").rsplit_once('.') {
                Some(("module", "exports")) if value.kind() == "object" => {
                    out.each(value, exported_names);
                }
                Some(("module", "exports")) => out.publish(out.text(value)),
                Some(("exports" | "module.exports", name)) => export_as(out, out.text(value), name),
                _ => {}
            }
        }
        "shorthand_property_identifier" => export_as(out, out.text(node), out.text(node)),
        "pair" => export_as(out, out.field(node, "value"), out.field(node, "key")),
        _ => {}
    }
}

fn export_as(out: &mut Outline<'_>, local: &str, name: &str) {
    out.publish(local);
    out.reexport(name.trim_matches(['"', '\'']));
}

#[cfg(test)]
mod tests {
    use crate::languages::sketch;

    #[test]
    fn typescript() {
        let source = r#"import type { A } from "./a";
export { late as early };
export * as all from './b';
export const load = async () => {}, MAX = 3;
export const { x, y: [z = MAX] } = point;
let count;
function late() {}
export default abstract class View<T> {
  constructor() {}
  protected abstract draw(): void;
  private onClick = () => {};
  #hide() {}
  size = 1;
}
export interface Store { get(): number }
type Id = string;
export declare function native(): void;
namespace Util { export enum Mode { On } }
"#;
        insta::assert_snapshot!(sketch("view.ts", source), @"
        1 Private Import ./a
        3 Private Import ./b
        4 Public Function load
        4 Public Constant MAX
        5 Public Constant x
        5 Public Constant z
        6 Private Variable count
        7 Public Function late
        8 Public Class View
        9 Public Method View.constructor
        10 Restricted Method View.draw
        11 Private Method View.onClick
        12 Private Method View.#hide
        15 Public Interface Store
        15 Public Method Store.get
        16 Private Type Id
        17 Public Function native
        18 Public Type Util.Mode
        exports early
        exports all
        ");
    }

    #[test]
    fn commonjs_and_jsx() {
        let source = r#"const { join } = require("path");
function Cart() { return <p/> }
function hidden() {}
Cart.prototype.total = function () {};
exports.make = () => new Cart();
module.exports = { Cart, reset() {} };
"#;
        insta::assert_snapshot!(sketch("cart.cjs", source), @"
        1 Private Import path
        2 Public Function Cart
        3 Private Function hidden
        4 Public Method Cart.total
        5 Public Function make
        6 Public Function reset
        exports make
        exports Cart
        ");
    }
}
