//! A project's `.ai/` folder.

use std::fs::Permissions;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result, bail, ensure};
use jiff::Timestamp;
use memchr::memmem::Finder;
use runecho_exec::platform::{FileTypeExt, PermissionsExt};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::file::{self, Durability, Lock, PRIVATE_MODE, Replacement, SHARED_MODE};
use crate::{ignore_rules, layout, log, stash};

/// A project's `.ai/` folder. The names that it takes are relative to it, and come from [`layout`].
#[derive(Debug, Clone)]
pub struct AiDir {
    dir: PathBuf,
    /// The folder that has the generated files while a stash holds those of `dir`.
    stand_in: Option<PathBuf>,
    prepared: OnceLock<()>,
    /// Whether the folder above is no project, so that nothing may be created here.
    refuses_writes: bool,
    /// Why the lasting copy's ledger could not be brought back. All clones share it.
    ledger_failure: Arc<OnceLock<String>>,
}

impl AiDir {
    pub(crate) fn below(root: &Path) -> Self {
        Self::with_stand_in(root, stash::active_stand_in(root))
    }

    pub(crate) fn with_stand_in(root: &Path, stand_in: Option<PathBuf>) -> Self {
        let dir = root.join(layout::AI_DIR);
        Self {
            dir,
            stand_in,
            prepared: OnceLock::new(),
            refuses_writes: false,
            ledger_failure: Arc::default(),
        }
    }

    pub(crate) fn has_stand_in(&self) -> bool {
        self.stand_in.is_some()
    }

    /// Removes the stand-in. Its mark goes first, so that what a kill leaves is not taken for an edit.
    pub(crate) fn remove_stand_in(&self) -> Result<()> {
        if let Some(stand_in) = &self.stand_in {
            file::if_present(fs_err::remove_file(self.path(layout::LASTING_MARK)))?;
            file::if_present(fs_err::remove_dir_all(stand_in))?;
        }
        Ok(())
    }

    pub(crate) fn refusing_writes(folder: &Path) -> Self {
        Self { refuses_writes: true, ..Self::with_stand_in(folder, None) }
    }

    pub(crate) fn refuses_writes(&self) -> bool {
        self.refuses_writes
    }

    pub(crate) fn note_unrestored_ledger(&self, error: &anyhow::Error) {
        self.ledger_failure.get_or_init(|| format!("{error:#}"));
    }

    /// Fails while a wiped ledger waits in the lasting copy, since a new one would take its place there.
    pub fn ensure_ledger_is_restored(&self) -> Result<()> {
        if let Some(cause) = self.ledger_failure.get()
            && !self.path(layout::TASKS).exists()
        {
            bail!("the deleted ledger could not be brought back, so nothing was changed: {cause}");
        }
        Ok(())
    }

    /// Returns the path of `name`, for messages and comparisons. To open it, ask for it to be checked.
    pub fn path(&self, name: &str) -> PathBuf {
        self.home_of(name).join(name)
    }

    /// Returns the path at which a person or an agent is to write `name`. That is in the work tree even
    /// during a stash.
    pub fn path_for_editing(&self, name: &str) -> PathBuf {
        self.dir.join(name)
    }

    /// The path of `name`, if no link is on the way: a cloned link could lead to any of the
    /// user's files.
    pub fn readable(&self, name: &str) -> Result<PathBuf> {
        let path = self.path(name);
        for step in path.ancestors().take_while(|step| step.starts_with(self.home_of(name))) {
            let Ok(kind) = step.symlink_metadata().map(|it| it.file_type()) else { continue };
            // Opening one would wait for its other end.
            ensure!(!kind.is_fifo(), "{} is not a regular file; remove it", step.display());
            ensure!(
                !kind.is_symlink(),
                "{} is a symbolic link, which RunEcho does not follow; put the real file or \
                 folder there",
                step.display()
            );
        }
        Ok(path)
    }

    pub fn modified(&self, name: &str) -> Option<Timestamp> {
        file::modified_at(&self.path(name))
    }

    pub fn read_text(&self, name: &str) -> Result<Option<String>> {
        file::read_text(&self.readable(name)?)
    }

    pub fn write(&self, name: &str, durability: Durability, bytes: &[u8]) -> Result<()> {
        self.stream(name, durability, |out| out.write_all(bytes))
    }

    /// Replaces `name`, whole or not at all, with what `fill` writes.
    pub fn stream(
        &self,
        name: &str,
        durability: Durability,
        fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<()> {
        let path = self.writable(name)?;
        let staging = &self.staging_for(name);
        Replacement { staging, mode: mode_of(name), durability }.stream(&path, fill)
    }

    /// Replaces `name` with what `fill` writes, if that `is_wanted` at the last moment. Returns whether it did.
    pub(crate) fn stream_if(
        &self,
        name: &str,
        fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
        is_wanted: impl FnOnce() -> bool,
    ) -> Result<bool> {
        let (path, staging) = (self.writable(name)?, &self.staging_for(name));
        Replacement { staging, mode: mode_of(name), durability: Durability::Synced }
            .stream_if(&path, fill, is_wanted)
    }

    /// Replaces the log `name` with what `change` makes of it.
    pub(crate) fn rewrite_log(
        &self,
        name: &str,
        change: impl FnOnce(&[u8]) -> Vec<u8>,
    ) -> Result<()> {
        let (path, staging) = (self.writable(name)?, &self.staging_for(name));
        log::rewrite(
            &path,
            Replacement { staging, mode: mode_of(name), durability: Durability::Synced },
            change,
        )
    }

    /// Replaces a file that editors write without its lock, unless its text is no longer `old`.
    /// Returns whether it did.
    pub fn replace_text(&self, name: &str, old: Option<&str>, new: &str) -> Result<bool> {
        let path = self.path(name);
        let is_unchanged = || file::read_text(&path).is_ok_and(|text| text.as_deref() == old);
        self.stream_if(name, |out| out.write_all(new.as_bytes()), is_unchanged)
    }

    /// Adds a record to a log that is kept whole.
    pub fn append(&self, name: &str, record: &impl Serialize) -> Result<()> {
        log::append(&self.writable(name)?, mode_of(name), None, record)
    }

    /// Adds a record to a log that has one for each session, in place of that session's earlier one.
    pub fn replace_record(
        &self,
        name: &str,
        session_id: &str,
        record: &impl Serialize,
    ) -> Result<()> {
        let _lock = self.lock(name)?;
        let (old, own) = (log::whole(&self.readable(name)?)?, serde_json::to_vec(record)?);
        let id = Finder::new(session_id);
        let is_own = |line: &[u8]| {
            id.find(line).is_some()
                && serde_json::from_slice::<Value>(line)
                    .is_ok_and(|it| it["session_id"] == session_id)
        };
        let others = log::lines(&old).filter(|line| !is_own(line));
        self.write(name, Durability::Synced, &log::join(others.chain([&own[..]])))
    }

    /// The names of the YAML files in the folder `name`, each with that folder before it, sorted.
    pub fn yaml_files(&self, name: &str) -> Result<Vec<String>> {
        let entries =
            file::if_present(fs_err::read_dir(self.readable(name)?))?.into_iter().flatten();
        let files = entries.flatten().filter_map(|entry| entry.file_name().into_string().ok());
        let is_yaml = |file: &String| {
            Path::new(file).extension().is_some_and(|it| it == "yaml" || it == "yml")
        };
        let mut files: Vec<_> =
            files.filter(is_yaml).map(|file| format!("{name}/{file}")).collect();
        files.sort();
        Ok(files)
    }

    /// The newest records of a log, oldest first.
    pub fn recent<T: DeserializeOwned>(&self, name: &str) -> Result<Vec<T>> {
        log::recent(&self.readable(name)?)
    }

    pub fn all<T: DeserializeOwned>(&self, name: &str) -> Result<Vec<T>> {
        log::all(&self.readable(name)?)
    }

    /// The records of a whole log whose lines have one of `words`, none of which is empty.
    pub fn mentioning<T: DeserializeOwned>(&self, name: &str, words: &[String]) -> Result<Vec<T>> {
        log::mentioning(&self.readable(name)?, words)
    }

    /// Waits for the lock that guards `name`.
    pub fn lock(&self, name: &str) -> Result<Lock> {
        Lock::acquire(&self.writable(&format!("{}/{name}.lock", layout::SCRATCH))?, SHARED_MODE)
    }

    /// Fails as a write here would, and leaves nothing behind.
    pub fn check_writable(&self) -> Result<()> {
        let scratch = self.writable(layout::SCRATCH)?;
        tempfile::tempfile_in(scratch)
            .and_then(|mut probe| probe.write_all(b"\n"))
            .with_context(|| format!("cannot write in {}", self.dir.display()))
    }

    /// The path of `name`, with its folder made and git told to ignore what is generated.
    pub fn writable(&self, name: &str) -> Result<PathBuf> {
        ensure!(
            !self.refuses_writes,
            "{} is in no project; go to a git repository, or run `git init`",
            self.dir.display()
        );
        let path = self.readable(name)?;
        if name == layout::TASKS && self.stand_in.is_some() && !path.exists() {
            // A second ledger would make the pop fail, and would give the first one's numbers away.
            ensure!(
                !self.root().is_some_and(stash::holds_ledger),
                "the ledger is in a stash; `git stash pop` brings it back"
            );
        }
        if self.prepared.get().is_none() {
            let scratch = self.readable(layout::SCRATCH)?;
            make_folder(self.home_of(layout::SCRATCH))?;
            make_folder(&scratch)?;
            if self.stand_in.is_none() {
                ignore_rules::ensure(&self.dir)?;
            }
            let _ = self.prepared.set(());
        }
        let home = self.home_of(name);
        if self.stand_in.is_some() {
            make_folder(home)?;
        }
        let steps: Vec<_> = path.ancestors().take_while(|step| *step != home).collect();
        for step in steps.into_iter().rev() {
            if step != path {
                make_folder(step)?;
            }
            if mode_of(name) == PRIVATE_MODE {
                close_to_others(step);
            }
        }
        Ok(path)
    }

    /// Returns the folder that this one is in.
    pub(crate) fn root(&self) -> Option<&Path> {
        self.dir.parent()
    }

    /// Returns the folder that holds `name`.
    fn home_of(&self, name: &str) -> &Path {
        let Some(stand_in) = &self.stand_in else { return &self.dir };
        let top = name.split('/').next().unwrap_or(name);
        let is_generated = layout::GENERATED.contains(&top) || top.starts_with(layout::HISTORY);
        // The user writes the one, and the other holds worktrees, which must outlast the stand-in.
        if is_generated && ![layout::SCOPE_LOCK, layout::ORCHESTRATION].contains(&top) {
            stand_in
        } else {
            &self.dir
        }
    }

    /// Returns a folder for temporary files that is on the same file system as `name`.
    fn staging_for(&self, name: &str) -> PathBuf {
        if self.home_of(name) == self.home_of(layout::SCRATCH) {
            self.path(layout::SCRATCH)
        } else {
            self.dir.clone()
        }
    }
}

fn mode_of(name: &str) -> u32 {
    let is_owners = layout::OWNERS_ONLY.iter().any(|it| Path::new(name).starts_with(it));
    if is_owners { PRIVATE_MODE } else { SHARED_MODE }
}

/// An agent or an editor may have made it. Not every file system has modes, so a failure is none.
fn close_to_others(path: &Path) {
    let mode = path.metadata().map_or(0, |it| it.permissions().mode());
    if mode & 0o077 != 0 {
        let _ = fs_err::set_permissions(path, Permissions::from_mode(mode & 0o700));
    }
}

/// One level only, so that a late worker cannot bring a deleted project back.
fn make_folder(path: &Path) -> io::Result<()> {
    if path.is_dir() {
        return Ok(());
    }
    fs_err::create_dir(path).or_else(|error| if path.is_dir() { Ok(()) } else { Err(error) })
}

#[cfg(test)]
mod tests {
    use runecho_exec::platform::named::symlink;

    use super::*;

    #[test]
    fn text_that_was_edited_meanwhile_is_not_replaced() {
        let root = tempfile::tempdir().unwrap();
        let state = AiDir::below(root.path());
        let replace = |old, new| state.replace_text(layout::HANDOFF, old, new).unwrap();
        assert!(replace(None, "first") && replace(Some("first"), "edited"));
        assert!(!replace(Some("first"), "late") && !replace(None, "late"));
        assert_eq!(state.read_text(layout::HANDOFF).unwrap().unwrap(), "edited");
    }

    #[test]
    fn links_lead_nowhere() {
        let outside = tempfile::tempdir().unwrap();
        for link in [".ai", ".ai/.runecho", ".ai/handoffs", ".ai/handoffs/a.md"] {
            let root = tempfile::tempdir().unwrap();
            let link = root.path().join(link);
            fs_err::create_dir_all(link.parent().unwrap()).unwrap();
            symlink(outside.path(), &link).unwrap();

            let state = AiDir::below(root.path());
            let error = state.write("handoffs/a.md", Durability::Synced, b"x").unwrap_err();
            assert!(error.to_string().contains("symbolic link"), "{error}");
        }
        assert_eq!(fs_err::read_dir(outside.path()).unwrap().count(), 0);
    }
}
