//! Reverses one step, and keeps what has been done since.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::fs::Permissions;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use runecho_exec::Deadline;
use runecho_exec::git::runner::Runner;
use runecho_exec::platform::named::{self, OpenOptionsExt};
use runecho_exec::platform::{OsStrExt, PermissionsExt};
use runecho_workspace::file::{self, PRIVATE_MODE};

use super::index::Saving;
use super::objects::ObjectId;
use super::recording::{Listing, Recording};
use super::scan::UNDO_SCRATCH_NAME;
use super::version::{Change, Content, Version};
use super::{Cause, Step, StepStore, is_tools_output};

/// What undoing a step would do.
#[derive(Debug)]
pub struct UndoPlan {
    step_number: u64,
    /// What becomes of each path that is not already as it was before the step.
    pub reversals: BTreeMap<PathBuf, Reversal>,
    /// The results of merges, which are not in the store yet.
    merged: Vec<Vec<u8>>,
}

/// What an undo does with one path.
#[derive(Debug, Clone)]
pub enum Reversal {
    /// It makes this change. The result may have later edits merged in.
    Make { change: Change, keeps_later_edits: bool },
    /// It leaves the path alone, for this reason.
    Leave(String),
}

impl StepStore<'_> {
    /// Works out how to undo what `step` did at or below `paths`, which are relative to the root. With none, all of it.
    pub fn plan_undo(&self, step: &Step, paths: &[PathBuf]) -> Result<UndoPlan> {
        let mut plan =
            UndoPlan { step_number: step.number, reversals: BTreeMap::new(), merged: Vec::new() };
        for wanted in paths {
            let is_changed = step.changes.keys().any(|path| path.starts_with(wanted));
            ensure!(
                is_changed,
                "step {} did not change {}; `ai-session changes` lists what each step did",
                step.number,
                wanted.display()
            );
        }
        let hashing = Saving::only_hashing(self);
        for (path, change) in &step.changes {
            // A file comes back only with its folders.
            let is_needed = |wanted: &PathBuf| {
                path.starts_with(wanted)
                    || wanted.starts_with(path) && change.before.is_some_and(Version::is_folder)
            };
            if paths.is_empty() || paths.iter().any(is_needed) {
                let present = hashing.save_path(path)?;
                match self.target_of(path, *change, present, &mut plan.merged) {
                    Ok(target) if target == present => {}
                    Ok(target) => {
                        let change_to_make = Change { before: present, after: target };
                        let reversal = Reversal::Make {
                            change: change_to_make,
                            keeps_later_edits: target != change.before,
                        };
                        plan.reversals.insert(path.clone(), reversal);
                    }
                    Err(why) => {
                        plan.reversals.insert(path.clone(), Reversal::Leave(format!("{why:#}")));
                    }
                }
            }
        }
        if paths.is_empty() {
            self.keep_only_copies(step, &mut plan);
        }
        self.respect_folders(&mut plan)?;
        Ok(plan)
    }

    /// Carries out `plan` as a step of its own, and returns that step's number.
    ///
    /// The step is saved before the first file is touched, and each file is replaced whole. So an undo
    /// that is killed can be run again, or undone.
    pub fn undo(&self, plan: &UndoPlan) -> Result<u64> {
        let mut recording = Recording::begin(self)?;
        if recording.calls.obstacle.is_none() {
            recording.note_changes(Listing::until(Deadline::NEVER))?;
        }
        let present =
            recording.save_paths(plan.changes().map(|(path, _)| path.to_owned()).collect())?;
        for (path, change) in plan.changes() {
            if let Some(reason) = present[path].and_then(Version::unsaved) {
                bail!(
                    "{} cannot be saved first, since {}; nothing was undone",
                    path.display(),
                    reason.description()
                );
            }
            ensure!(
                present[path] == change.before,
                "{} has just changed, so nothing was undone; try again",
                path.display()
            );
        }
        for contents in &plan.merged {
            recording.calls.stored_bytes += self.write_object(ObjectId::of(contents), contents)?;
        }
        let mut step = Step::new(recording.calls.next_number(), Cause::Undo(plan.step_number));
        step.session = self.workspace().session().cloned();
        step.changes = plan.changes().map(|(path, change)| (path.to_owned(), change)).collect();
        let number = step.number;
        self.calls_file().overwrite(&recording.calls)?;
        recording.add_written_step(step)?;
        self.calls_file().overwrite(&recording.calls)?;
        self.write_files(plan)
            .context("the undo is not complete; run it again once that is mended")?;
        Ok(number)
    }

    /// Returns what `path` is to become, given the step's `change` and its `present` version. An error says why it must stay.
    fn target_of(
        &self,
        path: &Path,
        change: Change,
        present: Option<Version>,
        merged: &mut Vec<Vec<u8>>,
    ) -> Result<Option<Version>> {
        let Change { before, after } = change;
        if present == before {
            return Ok(present);
        }
        if let Some(reason) = before.and_then(Version::unsaved) {
            bail!("it was not saved, since {}", reason.description());
        }
        if let Some(reason) = present.into_iter().chain(after).find_map(Version::unsaved) {
            bail!("what is there now is not saved, since {}", reason.description());
        }
        if let Some(id) = before.and_then(Version::object) {
            self.read_object(id)?;
        }
        if present == after {
            return Ok(before);
        }
        let (Some(before), Some(after), Some(present)) = (before, after, present) else {
            // A folder that the step made or removed holds nothing of its own.
            if change.is_of_folder() && present.is_some_and(Version::is_folder) {
                return Ok(present);
            }
            bail!(match (present, after) {
                (None, _) => "it has been deleted since",
                (_, None) => "another file has taken its place since",
                _ => "it has been edited since",
            });
        };
        let mode = if present.mode == after.mode { before.mode } else { present.mode };
        let content = if present.content == after.content {
            before.content
        } else if before.content == after.content {
            present.content
        } else {
            let contents = self.merge(path, [present, after, before])?;
            let id = ObjectId::of(&contents);
            merged.push(contents);
            Content::File(id)
        };
        Ok(Some(Version { mode, content }))
    }

    /// Returns the file at `path` with the change from `after` back to `before` merged in.
    fn merge(&self, path: &Path, [present, after, before]: [Version; 3]) -> Result<Vec<u8>> {
        let clash = || anyhow!("a later edit touches the same lines");
        let scratch = tempfile::tempdir()?;
        present.file().ok_or_else(clash)?;
        fs_err::write(scratch.path().join("present"), fs_err::read(self.root().join(path))?)?;
        for (name, version) in [("after", after), ("before", before)] {
            fs_err::write(
                scratch.path().join(name),
                self.contents(Some(version))?.ok_or_else(clash)?,
            )?;
        }
        let mut merge = Runner::new(scratch.path()).command(&[
            "merge-file",
            "--quiet",
            "present",
            "after",
            "before",
        ]);
        if !runecho_exec::run(&mut merge, b"", Deadline::NEVER)?.status.success() {
            return Err(clash());
        }
        Ok(fs_err::read(scratch.path().join("present"))?)
    }

    /// Keeps each file that may be one which `step` has moved, and which was not saved in its old place.
    fn keep_only_copies(&self, step: &Step, plan: &mut UndoPlan) {
        for (old_path, change) in &step.changes {
            let Some(lost @ Version { content: Content::Unsaved { bytes, .. }, .. }) =
                change.before
            else {
                continue;
            };
            if change.after.is_some()
                || self.metadata_at(old_path).is_some()
                || is_tools_output(old_path)
            {
                continue;
            }
            let is_new_folder =
                |folder: &Path| step.changes.get(folder).is_some_and(|it| it.before.is_none());
            let may_be_it = |path: &Path| match self.metadata_at(path) {
                Some(found) if found.is_dir() => false,
                Some(_) if lost.is_unsaved_folder() => path.parent().is_some_and(is_new_folder),
                found => found.is_some_and(|found| found.len() == bytes),
            };
            for (_, reversal) in plan.reversals.iter_mut().filter(|(path, _)| may_be_it(path)) {
                *reversal = Reversal::Leave(format!(
                    "it may be all that is left of {}",
                    old_path.display()
                ));
            }
        }
    }

    /// Keeps the folders that something else is in, and makes those that a file needs.
    fn respect_folders(&self, plan: &mut UndoPlan) -> Result<()> {
        let is_folder = |version: Option<Version>| version.is_some_and(Version::is_folder);
        let mut emptied: Vec<_> = plan
            .changes()
            .filter(|(_, it)| is_folder(it.before) && !is_folder(it.after))
            .map(|(path, change)| (path.to_owned(), change))
            .collect();
        while let Some((folder, change)) = emptied.pop() {
            let mut names = fs_err::read_dir(self.root().join(&folder))?
                .map(|entry| entry.map(|it| it.file_name()));
            let stays = |name: &OsStr| {
                name != UNDO_SCRATCH_NAME && plan.target(&folder.join(name)) != Some(None)
            };
            if !names.any(|name| name.is_ok_and(|name| stays(&name))) {
                continue;
            }
            if change.after.is_some() {
                plan.reversals.insert(
                    folder,
                    Reversal::Leave("a folder with other files has its place".to_owned()),
                );
            } else {
                plan.reversals.remove(&folder);
            }
        }

        let restored: BTreeSet<_> = plan
            .changes()
            .filter(|(_, it)| it.after.is_some())
            .map(|(path, _)| path.to_owned())
            .collect();
        for path in restored {
            for folder in path.ancestors().skip(1).collect::<Vec<_>>().into_iter().rev() {
                let present = self.metadata_at(folder);
                match plan.target(folder) {
                    Some(target) if is_folder(target) => {}
                    None if present.as_ref().is_some_and(std::fs::Metadata::is_dir) => {}
                    None if present.is_none() => {
                        let change = Change {
                            before: None,
                            after: Some(Version { mode: 0o755, content: Content::Folder }),
                        };
                        plan.reversals.insert(
                            folder.to_owned(),
                            Reversal::Make { change, keeps_later_edits: false },
                        );
                    }
                    _ => {
                        let why = format!("{} is no folder any more", folder.display());
                        plan.reversals.insert(path.clone(), Reversal::Leave(why));
                        break;
                    }
                }
            }
        }
        Ok(())
    }

    fn write_files(&self, plan: &UndoPlan) -> Result<()> {
        let is_folder = |version: Option<Version>| version.is_some_and(Version::is_folder);
        let changes: Vec<_> =
            plan.changes().map(|(path, change)| (self.root().join(path), change)).collect();
        for (path, Change { before, after }) in changes.iter().rev() {
            if is_folder(*before) && !is_folder(*after) {
                file::if_present(fs_err::remove_file(path.join(UNDO_SCRATCH_NAME)))?;
                fs_err::remove_dir(path)?;
            } else if before.is_some()
                && !is_folder(*before)
                && after.is_none_or(Version::is_folder)
            {
                fs_err::remove_file(path)?;
            }
        }
        for (path, change) in &changes {
            match change.after {
                Some(folder) if folder.is_folder() && !is_folder(change.before) => {
                    fs_err::create_dir(path)?;
                }
                Some(version) if !version.is_folder() => self.write_file(path, version)?,
                _ => {}
            }
        }
        // A folder's mode comes last, since it may forbid writing.
        for (path, change) in changes.iter().rev() {
            if let Some(folder) = change.after.filter(|it| it.is_folder()) {
                fs_err::set_permissions(path, Permissions::from_mode(folder.mode))?;
            }
        }
        Ok(())
    }

    /// Replaces the file at `path` with `version`, whole or not at all.
    fn write_file(&self, path: &Path, version: Version) -> Result<()> {
        let contents = self.read_object(version.object().context("it was not saved")?)?;
        let scratch = path.with_file_name(UNDO_SCRATCH_NAME);
        file::if_present(fs_err::remove_file(&scratch))?;
        if version.file().is_some() {
            let mut file = fs_err::OpenOptions::new()
                .write(true)
                .create_new(true)
                .mode(PRIVATE_MODE)
                .open(&scratch)?;
            file.write_all(&contents)?;
            file.set_permissions(Permissions::from_mode(version.mode))?;
        } else {
            named::symlink(OsStr::from_bytes(&contents), &scratch)?;
        }
        Ok(fs_err::rename(scratch, path)?)
    }
}

impl UndoPlan {
    /// Returns the changes that it makes, with each folder before what is in it.
    pub fn changes(&self) -> impl Iterator<Item = (&Path, Change)> {
        self.reversals.iter().filter_map(|(path, reversal)| match reversal {
            Reversal::Make { change, .. } => Some((path.as_path(), *change)),
            Reversal::Leave(_) => None,
        })
    }

    /// Returns what `path` becomes, if the plan changes it.
    #[expect(clippy::option_option, reason = "a path may become nothing")]
    fn target(&self, path: &Path) -> Option<Option<Version>> {
        match self.reversals.get(path)? {
            Reversal::Make { change, .. } => Some(change.after),
            Reversal::Leave(_) => None,
        }
    }
}
