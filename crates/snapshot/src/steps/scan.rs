//! Lists a work tree, and takes from the last listing whatever the file system says is unchanged.

use std::ffi::OsStr;
use std::fs::{self, Metadata};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Result, ensure};
use rayon::prelude::*;
use runecho_exec::git::layout::WorkTree;
use runecho_exec::platform::{MetadataExt, OsStrExt, OsStringExt};
use runecho_exec::{Deadline, Unfinished};
use runecho_workspace::git_ignore::{self, IgnoreRules};
use runecho_workspace::layout;
use serde::{Deserialize, Serialize};

use super::version::{Content, MAX_FILE_BYTES, Unsaved, Version};

/// The most files and folders in a work tree that is recorded.
const MAX_ENTRIES: usize = 500_000;
/// The name under which an undo writes a file before it puts it in place.
pub(super) const UNDO_SCRATCH_NAME: &str = ".runecho-undo";
/// A smaller tree is listed in less time than it takes to start threads.
const MIN_ENTRIES_FOR_THREADS: usize = 300;
const NANOSECONDS: i64 = 1_000_000_000;
/// How far apart two writes must be for a file's time to tell them apart, where it has fractions of a second.
const CLOCK_TICK_NANOSECONDS: i64 = 20_000_000;

/// A file, a link or a folder.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Entry {
    #[serde(
        serialize_with = "serde_bytes::serialize",
        deserialize_with = "serde_bytes::deserialize"
    )]
    name: Vec<u8>,
    pub(super) stamp: Stamp,
    pub(super) version: Version,
    /// Whether an ignore rule names it or a folder above it. Git may track it all the same.
    is_named_by_rule: bool,
    /// A folder's entries, sorted by name, unless it is ignored or cannot be read.
    pub(super) children: Option<Vec<Entry>>,
}

/// What the file system says of a file without reading it. Times are nanoseconds since 1970.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Stamp {
    pub(super) bytes: u64,
    pub(super) modified: i64,
    /// The time of the last change of any kind, which no program can set.
    changed: i64,
    inode: u64,
}

/// One listing of a work tree.
pub(super) struct Scan<'a> {
    root: &'a Path,
    /// A folder in the work tree that is RunEcho's own, as its state may be.
    own_folder: &'a Path,
    /// The time at which the last listing began.
    last_scanned_at: i64,
    deadline: Deadline,
    entry_count: AtomicUsize,
}

/// What holds for all entries of one folder.
#[derive(Clone, Copy)]
struct Surroundings<'a> {
    rules: &'a IgnoreRules,
    /// Whether the rules may differ from those of the last listing.
    are_rules_new: bool,
    is_named_by_rule: bool,
    uses_threads: bool,
}

impl<'a> Scan<'a> {
    pub(super) fn new(
        root: &'a Path,
        own_folder: &'a Path,
        last_scanned_at: i64,
        deadline: Deadline,
    ) -> Self {
        Self { root, own_folder, last_scanned_at, deadline, entry_count: AtomicUsize::new(0) }
    }

    /// Lists the root. A file that may differ from the `last` listing is marked as waiting to be saved.
    ///
    /// A change of the repository's or the user's general rules is noticed only if it `rereads_rules`.
    pub(super) fn run(&self, last: &[Entry], rereads_rules: bool) -> Result<Vec<Entry>> {
        let uses_threads = self.last_scanned_at == 0 || count(last) >= MIN_ENTRIES_FOR_THREADS;
        let rules = &IgnoreRules::above(self.root, self.deadline);
        let around = Surroundings {
            rules,
            are_rules_new: rereads_rules,
            is_named_by_rule: false,
            uses_threads,
        };
        let entries = self.list(self.root, last, around)?;
        entries.ok_or_else(|| anyhow::anyhow!("{} cannot be read", self.root.display()))
    }

    /// Returns the entries of `folder`, unless it cannot be read or is a work tree of its own.
    fn list(
        &self,
        folder: &Path,
        last: &[Entry],
        outer: Surroundings<'_>,
    ) -> Result<Option<Vec<Entry>>> {
        ensure!(!self.deadline.has_passed(), Unfinished::TimedOut);
        let Some(mut entries) = read_folder(folder) else { return Ok(None) };
        let count = self.entry_count.fetch_add(entries.len(), Ordering::Relaxed) + entries.len();
        ensure!(
            count <= MAX_ENTRIES,
            "{} has over {MAX_ENTRIES} files; have git ignore those that are generated",
            self.root.display()
        );

        let (nested_rules, own_rules);
        let (mut around, is_root) = (outer, folder == self.root);
        if !is_root && find(&entries, ".git").is_some() {
            if WorkTree::at(folder).is_some_and(|tree| tree.is_linked) {
                return Ok(None);
            }
            nested_rules = around.rules.of_nested_repository(folder);
            (around.rules, around.is_named_by_rule) = (&nested_rules, false);
        }
        let [rules_now, rules_then] =
            [&entries, last].map(|it| Some(find(it, git_ignore::FILE_NAME)?.stamp));
        around.are_rules_new |=
            rules_now != rules_then || rules_now.is_some_and(|it| !self.is_settled(it));
        if rules_now.is_some() {
            own_rules = around.rules.with_file_in(folder);
            around.rules = &own_rules;
        }
        entries.retain(|entry| {
            let name = entry.name();
            name != UNDO_SCRATCH_NAME && (!is_root || name != ".git" && layout::is_work(name))
        });

        let mut subfolders = Vec::new();
        for entry in &mut entries {
            let known = find(last, entry.name());
            if self.classify(entry, known, folder, around) && entry.version.is_folder() {
                subfolders.push((entry, known.and_then(|it| it.children.as_deref())));
            }
        }
        let list_subfolder = |(entry, last): (&mut Entry, Option<&[Entry]>)| {
            let path = folder.join(entry.name());
            if path != self.own_folder {
                let around = Surroundings { is_named_by_rule: entry.is_named_by_rule, ..around };
                entry.children = self.list(&path, last.unwrap_or_default(), around)?;
            }
            anyhow::Ok(())
        };
        if around.uses_threads {
            subfolders.into_par_iter().try_for_each(list_subfolder)?;
        } else {
            subfolders.into_iter().try_for_each(list_subfolder)?;
        }
        Ok(Some(entries))
    }

    /// Fills in what is `known` of `entry`, and returns whether it is part of the record.
    fn classify(
        &self,
        entry: &mut Entry,
        known: Option<&Entry>,
        folder: &Path,
        around: Surroundings<'_>,
    ) -> bool {
        let is_folder = entry.version.is_folder();
        let is_ignored = match known {
            Some(known) if !around.are_rules_new && known.version.is_folder() == is_folder => {
                entry.is_named_by_rule = known.is_named_by_rule;
                known.is_ignored()
            }
            // A nested repository is not saved, but its loss is noted.
            _ if entry.name() == ".git" => {
                entry.is_named_by_rule = true;
                true
            }
            _ => {
                let path = folder.join(entry.name());
                entry.is_named_by_rule =
                    around.is_named_by_rule || around.rules.names(&path, is_folder);
                entry.is_named_by_rule && !around.rules.is_tracked_anyway(&path)
            }
        };
        if is_folder {
            return !is_ignored;
        }
        if is_ignored {
            entry.mark_unsaved(Unsaved::Ignored);
        } else if let Some(known) = known
            && known.stamp == entry.stamp
            && self.is_settled(known.stamp)
            && !known.is_ignored()
        {
            entry.version.content = known.version.content;
        }
        !is_ignored
    }

    /// Returns whether a write after the last listing would have changed `stamp`.
    fn is_settled(&self, stamp: Stamp) -> bool {
        let has_fractions = stamp.changed % NANOSECONDS != 0;
        let tick = if has_fractions { CLOCK_TICK_NANOSECONDS } else { 2 * NANOSECONDS };
        stamp.changed.abs_diff(self.last_scanned_at) > tick.unsigned_abs()
    }
}

impl Entry {
    /// Returns the entry that `metadata` describes, unless that is a device, a pipe or a socket.
    pub(super) fn new(name: Vec<u8>, metadata: &Metadata) -> Option<Self> {
        let version = Version { mode: metadata.mode() & 0o7777, content: Content::Folder };
        let mut entry = Self {
            name,
            stamp: Stamp::default(),
            version,
            is_named_by_rule: false,
            children: None,
        };
        if metadata.is_dir() {
            return Some(entry);
        }
        if !metadata.is_file() && !metadata.is_symlink() {
            return None;
        }
        let time = |seconds: i64, nanoseconds| {
            seconds.saturating_mul(NANOSECONDS).saturating_add(nanoseconds)
        };
        entry.stamp = Stamp {
            bytes: metadata.len(),
            modified: time(metadata.mtime(), metadata.mtime_nsec()),
            changed: time(metadata.ctime(), metadata.ctime_nsec()),
            inode: metadata.ino(),
        };
        entry.mark_unsaved(if metadata.len() > MAX_FILE_BYTES {
            Unsaved::TooLarge
        } else {
            Unsaved::NoTime
        });
        Some(entry)
    }

    pub(super) fn name(&self) -> &OsStr {
        OsStr::from_bytes(&self.name)
    }

    pub(super) fn mark_unsaved(&mut self, reason: Unsaved) {
        let Stamp { bytes, modified, .. } = self.stamp;
        self.version.content = Content::Unsaved { reason, bytes, modified };
    }

    pub(super) fn is_ignored(&self) -> bool {
        self.version.unsaved() == Some(Unsaved::Ignored)
            || self.is_named_by_rule && self.version.is_folder() && self.children.is_none()
    }
}

/// Returns the entry called `name` among sorted `entries`.
pub(super) fn find(entries: &[Entry], name: impl AsRef<OsStr>) -> Option<&Entry> {
    let name = name.as_ref().as_bytes();
    entries.binary_search_by(|entry| entry.name.as_slice().cmp(name)).ok().map(|at| &entries[at])
}

/// Calls `visit` with each of `entries` and all below them, and with its folder's path, which starts as `folder`.
pub(super) fn visit<'a>(
    entries: &'a [Entry],
    folder: &mut PathBuf,
    visitor: &mut impl FnMut(&Path, &'a Entry),
) {
    for entry in entries {
        visitor(folder, entry);
        if let Some(children) = &entry.children {
            folder.push(entry.name());
            visit(children, folder, visitor);
            folder.pop();
        }
    }
}

fn count(entries: &[Entry]) -> usize {
    entries.len()
        + entries.iter().filter_map(|entry| entry.children.as_deref()).map(count).sum::<usize>()
}

/// Returns what is in `folder`, sorted by name. A folder that can be read only in part counts as unreadable.
fn read_folder(folder: &Path) -> Option<Vec<Entry>> {
    let mut entries = Vec::new();
    for found in fs::read_dir(folder).ok()? {
        let found = found.ok()?;
        if let Some(metadata) = runecho_workspace::file::if_present(found.metadata()).ok()? {
            entries.extend(Entry::new(found.file_name().into_vec(), &metadata));
        }
    }
    entries.sort_unstable_by(|a, b| a.name.cmp(&b.name));
    Some(entries)
}
