//! A damaged `history.db`, which is set aside so that snapshots can go on.

use std::path::Path;

use anyhow::{Error, Result};
use jiff::Timestamp;
use runecho_workspace::{Project, file, layout};
use rusqlite::{Connection, ErrorCode, ffi};

/// Follows the file's name, and is followed by the time.
const MARK: &str = ".damaged-";
/// The endings of the files that SQLite keeps beside a database.
const COMPANIONS: [&str; 3] = ["-journal", "-wal", "-shm"];

/// Returns what to tell the user of the history that was last set aside, while it is still there.
pub fn news_of_damage(project: &Project) -> Option<String> {
    let path = project.ai_dir().path(layout::HISTORY);
    let start = format!("{}{MARK}", layout::HISTORY);
    let entries = path.parent()?.read_dir().ok()?.flatten();
    let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
    let name = names.filter(|name| name.starts_with(&start) && name.ends_with('Z')).max()?;
    Some(format!(
        "the history of snapshots was damaged, so a new one was started; the old one is {}/{}",
        layout::AI_DIR,
        runecho_privacy::printable(&name)
    ))
}

/// Reads every page, and fails as a query of a damaged one would.
pub(crate) fn look_for(db: &Connection) -> rusqlite::Result<()> {
    let verdict: String = db.query_row("PRAGMA quick_check(1)", [], |row| row.get(0))?;
    if verdict == "ok" {
        return Ok(());
    }
    Err(rusqlite::Error::SqliteFailure(ffi::Error::new(ffi::SQLITE_CORRUPT), Some(verdict)))
}

pub(crate) fn is_cause_of(error: &Error) -> bool {
    let code = error.downcast_ref().and_then(rusqlite::Error::sqlite_error_code);
    matches!(code, Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase))
}

pub(crate) fn set_aside(path: &Path) -> Result<()> {
    let time = Timestamp::now().strftime("%Y%m%dT%H%M%S%.3fZ");
    for ending in COMPANIONS.into_iter().chain([""]) {
        let old = path.with_file_name(format!("{}{ending}", layout::HISTORY));
        let new = path.with_file_name(format!("{}{MARK}{time}{ending}", layout::HISTORY));
        file::if_present(fs_err::rename(old, new))?;
    }
    Ok(())
}
