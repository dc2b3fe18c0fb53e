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
