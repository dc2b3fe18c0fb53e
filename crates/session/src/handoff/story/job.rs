//! The requests of a session, each with the go-aheads that followed it and with how it ended.

use std::collections::HashSet;

use runecho_privacy::excerpt;

use super::permissions::{mentions_permission, without_permissions};
use crate::PromptKind;
use crate::facts::{Facts, Turn};
use crate::handoff::{Handoff, key, section};
use crate::prose::{self, Words};

/// How many of the requests that led to most edits are named, beside the first and the last.
const MAX_WEIGHTY_REQUESTS: usize = 3;
const MAX_MAIN_REQUEST_BYTES: usize = 320;
const MAX_REQUEST_BYTES: usize = 150;
const MAX_QUESTION_BYTES: usize = 260;
const MAX_REPLY_BYTES: usize = 420;
const MAX_MAIN_REPLY_BYTES: usize = 220;
/// A prompt of fewer words leans on the one before it.
const MIN_STANDALONE_WORDS: usize = 9;
/// A prompt of no more words that led to no call is small talk, whatever its language.
const MAX_REMARK_WORDS: usize = 3;

const MAIN_LABEL: &str = "Main request";
const INHERITED_LABEL: &str = "Begun in an earlier session";
const OFFERS: &str =
    "want me to, do you want me to, would you like me to, should i, shall i, ready to";
const BEGGING: &str = "please send, please share, please paste, please provide, please tell";
const RESUMING: &str = "continue, resume, carry on, pick up, left off, keep going, handoff";
const ANNOUNCING: &str =
    "heres a summary, heres the summary, heres what, here is a summary, here is what, let me";
const MIN_STATEMENT_WORDS: usize = 5;
const CHEERS: &str = "perfect, great, excellent, done, good, all done";

/// All that the user asked for in a session, without the chores.
pub(super) struct Job<'a> {
    requests: Vec<Request<'a>>,
    history: &'a [Turn],
}

/// A prompt that asks for something, and the go-aheads after it.
pub(super) struct Request<'a> {
    turns: Vec<&'a Turn>,
    kind: PromptKind,
    /// The place of its first turn in the session.
    pub(super) position: usize,
    /// The request before it, if this one cannot be understood without that.
    leans_on: Option<&'a Turn>,
}

/// How the work on a request ended.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Outcome {
    Done,
    /// The agent replied, and changed nothing.
    Answered,
    CutOff,
    /// The agent proposed the plan with this title.
    Planned(String),
    /// The agent needs an answer to this question.
    Asked(String),
}

impl<'a> Job<'a> {
    pub(super) fn of(facts: &'a Facts) -> Self {
        let mut requests: Vec<Request<'a>> = Vec::new();
        let mut follows_chore = false;
        for (position, turn) in facts.history.iter().enumerate() {
            let is_only_permission =
                turn.writes == 0 && without_permissions(&turn.prompt).is_empty();
            let kind = if is_only_permission { PromptKind::Chore } else { turn.kind() };
            match (kind, requests.last_mut()) {
                (PromptKind::Chore, _) => follows_chore = true,
                (PromptKind::GoAhead, Some(_)) if follows_chore && turn.writes == 0 => {}
                (PromptKind::GoAhead, Some(request)) => request.turns.push(turn),
                (_, previous) => {
                    let is_short = Words::of(&turn.prompt).len() < MIN_STANDALONE_WORDS;
                    let is_needed = |it: &Request<'_>| {
                        let was_interrupted = it.outcome() == Outcome::CutOff && it.calls() > 0;
                        let was_discussed = it.writes() == 0 && !it.was_dropped();
                        !follows_chore && (was_interrupted || is_short && was_discussed)
                    };
                    let leans_on = previous.filter(|it| is_needed(it)).map(|it| it.turns[0]);
                    requests.push(Request { turns: vec![turn], kind, position, leans_on });
                    follows_chore = false;
                }
            }
        }
        Self { requests, history: &facts.history }
    }

    /// Returns the request that led to most edits or, if none did, to most calls.
    pub(super) fn main(&self) -> Option<&Request<'a>> {
        self.requests.iter().rev().max_by_key(|request| (request.writes(), request.calls()))
    }

    /// Returns the last request that was more than a question on the side.
    pub(super) fn current(&self) -> Option<&Request<'a>> {
        self.requests.iter().rfind(|request| !request.is_side_question()).or(self.requests.last())
    }

    /// Returns the request that the turn at `position` worked on.
    pub(super) fn request_at(&self, position: usize) -> Option<&Request<'a>> {
        let mut earlier = self.requests.iter().filter(|request| request.position <= position);
        earlier.rfind(|request| !request.is_side_question())
    }

    /// Returns the turns from the last request that changed something, or else from the current one.
    pub(super) fn latest_turns(&self) -> &'a [Turn] {
        let last_work = self.requests.iter().rfind(|request| request.writes() > 0);
        &self.history[last_work.or(self.current()).map_or(0, |request| request.position)..]
    }

    /// Returns the question with which the agent ended the session's last piece of work, if that is still open.
    pub(super) fn open_offer(&self) -> Option<String> {
        let current = self.current()?;
        let question = closing_questions(current.last_turn().reply()?).pop()?;
        let is_last =
            self.history.last().is_some_and(|turn| std::ptr::eq(turn, current.last_turn()));
        if current.outcome() == Outcome::Done
            && is_open_question(&question)
            && (is_last || goes_on(&question))
        {
            Some(excerpt(&question, MAX_REQUEST_BYTES))
        } else {
            None
        }
    }

    /// Returns whether the user only asked questions, and nothing was changed.
    pub(super) fn is_only_questions(&self) -> bool {
        let is_question = |request: &Request<'_>| {
            request.kind == PromptKind::Question
                || request.turns[0].prompt.trim_end().ends_with('?')
        };
        self.requests.iter().all(is_question)
            && self.history.iter().all(|turn| turn.writes == 0 && turn.commits.is_empty())
    }

    /// Returns whether the user asked for nothing but to go on.
    pub(super) fn is_only_going_on(&self) -> bool {
        self.requests.iter().all(|request| request.kind == PromptKind::GoAhead)
    }

    pub(super) fn has_finished_work(&self) -> bool {
        self.requests.iter().any(|request| request.outcome() == Outcome::Done)
    }

    pub(super) fn has_committed_since(&self, request: &Request<'_>) -> bool {
        let later = self.history.iter().skip(request.position + request.turns.len());
        later.flat_map(|turn| &turn.commits).next().is_some()
    }

    /// Returns whether this is more work on the job of the `earlier` handoff.
    pub(super) fn continues(&self, earlier: &Handoff, facts: &Facts) -> bool {
        let Some(first) = self.requests.first() else { return true };
        let words = Words::of(&first.turns[0].prompt);
        if first.kind == PromptKind::GoAhead || words.len() <= 30 && words.has(RESUMING) {
            return true;
        }
        let intent = Words::of(earlier.text(key::INTENT).unwrap_or_default());
        let job = Words::of(&earlier.generated_items(section::JOB).join(" "));
        let is_telling = |word: &&str| word.len() >= 5;
        let known: HashSet<_> = intent.iter().chain(job.iter()).filter(is_telling).collect();
        let asked: HashSet<_> = words.iter().filter(is_telling).take(12).collect();
        let shared = asked.intersection(&known).count();
        let shares_files = earlier.files_changed().any(|path| facts.files.contains_key(path));
        !earlier.is_finished()
            && (shares_files && shared >= 1 || shared >= 2 && shared * 2 >= asked.len())
    }

    /// Returns a line for the main request, and for the others that a reader needs, in their order.
    pub(super) fn lines(&self, has_steps_left: bool) -> Vec<String> {
        let (Some(main), Some(current)) = (self.main(), self.current()) else { return Vec::new() };
        let mut weighty: Vec<_> = self.requests.iter().filter(|it| it.writes() > 0).collect();
        weighty.sort_by_key(|request| std::cmp::Reverse(request.writes()));
        weighty.truncate(MAX_WEIGHTY_REQUESTS);
        weighty.extend(self.requests.iter().find(|request| !request.was_dropped()));
        weighty.extend([main, current]);
        weighty.sort_by_key(|request| request.position);
        weighty.dedup_by_key(|request| request.position);

        let line = |request: &&Request<'_>| {
            let is_main = request.position == main.position;
            let is_current = request.position == current.position;
            let is_open = is_current && !self.has_committed_since(request);
            let (label, max_bytes) = if is_main {
                (MAIN_LABEL, MAX_MAIN_REQUEST_BYTES)
            } else if request.position < main.position {
                ("Earlier request", MAX_REQUEST_BYTES)
            } else {
                ("Later request", MAX_REQUEST_BYTES)
            };
            let state = match request.outcome() {
                Outcome::Done if has_steps_left && (is_current || is_main) => "worked on",
                Outcome::Done => "done",
                Outcome::CutOff if is_open => "cut off",
                Outcome::CutOff => "worked on",
                Outcome::Planned(_) if is_current => "planned only",
                Outcome::Asked(_) if is_open => "waits for the user",
                _ => "answered",
            };
            format!("{label} ({state}): {}", request.words(max_bytes))
        };
        weighty.iter().map(line).collect()
    }

    /// Returns what the agent said of the main request and of the current one.
    pub(super) fn replies(&self) -> Vec<String> {
        let mut lines = Vec::new();
        let (Some(main), Some(current)) = (self.main(), self.current()) else { return lines };
        if main.position != current.position
            && let Some(reply) = main.last_turn().reply()
        {
            lines.push(format!("Reply to the main request: {}", gist(reply, MAX_MAIN_REPLY_BYTES)));
        }
        match (current.last_turn().reply(), current.last_turn().remarks.back()) {
            (Some(reply), _) => lines.push(format!("Last reply: {}", gist(reply, MAX_REPLY_BYTES))),
            (None, Some(remark)) => {
                lines.push(format!("Last remark, mid-work: {}", gist(remark, MAX_REQUEST_BYTES)));
            }
            (None, None) => {}
        }
        // A chore after it may have overtaken that reply, as a commit does "this is not committed".
        let later = self.history.iter().skip(current.position + current.turns.len());
        let chores = later.filter(|turn| turn.calls > 0 && turn.kind() != PromptKind::Question);
        if let Some(reply) = chores.filter_map(Turn::reply).next_back() {
            lines.push(format!("After that: {}", gist(reply, MAX_REQUEST_BYTES)));
        }
        lines.retain(|line| !line.ends_with(": "));
        lines
    }
}

impl Request<'_> {
    /// Returns the user's own words, on one line of about `max_bytes`.
    pub(super) fn words(&self, max_bytes: usize) -> String {
        let quote = |turn: &Turn, max_bytes| {
            let mut text = without_permissions(&turn.prompt);
            if text.is_empty() {
                "(leave for one risky step, which no longer holds)".clone_into(&mut text);
            }
            let unmarked = text.lines().map(|line| line.trim_start_matches('#'));
            excerpt(&unmarked.collect::<Vec<_>>().join(" "), max_bytes)
        };
        let own = quote(self.turns[0], max_bytes);
        match self.leans_on {
            Some(earlier) => format!("{own} (after: {})", quote(earlier, MAX_REQUEST_BYTES)),
            None => own,
        }
    }

    pub(super) fn outcome(&self) -> Outcome {
        let last = self.last_turn();
        if let Some(plan) = &last.waiting_plan {
            let title = prose::sentences(plan).into_iter().next().unwrap_or_default();
            return Outcome::Planned(excerpt(&title, MAX_REQUEST_BYTES));
        }
        let Some(reply) = last.reply() else {
            // Only the chore was cut off.
            let was_filing = last.has_tried_to_commit && self.writes() > 0;
            return if was_filing { Outcome::Done } else { Outcome::CutOff };
        };
        let questions = closing_questions(reply);
        let has_worked = self.writes() > 0 || self.turns.iter().any(|it| !it.commits.is_empty());
        // After work, a single question is an offer. Several are a choice that the work has run into.
        let needs_answer = if has_worked { questions.len() > 1 } else { !self.is_side_question() };
        if needs_answer && questions.iter().any(|question| is_open_question(question)) {
            Outcome::Asked(excerpt(&questions.join(" "), MAX_QUESTION_BYTES))
        } else if has_worked {
            Outcome::Done
        } else {
            Outcome::Answered
        }
    }

    /// Returns the turn that tells how the request ended. A bare "ok" that led to nothing does not.
    fn last_turn(&self) -> &Turn {
        let is_telling = |turn: &&&Turn| turn.calls > 0;
        match self.turns.iter().rfind(is_telling) {
            Some(turn) if self.writes() > 0 => turn,
            _ => self.turns[self.turns.len() - 1],
        }
    }

    /// Returns whether the user took it back before the agent did anything.
    fn was_dropped(&self) -> bool {
        self.turns.iter().all(|turn| turn.calls == 0 && turn.remarks.is_empty())
    }

    /// Returns whether it was a question or a remark in passing, which leaves the job where it was.
    fn is_side_question(&self) -> bool {
        let first = self.turns[0];
        let is_remark = self.calls() == 0
            && first.has_ended
            && Words::of(&first.prompt).len() <= MAX_REMARK_WORDS;
        (self.kind == PromptKind::Question || is_remark)
            && self.writes() == 0
            && self.last_turn().waiting_plan.is_none()
    }

    pub(super) fn writes(&self) -> usize {
        self.turns.iter().map(|turn| turn.writes).sum()
    }

    fn calls(&self) -> usize {
        self.turns.iter().map(|turn| turn.calls).sum()
    }
}

/// Returns the line that names the job of an earlier handoff, given that handoff's own `lines`.
pub(super) fn inherited_line(lines: &[String]) -> Option<String> {
    let labelled = |label| lines.iter().find(|line| line.starts_with(label));
    let (_, request) = labelled(INHERITED_LABEL).or(labelled(MAIN_LABEL))?.split_once(": ")?;
    Some(format!("{INHERITED_LABEL}: {request}"))
}

/// Returns the questions with which `reply` ends.
fn closing_questions(reply: &str) -> Vec<String> {
    let mut sentences = prose::sentences(reply);
    let last_statement =
        sentences.iter().rposition(|it| !it.ends_with('?') && !Words::of(it).starts_with(BEGGING));
    sentences.split_off(last_statement.map_or(0, |position| position + 1))
}

/// Returns whether `question` offers the next part of the same job.
pub(super) fn goes_on(question: &str) -> bool {
    Words::of(question).has("continue, proceed, move on, next task, next step, next one, go on, the rest, ready to implement, start implementing")
}

/// Returns whether `sentence` asks the user for more than leave to do a chore.
fn is_open_question(sentence: &str) -> bool {
    let offered = Words::of(sentence).after_any(OFFERS);
    !offered.starts_with("anything, is there anything, what next, whats next, what would you like")
        && PromptKind::of(&offered.joined()) != PromptKind::Chore
}

/// Returns the start of what `reply` states, without its headings and questions.
fn gist(reply: &str, max_bytes: usize) -> String {
    let mut sentences = prose::sentences(reply);
    sentences.retain(|sentence| !mentions_permission(sentence));
    let is_statement = |sentence: &String| {
        let words = Words::of(sentence).after_any(CHEERS);
        let is_heading = !sentence.ends_with(['.', '!']) && words.len() < MIN_STATEMENT_WORDS;
        !sentence.ends_with('?') && words.len() > 0 && !is_heading && !words.has(ANNOUNCING)
    };
    if sentences.iter().any(is_statement) {
        sentences.retain(is_statement);
    }
    let ended = |it: &String| {
        if it.ends_with(['.', '!', '?', ':']) { it.clone() } else { format!("{it};") }
    };
    let text = sentences.iter().map(ended).collect::<Vec<_>>().join(" ");
    excerpt(text.trim_end_matches(';'), max_bytes)
}
