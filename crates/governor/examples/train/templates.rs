//! Fills the sentence frames of `data/templates.txt`.
//!
//! A language is a block of `key: one | another` lines. A key that names a route lists frames, and any other
//! key lists the fillers for the slot `{key}`.

use std::collections::BTreeMap;

use runecho_governor::classifier::Route;

use crate::corpus::Sample;
use crate::random::Random;

const FILLINGS: usize = 8;

pub(crate) fn samples() -> Vec<Sample> {
    let mut random = Random::default();
    let mut samples = Vec::new();
    for language in include_str!("../../data/templates.txt").split("\n[").skip(1) {
        let mut lists: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
        for (key, list) in language.lines().filter_map(|line| line.split_once(": ")) {
            lists.entry(key).or_default().extend(list.split(" | "));
        }
        for route in Route::ALL {
            for frame in &lists[route.name()] {
                samples.extend(
                    (0..FILLINGS)
                        .map(|_| Sample { prompt: fill(frame, &lists, &mut random), route }),
                );
            }
        }
    }
    samples
}

fn fill(frame: &str, lists: &BTreeMap<&str, Vec<&str>>, random: &mut Random) -> String {
    let pieces = frame.split(['{', '}']).enumerate();
    pieces.map(|(at, piece)| if at % 2 == 1 { random.pick(&lists[piece]) } else { piece }).collect()
}
