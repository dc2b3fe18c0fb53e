//! The fuzz targets for diffs and drafts.

use runecho_fuzz::fuzz;
use runecho_workspace::Project;
use similar::{ChangeTag, TextDiff};

use crate::change::Origin;
use crate::{Decision, Source, SourceKind, diff, draft};

#[test]
fn diffs() {
    let seeds = [
        "diff --git a/x b/x\nindex 1..2 100644\n--- a/x\n+++ b/x\n@@ -1,2 +1,2 @@\n a\n-b\n+c\n\\ No newline at end of file\n",
        "diff --git \"a/caf\\303\\251\" b/y\nrename from \"caf\\303\\251\"\nrename to y\n",
        "--- /dev/null\t2026-01-01\n+++ ./x\t2026-01-01\n@@ -0,0 +1 @@\n+a\n--- a/y\n+++ b/y\n@@ -1 +0,0 @@\n-b\n",
        "-- a\nsame\nb\n=====\n+ c\nsame\nd\n",
    ];
    fuzz(&seeds, &["-- ", "++ ", "@@", "diff ", "=====\n", "\""], |text| {
        diff::parse(text);

        // Whatever two versions of a file hold, their diff is about that file alone.
        let text = text.replace('\r', "");
        let (old, new) = text.split_once("=====\n").unwrap_or(("", &text));
        let changes = TextDiff::from_lines(old, new);
        let added = changes.iter_all_changes().filter(|it| it.tag() == ChangeTag::Insert);
        let added: Vec<_> = added.map(|it| it.value().trim_end_matches('\n')).collect();
        let contexts: &[usize] = if old == new { &[] } else { &[0, 3] };
        for &context in contexts {
            let one =
                changes.unified_diff().context_radius(context).header("a/f", "b/f").to_string();
            let twice = one.repeat(2);
            let files = diff::parse(&twice);
            assert_eq!(files.len(), 2, "{twice}");
            assert!(
                files.iter().all(|it| it.paths().eq(["f", "f"]) && it.added == added),
                "{twice}"
            );
        }
    });
}

#[test]
fn decisions() {
    let seed = r#"[{"slug": "Queue writes", "problem": "Slow disks", "decision": "Queue them", "failures": ["Threads"],
        "affected_files": ["src/", "/elsewhere/*.rs"], "relations": {"inherits": ["d-2025-01-01-a-001"]},
        "supersedes": "d-2025-01-01-b-001", "future_reminders": {"revisit_when": null}, "mood": 1}]"#;
    let dir = tempfile::tempdir().unwrap();
    let project = Project::at(dir.path()).unwrap();
    let origin = Origin {
        source: Source { kind: SourceKind::Manual, reference: "cli".to_owned() },
        date: jiff::civil::date(2026, 1, 1),
        key: String::new(),
        subject: String::new(),
        files: Vec::new(),
    };
    let words =
        ["```", "null", "\"id\": 1,", "\"path\": 1,", "\"status\": \"x\",", "..", "-", "\\\\"];
    fuzz(&[seed, &format!("Here:\n```json\n{seed}\n```")], &words, |text| {
        for draft in draft::parse(text).unwrap_or_default() {
            let has_text = !draft.problem.trim().is_empty() && !draft.decision.trim().is_empty();
            let decision = draft.complete(&project, &origin, |_| true);
            let stored = serde_json::to_string(&decision).unwrap();
            let read = Decision { path: decision.path, ..serde_json::from_str(&stored).unwrap() };
            assert_eq!(read.validate().is_ok(), has_text, "{stored}");
        }
    });
}
