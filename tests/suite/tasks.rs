//! `ai-task`: the ledger, the contract and verify.

use std::collections::BTreeSet;
use std::process::Stdio;
use std::time::Duration;

use runecho_workspace::digest;
use serde_json::json;

use crate::support::{Ran, Sandbox, assert_has, assert_lacks, run};

const LEDGER: &str = ".ai/tasks.json";

fn task(sandbox: &Sandbox, args: &[&str]) -> Ran {
    sandbox.run(&[&["ai-task"], args].concat())
}

/// As the agent of session `a` calls it.
fn agent(sandbox: &Sandbox, args: &[&str]) -> Ran {
    run(sandbox.command("ai-task").env("CLAUDE_CODE_SESSION_ID", "a").args(args), "")
}

/// A ledger as a cloned repository brings it.
fn cloned(verify: &str) -> Sandbox {
    let sandbox = Sandbox::shop();
    sandbox.write(
        LEDGER,
        json!({"tasks": [{"id": "1", "title": "Theirs", "verify": verify}]}).to_string(),
    );
    sandbox
}

#[test]
fn a_task_goes_from_added_to_done() {
    let sandbox = Sandbox::new();
    assert_eq!(task(&sandbox, &["next"]).failed(1), "");
    assert_eq!(
        task(&sandbox, &["add", "Parse", "it", "--scope=src/*.{rs,toml},docs"]).ok(),
        "Added task #1: Parse it\n"
    );
    task(&sandbox, &["add", "--blocked-by", "1", "Ship"]).ok();
    assert_eq!(task(&sandbox, &["next"]).ok(), "#1: Parse it [pending]\n");
    assert_has!(task(&sandbox, &["show", "1"]).ok(), "src/*.{rs,toml}, docs");
    task(&sandbox, &["update", "1", "done"]).ok();
    assert_eq!(task(&sandbox, &["list"]).ok(), "ID  STATUS   TITLE\n2   pending  Ship\n");
    assert_has!(task(&sandbox, &["list", "--status=dne"]).stderr, "`dne` is no status");
    assert_eq!(
        task(&sandbox, &["list", "--status=all", "--json"]).json().as_array().unwrap().len(),
        2
    );

    task(&sandbox, &["remove", "2"]).ok();
    assert_eq!(task(&sandbox, &["add", "Again", "--json"]).json()["id"], "3");
    assert_eq!(sandbox.git_status(), "?? .ai/tasks.json\n");
}

#[test]
fn what_makes_no_sense_is_refused_and_changes_nothing() {
    let sandbox = Sandbox::new();
    for args in
        [&["add", "A"][..], &["add", "B", "--blocked-by=1"], &["add", "C", "--blocked-by=2"]]
    {
        task(&sandbox, args).ok();
    }
    let before = sandbox.read(LEDGER);
    for (args, complaint) in [
        (&["add", "D", "--blocked-by=9"][..], "there is no task 9"),
        (&["add", "D", "--scope=[a"], "not a valid glob"),
        (&["add", " "], "needs a title"),
        (&["edit", "1", "--blocked-by=3"], "which already waits for it"),
        (&["edit", "1", "--blocked-by=1"], "itself"),
        (&["remove", "1"], "task 2 waits for task 1"),
        (&["claim", "2"], "still waits for 1"),
        (&["update", "1", "finished"], "a status is"),
    ] {
        assert_has!(task(&sandbox, args).failed(1), complaint);
    }
    assert_has!(task(&sandbox, &["verify", "1"]).failed(2), "no verify command");
    assert_eq!(sandbox.read(LEDGER), before);
}

#[test]
fn parallel_adds_and_claims_lose_and_share_nothing() {
    let sandbox = &Sandbox::new();
    let ids_from = |args: &'static [&str]| {
        std::thread::scope(|scope| {
            let ten = move || {
                (0..10).map(|_| task(sandbox, args).json()["id"].to_string()).collect::<Vec<_>>()
            };
            let workers: Vec<_> = (0..20).map(|_| scope.spawn(ten)).collect();
            workers.into_iter().flat_map(|worker| worker.join().unwrap()).collect::<BTreeSet<_>>()
        })
    };
    assert_eq!(ids_from(&["add", "Work", "--json"]).len(), 200);
    assert_eq!(ids_from(&["claim", "--json"]).len(), 200);
    task(sandbox, &["claim"]).failed(1);
    assert_eq!(sandbox.read_json(LEDGER)["tasks"].as_array().unwrap().len(), 200);
}

#[test]
fn a_kill_at_any_moment_leaves_the_ledger_readable_and_unlocked() {
    let sandbox = Sandbox::new();
    for step in 0..40 {
        let mut adding = sandbox
            .command("ai-task")
            .args(["add", "Maybe"])
            .stdout(Stdio::null())
            .spawn()
            .unwrap();
        std::thread::sleep(Duration::from_micros(step * 300));
        adding.kill().unwrap();
        adding.wait().unwrap();
        task(&sandbox, &["add", "Sure"]).ok();
    }
    assert_eq!(sandbox.read(LEDGER).matches("Sure").count(), 40);
}

#[test]
fn ledgers_open_as_they_are_found_and_a_damaged_one_is_left_alone() {
    let sandbox = Sandbox::new();
    sandbox.add_go_release_state();
    let old = sandbox.read_json(LEDGER)["tasks"].clone();
    assert_has!(task(&sandbox, &["sync"]).ok(), "is for #2: ");
    task(&sandbox, &["add", "New"]).ok();
    assert_eq!(
        sandbox.read_json(LEDGER)["tasks"].as_array().unwrap()[..5],
        old.as_array().unwrap()[..]
    );

    sandbox.write(LEDGER, "\u{feff}{\"team\": 1,\r\n\"tasks\": [{\"id\": 7, \"title\": \"A\", \"blockedBy\": \"\", \"size\": 3},\r\n{\"id\": 8, \"blockedBy\": 7}]}");
    assert_eq!(task(&sandbox, &["add", "B", "--json"]).json()["id"], "9");
    let saved = sandbox.read_json(LEDGER);
    assert_eq!(
        [&saved["team"], &saved["tasks"][0]["size"], &saved["tasks"][1]["blockedBy"]],
        [&json!(1), &json!(3), &json!(["7"])]
    );

    sandbox.write(LEDGER, "{\n\"tasks\": [{\"id\":");
    assert_has!(task(&sandbox, &["add", "C"]).failed(1), "tasks.json is damaged", "line 2");
    assert_eq!(sandbox.read(LEDGER), "{\n\"tasks\": [{\"id\":");
}

#[test]
fn done_needs_a_passing_verify_and_every_run_is_kept() {
    let sandbox = Sandbox::shop();
    task(&sandbox, &["add", "Fix", "--verify", "echo out; cat proof"]).ok();
    assert_has!(
        task(&sandbox, &["update", "1", "done"]).failed(1),
        "task 1 is not done",
        "exited with 1",
        "No such file"
    );
    assert_has!(
        sandbox.prompt("a", "go").context(),
        "TEST_FAILURE_ADVISORY",
        "> cat: proof: No such file"
    );
    assert_eq!(
        task(&sandbox, &["update", "1", "done", "--force", "--json"]).json()["unverified"],
        true
    );

    task(&sandbox, &["update", "1", "pending"]).ok();
    sandbox.write("proof", "yes");
    task(&sandbox, &["verify", "1"]).ok();
    assert_lacks!(sandbox.prompt("b", "go").context(), "TEST_FAILURE_ADVISORY");
    assert_eq!(task(&sandbox, &["update", "1", "done"]).ok(), "#1: Fix [done]\n");

    let runs = sandbox.log("results.jsonl");
    assert_eq!(
        runs.iter().map(|run| run["passed"] == true).collect::<Vec<_>>(),
        [false, true, true]
    );
    for run in runs {
        assert_eq!(
            run["output_hash"],
            digest::hex(sandbox.read(run["output_path"].as_str().unwrap()))
        );
    }
    assert_eq!(sandbox.git_status(), "?? .ai/tasks.json\n?? proof\n");
}

#[test]
fn a_verify_that_hangs_is_stopped_with_all_that_it_started() {
    let sandbox = Sandbox::shop();
    sandbox.set_user_settings("verify: {timeout_seconds: 1}");
    task(
        &sandbox,
        &[
            "add",
            "Slow",
            "--verify",
            "echo begun; (while :; do echo >> alive; sleep 0.02; done) & wait",
        ],
    )
    .ok();
    assert_has!(task(&sandbox, &["verify", "1"]).failed(1), "was stopped after 1 s", "\n  begun");
    let alive = sandbox.read("alive");
    std::thread::sleep(Duration::from_millis(200));
    assert_eq!(sandbox.read("alive"), alive);
}

#[test]
fn a_cloned_command_runs_only_once_the_host_has_run_it() {
    let sandbox = cloned("touch ran");
    let bash = |command: &str, error| {
        _ = sandbox.transcript("a").call("Bash", &json!({"command": command}), error);
    };
    bash("touch ran", Some("Permission denied"));
    bash("echo touch ran", None);
    assert_has!(task(&sandbox, &["update", "1", "done"]).failed(1), "ai-governor trust");
    assert_has!(agent(&sandbox, &["update", "1", "done"]).failed(1), "run exactly this yourself");
    assert_has!(agent(&sandbox, &["verify", "1"]).failed(1), "not trusted");
    agent(&sandbox, &["add", "Mine", "--verify=touch ran"]).ok();
    sandbox.end("a");
    task(&sandbox, &["update", "2", "done"]).failed(1);
    assert!(!sandbox.exists("ran"));

    bash("touch ran", None);
    agent(&sandbox, &["update", "1", "done"]).ok();
    assert!(sandbox.exists("ran"));
    assert_has!(sandbox.end("a"), "tasks_touched: [\"1\"]");
}

#[test]
fn a_person_can_approve_or_run_it_but_the_guard_still_holds() {
    let sandbox = cloned("touch ran");
    assert_has!(sandbox.trust_at_terminal("y\n").ok(), "touch ran");
    agent(&sandbox, &["update", "1", "done"]).ok();

    let sandbox = cloned("touch ran; git stash clear");
    sandbox.trust_at_terminal("y\n").ok();
    assert_has!(task(&sandbox, &["update", "1", "done"]).failed(1), "[git-drop]");
    assert!(!sandbox.exists("ran"));
    assert_has!(task(&sandbox, &["verify", "1"]).stderr, "$ touch ran");
    assert!(sandbox.exists("ran"));
}

#[test]
fn a_contract_makes_one_task_and_revives_none() {
    let sandbox = Sandbox::shop();
    sandbox.write(".ai/CONTRACT.yaml", "title: Coupons\nscope: [src/]\nnon_goals: [Taxes]\n");
    assert_has!(
        sandbox.prompt("a", "go").context(),
        "SESSION CONTRACT",
        "> Not wanted: Taxes",
        "TASK QUEUE (1 open)",
        "> #1: Coupons [pending]"
    );
    task(&sandbox, &["contract"]).ok();
    assert_eq!(
        sandbox.read(".ai/CONTRACT.yaml"),
        "title: 'Task #1: Coupons'\nscope:\n- src/\nnon_goals:\n- Taxes\n"
    );
    sandbox.commit();
    sandbox.prompt("b", "go");
    assert_eq!(sandbox.git_status(), "");

    sandbox.append(".ai/CONTRACT.yaml", "verify: 'true'\n");
    sandbox.prompt("b", "go");
    assert_eq!(task(&sandbox, &["next", "--json"]).json()["verify"], "true");
    task(&sandbox, &["update", "1", "done", "--force"]).ok();
    assert_lacks!(sandbox.prompt("c", "go").context(), "SESSION CONTRACT", "TASK QUEUE");
    task(&sandbox, &["remove", "1"]).ok();
    task(&sandbox, &["sync"]).ok();
    assert_eq!(sandbox.read_json(LEDGER)["tasks"], json!([]));
}

#[test]
fn a_broken_contract_names_its_line_and_the_fix() {
    let sandbox = Sandbox::new();
    for (text, complaint) in [
        ("title: A\nscope:\n- **/*.rs\n", "line 3"),
        ("title: A\nscope:\n- **/*.rs\n", "needs quotes"),
        ("title: A\nscope:\n", "needs a `scope` or"),
        ("", "needs a `title`"),
    ] {
        sandbox.write(".ai/CONTRACT.yaml", text);
        assert_has!(task(&sandbox, &["sync"]).failed(1), "CONTRACT.yaml", complaint);
    }
    assert_eq!(sandbox.prompt("a", "go").notice().matches("CONTRACT.yaml").count(), 1);
}

#[test]
fn a_verify_dies_with_the_command_that_started_it() {
    let sandbox = Sandbox::shop();
    task(
        &sandbox,
        &["add", "Slow", "--verify", "sleep 60 & echo $! > pid.new; mv pid.new pid; wait"],
    )
    .ok();
    let mut verifying =
        sandbox.command("ai-task").args(["verify", "1"]).stderr(Stdio::null()).spawn().unwrap();
    Sandbox::wait_until("it runs", || sandbox.exists("pid"));
    verifying.kill().unwrap();
    verifying.wait().unwrap();
    let state = || sandbox.run(&["ps", "-o", "stat=", "-p", sandbox.read("pid").trim()]).stdout;
    // In a container, nobody may reap an orphan.
    Sandbox::wait_until("it is gone", || matches!(state().trim().chars().next(), None | Some('Z')));
}

#[test]
fn at_stop_only_the_owner_is_sent_back_and_only_if_that_is_turned_on() {
    let sandbox = Sandbox::shop();
    task(&sandbox, &["add", "Tax", "--verify", "cat proof"]).ok();
    task(&sandbox, &["contract"]).ok();
    for session in ["a", "b"] {
        sandbox.prompt(session, "go");
        sandbox.transcript(session).prompt("go");
    }
    agent(&sandbox, &["claim"]).ok();
    let is_sent_back = |session| {
        sandbox.hook("stop-checkpoint", session, &json!({})).json()["decision"] == "block"
    };
    sandbox.write("src/tax.py", "");
    sandbox.write(".ai/config.yaml", "verify.at_stop: true");
    assert!(!is_sent_back("a"), "a repository cannot turn it on");

    sandbox.set_user_settings("verify.at_stop: true");
    assert_eq!(["b", "a"].map(is_sent_back), [false, true]);
    sandbox.write("proof", "");
    assert!(!is_sent_back("a"));
}

#[test]
fn a_claim_holds_until_its_session_ends() {
    let sandbox = Sandbox::new();
    task(&sandbox, &["add", "Tax"]).ok();
    sandbox.prompt("a", "go");
    agent(&sandbox, &["claim", "1"]).ok();
    assert_has!(agent(&sandbox, &["claim", "1"]).failed(1), "this session has claimed");
    assert_has!(
        task(&sandbox, &["claim", "1", "--session=b"]).failed(1),
        "in session a",
        "takes it over"
    );
    sandbox.end("a");
    task(&sandbox, &["claim", "--session=b"]).ok();
    task(&sandbox, &["claim", "--session=c"]).failed(1);
}

#[test]
fn an_id_from_another_branch_is_not_used_again() {
    let sandbox = Sandbox::shop();
    sandbox.git(&["switch", "-qc", "side"]);
    task(&sandbox, &["add", "Theirs"]).ok();
    sandbox.commit();
    sandbox.git(&["switch", "-q", "main"]);
    assert_eq!(task(&sandbox, &["add", "Hotfix"]).ok(), "Added task #2: Hotfix\n");
}

#[test]
fn a_contract_overrules_its_task_only_with_what_is_new_in_it() {
    let sandbox = Sandbox::new();
    let contract = |text: &str| sandbox.write(".ai/CONTRACT.yaml", text);
    let synced = || {
        task(&sandbox, &["sync"]).ok();
        let tasks = task(&sandbox, &["list", "--json"]).json();
        tasks
            .as_array()
            .unwrap()
            .iter()
            .map(|it| json!([it["title"], it["scope"], it["verify"]]))
            .collect::<Vec<_>>()
    };
    task(&sandbox, &["add", "Tax", "--verify=true"]).ok();
    contract("title: Tax\nscope: [src]\n");
    assert_eq!(synced(), [json!(["Tax", "src", "true"])]);
    task(&sandbox, &["edit", "1", "--title=VAT", "--scope=lib"]).ok();
    contract("title: Tax\nscope: [src]\n");
    assert_eq!(synced(), [json!(["VAT", "lib", "true"])]);
    assert_has!(sandbox.run(&["ai-context"]).ok(), "> Scope: lib");

    contract("title: Tax\nverify: 'false'\n");
    assert_has!(task(&sandbox, &["update", "1", "done"]).failed(1), "not trusted yet", "false");
    contract("title: 'Task #1: Docs'\nscope: [docs]\n");
    assert_eq!(synced(), [json!(["VAT", "lib", "false"]), json!(["Docs", "docs", null])]);
    task(&sandbox, &["remove", "2"]).ok();
    assert_eq!(synced().len(), 1);
}

#[test]
fn a_command_that_ran_in_another_folder_earns_no_trust_here() {
    let sandbox = cloned("touch ran");
    let ran_in = |folder: &str| {
        let call = json!({"type": "tool_use", "id": folder, "name": "Bash", "input": {"command": "touch ran"}});
        let result = json!({"type": "tool_result", "tool_use_id": folder, "content": "ok"});
        for (role, block) in [("assistant", call), ("user", result)] {
            let message = json!({"role": role, "content": [block]});
            sandbox.transcript("a").line(
                json!({"type": role, "message": message, "cwd": sandbox.project.join(folder)}),
            );
        }
        agent(&sandbox, &["verify", "1"]).code == Some(0)
    };
    sandbox.git(&["init", "-q", "vendored"]);
    assert_eq!(["..", "vendored", "src", "."].map(ran_in), [false, false, false, true]);
}

#[test]
fn a_task_is_not_offered_or_forgotten_for_how_its_status_is_spelt() {
    let sandbox = Sandbox::shop();
    let task = |id: u32, status| json!({"id": id, "title": "Work", "status": status});
    let mut last = task(5, "To Do");
    last["blockedBy"] = json!([1, 2]);
    let tasks =
        [task(1, "completed"), task(2, "Closed"), task(3, "cancelled"), task(4, "on hold"), last];
    sandbox.write(".ai/tasks.json", json!({"tasks": tasks}).to_string());
    assert_eq!(sandbox.run(&["ai-task", "next"]).ok(), "#5: Work [todo]\n");
}

#[test]
fn only_a_status_that_says_so_sets_a_task_aside() {
    let sandbox = Sandbox::new();
    for (status, is_offered) in
        [("Ready", true), ("", true), ("in review", true), ("On Hold", false)]
    {
        let task = json!({"id": "1", "title": "Tax", "status": status});
        sandbox.write(".ai/tasks.json", json!({"tasks": [task]}).to_string());
        assert_eq!(sandbox.run(&["ai-task", "next"]).code == Some(0), is_offered, "{status}");
    }
}
