//! Messages that a prompt quotes, and the files that spell them.

use memchr::memmem::Finder;
use rayon::prelude::*;
use runecho_exec::Deadline;

use crate::SourceFile;

/// A message has values filled in, so it is looked for a few words at a time.
const RUN_WORDS: usize = 4;
const MIN_WORDS: usize = 3;
const MAX_RUNS: usize = 40;

/// Words that more files have are a turn of phrase.
const MAX_HOLDERS: usize = 5;

/// The words, in lower case, after which the rest of a line is a message.
const ANNOUNCERS: &[&str] = &["error: ", "exception: ", "panic: ", "fatal: ", "warning: "];

/// Runs of plain words from what is in quotation marks or announced as an error.
pub(super) fn runs(prompt: &str) -> Vec<String> {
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

/// Returns, for each of `files`, one over the number of them that hold its rarest run.
pub(super) fn find(runs: &[String], files: &[&SourceFile], deadline: Deadline) -> Vec<f64> {
    let finders: Vec<_> = runs.iter().map(Finder::new).collect();
    let held_by = |file: &&SourceFile| -> Option<Vec<usize>> {
        let contents = (!runs.is_empty() && !deadline.has_passed()).then(|| file.read())?.ok()?;
        let text = contents.text();
        Some((0..runs.len()).filter(|&run| finders[run].find(&text).is_some()).collect())
    };
    let held: Vec<_> = files.par_iter().map(|file| held_by(file).unwrap_or_default()).collect();
    let mut holders = vec![0; runs.len()];
    for &run in held.iter().flatten() {
        holders[run] += 1;
    }
    let fewest = |runs: &Vec<usize>| runs.iter().map(|&run| holders[run]).min();
    let strength =
        |runs| fewest(runs).filter(|&it| it <= MAX_HOLDERS).map_or(0.0, |it| 1.0 / it as f64);
    held.iter().map(strength).collect()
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
