//! Ranks files for a prompt by BM25F over their folder, name and contents.
//!
//! It reads text and needs no index, so a project's very first prompt is ranked as well as any.

mod query;
mod symbols;
mod terms;

use rayon::prelude::*;
use runecho_exec::Deadline;

pub use self::query::Query;
pub use self::symbols::main_symbols;
use crate::{Role, SourceFile};

/// Code repeats its names far more than prose does, so counts saturate slowly.
const SATURATION: f64 = 8.0;
const LENGTH_NORMALISATION: f64 = 0.5;

/// One occurrence in a field is worth this many in the contents.
const PATH_WEIGHT: f64 = 6.0;
const NAME_WEIGHT: f64 = 4.0;

/// Added, past saturation, for a term that is in the path at all.
const PATH_BONUS: f64 = 1.5;

const TEST_PRIOR: f64 = 0.4;
const SIDE_PRIOR: f64 = 0.6;

/// A file that scores under this share of the best one matches by accident.
const RELEVANCE_FLOOR: f64 = 0.1;

/// How often each of the query's terms occurs in one file.
struct Document {
    /// In terms, matching or not.
    length: usize,
    matches: Vec<(usize, Counts)>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Counts {
    contents: u32,
    path: u32,
    name: u32,
}

/// Up to `limit` files that bear on `query`, best first.
///
/// Files that the deadline leaves no time to read are judged by their paths.
pub fn best<'a>(
    files: &'a [SourceFile],
    query: &Query,
    limit: usize,
    deadline: Deadline,
) -> Vec<&'a SourceFile> {
    if query.is_empty() {
        return Vec::new();
    }
    let documents: Vec<_> =
        files.par_iter().filter_map(|file| Some((file, read(file, query, deadline)?))).collect();
    let weights = term_weights(query, documents.iter().map(|(_, document)| document));
    let total_length: usize = documents.iter().map(|(_, document)| document.length).sum();
    let average_length = total_length.max(1) as f64 / documents.len() as f64;

    let mut scored: Vec<_> = documents
        .iter()
        .filter(|(_, document)| !document.matches.is_empty())
        .map(|(file, document)| {
            (prior(file, query) * score(document, &weights, average_length), *file)
        })
        .collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    let floor = scored.first().map_or(0.0, |(score, _)| score * RELEVANCE_FLOOR);
    scored
        .into_iter()
        .take(limit)
        .filter(|(score, _)| *score >= floor)
        .map(|(_, file)| file)
        .collect()
}

fn read(file: &SourceFile, query: &Query, deadline: Deadline) -> Option<Document> {
    let mut counts = vec![Counts::default(); query.len()];
    let mut length = 0;
    if !deadline.has_passed() {
        length = query.scan(&file.read().ok()?.text(), |term| counts[term].contents += 1);
    }
    let path = file.path.rsplit_once('.').map_or(&*file.path, |(path, _extension)| path);
    let name = path.rsplit('/').next().unwrap_or(path);
    query.scan(path.as_bytes(), |term| counts[term].path += 1);
    query.scan(name.as_bytes(), |term| counts[term].name += 1);
    let matches = counts.into_iter().enumerate().filter(|(_, counts)| *counts != Counts::default());
    Some(Document { length, matches: matches.collect() })
}

/// Each term's weight in the prompt times its rarity in the project.
fn term_weights<'a>(
    query: &Query,
    documents: impl ExactSizeIterator<Item = &'a Document>,
) -> Vec<f64> {
    let total = documents.len() as f64;
    let mut holders = vec![0.0; query.len()];
    for (term, _) in documents.flat_map(|document| &document.matches) {
        holders[*term] += 1.0;
    }
    let rarity = |holders: f64| ((total - holders + 0.5) / (holders + 0.5)).ln_1p();
    query.weights().zip(holders).map(|(weight, holders)| weight * rarity(holders)).collect()
}

fn score(document: &Document, weights: &[f64], average_length: f64) -> f64 {
    let relative_length = document.length as f64 / average_length;
    let dilution = 1.0 - LENGTH_NORMALISATION + LENGTH_NORMALISATION * relative_length;
    let term_score = |&(term, counts): &(usize, Counts)| {
        let frequency = f64::from(counts.contents) / dilution
            + PATH_WEIGHT * f64::from(counts.path)
            + NAME_WEIGHT * f64::from(counts.name);
        let bonus = if counts.path > 0 { PATH_BONUS } else { 0.0 };
        weights[term] * (frequency * (SATURATION + 1.0) / (frequency + SATURATION) + bonus)
    };
    document.matches.iter().map(term_score).sum()
}

fn prior(file: &SourceFile, query: &Query) -> f64 {
    match Role::of(&file.path) {
        Role::Test if !query.is_about_tests() => TEST_PRIOR,
        Role::Side => SIDE_PRIOR,
        Role::Product | Role::Test => 1.0,
    }
}
