//! What is particular to opencode 2.

use std::net::TcpListener;

use runecho_workspace::State;
use runecho_workspace::state::SessionFile;
use serde_json::{Value, json};

use super::{Version, installed, play};
use crate::host::rig::{Host, provided};
use crate::support::{Ran, Reply, Request, Sandbox, assert_has, assert_lacks, run};

fn shell(command: &str) -> Reply {
    Version::Two.shell(command)
}

fn script(code: &str) -> Reply {
    Reply::call("execute", &json!({"code": code}))
}

#[test]
#[ignore = "needs opencode"]
fn every_way_to_a_command_or_a_file_passes_a_guard() {
    let host = installed(Version::Two);
    let sandbox = &host.sandbox;
    sandbox.write("opencode.json", json!({"experimental": {"schedules": true}}).to_string());
    sandbox.write("docs/plan.md", "old\n");
    sandbox.write(".ai/scope-lock.json", json!({"allowed_paths": ["src/**"]}).to_string());
    sandbox.commit();
    sandbox.write("keep/me.txt", "");
    sandbox.git(&["worktree", "add", "-q", "../other"]);
    sandbox.write("../other/unsaved.txt", "");
    sandbox.write("../elsewhere/Makefile", "");
    let clean = "git clean -fdx keep";
    let plan = sandbox.project.join("docs/plan.md");
    let patch = "*** Begin Patch\n*** Delete File: docs/plan.md\n*** End Patch";

    let replies = [
        // The host takes this name for `shell`.
        Reply::call("bash", &json!({"command": clean})),
        Reply::call("shell", &json!({"command": "git clean -fdx .", "workdir": "~/shop/keep"})),
        script(&format!(
            "await tools.opencode.schedule_create({{prompt: 'a', until: {{run: '{clean}'}}}})"
        )),
        script("await tools.opencode.worktree_remove({directory: '../other', force: true})"),
        Reply::call(
            "edit",
            &json!({"path": "docs/plan.md", "oldString": "old", "newString": "new"}),
        ),
        Reply::call(
            "write",
            &json!({"path": "~/shop/docs/plan.md", "filePath": "src/a.py", "content": ""}),
        ),
        Version::Two.subagent("general", "Tidy up"),
        shell(clean),
        Reply::say("I may not."),
        script("await tools.opencode.session_move({directory: '../elsewhere'})"),
        Version::Two.write(plan.to_str().unwrap(), ""),
    ];
    // The host itself objects to nothing.
    let (ran, requests) = play(&host, Version::Two, &["--auto"], "Tidy up", replies);
    assert_eq!(ran.code, Some(0), "{ran:?}");
    let result_of = |reply: usize| {
        let messages = requests[reply + 1].body["messages"].as_array().unwrap();
        let mut texts = messages.iter().map(Value::to_string);
        texts.rfind(|text| text.contains("tool_result")).unwrap()
    };
    for reply in [0, 1, 2, 3, 7] {
        assert_has!(result_of(reply), "ai-governor approve");
    }
    for reply in [4, 5, 10] {
        assert_has!(result_of(reply), "[scope-lock]");
    }
    assert_has!(result_of(9), "elsewhere");

    // Only a GPT model gets this tool.
    let replies = [Reply::call("patch", &json!({"patchText": patch}))];
    let (_, requests) = play(&host, Version::Two, &["--model=mock/gpt-5"], "Tidy up", replies);
    assert_has!(
        requests[1].body["messages"].as_array().unwrap().last().unwrap().to_string(),
        "[scope-lock]"
    );
    assert!(sandbox.exists("keep/me.txt") && sandbox.exists("../other/unsaved.txt"));
    assert_eq!(sandbox.read(plan), "old\n");
}

#[test]
#[ignore = "needs opencode"]
fn in_the_background_service_a_session_is_costed_handed_on_and_capped() {
    let host = installed(Version::Two);
    let sandbox = &host.sandbox;
    let _service = Service::prepare(sandbox);
    // The service keeps its first client's variables.
    run(sandbox.command("opencode").args(["service", "start"]).env("RUNECHO_OFF", "1"), "").ok();
    let (ran, _) = prompt_service(
        &host,
        "Apply the coupon before the tax",
        [
            Version::Two.subagent("general", "Claim it"),
            shell("ai-task add Tax && ai-task claim"),
            Reply::say("Claimed."),
            script("return await tools.runecho.runecho_task_list({})"),
            Reply::say("The coupon is in.\n\nNext: round the total"),
        ],
    );
    let event: Value = serde_json::from_str(ran.stdout.lines().next().unwrap()).unwrap();
    let session = event["sessionID"].as_str().unwrap();
    assert_has!(ran.ok(), &format!(r#"\"claimed_by\": \"{session}"#));

    // The host's figures include the title, and those of a subagent are apart.
    let listed = sandbox.run(&["opencode", "api", "GET", "/api/session"]).json();
    let costs = listed["data"].as_array().unwrap().iter().map(|it| it["cost"].as_f64().unwrap());
    let hosts: f64 = costs.sum();
    let ours =
        sandbox.run(&["ai-session", "cost", "--json"]).json()["total_cost_usd"].as_f64().unwrap();
    assert_eq!(host.api.requests("side").len(), 1);
    assert!((ours - hosts).abs() < 1e-9, "{ours} against {hosts}");

    sandbox.set_user_settings("budget.hard_cap_usd: 0.1");
    let costly = shell("true").using(&json!({"input_tokens": 50_000}));
    let (ran, requests) = prompt_service(&host, "Round the total", [costly]);
    assert_eq!(sandbox.read_json(".ai/tasks.json")["tasks"][0]["claimed_by"], session);
    let state = State::at(sandbox.user_state());
    assert!(state.session_file(&session.parse().unwrap(), SessionFile::OpenMarker).exists());
    assert_eq!(requests.len(), 1);
    assert_has!(requests[0], "HANDOFF DIRECTIVE", "round the total");
    assert_has!(ran.stdout, "against a cap of $0.10");
    let refused = run(sandbox.command("opencode").args(["run", "--continue"]), "And more");
    assert_has!(refused.failed(1), "against a cap of $0.10");
    assert_lacks!(host.api.requests("main").pop().unwrap().text(), "And more");
}

#[test]
#[ignore = "needs opencode"]
fn an_install_for_version_1_serves_version_2_and_refuses_calls_once_the_binaries_are_gone() {
    let mut host = installed(Version::One);
    let (second, bin) = (provided("RUNECHO_TEST_OPENCODE_2"), host.sandbox.home.join("bin"));
    std::os::unix::fs::symlink(&second, bin.join("opencode2")).unwrap();
    let governor = host.sandbox.home.join(".local/bin/ai-governor");
    let findings =
        run(host.sandbox.command(&governor).args(["doctor", "--host=opencode"]), "").ok();
    assert_eq!(findings.matches("opencode loads it").count(), 2, "{findings}");

    std::fs::rename(bin.join("opencode2"), bin.join("opencode")).unwrap();
    std::fs::remove_file(governor).unwrap();
    // The host does not look for skills in Claude Code's folder, so the plugin has to add them.
    host.sandbox.set_env("OPENCODE_DISABLE_CLAUDE_CODE", "1");
    let (_, requests) = play(&host, Version::Two, &[], "Make a note", [shell("touch note.txt")]);
    assert_has!(requests[0].body["system"].to_string(), "ai-task-core");
    assert_has!(requests[1].text(), "binaries are gone");
    assert!(!host.sandbox.exists("note.txt"));
}

#[test]
#[ignore = "needs opencode"]
fn a_subagent_keeps_the_model_that_its_call_names() {
    let host = installed(Version::Two);
    host.sandbox.set_user_settings("models.mock: {haiku: [small], opus: [big]}");
    let input = json!({"agent": "explore", "description": "Find", "prompt": "Find the cart", "model": "mock/big"});
    let replies = [
        Reply::call("subagent", &input),
        Reply::say("In src."),
        Version::Two.subagent("explore", "Find the cart"),
    ];
    let (_, requests) = play(&host, Version::Two, &[], "Look twice", replies);
    assert_eq!([&requests[1].body["model"], &requests[3].body["model"]], ["big", "small"]);
}

/// Sends one prompt through the background service, and returns the run and the text of its requests.
fn prompt_service(
    host: &Host,
    prompt: &str,
    replies: impl IntoIterator<Item = Reply>,
) -> (Ran, Vec<String>) {
    let earlier = host.api.requests("main").len();
    host.api.script("main", replies);
    let ran = run(host.sandbox.command("opencode").args(["run", "--format=json"]), prompt);
    (ran, host.api.requests("main")[earlier..].iter().map(Request::text).collect())
}

/// The background service of a sandbox, which the first client starts. Dropping this stops it.
struct Service<'a>(&'a Sandbox);

impl<'a> Service<'a> {
    /// Gives the service a free port, since the usual one may be that of the user's own.
    fn prepare(sandbox: &'a Sandbox) -> Self {
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let settings = sandbox.home.join(".config/opencode/service.json");
        sandbox.write(settings, json!({"port": port}).to_string());
        Self(sandbox)
    }
}

impl Drop for Service<'_> {
    fn drop(&mut self) {
        self.0.run(&["opencode", "service", "stop"]);
    }
}
