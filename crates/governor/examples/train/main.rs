//! Trains the classifier on the model-labelled prompts in `data/`, rewrites `data/weights.bin`, and prints
//! how the model and a keyword baseline do on prompts that they were not trained on.
//!
//! The same prompts give the same weights. `--mistakes` also lists what cross-validation got wrong.

#![expect(clippy::print_stdout, reason = "the figures are this tool's output")]

mod augment;
mod corpus;
mod figures;
mod fit;
mod keywords;
mod random;
mod templates;

use runecho_governor::classifier::training::{Weights, classify_with};
use runecho_governor::classifier::{Caution, Route};

use crate::corpus::Sample;
use crate::figures::Figures;

const FOLDS: usize = 5;
const VARIANTS: usize = 7;

fn main() -> anyhow::Result<()> {
    let samples = corpus::training();
    let weights = train(&samples);
    fs_err::write(concat!(env!("CARGO_MANIFEST_DIR"), "/data/weights.bin"), &weights)?;

    let answers = cross_validate(&samples);
    if std::env::args().any(|argument| argument == "--mistakes") {
        for (sample, answer) in
            samples.iter().zip(&answers).filter(|(sample, answer)| sample.route != **answer)
        {
            println!("{} as {answer}: {:?}", sample.route, sample.prompt);
        }
    }
    report("cross-validated", &samples, &answers);
    for (title, samples) in
        [("development", corpus::development()?), ("held out", corpus::held_out())]
    {
        let answers: Vec<Route> = samples.iter().map(|sample| answer(&weights, sample)).collect();
        report(title, &samples, &answers);
    }
    Ok(())
}

fn train(samples: &[Sample]) -> Vec<u8> {
    let examples = examples_from(samples);
    Weights::encode(&fit::fit(&examples), corpus::fingerprint(samples))
}

fn examples_from(samples: &[Sample]) -> Vec<Sample> {
    [
        samples.to_vec(),
        augment::variants(samples, VARIANTS),
        augment::variants(&templates::samples(), 1),
    ]
    .concat()
}

/// Each sample's route according to a model that saw neither it nor a variant of it.
fn cross_validate(samples: &[Sample]) -> Vec<Route> {
    let without = |fold: usize| -> Vec<Sample> {
        samples
            .iter()
            .enumerate()
            .filter(|(at, _)| at % FOLDS != fold)
            .map(|(_, sample)| sample.clone())
            .collect()
    };
    let models: Vec<Vec<u8>> = (0..FOLDS).map(|fold| train(&without(fold))).collect();
    samples.iter().enumerate().map(|(at, sample)| answer(&models[at % FOLDS], sample)).collect()
}

fn answer(weights: &[u8], sample: &Sample) -> Route {
    classify_with(Weights(weights), &sample.prompt, &Caution::default()).route
}

fn report(title: &str, samples: &[Sample], answers: &[Route]) {
    let labels = || samples.iter().map(|sample| sample.route);
    let by_keyword = samples.iter().map(|sample| keywords::route_of(&sample.prompt));
    println!("{title}, {} prompts", samples.len());
    println!("  model     {}", Figures::of(labels().zip(answers.iter().copied())));
    println!("  keywords  {}", Figures::of(labels().zip(by_keyword)));
}
