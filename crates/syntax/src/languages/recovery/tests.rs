use std::path::Path;

use runecho_exec::Deadline;
use runecho_ir::Symbol;

use crate::languages::{Grammar, sketch};

#[test]
fn a_missing_brace_costs_no_neighbour() {
    let source = "\
export class Cart {
  add() {
    if (isFull) {
    const local = 1
  }
  @Memo()
  total() {}
}
export const EMPTY = `
function inText() {}
`
";
    insta::assert_snapshot!(sketch("cart.ts", source), @"
    1-8 Public Class Cart
    2-5 Public Method Cart.add
    6-7 Public Method Cart.total
    9-11 Public Constant EMPTY
    syntax errors
    ");
}

#[test]
fn an_open_bracket_costs_no_neighbour() {
    let source = "\
class Cart:
    def add(self):
        local = find(1, [
        return local

    @property
    def total(self):
        pass
LIMIT = 3
";
    insta::assert_snapshot!(sketch("cart.py", source), @"
    1-8 Public Class Cart
    2-4 Public Method Cart.add
    6-8 Public Method Cart.total
    9 Public Constant LIMIT
    syntax errors
    ");
}

#[test]
fn a_file_that_breaks_off() {
    let source = "\
cfg_net! {
    pub struct Stream;
}
#[cfg(test)]
mod tests {
    impl Fake {
        fn new() {}
        fn read() {
            let half = call(
";
    insta::assert_snapshot!(sketch("lib.rs", source), @"
    2 Public Type Stream
    7 Private Method tests.Fake.new (test)
    8-9 Private Method tests.Fake.read (test)
    syntax errors
    ");
}

#[test]
fn a_damaged_macro_body() {
    let source = "cfg_net! {\n    fn open() {\n        call(\n    }\n    fn close() {}\n}\n";
    insta::assert_snapshot!(sketch("lib.rs", source), @"
    2-4 Private Function open
    5 Private Function close
    syntax errors
    ");
}

#[test]
fn members_of_a_damaged_enum_are_not_constants() {
    let source = "\
enum State {
    OPEN(1),
    SHUT(2);
    State(int code) {}
    void close() {
        if (
    }
}
";
    insta::assert_snapshot!(sketch("State.java", source), @"
    1-8 Restricted Type State
    2 Public Constant State.OPEN
    3 Public Constant State.SHUT
    4 Restricted Method State.State
    5-7 Restricted Method State.close
    syntax errors
    ");
}

#[test]
fn an_edit_to_a_damaged_body_changes_the_hash() {
    let hash = |body| symbols("a.go", &format!("func A() {{\n\t{body}\n}}\n")).remove(0).hash;
    assert_ne!(hash("x := ("), hash("y := ("));
}

#[test]
fn lines_stay_inside_the_file_wherever_it_is_cut() {
    let samples = [
        (
            "a.ts",
            "namespace A {\n  class B<in É> {\n    c(): `\\`` {\n      d({\n      })\n    }\n  }\n}",
        ),
        ("a.py", "class A:\r\n    '''É\r\n'''\r\n    def b(\r\n    ):\r\n        pass\r\n"),
        ("a.rs", "m! {\n    impl A {\n        fn b() {\n            'É';\n        }\n    }\n}\n"),
        ("A.java", "enum A {\n  B {\n    int c;\n  };\n  void d() {\n  }\n}\n"),
    ];
    for (path, sample) in samples {
        for (at, _) in sample.char_indices() {
            for source in [&sample[..at], &sample[at..]] {
                for Symbol { line, end_line, .. } in symbols(path, source) {
                    assert!(line <= end_line && end_line <= source.lines().count(), "{source}");
                }
            }
        }
    }
}

fn symbols(path: &str, source: &str) -> Vec<Symbol> {
    let grammar = Grammar::of(Path::new(path)).unwrap();
    grammar.parse(path, source.as_bytes(), Deadline::NEVER).unwrap().symbols
}
