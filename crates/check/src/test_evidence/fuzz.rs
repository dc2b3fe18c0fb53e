//! The fuzz target for what is read of tests and of an agent's replies.

use std::path::Path;

use runecho_exec::git::layout::Branches;
use runecho_fuzz::{fuzz_family, shortened};
use runecho_guard::Step;

use super::claim::{self, Claim};
use super::edit::Edit;
use super::output::{self, TestResult};
use super::runners::{self, Testing};
use super::source;
use super::weakening::weakened_by;
use crate::claims::prose::Prose;
use crate::claims::stance::Stance;

const SEEDS: [&str; 10] = [
    "test result: ok. 3 passed; 0 failed; 1 ignored",
    "[web] \u{1b}[31mTests: 1 failed, 2 total\na.py .F [100%]\n--- FAIL: TestA",
    "uv run pytest -k not a --deselect=b\ngit stash\nsed -i a.py",
    "npm run test:unit\nmake check\ngit checkout -b a",
    "#[test]\n#[ignore]\nfn a() { pay() } // b\npub fn pay() {}",
    "def test_a():\n  pytest.skip('#')\nit.skip(\"b\", () => {})",
    "func (c Cart) TestA(t *testing.T) {\nt.Skip()\n}",
    "All 12 tests in `a.py` pass. I removed the flaky test.",
    "I added `pub fn Cart<T>::total(a_b)`, e.g. in src/a.rs:12.",
    "Next steps:\n- rename getUser() to `<name>`\n```\na_b\n```",
];
const WORDS: &str = "`,```,\",',(,),<,>,{,},::,. ,: ,- ,|,#,//,=,0,npx ,cargo ,git ,--test ,--skip ,tests ,pass ,passed ,failed ,\
    skipped ,not ,and ,if ,in ,FAILED,ok  \t,def ,class ,fn ,async ,@Test\n,@skip\n,xit ,.py,instead of ,would ";

#[test]
fn tests_and_claims() {
    let words: Vec<_> = WORDS.split(',').chain([","]).collect();
    fuzz_family(
        &SEEDS,
        &words,
        &[&check_output, &check_commands, &check_source, &check_claim, &check_mentions],
    );
}

fn check_output(text: &str) {
    let failed = TestResult::shown_in(&format!("--- FAIL: TestCart\n{text}"), false);
    assert_eq!(failed, TestResult::Failed("--- FAIL: TestCart".to_owned()), "it hides a failure");
    assert!(output::left_out_count(&format!("2 skipped\n{text}")) >= Some(2));
    assert!(output::shows_failure_of(&format!("FAILED test_cart\n{text}"), "test_cart"));
}

fn check_commands(text: &str) {
    let step = |line: &str| Step {
        words: line.split(' ').map(str::to_owned).collect(),
        is_repeated: false,
        branches: Branches::default(),
    };
    let command = format!("{text}\npytest");
    let testing = Testing::of(&command.lines().map(step).collect::<Vec<_>>());
    assert!(testing.runner.is_some() && runners::may_concern_tests(&command), "it hides a runner");
    assert!(testing.exclusions.iter().all(|name| command.contains(name)));
}

fn check_source(text: &str) {
    let edit = |path: &str, before: &str, after: &str| {
        Edit::of_bytes(Path::new(path), Some(before.into()), Some(after.into()))
    };
    let moved = [edit("a.rs", text, ""), edit("b.rs", "", text)];
    assert_eq!(weakened_by(&moved), [], "a test that has moved counts as removed");
    for removed in weakened_by(&moved[..1]) {
        assert!(text.contains(&removed.name));
    }
    for (path, comment) in [("a.py", "# note"), ("a.rs", "// note")] {
        let essence = |text: &str| source::essence(Path::new(path), text);
        assert_eq!(essence(&format!("{comment}\n{text}")), essence(text));
    }
}

fn check_claim(text: &str) {
    let text = shortened(text);
    let claim = Claim::of(&format!("All tests pass.\n\n{text}")).expect("it hides a claim");
    assert!(claim.is_about_all);
    // Any answer can be right, so only a crash is looked for.
    let _ = (claim.admits_failure(), claim.admits_no_run(), claim.admits_removal_of("a"));
    claim::asks_for_removal(text);
}

fn check_mentions(text: &str) {
    let prose = Prose::read(&format!("I added `first_name`.\n\n{text}"));
    let stances: Vec<_> = prose.mentions.iter().map(Stance::of).collect();
    assert_eq!(prose.mentions[0].written, "`first_name`");
    assert!(matches!(stances[0], Stance::Done), "it changes an earlier paragraph");
}
