//! Decisions reach the model at a read, and commits come back as decisions.

use serde_json::json;

use super::rig::Host;
use crate::support::{Reply, assert_has, assert_lacks};

const DECISION: &str = "As whole cents";

/// The host lets an agent overwrite only what it has read.
fn read_and_write(host: &Host, path: &str, content: &str) {
    let path = host.sandbox.project.join(path);
    let write = Reply::call("Write", &json!({"file_path": path, "content": content}));
    host.api.script("main", [Reply::call("Read", &json!({"file_path": path})), write]);
}

#[test]
#[ignore = "needs Claude Code"]
fn a_governed_files_decision_arrives_once_and_before_the_edit() {
    let host = Host::installed();
    host.sandbox.decide(&json!({}));
    let mut session = host.start(&["--allowedTools", "Write"]);
    let mut mentions_after = |path, content| {
        read_and_write(&host, path, content);
        let turn = session.send("Go on");
        assert_eq!(host.sandbox.read(path), content);
        turn.requests.iter().map(|it| it.text().matches(DECISION).count()).collect::<Vec<_>>()
    };
    assert_eq!(mentions_after("src/login.py", "a = 1"), [0, 0, 0]);
    assert_eq!(mentions_after("src/cart.py", "a = 1"), [0, 1, 1]);
    assert_eq!(mentions_after("src/cart.py", "a = 2"), [1, 1, 1]);
}

#[test]
#[ignore = "needs Claude Code"]
fn recall_approves_nothing_and_blocking_stops_the_edit() {
    let host = Host::installed();
    host.sandbox.decide(&json!({}));
    let before = host.sandbox.read("src/cart.py");
    read_and_write(&host, "src/cart.py", "a = 1");
    let turn = host.start(&["--permission-mode", "default"]).send("Go");
    assert_eq!(turn.result()["permission_denials"].as_array().unwrap().len(), 1);
    // So it rightly counts as shown.
    assert_has!(turn.last_request(), DECISION);

    host.sandbox.set_user_settings("decisions.block: true");
    read_and_write(&host, "src/cart.py", "second_currency = 1");
    let turn = host.start(&["--allowedTools", "Write"]).send("Go");
    assert_has!(turn.last_request(), "[decision-expiry]", "A second currency");
    assert_eq!(host.sandbox.read("src/cart.py"), before);
}

#[test]
#[ignore = "needs Claude Code"]
fn a_commit_becomes_a_decision_over_the_skill_bridge() {
    let host = Host::installed();
    host.sandbox.run(&["ai-context", "decision", "init"]).ok();
    let bash = |command: &str| {
        host.api.script("main", [Reply::call("Bash", &json!({"command": command}))]);
    };
    let mut session = host.start(&["--allowedTools", "Bash"]);
    bash(
        "echo 'CENTS = 100' >> src/cart.py; git -c user.name=t -c user.email=t@example.com commit -qam 'Use cents'",
    );
    assert_lacks!(session.send("Commit it").last_request(), "these changes wait");
    let hash = host.sandbox.git(&["rev-parse", "HEAD"]).trim().to_owned();

    let drafts = json!([{"slug": "cents", "problem": "How is money held?", "decision": DECISION}]);
    bash(&format!("echo '{drafts}' | ai-context decision add --stdin --ref {hash}"));
    assert_has!(session.send("Go on").first_request(), &format!("> {hash} Use cents"));
    let added = &host.sandbox.run(&["ai-context", "decision", "list", "--json"]).json()[0];
    assert_eq!([&added["source"]["ref"], &added["affected_files"][0]], [&hash, "src/cart.py"]);
    assert_eq!(session.send("And on").first_request().matches("these changes wait").count(), 1);
    session.exit();
}
