//! What expressions declare: `require`, `exports`, and methods assigned to an object or prototype.

use runecho_ir::{Kind, Visibility};
use tree_sitter::Node;

use super::{binding, default_export, property_name, unwrapped, value_kind};
use crate::outline::Outline;

/// Records what `expression` imports and assigns, and gives its value: `c` in `a = b = c`.
pub(super) fn evaluate<'tree>(out: &mut Outline<'_>, expression: Node<'tree>) -> Node<'tree> {
    let mut assignments = Vec::new();
    let mut value = unwrapped(expression);
    while value.kind() == "assignment_expression"
        && let Some(right) = value.child_by_field_name("right")
    {
        assignments.push(value);
        value = unwrapped(right);
    }
    if let Some((call, module)) = leading_require(out, value, &["object", "function"]) {
        out.import(call, module);
    }
    for node in assignments {
        assignment(out, node, value);
    }
    value
}

/// Whether `value` is `require("x")` or a part of it, so that a name for it is no declaration.
pub(super) fn is_imported(out: &Outline<'_>, value: Node<'_>) -> bool {
    leading_require(out, value, &["object"]).is_some()
}

/// The `require("x")` that `value` starts with, found by following the fields in `through`.
fn leading_require<'a, 'tree>(
    out: &Outline<'a>,
    value: Node<'tree>,
    through: &[&str],
) -> Option<(Node<'tree>, &'a str)> {
    let inner = |node: &Node<'tree>| through.iter().find_map(|it| node.child_by_field_name(it));
    let is_require = |node: &Node<'_>| out.field(*node, "function") == "require";
    let call = std::iter::successors(Some(value), inner).find(is_require)?;
    let module = call.child_by_field_name("arguments")?.named_child(0)?;
    (module.kind() == "string").then(|| (call, out.text(module)))
}

fn assignment(out: &mut Outline<'_>, node: Node<'_>, value: Node<'_>) {
    let target = out.field(node, "left");
    let is_plain_path = target.chars().all(|c| c.is_alphanumeric() || "._$".contains(c));
    if !is_plain_path {
        return;
    }
    let Some((owner, name)) = target.rsplit_once('.') else { return };
    match (owner, name) {
        ("module", "exports") if value.kind() == "object" => out.each(value, exported_property),
        ("module", "exports") => default_export(out, node, value),
        ("exports" | "module.exports", _) => {
            out.export_as(out.text(value), name);
            // Compilers announce each export with `exports.a = void 0`.
            let is_placeholder =
                value.kind() == "undefined" || out.field(value, "operator") == "void";
            if value.kind() != "identifier" && !is_placeholder && !is_imported(out, value) {
                binding(out, node.into(), name, value, Kind::Constant, Visibility::Public);
            }
        }
        _ if value_kind(value) == Some(Kind::Function) => {
            out.inside(owner.trim_end_matches(".prototype"), |out| {
                out.declare(node, name, Kind::Method, Visibility::Public);
            });
        }
        _ => {}
    }
}

/// One entry of `module.exports = { … }`.
fn exported_property(out: &mut Outline<'_>, property: Node<'_>) {
    let name = property_name(out, property);
    if property.kind() == "method_definition" {
        out.declare(property, name, Kind::Function, Visibility::Public);
    } else if property.kind() == "shorthand_property_identifier" {
        out.export_as(out.text(property), out.text(property));
    } else if let Some(value) = property.child_by_field_name("value").map(unwrapped) {
        out.export_as(out.text(value), name);
        if let Some(kind) = value_kind(value) {
            binding(out, property.into(), name, value, kind, Visibility::Public);
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::languages::sketch;

    #[test]
    fn commonjs_and_jsx() {
        let source = r#"const { join } = require("path");
function Cart() { return <p/> }
function hidden() {}
Cart.prototype.total = function () {};
exports.make = () => new Cart();
module.exports = { Cart, reset() {}, "a-b": () => {} };
"#;
        insta::assert_snapshot!(sketch("cart.cjs", source), @r#"
        1 Private Import path
        2 Public Function Cart
        3 Private Function hidden
        4 Public Method Cart.total
        5 Public Function make
        6 Public Function reset
        6 Public Function a-b
        exports make
        exports Cart
        exports a-b
        "#);
    }

    #[test]
    fn chains() {
        let source = r#"const debug = require("debug")("app"), c = require("a").b.c;
exports.a = exports.b = void 0;
res.set = res.header = function () {};
var app = module.exports = function () {};
table[key].run = () => {};
"#;
        insta::assert_snapshot!(sketch("app.js", source), @"
        1 Private Import debug
        1 Private Constant debug
        1 Private Import a
        3 Public Method res.set
        3 Public Method res.header
        4 Public Function default
        4 Private Function app
        exports a
        exports b
        ");
    }
}
