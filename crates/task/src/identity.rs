//! A task's lasting identity, and the numbers that it has had.

use std::collections::BTreeSet;

use anyhow::{Result, anyhow};
use runecho_workspace::digest;
use serde::{Deserialize, Serialize};

use crate::Task;

/// An identity has 48 bits, which is 12 hex digits.
const UNUSED_BITS: u32 = 16;

/// A number that a task had until a merge gave it to another.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct FormerNumber {
    #[serde(deserialize_with = "crate::ids::one")]
    pub(crate) id: String,
    /// The files in `.ai/` that mean this task by that number, such as its plan and its evidence.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) files: Vec<String>,
}

pub(crate) fn new_uid() -> Result<String> {
    let bits = getrandom::u64().map_err(|error| anyhow!("cannot get a random number: {error}"))?;
    Ok(format_uid(bits))
}

impl Task {
    /// The identity that stays with the task whatever its number is.
    ///
    /// A task from an earlier release has none stored until it is changed. Every clone derives the
    /// same one for it.
    pub fn uid(&self) -> String {
        if self.uid.is_empty() {
            format_uid(digest::fingerprint(format!("{} {} {}", self.id, self.added, self.title)))
        } else {
            self.uid.clone()
        }
    }

    /// The number that the task was added with.
    pub fn first_id(&self) -> &str {
        self.formerly.first().map_or(&self.id, |former| &former.id)
    }

    /// The task's number, and then those that it has had, the latest first.
    pub fn all_ids(&self) -> impl Iterator<Item = &str> {
        let former = self.formerly.iter().rev().map(|former| former.id.as_str());
        [self.id.as_str()].into_iter().chain(former)
    }

    /// The number by which `file`, relative to `.ai/`, would mean this task. There is none if the
    /// file belongs to a task that had this one's number before.
    pub fn id_in_file(&self, file: &str) -> Option<&str> {
        let is_among = |files: &[String]| files.iter().any(|it| it == file);
        match self.formerly.iter().find(|former| is_among(&former.files)) {
            Some(former) => Some(&former.id),
            None if is_among(&self.files_of_others) => None,
            None => Some(&self.id),
        }
    }

    pub(crate) fn was_renumbered(&self) -> bool {
        !self.formerly.is_empty()
    }

    pub(crate) fn had_id(&self, id: &str) -> bool {
        self.formerly.iter().any(|former| former.id == id)
    }

    /// Stores the identity, since what it is derived from is about to change.
    pub(crate) fn store_uid(&mut self) {
        self.uid = self.uid();
    }

    pub(crate) fn renumber(&mut self, id: String) {
        if id == self.id {
            return;
        }
        self.store_uid();
        let old = std::mem::replace(&mut self.id, id);
        if !self.had_id(&old) {
            self.formerly.push(FormerNumber { id: old, files: Vec::new() });
        }
    }

    /// Notes as its own those of `files` that are named after its last number or after its issue.
    pub(crate) fn keep_files_of_last_number(&mut self, files: &BTreeSet<String>) {
        let issue = self.issue().map(|issue| issue.to_string());
        let Some((last, earlier)) = self.formerly.split_last_mut() else { return };
        for file in files {
            let number = file.split(['/', '-', '.']).find(|part| part.parse::<u64>().is_ok());
            let is_named = number.is_some_and(|it| it == last.id || Some(it) == issue.as_deref());
            if is_named && earlier.iter().chain([&*last]).all(|it| !it.files.contains(file)) {
                last.files.push(file.clone());
            }
        }
    }

    /// The ids of other tasks that this one holds.
    pub(crate) fn references_mut(&mut self) -> impl Iterator<Item = &mut String> {
        let parent = self.item.as_mut().and_then(|item| item.parent.as_mut());
        let whole = self.subtask.as_mut().map(|subtask| &mut subtask.of);
        self.blocked_by.iter_mut().chain(parent).chain(whole)
    }
}

fn format_uid(bits: u64) -> String {
    format!("{:012x}", bits >> UNUSED_BITS)
}
