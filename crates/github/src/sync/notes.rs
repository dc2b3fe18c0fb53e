//! The comments that follow from the record: designs, test plans, evidence, reasons and gates.

use anyhow::Result;
use runecho_domain::{Evidence, GateKind};
use runecho_task::{Kind, Ledger, State, Task};
use runecho_workflow::goal::{Documents, Priority, TestPlan};
use runecho_workspace::file;

use super::{Pair, Run};
use crate::fields::Field;
use crate::markdown::code;
use crate::report::{ProblemKind, Side};
use crate::sentinel::{GATE, Note, Sentinel, Unpostable};
use crate::work::story_issue;

/// A task, and what all of its comments share.
struct About<'a> {
    task: &'a Task,
    story: u64,
    is_private: bool,
}

impl Run<'_> {
    /// Posts those that have changed. False if the evidence is not there, so that no label may move.
    /// Before a step, the evidence is looked for on GitHub whatever was posted earlier.
    pub(super) fn post_notes(
        &mut self,
        ledger: &Ledger,
        pair: &Pair,
        is_step: bool,
    ) -> Result<bool> {
        let task = &pair.task;
        let (story, is_private) = (story_issue(ledger, task)?, self.work.is_private(ledger, task));
        let about = About { task, story, is_private };
        let documents = self.documents(&about).unwrap_or_else(|error| {
            self.report.left(ProblemKind::Held, task, format!("{error:#}"));
            Vec::new()
        });
        let evidence = self.evidence(ledger, &about)?;
        // A domain may put its evidence under any sentinel.
        let is_free = |note: &Note| {
            evidence.as_ref().is_none_or(|it| it.sentinel.key() != note.sentinel.key())
        };
        for note in documents.into_iter().chain(self.reasons(&about, pair)?).filter(is_free) {
            self.post_note(pair, &note, false)?;
        }
        evidence.map_or(Ok(true), |note| self.post_note(pair, &note, is_step))
    }

    fn post_note(&mut self, pair: &Pair, note: &Note, must_look: bool) -> Result<bool> {
        let (key, fingerprint) = (note.sentinel.key(), note.fingerprint());
        let is_known = self.link.agreed(pair.issue).comments.get(&key) == Some(&fingerprint);
        if is_known && (!must_look || self.report.is_dry_run) {
            return Ok(true);
        }
        let comment = match self.github.render(note) {
            Ok(comment) => comment,
            Err(error) => {
                let Unpostable(why) = error.downcast()?;
                self.report.left(ProblemKind::Held, &pair.task, format!("its {key} waits: {why}"));
                return Ok(false);
            }
        };
        if self.report.is_dry_run || self.github.post(pair.issue, &note.sentinel, &comment)? {
            self.report.did(Side::GitHub, &pair.task, format!("post the {key} comment"));
        }
        self.link.agreed(pair.issue).comments.insert(key, fingerprint);
        self.save().map(|()| true)
    }

    fn documents(&self, about: &About<'_>) -> Result<Vec<Note>> {
        let workspace = self.github.workspace;
        let documents = Documents::of(workspace.project(), workspace.settings())?;
        let design = (about.task.kind() == Kind::Story).then(|| documents.design_of(about.task));
        let Some(design) = design.transpose()?.flatten() else { return Ok(Vec::new()) };
        let note = |name, file: &String, is_sound, cases| {
            let text = file::read_text(&workspace.project().root().join(file))?.unwrap_or_default();
            let verdict = if is_sound { "ready" } else { "draft" };
            let note = Note::new(Sentinel::new(name, "")?, about.story, verdict, &text);
            let note = Note { file: Some(file.clone()), cases, ..note };
            anyhow::Ok(if about.is_private { note.hashed() } else { note })
        };
        let plan = documents.test_plan(&design)?;
        let plan =
            plan.map(|it| note("test-plan", &it.file, it.problems.is_empty(), Some(cases(&it))));
        [note("design", &design.file, design.problems.is_empty(), None)]
            .into_iter()
            .chain(plan)
            .collect()
    }

    fn evidence(&self, ledger: &Ledger, about: &About<'_>) -> Result<Option<Note>> {
        let latest = Evidence::latest(self.github.workspace.project(), about.task)?;
        let Some(Evidence { path, front, text }) = latest else { return Ok(None) };
        let rules = self.work.binding(ledger, about.task).map(|binding| &binding.evidence);
        let sentinel = Sentinel::new(rules.map_or("evidence", |it| &it.sentinel), "")?;
        let mut note = Note::new(sentinel, about.story, front.verdict.name(), &text);
        (note.run, note.file) = (front.run.parse().ok(), Some(path));
        note.budget_chars = rules.map_or(note.budget_chars, |it| it.budget_chars);
        Ok(Some(match front.sha256 {
            Some(hash) => note.only(&hash),
            None if about.is_private => note.hashed(),
            None => note,
        }))
    }

    /// Why work is held: its state, its gates and a veto. One that is over is edited to say so.
    fn reasons(&mut self, about: &About<'_>, pair: &Pair) -> Result<Vec<Note>> {
        let (task, posted) = (about.task, &self.link.agreed(pair.issue).comments);
        let mut notes = Vec::new();
        let mut add = |name, value, now: Option<(&str, &str)>, afterwards: Option<&str>| {
            let sentinel = Sentinel::new(name, value)?;
            let over = if posted.contains_key(&sentinel.key()) { afterwards } else { None };
            if let Some((verdict, reason)) = now.or(over.map(|verdict| (verdict, ""))) {
                let is_told = !about.is_private && !reason.is_empty();
                let text = if is_told { code(reason) } else { String::new() };
                notes.push(Note::new(sentinel, about.story, verdict, &text));
            }
            anyhow::Ok(())
        };
        // While its label is on, a gate or veto that is unknown here is another machine's.
        let if_off =
            |field: Field, verdict| if pair.here[field].is_empty() { Some(verdict) } else { None };
        let (state, reason) =
            (task.state(), task.item.as_ref().and_then(|it| it.reason.as_deref()));
        let is_set_back = matches!(state, State::Blocked | State::Reopened);
        let set_back = if is_set_back { reason.map(|reason| (state.name(), reason)) } else { None };
        add("verdict", "", set_back, if is_set_back { None } else { Some("cleared") })?;
        for kind in GateKind::ALL {
            let gate = self.work.gates(task).filter(|gate| gate.kind == kind).last();
            let now =
                gate.map(|it| (if it.is_approved { "approved" } else { "pending" }, &*it.reason));
            add(GATE, kind.name(), now, if_off(Field::GatePending, "closed"))?;
        }
        // One that came from GitHub has its reason there, and not here.
        let veto = match self.work.veto(task) {
            Some(veto) if pair.there[Field::Vetoed].is_empty() => Some(("vetoed", &*veto.reason)),
            _ => None,
        };
        add("risk", "", veto, if_off(Field::Vetoed, "lifted"))?;
        Ok(notes)
    }
}

fn cases(plan: &TestPlan) -> String {
    let count = |priority| plan.cases.iter().filter(|case| case.priority == priority).count();
    let [p0, p1, p2] = [Priority::P0, Priority::P1, Priority::P2].map(count);
    format!("{p0} P0 · {p1} P1 · {p2} P2")
}
