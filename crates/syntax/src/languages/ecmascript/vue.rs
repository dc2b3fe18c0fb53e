//! The scripts of a Vue component, whose default export may hold the component's methods.

use runecho_ir::{Kind, Visibility};
use tree_sitter::Node;

use super::{JAVASCRIPT, TSX, TYPESCRIPT, module, property_name, unwrapped, value_kind};
use crate::languages::Grammar;
use crate::outline::Outline;

pub(in crate::languages) const VUE_JAVASCRIPT: Grammar = Grammar { outline: script, ..JAVASCRIPT };
pub(in crate::languages) const VUE_TYPESCRIPT: Grammar = Grammar { outline: script, ..TYPESCRIPT };
pub(in crate::languages) const VUE_TSX: Grammar = Grammar { outline: script, ..TSX };

/// The options that are objects of functions.
const GROUPS: &[&str] = &["computed", "methods", "watch"];

fn script(out: &mut Outline<'_>, root: Node<'_>) {
    module(out, root);
    out.each(root, |out, statement| {
        if let Some(options) = exported_options(statement) {
            out.inside("default", |out| methods(out, options));
        }
    });
}

/// Returns the object of `export default { … }` or `export default defineComponent({ … })`.
fn exported_options(statement: Node<'_>) -> Option<Node<'_>> {
    if statement.kind() != "export_statement" {
        return None;
    }
    let mut value = unwrapped(statement.child_by_field_name("value")?);
    if value.kind() == "call_expression" {
        value = value.child_by_field_name("arguments")?.named_child(0)?;
    }
    if value.kind() == "object" { Some(value) } else { None }
}

fn methods(out: &mut Outline<'_>, object: Node<'_>) {
    out.each(object, |out, property| {
        let name = property_name(out, property);
        let value = property.child_by_field_name("value").map(unwrapped);
        if property.kind() == "method_definition"
            || value.and_then(value_kind) == Some(Kind::Function)
        {
            out.declare(property, name, Kind::Method, Visibility::Public);
        } else if let Some(group) = value
            && group.kind() == "object"
            && GROUPS.contains(&name)
        {
            methods(out, group);
        }
    });
}
