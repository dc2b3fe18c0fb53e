//! Real opencode, after a real install, against the scripted API.

use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::process::{Child, Stdio};
use std::time::Duration;

use serde_json::{Value, json};

use super::rig::{Host, provided};
use crate::support::{Ran, Reply, Request, Sandbox, assert_has, assert_lacks, checkout, run};

/// Both hosts, with RunEcho installed in both.
fn installed() -> Host {
    let mut host = Host::without_runecho();
    let sandbox = &mut host.sandbox;
    let own_bin = sandbox.home.join("bin");
    std::fs::create_dir(&own_bin).unwrap();
    std::os::unix::fs::symlink(provided("RUNECHO_TEST_OPENCODE"), own_bin.join("opencode"))
        .unwrap();
    sandbox.set_env("PATH", format!("{}:/usr/bin:/bin", own_bin.display()));
    for name in [
        "OPENCODE_DISABLE_AUTOUPDATE",
        "OPENCODE_DISABLE_MODELS_FETCH",
        "OPENCODE_DISABLE_LSP_DOWNLOAD",
        "OPENCODE_DISABLE_SHARE",
    ] {
        sandbox.set_env(name, "1");
    }
    sandbox.set_env("npm_config_offline", "true");
    sandbox.set_env("npm_config_registry", "http://127.0.0.1:9");
    let model = |usd: f64| json!({"limit": {"context": 200_000, "output": 8000}, "cost": {"input": usd, "output": usd * 5.0}});
    let options = json!({"baseURL": format!("{}/v1", host.api.url), "apiKey": "dummy"});
    let models = json!({"big": model(3.0), "small": model(0.5), "gpt-5": model(1.0)});
    let config = json!({
        "enabled_providers": ["mock"], "model": "mock/big", "small_model": "mock/small",
        "provider": {"mock": {"npm": "@ai-sdk/anthropic", "options": options, "models": models}},
    });
    sandbox.write(sandbox.home.join(".config/opencode/opencode.json"), config.to_string());
    let mut installer = sandbox.command("bash");
    installer
        .arg(checkout("install.sh"))
        .args(["--host", "both", "--from"])
        .arg(Sandbox::bin_dir());
    assert_has!(run(&mut installer, "").ok(), "opencode loads it");
    host
}

/// One `opencode run`, and its requests.
fn play(
    host: &Host,
    args: &[&str],
    prompt: &str,
    replies: impl IntoIterator<Item = Reply>,
) -> (Ran, Vec<Request>) {
    let earlier = host.api.requests("main").len();
    host.api.script("main", replies);
    let ran = run(
        host.sandbox
            .command("opencode")
            .args(["run", "--title", "t", "--format", "json"])
            .args(args),
        prompt,
    );
    assert_eq!(ran.code, Some(0), "{ran:?}");
    host.sandbox.wait_for_handoffs();
    (ran, host.api.requests("main").split_off(earlier))
}

fn bash(command: &str) -> Reply {
    Reply::call("bash", &json!({"command": command}))
}

#[test]
#[ignore = "needs opencode"]
fn a_task_begun_in_opencode_is_briefed_guarded_costed_and_handed_to_claude_code() {
    let host = installed();
    let sandbox = &host.sandbox;
    sandbox.write("keep/me.txt", "");
    let draft = json!([{"problem": "How is money held?", "decision": "As whole cents", "affected_files": ["src/cart.py"]}]);
    sandbox.run(&["ai-context", "decision", "init"]).ok();
    run(sandbox.command("ai-context").args(["decision", "add", "--stdin"]), draft.to_string()).ok();
    let patch = |body: &str| {
        Reply::call(
            "apply_patch",
            &json!({"patchText": format!("*** Begin Patch\n{body}\n*** End Patch")}),
        )
    };
    let (ran, requests) = play(
        &host,
        &["--model", "mock/gpt-5"],
        "Apply the coupon before the tax",
        [
            bash("git clean -fdx keep"),
            patch("*** Add File: notes.txt\n+a\n*** Add File: .env\n+A=1"),
            patch("*** Update File: src/cart.py\n@@\n-        pass\n+        return code"),
            bash("ai-task add Tax && ai-task claim"),
            Reply::call("runecho_runecho_task_list", &json!({}))
                .using(&json!({"input_tokens": 54_321})),
            Reply::say("The coupon is in.\n\nNext: round the total"),
        ],
    );
    assert_has!(requests[0].text(), "IR CONTEXT", "src/cart.py");
    assert_has!(requests[0].body["system"].to_string(), "ai-task-core");
    assert_has!(requests[2].text(), "ai-governor approve", "write-secret");
    assert!(
        sandbox.exists("keep/me.txt") && !sandbox.exists(".env") && !sandbox.exists("notes.txt")
    );
    assert_has!(requests[3].text(), "As whole cents");
    assert_has!(requests[5].text(), "claimed_by", "ses_");

    let events = ran.stdout.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let hosts: f64 = events.filter_map(|event| event["part"]["cost"].as_f64()).sum();
    let ours = sandbox.run(&["ai-provenance", "export", "1", "--json"]).json()["total_cost_usd"]
        .as_f64()
        .unwrap();
    assert!(hosts > 0.05 && (ours - hosts).abs() < 1e-9, "{ours} against {hosts}");
    assert_has!(sandbox.read(".ai/handoff.md"), "src/cart.py (edited)", "ai-task add Tax");

    let continued = host.start(&[]).send("Go on").first_request();
    assert_has!(continued, "HANDOFF DIRECTIVE", "round the total", "#1: Tax [in-progress]");
}

#[test]
#[ignore = "needs opencode"]
fn models_are_routed_and_the_job_survives_a_compaction() {
    let host = installed();
    host.sandbox.set_user_settings("routing.mode: steer\ngovernor.enabled: false\nmodels: {mock: {haiku: [gone, small], opus: [big]}}");
    let models = |requests: &[Request]| {
        requests.iter().map(|it| it.body["model"].as_str().unwrap().to_owned()).collect::<Vec<_>>()
    };
    assert_eq!(models(&play(&host, &[], "Where is check_password defined?", []).1), ["small"]);

    let sized = |reply: Reply, tokens: u64| reply.using(&json!({"input_tokens": tokens}));
    let (_, requests) = play(
        &host,
        &[],
        "Design the architecture for multi-tenant billing, and weigh the trade-offs",
        [
            Reply::call(
                "task",
                &json!({"description": "Look", "prompt": "Find the cart", "subagent_type": "explorer"}),
            ),
            Reply::say("It is in src."),
            sized(bash("true"), 180_000),
            sized(bash("true"), 181_000),
            sized(
                Reply::call(
                    "write",
                    &json!({"filePath": ".ai/task-core.md", "content": "GOAL: one ledger for each tenant"}),
                ),
                195_000,
            ),
        ],
    );
    assert_eq!(models(&requests[..3]), ["big", "small", "big"]);
    assert_has!(requests[4].text(), "WINDOW_PRESSURE");
    assert_has!(host.api.requests("side").last().unwrap().text(), "In the summary, keep");
    assert_has!(
        requests[5].body["system"].to_string(),
        "TASK CORE (your own note",
        "one ledger for each tenant"
    );
}

#[test]
#[ignore = "needs opencode"]
fn the_driver_keeps_a_loop_going_under_opencode_run_and_doctor_sees_a_broken_plugin() {
    let host = installed();
    host.api.script("main", [bash("ai-pipeline loop start 5"), Reply::say("Started.")]);
    host.sandbox.run(&["ai-pipeline", "loop", "drive", "5", "--", "--title", "t"]).ok();
    let requests = host.api.requests("main");
    assert_has!(requests[0].text(), "ai-pipeline loop start");
    assert_has!(requests.last().unwrap().text().to_lowercase(), "iteration 2 of 5");
    assert_eq!(host.sandbox.log("loop-runs.jsonl")[0]["ending"], "stall");

    host.sandbox.append(
        host.sandbox.home.join(".config/opencode/plugins/runecho.js"),
        "export const broken = 1;",
    );
    assert_has!(
        host.sandbox.run(&["ai-governor", "doctor"]).failed(1),
        "opencode starts without it"
    );
}

#[test]
#[ignore = "needs opencode"]
fn a_session_that_stays_open_is_sent_back_and_a_hard_cap_stops_it() {
    let host = installed();
    host.sandbox
        .set_user_settings("verify: {at_stop: true, max_returns: 1}\nbudget.hard_cap_usd: 0.1");
    host.sandbox.run(&["ai-task", "add", "Tax", "--verify=cat src/tax.py"]).ok();
    let costly = bash("true").using(&json!({"input_tokens": 50_000}));
    host.api.script(
        "main",
        [
            bash("ai-task claim; touch notes.txt"),
            Reply::say("Done."),
            costly,
            bash("true"),
            bash("touch late.txt"),
        ],
    );
    let server = Server::start(&host.sandbox);
    let session =
        server.post("/session", &json!({"title": "t"}))["id"].as_str().unwrap().to_owned();
    server.post(
        &format!("/session/{session}/message"),
        &json!({"parts": [{"type": "text", "text": "Work on the tax"}]}),
    );
    Sandbox::wait_until("the cap is reached", || {
        host.sandbox.faults().contains(&"HARD_CAP 10".to_owned())
    });
    server.post(
        &format!("/session/{session}/message"),
        &json!({"parts": [{"type": "text", "text": "And more"}]}),
    );

    let last = host.api.requests("main").pop().unwrap().text();
    assert_has!(last, "reminder 1 of 1");
    assert_lacks!(last, "And more");
    assert!(!host.sandbox.exists("late.txt"));
}

/// `opencode serve` on loopback, and its address. Dropping it kills the host.
struct Server(Child, String);

impl Server {
    fn start(sandbox: &Sandbox) -> Self {
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let mut command = sandbox.command("opencode");
        command
            .args(["serve", &format!("--port={port}")])
            .stdin(Stdio::null())
            .stdout(Stdio::piped());
        let mut server = Self(command.spawn().unwrap(), format!("http://127.0.0.1:{port}"));
        // A request that comes before this line is never answered.
        let mut lines = BufReader::new(server.0.stdout.as_mut().unwrap()).lines();
        assert!(lines.any(|line| line.unwrap().contains("listening")));
        server
    }

    fn post(&self, path: &str, body: &Value) -> Value {
        let post = crate::dashboard::client().post(format!("{}{path}", self.1));
        let post = post.config().timeout_global(Some(Duration::from_mins(2))).build();
        let response = post.content_type("application/json").send(body.to_string()).unwrap();
        serde_json::from_reader(response.into_body().into_reader()).unwrap_or_default()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

#[test]
#[ignore = "needs opencode"]
fn a_loss_is_undone_and_a_false_claim_about_the_tests_is_told() {
    let host = installed();
    let sandbox = &host.sandbox;
    sandbox.write("notes.txt", "Ask about Norway\n");
    sandbox.write_script("tidy", "#!/bin/sh\nrm notes.*\n");
    sandbox.write_script(
        "test.sh",
        "#!/bin/sh\ngrep -q TAX src/cart.py && echo '1 passed' || echo '1 failed'\n",
    );
    let (test, claim) = (|| bash("./test.sh | tail -1"), || Reply::say("All tests pass."));

    let (ran, _) = play(&host, &[], "Tidy up", [bash("./tidy"), test(), claim()]);
    assert_has!(ran.stderr, "git cannot bring back: notes.txt", "`test.sh` failed: 1 failed");
    sandbox.run(&["ai-session", "undo", "--yes"]).ok();
    assert_eq!(sandbox.read("notes.txt"), "Ask about Norway\n");

    let fix = bash("echo 'TAX = 20' >>src/cart.py");
    assert_lacks!(play(&host, &[], "Add the tax", [fix, test(), claim()]).0.stderr, "tests pass");
    assert_has!(sandbox.read(".ai/handoff.md"), "`test.sh` passed, and no code was changed");
}
