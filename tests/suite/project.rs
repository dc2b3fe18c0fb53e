//! Where state goes, and that git never sees it.

use std::os::unix::fs::symlink;

use serde_json::json;

use crate::support::{Sandbox, assert_has, assert_lacks};

fn play_session(sandbox: &Sandbox, cwd: &std::path::Path) {
    sandbox.transcript("a").prompt("Fix the coupon").reply("Done.");
    for hook in ["session-governor", "stop-checkpoint", "session-end"] {
        sandbox.hook(hook, "a", &json!({"cwd": cwd, "prompt": "Fix the coupon"}));
    }
    sandbox.wait_for_handoffs();
}

#[test]
fn the_users_own_files_stay_committable() {
    let sandbox = Sandbox::shop();
    play_session(&sandbox, &sandbox.project.join("src"));
    assert!(sandbox.exists(".ai/handoff.md") && !sandbox.exists("src/.ai"));
    for name in ["config.yaml", "tasks.json", "other-tool.md"] {
        sandbox.write(format!(".ai/{name}"), "");
    }
    assert_eq!(
        sandbox.git_status(),
        "?? .ai/config.yaml\n?? .ai/other-tool.md\n?? .ai/tasks.json\n"
    );
}

#[test]
fn someone_elses_gitignore_is_not_touched() {
    let sandbox = Sandbox::shop();
    sandbox.write(".ai/.gitignore", "cache/\n");
    sandbox.commit();
    play_session(&sandbox, &sandbox.project);
    assert!(sandbox.exists(".ai/handoff.md"));
    assert_eq!(sandbox.git_status(), "");
    assert_eq!(sandbox.read(".git/info/exclude").matches("ir.json").count(), 1);
}

#[test]
fn a_worktree_has_its_own_handoff_and_the_main_checkouts_records() {
    let mut sandbox = Sandbox::shop();
    sandbox.git(&["worktree", "add", "-q", "../side"]);
    sandbox.set_env("CLAUDE_PROJECT_DIR", sandbox.project.clone());
    play_session(&sandbox, &sandbox.home.join("side/src"));
    assert!(sandbox.exists("../side/.ai/handoff.md") && !sandbox.exists(".ai/handoff.md"));
    assert!(sandbox.exists(".ai/hooks.jsonl") && !sandbox.exists("../side/.ai/hooks.jsonl"));
    assert_eq!(
        sandbox.git(&["-C", "../side", "status", "--porcelain"]) + &sandbox.git_status(),
        ""
    );
}

#[test]
fn the_home_folder_gets_a_governor_and_no_files() {
    let sandbox = Sandbox::shop();
    sandbox.transcript("a").spend(3200);
    let reply =
        sandbox.hook("session-governor", "a", &json!({"cwd": sandbox.home, "prompt": "coupon"}));
    assert_has!(reply.context(), "SESSION GOVERNOR");
    assert_lacks!(reply.context(), "IR CONTEXT");
    play_session(&sandbox, &sandbox.home);
    assert!(!sandbox.exists("../.ai"));
}

#[test]
fn a_cloned_link_leaks_nothing_and_leads_no_write_out() {
    let sandbox = Sandbox::shop();
    sandbox.write("../private.txt", "diary");
    std::fs::create_dir(sandbox.project.join(".ai")).unwrap();
    for name in
        ["handoff.md", "hooks.jsonl", "faults.jsonl", "checkpoint.json", "ir.json", ".gitignore"]
    {
        symlink("../../private.txt", sandbox.project.join(".ai").join(name)).unwrap();
    }
    sandbox.commit();
    let reply = sandbox.prompt("a", "coupon");
    assert_has!(reply.notice(), "symbolic link");
    assert_lacks!(reply.stdout, "diary");
    play_session(&sandbox, &sandbox.project);
    assert_eq!(
        (sandbox.read("../private.txt"), sandbox.git_status()),
        ("diary".into(), String::new())
    );
}

#[test]
fn git_starts_none_of_the_repositorys_helpers() {
    let sandbox = Sandbox::shop();
    sandbox.append("src/cart.py", "\n");
    sandbox.git(&["config", "core.fsmonitor", "touch ran #"]);
    assert_has!(sandbox.prompt("a", "coupon").context(), "modified: src/cart.py");
    assert!(!sandbox.exists("ran"));
}
