//! Sentences and words of what people and agents write, for the rules that look for English cues in it.

use runecho_privacy::redact;
use runecho_workspace::markdown;

/// A full stop after one of these ends no sentence.
const ABBREVIATIONS: [&str; 5] = ["e.g.", "i.e.", "vs.", "etc.", "approx."];
/// Words whose "and" ends no clause.
const IDIOM: &str = "go ahead and ";

/// The words of a text, in lower case and without apostrophes or code spans.
///
/// Its methods take cues as one text, in which phrases are separated by commas.
#[derive(Debug, Clone)]
pub struct Words(Vec<String>);

impl Words {
    pub fn of(text: &str) -> Self {
        let outside_code: Vec<_> = text.split('`').step_by(2).collect();
        let plain = outside_code.join(" code ").to_lowercase().replace(['\'', '’'], "");
        let words = plain.split(|c: char| !c.is_alphanumeric() && c != '_');
        Self(words.filter(|word| !word.is_empty()).map(str::to_owned).collect())
    }

    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    /// Returns the words with a space between each two.
    pub fn joined(&self) -> String {
        self.0.join(" ")
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(String::as_str)
    }

    /// Returns whether one of `cues` stands anywhere among the words.
    pub fn has(&self, cues: &str) -> bool {
        phrases(cues).any(|cue| self.0.windows(cue.len()).any(|words| words == cue))
    }

    pub(crate) fn starts_with(&self, cues: &str) -> bool {
        opening_length(&self.0, cues).is_some()
    }

    pub(crate) fn ends_with(&self, cues: &str) -> bool {
        phrases(cues).any(|cue| self.0.rchunks(cue.len()).next().is_some_and(|end| end == cue))
    }

    /// Returns the words that are left when every leading phrase among `cues` is taken off.
    pub(crate) fn after_any(mut self, cues: &str) -> Self {
        let mut taken = 0;
        while let Some(length) = opening_length(&self.0[taken..], cues) {
            taken += length;
        }
        self.0.drain(..taken);
        self
    }
}

fn opening_length(words: &[String], cues: &str) -> Option<usize> {
    let is_opening = |cue: &Vec<&str>| words.get(..cue.len()).is_some_and(|it| it == cue);
    phrases(cues).find(is_opening).map(|cue| cue.len())
}

/// Returns whether `word` is one of the single words in `cues`.
pub(crate) fn is_among(word: &str, cues: &str) -> bool {
    cues.split(',').any(|cue| cue.trim_ascii() == word)
}

/// Returns the lines of `text` that are prose: not blank, fenced, quoted, a rule or a row of a table.
pub(crate) fn lines(text: &str) -> Vec<&str> {
    let blocks = markdown::fenced_blocks(text);
    let is_in_block = |index: usize| {
        let earlier = blocks.partition_point(|block| block.lines.end <= index);
        blocks.get(earlier).is_some_and(|block| block.lines.contains(&index))
    };
    let is_prose = |(index, line): &(usize, &str)| {
        line.contains(char::is_alphanumeric)
            && !line.starts_with(['|', '>'])
            && !is_in_block(*index)
    };
    text.lines().map(str::trim).enumerate().filter(is_prose).map(|(_, line)| line).collect()
}

/// Returns the sentences of `text`, without its code blocks and the marks of Markdown.
///
/// They are redacted, since a secret could not be recognised by its pieces.
pub fn sentences(text: &str) -> Vec<String> {
    let mut sentences = Vec::new();
    for line in lines(&redact(text)) {
        let plain = line.trim_start_matches('#').trim_start().replace("**", "");
        let mut sentence = Vec::new();
        let mut is_in_code = false;
        for word in list_item(&plain).unwrap_or(&plain).split_whitespace() {
            sentence.push(word);
            is_in_code ^= word.matches('`').count() % 2 == 1;
            if !is_in_code && ends_sentence(word) {
                sentences.push(std::mem::take(&mut sentence).join(" "));
            }
        }
        if !sentence.is_empty() {
            sentences.push(sentence.join(" "));
        }
    }
    sentences
}

/// Returns the clauses of `sentence`, each with the mark or conjunction that ends it.
pub(crate) fn clauses(sentence: &str) -> Vec<&str> {
    let (mut clauses, mut start, mut end) = (Vec::new(), 0, 0);
    for word in sentence.split_inclusive(' ') {
        end += word.len();
        let word = word.trim_end();
        let ending = &sentence.as_bytes()[end.saturating_sub(IDIOM.len()).max(start)..end];
        let is_idiom = ending.eq_ignore_ascii_case(IDIOM.as_bytes());
        if word.ends_with([',', ';']) || is_among(word, "and, but, then, -, —") && !is_idiom {
            clauses.push(&sentence[start..end]);
            start = end;
        }
    }
    if start < sentence.len() {
        clauses.push(&sentence[start..]);
    }
    clauses
}

/// Returns the text of `line`, if it is an item of a list.
pub(crate) fn list_item(line: &str) -> Option<&str> {
    let (marker, item) = line.split_once(' ')?;
    let is_number = marker.strip_suffix(['.', ')']).is_some_and(|it| it.parse::<u8>().is_ok());
    if is_number || matches!(marker, "-" | "*") { Some(item) } else { None }
}

fn ends_sentence(word: &str) -> bool {
    word.ends_with(['.', '!', '?']) && !ABBREVIATIONS.iter().any(|it| word.ends_with(it))
}

fn phrases(cues: &str) -> impl Iterator<Item = Vec<&str>> {
    cues.split(',').map(|cue| cue.split_ascii_whitespace().collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sentences_leave_out_code_and_marks() {
        let text =
            "## Cause\n- **It** rounds, e.g. up. See `a. b`.\n```\nNot this.\n```\n| a | b |\nWhy?";
        assert_eq!(sentences(text), ["Cause", "It rounds, e.g. up.", "See `a. b`.", "Why?"]);
    }

    #[test]
    fn cues_match_whole_words_outside_code() {
        let words = Words::of("Okay, DON’T rename `never`.");
        assert!(words.has("always, dont rename") && !words.has("never, name"));
        assert!(words.after_any("so, okay").starts_with("dont"));
    }

    #[test]
    fn a_long_text_is_taken_apart() {
        assert_eq!(clauses(&"Go ahead and ".repeat(10_000)).len(), 1);
        assert_eq!(Words::of(&"ok ".repeat(20_000)).after_any("ok").len(), 0);
        assert_eq!(lines(&"a\n```\nb\n```\n".repeat(5000)).len(), 5000);
    }
}
