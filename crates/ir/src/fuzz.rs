//! The fuzz target for imports, and for the manifests of packages and workspaces.

use std::path::Path;

use runecho_fuzz::fuzz_family;

use crate::Imports;
use crate::federation::manifests::TOOLS;

/// The first line of each is an import, and the rest is the text of every manifest.
const SEEDS: [&str; 9] = [
    "@/cart\n{\"extends\":[\"./tsconfig\"],\"references\":[{\"path\":\"src\"}],\n\"compilerOptions\":{\"baseUrl\":\".\",\"paths\":{\"@/*\":[\"src/*\"]}}}",
    "shop/cart?raw\n{\"name\":\"shop\",\"exports\":{\"./*\":\"./dist/*.js\"},\"imports\":{\"#a\":\"./src\"},\"workspaces\":[\"a\"]}",
    "shop::cart::super::Cart\n[package]\nname = 'shop'\n[lib]\npath = 'src/lib.rs'\n[workspace]\nmembers = ['a']",
    "shop.example/src\nmodule \"shop.example\" // a\nuse (\n./a\n)",
    "..src.cart\npackages: ['a/*', '!a/b']",
    "com.shop.Cart.total\n<project><modules><module>a</module></modules></project>",
    "com.shop.*\ninclude(':a:b',\n'c')\nproject(':c').projectDir = file('d')",
    "crate::cart\nmod cart;",
    "../src/cart.js\nincludeFlat 'a'",
];
const WORDS: &str = "../,./,/,.,*,#,@,::,super::,self::,r#,\",',(,),[,],{,},//,<a>,</a>,!,std,use ,include ,\"main\":,\"extends\":,\
    [dependencies]\n,package = ";
const FILES: [&str; 11] = [
    "com/shop/Cart.java",
    "main.go",
    "src/__init__.py",
    "src/cart.go",
    "src/cart.py",
    "src/cart.rs",
    "src/cart.ts",
    "src/cart/mod.rs",
    "src/index.ts",
    "src/lib.rs",
    "src/main.rs",
];

#[test]
fn imports_and_manifests() {
    let words: Vec<_> = WORDS.split(',').chain([","]).collect();
    fuzz_family(&SEEDS, &words, &[&check_import, &check_workspace]);
}

fn check_import(text: &str) {
    let (import, manifest) = text.split_once('\n').unwrap_or((text, ""));
    let imports = Imports::new(Path::new("/shop"), FILES, |path| {
        assert!(
            !path.starts_with('/') && path.split('/').all(|name| name != ".."),
            "{path} is outside"
        );
        if path.contains('/') { None } else { Some(manifest.to_owned()) }
    });
    for from in ["com/shop/Cart.java", "main.go", "src/cart.py", "src/cart.rs", "src/index.ts"] {
        for file in imports.resolve(from, import) {
            assert_eq!(Path::new(file).extension(), Path::new(from).extension());
        }
    }
}

fn check_workspace(text: &str) {
    let (_, manifest) = text.split_once('\n').unwrap_or(("", text));
    for (name, read, _) in TOOLS {
        let first_line = match *name {
            "go.work" => "use first\n",
            "settings.gradle" | "settings.gradle.kts" => "include 'first'\n",
            _ => "",
        };
        let members = read(&format!("{first_line}{manifest}")).unwrap_or_default();
        assert!(first_line.is_empty() || members[0] == "first", "it hides a member in {name}");
    }
}
