//! The FTS5 index, and keeping it equal to the files.

use std::collections::HashMap;
use std::time::Duration;

use anyhow::Result;
use runecho_workspace::state::ProjectFile;
use runecho_workspace::{Project, State, database, local_date};
use rusqlite::{Connection, OptionalExtension, Row, TransactionBehavior};

use crate::search::sources::{Document, Kind, Listing};
use crate::search::{Hit, MIN_ID_START, TaskName, query};

const PATIENCE: Duration = Duration::from_secs(30);
const SET_UP: &str = "
    PRAGMA synchronous = OFF;
    CREATE TABLE IF NOT EXISTS listing (fingerprint TEXT NOT NULL);
    CREATE TABLE IF NOT EXISTS files (
        number INTEGER PRIMARY KEY, path BLOB UNIQUE NOT NULL, stamp TEXT NOT NULL,
        is_decision INTEGER, id TEXT, date TEXT, tasks TEXT, outcome TEXT);
    CREATE INDEX IF NOT EXISTS files_by_id ON files (id);
    CREATE VIRTUAL TABLE IF NOT EXISTS texts
        USING fts5(title, body, tokenize = 'porter unicode61 remove_diacritics 2');";

pub(super) struct Index(Connection);

impl Index {
    /// A damaged index is removed, and `work` gets a new one.
    pub(super) fn with<T>(
        project: &Project,
        state: &State,
        work: impl Fn(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let file = state.project_file(project, ProjectFile::SearchIndex);
        let attempt = || {
            // SQLite would create the file for all to read.
            file.create()?;
            let db = Connection::open(file.path())?;
            db.busy_timeout(PATIENCE)?;
            db.execute_batch(SET_UP)?;
            work(&mut Self(db))
        };
        attempt().or_else(|error| {
            if database::is_damage(&error) {
                file.remove().and_then(|()| attempt())
            } else {
                Err(error)
            }
        })
    }

    /// Reads the files that are new or changed. Returns whether there were any, or any are gone.
    pub(super) fn catch_up(&mut self, listing: &Listing<'_>) -> Result<bool> {
        let fingerprint = listing.fingerprint();
        let known =
            self.0.query_row("SELECT fingerprint FROM listing", [], |row| row.get::<_, String>(0));
        if known.optional()?.as_ref() == Some(&fingerprint) {
            return Ok(false);
        }
        let db = self.0.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let mut stale: HashMap<Vec<u8>, (i64, String)> = db
            .prepare("SELECT path, number, stamp FROM files")?
            .query_map([], |row| Ok((row.get(0)?, (row.get(1)?, row.get(2)?))))?
            .collect::<Result<_, _>>()?;
        let mut changed = Vec::new();
        for source in &listing.sources {
            if stale.get(source.key()).is_some_and(|(_, stamp)| *stamp == source.stamp()) {
                stale.remove(source.key());
            } else {
                changed.push(source);
            }
        }
        for (number, _) in stale.values() {
            db.prepare_cached("DELETE FROM files WHERE number = ?1")?.execute([number])?;
            db.prepare_cached("DELETE FROM texts WHERE rowid = ?1")?.execute([number])?;
        }
        for source in changed {
            // A file that cannot be read is noted all the same, so that it is not read every time.
            let Document { id, date, title, body, tasks, outcome } =
                source.read(listing.workspace, listing.decisions).unwrap_or_default();
            let row = (
                source.key(),
                source.stamp(),
                source.kind == Kind::Decision,
                id,
                date,
                tasks.join("\n"),
                outcome,
            );
            let number = db
                .prepare_cached("INSERT INTO files VALUES (NULL, ?1, ?2, ?3, ?4, ?5, ?6, ?7)")?
                .insert(row)?;
            db.prepare_cached("INSERT INTO texts (rowid, title, body) VALUES (?1, ?2, ?3)")?
                .execute((number, title, body))?;
        }
        db.execute("DELETE FROM listing", [])?;
        db.execute("INSERT INTO listing VALUES (?1)", [fingerprint])?;
        db.commit()?;
        Ok(true)
    }

    pub(super) fn find(&self, text: &str, limit: usize) -> Result<Vec<Hit>> {
        // The current handoff is in the archive too, and a foreign decision may have a copy.
        let wanted = i64::try_from(limit.saturating_mul(2)).unwrap_or(i64::MAX);
        let mut hits = Vec::new();
        for expression in query::expressions(text) {
            if hits.is_empty() {
                hits = self.ranked(&expression, wanted)?;
            }
        }
        // Some scripts have no spaces, and `->` has no word.
        let has_other_signs = !text.is_ascii() || !text.contains(char::is_alphanumeric);
        if hits.is_empty() && has_other_signs && !text.trim().is_empty() {
            hits = self.literal(text.trim(), wanted)?;
        }
        hits.splice(..0, self.by_id(text.trim(), wanted)?);
        let mut seen = std::collections::HashSet::new();
        hits.retain(|hit| seen.insert(hit.id.clone()));
        hits.truncate(limit);
        Ok(hits)
    }

    fn ranked(&self, expression: &str, limit: i64) -> Result<Vec<Hit>> {
        // In two steps, since a snippet is dear and would be made for every match.
        let best = "SELECT rowid, -bm25(texts, 3.0, 1.0) AS score FROM texts WHERE texts MATCH ?1
                    ORDER BY score DESC, rowid DESC LIMIT ?2";
        let details = "SELECT is_decision, id, date, tasks, outcome, title, snippet(texts, -1, '**', '**', '…', 24), ?3
                       FROM texts JOIN files ON number = texts.rowid WHERE texts MATCH ?1 AND texts.rowid = ?2";
        let (mut best, mut details) = (self.0.prepare(best)?, self.0.prepare(details)?);
        let best = best.query_map((expression, limit), |row| row.try_into())?;
        let detailed = |found: rusqlite::Result<(i64, f64)>| {
            let (number, score) = found?;
            details.query_row((expression, number, score), hit)
        };
        Ok(best.map(detailed).collect::<Result<_, _>>()?)
    }

    /// Returns the sessions and decisions whose id is `text` or starts with it.
    fn by_id(&self, text: &str, limit: i64) -> Result<Vec<Hit>> {
        if text.len() < MIN_ID_START || text.contains(char::is_whitespace) {
            return Ok(Vec::new());
        }
        let sql = "SELECT is_decision, id, date, tasks, outcome, title, title, 0.0
                   FROM files CROSS JOIN texts ON number = texts.rowid WHERE id >= ?1 AND id < ?1 || char(1114111)
                   ORDER BY date DESC LIMIT ?2";
        Ok(self.0.prepare(sql)?.query_map((text, limit), hit)?.collect::<Result<_, _>>()?)
    }

    fn literal(&self, text: &str, limit: i64) -> Result<Vec<Hit>> {
        let sql = "SELECT is_decision, id, date, tasks, outcome, title,
                       replace(substr(title || ' ' || body, max(1, instr(title || ' ' || body, ?1) - 60), 160), ?1, '**' || ?1 || '**'), 0.0
                   FROM texts JOIN files ON number = texts.rowid WHERE instr(title || ' ' || body, ?1) ORDER BY date DESC LIMIT ?2";
        Ok(self.0.prepare(sql)?.query_map((text, limit), hit)?.collect::<Result<_, _>>()?)
    }
}

fn hit(row: &Row<'_>) -> rusqlite::Result<Hit> {
    let (is_decision, id, date, tasks, outcome, title, snippet, score): (
        bool,
        _,
        String,
        String,
        _,
        _,
        String,
        _,
    ) = row.try_into()?;
    Ok(Hit {
        kind: if is_decision { Kind::Decision } else { Kind::Handoff },
        tasks: tasks.lines().map(|id| TaskName { id: id.to_owned(), title: None }).collect(),
        snippet: runecho_privacy::excerpt(&snippet, 400),
        id,
        // A session's is stored as a time, since the user's zone may change.
        date: date.parse().map_or(date, |time| local_date(time).to_string()),
        title,
        outcome,
        score,
    })
}
