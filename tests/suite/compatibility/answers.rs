//! What a release's commands said of its files. Later releases may say more, and never less.

use serde_json::{Map, Value};

use crate::support::Sandbox;

pub(super) const FILE: &str = "answers.json";

/// None of them depends on the price table, the ranking or the wording of a message.
const QUESTIONS: [&str; 28] = [
    "ai-context decision graph",
    "ai-context decision list",
    "ai-governor approve",
    "ai-governor profile list",
    "ai-ir churn",
    "ai-ir diff 1 2",
    "ai-ir find rate_for",
    "ai-ir log --n 100",
    "ai-ir symbol-lineage check_password",
    "ai-pipeline loop report",
    "ai-pipeline loop status",
    "ai-pipeline orchestrate plan 10",
    "ai-pipeline render",
    "ai-provenance export 1",
    "ai-provenance export 11",
    "ai-provenance runs",
    "ai-session changes --all",
    "ai-session show first",
    "ai-session show second",
    "ai-task design show 5",
    "ai-task evidence 8",
    "ai-task evidence 9",
    "ai-task gate list",
    "ai-task goal list",
    "ai-task goal tree",
    "ai-task list --status all",
    "ai-task show 1",
    "ai-task show 12",
];

/// The fields that go by the clock, or are worked out anew by each release.
const UNSTORED: [&str; 4] = ["elapsed_seconds", "seconds", "requested_at", "receipt"];

pub(crate) fn record(sandbox: &Sandbox) {
    let answers = QUESTIONS.map(|it| format!("{}: {}", Value::from(it), ask(sandbox, it)));
    sandbox.write(sandbox.home.join(FILE), format!("{{\n{}\n}}\n", answers.join(",\n")));
}

/// Each recorded value that the commands no longer give.
pub(crate) fn lost(sandbox: &Sandbox) -> Vec<String> {
    let recorded: Map<_, _> = serde_json::from_str(&sandbox.read(sandbox.home.join(FILE))).unwrap();
    let check = |(question, old): (&String, _)| losses(question, old, &ask(sandbox, question));
    recorded.iter().flat_map(check).collect()
}

fn ask(sandbox: &Sandbox, question: &str) -> Value {
    sandbox.line(&format!("{question} --json")).json()
}

/// An object may gain fields and a list items, but what was there stays, in its order.
fn losses(at: &str, old: &Value, new: &Value) -> Vec<String> {
    match (old, new) {
        (Value::Object(old), Value::Object(new)) => old
            .iter()
            .filter(|(key, _)| !UNSTORED.contains(&key.as_str()))
            .flat_map(|(key, old)| match new.get(key) {
                Some(new) => losses(&format!("{at}.{key}"), old, new),
                None => vec![format!("{at}.{key} is gone")],
            })
            .collect(),
        (Value::Array(old), Value::Array(new)) if old.len() == new.len() => {
            let pairs = old.iter().zip(new).enumerate();
            pairs.flat_map(|(i, (old, new))| losses(&format!("{at}[{i}]"), old, new)).collect()
        }
        (Value::Array(old), Value::Array(new)) => {
            let mut rest = new.iter();
            let lost = old.iter().find(|old| !rest.any(|new| losses(at, old, new).is_empty()));
            Vec::from_iter(lost.map(|old| format!("{at} has lost {old}")))
        }
        _ if old == new => Vec::new(),
        (Value::Number(old), Value::Number(new))
            if is_growing_total(at) && new.as_f64() > old.as_f64() =>
        {
            Vec::new()
        }
        _ => vec![format!("{at} was {old}, and is {new}")],
    }
}

/// Task 1 has a session that was cut off, which release 1 did not count until it had been closed.
fn is_growing_total(at: &str) -> bool {
    ["ai-provenance export 1.total_", "ai-provenance export 1.cost_by"]
        .iter()
        .any(|it| at.starts_with(it))
}

#[test]
fn only_additions_are_no_loss() {
    let old = serde_json::json!({"a": [1, {"b": 2}], "c": null});
    let check = |new: &str| losses("", &old, &serde_json::from_str(new).unwrap());
    assert_eq!(check(r#"{"a": [0, 1, {"b": 2, "d": 3}], "c": null, "e": 4}"#), [""; 0]);
    assert_eq!(check(r#"{"a": [1, {"b": "2"}]}"#), [".a[1].b was 2, and is \"2\"", ".c is gone"]);
    assert_eq!(check(r#"{"a": [{"b": 2}, 1, 0], "c": null}"#), [r#".a has lost {"b":2}"#]);
}
