//! A symbol's history over sessions, and the advisory for one that keeps changing.

use serde_json::{Value, json};

use crate::support::{Sandbox, assert_has, assert_lacks};

fn set_rate(sandbox: &Sandbox, rate: u8) {
    sandbox.write(
        "src/tax.py",
        format!("class Tax:\n    def rate(self): return {rate}\ndef rated(): pass\n"),
    );
}

fn snapshot(sandbox: &Sandbox) {
    sandbox.run(&["ai-ir"]).ok();
    sandbox.run(&["ai-ir", "snapshot"]).ok();
}

#[test]
fn each_change_has_its_session_task_and_verify_result() {
    let sandbox = Sandbox::shop();
    sandbox.run(&["ai-task", "add", "Tax", "--verify=grep -q 7 src/tax.py"]).ok();
    sandbox.work("first", || set_rate(&sandbox, 5));
    sandbox.work("idle", || sandbox.append("src/tax.py", "# a comment\n"));
    sandbox.work("second", || set_rate(&sandbox, 7));
    sandbox.write("src/tax.py", "");
    sandbox.work("third", || ());

    let lineage = |name| {
        let entries = sandbox.run(&["ai-ir", "symbol-lineage", name, "--json"]).json();
        let summary =
            |it: &Value| json!([it["change"], it["session_id"], it["tasks"][0]["verify_ok"]]);
        entries.as_array().unwrap().iter().map(summary).collect::<Value>()
    };
    let expected = json!([
        ["introduced", "first", false],
        ["changed", "second", true],
        ["removed", null, null]
    ]);
    assert_eq!([lineage("rate"), lineage("Tax::rate")], [expected.clone(), expected]);
    assert_eq!(
        [lineage("Cart.rate"), lineage("Cart")],
        [json!([]), json!([["present", null, null]])]
    );
    assert_has!(
        sandbox.run(&["ai-ir", "symbol-lineage", "rate"]).ok(),
        "src/tax.py: Tax.rate  second   #1 Tax (verify passed)"
    );
}

#[test]
fn a_symbol_changed_five_times_is_an_advisory_inside_the_scope_only() {
    let sandbox = Sandbox::shop();
    let brief = |session, scope| {
        sandbox.write(".ai/CONTRACT.yaml", format!("title: Tax\nscope: [{scope}]\n"));
        let context = sandbox.prompt(session, "Work on it").context();
        Sandbox::wait_until("the start is stored", || {
            sandbox.run(&["ai-ir", "log"]).ok().contains(session)
        });
        context
    };
    for rate in 0..5 {
        set_rate(&sandbox, rate);
        snapshot(&sandbox);
    }
    assert_lacks!(brief("early", "src"), "CHURN ADVISORY");
    set_rate(&sandbox, 9);
    snapshot(&sandbox);
    let inside = brief("inside", "src");
    assert_has!(inside, "CHURN ADVISORY", "> src/tax.py: Tax.rate, 5 changes");
    assert_lacks!(inside, "Tax, 5 changes");
    assert_lacks!(brief("outside", "tests"), "CHURN ADVISORY");
}

#[test]
fn a_new_projects_first_session_has_introduced_its_symbols() {
    let sandbox = Sandbox::new();
    sandbox.run(&["ai-task", "add", "Tax"]).ok();
    sandbox.work("first", || set_rate(&sandbox, 5));
    assert_eq!(
        sandbox.run(&["ai-ir", "symbol-lineage", "rate", "--json"]).json()[0]["session_id"],
        "first"
    );
}
