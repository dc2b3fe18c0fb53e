//! Moves records between one work tree's `.ai/` and its part of the lasting copy.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Result, ensure};
use fs_err::File;
use jiff::Timestamp;
use serde_json::Value;

use super::in_git;
use crate::file::{MAX_TEXT_BYTES, if_present};
use crate::layout::{self, LASTING_FILES, LASTING_FOLDERS, LASTING_LOGS, ONE_LINE_PER_SESSION};
use crate::state::StateFile;
use crate::{AiDir, Durability, digest, log};

/// How long a wipe that has begun gets to reach the mark, before a deletion counts as deliberate.
const WIPE_TIME: Duration = Duration::from_millis(200);

/// One work tree's `.ai/` together with its part of the copy.
pub(super) struct WorkTreeCopy<'a> {
    /// The folder of this part of the copy.
    part: StateFile,
    folder: &'a AiDir,
    /// The names that git tracks in the folder. They are neither taken in nor written.
    tracked: BTreeSet<String>,
}

/// How much a merge takes in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reach {
    Everything,
    WithoutArchives,
}

/// The reason why a folder's mark is not the one that the copy knows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum FolderState {
    /// It has no mark, so what is in it has been written since a wipe.
    Wiped,
    /// It has an earlier mark, as after a stash is popped.
    Outdated,
}

impl FolderState {
    pub(super) fn of(folder: &AiDir) -> Self {
        if folder.path(layout::LASTING_MARK).exists() { Self::Outdated } else { Self::Wiped }
    }
}

/// A file's size and time. The copy of a file is given the same time, so equal stamps mean equal files.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Stamp {
    length: u64,
    modified: SystemTime,
}

/// Files by their names in `.ai/`.
pub(super) type Listing = BTreeMap<String, Stamp>;

/// Returns a number that changes when a record is written or removed, without listing the archives.
pub(super) fn glance(folder: &AiDir) -> u64 {
    let inner = [layout::LASTING_MARK, layout::PRIVATE_HANDOFFS, layout::PRIVATE_TASK_CORES];
    let names = lasting_names(Reach::Everything).chain(inner);
    let stamps: Vec<_> = names.map(|name| Stamp::of(&folder.path(name))).collect();
    digest::fingerprint(format!("{stamps:?}"))
}

pub(super) fn has_records(folder: &AiDir) -> bool {
    // A ledger alone is what any clone has.
    lasting_names(Reach::Everything).any(|name| name != layout::TASKS && folder.path(name).exists())
}

impl<'a> WorkTreeCopy<'a> {
    pub(super) fn new(part: StateFile, folder: &'a AiDir) -> Self {
        Self { part, folder, tracked: in_git::tracked_names(folder) }
    }

    /// Returns whether a commit has brought the folder's mark, which then says nothing.
    pub(super) fn is_mark_tracked(&self) -> bool {
        self.tracked.contains(layout::LASTING_MARK)
    }

    /// Puts back what git has taken away or cut short, which no edit of the user's has.
    ///
    /// A checkout overwrites an ignored file that its commit tracks, and the next one deletes it.
    /// `git clean` without `-x` takes a ledger that is not committed, and leaves the mark.
    pub(super) fn undo_losses_to_git(&self, last_followed: Timestamp) -> Result<()> {
        let (present, mut lost) =
            (self.list_folder(Reach::Everything)?, self.list_copy(Reach::Everything)?);
        lost.retain(|name, stamp| match present.get(name) {
            Some(found) => LASTING_LOGS.contains(&name.as_str()) && found.length < stamp.length,
            None => true,
        });
        if let Some(stamp) = lost.remove(layout::TASKS)
            && !in_git::has_ledger(self.folder)
        {
            self.restore(layout::TASKS, stamp, layout::TASKS, None)?;
        }
        if lost.is_empty() {
            return Ok(());
        }
        let tracked = in_git::tracked_since(self.folder, last_followed);
        for (name, stamp) in lost.iter().filter(|(name, _)| tracked.contains(*name)) {
            if LASTING_LOGS.contains(&name.as_str()) {
                self.merge_log(name, &BTreeSet::new())?;
            } else {
                self.restore(name, *stamp, name, None)?;
            }
        }
        Ok(())
    }

    /// Makes the copy the same as the folder, for as long as that `has_its_mark`.
    pub(super) fn follow(&self, has_its_mark: impl Fn() -> bool) -> Result<()> {
        let (present, copied) =
            (self.list_folder(Reach::Everything)?, self.list_copy(Reach::Everything)?);
        let mut removed: Vec<_> =
            copied.keys().filter(|name| !present.contains_key(*name)).collect();
        if self.folder.has_stand_in() {
            // The stash that has the ledger may be dropped.
            removed.retain(|name| *name != layout::TASKS);
        }
        if !removed.is_empty() {
            std::thread::sleep(WIPE_TIME);
        }
        let is_wiped = "the folder was wiped while it was being copied";
        for (name, stamp) in &present {
            if copied.get(name) == Some(stamp) {
                continue;
            }
            let Some(mut source) = if_present(File::open(self.folder.path(name)))? else {
                continue;
            };
            ensure!(has_its_mark(), is_wiped);
            let copy = self.copy_of(name);
            copy.replace_with(|out| io::copy(&mut source, out).map(drop))?;
            stamp.date(copy.path())?;
        }
        for name in removed {
            ensure!(has_its_mark(), is_wiped);
            self.copy_of(name).remove()?;
        }
        Ok(())
    }

    /// Puts into the folder what only the copy has.
    ///
    /// Where both have a file, the folder's stays, unless it is a version that the copy has had before.
    pub(super) fn merge(&self, reach: Reach, folder_state: FolderState) -> Result<()> {
        let (present, earlier) = (self.list_folder(reach)?, self.earlier_versions()?);
        for (name, stamp) in &self.list_copy(reach)? {
            let found = present.get(name).copied();
            if found == Some(*stamp)
                || name == layout::TASKS && (found.is_some() || in_git::has_ledger(self.folder))
            {
                continue;
            }
            if LASTING_LOGS.contains(&name.as_str()) {
                self.merge_log(name, &earlier)?;
                continue;
            }
            let is_outdated =
                version_of(name, &self.folder.path(name))?.is_some_and(|it| earlier.contains(&it));
            if found.is_none() || is_outdated {
                self.restore(name, *stamp, name, found)?;
            } else if name == layout::HANDOFF {
                let is_new = version_of(name, self.copy_of(name).path())?
                    .is_some_and(|it| !earlier.contains(&it));
                self.keep_both_handoffs(
                    *stamp,
                    found,
                    is_new && folder_state == FolderState::Outdated,
                )?;
            }
        }
        Ok(())
    }

    /// Keeps one of two handoffs as the current one, and the other in the archive.
    fn keep_both_handoffs(
        &self,
        stamp: Stamp,
        found: Option<Stamp>,
        is_copy_newer: bool,
    ) -> Result<()> {
        let name = layout::HANDOFF;
        let (copied, present) =
            (fs_err::read(self.copy_of(name).path())?, fs_err::read(self.folder.path(name))?);
        if copied == present {
            return Ok(());
        }
        if is_copy_newer {
            let by_hand = by_hand_name(layout::HANDOFF_ARCHIVE, &present);
            self.folder.write(&by_hand, Durability::Synced, &present)?;
            self.restore(name, stamp, name, found)
        } else {
            self.archive(name, stamp, layout::HANDOFF_ARCHIVE)
        }
    }

    /// Puts the copy of `name` into the folder's `archive`, unless the copy has that text twice.
    fn archive(&self, name: &str, stamp: Stamp, archive: &str) -> Result<()> {
        let text = fs_err::read(self.copy_of(name).path())?;
        let is_archived = self.list_copy(Reach::Everything)?.iter().any(|(other, other_stamp)| {
            other != name
                && other_stamp.length == stamp.length
                && fs_err::read(self.copy_of(other).path()).is_ok_and(|it| it == text)
        });
        if is_archived {
            Ok(())
        } else {
            self.restore(name, stamp, &by_hand_name(archive, &text), None)
        }
    }

    /// Notes the versions that the copy has now, since a stash may bring them back when they are outdated.
    pub(super) fn remember_versions(&self) -> Result<()> {
        let mut versions = self.earlier_versions()?;
        let count = versions.len();
        for name in self.list_copy(Reach::Everything)?.keys() {
            let copy = self.copy_of(name);
            if ONE_LINE_PER_SESSION.contains(&name.as_str()) {
                versions.extend(log::lines(&log::whole(copy.path())?).map(digest::fingerprint));
            } else {
                versions.extend(version_of(name, copy.path())?);
            }
        }
        if versions.len() == count { Ok(()) } else { self.versions_file().replace(&versions) }
    }

    /// Gives the records of a work tree that was removed to the folder, which is the main checkout's.
    ///
    /// Returns whether it took them all. It cannot take one whose place is git's, or lies behind a link.
    pub(super) fn hand_over(&self) -> Result<bool> {
        let (mut copied, mut took_all) = (Listing::new(), true);
        for name in lasting_names(Reach::Everything).filter(|name| *name != layout::TASKS) {
            list(self.copy_of(name).path(), name, &mut copied)?;
        }
        for (name, stamp) in &copied {
            let is_archived = [layout::HANDOFF, layout::TASK_CORE].contains(&name.as_str());
            if self.folder.readable(name).is_err() || self.tracked.contains(name) && !is_archived {
                took_all = false;
                continue;
            }
            if LASTING_LOGS.contains(&name.as_str()) {
                self.merge_log(name, &BTreeSet::new())?;
                continue;
            }
            let found = Stamp::of(&self.folder.readable(name)?);
            match (name.as_str(), found) {
                (layout::HANDOFF, Some(_)) => {
                    self.archive(name, *stamp, layout::HANDOFF_ARCHIVE)?;
                }
                // The core of a session that has lost its work tree is of use to no other.
                (layout::TASK_CORE, _) => self.archive(name, *stamp, layout::TASK_CORE_ARCHIVE)?,
                (_, None) => self.restore(name, *stamp, name, None)?,
                (_, Some(present)) if is_replaced_by_newer(name) => {
                    if present.modified < stamp.modified {
                        self.restore(name, *stamp, name, found)?;
                    }
                }
                (_, Some(_)) => {
                    let bytes = fs_err::read(self.copy_of(name).path())?;
                    if bytes != fs_err::read(self.folder.path(name))? {
                        let beside = format!("{name}.worktree-{:016x}", digest::fingerprint(bytes));
                        self.restore(name, *stamp, &beside, None)?;
                    }
                }
            }
        }
        Ok(took_all)
    }

    /// Writes the copy of `name` to `target` in the folder, unless that is no longer as it was `found`.
    fn restore(&self, name: &str, stamp: Stamp, target: &str, found: Option<Stamp>) -> Result<()> {
        let Some(mut copy) = if_present(File::open(self.copy_of(name).path()))? else {
            return Ok(());
        };
        let path = self.folder.path(target);
        let fill = |out: &mut dyn io::Write| io::copy(&mut copy, out).map(drop);
        if self.folder.stream_if(target, fill, || Stamp::of(&path) == found)? {
            // A handoff's time says in which session it was edited.
            stamp.date(&path)?;
        }
        Ok(())
    }

    /// Makes the folder's log the copy's lines, followed by those that only the folder has.
    fn merge_log(&self, name: &str, earlier: &BTreeSet<u64>) -> Result<()> {
        let copied = log::whole(self.copy_of(name).path())?;
        let _lock = self.folder.lock(name)?;
        self.folder.rewrite_log(name, |present| {
            let mut merged: Vec<_> = log::lines(&copied).collect();
            let known: HashSet<_> = merged.iter().copied().collect();
            let mut added: Vec<_> =
                log::lines(present).filter(|line| !known.contains(line)).collect();
            if ONE_LINE_PER_SESSION.contains(&name) && !added.is_empty() {
                let copied_sessions: HashSet<_> =
                    merged.iter().copied().filter_map(session_of).collect();
                added.retain(|line| {
                    !earlier.contains(&digest::fingerprint(line))
                        || session_of(line).is_none_or(|it| !copied_sessions.contains(&it))
                });
                let newer: HashSet<_> = added.iter().copied().filter_map(session_of).collect();
                merged.retain(|line| session_of(line).is_none_or(|it| !newer.contains(&it)));
            }
            log::join(merged.into_iter().chain(added))
        })
    }

    fn list_folder(&self, reach: Reach) -> Result<Listing> {
        self.list_at(reach, |name| self.folder.path(name))
    }

    fn list_copy(&self, reach: Reach) -> Result<Listing> {
        self.list_at(reach, |name| self.copy_of(name).path().to_owned())
    }

    /// Lists the lasting files, but for those that git tracks and those that a link in the folder hides.
    fn list_at(&self, reach: Reach, path_of: impl Fn(&str) -> PathBuf) -> Result<Listing> {
        let mut listing = Listing::new();
        for name in lasting_names(reach).filter(|name| self.folder.readable(name).is_ok()) {
            list(&path_of(name), name, &mut listing)?;
        }
        listing.retain(|name, _| !self.tracked.contains(name));
        Ok(listing)
    }

    /// The copy is in a folder called `.ai` too, by which the guards know its private files.
    fn copy_of(&self, name: &str) -> StateFile {
        self.part.child(layout::AI_DIR).child(name)
    }

    fn earlier_versions(&self) -> Result<BTreeSet<u64>> {
        let bytes = self.versions_file().read_bytes()?;
        // Without them, a file that a stash brings back only passes for an edit.
        Ok(bytes.and_then(|it| serde_json::from_slice(&it).ok()).unwrap_or_default())
    }

    fn versions_file(&self) -> StateFile {
        self.part.child("versions.json")
    }
}

impl Stamp {
    fn of(path: &Path) -> Option<Self> {
        let found = path.symlink_metadata().ok()?;
        Some(Self { length: found.len(), modified: found.modified().ok()? })
    }

    fn date(self, path: &Path) -> io::Result<()> {
        File::open(path)?.file().set_modified(self.modified)
    }
}

/// Adds the regular files at and below `path` to `listing`. Links, and names that are not UTF-8, are left out.
pub(super) fn list(path: &Path, name: &str, listing: &mut Listing) -> Result<()> {
    let mut pending: Vec<(PathBuf, String)> = vec![(path.to_owned(), name.to_owned())];
    while let Some((path, name)) = pending.pop() {
        let Some(found) = if_present(fs_err::symlink_metadata(&path))? else { continue };
        if found.is_file() {
            listing.insert(name, Stamp { length: found.len(), modified: found.modified()? });
        } else if found.is_dir() {
            for entry in if_present(fs_err::read_dir(&path))?.into_iter().flatten() {
                let entry = entry?;
                if let Some(inner) = entry.file_name().to_str() {
                    pending.push((entry.path(), format!("{name}/{inner}")));
                }
            }
        }
    }
    Ok(())
}

/// Returns whether `name` is a file of RunEcho's, whose newer version makes the older one worthless.
fn is_replaced_by_newer(name: &str) -> bool {
    let folders = [
        layout::HANDOFF_ARCHIVE,
        layout::TASK_CORE_ARCHIVE,
        layout::PRIVATE_HANDOFFS,
        layout::PRIVATE_TASK_CORES,
        layout::SCRATCH,
    ];
    folders.iter().any(|folder| Path::new(name).starts_with(folder))
}

/// Returns the name under which a text that belongs to no one session is kept in `archive`.
fn by_hand_name(archive: &str, text: &[u8]) -> String {
    format!("{archive}/by-hand-{:016x}.md", digest::fingerprint(text))
}

fn lasting_names(reach: Reach) -> impl Iterator<Item = &'static str> {
    let folders = if reach == Reach::Everything { LASTING_FOLDERS } else { &[] };
    LASTING_FILES.iter().chain(LASTING_LOGS).chain(folders).copied()
}

/// Returns a fingerprint of the file `name` at `path`, unless it is missing or too large to be one of RunEcho's.
fn version_of(name: &str, path: &Path) -> Result<Option<u64>> {
    if Stamp::of(path).is_none_or(|stamp| stamp.length > MAX_TEXT_BYTES) {
        return Ok(None);
    }
    let bytes = if_present(fs_err::read(path))?;
    Ok(bytes.map(|bytes| digest::fingerprint([name.as_bytes(), &bytes].concat())))
}

/// Returns the session that a line of a log is about.
pub(super) fn session_of(line: &[u8]) -> Option<String> {
    let record: Value = serde_json::from_slice(line).ok()?;
    Some(record.get("session_id").or_else(|| record.get("session"))?.as_str()?.to_owned())
}
