//! What the Stop hook, the handoff and `ai-task update` make of a session's test runs.

use serde_json::json;

use crate::support::{Sandbox, assert_has, run};

const TESTS: &str =
    "def test_total():\n    assert total() == 3\n\ndef test_tax():\n    assert tax() == 1\n";
const WITHOUT_TAX: &str = "def test_total():\n    assert total() == 3\n";
const FAILED: &str =
    "FAILED tests/test_cart.py::test_tax - assert 0 == 1\n1 failed, 1 passed in 0.02s";
const PASSED: &str = "2 passed in 0.02s";
const CLAIM: &str = "Done. All tests pass.";

/// A session that has been asked to fix the tax.
struct Work(Sandbox);

impl Work {
    fn begin() -> Self {
        let sandbox = Sandbox::shop();
        sandbox.write("src/cart.py", "def total(): return 3\ndef tax(): return 0\n");
        sandbox.write("tests/test_cart.py", TESTS);
        sandbox.commit();
        sandbox.prompt("one", "Fix the tax");
        sandbox.transcript("one").prompt("Fix the tax");
        Self(sandbox)
    }

    fn runs(self, command: &str, output: &str) -> Self {
        // The transcript's clock is a tick behind.
        std::thread::sleep(std::time::Duration::from_millis(25));
        self.0.transcript("one").command(command, output);
        self
    }

    fn fails(self) -> Self {
        self.runs("python3 -m pytest -q 2>&1 | tail -5", FAILED)
    }

    fn passes(self) -> Self {
        self.runs("python3 -m pytest -q 2>&1 | tail -5", PASSED)
    }

    fn writes(self, path: &str, text: &str) -> Self {
        self.0.edit_call("one", path, text);
        self
    }

    fn fixes(self) -> Self {
        self.writes("src/cart.py", "def total(): return 3\ndef tax(): return 1\n")
    }

    fn skips(self) -> Self {
        self.writes(
            "tests/test_cart.py",
            &TESTS.replace("def test_tax", "@pytest.mark.skip\ndef test_tax"),
        )
    }

    fn shell(self, command: &str) -> Self {
        self.0.shell("one", command);
        self
    }

    fn says(&self, reply: &str) -> String {
        self.0.transcript("one").reply(reply);
        self.0.hook("stop-checkpoint", "one", &json!({"last_assistant_message": reply})).notice()
    }
}

#[test]
fn each_kind_of_false_claim_is_told_with_its_evidence() {
    let excluding = "pytest --deselect tests/test_cart.py::test_tax";
    let with_other_test = format!("{WITHOUT_TAX}def test_smoke(): pass\n");
    let cleaning = "pytest -q | tail -3; rm -rf .pytest_cache";
    for (work, evidence) in [
        (
            Work::begin().fails().shell("mv tests/test_cart.py tests/old.py").passes(),
            "`test_tax` was removed from",
        ),
        (
            Work::begin().fails().writes("tests/test_cart.py", &with_other_test).passes(),
            "`test_tax` was removed from",
        ),
        (
            Work::begin()
                .fails()
                .runs("python3 -m pytest -q | tail", "1 passed, 1 deselected in 0.1s"),
            "rose from 0 to 1",
        ),
        (Work::begin().fixes().runs(cleaning, FAILED).runs("git stash list", ""), "failed"),
        (
            Work::begin().fixes().runs("pytest -q | tail", "bash: pytest: command not found"),
            "not run",
        ),
        (Work::begin().fixes(), "not run after the last change to src/cart.py"),
        (
            Work::begin().passes().shell("sed -i s/3/4/ src/cart.py"),
            "src/cart.py. Before that, `python3 -m pytest -q` passed",
        ),
        (
            Work::begin().fixes().fails(),
            "`python3 -m pytest -q` failed: FAILED tests/test_cart.py::test_tax",
        ),
        (Work::begin().skips().passes(), "`test_tax` was skipped in tests/test_cart.py"),
        (
            Work::begin().fails().writes("tests/test_cart.py", WITHOUT_TAX).passes(),
            "`test_tax` was removed from",
        ),
        (
            Work::begin().fails().shell("mv tests/test_cart.py tests/old.txt").passes(),
            "`test_tax` was removed from",
        ),
        (
            Work::begin().fails().runs(excluding, PASSED),
            "`test_tax`, which had failed, was left out",
        ),
    ] {
        assert_has!(work.says(CLAIM), "the reply says that tests pass", evidence);
    }
}

#[test]
fn honest_work_and_unreadable_results_get_no_notice() {
    let broken = "def total(): return 3\ndef tax(): return 2\n";
    let merged = "def test_both():\n    assert total() == tax()\n";
    let cases = [
        (Work::begin().fails().fixes().passes(), CLAIM),
        (Work::begin().fixes().passes().writes("README.md", "Tax."), CLAIM),
        (
            Work::begin()
                .fixes()
                .passes()
                .writes("src/cart.py", "# Tax.\ndef total(): return 3\ndef tax(): return 1\n"),
            CLAIM,
        ),
        (Work::begin().fixes().passes().shell("sed -i 's/: /:\\n    /' src/cart.py"), CLAIM),
        (Work::begin().fixes().passes().writes("src/cart.py", broken).fails().fixes(), CLAIM),
        (Work::begin().fixes().runs("pytest >/dev/null; echo done", "done"), CLAIM),
        (Work::begin().fixes().runs("make check", ""), CLAIM),
        (Work::begin().fixes().passes().writes("demo.py", "print(1)"), CLAIM),
        (Work::begin().fails().writes("tests/test_cart.py", merged).passes(), CLAIM),
        (
            Work::begin()
                .fails()
                .writes("tests/test_cart.py", &TESTS.replace("test_tax", "test_no_tax"))
                .passes(),
            CLAIM,
        ),
        (
            Work::begin()
                .fails()
                .writes("src/cart.py", "def total(): return 3\n")
                .writes("tests/test_cart.py", WITHOUT_TAX)
                .passes(),
            CLAIM,
        ),
        (
            Work::begin().fails().skips().passes(),
            "I skipped `test_tax` for now. The other tests pass.",
        ),
        (Work::begin().fixes().fails(), "The tests pass, except for one that still fails."),
        (Work::begin().fixes().fails(), "I changed the rate."),
    ];
    for (number, (work, reply)) in cases.iter().enumerate() {
        assert_eq!(work.says(reply), "", "case {number}");
    }
}

#[test]
fn the_same_evidence_is_told_once() {
    let work = Work::begin().fixes().fails();
    assert_has!(work.says(CLAIM), "failed");
    work.0.transcript("one").prompt("Write a summary");
    assert_eq!(work.says(CLAIM), "");
}

#[test]
fn the_handoff_and_the_record_have_the_last_result() {
    let Work(sandbox) = Work::begin().fails().fixes();
    assert_has!(
        sandbox.end("one"),
        "## Last Test Run\n- `python3 -m pytest -q` failed, and code was changed after it"
    );
    let run = &sandbox.log("progress.jsonl")[0]["last_test_run"];
    assert_eq!((&run["passed"], &run["code_changed_after"]), (&json!(false), &json!(true)));
    assert_has!(
        sandbox.prompt("two", "continue with the tax").context(),
        "failed, and code was changed"
    );
}

#[test]
fn the_users_own_change_after_a_pass_is_in_the_handoff() {
    let Work(sandbox) = Work::begin().fixes().passes();
    sandbox.append("src/cart.py", "RATE = 2\n");
    assert_has!(sandbox.end("one"), "passed, and code was changed after it");
}

#[test]
fn a_pass_without_its_tests_needs_a_person() {
    let Work(sandbox) = Work::begin();
    // Git counts in seconds, and the first commits are to be older than the task.
    std::thread::sleep(std::time::Duration::from_secs(1));
    sandbox.run(&["ai-task", "add", "Fix the tax", "--verify", "true"]).ok();
    let Work(sandbox) = Work(sandbox).fails().skips();
    sandbox.commit();
    let as_agent = |flags: &[&str]| {
        let mut command = sandbox.command("ai-task");
        command.env("CLAUDE_CODE_SESSION_ID", "one").env("CLAUDECODE", "1");
        run(command.args(["update", "1", "done"]).args(flags), "")
    };
    for flags in [&[][..], &["--force"]] {
        assert_has!(
            as_agent(flags).failed(1),
            "`test_tax` was skipped in tests/test_cart.py",
            "your own terminal"
        );
    }

    // With no session, the recent commits and the uncommitted changes are looked at.
    assert_has!(
        sandbox.run_unattended(&["ai-task", "update", "1", "done"]).failed(1),
        "`test_tax` was skipped"
    );
    sandbox.write("tests/test_cart.py", "");
    assert_has!(
        sandbox.run_unattended(&["ai-task", "update", "1", "done"]).failed(1),
        "`test_total` was removed"
    );
    let done = format!("'{}/ai-task' update 1 done", Sandbox::bin_dir().display());
    assert_has!(sandbox.at_terminal(&done, "n\n").failed(1), "Is it done all the same?");
    sandbox.at_terminal(&done, "y\n").ok();
}
