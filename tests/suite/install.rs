//! `install.sh`, and `ai-governor install`, `uninstall` and `doctor`.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;

use serde_json::json;

use crate::support::{Ran, Sandbox, assert_has, assert_lacks, checkout, run};

const SETTINGS: &str = "../.claude/settings.json";

fn apply(sandbox: &Sandbox, command: &str) -> Ran {
    sandbox.run(&["ai-governor", command, "--apply"])
}

fn install_sh(sandbox: &Sandbox, args: &[&str]) -> Ran {
    run(sandbox.command("bash").arg(checkout("install.sh")).args(args), "")
}

/// Every file in the home folder but the project's, with its contents.
fn files(sandbox: &Sandbox) -> Vec<(PathBuf, Vec<u8>)> {
    let listing = sandbox
        .run(&["find", "..", "-path", "../shop", "-prune", "-o", "!", "-type", "d", "-print"])
        .ok();
    let mut files: Vec<_> = listing
        .lines()
        .map(|path| (path.into(), fs::read(sandbox.project.join(path)).unwrap()))
        .collect();
    files.sort();
    files
}

/// Each registered command as `Event: command`.
fn commands(sandbox: &Sandbox) -> Vec<String> {
    let mut commands = Vec::new();
    for (event, groups) in sandbox.read_json(SETTINGS)["hooks"].as_object().unwrap() {
        let handlers =
            groups.as_array().unwrap().iter().flat_map(|group| group["hooks"].as_array().unwrap());
        commands.extend(
            handlers.map(|handler| format!("{event}: {}", handler["command"].as_str().unwrap())),
        );
    }
    commands.sort();
    commands
}

#[test]
fn a_preview_and_a_second_run_change_nothing_and_uninstall_is_the_way_back() {
    let theirs = r#"{"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "say done"}]}], "SessionEnd": []}}"#;
    let tabs = "\u{feff}{\r\n\t\"model\": \"opus\",\r\n\t\"n\": 1.50,\r\n\t\"env\": {\"A\": \"\\u00e9\"}\r\n}";
    for original in [None, Some(""), Some("{}"), Some(theirs), Some(tabs)] {
        let sandbox = Sandbox::new();
        original.inspect(|text| sandbox.write(SETTINGS, text));
        let before = files(&sandbox);
        assert_has!(
            sandbox.run(&["ai-governor", "install"]).ok(),
            "+ Stop: ~/.claude/hooks/stop-checkpoint.sh"
        );
        assert_eq!(files(&sandbox), before);

        apply(&sandbox, "install").ok();
        let installed = files(&sandbox);
        assert_eq!(apply(&sandbox, "install").ok(), "Nothing to change.\n");
        sandbox.run(&["ai-governor", "doctor"]).ok();
        sandbox.run(&["ai-governor", "uninstall"]).ok();
        assert_eq!(files(&sandbox), installed);
        if original == Some(tabs) {
            assert!(sandbox.read(SETTINGS).starts_with(&format!(
                "{},\r\n\t\"hooks\": {{\r\n\t\t",
                tabs.trim_end_matches("\r\n}")
            )));
        }

        apply(&sandbox, "uninstall").ok();
        assert_eq!(files(&sandbox), before, "{original:?}");
    }
}

#[test]
fn uninstall_keeps_what_the_user_added_since() {
    let sandbox = Sandbox::new();
    apply(&sandbox, "install").ok();
    let mut settings = sandbox.read_json(SETTINGS);
    let theirs = json!({"type": "command", "command": "say done"});
    settings["hooks"]["Stop"][0]["hooks"].as_array_mut().unwrap().push(theirs.clone());
    settings["model"] = "opus".into();
    sandbox.write(SETTINGS, settings.to_string());
    assert_eq!(apply(&sandbox, "install").ok(), "Nothing to change.\n");
    apply(&sandbox, "uninstall").ok();
    assert_eq!(
        sandbox.read_json(SETTINGS),
        json!({"hooks": {"Stop": [{"hooks": [theirs]}]}, "model": "opus"})
    );
}

#[test]
fn settings_that_are_not_understood_are_refused_untouched() {
    for text in [
        "{\n\"a\": 1,\n}",
        "{\"a\": 1 \"b\": 2}",
        "// hi\n{}",
        "[]",
        r#"{"hooks": []}"#,
        r#"{"hooks": {"Stop": 1}}"#,
    ] {
        let sandbox = Sandbox::new();
        sandbox.write(SETTINGS, text);
        let before = files(&sandbox);
        assert_has!(apply(&sandbox, "install").failed(1), "settings.json was left untouched");
        assert_has!(sandbox.run(&["ai-governor", "doctor"]).failed(1), "FAIL  settings.json");
        assert_eq!(files(&sandbox), before);
    }
}

#[test]
fn a_linked_settings_file_stays_a_link_with_its_mode() {
    let sandbox = Sandbox::new();
    let real = sandbox.home.join("dotfiles/claude.json");
    sandbox.write(&real, "{}");
    fs::set_permissions(&real, fs::Permissions::from_mode(0o640)).unwrap();
    fs::create_dir(&sandbox.config).unwrap();
    symlink("../dotfiles/claude.json", sandbox.project.join(SETTINGS)).unwrap();
    apply(&sandbox, "install").ok();
    assert!(sandbox.project.join(SETTINGS).is_symlink());
    assert_has!(sandbox.read(&real), "session-governor.sh");
    assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn the_go_release_is_replaced_and_its_checkout_is_not_written() {
    let sandbox = Sandbox::new();
    let entry = |name| json!({"type": "command", "command": format!("bash ~/.claude/hooks/{name}.sh"), "timeout": 5});
    let prompt_hooks = ["session-governor", "ir-injector", "contract-sync"];
    let hooks = json!({
        "UserPromptSubmit": [{"matcher": "", "hooks": prompt_hooks.map(entry)}],
        "PreToolUse": [{"matcher": "Bash", "hooks": [entry("destructive-bash-guard")]}, {"matcher": "Edit|Write", "hooks": [entry("scope-guard")]}],
    "SessionStart": [{"matcher": "compact", "hooks": [entry("constraint-reinjector"), entry("mine")]}],
    });
    sandbox.write(SETTINGS, json!({"hooks": hooks}).to_string());
    fs::create_dir(sandbox.config.join("hooks")).unwrap();
    for name in prompt_hooks.into_iter().chain([
        "constraint-reinjector",
        "destructive-bash-guard",
        "scope-guard",
    ]) {
        let script = sandbox.home.join(format!("old/hooks/{name}.sh"));
        sandbox.write(&script, "old");
        symlink(script, sandbox.config.join(format!("hooks/{name}.sh"))).unwrap();
    }
    apply(&sandbox, "install").ok();
    insta::assert_snapshot!(commands(&sandbox).join("\n"), @"
    PostModelSwitch: ~/.claude/hooks/constraint-reinjector.sh
    PostToolBatch: ~/.claude/hooks/context-pressure.sh
    PreCompact: ~/.claude/hooks/pre-compact-snapshot.sh
    PreSkillShellCommand: ~/.claude/hooks/destructive-bash-guard.sh
    PreToolUse: ~/.claude/hooks/destructive-bash-guard.sh
    PreToolUse: ~/.claude/hooks/model-enforcer.sh
    PreToolUse: ~/.claude/hooks/scope-guard.sh
    SessionEnd: ~/.claude/hooks/session-end.sh
    SessionStart: bash ~/.claude/hooks/mine.sh
    SessionStart: ~/.claude/hooks/constraint-reinjector.sh
    Stop: ~/.claude/hooks/stop-checkpoint.sh
    UserPromptSubmit: ~/.claude/hooks/session-governor.sh
    ");
    assert_eq!(sandbox.read("../old/hooks/session-governor.sh"), "old");
    assert!(!sandbox.config.join("hooks/session-governor.sh").is_symlink());
    assert!(!sandbox.exists("../.claude/hooks/ir-injector.sh"));
}

#[test]
fn a_users_script_of_the_same_name_keeps_its_place() {
    let mut sandbox = Sandbox::new();
    let config = sandbox.home.join("work's profile");
    sandbox.set_env("CLAUDE_CONFIG_DIR", &config);
    let script = config.join("hooks/session-end.sh");
    sandbox.write(&script, "ai-governor status");
    let handler = json!({"type": "command", "command": format!("bash \"{}\"", script.display())});
    sandbox.write(
        config.join("settings.json"),
        json!({"hooks": {"SessionEnd": [{"hooks": [handler]}]}}).to_string(),
    );
    let before = files(&sandbox);

    assert_has!(apply(&sandbox, "install").ok(), "runecho-session-end.sh");
    assert_eq!(
        sandbox.read_json(config.join("settings.json"))["hooks"]["SessionEnd"][0]["hooks"][0],
        handler
    );
    sandbox.run(&["ai-governor", "doctor"]).ok();
    apply(&sandbox, "uninstall").ok();
    assert_eq!(files(&sandbox), before);
}

#[test]
fn doctor_finds_what_is_broken_and_names_the_fix() {
    let mut sandbox = Sandbox::new();
    let doctor = |sandbox: &Sandbox| sandbox.run(&["ai-governor", "doctor"]);
    assert_has!(
        doctor(&sandbox).failed(1),
        "is not registered for Stop",
        "fix: run `ai-governor install --apply`"
    );
    apply(&sandbox, "install").ok();
    assert_has!(doctor(&sandbox).ok(), "briefs the agent (", "writes the handoff (");

    let wrapper = sandbox.config.join("hooks/session-governor.sh");
    let intact = sandbox.read(&wrapper);
    for (fault, complaint) in
        [("exit 0", "gave no brief"), ("echo hi", "other than JSON"), ("exit 7", "exit status: 7")]
    {
        sandbox.write(&wrapper, intact.replace("exec ", &format!("{fault}\nexec ")));
        assert_has!(doctor(&sandbox).failed(1), complaint);
    }
    sandbox.write(&wrapper, intact);

    sandbox.write(".claude/settings.json", r#"{"env": {"RUNECHO_OFF": "1"}}"#);
    for report in [doctor(&sandbox), sandbox.run(&["ai-governor", "status"])] {
        assert_has!(
            report.ok(),
            "RUNECHO_OFF",
            "shop/.claude/settings.json, so every hook is silent"
        );
    }
    sandbox.write("../go/bin/ai-ir", "the Go release");
    sandbox.set_env("PATH", format!("{}/go/bin:/usr/bin:/bin", sandbox.home.display()));
    assert_has!(doctor(&sandbox).failed(1), "other versions come first", "go/bin/ai-ir");
}

#[test]
fn the_script_installs_to_a_prefix_and_uninstalls() {
    let sandbox = Sandbox::shop();
    let from = format!("--from={}", Sandbox::bin_dir().display());
    assert_has!(
        install_sh(&sandbox, &[&from, "--dry-run"]).ok(),
        "would run",
        ".local/bin/ai-governor"
    );
    assert_eq!(files(&sandbox), []);

    assert_has!(install_sh(&sandbox, &[&from, "--prefix", "../my bin"]).ok(), "RunEcho is ready");
    assert_has!(sandbox.read("../.claude/hooks/session-end.sh"), "my bin");
    sandbox.run(&["ai-ir"]).ok();
    install_sh(&sandbox, &[&from, "--prefix=../my bin", "--host=opencode"]).ok();
    install_sh(&sandbox, &["--uninstall", "--prefix=../my bin", "--host", "claude"]).ok();
    assert!(
        sandbox.exists("../my bin/ai-governor")
            && sandbox.exists("../.config/opencode/plugins/runecho.js")
    );
    install_sh(&sandbox, &["--uninstall", "--prefix=../my bin"]).ok();
    assert_eq!(files(&sandbox), []);
    assert!(sandbox.exists(".ai/ir.json"));
}

#[test]
fn the_script_fails_with_a_way_forward() {
    let mut sandbox = Sandbox::new();
    assert_has!(install_sh(&sandbox, &["--nope"]).failed(1), "unknown option");
    sandbox.set_env("PATH", format!("{}/bin:/usr/bin:/bin", sandbox.home.display()));
    let with_cargo = |sandbox: &Sandbox, script: &str| {
        sandbox.write("../bin/cargo", format!("#!/bin/sh\n{script}\n"));
        sandbox.run(&["chmod", "+x", "../bin/cargo"]).ok();
        install_sh(sandbox, &[]).failed(1)
    };
    assert_has!(with_cargo(&sandbox, "exit 127"), "Rust is not installed", "https://rustup.rs");
    assert_has!(with_cargo(&sandbox, "echo cargo 1.70.0"), "too old", "rustup update");
    let fails_to_build = "[ \"$1\" = --version ] && echo cargo 1.100.0";
    assert_has!(with_cargo(&sandbox, fails_to_build), "the build failed");
    sandbox.set_env("CC", "no-such-compiler");
    let output = with_cargo(&sandbox, fails_to_build);
    assert_has!(output, "no C compiler", "build-essential");
    assert_lacks!(output, "Building");
}

#[test]
fn the_decision_skills_can_be_left_out_and_decisions_outlast_uninstalling() {
    let sandbox = Sandbox::new();
    let skills_after_installing = || {
        sandbox.run(&["ai-governor", "install", "--apply"]).ok();
        ["ai-decision-recall", "ai-decision-record", "ai-task"]
            .map(|it| sandbox.config.join("skills").join(it).exists())
    };
    assert_eq!(skills_after_installing(), [true; 3]);
    sandbox.set_user_settings("decisions.skills: false");
    assert_eq!(skills_after_installing(), [false, false, true]);
    sandbox.run(&["ai-context", "decision", "init"]).ok();
    sandbox.run(&["ai-governor", "uninstall", "--apply"]).ok();
    assert!(sandbox.exists(".ai/decisions/.gitkeep"));
}

#[test]
fn skills_and_servers_of_the_users_own_survive_installing_and_uninstalling() {
    let sandbox = Sandbox::new();
    let [review, cost, task, state] =
        ["skills/ai-review/SKILL.md", "skills/ai-cost/SKILL.md", "skills/ai-task", ".claude.json"]
            .map(|name| sandbox.config.join(name));
    let servers = "{\n  \"numStartups\": 1e2,\n  \"mcpServers\": {\n    \"mine\": {\"command\": \"x\"}\n  }\n}\n";
    sandbox.write(&state, servers);
    sandbox.write(&review, "mine");
    assert_has!(sandbox.run(&["ai-governor", "install", "--apply"]).stderr, "SKILL.md is your own");
    assert_has!(
        sandbox.read_json(&state)["mcpServers"]["runecho"]["command"].to_string(),
        "/ai-mcp-server"
    );
    assert!(sandbox.exists(&task));

    sandbox.append(&cost, "Answer in euros.\n");
    assert_eq!(sandbox.run(&["ai-governor", "install", "--apply"]).ok(), "Nothing to change.\n");
    sandbox.run(&["ai-governor", "uninstall", "--apply"]).ok();
    assert_eq!([sandbox.read(&state), sandbox.read(&review)], [servers, "mine"]);
    assert_eq!([sandbox.exists(&cost), sandbox.exists(&task)], [true, false]);
}

#[test]
fn without_the_binaries_a_guards_wrapper_asks_and_says_what_to_do() {
    let sandbox = Sandbox::shop();
    sandbox.run(&["ai-governor", "install", "--apply"]).ok();
    for name in ["destructive-bash-guard", "scope-guard"] {
        let wrapper = sandbox.config.join(format!("hooks/{name}.sh"));
        let text = sandbox.read(&wrapper).replace(Sandbox::bin_dir().to_str().unwrap(), "/gone");
        sandbox.write(&wrapper, text);
        let answer = run(&mut sandbox.command(wrapper), "{}").json()["hookSpecificOutput"].take();
        assert_eq!(answer["permissionDecision"], "ask");
        assert_has!(answer.to_string(), "To reinstall", "To remove");
    }
}

#[test]
fn doctor_finds_managed_settings_and_a_refusing_git() {
    let mut sandbox = Sandbox::shop();
    sandbox.confine_path(None);
    sandbox.run(&["ai-governor", "install", "--host", "both", "--apply"]).ok();
    sandbox
        .write(sandbox.config.join("remote-settings.json"), r#"{"allowManagedHooksOnly": true}"#);
    sandbox.set_env("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1");
    let findings = sandbox.run(&["ai-governor", "doctor", "--host", "both"]).failed(1);
    assert_has!(findings, "allowManagedHooksOnly", "safe.directory");
}

#[test]
fn a_wrapper_that_is_not_executable_is_reported_and_put_right() {
    let sandbox = Sandbox::new();
    sandbox.run(&["ai-governor", "install", "--apply"]).ok();
    sandbox.run(&["chmod", "-x", "../.claude/hooks/scope-guard.sh"]).ok();
    let examined = sandbox.run(&["ai-governor", "doctor"]);
    assert_eq!(examined.code, Some(1), "{}", examined.stdout);
    sandbox.run(&["ai-governor", "install", "--apply"]).ok();
    sandbox.run(&["test", "-x", "../.claude/hooks/scope-guard.sh"]).ok();
}
