//! Go.

use runecho_ir::{Kind, Visibility};
use tree_sitter::Node;

use super::Grammar;
use crate::outline::Outline;

pub(super) const GO: Grammar = Grammar {
    tables: || tree_sitter_go::LANGUAGE.into(),
    outline: |out, root| out.each(root, declaration),
    respell: None,
};

fn declaration(out: &mut Outline<'_>, node: Node<'_>) {
    match node.kind() {
        "import_spec" => out.import(node, out.field(node, "path")),
        "function_declaration" => {
            let name = out.field(node, "name");
            let prefixes = ["Test", "Benchmark", "Example", "Fuzz"];
            let is_test =
                out.is_test_file && prefixes.iter().any(|prefix| name.starts_with(prefix));
            out.testing(is_test, |out| declare(out, node, Kind::Function));
        }
        "method_declaration" => {
            let is_test = out.is_test_file && out.field(node, "name").starts_with("Test");
            let receiver = receiver_type(out, node).unwrap_or_default();
            out.inside(receiver, |out| {
                out.testing(is_test, |out| declare(out, node, Kind::Method));
            });
        }
        "method_elem" => declare(out, node, Kind::Method),
        "type_spec" | "type_alias" => {
            let interface =
                node.child_by_field_name("type").filter(|ty| ty.kind() == "interface_type");
            declare(out, node, if interface.is_some() { Kind::Interface } else { Kind::Type });
            out.inside(out.field(node, "name"), |out| out.each(interface, declaration));
        }
        "const_spec" => declare(out, node, Kind::Constant),
        "var_spec" => declare(out, node, Kind::Variable),
        "import_declaration" | "import_spec_list" | "type_declaration" | "const_declaration"
        | "var_declaration" | "var_spec_list" | "ERROR" => out.each(node, declaration),
        _ => {}
    }
}

fn declare(out: &mut Outline<'_>, node: Node<'_>, kind: Kind) {
    for name in node.children_by_field_name("name", &mut node.walk()).filter(Node::is_named) {
        let name = out.text(name);
        out.declare(node, name, kind, Visibility::public_if(name.starts_with(char::is_uppercase)));
    }
}

/// `Stack` in `func (s *Stack[T]) Push`.
fn receiver_type<'a>(out: &Outline<'a>, method: Node<'_>) -> Option<&'a str> {
    let receiver = method.child_by_field_name("receiver")?.named_child(0)?;
    out.field(receiver, "type").trim_matches(['*', '(', ')', ' ']).split('[').next()
}

#[cfg(test)]
mod tests {
    use crate::languages::sketch;

    #[test]
    fn declarations() {
        let source = r#"package shop
import ("fmt"; log "example.com/log")
const (Max, min = 1, 2)
var (
    ErrFull = fmt.Errorf("full")
    _ = min
)
type Stack[T any] struct{}
type Store interface { Get() int }
type id = int
func (s *Stack[T]) Push(v T) { const local = 1 }
func TestPush() {}
"#;
        // The error is the grammar's: it wants a line break before the `)` of a `const` group.
        insta::assert_snapshot!(sketch("a_test.go", source), @"
        2 Private Import fmt
        2 Private Import example.com/log
        3 Public Constant Max
        3 Private Constant min
        5 Public Variable ErrFull
        8 Public Type Stack
        9 Public Interface Store
        9 Public Method Store.Get
        10 Private Type id
        11 Public Method Stack.Push
        12 Public Function TestPush (test)
        syntax errors
        ");
    }

    #[test]
    fn a_syntax_error_spares_its_neighbours() {
        let source = "package a\nfunc Before() {}\nfunc Broken() { x := := }\nfunc After() {}\n";
        insta::assert_snapshot!(sketch("a.go", source), @"
        2 Public Function Before
        3 Public Function Broken
        4 Public Function After
        syntax errors
        ");
    }
}
