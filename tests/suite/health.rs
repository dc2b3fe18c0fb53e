//! Whatever goes wrong, the prompt goes through; and what went wrong is on record.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use serde_json::json;

use crate::support::{Ran, Sandbox, assert_has, assert_lacks, run};

#[track_caller]
fn assert_goes_through(ran: &Ran) {
    let reply = ran.json();
    assert!(reply["decision"].is_null() && reply["continue"].is_null(), "{reply}");
}

#[test]
fn bad_input_is_logged_and_mentioned_once() {
    let huge = json!({"prompt": "x".repeat(70 << 20)}).to_string();
    let inputs = [
        "",
        "{",
        "[]",
        "null",
        "\u{0}",
        r#"{"session_id": "../x"}"#,
        r#"{"prompt": 1}"#,
        &"[".repeat(1 << 20),
        &huge,
    ];
    for hook in ["session-governor", "constraint-reinjector", "stop-checkpoint", "session-end"] {
        let sandbox = Sandbox::shop();
        for (number, input) in inputs.iter().enumerate() {
            let ran = run(sandbox.command("ai-governor").args(["hook", hook]), input);
            assert_goes_through(&ran);
            assert_eq!(ran.notice().contains("hook failed"), number == 0, "{ran:?}");
        }
        assert_eq!(
            sandbox.faults().iter().filter(|it| it.starts_with("HOOK_FAILED")).count(),
            inputs.len()
        );
        assert_eq!(sandbox.git_status(), "");
    }
}

#[test]
fn a_long_prompt_or_half_an_emoji_is_still_briefed() {
    let sandbox = Sandbox::shop();
    assert_has!(sandbox.prompt("a", &"coupon ".repeat(1 << 20)).context(), "src/cart.py: ");
    let payload = r#"{"session_id": "b", "prompt": "coupon \ud83d"}"#;
    assert_has!(
        run(sandbox.command("ai-governor").args(["hook", "session-governor"]), payload).context(),
        "src/cart.py: "
    );
}

#[test]
fn a_stdin_that_never_closes_meets_the_hooks_own_deadline() {
    let sandbox = Sandbox::shop();
    let mut command = sandbox.command("ai-governor");
    let mut hook = command
        .args(["hook", "stop-checkpoint"])
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    let _held_open = hook.stdin.take();
    assert!(hook.wait().unwrap().success());
    let faults = sandbox.faults();
    assert!(faults[0] == "HOOK_FAILED 124" && faults[1].starts_with("HOOK_SLOW 1"), "{faults:?}");
}

#[test]
fn a_read_only_project_is_briefed_and_mentioned_once() {
    let sandbox = Sandbox::shop();
    fs::set_permissions(&sandbox.project, fs::Permissions::from_mode(0o555)).unwrap();
    let is_privileged = tempfile::tempfile_in(&sandbox.project).is_ok();
    let call = |hook| {
        let mut command = sandbox.command(if is_privileged { "setpriv" } else { "env" });
        if is_privileged {
            command.args([
                "--bounding-set=-dac_override",
                "--inh-caps=-all",
                "--ambient-caps=-all",
            ]);
        }
        command.arg(Sandbox::bin_dir().join("ai-governor")).args(["hook", hook]);
        run(&mut command, json!({"session_id": "a", "prompt": "coupon"}).to_string())
    };
    assert_has!(call("session-governor").context(), "src/cart.py: ");
    assert_has!(call("stop-checkpoint").notice(), "Permission denied");
    assert_eq!([call("session-governor").ok(), call("stop-checkpoint").ok()], ["", ""]);
    assert!(!sandbox.exists(".ai"));
    fs::set_permissions(&sandbox.project, fs::Permissions::from_mode(0o755)).unwrap();
}

#[test]
fn corrupt_state_is_rebuilt_from_the_transcript() {
    let sandbox = Sandbox::shop();
    sandbox.prompt("a", "coupon");
    for _ in 0..99 {
        sandbox.transcript("a").spend(1);
    }
    assert_eq!(sandbox.prompt("a", "coupon").stdout, "");
    for name in ["sessions/a.counted", "sessions/a.json", "open/a.json"] {
        let path = sandbox.config.join("hooks/.governor-state").join(name);
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
        sandbox.write(path, "{\"meter\": [");
        assert_eq!(sandbox.prompt("a", "coupon").stdout, "");
    }
    sandbox.transcript("a").spend(701);
    assert_has!(sandbox.prompt("a", "coupon").notice(), "$8.00");
}

#[test]
fn each_call_is_logged_and_the_log_is_rotated() {
    let sandbox = Sandbox::shop();
    sandbox.write(".ai/hooks.jsonl", "old\n".repeat(300_000));
    let reply = sandbox.prompt("a", "coupon");
    let [record] = &sandbox.log("hooks.jsonl")[..] else { panic!("one record") };
    assert_eq!(
        [&record["hook_name"], &record["session_id"], &record["exit_code"]],
        [&json!("session-governor"), &json!("a"), &json!(0)]
    );
    assert_eq!(record["output_size"], reply.stdout.trim_end().len());
    assert!(record["latency_ms"].is_u64() && sandbox.exists(".ai/hooks.jsonl.1"));
    // The log was put there by hand, so it is the indexer that has git ignore it.
    Sandbox::wait_until("the index is there", || sandbox.exists(".ai/ir.json"));
    assert_eq!(sandbox.git_status(), "");
}

#[test]
fn status_shows_other_tools_faults_and_the_go_releases() {
    let sandbox = Sandbox::new();
    // The prompt would replace its index, whose files are not here.
    sandbox.set_user_settings("index.enabled: false");
    sandbox.add_go_release_state();
    sandbox.append(
        ".ai/faults.jsonl",
        "{\"signal\":\"USER_EXEC\",\"context\":\"ran\\u001b[2J it\",\"value\":\"x\"}\n{\"torn",
    );
    sandbox.transcript("a").spend(800);
    sandbox.prompt("a", "go");
    let status = sandbox.run(&["ai-governor", "status"]).ok();
    assert_has!(
        status,
        "2 COST_FATIGUE, 3 DRIFT_AFFECTED",
        "USER_EXEC ran [2J it",
        "405100f4ee4e",
        "Review changes"
    );
    assert_lacks!(status, "RUNECHO_OFF");
}

#[test]
fn switched_off_hooks_say_so_once_and_leave_the_project_alone() {
    let mut sandbox = Sandbox::shop();
    sandbox.set_env("RUNECHO_OFF", "1");
    assert_has!(sandbox.prompt("a", "coupon").notice(), "RunEcho is off", "no guards");
    assert_eq!(sandbox.prompt("a", "coupon").stdout, "");
    assert!(!sandbox.exists(".ai"));
    assert_has!(sandbox.run(&["ai-governor", "status"]).ok(), "RUNECHO_OFF is set");
}
