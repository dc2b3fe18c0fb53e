//! `ai-mcp-server`, spoken to line by line.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};

use crate::support::{Sandbox, assert_has};

pub(crate) struct Client {
    server: Child,
    replies: BufReader<ChildStdout>,
}

impl Client {
    pub(crate) fn start(sandbox: &Sandbox) -> Self {
        let mut command = sandbox.command("ai-mcp-server");
        let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut client = Self { replies: BufReader::new(server.stdout.take().unwrap()), server };
        let hello = json!({"protocolVersion": "2024-11-05", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}});
        let welcome = &client.request("initialize", &hello)["result"];
        assert_eq!(
            [&welcome["protocolVersion"], &welcome["serverInfo"]["name"]],
            ["2024-11-05", "runecho"]
        );
        client
    }

    pub(crate) fn send(&mut self, line: &str) {
        writeln!(self.server.stdin.as_mut().unwrap(), "{line}").unwrap();
    }

    pub(crate) fn request(&mut self, method: &str, params: &Value) -> Value {
        self.send(
            &json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).to_string(),
        );
        let mut replies =
            (&mut self.replies).lines().map(|line| serde_json::from_str(&line.unwrap()).unwrap());
        replies.find(|reply: &Value| reply["id"] == 1).unwrap()
    }

    pub(crate) fn call(&mut self, tool: &str, arguments: &Value) -> Result<Value, String> {
        let reply = self.request(
            "tools/call",
            &json!({"name": format!("runecho_{tool}"), "arguments": arguments}),
        );
        let text =
            reply["result"]["content"][0]["text"].as_str().ok_or(reply["error"].to_string())?;
        if reply["result"]["isError"] == true {
            Err(text.to_owned())
        } else {
            Ok(serde_json::from_str(text).unwrap())
        }
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        // Waiting closes its stdin, which is how a host ends it.
        assert!(self.server.wait().unwrap().success());
    }
}

#[test]
fn the_go_releases_tools_answer_from_its_files() {
    let sandbox = Sandbox::shop();
    sandbox.add_go_release_state();
    let mut client = Client::start(&sandbox);
    client.send("not json");
    let mut call = |tool, arguments| client.call(tool, &arguments).unwrap();

    assert_eq!(call("task_list", json!({}))["count"], 5);
    assert_eq!(
        call("task_next", json!({}))["task"],
        sandbox.run(&["ai-task", "next", "--json"]).json()
    );
    assert_eq!(
        call("task_update", json!({"id": 3, "status": "blocked"}))["task"]["status"],
        "blocked"
    );
    let status = call("session_status", json!({}));
    assert_eq!(
        [&status["fault_count"], &status["fault_summary"]["IR_DRIFT"], &status["progress_entries"]],
        [10, 3, 2]
    );
    assert_eq!(call("fault_list", json!({"signal": "DRIFT_AFFECTED"}))["count"], 3);
    let export = sandbox.run(&["ai-provenance", "export", "1", "--json"]).json();
    assert_eq!(call("provenance_export", json!({"task_id": "1"})), export);
    for budget in [json!(20), json!("20")] {
        let length =
            &call("context_compile", json!({"budget": budget, "providers": "tasks"}))["length"];
        assert!((1..=80).contains(&length.as_u64().unwrap()));
    }

    assert_has!(
        client.call("provenance_export", &json!({"task_id": "9"})).unwrap_err(),
        "no task 9"
    );
    assert_has!(
        client.call("task_update", &json!({"id": "1", "status": "x"})).unwrap_err(),
        "in-progress"
    );
    assert_has!(client.call("unheard_of", &json!({})).unwrap_err(), "-32602");
}

#[test]
fn decisions_are_added_and_recalled() {
    let sandbox = Sandbox::shop();
    let mut client = Client::start(&sandbox);
    let draft = json!({"problem": "How is money held?", "decision": "As cents"});
    let added = client.call("decision_add", &json!({"decisions": [draft], "ref": "HEAD"})).unwrap();
    let query = json!({"paths": [sandbox.project.join("src/cart.py")], "keywords": ["money"]});
    let hit = &client.call("decision_recall", &query).unwrap()["decisions"][0];
    assert_eq!([&hit["id"], &hit["score"]], [&added["added"][0]["id"], &json!(1.3)]);
    assert_eq!(
        client.call("session_search", &json!({"query": "money"})).unwrap()["hits"][0]["title"],
        "As cents"
    );
    sandbox.write(".ai/handoffs/past.md", "Rounding is settled");
    assert_eq!(
        client.call("session_show", &json!({"id": "pa"})).unwrap()["text"],
        "Rounding is settled"
    );
    assert_has!(client.call("decision_add", &json!({"decisions": [{}]})).unwrap_err(), "draft 1");
}

#[test]
fn tools_are_typed_and_say_whether_they_write() {
    let tools = Client::start(&Sandbox::new()).request("tools/list", &json!({}));
    let tools = tools["result"]["tools"].as_array().unwrap();
    let writers = tools.iter().filter(|tool| tool["annotations"]["readOnlyHint"] != true);
    let writers: Vec<_> = writers.map(|tool| &tool["name"]).collect();
    assert_eq!(
        writers,
        ["runecho_decision_add", "runecho_task_add", "runecho_task_claim", "runecho_task_update"]
    );
    assert!(tools.iter().all(|tool| tool["inputSchema"]["properties"]["workspace"].is_object()));
    let update =
        &tools.iter().find(|tool| tool["name"] == "runecho_task_update").unwrap()["inputSchema"];
    assert_eq!(
        [&update["required"], &update["properties"]["id"]],
        [&json!(["id", "status"]), &json!({"type": "string"})]
    );
}

#[test]
fn an_agents_task_is_its_sessions_and_its_command_is_not_approved_by_being_given() {
    let sandbox = Sandbox::shop();
    let mut client = Client::start(&sandbox);
    sandbox.prompt("after-clear", "go");
    sandbox.transcript("after-clear").prompt("go");
    client.call("task_add", &json!({"title": "Tax", "verify": "touch ran"})).unwrap();
    assert_eq!(client.call("task_claim", &json!({})).unwrap()["task"]["claimed_by"], "after-clear");
    assert_eq!(client.call("task_claim", &json!({})).unwrap(), json!({"found": false}));
    assert_has!(
        client.call("task_update", &json!({"id": "1", "status": "done"})).unwrap_err(),
        "not trusted"
    );
    assert!(!sandbox.exists("ran"));
}

#[test]
fn code_is_looked_up_in_this_project_and_its_worktrees_only() {
    let sandbox = Sandbox::shop();
    sandbox.git(&["worktree", "add", "-q", "../side"]);
    sandbox.write("../side/src/tax.py", "\ndef apply_coupon(): pass\n");
    sandbox.write("../other/secret.py", "def apply_coupon(): pass\n");
    let mut client = Client::start(&sandbox);

    let files = client.call("file_search", &json!({"query": "coupon bug"})).unwrap();
    assert_eq!(files["files"][0]["symbols"][1], json!({"name": "Cart.apply_coupon", "line": 2}));
    sandbox.write("ci/steps.yml", "\nbuild: make\n");
    let files = client.call("file_search", &json!({"query": "how do we build?"})).unwrap();
    assert_eq!(files["files"], json!([{"path": "ci/steps.yml", "spans": [[2, 2]], "symbols": []}]));
    let mut paths = |workspace| {
        let found = client
            .call("symbol_search", &json!({"name": "apply_coupon", "workspace": workspace}))?;
        Ok::<Vec<_>, String>(
            found["symbols"].as_array().unwrap().iter().map(|it| it["path"].clone()).collect(),
        )
    };
    assert_eq!(paths("src").unwrap(), ["src/cart.py", "tests/test_cart.py"]);
    assert_eq!(paths("../side").unwrap(), ["src/cart.py", "src/tax.py", "tests/test_cart.py"]);
    assert_has!(paths("../other").unwrap_err(), "serves only");
}

#[test]
fn a_linked_projects_code_comes_with_its_namespace_and_root() {
    let sandbox = Sandbox::shop();
    sandbox.write("../billing/refunds.py", "def refund(): pass\n");
    sandbox.set_user_settings("index.linked: {pay: ../billing}");
    let root = sandbox.project.join("../billing").canonicalize().unwrap();
    let mut client = Client::start(&sandbox);
    let files = client.call("file_search", &json!({"query": "refund"})).unwrap();
    let symbols = client.call("symbol_search", &json!({"name": "refund"})).unwrap();
    for found in [&files["files"][0], &symbols["symbols"][0]] {
        assert_eq!((&found["path"], &found["root"]), (&json!("pay:refunds.py"), &json!(root)));
    }
}

#[test]
fn a_long_list_is_cut_and_can_be_continued() {
    let sandbox = Sandbox::new();
    let tasks: Vec<_> = (1..=5000).map(|id| json!({"id": id, "title": "Work"})).collect();
    sandbox.write(".ai/tasks.json", json!({"tasks": tasks}).to_string());
    let list = Client::start(&sandbox).call("task_list", &json!({"offset": 100})).unwrap();
    assert_eq!(
        json!([list["count"], list["truncated"], list["tasks"][0]["id"]]),
        json!([5000, true, "101"])
    );
    assert!(list.to_string().len() < 25_000);
}

#[test]
fn impact_lists_references_and_cuts_them_to_fit() {
    let sandbox = Sandbox::shop();
    let uses = "check_password(1)\n".repeat(500);
    sandbox.write("src/app.py", format!("from login import check_password\n{uses}"));
    let mut client = Client::start(&sandbox);
    let impact = client.call("impact", &json!({"symbol": "check_password"})).unwrap();
    assert_eq!(
        json!([impact["count"], impact["truncated"], impact["references"][1]]),
        json!([501, true, {"symbol": "check_password", "defined_in": "src/login.py", "path": "src/app.py", "line": 2, "within": null, "kind": "use"}])
    );
    assert!(
        client.call("impact", &json!({"since": "v1"})).unwrap_err().contains("no `v1` snapshot")
    );
}
