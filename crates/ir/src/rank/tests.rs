use runecho_workspace::Project;
use runecho_workspace::config::IndexSettings;
use runecho_workspace::glob::PathSet;
use tempfile::TempDir;

use super::term_index::TermIndex;
use super::*;
use crate::{Grammars, Parsed, Reference, Target, Texts};

/// The real grammars. They are built against another copy of this crate, so symbols cross as JSON.
struct TestGrammars;

impl Grammars for TestGrammars {
    fn shell_tree(&self, _: &str) -> Option<crate::ShellTree> {
        None
    }

    fn parse(&self, path: &str, text: &[u8], deadline: Deadline) -> Option<Parsed> {
        let symbols = serde_json::to_value(runecho_syntax::parse(path, text, deadline)?.symbols);
        let symbols = serde_json::from_value(symbols.unwrap()).unwrap();
        Some(Parsed { symbols, ..Parsed::default() })
    }

    fn references(&self, _: &Texts<'_>, _: &[Target]) -> Vec<Vec<Reference>> {
        unreachable!("ranking follows no references")
    }
}

struct Tree(TempDir);

impl Tree {
    fn of(files: &[(&str, &str)]) -> Self {
        let tree = Self(tempfile::tempdir().unwrap());
        for (path, text) in files {
            tree.write(path, text);
        }
        tree
    }

    /// Returns a tree with more files about coupons than the shortlist holds.
    fn crowded(files: &[(&str, &str)]) -> Self {
        let tree = Self::of(files);
        for number in 0..40 {
            tree.write(&format!("crowd{number}/a.py"), "def total(): coupon, coupon, fails\n");
        }
        tree
    }

    fn write(&self, path: &str, text: &str) {
        let path = self.0.path().join(path);
        fs_err::create_dir_all(path.parent().unwrap()).unwrap();
        fs_err::write(path, text).unwrap();
    }

    fn project(&self) -> Project {
        Project::at(self.0.path()).unwrap()
    }

    fn code(&self) -> Codebase {
        Codebase::survey(&self.project(), &IndexSettings::default(), Deadline::NEVER).unwrap()
    }

    /// Waits until the stamps of files that were just written can be relied on.
    fn index(&self) {
        while !self.code().is_indexed() {
            crate::update(&self.project(), &IndexSettings::default(), &TestGrammars, &|_| ())
                .unwrap();
        }
    }

    fn rank(&self, prompt: &str, focus: &Focus) -> Vec<Match> {
        best(
            &self.code(),
            &Clues::of(prompt, None),
            focus,
            10,
            &Parser::Local(&TestGrammars),
            Deadline::NEVER,
        )
        .unwrap()
    }

    fn paths(&self, prompt: &str, focus: &Focus) -> Vec<String> {
        self.rank(prompt, focus).into_iter().map(|file| file.path).collect()
    }

    fn first(&self, prompt: &str) -> String {
        self.paths(prompt, &Focus::default()).swap_remove(0)
    }
}

#[test]
fn a_stack_trace_leads_to_its_innermost_frame_in_the_project() {
    let traces = [
        (
            "py",
            "  File \"/srv/app/shop/Outer.py\", line 1, in a\n  File \"C:\\app\\shop\\Under.py\", line 1, in b\n  File \"/lib/other/Under.py\", line 1\n  File \"/lib/other/Outer.py\", line 1",
        ),
        ("java", "\tat app/com.shop.Under$1.b(Under.java:1)\n\tat com.shop.Outer.a(Outer.java:1)"),
        ("ts", "    at b (file:///srv/shop/Under.ts:1:9)\n    at /srv/shop/Outer.ts:1:2"),
        ("go", "shop.b()\n\t/src/shop/Under.go:1 +0x1d\nshop.a()\n\t/src/shop/Outer.go:1 +0x2"),
        ("rs", "   0: b\n      at ./shop/Under.rs:1:5\n   1: a\n      at ./shop/Outer.rs:1:5"),
    ];
    for (extension, trace) in traces {
        let path = |stem: &str| format!("{stem}.{extension}");
        let files = ["shop/Under", "shop/Outer", "mall/Outer", "mall/Under"].map(path);
        let tree = Tree::of(&files.each_ref().map(|path| (&**path, "// crash")));
        assert_eq!(tree.paths(&format!("It crashes\n{trace}"), &Focus::default()), files);
    }
}

#[test]
fn the_symbol_around_a_frame_is_shown() {
    let others = (0..20).map(|number| format!("def crash_{number}(): pass\n")).collect::<Vec<_>>();
    let tree = Tree::of(&[("cart.py", &(others.concat() + "def _tax():\n    1 / 0\n"))]);
    let found = tree.rank("crash\n  File \"cart.py\", line 22", &Focus::default());
    let last = found[0].symbols.last().unwrap();
    assert_eq!((&*last.name, last.line), ("_tax", 21));
}

#[test]
fn a_named_path_comes_first_however_little_it_says() {
    let tree = Tree::crowded(&[("a.py", ""), ("lib/util.py", ""), ("old/lib/util.py", "")]);
    assert_eq!(tree.first("the coupon total fails, see lib/util.py."), "lib/util.py");
}

#[test]
fn a_quoted_message_leads_to_the_file_that_spells_it() {
    let tree = Tree::crowded(&[
        ("a.py", "def a(): note('up used coupon, has it been')"),
        ("b.py", "def b(): fail(f'coupon {code} has been used up')"),
    ]);
    assert_eq!(tree.first("coupon X1 has been used up"), "a.py");
    assert_eq!(tree.first("I get \"coupon X1 has been used up\""), "b.py");
    assert_eq!(tree.first("ValueError: coupon X1 has been used up"), "b.py");
}

#[test]
fn a_definition_beats_a_use() {
    let tree = Tree::of(&[
        ("Caller.java", "class Caller { void a() { roundPrice(); } }"),
        ("Money.java", "class Money { public static final long roundPrice(long value) { } }"),
    ]);
    assert_eq!(tree.first("roundPrice is off by a cent"), "Money.java");
}

#[test]
fn a_prompt_about_tests_finds_tests_and_shows_them() {
    let tree = Tree::of(&[
        ("cart.go", "package shop\nfunc ApplyCoupon() {}"),
        ("cart_test.go", "package shop\nfunc TestApplyCoupon(t *testing.T) { ApplyCoupon() }"),
    ]);
    assert_eq!(tree.first("ApplyCoupon is wrong"), "cart.go");
    let found = tree.rank("the tests of ApplyCoupon are flaky", &Focus::default());
    assert_eq!((&*found[0].path, &*found[0].symbols[0].name), ("cart_test.go", "TestApplyCoupon"));
}

#[test]
fn the_focus_decides_between_equals_and_overrules_nothing() {
    let tree = Tree::crowded(&[
        ("lead/coupon.py", "def coupon_total(): coupon, total"),
        ("z/a.py", "def total(): coupon, coupon, fails\n"),
        ("z/idle.py", "def idle(): pass"),
    ]);
    let scope = Focus { scope: PathSet::new(["z"]).unwrap(), ..Focus::default() };
    let uncommitted = Focus { uncommitted: ["z/".into()].into(), ..Focus::default() };
    for focus in [scope, uncommitted] {
        let paths = tree.paths("couponTotal", &focus);
        assert_eq!(paths, ["lead/coupon.py"]);
        let paths = tree.paths("the total fails", &focus);
        assert_eq!(paths[0], "z/a.py");
        assert!(!paths.contains(&"z/idle.py".into()));
    }
}

#[test]
fn history_decides_between_equals() {
    let same = "def a(): coupon";
    let tree = Tree::of(&[("coupon.py", same), ("a.py", same), ("b.py", same), ("c.py", same)]);
    let order = |commits: &[&[&str]]| {
        let mut focus = Focus::default();
        for (age, files) in commits.iter().enumerate() {
            focus.history.add_commit(
                age,
                0.0,
                false,
                files.iter().map(ToString::to_string).collect(),
            );
        }
        tree.paths("coupon", &focus).join(" ")
    };
    assert_eq!(order(&[]), "coupon.py a.py b.py c.py");
    assert_eq!(order(&[&["c.py"], &["b.py"]]), "coupon.py c.py b.py a.py");
    let together = &["coupon.py", "b.py"];
    assert_eq!(order(&[&["c.py"], together, together]), "coupon.py b.py c.py a.py");
}

#[test]
fn a_name_is_found_in_any_spelling() {
    let tree = Tree::of(&[
        ("a.py", "def apply(tax): pass\ndef coupon(): pass"),
        ("b.py", "def applyCoupon(tax): pass\ndef other(): pass"),
    ]);
    for spelling in ["apply coupon", "apply-coupon", "APPLY_COUPON", "ApplyCoupon"] {
        assert_eq!(tree.first(&format!("{spelling} is slow")), "b.py", "{spelling}");
    }
}

#[test]
fn a_quoted_label_leads_to_its_line() {
    let tree = Tree::of(&[
        ("bill.js", "function pay(now) { return now }\n"),
        ("page.html", "<h1>Shop</h1>\n\n<button>Pay now</button>\n"),
    ]);
    let found = tree.rank("Make \"Pay now\" green", &Focus::default());
    assert_eq!((&*found[0].path, &found[0].spans[..]), ("page.html", &[3..=3][..]));
}

#[test]
fn a_version_leads_to_the_one_that_it_replaces() {
    let tree = Tree::of(&[("a.toml", "node = 'newest'"), ("b.toml", "node = '24.3.0'")]);
    assert_eq!(tree.first("move to node 24.3.1"), "b.toml");
}

#[test]
fn a_prompt_in_chinese_finds_the_text_that_it_speaks_of() {
    let tree = Tree::of(&[("a.vue", "<p>登录失败</p>"), ("b.vue", "<p>购物车是空的</p>")]);
    assert_eq!(tree.paths("修复购物车的问题", &Focus::default()), ["b.vue"]);
}

#[test]
fn generated_files_rank_last_unless_they_are_asked_for() {
    let stuffed = "coupon total\n".repeat(20);
    let marked = format!("// Code generated by a tool. DO NOT EDIT.\n{stuffed}");
    let tree = Tree::of(&[
        ("coupon-lock.json", &stuffed),
        ("coupon_total.go", &marked),
        ("vendor/coupon/total.go", &format!("{stuffed} zebra")),
        ("shop.go", "// the coupon"),
    ]);
    assert_eq!(tree.paths("coupon total", &Focus::default()), ["shop.go"]);
    assert_eq!(tree.first("why is the coupon in coupon-lock.json?"), "coupon-lock.json");
    assert_eq!(tree.first("read vendor/coupon/total.go"), "vendor/coupon/total.go");
    assert_eq!(tree.first("zebra"), "vendor/coupon/total.go");
}

#[test]
fn a_plan_brings_the_files_that_it_names() {
    let tree = Tree::crowded(&[
        ("docs/plans/refunds.md", "1. Add a column in `db/schema.sql`."),
        ("docs/plans/search.md", "1. Change `web/box.css`."),
        ("db/schema.sql", "create table a ();"),
        ("web/box.css", "a {}"),
    ]);
    for prompt in ["implement docs/plans/refunds.md", "do step one of the refund plan"] {
        let paths = tree.paths(prompt, &Focus::default());
        assert_eq!(paths[..2], ["docs/plans/refunds.md", "db/schema.sql"], "{prompt}");
    }
    assert_eq!(tree.paths("go on with the plan", &Focus::default()), [""; 0]);

    let home = Tree::of(&[("plans/a.md", "Change web/box.css")]);
    let focus = Focus { home: Some(home.0.path().to_owned()), ..Focus::default() };
    assert_eq!(tree.paths("follow ~/plans/a.md", &focus)[0], "web/box.css");
}

#[test]
fn spans_are_the_declarations_and_passages_that_match() {
    let idle = "x = 1\n".repeat(20);
    let code = format!("import coupon\n{idle}def total():\n    a()\n    coupon()\n    b()\n{idle}");
    let tree = Tree::of(&[("cart.py", &code), ("a.css", &format!("{idle}.coupon {{\n total\n}}"))]);
    let spans = |prompt: &str, path: &str| {
        let found = tree.rank(prompt, &Focus::default());
        found.into_iter().find(|it| it.path == path).unwrap().spans
    };
    assert_eq!(spans("coupon total", "cart.py"), [22..=25]);
    assert_eq!(spans("coupon total", "a.css"), [21..=22]);
    assert_eq!(spans("coupon total, and a.css:2-4 a.css:90", "a.css"), [2..=4, 21..=22]);
}

#[test]
fn the_term_index_changes_no_answer() {
    let tree = Tree::crowded(&[
        ("notes.md", "Old coupon totals"),
        ("made.py", "# @generated\ncoupon, total"),
        ("coupon.dat", "coupon total\0"),
    ]);
    let fill = |folder: &str| {
        for number in 1..=4 {
            let filler = format!("# {folder} {}\n", "x".repeat(390)).repeat(800);
            tree.write(
                &format!("{folder}/{number}.py"),
                &(filler + &"# Coupons\n".repeat(number * 400)),
            );
        }
    };
    let ai_dir = tree.project().ai_dir().clone();
    let texts = || TermIndex::open(&ai_dir).map(|index| index.text_count());
    let scores = || {
        let (clues, parser) =
            (Clues::of("old and new coupon totals", None), Parser::Local(&TestGrammars));
        let all = shortlist(&tree.code(), &clues, &Focus::default(), &parser);
        let score = |(path, signals): (String, Signals)| (path, signals.score().to_bits());
        all.unwrap().into_iter().map(score).collect::<Vec<_>>()
    };
    let check = |expected_texts| {
        let before = scores();
        tree.index();
        assert_eq!((scores(), texts()), (before, expected_texts));
    };

    check(None);
    fill("old");
    check(Some(47));
    // A small change waits, and a large one is merged.
    tree.write("old/1.py", "# new coupon");
    check(Some(47));
    fill("new");
    check(Some(51));

    let (path, sound) = (ai_dir.path(".runecho/terms"), scores());
    let bytes = fs_err::read(&path).unwrap();
    for damaged in [&bytes[..bytes.len() - 8], &bytes[..20], &[&bytes[..8], &[0xff; 99]].concat()] {
        fs_err::write(&path, damaged).unwrap();
        assert_eq!((scores(), texts()), (sound.clone(), None));
    }
    let update = || {
        crate::update(&tree.project(), &IndexSettings::default(), &TestGrammars, &|_| ()).unwrap()
    };
    update();
    assert_eq!((scores(), texts()), (sound.clone(), Some(51)));

    // Damage among the postings is met by the first search.
    let mut zeroed = fs_err::read(&path).unwrap();
    zeroed[8 * (2 + 2 * 51 + (1 << 14) + 1)..].fill(0);
    fs_err::write(&path, zeroed).unwrap();
    scores();
    assert_eq!((scores(), texts()), (sound.clone(), None));
    update();
    assert_eq!((scores(), texts()), (sound, Some(51)));
}
