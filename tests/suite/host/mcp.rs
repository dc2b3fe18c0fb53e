//! The MCP server and the skills, as a host and the official SDK find them.

use serde_json::json;

use super::rig::{Host, provided};
use crate::support::{Reply, Sandbox, assert_has, checkout, run};

#[test]
#[ignore = "needs Claude Code"]
fn the_host_lists_the_server_and_the_skills_and_both_work() {
    let host = Host::installed();
    let mut session = host.start(&["--allowedTools", "mcp__runecho"]);
    let start =
        session.send("hello").events.into_iter().find(|it| it["subtype"] == "init").unwrap();
    assert_eq!(
        [&start["mcp_servers"][0]["name"], &start["mcp_servers"][0]["status"]],
        ["runecho", "connected"]
    );
    session.send("/clear");
    let add = Reply::call("mcp__runecho__runecho_task_add", &json!({"title": "Tax"}));
    host.api.script("main", [add, Reply::call("mcp__runecho__runecho_task_claim", &json!({}))]);
    let turn = session.send("Plan the tax");
    assert_has!(turn.last_request(), "in-progress");
    assert_eq!(
        host.sandbox.read_json(".ai/tasks.json")["tasks"][0]["claimed_by"],
        turn.result()["session_id"]
    );

    for (skill, command) in [
        ("/ai-classify find it", "`ai-governor classify -`"),
        ("/ai-cost", "`ai-session cost`"),
        ("/ai-decision-recall", "ai-context decision recall PATHS"),
        ("/ai-decision-record", "ai-context decision add --stdin"),
        ("/ai-drift", "`ai-task drift-check`"),
        ("/ai-review", "`ai-session review --force`"),
        ("/ai-scope", "`ai-context --providers"),
        ("/ai-task", "`ai-task claim ID`, or"),
    ] {
        assert_has!(session.send(skill).last_request(), command);
    }
}

#[test]
#[ignore = "needs the MCP SDK"]
fn the_official_client_calls_a_tool() {
    let sandbox = Sandbox::shop();
    sandbox.run(&["ai-task", "add", "Tax"]).ok();
    let mut client = sandbox.command(provided("RUNECHO_TEST_NODE"));
    client.arg(checkout("tests/suite/host/mcp_client.mjs")).arg(provided("RUNECHO_TEST_PACKAGES"));
    let seen =
        run(client.arg(Sandbox::bin_dir().join("ai-mcp-server")).arg("runecho_task_next"), "")
            .json();
    assert!(seen["tools"].as_array().unwrap().contains(&json!("runecho_symbol_search")));
    assert_has!(seen["result"]["content"][0]["text"].as_str().unwrap(), r#""title":"Tax""#);
}
