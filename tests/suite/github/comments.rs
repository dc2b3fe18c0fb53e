//! Sentinel comments, and the evidence that goes before a label.

use serde_json::json;

use super::Rig;
use super::stand_in::Mishap;
use crate::support::{assert_has, assert_lacks, run};

fn with_task_at_work() -> Rig {
    let rig = Rig::with_labels();
    rig.set_tasks(
        &json!([{"id": "1", "title": "Tax", "status": "in-progress", "item": {"domain": "dev"}}]),
    );
    rig.github("sync").ok();
    rig
}

fn record_evidence(rig: &Rig, second: u8, verdict: &str, output: &str) {
    rig.write(
        format!(".ai/evidence/1-20260101T00000{second}Z.md"),
        format!("---\nrun: 2026-01-01T00:00:0{second}Z\nverdict: {verdict}\n---\n{output}\n"),
    );
}

fn comments(rig: &Rig) -> Vec<String> {
    rig.hub.state().comments.iter().map(|it| it["body"].as_str().unwrap().to_owned()).collect()
}

#[test]
#[ignore = "needs gh"]
fn the_newest_comment_of_a_writer_counts_and_is_edited_in_place() {
    let rig = with_task_at_work();
    assert_has!(rig.github("show 1 effort").failed(1), "#1 has no `## runecho-effort` comment");
    let mut hub = rig.hub.state();
    hub.comment(1, "owner", "## runecho-effort\nOld");
    for _ in 0..100 {
        hub.comment(1, "stranger", "+1");
    }
    hub.comment(1, "teammate", "## iai-effort\nNew");
    hub.comment(1, "stranger", "## runecho-effort\nForged");
    drop(hub);
    assert_eq!(rig.github("show 1 effort").ok(), "## iai-effort\nNew\n");

    rig.hub.state().take_writes();
    for call in ["GET issues/1/comments", "teammate/permission"] {
        rig.hub.state().trap(call, 0, Mishap::Refuse(500, "Oops", None));
        assert_has!(rig.github("post 1 effort Small").failed(1), "failed with 500");
    }
    assert_has!(rig.github("post 1 evidence Passed").failed(1), "own record");
    rig.github("post 1 effort Small").ok();
    assert_eq!(rig.hub.state().take_writes(), ["PATCH issues/comments/102"]);
    assert_has!(comments(&rig)[101], "## runecho-effort\n**Story:** #1 · **Run:** 2", "\n\nSmall");
}

#[test]
#[ignore = "needs gh"]
fn evidence_is_posted_before_the_label_moves() {
    let rig = with_task_at_work();
    record_evidence(&rig, 1, "fail", "1 failed");
    rig.edit_task(1, |task| task["status"] = "done".into());
    assert_has!(rig.github("sync").failed(1), "no passing evidence");
    assert_has!(comments(&rig)[0], "**Run:** 2026-01-01T00:00:01Z · **Verdict:** fail", "1 failed");

    record_evidence(&rig, 2, "pass", &"ok\n".repeat(20_000));
    assert_has!(rig.github("sync").failed(1), "commit and push it");
    rig.commit();
    assert_has!(rig.github("sync").failed(1), "; push it");
    assert_has!(rig.labels(1), "status:in-progress");

    let commit = rig.git(&["rev-parse", "HEAD"]).trim().to_owned();
    rig.hub.state().commits.push(commit.clone());
    rig.hub.state().take_writes();
    rig.github("sync").ok();
    assert_eq!(rig.hub.state().take_writes(), ["PATCH issues/comments/1", "PATCH issues/1"]);
    assert_has!(
        comments(&rig)[0],
        &format!("/acme/shop/blob/{commit}/.ai/evidence/1-20260101T000002Z.md")
    );
    assert_lacks!(comments(&rig)[0], "ok\nok");
    assert_has!(rig.labels(1), "status:resolved");
    rig.assert_settled();
}

#[test]
#[ignore = "needs gh"]
fn a_design_and_its_test_plan_follow_their_files() {
    let rig = Rig::with_labels();
    rig.set_tasks(&json!([{"id": "1", "title": "Tax", "item": {"type": "story"}}]));
    rig.write(".ai/designs/1.md", "## Claims\n- [ ] CLAIM-1.1: It adds up\n");
    rig.write(
        ".ai/test-plans/1-plan.md",
        "| Case | Claim | Priority |\n|-|-|-|\n| Sum | CLAIM-1.1 | P0 |\n",
    );
    rig.github("sync").ok();
    rig.append(".ai/designs/1.md", "## Decisions\nRound down.\n");
    rig.github("sync").ok();

    let [design, plan] = &comments(&rig)[..] else { panic!("{:?}", comments(&rig)) };
    assert_has!(design, "## runecho-design\n", "**Verdict:** draft", "Round down.");
    assert_has!(plan, "## runecho-test-plan\n", "\n**Cases:** 1 P0 · 0 P1 · 0 P2\n");
    rig.assert_settled();
}

#[test]
#[ignore = "needs gh"]
fn the_checkpoint_waits_for_the_user_and_for_a_change() {
    let rig = Rig::with_labels();
    let refresh = || {
        rig.hub.state().calls.clear();
        let mut command = rig.command("ai-task");
        command.arg(rig.queue_job("post-checkpoint", "s1"));
        run(command.current_dir("/"), "").ok();
        rig.hub.state().calls.len()
    };
    rig.run(&["ai-task", "add", "Tax"]).ok();
    rig.run(&["ai-task", "claim", "--session", "s1"]).ok();
    run(rig.command("ai-task").args(["github", "sync"]).env("CLAUDECODE", "1"), "").ok();
    assert_eq!(refresh(), 0);

    rig.github("sync").ok();
    assert_ne!(refresh(), 0);
    assert_eq!(refresh(), 0);
    rig.commit();
    assert_ne!(refresh(), 0);
    let [checkpoint] = &comments(&rig)[..] else { panic!("{:?}", comments(&rig)) };
    assert_has!(
        checkpoint,
        "## runecho-checkpoint\n",
        "Branch: `main`",
        rig.git(&["rev-parse", "HEAD"]).trim()
    );
}
