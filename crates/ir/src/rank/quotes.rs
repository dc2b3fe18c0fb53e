//! The messages and labels that a prompt quotes, and the files that spell them.

use std::ops::RangeInclusive;

use memchr::memmem::Finder;
use rayon::prelude::*;
use runecho_exec::Deadline;

use super::Query;
use super::counts::Document;
use crate::SourceFile;

/// A message has values filled in, so it is looked for a few words at a time.
const RUN_WORDS: usize = 4;
const MIN_WORDS: usize = 3;
const MAX_RUNS: usize = 40;

/// A label is looked for as it stands. A longer quotation is a message.
const LABEL_BYTES: RangeInclusive<usize> = 3..=120;
const MAX_LABELS: usize = 20;

/// Words that more files have are a turn of phrase.
const MAX_HOLDERS: usize = 8;

/// A word may be in this many files and still be rare in the spelling that is quoted.
const MAX_WORD_HOLDERS: usize = 3 * MAX_HOLDERS;

const MAX_FILES_READ: usize = 100;

/// The words, in lower case, after which the rest of a line is a message.
const ANNOUNCERS: &[&str] = &["error: ", "exception: ", "panic: ", "fatal: ", "warning: "];

#[derive(Debug)]
pub(super) struct Quotes {
    /// Pieces of messages.
    runs: Vec<String>,
    labels: Vec<String>,
}

/// What a file holds of the quotes. Each strength is from 0 to 1, and falls with the number of holders.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Quoted {
    pub(super) message: f64,
    pub(super) label: f64,
    /// The line of its rarest quote, if it has any.
    pub(super) line: Option<usize>,
}

impl Quotes {
    pub(super) fn of(prompt: &str) -> Self {
        let quoted = prompt.lines().flat_map(quotations).map(|it| it.trim_matches([' ', '.']));
        let all = quoted.chain(prompt.lines().next().into_iter().flat_map(release_series));
        let labels = all.filter(|label| LABEL_BYTES.contains(&label.len())).take(MAX_LABELS);
        Self { runs: runs(prompt), labels: labels.map(str::to_owned).collect() }
    }

    /// Returns the place of each of `ranked`, which are the best files first, that holds a rare quote.
    pub(super) fn find(
        &self,
        ranked: &[&Document<'_>],
        query: &Query,
        deadline: Deadline,
    ) -> Vec<(usize, Quoted)> {
        let quotes = self.runs.iter().chain(&self.labels);
        let finders: Vec<_> = quotes.clone().map(Finder::new).collect();
        let suspects: Vec<_> = quotes.map(|quote| may_hold(quote, ranked, query)).collect();
        let is_sought: Vec<_> = suspects.iter().map(|places| !places.is_empty()).collect();
        let mut places = suspects.concat();
        places.sort_unstable();
        places.dedup();
        places.truncate(MAX_FILES_READ);
        let read = |&place: &usize| lines_of(&finders, ranked[place].file, deadline);
        let held: Vec<_> = places.par_iter().map(read).collect();
        let mut holders = vec![0; finders.len()];
        for &(quote, _) in held.iter().flatten() {
            holders[quote] += 1;
        }
        let judge = |held: &Vec<(usize, usize)>| {
            let rare = held
                .iter()
                .filter(|(quote, _)| is_sought[*quote] && holders[*quote] <= MAX_HOLDERS);
            let mut quoted = Quoted {
                line: rare.clone().min_by_key(|(quote, _)| holders[*quote]).map(|(_, line)| *line),
                ..Quoted::default()
            };
            for &(quote, _) in rare {
                let strength = (holders[quote] as f64).sqrt().recip();
                let label = quote.checked_sub(self.runs.len()).map(|at| &self.labels[at]);
                if label.is_some() {
                    quoted.label = quoted.label.max(strength);
                }
                // A label of several words is a message too.
                if label.is_none_or(|label| label.contains(' ')) {
                    quoted.message = quoted.message.max(strength);
                }
            }
            quoted
        };
        places.into_iter().zip(held.iter().map(judge)).filter(|it| it.1.line.is_some()).collect()
    }
}

/// Returns the places of the first files in `ranked` that have all the terms of `quote`. Of a single word
/// that many files have, there is no more to learn.
fn may_hold(quote: &str, ranked: &[&Document<'_>], query: &Query) -> Vec<usize> {
    let mut terms = Vec::new();
    let length = query.scan(quote.as_bytes(), |term, _| terms.push(term));
    let has_all = |&place: &usize| terms.iter().all(|&term| ranked[place].has_in_contents(term));
    let places: Vec<_> = (0..ranked.len()).filter(has_all).take(MAX_FILES_READ).collect();
    if length == 1 && places.len() > MAX_WORD_HOLDERS { Vec::new() } else { places }
}

/// Returns the number of each of `finders` that finds something in `file`, and the line.
fn lines_of(finders: &[Finder<'_>], file: &SourceFile, deadline: Deadline) -> Vec<(usize, usize)> {
    if deadline.has_passed() {
        return Vec::new();
    }
    let Ok(contents) = file.read() else { return Vec::new() };
    let text = contents.text();
    let line_at = |offset| memchr::memchr_iter(b'\n', &text[..offset]).count() + 1;
    let found = finders.iter().enumerate();
    found.filter_map(|(quote, finder)| Some((quote, line_at(finder.find(&text)?)))).collect()
}

/// Runs of plain words from what is in quotation marks or announced as an error.
fn runs(prompt: &str) -> Vec<String> {
    let mut runs = Vec::new();
    for line in prompt.lines() {
        let folded = line.to_ascii_lowercase();
        let announced =
            ANNOUNCERS.iter().filter_map(|it| Some(&line[folded.find(it)? + it.len()..]));
        for message in announced.chain(quotations(line)) {
            let words: Vec<_> =
                message.split(' ').map(|it| it.trim_end_matches(['.', '!'])).collect();
            let is_plain = |word: &&str| {
                let word = word.trim_end_matches([',', ':', ';']);
                word.starts_with(char::is_alphabetic)
                    && word.ends_with(char::is_alphabetic)
                    && word.chars().all(|c| c.is_alphabetic() || "-_'".contains(c))
            };
            for plain in words.split(|word| !is_plain(word)).filter(|it| it.len() >= MIN_WORDS) {
                let new = plain.windows(RUN_WORDS.min(plain.len())).map(|run| run.join(" "));
                runs.extend(new.take(MAX_RUNS - runs.len()));
            }
        }
    }
    runs
}

/// Returns `4.2.` for each version such as `4.2.1` in `line`, which finds the one that it replaces too.
fn release_series(line: &str) -> impl Iterator<Item = &str> {
    let numbers = line.split(|c: char| !c.is_ascii_digit() && c != '.');
    numbers
        .map(|it| it.trim_matches('.'))
        .filter(|it| it.split('.').count() == 3)
        .map(|version| version.trim_end_matches(|c: char| c.is_ascii_digit()))
}

/// A mark inside a word, as in "doesn't", neither opens nor closes one.
fn quotations(line: &str) -> Vec<&str> {
    let (mut found, mut open) = (Vec::new(), None);
    for (at, mark) in line.match_indices(['"', '\'', '`', '“', '”']) {
        let end = at + mark.len();
        match open {
            None if !line[..at].ends_with(char::is_alphanumeric) => {
                open = Some((end, if mark == "“" { "”" } else { mark }));
            }
            Some((start, closing))
                if mark == closing && !line[end..].starts_with(char::is_alphanumeric) =>
            {
                found.push(&line[start..at]);
                open = None;
            }
            _ => {}
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_left_out_of_a_message() {
        assert_eq!(runs("ValueError: coupon 'X1' has been used up."), ["has been used up"]);
        assert_eq!(runs("it doesn't work, it says “can't reach host” twice"), ["can't reach host"]);
        assert_eq!(runs("the user's cart isn't `a + b` or \"too short\""), [""; 0]);
    }
}
