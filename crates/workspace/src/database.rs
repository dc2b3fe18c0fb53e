//! What all SQLite databases share: telling that one is damaged, and setting it aside.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use anyhow::{Error, Result};
use jiff::Timestamp;
use rusqlite::{ErrorCode, ffi};

use crate::file::if_present;

/// What follows a damaged database's name, and is followed by the time.
const DAMAGE_MARK: &str = "damaged-";
/// The endings of the files that SQLite keeps beside a database.
const COMPANIONS: [&str; 3] = ["-journal", "-wal", "-shm"];

/// Returns whether `error` says that a database is damaged.
pub fn is_damage(error: &Error) -> bool {
    let code = error.downcast_ref().and_then(rusqlite::Error::sqlite_error_code);
    matches!(code, Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase))
}

/// Returns the error for damage that SQLite's own queries do not notice.
pub fn damage(description: String) -> rusqlite::Error {
    rusqlite::Error::SqliteFailure(ffi::Error::new(ffi::SQLITE_CORRUPT), Some(description))
}

/// Renames the damaged database at `path`, so that a new one can be started and nothing is deleted.
pub fn set_aside(path: &Path) -> Result<()> {
    let time = Timestamp::now().strftime("%Y%m%dT%H%M%S%.3fZ");
    let aside = path.with_added_extension(format!("{DAMAGE_MARK}{time}"));
    for ending in COMPANIONS.into_iter().chain([""]) {
        let [old, new] =
            [path, &aside].map(|path| [path.as_os_str(), ending.as_ref()].join(OsStr::new("")));
        if_present(fs_err::rename(old, new))?;
    }
    Ok(())
}

/// Returns the copies of the database at `path` that were set aside and are still there, oldest first.
pub fn copies_set_aside(path: &Path) -> Vec<PathBuf> {
    let start = format!("{}.{DAMAGE_MARK}", path.file_name().unwrap_or_default().display());
    let is_copy = |name: &str| name.starts_with(&start) && name.ends_with('Z');
    let entries = path.parent().and_then(|it| it.read_dir().ok()).into_iter().flatten().flatten();
    let copies = entries.filter(|entry| entry.file_name().to_str().is_some_and(is_copy));
    let mut paths: Vec<_> = copies.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}
