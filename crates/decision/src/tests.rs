use serde_json::{Value, json};

use crate::{Decision, Decisions, Limits, Query, diff, draft};

fn id(name: &str) -> String {
    format!("d-2025-01-01-{name}")
}

/// Named in the order of their ids.
fn decisions<const N: usize>(cases: [(&str, Value); N]) -> Decisions {
    let decision = |(name, fields): (&str, Value)| -> Decision {
        let mut whole = json!({
            "id": id(name), "created_at": "2025-01-01", "status": "active", "problem": "p", "decision": "d",
            "affected_files": [], "affected_modules": [], "future_reminders": {},
            "source": {"type": "manual", "ref": "cli"},
        });
        whole.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        serde_json::from_value(whole).unwrap()
    };
    Decisions { valid: cases.map(decision).into(), invalid: Vec::new() }
}

fn recalled(all: &Decisions, lists: [&str; 3]) -> String {
    let [paths, modules, keywords] =
        lists.map(|it| it.split(' ').map(str::to_owned).collect::<Vec<_>>());
    let query = Query::new("/shop".as_ref(), "/shop".as_ref(), &paths, &modules, &keywords);
    let hits =
        all.recall(&query, Limits::of(&runecho_workspace::config::DecisionSettings::default()));
    let hits =
        hits.iter().map(|hit| format!("{}={}", &hit.decision.id[id("").len()..], hit.why.score()));
    hits.collect::<Vec<_>>().join(" ")
}

#[test]
fn signals_add_up_and_one_keyword_is_too_little() {
    let all = decisions([(
        "a",
        json!({"affected_files": ["src/**", "**/*.rs"], "affected_modules": ["auth"],
            "problem": "Sessions", "failures": ["a stale TOKEN"], "alternatives": ["cookies"]}),
    )]);
    for (query, hits) in [
        (["", "", ""], ""),
        (["/shop/src/a.rs src\\a.rs lib/../src/a.rs", "", ""], "a=1"),
        (["src/a.rs b.rs /elsewhere/c.rs", "auth", "token"], "a=2.9"),
        (["", "Auth", "token Token cookies"], ""),
        (["", "", "token session"], "a=0.6"),
    ] {
        assert_eq!(recalled(&all, query), hits, "{query:?}");
    }
}

#[test]
fn neighbours_are_one_hop_away_in_either_direction_at_half_the_score() {
    let all = decisions([
        (
            "a",
            json!({"affected_files": ["x", "y"], "affected_modules": ["m"],
            "relations": {"inherits": [id("b"), id("e"), id("unknown")]}}),
        ),
        ("b", json!({"relations": {"shared_premise": [id("d")]}})),
        ("c", json!({"affected_modules": ["n"], "relations": {"conflicts_with": [id("a")]}})),
        ("d", json!({})),
        ("e", json!({"status": "expired", "affected_files": ["x"]})),
    ]);
    assert_eq!(recalled(&all, ["x y", "", ""]), "a=2 b=1 c=1");
    assert_eq!(recalled(&all, ["x", "n", ""]), "a=1 c=0.6 b=0.5");
    assert_eq!(recalled(&all, ["", "m", ""]), "a=0.6");
}

#[test]
fn a_superseded_decisions_files_count_once_for_its_last_successor() {
    let old = |by, file| json!({"status": "superseded", "affected_files": [file], "relations": {"superseded_by": id(by)}});
    let all = decisions([
        ("a", old("b", "x")),
        ("b", old("c", "x")),
        ("c", json!({})),
        ("d", old("e", "y")),
        ("e", old("d", "y")),
    ]);
    assert_eq!([recalled(&all, ["x", "", ""]), recalled(&all, ["y", "", ""])], ["c=1", ""]);
}

#[test]
fn a_line_trips_a_condition_with_two_of_its_words_and_half_of_them() {
    for (condition, line, trips) in [
        ("When we add a Redis cluster", "new RedisCluster(hosts)", true),
        ("When we add a Redis cluster", "when redis", false),
        ("redis, redis", "redis redis", false),
        ("rate limit", "generate(limit)", false),
        ("alpha beta gamma delta omega", "alpha beta", false),
        ("alpha beta gamma delta omega", "alpha_beta(OMEGA)", true),
    ] {
        let all =
            decisions([("a", json!({"affected_files": ["x"], "expiry_conditions": [condition]}))]);
        let diff = format!(
            "--- a/x\n+++ b/x\n@@ -1 +1 @@\n-{condition}\n+{line}\n--- a/y\n+++ b/y\n@@ -0,0 +1 @@\n+{condition}\n"
        );
        assert_eq!(all.check(&diff).unwrap().len(), usize::from(trips), "{line}");
    }
}

#[test]
fn diffs_name_renamed_deleted_binary_and_quoted_files() {
    let text = "Subject: x\n---\n\
        diff --git a/old b/newer\nrename from old\nrename to newer\n\
        diff --git a/my pic.png b/my pic.png\nBinary files differ\n\
        diff --git a/gone b/gone\n--- a/gone\n+++ /dev/null\n@@ -1 +0,0 @@\n--- a comment\n\
        --- /dev/null\r\n+++ \"b/caf\\303\\251\"\t2025\r\n@@ -0,0 +1 @@\r\n+++ i\r\n";
    let files = diff::parse(text);
    let seen: Vec<_> = files
        .iter()
        .map(|it| (it.paths().collect::<Vec<_>>().join("<"), it.added.concat()))
        .collect();
    let expected = [("newer<old", ""), ("my pic.png", ""), ("gone", ""), ("café", "++ i")];
    assert_eq!(seen, expected.map(|(paths, added)| (paths.to_owned(), added.to_owned())));
}

#[test]
fn drafts_may_come_in_a_code_fence() {
    let drafts =
        r#"[{"problem": "p", "decision": "use ```", "failures": null, "supersedes": "x"}]"#;
    for text in [
        drafts.to_owned(),
        format!("Here:\n```json\n{drafts}\n```\nDone."),
        format!("```\n{drafts}```"),
    ] {
        assert_eq!(draft::parse(&text).unwrap()[0].decision, "use ```");
    }
    assert!(draft::parse("I found none.").is_err() && draft::parse("[1]").is_err());
}

#[test]
fn text_cannot_break_out_of_a_mermaid_label() {
    let text = format!("a\"]\n<b> {}", "é".repeat(99));
    let all = decisions([
        ("a", json!({"decision": text, "relations": {"inherits": [id("b"), id("unknown")]}})),
        ("b", json!({"status": "expired"})),
    ]);
    let expected = format!(
        "graph TD\n  d_2025_01_01_a[\"a#34;] #60;b#62; {}\"]\n  d_2025_01_01_b[\"d (expired)\"]\n  \
         d_2025_01_01_a -->|inherits| d_2025_01_01_b",
        "é".repeat(52)
    );
    assert_eq!(all.graph().to_string(), expected);
}
