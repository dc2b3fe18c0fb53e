//! The fuzz target for planning documents.

use runecho_fuzz::fuzz;

use crate::goal::documents::Source;
use crate::goal::{Design, Goals, Milestone, TestPlan, design, facts, markdown};

const WORDS: &str = "  ,# ,## ,- ,1. ,> ,[ ] ,**,`,```,---\n,===\n,<!--,-->,|,|-|-|\n,G0: ,Serves: ,CLAIM-7.1,:,(after:,)";

#[test]
fn planning_documents() {
    let seeds = [
        include_str!("templates/design.md"),
        &design::tests::text("- [ ] CLAIM-7.1: a\n- [x] NEVER-7.2: b (after: CLAIM-7.1)"),
        &[include_str!("templates/test-plan.md"), "| 1 | a | CLAIM-7.1 | P0 | `ls` | fail |\n"]
            .concat(),
        &["# Faster\n", include_str!("templates/milestone.md"), "| Cards | Keep them |\n"].concat(),
        "- M0: Sell\n\n## **G0: Faster**\nCurrent: 9 s\nIdeal: 2 s\nServes: M0\n- S0: Cache\n  - Serves: G0\n",
        "## Build Targets\n| Target | After | Verify |\n|-|-|-|\n| web | api | `make` |\n```sh\nmake # test\n```\n",
    ];
    fuzz(&seeds, &WORDS.split(',').collect::<Vec<_>>(), |text| {
        let source = Source::sample(text);
        let (design, goals) =
            (Design::parse("7", &source), Goals::parse(std::slice::from_ref(&source)));
        facts::commands(&markdown::parse(text));

        let lines: Vec<_> = text.lines().collect();
        for entry in &goals.entries {
            assert!(lines[entry.line - 1].contains(':') || text.contains("<!--"), "{entry:?}");
        }
        let plan = TestPlan::parse(&design, &source);
        let problems =
            [plan.problems, design.problems, Milestone::parse(&source).problems, goals.problems];
        for problem in problems.concat() {
            assert!((1..=lines.len().max(1)).contains(&problem.line), "{problem:?}");
        }
    });
}
