//! Everything in a prompt that points at files.

use std::ops::Range;

use super::mentions::{self, Mention};
use super::phrases::Phrases;
use super::plan::Plan;
use super::quotes::Quotes;
use super::{Query, Subject, plan, query, subject};

/// How much of a plan is read for its words. All of it is read for its paths.
const MAX_PLAN_BYTES: usize = 4000;

#[derive(Debug)]
pub struct Clues {
    pub subject: Subject,
    pub(super) query: Query,
    pub(super) phrases: Phrases,
    pub(super) quotes: Quotes,
    pub(super) mentions: Vec<Mention>,
    /// The prompt, without its links.
    pub(super) prompt: String,
    branch: String,
    /// The places among the query's terms of those that only the branch's name has.
    pub(super) branch_terms: Range<usize>,
}

impl Clues {
    /// Returns the clues in `prompt`. The name of the `branch` adds to them, but is none by itself.
    pub fn of(prompt: &str, branch: Option<&str>) -> Self {
        let prompt = subject::without_references(query::start_of(prompt)).trim_start().to_owned();
        // What comes before a slash is a person or a kind of change.
        let branch = branch.and_then(|name| name.rsplit('/').next()).unwrap_or_default();
        Self::gather(Subject::of(&prompt), prompt, branch.to_owned(), "")
    }

    /// Returns the clues in a `question` that was put to the search itself, and so is about code whatever
    /// its words.
    pub fn of_question(question: &str) -> Self {
        Self { subject: Subject::Code, ..Self::of(question, None) }
    }

    /// Returns whether any file can come of these clues. "Follow the plan" has no subject, but may lead to one.
    pub fn may_lead_to_files(&self) -> bool {
        self.subject != Subject::Nothing || plan::is_spoken_of(&self.prompt)
    }

    /// Returns these clues together with those in the `plan` that the prompt points at.
    pub(super) fn with_plan(&self, plan: &Plan) -> Self {
        let path = plan.inferred_path.as_deref().map(|path| format!("\n@{path}"));
        let prompt = self.prompt.clone() + &path.unwrap_or_default();
        Self::gather(Subject::Code, prompt, self.branch.clone(), &plan.text)
    }

    fn gather(subject: Subject, prompt: String, branch: String, plan: &str) -> Self {
        let opening = &plan[..plan.floor_char_boundary(MAX_PLAN_BYTES)];
        let query = Query::weighed(&[&prompt, opening, &branch].join("\n"));
        let mut branch_terms = query.len()..query.len();
        if !branch.is_empty() {
            branch_terms.start = Query::new(&[&prompt, opening].join("\n")).len();
        }
        let mut mentions = mentions::all_in(&prompt);
        mentions.extend(mentions::all_in(plan).into_iter().map(Mention::planned));
        let (phrases, quotes) = (Phrases::of(&prompt, &query), Quotes::of(&prompt));
        Self { subject, query, phrases, quotes, mentions, prompt, branch, branch_terms }
    }
}
