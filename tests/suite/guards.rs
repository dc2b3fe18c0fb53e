//! The guards' hooks, their settings and `explain`. The rules themselves are tested in their crate.
//!
//! Commands here are only ever text in a payload.

use std::os::unix::fs::symlink;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::{Ran, Sandbox, assert_has, assert_lacks, run};

/// The decision and its reason, or `pass` if nothing at all was printed.
fn decision(ran: &Ran) -> String {
    if ran.stdout.is_empty() {
        return "pass".to_owned();
    }
    let output = &ran.json()["hookSpecificOutput"];
    ["permissionDecision", "permissionDecisionReason"]
        .map(|field| output[field].as_str().unwrap())
        .join(" ")
}

pub(crate) fn command(sandbox: &Sandbox, command: &str) -> String {
    decision(&sandbox.hook(
        "destructive-bash-guard",
        "a",
        &json!({"tool_input": {"command": command}}),
    ))
}

pub(crate) fn write(sandbox: &Sandbox, path: &str) -> String {
    let input = json!({"file_path": sandbox.project.join(path), "content": "x"});
    decision(&sandbox.hook("scope-guard", "a", &json!({"tool_input": input})))
}

#[test]
fn an_objection_says_why_and_what_to_do_and_is_logged_without_secrets() {
    let sandbox = Sandbox::shop_with_unsaved_work();
    assert_eq!(command(&sandbox, "ls"), "pass");
    let objection = command(&sandbox, "TOKEN=abc git reset --hard");
    insta::assert_snapshot!(objection.split(" approve ").next().unwrap(), @"ask RunEcho [git-reset-hard] git reset --hard: This throws away every uncommitted change. Instead: Run `git stash` first, or use `git reset --keep`. If it is needed, the user can run `ai-governor");
    sandbox.write(".env", "");
    let status = sandbox.git_status();
    assert_has!(write(&sandbox, ".env"), "deny RunEcho [write-secret]");
    command(&sandbox, "echo STRIPE=hunter2 >> .env");

    let log = sandbox.read(sandbox.config.join("hooks/.governor-state/safety-audit.jsonl"));
    let records: Vec<Value> = log.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(records.len(), 3);
    assert_lacks!(log, "hunter2");
    assert_eq!(
        ["session", "hook", "decision", "pattern", "command"]
            .map(|field| records[0][field].as_str().unwrap()),
        [
            "a",
            "destructive-bash-guard",
            "ask",
            "git-reset-hard",
            "TOKEN=[redacted] git reset --hard"
        ]
    );
    assert_eq!(records[1]["file_path"], sandbox.project.join(".env").to_str().unwrap());
    assert_eq!(sandbox.git_status(), status);
}

#[test]
fn some_files_are_never_written() {
    let sandbox = Sandbox::shop();
    let binary = Sandbox::bin_dir().join("ai-governor");
    sandbox.write("web/.env.production", "");
    for path in [
        "../.claude/settings.json",
        "../.claude/hooks/scope-guard.sh",
        "../.claude/hooks/.governor-state/trust/a.json",
        "../.config/runecho/config.yaml",
        ".ai/config.yaml",
        ".ai/scope-lock.json",
        "web/.env.production",
        "../.ssh/id_ed25519",
        "certs/tls.key",
        binary.to_str().unwrap(),
    ] {
        assert!(write(&sandbox, path).starts_with("deny"), "{path}");
    }
    for path in [
        "hooks/scope-guard.sh",
        "src/hooks/use.ts",
        ".env.example",
        ".vscode/settings.json",
        ".ai/handoff.md",
        "../notes.md",
    ] {
        assert_eq!(write(&sandbox, path), "pass", "{path}");
    }
    let notebook = json!({"tool_input": {"notebook_path": sandbox.config.join("hooks/a.ipynb")}});
    assert_has!(decision(&sandbox.hook("scope-guard", "a", &notebook)), "deny");
}

#[test]
fn the_scope_lock_holds_through_links_and_in_worktrees() {
    let sandbox = Sandbox::shop();
    sandbox.write(".ai/scope-lock.json", r#"{"allowed_paths": ["src/"]}"#);
    symlink("../../elsewhere/new.txt", sandbox.project.join("src/escape")).unwrap();
    assert_eq!(
        [write(&sandbox, "src/a/new.py"), write(&sandbox, ".ai/handoff.md")],
        ["pass", "pass"]
    );
    for path in ["src-old/a.py", "src/../a.py", "src/escape", "../a.py"] {
        assert_has!(write(&sandbox, path), "deny RunEcho [scope-lock]", "(allowed: src/)");
    }
    assert_has!(command(&sandbox, "echo > tests/a.py"), "deny RunEcho [scope-lock]");

    sandbox.git(&["worktree", "add", "-q", "../side"]);
    let in_worktree = |path: &str| {
        let fields = json!({"cwd": sandbox.home.join("side"), "tool_input": {"file_path": sandbox.home.join("side").join(path)}});
        decision(&sandbox.hook("scope-guard", "a", &fields))
    };
    assert_eq!(in_worktree("src/a.py"), "pass");
    assert_has!(in_worktree("a.py"), "deny");

    sandbox.write(".ai/scope-lock.json", "{\n\"allowed_paths\": [\"src/\",]}");
    assert_has!(write(&sandbox, "src/a.py"), "deny", "scope-lock.json: trailing comma at line 2");
}

#[test]
fn guards_work_where_there_is_no_project() {
    let sandbox = Sandbox::new();
    let fields = json!({"cwd": sandbox.home, "tool_input": {"command": "rm -rf *"}});
    assert_has!(
        decision(&sandbox.hook("destructive-bash-guard", "a", &fields)),
        "deny RunEcho [wipe]"
    );
}

#[test]
fn what_cannot_be_judged_is_asked_about() {
    let sandbox = Sandbox::shop();
    let nested =
        |open: &str, close: &str| format!("{}ls{}", open.repeat(10_000), close.repeat(10_000));
    let too_much = [
        nested("(", ")"),
        nested("(", ""),
        nested("{ ", "; }"),
        nested("[", "]"),
        nested("$(", ")"),
        nested("\"${a:-", "}\""),
        nested("if ", "; then :; fi"),
        nested("! ", ""),
        format!("{}ls", "sudo ".repeat(300)),
        format!("cat <<E\n{}\nE", nested("$(", ")")),
        "a".repeat(2 << 20),
    ];
    for text in too_much {
        assert_has!(command(&sandbox, &text), "ask RunEcho [not-understood] it ");
    }

    for hook in ["destructive-bash-guard", "scope-guard"] {
        for payload in ["", "{", "{}", r#"{"tool_input": {"command": 1, "file_path": 1}}"#] {
            assert_has!(
                decision(&run(sandbox.command("ai-governor").args(["hook", hook]), payload)),
                "ask RunEcho [not-understood]"
            );
        }
    }
}

#[test]
fn a_guard_that_runs_out_of_time_asks() {
    let sandbox = Sandbox::shop();
    let mut command = sandbox.command("ai-governor");
    let mut hook = command
        .args(["hook", "scope-guard"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let _held_open = hook.stdin.take();
    let reply = String::from_utf8(hook.wait_with_output().unwrap().stdout).unwrap();
    assert_has!(reply, r#""permissionDecision":"ask""#, "ran out of time");
}

#[test]
fn a_large_here_document_is_judged_like_any_other() {
    let sandbox = Sandbox::shop_with_unsaved_work();
    let prose = "1) don't run `rm -rf /` (ever \" {\n".repeat(6000);
    assert_eq!(command(&sandbox, &format!("cat > notes.md <<'E'\n{prose}E")), "pass");
    assert_has!(command(&sandbox, &format!("cat > .env <<'E'\n{prose}E")), "[write-secret]");
    assert_has!(
        command(&sandbox, &format!("cat > notes.md <<'E'\n{prose}E\ngit reset --hard")),
        "[git-reset-hard]"
    );
}

#[test]
fn a_project_tightens_at_once_and_relaxes_only_when_trusted() {
    let sandbox = Sandbox::shop_with_unsaved_work();
    sandbox.set_user_settings("guard:\n  rules: {git-clean: pass}\n  custom: {publish: {command: npm publish, verdict: deny}}");
    sandbox.write(
        ".ai/config.yaml",
        "guard:\n  rules: {git-drop: deny, git-reset-hard: pass}\n  custom:\n    publish: {command: other}\n    \
         frozen: {path: 'migrations/*.sql', reason: They have run.}",
    );
    let verdicts = || {
        [
            "git clean -f",
            "git stash drop",
            "git reset --hard",
            "sudo npm publish --tag a",
            "rm migrations/1.sql",
        ]
        .map(|text| command(&sandbox, text).split(' ').next().unwrap().to_owned())
    };
    assert_eq!(verdicts(), ["pass", "deny", "ask", "deny", "ask"]);
    assert_has!(write(&sandbox, "migrations/1.sql"), "ask RunEcho [frozen]", "They have run.");
    assert_has!(
        sandbox.trust_at_terminal("y\n").ok(),
        "guard.rules.git-reset-hard",
        "guard.custom.publish.command"
    );
    assert_eq!(verdicts(), ["pass", "deny", "pass", "pass", "ask"]);
    sandbox.run(&["ai-governor", "trust", "--revoke"]).ok();
    assert_eq!(verdicts()[2], "ask");
}

#[test]
fn a_setting_without_effect_is_reported() {
    let sandbox = Sandbox::shop();
    sandbox.set_user_settings("guard:\n  rules: {git-reset: pass, self-approval: pass, wipe: allow}\n  custom: {mine: {reason: Why}}");
    let complaints = [
        "the nearest is `git-reset-hard`",
        "`guard.rules.self-approval` has no effect",
        "unknown variant `allow`",
        "give it a `command` or a `path`",
    ];
    for report in [
        sandbox.run(&["ai-governor", "config"]).stderr,
        sandbox.run(&["ai-governor", "doctor"]).stdout,
    ] {
        for complaint in complaints {
            assert_has!(report, complaint);
        }
    }
    assert_has!(sandbox.prompt("a", "go").notice(), "has no effect");
    assert_has!(command(&sandbox, "ai-governor trust"), "deny");
}

#[test]
fn explain_shows_the_verdict_and_runs_nothing() {
    let sandbox = Sandbox::shop_with_unsaved_work();
    let explain = |args: &[&str]| sandbox.run(&[&["ai-governor", "explain"], args].concat());
    assert_has!(explain(&["touch made; git clean -f"]).ok(), "ask: git-clean", "git clean -n");
    assert_has!(explain(&["git", "clean", "-f"]).ok(), "ask: git-clean");
    assert_has!(explain(&["touch made"]).ok(), "pass: ");
    assert_eq!(explain(&["--json", "--path", ".env"]).json()["rule"], "write-secret");
    assert_eq!(explain(&["ls", "--json"]).json()["verdict"], "pass");
    assert!(!sandbox.exists("made"));
    assert_lacks!(explain(&["--rules"]).ok(), "allow");
}

#[test]
fn no_wrapper_spelling_or_shell_hides_a_command() {
    let sandbox = Sandbox::shop_with_unsaved_work();
    sandbox.write("build/notes.md", "mine");
    let passed: Vec<_> = [
        "rtk git reset --hard",
        "nocorrect git reset --hard",
        "git-reset --hard",
        "git.exe reset --hard",
        "pwsh -c 'Remove-Item -Recurse -Force src'",
        "cmd.exe /c rd /s /q src",
        "pwsh -c 'if ('",
        "diskutil apfs deleteVolume disk3s1",
        "ditto /tmp/a .env",
        "cp a.plist ~/Library/LaunchAgents/",
        "cat ~/Library/Keychains/login.keychain-db",
        "rm -rf build",
    ]
    .into_iter()
    .filter(|it| command(&sandbox, it) == "pass")
    .collect();
    assert_eq!(passed, [""; 0]);
    assert_eq!(command(&sandbox, "ls *.(py|ts)"), "pass");
}

#[test]
fn the_hosts_other_tools_are_judged_as_their_commands_are() {
    let sandbox = Sandbox::shop();
    sandbox.write(".env", "A=1");
    let call = |hook, tool, input: Value| {
        decision(&sandbox.hook(hook, "a", &json!({"tool_name": tool, "tool_input": input})))
    };
    assert_has!(call("scope-guard", "Read", json!({"file_path": ".env"})), "ask", "print-secret");
    let grep = json!({"pattern": "A", "path": ".env", "output_mode": "content"});
    assert_has!(call("scope-guard", "Grep", grep), "print-secret");
    assert_eq!(call("scope-guard", "Read", json!({"file_path": "src/cart.py"})), "pass");
    let leave = |input| call("destructive-bash-guard", "ExitWorktree", input);
    assert_has!(leave(json!({"action": "remove", "discard_changes": true})), "ask");
    assert_eq!(leave(json!({"action": "keep"})), "pass");
}

#[test]
fn the_branch_of_a_reftable_repository_is_found() {
    let mut sandbox = Sandbox::shop();
    // The git here may be too old for the format, so one that answers as a newer one does stands in.
    sandbox.write(".git/HEAD", "ref: refs/heads/.invalid\n");
    sandbox.write(".git/reftable/tables.list", "");
    let git =
        "#!/bin/sh\ncase $* in *symbolic-ref*\\ HEAD) echo refs/heads/main;; *) exit 1;; esac\n";
    sandbox.write_script(sandbox.home.join("bin/git"), git);
    sandbox.set_env("PATH", format!("{}/bin:/usr/bin:/bin", sandbox.home.display()));
    assert_has!(command(&sandbox, "git push --force"), "deny");
}

#[test]
fn the_scope_lock_outlasts_a_stash_until_it_is_released() {
    for flag in ["-u", "--all"] {
        let sandbox = Sandbox::shop();
        sandbox.write(".ai/scope-lock.json", r#"{"allowed_paths": ["src/"]}"#);
        sandbox.prompt("a", "Go");
        // Git fails to stash a worker's temporary file that is gone a moment later.
        sandbox.wait_for_job("");
        command(&sandbox, &format!("git stash {flag}"));
        sandbox.git(&["stash", flag]);
        assert_has!(write(&sandbox, "docs/a.md"), "deny");
        sandbox.write(".ai/scope-lock.json", "{}");
        assert_eq!(write(&sandbox, "docs/a.md"), "pass");
    }
}
