//! A close reading of one file: which of its lines hold the prompt's terms, and how near each other.

use std::ops::RangeInclusive;

use rustc_hash::FxHashSet;

use super::bm25::Scorer;
use super::phrases::{Pairing, Phrases};
use crate::{Kind, SourceFile, Symbol};

/// The number of lines in a passage.
const PASSAGE_LINES: usize = 8;

const MAX_SPANS: usize = 3;

/// A passage is shown if it scores this share of the file's best.
const SPAN_FLOOR: f64 = 0.6;

/// A span grows to the declaration around it, unless that is longer than this.
const MAX_DECLARATION_LINES: usize = 80;

/// Lines of a file, counted from 1.
pub type Span = RangeInclusive<usize>;

#[derive(Debug, Default)]
pub(super) struct Reading {
    /// The query's terms in the file, in order.
    hits: Vec<Hit>,
    /// Whether the file has each of the prompt's phrases.
    pub(super) phrases: Vec<bool>,
    line_count: usize,
}

#[derive(Debug, Clone, Copy)]
struct Hit {
    line: usize,
    term: usize,
    ends_phrase: bool,
}

/// The hits from one of them to the end of its passage.
struct Passage {
    lines: Span,
    score: f64,
}

impl Reading {
    pub(super) fn of(file: &SourceFile, scorer: &Scorer<'_>, phrases: &Phrases) -> Self {
        let mut reading = Self { phrases: vec![false; phrases.len()], ..Self::default() };
        let Ok(contents) = file.read() else { return reading };
        let text = contents.text();
        let mut line_ends = memchr::memchr_iter(b'\n', &text).peekable();
        let (mut line, mut pairing) = (1, Pairing::default());
        scorer.query.scan(&text, |term, place| {
            while line_ends.next_if(|&end| end < place.start).is_some() {
                line += 1;
            }
            let phrase = pairing.advance(term, &place).and_then(|pair| phrases.number_of(pair));
            if let Some(phrase) = phrase {
                reading.phrases[phrase] = true;
            }
            reading.hits.push(Hit { line, term, ends_phrase: phrase.is_some() });
        });
        reading.line_count = line + line_ends.count() - usize::from(text.ends_with(b"\n"));
        reading
    }

    /// Returns how much of the prompt's title the file's best passage holds.
    pub(super) fn best_title_passage(&self, scorer: &Scorer<'_>) -> f64 {
        let in_title = self.hits.iter().filter(|hit| scorer.query.is_in_title(hit.term));
        let hits: Vec<_> = in_title.map(|&hit| Hit { ends_phrase: false, ..hit }).collect();
        passages(&hits, scorer).iter().map(|passage| passage.score).fold(0.0, f64::max)
    }

    /// Returns the lines that are worth reading first, in order: those that the prompt `points_at`, and
    /// then the best passages.
    pub(super) fn spans(
        &self,
        points_at: &[Span],
        symbols: &[Symbol],
        scorer: &Scorer<'_>,
    ) -> Vec<Span> {
        let imports = symbols.iter().filter(|symbol| symbol.kind == Kind::Import);
        let imported: FxHashSet<_> = imports.flat_map(|it| it.line..=it.end_line).collect();
        let hits: Vec<_> =
            self.hits.iter().copied().filter(|it| !imported.contains(&it.line)).collect();
        let mut passages = passages(&hits, scorer);
        passages.sort_by(|a, b| b.score.total_cmp(&a.score));
        let floor = passages.first().map_or(0.0, |best| best.score * SPAN_FLOOR);
        let matched = passages.iter().take_while(|it| it.score >= floor).map(|it| &it.lines);
        // A trace may be of another version of the file.
        let pointed = points_at.iter().filter(|span| *span.start() <= self.line_count);

        let mut spans: Vec<Span> = Vec::new();
        for lines in pointed.chain(matched) {
            if spans.len() == MAX_SPANS {
                break;
            }
            if !spans.iter().any(|it| it.start() <= lines.end() && lines.start() <= it.end()) {
                let lines = *lines.start()..=self.line_count.min(*lines.end());
                spans.push(with_declaration(lines, symbols));
            }
        }
        spans.sort_by_key(|span| *span.start());
        spans.dedup_by(|next, span| {
            let touches = *next.start() <= span.end() + 1;
            if touches {
                *span = *span.start()..=*span.end().max(next.end());
            }
            touches
        });
        spans
    }
}

/// Returns the passage that ends at each line with a hit. Each term counts once, and once more for
/// ending a phrase.
fn passages(hits: &[Hit], scorer: &Scorer<'_>) -> Vec<Passage> {
    let mut counts = vec![[0_u32; 2]; scorer.query.len()];
    let kinds = |hit: &Hit| 0..=usize::from(hit.ends_phrase);
    let (mut first, mut score, mut found) = (0, 0.0, Vec::new());
    for on_line in hits.chunk_by(|a, b| a.line == b.line) {
        let line = on_line[0].line;
        for hit in on_line {
            for kind in kinds(hit) {
                counts[hit.term][kind] += 1;
                score += scorer.weights[hit.term] * f64::from(counts[hit.term][kind] == 1);
            }
        }
        while hits[first].line + PASSAGE_LINES <= line {
            let hit = &hits[first];
            for kind in kinds(hit) {
                counts[hit.term][kind] -= 1;
                score -= scorer.weights[hit.term] * f64::from(counts[hit.term][kind] == 0);
            }
            first += 1;
        }
        found.push(Passage { lines: hits[first].line..=line, score });
    }
    found
}

/// Returns `lines` together with the innermost declaration around the last of them, if that is short.
fn with_declaration(lines: Span, symbols: &[Symbol]) -> Span {
    let around = symbols.iter().filter(|it| (it.line..=it.end_line).contains(lines.end()));
    match around.min_by_key(|it| it.end_line - it.line) {
        Some(it) if it.end_line - it.line < MAX_DECLARATION_LINES => {
            it.line.min(*lines.start())..=it.end_line
        }
        _ => lines,
    }
}
