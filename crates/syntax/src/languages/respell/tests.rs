use super::{
    drop_conditionals, drop_top_level_modifiers, empty_method_bodies, flatten_conditionals,
    keep_declarations,
};

/// Checks what `respell` leaves of `source`, with each run of spaces as one.
#[track_caller]
fn check(respell: fn(&[u8]) -> Vec<u8>, source: &str, expected: &str) {
    let text = String::from_utf8(respell(source.as_bytes())).unwrap();
    assert_eq!(text.split_whitespace().collect::<Vec<_>>().join(" "), expected);
}

#[test]
fn later_branches_stay_only_after_whole_declarations() {
    check(flatten_conditionals, "#if A\nint a;\n#else\nint b;\n#endif", "int a; int b;");
    check(flatten_conditionals, "#if A\nf(a) {\n#elif B\nf(b) {\n#endif\n}", "f(a) { }");
    check(flatten_conditionals, "#if 0\n#if A\na;\n#else\nb;\n#endif\n#else\nc;\n#endif", "c;");
    check(drop_conditionals, "#if A\nlet a = 1\n#else\nlet a = 2\n#endif", "let a = 1 let a = 2");
}

#[test]
fn macros_around_a_name_are_blanked() {
    for (source, expected) in [
        ("API int WINAPI wait(void) NOTHROW;", "int wait(void) ;"),
        ("API(int) wait(void);", "API wait(void);"),
        ("API DWORD count GUARDED_BY(lock);", "API count ;"),
        ("API int LIMIT;", "int LIMIT;"),
        ("int __attribute__((cold)) a;", "int a;"),
        ("typedef BOOL (WINAPI *Hook)(int);", "typedef BOOL ( *Hook)(int);"),
        ("class API A FINAL : B { API ~A(); NO_COPY(A); };", "class A : B { ~A(); ; };"),
        ("struct URL { URL(); public slots: Q_OBJECT };", "struct URL { URL(); public : };"),
        ("struct { int a; } PACKED b;", "struct { int a; } b;"),
        ("enum { A OLD(1) = 2, LIST(X), B };", "enum { A , B };"),
        ("BEGIN_DECLS\nnamespace a {}", "namespace a {}"),
    ] {
        check(keep_declarations, source, expected);
    }
}

#[test]
fn bodies_are_emptied() {
    check(
        keep_declarations,
        "int a() { '}'; R\"x(})\")x\"; /* } */ } int b;",
        "int a() { } int b;",
    );
    check(keep_declarations, "int a() {\n  if (b) {\n}\nint c;", "int a() { } int c;");
}

#[test]
fn only_top_level_modifiers_are_dropped() {
    let source = "@a.B(\n  1)\ninternal open class A {\n  @Test open fun b() {}\n}";
    check(drop_top_level_modifiers, source, "internal class A { @Test open fun b() {} }");
}

mod fuzz {
    use super::*;

    #[test]
    fn respellings() {
        let seeds = [
            include_str!("../../../fixtures/cart.c"),
            include_str!("../../../fixtures/cart.hpp"),
            include_str!("../../../fixtures/Cart.kt"),
            include_str!("../../../fixtures/cart.rb"),
        ];
        #[rustfmt::skip]
        let words = [
            "{", "}", "(", ")", "<", ">", "[", ";", ":", "::", ",", "~", "@", "\"", "'", "/*", "R\"(",
            "\n#if A\n", "\n#else\n", "\n#endif\n", "\n#define ", " API ", " class ", " enum ",
            " operator ", " public ", " template ",
        ];
        let line_breaks = |text: &[u8]| memchr::memchr_iter(b'\n', text).collect::<Vec<_>>();
        runecho_fuzz::fuzz(&seeds, &words, |source| {
            for respell in [
                keep_declarations,
                drop_conditionals,
                drop_top_level_modifiers,
                empty_method_bodies,
            ] {
                let text = respell(source.as_bytes());
                assert_eq!(text.len(), source.len());
                assert_eq!(line_breaks(&text), line_breaks(source.as_bytes()));
            }
        });
    }
}
