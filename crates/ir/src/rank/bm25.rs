//! The first pass: BM25F over a file's contents, path and name.

use super::Query;
use super::counts::{Counts, Document};
use crate::Role;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Bm25 {
    /// k1. Code repeats its names far more than prose does, so counts saturate slowly.
    pub saturation: f64,
    /// b.
    pub length_normalisation: f64,
    /// One occurrence in a field is worth this many in the contents.
    pub path_weight: f64,
    pub name_weight: f64,
    /// Added, past saturation, for a term that is in the path at all.
    pub path_bonus: f64,
    /// The first line is usually the request, and the rest its evidence.
    pub title_weight: f64,
    pub test_prior: f64,
    pub side_prior: f64,
}

impl Bm25 {
    pub const TUNED: Self = Self {
        saturation: 4.0,
        length_normalisation: 0.5,
        path_weight: 6.0,
        name_weight: 4.0,
        path_bonus: 1.5,
        title_weight: 6.0,
        test_prior: 0.4,
        side_prior: 0.6,
    };
}

/// What is known of a query's terms across all files.
pub(super) struct Statistics {
    rarities: Vec<f64>,
    average_length: f64,
}

impl Statistics {
    pub(super) fn of(documents: &[Document<'_>], query: &Query) -> Self {
        let total = documents.len() as f64;
        let mut holders = vec![0.0; query.len()];
        for counts in documents.iter().flat_map(|document| &document.matches) {
            holders[counts.term] += 1.0;
        }
        let rarity = |holders: f64| ((total - holders + 0.5) / (holders + 0.5)).ln_1p();
        let total_length: usize = documents.iter().map(|document| document.length).sum();
        Self {
            rarities: holders.into_iter().map(rarity).collect(),
            average_length: total_length.max(1) as f64 / total,
        }
    }
}

pub(super) struct Scorer<'a> {
    pub(super) query: &'a Query,
    /// Each term's weight in the prompt times its rarity in the project.
    pub(super) weights: Vec<f64>,
    bm25: Bm25,
    average_length: f64,
}

impl<'a> Scorer<'a> {
    pub(super) fn new(bm25: &Bm25, query: &'a Query, statistics: &Statistics) -> Self {
        let weight = |term| query.emphasis(term, bm25.title_weight) * statistics.rarities[term];
        Self {
            query,
            weights: (0..query.len()).map(weight).collect(),
            bm25: *bm25,
            average_length: statistics.average_length,
        }
    }

    pub(super) fn score(&self, document: &Document<'_>) -> f64 {
        let prior = match document.role {
            Role::Test if !self.query.is_about_tests() => self.bm25.test_prior,
            Role::Side => self.bm25.side_prior,
            Role::Product | Role::Test => 1.0,
        };
        prior * self.sum(document, self.bm25.saturation, |_| true)
    }

    pub(super) fn title_score(&self, document: &Document<'_>) -> f64 {
        self.sum(document, self.bm25.saturation, |term| self.query.is_in_title(term))
    }

    /// Scores `document` with the textbook's quick saturation, so that it matters how many of the terms the
    /// file has.
    pub(super) fn coverage(&self, document: &Document<'_>) -> f64 {
        self.sum(document, 1.2, |_| true)
    }

    fn sum(&self, document: &Document<'_>, saturation: f64, wants: impl Fn(usize) -> bool) -> f64 {
        let Bm25 { length_normalisation, path_weight, name_weight, path_bonus, .. } = self.bm25;
        let relative_length = document.length as f64 / self.average_length;
        let dilution = 1.0 - length_normalisation + length_normalisation * relative_length;
        let term_score = |counts: &Counts| {
            let frequency = f64::from(counts.contents) / dilution
                + path_weight * f64::from(counts.path)
                + name_weight * f64::from(counts.name);
            let bonus = if counts.path > 0 { path_bonus } else { 0.0 };
            let saturated = frequency * (saturation + 1.0) / (frequency + saturation);
            self.weights[counts.term] * (saturated + bonus)
        };
        document.matches.iter().filter(|counts| wants(counts.term)).map(term_score).sum()
    }
}
