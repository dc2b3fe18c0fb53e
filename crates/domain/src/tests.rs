use std::path::Path;

use runecho_exec::git::layout::Branches;
use runecho_task::{Item, Kind, Ledger, Task};
use runecho_workspace::{Durability, Environment, Project, State, Workspace};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{
    Binding, Board, Call, Domains, Evidence, Front, GateKind, Gates, Invocation, Mark, Ruling,
    Verdict, branch_name, commit_prefix_problem, spend,
};

const DEV: &str = include_str!("../packs/dev.yaml");
const ORDER: &str = "mcp__broker__place_stock_order";

/// A project on the branch `main`, whose task 1 is in `domain`.
struct Desk {
    project: Project,
    workspace: Workspace,
    task: Task,
    folder: TempDir,
}

impl Desk {
    fn new(domain: &str) -> Self {
        let folder = TempDir::new().unwrap();
        let project = Project::at(folder.path()).unwrap();
        let env =
            Environment { state: State::at(folder.path().join("state")), ..Environment::default() };
        let workspace = Workspace::in_project(&env, project.clone());
        let task = json!({"id": "1", "title": "T", "item": {"domain": domain}});
        let desk = Self {
            project,
            workspace,
            task: serde_json::from_value(task.clone()).unwrap(),
            folder,
        };
        desk.write(".ai/tasks.json", &json!({"tasks": [task]}).to_string());
        desk.write(".git/HEAD", "ref: refs/heads/main\n");
        desk
    }

    fn write(&self, path: &str, text: &str) {
        let path = self.folder.path().join(path);
        fs_err::create_dir_all(path.parent().unwrap()).unwrap();
        fs_err::write(path, text).unwrap();
    }

    fn gates(&self) -> Gates<'_> {
        Gates::of(&self.workspace)
    }

    fn judge(&self, call: &Call<'_>) -> Ruling {
        let ledger = Ledger::read(&self.project).unwrap();
        let board = Board::open(&self.workspace, &ledger).unwrap();
        board.judge(ledger.get("1").ok(), call, 500).unwrap()
    }

    fn tool(&self, tool: &str, input: &Value) -> Ruling {
        self.judge(&Call { tool, input, invocations: &[], is_unattended: false })
    }

    /// A part that starts with `loop` is repeated.
    fn shell(&self, command: &str) -> Ruling {
        let invocation = |part: &str| Invocation {
            words: part.trim_start_matches("loop").split_whitespace().map(str::to_owned).collect(),
            is_repeated: part.starts_with("loop"),
            branches: Branches::around(self.project.root()),
        };
        let invocations: Vec<_> = command.split(';').map(invocation).collect();
        self.judge(&Call {
            tool: "Bash",
            input: &Value::Null,
            invocations: &invocations,
            is_unattended: false,
        })
    }

    fn unattended(&self) -> Ruling {
        self.judge(&Call {
            tool: "Edit",
            input: &Value::Null,
            invocations: &[],
            is_unattended: true,
        })
    }

    fn prove(&self, rung: &str, verdict: Verdict) {
        let domain = self.task.item.as_ref().unwrap().domain.clone().unwrap();
        let front =
            Front { task: "1".into(), domain, rung: rung.into(), verdict, ..Front::default() };
        Evidence::record(&self.project, &self.task, front, "", false).unwrap();
    }
}

#[track_caller]
fn assert_denied(ruling: &Ruling, part: &str) {
    assert!(matches!(ruling, Ruling::Deny(why) if why.contains(part)), "{ruling:?}");
}

#[test]
fn an_invalid_binding_names_its_field() {
    for (old, new, field) in [
        ("id: dev", "id: Dev", "id:"),
        ("noun: build target", "noun: ' '", "unitOfWork.noun"),
        ("  noun: build target\n", "", "`noun`"),
        ("evidenceRequired: true", "evidenceRequired: false", "verify.evidenceRequired"),
        ("defaultRung: unit", "defaultRung: none", "verify.defaultRung"),
        ("reversible: true", "reversible: false", "verify.rungs[0].reversible"),
        ("id: integration", "id: unit", "verify.rungs[2].id"),
        ("model-judged", "guessed", "verify.rungs[3].verifier"),
        ("kind: review", "killSwitch: ''", "gate.killSwitch"),
        ("      match:", "      matches:", "`matches`"),
        ("gh pr merge", "gh {pr merge,x}", "gate.autoDeny[0].match[0]"),
        ("sentinel: evidence", "sentinel: other", "evidence.sentinel"),
        ("sentinel: evidence", "sentinel: verdict", "evidence.pathTemplate"),
        ("60000", "60001", "evidence.budgetChars"),
        ("domain:dev", "domain:ops", "labels.namespace"),
        ("domain:dev", "domain:dev\n  extra: [{name: a, color: FFAA00}]", "labels.extra[0].color"),
    ] {
        let error = format!("{:#}", Binding::parse(&DEV.replacen(old, new, 1)).unwrap_err());
        assert!(error.contains(field), "{error}");
    }
}

#[test]
fn no_code_and_no_other_pack_names_a_domain() {
    fn check(path: &Path, ids: &[&str]) {
        if path.is_dir() {
            return path.read_dir().unwrap().for_each(|entry| check(&entry.unwrap().path(), ids));
        }
        let text = fs_err::read_to_string(path).unwrap();
        let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
        for id in ids
            .iter()
            .filter(|id| path.file_stem() != Some(id.as_ref()) && !path.ends_with("tests.rs"))
        {
            let names_it =
                code.contains(&format!("\"{id}\"")) || code.contains(&format!("domain:{id}"));
            assert!(!names_it, "{} names `{id}`", path.display());
        }
    }
    let domains = Domains::built_in();
    let ids: Vec<_> = domains.all().iter().map(|it| &*it.id).collect();
    for folder in [
        "domain/packs",
        "domain/src",
        "task/src",
        "contract/src",
        "workflow/src",
        "github/src",
        "mcp/src",
        "hook/src",
        "cli/src/task",
    ] {
        check(&Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(folder), &ids);
    }
}

#[test]
fn patterns_deny_what_they_describe_and_no_more() {
    let desk = Desk::new("know");
    for command in [
        "gh -R a/b pr merge 4 --squash",
        "ls; /usr/bin/gh pr merge",
        "gh api --method=PUT repos/a/b/pulls/4/merge",
        "git push origin main",
        "git push origin HEAD:refs/heads/master",
        "git push",
        "git push -u origin",
        "git push upstream",
        "git push origin @",
        "git push origin a/b/c:main",
        "git push origin story/3-tax --force-with-lease",
        "git push origin +story/3-tax",
        "gh pr review 4 --approve",
    ] {
        assert!(matches!(desk.shell(command), Ruling::Deny(_)), "{command}");
    }
    for command in [
        "gh pr view 4",
        "gh api repos/a/b/pulls/4/merge",
        "git push origin task/4-main",
        "git push origin story/3-tax",
        "git merge main",
        "git stash push",
        "git commit -m push",
        "git push origin --tags",
        "echo gh pr merge",
        "grep -r order --live",
        "gh pr review 4 --comment",
    ] {
        assert_eq!(desk.shell(command), Ruling::Pass, "{command}");
    }
    desk.write(".git/HEAD", "ref: refs/heads/task/4-tax\n");
    assert_eq!(desk.shell("git push -f"), Ruling::Pass);
    assert_denied(&desk.tool("mcp__MyBank__transfer", &Value::Null), "transfer money");
}

#[test]
fn the_default_branch_is_the_one_that_origin_names() {
    let desk = Desk::new("dev");
    desk.write(".git/refs/remotes/origin/HEAD", "ref: refs/remotes/origin/master\n");
    assert_ne!(desk.shell("git push origin main"), Ruling::Pass);
    desk.write(".git/refs/remotes/origin/HEAD", "ref: refs/remotes/origin/release/1\n");
    for command in ["git push", "git push origin main"] {
        assert_eq!(desk.shell(command), Ruling::Pass, "{command}");
    }
    for command in [
        "git push origin release/1",
        "git push origin HEAD:release/1",
        "git push --all origin",
        "git push --mirror",
    ] {
        assert_denied(&desk.shell(command), "default branch");
    }
    desk.write(".git/HEAD", "ref: refs/heads/release/1\n");
    assert_denied(&desk.shell("git push"), "default branch");
}

#[test]
fn an_order_needs_the_rung_the_mandate_and_no_veto_and_then_an_approval() {
    let desk = Desk::new("trade");
    let order = || desk.tool(ORDER, &Value::Null);
    assert_denied(&order(), "rung `live`");
    for rung in ["research", "backtest", "paper"] {
        desk.prove(rung, Verdict::Pass);
    }
    assert_eq!(desk.unattended(), Ruling::Pass);
    Ledger::update(&desk.project, |it| it.edit_item("1", |item| item.rung = Some("live".into())))
        .unwrap();
    desk.prove("live", Verdict::Pass);
    assert_denied(&order(), "rung `live`");

    let domains = Domains::built_in();
    let binding = domains.get("trade").unwrap();
    desk.gates().mark(Mark::Admitted, &desk.task, binding, &binding.verify.rungs[3]).unwrap();
    assert_denied(&desk.unattended(), "irreversible rung");
    assert_denied(&order(), "does not exist");
    for (mandate, why) in [
        ("Signed: ____\nexpires: 2999-01-01", "`signed: …`"),
        ("signed: A\nexpires: soon", "not a date"),
        ("signed: A\nexpires: 2020-01-01", "expired"),
    ] {
        desk.write("USER/TRADING/MANDATE.md", mandate);
        assert_denied(&order(), why);
    }
    desk.write("USER/TRADING/MANDATE.md", "- **Signed:** A\r\n- **Expires:** 2999-01-01\r\n");
    assert!(matches!(order(), Ruling::Gated(_)));

    desk.gates().veto("1", Some("trade"), "").unwrap();
    assert_denied(&order(), "vetoed");
    desk.gates().lift_veto("1", "checked").unwrap();
    desk.prove("backtest", Verdict::Fail);
    desk.prove("backtest", Verdict::Pass);
    assert_denied(&order(), "rung `live`");
}

#[test]
fn one_call_is_one_action_and_commands_can_spend() {
    let desk = Desk::new("dev");
    let rules = "kind: review\n  actions: [{command: ship}]\n  spending: [{match: [{command: pay}], amount: --cents}]";
    let ops = DEV
        .replace("id: dev", "id: ops")
        .replace("domain:dev", "domain:ops")
        .replace("kind: review", rules);
    desk.project
        .ai_dir()
        .write("domains/ops.yaml", Durability::Rebuildable, ops.as_bytes())
        .unwrap();
    assert!(matches!(desk.shell("ship"), Ruling::Gated(_)));
    assert_denied(&desk.shell("ship a; ship b"), "one action");
    assert_denied(&desk.shell("loop ship"), "one action");
    assert_denied(&desk.shell("ship; pay --cents 501"), "one action");
    assert_denied(&desk.shell("loop pay --cents 1"), "in a loop");
    desk.write(
        ".ai/domains/post.yaml",
        &ops.replace(": ops", ": post").replace(":ops", ":post").replace("ship", "mail"),
    );
    assert!(matches!(desk.shell("mail"), Ruling::Gated(_)));
    assert_denied(&desk.shell("ship; mail"), "one action");
    assert_eq!(desk.shell("pay --cents=500"), Ruling::Pass);
    assert!(matches!(desk.shell("pay --cents 300; pay --cents 300"), Ruling::Gated(_)));
    assert_denied(&desk.shell("pay --cents 1 --cents 900"), "whole number");
}

#[test]
fn spending_passes_up_to_the_threshold() {
    let desk = Desk::new("dev");
    let pay = |amount| desk.tool("mcp__shop__purchase", &json!({"amount": amount}));
    assert_eq!(pay(json!(500)), Ruling::Pass);
    assert!(matches!(pay(json!("501")), Ruling::Gated(_)));
    assert_denied(&pay(json!(-1)), "negative");
    assert_denied(&pay(json!(4.99)), "whole number");
    assert_denied(&spend(Some(&[0]), -1), "negative");
}

#[test]
fn unattended_work_stops_at_a_gate_and_on_an_unknown_rung() {
    let desk = Desk::new("dev");
    let gate = desk.gates().open("1", GateKind::Design, "").unwrap();
    assert_denied(&desk.unattended(), &gate.permit);
    assert_eq!(desk.tool("Edit", &Value::Null), Ruling::Pass);
    let approvals = desk.workspace.approvals();
    approvals.approve_once(&approvals.request(&gate.permit).unwrap()).unwrap();
    assert_eq!(desk.unattended(), Ruling::Pass);
    Ledger::update(&desk.project, |it| it.edit_item("1", |item| item.rung = Some("x".into())))
        .unwrap();
    assert_denied(&desk.unattended(), "not a rung");
}

#[test]
fn evidence_in_the_iai_layout_is_read() {
    let desk = Desk::new("dev");
    desk.write(
        "docs/evidence/1-20260101T000000Z.md",
        "---\nissue: 1\nstory: 7\nverdict: PASS\n---\nok\n",
    );
    desk.write("docs/evidence/12-20260102T000000Z.md", "---\nissue: 12\nverdict: FAIL\n---\n");
    let latest = Evidence::latest(&desk.project, &desk.task).unwrap().unwrap();
    assert_eq!((latest.passed(), &*latest.front.story), (true, "7"));
}

#[test]
fn branches_and_subjects_name_their_issue() {
    let mut task = Task::default();
    task.title = "Fix: the café's VAT (again), for every country there is".into();
    task.item = Some(Item { kind: Kind::Bug, issue: Some(12), ..Item::default() }.into());
    assert_eq!(branch_name(&task, false), "bug/12-fix-the-caf-s-vat-again-for-every");
    assert_eq!(branch_name(&task, true), "bug/12-private");
    for fine in [
        "#12: Fix VAT\n\nWhy",
        "Merge branch 'a'",
        "fixup! x",
        "Revert \"x\"",
        "runecho: iter 1/5 task done",
    ] {
        assert_eq!(commit_prefix_problem(fine), None, "{fine}");
    }
    for bad in ["Fix VAT", "#12 Fix", "#: Fix", "#12: ", "Revert it", "Fix\n\n#12: x", ""] {
        assert!(commit_prefix_problem(bad).is_some(), "{bad}");
    }
}
