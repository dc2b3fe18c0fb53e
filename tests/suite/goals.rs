//! `ai-task goal` and `ai-task design`: from a goal to tasks.

use std::os::unix::fs::symlink;

use serde_json::json;

use crate::support::{Ran, Sandbox, assert_has, assert_lacks};

const LEDGER: &str = ".ai/tasks.json";
const MILESTONE: &str = ".ai/milestones/G0.md";
const DESIGN: &str = ".ai/designs/1.md";
const PLAN: &str = ".ai/test-plans/1-plan.md";

pub(crate) const GOALS: &str =
    "- M0: Sell well\n\n## G0: Faster checkout\nCurrent: 9 s\nIdeal: 2 s\nServes: M0\n";

fn task(sandbox: &Sandbox, args: &str) -> Ran {
    sandbox.run(&["ai-task"].into_iter().chain(args.split(' ')).collect::<Vec<_>>())
}

fn replace(sandbox: &Sandbox, file: &str, from: &str, to: &str) {
    let text = sandbox.read(file);
    assert_has!(text, from);
    sandbox.write(file, text.replace(from, to));
}

pub(crate) fn design_text(number: u32) -> String {
    let prose = |names: &str| {
        names.split(',').flat_map(|name| ["## ", name, "\nNone.\n"]).collect::<String>()
    };
    format!(
        "{}## Claims\n- [ ] CLAIM-{number}.1: Cards are kept\n- [ ] NEVER-{number}.2: A number is logged\n\
         ## Build Targets\n| Target | Change | Verify | After |\n|-|-|-|-|\n\
         | web | Offer the card | `touch ran` | api |\n| api | Keep the card | | |\n{}",
        prose("Problem,Vision,Out of Scope,Constraints,Dependencies,Goal"),
        prose("Test Strategy,Decisions")
    )
}

fn with_goals() -> Sandbox {
    let sandbox = Sandbox::shop();
    sandbox.write(".ai/domains/.gitkeep", "");
    sandbox.write(".ai/goals.md", GOALS);
    sandbox
}

/// Stories 1 and 2.
fn with_stories() -> Sandbox {
    let sandbox = with_goals();
    assert_eq!(task(&sandbox, "goal milestone G0").ok(), "Wrote .ai/milestones/G0.md\n");
    sandbox.append(MILESTONE, "| Saved cards | Pay in one click |\n| Guests | No account |\n");
    task(&sandbox, "goal stories G0 --domain dev").ok();
    sandbox
}

/// Story 1 has a design, and tasks 3 and 4.
fn with_tasks() -> Sandbox {
    let sandbox = with_stories();
    sandbox.write(
        "ARCHITECTURE.md",
        "## Build Targets\n| Target | Source dirs |\n|-|-|\n| api | `src/**/*.py` |\n",
    );
    sandbox.write("CONTRIBUTING.md", "## Commands\n- Test: `pytest -q`\n");
    task(&sandbox, "design new 1").ok();
    sandbox.write(DESIGN, format!("---\ntask: 1\n---\n{}", design_text(1)));
    task(&sandbox, "design tasks 1").ok();
    sandbox
}

#[test]
fn a_goal_becomes_tasks_and_a_second_run_changes_nothing() {
    let sandbox = with_tasks();
    let before = [LEDGER, MILESTONE, DESIGN].map(|file| sandbox.read(file));
    for step in ["goal milestone G0", "goal stories G0", "design new 1", "design tasks 1"] {
        assert!(task(&sandbox, step).ok().lines().all(|line| line.starts_with("Kept ")), "{step}");
    }
    assert_eq!([LEDGER, MILESTONE, DESIGN].map(|file| sandbox.read(file)), before);

    assert_eq!(task(&sandbox, "goal list").ok(), "M0  Sell well\nG0  Faster checkout  9 s → 2 s\n");
    insta::assert_snapshot!(task(&sandbox, "goal tree").ok(), @"
    M0: Sell well
      G0: Faster checkout [in-progress]
        9 s → 2 s
        #1: Saved cards [in-progress, dev]
          .ai/designs/1.md: 2 claims, no test plan
          #3: web: Offer the card [open, compile]
          #4: api: Keep the card [open, compile]
        #2: Guests [open, dev]
          no design
    ");
    let [web, api] = ["show 3 --json", "show 4 --json"].map(|args| task(&sandbox, args).json());
    assert_eq!(
        json!([web["blockedBy"], api["scope"], api["verify"]]),
        json!([["4"], "src/**/*.py", "pytest -q"])
    );
    assert_has!(task(&sandbox, "goal facts").ok(), "src/**/*.py", "pytest -q");
}

#[test]
fn a_verify_command_from_a_design_is_not_trusted() {
    let sandbox = with_tasks();
    let ran = crate::support::run(
        sandbox.command("ai-task").env("CLAUDE_CODE_SESSION_ID", "a").args(["verify", "3"]),
        "",
    );
    assert_has!(ran.failed(1), "not trusted yet");
    assert!(!sandbox.exists("ran"));
}

#[test]
fn rewording_loses_no_work_and_doubles_none() {
    let sandbox = with_tasks();
    replace(&sandbox, DESIGN, "Keep the card | | |", "Store a token | | |\n| docs | | | web |");
    assert_has!(task(&sandbox, "design tasks 1").ok(), "Kept task #4", "Added task #5: docs");

    replace(&sandbox, ".ai/goals.md", "Faster checkout", "Quick checkout");
    assert_has!(
        task(&sandbox, "goal milestone G0").failed(1),
        "make its heading `# Quick checkout`"
    );
    replace(&sandbox, MILESTONE, "Faster checkout", "Quick checkout");
    assert_lacks!(task(&sandbox, "goal stories G0").ok(), "Added");
    assert_lacks!(task(&sandbox, "goal tree").ok(), "Without a goal");

    replace(&sandbox, MILESTONE, "| Guests |", "| Wallets |");
    assert_has!(
        task(&sandbox, "goal stories G0 --domain dev").ok(),
        "Added story #6: Wallets",
        "#2, which is not in the table"
    );
}

#[test]
fn nothing_is_guessed_and_a_refused_step_changes_nothing() {
    let sandbox = with_stories();
    let ledger = sandbox.read(LEDGER);
    let refusal = |args| task(&sandbox, args).failed(1);
    assert_has!(refusal("goal stories G1"), "there is no goal G1");
    assert_has!(refusal("goal milestone M0"), "M0 is not a goal");
    assert_has!(refusal("design tasks 1"), "`ai-task design new 1`");
    assert_has!(refusal("design check ../goals"), "there is no story or design");

    sandbox.append(
        MILESTONE,
        "\n| Feature | Description | Domain |\n|-|-|-|\n| A | a | know |\n| B | b | |\n",
    );
    assert_has!(refusal("goal stories G0"), ".ai/milestones/G0.md:13: this story needs a domain");
    assert_has!(refusal("goal stories G0 --domain deb"), "there is no domain `deb`");

    sandbox.write(".ai/milestones/other.md", "# G0: faster checkout\n");
    assert_has!(
        refusal("goal stories G0 --domain dev"),
        "both .ai/milestones/G0.md and .ai/milestones/other.md"
    );
    sandbox.append(".ai/goals.md", "## G0: Again\n");
    assert_has!(refusal("goal milestone G0"), ".ai/goals.md:7: G0 is also at .ai/goals.md:3");
    let check = task(&sandbox, "goal check");
    assert_has!(check.stdout, ".ai/goals.md:7: ", "other.md:1: ");
    check.failed(1);
    assert_eq!(sandbox.read(LEDGER), ledger);
}

#[test]
fn a_template_passes_only_once_it_is_filled_in() {
    let sandbox = with_stories();
    task(&sandbox, "design new 1").ok();
    assert_eq!(task(&sandbox, "design check").stdout.lines().count(), 10);
    assert_has!(task(&sandbox, "design tasks 1").failed(1), "1.md:8: `## Problem` is empty");

    sandbox.write(DESIGN, format!("\u{feff}{}", design_text(1).replace('\n', "\r\n")));
    assert_eq!(task(&sandbox, "design plan 1").ok(), "Wrote .ai/test-plans/1-plan.md\n");
    assert_eq!(task(&sandbox, "design check 1").stdout.matches("this case is empty").count(), 2);
    replace(&sandbox, PLAN, " | | CLAIM", " | Pay twice | CLAIM");
    replace(&sandbox, PLAN, " | | NEVER", " | Read the log | NEVER");
    assert_eq!(task(&sandbox, "design plan 1").ok(), "Kept .ai/test-plans/1-plan.md\n");
    assert_eq!(task(&sandbox, "design check --json").json(), json!([]));
    assert_has!(task(&sandbox, "design show 1").ok(), "Cards are kept", "Pay twice [pending]");
}

#[test]
fn a_pass_counts_only_with_evidence_that_still_stands() {
    let sandbox = with_tasks();
    sandbox.write(
        PLAN,
        "| Case | Claim | Priority | Command | Result |\n|-|-|-|-|-|\n\
         | a | CLAIM-1.1 | P0 | `pytest -q` | pass: 4-20260101T000000Z.md |\n| b | NEVER-1.2 | P1 | | deferred: no log yet |\n",
    );
    let record = |day, verdict, command| {
        let text = format!("---\ntask: '4'\nverdict: {verdict}\n---\n$ {command}\n");
        sandbox.write(format!(".ai/evidence/4-2026010{day}T000000Z.md"), text);
    };
    let check = || task(&sandbox, "design check 1 --results");
    assert_has!(check().stdout, "1-plan.md:3: `4-20260101T000000Z` is no evidence");
    record(1, "pass", "true");
    assert_has!(check().stdout, "does not show this case's command");
    record(1, "pass", "pytest -q");
    check().ok();
    record(2, "fail", "pytest -q");
    assert_has!(check().stdout, "4-20260102T000000Z.md did not pass");
}

#[test]
fn a_design_stays_with_its_story_when_issues_are_numbered() {
    let sandbox = with_tasks();
    let mut ledger = sandbox.read_json(LEDGER);
    ledger["tasks"][0]["item"]["issue"] = json!(40);
    ledger["tasks"][1]["item"]["issue"] = json!(1);
    sandbox.write(LEDGER, ledger.to_string());
    assert_eq!(task(&sandbox, "design new 1").ok(), "Kept .ai/designs/1.md\n");
    assert_eq!(task(&sandbox, "design new 2").ok(), "Wrote .ai/designs/2.md\n");
    assert_eq!(task(&sandbox, "design new 2").ok(), "Kept .ai/designs/2.md\n");
}

#[test]
fn the_tree_has_no_words_or_values_of_private_work() {
    let sandbox = with_tasks();
    replace(&sandbox, LEDGER, "\"dev\"", "\"health\"");
    for args in ["goal tree", "goal tree --json"] {
        let tree = task(&sandbox, args).ok();
        assert_has!(tree, "Faster checkout", "health", "observe");
        assert_lacks!(tree, "card", "Guests", "9 s");
    }
}

#[test]
fn the_first_prompt_has_ids_and_titles_only_where_domains_are_on() {
    let sandbox = Sandbox::shop();
    sandbox.write(".ai/goals.md", GOALS);
    assert_lacks!(sandbox.prompt("a", "Fix the coupon").context(), "GOALS");
    assert_has!(task(&sandbox, "goal milestone G0").failed(1), "`ai-task domain enable`");

    sandbox.write(".ai/domains/.gitkeep", "");
    let brief = sandbox.prompt("b", "Fix the coupon").context();
    assert_has!(brief, "> G0: Faster checkout\n> M0: Sell well\n");
    assert_lacks!(brief, "9 s");

    let compile = || sandbox.run(&["ai-context", "--providers", "goals", "--budget", "100"]).ok();
    assert_lacks!(compile(), "G1");
    for id in 1..200 {
        sandbox.append(".ai/goals.md", &format!("## G{id}: Goal {id}\n"));
    }
    let brief = compile();
    assert!(brief.trim_end().len() <= 400 && brief.contains("> G1: Goal 1\n"), "{brief}");
}

#[test]
fn the_iai_layout_is_read_in_place_and_its_private_store_gives_only_titles() {
    let sandbox = with_goals();
    let store = tempfile::tempdir().unwrap();
    sandbox.write(
        store.path().join("GOALS/GOALS.md"),
        "- **G1:** Get fit\n  Current: 97 kg\n  Serves: M0\n  My knee hurts\n",
    );
    symlink(store.path(), sandbox.project.join("USER")).unwrap();
    sandbox.write("docs/design/stories/15.md", design_text(15));
    sandbox.write(
        "docs/test-plans/15-plan.md",
        "| Case | anchors_to | Priority |\n|-|-|-|\n| a | CLAIM-15.1 | P0 |\n",
    );
    sandbox.write("MEMORY/work/log.jsonl", "{\"note\":\"Retry twice\"}\n{\"note\":\"retry tw");
    symlink(store.path().join("GOALS"), sandbox.project.join("MEMORY/linked")).unwrap();
    sandbox.commit();

    let outputs = ["goal list", "goal list --json", "goal tree", "goal tree --json"]
        .map(|args| task(&sandbox, args).ok());
    for output in outputs.into_iter().chain([sandbox.prompt("a", "Fix the coupon").context()]) {
        assert_has!(output, "Get fit", "Faster checkout");
        assert_lacks!(output, "kg", "knee");
    }
    assert_eq!(
        task(&sandbox, "design check 15").stdout,
        "docs/design/stories/15.md:15: NEVER-15.2 has no case in docs/test-plans/15-plan.md\n"
    );
    assert_eq!(
        task(&sandbox, "goal memory retry").ok(),
        "MEMORY/work/log.jsonl:1  {\"note\":\"Retry twice\"}\n"
    );
    assert_eq!(task(&sandbox, "goal memory knee").ok(), "");
    assert_eq!(sandbox.git_status(), "");

    symlink(store.path().join("GOALS/GOALS.md"), sandbox.project.join("ARCHITECTURE.md")).unwrap();
    assert_has!(task(&sandbox, "goal facts").failed(1), "symbolic link");
    sandbox.set_user_settings("domains.private: [.ai/goals.md]");
    assert_lacks!(task(&sandbox, "goal list").ok(), "9 s");
}
