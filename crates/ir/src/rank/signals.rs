//! The second pass: how each [`Signal`] is measured for the files on the shortlist.

use rustc_hash::{FxHashMap, FxHashSet};

use super::counts::Document;
use super::search::{Candidate, Search};
use super::{Clues, Signal, Signals, references};
use crate::{Content, Kind, Language, Role, Symbol};

/// The files that lead the first pass, and so lend weight to those near them.
const LEADERS: usize = 5;

/// The length of a usual function, by which their number is estimated in code that is not parsed.
const TERMS_PER_FUNCTION: f64 = 150.0;

/// The activity at which a file starts to stand out from those that lie still.
const USUAL_ACTIVITY: f64 = 0.1;

/// What a few rare phrases add up to. A file with less is not the best merely for lack of rivals.
const TELLING_PHRASES: f64 = 3.0;

/// Returns the signals of each of `candidates`, which are in the order of the first pass.
pub(super) fn measure(search: &Search<'_>, candidates: &[Candidate<'_>]) -> Vec<Signals> {
    let defined: Vec<_> = candidates.iter().map(|it| defined_terms(search, it)).collect();
    let mut definers = FxHashMap::<usize, f64>::default();
    for &term in defined.iter().flatten() {
        *definers.entry(term).or_default() += 1.0;
    }
    let phrase_rarity = |phrase: usize| {
        let holders = candidates.iter().filter(|it| it.reading.phrases[phrase]).count();
        (candidates.len() as f64 / holders.max(1) as f64).ln()
    };
    let phrase_rarities: Vec<_> = (0..search.clues.phrases.len()).map(phrase_rarity).collect();
    let leaders = &candidates[..candidates.len().min(LEADERS)];

    let of = |(candidate, defined): (&Candidate<'_>, &FxHashSet<usize>)| {
        let mut signals = of_unread(search, candidate.document, candidate.share);
        add_path(&mut signals, search, candidate);
        add_contents(&mut signals, search, candidate);
        add_surroundings(&mut signals, search, candidate.document, leaders);
        let defines = defined.iter().map(|&term| search.scorer.weights[term] / definers[&term]);
        signals.set(Signal::Defines, defines.sum::<f64>());
        let phrases = phrase_rarities.iter().zip(&candidate.reading.phrases).filter(|it| *it.1);
        signals.set(Signal::Phrases, phrases.map(|(rarity, _)| rarity).sum::<f64>());
        signals
    };
    let mut measured: Vec<_> = candidates.iter().zip(&defined).map(of).collect();

    for signal in [Signal::Coverage, Signal::Passage, Signal::Defines] {
        make_relative(&mut measured, signal, f64::MIN_POSITIVE);
    }
    make_relative(&mut measured, Signal::Phrases, TELLING_PHRASES);
    measured
}

/// Returns the signals that take no look into the file. Its first-pass score is `share` of the best.
pub(super) fn of_unread(search: &Search<'_>, document: &Document<'_>, share: f64) -> Signals {
    let Document { code, file, role, content, length, .. } = document;
    let (topics, focus) = (&search.clues.query.topics, search.focus);
    let mut signals = Signals::default();
    signals.set(Signal::Text, share);
    signals.set(Signal::UnwantedTest, *role == Role::Test && !topics.tests);
    match content {
        Content::Code => {
            signals.set(Signal::Functions, (f64::from(*length) / TERMS_PER_FUNCTION).ln_1p());
        }
        Content::Prose if topics.docs => signals.set(Signal::WantedProse, true),
        Content::Prose => signals.set(Signal::UnwantedProse, true),
        Content::Generated => signals.set(Signal::Generated, !topics.generated_files),
        Content::Data | Content::Binary => {}
    }
    if code.origin().is_some() {
        signals.set(Signal::Linked, true);
        return signals;
    }
    signals.set(Signal::Scope, focus.is_in_scope(&file.path));
    signals.set(Signal::Uncommitted, focus.is_uncommitted(&file.path));
    signals.set(Signal::HandedOver, focus.handed_over.contains(&file.path));
    if let Some(past) = focus.history.of(&file.path) {
        signals.set(Signal::Activity, (past.activity / USUAL_ACTIVITY).ln_1p());
        signals.set(Signal::SimilarCommits, past.likeness);
        signals.set(Signal::Branch, past.is_on_branch);
    }
    signals
}

fn add_path(signals: &mut Signals, search: &Search<'_>, candidate: &Candidate<'_>) {
    let (query, rarities) = (&search.clues.query, &search.scorer.rarities);
    let (file, reference) = (candidate.document.file, &candidate.reference);
    let (name, mut matched) = (file.module_name(), 0.0);
    let words = query.scan(name.as_bytes(), |_, _| matched += 1.0);
    signals.set(Signal::Name, matched / words.max(1) as f64);
    if let Some(term) = query.term_of(&name.replace(['-', '.'], "")) {
        signals.set(Signal::WholeName, rarities[term]);
    }

    let folder = file.folder().rsplit('/').next().unwrap_or_default();
    if folder == name {
        signals.set(Signal::NamedAfterFolder, signals.get(Signal::Name));
    }
    signals.set(Signal::Folder, query.term_of(folder).is_some_and(|it| query.is_in_title(it)));
    let mut folder_words = 0.0;
    query.scan(file.folder().as_bytes(), |term, _| {
        if query.is_in_title(term) {
            folder_words += rarities[term];
        }
    });
    signals.set(Signal::FolderWords, folder_words);
    let mut mentions = search.clues.mentions.iter();
    signals.set(Signal::NamedFolder, mentions.any(|it| references::names_folder_of(it, file)));

    signals.set(Signal::Path, reference.path);
    signals.set(Signal::FileName, reference.name);
    signals.set(Signal::Frame, reference.frame);
    signals.set(Signal::Planned, reference.plan);
    if reference.is_direct() {
        signals.set(Signal::Generated, false);
    }
}

fn add_contents(signals: &mut Signals, search: &Search<'_>, candidate: &Candidate<'_>) {
    let Candidate { document, quoted, reading, .. } = candidate;
    let scorer = &search.scorer;
    signals.set(Signal::Coverage, scorer.coverage(document));
    signals.set(Signal::Passage, reading.best_title_passage(scorer));
    signals.set(Signal::Message, quoted.message);
    signals.set(Signal::Label, quoted.label);
    let is_spelled_out = |it: &Symbol| search.clues.phrases.spell_out(&it.name, scorer.query);
    signals.set(Signal::SpelledOut, declarations(search, candidate).any(is_spelled_out));
    if candidate.symbols.is_some() && Language::of(document.file.path.as_ref()).is_some() {
        let functions = declarations(search, candidate).filter(|it| it.kind.is_callable());
        signals.set(Signal::Functions, (functions.count() as f64).ln_1p());
    }
}

fn add_surroundings(
    signals: &mut Signals,
    search: &Search<'_>,
    document: &Document<'_>,
    leaders: &[Candidate<'_>],
) {
    let (file, history) = (document.file, &search.focus.history);
    let others = leaders.iter().filter(|it| {
        std::ptr::eq(it.document.code, document.code) && it.document.file.path != file.path
    });
    let neighbours = others.clone().filter(|it| it.document.file.folder() == file.folder());
    signals.set(Signal::Neighbours, neighbours.map(|it| it.share).sum::<f64>());
    if document.code.origin().is_none() {
        let co_changes =
            others.map(|it| it.share * history.co_change(&it.document.file.path, &file.path));
        signals.set(Signal::CoChange, co_changes.fold(0.0, f64::max));
    }
}

/// Turns a `signal` that grows with the prompt into a share of the best, or of `least` if that is more.
fn make_relative(measured: &mut [Signals], signal: Signal, least: f64) {
    let written = measured.iter().filter(|it| it.get(Signal::Generated) == 0.0);
    let best = written.map(|it| it.get(signal)).fold(least, f64::max);
    for signals in measured {
        signals.set(signal, (signals.get(signal) / best).min(1.0));
    }
}

fn declarations<'a>(
    search: &Search<'_>,
    candidate: &'a Candidate<'_>,
) -> impl Iterator<Item = &'a Symbol> {
    let wants_tests = search.clues.query.topics.tests;
    candidate
        .symbols
        .iter()
        .flatten()
        .filter(move |it| it.kind != Kind::Import && (wants_tests || !it.test))
}

/// Returns the title's terms that the file defines: as a name, or as the words of one that is spelled out.
fn defined_terms(search: &Search<'_>, candidate: &Candidate<'_>) -> FxHashSet<usize> {
    let Clues { query, phrases, .. } = search.clues;
    let mut terms = FxHashSet::default();
    for Symbol { name, .. } in declarations(search, candidate) {
        terms.extend(query.term_of(name));
        if phrases.spell_out(name, query) {
            query.scan(name.as_bytes(), |term, _| _ = terms.insert(term));
        }
    }
    terms.retain(|&term| query.is_in_title(term));
    terms
}
