//! The tables, and the way to them from the Go release's.
//!
//! Each version of a file is stored once. A snapshot lists its versions in a blob of four bytes each.

use std::path::Path;

use anyhow::{Result, ensure};
use rusqlite::{Connection, TransactionBehavior};

const VERSION: u32 = 2;

const TABLES: &str = "
    CREATE TABLE file_versions (
        id INTEGER PRIMARY KEY, path TEXT NOT NULL, content_hash TEXT NOT NULL, is_coarse INTEGER NOT NULL,
        symbols TEXT NOT NULL, UNIQUE (path, content_hash, is_coarse));
    CREATE TABLE history (
        id INTEGER PRIMARY KEY AUTOINCREMENT, session_id TEXT NOT NULL, label TEXT NOT NULL, timestamp TEXT NOT NULL,
        root TEXT NOT NULL, root_hash TEXT NOT NULL, versions BLOB NOT NULL);";

const COPY_VERSIONS: &str = "
    CREATE INDEX IF NOT EXISTS symbols_by_file ON symbols (file_id);
    INSERT OR IGNORE INTO file_versions (path, content_hash, is_coarse, symbols)
    SELECT path, content_hash, 1, (SELECT json_group_array(json_array(name, kind, '')) FROM symbols WHERE file_id = files.id)
    FROM files;
    INSERT INTO history
    SELECT id, coalesce(session_id, ''), label, timestamp, root, root_hash, x'' FROM snapshots;";

/// Brings `db`, which is the file at `path`, to the current tables.
pub(crate) fn prepare(db: &mut Connection, path: &Path) -> Result<()> {
    if is_current(db)? {
        return Ok(());
    }
    let is_go_releases = db.table_exists(None, "symbols")?;
    ensure!(
        is_go_releases || version(db)? == 0,
        "it was written by a newer RunEcho; upgrade this one"
    );
    if is_go_releases {
        // One that an interrupted migration left may be incomplete.
        let backup = path.with_added_extension("go-release");
        runecho_workspace::file::if_present(fs_err::remove_file(&backup))?;
        db.execute("VACUUM INTO ?1", [backup.to_string_lossy()])?;
    }
    let change = db.transaction_with_behavior(TransactionBehavior::Exclusive)?;
    change.execute_batch(TABLES)?;
    if is_go_releases {
        migrate(&change)?;
    }
    change.pragma_update(None, "user_version", VERSION)?;
    change.commit()?;
    Ok(db.execute_batch("VACUUM")?)
}

pub(crate) fn is_current(db: &Connection) -> Result<bool> {
    Ok(version(db)? == VERSION && db.table_exists(None, "history")?)
}

fn version(db: &Connection) -> rusqlite::Result<u32> {
    db.pragma_query_value(None, "user_version", |row| row.get(0))
}

fn migrate(db: &Connection) -> Result<()> {
    db.execute_batch(COPY_VERSIONS)?;
    let ids: Vec<i64> = db
        .prepare("SELECT id FROM history")?
        .query_map([], |row| row.get(0))?
        .collect::<Result<_, _>>()?;
    for id in ids {
        let sql = "SELECT v.id FROM files f JOIN file_versions v USING (path, content_hash) WHERE f.snapshot_id = ?1";
        let versions: Vec<u32> =
            db.prepare_cached(sql)?.query_map([id], |row| row.get(0))?.collect::<Result<_, _>>()?;
        db.execute("UPDATE history SET versions = ?1 WHERE id = ?2", (pack(&versions), id))?;
    }
    Ok(db.execute_batch("DROP TABLE symbols; DROP TABLE files; DROP TABLE snapshots;")?)
}

pub(crate) fn pack(versions: &[u32]) -> Vec<u8> {
    versions.iter().flat_map(|id| id.to_le_bytes()).collect()
}

pub(crate) fn unpack(blob: &[u8]) -> impl Iterator<Item = u32> {
    blob.as_chunks().0.iter().copied().map(u32::from_le_bytes)
}
