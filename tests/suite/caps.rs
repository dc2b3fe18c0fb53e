//! Caps and rules hold when something breaks.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Sandbox, assert_has, assert_lacks, run};

const RULES: &str = "budget:\n  hard_cap_usd: 0.5\nguard:\n  custom:\n    mine:\n      command: make deploy\n      verdict: deny\n";

fn is_stopped(sandbox: &Sandbox, session: &str) -> bool {
    sandbox.hook("context-pressure", session, &json!({})).json()["continue"] == false
}

fn deploy(sandbox: &Sandbox) -> Value {
    let input = json!({"tool_input": {"command": "make deploy"}});
    sandbox.hook("destructive-bash-guard", "a", &input).json()
}

#[test]
fn a_syntax_error_leaves_the_last_good_settings_in_force_and_is_told_once() {
    for was_ever_good in [true, false] {
        let sandbox = Sandbox::shop();
        if was_ever_good {
            sandbox.write(".ai/config.yaml", RULES);
            sandbox.prompt("a", "Go");
        }
        sandbox.write(".ai/config.yaml", format!("{RULES}context: budget: 1\n"));
        let [first, second] = [deploy(&sandbox), deploy(&sandbox)];
        assert_eq!(second["hookSpecificOutput"]["permissionDecision"], "deny");
        assert_has!(first["systemMessage"].to_string(), "config.yaml", "line 8");
        assert_eq!(second["systemMessage"], Value::Null);
        sandbox.transcript("a").spend(60);
        assert!(is_stopped(&sandbox, "a"));
    }
}

#[test]
fn a_cap_holds_when_the_state_cannot_be_saved() {
    let sandbox = Sandbox::shop();
    sandbox.set_user_settings("budget.hard_cap_usd: 0.5");
    sandbox.transcript("a").spend(60);
    let payload =
        json!({"session_id": "a", "transcript_path": sandbox.transcript("a").path, "prompt": "Go"});
    for (hook, refusal) in
        [("context-pressure", r#""continue":false"#), ("session-governor", "block")]
    {
        let mut command = sandbox.command_with_room_for(0, "ai-governor");
        assert_has!(run(command.args(["hook", hook]), payload.to_string()).stdout, refusal);
    }
}

#[test]
fn damaged_spend_files_are_rebuilt_from_the_transcripts() {
    let sandbox = Sandbox::shop();
    sandbox.set_user_settings("budget.daily_cap_usd: 0.5\nhandoff.enabled: false");
    sandbox.prompt("a", "Go");
    sandbox.transcript("a").spend(40);
    assert!(!is_stopped(&sandbox, "a"));
    sandbox.truncate_user_state();
    sandbox.prompt("b", "Go");
    sandbox.transcript("b").spend(20);
    let answer = sandbox.hook("context-pressure", "b", &json!({})).stdout;
    assert_has!(answer, "today has cost $0.60");
}

#[test]
fn a_days_account_that_was_deleted_still_counts_for_a_new_session() {
    let sandbox = Sandbox::shop();
    sandbox.set_user_settings("budget.daily_cap_usd: 0.5\nhandoff.enabled: false");
    sandbox.transcript("a").spend(40);
    assert!(!is_stopped(&sandbox, "a"));
    fs::remove_dir_all(sandbox.user_state().join("spending")).unwrap();
    sandbox.transcript("b").spend(20);
    assert!(is_stopped(&sandbox, "b"));
}

#[test]
fn settings_that_the_agent_stashes_stay_in_force_and_those_that_the_user_deletes_do_not() {
    let sandbox = Sandbox::shop();
    let stash = json!({"tool_input": {"command": "git stash -u"}});
    sandbox.write(".ai/config.yaml", RULES);
    sandbox.hook("destructive-bash-guard", "a", &stash);
    sandbox.git(&["stash", "-u"]);
    assert_has!(deploy(&sandbox).to_string(), "deny", "a git command has taken");
    let set = sandbox.run_words("ai-governor config set --project budget.hard_cap_usd 5");
    assert_has!(set.stderr, "nothing was changed, since a git command has taken");
    sandbox.run_words("ai-governor config get --project budget").ok();
    sandbox.git(&["stash", "pop"]);
    assert!(!is_stopped(&sandbox, "a"));
    sandbox.run(&["rm", ".ai/config.yaml"]).ok();
    assert_eq!(deploy(&sandbox), Value::Null);
}

#[test]
fn every_kind_of_broken_settings_is_told_with_its_line() {
    for (broken, line) in
        [("<<<<<<< HEAD\nbudget\n", "line 1"), ("# Mine\nbudget:\n  hard_cap_usd:0.5\n", "line 2")]
    {
        let sandbox = Sandbox::shop();
        sandbox.write(".ai/config.yaml", RULES);
        sandbox.prompt("a", "Go");
        // A hook may read the file while an editor saves it.
        sandbox.write(".ai/config.yaml", "");
        deploy(&sandbox);
        sandbox.write(".ai/config.yaml", broken);
        assert_has!(deploy(&sandbox).to_string(), "deny", line);
    }
}

#[test]
fn without_any_state_the_user_still_hears_of_broken_settings_and_a_missing_transcript() {
    let sandbox = Sandbox::shop();
    sandbox.write(sandbox.user_state(), "not a folder");
    sandbox.write(".ai/config.yaml", format!("{RULES}context: budget: 1\n"));
    let missing = json!({"transcript_path": sandbox.home.join("none.jsonl"), "prompt": "Go"});
    assert_has!(sandbox.hook("session-governor", "a", &missing).stdout, "line 8");
    assert_has!(sandbox.hook("stop-checkpoint", "a", &missing).stdout, "without a transcript");
}

fn cost_of(model: &str, usage: &Value) -> Value {
    let sandbox = Sandbox::new();
    let message = json!({"id": "m", "model": model, "usage": usage});
    sandbox.transcript("a").line(json!({"type": "assistant", "message": message}));
    sandbox
        .run(&["ai-session", "cost", sandbox.transcript("a").path.to_str().unwrap(), "--json"])
        .json()
}

#[test]
fn an_advisors_calls_are_counted_at_its_own_price() {
    let own = json!({"type": "message", "output_tokens": 100_000});
    let advice =
        json!({"type": "advisor_message", "model": "claude-opus-4-1", "output_tokens": 100_000});
    let cost = cost_of(
        "claude-sonnet-5-6",
        &json!({"output_tokens": 100_000, "iterations": [own, advice]}),
    );
    assert_eq!(cost["total_cost_usd"], 8.5);
}

#[test]
fn older_models_have_prices_under_every_providers_name() {
    for (model, usd) in [
        ("claude-opus-4-20250514", 75.0),
        ("us.anthropic.claude-opus-4-1-20250805-v1:0", 75.0),
        ("claude-sonnet-4@20250514", 15.0),
        ("claude-3-7-sonnet-20250219", 15.0),
        ("anthropic.claude-3-5-haiku-20241022-v1:0", 4.0),
        ("claude-3-haiku@20240307", 1.25),
    ] {
        let cost = cost_of(model, &json!({"output_tokens": 1_000_000}));
        assert_eq!(
            json!([cost["total_cost_usd"], cost["estimated"]]),
            json!([usd, false]),
            "{model}"
        );
    }
}

#[test]
fn nothing_is_routed_to_a_model_that_the_api_does_not_have() {
    let sandbox = Sandbox::shop();
    let explore = |session| {
        sandbox.prompt(session, "where is the coupon code validated?");
        let input = json!({"subagent_type": "Explore", "prompt": "Find the coupon code"});
        sandbox.hook("model-enforcer", session, &json!({"tool_input": input})).stdout
    };
    sandbox.transcript("a").spend(1);
    assert_has!(explore("a"), "haiku");
    let fallback = json!({"type": "system", "trigger": "model_not_found", "originalModel": "claude-haiku-5-5"});
    sandbox.transcript("a").line(fallback);
    assert_has!(sandbox.hook("context-pressure", "a", &json!({})).notice(), "claude-haiku-5-5");
    sandbox.transcript("b").spend(1);
    assert_lacks!(explore("b"), r#""model":"haiku""#);
}

impl Sandbox {
    /// Cuts each file of the per-user state in half, as a crash may.
    pub(crate) fn truncate_user_state(&self) {
        let files = run(self.command("find").arg(self.user_state()).args(["-type", "f"]), "").ok();
        for file in files.lines() {
            let bytes = fs::read(file).unwrap();
            fs::write(file, &bytes[..bytes.len() / 2]).unwrap();
        }
    }
}
