//! The one glob matcher. A matcher is compiled only for text that is a pattern.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use globset::{GlobBuilder, GlobMatcher};

use crate::spelling::folded;

/// The most globs in one set, since each is compiled.
const MAX_GLOBS: usize = 1000;
/// The limits of one glob. The compiler panics on one that is far longer or more deeply nested.
const MAX_GLOB_BYTES: usize = 4096;
const MAX_BRACES: usize = 64;

pub fn is_pattern(text: &str) -> bool {
    text.contains(['*', '?', '[', '{'])
}

fn is_too_complex(pattern: &str) -> bool {
    pattern.len() > MAX_GLOB_BYTES || pattern.matches('{').count() > MAX_BRACES
}

/// Matches one word or file name. Text that is not a valid pattern matches only itself.
///
/// A pattern that is too complex to compile matches every name, since it may reach any of them.
#[derive(Debug)]
pub struct NamePattern<'a> {
    text: &'a str,
    matcher: Option<GlobMatcher>,
}

impl<'a> NamePattern<'a> {
    pub fn new(text: &'a str) -> Self {
        let text = if is_pattern(text) && is_too_complex(text) { "*" } else { text };
        let glob = (is_pattern(text) && text != "*")
            .then(|| GlobBuilder::new(text).build().ok())
            .flatten();
        Self { text, matcher: glob.map(|glob| glob.compile_matcher()) }
    }

    pub fn matches(&self, name: &str) -> bool {
        self.text == name
            || self.text == "*"
            || self.matcher.as_ref().is_some_and(|it| it.is_match(name))
    }
}

/// Paths below a project's root, named by prefixes and globs, in any case.
///
/// An entry covers what it names and everything below. A glob without a slash matches at any depth.
#[derive(Debug, Clone, Default)]
pub struct PathSet {
    /// Every entry, since `app/[id]` is a real folder's name too.
    prefixes: Vec<String>,
    globs: Vec<GlobMatcher>,
}

impl PathSet {
    pub fn new(entries: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self> {
        let mut set = Self::default();
        for entry in entries {
            let entry = folded(&entry.as_ref().trim().replace('\\', "/"));
            let names: Vec<_> =
                entry.split('/').filter(|name| !matches!(*name, "" | ".")).collect();
            let path = names.join("/");
            if is_pattern(&path) {
                ensure!(
                    set.globs.len() < MAX_GLOBS,
                    "a list has over {MAX_GLOBS} globs; shorten it"
                );
                ensure!(
                    !is_too_complex(&path),
                    "a glob has over {MAX_GLOB_BYTES} bytes or {MAX_BRACES} pairs of braces; split it"
                );
                let anchored = if entry.trim_end_matches('/').contains('/') {
                    path.clone()
                } else {
                    format!("**/{path}")
                };
                let glob = GlobBuilder::new(&anchored).literal_separator(true).build();
                set.globs.push(
                    glob.with_context(|| format!("`{entry}` is not a valid glob"))?
                        .compile_matcher(),
                );
            }
            if !entry.is_empty() {
                set.prefixes.push(path);
            }
        }
        Ok(set)
    }

    pub fn is_empty(&self) -> bool {
        self.prefixes.is_empty()
    }

    /// Whether an entry spells out something inside `folder`.
    pub fn names_anything_below(&self, folder: &Path) -> bool {
        let folder = folded(&folder.to_string_lossy());
        self.prefixes.iter().any(|prefix| Path::new(prefix).starts_with(&folder))
    }

    /// `path` is relative to the root.
    pub fn contains(&self, path: &Path) -> bool {
        let path = folded(&path.to_string_lossy());
        let path = Path::new(&path);
        self.prefixes.iter().any(|prefix| path.starts_with(prefix))
            || path.ancestors().any(|part| self.globs.iter().any(|glob| glob.is_match(part)))
    }
}

/// Whether `pattern` matches all of `path`, in the same case. `**` spans whole names, and every
/// other wildcard stays inside one. Literal text is compared first, so most calls compile nothing.
pub fn matches_whole(pattern: &str, path: &str) -> bool {
    let mut parts = pattern.split('/').filter(|part| !matches!(*part, "" | "."));
    let mut names = path.split('/');
    // Where to try again, with the last `**` taking one more name.
    let mut retry = None;
    loop {
        match parts.next() {
            Some("**") if parts.clone().next().is_none() => return names.next().is_some(),
            Some("**") => retry = Some((parts.clone(), names.clone())),
            Some(part) if names.next().is_some_and(|name| matches_name(part, name)) => {}
            None if names.next().is_none() => return true,
            _ => {
                let Some((later_parts, later_names)) = &mut retry else { return false };
                if later_names.next().is_none() {
                    return false;
                }
                (parts, names) = (later_parts.clone(), later_names.clone());
            }
        }
    }
}

fn matches_name(pattern: &str, name: &str) -> bool {
    let Some(start) = pattern.find(['*', '?', '[', '{']) else { return pattern == name };
    let end = pattern.rfind(['*', '?', '[', ']', '{', '}']).unwrap_or(start) + 1;
    let rest = name.strip_prefix(&pattern[..start]);
    if !rest.is_some_and(|rest| rest.ends_with(&pattern[end..])) {
        return false;
    }
    // One set of choices, as in `*.{ts,tsx}`, is cheaper spelt out than compiled.
    if let [before, choices, after] = pattern.split(['{', '}']).collect::<Vec<_>>()[..] {
        let spelt_out = |choice| matches_name(&[before, choice, after].concat(), name);
        return pattern == name || choices.split(',').any(spelt_out);
    }
    let has_literals = || {
        pattern.contains(['[', '{']) || pattern.split(['*', '?']).all(|text| name.contains(text))
    };
    &pattern[start..end] == "*" || has_literals() && NamePattern::new(pattern).matches(name)
}

/// Splits a list of globs at its commas. A comma inside braces, as in `*.{rs,toml}`, is kept.
pub fn split_globs(globs: &str) -> Vec<&str> {
    let mut depth = 0;
    let separates = |c| {
        depth += i32::from(c == '{') - i32::from(c == '}');
        c == ',' && depth <= 0
    };
    globs.split(separates).map(str::trim).filter(|glob| !glob.is_empty()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_whole_path_must_match() {
        for (pattern, matched, unmatched) in [
            ("src/auth/**", "src/auth/a/b.rs", "src/auth"),
            ("./src/*", "src/a.rs", "src/a/b.rs"),
            ("*.md", "a.md", "docs/a.md"),
            ("**/a/b", "a/a/a/b", "a/b/c"),
            ("src/**/x/**/*.{rs,toml}", "src/x/a.toml", "src/xx/a.rs"),
            ("a?c/ab*ba", "abc/abba", "abc/aba"),
            ("app/[id]/**", "app/[id]/page.tsx", "app/id/page.tsx"),
            ("*cart*.{a,b}{c,d}", "a_cart.bd", "a_card.bd"),
            ("src/a.rs", "src/a.rs", "src/A.rs"),
        ] {
            assert!(matches_whole(pattern, matched), "{pattern}");
            assert!(!matches_whole(pattern, unmatched), "{pattern}");
        }
    }

    #[test]
    fn entries_cover_whole_names_and_what_is_below() {
        for (entry, covered, not_covered) in [
            ("./Src/", "src/a/b.rs", "src-old/a.rs"),
            ("cafe\u{301}", "caf\u{e9}/a", "cafe/a"),
            ("src/*", "src/a/b.rs", "lib/src/a.rs"),
            ("src/*.rs", "src/a.rs", "src/a/b.rs"),
            ("*.md", "docs/a.md", "a.mdx"),
            ("src/**/*.{rs,toml}", "src/a.toml", "a.rs"),
            ("app/[id]", "app/[id]/page.tsx", "app/other"),
            ("web\\src", "web/src/a.ts", "web/a.ts"),
        ] {
            let set = PathSet::new([entry]).unwrap();
            assert!(
                set.contains(covered.as_ref()) && !set.contains(not_covered.as_ref()),
                "{entry}"
            );
        }
    }

    #[test]
    fn a_glob_that_is_too_complex_to_compile_does_not_panic() {
        let nested = |depth: usize| "{a,b".repeat(depth) + &"}".repeat(depth);
        assert!(PathSet::new([nested(MAX_BRACES)]).unwrap().contains("ba".as_ref()));
        for pattern in [nested(300), "?".repeat(500_000)] {
            assert!(PathSet::new([&pattern]).is_err());
            assert!(NamePattern::new(&pattern).matches("a"));
        }
    }
}
