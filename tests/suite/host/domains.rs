//! Private files and an irreversible action, in real Claude Code.

use serde_json::json;

use super::rig::Host;
use crate::support::{Reply, assert_has, assert_lacks};

const PRESS: &str = r"
id: press
unitOfWork: {noun: article, description: One article, minSize: A note, maxSize: A feature, leafSkill: Write it}
verify:
  passing: It reads well
  evidenceRequired: true
  defaultRung: draft
  rungs: [{id: draft, name: Draft, entryCriteria: [An idea], verifier: model-judged, reversible: true}]
gate: {irreversibleAction: Publishing, authoriser: The editor, autoDeny: [], actions: [{command: sh publish}]}
evidence: {kind: Text, sentinel: evidence, pathTemplate: '.ai/evidence/{issue}-{timestamp}.md', budgetChars: 1000, pinned: true}
labels: {namespace: 'domain:press'}
";

#[test]
#[ignore = "needs Claude Code"]
fn a_private_file_is_denied_and_is_in_no_request() {
    let host = Host::installed();
    host.sandbox.run(&["ai-task", "domain", "enable"]).ok();
    host.sandbox.write("USER/labs.txt", "ferritin 31415926");
    host.sandbox.write(".gitignore", "USER\n");
    let path = host.sandbox.project.join("USER/labs.txt");
    host.api.script(
        "main",
        [
            Reply::call("Read", &json!({"file_path": path})),
            Reply::call("Bash", &json!({"command": "cat USER/labs.txt"})),
            Reply::call(
                "Grep",
                &json!({"pattern": "ferritin", "output_mode": "content", "glob": "*"}),
            ),
            Reply::call("Read", &json!({"file_path": host.sandbox.project.join("src/cart.py")})),
        ],
    );
    let turn = host.start(&["--allowedTools", "Read,Bash,Grep"]).send("Chart my ferritin");
    assert_eq!(
        turn.last_request().matches("labs.txt is PRIVATE").count(),
        3,
        "{}",
        turn.last_request()
    );
    assert_has!(turn.last_request(), "def apply_coupon");
    for request in ["main", "subagent", "side"].iter().flat_map(|thread| host.api.requests(thread))
    {
        assert_lacks!(request.body.to_string(), "31415926");
    }
}

#[test]
#[ignore = "needs Claude Code"]
fn an_irreversible_action_waits_for_the_user_and_then_runs_once() {
    let host = Host::installed();
    let sandbox = &host.sandbox;
    sandbox.run(&["ai-task", "domain", "enable"]).ok();
    sandbox.write(".ai/domains/press.yaml", PRESS);
    sandbox.write("publish", "echo out >> published.txt");
    let bash = |command: &str| Reply::call("Bash", &json!({"command": command}));
    let mut session = host.start(&["--allowedTools", "Bash"]);
    host.api.script("main", [bash("sh publish")]);
    assert_has!(session.send("Publish it").last_request(), "ai-governor approve");

    let id = sandbox.run(&["ai-governor", "approve", "--json"]).json()[0]["id"]
        .as_str()
        .unwrap()
        .to_owned();
    sandbox.write("approve", format!("echo y | ai-governor approve {id}"));
    host.api.script(
        "main",
        [bash(&format!("ai-governor approve {id}")), bash("sh approve"), bash("sh publish")],
    );
    assert_has!(
        session.send("I approve").last_request(),
        "self-approval",
        "an agent session cannot approve"
    );
    assert!(!sandbox.exists("published.txt"));

    sandbox.at_terminal(&format!("\"$GOVERNOR\" approve {id}"), "y\n").ok();
    host.api.script(
        "main",
        [bash("seq 2 | xargs -n1 sh publish"), bash("sh publish"), bash("sh publish")],
    );
    assert_has!(session.send("Go on").last_request(), "covers one action");
    assert_eq!(sandbox.read("published.txt"), "out\n");
}
