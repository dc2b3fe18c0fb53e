//! Snapshots of the index, by hand and by hooks.

use crate::support::{Sandbox, assert_has, assert_lacks};

fn ir(sandbox: &Sandbox, args: &[&str]) -> String {
    sandbox.run(&[&["ai-ir"], args].concat()).ok()
}

fn snapshot(sandbox: &Sandbox) -> String {
    ir(sandbox, &[]);
    ir(sandbox, &["snapshot"])
}

#[test]
fn a_diff_names_the_files_and_symbols_that_changed() {
    let sandbox = Sandbox::shop();
    assert_has!(sandbox.run(&["ai-ir", "snapshot"]).failed(1), "`ai-ir` writes it");
    assert_eq!(ir(&sandbox, &["diff", "--since=manual"]) + &ir(&sandbox, &["verify"]), "");
    assert_eq!(snapshot(&sandbox), "1\n");
    assert_eq!(ir(&sandbox, &["diff", "--since", "manual", "--compact"]), "");

    sandbox.write("src/login.py", "def check_password(user):\n    return 1\ndef log_out(): pass\n");
    sandbox.write("src/tax.py", "RATE = 1\n");
    sandbox.git(&["rm", "-q", "tests/test_cart.py"]);
    snapshot(&sandbox);
    let diff = ir(&sandbox, &["diff", "1", "2", "."]);
    insta::assert_snapshot!(diff.split_once("\n\n").unwrap().1, @"
    ADDED (1 file):
      src/tax.py
        + RATE

    REMOVED (1 file):
      tests/test_cart.py
        - make_cart
        - test_apply_coupon

    MODIFIED (1 file):
      src/login.py
        + log_out
        ~ check_password

    Summary: +2 symbols, -2 symbols, ~1 symbol across 3 files
    ");
    assert_has!(sandbox.run(&["ai-ir", "diff", "1", "9"]).failed(1), "no snapshot 9");
    assert_has!(sandbox.run(&["ai-ir", "log", "--nope"]).failed(2), "--nope");
    assert_eq!(sandbox.run(&["ai-ir", "log", "--n=1", "--json"]).json()[0]["id"], 2);
    assert_lacks!(sandbox.git_status(), ".ai");
}

#[test]
fn churn_is_what_changes_again_and_again() {
    let sandbox = Sandbox::shop();
    for round in 0..4 {
        sandbox
            .write("src/login.py", format!("def steady(): pass\ndef restless(): return {round}\n"));
        snapshot(&sandbox);
    }
    assert_eq!(
        ir(&sandbox, &["churn"]),
        "CHURN: 1 hot file, 1 hot symbol across 3 diffs\n3  src/login.py\n3  src/login.py  restless\n"
    );
    assert_eq!(
        ir(&sandbox, &["churn", "--n=2", "--compact"]),
        "CHURN: 0 hot files, 0 hot symbols across 1 diff\n"
    );
}

#[test]
fn the_go_releases_index_can_be_stored() {
    let sandbox = Sandbox::new();
    sandbox.add_go_release_state();
    assert_eq!(sandbox.run(&["ai-ir", "snapshot", "--json"]).json()["files"], 4);
}

#[test]
fn sessions_are_bracketed_and_the_next_one_hears_what_changed_between() {
    let sandbox = Sandbox::shop();
    sandbox.prompt("a", "Add tax");
    Sandbox::wait_until("the start is stored", || ir(&sandbox, &["log"]).contains("session-start"));
    sandbox.transcript("a").prompt("Add tax");
    sandbox.write("src/tax.py", "def tax(): pass\n");
    assert_has!(
        sandbox.end("a"),
        "## Structural Changes\n- IR DIFF [",
        "+1 symbol, -0 symbols, ~0 symbols across 1 file"
    );
    assert_has!(ir(&sandbox, &["verify", "--session=a"]), "+ tax");
    sandbox.end("a");
    assert_eq!(ir(&sandbox, &["log"]).matches("session-").count(), 2);

    assert_lacks!(sandbox.run(&["ai-context", "--providers=gitdiff"]).ok(), "IR DIFF");
    sandbox.write("src/tax.py", "def vat(): pass\n");
    assert_has!(
        sandbox.prompt("b", "hello").context(),
        "IR DIFF since the last session",
        "> modified src/tax.py +vat -tax"
    );
}

#[test]
fn a_damaged_history_is_set_aside_and_told_of_once() {
    // From its first byte, and from deep inside.
    for start in [0, 8192] {
        let sandbox = Sandbox::shop();
        sandbox.run(&["ai-ir"]).ok();
        sandbox.run(&["ai-ir", "snapshot"]).ok();
        let mut bytes = std::fs::read(sandbox.project.join(".ai/history.db")).unwrap();
        bytes[start..].fill(7);
        sandbox.write(".ai/history.db", &bytes);

        let taken = sandbox.run(&["ai-ir", "snapshot"]);
        assert_has!(taken.stderr, "was damaged");
        assert_eq!(
            std::fs::read(
                sandbox.project.join(taken.stderr.split(' ').next_back().unwrap().trim())
            )
            .unwrap(),
            bytes
        );
        assert_eq!(taken.ok(), "1\n");
        let notices = ["a", "b"].map(|session| sandbox.prompt(session, "Go").notice());
        assert_eq!(notices.map(|it| it.contains("was damaged")), [true, false]);
        assert_eq!(sandbox.git_status(), "");
    }
}
