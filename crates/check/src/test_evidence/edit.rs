//! A change to one file of code.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use anyhow::Result;
use runecho_snapshot::steps::{Change, StepStore};
use runecho_workspace::{digest, text};

use super::source;

/// A file's text before and after a change, or only the part of it that has changed.
#[derive(Debug, Clone)]
pub(super) struct Edit {
    /// The file, relative to the root.
    pub(super) path: PathBuf,
    pub(super) before: String,
    pub(super) after: String,
    /// Whether the change has made the file.
    pub(super) is_new: bool,
}

impl Edit {
    pub(super) fn of_bytes(path: &Path, before: Option<Vec<u8>>, after: Option<Vec<u8>>) -> Self {
        let is_new = before.is_none();
        Self { path: path.to_owned(), before: text_of(before), after: text_of(after), is_new }
    }

    pub(super) fn of_record(store: &StepStore<'_>, path: &Path, change: Change) -> Result<Self> {
        Ok(Self::of_bytes(path, store.contents(change.before)?, store.contents(change.after)?))
    }
}

/// Returns the text of a file with these `bytes`. One that is absent has none.
pub(super) fn text_of(bytes: Option<Vec<u8>>) -> String {
    String::from_utf8_lossy(&text::to_utf8(&bytes.unwrap_or_default())).into_owned()
}

/// Returns the files whose code `edits` leave different. Comments, layout and what was put back do not count.
pub(super) fn changed_code(edits: impl IntoIterator<Item = Edit>) -> Vec<PathBuf> {
    let mut balances = BTreeMap::<PathBuf, HashMap<u64, i64>>::new();
    for Edit { path, before, after, .. } in edits {
        let texts =
            [(before, -1), (after, 1)].map(|(text, sign)| (source::essence(&path, &text), sign));
        let balance = balances.entry(path).or_default();
        for (essence, sign) in texts {
            *balance.entry(digest::fingerprint(essence)).or_default() += sign;
        }
    }
    balances.retain(|_, balance| balance.values().any(|count| *count != 0));
    balances.into_keys().collect()
}
