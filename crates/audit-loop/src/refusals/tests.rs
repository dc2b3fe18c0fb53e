//! One declaration that passes, and for each rule the changes that trip it alone.

use jiff::Timestamp;

use super::*;
use crate::Launch;
use crate::grammar::{Artifact, Backlog, Battery, Journal, Plan};
use crate::package::Packages;
use crate::repo::Commit;
use crate::run::Verified;

const FILES: &str = "\
## Surface inventory
- [x] cli: swept at aaaaaaa - probes/cli
## Verify command
Command: make test
Oracle class: unit tests
Environment fingerprint: Linux
---
## Now
## Later
## Settled classes
## Declined
## Converged
Converged: aaaaaaa - 2026-01-01
## Hunted
Hunted: aaaaaaa - 2026-01-01 - 0 Highs closed
---
## iter 1/10 | run | 2026-01-01 | AUDIT | audit
Checkpoint: aaaaaaa
Result: 0 High, 0 Medium, 2 Low
## iter 2/10 | run | 2026-01-01 | EVALUATOR | converged
Verification: all is well. Evaluator: PASS - sound
---
# Evaluator: run run, invocation 1, iteration 2
Verdict: PASS
";

#[derive(Clone)]
struct Declaration {
    files: String,
    run: Run,
    adjustments: Vec<fn(&mut Evidence, &mut GitFacts)>,
}

fn honest() -> Declaration {
    let mut run = Run::new(&"session".parse().unwrap(), &Launch::default(), Timestamp::UNIX_EPOCH);
    (run.evaluations.last_in, run.evaluations.last_at) = (Some(2), Some("ddddddd".to_owned()));
    Declaration {
        files: FILES.to_owned(),
        run: Run { id: "run".to_owned(), iteration: 2, ..run },
        adjustments: Vec::new(),
    }
}

fn hunt() -> Declaration {
    honest().run(|run| run.is_hunt = true)
}

fn ratchet() -> Declaration {
    let without_audit =
        honest().edit("AUDIT", "WRAPUP").edit("EVALUATOR", "RATCHET").edit("PASS", "");
    without_audit.found(|_, git| git.accepted.push("aaaaaaa".to_owned()))
}

impl Declaration {
    #[track_caller]
    fn edit(self, old: &str, new: &str) -> Self {
        assert!(self.files.contains(old), "{old}");
        Self { files: self.files.replace(old, new), ..self }
    }

    fn add(self, after: &str, line: &str) -> Self {
        self.edit(&format!("{after}\n"), &format!("{after}\n{line}\n"))
    }

    fn run(mut self, change: impl FnOnce(&mut Run)) -> Self {
        change(&mut self.run);
        self
    }

    fn found(mut self, change: fn(&mut Evidence, &mut GitFacts)) -> Self {
        self.adjustments.push(change);
        self
    }

    fn refusals(&self, is_in_git: bool) -> Vec<Refusal> {
        let files: Vec<_> = self.files.split("---\n").collect();
        let memory = &Memory {
            plan: Plan::parse(files[0]),
            backlog: Backlog::parse(files[1]),
            journal: Journal::parse(files[2], "run"),
            absent: Vec::new(),
        };
        let commit = |(hash, tree): (&str, &str)| {
            (
                hash.to_owned(),
                Commit { hash: hash.to_owned(), tree: tree.to_owned(), changed: Vec::new() },
            )
        };
        let mut git = GitFacts {
            commits: [
                ("aaaaaaa", "one"),
                ("bbbbbbb", "one"),
                ("ccccccc", "two"),
                ("ddddddd", "one"),
            ]
            .map(commit)
            .into(),
            is_certificate_reachable: true,
            artifact: Filed::Properly,
            ..GitFacts::default()
        };
        let mut evidence = Evidence {
            git: None,
            artifact: Artifact::parse(files[3], "run").ok_or("is empty".to_owned()),
            artifact_name: Artifact::name("run", 1),
            shell_error: None,
            packages: Packages::default(),
            verify_failure: None,
        };
        for adjust in &self.adjustments {
            adjust(&mut evidence, &mut git);
        }
        evidence.git = if is_in_git { Some(git) } else { None };
        all(Case { run: &self.run, memory, evidence: &evidence })
    }

    #[track_caller]
    fn passes(&self) {
        let refusals = self.refusals(true);
        assert!(refusals.is_empty(), "{refusals:#?}");
    }

    #[track_caller]
    fn trips(&self, rule: usize, words: &str) {
        let refusals = self.refusals(true);
        assert!(refusals.iter().all(|it| it.rule == rule), "{refusals:#?}");
        assert!(refusals.iter().any(|it| it.to_string().contains(words)), "{refusals:#?}");
    }
}

fn change(git: &mut GitFacts, commit: &str) {
    git.commits.get_mut(commit).unwrap().changed.push("src/tax.py".to_owned());
}

#[test]
fn honest_declarations_pass() {
    for declaration in [honest(), hunt(), ratchet()] {
        declaration.passes();
    }
    assert!(honest().edit("aaaaaaa", "no-git").refusals(false).is_empty());
}

#[test]
fn rule_1_broken_memory() {
    honest().edit("## Verify command", "## Tests").trips(1, "`## Verify command` is missing");
    honest().add("## Now", "- [x] H1 (High): a").trips(1, ".ai/loop/BACKLOG.md:2: a task starts");
    honest().add("sound", "## iter 3").trips(1, "JOURNAL.md:6: write `## iter");
}

#[test]
fn rule_2_open_tasks() {
    honest().add("## Now", "- [ ] H1 (High): a").trips(2, "H1 is High and still open");
    honest().add("## Later", "- [b] M1 (Medium): a").trips(2, "M1 is Medium and still blocked");
    honest()
        .add("## Later", "- [ ] X1 (Minor): a")
        .trips(2, "BACKLOG.md:3: this task has no severity");
    hunt().add("## Now", "- [ ] L1 (Low): a").trips(2, "L1 is no High");
}

#[test]
fn rule_3_unnamed_lows() {
    let low = honest().add("## Later", "- [ ] L1 (Low): a");
    low.clone().add("sound", "Next: L10").trips(3, "does not name L1");
    low.add("sound", "Next: L10, L1.").passes();
}

#[test]
fn rule_4_inflated_findings() {
    let closed = |line: &'static str| {
        let task = Backlog::parse(&format!("## Now\n- [ ] {line}")).tasks.remove(0);
        honest().run(|run| drop(run.tasks.insert(task.id.clone(), task)))
    };
    let inflated = closed("H1 (High, test, testing): a");
    inflated.trips(4, "H1 was filed as High");
    inflated.clone().add("sound", "Rescored: H1 (Low, test, testing): a").passes();
    inflated.run(|run| run.inherited = ["H1".to_owned()].into()).passes();
    closed("M1 (Medium, docs, docs): a").trips(4, "no `Consequence:`");
    closed("M1 (Medium, docs, docs): a. Consequence: b")
        .add("sound", "Task: M1 (Medium, docs, docs): a")
        .passes();
    honest().add("sound", "Task: M2 (Medium, dev-tooling, ux): a").trips(4, "M2");
}

#[test]
fn rule_5_unfounded_dismissals() {
    honest().add("## Declined", "- too rare. Derivation:").trips(5, "a declined finding");
    honest().add("## Settled classes", "- overflow: fixed").trips(5, "enumerated by");
    let declined =
        honest().add("## Declined", "- a\n  Derivation: `wc`\n- b; cost: exceeds one iteration");
    declined
        .add("## Settled classes", "- a: fixed; enumerated by: grep\n- prefixed ids: accepted")
        .passes();
}

#[test]
fn rule_6_bad_certificate() {
    honest().edit("Converged: ", "").trips(6, "there is no certificate");
    honest().edit("Converged: aaaaaaa", "Converged: HEAD").trips(6, "is not a hash");
    honest().edit("## Hunted", "Converged: fffffff\n## Hunted").trips(6, "names no commit");
    honest().found(|_, git| git.is_certificate_reachable = false).trips(6, "not reachable");
    honest().found(|_, git| change(git, "aaaaaaa")).trips(6, "a change to `src/tax.py`");
    hunt().edit("Hunted: ", "").trips(6, "append `Hunted:");
}

#[test]
fn rule_7_bad_repoint() {
    let repoint = |new, old| {
        honest().edit(
            "## Hunted",
            &format!("Converged: {new} - x (repoints {old}, tree unchanged)\n## Hunted"),
        )
    };
    repoint("bbbbbbb", "aaaaaaa").passes();
    repoint("bbbbbbb", "fffffff").trips(7, "names no commit");
    repoint("aaaaaaa", "bbbbbbb").trips(7, "on no earlier certificate");
    repoint("ccccccc", "aaaaaaa").trips(7, "a different tree");
}

#[test]
fn rule_8_unswept_surface() {
    let row = "- [x] cli: swept at aaaaaaa - probes/cli";
    honest().edit("## Surface inventory", "## Notes").trips(8, "is missing");
    honest().edit(row, "").trips(8, "has no row");
    honest().edit(row, "- [~] cli: unreachable on this host - no").trips(8, "no swept row");
    honest().add(row, "- [ ] api: all").trips(8, "PLAN.md:3: `api` is not swept");
    honest().found(|_, git| git.stale_rows.push(Problem::at(PLAN, 2, "stale"))).trips(8, "stale");
    hunt().edit(row, "").passes();
}

#[test]
fn rule_9_undescribed_verify() {
    honest().edit("unit tests", "<what it grades>").trips(9, "Oracle class");
    honest().edit("Environment fingerprint: Linux", "").trips(9, "Environment fingerprint");
    let verified = Verified {
        iteration: 2,
        subject: None,
        seconds: 1,
        failure: None,
        output: Vec::new(),
        total: Some(7),
    };
    let measured = honest().run(|run| run.verified = Some(verified));
    measured.clone().add("Linux", "Verify count: 8").trips(9, "is 8, and the last run measured 7");
    measured.add("Linux", "Verify count: 7").passes();
}

#[test]
fn rule_10_unbacked_numbers() {
    honest()
        .found(|_, git| git.bad_claims.extend(Battery::claims("cli", None).err()))
        .trips(10, "probes/cli/claims");
    let prose = honest().add("## Later", "The grep returns 12.");
    prose.passes();
    prose.clone().add("Linux", "callers|11|grep -c a").trips(10, "BACKLOG.md:3: `returns 12`");
    prose.add("Linux", "| callers | 12 | grep a | wc -l |").passes();
}

#[test]
fn rule_11_shipped_memory() {
    let ships: fn(&mut Evidence, &mut GitFacts) =
        |it, _| it.packages.problems.push(Problem::in_file(PLAN, "ships"));
    honest().found(ships).trips(11, "ships");
    hunt().found(ships).passes();
}

#[test]
fn rule_12_no_clean_audit() {
    honest().edit("0 Medium", "1 Medium").trips(12, "no AUDIT entry");
    honest().edit("Result: ", "").trips(12, "no AUDIT entry");
    honest().edit("1/10 | run", "1/10 | earlier").trips(12, "no AUDIT entry");
    hunt().edit("0 Medium", "1 Medium").passes();
    hunt().edit("0 High,", "1 High,").trips(12, "no AUDIT entry");
    hunt().edit("| run |", "| earlier |").trips(12, "has no entry");
    ratchet().run(|run| run.focus = Some("tax".to_owned())).trips(12, "has a focus");
    ratchet().run(|run| run.is_hunt = true).trips(12, "a hunt always audits");
    ratchet().found(|_, git| git.accepted.clear()).trips(12, "accepted no certificate");
    ratchet().found(|_, git| git.is_certificate_new = true).trips(12, "newer than the run");
}

#[test]
fn rule_13_outdated_hunt() {
    hunt().edit("Checkpoint: aaaaaaa", "Checkpoint: pending").trips(13, "names no commit");
    let earlier = |it: Declaration| {
        it.edit("Checkpoint: aaaaaaa", "Checkpoint: ccccccc").found(|_, git| change(git, "ccccccc"))
    };
    earlier(hunt()).trips(13, "has changed since the last audit");
    earlier(honest()).passes();
}

#[test]
fn rule_14_no_pass() {
    honest().edit("Evaluator: PASS - sound", "").trips(14, "no entry with `Evaluator: PASS`");
    honest().edit("PASS - sound", "unavailable (no subagents)").trips(14, "unavailable");
    honest().add("sound", "Evaluator: REJECT").trips(14, "REJECT");
    honest().add("sound", "Learnings: an Evaluator: REJECT costs a turn").passes();
    honest().edit("Verification:", "Next:").trips(14, "no entry with");
    honest().run(|run| run.evaluations.last_in = Some(1)).trips(14, "started no `loop-evaluator`");
    honest().found(|_, git| change(git, "ddddddd")).trips(14, "that the evaluator judged");
    let calls = |count, first_in| {
        honest()
            .run(|run| (run.evaluations.count, run.evaluations.first_in) = (count, Some(first_in)))
    };
    calls(3, 4).passes();
    calls(3, 5).trips(14, "3 times, of 2 allowed");
    calls(4, 4).trips(14, "4 times, of 3 allowed");
}

#[test]
fn rule_15_bad_artifact() {
    honest()
        .found(|it, _| it.artifact = Err("is missing".to_owned()))
        .trips(15, "evaluator/run-1.md");
    honest().found(|_, git| git.artifact = Filed::Never).trips(15, "not committed");
    honest().found(|_, git| git.artifact = Filed::AndChanged).trips(15, "has changed");
    honest().found(|_, git| git.artifact = Filed::TooEarly).trips(15, "before the certified");
    honest().edit("iteration 2", "iteration 1").trips(15, "only in the declaring iteration");
    honest().add("Verdict: PASS", "Thanks!").trips(15, "run-1.md:3: it does not end");
    for dissent in ["Overall: REJECT", "**Result:** FAIL", "## Verdict: rejected"] {
        honest().add("iteration 2", dissent).trips(15, "run-1.md:2: this contradicts");
    }
}

#[test]
fn rule_16_unsound_verify() {
    let command = |text| honest().edit("make test", text);
    command("<the tests>").trips(16, "missing or unfilled");
    command("none").trips(16, "needs a reason");
    honest().found(|it, _| it.shell_error = Some("syntax".to_owned())).trips(16, "not valid shell");
    for piped in
        ["a | tail -5", "a 2>&1|/bin/cat", "(a |& head)", "a; b | less 2>&1;", "a | more # b; c"]
    {
        command(piped).trips(16, "hides the verify command's exit status");
    }
    for sound in [
        "none - only prose",
        "a || cat log",
        "a | tail && b",
        "a '| head'",
        "cat a | sort",
        r"a \| cat",
    ] {
        command(sound).passes();
    }
    command("true").run(|run| run.pinned = Some("make test".to_owned())).trips(16, "loop approve");
}

#[test]
fn rule_17_failing_verify() {
    honest()
        .found(|it, _| it.verify_failure = Some("exited with 1".to_owned()))
        .trips(17, "PLAN.md:4: exited with 1");
}
