//! JavaScript and TypeScript, whose grammars share their node names.

mod commonjs;
mod respell;
pub(super) mod vue;

use runecho_ir::{Kind, Visibility};
use tree_sitter::Node;

use super::Grammar;
use crate::outline::{Outline, Span, child_of_kind};

pub(super) const JAVASCRIPT: Grammar =
    Grammar { tables: || tree_sitter_javascript::LANGUAGE.into(), outline: module, respell: None };

pub(super) const TYPESCRIPT: Grammar = Grammar {
    tables: || tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into(),
    outline: module,
    respell: Some(respell::respell),
};

pub(super) const TSX: Grammar = Grammar {
    tables: || tree_sitter_typescript::LANGUAGE_TSX.into(),
    outline: module,
    respell: Some(respell::respell),
};

fn module(out: &mut Outline<'_>, block: Node<'_>) {
    out.each(block, |out, node| statement(out, node, node.into(), Visibility::Private));
}

/// `whole` includes the `export`, `declare` and decorators before `node`.
fn statement(out: &mut Outline<'_>, node: Node<'_>, whole: Span, visibility: Visibility) {
    let name = out.field(node, "name");
    match node.kind() {
        "import_statement" => {
            let holder = child_of_kind(node, "import_require_clause").unwrap_or(node);
            out.import(node, out.field(holder, "source"));
        }
        "export_statement" => export(out, node),
        "ambient_declaration" => {
            out.each(node, |out, inner| statement(out, inner, whole, visibility));
        }
        "function_declaration" | "generator_function_declaration" | "function_signature" => {
            let is_test = out.is_test_file && name.starts_with("test");
            out.testing(is_test, |out| out.declare(whole, name, Kind::Function, visibility));
        }
        "class_declaration" | "abstract_class_declaration" => {
            out.declare(whole, name, Kind::Class, visibility);
            members(out, name, node);
        }
        "interface_declaration" => {
            out.declare(whole, name, Kind::Interface, visibility);
            members(out, name, node);
        }
        "type_alias_declaration" | "enum_declaration" => {
            out.declare(whole, name, Kind::Type, visibility);
        }
        "lexical_declaration" | "variable_declaration" => {
            let kind =
                if out.field(node, "kind") == "const" { Kind::Constant } else { Kind::Variable };
            out.each(node, |out, declarator| variable(out, declarator, kind, visibility));
        }
        "internal_module" | "module" => out.inside(name.trim_matches(['"', '\'']), |out| {
            node.child_by_field_name("body").into_iter().for_each(|body| module(out, body));
        }),
        "expression_statement" => out.each(node, |out, inner| match inner.kind() {
            "internal_module" => statement(out, inner, whole, visibility),
            _ => _ = commonjs::evaluate(out, inner),
        }),
        // Declarations under a condition still belong to the module.
        "statement_block" | "if_statement" | "else_clause" | "try_statement" | "catch_clause"
        | "finally_clause" | "ERROR" => module(out, node),
        _ => {}
    }
}

fn export(out: &mut Outline<'_>, node: Node<'_>) {
    out.import(node, out.field(node, "source"));
    let declaration = node.child_by_field_name("declaration");
    out.each(node, |out, child| match child.kind() {
        _ if Some(child) == declaration => statement(out, child, node.into(), Visibility::Public),
        "namespace_export" => out.each(child, |out, name| out.reexport(unquoted(out, name))),
        "export_clause" => out.each(child, |out, specifier| {
            let name = ["alias", "name"].iter().find_map(|it| specifier.child_by_field_name(it));
            out.export_as(out.field(specifier, "name"), name.map_or("", |it| unquoted(out, it)));
        }),
        _ => default_export(out, node, unwrapped(child)),
    });
}

fn default_export(out: &mut Outline<'_>, node: Node<'_>, value: Node<'_>) {
    if let Some(kind) = value_kind(value) {
        let name = value.child_by_field_name("name").map_or("default", |name| out.text(name));
        binding(out, node.into(), name, value, kind, Visibility::Public);
    } else if value.kind() == "identifier" {
        out.publish(out.text(value));
    }
}

fn variable(out: &mut Outline<'_>, declarator: Node<'_>, kind: Kind, visibility: Visibility) {
    let Some(pattern) = declarator.child_by_field_name("name") else { return };
    match declarator.child_by_field_name("value").map(|value| commonjs::evaluate(out, value)) {
        Some(value) if commonjs::is_imported(out, value) => {}
        Some(value) if pattern.kind() == "identifier" => {
            binding(out, declarator.into(), out.text(pattern), value, kind, visibility);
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
    span: Span,
    name: &'a str,
    value: Node<'_>,
    plain: Kind,
    visibility: Visibility,
) {
    let kind = value_kind(value).unwrap_or(plain);
    out.declare(span, name, kind, visibility);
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

/// `f` in `(f as T)`.
fn unwrapped(mut value: Node<'_>) -> Node<'_> {
    loop {
        let position = match value.kind() {
            "parenthesized_expression" | "as_expression" | "satisfies_expression" => 0,
            "type_assertion" => 1,
            _ => return value,
        };
        let inner =
            value.named_children(&mut value.walk()).filter(|it| !it.is_extra()).nth(position);
        let Some(inner) = inner else { return value };
        value = inner;
    }
}

fn members<'a>(out: &mut Outline<'a>, owner: &'a str, node: Node<'_>) {
    // In TypeScript's grammar, decorators are siblings of the method that they stand before.
    let mut first = None;
    out.inside(owner, |out| {
        out.each(node.child_by_field_name("body"), |out, node| match node.kind() {
            "comment" => {}
            "decorator" => first = first.or(Some(node)),
            _ => member(out, node, Span::between(first.take().unwrap_or(node), node)),
        });
    });
}

fn member(out: &mut Outline<'_>, node: Node<'_>, whole: Span) {
    let is_method = match node.kind() {
        "method_definition" | "method_signature" | "abstract_method_signature" => true,
        "field_definition" | "public_field_definition" => {
            let value = node.child_by_field_name("value").map(unwrapped);
            value.and_then(value_kind) == Some(Kind::Function)
        }
        _ => false,
    };
    if !is_method {
        return;
    }
    let name = property_name(out, node);
    let visibility = match child_of_kind(node, "accessibility_modifier").map(|word| out.text(word))
    {
        Some("protected") => Visibility::Restricted,
        modifier => Visibility::public_if(modifier != Some("private") && !name.starts_with('#')),
    };
    out.declare(whole, name, Kind::Method, visibility);
}

/// A computed name keeps its brackets: `[Symbol.iterator]`.
fn property_name<'a>(out: &Outline<'a>, node: Node<'_>) -> &'a str {
    let name = ["name", "property", "key"].iter().find_map(|it| node.child_by_field_name(it));
    name.map_or("", |name| unquoted(out, name))
}

fn unquoted<'a>(out: &Outline<'a>, name: Node<'_>) -> &'a str {
    out.text(name).trim_matches(['"', '\''])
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
        8-14 Public Class View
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
    fn decorators_wrappers_and_conditions() {
        let source = "\
@Component()
export class List {
  @Input()
  @Memo()
  size() {}
  *[Symbol.iterator]() {}
}
const copy = ((list) => list) as Copy;
if (isOld) { var shim = function () {} }
";
        insta::assert_snapshot!(sketch("list.ts", source), @"
        1-7 Public Class List
        3-5 Public Method List.size
        6 Public Method List.[Symbol.iterator]
        8 Private Function copy
        9 Private Function shim
        ");
    }

    #[test]
    fn syntax_that_the_grammar_lacks_is_no_error() {
        let source = "\
export interface Box<in out A> {
  <B>(b: B): Box<B>
  <B, C>(b: B, c: C): Box<C>
  open(): import('./a').Lid<A>
}
export type * from './b'
";
        insta::assert_snapshot!(sketch("box.ts", source), @"
        1-5 Public Interface Box
        4 Public Method Box.open
        6 Private Import ./b
        ");
    }
}
