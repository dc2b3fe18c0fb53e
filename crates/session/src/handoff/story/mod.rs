//! The prose of a handoff, and how it is told from the transcript when there is no model to ask.

pub(crate) mod constraints;
mod findings;
mod job;
mod left;
mod permissions;

use runecho_privacy::excerpt;
use runecho_workspace::transcript::TodoStatus;
use serde::Deserialize;

use self::job::{Job, Outcome};
use self::left::Left;
pub(super) use self::permissions::without_permissions;
use super::document::{Handoff, Section, key, section};
use crate::PromptKind;
use crate::facts::{Commit, Facts};

/// The intent of a handoff whose job is finished.
pub(super) const FINISHED: &str =
    "None: the last job looks finished, and no open step was found. Ask the user what is next.";

const MAX_STEP_BYTES: usize = 200;
const MAX_COMMITS: usize = 6;
const MAX_DONE_TODOS: usize = 5;

/// What a handoff says in words. A model tells only the parts that can be deserialised.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct Story {
    pub intent: String,
    pub accomplished: Vec<String>,
    pub decisions: Vec<String>,
    pub in_progress: Vec<String>,
    pub next_steps: Vec<String>,
    #[serde(skip)]
    pub(super) job: Vec<String>,
    #[serde(skip)]
    pub(super) constraints: Vec<String>,
    #[serde(skip)]
    pub(super) findings: Vec<String>,
    #[serde(skip)]
    pub(super) commits: Vec<String>,
    #[serde(skip)]
    pub(super) relation: Relation,
}

/// What a session has to do with the job that was handed to it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Relation {
    /// It had a job of its own.
    #[default]
    Separate,
    Continuation,
    /// It only answered questions.
    Aside,
}

impl Story {
    /// Tells the story of `facts`. `handed_over` is the handoff that the session was briefed with.
    pub(crate) fn from_facts(facts: &Facts, handed_over: Option<&Handoff>) -> Self {
        let job = Job::of(facts);
        let left = Left::of(facts, &job);
        let mut story = Self {
            intent: intent(&job, &left),
            accomplished: accomplished(facts, &job),
            in_progress: left.in_progress.clone(),
            next_steps: left.next_steps(),
            job: job.lines(left.has_steps()),
            constraints: constraints::of(&facts.history),
            findings: findings::of(&facts.history),
            commits: commits(facts),
            ..Self::default()
        };
        if let Some(question) = job.open_offer() {
            if job::goes_on(&question) && story.intent == FINISHED {
                story.intent =
                    format!("One part is done. The agent asked, and has no answer yet: {question}");
            } else {
                story.accomplished.push(format!("Offered, and not asked for: {question}"));
            }
        }
        if job.is_only_questions() && left.list_position.is_none() {
            story.relation = Relation::Aside;
        } else if let Some(earlier) = handed_over
            && job.continues(earlier, facts)
        {
            story.continue_from(earlier, &job);
        }
        story
    }

    /// Takes out what a model should not have said: a chore as the intent, and permissions.
    pub(super) fn vetted(mut self) -> Self {
        let is_work = |step: &String| PromptKind::of(step) != PromptKind::Chore;
        for step in self.next_steps.iter_mut().chain([&mut self.intent]) {
            *step = without_permissions(step);
        }
        self.next_steps.retain(is_work);
        if !is_work(&self.intent) {
            self.intent.clear();
        }
        self
    }

    /// Keeps what the `earlier` handoff of the same job said of it.
    fn continue_from(&mut self, earlier: &Handoff, job: &Job<'_>) {
        self.relation = Relation::Continuation;
        let items = |title| -> Vec<String> {
            let section = earlier.section(title).into_iter();
            section.flat_map(Section::items).map(str::to_owned).collect()
        };
        let own_items = |title| earlier.generated_items(title);
        self.job.splice(..0, job::inherited_line(&own_items(section::JOB)));
        let constraints = [own_items(section::CONSTRAINTS), std::mem::take(&mut self.constraints)];
        self.constraints = constraints::fewest(constraints.concat());
        let findings = [own_items(section::FINDINGS), std::mem::take(&mut self.findings)];
        self.findings = findings::fewest(findings.concat());

        // A session that has not finished a step leaves the job where it found it.
        if job.is_only_going_on()
            && !job.has_finished_work()
            && self.in_progress.is_empty()
            && self.next_steps.is_empty()
            && let Some(intent) = earlier.text(key::INTENT)
        {
            intent.clone_into(&mut self.intent);
            self.in_progress = items(section::IN_PROGRESS);
            self.next_steps = items(section::NEXT_STEPS);
        }
    }
}

/// Returns what the next session should do first.
fn intent(job: &Job<'_>, left: &Left) -> String {
    if let Some(step) = left.deferred.first() {
        return format!("The user put this off: {}", excerpt(step, MAX_STEP_BYTES));
    }
    let Some(current) = job.current() else {
        return left.first_step().map_or(FINISHED.to_owned(), |step| excerpt(step, MAX_STEP_BYTES));
    };
    let request = current.words(MAX_STEP_BYTES);
    match (current.outcome(), left.first_step()) {
        (Outcome::Planned(title), _) => {
            format!("The agent proposed this plan, and did not carry it out: {title}")
        }
        (_, Some(step)) => {
            let owner = left.list_position.map_or(job.main(), |position| job.request_at(position));
            let request = owner.unwrap_or(current).words(MAX_STEP_BYTES);
            format!("{} (job: {request})", excerpt(step, MAX_STEP_BYTES))
        }
        (Outcome::CutOff, None) if !job.has_committed_since(current) => {
            format!("The session ended in the middle of this request: {request}")
        }
        (Outcome::Asked(question), None) if !job.has_committed_since(current) => {
            format!("The agent asked \"{question}\" and has no answer yet (request: {request})")
        }
        _ => FINISHED.to_owned(),
    }
}

fn accomplished(facts: &Facts, job: &Job<'_>) -> Vec<String> {
    let done = facts.todos.iter().filter(|todo| todo.status == TodoStatus::Completed);
    let mut lines: Vec<_> = done.map(|todo| todo.text.clone()).collect();
    lines.drain(..lines.len().saturating_sub(MAX_DONE_TODOS));
    lines.extend(job.replies());
    lines
}

fn commits(facts: &Facts) -> Vec<String> {
    let all: Vec<_> = facts.history.iter().flat_map(|turn| &turn.commits).collect();
    let omitted = all.len().saturating_sub(MAX_COMMITS);
    let line = |&Commit { hash, subject }: &&Commit| match hash {
        Some(hash) => format!("{hash} {}", excerpt(subject, 100)),
        None => excerpt(subject, 100),
    };
    let mut lines: Vec<_> = all[omitted..].iter().map(line).collect();
    if omitted > 0 {
        lines.insert(0, format!("({omitted} earlier ones are not listed)"));
    }
    lines
}
