//! This release, installed over the last one. `tests/upgrade/run` provides that.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::rig::{Host, Turn, provided};
use crate::support::{Reply, Sandbox, assert_has, run};

const USER_SETTINGS: &str = "# Mine\nbudget:\n  hard_cap_usd: 30 # dollars\n";
/// What a user and their sessions have stored.
const STORED: &str =
    ".ai ../.config/runecho ../.claude/hooks/.governor-state ../.claude/skills/ai-cost";

#[test]
#[ignore = "needs Claude Code and the last release"]
fn every_record_setting_and_hook_is_still_there_and_no_hook_runs_twice() {
    let host = with_last_release_in_use();
    let sandbox = &host.sandbox;
    let installed = |line: &str| sandbox.run(&["sh", "-c", line]).ok();
    let ask = |line: &str| sandbox.run(&["sh", "-c", &format!("{line} --json")]).json();
    let (old_hooks, old_settings) = (registered_hooks(sandbox), ask("ai-governor config"));
    let (old_task, old_decisions) =
        (ask("ai-provenance export 1"), ask("ai-context decision list"));

    // One session is open during the upgrade.
    let mut open = host.start(&[]);
    open.send("Look at the login");
    sandbox.wait_for_job("");
    // The list of what git ignores grows with the kinds of generated file.
    let find = format!("find {STORED} -type f ! -name .gitignore -exec cksum {{}} +");
    let checksums = || installed(&find);
    let before = checksums();
    host.install();
    let after = checksums();
    let changed: Vec<_> = before.lines().filter(|file| !after.contains(file)).collect();
    assert_eq!(changed, [""; 0]);
    assert!(before.lines().count() > 20, "{before}");
    assert_no_hook_ran_twice(&open.send("And at the logout"));
    open.exit();
    sandbox.wait_for_handoffs();

    assert_eq!(registered_hooks(sandbox), old_hooks);
    assert_eq!(sandbox.read_json("../.claude/settings.json")["model"], "opus");
    assert_has!(installed("ai-governor install"), "Nothing to change");
    let is_chosen = |entry: &&Value| entry["source"] != "default";
    let chosen = |config: &Value| -> Vec<_> {
        config["settings"].as_array().unwrap().iter().filter(is_chosen).cloned().collect()
    };
    assert_eq!(chosen(&ask("runecho config")), chosen(&old_settings));
    assert_has!(installed("runecho config get guard.rules.git-clean"), "pass");
    assert_eq!(ask("ai-context decision list"), old_decisions);
    let task = ask("ai-provenance export 1");
    assert_eq!(task["sessions"][0]["session_id"], old_task["sessions"][0]["session_id"]);
    let usd = |task: &Value| task["total_cost_usd"].as_f64().unwrap();
    assert!(usd(&old_task) > 0.0 && (usd(&task) - usd(&old_task)).abs() < 0.005, "{task}");
    assert_has!(installed("runecho search coupon"), "Fix the coupon");

    host.api.script(
        "main",
        [
            Reply::call("Bash", &json!({"command": "echo x > vendor.lock"})),
            Reply::call(
                "Write",
                &json!({"file_path": sandbox.project.join("src/tax.py"), "content": ""}),
            ),
        ],
    );
    let (logged, own_calls) = (sandbox.log("hooks.jsonl").len(), sandbox.read("../own-hook.log"));
    let mut next = host.start(&["--allowedTools", "Bash,Write"]);
    let turn = next.send("Go on");
    next.exit();
    sandbox.wait_for_handoffs();
    assert_has!(turn.first_request(), "Never use floats", "Round the total");
    assert_eq!(turn.first_request().matches("TASK QUEUE").count(), 1);
    assert_has!(turn.last_request(), "[frozen-locks]");
    assert_no_hook_ran_twice(&turn);
    assert_eq!(sandbox.read("../own-hook.log"), own_calls + "called\n");
    let mut calls = BTreeMap::<_, usize>::new();
    for call in &sandbox.log("hooks.jsonl")[logged..] {
        *calls.entry(call["hook_name"].as_str().unwrap().to_owned()).or_default() += 1;
    }
    // The host reports each of the two batches of tool calls.
    assert_eq!(calls.remove("context-pressure"), Some(2));
    assert!(calls.len() >= 6 && calls.values().all(|count| *count == 1), "{calls:?}");
    let faults = sandbox.faults();
    assert!(!faults.iter().any(|signal| signal.starts_with("HOOK_FAIL")), "{faults:?}");
}

/// Returns a host in which the last release has been set up, and has watched one session.
fn with_last_release_in_use() -> Host {
    let (mut host, release) = (Host::without_runecho(), provided("RUNECHO_TEST_LAST_RELEASE"));
    let path = format!("{}/.local/bin:/usr/local/bin:/usr/bin:/bin", host.sandbox.home.display());
    host.sandbox.set_env("PATH", path);
    let sandbox = &host.sandbox;
    let own_hook =
        json!([{"hooks": [{"type": "command", "command": "echo called >>~/own-hook.log"}]}]);
    let own_settings = json!({"model": "opus", "hooks": {"UserPromptSubmit": own_hook}});
    sandbox.write("../.claude/settings.json", own_settings.to_string());
    let mut install = sandbox.command("bash");
    run(install.arg(release.join("install.sh")).arg("--from").arg(release.join("bin")), "").ok();

    sandbox.set_user_settings(USER_SETTINGS);
    sandbox.write(
        ".ai/config.yaml",
        "guard:\n  rules: {git-clean: pass}\n  custom:\n    frozen-locks: {path: '*.lock', verdict: deny}\n",
    );
    sandbox.append("../.claude/skills/ai-cost/SKILL.md", "Answer in euros.\n");
    let set_up = r#"set -e
        ai-governor install --statusline --apply
        ai-task add Fix the coupon --verify 'grep -q COUPON src/cart.py'
        ai-task add Round the total
        ai-context decision init
        echo '[{"slug": "cents", "problem": "Money", "decision": "Whole cents", "affected_files": ["src"]}]' |
          ai-context decision add"#;
    sandbox.run(&["sh", "-c", set_up]).ok();
    sandbox.at_terminal("ai-governor trust", "y\n").ok();

    let work = "ai-task claim 1 && echo 'COUPON = 5' >> src/cart.py && ai-task update 1 done";
    host.api.script("main", [Reply::call("Bash", &json!({"command": work}))]);
    let mut session = host.start(&["--allowedTools", "Bash"]);
    session.send("Fix the coupon");
    session.exit();
    sandbox.wait_for_handoffs();
    sandbox.append(".ai/handoff.md", "\n## Notes\n\n- Never use floats.\n");
    host
}

/// Returns each script that the host's settings run, with its event. One that is there twice is listed twice.
fn registered_hooks(sandbox: &Sandbox) -> Vec<String> {
    let settings = sandbox.read_json("../.claude/settings.json");
    let mut hooks = vec![format!("status line: {}", settings["statusLine"]["command"])];
    for (event, groups) in settings["hooks"].as_object().unwrap() {
        for group in groups.as_array().unwrap() {
            for hook in group["hooks"].as_array().unwrap() {
                let script = hook["command"].as_str().unwrap().rsplit('/').next().unwrap();
                hooks.push(format!("{event}: {}", script.trim_end_matches(['"', '\''])));
            }
        }
    }
    hooks.sort();
    hooks
}

/// Checks the host's own log of the hooks that it has started. A prompt has the user's hook and RunEcho's.
fn assert_no_hook_ran_twice(turn: &Turn) {
    let count = |event: &str| {
        let is_start = |it: &&Value| it["subtype"] == "hook_started" && it["hook_event"] == event;
        turn.events.iter().filter(is_start).count()
    };
    assert_eq!((count("UserPromptSubmit"), count("Stop")), (2, 1));
}
