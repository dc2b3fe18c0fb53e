//! The ledger's tables, and the way between their rows and the types.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Error, Result, ensure};
use jiff::Timestamp;
use runecho_exec::platform::OsStringExt;
use runecho_workspace::state::StateFile;
use runecho_workspace::{SessionId, database, digest};
use rusqlite::{Connection, OptionalExtension, Row};

use super::LedgerSession;
use super::packing::{self, KeptRequest};

const VERSION: u32 = 1;
/// How long a reader waits for a writer, and a writer for the readers.
const PATIENCE: Duration = Duration::from_mins(1);

/// Times are microseconds since 1970. Fingerprints are 64 bits, which SQLite takes for signed.
const SCHEMA: &str = "
    CREATE TABLE sessions (
        number INTEGER PRIMARY KEY,
        -- The fingerprint of the id, which is all that a forgotten session keeps.
        fingerprint INTEGER NOT NULL UNIQUE,
        id TEXT, project BLOB, project_id TEXT, transcript BLOB,
        turns INTEGER NOT NULL DEFAULT 0, bindings TEXT NOT NULL DEFAULT '[]',
        first_request_at INTEGER, last_request_at INTEGER, interventions TEXT NOT NULL DEFAULT '[]');
    -- Each session's requests, oldest first.
    CREATE TABLE requests (session INTEGER PRIMARY KEY, packed BLOB NOT NULL);
    -- The ids of all of them.
    CREATE TABLE request_ids (id INTEGER PRIMARY KEY);
    -- How far each transcript has been read, by the fingerprint of its path.
    CREATE TABLE transcripts (
        path INTEGER PRIMARY KEY, session INTEGER NOT NULL, stamp INTEGER NOT NULL, progress TEXT NOT NULL);";

/// Opens the ledger in `file`, or starts one there.
pub(super) fn open(file: &StateFile) -> Result<Connection> {
    // SQLite would create the file for all to read.
    file.create()?;
    prepared(Connection::open(file.path())?)
}

/// Returns an empty ledger that is gone when it is closed.
pub(super) fn open_empty() -> Result<Connection> {
    prepared(Connection::open_in_memory()?)
}

/// Returns a copy of the ledger in `file` that is gone when it is closed.
pub(super) fn open_copy(file: &StateFile) -> Result<Connection> {
    let db = open_empty()?;
    if file.path().metadata().is_ok_and(|it| it.len() > 0) {
        db.execute("ATTACH ?1 AS saved", [path_bytes(file.path())])?;
        ensure_known_version(db.query_row("PRAGMA saved.user_version", [], |row| row.get(0))?)?;
        db.execute_batch(
            "BEGIN;
             INSERT INTO main.sessions SELECT * FROM saved.sessions;
             INSERT INTO main.requests SELECT * FROM saved.requests;
             INSERT INTO main.request_ids SELECT * FROM saved.request_ids;
             INSERT INTO main.transcripts SELECT * FROM saved.transcripts;
             COMMIT;
             DETACH saved;",
        )?;
    }
    Ok(db)
}

fn prepared(db: Connection) -> Result<Connection> {
    db.busy_timeout(PATIENCE)?;
    // The ids are random, so the whole of their index is in use during a long first reading.
    db.execute_batch("PRAGMA cache_size = -16384")?;
    // A name that is removed must not stay behind in a free page.
    db.execute_batch("PRAGMA secure_delete = ON")?;
    let version = db.query_row("PRAGMA user_version", [], |row| row.get(0))?;
    ensure_known_version(version)?;
    if version == 0 {
        db.execute_batch(&format!("BEGIN; {SCHEMA} PRAGMA user_version = {VERSION}; COMMIT;"))?;
    }
    Ok(db)
}

fn ensure_known_version(version: u32) -> Result<()> {
    ensure!(version <= VERSION, "a later release of RunEcho wrote it; install that one again");
    Ok(())
}

/// Returns the number of the session `id`, which gets a row if it has none.
pub(super) fn session_number(db: &Connection, id: &SessionId) -> Result<i64> {
    number_of(db, fingerprint(id.as_str()), Some(id))
}

/// Returns the number of a session without a name that stands for the origin of the session `fork`.
pub(super) fn unnamed_origin_number(db: &Connection, fork: i64) -> Result<i64> {
    number_of(db, fingerprint(format!("the origin of {fork}")), None)
}

fn number_of(db: &Connection, fingerprint: i64, id: Option<&SessionId>) -> Result<i64> {
    db.prepare_cached("INSERT OR IGNORE INTO sessions (fingerprint, id) VALUES (?1, ?2)")?
        .execute((fingerprint, id.map(SessionId::as_str)))?;
    let mut query = db.prepare_cached("SELECT number FROM sessions WHERE fingerprint = ?1")?;
    Ok(query.query_row([fingerprint], |row| row.get(0))?)
}

pub(super) fn sessions_since(db: &Connection, since: Timestamp) -> Result<Vec<LedgerSession>> {
    db.prepare("SELECT * FROM sessions WHERE last_request_at >= ?1 ORDER BY last_request_at")?
        .query_and_then([since.as_microsecond()], session_of)?
        .collect()
}

pub(super) fn session(db: &Connection, id: &SessionId) -> Result<Option<LedgerSession>> {
    let sql = "SELECT * FROM sessions WHERE fingerprint = ?1 AND id IS NOT NULL AND last_request_at IS NOT NULL";
    let found =
        db.prepare_cached(sql)?.query_row([fingerprint(id.as_str())], |row| Ok(session_of(row)));
    found.optional()?.transpose()
}

fn session_of(row: &Row<'_>) -> Result<LedgerSession> {
    let path = |bytes: Option<Vec<u8>>| bytes.map(|it| PathBuf::from(OsString::from_vec(it)));
    Ok(LedgerSession {
        number: row.get(0)?,
        id: row.get::<_, Option<String>>(2)?.map(SessionId::try_from).transpose()?,
        project: path(row.get(3)?),
        project_id: row.get(4)?,
        transcript: path(row.get(5)?),
        turns: row.get(6)?,
        bindings: serde_json::from_str(row.get_ref(7)?.as_str()?)?,
        first_request_at: Timestamp::from_microsecond(row.get(8)?)?,
        last_request_at: Timestamp::from_microsecond(row.get(9)?)?,
        interventions: serde_json::from_str(row.get_ref(10)?.as_str()?)?,
    })
}

/// Returns what `convert` makes of each request of `session`, oldest first.
pub(super) fn map_requests<T>(
    db: &Connection,
    session: i64,
    convert: impl FnMut(KeptRequest) -> T,
) -> Result<Vec<T>> {
    let mut query = db.prepare_cached("SELECT packed FROM requests WHERE session = ?1")?;
    let mut rows = query.query([session])?;
    let Some(row) = rows.next()? else { return Ok(Vec::new()) };
    let unpacked = row
        .get_ref(0)?
        .as_blob()
        .map_err(Error::from)
        .and_then(|bytes| packing::unpack(bytes, convert));
    unpacked.map_err(|error| {
        database::damage(format!("the requests of a session cannot be read: {error}")).into()
    })
}

pub(super) fn requests(db: &Connection, session: i64) -> Result<Vec<KeptRequest>> {
    map_requests(db, session, |request| request)
}

/// Stores `requests` as all that `session` has made.
pub(super) fn save_requests(
    db: &Connection,
    session: i64,
    requests: &mut [KeptRequest],
) -> Result<()> {
    requests.sort_by_cached_key(|it| it.request.at);
    db.prepare_cached("REPLACE INTO requests VALUES (?1, ?2)")?
        .execute((session, packing::pack(requests)?))?;
    let [first, last] =
        [requests.first(), requests.last()].map(|it| Some(it?.request.at.as_microsecond()));
    db.prepare_cached(
        "UPDATE sessions SET first_request_at = ?2, last_request_at = ?3 WHERE number = ?1",
    )?
    .execute((session, first, last))?;
    Ok(())
}

/// Notes that the request `id` is counted. Returns false if it was already.
pub(super) fn claim_request(db: &Connection, id: u64) -> Result<bool> {
    let mut insert = db.prepare_cached("INSERT OR IGNORE INTO request_ids VALUES (?1)")?;
    Ok(insert.execute([id.cast_signed()])? > 0)
}

/// Returns the fingerprint of the id of the session `number`.
pub(super) fn session_fingerprint(db: &Connection, number: i64) -> Result<i64> {
    let mut query = db.prepare_cached("SELECT fingerprint FROM sessions WHERE number = ?1")?;
    Ok(query.query_row([number], |row| row.get(0))?)
}

/// Removes every name from the session `number`.
pub(super) fn remove_names(db: &Connection, number: i64) -> Result<()> {
    for sql in [
        "UPDATE sessions SET id = NULL, project = NULL, project_id = NULL, transcript = NULL, bindings = '[]'
         WHERE number = ?1",
        "UPDATE transcripts SET progress = '' WHERE session = ?1",
    ] {
        db.prepare_cached(sql)?.execute([number])?;
    }
    let mut requests = requests(db, number)?;
    for kept in &mut requests {
        kept.request.branch = None;
    }
    save_requests(db, number, &mut requests)
}

pub(super) fn fingerprint(bytes: impl AsRef<[u8]>) -> i64 {
    digest::fingerprint(bytes).cast_signed()
}

pub(super) fn path_bytes(path: &Path) -> &[u8] {
    path.as_os_str().as_encoded_bytes()
}
