//! Reading, replacing and locking single files.

use std::fmt::Display;
use std::fs::{Permissions, TryLockError};
use std::io::{self, BufWriter, Read, Write};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use fs_err::{File, OpenOptions};
use jiff::Timestamp;
use runecho_exec::platform::named::OpenOptionsExt;
use runecho_exec::platform::{MetadataExt, PermissionsExt};
use tempfile::NamedTempFile;

use crate::text;

/// The mode of an ordinary new file, before the umask.
pub const SHARED_MODE: u32 = 0o666;
pub const PRIVATE_MODE: u32 = 0o600;

pub(crate) const TEMPORARY_PREFIX: &str = ".tmp-";

/// The largest text file that is read. It is far above any file that a person edits.
pub const MAX_TEXT_BYTES: u64 = 16 << 20;

/// Whether a write must survive a power cut. Syncing costs milliseconds, which a hook lacks.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Durability {
    Synced,
    Rebuildable,
}

/// How a file is replaced: written whole in `staging`, then renamed into place.
#[derive(Debug, Clone, Copy)]
pub struct Replacement<'a> {
    /// A folder on the same file system as the target.
    pub staging: &'a Path,
    pub mode: u32,
    pub durability: Durability,
}

impl Replacement<'_> {
    pub fn write(self, path: &Path, bytes: &[u8]) -> Result<()> {
        self.stream(path, |out| out.write_all(bytes))
    }

    pub fn stream(
        self,
        path: &Path,
        fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<()> {
        self.stream_if(path, fill, || true).map(drop)
    }

    /// Asks `is_wanted` at the last moment, after all that takes time, and returns its answer.
    pub(crate) fn stream_if(
        self,
        path: &Path,
        fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
        is_wanted: impl FnOnce() -> bool,
    ) -> Result<bool> {
        let replace = || {
            let staged = self.create_locked()?;
            let mut out = BufWriter::with_capacity(1 << 16, staged.as_file());
            fill(&mut out)?;
            let file = out.into_inner()?;
            if self.durability == Durability::Synced {
                runecho_exec::platform::sync(file)?;
            }
            if !is_wanted() {
                return Ok(false);
            }
            staged.persist(path).map(|_| true).map_err(io::Error::from)
        };
        replace().with_context(|| format!("cannot write {}", path.display()))
    }

    /// Creates the temporary file. Its lock tells a sweep that the writer is alive.
    fn create_locked(self) -> io::Result<NamedTempFile> {
        loop {
            let staged = tempfile::Builder::new()
                .prefix(TEMPORARY_PREFIX)
                .permissions(Permissions::from_mode(self.mode))
                .tempfile_in(self.staging)
                .map_err(|error| io::Error::from(error.kind()))?;
            // A sweep may take the file before it is locked. Where there are no locks, nothing is swept.
            if staged.as_file().lock().is_err() || staged.path().try_exists()? {
                return Ok(staged);
            }
        }
    }
}

/// An exclusive lock, released when it is dropped or its process dies.
#[derive(Debug)]
#[must_use]
pub struct Lock {
    _file: File,
}

impl Lock {
    /// Locks a file that exists only to be locked: a rename would replace a locked data file.
    pub(crate) fn acquire(path: &Path, mode: u32) -> Result<Self> {
        Ok(Self { _file: open_locked(|| Self::open(path, mode))? })
    }

    /// Takes the lock without waiting. Returns `None` if another process holds it.
    pub(crate) fn try_acquire(path: &Path, mode: u32) -> Result<Option<Self>> {
        let file = Self::open(path, mode)?;
        match file.file().try_lock() {
            Ok(()) if is_in_place(&file)? => Ok(Some(Self { _file: file })),
            Ok(()) => Self::try_acquire(path, mode),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(error) => Err(error).with_context(|| format!("cannot lock {}", path.display())),
        }
    }

    /// Locks a folder, which leaves nothing behind in it.
    pub fn on_folder(path: &Path) -> Result<Self> {
        Ok(Self { _file: open_locked(|| File::open(path))? })
    }

    fn open(path: &Path, mode: u32) -> io::Result<File> {
        OpenOptions::new().create(true).append(true).mode(mode).open(path)
    }
}

/// Opens a file and waits for its lock. If it was swept or rotated meanwhile, it is opened anew.
pub(crate) fn open_locked(open: impl Fn() -> io::Result<File>) -> io::Result<File> {
    loop {
        let file = open()?;
        file.lock()?;
        if is_in_place(&file)? {
            return Ok(file);
        }
    }
}

fn is_in_place(file: &File) -> io::Result<bool> {
    let opened = file.metadata()?.ino();
    Ok(if_present(fs_err::metadata(file.path()))?.is_some_and(|now| now.ino() == opened))
}

/// Whether the disk was full or read-only, so that the same write may work later.
pub fn is_disk_failure(error: &anyhow::Error) -> bool {
    use io::ErrorKind::{FileTooLarge, QuotaExceeded, ReadOnlyFilesystem, StorageFull};
    let mut kinds = error.chain().filter_map(|cause| cause.downcast_ref().map(io::Error::kind));
    kinds
        .any(|kind| matches!(kind, StorageFull | QuotaExceeded | FileTooLarge | ReadOnlyFilesystem))
}

/// Returns whether `error` comes from a write that the system does not allow.
pub fn is_write_refused(error: &anyhow::Error) -> bool {
    let mut kinds = error.chain().filter_map(|cause| cause.downcast_ref().map(io::Error::kind));
    kinds.any(|kind| {
        matches!(kind, io::ErrorKind::ReadOnlyFilesystem | io::ErrorKind::PermissionDenied)
    })
}

/// Returns when the file at `path` was last written, if that can be read.
pub fn modified_at(path: &Path) -> Option<Timestamp> {
    path.metadata().ok()?.modified().ok()?.try_into().ok()
}

/// Turns "not found" into `None`.
pub fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

/// Returns the absolute `path` with each `..` taken as a step back. It need not exist, and no link is followed.
pub fn without_steps_back(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for component in path.components() {
        if component == Component::ParentDir {
            plain.pop();
        } else {
            plain.push(component);
        }
    }
    plain
}

/// Reads a file that people edit, however their editor saved it.
pub fn read_text(path: &Path) -> Result<Option<String>> {
    let Some(bytes) = read_bytes(path, MAX_TEXT_BYTES)? else { return Ok(None) };
    text::decode(&bytes).map(Some).with_context(|| path.display().to_string())
}

/// Reads a regular file of up to `limit` bytes. Opening a FIFO would wait for its writer.
pub fn read_bytes(path: &Path, limit: u64) -> Result<Option<Vec<u8>>> {
    let Some(found) = if_present(fs_err::metadata(path))? else { return Ok(None) };
    ensure!(found.is_file(), "{} is not a regular file; put one there", path.display());
    let Some(file) = if_present(File::open(path))? else { return Ok(None) };
    ensure!(found.len() <= limit, "{} is over {} MiB; shorten it", path.display(), limit >> 20);
    fill(Vec::with_capacity(found.len().try_into()?), file, limit, path.display()).map(Some)
}

/// Reads a stream to its end, or refuses it after `limit` bytes. `name` is for the message.
pub fn read_stream(input: impl Read, limit: u64, name: impl Display) -> Result<Vec<u8>> {
    fill(Vec::new(), input, limit, name)
}

fn fill(mut bytes: Vec<u8>, input: impl Read, limit: u64, name: impl Display) -> Result<Vec<u8>> {
    let length = input.take(limit + 1).read_to_end(&mut bytes)? as u64;
    ensure!(length <= limit, "{name} is over {} MiB; make it smaller", limit >> 20);
    Ok(bytes)
}

/// Returns when the file at `path`, or the link there, last changed in any way. Nobody can set this back.
pub fn changed_at(path: &Path) -> Option<Timestamp> {
    let status = path.symlink_metadata().ok()?;
    Timestamp::new(status.ctime(), status.ctime_nsec().try_into().ok()?).ok()
}
