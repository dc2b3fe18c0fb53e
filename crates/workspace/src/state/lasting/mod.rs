//! The lasting copy of a project's records, which outlives whatever happens to a work tree.
//!
//! Features read and write `.ai/` and know nothing of the copy. A mark in `.ai/` says which of the
//! two leads. While it is the mark that the copy knows, the copy follows `.ai/`, so edits and
//! deletions count. If it is missing or an older one, the folder was wiped, is new to the copy, or
//! has come back from a stash. Then the two are merged, which deletes nothing. A file that git tracks
//! is a branch's, so it is neither copied nor written.
//!
//! A new mark is written before a merge and is noted in the copy after it. So a merge that is
//! killed, or whose folder is wiped meanwhile, is simply done again.

mod forget;
mod in_git;
mod work_tree;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

pub use self::forget::{Forgetting, Removals};
use self::work_tree::{FolderState, Reach, WorkTreeCopy};
use super::file::make_folder;
use super::{StateFile, UserFile};
use crate::file::if_present;
use crate::folder_id::folder_id;
use crate::{AiDir, Durability, Lock, Project, State, StoredPath, layout, stash};

/// The lasting copy of one project's records, as one of its work trees uses it.
#[derive(Debug, Clone)]
pub struct LastingCopy {
    state: State,
    project: Project,
    project_id: String,
}

/// What a copy knows of its project.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Contents {
    /// Every place where one of its work trees has been.
    roots: Vec<StoredPath>,
    /// The project's work trees, by the identity of each one's folder.
    work_trees: BTreeMap<String, KnownWorkTree>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct KnownWorkTree {
    root: StoredPath,
    /// The text of the mark in its `.ai/`.
    mark: String,
    /// [`work_tree::glance`] as it was when the copy last followed the work tree.
    glance: u64,
    /// When the copy last took a change from this work tree.
    #[serde(default)]
    followed_at: Timestamp,
}

/// A guard that makes the copy follow what was written, when the last clone of a workspace goes.
#[derive(Debug)]
pub(crate) struct FollowOnDrop(pub(crate) LastingCopy);

impl Drop for FollowOnDrop {
    fn drop(&mut self) {
        // The records are still in `.ai/`. The next hook has a worker try again, which logs a failure.
        let _ = self.0.follow_changes();
    }
}

impl LastingCopy {
    /// Returns the copy of `project`, which need not exist yet. Outside a project there is none.
    pub(crate) fn of(state: &State, project: &Project) -> Option<Self> {
        let project_id = project.if_any()?.id()?;
        Some(Self { state: state.clone(), project: project.clone(), project_id })
    }

    /// Brings `.ai/` and the copy into agreement. It looks at every file, so it is not for hooks.
    pub fn synchronize(&self) -> Result<()> {
        if !self.contents_file().exists() && !self.has_records() {
            return Ok(());
        }
        let _lock = self.lock()?;
        let mut contents = self.contents()?;
        for (root, folder) in self.project.work_trees() {
            if let Some(stand_in) = leftover_stand_in(root, folder) {
                self.synchronize_folder(&mut contents, root, &stand_in)?;
                stand_in.remove_stand_in()?;
            }
            self.synchronize_folder(&mut contents, root, folder)?;
        }
        for id in removed_work_trees(&contents) {
            let (root, folder) = (self.project.main_root(), self.project.records());
            let removed = self.work_tree_copy(&id, folder);
            let is_handed_over = removed.hand_over()?;
            self.synchronize_folder(&mut contents, root, folder)?;
            if is_handed_over {
                if_present(fs_err::remove_dir_all(self.file(&id).path()))?;
            }
            contents.work_trees.remove(&id);
            self.contents_file().replace(&contents)?;
        }
        Ok(())
    }

    /// Brings back what is missing from `.ai/`. If nothing is, it costs a few calls to the system.
    pub(crate) fn restore(&self) -> Result<()> {
        self.restore_all().inspect_err(|error| self.keep_ledgers_place(error))
    }

    /// Brings back the files that a brief is made from, and leaves the archives to a worker.
    pub fn restore_for_hook(&self) -> Result<()> {
        self.restore_without_archives().inspect_err(|error| self.keep_ledgers_place(error))
    }

    /// Keeps this process from starting a new ledger, if the copy has one that is to come back.
    fn keep_ledgers_place(&self, error: &anyhow::Error) {
        let (root, records) = (self.project.main_root(), self.project.records());
        let Some(id) = folder_id(root) else { return };
        let copied = self.file(&id).child(layout::AI_DIR).child(layout::TASKS);
        if copied.exists() && !records.path(layout::TASKS).exists() && !in_git::has_ledger(records)
        {
            records.note_unrestored_ledger(error);
        }
    }

    fn restore_all(&self) -> Result<()> {
        let contents = self.contents()?;
        let is_whole = self.project.work_trees().all(|(root, folder)| {
            known(&contents, root)
                .is_none_or(|it| has_mark(folder, &it.mark) && !self.lacks_a_file(root, folder))
        });
        if is_whole && !self.has_leftovers(&contents) { Ok(()) } else { self.synchronize() }
    }

    fn restore_without_archives(&self) -> Result<()> {
        let contents = self.contents()?;
        if self.has_leftovers(&contents) {
            return self.synchronize();
        }
        for (root, folder) in self.project.work_trees() {
            if known(&contents, root).is_some_and(|it| !has_mark(folder, &it.mark)) {
                self.work_tree_copy(&id_of(root)?, folder)
                    .merge(Reach::WithoutArchives, FolderState::of(folder))?;
            }
        }
        Ok(())
    }

    /// Returns whether [`Self::synchronize`] has work to do. Its cost does not grow with the records.
    pub fn is_behind(&self) -> Result<bool> {
        let contents = self.contents()?;
        Ok(self.project.work_trees().any(|(root, folder)| match known(&contents, root) {
            Some(known) => known.root.get() != root || known.glance != work_tree::glance(folder),
            None => work_tree::has_records(folder),
        }))
    }

    /// Synchronizes, unless that would put files back: a stash may have just taken them away.
    fn follow_changes(&self) -> Result<()> {
        let contents = self.contents()?;
        let was_wiped = self.project.work_trees().any(|(root, folder)| {
            known(&contents, root).is_some_and(|it| !has_mark(folder, &it.mark))
        });
        if !was_wiped && self.is_behind()? { self.synchronize() } else { Ok(()) }
    }

    fn synchronize_folder(
        &self,
        contents: &mut Contents,
        root: &Path,
        folder: &AiDir,
    ) -> Result<()> {
        let id = id_of(root)?;
        let copy = self.work_tree_copy(&id, folder);
        if copy.is_mark_tracked() {
            return Ok(());
        }
        let mark = match contents.work_trees.get(&id) {
            Some(known) if has_mark(folder, &known.mark) => {
                copy.undo_losses_to_git(known.followed_at)?;
                known.mark.clone()
            }
            None if !work_tree::has_records(folder) => return Ok(()),
            _ => {
                let (mark, folder_state) =
                    (format!("{id} {}\n", Timestamp::now()), FolderState::of(folder));
                folder.write(layout::LASTING_MARK, Durability::Synced, mark.as_bytes())?;
                copy.merge(Reach::Everything, folder_state)?;
                copy.remember_versions()?;
                mark
            }
        };
        // It is taken first, so that what changes meanwhile is noticed next time.
        let glance = work_tree::glance(folder);
        copy.follow(|| has_mark(folder, &mark))?;

        let (root, before) = (StoredPath::new(root), contents.clone());
        if !contents.roots.contains(&root) {
            contents.roots.push(root.clone());
        }
        let followed_at = match before.work_trees.get(&id) {
            Some(known) if known.glance == glance => known.followed_at,
            _ => Timestamp::now(),
        };
        contents.work_trees.insert(id, KnownWorkTree { root, mark, glance, followed_at });
        if *contents == before { Ok(()) } else { self.contents_file().replace(contents) }
    }

    /// Returns whether the folder lacks one of the single files that the copy has.
    fn lacks_a_file(&self, root: &Path, folder: &AiDir) -> bool {
        let Some(id) = folder_id(root) else { return false };
        let copied = self.file(&id).child(layout::AI_DIR);
        let mut names = layout::LASTING_FILES.iter().chain(layout::LASTING_LOGS);
        names.any(|name| !folder.path(name).exists() && copied.child(name).exists())
    }

    fn has_records(&self) -> bool {
        self.project.work_trees().any(|(_, folder)| work_tree::has_records(folder))
    }

    /// Returns whether the records of a removed work tree, or of the time of a stash, wait to be taken in.
    fn has_leftovers(&self, contents: &Contents) -> bool {
        let mut own = self.project.work_trees();
        !removed_work_trees(contents).is_empty()
            || own.any(|(root, folder)| leftover_stand_in(root, folder).is_some())
    }

    fn work_tree_copy<'a>(&self, id: &str, folder: &'a AiDir) -> WorkTreeCopy<'a> {
        WorkTreeCopy::new(self.file(id), folder)
    }

    /// Locks the copy's folder, which a command in the host's sandbox can do too.
    fn lock(&self) -> Result<Lock> {
        let folder = self.file("");
        make_folder(folder.path())?;
        Lock::on_folder(folder.path())
    }

    /// Damaged contents count as absent. That leads to a merge, which loses nothing.
    fn contents(&self) -> Result<Contents> {
        let bytes = self.contents_file().read_bytes()?;
        Ok(bytes.and_then(|it| serde_json::from_slice(&it).ok()).unwrap_or_default())
    }

    fn contents_file(&self) -> StateFile {
        self.file("contents.json")
    }

    fn file(&self, name: &str) -> StateFile {
        self.state.user_file(UserFile::LastingCopy { project_id: &self.project_id, name })
    }
}

fn id_of(root: &Path) -> Result<String> {
    folder_id(root).with_context(|| format!("{} is gone", root.display()))
}

fn known<'a>(contents: &'a Contents, root: &Path) -> Option<&'a KnownWorkTree> {
    contents.work_trees.get(&folder_id(root)?)
}

fn has_mark(folder: &AiDir, mark: &str) -> bool {
    folder.read_text(layout::LASTING_MARK).is_ok_and(|text| text.as_deref() == Some(mark))
}

/// Returns the work trees that are no longer where they were. One that has only moved is taken in again later.
fn removed_work_trees(contents: &Contents) -> BTreeSet<String> {
    let all = contents.work_trees.iter();
    let removed = all.filter(|(id, known)| folder_id(known.root.get()).as_ref() != Some(id));
    removed.map(|(id, _)| id.clone()).collect()
}

/// Returns the stand-in of a stash that has since been popped or dropped.
fn leftover_stand_in(root: &Path, folder: &AiDir) -> Option<AiDir> {
    if folder.has_stand_in() {
        return None;
    }
    let stand_in = stash::stand_in_of(root).filter(|it| it.exists())?;
    Some(AiDir::with_stand_in(root, Some(stand_in)))
}
