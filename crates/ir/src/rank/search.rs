//! From all files to a shortlist.

use anyhow::Result;
use runecho_exec::Deadline;

use super::bm25::{Bm25, Scorer, Statistics};
use super::counts::{self, Document};
use super::references::{self, Reference};
use super::signals::{self, Signals};
use super::{Focus, Query, quotes};
use crate::{Codebase, Parser, SourceFile, Symbol};

/// The number of files that get a closer look. With no index, each of them is parsed.
const SHORTLIST: usize = 30;

/// How many more may join them for being referred to, again for a quote, and again for the focus.
const EXTRAS: usize = 5;

/// How far down the first pass files are read in search of a quote.
const QUOTE_DEPTH: usize = 200;

/// A file that scores under this share of the best one matches by accident.
const RELEVANCE_FLOOR: f64 = 0.1;

/// A prompt's terms, counted in every file. The steps are public for the tuner.
pub struct Search<'a> {
    query: &'a Query,
    documents: Vec<Document<'a>>,
    statistics: Statistics,
}

pub struct Candidate<'a> {
    pub file: &'a SourceFile,
    pub signals: Signals,
    pub(super) code: &'a Codebase,
    pub(super) document: &'a Document<'a>,
    pub(super) symbols: Vec<Symbol>,
    pub(super) reference: Reference,
    /// The file's first-pass score, as a share of the best.
    pub(super) share: f64,
    /// One over the number of files that hold its rarest quote.
    pub(super) quoted: f64,
}

impl<'a> Search<'a> {
    pub fn new(code: &'a Codebase, query: &'a Query, deadline: Deadline) -> Self {
        let projects = code.with_linked(deadline.share(0.5));
        let documents: Vec<_> =
            projects.flat_map(|code| counts::documents(code, query, deadline)).collect();
        Self { query, statistics: Statistics::of(&documents, query), documents }
    }

    /// The files that have any of the terms, best first.
    pub fn first_pass(&self, bm25: &Bm25) -> impl Iterator<Item = &'a SourceFile> {
        let scorer = Scorer::new(bm25, self.query, &self.statistics);
        self.scored(&scorer).into_iter().map(|(at, _)| self.documents[at].file)
    }

    /// Returns the best files of the first pass, in its order. There are at least `limit`, if so many
    /// match.
    pub fn shortlist(
        &self,
        bm25: &Bm25,
        focus: &Focus,
        limit: usize,
        parser: &Parser<'_>,
        deadline: Deadline,
    ) -> Result<Vec<Candidate<'_>>> {
        let scorer = Scorer::new(bm25, self.query, &self.statistics);
        let ranked = self.scored(&scorer);
        let Some(&(_, best)) = ranked.first() else { return Ok(Vec::new()) };
        let document = |place: usize| &self.documents[ranked[place].0];
        let files: Vec<_> = (0..ranked.len()).map(|place| document(place).file).collect();
        let referred = references::resolve(self.query.mentions(), &files);
        let quoted =
            quotes::find(self.query.quotes(), &files[..files.len().min(QUOTE_DEPTH)], deadline);

        let relevant = ranked.partition_point(|&(_, score)| score >= best * RELEVANCE_FLOOR);
        let leading = relevant.min(limit.max(SHORTLIST));
        let is_in_focus = |&place: &usize| {
            document(place).code.origin().is_none() && focus.has(&files[place].path)
        };
        let mut places: Vec<_> = (0..leading)
            .chain(referred.keys().copied().filter(|&place| place >= leading).take(EXTRAS))
            .chain((leading..quoted.len()).filter(|&place| quoted[place] > 0.0).take(EXTRAS))
            .chain((leading..relevant).filter(is_in_focus).take(EXTRAS))
            .collect();
        places.sort_unstable();
        places.dedup();

        let listed: Vec<_> = places.iter().map(|&it| (document(it).code, files[it])).collect();
        let symbols = Codebase::symbols_in_time(&listed, parser, deadline)?;
        let candidate = |(place, symbols): (usize, Option<Vec<Symbol>>)| {
            let document @ &Document { code, file, .. } = document(place);
            Candidate {
                file,
                signals: Signals::default(),
                code,
                document,
                symbols: symbols.unwrap_or_default(),
                reference: referred.get(&place).cloned().unwrap_or_default(),
                share: (ranked[place].1 / best).max(RELEVANCE_FLOOR),
                quoted: quoted.get(place).copied().unwrap_or_default(),
            }
        };
        let mut candidates: Vec<_> = places.into_iter().zip(symbols).map(candidate).collect();
        signals::measure(&mut candidates, &scorer, focus);
        Ok(candidates)
    }

    fn scored(&self, scorer: &Scorer<'_>) -> Vec<(usize, f64)> {
        let scores = self.documents.iter().map(|document| scorer.score(document));
        let mut ranked: Vec<_> = scores.enumerate().filter(|&(_, score)| score > 0.0).collect();
        ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
        ranked
    }
}
