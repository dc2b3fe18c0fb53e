//! Feeds text to a fuzz target, which is a test in a module called `fuzz`.
//!
//! Under `tests/fuzz/run`, libFuzzer makes the text. In an ordinary test run, a few hundred seeded
//! edits do: bolero's own engine for that starts from random bytes, and from a new seed each time.

#[cfg_attr(fuzzing, path = "guided.rs")]
#[cfg_attr(not(fuzzing), path = "seeded.rs")]
mod engine;

/// They trouble any parser of text.
const AWKWARD: [&str; 12] = [
    "\n",
    "\n\n",
    "\r",
    " ",
    "\t",
    "\\",
    "é",
    "İ",
    "😀",
    "\u{85}",
    "\u{2028}",
    "99999999999999999999",
];

/// Calls `check` with each of `seeds`, and with variations of them in which `words` occur.
pub fn fuzz(seeds: &[impl AsRef<str>], words: &[&str], check: impl Fn(&str)) {
    let seeds: Vec<_> = seeds.iter().map(AsRef::as_ref).collect();
    engine::run(&seeds, &[words, &AWKWARD].concat(), &check);
}

/// Fuzzes a family of parsers, each of which has one of `checks`.
///
/// Every check gets the seeds, and every text from libFuzzer. In an ordinary test run the checks
/// share the edits, so that a family takes no longer than a single parser.
pub fn fuzz_family(seeds: &[&str], words: &[&str], checks: &[&dyn Fn(&str)]) {
    fuzz(seeds, words, |text| {
        if cfg!(fuzzing) || seeds.contains(&text) {
            for check in checks {
                check(text);
            }
        } else {
            checks[text.len() % checks.len()](text);
        }
    });
}

/// Returns the start of `text`, for a parser that is linear but too slow with instrumentation to take all of it.
pub fn shortened(text: &str) -> &str {
    &text[..text.floor_char_boundary(512)]
}
