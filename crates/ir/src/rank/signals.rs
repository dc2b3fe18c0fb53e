//! The second pass: what speaks for a file on the shortlist, and how much.

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::bm25::Scorer;
use super::{Candidate, Focus};
use crate::{Kind, Role, Symbol};

/// The files that lead the first pass, and so lend weight to those near them.
const LEADERS: usize = 5;

/// A passage is two neighbouring blocks of this many lines.
const BLOCK_LINES: usize = 5;

/// A pasted log may be all one line.
const MAX_PASSAGE_TERMS: usize = 64;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Signal {
    /// The logarithm of its share of the best first-pass score.
    Text,
    /// The file's score for the prompt's first line alone.
    Title,
    /// How many of the terms it has, rather than how often.
    Coverage,
    /// How much of the first line one passage holds.
    Passage,
    /// The file defines names that the prompt uses, and few others do.
    Defines,
    /// The share of its name's words that are in the prompt.
    Name,
    /// The first line has its folder's name.
    Folder,
    /// The logarithm of how many functions it has: changes go where the logic is.
    Functions,
    /// Leaders are in its folder.
    Neighbours,
    /// The file is a test, and the prompt is not about tests.
    UnwantedTest,
    WantedTest,
    /// The prompt gives its path.
    Path,
    /// The file is in a stack trace, the nearer the top the better.
    Frame,
    /// The file holds a message that the prompt quotes.
    Quote,
    Scope,
    Uncommitted,
    Recent,
    /// The file tends to be committed together with a leader.
    CoChange,
    Linked,
}

impl Signal {
    /// The weights that `examples/tune_ranking.rs` finds.
    pub const TUNED: [(Self, f64); 10] = [
        (Self::Text, 1.97),
        (Self::Title, 1.51),
        (Self::Coverage, 0.78),
        (Self::Passage, 1.15),
        (Self::Defines, 1.06),
        (Self::Name, 0.89),
        (Self::Folder, 1.09),
        (Self::Functions, 0.38),
        (Self::Neighbours, 0.29),
        (Self::UnwantedTest, -1.5),
    ];

    /// Too rare in the tuning set, or absent from it. A weight of 0.7 doubles a file's odds.
    pub const JUDGED: [(Self, f64); 9] = [
        (Self::WantedTest, 1.0),
        (Self::Path, 4.0),
        (Self::Frame, 1.0),
        (Self::Quote, 1.4),
        (Self::Scope, 1.4),
        (Self::Uncommitted, 0.7),
        (Self::Recent, 0.3),
        (Self::CoChange, 0.5),
        (Self::Linked, -0.5),
    ];
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Signals([f64; Signal::TUNED.len() + Signal::JUDGED.len()]);

impl Signals {
    pub fn weighted(&self, weights: &[(Signal, f64)]) -> f64 {
        weights.iter().map(|&(signal, weight)| weight * self.get(signal)).sum()
    }

    pub fn get(&self, signal: Signal) -> f64 {
        self.0[signal as usize]
    }

    pub(super) fn score(&self) -> f64 {
        self.weighted(&Signal::TUNED) + self.weighted(&Signal::JUDGED)
    }

    fn set(&mut self, signal: Signal, value: impl Into<f64>) {
        self.0[signal as usize] = value.into();
    }
}

/// `candidates` are in the order of the first pass.
pub(super) fn measure(candidates: &mut [Candidate<'_>], scorer: &Scorer<'_>, focus: &Focus) {
    let defined: Vec<_> = candidates.iter().map(|it| defined_terms(it, scorer)).collect();
    let mut definers = FxHashMap::<usize, f64>::default();
    for &term in defined.iter().flatten() {
        *definers.entry(term).or_default() += 1.0;
    }
    let leaders = &candidates[..candidates.len().min(LEADERS)];
    let of = |(candidate, defined): (&Candidate<'_>, &FxHashSet<usize>)| {
        let mut signals = own_signals(candidate, scorer);
        let defines = defined.iter().map(|&term| scorer.weights[term] / definers[&term]);
        signals.set(Signal::Defines, defines.sum::<f64>());
        add_surroundings(&mut signals, candidate, leaders, focus);
        signals
    };
    let mut measured: Vec<_> = candidates.par_iter().zip(&defined).map(of).collect();

    // These grow with the prompt, so each counts as a share of the best.
    for signal in [Signal::Title, Signal::Coverage, Signal::Passage, Signal::Defines] {
        let best = measured.iter().map(|it| it.get(signal)).fold(f64::MIN_POSITIVE, f64::max);
        for signals in &mut measured {
            signals.set(signal, signals.get(signal) / best);
        }
    }
    for (candidate, signals) in candidates.iter_mut().zip(measured) {
        candidate.signals = signals;
    }
}

fn own_signals(candidate: &Candidate<'_>, scorer: &Scorer<'_>) -> Signals {
    let (query, file) = (scorer.query, candidate.file);
    let folder = file.folder().rsplit('/').next().unwrap_or_default();
    let is_test = candidate.document.role == Role::Test;
    let functions = declarations(candidate, scorer).filter(|symbol| symbol.kind.is_callable());
    let mut matched = 0.0;
    let words = query.scan(file.module_name().as_bytes(), |_, _| matched += 1.0);

    let mut signals = Signals::default();
    signals.set(Signal::Text, candidate.share.ln());
    signals.set(Signal::Title, scorer.title_score(candidate.document));
    signals.set(Signal::Coverage, scorer.coverage(candidate.document));
    signals.set(Signal::Passage, best_passage(candidate, scorer));
    signals.set(Signal::Name, matched / words.max(1) as f64);
    signals.set(Signal::Folder, query.term_of(folder).is_some_and(|it| query.is_in_title(it)));
    signals.set(Signal::Functions, (functions.count() as f64).ln_1p());
    signals.set(Signal::UnwantedTest, is_test && !query.is_about_tests());
    signals.set(Signal::WantedTest, is_test && query.is_about_tests());
    signals.set(Signal::Path, candidate.reference.path);
    signals.set(Signal::Frame, candidate.reference.frame);
    signals.set(Signal::Quote, candidate.quoted);
    signals
}

fn add_surroundings(
    signals: &mut Signals,
    candidate: &Candidate<'_>,
    leaders: &[Candidate<'_>],
    focus: &Focus,
) {
    let path = &candidate.file.path;
    let others =
        leaders.iter().filter(|it| std::ptr::eq(it.code, candidate.code) && it.file.path != *path);
    let neighbours = others.clone().filter(|it| it.file.folder() == candidate.file.folder());
    signals.set(Signal::Neighbours, neighbours.map(|it| it.share).sum::<f64>());
    if candidate.code.origin().is_some() {
        return signals.set(Signal::Linked, true);
    }
    let co_changes = others.map(|it| it.share * focus.co_change(&it.file.path, path));
    signals.set(Signal::CoChange, co_changes.fold(0.0, f64::max));
    signals.set(Signal::Scope, focus.is_in_scope(path));
    signals.set(Signal::Uncommitted, focus.is_uncommitted(path));
    signals.set(Signal::Recent, focus.recency(path));
}

fn declarations<'a>(
    candidate: &'a Candidate<'_>,
    scorer: &Scorer<'_>,
) -> impl Iterator<Item = &'a Symbol> {
    let wants_tests = scorer.query.is_about_tests();
    candidate.symbols.iter().filter(move |it| it.kind != Kind::Import && (wants_tests || !it.test))
}

fn defined_terms(candidate: &Candidate<'_>, scorer: &Scorer<'_>) -> FxHashSet<usize> {
    declarations(candidate, scorer).filter_map(|it| scorer.query.term_of(&it.name)).collect()
}

fn best_passage(candidate: &Candidate<'_>, scorer: &Scorer<'_>) -> f64 {
    let Ok(contents) = candidate.file.read() else { return 0.0 };
    let text = contents.text();
    let mut block_ends =
        memchr::memchr_iter(b'\n', &text).skip(BLOCK_LINES - 1).step_by(BLOCK_LINES).peekable();
    // The block in which each term was last seen, counted from 2 so that 0 is never near.
    let (mut block, mut last_seen) = (2, vec![0; scorer.query.title_len().min(MAX_PASSAGE_TERMS)]);
    let mut best = 0.0;
    scorer.query.scan(&text, |term, at| {
        if term >= last_seen.len() {
            return;
        }
        while block_ends.next_if(|&end| end < at).is_some() {
            block += 1;
        }
        if std::mem::replace(&mut last_seen[term], block) != block {
            let near =
                last_seen.iter().zip(&scorer.weights).filter(|(seen, _)| **seen + 1 >= block);
            best = near.map(|(_, weight)| weight).sum::<f64>().max(best);
        }
    });
    best
}
