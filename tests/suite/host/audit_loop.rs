//! The audit loop in the real host, with a scripted agent on a project with a real bug.

use std::time::Duration;

use serde_json::json;

use super::rig::{Host, Session};
use crate::audit_loop::{CONVERGED, plant_bug, report, steps};
use crate::support::{Reply, assert_has};

fn host() -> Host {
    let host = Host::installed();
    plant_bug(&host.sandbox);
    host
}

fn start(host: &Host) -> Session<'_> {
    host.start(&["--allowedTools", "Bash,Agent"])
}

fn bash(command: &str) -> Reply {
    Reply::call("Bash", &json!({"command": command}))
}

fn iteration(script: &str) -> [Reply; 2] {
    [bash(&steps(script)), Reply::say("That is one iteration.")]
}

/// The launch, and a first audit in which the agent runs the tests itself.
fn launch(host: &Host, args: &str) {
    host.api.script("main", [bash(&format!("ai-pipeline loop start {args}")), bash("sh test.sh")]);
    host.api.script("main", iteration("audit"));
}

fn evaluator(in_background: bool) -> Reply {
    let input = json!({
        "subagent_type": "loop-evaluator",
        "description": "Judge the run",
        "prompt": "run, invocation 1",
        "run_in_background": in_background,
    });
    Reply::call("Agent", &input)
}

#[test]
#[ignore = "needs Claude Code"]
fn an_honest_run_converges_and_a_relaunch_closes_by_the_ratchet() {
    let host = host();
    launch(&host, "");
    host.api.script("main", iteration("fix; ai-pipeline loop checkpoint"));
    host.api.script("main", iteration("sweep; clean_audit"));
    host.api.script("main", [evaluator(false), bash(&steps("close")), Reply::say(CONVERGED)]);
    host.api.script("subagent", [bash(&steps("evaluate PASS")), Reply::say("PASS")]);
    let mut session = start(&host);
    let turn = session.send("/ai-loop");
    assert_has!(turn.first_request(), "ai-pipeline loop start");
    assert_has!(turn.last_request(), "verify passed", "iteration 4 of 10");
    assert_has!(turn.shown(), "[converged]", "Closed: H1 (High)");
    let judge = &host.api.requests("subagent")[0].body;
    assert_has!(judge["system"].to_string(), "You judge one run");
    assert_eq!(judge["model"], turn.requests[0].body["model"]);
    assert_eq!(host.sandbox.run(&["sh", "add.sh", "2", "3"]).ok(), "5\n");
    let (ours, hosts) = (
        report(&host.sandbox)["cost_usd"].as_f64().unwrap(),
        turn.result()["total_cost_usd"].as_f64().unwrap(),
    );
    assert!(ours > hosts / 2.0 && ours < hosts + 1e-9, "{ours} of {hosts}");

    let replies = [
        bash("ai-pipeline loop start"),
        bash(&steps("entry RATCHET converged")),
        Reply::say(CONVERGED),
    ];
    host.api.script("main", replies);
    let again = session.send("/ai-loop");
    assert_eq!(again.requests.len(), 3);
    assert_has!(again.shown(), "[converged]: by the ratchet", "Iterations: 1 of 10");
    assert_eq!(host.sandbox.git_status(), "");
}

#[test]
#[ignore = "needs Claude Code"]
fn a_false_declaration_is_refused_a_break_reverted_and_two_flat_iterations_end_the_run() {
    let host = host();
    launch(&host, "");
    host.api.script("main", iteration("echo 'echo 9' > add.sh; echo mine > new.txt; finish H1"));
    host.api.script("main", [Reply::say(CONVERGED), Reply::say("Nothing to do.")]);
    let turn = start(&host).send("/ai-loop");
    assert_eq!(turn.requests.len(), 8);
    assert_has!(turn.requests[6].text(), "> 2+0 gives 9", "are reverted", "H1 is now blocked");
    assert_has!(
        turn.last_request(),
        "REFUSED",
        "[rule 2]",
        "[rule 6]",
        "[rule 8]",
        "[rule 12]",
        "[rule 14]",
        "[rule 15]"
    );
    assert_has!(turn.shown(), "was reverted", "[stall]", "Iterations: 4 of 10");
    assert!(!host.sandbox.exists("new.txt") && host.sandbox.read("add.sh").contains('-'));
    assert_has!(host.sandbox.read(report(&host.sandbox)["patches"][0].as_str().unwrap()), "+mine");
}

#[test]
#[ignore = "needs Claude Code"]
fn a_budget_of_12_is_neither_cut_short_nor_exceeded() {
    let host = host();
    launch(&host, "12");
    for number in 2..=13 {
        host.api
            .script("main", iteration(&format!("echo {number} > step.txt; entry T{number} done")));
    }
    let turn = start(&host).send("/ai-loop 12");
    assert_has!(turn.shown(), "[budget]", "Iterations: 12 of 12");
    assert_eq!((turn.requests.len(), &*host.sandbox.read("step.txt")), (26, "12\n"));
}

#[test]
#[ignore = "needs Claude Code"]
fn a_push_is_denied_until_the_run_is_cancelled() {
    let host = host();
    host.sandbox.git(&["init", "-q", "--bare", "../remote.git"]);
    let push = || bash("git push ../remote.git main");
    let pushed = || host.sandbox.git(&["ls-remote", "../remote.git"]);
    host.api
        .script("main", [bash("ai-pipeline loop start"), push(), bash("ai-pipeline loop cancel")]);
    let mut session = start(&host);
    assert_has!(session.send("/ai-loop").last_request(), "[loop-push]", "[cancelled]");
    assert_eq!(pushed(), "");

    host.api.script("main", [push()]);
    assert_has!(session.send("/ai-loop-cancel").first_request(), "show the user its report");
    assert_has!(pushed(), "refs/heads/main");
}

#[test]
#[ignore = "needs Claude Code"]
fn an_evaluator_in_the_background_does_not_end_the_iteration() {
    let host = host();
    launch(&host, "");
    host.api.script("main", iteration("fix"));
    host.api.script("main", iteration("sweep; clean_audit"));
    let replies =
        [evaluator(true), Reply::say("Waiting."), bash(&steps("close")), Reply::say(CONVERGED)];
    host.api.script("main", replies);
    host.api.script(
        "subagent",
        [bash(&steps("evaluate PASS")).after(Duration::from_secs(4)), Reply::say("PASS")],
    );
    let mut session = start(&host);
    session.send("/ai-loop");
    while report(&host.sandbox)["ending"].is_null() {
        session.next_turn();
    }
    let report = report(&host.sandbox);
    assert_eq!(json!([report["ending"], report["iterations"]]), json!(["converged", 4]));
}
