//! The same edits of the seeds in every run.

use proptest::collection::vec;
use proptest::prelude::any;
use proptest::sample::Index;
use proptest::strategy::Strategy;
use proptest::test_runner::{Config, RngSeed, TestRunner};

const CASES: u32 = 500;
const MAX_EDITS: usize = 8;
const MAX_REMOVED_CHARS: usize = 4;

pub(crate) fn run(seeds: &[&str], words: &[&str], check: &dyn Fn(&str)) {
    seeds.iter().copied().for_each(check);
    let lines: Vec<_> = seeds.iter().flat_map(|seed| seed.split_inclusive('\n')).collect();
    let edit = (any::<Index>(), 0..MAX_REMOVED_CHARS, any::<bool>(), any::<Index>());
    let texts = (any::<Index>(), vec(edit, 1..MAX_EDITS)).prop_map(|(seed, edits)| {
        let mut text: Vec<_> = seed.get(seeds).chars().collect();
        for (place, removed, is_word, piece) in edits {
            let start = place.index(text.len() + 1);
            let piece = piece.get(if is_word { words } else { &lines });
            text.splice(start..text.len().min(start + removed), piece.chars());
        }
        String::from_iter(text)
    });
    let config = Config {
        cases: CASES,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    };
    let checked = TestRunner::new(config).run(&texts, |text| {
        check(&text);
        Ok(())
    });
    checked.unwrap_or_else(|failure| panic!("{failure}"));
}
