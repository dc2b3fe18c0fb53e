//! `ai-governor profile`, and its function in real shells.

use crate::support::{Sandbox, assert_has, assert_lacks};

fn check_switching(shell: &str, load: &str) {
    let mut sandbox = Sandbox::new();
    sandbox.set_env("LANG", "C.UTF-8");
    let profile = |args: &[&str]| sandbox.run(&[&["ai-governor", "profile"], args].concat());
    sandbox.write("../key", "a b$c\n");
    let url = r"https://gateway.example/it's\$HOME";
    profile(&["add", "work", "--key-command", "cat \"$HOME\"/'key'", "--base-url", url]).ok();
    profile(&["add", "locked", "--key-command", "true"]).ok();
    sandbox.write("function", profile(&["shell", shell]).ok());

    let show = "printenv CLAUDE_CONFIG_DIR; printenv ANTHROPIC_API_KEY; printenv ANTHROPIC_BASE_URL; echo end";
    let steps = ["work", "locked", "missing", "default"]
        .map(|name| format!("claude-profile {name}; {show}"));
    let flag = if shell == "pwsh" { "-Command" } else { "-c" };
    let ran = sandbox.run(&[shell, flag, &format!("{load}; {}", steps.join("; "))]);
    let work = format!("{}/.claude-work\na b$c\n{url}\nend\n", sandbox.home.display());
    assert_eq!(ran.stdout, work.repeat(3) + "end\n", "{}", ran.stderr);
    assert_has!(ran.stderr, "gave no key", "no profile `missing`");
}

#[test]
fn bash_switches_and_a_failure_changes_nothing() {
    check_switching("bash", ". ./function");
}

#[test]
fn so_do_the_other_shells_that_are_installed() {
    let shells = [
        ("zsh", ". ./function"),
        ("fish", "source function"),
        ("pwsh", "Get-Content -Raw function | Invoke-Expression"),
    ];
    for (shell, load) in shells {
        if Sandbox::new().has_tool(shell) {
            check_switching(shell, load);
        }
    }
}

#[test]
fn a_profile_has_runecho_and_never_a_key() {
    let sandbox = Sandbox::new();
    let add = |command: &str| {
        sandbox.run(&["ai-governor", "profile", "add", "work", "--key-command", command])
    };
    assert_has!(
        add(&format!("echo sk-ant-api03-{}", "a1B2".repeat(12))).failed(1),
        "holds a secret"
    );
    add(&format!("echo {}", "a1B2".repeat(10))).failed(1);
    add("gcloud secrets versions access latest --secret=anthropic-api-key").ok();
    assert_lacks!(sandbox.read("../.config/runecho/profiles.yaml"), "a1B2");
    assert_has!(
        sandbox.read("../.claude-work/settings.json"),
        ".claude-work/hooks/session-governor.sh"
    );
    assert_has!(sandbox.read("../.claude-work/.claude.json"), "ai-mcp-server");
    assert!(!sandbox.exists(&sandbox.config));
}
