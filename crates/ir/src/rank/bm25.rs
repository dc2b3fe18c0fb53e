//! The first pass: BM25F over a file's contents, path and name.

use super::Query;
use super::counts::{Counts, Document};
use crate::{Content, Role};

/// k1. Code repeats its names far more than prose does, so counts saturate slowly.
const SATURATION: f64 = 4.0;
const TEXTBOOK_SATURATION: f64 = 1.2;
/// b.
const LENGTH_NORMALISATION: f64 = 0.5;

/// One occurrence in a field is worth this many in the contents.
const PATH_WEIGHT: f64 = 6.0;
const NAME_WEIGHT: f64 = 4.0;
/// What is added, past saturation, for a term that is in the path at all.
const PATH_BONUS: f64 = 1.5;

/// The share of its score that a file keeps if it is a test, lies aside, or was generated.
const TEST_PRIOR: f64 = 0.4;
const SIDE_PRIOR: f64 = 0.6;
const GENERATED_PRIOR: f64 = 0.05;

pub(super) struct Scorer<'a> {
    pub(super) query: &'a Query,
    /// How rare each term is in the project, from 0 to about 1.
    pub(super) rarities: Vec<f64>,
    /// Each term's emphasis in the prompt times its rarity.
    pub(super) weights: Vec<f64>,
    average_length: f64,
}

impl<'a> Scorer<'a> {
    pub(super) fn new(query: &'a Query, documents: &[Document<'_>]) -> Self {
        let total = documents.len() as f64;
        let mut holders = vec![0.0; query.len()];
        for counts in documents.iter().flat_map(|document| &document.matches) {
            holders[counts.term] += 1.0;
        }
        let rarity = |holders: f64| ((total - holders + 0.5) / (holders + 0.5)).ln_1p();
        let rarities: Vec<_> = holders.into_iter().map(|it| rarity(it) / rarity(0.0)).collect();
        let total_length: f64 = documents.iter().map(|it| f64::from(it.length)).sum();
        Self {
            query,
            weights: (0..query.len()).map(|term| query.emphasis(term) * rarities[term]).collect(),
            rarities,
            average_length: total_length.max(1.0) / total,
        }
    }

    pub(super) fn score(&self, document: &Document<'_>) -> f64 {
        let prior = match (document.content, document.role) {
            (Content::Generated, _) if !self.query.topics.generated_files => GENERATED_PRIOR,
            (_, Role::Test) if !self.query.topics.tests => TEST_PRIOR,
            (Content::Prose, _) if self.query.topics.docs => 1.0,
            (Content::Prose | Content::Generated, _) | (_, Role::Side) => SIDE_PRIOR,
            _ => 1.0,
        };
        prior * self.sum(document, SATURATION)
    }

    /// Scores `document` with the textbook's quick saturation, so that it matters how many of the terms the
    /// file has.
    pub(super) fn coverage(&self, document: &Document<'_>) -> f64 {
        self.sum(document, TEXTBOOK_SATURATION)
    }

    fn sum(&self, document: &Document<'_>, saturation: f64) -> f64 {
        let relative_length = f64::from(document.length) / self.average_length;
        let dilution = 1.0 - LENGTH_NORMALISATION + LENGTH_NORMALISATION * relative_length;
        let term_score = |counts: &Counts| {
            let frequency = f64::from(counts.contents) / dilution
                + PATH_WEIGHT * f64::from(counts.path)
                + NAME_WEIGHT * f64::from(counts.name);
            let bonus = if counts.path > 0 { PATH_BONUS } else { 0.0 };
            let saturated = frequency * (saturation + 1.0) / (frequency + saturation);
            self.weights[counts.term] * (saturated + bonus)
        };
        document.matches.iter().map(term_score).sum()
    }
}
