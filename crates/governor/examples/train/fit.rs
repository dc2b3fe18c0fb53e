//! Fits a multinomial logistic regression by stochastic gradient descent.

use runecho_governor::classifier::Route;
use runecho_governor::classifier::training::{
    BUCKETS, Feature, Scores, features_of, probabilities,
};

use crate::corpus::Sample;
use crate::random::Random;

const EPOCHS: usize = 8;
const FIRST_STEP: f32 = 1.5;
/// One feature in this many is hidden at each step, so that no answer hangs on a single word.
const DROPOUT: usize = 2;

/// One row of weights for each bucket.
pub(crate) fn fit(samples: &[Sample]) -> Vec<Scores> {
    let mut examples: Vec<(Vec<Feature>, Route)> =
        samples.iter().map(|sample| (features_of(&sample.prompt), sample.route)).collect();
    let mut rows = vec![Scores::default(); BUCKETS];
    let mut random = Random::default();
    for epoch in 0..EPOCHS {
        random.shuffle(&mut examples);
        let step = FIRST_STEP * (EPOCHS - epoch) as f32 / EPOCHS as f32;
        for (features, route) in &examples {
            descend(&mut rows, &thinned(features, &mut random), *route, step);
        }
    }
    rows
}

/// The features that stay are scaled up, so that scores are as large as they will be in use.
fn thinned(features: &[Feature], random: &mut Random) -> Vec<Feature> {
    let gain = DROPOUT as f32 / (DROPOUT - 1) as f32;
    let kept = features.iter().filter(|_| !random.one_in(DROPOUT));
    kept.map(|&feature| Feature { value: feature.value * gain, ..feature }).collect()
}

fn descend(rows: &mut [Scores], features: &[Feature], route: Route, step: f32) {
    let mut scores = Scores::default();
    for feature in features {
        for (score, weight) in scores.iter_mut().zip(rows[feature.bucket]) {
            *score += weight * feature.value;
        }
    }
    let mut errors = probabilities(scores);
    errors[route as usize] -= 1.0;
    for feature in features {
        for (weight, error) in rows[feature.bucket].iter_mut().zip(errors) {
            *weight -= step * error * feature.value;
        }
    }
}
