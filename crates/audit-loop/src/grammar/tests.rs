//! What the grammars read, tolerate and refuse.

use super::*;

fn places(problems: &[Problem]) -> Vec<usize> {
    problems.iter().filter_map(|problem| problem.line).collect()
}

#[test]
fn the_templates_are_well_formed_and_unfilled() {
    for (plan, backlog, mode) in [
        (
            include_str!("../../text/PLAN.md"),
            include_str!("../../text/BACKLOG.md"),
            Mode::Improvement,
        ),
        (
            include_str!("../../text/hunt/PLAN.md"),
            include_str!("../../text/hunt/BACKLOG.md"),
            Mode::Hunt,
        ),
    ] {
        let (plan, backlog) = (Plan::parse(plan), Backlog::parse(backlog));
        assert_eq!([&plan.problems[..], &backlog.problems].concat(), []);
        assert_eq!((plan.mode, plan.stated_command(), plan.rows().len()), (Some(mode), None, 0));
        assert!(
            backlog.tasks.is_empty() && backlog.unrated.is_empty() && backlog.declined.is_empty()
        );
    }
}

#[test]
fn a_plan_is_read() {
    let plan = Plan::parse(
        "## Mode\n**Scoped**: tax\n## Surface inventory\n- [ ] a::b: all\n\
         - [X] cli: swept at `abc1234` - ran\n  `.jeffy/probes/flags.v2/run.sh`.\n\
         - [~] gpu: unreachable on this host - none here\n## Verify command\n\
         - **Command:** `make test`\nVerify duration: 12s\nVerify summary pattern: ok\\. (\\d+) passed\n",
    );
    assert_eq!(plan.problems, []);
    let swept =
        Sweep::Done { commit: Some("abc1234".to_owned()), battery: Some("flags.v2".to_owned()) };
    assert_eq!(
        plan.rows().iter().map(|row| &row.sweep).collect::<Vec<_>>(),
        [&Sweep::Due, &swept, &Sweep::Unreachable]
    );
    assert_eq!((plan.mode, plan.stated_command()), (Some(Mode::Scoped), Some("make test")));
    let verify = plan.verify.unwrap();
    assert_eq!((verify.duration_seconds, verify.output_lines()), (Some(12), 80));
    assert_eq!(verify.total_in("1 ok. 3 passed\nnoise 9\nok. 4 passed"), Some(7));
}

#[test]
fn each_malformed_line_is_named() {
    let plan = Plan::parse(
        "## Mode\nFast\n## Operating envelope\n- cli: friendly - no\n## Surface inventory\n- cli\n\
         - [x] a: done\n- [~] b: unreachable on this host\n## Verify command\nVerify count: many\n\
         Verify summary pattern: (\n",
    );
    assert_eq!(places(&plan.problems), [2, 4, 6, 7, 8, 10, 11]);

    let backlog = Backlog::parse(
        "## Now\n- [x] H1 (High): a\n- [ ] H2 (High, ui, ux): a\n- [ ] H3 (High): a\n- [ ] H3 (Low): a\n\
         - [ ] H4 (Severe): a\n- it crashes\n- (none)\n```\n- [ ] H5 (High): a\n",
    );
    assert_eq!((places(&backlog.problems), backlog.unrated), (vec![9, 2, 3, 5], vec![6, 7]));

    let journal = "## iter old\n## iter 1/2 | old | 2026-01-01 | AUDIT | audit\n## iter 1/2 | new\n\
        ## iter 1/2 | new | today | AUDIT | audit\n## iter 1/2 | new | 2026-01-01 | H1, H2 | done\n\
        ## iter 1/2 | new | 2026-01-01 | H1 | fixed\n";
    assert_eq!(places(&Journal::parse(journal, "new").problems), [3, 4, 5, 6]);
    assert_eq!(Battery::claims("a", Some("expect 1 :: a\n\nexpect 2")).unwrap_err().line, Some(3));
}

#[test]
fn a_task_stays_open_under_any_heading_but_proposed_and_declined() {
    let backlog = Backlog::parse(
        "## Now (High)\n## Urgent\n- [ ] H1 (High, security): a\n## Converged\n- [b] H2 (high): a\n\
         - `Converged: abc1234 - 2026-01-01 (repoints def5678, tree unchanged)`\n## Proposed\n- [ ] P1 (High): a\n",
    );
    assert_eq!(backlog.serious().map(|task| &*task.id).collect::<Vec<_>>(), ["H1", "H2"]);
    let certificate =
        Certificate { line: 6, commit: "abc1234".to_owned(), repoints: Some("def5678".to_owned()) };
    assert_eq!(backlog.certificates(false), [certificate]);
}

#[test]
fn a_reverted_task_is_blocked_whether_or_not_it_is_still_listed() {
    let listed = "## Now\n## Next\n- [ ] M1 (Medium): [ ] a\n## Later\n";
    let task = &Backlog::parse(listed).tasks[0];
    for text in [listed, "## Now\n## Next\n## Later\n"] {
        assert_eq!(Backlog::with_blocked(text, task), listed.replacen("[ ]", "[b]", 1));
    }
}

#[test]
fn rotation_keeps_the_last_ten_entries_and_loses_no_byte() {
    let entries = |range: std::ops::Range<u32>| {
        range
            .map(|i| {
                format!(
                    "## iter {i}/99 | a | 2026-01-01 | H1 | done\n{}",
                    "see ## iter 1\n".repeat(9)
                )
            })
            .collect::<Vec<_>>()
            .concat()
    };
    assert_eq!(Journal::rotate(&entries(0..50)), None);
    let journal = format!("# Journal\n{}", entries(0..50));
    assert_eq!(
        Journal::rotate(&journal),
        Some((format!("# Journal\n{}", entries(40..50)), &*entries(0..40)))
    );
}

#[test]
fn a_battery_speaks_for_its_paths_or_else_for_all() {
    let changed = ["docs/a.md", "Src/tax/é.py"].map(str::to_owned);
    let cases = [
        ("", Some(0)),
        ("src/[", Some(1)),
        ("# code\nsrc/", Some(1)),
        ("./src/**/*.py", Some(1)),
        ("*.py", Some(1)),
        ("src/tax/é.py", Some(1)),
        ("src/*.py\nlib", None),
        ("src/ta", None),
    ];
    for (paths, expected) in cases {
        assert_eq!(
            Battery::first_covered(paths, &changed),
            expected.map(|at| &changed[at]),
            "{paths}"
        );
    }
}

#[test]
fn no_cut_of_a_file_makes_a_parser_panic() {
    let text = format!(
        "{}\n## Now\n- [é] é (é\n- [\nCommandé: é\n## iter é|é|é|é|é\n",
        crate::GUIDE.replace("```", "")
    );
    for (at, _) in text.char_indices().skip(text.len() - 2500) {
        for part in [&text[at..], &text[text.len() / 2..at]] {
            let lines = part.lines().count().max(1);
            let problems = [
                Plan::parse(part).problems,
                Backlog::parse(part).problems,
                Journal::parse(part, "a").problems,
            ];
            assert!(places(&problems.concat()).iter().all(|line| (1..=lines).contains(line)));
        }
    }
}

#[test]
fn a_task_is_put_back_where_it_will_be_read() {
    let task = Backlog::parse("## Now\n- [ ] H1 (High): a").tasks.remove(0);
    for text in ["<!--\n## Now\n-->\n## NOW\n", "## Nowhere\n", "## Next\n```\n## Now\n", ""] {
        let backlog = Backlog::parse(&Backlog::with_blocked(text, &task));
        let found = backlog.task("H1").map(|it| (it.section, it.is_blocked));
        assert_eq!(found, Some((Section::Now, true)), "{text}");
    }
}

#[test]
fn a_checkbox_does_not_span_lines() {
    assert_eq!(Backlog::parse("## Now\n- [\n ] H1 (High): a").tasks, []);
}
