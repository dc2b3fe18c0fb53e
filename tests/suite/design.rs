//! Holds the code to `docs/contributing/architecture.md`.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use toml::{Table, Value};

use crate::support::{Sandbox, checkout};

const FLOORS: [&str; 6] = ["Ground", "Core", "Optional", "Hosts", "Events", "Doors"];

/// The crates of the page's table, each after all that it may use.
fn documented_order() -> Vec<String> {
    let page = fs::read_to_string(checkout("docs/contributing/architecture.md")).unwrap();
    let crates = |floor| {
        let row = page.lines().find(|it| it.starts_with(&format!("| {floor} |"))).unwrap();
        let outside_brackets: String =
            row.split('|').nth(2).unwrap().split(['(', ')']).step_by(2).collect();
        outside_brackets.split('`').skip(1).step_by(2).map(str::to_owned).collect::<Vec<_>>()
    };
    FLOORS.into_iter().flat_map(crates).collect()
}

fn manifest(folder: &Path) -> Table {
    fs::read_to_string(folder.join("Cargo.toml")).unwrap().parse().unwrap()
}

fn dependencies(folder: &Path, kinds: &[&str]) -> Vec<String> {
    let manifest = manifest(folder);
    let targets =
        manifest.get("target").and_then(Value::as_table).into_iter().flat_map(Table::values);
    let tables = targets.filter_map(Value::as_table).chain([&manifest]);
    let kinds = tables.flat_map(|it| kinds.iter().map(|kind| it.get(*kind)));
    kinds.filter_map(|it| it?.as_table()).flat_map(Table::keys).cloned().collect()
}

fn sources(folder: &Path) -> Vec<(PathBuf, String)> {
    let below = |path: PathBuf| match path.extension() {
        Some(it) if it == "rs" => vec![(path.clone(), fs::read_to_string(path).unwrap())],
        _ if path.is_dir() => sources(&path),
        _ => Vec::new(),
    };
    fs::read_dir(folder).unwrap().flat_map(|entry| below(entry.unwrap().path())).collect()
}

/// The product's files that have one of `words`.
fn files_with(words: &[&str]) -> Vec<String> {
    let crates = checkout("crates");
    let files = sources(&crates).into_iter().filter(|(path, text)| {
        !path.iter().any(|it| it == "examples")
            && !path.ends_with("cli/link.rs")
            && words.iter().any(|word| text.contains(word))
    });
    let name = |(path, _): (PathBuf, _)| path.strip_prefix(&crates).unwrap().display().to_string();
    files.map(name).collect::<BTreeSet<_>>().into_iter().collect()
}

#[test]
fn a_crate_uses_only_those_before_it_in_the_table() {
    let order = documented_order();
    let folders = fs::read_dir(checkout("crates")).unwrap().flatten();
    let folders: BTreeSet<_> = folders.map(|it| it.file_name().into_string().unwrap()).collect();
    assert_eq!(folders, order.iter().cloned().collect());
    for (position, name) in order.iter().enumerate() {
        for dependency in dependencies(&checkout("crates").join(name), &["dependencies"]) {
            let Some(used) = dependency.strip_prefix("runecho-") else { continue };
            assert!(order[..position].iter().any(|it| it == used), "{name} uses {used}");
        }
    }
}

#[test]
fn only_ai_ir_holds_the_grammars_and_only_ai_provenance_tls() {
    for name in documented_order() {
        let used = dependencies(&checkout("crates").join(&name), &["dependencies"]);
        assert!(!used.iter().any(|it| it == "runecho-syntax"), "{name} uses syntax");
    }
    // Each is a rule that tree-sitter makes up for a repetition, so no other code names it.
    let rules = [
        ("bash", "case_statement_repeat1"),
        ("Go", "expression_switch_statement_repeat1"),
        ("Java", "annotation_type_body_repeat1"),
        ("JavaScript", "template_string_repeat1"),
        ("Python", "global_statement_repeat1"),
        ("Rust", "macro_definition_repeat1"),
        ("TypeScript", "template_literal_type_repeat1"),
    ];
    for binary in manifest(&checkout(""))["bin"].as_array().unwrap() {
        let name = binary["name"].as_str().unwrap();
        let bytes = fs::read(Sandbox::bin_dir().join(name)).unwrap();
        let has_tls = memchr::memmem::find(&bytes, b"CLIENT_HANDSHAKE_TRAFFIC_SECRET").is_some();
        assert_eq!(has_tls, name == "ai-provenance", "TLS in {name}");
        for (language, rule) in rules {
            let is_linked = memchr::memmem::find(&bytes, rule.as_bytes()).is_some();
            assert_eq!(is_linked, name == "ai-ir", "the {language} grammar in {name}");
        }
    }
}

#[test]
fn no_dependency_is_unused() {
    let mut packages = vec![(checkout(""), vec![checkout("tests"), checkout("crates/cli/bin")])];
    let members = documented_order().into_iter().map(|name| checkout("crates").join(name));
    packages.extend(
        members
            .chain(["tests/fuzz", "tests/oracles", "tests/package"].map(checkout))
            .map(|it| (it.clone(), vec![it])),
    );
    let mut used = BTreeSet::new();
    for (package, folders) in packages {
        let code: String = folders.iter().flat_map(|it| sources(it)).map(|it| it.1).collect();
        for dependency in dependencies(&package, &["dependencies", "dev-dependencies"]) {
            let path = format!("{}::", dependency.replace('-', "_"));
            assert!(code.contains(&path), "{} does not use {dependency}", package.display());
            used.insert(dependency);
        }
    }
    let declared = manifest(&checkout(""))["workspace"]["dependencies"].clone();
    let unused: Vec<_> =
        declared.as_table().unwrap().keys().filter(|it| !used.contains(*it)).collect();
    assert!(unused.is_empty(), "{unused:?}");
}

#[test]
fn the_platform_the_environment_and_the_terminal_each_have_one_place() {
    let platform = ["os::unix", "rustix::", "libc::", "target_os", "cfg(unix)", "cfg(windows)"];
    assert_eq!(files_with(&platform), ["exec/src/platform.rs"]);
    // The time zone is the clock's, and no setting.
    assert_eq!(files_with(&["env::var"]), ["workspace/src/env.rs", "workspace/src/records.rs"]);
    let printing = files_with(&["io::stdout(", "io::stderr(", "anstream::"]);
    assert!(printing.iter().all(|path| path.starts_with("cli/")), "{printing:?}");
}

#[test]
fn there_are_few_crates_and_none_below_the_optional_ones_uses_them() {
    // The order is held by another test, so this one holds what is optional to its floor.
    let order = documented_order();
    assert!(order.len() <= 27, "{order:?}");
    let position = |name| order.iter().position(|it| it == name).unwrap();
    for optional in ["audit-loop", "orchestrate", "workflow", "github", "decision", "document"] {
        for core in ["governor", "guard", "context", "session", "task", "contract", "provenance"] {
            assert!(position(core) < position(optional), "{core} may use {optional}");
        }
    }
}

#[test]
fn only_the_host_crate_names_a_hosts_variables_files_and_tools() {
    let variables = ["\"CLAUDE", "\"ANTHROPIC_", "\"OPENCODE_C"];
    let files = ["\".claude", "\".opencode", "CLAUDE.md", "settings.local.json", ".mcp.json"];
    let tools = ["\"MultiEdit", "\"NotebookEdit", "\"TodoWrite", "\"WebFetch", "apply_patch"];
    let mut naming = files_with(&[&variables[..], &files, &tools].concat());
    naming.retain(|path| !path.starts_with("host/") && !path.ends_with("tests.rs"));
    assert_eq!(naming, [""; 0]);
}

#[test]
fn the_files_that_the_page_traces_exist() {
    let page = fs::read_to_string(checkout("docs/contributing/architecture.md")).unwrap();
    let paths =
        page.split('`').filter(|code| code.contains("/src/") && !code.starts_with("crates"));
    let (found, missing): (Vec<_>, Vec<_>) =
        paths.partition(|path| checkout("crates").join(path).exists());
    assert!(!found.is_empty() && missing.is_empty(), "{missing:?}");
}
