//! Java.

use runecho_ir::{Kind, Visibility};
use tree_sitter::Node;

use super::Grammar;
use crate::outline::{Outline, Span, child_of_kind};

pub(super) const JAVA: Grammar = Grammar {
    tables: || tree_sitter_java::LANGUAGE.into(),
    outline: |out, root| members(out, Some(root), Visibility::Restricted),
    respell: None,
};

/// `unmarked` is the visibility of a member without a modifier: public in an interface.
fn members(out: &mut Outline<'_>, body: Option<Node<'_>>, unmarked: Visibility) {
    out.each(body, |out, node| member(out, node, unmarked));
}

fn member(out: &mut Outline<'_>, node: Node<'_>, unmarked: Visibility) {
    let name = out.field(node, "name");
    let modifiers = child_of_kind(node, "modifiers");
    let has = |keyword| modifiers.and_then(|list| child_of_kind(list, keyword)).is_some();
    let marks = [
        ("public", Visibility::Public),
        ("protected", Visibility::Restricted),
        ("private", Visibility::Private),
    ];
    let visibility = marks.iter().find(|(keyword, _)| has(keyword)).map_or(unmarked, |mark| mark.1);
    let mut declare_type = |kind, unmarked| {
        out.declare(node, name, kind, visibility);
        out.inside(name, |out| members(out, node.child_by_field_name("body"), unmarked));
    };
    match node.kind() {
        "class_declaration" => declare_type(Kind::Class, Visibility::Restricted),
        "enum_declaration" | "record_declaration" => {
            declare_type(Kind::Type, Visibility::Restricted);
        }
        "interface_declaration" | "annotation_type_declaration" => {
            declare_type(Kind::Interface, Visibility::Public);
        }
        "method_declaration"
        | "constructor_declaration"
        | "compact_constructor_declaration"
        | "annotation_type_element_declaration" => {
            let mut is_test = false;
            out.each(modifiers, |out, annotation| {
                is_test |= out.field(annotation, "name").ends_with("Test");
            });
            is_test |= out.is_test_file && name.starts_with("test");
            out.testing(is_test, |out| out.declare(node, name, Kind::Method, visibility));
        }
        "field_declaration" if !(has("static") && has("final")) => {}
        "field_declaration" | "constant_declaration" => {
            for declarator in node.children_by_field_name("declarator", &mut node.walk()) {
                let is_last = declarator.next_sibling().is_none_or(|next| next.kind() != ",");
                let span = Span::between(node, if is_last { node } else { declarator });
                out.declare(span, out.field(declarator, "name"), Kind::Constant, visibility);
            }
        }
        "enum_constant" => out.declare(node, name, Kind::Constant, Visibility::Public),
        "import_declaration" => {
            let path =
                child_of_kind(node, "scoped_identifier").or(child_of_kind(node, "identifier"));
            let wildcard = child_of_kind(node, "asterisk").map_or("", |_| ".*");
            out.import(node, &[path.map_or("", |path| out.text(path)), wildcard].concat());
        }
        "enum_body_declarations" | "ERROR" => members(out, Some(node), unmarked),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use crate::languages::sketch;

    #[test]
    fn declarations() {
        let source = "\
import java.util.*;
import static org.junit.Assert.fail;
public class Cart {
    private static final int MAX = 1, MIN = 0;
    private int size;
    Cart() {}
    @Override public int total() { return 0; }
    @Test void adds() {}
    interface Store { int LIMIT = 3; void get(); }
    enum State { OPEN; protected void close() {} }
    record Line(int count) {}
}
";
        insta::assert_snapshot!(sketch("Cart.java", source), @"
        1 Private Import java.util.*
        2 Private Import org.junit.Assert.fail
        3-12 Public Class Cart
        4 Private Constant Cart.MAX
        4 Private Constant Cart.MIN
        6 Restricted Method Cart.Cart
        7 Public Method Cart.total
        8 Restricted Method Cart.adds (test)
        9 Restricted Interface Cart.Store
        9 Public Constant Cart.Store.LIMIT
        9 Public Method Cart.Store.get
        10 Restricted Type Cart.State
        10 Public Constant Cart.State.OPEN
        10 Restricted Method Cart.State.close
        11 Restricted Type Cart.Line
        ");
    }

    #[test]
    fn a_constant_ends_before_the_next_one() {
        let source = "interface A {\n  int B = 1,\n    C = 2;\n}";
        insta::assert_snapshot!(sketch("A.java", source), @"
        1-4 Restricted Interface A
        2 Public Constant A.B
        2-3 Public Constant A.C
        ");
    }
}
