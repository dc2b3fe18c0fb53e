//! One ledger in several clones, which meet through real git.

use serde_json::{Value, json};

use crate::support::{Ran, Sandbox, assert_has, assert_lacks, run};

const LEDGER: &str = ".ai/tasks.json";
const MOVED: &str = "Task #2 \"Mine\" is now #3, because another task had the same number.";

/// Two clones of a bare repository. `theirs` pushes first.
struct Team {
    theirs: Sandbox,
    mine: Sandbox,
}

impl Team {
    /// Both start with whatever `prepare` puts in the first commit.
    fn with(prepare: impl FnOnce(&Sandbox)) -> Self {
        let theirs = Sandbox::shop();
        prepare(&theirs);
        theirs.write("README.md", "A shop\n");
        theirs.git(&["init", "-q", "--bare", "-b", "main", "../origin.git"]);
        theirs.git(&["remote", "add", "origin", "../origin.git"]);
        push(&theirs);
        Self { mine: clone_of(&theirs), theirs }
    }

    /// Both start with task 1. Then each adds a task 2, and theirs is pushed.
    fn colliding() -> Self {
        let team = Self::with(|first| drop(task(first, "add Shared").ok()));
        task(&team.theirs, "add Theirs").ok();
        push(&team.theirs);
        task(&team.mine, "add Mine --verify true").ok();
        team
    }
}

fn clone_of(first: &Sandbox) -> Sandbox {
    let clone = Sandbox::new();
    std::fs::remove_dir_all(clone.project.join(".git")).unwrap();
    clone.git(&["clone", "-q", first.home.join("origin.git").to_str().unwrap(), "."]);
    for (key, value) in
        [("user.name", "test"), ("user.email", "test@example.com"), ("pull.rebase", "false")]
    {
        clone.git(&["config", key, value]);
    }
    clone
}

fn words(sandbox: &Sandbox, line: &str) -> Ran {
    sandbox.run(&line.split(' ').collect::<Vec<_>>())
}

fn task(sandbox: &Sandbox, args: &str) -> Ran {
    words(sandbox, &format!("ai-task {args}"))
}

fn push(sandbox: &Sandbox) {
    sandbox.commit();
    sandbox.git(&["push", "-qu", "origin", "main"]);
}

/// Commits, and makes a plain pull that ends in a conflict.
#[track_caller]
fn pull_into_conflict(sandbox: &Sandbox) {
    sandbox.commit();
    assert_has!(words(sandbox, "git pull").failed(1), "Merge conflict in .ai/tasks.json");
}

/// Each task as `ID TITLE`.
#[track_caller]
fn listed(sandbox: &Sandbox) -> Vec<String> {
    let line = |task: &Value| {
        format!("{} {}", task["id"].as_str().unwrap(), task["title"].as_str().unwrap())
    };
    task(sandbox, "list --status=all --json").json().as_array().unwrap().iter().map(line).collect()
}

/// A ledger as earlier releases wrote it, with every task added in the same second.
fn old_ledger(titles: &[&str]) -> String {
    let time = "2026-01-05T09:00:00Z";
    let task = |(at, title): (usize, _)| json!({"id": (at + 1).to_string(), "status": "pending", "title": title, "added": time, "updated": time});
    let tasks: Vec<_> = titles.iter().enumerate().map(task).collect();
    serde_json::to_string_pretty(&json!({"updated": time, "tasks": tasks})).unwrap()
}

#[test]
fn after_a_plain_pull_every_task_has_its_own_number() {
    let Team { theirs, mine } = Team::colliding();
    pull_into_conflict(&mine);
    let conflict = mine.read(LEDGER);

    let first = task(&mine, "list");
    assert_has!(first.stderr, MOVED, "has a merge conflict");
    assert_eq!(
        first.ok(),
        "ID  STATUS   TITLE\n1   pending  Shared\n2   pending  Theirs\n3   pending  Mine\n"
    );
    assert_eq!(task(&mine, "list").stderr, "");
    assert_eq!(mine.read(LEDGER), conflict);

    let written = task(&mine, "add Later");
    assert_has!(written.stderr, "git add .ai/tasks.json");
    assert_lacks!(written.stderr, MOVED);
    assert_eq!(mine.read_json(LEDGER)["last_id"], 4);
    push(&mine);
    theirs.git(&["pull", "-q"]);
    assert_eq!(task(&theirs, "list").stderr, "");
    for clone in [&theirs, &mine] {
        assert_eq!(listed(clone), ["1 Shared", "2 Theirs", "3 Mine", "4 Later"]);
    }
}

#[test]
fn ledgers_of_earlier_releases_merge_also_where_both_made_the_file() {
    for shared in [&["Shared"][..], &[]] {
        let Team { theirs, mine } = Team::with(|first| {
            if !shared.is_empty() {
                first.write(LEDGER, old_ledger(shared));
            }
        });
        theirs.write(LEDGER, old_ledger(&[shared, &["Theirs"]].concat()));
        push(&theirs);
        mine.write(LEDGER, old_ledger(&[shared, &["Mine"]].concat()));
        let (old, new) = ((shared.len() + 1).to_string(), (shared.len() + 2).to_string());
        let record = json!({"session_id": "old", "timestamp": "2026-01-05T10:00:00Z", "cost_usd": 2.0, "tasks_touched": [old]});
        mine.write(".git/info/exclude", "progress.jsonl\n");
        mine.write(".ai/progress.jsonl", format!("{record}\n"));
        pull_into_conflict(&mine);

        let cost = |id| {
            words(&mine, &format!("ai-provenance export {id} --json")).json()["total_cost_usd"]
                .clone()
        };
        assert_eq!([cost(&new), cost(&old)], [2.0, 0.0]);
        assert_eq!(listed(&mine)[shared.len()..], [format!("{old} Theirs"), format!("{new} Mine")]);

        // Even the markers themselves give the other clone the same numbers.
        push(&mine);
        theirs.git(&["pull", "-q"]);
        assert_eq!(listed(&theirs), listed(&mine));
    }
}

#[test]
fn a_field_that_both_changed_is_named_and_other_changes_are_kept() {
    let Team { theirs, mine } = Team::with(|first| {
        task(first, "add Shared").ok();
        task(first, "add Unwanted").ok();
    });
    task(&theirs, "edit 1 --title Levy --scope src/").ok();
    task(&theirs, "remove 2").ok();
    push(&theirs);
    task(&mine, "edit 1 --title Tax --verify true").ok();
    pull_into_conflict(&mine);

    let shown = task(&mine, "show 1 --json");
    assert_has!(shown.stderr, "Both sides changed `title` of task #1", "\"Levy\"", "\"Tax\"");
    assert_lacks!(shown.stderr, "`scope`", "`verify`");
    assert_eq!(listed(&mine).len(), 1);
    assert_has!(task(&mine, "sync").stderr, "`title` of task #1");
    let saved = &mine.read_json(LEDGER)["tasks"][0];
    assert_eq!([&saved["scope"], &saved["verify"]], ["src/", "true"]);
}

#[test]
fn records_and_costs_follow_a_task_to_its_new_number_and_back() {
    let Team { mine, theirs: _origin } = Team::colliding();
    mine.prompt("a", "Work on it");
    task(&mine, "claim 2 --session a").ok();
    task(&mine, "verify 2 --session a").ok();
    mine.transcript("a").prompt("Work on it");
    mine.transcript("a").spend(200);
    mine.end("a");
    let export = |id| {
        let export = words(&mine, &format!("ai-provenance export {id} --json")).json();
        (
            export["total_cost_usd"].as_f64().unwrap(),
            export["verify_runs"].as_array().unwrap().len(),
        )
    };
    let (cost, runs) = export("2");
    assert!(cost > 0.0 && runs == 1);
    pull_into_conflict(&mine);
    assert_eq!([export("3"), export("2")], [(cost, 1), (0.0, 0)]);

    task(&mine, "verify 3").ok();
    std::fs::remove_dir_all(mine.project.join(".ai/.runecho")).unwrap();
    assert_eq!([export("3"), export("2")], [(cost, 2), (0.0, 0)]);
    mine.git(&["merge", "--abort"]);
    assert_eq!(export("2"), (cost, 2));
}

#[test]
fn a_running_session_keeps_its_task_and_its_account_and_is_told_once() {
    let Team { mine, theirs: _origin } = Team::colliding();
    mine.set_user_settings("budget:\n  task_cap_usd: 3\n");
    mine.prompt("a", "Work on it");
    task(&mine, "claim 2 --session a").ok();
    mine.transcript("a").spend(200);
    mine.prompt("a", "Go on");
    pull_into_conflict(&mine);

    let told = mine.prompt("a", "What is new?");
    assert_has!(told.notice(), MOVED);
    assert_has!(told.context(), "Task #2 is now #3");
    assert_lacks!(mine.prompt("a", "And now?").stdout, "is now #3");
    assert_eq!(task(&mine, "list").stderr, "");

    task(&mine, "claim 2 --session b").ok();
    mine.transcript("b").spend(200);
    assert_eq!(mine.prompt("b", "Work on theirs").json()["decision"], Value::Null);
    mine.transcript("a").spend(200);
    let stopped = mine.prompt("a", "More").json();
    assert_eq!(stopped["decision"], "block");
    assert_has!(stopped["reason"].as_str().unwrap().to_lowercase(), "task 3");
}

#[test]
fn what_the_agent_was_told_still_waits_for_the_user() {
    let Team { mine, theirs: _origin } = Team::colliding();
    pull_into_conflict(&mine);
    let by_agent = run(mine.command("ai-task").env("CLAUDE_CODE_SESSION_ID", "a").arg("list"), "");
    assert_has!(by_agent.stderr, "Task #2 is now #3");
    assert_has!(mine.prompt("a", "Go on").notice(), MOVED);
}

#[test]
fn a_contract_and_a_plan_stay_with_their_task() {
    let Team { theirs, mine } = Team::colliding();
    task(&mine, "contract --task-id 2").ok();
    task(&mine, "edit 2 --scope src/").ok();
    let part =
        json!({"id": "only", "title": "The planned part", "scope": "src/", "verify": "true"});
    mine.write(".ai/plans/2.yaml", json!({"subtasks": [part]}).to_string());
    pull_into_conflict(&mine);

    let check = |clone: &Sandbox| {
        assert_has!(words(clone, "ai-pipeline orchestrate run 2").failed(1), "task 2 has no plan");
        assert_has!(
            clone.pipeline_at_terminal("orchestrate plan 3", "n\n").stdout,
            "The planned part"
        );
        assert_has!(clone.prompt("a", "Work on it").context(), "Task #3: Mine");
        assert_eq!(task(clone, "sync").ok(), "The contract is for #3: Mine [pending]\n");
    };
    check(&mine);
    push(&mine);
    theirs.git(&["pull", "-q"]);
    check(&theirs);
}

#[test]
fn evidence_gates_and_vetoes_stay_with_their_task() {
    let Team { mine, theirs: _origin } = Team::colliding();
    for args in ["domain enable", "place 2 --domain dev", "climb 2", "gate open 2 review"] {
        task(&mine, args).ok();
    }
    let evidence =
        |id| task(&mine, &format!("evidence {id} --json")).json().as_array().unwrap().len();
    assert_eq!(evidence(2), 1);
    let permit = task(&mine, "gate list --json").json()["gates"][0]["permit"].take();
    task(&mine, "gate veto 2 --reason Risky").ok();
    pull_into_conflict(&mine);

    assert_eq!([evidence(3), evidence(2)], [1, 0]);
    let held = task(&mine, "gate list --json").json();
    assert_eq!([&held["gates"][0]["task"], &held["vetoes"][0]["task"]], ["3", "3"]);
    assert_eq!(held["gates"][0]["permit"], permit);
    assert_has!(task(&mine, "update 3 done").failed(1), "task 3 is vetoed");
    task(&mine, "update 2 done").ok();
    assert_eq!([evidence(3), evidence(2)], [1, 0]);
}

#[test]
fn a_handoff_is_withheld_if_its_renumbered_task_becomes_private() {
    let Team { mine, theirs: _origin } = Team::colliding();
    mine.write(
        ".ai/handoff.md",
        "---\ntasks_touched: [2]\nnext_session_intent: Check the ferritin\n---\n",
    );
    assert_has!(mine.prompt("a", "Go on").context(), "ferritin");
    pull_into_conflict(&mine);
    task(&mine, "domain enable").ok();
    task(&mine, "place 3 --domain health").ok();
    assert_lacks!(mine.prompt("b", "Go on").context(), "ferritin");
}

#[test]
fn an_agent_that_has_just_pulled_does_not_finish_a_teammates_task() {
    let Team { mine, theirs: _origin } = Team::colliding();
    pull_into_conflict(&mine);
    let finish = |id| {
        run(
            mine.command("ai-task")
                .env("CLAUDE_CODE_SESSION_ID", "a")
                .args(["update", id, "done", "--force"]),
            "",
        )
    };
    assert_has!(finish("2").failed(1), "Task #2 is now #3", "Nothing was changed");
    assert_has!(task(&mine, "show 2").ok(), "pending");
}

#[test]
fn an_agent_hears_of_the_new_number_right_after_its_pull() {
    let Team { mine, theirs: _origin } = Team::colliding();
    mine.prompt("a", "Work on it");
    pull_into_conflict(&mine);
    let pull =
        json!({"tool_calls": [{"tool_name": "Bash", "tool_input": {"command": "git pull"}}]});
    assert_has!(mine.hook("context-pressure", "a", &pull).context(), "Task #2 is now #3");
}

#[test]
fn a_branchs_cost_is_not_that_of_another_branchs_task_of_the_same_number() {
    let Team { mine, theirs: _origin } = Team::colliding();
    mine.git(&["checkout", "-qb", "feature"]);
    mine.prompt("a", "Work on it");
    task(&mine, "claim 2 --session a").ok();
    mine.transcript("a").prompt("Work on it").spend(200);
    mine.end("a");
    mine.commit();
    let cost = || words(&mine, "ai-provenance export 2 --json").json()["total_cost_usd"].as_f64();
    let own_cost = cost();
    assert!(own_cost > Some(0.0));
    mine.git(&["checkout", "-q", "main"]);
    mine.git(&["pull", "-q"]);
    assert_eq!(cost(), Some(0.0));
    mine.git(&["checkout", "-q", "feature"]);
    assert_eq!(cost(), own_cost);
}
