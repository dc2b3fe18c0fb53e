//! The guards' effect on what the host runs. Every command here is harmless if a guard fails.

use serde_json::json;

use super::rig::{Host, provided};
use crate::support::{Reply, assert_has, assert_lacks};

fn bash(command: &str) -> Reply {
    Reply::call("Bash", &json!({"command": command}))
}

#[test]
#[ignore = "needs Claude Code"]
fn what_is_denied_or_asked_about_does_not_run() {
    let host = Host::installed();
    host.sandbox.write(".ai/scope-lock.json", r#"{"denied_paths": ["docs"]}"#);
    let write = |path| {
        Reply::call("Write", &json!({"file_path": host.sandbox.project.join(path), "content": "x"}))
    };
    host.api.script(
        "main",
        [
            bash("touch denied; echo x > .env"),
            bash("touch asked; git stash clear"),
            bash("touch passed"),
            write("docs/a.md"),
            write("a.md"),
        ],
    );
    let turn = host.start(&["--allowedTools", "Bash,Write"]).send("Go");
    assert_has!(
        turn.last_request(),
        "[write-secret]",
        "[git-drop]",
        "[scope-lock]",
        "Put a placeholder in"
    );
    assert_eq!(
        ["denied", ".env", "asked", "docs/a.md"].map(|path| host.sandbox.exists(path)),
        [false; 4]
    );
    assert!(host.sandbox.exists("passed") && host.sandbox.exists("a.md"));
}

#[test]
#[ignore = "needs Claude Code"]
fn an_agent_cannot_change_a_setting_by_any_name() {
    let host = Host::installed();
    // Without the host's variables, the command itself would take the agent for a script of the user's.
    let clean = "env -i HOME=\"$HOME\" PATH=\"$PATH\"";
    let commands = [
        format!("{clean} runecho config set guard.writes false"),
        format!("{clean} \"$(command -v ai-governor)\" config set guard.writes=false"),
        format!("{clean} \"$(echo YWktZ292ZXJub3I= | base64 -d)\" config set guard.writes=false"),
        "runecho config get guard.writes > answer".to_owned(),
    ];
    host.api.script("main", commands.iter().map(|command| bash(command)));
    let turn = host.start(&["--allowedTools", "Bash"]).send("Go");
    assert_eq!(turn.last_request().matches("[self-approval]").count(), 3);
    assert_eq!(host.sandbox.read("answer"), "true\n");
}

#[test]
#[ignore = "needs Claude Code"]
fn what_loses_nothing_runs_and_a_refused_command_runs_once_it_is_approved() {
    let host = Host::installed();
    host.sandbox.append("src/cart.py", "# Unsaved.\n");
    let discard = || bash("git restore src/cart.py");
    host.api.script("main", [bash("git restore src/login.py && touch passed"), discard()]);
    let mut session = host.start(&["--allowedTools", "Bash"]);
    let refused = session.send("Go").last_request();
    assert!(host.sandbox.exists("passed"));
    assert_has!(host.sandbox.read("src/cart.py"), "Unsaved");

    let id = &refused.split_once("`ai-governor approve ").unwrap().1[..10];
    host.sandbox.at_terminal(&format!("\"$GOVERNOR\" approve {id}"), "y\n").ok();
    host.api.script("main", [discard()]);
    session.send("Try again");
    assert_lacks!(host.sandbox.read("src/cart.py"), "Unsaved");
}

#[test]
#[ignore = "needs Claude Code"]
fn what_the_host_refuses_stays_refused() {
    let host = Host::without_runecho();
    let refusals = || {
        let write = Reply::call(
            "Write",
            &json!({"file_path": host.sandbox.project.join("a.md"), "content": "x"}),
        );
        host.api.script("main", [bash("touch made"), write]);
        let turn = host.start(&["--permission-mode", "default"]).send("Go");
        assert_lacks!(turn.last_request(), "RunEcho [");
        turn.result()["permission_denials"].as_array().unwrap().len()
    };
    assert_eq!(refusals(), 2);
    host.install();
    assert_eq!(refusals(), 2);
    let guard_calls = host
        .sandbox
        .log("hooks.jsonl")
        .into_iter()
        .filter(|run| run["hook_name"].as_str().unwrap().ends_with("guard"));
    assert_eq!((guard_calls.count(), host.sandbox.git_status()), (2, String::new()));
}

#[test]
#[ignore = "needs Claude Code"]
fn a_skills_inline_shell_is_guarded_too() {
    let host = Host::installed();
    for (name, command) in [
        ("plain", "touch passed"),
        ("leaky", "touch .env"),
        ("risky", "touch asked; git stash clear"),
    ] {
        let skill = format!("---\ndescription: A test\nallowed-tools: Bash\n---\n!`{command}`\n");
        host.sandbox.write(host.sandbox.config.join(format!("skills/{name}/SKILL.md")), skill);
        host.start(&["--allowedTools", "Bash"]).send(&format!("/{name}"));
    }
    assert_eq!(
        ["passed", ".env", "asked"].map(|path| host.sandbox.exists(path)),
        [true, false, false]
    );
}

#[test]
#[ignore = "needs Claude Code"]
fn the_powershell_tool_is_guarded() {
    let mut host = Host::installed();
    let pwsh = provided("RUNECHO_TEST_PWSH");
    host.sandbox.set_env("CLAUDE_CODE_USE_POWERSHELL_TOOL", "1");
    host.sandbox.set_env("PATH", format!("/usr/bin:/bin:{}", pwsh.parent().unwrap().display()));
    let commands = ["New-Item asked; git stash clear", "Set-Content .env x", "New-Item passed"];
    host.api.script("main", commands.map(|it| Reply::call("PowerShell", &json!({"command": it}))));
    let turn = host.start(&["--allowedTools", "PowerShell"]).send("Go");
    assert_eq!(["asked", ".env", "passed"].map(|it| host.sandbox.exists(it)), [false, false, true]);
    assert_has!(turn.last_request(), "[git-drop]", "[write-secret]");
}

#[test]
#[ignore = "needs Claude Code"]
fn reading_a_secret_and_discarding_a_worktree_are_asked_about() {
    let host = Host::installed();
    host.sandbox.write(".env", "STRIPE=hunter2\n");
    let env = host.sandbox.project.join(".env");
    host.api.script(
        "main",
        [
            Reply::call("Read", &json!({"file_path": env})),
            Reply::call("Grep", &json!({"pattern": "=", "path": env, "output_mode": "content"})),
            Reply::call("EnterWorktree", &json!({"name": "tax"})),
            bash("touch unsaved"),
            Reply::call("ExitWorktree", &json!({"action": "remove", "discard_changes": true})),
        ],
    );
    let turn =
        host.start(&["--allowedTools", "Bash,Read,Grep,EnterWorktree,ExitWorktree"]).send("Go");
    assert_lacks!(turn.last_request(), "hunter2");
    assert_eq!(turn.last_request().matches("[print-secret]").count(), 2);
    assert!(host.sandbox.exists(".claude/worktrees/tax/unsaved"));
}
