//! Domains: bindings, rungs, evidence, gates and work states.

use runecho_workspace::digest;
use serde_json::{Value, json};

use crate::support::{Ran, Sandbox, assert_has, assert_lacks, checkout, run, run_as_person};

const LEDGER: &str = ".ai/tasks.json";

/// The words of `args` are split at spaces.
fn task(sandbox: &Sandbox, args: &str) -> Ran {
    run_as_person(sandbox.command("ai-task").args(args.split(' ')))
}

fn agent(sandbox: &Sandbox, args: &str) -> Ran {
    run(sandbox.command("ai-task").env("CLAUDE_CODE_SESSION_ID", "a").args(args.split(' ')), "")
}

fn person(sandbox: &Sandbox, args: &str) -> Ran {
    sandbox.at_terminal(&format!("\"${{GOVERNOR%governor}}task\" {args}"), "y\n")
}

/// With task 1 in `domain`.
fn working_in(domain: &str, verify: &str) -> Sandbox {
    let sandbox = Sandbox::shop();
    task(&sandbox, "domain enable").ok();
    sandbox.run(&["ai-task", "add", "Watch ferritin", "--verify", verify]).ok();
    task(&sandbox, &format!("place 1 --domain {domain}")).ok();
    sandbox
}

/// With story 1 and its tasks 2 and 3.
fn with_story() -> Sandbox {
    let sandbox = working_in("dev", "");
    task(&sandbox, "place 1 --type story --milestone Launch").ok();
    for id in [2, 3] {
        task(&sandbox, "add Part --verify true").ok();
        task(&sandbox, &format!("place {id} --parent 1")).ok();
    }
    sandbox
}

fn item(sandbox: &Sandbox, id: &str) -> Value {
    task(sandbox, &format!("show {id} --json")).json()["item"].take()
}

fn edit_item(sandbox: &Sandbox, field: &str, value: Value) {
    let mut ledger = sandbox.read_json(LEDGER);
    ledger["tasks"][0]["item"][field] = value;
    sandbox.write(LEDGER, ledger.to_string());
}

fn approve_gate(sandbox: &Sandbox) {
    let list = task(sandbox, "gate list --json").json();
    let id = list["gates"][0]["permit"].as_str().unwrap();
    sandbox.at_terminal(&format!("\"$GOVERNOR\" approve {id}"), "y\n").ok();
}

/// The manual's example.
fn sixth_domain() -> String {
    let manual = std::fs::read_to_string(checkout("docs/reference/domains.md")).unwrap();
    manual.split("```yaml\n").nth(1).unwrap().split("```").next().unwrap().to_owned()
}

#[test]
fn a_project_without_domains_is_as_it_was() {
    let sandbox = Sandbox::shop();
    task(&sandbox, "add Plain --verify true").ok();
    assert_has!(task(&sandbox, "place 1 --domain dev").failed(1), "ai-task domain enable");
    task(&sandbox, "update 1 done").ok();
    assert_lacks!(sandbox.read(LEDGER), "item");
    assert_eq!(sandbox.git_status(), "?? .ai/tasks.json\n");

    task(&sandbox, "domain enable").ok();
    assert_has!(agent(&sandbox, "domain disable").failed(1), "your own terminal");
    person(&sandbox, "domain disable").ok();
    assert!(!sandbox.exists(".ai/domains"));
}

#[test]
fn a_sixth_domain_is_one_yaml_file() {
    let sandbox = Sandbox::shop();
    sandbox
        .write(".ai/domains/ops.yaml", format!("\u{feff}{}", sixth_domain().replace('\n', "\r\n")));
    assert_eq!(task(&sandbox, "domain check").ok(), "All 6 bindings are valid.\n");
    assert_has!(task(&sandbox, "domain list").ok(), "built, staged, shipped");
    assert_has!(
        task(&sandbox, "domain show ops").ok(),
        "advice    Nothing ships",
        "enforced  Backups stay"
    );
    task(&sandbox, "add Release").ok();
    task(&sandbox, "place 1 --domain ops").ok();

    assert_has!(agent(&sandbox, "climb 1").failed(1), "not trusted");
    assert_has!(sandbox.trust_at_terminal("y\n").ok(), "test -f build.ok");
    assert_has!(agent(&sandbox, "climb 1").failed(1), "failed the rung `built`");
    assert_has!(agent(&sandbox, "climb 1 --verdict pass --notes Fine").failed(1), "tool-checked");
    sandbox.write("build.ok", "");
    assert_has!(agent(&sandbox, "climb 1").ok(), "passed `built`, and is on `staged`");
    assert_has!(agent(&sandbox, "climb 1").failed(1), "--verdict");
    let judged = agent(&sandbox, "climb 1 --verdict pass --notes Healthy --json").json();
    assert_has!(
        sandbox.read(judged["evidence"]["path"].as_str().unwrap()),
        "verifier: model-judged",
        "no command proves it",
        "Healthy"
    );

    assert_has!(agent(&sandbox, "climb 1").failed(1), "requires WINDOW.md");
    sandbox.write("WINDOW.md", "owner: on call\nuntil: 2999-01-01\n");
    assert_has!(agent(&sandbox, "climb 1").failed(1), "ai-governor approve");
    assert_eq!(item(&sandbox, "1")["rung"], "staged");
    approve_gate(&sandbox);
    assert_has!(agent(&sandbox, "climb 1").ok(), "has entered `shipped`");
    assert_has!(
        agent(&sandbox, "climb 1 --verdict pass --notes Up").failed(1),
        "your own terminal"
    );
    person(&sandbox, "climb 1 --verdict pass --notes Up").ok();
    agent(&sandbox, "update 1 done").ok();
    assert_eq!(item(&sandbox, "1")["state"], "closed");
}

#[test]
fn a_bad_binding_is_refused_and_an_override_waits_for_trust() {
    let sandbox = Sandbox::shop();
    sandbox.write(".ai/domains/ops.yaml", sixth_domain().replace("d73a4a", "red"));
    assert_has!(
        task(&sandbox, "domain check").failed(1),
        ".ai/domains/ops.yaml",
        "labels.extra[0].color"
    );

    let own = sixth_domain().replace("id: ops", "id: dev").replace("domain:ops", "domain:dev");
    let first_rung =
        || task(&sandbox, "domain show dev --json").json()["verify"]["rungs"][0]["id"].take();
    sandbox.write(".ai/domains/dev.yaml", &own);
    assert_eq!(first_rung(), "compile");
    assert_has!(sandbox.trust_at_terminal("y\n").ok(), "replaces the rules", "Backups stay");
    assert_eq!(first_rung(), "built");
    sandbox.write(".ai/domains/dev.yaml", own.replace("Backups", "Logs"));
    assert_eq!(first_rung(), "compile");
}

#[test]
fn done_needs_evidence_for_each_rung() {
    let sandbox = working_in("dev", "");
    assert_has!(task(&sandbox, "climb 1").failed(1), "no pass");
    sandbox.run(&["ai-task", "edit", "1", "--verify", "cat report; test ! -e broken"]).ok();
    sandbox.write("report", "3 passed\n```\n");
    edit_item(&sandbox, "rung", json!("review"));
    assert_has!(agent(&sandbox, "update 1 done").failed(1), "tries `compile`");
    assert_has!(agent(&sandbox, "update 1 done --force").failed(1), "without evidence");
    assert_has!(agent(&sandbox, "place 1 --domain=").failed(1), "your own terminal");

    let first = agent(&sandbox, "climb 1 --json").json();
    let path = first["evidence"]["path"].as_str().unwrap();
    let text = sandbox.read(path);
    assert_has!(
        text,
        "verdict: pass",
        "````\n3 passed\n```\n````",
        sandbox.git(&["rev-parse", "HEAD"]).trim()
    );
    agent(&sandbox, "update 1 done").ok();

    sandbox.write("broken", "");
    task(&sandbox, "verify 1").failed(1);
    assert_has!(task(&sandbox, "list").ok(), "pending (reopened)");
    assert_has!(agent(&sandbox, "update 1 done").failed(1), "failed the rung `unit`");
    let all = task(&sandbox, "evidence 1 --json").json();
    let verdicts: Vec<_> = all.as_array().unwrap().iter().map(|it| &it["verdict"]).collect();
    assert_eq!(verdicts, ["pass", "pass", "fail", "fail"]);
    assert_eq!(sandbox.read(path), text);
}

#[test]
fn private_output_stays_in_the_private_store() {
    let sandbox = working_in("health", "cat USER/lab; cat USER/lab >&2; test -e fine");
    sandbox.write("USER/lab", "reading-4711");
    let mut shown = agent(&sandbox, "climb 1").failed(1);
    sandbox.write("fine", "");
    for args in [
        "verify 1 --json",
        "climb 1 --json",
        "show 1 --json",
        "gate veto 1 --reason reading-4711",
        "gate list",
    ] {
        shown += &agent(&sandbox, args).ok();
    }
    assert_lacks!(shown, "reading-4711");
    assert_has!(shown, "seek medical care");
    let holders = sandbox.run(&["grep", "-rl", "reading-4711", ".ai"]).ok();
    assert!(holders.lines().all(|path| path.starts_with(".ai/private/")), "{holders}");
    assert_lacks!(sandbox.git_status(), ".ai/private");

    let evidence = &task(&sandbox, "evidence 1 --json").json()[2];
    let kept = sandbox.read(evidence["path"].as_str().unwrap().replace("evidence", "private"));
    assert_has!(kept, "reading-4711");
    assert_eq!(evidence["sha256"], digest::hex(kept));
    for args in ["status", "status --json", "branch 1"] {
        assert_lacks!(task(&sandbox, args).ok(), "ferritin");
    }
}

#[test]
fn output_is_private_by_what_it_holds_in_any_domain() {
    let sandbox = working_in("dev", "cat row.json");
    sandbox.write("row.json", r#"{"account_number": "4711-0815"}"#);
    assert_lacks!(task(&sandbox, "climb 1 --json").ok(), "4711-0815");
    let holders = sandbox.run(&["grep", "-rl", "4711-0815", ".ai"]).ok();
    assert!(holders.lines().all(|path| path.starts_with(".ai/private/")), "{holders}");
}

#[test]
fn a_stash_does_not_turn_the_guards_off() {
    let sandbox = working_in("dev", "");
    sandbox.git(&["-c", "user.name=a", "-c", "user.email=a@b", "stash", "-qu"]);
    assert!(!sandbox.exists(".ai/domains"));
    let print = json!({"tool_input": {"command": "cat USER/lab"}});
    assert_has!(sandbox.hook("destructive-bash-guard", "s", &print).stdout, "\"deny\"");
    person(&sandbox, "domain disable").ok();
    assert_eq!(sandbox.hook("destructive-bash-guard", "s", &print).stdout, "");
}

#[test]
fn an_approval_is_of_the_design_as_it_was() {
    let sandbox = with_story();
    task(&sandbox, "design new 1").ok();
    task(&sandbox, "gate open 1 design").ok();
    approve_gate(&sandbox);
    sandbox.append(".ai/designs/1.md", "And drop the table.\n");
    assert_has!(agent(&sandbox, "claim 2").failed(1), "design gate");
    approve_gate(&sandbox);
    agent(&sandbox, "claim 2").ok();
}

#[test]
fn a_story_is_not_closed_over_a_p0_case_that_has_not_passed() {
    let sandbox = with_story();
    for args in ["design new 1", "climb 2", "update 2 done", "climb 3", "update 3 done"] {
        task(&sandbox, args).ok();
    }
    sandbox.write(
        ".ai/test-plans/1-plan.md",
        "| Case | Claim | Priority |\n|-|-|-|\n| a | CLAIM-1.1 | P0 |\n",
    );
    assert_has!(agent(&sandbox, "close 1").failed(1), "this P0 case has not passed");
}

#[test]
fn only_the_user_opens_a_gate_and_only_once() {
    let sandbox = working_in("dev", "true");
    let gate = agent(&sandbox, "gate open 1 spend --json").json();
    assert_eq!(agent(&sandbox, "gate open 1 spend --json").json(), gate);
    edit_item(&sandbox, "labels", json!(["gate:approved"]));
    assert_has!(agent(&sandbox, "climb 1").failed(1), "waits at its spend gate");
    assert_eq!(item(&sandbox, "1")["labels"], json!(["gate:pending"]));
    agent(&sandbox, "remove 1").failed(1);

    approve_gate(&sandbox);
    agent(&sandbox, "gate refuse 1 --reason Dear").ok();
    assert_eq!(item(&sandbox, "1")["state"], "blocked");
    agent(&sandbox, "update 1 in-progress").ok();
    agent(&sandbox, "climb 1").failed(1);
    approve_gate(&sandbox);
    agent(&sandbox, "climb 1").ok();
    agent(&sandbox, "gate open 1 spend").ok();
    agent(&sandbox, "update 1 done").failed(1);
}

#[test]
fn a_veto_outranks_an_approval_and_yields_to_a_logged_override() {
    let sandbox = working_in("dev", "true");
    agent(&sandbox, "gate open 1 spend").ok();
    approve_gate(&sandbox);
    agent(&sandbox, "gate veto 1 --reason Risky").ok();
    edit_item(&sandbox, "labels", json!([]));
    edit_item(&sandbox, "state", json!("open"));
    for args in ["climb 1", "claim 1", "update 1 in-progress", "update 1 done"] {
        assert_has!(agent(&sandbox, args).failed(1), "is vetoed");
    }
    agent(&sandbox, "gate override 1 --reason Mine").failed(1);
    person(&sandbox, "gate override 1 --reason Hedged").ok();
    assert_has!(task(&sandbox, "gate list").ok(), "overridden at", "Hedged");
    agent(&sandbox, "climb 1").ok();
}

#[test]
fn a_label_from_someone_else_holds_here_too() {
    let sandbox = working_in("dev", "true");
    edit_item(&sandbox, "labels", json!(["gate:pending"]));
    assert_has!(agent(&sandbox, "climb 1").failed(1), "ai-governor approve");
    approve_gate(&sandbox);
    agent(&sandbox, "climb 1").ok();
}

#[test]
fn a_storys_tasks_wait_for_its_gate_and_its_blockers() {
    let sandbox = with_story();
    task(&sandbox, "add Other").ok();
    task(&sandbox, "edit 1 --blocked-by 4").ok();
    assert_has!(task(&sandbox, "claim 2").failed(1), "story still waits for 4");
    task(&sandbox, "edit 1 --blocked-by=").ok();
    task(&sandbox, "gate open 1 design").ok();
    assert_has!(agent(&sandbox, "claim 2").failed(1), "design gate");
    agent(&sandbox, "place 2 --parent=").failed(1);
    assert_has!(agent(&sandbox, "claim").ok(), "#4");
    approve_gate(&sandbox);
    assert_has!(agent(&sandbox, "claim").ok(), "#2");
    assert_has!(agent(&sandbox, "claim").ok(), "#3");
}

#[test]
fn a_story_follows_its_tasks() {
    let sandbox = with_story();
    assert_has!(task(&sandbox, "place 2 --domain know").failed(1), "domain of its story");
    assert_eq!(task(&sandbox, "branch 1").ok(), "story/1-watch-ferritin\n");
    task(&sandbox, "gate open 3 closure").ok();
    for args in ["climb 2", "update 2 done", "climb 3"] {
        agent(&sandbox, args).ok();
    }
    assert_has!(agent(&sandbox, "update 1 done").failed(1), "task 3 is open");
    agent(&sandbox, "update 3 done").ok();
    insta::assert_snapshot!(task(&sandbox, "status").ok(), @r"
    Milestones
      Launch  resolved

    dev: 2 resolved, 1 closed
      story 1   resolved  integration  Watch ferritin
        task 3  resolved  integration  Part            gate:pending closure
    ");
    assert_has!(agent(&sandbox, "close 1").failed(1), "your own terminal");
    person(&sandbox, "close 1").ok();
    agent(&sandbox, "update 2 pending").ok();
    assert_eq!(item(&sandbox, "1")["state"], "reopened");
}
