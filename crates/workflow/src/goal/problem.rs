//! What is wrong in a document, and where.

use std::collections::{HashMap, HashSet};
use std::fmt;

use anyhow::{Result, bail};
use serde::Serialize;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Problem {
    /// The file at fault, relative to the project's root.
    pub file: String,
    pub line: usize,
    pub message: String,
}

impl Problem {
    pub(crate) fn new(file: &str, line: usize, message: impl Into<String>) -> Self {
        Self { file: file.to_owned(), line, message: message.into() }
    }

    /// Fails with all of `problems`, if there are any.
    pub fn refuse(problems: &[Self]) -> Result<()> {
        if problems.is_empty() {
            return Ok(());
        }
        bail!("{}", problems.iter().map(Self::to_string).collect::<Vec<_>>().join("\n"))
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let line = format!("{}:{}: {}", self.file, self.line, self.message);
        f.write_str(&runecho_privacy::printable(&runecho_privacy::redact(&line)))
    }
}

/// Which ids each id points at: what it serves, or comes after.
pub(crate) struct Links<'a>(HashMap<&'a str, &'a [String]>);

impl<'a> Links<'a> {
    pub(crate) fn new(links: impl Iterator<Item = (&'a String, &'a Vec<String>)>) -> Self {
        Self(links.map(|(id, links)| (id.as_str(), links.as_slice())).collect())
    }

    pub(crate) fn has(&self, id: &str) -> bool {
        self.0.contains_key(id)
    }

    /// Whether following links from `id` leads back to it.
    pub(crate) fn is_circular(&self, id: &str) -> bool {
        let (mut seen, mut pending) = (HashSet::new(), vec![id]);
        while let Some(from) = pending.pop() {
            let further = self.0.get(from).copied().unwrap_or_default().iter().map(String::as_str);
            pending.extend(further.filter(|to| seen.insert(*to)));
        }
        seen.contains(id)
    }
}

#[cfg(test)]
pub(crate) fn assert_problems(problems: &[Problem], expected: &[(usize, &str)]) {
    let fits = |(found, (line, part)): (&Problem, &(usize, &str))| {
        found.line == *line && found.message.contains(part)
    };
    assert!(
        problems.len() == expected.len() && problems.iter().zip(expected).all(fits),
        "{problems:#?}"
    );
}
