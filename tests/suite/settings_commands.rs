//! `ai-governor config set`, `unset`, `get` and `schema`.

use serde_json::json;

use crate::support::{Sandbox, assert_has, assert_lacks};

const USER_FILE: &str = "../.config/runecho/config.yaml";
const MINE: &str =
    "# Mine\nbudget:\n  hard_cap_usd: 10 # per session\n\n# Quiet\nclaims.enabled: false\n";

#[test]
fn a_value_is_set_in_place_takes_effect_and_can_be_taken_out() {
    let sandbox = Sandbox::shop();
    sandbox.set_user_settings(MINE);
    assert_eq!(
        sandbox.run_words("ai-governor config set budget.hard_cap_usd 30").ok(),
        "Set budget.hard_cap_usd to 30 in ~/.config/runecho/config.yaml\n"
    );
    assert_eq!(sandbox.read(USER_FILE), MINE.replace("10", "30"));
    assert_has!(sandbox.run_words("ai-governor budget --session a").ok(), "a cap of $30.00");

    sandbox.run_unattended(&["runecho", "config", "set", "budget.daily_cap_usd", "50"]).ok();
    assert_eq!(sandbox.run_words("ai-governor config get budget.daily_cap_usd").ok(), "50\n");
    assert_has!(
        sandbox.run_words("ai-governor config get budget").ok(),
        "hard_cap_usd",
        "daily_cap"
    );
    sandbox.run_words("ai-governor config unset budget.daily_cap_usd").ok();
    assert_eq!(sandbox.run_words("ai-governor config get budget.daily_cap_usd").ok(), "none\n");
    assert_eq!(sandbox.read(USER_FILE), MINE.replace("10", "30"));
}

#[test]
fn a_file_keeps_its_encoding_its_line_ends_and_its_link() {
    let sandbox = Sandbox::new();
    let as_saved = |text: &str| -> Vec<u8> {
        let text = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        text.encode_utf16().flat_map(u16::to_le_bytes).collect()
    };
    sandbox.write("../dotfiles/runecho.yaml", as_saved(MINE));
    sandbox.write("../.config/runecho/other", "");
    sandbox.run(&["ln", "-s", "../../dotfiles/runecho.yaml", USER_FILE]).ok();
    sandbox.run_words("ai-governor config set budget.hard_cap_usd 30").ok();
    let saved = std::fs::read(sandbox.home.join("dotfiles/runecho.yaml")).unwrap();
    assert_eq!(saved, as_saved(&MINE.replace("10", "30")));
}

#[test]
fn a_mistake_changes_nothing_and_says_what_would_do() {
    let mut sandbox = Sandbox::shop();
    sandbox.set_user_settings(MINE);
    for (arguments, advice) in [
        ("set budget.hard_cap 30", "`budget.hard_cap_usd`"),
        ("get budgte.hard_cap_usd", "`budget.hard_cap_usd`"),
        ("unset claims.enable", "`claims.enabled`"),
        ("set budget.hard_cap_usd -5", "a number of 0 or more"),
        ("set lean.break_tokens 5", "from 70000 to 360000"),
        ("set guard.rules.git-claen pass", "the nearest is `git-clean`"),
        ("set guard.rules.self-approval pass", "cannot be relaxed"),
        ("set guard.custom.mine.path [", "not a valid glob"),
        ("set budget.hard_cap_usd", "give a value"),
        ("set --project api.url http://localhost", "leave out `--project`"),
    ] {
        assert_has!(
            sandbox.run_words(&format!("ai-governor config {arguments}")).failed(1),
            advice
        );
    }
    sandbox.set_env("CLAUDECODE", "1");
    let by_agent = sandbox.run_words("ai-governor config unset budget.hard_cap_usd");
    assert_has!(by_agent.failed(1), "your own terminal");
    assert_eq!(sandbox.read(USER_FILE), MINE);
    assert!(!sandbox.exists(".ai/config.yaml"));
}

#[test]
fn a_broken_file_is_left_alone_and_a_misspelt_setting_can_be_taken_out() {
    let sandbox = Sandbox::new();
    sandbox.set_user_settings("budget: [\n");
    let refusal = sandbox.run_words("ai-governor config set undo.enabled false").failed(1);
    assert_has!(refusal, "left untouched", "line 2");
    assert_eq!(sandbox.read(USER_FILE), "budget: [\n");

    sandbox.set_user_settings("budgte:\n  cap: 5\nundo.enabled: false\n");
    sandbox.run_words("ai-governor config unset budgte").ok();
    assert_eq!(sandbox.read(USER_FILE), "undo.enabled: false\n");
}

#[test]
fn a_value_that_set_would_refuse_is_reported_when_it_is_written_by_hand() {
    let sandbox = Sandbox::new();
    sandbox.set_user_settings(
        "guard.protected_branches: [main master]\notlp.endpoint: localhost:4318\n\
         domains: {enabled: true, private: ['notes[2024']}\n",
    );
    let warnings = sandbox.run_words("ai-governor config get undo.enabled").stderr;
    assert_has!(warnings, "`guard.protected_branches` has", "`otlp.endpoint` needs", "notes[2024");
    assert_eq!(warnings.lines().count(), 3);
}

#[test]
fn a_projects_value_tightens_at_once_and_relaxes_only_once_it_is_trusted() {
    let sandbox = Sandbox::shop();
    sandbox.set_user_settings(MINE);
    let get = |flag: &str| {
        sandbox
            .run_words(&format!("ai-governor config get budget.hard_cap_usd --json {flag}"))
            .json()
    };
    sandbox.run_words("ai-governor config set --project budget.hard_cap_usd 5").ok();
    assert_eq!(sandbox.read(".ai/config.yaml"), "budget:\n  hard_cap_usd: 5\n");
    assert_eq!(get(""), json!({"key": "budget.hard_cap_usd", "value": 5.0, "source": "project"}));
    assert_eq!(get("--user")["value"], 10);
    let own = sandbox.run_words("ai-governor config set budget.hard_cap_usd 20");
    assert_has!(own.stderr, ".ai/config.yaml sets `budget.hard_cap_usd` to 5");

    let higher = sandbox.run_words("ai-governor config set --project budget.hard_cap_usd 99");
    assert_has!(higher.stderr, "waits for `ai-governor trust`");
    assert_eq!((&get("")["value"], &get("--project")["value"]), (&json!(20.0), &json!(99)));
}

#[test]
fn a_projects_file_that_is_a_link_is_not_written_through() {
    let sandbox = Sandbox::shop();
    sandbox.write("../elsewhere.yaml", "");
    sandbox.write(".ai/other", "");
    sandbox.run(&["ln", "-s", "../../elsewhere.yaml", ".ai/config.yaml"]).ok();
    let refusal = sandbox.run_words("ai-governor config set --project undo.enabled true").failed(1);
    assert_has!(refusal, "symbolic link");
    assert_eq!(sandbox.read("../elsewhere.yaml"), "");
}

#[test]
fn a_setting_that_needs_the_host_is_installed_and_taken_out_with_it() {
    let sandbox = Sandbox::new();
    sandbox.run_words("ai-governor install --apply").ok();
    assert_eq!(sandbox.run_words("ai-governor config set undo.enabled false").stderr, "");
    sandbox.run_words("ai-governor config set lean.enabled true").ok();
    assert_has!(sandbox.read("../.claude/settings.json"), "autoCompactWindow");
    sandbox.run_words("ai-governor config unset lean").ok();
    assert_lacks!(sandbox.read("../.claude/settings.json"), "autoCompactWindow");
}

#[test]
fn the_schema_has_every_setting_with_its_default_under_both_spellings() {
    let sandbox = Sandbox::new();
    let schema = sandbox.run_words("ai-governor config schema").json();
    for entry in
        sandbox.run_words("ai-governor config --json").json()["settings"].as_array().unwrap()
    {
        let key = entry["key"].as_str().unwrap();
        let nested = key.split('.').fold(&schema, |section, part| &section["properties"][part]);
        assert!(nested["description"].is_string(), "{key}");
        assert_eq!(&schema["properties"][key], nested);
        if entry["source"] == "default" {
            assert_eq!(nested["default"], entry["value"], "{key}");
        }
    }
}

#[test]
fn the_usual_ways_to_type_a_value_work_and_a_likely_slip_is_pointed_out() {
    let sandbox = Sandbox::new();
    let set = |arguments: &str| sandbox.run_words(&format!("runecho config set {arguments}"));
    for typed in [
        "governor.cost_usd=5,10,20",
        "governor.cost_usd = 5, 10, 20",
        "--global governor.cost_usd 5 10 20",
    ] {
        assert_has!(set(typed).ok(), "to [5, 10, 20] in");
    }
    assert_has!(set("guard.custom.a.command npm publish").ok(), "to npm publish in");
    assert_has!(set("budget.hard_cap_usd 0").stderr, "refuses every prompt");
    assert_has!(set("guard.protected_branches main,release/*").stderr, "no longer has [master]");
    assert_has!(set("lean.enabled true").stderr, "only after `ai-governor install --apply`");
    assert_has!(set("--project lean.enabled false").failed(1), "a project cannot set");
    assert_has!(sandbox.run_words("runecho config").ok(), "budget.daily_cap_usd");

    let with_password = set("otlp.endpoint https://me:hunter2secret@example.com --json").ok();
    assert_lacks!(with_password + &sandbox.run_words("runecho config --json").ok(), "hunter2");
}

#[test]
fn a_setting_that_was_taken_out_does_not_come_back_with_a_later_mistake() {
    let sandbox = Sandbox::new();
    sandbox.run_words("ai-governor config set guard.commands false").ok();
    sandbox.run_words("ai-governor config unset guard.commands").ok();
    sandbox.set_user_settings("budget: {hard_cap: 30}");
    assert_eq!(sandbox.run_words("ai-governor config get guard.commands").ok(), "true\n");
}

#[test]
fn a_setting_can_be_taken_out_of_a_file_that_has_a_mistake() {
    let sandbox = Sandbox::new();
    sandbox.run_words("ai-governor config set guard.commands false").ok();
    sandbox.run_words("ai-governor config set budget.hard_cap_usd 30").ok();
    sandbox.set_user_settings("guard.commands: false\nbudgte.hard_cap_usd: 30\n");
    sandbox.run_words("ai-governor config unset guard.commands").ok();
    assert_eq!(sandbox.run_words("ai-governor config get guard.commands").ok(), "true\n");
    assert_eq!(sandbox.run_words("ai-governor config get budget.hard_cap_usd").ok(), "30\n");

    sandbox.run_words("ai-governor config unset budget.hard_cap_usd").ok();
    assert_eq!(sandbox.run_words("ai-governor config get budget.hard_cap_usd").ok(), "none\n");
}

#[test]
fn a_link_that_leads_nowhere_is_not_replaced() {
    let sandbox = Sandbox::new();
    sandbox.write("../.config/runecho/other", "");
    sandbox.run(&["ln", "-s", "gone.yaml", USER_FILE]).ok();
    assert_has!(
        sandbox.run_words("ai-governor config set undo.enabled false").failed(1),
        "leads nowhere"
    );
}
