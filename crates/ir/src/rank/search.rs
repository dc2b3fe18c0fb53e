//! From all files to a shortlist.

use anyhow::Result;
use rayon::prelude::*;
use runecho_exec::Deadline;

use super::bm25::Scorer;
use super::counts::Document;
use super::passages::Reading;
use super::quotes::Quoted;
use super::references::{self, Reference};
use super::{Clues, Focus, Match, Signals, Subject, signals, symbols};
use crate::{Codebase, Content, Parser, Symbol};

/// The number of files that get a closer look.
const SHORTLIST: usize = 30;

/// The number of those whose symbols count too. With no index, each of them is parsed.
const PARSED: usize = 20;

/// How many more may join them for being referred to, and again for a quote.
const EXTRAS: usize = 10;

/// A file that scores under this share of the best one matches by accident.
pub(super) const RELEVANCE_FLOOR: f64 = 0.1;

/// A prompt's terms, counted in every file.
pub(super) struct Search<'a> {
    pub(super) clues: &'a Clues,
    pub(super) focus: &'a Focus,
    pub(super) documents: &'a [Document<'a>],
    pub(super) scorer: Scorer<'a>,
}

pub(super) struct Candidate<'a> {
    pub(super) document: &'a Document<'a>,
    /// The file's first-pass score, as a share of the best.
    pub(super) share: f64,
    pub(super) reference: Reference,
    pub(super) quoted: Quoted,
    /// The file's symbols, if they were looked up in time.
    pub(super) symbols: Option<Vec<Symbol>>,
    pub(super) reading: Reading,
}

impl<'a> Search<'a> {
    /// Returns the files that get a closer look with their signals, best first. There are at least `limit`, if so
    /// many match.
    pub(super) fn shortlist(
        &self,
        limit: usize,
        parser: &Parser<'_>,
        deadline: Deadline,
    ) -> Result<Vec<(Candidate<'a>, Signals)>> {
        let mut candidates = self.choose(limit.max(SHORTLIST), deadline);
        candidates.par_iter_mut().for_each(|candidate| {
            candidate.reading =
                Reading::of(candidate.document.file, &self.scorer, &self.clues.phrases);
        });
        let so_far = signals::measure(self, &candidates);
        let mut leading: Vec<_> = candidates.iter_mut().zip(so_far).collect();
        leading.sort_by(|a, b| b.1.score().total_cmp(&a.1.score()));
        leading.truncate(limit.max(PARSED));
        let files: Vec<_> =
            leading.iter().map(|(it, _)| (it.document.code, it.document.file)).collect();
        let symbols = Codebase::symbols_in_time(&files, parser, deadline)?;
        for ((candidate, _), symbols) in leading.into_iter().zip(symbols) {
            candidate.symbols = symbols;
        }
        let signals = signals::measure(self, &candidates);
        let mut shortlist: Vec<_> = candidates.into_iter().zip(signals).collect();
        shortlist.sort_by(|a, b| b.1.score().total_cmp(&a.1.score()));
        Ok(shortlist)
    }

    pub(super) fn show(&self, candidate: Candidate<'_>) -> Match {
        let Candidate { document, reference, quoted, symbols, reading, .. } = candidate;
        let (symbols, mut pointed) = (symbols.unwrap_or_default(), reference.lines);
        pointed.extend(quoted.line.map(|line| line..=line));
        Match {
            path: document.code.qualified(&document.file.path),
            origin: document.code.origin().cloned(),
            spans: reading.spans(&pointed, &symbols, &self.scorer),
            symbols: symbols::main_symbols(symbols, &self.clues.query, &pointed),
        }
    }

    /// Returns the `count` most promising files and the extras, in the order of the first pass.
    fn choose(&self, count: usize, deadline: Deadline) -> Vec<Candidate<'a>> {
        let documents = self.documents;
        let shares = self.shares();
        let by_share = |a: &usize, b: &usize| shares[*b].total_cmp(&shares[*a]).then(a.cmp(b));
        let mut matching: Vec<_> = (0..documents.len()).filter(|&at| shares[at] > 0.0).collect();
        matching.sort_unstable_by(by_share);

        let all_files: Vec<_> = documents.iter().map(|document| document.file).collect();
        let mut referred = references::resolve(&self.clues.mentions, &all_files);
        let ranked: Vec<_> = matching.iter().map(|&at| &documents[at]).collect();
        let quoted = self.clues.quotes.find(&ranked, &self.clues.query, deadline);
        let quoted: Vec<_> = quoted.into_iter().map(|(place, it)| (matching[place], it)).collect();

        let mut chosen = self.promising(&shares, count);
        let mut named: Vec<_> =
            referred.keys().copied().filter(|at| !chosen.contains(at)).collect();
        named.sort_by(|a, b| {
            referred[b].is_direct().cmp(&referred[a].is_direct()).then(by_share(a, b))
        });
        chosen.extend(named.into_iter().take(EXTRAS));
        let holders = quoted.iter().map(|(at, _)| *at).filter(|at| !chosen.contains(at));
        chosen.extend(holders.take(EXTRAS).collect::<Vec<_>>());
        chosen.sort_unstable_by(by_share);

        let candidate = |at: usize| Candidate {
            document: &documents[at],
            share: shares[at],
            reference: referred.remove(&at).unwrap_or_default(),
            quoted: quoted.iter().find(|it| it.0 == at).map(|it| it.1).unwrap_or_default(),
            symbols: None,
            reading: Reading::default(),
        };
        chosen.into_iter().map(candidate).collect()
    }

    /// Returns each file's first-pass score, as a share of the best that a person wrote.
    fn shares(&self) -> Vec<f64> {
        let scores: Vec<_> = self.documents.iter().map(|it| self.scorer.score(it)).collect();
        let is_written = |(_, it): &(&f64, &Document<'_>)| it.content != Content::Generated;
        let written = scores.iter().zip(self.documents).filter(is_written);
        let best = written.map(|(score, _)| *score).fold(f64::MIN_POSITIVE, f64::max);
        scores.into_iter().map(|score| (score / best).min(1.0)).collect()
    }

    /// Returns the `count` files that are best by what can be told without reading them.
    fn promising(&self, shares: &[f64], count: usize) -> Vec<usize> {
        let is_eligible = |&at: &usize| {
            let Document { code, file, .. } = &self.documents[at];
            if self.clues.subject == Subject::WorkAtHand {
                code.origin().is_none() && self.focus.is_at_hand(&file.path)
            } else {
                shares[at] >= RELEVANCE_FLOOR
            }
        };
        let promise =
            |at: usize| (at, signals::of_unread(self, &self.documents[at], shares[at]).promise());
        let mut ranked: Vec<_> = (0..shares.len()).filter(is_eligible).map(promise).collect();
        ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
        ranked.into_iter().take(count).map(|(at, _)| at).collect()
    }
}
