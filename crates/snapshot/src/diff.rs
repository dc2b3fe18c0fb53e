//! The files and symbols that differ between two trees.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use anyhow::Result;
use runecho_privacy::printable;
use runecho_workspace::digest::abbreviate;
use runecho_workspace::text::counted;
use serde::Serialize;

use crate::Tree;
use crate::tree::Declared;

#[derive(Debug, Serialize)]
pub struct Diff {
    pub from: String,
    pub to: String,
    /// The files that differ, in the order of their paths.
    pub files: Vec<FileDiff>,
}

#[derive(Debug, Serialize)]
pub struct FileDiff {
    pub path: String,
    pub change: FileChange,
    pub added: Vec<String>,
    pub removed: Vec<String>,
    pub modified: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum FileChange {
    Added,
    Removed,
    Modified,
}

impl Diff {
    pub fn between(old: &Tree<'_>, new: &Tree<'_>) -> Result<Self> {
        let mut files = Vec::new();
        for path in old.files.keys().chain(new.files.keys()).collect::<BTreeSet<_>>() {
            let (change, before, after) = match (old.files.get(path), new.files.get(path)) {
                (before, after) if before == after => continue,
                (None, _) => (FileChange::Added, Vec::new(), (new.symbols)(path)?),
                (_, None) => (FileChange::Removed, (old.symbols)(path)?, Vec::new()),
                _ => (FileChange::Modified, (old.symbols)(path)?, (new.symbols)(path)?),
            };
            files.push(FileDiff::of(path, change, &before, &after));
        }
        Ok(Self { from: old.root_hash.clone(), to: new.root_hash.clone(), files })
    }

    pub fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    pub fn compact(&self) -> String {
        format!(
            "IR DIFF [{}→{}]: {}",
            abbreviate(&self.from, 8),
            abbreviate(&self.to, 8),
            self.summary()
        )
    }

    pub fn summary(&self) -> String {
        let count = |list: fn(&FileDiff) -> &Vec<String>| {
            counted(self.files.iter().map(|it| list(it).len()).sum(), "symbol")
        };
        let [added, removed, modified] =
            [count(|it| &it.added), count(|it| &it.removed), count(|it| &it.modified)];
        format!("+{added}, -{removed}, ~{modified} across {}", counted(self.files.len(), "file"))
    }
}

impl FileDiff {
    /// Returns each symbol with `+`, `-` or `~` before it.
    pub fn symbols(&self) -> impl Iterator<Item = (char, &String)> {
        let lists = [('+', &self.added), ('-', &self.removed), ('~', &self.modified)];
        lists.into_iter().flat_map(|(sign, names)| names.iter().map(move |name| (sign, name)))
    }

    fn of(path: &str, change: FileChange, before: &[Declared], after: &[Declared]) -> Self {
        // Against the Go release's data, only the bare names of functions and classes can be compared.
        let is_coarse = before.iter().chain(after).any(|Declared(_, _, hash)| hash.is_empty());
        let by_name = |symbols: &[Declared]| {
            let mut hashes = BTreeMap::<String, String>::new();
            for Declared(name, kind, hash) in symbols {
                match name.rsplit('.').next() {
                    _ if !is_coarse => *hashes.entry(name.clone()).or_default() += hash,
                    Some(bare) if matches!(&**kind, "function" | "class") => {
                        _ = hashes.insert(bare.to_owned(), String::new());
                    }
                    _ => {}
                }
            }
            hashes
        };
        let (before, after) = (by_name(before), by_name(after));
        let only_in = |these: &BTreeMap<String, _>, those: &BTreeMap<String, _>| {
            these.keys().filter(|name| !those.contains_key(*name)).cloned().collect()
        };
        let differs = |name: &&String| before.get(*name).is_some_and(|hash| *hash != after[*name]);
        Self {
            path: path.to_owned(),
            change,
            added: only_in(&after, &before),
            removed: only_in(&before, &after),
            modified: after.keys().filter(differs).cloned().collect(),
        }
    }
}

impl FileChange {
    pub fn label(self) -> &'static str {
        match self {
            Self::Added => "added",
            Self::Removed => "removed",
            Self::Modified => "modified",
        }
    }
}

impl fmt::Display for Diff {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "IR DIFF  {} → {}\n", abbreviate(&self.from, 8), abbreviate(&self.to, 8))?;
        for change in [FileChange::Added, FileChange::Removed, FileChange::Modified] {
            let files: Vec<_> = self.files.iter().filter(|file| file.change == change).collect();
            if files.is_empty() {
                continue;
            }
            writeln!(f, "{} ({}):", change.label().to_uppercase(), counted(files.len(), "file"))?;
            for file in files {
                writeln!(f, "  {}", printable(&file.path))?;
                file.symbols()
                    .try_for_each(|(sign, name)| writeln!(f, "    {sign} {}", printable(name)))?;
            }
            writeln!(f)?;
        }
        if self.is_empty() {
            write!(f, "No changes.")
        } else {
            write!(f, "Summary: {}", self.summary())
        }
    }
}
