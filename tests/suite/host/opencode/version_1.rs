//! What is particular to opencode 1.

use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::process::{Child, Stdio};
use std::time::Duration;

use serde_json::{Value, json};

use super::{Version, hosts_cost, installed, play};
use crate::support::{Reply, Sandbox, assert_has, assert_lacks, run};

fn bash(command: &str) -> Reply {
    Version::One.shell(command)
}

#[test]
#[ignore = "needs opencode"]
fn a_task_begun_in_opencode_is_briefed_guarded_costed_and_handed_to_claude_code() {
    let host = installed(Version::One);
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
        Version::One,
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

    let hosts = hosts_cost(&ran);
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
fn a_session_that_stays_open_is_sent_back_and_a_hard_cap_stops_it() {
    let host = installed(Version::One);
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
