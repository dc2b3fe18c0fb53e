//! The model-labelled prompts: one to a line, with `\n` for a line break.

use runecho_governor::classifier::Route;
use runecho_governor::classifier::training::features_of;
use serde::Deserialize;

use crate::templates;

#[derive(Clone, Deserialize)]
pub(crate) struct Sample {
    pub(crate) prompt: String,
    pub(crate) route: Route,
}

pub(crate) fn training() -> Vec<Sample> {
    let files = [
        (Route::Haiku, include_str!("../../data/haiku.txt")),
        (Route::Sonnet, include_str!("../../data/sonnet.txt")),
        (Route::Opus, include_str!("../../data/opus.txt")),
        (Route::Pipeline, include_str!("../../data/pipeline.txt")),
    ];
    let requests = files
        .into_iter()
        .flat_map(|(route, file)| file.lines().map(move |line| sample(route, line)));
    requests.chain(conversation()).collect()
}

/// Returns prompts of the kinds that come in the middle of a session: follow-ups, doubts and pasted feedback.
fn conversation() -> Vec<Sample> {
    labelled(include_str!("../../data/conversation.txt"))
}

/// For measuring only: nothing may be trained or tuned on these.
pub(crate) fn held_out() -> Vec<Sample> {
    labelled(include_str!("../../data/held-out.txt"))
}

/// Reads a file in which each line opens with its route.
fn labelled(file: &str) -> Vec<Sample> {
    let parse = |line: &str| {
        let (route, prompt) = line.split_once(' ')?;
        Some(sample(Route::named(route)?, prompt))
    };
    file.lines().map(|line| parse(line).expect("a route and a prompt")).collect()
}

pub(crate) fn development() -> serde_json::Result<Vec<Sample>> {
    include_str!("../../../../tests/fixtures/prompts.jsonl")
        .lines()
        .map(serde_json::from_str)
        .collect()
}

/// Changes when a prompt, a template, a label or the feature extraction does.
pub(crate) fn fingerprint(samples: &[Sample]) -> u64 {
    let mut state = 0_u64;
    for sample in samples.iter().chain(&templates::samples()) {
        for feature in features_of(&sample.prompt) {
            for number in
                [sample.route as u64, feature.bucket as u64, feature.value.to_bits().into()]
            {
                state = (state ^ number).wrapping_mul(0x0100_0000_01b3).rotate_left(7);
            }
        }
    }
    state
}

fn sample(route: Route, line: &str) -> Sample {
    Sample { prompt: line.replace("\\n", "\n"), route }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use runecho_governor::classifier::training::Weights;

    use super::*;

    #[test]
    fn the_weights_match_the_features_and_the_prompts() {
        assert_eq!(
            Weights::EMBEDDED.fingerprint(),
            Some(fingerprint(&training())),
            "run `cargo run --release -p runecho-governor --example train`"
        );
    }

    #[test]
    fn no_prompt_is_both_trained_on_and_measured() {
        let mut seen = HashSet::new();
        for sample in [training(), held_out(), development().unwrap()].concat() {
            let letters: String =
                sample.prompt.to_lowercase().chars().filter(|c| c.is_alphanumeric()).collect();
            assert!(seen.insert(letters), "{:?} appears twice", sample.prompt);
        }
    }
}
