//! What looks back over sessions: drift between tasks, the review, and churn.

use serde_json::json;

use crate::support::{Sandbox, assert_has, assert_lacks};

#[test]
fn work_in_another_tasks_scope_is_flagged_once_and_explained() {
    let sandbox = Sandbox::shop();
    for (title, scope) in
        [("Tax", "src"), ("Coupons", "src/cart.py"), ("Docs", "docs"), ("Any", "")]
    {
        sandbox.run(&["ai-task", "add", title, "--scope", scope]).ok();
    }
    sandbox.work("first", || sandbox.append("src/cart.py", "def add_tax(): pass\n"));
    assert_has!(sandbox.run(&["ai-task", "drift-check"]).ok(), "#2: Coupons");
    let faults = sandbox.log("faults.jsonl");
    assert_eq!(
        json!([faults.len(), faults[0]["task_id"], faults[0]["files"]]),
        json!([1, "2", ["src/cart.py"]])
    );

    assert_has!(sandbox.run(&["ai-task", "replan", "2"]).ok(), "+ add_tax", "first  src/cart.py");
    assert_has!(
        sandbox.run(&["ai-context"]).ok(),
        "DRIFT ADVISORY",
        "> #2: Coupons [pending]: src/cart.py"
    );
    sandbox.run(&["ai-task", "update", "2", "done"]).ok();
    assert_lacks!(sandbox.run(&["ai-context"]).ok(), "DRIFT ADVISORY");
}

#[test]
fn a_task_that_keeps_failing_is_stuck_and_its_code_churns() {
    let sandbox = Sandbox::shop();
    sandbox.run(&["ai-task", "add", "Tax", "--verify=false"]).ok();
    assert_eq!(sandbox.run(&["ai-session", "review"]).ok(), "");
    for session in ["first", "second", "third"] {
        assert_lacks!(sandbox.run(&["ai-context"]).ok(), "SESSION REVIEW");
        sandbox.work(session, || {
            sandbox.write("src/tax.py", format!("def rate(): return '{session}'\n"));
        });
    }
    let brief = sandbox.run(&["ai-context"]).ok();
    assert_has!(
        brief,
        "> Stuck: #1: Tax [in-progress] after 3 sessions",
        "Changed before that run: src/tax.py",
        "~1 symbol across 1 file"
    );
    assert_lacks!(brief, "CHURN");
    assert_has!(sandbox.run(&["ai-context", "--providers=churn"]).ok(), "rate (3×)");
    assert_has!(
        sandbox.run(&["ai-session", "review", "--trace"]).ok(),
        "3 VERIFY_FAIL",
        "\n#1: Tax [in-progress]: 3 sessions"
    );
    assert_eq!(sandbox.git_status(), "?? .ai/tasks.json\n?? src/tax.py\n");
}

#[test]
fn a_cost_that_leaves_its_average_is_raised_once() {
    let sandbox = Sandbox::new();
    let line = |id: usize, usd: f64| {
        format!("{}\n", json!({"session_id": format!("s{id}"), "turns": 4, "cost_usd": usd}))
    };
    sandbox.write(".ai/progress.jsonl", (0..9).map(|id| line(id, 1.0)).collect::<String>());
    assert_eq!(sandbox.run(&["ai-session", "review"]).ok(), "");
    assert_has!(
        sandbox.run(&["ai-session", "review", "--force"]).ok(),
        "five-session average $1.00"
    );

    sandbox.append(".ai/progress.jsonl", &line(9, 1.5));
    for _ in 0..2 {
        assert_has!(
            sandbox.run(&["ai-session", "review"]).ok(),
            "TREND_ALERT: cost $1.50 in the latest session, against $1.00"
        );
    }
    assert_eq!(sandbox.faults(), ["TREND_ALERT 50"]);
}
