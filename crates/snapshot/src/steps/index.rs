//! The last known state of every path, and how a new listing differs from it.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::Result;
use jiff::Timestamp;
use rayon::prelude::*;
use runecho_exec::Deadline;
use runecho_exec::platform::OsStringExt;
use runecho_workspace::file;
use serde::{Deserialize, Serialize};

use super::StepStore;
use super::objects::ObjectId;
use super::scan::{self, Entry, Scan};
use super::version::{Change, Changes, Content, MAX_FILE_BYTES, Unsaved, Version};

/// The number in its name changes with its layout.
const FILE_NAME: &str = "index-1";

/// A listing of the work tree, with the id of each file's contents.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Index {
    /// The time at which the listing began, in nanoseconds since 1970.
    scanned_at: i64,
    pub(super) entries: Vec<Entry>,
}

/// The saving of files' contents, within the store's limit.
pub(super) struct Saving<'a> {
    store: &'a StepStore<'a>,
    /// What the objects take up. With none, files are only hashed.
    stored_bytes: Option<AtomicU64>,
    max_bytes: u64,
}

impl StepStore<'_> {
    /// Reads the index. A damaged one is none, and the next listing starts the record afresh.
    pub(super) fn read_index(&self) -> Result<Option<Index>> {
        let bytes = file::if_present(fs_err::read(self.file(FILE_NAME).path()))?;
        Ok(bytes.and_then(|bytes| postcard::from_bytes(&bytes).ok()))
    }

    pub(super) fn write_index(&self, index: &Index) -> Result<()> {
        self.file(FILE_NAME).replace_bytes(&postcard::to_allocvec(index)?)
    }

    /// Lists the work tree, with the contents that the `last` index still vouches for.
    pub(super) fn scan(
        &self,
        last: Option<&Index>,
        rereads_rules: bool,
        deadline: Deadline,
    ) -> Result<Index> {
        let scanned_at = Timestamp::now().as_nanosecond().try_into()?;
        let (last_entries, last_scanned_at) =
            last.map_or((&[][..], 0), |it| (&it.entries, it.scanned_at));
        let scan =
            Scan::new(self.root(), self.workspace().state().dir(), last_scanned_at, deadline);
        Ok(Index { scanned_at, entries: scan.run(last_entries, rereads_rules)? })
    }
}

impl Index {
    /// Returns the entry at `path`, which is relative to the root.
    pub(super) fn entry(&self, path: &Path) -> Option<&Entry> {
        let mut entries = &self.entries;
        for name in path.parent()? {
            entries = scan::find(entries, name)?.children.as_ref()?;
        }
        scan::find(entries, path.file_name()?)
    }

    /// Returns whether the listing says what is at `path`. It does not look into an ignored folder.
    pub(super) fn covers(&self, path: &Path) -> bool {
        let mut entries = &self.entries;
        for name in path {
            match scan::find(entries, name) {
                Some(entry) if entry.is_ignored() => return false,
                Some(Entry { children: Some(children), .. }) => entries = children,
                Some(entry) => return !entry.version.is_folder(),
                None => break,
            }
        }
        true
    }

    /// Returns each file whose contents are missing, with the reason.
    pub(super) fn unsaved(&self) -> Vec<(PathBuf, Unsaved)> {
        let mut found = Vec::new();
        scan::visit(&self.entries, &mut PathBuf::new(), &mut |folder, entry| {
            let reason = match entry.version.unsaved() {
                _ if entry.is_ignored() => Some(Unsaved::Ignored),
                None if entry.version.is_folder() && entry.children.is_none() => {
                    Some(Unsaved::Unreadable)
                }
                reason => reason,
            };
            found.extend(reason.map(|reason| (folder.join(entry.name()), reason)));
        });
        found
    }

    /// Returns the files that wait to be saved, the newest first, since git is least likely to have those.
    pub(super) fn waiting(&mut self) -> Vec<(PathBuf, &mut Entry)> {
        fn collect<'a>(
            entries: &'a mut [Entry],
            folder: &Path,
            found: &mut Vec<(PathBuf, &'a mut Entry)>,
        ) {
            for entry in entries {
                if entry.version.unsaved() == Some(Unsaved::NoTime) {
                    found.push((folder.join(entry.name()), entry));
                } else if entry.children.is_some() {
                    let path = folder.join(entry.name());
                    collect(entry.children.as_deref_mut().unwrap_or_default(), &path, found);
                }
            }
        }
        let mut found = Vec::new();
        collect(&mut self.entries, Path::new(""), &mut found);
        found.sort_by_key(|(_, entry)| Reverse(entry.stamp.modified));
        found
    }

    /// Takes the contents of waiting files from `other`, where it has seen the same file.
    pub(super) fn take_contents_from(&mut self, other: &Self) {
        for (path, entry) in self.waiting() {
            if let Some(known) = other.entry(&path).filter(|known| known.stamp == entry.stamp) {
                entry.version.content = known.version.content;
            }
        }
    }

    /// Returns what has changed since `last`.
    pub(super) fn changes_since(&self, last: &Self) -> Changes {
        let mut changes = Changes::new();
        compare_folders(&last.entries, &self.entries, Path::new(""), &mut changes);
        changes
    }
}

impl<'a> Saving<'a> {
    /// Saves into `store`, whose objects take up `stored_bytes`, until they take up `max_bytes`.
    pub(super) fn new(store: &'a StepStore<'a>, stored_bytes: u64, max_bytes: u64) -> Self {
        Self { store, stored_bytes: Some(stored_bytes.into()), max_bytes }
    }

    /// Works out the ids of contents, and writes nothing.
    pub(super) fn only_hashing(store: &'a StepStore<'a>) -> Self {
        Self { store, stored_bytes: None, max_bytes: u64::MAX }
    }

    pub(super) fn stored_bytes(&self) -> u64 {
        self.stored_bytes.as_ref().map_or(0, |bytes| bytes.load(Ordering::Relaxed))
    }

    /// Saves `files` in their order, until the deadline. Returns whether all have had their turn.
    pub(super) fn save_all(
        &self,
        files: Vec<(PathBuf, &mut Entry)>,
        deadline: Deadline,
    ) -> Result<bool> {
        if files.is_empty() {
            return Ok(true);
        }
        let in_time = files.into_iter().take_while(|_| !deadline.has_passed());
        in_time.par_bridge().try_for_each(|(path, entry)| self.save(&path, entry))?;
        Ok(!deadline.has_passed())
    }

    /// Saves what is at `path` now, whether or not it is ignored, and returns its version.
    pub(super) fn save_path(&self, path: &Path) -> Result<Option<Version>> {
        let Some(metadata) = self.store.metadata_at(path) else { return Ok(None) };
        let Some(mut entry) = Entry::new(Vec::new(), &metadata) else { return Ok(None) };
        if entry.version.unsaved() == Some(Unsaved::NoTime) {
            self.save(path, &mut entry)?;
        }
        Ok(Some(entry.version))
    }

    fn save(&self, path: &Path, entry: &mut Entry) -> Result<()> {
        let path = self.store.root().join(path);
        let (contents, content): (_, fn(ObjectId) -> Content) = match std::fs::read_link(&path) {
            Ok(target) => (Some(target.into_os_string().into_vec()), Content::Link),
            Err(_) => (file::read_bytes(&path, MAX_FILE_BYTES).ok().flatten(), Content::File),
        };
        let Some(contents) = contents else {
            entry.mark_unsaved(Unsaved::Unreadable);
            return Ok(());
        };
        let id = ObjectId::of(&contents);
        if let Some(stored_bytes) = &self.stored_bytes {
            if self.stored_bytes() >= self.max_bytes && !self.store.object_file(id).exists() {
                entry.mark_unsaved(Unsaved::StoreFull);
                return Ok(());
            }
            stored_bytes.fetch_add(self.store.write_object(id, &contents)?, Ordering::Relaxed);
        }
        entry.version.content = content(id);
        Ok(())
    }
}

fn compare_folders(old: &[Entry], new: &[Entry], folder: &Path, changes: &mut Changes) {
    let (mut old, mut new) = (old.iter().peekable(), new.iter().peekable());
    while let Some(name) = old.peek().into_iter().chain(new.peek()).map(|it| it.name()).min() {
        compare(
            old.next_if(|it| it.name() == name),
            new.next_if(|it| it.name() == name),
            folder,
            changes,
        );
    }
}

fn compare(old: Option<&Entry>, new: Option<&Entry>, folder: &Path, changes: &mut Changes) {
    let Some(either) = old.or(new) else { return };
    let path = || folder.join(either.name());
    // Of the ignored files, only the loss of one is news.
    if new.is_some_and(Entry::is_ignored) && old.is_none_or(Entry::is_ignored) {
        return;
    }
    if old.zip(new).is_none_or(|(old, new)| differ(old, new)) {
        changes.insert(
            path(),
            Change { before: old.map(recorded_version), after: new.map(recorded_version) },
        );
    }
    // What comes into view or goes out of it, as when an ignore rule changes, is neither created nor deleted.
    let is_hidden = |entry: &Entry| entry.version.is_folder() && entry.children.is_none();
    let [old_children, new_children] =
        [old, new].map(|it| it.and_then(|it| it.children.as_deref()));
    if old_children.or(new_children).is_some() && !old.into_iter().chain(new).any(is_hidden) {
        compare_folders(
            old_children.unwrap_or_default(),
            new_children.unwrap_or_default(),
            &path(),
            changes,
        );
    }
}

fn differ(old: &Entry, new: &Entry) -> bool {
    if old.version.unsaved().or(new.version.unsaved()).is_none() {
        return old.version != new.version;
    }
    let outside = |entry: &Entry| (entry.stamp.bytes, entry.stamp.modified, entry.version.mode);
    outside(old) != outside(new)
}

/// An ignored folder is recorded like an ignored file, since nothing that was in it can be brought back.
fn recorded_version(entry: &Entry) -> Version {
    if !entry.is_ignored() || !entry.version.is_folder() {
        return entry.version;
    }
    Version {
        content: Content::Unsaved { reason: Unsaved::Ignored, bytes: 0, modified: 0 },
        ..entry.version
    }
}
