//! The fuzz targets for the loop's memory.

use std::path::Path;

use runecho_fuzz::fuzz;
use runecho_workspace::glob::PathSet;

use super::*;

const MARKDOWN: [&str; 11] =
    ["## ", "- ", "  ", "[ ] ", "[b] ", "**", "`", "```\n", "<!--", "-->", "|"];
const RUN: &str = "r1";

#[test]
fn loop_plans() {
    let seeds = [
        include_str!("../../text/PLAN.md"),
        include_str!("../../text/hunt/PLAN.md"),
        "## Surface inventory\n- [ ] a: all\n- [x] cli: swept at `abc1234` - probes/cli\n\
         - [~] gpu: unreachable on this host - none\n## Verify command\n- **Command:** `make`\n\
         Verify duration: 12s\nVerify summary pattern: (\\d+) passed\ntests|3|ls\nIt returns 3 passed\n",
    ];
    fuzz(&seeds, &MARKDOWN, |text| {
        let plan = Plan::parse(text);
        check_places(&plan.problems, text);
        for row in plan.rows() {
            assert!(text.lines().nth(row.line - 1).unwrap().contains(['-', '*', '+']), "{row:?}");
        }
        plan.verify.map(|verify| verify.total_in("12 passed\n3 failed"));
    });
}

#[test]
fn loop_backlogs() {
    let seeds = [
        include_str!("../../text/BACKLOG.md"),
        "## Now\n- [ ] H1 (High, runtime, correctness): wrong.\n  Acceptance: right.\n## Next\n\
         - [b] **M1** (Medium, docs): old\n## Declined\n- it returns 3\n## Converged\n\
         Converged: abc1234 (repoints def5678)\n",
    ];
    let gone = Backlog::parse("## Now\n- [ ] GONE (High, test, x): it was here").tasks.remove(0);
    fuzz(&seeds, &MARKDOWN, |text| {
        let before = Backlog::parse(text);
        check_places(&before.problems, text);
        for task in before.tasks.iter().take(2).chain([&gone]) {
            let after = Backlog::parse(&Backlog::with_blocked(text, task));
            assert!(
                after.task(&task.id).is_some_and(|it| it.is_blocked),
                "{task:?} is not blocked"
            );
            let others = |backlog: &Backlog| -> Vec<_> {
                let others = backlog.tasks.iter().filter(|it| it.id != task.id);
                others.map(|it| Task { line: 0, ..it.clone() }).collect()
            };
            assert_eq!(others(&after), others(&before));
        }
    });
}

#[test]
fn loop_journals() {
    let seed = "# Journal\n## iter 1/9 | r0 | 2026-01-01 | SWEEP | done\n\n\
        ## iter 1/9 | r1 | 2026-01-01 | AUDIT | audit\nCheckpoint: abc1234\nResult: 0 High, 1 Medium\n\n\
        ## iter 2/9 | r1 | 2026-01-02 | H1 | done\nTask: H1 (High, test): x\n- **Checkpoint:** pending\n\
        Verification: ok. Evaluator: PASS\nVerdict: PASS\n";
    fuzz(&[seed, include_str!("../../text/JOURNAL.md")], &MARKDOWN, |text| {
        let journal = Journal::parse(text, RUN);
        check_places(&journal.problems, text);
        journal.has_clean_audit(false);
        Artifact::parse(text, RUN);
        if let Some(entry) = journal.entries.last() {
            let last_of = |edited: String| {
                let mut entries = Journal::parse(&edited, RUN).entries;
                assert_eq!(entries.len(), journal.entries.len());
                entries.pop().unwrap()
            };
            let stamped = last_of(Journal::with_checkpoint(text, entry, "fedcba9"));
            assert!(!matches!(stamped.checkpoint(), Some("" | "pending")));
            assert_eq!(stamped.verdict(), entry.verdict());
            let reverted = last_of(Journal::with_revert(text, entry, "a.patch"));
            assert_eq!(reverted.status, Status::Blocked);
            assert!(reverted.tasks().eq(entry.tasks()));
        }
        let long = text.to_owned() + &format!("\n## iter {}", "\n".repeat(50)).repeat(11);
        let (kept, archived) = Journal::rotate(&long).unwrap();
        assert_eq!(kept.len() + archived.len(), long.len());
    });
}

#[test]
fn loop_batteries() {
    let seeds =
        ["src/a.rs\n# A comment\nsrc/**/*.py\n", "docs/\n", "expect 5 :: `sh add.sh 2 3`\n"];
    let changed = ["src/a.rs", "src/b/c.py", "Docs/a.md", "a", "é/a"].map(str::to_owned);
    fuzz(&seeds, &["/", "./", "../", "*", "**", "?", "[a]", "{a,b}", "!", "none"], |text| {
        check_places(Battery::claims("b", Some(text)).err().as_slice(), text);
        // Its shortcut must never miss what the globs match.
        let globs = text.lines().map(str::trim).filter(|it| !it.is_empty() && !it.starts_with('#'));
        let Ok(set) = PathSet::new(globs) else { return };
        if let Some(path) = changed.iter().find(|path| set.contains(Path::new(path))) {
            assert_eq!(Battery::first_covered(text, &changed), Some(path));
        }
    });
}

fn check_places(problems: &[Problem], text: &str) {
    let lines = 1..=text.lines().count().max(1);
    assert!(problems.iter().filter_map(|it| it.line).all(|it| lines.contains(&it)), "{problems:?}");
}
