//! `ai-governor config` and `trust`.

use serde_json::{Value, json};

use crate::support::{Sandbox, assert_has, run};

fn setting(sandbox: &Sandbox, key: &str) -> (Value, String) {
    let config = sandbox.run(&["ai-governor", "config", "--json"]).json();
    let entry =
        config["settings"].as_array().unwrap().iter().find(|entry| entry["key"] == key).unwrap();
    (entry["value"].clone(), entry["source"].as_str().unwrap().to_owned())
}

#[test]
fn each_value_shows_where_it_came_from() {
    let sandbox = Sandbox::new();
    sandbox.set_user_settings("context: {budget: 1}\nhealth: {slow_ms: 2}");
    sandbox.write(".ai/config.yaml", "\u{feff}context:\r\n  budget: 3\r\n");
    assert_eq!(setting(&sandbox, "index.enabled"), (json!(true), "default".into()));
    assert_eq!(setting(&sandbox, "health.slow_ms"), (json!(2), "user".into()));
    assert_eq!(setting(&sandbox, "context.budget"), (json!(3), "project".into()));
    assert_eq!(setting(&sandbox, "api.url").1, "environment");
}

#[test]
fn the_environment_cannot_send_the_key_elsewhere() {
    let mut sandbox = Sandbox::new();
    sandbox.set_env("RUNECHO_API_URL", "https://example.com");
    assert_eq!(
        setting(&sandbox, "api.url"),
        (json!("https://api.anthropic.com"), "default".into())
    );
    assert_has!(sandbox.run(&["ai-governor", "config"]).stderr, "not a loopback address");
}

#[test]
fn a_misspelt_setting_is_mentioned_once_with_its_file() {
    let sandbox = Sandbox::new();
    sandbox.write(".ai/config.yaml", "governor: {turn: [1, 2, 3]}");
    assert_has!(
        sandbox.prompt("a", "go").notice(),
        ".ai/config.yaml",
        "nearest known one is `governor.turns`"
    );
    assert_eq!(sandbox.prompt("a", "go").stdout, "");
}

#[test]
fn a_relaxation_needs_a_person_at_a_terminal_and_lapses_on_change() {
    let mut sandbox = Sandbox::new();
    let is_relaxed = |sandbox: &Sandbox| setting(sandbox, "governor.enabled").0 == false;
    sandbox.write(".ai/config.yaml", "governor: {enabled: false}");
    assert_has!(sandbox.prompt("a", "go").notice(), "ai-governor trust");
    assert_eq!(sandbox.prompt("b", "go").notice(), "", "it is said once, not in every session");

    assert_has!(
        run(sandbox.command("ai-governor").arg("trust"), "y\n").failed(1),
        "needs a terminal"
    );
    assert_has!(sandbox.trust_at_terminal("n\n").failed(1), "governor.enabled");
    assert!(!is_relaxed(&sandbox));
    sandbox.trust_at_terminal("y\n").ok();
    assert!(is_relaxed(&sandbox));
    sandbox.append(".ai/config.yaml", "\n# edited");
    assert!(!is_relaxed(&sandbox));

    sandbox.trust_at_terminal("y\n").ok();
    sandbox.run(&["ai-governor", "trust", "--revoke"]).ok();
    sandbox.set_env("CLAUDECODE", "1");
    assert_has!(sandbox.trust_at_terminal("y\n").failed(1), "agent session");
    assert!(!is_relaxed(&sandbox));
}
