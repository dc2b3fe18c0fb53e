//! What is checked mid-turn, hard caps, and the status line.

use serde_json::{Value, json};

use crate::support::{Sandbox, assert_has, run};

fn batch(sandbox: &Sandbox, session: &str, fields: &Value) -> Value {
    sandbox.hook("context-pressure", session, fields).json()
}

/// Spends in a turn, and says whether that stopped it.
fn spend(sandbox: &Sandbox, session: &str, cents: u64) -> bool {
    sandbox.transcript(session).spend(cents);
    batch(sandbox, session, &json!({}))["continue"] == false
}

fn refusal(sandbox: &Sandbox, session: &str) -> Option<String> {
    let reply = sandbox.prompt(session, "go on").json();
    (reply["decision"] == "block").then(|| reply["reason"].to_string())
}

#[test]
fn a_level_is_announced_mid_turn_and_to_the_main_thread() {
    let sandbox = Sandbox::new();
    sandbox.transcript("a").spend(1700);
    assert_eq!(batch(&sandbox, "a", &json!({"agent_id": "x"})), Value::Null);
    assert_has!(
        batch(&sandbox, "a", &json!({})).to_string(),
        "systemMessage",
        "(level 2). It went on output"
    );
    assert_eq!(sandbox.prompt("a", "go on").stdout, "");
}

#[test]
fn a_cap_stops_the_session_until_the_user_raises_it() {
    let sandbox = Sandbox::shop();
    sandbox.set_user_settings("budget.hard_cap_usd: 0.5");
    sandbox.write(".ai/config.yaml", "budget.hard_cap_usd: 100");
    sandbox.prompt("a", "Add sales tax");
    sandbox.transcript("a").prompt("Add sales tax").subagent("x").spend(30);
    assert_eq!([10, 30].map(|cents| spend(&sandbox, "a", cents)), [false, true]);
    assert_has!(refusal(&sandbox, "a").unwrap(), "$0.70, against a cap of $0.50", "budget raise");
    let spawn = sandbox.hook("model-enforcer", "a", &json!({"tool_input": {}})).json();
    assert_eq!(spawn["hookSpecificOutput"]["permissionDecision"], "deny");
    Sandbox::wait_until("the handoff is saved", || sandbox.exists(".ai/handoff.md"));
    assert_eq!((refusal(&sandbox, "b"), sandbox.faults()), (None, vec!["HARD_CAP 50".to_owned()]));

    let raise = "budget raise 0.2 --session a";
    assert_has!(
        sandbox.run_unattended(&["ai-governor", "budget", "raise"]).failed(1),
        "needs a terminal"
    );
    assert_has!(
        sandbox.at_terminal(&format!("CLAUDECODE=1 \"$GOVERNOR\" {raise}"), "").failed(1),
        "agent session"
    );
    assert_has!(sandbox.at_terminal(&format!("\"$GOVERNOR\" {raise}"), "").ok(), "cap of $0.90");
    assert_eq!(refusal(&sandbox, "a"), None);
    assert_eq!([10, 10].map(|cents| spend(&sandbox, "a", cents)), [false, true]);
}

#[test]
fn a_days_cap_counts_every_session_but_not_a_forked_past() {
    let sandbox = Sandbox::new();
    sandbox.set_user_settings("budget.daily_cap_usd: 0.5\nhandoff.enabled: false");
    sandbox.transcript("fork").spend(90);
    sandbox.hook("constraint-reinjector", "fork", &json!({"source": "fork"}));
    // The transcript's clock is set back a little.
    std::thread::sleep(std::time::Duration::from_millis(50));
    assert_eq!(["fork", "a"].map(|session| refusal(&sandbox, session)), [None, None]);
    assert_eq!(["a", "fork"].map(|session| spend(&sandbox, session, 30)), [false, true]);
    assert_has!(refusal(&sandbox, "new").unwrap(), "today has cost $0.60");
}

#[test]
fn a_tasks_cap_holds_across_sessions_until_it_is_done() {
    let sandbox = Sandbox::new();
    sandbox.set_user_settings("budget.task_cap_usd: 0.5\nhandoff.enabled: false");
    sandbox.write(".ai/CONTRACT.yaml", "title: Tax\nscope: [src]\n");
    _ = ["a", "b"].map(|session| sandbox.prompt(session, "go"));
    assert_eq!(["a", "b"].map(|session| spend(&sandbox, session, 30)), [false, true]);
    assert_has!(refusal(&sandbox, "new").unwrap(), "task 1 has cost $0.60");
    sandbox.run(&["ai-task", "update", "1", "done"]).ok();
    assert_eq!(refusal(&sandbox, "a"), None);
}

#[test]
fn going_in_circles_is_raised_once() {
    let sandbox = Sandbox::new();
    let is_raised = (0..5)
        .map(|_| sandbox.prompt("a", "fix the login bug").context().contains("PROMPT_ANOMALY"));
    assert_eq!(is_raised.collect::<Vec<_>>(), [false, false, true, false, false]);
    assert_eq!(sandbox.faults(), ["PROMPT_ANOMALY 3"]);
}

#[test]
fn the_status_line_is_installed_on_request() {
    let sandbox = Sandbox::shop();
    let (settings, install) = (
        sandbox.config.join("settings.json"),
        ["ai-governor", "install", "--statusline", "--apply"],
    );
    sandbox.write(&settings, "{ }");
    sandbox.run(&install).ok();
    assert_eq!(sandbox.run(&["ai-governor", "install"]).ok(), "Nothing to change.\n");
    sandbox.write(".ai/CONTRACT.yaml", "title: Tax\nscope: [src]\n");
    sandbox.prompt("a", "where is the coupon code validated?");
    let line = || {
        let command = sandbox.read_json(&settings)["statusLine"]["command"].clone();
        let input = json!({"session_id": "a", "cost": {"total_cost_usd": 1.234}, "context_window": {"used_percentage": 12}});
        run(sandbox.command("sh").args(["-c", command.as_str().unwrap()]), input.to_string()).ok()
    };
    assert_eq!(line(), "$1.23 of $8.00 · context 12% · route haiku · #1 Tax\n");
    sandbox.set_user_settings("budget.hard_cap_usd: 20");
    assert_has!(line(), "$1.23 of $20.00 cap");
    sandbox.run(&["ai-governor", "uninstall", "--apply"]).ok();
    assert_eq!(sandbox.read(&settings), "{ }");
}
