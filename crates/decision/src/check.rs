//! Holds new lines against decisions' expiry conditions. No model is involved.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use runecho_privacy::identifier::word_ranges;
use runecho_privacy::{excerpt, printable, redact};
use runecho_workspace::glob;
use serde::Serialize;

use crate::decision::Decision;
use crate::diff;
use crate::folder::{self, Decisions};

const MIN_WORD_LENGTH: usize = 4;
const MIN_WORDS: usize = 2;
const QUOTED_CHARS: usize = 80;
const FUNCTION_WORDS: &str = "about above after again against also among another because been \
    before being below between both cannot could does doing down during each either else even ever \
    every from have having here into itself just more most much must neither once only onto other \
    over same shall should since some such than that their them then there these they this those \
    through under unless until upon very were what when whenever where whether which while whose \
    will with within without would your";

/// A line that suggests a decision no longer holds.
#[derive(Debug, Serialize)]
pub struct Tripped {
    pub id: String,
    pub condition: String,
    pub file: String,
    /// The start of the line, redacted.
    pub line: String,
}

impl Decisions {
    /// What the lines that a unified diff adds trip, among the decisions that govern their files.
    pub fn check(&self, diff: &str) -> Result<Vec<Tripped>> {
        let files = diff::parse(diff);
        ensure!(
            !files.is_empty() || diff.trim().is_empty(),
            "that is not a unified diff; `git diff --no-color` prints one"
        );
        let mut found = Vec::new();
        for file in &files {
            let Some(path) = file.paths().next().filter(|it| !folder::is_record(it)) else {
                continue;
            };
            let governs =
                |pattern: &String| file.paths().any(|it| glob::matches_whole(pattern, it));
            let governing = self
                .valid
                .iter()
                .filter(|it| it.is_active() && it.affected_files.iter().any(governs));
            found.extend(governing.flat_map(|decision| tripped(decision, path, &file.added)));
        }
        Ok(found)
    }
}

/// Returns, for each condition, the first of `lines` that trips it.
pub(crate) fn tripped(decision: &Decision, file: &str, lines: &[&str]) -> Vec<Tripped> {
    let first = |condition: &String| {
        let words = words(condition);
        let needed = MIN_WORDS.max(words.len().div_ceil(2));
        let line = lines.iter().find(|line| count_in(line, &words) >= needed)?;
        Some(Tripped {
            id: decision.id.clone(),
            condition: excerpt(condition, 400),
            file: file.to_owned(),
            line: printable(&redact(line.trim())).chars().take(QUOTED_CHARS).collect(),
        })
    };
    decision.expiry_conditions.iter().filter_map(first).collect()
}

fn words(condition: &str) -> BTreeSet<String> {
    let is_telling = |word: &&str| {
        word.len() >= MIN_WORD_LENGTH && !FUNCTION_WORDS.split(' ').any(|it| it == *word)
    };
    let condition = condition.to_ascii_lowercase();
    let words = condition.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    words.filter(is_telling).map(str::to_owned).collect()
}

/// How many of `words` start a name in `line`, or one of its parts.
/// `rate` is in `maxRates` but not in `generate`.
fn count_in(line: &str, words: &BTreeSet<String>) -> usize {
    let (bytes, lowercase) = (line.as_bytes(), line.to_ascii_lowercase());
    let part_starts: Vec<_> = word_ranges(bytes).map(|part| part.start).collect();
    let starts_part = |at: usize| {
        at == 0 || !bytes[at - 1].is_ascii_alphabetic() || part_starts.binary_search(&at).is_ok()
    };
    words
        .iter()
        .filter(|word| lowercase.match_indices(*word).any(|(at, _)| starts_part(at)))
        .count()
}
