//! Compares each file of `fixtures/` with the outline beside it. `UPDATE_EXPECT=1` rewrites those.

use std::fs;
use std::path::Path;
use std::time::Duration;

use runecho_exec::Deadline;

use super::{parse, sketch};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures");

/// Returns the name and the text of each fixture.
fn fixtures() -> Vec<(String, String)> {
    let mut fixtures = Vec::new();
    for entry in fs::read_dir(FOLDER).unwrap() {
        let path = entry.unwrap().path();
        if path.extension().unwrap() != "outline" {
            let name = path.file_name().unwrap().to_str().unwrap().to_owned();
            fixtures.push((name, fs::read_to_string(&path).unwrap()));
        }
    }
    assert!(!fixtures.is_empty());
    fixtures
}

#[test]
fn each_fixture_has_its_outline() {
    for (name, source) in fixtures() {
        let expected = expect_test::expect_file![Path::new(FOLDER).join(format!("{name}.outline"))];
        expected.assert_eq(&(sketch(&name, &source) + "\n"));
    }
}

#[test]
fn line_endings_change_nothing() {
    for (name, source) in fixtures() {
        assert_eq!(sketch(&name, &source.replace('\n', "\r\n")), sketch(&name, &source), "{name}");
    }
}

#[test]
fn nothing_is_given_after_the_deadline() {
    for (name, source) in fixtures() {
        let deadline = Deadline::after(Duration::ZERO);
        assert!(parse(&name, source.repeat(20).as_bytes(), deadline).is_none(), "{name}");
    }
}

#[test]
fn deep_nesting_is_cut_off_before_the_stack_ends() {
    for (path, opener, closer) in [
        ("a.cpp", "struct A {\n", "};\n"),
        ("a.cpp", "template <class T> ", ""),
        ("a.cs", "class A {\n", "}\n"),
        ("a.kt", "class A {\n", "}\n"),
        ("a.rb", "module A\n", "end\n"),
        ("a.swift", "struct A {\n", "}\n"),
    ] {
        let source = opener.repeat(2000) + &closer.repeat(2000);
        let parsed = parse(path, source.as_bytes(), Deadline::NEVER).unwrap();
        assert!(parsed.symbols.len() <= 100, "{path}");
    }
}

#[test]
fn each_name_of_a_long_list_is_found() {
    let names = (0..2000).map(|number| format!("a{number}")).collect::<Vec<_>>();
    for (path, before, separator, after) in [
        ("a.c", "int ", ", ", ";"),
        ("a.cs", "class A { int ", ", ", "; }"),
        ("a.php", "<?php const ", " = 1, ", " = 1;"),
        ("a.rb", "attr_reader :", ", :", ""),
        ("a.swift", "enum A { case ", ", ", " }"),
    ] {
        let source = [before, &names.join(separator), after].concat();
        let symbols = parse(path, source.as_bytes(), Deadline::NEVER).unwrap().symbols;
        let found = symbols.iter().map(|symbol| &symbol.name).filter(|name| *name != "A");
        assert!(found.eq(&names), "{path}");
    }
}
