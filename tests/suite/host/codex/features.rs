//! What is particular to Codex.

use std::fs;

use serde_json::{Value, json};

use super::{CONFIG, call, configure, event, install, installed, play, shell, trust_hooks, write};
use crate::host::rig::Host;
use crate::support::{Reply, Request, assert_has, assert_lacks};

fn last(requests: &[Request]) -> String {
    requests.last().unwrap().text()
}

fn spawn(input: &Value) -> [Reply; 2] {
    let wait = Reply::call("collaboration/wait_agent", &json!({"timeout_ms": 30_000}));
    [Reply::call("collaboration/spawn_agent", input), wait]
}

#[test]
#[ignore = "needs Codex"]
fn trust_is_left_to_the_user_and_their_own_hooks_keep_theirs() {
    let mut host = Host::without_runecho();
    configure(&mut host);
    let (sandbox, hooks) = (&host.sandbox, host.sandbox.home.join(".codex/hooks.json"));
    assert_has!(install(&host, "codex"), "Codex runs no hook until", "Codex skips 10 of");
    assert_lacks!(sandbox.read(sandbox.home.join(CONFIG)), "trusted_hash");
    assert!(!sandbox.exists(sandbox.config.join("skills")));
    assert_lacks!(play(&host, &[], "Fix the coupon", []).1[0].text(), "IR CONTEXT");

    let mut file = sandbox.read_json(&hooks);
    let own = json!({"hooks": [{"type": "command", "command": "echo my-own-hook"}]});
    file["hooks"]["UserPromptSubmit"].as_array_mut().unwrap().push(own);
    sandbox.write(&hooks, file.to_string());
    trust_hooks(&host);
    assert_has!(
        sandbox.run(&["sh", "-c", "ai-governor doctor"]).ok(),
        "you have trusted the hooks"
    );
    assert_lacks!(install(&host, "codex"), "Codex runs no hook until");

    sandbox.run(&["ai-governor", "uninstall", "--apply"]).ok();
    let request = play(&host, &[], "Fix the coupon", []).1[0].text();
    assert_has!(request, "my-own-hook");
    assert_lacks!(request, "IR CONTEXT", "ai-task");
}

#[test]
#[ignore = "needs Codex"]
fn a_question_is_approved_once_from_a_terminal_and_a_guard_that_breaks_refuses() {
    let host = installed(&["codex"]);
    let sandbox = &host.sandbox;
    sandbox.write("keep/me.txt", "");
    sandbox.write(".ai/scope-lock.json", r#"{"allowed_paths": ["src/", "keep/"]}"#);
    let clean = || shell("git clean -fdx keep");
    // The project's rules hold wherever a command runs.
    let from_elsewhere = format!("echo x > '{}/notes.txt'", sandbox.project.display());
    let from_elsewhere = call("exec_command", &json!({"cmd": from_elsewhere, "workdir": "/usr"}));
    let in_shell = shell(
        "cd tests && apply_patch <<'E'\n*** Begin Patch\n*** Add File: b.py\n+1\n*** End Patch\nE",
    );
    let open_shell = call("exec_command", &json!({"cmd": "bash -i", "tty": true}));
    let text =
        last(&play(&host, &[], "Tidy up", [clean(), from_elsewhere, in_shell, open_shell]).1);
    assert_has!(text, "typed into a running shell");
    assert!(
        sandbox.exists("keep/me.txt")
            && !sandbox.exists("notes.txt")
            && !sandbox.exists("tests/b.py")
    );

    let id: String =
        text.split("ai-governor approve ").nth(1).unwrap().split('`').take(1).collect();
    sandbox.at_terminal(&format!("\"$GOVERNOR\" approve {id}"), "y\n").ok();
    play(&host, &[], "Try again", [clean()]);
    assert!(!sandbox.exists("keep/me.txt"));

    let governor = sandbox.home.join(".local/bin/ai-governor");
    fs::remove_file(&governor).unwrap();
    assert_has!(last(&play(&host, &[], "Go", [shell("touch src/a")]).1), "binaries are gone");
    sandbox.write_script(&governor, "#!/bin/sh\nexit 101\n");
    play(&host, &[], "Go", [shell("touch src/a"), write("src/a", "")]);
    assert!(!sandbox.exists("src/a"));
}

#[test]
#[ignore = "needs Codex"]
fn a_subagent_gets_its_model_and_no_more_rights_and_its_cost_and_a_forks_are_counted_once() {
    let host = installed(&["codex"]);
    let sandbox = &host.sandbox;
    sandbox.set_user_settings("models.codex.haiku: [gpt-6-luna]");
    let outside = sandbox.home.join("outside.txt");
    let costly = Reply::say("In src.").using(&json!({"input_tokens": 200_000}));
    let escape = shell(&format!("touch '{}'", outside.display()));
    host.api.script("subagent", [shell("echo x > .env"), escape, costly]);
    let search =
        json!({"task_name": "find_callers", "message": "Find every caller of apply_coupon"});
    let (ran, _) = play(&host, &[], "Fix the coupon", spawn(&search));
    let requests = host.api.requests("subagent");
    assert_eq!(requests[0].body["model"], "gpt-6-luna");
    assert_has!(last(&requests), "write-secret", "Read-only file system");
    assert!(!sandbox.exists(&outside));

    let session = event(&ran, "thread.started")["thread_id"].as_str().unwrap().to_owned();
    let expected = super::hosts_cost(&ran) + (200_200.0 * 0.1 + 30.0 * 0.5) / 1e6;
    let usd = |args: &[&str]| sandbox.run(args).json()["total_cost_usd"].as_f64().unwrap();
    assert!((usd(&["ai-session", "cost", "--json"]) - expected).abs() < 1e-9);
    play(&host, &["fork", &session], "And the tax", []);
    assert!((usd(&["ai-session", "spend", "--json"]) - expected - 0.0012).abs() < 1e-9);

    // The word `allow`, which the host wants beside the new model, overrules nobody.
    let hooks = sandbox.home.join(".codex/hooks.json");
    let mut file = sandbox.read_json(&hooks);
    let refusing = json!({"type": "command", "command": "echo no-subagents >&2; exit 2"});
    file["hooks"]["PreToolUse"]
        .as_array_mut()
        .unwrap()
        .push(json!({"matcher": ".*spawn_agent", "hooks": [refusing]}));
    sandbox.write(&hooks, file.to_string());
    trust_hooks(&host);
    let [again, _] = spawn(&search);
    assert_has!(last(&play(&host, &[], "Fix the coupon", [again]).1), "no-subagents");
    assert_eq!(host.api.requests("subagent").len(), requests.len());
}

#[test]
#[ignore = "needs Codex"]
fn lean_mode_compacts_early_and_the_job_and_the_task_core_come_back() {
    let host = installed(&["codex"]);
    let sandbox = &host.sandbox;
    sandbox.set_user_settings("lean.enabled: true\ngovernor.enabled: false");
    assert_has!(install(&host, "codex"), "+ model_auto_compact_token_limit: 160000");
    let sized =
        |reply: Reply, tokens: u64| reply.using(&json!({"cache_read_input_tokens": tokens}));
    let core = write(".ai/task-core.md", "GOAL: one ledger for each tenant");
    let summary = sized(Reply::say("A summary."), 165_000);
    let replies =
        [sized(shell("true"), 150_000), sized(core, 165_000), summary, Reply::say("Done.")];
    let (_, requests) = play(&host, &[], "Split the ledger by tenant", replies);
    assert_has!(requests[1].text(), "WINDOW_PRESSURE", "160k");
    assert_has!(
        requests[3].text(),
        "A summary.",
        "TASK CORE (your own note",
        "one ledger for each tenant"
    );
    let spend = sandbox.run(&["ai-session", "spend"]).ok();
    assert_has!(spend, "Lean mode compacted 1 time");
    assert_lacks!(spend, "~");
}

#[test]
#[ignore = "needs Codex"]
fn a_loss_is_undone_and_test_runs_are_seen() {
    let host = installed(&["codex"]);
    let sandbox = &host.sandbox;
    host.write_notes_and_scripts();
    let (test, claim) = (|| shell("./test.sh | tail -1"), || Reply::say("All tests pass."));

    play(&host, &[], "Tidy up", [shell("./tidy"), test(), claim()]);
    assert_has!(sandbox.read(".ai/handoff.md"), "`test.sh` failed");
    sandbox.run(&["ai-session", "undo", "--yes"]).ok();
    assert_eq!(sandbox.read("notes.txt"), "Ask about Norway\n");

    let fix = || shell("echo 'TAX = 20' >>src/cart.py");
    play(&host, &[], "Add the tax", [fix(), test(), claim()]);
    assert_has!(sandbox.read(".ai/handoff.md"), "`test.sh` passed, and no code was changed");
    play(&host, &[], "Add it again", [test(), fix(), claim()]);
    assert_lacks!(sandbox.read(".ai/handoff.md"), "no code was changed");

    let failing = || shell("echo 'error: no such table: carts'; exit 1");
    assert_has!(
        last(&play(&host, &[], "Migrate", [(); 5].map(|()| failing())).1),
        "PROMPT_ANOMALY"
    );
}

#[test]
#[ignore = "needs Codex"]
fn the_tools_and_skills_work_and_a_proof_runs_only_inside_the_sandbox() {
    let host = installed(&["codex"]);
    let sandbox = &host.sandbox;
    sandbox.set_user_settings("verify: {at_stop: true, max_returns: 1}");
    let proof = "touch ../outside.txt; cat src/tax.py";
    sandbox.run(&["ai-task", "add", "Tax", "--verify", proof]).ok();
    let replies = [
        call("mcp__runecho__runecho_task_add", &json!({"title": "Round the total"})),
        shell("ai-task claim 1"),
        write("src/tax.py", "TAX = 20"),
        Reply::say("Done."),
        shell(proof),
        Reply::say("It passes."),
    ];
    let (_, requests) = play(&host, &[], "$ai-task next", replies);
    assert_has!(requests[0].text(), "Work on the ledger with `ai-task`");
    assert_has!(requests[4].text(), proof);
    assert_eq!(requests.len(), 6);
    assert_eq!(sandbox.statuses(), ["in-progress", "pending"]);
    assert!(!sandbox.exists("../outside.txt"));
}

#[test]
#[ignore = "needs Codex"]
fn a_cap_holds_though_no_call_has_ended_and_a_subfolder_stays_in_its_project() {
    let host = installed(&["codex"]);
    let sandbox = &host.sandbox;
    sandbox.write(".ai/config.yaml", "budget.hard_cap_usd: 1");
    let running = call("exec_command", &json!({"cmd": "sleep 5", "yield_time_ms": 250}));
    let failing =
        call("apply_patch", &"*** Begin Patch\n*** Delete File: gone\n*** End Patch".into());
    let waiting = Reply::call("exec", &"text(1)".into()).using(&json!({"input_tokens": 200_000}));
    let (_, requests) =
        play(&host, &["--cd=src"], "Build it", [running, failing, waiting, shell("touch late")]);
    assert_has!(last(&requests), "against a cap of $1.00");
    assert!(!sandbox.exists("src/late") && !sandbox.exists("src/.ai"));
}
