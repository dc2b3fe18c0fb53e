//! The linear model, and its file.
//!
//! The file is a fingerprint of the training features (8 bytes), a scale (4 bytes), and then a signed byte
//! for each bucket and route. Only differences between routes matter, so sonnet's weight is zero and is
//! not stored. There is no bias: words that were never seen speak for no route.

use crate::classifier::Route;
use crate::classifier::features::Feature;

/// A number for each route, in the order of `Route::ALL`.
pub type Scores = [f32; Route::ALL.len()];

const STORED_ROUTES: [Route; 3] = [Route::Haiku, Route::Opus, Route::Pipeline];

#[derive(Clone, Copy)]
pub struct Weights<'a>(pub &'a [u8]);

impl Weights<'_> {
    pub const EMBEDDED: Weights<'static> = Weights(include_bytes!("../../data/weights.bin"));

    /// The file for a model that has one row for each bucket.
    pub fn encode(rows: &[Scores], fingerprint: u64) -> Vec<u8> {
        let differences = || {
            rows.iter().flat_map(|row| {
                STORED_ROUTES.map(|route| row[route as usize] - row[Route::Sonnet as usize])
            })
        };
        let scale = differences().map(f32::abs).fold(f32::EPSILON, f32::max) / f32::from(i8::MAX);
        #[expect(
            clippy::cast_possible_truncation,
            reason = "the scale makes the largest weight fit"
        )]
        let quantised =
            differences().map(|weight| ((weight / scale).round() as i8).cast_unsigned());
        fingerprint.to_le_bytes().into_iter().chain(scale.to_le_bytes()).chain(quantised).collect()
    }

    pub fn fingerprint(self) -> Option<u64> {
        self.0.first_chunk().copied().map(u64::from_le_bytes)
    }

    pub(crate) fn score(self, features: &[Feature]) -> Scores {
        let mut scores = Scores::default();
        let Some((scale, table)) =
            self.0.get(size_of::<u64>()..).and_then(<[u8]>::split_first_chunk)
        else {
            return scores;
        };
        let (rows, _) = table.as_chunks::<{ STORED_ROUTES.len() }>();
        for feature in features {
            for (route, weight) in
                STORED_ROUTES.into_iter().zip(rows.get(feature.bucket).into_iter().flatten())
            {
                scores[route as usize] += feature.value * f32::from(weight.cast_signed());
            }
        }
        scores.map(|score| score * f32::from_le_bytes(*scale))
    }
}

/// The softmax of `scores`.
pub fn probabilities(scores: Scores) -> Scores {
    let highest = scores.into_iter().fold(f32::MIN, f32::max);
    let odds = scores.map(|score| (score - highest).exp());
    let total: f32 = odds.iter().sum();
    odds.map(|odds| odds / total)
}
