//! The ledger's tables, and the way between their rows and the types.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use runecho_exec::platform::OsStringExt;
use runecho_model::{Tariff, Usage};
use runecho_workspace::state::StateFile;
use runecho_workspace::{SessionId, digest};
use rusqlite::{Connection, OptionalExtension, Row, params};

use super::LedgerSession;
use crate::spend::{CarriedContext, Charge, ChargeKind, Request};

const VERSION: u32 = 1;
/// How long a reader waits for a writer, and a writer for the readers.
const PATIENCE: Duration = Duration::from_mins(1);

/// Times are microseconds since 1970. Fingerprints and counts are 64 bits, which SQLite takes for signed.
const SCHEMA: &str = "
    CREATE TABLE sessions (
        number INTEGER PRIMARY KEY,
        -- The fingerprint of the id, which is all that a forgotten session keeps.
        fingerprint INTEGER NOT NULL UNIQUE,
        id TEXT, project BLOB, project_id TEXT, transcript BLOB,
        turns INTEGER NOT NULL DEFAULT 0, bindings TEXT NOT NULL DEFAULT '[]',
        first_request_at INTEGER, last_request_at INTEGER);
    CREATE TABLE requests (
        session INTEGER NOT NULL, id INTEGER NOT NULL UNIQUE, run INTEGER NOT NULL,
        at INTEGER NOT NULL, kind INTEGER NOT NULL, agent_type TEXT, branch TEXT,
        model TEXT NOT NULL, is_fast INTEGER NOT NULL, is_us_only INTEGER NOT NULL,
        is_long_prompt INTEGER NOT NULL, stated_usd REAL,
        input INTEGER NOT NULL, output INTEGER NOT NULL, cache_read INTEGER NOT NULL,
        cache_write_5m INTEGER NOT NULL, cache_write_1h INTEGER NOT NULL, web_searches INTEGER NOT NULL,
        context INTEGER NOT NULL, starting_context INTEGER NOT NULL, earlier_reads INTEGER NOT NULL,
        new_read INTEGER NOT NULL, rewritten INTEGER NOT NULL,
        PRIMARY KEY (session, id)) WITHOUT ROWID;
    -- How far each transcript has been read, by the fingerprint of its path.
    CREATE TABLE transcripts (
        path INTEGER PRIMARY KEY, session INTEGER NOT NULL, stamp INTEGER NOT NULL, progress TEXT NOT NULL);";

/// A request with what the ledger knows it by.
#[derive(Debug)]
pub(super) struct RequestRow {
    pub(super) session: i64,
    pub(super) id: u64,
    pub(super) run: u32,
    pub(super) request: Request,
}

/// Opens the ledger in `file`, or starts one there.
pub(super) fn open(file: &StateFile) -> Result<Connection> {
    // SQLite would create the file for all to read.
    file.create()?;
    prepared(Connection::open(file.path())?)
}

/// Returns a copy of the ledger in `file` that is gone when it is closed.
pub(super) fn open_copy(file: &StateFile) -> Result<Connection> {
    let db = prepared(Connection::open_in_memory()?)?;
    if file.path().metadata().is_ok_and(|it| it.len() > 0) {
        db.execute("ATTACH ?1 AS saved", [path_bytes(file.path())])?;
        ensure_known_version(db.query_row("PRAGMA saved.user_version", [], |row| row.get(0))?)?;
        db.execute_batch(
            "BEGIN;
             INSERT INTO main.sessions SELECT * FROM saved.sessions;
             INSERT INTO main.requests SELECT * FROM saved.requests;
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
    })
}

/// Returns the requests that `session` made from the host's run `first_run` on, oldest first.
pub(super) fn requests(db: &Connection, session: i64, first_run: u32) -> Result<Vec<RequestRow>> {
    let mut query = db.prepare_cached("SELECT * FROM requests WHERE session = ?1 AND run >= ?2")?;
    let mut rows =
        query.query_and_then((session, first_run), request_of)?.collect::<Result<Vec<_>>>()?;
    rows.sort_by_cached_key(|row| row.request.at);
    Ok(rows)
}

fn request_of(row: &Row<'_>) -> Result<RequestRow> {
    let count = |column: usize| row.get(column).map(i64::cast_unsigned);
    let kind = ChargeKind::ALL
        .get(usize::from(row.get::<_, u8>(4)?))
        .context("a request is of no known kind")?;
    let charge = Charge {
        kind: *kind,
        tariff: Tariff {
            model: row.get(7)?,
            is_fast: row.get(8)?,
            is_us_only: row.get(9)?,
            is_long_prompt: row.get(10)?,
        },
        stated_usd: row.get(11)?,
        usage: Usage::from_counts([
            count(12)?,
            count(13)?,
            count(14)?,
            count(15)?,
            count(16)?,
            count(17)?,
        ]),
    };
    let carried = CarriedContext {
        total: count(18)?,
        starting: count(19)?,
        earlier_reads: count(20)?,
        new_read: count(21)?,
        rewritten: count(22)?,
    };
    let at = Timestamp::from_microsecond(row.get(3)?)?;
    let request = Request { at, charge, agent_type: row.get(5)?, branch: row.get(6)?, carried };
    Ok(RequestRow { session: row.get(0)?, id: count(1)?, run: row.get(2)?, request })
}

/// Adds a request, unless the ledger has one with its id. Returns whether it was added.
pub(super) fn add_request(
    db: &Connection,
    RequestRow { session, id, run, request }: &RequestRow,
) -> Result<bool> {
    let Request { at, charge, agent_type, branch, carried } = request;
    let Tariff { model, is_fast, is_us_only, is_long_prompt } = &charge.tariff;
    let [input, output, read, write_5m, write_1h, searches] =
        charge.usage.counts().map(u64::cast_signed);
    let [total, starting, earlier_reads, new_read, rewritten] = [
        carried.total,
        carried.starting,
        carried.earlier_reads,
        carried.new_read,
        carried.rewritten,
    ]
    .map(u64::cast_signed);
    let sql = "INSERT OR IGNORE INTO requests VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";
    let added = db.prepare_cached(sql)?.execute(params![
        session,
        id.cast_signed(),
        run,
        at.as_microsecond(),
        charge.kind as u8,
        agent_type,
        branch,
        model,
        is_fast,
        is_us_only,
        is_long_prompt,
        charge.stated_usd,
        input,
        output,
        read,
        write_5m,
        write_1h,
        searches,
        total,
        starting,
        earlier_reads,
        new_read,
        rewritten,
    ])?;
    Ok(added > 0)
}

/// Raises each count of a known request to that of `row`. Returns false if the request is another session's.
pub(super) fn raise_usage(db: &Connection, row: &RequestRow) -> Result<bool> {
    let sql = "UPDATE requests SET input = max(input, ?3), output = max(output, ?4), cache_read = max(cache_read, ?5),
               cache_write_5m = max(cache_write_5m, ?6), cache_write_1h = max(cache_write_1h, ?7),
               web_searches = max(web_searches, ?8), agent_type = iif(agent_type IS NULL, NULL, coalesce(?9, agent_type))
               WHERE session = ?1 AND id = ?2";
    let [input, output, read, write_5m, write_1h, searches] =
        row.request.charge.usage.counts().map(u64::cast_signed);
    let values = (
        row.session,
        row.id.cast_signed(),
        input,
        output,
        read,
        write_5m,
        write_1h,
        searches,
        &row.request.agent_type,
    );
    Ok(db.prepare_cached(sql)?.execute(values)? > 0)
}

/// Stores `row` in place of the request that has its id, if there is one.
pub(super) fn replace_request(db: &Connection, row: &RequestRow) -> Result<()> {
    db.prepare_cached("DELETE FROM requests WHERE id = ?1")?.execute([row.id.cast_signed()])?;
    add_request(db, row).map(drop)
}

/// Removes every name from the sessions `ids`, and from the file's free pages too.
pub(super) fn forget(db: &mut Connection, ids: &[SessionId]) -> Result<()> {
    let transaction = db.transaction()?;
    for id in ids {
        // The row is made even for a session that has none yet, so that it never gets a name.
        let number = session_number(&transaction, id)?;
        for sql in [
            "UPDATE sessions SET id = NULL, project = NULL, project_id = NULL, transcript = NULL, bindings = '[]'
             WHERE number = ?1",
            "UPDATE requests SET branch = NULL WHERE session = ?1",
            "UPDATE transcripts SET progress = '' WHERE session = ?1",
        ] {
            transaction.prepare_cached(sql)?.execute([number])?;
        }
    }
    transaction.commit()?;
    Ok(db.execute_batch("VACUUM")?)
}

pub(super) fn fingerprint(bytes: impl AsRef<[u8]>) -> i64 {
    digest::fingerprint(bytes).cast_signed()
}

pub(super) fn path_bytes(path: &Path) -> &[u8] {
    path.as_os_str().as_encoded_bytes()
}
