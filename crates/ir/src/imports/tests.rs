use super::*;

/// `files` are paths, each with its text after a `=` if that matters. A case is
/// `FROM IMPORT -> FILES`.
#[track_caller]
fn check(files: &[&str], cases: &[&str]) {
    let files: Vec<_> = files.iter().map(|it| it.split_once('=').unwrap_or((it, ""))).collect();
    let sources = files.iter().map(|it| it.0).filter(|path| Family::of(path).is_some());
    let read = |path: &str| files.iter().find(|it| it.0 == path).map(|it| it.1.to_owned());
    let imports = Imports::new(Path::new("/shop"), sources, read);
    for case in cases {
        let (question, expected) = case.split_once(" ->").unwrap();
        let (from, import) = question.split_once(' ').unwrap();
        assert_eq!(imports.resolve(from, import).join(" "), expected.trim(), "{question}");
    }
}

#[test]
fn relative_paths() {
    check(
        &[
            "a/b.ts",
            "a/c.service.ts",
            "a/index.js",
            "a.js",
            "t.d.ts",
            "package.json={\"main\": \"a.js\"}",
        ],
        &[
            "a/b.ts ./c.service -> a/c.service.ts",
            "a.js ./a/b.js -> a/b.ts",
            "a/b.ts . -> a/index.js",
            "a/b.ts ../a -> a.js",
            "a/b.ts .. -> a.js",
            "a/b.ts ../t -> t.d.ts",
            "a/b.ts ../../a ->",
            "a/b.ts a ->",
        ],
    );
}

#[test]
fn tsconfig_paths() {
    check(
        &[
            r#"base.json={/* shared */ "compilerOptions": {"paths": {"@/*": ["gone/*", "lib/*"], "@/ui/*": ["ui/*"],}}}"#,
            r#"web/tsconfig.json={"extends": "../base"}"#,
            r#"api/tsconfig.json={"extends": ["../base.json"], "compilerOptions": {"baseUrl": "src"}}"#,
            r#"vite/tsconfig.json={"references": [{"path": "./app.json"}]}"#,
            r#"vite/app.json={"extends": ["./app.json", "../base"]}"#,
            "lib/cart.ts",
            "ui/button/index.tsx",
            "api/src/lib/cart.ts",
        ],
        &[
            "web/a.ts @/cart -> lib/cart.ts",
            "web/a.ts @/ui/button -> ui/button/index.tsx",
            "web/a.ts lib/cart ->",
            "api/a.ts @/cart -> api/src/lib/cart.ts",
            "api/a.ts lib/cart -> api/src/lib/cart.ts",
            "vite/a.ts @/cart -> lib/cart.ts",
        ],
    );
}

#[test]
fn workspace_packages() {
    check(
        &[
            r##"p/package.json={"name": "@shop/p", "exports": {"./x/*": {"import": "./dist/y/*.js"}}, "imports": {"#z": "./src/y/z.ts"}}"##,
            "p/src/index.ts",
            "p/src/y/z.ts",
        ],
        &[
            "a.ts @shop/p -> p/src/index.ts",
            "a.ts @shop/p/x/z -> p/src/y/z.ts",
            "a.ts @shop/pq ->",
            "p/src/index.ts #z -> p/src/y/z.ts",
        ],
    );
}

#[test]
fn go_modules() {
    check(
        &[
            "go.mod=module x.io/shop // main",
            "a.go",
            "log/a.go",
            "log/b.go",
            "log/b_test.go",
            "t/go.mod=module x.io/shop/v2",
            "t/t.go",
        ],
        &[
            "a.go x.io/shop/log -> log/a.go log/b.go",
            "t/t.go x.io/shop -> a.go",
            "a.go x.io/shop/v2 -> t/t.go",
            "a.go log ->",
        ],
    );
}

#[test]
fn python_packages() {
    check(
        &[
            "src/p/__init__.py",
            "src/p/json.py",
            "src/p/q/r.py",
            "bin/util.py",
            "x/pyproject.toml",
            "x/src/y.py",
        ],
        &[
            "tests/t.py p.q.r -> src/p/q/r.py",
            "src/p/q/r.py ..json -> src/p/json.py",
            "src/p/json.py . -> src/p/__init__.py",
            "src/p/a.py json ->",
            "bin/run.py util -> bin/util.py",
            "bin/run.py y -> x/src/y.py",
            "bin/run.py ....y ->",
        ],
    );
    check(&["__init__.py", "cart.py"], &["a.py shop.cart -> cart.py", "a.py cart ->"]);
}

#[test]
fn rust_modules() {
    check(
        &[
            "c/Cargo.toml=package.name = 'shop-core'",
            "c/src/lib.rs=mod a;",
            "c/src/main.rs=mod cli;",
            "c/src/cli.rs",
            "c/src/a.rs",
            "c/src/a/b/mod.rs",
            "d/Cargo.toml=dependencies.base.package = 'shop-core'",
            "d/tests/t.rs",
            "d/tests/common/mod.rs",
        ],
        &[
            "c/src/lib.rs a::b::Thing -> c/src/a/b/mod.rs",
            "c/src/a/b/mod.rs super::* -> c/src/a.rs",
            "c/src/a/b/mod.rs crate::Thing -> c/src/lib.rs",
            "c/src/cli.rs crate::Args -> c/src/main.rs",
            "c/src/main.rs shop_core::a -> c/src/a.rs",
            "d/tests/t.rs base::a::f -> c/src/a.rs",
            "d/tests/t.rs common::f -> d/tests/common/mod.rs",
            "c/src/a.rs std::io ->",
        ],
    );
    assert_eq!(outside_inline_modules("super::super::a", 1), "self::super::a");
}

#[test]
fn java_packages() {
    check(
        &["m/src/io/shop/Cart.java", "m/src/io/shop/Line.java", "n/src/io/shop/Cart.java"],
        &[
            "n/src/A.java io.shop.Cart -> n/src/io/shop/Cart.java",
            "n/src/A.java io.shop.Line.Kind.* -> m/src/io/shop/Line.java",
            "A.java io.shop.* -> m/src/io/shop/Cart.java m/src/io/shop/Line.java n/src/io/shop/Cart.java",
            "A.java o.shop.Cart ->",
        ],
    );
}
