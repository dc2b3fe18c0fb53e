//! Drift and claims: at a stop, and with `ai-ir validate-claims`.

use std::fs;

use serde_json::json;

use crate::support::{Sandbox, assert_has};

impl Sandbox {
    pub(crate) fn wait_for_start_snapshot(&self) {
        let is_stored = || self.run(&["ai-ir", "log"]).ok().contains("session-start");
        Self::wait_until("the session's start is stored", is_stored);
    }
}

fn started() -> Sandbox {
    let sandbox = Sandbox::shop();
    sandbox.prompt("s", "Look at the cart");
    sandbox.wait_for_start_snapshot();
    sandbox
}

/// Stops with `reply`, and returns what the next prompt is told.
fn told_after(sandbox: &Sandbox, reply: &str) -> String {
    let stop = sandbox.hook("stop-checkpoint", "s", &json!({"last_assistant_message": reply}));
    assert_eq!(stop.stdout, "");
    sandbox.wait_for_job("ReviewReply");
    sandbox.hook("session-governor", "s", &json!({"prompt": "<task-notification>"})).context()
}

#[test]
fn drift_is_told_once_and_only_for_symbols_that_come_or_go() {
    let sandbox = started();
    sandbox.write("src/login.py", "# Checks.\ndef check_password(user):\n    return True\n");
    assert_eq!(told_after(&sandbox, "Done."), "");

    sandbox.write("src/login.py", "def check_token(user): pass\n");
    insta::assert_snapshot!(told_after(&sandbox, "Done."), @r"
    IR_DRIFT: someone else has changed the code's structure: 1 symbol added, 1 removed.
    > - check_password (src/login.py)
    > + check_token (src/login.py)
    ");
    assert_eq!(told_after(&sandbox, "Done."), "");

    sandbox.write("src/login.py", "");
    assert_has!(told_after(&sandbox, "Done."), "0 symbols added, 1 removed", "- check_token");
    assert_eq!(sandbox.faults(), ["IR_DRIFT 2", "IR_DRIFT 1"]);
}

#[test]
fn the_agents_own_changes_and_a_checkout_are_no_drift() {
    let sandbox = started();
    let (transcript, login) = (sandbox.transcript("s"), sandbox.project.join("src/login.py"));
    sandbox.write(&login, "def check_token(user): pass\n");
    transcript.call("Edit", &json!({"file_path": login}), None);
    transcript.free_call("make stubs", || sandbox.write("src/stubs.py", "def stub(): pass\n"));
    assert_eq!(told_after(&sandbox, "Done."), "");

    sandbox.append(&login, "def log_out(): pass\n");
    assert_has!(told_after(&sandbox, "Done."), "1 symbol added, 0 removed", "+ log_out");

    sandbox.commit();
    sandbox.git(&["checkout", "-qb", "older", "HEAD~1"]);
    assert_eq!(told_after(&sandbox, "Done."), "");
    assert_eq!(sandbox.faults(), ["IR_DRIFT 1"]);
}

#[test]
fn a_name_that_is_in_doubt_or_that_the_agent_has_seen_is_not_told() {
    let sandbox = started();
    assert_eq!(told_after(&sandbox, "`apply_voucher` takes the code."), "");
    sandbox.transcript("s").command("grep -r coupon ../billing", "def apply_coupons(cart):");
    assert_eq!(told_after(&sandbox, "`apply_coupons` takes the cart."), "");
}

#[test]
fn a_wrong_name_is_told_once_with_the_nearest() {
    let sandbox = started();
    let reply = "`Cart.apply_coupons` is tested in tests/test_carts.py.";
    insta::assert_snapshot!(told_after(&sandbox, reply), @r"
    HALLUCINATION: your earlier reply named what this project's code does not have; check before you rely on it.
    > `apply_coupons`; the nearest is `apply_coupon` (src/cart.py)
    > `tests/test_carts.py`; the nearest is `tests/test_cart.py`
    ");
    assert_eq!(told_after(&sandbox, reply), "");
    assert_eq!(sandbox.faults(), ["HALLUCINATION 2"]);
    assert_eq!(sandbox.git_status(), "");
}

#[test]
fn what_was_just_removed_is_no_hallucination() {
    let sandbox = started();
    sandbox.write("src/login.py", "def check_token(user, user_token): pass\n");
    sandbox.commit();
    sandbox.write("src/login.py", "def check_token(user): pass\n");
    told_after(&sandbox, "`check_password` took a string, and `user_token` too.");
    assert_eq!(sandbox.faults(), ["IR_DRIFT 2"]);
}

#[test]
fn an_earlier_proposal_may_be_discussed_but_not_claimed_as_done() {
    let sandbox = started();
    assert_eq!(told_after(&sandbox, "I could add `remove_coupon`."), "");
    assert_eq!(told_after(&sandbox, "`remove_coupon` takes the code."), "");
    assert_has!(told_after(&sandbox, "I added `remove_coupon`."), "HALLUCINATION");
}

#[test]
fn the_switch_turns_both_off() {
    let sandbox = started();
    sandbox.set_user_settings("claims.enabled: false");
    sandbox.write("src/login.py", "");
    assert_eq!(told_after(&sandbox, "See `apply_coupons`."), "");
    assert!(sandbox.faults().is_empty());
}

#[test]
fn any_text_is_validated_with_its_secrets_masked() {
    let sandbox = Sandbox::shop();
    let key = format!("sk-ant-{}", "x".repeat(40));
    sandbox.write("notes.md", format!("`Cart` is fine. `checkPassword` takes {key}."));
    let validate = |flag| sandbox.run(&["ai-ir", "validate-claims", flag]);
    assert_has!(validate("--text=notes.md").failed(1), "`ai-ir` writes it");
    sandbox.run(&["ai-ir"]).ok();

    let context = "`checkPassword` takes [redacted].";
    let mismatch = json!({"ref": "checkPassword", "context": context, "nearest": "check_password"});
    assert_eq!(validate("--text=notes.md").json(), json!({"checked": 2, "mismatches": [mismatch]}));
    assert_has!(validate("--text=absent.md").failed(1), "absent.md");
    assert_has!(validate("--json").failed(2), "--text <FILE>");
    validate("--nonsense").failed(2);
}

#[test]
fn the_go_releases_index_serves_wherever_it_lies() {
    let sandbox = Sandbox::new();
    let entry = json!({"hash": "", "imports": null, "functions": ["ServeOrder"], "classes": null, "exports": null});
    let index = json!({"version": 1, "root_hash": "", "files": {"main.go": entry}});
    fs::write(sandbox.config.with_file_name("old.json"), index.to_string()).unwrap();
    sandbox.write("notes.md", "`ServeOrder` calls `func ServeOrders()`.");
    let flag = format!("--ir={}", sandbox.config.with_file_name("old.json").display());
    let report = sandbox.run(&["ai-ir", "validate-claims", "--text", "notes.md", &flag]).json();
    assert_eq!(
        [&report["checked"], &report["mismatches"][0]["nearest"]],
        [&json!(2), &json!("ServeOrder")]
    );
}
