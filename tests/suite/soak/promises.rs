//! The model: what the product has acknowledged, and whether its files still say so.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;
use std::{fmt, fs};

use runecho_workspace::digest;
use serde_json::Value;

use crate::support::Sandbox;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    Task,
    Status,
    VerifyRun,
    Decision,
    /// A session's handoff, with its line in `progress.jsonl`.
    Handoff,
    Note,
    TaskCore,
    /// A line of the audit log.
    Denial,
}

#[derive(Default)]
pub(super) struct Promises {
    /// How often each mark may be stored. A killed call may or may not have stored its own.
    copies: BTreeMap<(Kind, String), RangeInclusive<usize>>,
    /// What each thing may hold: its last acknowledged value, or one that was tried since.
    values: BTreeMap<(Kind, String), (bool, Vec<String>)>,
    /// By session.
    pub(super) turns: BTreeMap<String, RangeInclusive<u64>>,
    pub(super) hook_events: u64,
    pub(super) kills: u64,
    pub(super) refusals: u64,
}

impl Promises {
    pub(super) fn note(&mut self, kind: Kind, mark: &str, is_acknowledged: bool) {
        self.copies.insert((kind, mark.to_owned()), usize::from(is_acknowledged)..=1);
    }

    pub(super) fn refuse(&mut self, kind: Kind, mark: &str) {
        self.copies.insert((kind, mark.to_owned()), 0..=0);
    }

    pub(super) fn change(&mut self, kind: Kind, owner: &str, value: &str, is_acknowledged: bool) {
        let (is_owed, possible) = self.values.entry((kind, owner.to_owned())).or_default();
        if is_acknowledged {
            (*is_owed, *possible) = (true, Vec::new());
        }
        possible.push(value.to_owned());
    }

    pub(super) fn assert_kept(&self, sandbox: &Sandbox) {
        let stored = Stored::read(sandbox);
        let mut broken = Vec::new();
        for ((kind, mark), allowed) in &self.copies {
            let copies = stored.copies(*kind, mark);
            if !allowed.contains(&copies) {
                broken.push(format!("{kind:?} {mark} is stored {copies} times, not {allowed:?}"));
            }
        }
        for ((kind, owner), (is_owed, possible)) in &self.values {
            let value = stored.value(*kind, owner);
            if value.as_ref().map_or(*is_owed, |it| !possible.contains(it)) {
                broken.push(format!("{kind:?} of {owner} is {value:?}, not one of {possible:?}"));
            }
        }
        for session in self.acknowledged(Kind::Handoff) {
            let (turns, expected) = (stored.recorded_turns(session), &self.turns[session]);
            if !matches!(turns[..], [only] if expected.contains(&only)) {
                broken.push(format!("{session} has records of {turns:?} turns, not {expected:?}"));
            }
        }
        let ids: BTreeSet<_> = stored.tasks.iter().map(|task| task["id"].as_str()).collect();
        assert_eq!(ids.len(), stored.tasks.len(), "two tasks have one id");
        assert!(broken.is_empty(), "{} promises are broken:\n{}", broken.len(), broken.join("\n"));
    }

    /// A run in which nothing was promised, or nothing went wrong, would prove nothing.
    pub(super) fn assert_faults_were_met(&self) {
        assert!(self.kills > 0 && self.refusals > 0, "{self}");
        for kind in COUNTED {
            assert!(self.acknowledged(kind).count() > 0, "{self}");
        }
    }

    fn acknowledged(&self, kind: Kind) -> impl Iterator<Item = &String> {
        let owed = self.copies.iter().filter(|(_, allowed)| !allowed.contains(&0));
        owed.filter(move |((it, _), _)| *it == kind).map(|((_, mark), _)| mark)
    }
}

const COUNTED: [Kind; 6] =
    [Kind::Task, Kind::VerifyRun, Kind::Decision, Kind::Handoff, Kind::Note, Kind::Denial];

impl FromIterator<Self> for Promises {
    fn from_iter<T: IntoIterator<Item = Self>>(parts: T) -> Self {
        let mut all = Self::default();
        for part in parts {
            all.copies.extend(part.copies);
            all.values.extend(part.values);
            all.turns.extend(part.turns);
            all.hook_events += part.hook_events;
            all.kills += part.kills;
            all.refusals += part.refusals;
        }
        all
    }
}

impl fmt::Display for Promises {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { hook_events, kills, refusals, .. } = self;
        let acknowledged = COUNTED.map(|it| format!("{} {it:?}", self.acknowledged(it).count()));
        write!(f, "{hook_events} hook events, acknowledged {}, ", acknowledged.join(", "))?;
        write!(f, "{refusals} commands refused, {kills} calls killed")
    }
}

/// What the files say, read without the product's code.
struct Stored<'a> {
    sandbox: &'a Sandbox,
    tasks: Vec<Value>,
    decisions: Vec<Value>,
    runs: Vec<Value>,
    progress: Vec<Value>,
    handoff: String,
    audit_log: String,
}

impl<'a> Stored<'a> {
    fn read(sandbox: &'a Sandbox) -> Self {
        let decisions = fs::read_dir(sandbox.project.join(".ai/decisions")).unwrap();
        Self {
            sandbox,
            tasks: sandbox.read_json(".ai/tasks.json")["tasks"].as_array().unwrap().clone(),
            decisions: decisions.map(|it| sandbox.read_json(it.unwrap().path())).collect(),
            runs: sandbox.log("results.jsonl"),
            progress: sandbox.log("progress.jsonl"),
            handoff: sandbox.read(".ai/handoff.md"),
            audit_log: ["safety-audit.jsonl.1", "safety-audit.jsonl"]
                .map(|name| sandbox.read_log(sandbox.user_state().join(name)).replace("\n\n", ""))
                .concat(),
        }
    }

    fn copies(&self, kind: Kind, mark: &str) -> usize {
        let has_its_output = |run: &&Value| {
            digest::hex(self.sandbox.read(run["output_path"].as_str().unwrap())) == mark
        };
        match kind {
            Kind::Task => having(&self.tasks, "title", mark).count(),
            Kind::Decision => having(&self.decisions, "problem", mark).count(),
            Kind::VerifyRun => {
                having(&self.runs, "output_hash", mark).filter(has_its_output).count()
            }
            Kind::Handoff => self.sandbox.exists(format!(".ai/handoffs/{mark}.md")).into(),
            Kind::Note => self.handoff.matches(mark).count(),
            Kind::Denial => self.audit_log.lines().filter(|line| line.contains(mark)).count(),
            Kind::Status | Kind::TaskCore => unreachable!("it has a value"),
        }
    }

    fn value(&self, kind: Kind, owner: &str) -> Option<String> {
        if kind == Kind::Status {
            return Some(having(&self.tasks, "title", owner).next()?["status"].as_str()?.into());
        }
        fs::read_to_string(self.sandbox.project.join(format!(".ai/task-cores/{owner}.md"))).ok()
    }

    fn recorded_turns(&self, session: &str) -> Vec<u64> {
        having(&self.progress, "session_id", session)
            .filter_map(|it| it["turns"].as_u64())
            .collect()
    }
}

fn having<'a>(all: &'a [Value], field: &'a str, value: &'a str) -> impl Iterator<Item = &'a Value> {
    all.iter().filter(move |it| it[field] == value)
}
