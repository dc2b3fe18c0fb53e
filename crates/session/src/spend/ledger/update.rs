//! Finds the transcripts that have changed since the ledger last saw them, and has them taken in.

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::{Error, Result};
use jiff::Timestamp;
use runecho_exec::platform::MetadataExt;
use runecho_task::Binding;
use runecho_workspace::state::SessionFile;
use runecho_workspace::{Environment, SessionId, State};
use rusqlite::Connection;
use serde::Serialize;

use super::intake::Intake;
use super::{LedgerSession, forgotten_sessions, tables};
use crate::OpenSession;
use crate::spend::Intervention;

/// How much is read between two commits. A first reading that is cut off loses no more than this.
const BYTES_PER_COMMIT: u64 = 256 << 20;

/// How far the reading of the changed transcripts has come.
#[derive(Debug, Clone, Copy)]
pub struct UpdateProgress {
    pub read_bytes: u64,
    pub total_bytes: u64,
}

/// A session's transcript, with its subagents' files.
#[derive(Debug)]
pub(super) struct Source {
    pub(super) session: SessionId,
    pub(super) path: PathBuf,
    /// The fingerprint of the path, by which the ledger knows it.
    pub(super) key: i64,
    /// A number that changes with the size or the time of any of the files.
    pub(super) stamp: i64,
    bytes: u64,
    pub(super) created_at: Option<Timestamp>,
}

/// Brings the ledger up to date. Returns what went wrong with single transcripts, which are left for the next time.
pub(super) fn update(
    db: &mut Connection,
    env: &Environment,
    on_progress: &dyn Fn(UpdateProgress),
) -> Result<Vec<Error>> {
    let (mut problems, running) = (Vec::new(), OpenSession::all(&env.state));
    let mut sources = changed_sources(db, env, &running, &mut problems)?;
    // The transcript that has a request first is that of the session which made it.
    sources.sort_by_key(|source| source.created_at);

    let mut progress =
        UpdateProgress { read_bytes: 0, total_bytes: sources.iter().map(|it| it.bytes).sum() };
    let mut intake = Intake::new(env, &running, forgotten_sessions(&env.state)?);
    let mut sources = sources.iter().peekable();
    while sources.peek().is_some() {
        let (transaction, commit_at) = (db.transaction()?, progress.read_bytes + BYTES_PER_COMMIT);
        while progress.read_bytes < commit_at
            && let Some(source) = sources.next()
        {
            on_progress(progress);
            problems.extend(intake.take_in(&transaction, source)?);
            progress.read_bytes += source.bytes;
        }
        transaction.commit()?;
    }
    BINDINGS.copy(db, &env.state, &mut problems)?;
    INTERVENTIONS.copy(db, &env.state, &mut problems)?;
    Ok(problems)
}

fn changed_sources(
    db: &Connection,
    env: &Environment,
    running: &[OpenSession],
    problems: &mut Vec<Error>,
) -> Result<Vec<Source>> {
    let mut stamps: HashMap<i64, i64> = db
        .prepare("SELECT path, stamp FROM transcripts")?
        .query_map([], |row| row.try_into())?
        .collect::<Result<_, _>>()?;
    let mut transcripts = Vec::new();
    for host in &env.hosts {
        for found in host.all_transcripts(env) {
            match found {
                Ok(transcript) => transcripts.push(transcript),
                Err(error) => problems.push(error.context("some transcripts were left out")),
            }
        }
    }
    // A hook may have been told of a transcript in an unusual place.
    transcripts
        .extend(running.iter().filter_map(|it| Some((it.id.clone(), it.transcript.clone()?))));

    let sources =
        transcripts.into_iter().filter_map(|(session, path)| Source::at(env, session, path));
    Ok(sources
        .filter(|source| stamps.insert(source.key, source.stamp) != Some(source.stamp))
        .collect())
}

/// A log of each session that has a column in the ledger, since the file that holds it expires.
struct KeptLog<T> {
    file: SessionFile,
    column: &'static str,
    stored: fn(&State, &SessionId) -> Result<Vec<T>>,
    kept: fn(LedgerSession) -> Vec<T>,
}

const BINDINGS: KeptLog<Binding> = KeptLog {
    file: SessionFile::TaskBindings,
    column: "bindings",
    stored: Binding::stored,
    kept: |session| session.bindings,
};

const INTERVENTIONS: KeptLog<Intervention> = KeptLog {
    file: SessionFile::Interventions,
    column: "interventions",
    stored: Intervention::stored,
    kept: |session| session.interventions,
};

impl<T: PartialEq + Serialize> KeptLog<T> {
    /// Copies the lines that the ledger lacks into it.
    fn copy(&self, db: &mut Connection, state: &State, problems: &mut Vec<Error>) -> Result<()> {
        let transaction = db.transaction()?;
        for id in state.sessions_with(self.file).unwrap_or_default() {
            let Some(session) = tables::session(&transaction, &id)? else { continue };
            let Ok(mut new) = (self.stored)(state, &id).map_err(|error| problems.push(error))
            else {
                continue;
            };
            let (number, mut all) = (session.number, (self.kept)(session));
            new.retain(|line| !all.contains(line));
            if !new.is_empty() {
                all.extend(new);
                let sql = format!("UPDATE sessions SET {} = ?2 WHERE number = ?1", self.column);
                transaction.execute(&sql, (number, serde_json::to_string(&all)?))?;
            }
        }
        Ok(transaction.commit()?)
    }
}

impl Source {
    /// Looks at the transcript at `path`. Returns nothing if none of its files exists.
    fn at(env: &Environment, session: SessionId, path: PathBuf) -> Option<Self> {
        let subagents = env.transcript_at(&path)?.format.subagents(&path);
        let paths = [&path].into_iter().chain(subagents.iter().map(|it| &it.path));
        let files: Vec<_> =
            paths.filter_map(|it| it.metadata().ok()).filter(std::fs::Metadata::is_file).collect();
        let first = files.first()?;
        let versions =
            files.iter().flat_map(|it| [it.len().cast_signed(), it.mtime(), it.mtime_nsec()]);
        Some(Self {
            session,
            key: tables::fingerprint(tables::path_bytes(&path)),
            stamp: tables::fingerprint(versions.flat_map(i64::to_le_bytes).collect::<Vec<_>>()),
            bytes: files.iter().map(std::fs::Metadata::len).sum(),
            created_at: first
                .created()
                .or_else(|_| first.modified())
                .ok()
                .and_then(|it| it.try_into().ok()),
            path,
        })
    }
}
