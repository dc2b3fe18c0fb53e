//! Python.

use runecho_ir::{Kind, Visibility};
use tree_sitter::Node;

use super::Grammar;
use crate::outline::{Outline, Span};

pub(super) const PYTHON: Grammar = Grammar {
    tables: || tree_sitter_python::LANGUAGE.into(),
    outline: |out, root| out.each(root, |out, node| statement(out, node, Kind::Function)),
    respell: None,
};

/// Others of that name, such as `asyncio.Protocol`, are ordinary classes.
const PROTOCOLS: &[&str] =
    &["Protocol", "t.Protocol", "typing.Protocol", "typing_extensions.Protocol"];

/// `callable` is what a `def` declares here: a function, or in a class a method.
fn statement(out: &mut Outline<'_>, node: Node<'_>, callable: Kind) {
    match node.kind() {
        "import_statement" => out.each(node, |out, module| match module.kind() {
            "aliased_import" => out.import(node, out.field(module, "name")),
            "dotted_name" => out.import(node, out.text(module)),
            _ => {}
        }),
        "import_from_statement" => out.import(node, out.field(node, "module_name")),
        "future_import_statement" => out.import(node, "__future__"),
        "function_definition" | "class_definition" => definition(out, node, node, callable),
        "decorated_definition" => {
            if let Some(inner) = node.child_by_field_name("definition") {
                definition(out, node, inner, callable);
            }
        }
        // The grammar also takes `type(a).b = c` for an alias.
        "type_alias_statement" if !out.field(node, "left").starts_with('(') => {
            let name = out.field(node, "left").split('[').next().unwrap_or_default();
            out.declare(node, name, Kind::Type, visibility(name));
        }
        "assignment" => assignment(out, node, callable),
        // Definitions under a condition or in a loop still belong to the module or class.
        "expression_statement"
        | "block"
        | "if_statement"
        | "elif_clause"
        | "else_clause"
        | "try_statement"
        | "except_clause"
        | "finally_clause"
        | "with_statement"
        | "for_statement"
        | "while_statement"
        | "match_statement"
        | "case_clause"
        | "ERROR" => {
            out.each(node, |out, child| statement(out, child, callable));
        }
        _ => {}
    }
}

/// `whole` is the definition with its decorators.
fn definition(out: &mut Outline<'_>, whole: Node<'_>, node: Node<'_>, callable: Kind) {
    let name = out.field(node, "name");
    let whole = without_trailing_comments(whole);
    if node.kind() == "function_definition" {
        let is_test = name.starts_with("test_") || out.is_test_file && name.starts_with("test");
        return out.testing(is_test, |out| out.declare(whole, name, callable, visibility(name)));
    }
    let mut is_protocol = false;
    out.each(node.child_by_field_name("superclasses"), |out, base| {
        is_protocol |= PROTOCOLS.contains(&out.text(base).split('[').next().unwrap_or_default());
    });
    let kind = if is_protocol { Kind::Interface } else { Kind::Class };
    out.declare(whole, name, kind, visibility(name));
    out.inside(name, |out| {
        out.each(node.child_by_field_name("body"), |out, member| {
            statement(out, member, Kind::Method);
        });
    });
}

/// The grammar counts the comments after a block's last statement as part of the block.
fn without_trailing_comments(definition: Node<'_>) -> Span {
    let mut last = definition;
    while let Some(child) =
        (0..last.child_count()).rev().filter_map(|at| last.child(at)).find(|it| !it.is_extra())
    {
        last = child;
    }
    Span::between(definition, last)
}

/// Declares each target of `a = b = 1`.
fn assignment(out: &mut Outline<'_>, whole: Node<'_>, callable: Kind) {
    let links = std::iter::successors(Some(whole), |link| link.child_by_field_name("right"));
    let links = links.take_while(|link| link.kind() == "assignment");
    for left in links.filter_map(|link| link.child_by_field_name("left")) {
        target(out, whole, left, callable);
    }
}

fn target(out: &mut Outline<'_>, whole: Node<'_>, node: Node<'_>, callable: Kind) {
    if node.kind().contains("pattern") {
        return out.each(node, |out, part| target(out, whole, part, callable));
    }
    let name = if node.kind() == "identifier" { out.text(node) } else { "" };
    if name.contains(char::is_uppercase) && !name.contains(char::is_lowercase) {
        out.declare(whole, name, Kind::Constant, visibility(name));
    } else if callable == Kind::Function && !name.starts_with("__") {
        out.declare(whole, name, Kind::Variable, visibility(name));
    }
}

fn visibility(name: &str) -> Visibility {
    Visibility::public_if(!name.starts_with('_') || name.starts_with("__") && name.ends_with("__"))
}

#[cfg(test)]
mod tests {
    use crate::languages::sketch;

    #[test]
    fn declarations() {
        let source = "\
import os.path, json as j
from ..db import models
LIMIT = OTHER = 3
low, _high = 1, 2
type Pair[T] = tuple[T, T]
try:
    def fast(): pass
except ImportError:
    pass
@dataclass
class Cart:
    RATE = 2
    items = []
    def __init__(self):
        def local(): pass
    async def _load(self): pass
    class Meta(typing.Protocol): pass
def test_total(): pass
";
        insta::assert_snapshot!(sketch("cart.py", source), @"
        1 Private Import os.path
        1 Private Import json
        2 Private Import ..db
        3 Public Constant LIMIT
        3 Public Constant OTHER
        4 Public Variable low
        4 Private Variable _high
        5 Public Type Pair
        7 Public Function fast
        10-17 Public Class Cart
        12 Public Constant Cart.RATE
        14-15 Public Method Cart.__init__
        16 Private Method Cart._load
        17 Public Interface Cart.Meta
        18 Public Function test_total (test)
        ");
    }

    #[test]
    fn loops_patterns_and_lookalikes() {
        let source = "\
for name in names:
    path = find(name)
match path:
    case None:
        (a, b), *rest = parts
type(a).b = 1
class Echo(asyncio.Protocol):
    pass
    # Not part of the class.
";
        insta::assert_snapshot!(sketch("a.py", source), @"
        2 Public Variable path
        5 Public Variable a
        5 Public Variable b
        5 Public Variable rest
        7-8 Public Class Echo
        ");
    }
}
