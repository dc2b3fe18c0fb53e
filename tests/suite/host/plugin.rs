//! RunEcho as a plugin, from a copy of the repository that is deleted once the host has installed it.

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};

use super::codex;
use super::rig::{Host, provided};
use crate::support::{Reply, Sandbox, assert_has, assert_lacks, checkout, run};

/// Git takes this address for the copy, so the hosts treat that as they would any remote repository.
const ADDRESS: &str = "https://git.invalid/runecho.git";

/// Has `program` add the plugin with its own two commands, the second of which starts with `verb`.
fn add_plugin(host: &Host, program: impl Into<PathBuf>, verb: &str) {
    let (sandbox, copy) = (&host.sandbox, host.sandbox.home.join("copy"));
    fs::create_dir(&copy).unwrap();
    let parts = [".claude-plugin", ".codex-plugin", "agents", "hooks", "skills", "install.sh"];
    run(sandbox.command("cp").arg("-R").args(parts.map(checkout)).arg(&copy), "").ok();
    let folder = copy.to_str().unwrap();
    for args in [&["init", "-q"][..], &["add", "-A"], &["commit", "-qm", "Copy"]] {
        sandbox.git(&[&["-C", folder], args].concat());
    }
    sandbox.git(&["config", "--global", &format!("url.{folder}.insteadOf"), ADDRESS]);
    let program = program.into();
    for args in [&["marketplace", "add", ADDRESS][..], &[verb, "runecho@runecho"]] {
        run(sandbox.command(&program).arg("plugin").args(args), "").ok();
    }
    fs::remove_dir_all(copy).unwrap();
}

/// Runs the command that `notice` names, with binaries that are built already.
fn install_binaries(host: &Host, notice: &str) {
    let command = notice.split_once("run: ").unwrap().1;
    let mut shell = host.sandbox.command("sh");
    shell.args(["-c", &format!("{command} --from \"$0\"")]).arg(Sandbox::bin_dir());
    run(&mut shell, "").ok();
    assert_has!(host.sandbox.run(&["../.local/bin/ai-governor", "doctor"]).ok(), "is turned on in");
}

/// Returns how often the hook with this `name` has run.
fn runs_of(sandbox: &Sandbox, name: &str) -> usize {
    sandbox.log("hooks.jsonl").iter().filter(|run| run["hook_name"] == name).count()
}

#[test]
#[ignore = "needs Claude Code"]
fn in_claude_code_it_asks_for_the_binaries_does_the_main_job_and_never_runs_twice() {
    let host = Host::without_runecho();
    let sandbox = &host.sandbox;
    add_plugin(&host, provided("RUNECHO_TEST_CLAUDE"), "install");
    let mut session = host.start(&[]);
    let turn = session.send("Hello");
    session.exit();
    let reply = turn.events.iter().find_map(|it| it["stdout"].as_str().filter(|it| !it.is_empty()));
    let reply: Value = serde_json::from_str(reply.unwrap()).unwrap();
    assert!(!sandbox.exists(sandbox.home.join(".local/bin")));
    install_binaries(&host, reply["systemMessage"].as_str().unwrap());
    assert!(!sandbox.exists(sandbox.config.join("hooks/scope-guard.sh")));

    let tools = "mcp__plugin_runecho_runecho";
    host.api.script(
        "main",
        [
            Reply::call("Bash", &json!({"command": "touch denied; echo x > .env"})),
            Reply::call("Bash", &json!({"command": "ai-task add Round"})),
            Reply::call(&format!("{tools}__runecho_task_add"), &json!({"title": "Charge tax"})),
        ],
    );
    let mut session = host.start(&["--allowedTools", &format!("Bash,{tools}")]);
    let turn = session.send("Fix the coupon");
    assert_has!(turn.first_request(), "IR CONTEXT", "runecho:ai-task");
    assert_lacks!(turn.first_request(), "ai-goal");
    assert_has!(turn.last_request(), "[write-secret]");
    assert_eq!(sandbox.statuses(), ["pending"; 2]);
    assert_has!(session.send("/runecho:ai-cost").last_request(), "`ai-session cost`");
    session.exit();
    sandbox.wait_for_handoffs();

    sandbox.set_user_settings("routing.mode: steer");
    host.install();
    let before = runs_of(sandbox, "stop-checkpoint");
    let mut next = host.start(&[]);
    let turn = next.send("Go on");
    assert_has!(turn.first_request(), "Fix the coupon");
    assert_lacks!(json!(turn.events).to_string(), "did not load");
    next.exit();
    sandbox.wait_for_handoffs();
    assert_eq!(runs_of(sandbox, "stop-checkpoint"), before + 1);
}

#[test]
#[ignore = "needs Codex"]
fn in_codex_it_does_the_main_job_and_gives_way_only_to_hooks_that_are_trusted() {
    let mut host = Host::without_runecho();
    codex::configure(&mut host);
    let sandbox = &host.sandbox;
    add_plugin(&host, "codex", "add");
    codex::trust_hooks(&host);
    codex::play(&host, &[], "Hello", [codex::shell("touch unguarded")]);
    assert!(sandbox.exists("unguarded"));
    let script =
        sandbox.home.join(".codex/plugins/cache/runecho/runecho/1.0.0/hooks/plugin/run.sh");
    let reply = run(sandbox.command(script).args(["codex", "constraint-reinjector"]), "{}");
    install_binaries(&host, &reply.notice());

    let add = codex::call("mcp__runecho__runecho_task_add", &json!({"title": "Charge tax"}));
    let (_, requests) = codex::play(&host, &[], "Fix the coupon", [codex::write(".env", "x"), add]);
    assert_has!(requests[0].text(), "IR CONTEXT", "runecho:ai-task");
    assert_lacks!(requests[0].text(), "ai-goal");
    assert_has!(requests[1].text(), "write-secret");
    assert_eq!(sandbox.statuses(), ["pending"]);

    codex::install(&host, "codex");
    // This trust was given to another hook that once had the place.
    let place = format!("{}:stop:0:0", sandbox.home.join(".codex/hooks.json").display());
    sandbox.append(
        sandbox.home.join(codex::CONFIG),
        &format!("[hooks.state.'{place}']\ntrusted_hash = 'sha256:0'\n"),
    );
    assert_has!(codex::play(&host, &[], "Go on", []).1[0].text(), "): Fix the coupon");
    codex::trust_hooks(&host);
    codex::play(&host, &[], "Go on", []);
    assert_eq!(runs_of(sandbox, "stop-checkpoint"), 3);
}
