//! Reads and changes one file of the per-user state.

use std::fs::DirBuilder;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use fs_err::{File, OpenOptions};
use jiff::Timestamp;
use runecho_exec::platform::DirBuilderExt;
use runecho_exec::platform::named::{FileExt, OpenOptionsExt};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::catalog::{Folder, Keeping, Location};
use crate::file::{
    Durability, Lock, PRIVATE_MODE, Replacement, if_present, modified_at, open_locked,
};
use crate::log::{self, Rotation};

const LOG_ROTATION: Rotation = Rotation { bytes: 4 << 20, generations: 5 };

/// A file of the per-user state, which need not exist. Only its owner can read it.
#[derive(Debug, Clone)]
pub struct StateFile {
    state_dir: PathBuf,
    path: PathBuf,
    location: Location,
}

impl StateFile {
    pub(super) fn new(state_dir: PathBuf, location: Location) -> Self {
        Self { path: state_dir.join(&location.name), state_dir, location }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Returns the file's path below the state's folder, by which other files can refer to it.
    pub fn name(&self) -> &str {
        &self.location.name
    }

    pub fn exists(&self) -> bool {
        self.path.exists()
    }

    pub fn modified(&self) -> Option<Timestamp> {
        modified_at(&self.path)
    }

    /// Reads the file's JSON, if the file exists. A damaged record is an error, and a damaged cache is absent.
    pub fn read<T: DeserializeOwned>(&self) -> Result<Option<T>> {
        match self.read_bytes()? {
            Some(bytes) => self.parse(&bytes),
            None => Ok(None),
        }
    }

    /// Reads a cache, which starts afresh if it is missing or cannot be read.
    pub fn read_cache<T: DeserializeOwned + Default>(&self) -> T {
        debug_assert_eq!(self.location.keeping, Keeping::Cache, "a record must not pass for empty");
        self.read().ok().flatten().unwrap_or_default()
    }

    pub fn read_bytes(&self) -> Result<Option<Vec<u8>>> {
        let Some(mut file) = if_present(File::open(&self.path))? else { return Ok(None) };
        // This waits for a change in place to finish.
        file.lock_shared()?;
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes)?;
        Ok(Some(bytes))
    }

    /// Reads, changes and saves a small file as one transaction. A new file starts from the default.
    ///
    /// The file is changed in place, with one write. Renaming a new one over it would make ext4
    /// start writing to the disk, which takes as long as the rest of a hook.
    pub fn update<T: DeserializeOwned + Serialize + Default, R>(
        &self,
        change: impl FnOnce(&mut T) -> R,
    ) -> Result<R> {
        let mut file = self.open_locked()?;
        let mut old = Vec::new();
        file.read_to_end(&mut old)?;
        // A file that is only blanks was cut off before its first write.
        let stored = if old.trim_ascii().is_empty() { None } else { self.parse(&old)? };
        let mut value = stored.unwrap_or_default();
        let result = change(&mut value);
        let new = serde_json::to_vec(&value)?;
        if new != old.trim_ascii_end() {
            overwrite(&file, old.len(), new)?;
        }
        Ok(result)
    }

    /// Saves `value` in place, as [`Self::update`] does, whatever the file has held.
    pub fn overwrite(&self, value: &impl Serialize) -> Result<()> {
        let file = self.open_locked()?;
        Ok(overwrite(&file, file.metadata()?.len().try_into()?, serde_json::to_vec(value)?)?)
    }

    /// Replaces the file with `value`, whole or not at all.
    pub fn replace(&self, value: &impl Serialize) -> Result<()> {
        self.replace_with(|out| Ok(serde_json::to_writer(out, value)?))
    }

    /// Replaces the file with `bytes`, whole or not at all.
    pub fn replace_bytes(&self, bytes: &[u8]) -> Result<()> {
        self.replace_with(|out| out.write_all(bytes))
    }

    /// Replaces the file with what `fill` writes, whole or not at all.
    pub fn replace_with(&self, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        self.make_parent()?;
        let staging = &self.state_dir.join(Folder::Staging.name());
        make_folder(staging)?;
        let durability = match self.location.keeping {
            Keeping::Record => Durability::Synced,
            Keeping::Cache => Durability::Rebuildable,
        };
        Replacement { staging, mode: PRIVATE_MODE, durability }.stream(&self.path, fill)
    }

    /// Adds a line to a log. A log is bounded by its size, and never by its age.
    pub fn append(&self, record: &impl Serialize) -> Result<()> {
        self.make_parent()?;
        log::append(&self.path, PRIVATE_MODE, Some(LOG_ROTATION), record)
    }

    /// Returns the newest lines of a log, oldest first.
    pub fn recent<T: DeserializeOwned>(&self) -> Result<Vec<T>> {
        log::recent(&self.path)
    }

    /// Creates the file empty, unless it exists. Returns whether this call has created it.
    pub fn create(&self) -> Result<bool> {
        self.make_parent()?;
        match OpenOptions::new().write(true).create_new(true).mode(PRIVATE_MODE).open(&self.path) {
            Ok(_) => Ok(true),
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(false),
            Err(error) => Err(error.into()),
        }
    }

    pub fn remove(&self) -> Result<()> {
        if_present(fs_err::remove_file(&self.path))?;
        Ok(())
    }

    /// Waits for the lock that makes several reads and writes of this file one transaction.
    pub fn lock(&self) -> Result<Lock> {
        self.make_parent()?;
        Lock::acquire(&self.path.with_added_extension("lock"), PRIVATE_MODE)
    }

    /// Takes the file's lock, unless another process holds it.
    pub fn try_lock(&self) -> Result<Option<Lock>> {
        self.make_parent()?;
        Lock::try_acquire(&self.path.with_added_extension("lock"), PRIVATE_MODE)
    }

    /// Returns a file beside this one, whose name has `extension` added.
    pub fn companion(&self, extension: &str) -> Self {
        let name = format!("{}.{extension}", self.location.name);
        Self::new(self.state_dir.clone(), Location { name, keeping: self.location.keeping })
    }

    /// Returns the file called `name` in the folder that is at this path.
    pub(super) fn child(&self, name: &str) -> Self {
        let name = format!("{}/{name}", self.location.name);
        Self::new(self.state_dir.clone(), Location { name, keeping: self.location.keeping })
    }

    /// Returns the paths of a log and of the older files that it may have.
    pub(super) fn generations(&self) -> Vec<PathBuf> {
        let older = (1..=LOG_ROTATION.generations).map(|age| log::rotated(&self.path, age));
        older.chain([self.path.clone()]).collect()
    }

    fn parse<T: DeserializeOwned>(&self, bytes: &[u8]) -> Result<Option<T>> {
        let parsed = serde_json::from_slice(bytes);
        match self.location.keeping {
            Keeping::Cache => Ok(parsed.ok()),
            Keeping::Record => {
                parsed.map(Some).with_context(|| format!("{} is damaged", self.path.display()))
            }
        }
    }

    fn open_locked(&self) -> Result<File> {
        self.make_parent()?;
        let mut options = OpenOptions::new();
        options.create(true).truncate(false).read(true).write(true).mode(PRIVATE_MODE);
        Ok(open_locked(|| options.open(&self.path))?)
    }

    fn make_parent(&self) -> Result<()> {
        make_folder(self.path.parent().unwrap_or(&self.state_dir))
    }
}

pub(super) fn make_folder(path: &Path) -> Result<()> {
    if path.is_dir() {
        return Ok(());
    }
    let made = DirBuilder::new().recursive(true).mode(0o700).create(path);
    made.with_context(|| format!("cannot create {}", path.display()))
}

/// Writes `json` over the old contents. Room is claimed with blanks first, so that a full disk leaves them whole.
fn overwrite(file: &File, old_length: usize, mut json: Vec<u8>) -> io::Result<()> {
    json.resize(json.len().max(old_length), b' ');
    file.write_all_at(&vec![b' '; json.len() - old_length], old_length as u64)?;
    file.write_all_at(&json, 0)
}

#[cfg(test)]
mod tests {
    use crate::state::SessionFile;
    use crate::{SessionId, State};

    #[test]
    fn a_damaged_record_is_left_alone_and_a_damaged_cache_starts_afresh() {
        let dir = tempfile::tempdir().unwrap();
        let state = State::at(dir.path().to_owned());
        let [record, cache] = [SessionFile::DocumentingCost, SessionFile::VerifyReturns]
            .map(|kind| state.session_file(SessionId::unknown(), kind));
        for file in [&record, &cache] {
            file.replace_bytes(b"{ torn").unwrap();
        }
        assert!(record.read::<f64>().is_err());
        assert!(record.update(|total: &mut f64| *total += 1.0).is_err());
        assert_eq!(record.read_bytes().unwrap().unwrap(), b"{ torn");

        assert_eq!(cache.read::<u32>().unwrap(), None);
        cache.update(|count: &mut u32| *count += 1).unwrap();
        assert_eq!(cache.read::<u32>().unwrap(), Some(1));
    }
}
