//! The reasons for which a declaration is refused. Each is a pure function of a [`Case`].

#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::Serialize;

use crate::EVALUATOR_AGENT;
use crate::evidence::{Evidence, Filed, GitFacts};
use crate::grammar::{
    BACKLOG, Certificate, Class, JOURNAL, JournalEntry, Kind, PLAN, Problem, Severity, Sweep, Task,
    Verdict, Verify, is_hash, quoted,
};
use crate::memory::Memory;
use crate::run::Run;

/// All that a declaration is judged on.
#[derive(Clone, Copy)]
pub(crate) struct Case<'a> {
    pub(crate) run: &'a Run,
    pub(crate) memory: &'a Memory,
    pub(crate) evidence: &'a Evidence,
}

#[derive(Debug, Clone, Serialize)]
pub struct Refusal {
    /// The rule's number in the manual.
    pub rule: usize,
    #[serde(flatten)]
    pub problem: Problem,
}

/// The declarations that a rule is about.
#[derive(Clone, Copy)]
enum Applies {
    Always,
    NotInHunt,
    InHunt,
    /// Neither in a hunt nor to a ratchet.
    WithEvaluator,
}

type Rule = fn(Case<'_>) -> Vec<Problem>;

const RULES: [(Applies, Rule); 17] = [
    (Applies::Always, broken_memory),
    (Applies::Always, open_tasks),
    (Applies::NotInHunt, unnamed_lows),
    (Applies::Always, inflated_findings),
    (Applies::Always, unfounded_dismissals),
    (Applies::Always, bad_certificate),
    (Applies::Always, bad_repoint),
    (Applies::NotInHunt, unswept_surface),
    (Applies::Always, undescribed_verify),
    (Applies::Always, unbacked_numbers),
    (Applies::NotInHunt, shipped_memory),
    (Applies::Always, no_clean_audit),
    (Applies::InHunt, outdated_hunt),
    (Applies::WithEvaluator, no_pass),
    (Applies::WithEvaluator, bad_artifact),
    (Applies::Always, unsound_verify),
    (Applies::Always, failing_verify),
];

pub(crate) fn all(case: Case<'_>) -> Vec<Refusal> {
    let mut refusals = Vec::new();
    for (rule, (applies, judge)) in (1..).zip(RULES) {
        let is_due = match applies {
            Applies::Always => true,
            Applies::NotInHunt => !case.run.is_hunt,
            Applies::InHunt => case.run.is_hunt,
            Applies::WithEvaluator => !case.run.is_hunt && !case.is_ratchet(),
        };
        if is_due {
            refusals.extend(judge(case).into_iter().map(|problem| Refusal { rule, problem }));
        }
    }
    refusals
}

/// The faults that are told at once, since they grow harder to mend or mislead the next iteration.
pub(crate) fn early_warnings(case: Case<'_>) -> Vec<Problem> {
    let is_stated = case.memory.plan.stated_command().is_some() || case.run.pinned.is_some();
    let verify = if is_stated { unsound_verify(case) } else { Vec::new() };
    let stale_rows =
        if case.run.is_hunt { None } else { case.git().map(|git| git.stale_rows.clone()) };
    [
        broken_memory(case),
        unrated_tasks(case),
        inflated_findings(case),
        verify,
        stale_rows.unwrap_or_default(),
    ]
    .concat()
}

fn broken_memory(case: Case<'_>) -> Vec<Problem> {
    let Memory { plan, backlog, journal, absent } = case.memory;
    let mut problems = [&absent[..], &plan.problems, &backlog.problems, &journal.problems].concat();
    if plan.verify.is_none() {
        problems.push(Problem::in_file(PLAN, "the section `## Verify command` is missing"));
    }
    problems
}

fn open_tasks(case: Case<'_>) -> Vec<Problem> {
    let backlog = &case.memory.backlog;
    let open =
        backlog.tasks.iter().filter_map(|Task { id, severity, line, is_blocked, .. }| {
            let state = if *is_blocked { "blocked" } else { "open" };
            let message = match (severity, case.run.is_hunt) {
                (Severity::Low, false) => return None,
                (Severity::High, _) | (_, false) => {
                    format!("{id} is {severity:?} and still {state}")
                }
                (_, true) => format!("{id} is no High; a hunt has it under `Noted, not filed:`"),
            };
            Some(Problem::at(BACKLOG, *line, message))
        });
    open.chain(unrated_tasks(case)).collect()
}

fn unrated_tasks(case: Case<'_>) -> Vec<Problem> {
    let form = "this task has no severity; write `- [ ] <ID> (<High|Medium|Low>, <class>, <dimension>): …`";
    case.memory.backlog.unrated.iter().map(|&line| Problem::at(BACKLOG, line, form)).collect()
}

fn unnamed_lows(case: Case<'_>) -> Vec<Problem> {
    let lows = case.memory.backlog.tasks.iter().filter(|task| task.severity == Severity::Low);
    let named: BTreeSet<_> = case.closing().into_iter().flat_map(JournalEntry::words).collect();
    lows.filter(|low| !named.contains(&*low.id))
        .map(|low| {
            let message =
                format!("the closing entry does not name {}, a Low that stays open", low.id);
            Problem::at(BACKLOG, low.line, message)
        })
        .collect()
}

/// A finding is serious for what it does to users, and tests and tools do nothing to them.
fn inflated_findings(case: Case<'_>) -> Vec<Problem> {
    let Memory { backlog, journal, .. } = case.memory;
    let stated: Vec<_> = journal.entries.iter().flat_map(JournalEntry::tasks).collect();
    let versions: Vec<_> = case.run.tasks.values().chain(&stated).chain(&backlog.tasks).collect();
    let latest: BTreeMap<_, _> = versions.iter().map(|task| (&task.id, task)).collect();
    let explained = versions.iter().filter(|task| task.text.contains("Consequence:"));
    let explained: BTreeSet<_> = explained.map(|task| &task.id).collect();

    let filed = latest.into_values().filter(|task| !case.run.inherited.contains(&task.id));
    filed
        .filter(|task| task.severity > Severity::Low)
        .filter_map(|Task { id, severity, class, .. }| {
            let fault = match class {
                Class::Test | Class::DevTooling => "a finding about tests or tooling is a Low",
                Class::Docs | Class::BuildCi if !explained.contains(id) => {
                    "it states no `Consequence:` for users"
                }
                _ => return None,
            };
            let message = format!("{id} was filed as {severity:?}, but {fault}");
            Some(match backlog.task(id) {
                Some(listed) => Problem::at(BACKLOG, listed.line, message),
                None => {
                    Problem::in_file(JOURNAL, format!("{message}; add `Rescored: {id} (…): …`"))
                }
            })
        })
        .collect()
}

fn unfounded_dismissals(case: Case<'_>) -> Vec<Problem> {
    let backlog = &case.memory.backlog;
    let gives = |text: &str, label| {
        text.to_lowercase()
            .split_once(label)
            .is_some_and(|(_, it)| it.contains(char::is_alphanumeric))
    };
    let says_fixed = |text: &str| {
        text.split(|c: char| !c.is_alphanumeric()).any(|word| word.eq_ignore_ascii_case("fixed"))
    };
    let declined = backlog.declined.iter().filter(|item| {
        !gives(&item.text, "derivation:")
            && !item.text.to_lowercase().contains("cost: exceeds one iteration")
    });
    let settled = backlog
        .settled
        .iter()
        .filter(|it| says_fixed(&it.text) && !gives(&it.text, "enumerated by:"));
    let declined = declined.map(|item| {
        (item, "a declined finding needs `Derivation: <command>` or `cost: exceeds one iteration`")
    });
    let settled =
        settled.map(|item| (item, "a class settled as fixed needs `enumerated by: <command>`"));
    declined
        .chain(settled)
        .map(|(item, message)| Problem::at(BACKLOG, item.line, message))
        .collect()
}

fn bad_certificate(case: Case<'_>) -> Vec<Problem> {
    let Some(git) = case.git() else { return Vec::new() };
    let Some(Certificate { line, commit, .. }) = case.certificates().last() else {
        let name = if case.run.is_hunt { "Hunted" } else { "Converged" };
        let message = format!(
            "there is no certificate; append `{name}: <full hash> - <date>` under `## {name}`"
        );
        return vec![Problem::in_file(BACKLOG, message)];
    };
    let fault = match git.commits.get(commit) {
        _ if !is_hash(commit) => "is not a hash".to_owned(),
        None => "names no commit".to_owned(),
        Some(_) if !git.is_certificate_reachable => "is not reachable from HEAD".to_owned(),
        Some(found) => match found.changed.first() {
            Some(path) => format!("is older than a change to {}", quoted(path)),
            None => return Vec::new(),
        },
    };
    vec![Problem::at(BACKLOG, *line, format!("the certificate {} {fault}", quoted(commit)))]
}

fn bad_repoint(case: Case<'_>) -> Vec<Problem> {
    let (Some(git), Some((last, earlier))) = (case.git(), case.certificates().split_last()) else {
        return Vec::new();
    };
    let Some(old_name) = &last.repoints else { return Vec::new() };
    let was_certified =
        |hash: &str| earlier.iter().any(|it| is_hash(&it.commit) && hash.starts_with(&it.commit));
    let fault = match (git.commits.get(old_name), git.commits.get(&last.commit)) {
        (None, _) => "names no commit",
        (Some(old), _) if !was_certified(&old.hash) => "is on no earlier certificate",
        (Some(old), Some(new)) if old.tree != new.tree => "has a different tree",
        _ => return Vec::new(),
    };
    vec![Problem::at(BACKLOG, last.line, format!("the repointed {} {fault}", quoted(old_name)))]
}

fn unswept_surface(case: Case<'_>) -> Vec<Problem> {
    let Some(inventory) = &case.memory.plan.inventory else {
        return vec![Problem::in_file(PLAN, "the section `## Surface inventory` is missing")];
    };
    let mut problems = Vec::new();
    if !inventory.rows.iter().any(|row| matches!(row.sweep, Sweep::Done { .. })) {
        let kind = if inventory.rows.is_empty() { "row" } else { "swept row" };
        problems.push(Problem::at(PLAN, inventory.line, format!("the inventory has no {kind}")));
    }
    let due = inventory.rows.iter().filter(|row| row.sweep == Sweep::Due);
    problems.extend(
        due.map(|row| {
            Problem::at(PLAN, row.line, format!("{} is not swept", quoted(&row.surface)))
        }),
    );
    problems.extend(case.git().iter().flat_map(|git| git.stale_rows.iter().cloned()));
    problems
}

fn undescribed_verify(case: Case<'_>) -> Vec<Problem> {
    let Some(verify) = &case.memory.plan.verify else { return Vec::new() };
    let described =
        [("Oracle class", &verify.oracle), ("Environment fingerprint", &verify.environment)];
    let mut problems: Vec<_> = described
        .iter()
        .filter(|(_, value)| value.is_none())
        .map(|(name, _)| {
            Problem::at(PLAN, verify.line, format!("`{name}:` is missing or unfilled"))
        })
        .collect();
    if let (Some((line, stated)), Some(measured)) =
        (verify.count, case.run.verified.as_ref().and_then(|it| it.total))
        && stated != measured
    {
        let message = format!("`Verify count` is {stated}, and the last run measured {measured}");
        problems.push(Problem::at(PLAN, line, message));
    }
    problems
}

fn unbacked_numbers(case: Case<'_>) -> Vec<Problem> {
    let Memory { plan, backlog, .. } = case.memory;
    let mut problems = case.git().map(|git| git.bad_claims.clone()).unwrap_or_default();
    for (file, returns) in [(PLAN, &plan.returns), (BACKLOG, &backlog.returns)] {
        let unbacked =
            returns.iter().filter(|(_, n)| !plan.counts.is_empty() && !plan.counts.contains(n));
        problems.extend(unbacked.map(|(line, n)| {
            Problem::at(file, *line, format!("`returns {n}` has no row in the plan's counts table"))
        }));
    }
    problems
}

fn shipped_memory(case: Case<'_>) -> Vec<Problem> {
    case.evidence.packages.problems.clone()
}

fn no_clean_audit(case: Case<'_>) -> Vec<Problem> {
    let (journal, run) = (&case.memory.journal, case.run);
    let message = if journal.primary().next().is_none() {
        format!("run {} has no entry", run.id)
    } else if let Some(entry) = case.closing()
        && case.is_ratchet()
    {
        let why =
            ratchet_obstacle(case).map(|why| format!("this is no ratchet: {why}; audit instead"));
        return Vec::from_iter(why.map(|why| Problem::at(JOURNAL, entry.line, why)));
    } else if journal.has_clean_audit(run.is_hunt) {
        return Vec::new();
    } else {
        let result = if run.is_hunt { "0 High" } else { "0 High, 0 Medium" };
        format!("this run has no AUDIT entry with `Result: {result}`")
    };
    vec![Problem::in_file(JOURNAL, message)]
}

/// Why the run cannot close on an earlier run's certificate.
pub(crate) fn ratchet_obstacle(case: Case<'_>) -> Option<&'static str> {
    let Some(git) = case.git() else { return Some("the project is not in git") };
    if case.run.is_hunt {
        Some("a hunt always audits")
    } else if case.run.focus.is_some() {
        Some("the run has a focus")
    } else if case.memory.backlog.serious().next().is_some() {
        Some("a High or Medium is open")
    } else if git.is_certificate_new {
        Some("the certified commit is newer than the run")
    } else if !git.accepted.iter().any(|name| git.is_unchanged_since(name)) {
        Some("RunEcho has accepted no certificate for the product as it is now")
    } else {
        None
    }
}

fn outdated_hunt(case: Case<'_>) -> Vec<Problem> {
    let audit = case.memory.journal.entries.iter().rfind(|entry| entry.kind == Kind::Audit);
    let (Some(git), Some(audit)) = (case.git(), audit) else { return Vec::new() };
    let message = match audit.checkpoint().and_then(|name| git.commits.get(name)) {
        None => "the last audit's `Checkpoint:` names no commit".to_owned(),
        Some(found) => match found.changed.first() {
            Some(path) => format!("{} has changed since the last audit", quoted(path)),
            None => return Vec::new(),
        },
    };
    vec![Problem::at(JOURNAL, audit.line, message)]
}

fn no_pass(case: Case<'_>) -> Vec<Problem> {
    let (run, closing) = (case.run, case.closing());
    let verdict = match closing.and_then(JournalEntry::verdict) {
        Some(Verdict::Pass) => unfounded_pass(case),
        Some(Verdict::Reject) => Some("the evaluator's verdict is REJECT".to_owned()),
        Some(Verdict::Unavailable) => Some("the evaluator was unavailable".to_owned()),
        None => Some(format!("iteration {} has no entry with `Evaluator: PASS`", run.iteration)),
    };
    let (count, cap) = (run.evaluations.count, run.evaluation_cap());
    let excess =
        (count > cap).then(|| format!("the evaluator was called {count} times, of {cap} allowed"));
    let place =
        |message| Problem { line: closing.map(|it| it.line), ..Problem::in_file(JOURNAL, message) };
    verdict.into_iter().chain(excess).map(place).collect()
}

/// Returns the reason why the evaluator's PASS does not count, if there is one. Anyone can write a PASS. It
/// counts if the host started the evaluator, on the product as it is now.
fn unfounded_pass(case: Case<'_>) -> Option<String> {
    let Run { evaluations, iteration, .. } = case.run;
    if evaluations.last_in != Some(*iteration) {
        return Some(format!(
            "the host has started no `{EVALUATOR_AGENT}` in iteration {iteration}"
        ));
    }
    let changed = case.git()?.commits.get(evaluations.last_at.as_ref()?)?.changed.first()?;
    Some(format!("{} has changed since the checkpoint that the evaluator judged", quoted(changed)))
}

fn bad_artifact(case: Case<'_>) -> Vec<Problem> {
    let (run, evidence) = (case.run, case.evidence);
    let name = &evidence.artifact_name;
    let artifact = match &evidence.artifact {
        Ok(artifact) => artifact,
        Err(why) => return vec![Problem::in_file(name, format!("the evaluator's artifact {why}"))],
    };
    let filing = case.git().and_then(|git| match git.artifact {
        Filed::Properly => None,
        Filed::Never => Some("it is not committed; run `ai-pipeline loop checkpoint`"),
        Filed::AndChanged => Some("it has changed since it was committed"),
        Filed::TooEarly => Some("it was committed before the certified commit"),
    });
    let is_current = artifact.iteration == Some(run.iteration.into());
    let outdated = format!(
        "a PASS holds only in the declaring iteration; the first line must name run {} and iteration {}",
        run.id, run.iteration
    );
    let contradiction = if artifact.ends_on_pass { artifact.dissent } else { None };
    let problems = [
        filing.map(|message| Problem::in_file(name, message)),
        (!is_current).then(|| Problem::at(name, 1, outdated)),
        (!artifact.ends_on_pass)
            .then(|| Problem::at(name, artifact.last_line, "it does not end on `Verdict: PASS`")),
        contradiction.map(|line| Problem::at(name, line, "this contradicts the PASS")),
    ];
    problems.into_iter().flatten().collect()
}

fn unsound_verify(case: Case<'_>) -> Vec<Problem> {
    let Some(verify) = &case.memory.plan.verify else { return Vec::new() };
    let Some(stated) = &verify.stated else {
        return vec![Problem::at(PLAN, verify.line, "`Command:` is missing or unfilled")];
    };
    let fault = command_fault(stated, case.evidence.shell_error.as_deref());
    let change = case.run.pinned.as_ref().filter(|pinned| *pinned != stated).map(|pinned| {
        format!(
            "the verify command was {}; restore it, or ask the user to run `ai-pipeline loop approve` in their own terminal",
            quoted(pinned)
        )
    });
    fault.into_iter().chain(change).map(|message| Problem::at(PLAN, verify.line, message)).collect()
}

fn failing_verify(case: Case<'_>) -> Vec<Problem> {
    let line = case.memory.plan.verify.as_ref().map(|verify| verify.line);
    let failure = case.evidence.verify_failure.iter();
    failure.map(|message| Problem { line, ..Problem::in_file(PLAN, message) }).collect()
}

impl<'a> Case<'a> {
    fn git(self) -> Option<&'a GitFacts> {
        self.evidence.git.as_ref()
    }

    fn closing(self) -> Option<&'a JournalEntry> {
        self.memory.journal.of_iteration(self.run.iteration)
    }

    pub(crate) fn is_ratchet(self) -> bool {
        self.closing().is_some_and(|entry| entry.kind == Kind::Ratchet)
    }

    fn certificates(self) -> &'a [Certificate] {
        self.memory.backlog.certificates(self.run.is_hunt)
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} [rule {}]", self.problem, self.rule)
    }
}

/// What is wrong with a verify command as the plan states it.
pub(crate) fn command_fault(stated: &str, shell_error: Option<&str>) -> Option<String> {
    let Some(command) = Verify::runnable(stated) else {
        let words = stated.split_whitespace().filter(|word| word.contains(char::is_alphanumeric));
        return (words.count() < 2).then(|| "`Command: none` needs a reason".to_owned());
    };
    match shell_error {
        Some(error) => Some(format!("the verify command is not valid shell: {}", quoted(error))),
        None => final_filter(command)
            .map(|it| format!("the pipe to `{it}` hides the verify command's exit status")),
    }
}

/// The pager or filter in which `command` ends, if it does.
fn final_filter(command: &str) -> Option<&'static str> {
    let command = command.trim_end_matches([';', ')', '}', ' ']);
    let (mut stage, mut quote, mut previous) = (None, None, ' ');
    for (at, character) in command.char_indices() {
        match (quote, previous, character) {
            (None | Some('"'), '\\', _) | (None, '|' | '>' | '<', '&') => {}
            (Some(open), _, _) => quote = Some(open).filter(|open| *open != character),
            (None, _, '\'' | '"') => quote = Some(character),
            (None, ' ', '#') => break,
            (None, '|', '|') | (None, _, ';' | '&') => stage = None,
            (None, _, '|') => stage = Some(&command[at + 1..]),
            _ => {}
        }
        previous = character;
    }
    let program = stage?.trim_start_matches('&').split_whitespace().next()?.rsplit('/').next()?;
    ["head", "tail", "less", "more", "cat"].into_iter().find(|filter| *filter == program)
}
