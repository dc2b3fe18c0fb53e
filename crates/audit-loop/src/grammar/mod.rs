//! The grammars of the loop's memory.
//!
//! An agent writes these files, so a parser never fails: it returns what it could read, and a
//! problem with a line number for the rest.

mod artifact;
mod backlog;
mod battery;
mod journal;
mod plan;

#[cfg(test)]
mod fuzz;
#[cfg(test)]
mod tests;

use std::collections::HashSet;
use std::fmt;

use runecho_workspace::markdown::{self, RawKind};
use runecho_workspace::text::NO_BREAK_SPACE;
use serde::Serialize;

pub(crate) use self::artifact::Artifact;
pub(crate) use self::backlog::{Backlog, Certificate, Class, Section, Severity, Task};
pub(crate) use self::battery::{Battery, Claim};
pub(crate) use self::journal::{Journal, JournalEntry, Kind, Status, Verdict};
pub(crate) use self::plan::{Mode, Plan, Row, Sweep, Verify};

pub(crate) const PLAN: &str = "PLAN.md";
pub(crate) const BACKLOG: &str = "BACKLOG.md";
pub(crate) const JOURNAL: &str = "JOURNAL.md";
pub(crate) const ARCHIVE: &str = "JOURNAL-archive.md";
pub(crate) const PROBES: &str = "probes";
pub(crate) const EVALUATOR: &str = "evaluator";
pub(crate) const METRICS: &str = "metrics";

/// The loop's memory, from the project's root.
pub(crate) const FOLDER: &str = ".ai/loop";

/// Something that is wrong, and where.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Problem {
    /// The file at fault, relative to the project's root.
    pub file: String,
    pub line: Option<usize>,
    pub message: String,
}

impl Problem {
    /// `name` is a file of the loop's memory.
    pub(crate) fn in_file(name: &str, message: impl Into<String>) -> Self {
        Self { file: format!("{FOLDER}/{name}"), line: None, message: message.into() }
    }

    pub(crate) fn at(name: &str, line: usize, message: impl Into<String>) -> Self {
        Self { line: Some(line), ..Self::in_file(name, message) }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let line = self.line.map(|line| format!(":{line}")).unwrap_or_default();
        f.write_str(&runecho_privacy::printable(&format!("{}{line}: {}", self.file, self.message)))
    }
}

/// A file's words in one of our sentences: short, redacted and marked as a quotation.
pub(crate) fn quoted(text: &str) -> String {
    format!("`{}`", runecho_privacy::excerpt(text, 100).replace('`', "'"))
}

/// A line, or a list item with the indented lines that continue it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Item {
    pub(crate) line: usize,
    /// The item's text, without its list marker.
    pub(crate) text: String,
    is_listed: bool,
}

impl Item {
    /// The mark between the brackets, and what follows them.
    fn checkbox(&self) -> Option<(char, &str)> {
        if !self.is_listed {
            return None;
        }
        let mut rest = self.text.strip_prefix('[')?.chars();
        let mark = rest.next()?.to_ascii_lowercase();
        Some((mark, rest.as_str().strip_prefix(']')?.trim()))
    }

    /// A list item that says more than that the list is empty.
    fn is_entry(&self) -> bool {
        let word = self.text.trim_matches(|c: char| !c.is_alphanumeric());
        self.is_listed && !["", "none", "empty"].iter().any(|it| word.eq_ignore_ascii_case(it))
    }
}

/// What stands under one `##` heading.
#[derive(Debug, Default)]
struct Part {
    line: usize,
    /// The part's title, in lower case.
    title: String,
    items: Vec<Item>,
}

/// Splits the Markdown file `name`, leaving out comments and fenced code.
fn parts(name: &str, text: &str, problems: &mut Vec<Problem>) -> Vec<Part> {
    let (mut parts, mut part) = (Vec::new(), Part::default());
    let mut hidden_lines = HashSet::new();
    for block in markdown::raw_blocks(text) {
        if !block.is_closed {
            let end = if block.kind == RawKind::Comment { "`-->`" } else { "a matching fence" };
            let message = format!("this hides the lines that follow; close it with {end}");
            problems.push(Problem::at(name, block.lines.start + 1, message));
        }
        hidden_lines.extend(block.lines.map(|index| index + 1));
    }
    for (line, raw) in numbered(text).filter(|(line, _)| !hidden_lines.contains(line)) {
        let raw = raw.replace(NO_BREAK_SPACE, " ");
        let text = raw.trim();
        let listed = ["- ", "* ", "+ "].iter().find_map(|marker| text.strip_prefix(marker));
        if let Some(title) = raw.strip_prefix("## ") {
            let next = Part { line, title: title.trim().to_lowercase(), items: Vec::new() };
            parts.push(std::mem::replace(&mut part, next));
        } else if let Some(item) = part.items.last_mut().filter(|item| item.is_listed)
            && raw.starts_with([' ', '\t'])
            && !text.is_empty()
            // A checkbox is changed in its line, so it cannot span two.
            && item.text != "["
            && listed.is_none_or(|rest| !rest.starts_with('['))
        {
            item.text.extend([" ", text]);
        } else if !text.is_empty() {
            let text = listed.unwrap_or(text).trim().to_owned();
            part.items.push(Item { line, text, is_listed: listed.is_some() });
        }
    }
    parts.push(part);
    parts
}

fn numbered(text: &str) -> impl Iterator<Item = (usize, &str)> {
    (1..).zip(text.lines())
}

/// The value of a line `Name: value`, which may be a list item or have its name in bold.
fn field<'a>(line: &'a str, name: &str) -> Option<&'a str> {
    let line = line.trim_start_matches(['-', '*', ' ']);
    let (start, rest) = line.split_at_checked(name.len())?;
    if !start.eq_ignore_ascii_case(name) {
        return None;
    }
    let value = rest.trim_start_matches('*').strip_prefix(':')?;
    Some(value.strip_prefix("**").unwrap_or(value).trim())
}

/// Returns `text` without one pair of backticks around the whole of it.
fn unticked(text: &str) -> &str {
    let inner = text.strip_prefix('`').and_then(|rest| rest.strip_suffix('`'));
    inner.filter(|inner| !inner.contains('`')).unwrap_or(text).trim()
}

fn first_word(text: &str) -> &str {
    let word = text.split_whitespace().next().unwrap_or_default();
    word.trim_matches(|c: char| !c.is_alphanumeric())
}

pub(crate) fn first_number(text: &str) -> Option<u64> {
    text.split(|c: char| !c.is_ascii_digit()).find(|digits| !digits.is_empty())?.parse().ok()
}

/// Whether `text` can only be read as an object's name, whole or cut short.
pub(crate) fn is_hash(text: &str) -> bool {
    (7..=64).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// The number after each `returns`, with its line.
fn returned_numbers(parts: &[Part]) -> Vec<(usize, u64)> {
    let prose = parts.iter().flat_map(|part| &part.items);
    let prose = prose.filter(|item| plan::count_row(&item.text).is_none());
    let mut found = Vec::new();
    for item in prose {
        let numbers = item.text.split("returns ").skip(1).map(first_word);
        found.extend(numbers.filter_map(|word| Some((item.line, word.parse().ok()?))));
    }
    found
}
