//! Each package in the host, with nothing left but what it installs. `tests/package/run` provides
//! real ones. Without it, the wheel is left out and the others are made of the binaries under test.

use std::path::PathBuf;
use std::{env, fs};

use runecho_workspace::programs::BINARIES;
use serde_json::json;

use super::rig::{Host, provided};
use crate::support::{Reply, Sandbox, assert_has, run};

#[test]
#[ignore = "needs Claude Code"]
fn the_archive_works_without_rust_and_once_it_is_deleted() {
    let mut host = Host::without_runecho();
    host.sandbox.hide_rust();
    let sandbox = &host.sandbox;
    let archive =
        env::var_os("RUNECHO_TEST_ARCHIVE").map_or_else(|| sandbox.build_archive(), PathBuf::from);
    let unpacked = sandbox.unpack(&archive);
    let mut install = sandbox.command("bash");
    run(install.arg(unpacked.join("install.sh")).arg("--archive").arg(&archive), "").ok();
    fs::remove_dir_all(unpacked).unwrap();
    works_from(&host, ".local/bin");
}

#[test]
#[ignore = "needs Claude Code"]
fn the_binaries_that_cargo_installs_are_enough() {
    let host = Host::without_runecho();
    let built: Vec<_> = match env::var_os("RUNECHO_TEST_CARGO_BIN") {
        Some(dir) => fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path()).collect(),
        None => BINARIES.map(|name| Sandbox::bin_dir().join(name)).into(),
    };
    assert_eq!(built.len(), BINARIES.len(), "{built:?}");
    let bin = host.sandbox.home.join(".cargo/bin");
    fs::create_dir_all(&bin).unwrap();
    run(host.sandbox.command("cp").args(built).arg(&bin), "").ok();
    for args in [&["install", "--apply"][..], &["doctor"]] {
        run(host.sandbox.command(bin.join("ai-governor")).args(args), "").ok();
    }
    works_from(&host, ".cargo/bin");
}

#[test]
#[ignore = "needs Claude Code, a wheel and uv"]
fn uv_installs_from_a_wheel() {
    wheel_works_with("uv", &["tool"], "--offline");
}

#[test]
#[ignore = "needs Claude Code, a wheel and pipx"]
fn pipx_installs_from_a_wheel() {
    wheel_works_with("pipx", &[], "--pip-args=--no-index");
}

/// Installs the wheel with `tool`, reinstalls it under the registered hooks, uses it and removes it.
fn wheel_works_with(tool: &str, subcommand: &[&str], offline_flag: &str) {
    let mut host = Host::without_runecho();
    host.sandbox.hide_rust();
    let sandbox = &host.sandbox;
    let program = provided("RUNECHO_TEST_PYTHON_TOOLS").join(tool);
    let manage =
        |args: &[&str]| run(sandbox.command(&program).args(subcommand).args(args), "").ok();
    let shell = |line: &str| sandbox.run(&["sh", "-c", line]).ok();
    let wheel = provided("RUNECHO_TEST_WHEEL");
    let wheel = wheel.to_str().unwrap();

    manage(&["install", offline_flag, wheel]);
    for name in BINARIES {
        assert!(sandbox.home.join(".local/bin").join(name).is_symlink(), "{name}");
    }
    shell("ai-governor install --apply");
    manage(&["install", "--force", offline_flag, wheel]);
    assert_has!(shell("ai-governor install"), "Nothing to change");
    assert_has!(shell("ai-governor doctor"), "finds these binaries");
    works_from(&host, ".local/bin");

    shell("ai-governor uninstall --apply");
    manage(&["uninstall", "runecho"]);
    let left = shell("find ~/.local ~/.claude/hooks -name 'ai-*' -o -name '*-guard.sh'");
    assert_eq!(left, "");
    assert!(!sandbox.exists("../.claude/settings.json"));
}

/// One session uses the hooks, the agent's PATH, the MCP server and a skill, and the next gets its handoff.
fn works_from(host: &Host, bin: &str) {
    host.api.script(
        "main",
        [
            Reply::call("Bash", &json!({"command": "touch denied; echo x > .env"})),
            Reply::call("Bash", &json!({"command": "command -v ai-task"})),
            Reply::call("mcp__runecho__runecho_task_add", &json!({"title": "Charge tax"})),
        ],
    );
    let mut session = host.start(&["--allowedTools", "Bash,mcp__runecho"]);
    let turn = session.send("Fix the coupon");
    assert_has!(turn.first_request(), "IR CONTEXT", "Cart.apply_coupon");
    assert_has!(turn.last_request(), "[write-secret]", &format!("my homé/{bin}/ai-task"));
    assert!(!host.sandbox.exists("denied"));
    assert_eq!(host.sandbox.statuses(), ["pending"]);
    session.exit();

    let mut next = host.start(&[]);
    assert_has!(next.send("Go on").first_request(), "): Fix the coupon");
    assert_has!(next.send("/ai-cost").last_request(), "`ai-session cost`");
    next.exit();
    host.sandbox.wait_for_handoffs();
}
