//! `ai-ir`.

use std::fs;
use std::os::unix::fs::symlink;

use runecho_workspace::digest;
use serde_json::{Value, json};

use crate::support::{Sandbox, assert_has, assert_lacks};

fn index(sandbox: &Sandbox) -> Value {
    sandbox.run(&["ai-ir", "--json"]).json()
}

fn paths(sandbox: &Sandbox) -> Vec<String> {
    sandbox.read_json(".ai/ir.json")["files"].as_object().unwrap().keys().cloned().collect()
}

/// The rule that other tools rely on, written out again.
fn root_hash(index: &Value) -> String {
    let files = index["files"].as_object().unwrap().iter();
    let mut lines: Vec<_> =
        files.map(|(path, file)| (path, file["hash"].as_str().unwrap())).collect();
    lines.sort_unstable();
    digest::hex(
        lines.iter().map(|(path, hash)| format!("{path}:{hash}")).collect::<Vec<_>>().join("\n"),
    )
}

#[test]
fn keeps_the_go_releases_fields_and_hash_rule() {
    let sandbox = Sandbox::new();
    sandbox.add_go_release_state();
    let old = sandbox.read_json(".ai/ir.json");
    assert_eq!(old["root_hash"], root_hash(&old));

    let source =
        "import './http';\nexport class View {}\nexport function load() {}\nfunction aid() {}\n";
    sandbox.write("web/cart.ts", source);
    sandbox.write("web-old/cafe\u{301}.py", "");
    let printed = sandbox.run(&["ai-ir"]).ok();
    let new = sandbox.read_json(".ai/ir.json");
    assert_eq!((&new["version"], &new["root_hash"]), (&json!(1), &json!(root_hash(&new))));
    assert_has!(printed, "2 files", &root_hash(&new)[..12]);
    assert_eq!(paths(&sandbox), ["web-old/caf\u{e9}.py", "web/cart.ts"]);

    let file = &new["files"]["web/cart.ts"];
    assert_eq!(file["hash"], digest::hex(source));
    assert_eq!(
        ["imports", "functions", "classes", "exports"].map(|list| &file[list]),
        [&json!(["./http"]), &json!(["aid", "load"]), &json!(["View"]), &json!(["View", "load"])]
    );
}

#[test]
fn says_what_it_skips() {
    let sandbox = Sandbox::shop();
    sandbox.write(".gitignore", "secret.py\n");
    sandbox.set_user_settings("index: {max_file_kb: 8, exclude: [gen/]}");
    for ignored in [
        "secret.py",
        "gen/a.py",
        "node_modules/a/a.js",
        "env/pyvenv.cfg",
        "env/a.py",
        "Cargo.toml",
        "target/a.rs",
    ] {
        sandbox.write(ignored, "");
    }
    sandbox.write("src/target/kept.rs", "");
    sandbox.write("video.ts", b"G\0\0");
    sandbox.write("bundle.js", "a();".repeat(1000));
    sandbox.write("huge.py", "a = 1\n".repeat(2000));
    symlink("src/cart.py", sandbox.project.join("link.py")).unwrap();
    sandbox.git(&["worktree", "add", "-q", "side"]);

    assert_has!(
        sandbox.run(&["ai-ir"]).ok(),
        "Skipped 3 dependency or build folders, 1 nested worktree, 1 binary file, 1 minified file, 1 huge file"
    );
    assert_eq!(
        paths(&sandbox),
        ["src/cart.py", "src/login.py", "src/target/kept.rs", "tests/test_cart.py"]
    );
}

#[test]
fn an_incremental_index_equals_a_fresh_one() {
    let sandbox = Sandbox::shop();
    assert_eq!(index(&sandbox)["parsed"], 3);
    assert_eq!(index(&sandbox)["parsed"], 0);

    // The same size and modification time as before.
    let login = sandbox.project.join("src/login.py");
    let modified = login.metadata().unwrap().modified().unwrap();
    sandbox.write(&login, sandbox.read(&login).replace("check", "store"));
    fs::File::open(&login).unwrap().set_modified(modified).unwrap();
    sandbox.write("a.go", "package a\nfunc A() {}\n");
    assert_eq!(index(&sandbox)["parsed"], 2);
    fs::remove_file(sandbox.project.join("src/cart.py")).unwrap();
    assert_eq!(index(&sandbox)["parsed"], 0);

    let incremental = sandbox.read(".ai/ir.json");
    assert_has!(incremental, "store_password");
    assert_lacks!(incremental, "src/cart.py", sandbox.project.to_str().unwrap());
    fs::remove_dir_all(sandbox.project.join(".ai")).unwrap();
    index(&sandbox);
    assert_eq!(sandbox.read(".ai/ir.json"), incremental);
}

#[test]
fn a_damaged_index_or_manifest_is_rebuilt() {
    let sandbox = Sandbox::shop();
    index(&sandbox);
    let whole = sandbox.read(".ai/ir.json");
    for damaged in [".ai/ir.json", ".ai/.runecho/ir-manifest"] {
        sandbox.write(damaged, "{\"version\":");
        assert_eq!(index(&sandbox)["parsed"], 3);
        assert_eq!(sandbox.read(".ai/ir.json"), whole);
    }
}

#[test]
fn a_symbols_hash_follows_its_body_and_not_its_place() {
    let sandbox = Sandbox::new();
    let hash_and_line = |source: &[u8]| {
        sandbox.write("a.py", source);
        index(&sandbox);
        let symbol = &sandbox.read_json(".ai/ir.json")["files"]["a.py"]["symbols"][0];
        (symbol["hash"].as_str().unwrap().to_owned(), symbol["line"].as_u64().unwrap())
    };
    let (hash, _) = hash_and_line(b"def f(): return 1");
    assert_eq!(hash_and_line(b"\n\ndef f(): return 1"), (hash.clone(), 3));
    let utf16: Vec<u8> =
        "\u{feff}def f(): return 1".encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(hash_and_line(&utf16).0, hash);
    assert_ne!(hash_and_line(b"def f(): return 2").0, hash);
}

#[test]
fn an_explicit_root_is_indexed_even_where_it_is_ignored() {
    let sandbox = Sandbox::shop();
    sandbox.write(".gitignore", "out/\n*.go\n");
    sandbox.write("out/dist/a.go", "package a");
    assert_eq!(sandbox.run(&["ai-ir", "out/dist", "--json"]).json()["files"], 1);
    assert!(sandbox.exists("out/dist/.ai/ir.json"));
}

#[test]
fn bad_usage_exits_2_except_in_a_hook() {
    let sandbox = Sandbox::new();
    assert_has!(sandbox.run(&["ai-ir", "--help"]).ok(), "Usage: ai-ir");
    assert_has!(sandbox.run(&["ai-ir", "--version"]).ok(), env!("CARGO_PKG_VERSION"));
    assert_has!(sandbox.run(&["ai-ir", "--nope"]).failed(2), "--nope");
    assert_has!(sandbox.run(&["ai-ir", "-json"]).failed(2), "unexpected argument");
    assert_has!(sandbox.run(&["ai-ir", "missing"]).failed(1), "missing is not a folder");
    assert_has!(sandbox.run(&["ai-session", "cots"]).failed(2), "did you mean `cost`");
    assert_has!(sandbox.run(&["ai-context", "--nope"]).failed(2), "--nope");
    assert_has!(sandbox.run(&["ai-governor", "hook", "--nope"]).failed(1), "--nope");
    assert_has!(sandbox.run(&["ai-governor", "hook", "nope"]).failed(1), "no hook `nope`");
}

#[test]
fn the_nearest_ignore_rule_wins_as_in_git() {
    let sandbox = Sandbox::new();
    sandbox.write(".git/info/exclude", "mine.py\nshared.py\n");
    sandbox.write(".gitignore", "gen_*.py\n!shared.py\n/top.py\n");
    sandbox.write("a/.gitignore", "!gen_kept.py\n");
    for folder in [".", "a"] {
        for name in ["mine", "shared", "gen_kept", "top"] {
            sandbox.write(format!("{folder}/{name}.py"), "");
        }
    }
    sandbox.run(&["ai-ir"]).ok();
    let index = sandbox.read_json(".ai/ir.json");
    let indexed: Vec<_> = index["files"].as_object().unwrap().keys().collect();
    let seen = sandbox.git(&["ls-files", "--others", "--exclude-standard", "*.py"]);
    assert_eq!(indexed, seen.lines().collect::<Vec<_>>());
    assert_eq!(indexed.len(), 4);
}
