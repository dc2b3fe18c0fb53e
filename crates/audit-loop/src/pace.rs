//! Whether a run that has not declared goes on: stalls, oscillation, time, projection and budget.

use jiff::Timestamp;
use runecho_provenance::Ending;
use serde::{Deserialize, Serialize};

use crate::Ceilings;
use crate::grammar::{Kind, Status, Verdict};

const EXTENSION: u32 = 2;
/// An audit, the evaluator and the declaration.
pub(crate) const CLOSING_ITERATIONS: u32 = 3;
const MAX_EXCUSED: u32 = 3;
const MIN_SAMPLES: usize = 4;
const MAX_SAMPLES: usize = 6;

/// What a run remembers of its earlier iterations.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Pace {
    /// The iterations that the user gave.
    pub(crate) granted: u32,
    pub(crate) is_extended: bool,
    /// The budget is spent, and the agent is only recording a refusal.
    pub(crate) is_last_word: bool,
    pub(crate) iteration_began: Timestamp,
    marks: Marks,
    pub(crate) strikes: u32,
    excused: u32,
    /// The product at the launch and after each task iteration; the last three.
    products: Vec<String>,
    swings: u32,
    overruns: u32,
    lost_commits: u32,
    unswept_samples: Vec<usize>,
}

/// Fingerprints of the things whose change is progress.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Marks {
    /// A fingerprint of the product, if the project is in git.
    pub(crate) product: Option<String>,
    pub(crate) tasks: u64,
    pub(crate) rows: u64,
}

/// How things stand at the end of an iteration.
#[derive(Debug, Clone, Default)]
#[expect(clippy::struct_excessive_bools, reason = "they are independent facts")]
pub(crate) struct Turn {
    pub(crate) iteration: u32,
    pub(crate) now: Timestamp,
    pub(crate) elapsed_seconds: u64,
    pub(crate) ceilings: Ceilings,
    pub(crate) is_hunt: bool,
    pub(crate) entry: Option<(Kind, Status)>,
    pub(crate) verdict: Option<Verdict>,
    pub(crate) marks: Marks,
    pub(crate) has_open_high: bool,
    pub(crate) has_open_medium: bool,
    /// A High or a Medium.
    pub(crate) has_blocked: bool,
    pub(crate) has_new_task: bool,
    pub(crate) unswept: usize,
    pub(crate) has_clean_audit: bool,
    pub(crate) has_evaluation_left: bool,
    pub(crate) was_refused: bool,
    pub(crate) lost_commit: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Next {
    /// The run goes on, with these notes for the agent.
    Iterate(Vec<&'static str>),
    LastWord,
    End(Ending, String),
}

type Stop = (Ending, String);

impl Pace {
    pub(crate) fn new(granted: u32, now: Timestamp, marks: Marks) -> Self {
        let products = Vec::from_iter(marks.product.clone());
        Self { granted, iteration_began: now, marks, products, ..Self::default() }
    }

    pub(crate) fn budget(&self) -> u32 {
        self.granted + if self.is_extended { EXTENSION } else { 0 }
    }

    /// Whether git took the last checkpoint.
    pub(crate) fn has_committed(&self) -> bool {
        self.lost_commits == 0
    }

    /// Why the run is over even if it has declared.
    pub(crate) fn forfeit(&self, turn: &Turn) -> Option<Stop> {
        let why = if self.is_last_word {
            "the declaration was refused with no budget left"
        } else if self.is_extended && turn.is(&Kind::Audit) {
            "the extension is for closing, and an audit was run in it"
        } else if self.is_extended && turn.has_new_task && turn.verdict.is_none() {
            "the extension is for closing, and a task was filed in it that is not the evaluator's"
        } else {
            return None;
        };
        Some((Ending::Budget, why.to_owned()))
    }

    pub(crate) fn advance(&mut self, turn: &Turn) -> Next {
        let mut notes = Vec::new();
        let stops = [
            self.time(turn, &mut notes),
            self.dead_end(turn),
            self.stall(turn, &mut notes),
            self.oscillation(turn, &mut notes),
        ];
        if let Some((ending, why)) = stops.into_iter().flatten().next() {
            return Next::End(ending, why);
        }
        if turn.iteration < self.budget() {
            return self.projection(turn).map_or(Next::Iterate(notes), |it| Next::End(it.0, it.1));
        }
        if !self.is_extended && turn.is_ready_to_close() {
            self.is_extended = true;
            notes.push(
                "The budget has grown by 2, once, for the evaluator and the declaration. An audit, \
                 or a new task that the evaluator did not file, ends the run.",
            );
            Next::Iterate(notes)
        } else if turn.was_refused {
            self.is_last_word = true;
            Next::LastWord
        } else if turn.has_evaluation_left {
            Next::End(Ending::Budget, "its iterations are used up".to_owned())
        } else {
            Next::End(Ending::Blocked, "its iterations and its evaluations are used up".to_owned())
        }
    }

    fn time(&mut self, turn: &Turn, notes: &mut Vec<&str>) -> Option<Stop> {
        let began = std::mem::replace(&mut self.iteration_began, turn.now);
        let taken = u64::try_from(turn.now.duration_since(began).as_secs()).unwrap_or_default();
        let is_over = turn.ceilings.iteration_seconds.is_some_and(|limit| taken > limit);
        self.overruns = if is_over { self.overruns + 1 } else { 0 };
        if is_over {
            notes.push("That iteration ran over its time limit. A second in a row ends the run.");
        }
        let why = if turn.ceilings.total_seconds.is_some_and(|limit| turn.elapsed_seconds >= limit)
        {
            "its total time is used up"
        } else if self.overruns >= 2 {
            "two iterations in a row ran over their time limit"
        } else {
            return None;
        };
        Some((Ending::Time, why.to_owned()))
    }

    /// The run can no longer close, and has nothing left to work on.
    fn dead_end(&mut self, turn: &Turn) -> Option<Stop> {
        self.lost_commits = if turn.lost_commit { self.lost_commits + 1 } else { 0 };
        let is_idle = !turn.has_open_high && !turn.has_open_medium;
        let why = if turn.verdict == Some(Verdict::Unavailable) {
            "the host cannot start the evaluator, and that gate is never waived"
        } else if self.lost_commits >= 2 {
            "git refused two checkpoints in a row; the work is in the work tree"
        } else if is_idle && !turn.has_evaluation_left {
            "its evaluations are used up"
        } else if is_idle && turn.has_blocked && turn.entry == Some((Kind::Wrapup, Status::Blocked))
        {
            "only blocked tasks stand in the way"
        } else {
            return None;
        };
        Some((Ending::Blocked, why.to_owned()))
    }

    fn stall(&mut self, turn: &Turn, notes: &mut Vec<&str>) -> Option<Stop> {
        let has_moved = std::mem::replace(&mut self.marks, turn.marks.clone()) != turn.marks;
        let is_excused = matches!(
            turn.entry,
            Some(
                (Kind::Audit | Kind::Evaluator | Kind::Ratchet | Kind::Wrapup, _)
                    | (_, Status::Blocked)
            )
        );
        self.excused = if is_excused { self.excused + 1 } else { 0 };
        if (1..=MAX_EXCUSED).contains(&self.excused) {
            return None;
        }
        self.strikes = if has_moved { 0 } else { self.strikes + 1 };
        if !has_moved {
            notes.push("That iteration changed no product file, task or inventory row. A second like it ends the run.");
        }
        (self.strikes >= 2)
            .then(|| (Ending::Stall, "two iterations in a row made no progress".to_owned()))
    }

    fn oscillation(&mut self, turn: &Turn, notes: &mut Vec<&str>) -> Option<Stop> {
        let (Some((Kind::Task(_), _)), Some(product)) = (&turn.entry, &turn.marks.product) else {
            return None;
        };
        let has_swung = self.products.last() != Some(product) && self.products.contains(product);
        push_bounded(&mut self.products, product.clone(), 3);
        self.swings = if has_swung { self.swings + 1 } else { 0 };
        if has_swung {
            notes.push(
            "The product is back where it was a few tasks ago. Find the cause that those tasks share; \
             a second swing ends the run.",
        );
        }
        (self.swings >= 2)
            .then(|| (Ending::Stall, "the product swings between the same states".to_owned()))
    }

    fn projection(&mut self, turn: &Turn) -> Option<Stop> {
        if turn.is_hunt || turn.unswept == 0 {
            self.unswept_samples.clear();
            return None;
        }
        if turn.has_open_high || turn.is(&Kind::Audit) {
            return None;
        }
        push_bounded(&mut self.unswept_samples, turn.unswept, MAX_SAMPLES);
        let samples = Some(&self.unswept_samples).filter(|it| it.len() >= MIN_SAMPLES)?;
        let swept: usize = samples.windows(2).map(|pair| pair[0].saturating_sub(pair[1])).sum();
        if swept == 0 {
            let why = format!("no inventory row was swept in {} iterations", samples.len() - 1);
            return Some((Ending::Stall, why));
        }
        let needed = (turn.unswept * (samples.len() - 1)).div_ceil(swept);
        let reserved = if turn.has_open_medium { 0 } else { CLOSING_ITERATIONS };
        let room = (self.budget() - turn.iteration).saturating_sub(reserved) as usize;
        (needed > room).then(|| {
            let why =
                format!("at this pace the sweep needs {needed} more iterations, and has {room}");
            (Ending::Budget, why)
        })
    }
}

impl Turn {
    fn is(&self, kind: &Kind) -> bool {
        self.entry.as_ref().is_some_and(|(own, _)| own == kind)
    }

    pub(crate) fn has_work(&self) -> bool {
        self.has_open_high || self.has_open_medium || self.has_blocked || self.unswept > 0
    }

    fn is_ready_to_close(&self) -> bool {
        !self.is_hunt && !self.has_work() && self.has_clean_audit && self.has_evaluation_left
    }
}

fn push_bounded<T>(items: &mut Vec<T>, item: T, kept: usize) {
    items.push(item);
    items.drain(..items.len().saturating_sub(kept));
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Plays one iteration for each word until the run ends, and describes the last answer.
    ///
    /// A word is the entry's type, then `=PRODUCT` if that changes and `/N` for the unswept rows.
    fn play(granted: u32, words: &str, adjust: impl Fn(&mut Turn)) -> String {
        let marks = Marks { product: Some("start".to_owned()), ..Marks::default() };
        let mut pace = Pace::new(granted, Timestamp::UNIX_EPOCH, marks.clone());
        let mut turn = Turn { marks, has_evaluation_left: true, ..Turn::default() };
        let mut said = String::new();
        for word in words.split(' ') {
            let (word, unswept) = word.split_once('/').unwrap_or((word, "0"));
            let (word, product) = word.split_once('=').unwrap_or((word, ""));
            turn.iteration += 1;
            turn.elapsed_seconds += 60;
            turn.now += jiff::SignedDuration::from_mins(1);
            turn.unswept = unswept.parse().unwrap();
            turn.marks.rows = turn.unswept as u64;
            turn.marks.product =
                Some(product.to_owned()).filter(|it| !it.is_empty()).or(turn.marks.product);
            turn.entry = match word {
                "audit" => Some((Kind::Audit, Status::Audit)),
                "sweep" => Some((Kind::Sweep, Status::Done)),
                "wrapup" => Some((Kind::Wrapup, Status::Blocked)),
                "blocked" => Some((Kind::Task("H1".to_owned()), Status::Blocked)),
                "task" => Some((Kind::Task("H1".to_owned()), Status::Done)),
                _ => None,
            };
            adjust(&mut turn);
            let forfeit = pace.forfeit(&turn).map(|(ending, why)| Next::End(ending, why));
            said = match forfeit.unwrap_or_else(|| pace.advance(&turn)) {
                Next::End(ending, why) => return format!("{ending} at {}: {why}", turn.iteration),
                Next::Iterate(notes) => format!("goes on. {}", notes.join(" ")),
                Next::LastWord => "last word".to_owned(),
            };
        }
        said
    }

    #[track_caller]
    fn check_with(granted: u32, words: &str, adjust: impl Fn(&mut Turn), expected: &str) {
        let said = play(granted, words, adjust);
        assert!(said.starts_with(expected), "{words}: {said}");
    }

    #[track_caller]
    fn check(words: &str, expected: &str) {
        check_with(20, words, |_| (), expected);
    }

    #[test]
    fn a_second_flat_iteration_ends_the_run() {
        check("task", "goes on. That iteration changed no");
        check("task silent", "stall at 2");
        check("task task=a task", "goes on. That iteration changed no");
        check("sweep/3 sweep/2 sweep/1", "goes on. ");
    }

    #[test]
    fn three_excused_iterations_neither_strike_nor_clear() {
        check("task audit=a blocked audit task", "stall at 5");
        check("audit audit audit audit audit", "stall at 5");
        check("audit audit audit task=a audit audit audit task", "goes on. That");
    }

    #[test]
    fn a_product_that_swings_back_twice_ends_the_run() {
        check("task=a task=start", "goes on. The product is back");
        check("task=a task=b task=a audit task=b", "stall at 5: the product swings");
        check("task=a task=b task=c task=a task=b", "stall at 5");
        check("task=a task=b task=c task=d task=a task=b task=e", "goes on. ");
        check("task=a task=start task=b task=start", "goes on. The product is back");
    }

    #[test]
    fn time_ceilings_end_the_run() {
        let work = "task=a task=b task=c";
        check_with(9, work, |it| it.ceilings.total_seconds = Some(180), "time at 3");
        check_with(9, work, |it| it.ceilings.iteration_seconds = Some(59), "time at 2");
        check_with(9, work, |it| it.ceilings.iteration_seconds = Some(60), "goes on");
    }

    #[test]
    fn a_sweep_that_cannot_finish_ends_early() {
        let sweep = "sweep/9 sweep/8 sweep/7 sweep/6";
        check_with(
            12,
            sweep,
            |_| (),
            "budget at 4: at this pace the sweep needs 6 more iterations, and has 5",
        );
        check_with(13, sweep, |_| (), "goes on");
        check_with(10, sweep, |it| it.has_open_medium = true, "goes on");
        check_with(6, sweep, |it| it.has_open_high = true, "goes on");
        check_with(6, sweep, |it| it.is_hunt = true, "goes on");
        check("audit/2 task=a/2 task=b/2 task=c/2 task=d/2", "stall at 5: no inventory row");
        check("task=a task=b task=c task=d/1", "goes on");
    }

    #[test]
    fn a_run_that_is_ready_to_close_is_extended_once() {
        let ready = |turn: &mut Turn| turn.has_clean_audit = true;
        check_with(1, "audit", |_| (), "budget at 1");
        check_with(1, "audit", ready, "goes on. The budget has grown");
        check_with(1, "audit/1", ready, "budget at 1");
        check_with(1, "audit task=a task=b task=c", ready, "budget at 3");
        check_with(1, "audit audit", ready, "budget at 2: the extension is for closing");
        check_with(1, "audit", |it| (it.has_clean_audit, it.is_hunt) = (true, true), "budget at 1");
        for (verdict, expected) in [(None, "budget at 2"), (Some(Verdict::Reject), "goes on")] {
            let files = |it: &mut Turn| {
                (it.has_clean_audit, it.has_new_task, it.verdict) = (true, true, verdict);
            };
            check_with(1, "audit task=a", files, expected);
        }
    }

    #[test]
    fn a_refusal_with_no_budget_left_gets_one_last_turn() {
        check_with(1, "audit", |it| it.was_refused = true, "last word");
        check_with(1, "audit audit", |it| it.was_refused = true, "budget at 2: the declaration");
    }

    #[test]
    fn a_run_that_cannot_close_ends_blocked() {
        check_with(9, "task=a", |it| it.verdict = Some(Verdict::Unavailable), "blocked at 1");
        check_with(9, "task=a task=b", |it| it.lost_commit = true, "blocked at 2");
        check_with(9, "blocked wrapup", |it| it.has_blocked = true, "blocked at 2");
        let rejected =
            |it: &mut Turn| (it.has_evaluation_left, it.has_open_high) = (false, it.iteration < 3);
        check_with(9, "task=a task=b task=c", rejected, "blocked at 3");
        check_with(2, "task=a task=b", rejected, "blocked at 2");
    }
}
