//! `probes/NAME/`: which paths a battery speaks for, and what it claims of them.

use std::path::Path;

use runecho_workspace::glob::PathSet;

use super::{PROBES, Problem, numbered, unticked};

pub(crate) struct Battery;

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Claim {
    pub(crate) expected: String,
    pub(crate) command: String,
}

impl Battery {
    /// The name of one of a battery's files.
    pub(crate) fn file(battery: &str, name: &str) -> String {
        format!("{PROBES}/{battery}/{name}")
    }

    pub(crate) fn claims(battery: &str, text: Option<&str>) -> Result<Vec<Claim>, Problem> {
        const FORM: &str = "write `none`, or lines `expect <value> :: <command>`";
        let file = Self::file(battery, "claims");
        let lines: Vec<_> = meaningful(text.unwrap_or_default()).collect();
        match lines[..] {
            [] => Err(Problem::in_file(&file, format!("the battery has no claims; {FORM}"))),
            [(_, "none")] => Ok(Vec::new()),
            _ => lines
                .iter()
                .map(|&(line, text)| {
                    Claim::parse(text).ok_or_else(|| Problem::at(&file, line, FORM))
                })
                .collect(),
        }
    }

    /// The first of the `changed` files that a battery with these `paths` speaks for. One with no
    /// paths, or with a broken glob, speaks for them all.
    pub(crate) fn first_covered<'a>(paths: &str, changed: &'a [String]) -> Option<&'a String> {
        let globs: Vec<_> = meaningful(paths).map(|(_, glob)| glob).collect();
        // Compiling a glob costs more than all else here, and few changes come near one.
        let stems: Vec<_> = globs.iter().map(|glob| stem(glob)).collect();
        let is_near = |path: &&String| {
            let starts_with = |stem: &&str| {
                path.as_bytes()
                    .get(..stem.len())
                    .is_some_and(|it| it.eq_ignore_ascii_case(stem.as_bytes()))
            };
            stems.is_empty() || stems.iter().any(starts_with)
        };
        let mut near = changed.iter().filter(is_near).peekable();
        near.peek()?;
        let set = PathSet::new(&globs).unwrap_or_default();
        near.find(|path| set.is_empty() || set.contains(Path::new(path)))
    }
}

impl Claim {
    fn parse(text: &str) -> Option<Self> {
        let (expected, command) = text.strip_prefix("expect ")?.split_once(" :: ")?;
        let (expected, command) = (expected.trim().to_owned(), unticked(command.trim()).to_owned());
        if !expected.is_empty() && !command.is_empty() {
            Some(Self { expected, command })
        } else {
            None
        }
    }

    /// The value is the last line, so that a probe may explain itself before it.
    pub(crate) fn value_in(stdout: &str) -> &str {
        stdout.trim_end().lines().next_back().unwrap_or_default().trim()
    }
}

fn meaningful(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let lines = numbered(text).map(|(line, text)| (line, text.trim()));
    lines.filter(|(_, text)| !text.is_empty() && !text.starts_with('#'))
}

/// What every path that `glob` matches starts with.
fn stem(glob: &str) -> &str {
    let is_anchored =
        glob.trim_end_matches('/').contains('/') || !runecho_workspace::glob::is_pattern(glob);
    if !is_anchored || glob.starts_with(['.', '/']) || glob.contains("//") || glob.contains("/./") {
        return "";
    }
    let is_plain = |c: char| c.is_ascii_alphanumeric() || matches!(c, '/' | '.' | '-' | '_');
    glob.split(|c| !is_plain(c)).next().unwrap_or_default().trim_end_matches(['/', '.'])
}
