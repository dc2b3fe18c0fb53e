//! Takes what is new in one transcript into the ledger.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use anyhow::{Error, Result};
use jiff::{SignedDuration, Timestamp};
use runecho_exec::Deadline;
use runecho_workspace::{Environment, Project};
use rusqlite::{Connection, OptionalExtension};
use serde::{Deserialize, Serialize};

use super::tables::{self, path_bytes};
use super::update::Source;
use super::writer::RequestWriter;
use crate::OpenSession;
use crate::spend::reader::RequestReader;
use crate::spend::{forked_at, note_fork};

/// The taking in of several transcripts, which share what has been found out about their folders.
pub(super) struct Intake<'a> {
    env: &'a Environment,
    running: &'a [OpenSession],
    /// The fingerprints of the sessions that must get no name.
    forgotten: BTreeSet<i64>,
    projects_by_folder: HashMap<PathBuf, ProjectName>,
}

/// A project's main checkout and, if that still exists, its identity.
type ProjectName = (PathBuf, Option<String>);

/// How far a transcript has been read. It is a cache, since reading a transcript again changes no request.
#[derive(Default, Serialize, Deserialize)]
struct TranscriptProgress {
    reader: RequestReader,
    /// Whether it has requests that another session made.
    is_fork: bool,
}

impl<'a> Intake<'a> {
    pub(super) fn new(
        env: &'a Environment,
        running: &'a [OpenSession],
        forgotten: BTreeSet<i64>,
    ) -> Self {
        Self { env, running, forgotten, projects_by_folder: HashMap::new() }
    }

    /// Takes in what is new in `source`. It fails if the ledger does, and returns a failure of the transcript.
    pub(super) fn take_in(&mut self, db: &Connection, source: &Source) -> Result<Option<Error>> {
        let Some(transcript) = self.env.transcript_at(&source.path) else { return Ok(None) };
        let session = tables::session_number(db, &source.session)?;
        let stored =
            TranscriptProgress::stored(db, source)?.filter(|it| !it.reader.is_outdated(transcript));
        let TranscriptProgress { mut reader, is_fork } = stored.unwrap_or_default();

        let forked_at = forked_at(&self.env.state, &source.session);
        let mut writer = RequestWriter::open(db, session, forked_at)?;
        let mut written = Ok(());
        let read = reader.read(transcript, Deadline::NEVER, &mut |sighting| {
            if written.is_ok() {
                written = writer.take(sighting);
            }
        });
        written?;
        let is_fork =
            is_fork || forked_at.is_some() || reader.starts_with_summary || writer.has_met_copies();
        if let Some(time) = writer.last_unmarked_copy_at {
            self.tell_hooks_of_copies(source, time);
        }
        // A fork's total starts from its origin's, of which its transcript has only a part.
        if let Ok(ended_runs) = &read
            && !is_fork
        {
            writer.settle(ended_runs);
        }

        let project = self.project_of(db, source, reader.folder.as_deref())?;
        let written_sessions = writer.save()?;
        set_transcript(db, session, &source.path, &reader)?;
        if read.is_ok() {
            TranscriptProgress { reader, is_fork }.save(db, source, session)?;
        }
        for number in written_sessions {
            set_project(db, number, &project)?;
            if self.forgotten.contains(&tables::session_fingerprint(db, number)?) {
                tables::remove_names(db, number)?;
            }
        }
        Ok(read.err().map(|error| error.context("a transcript was left out")))
    }

    /// Notes that the requests of `source` up to `last_copy_at` are copies, which its hooks cannot tell by themselves.
    fn tell_hooks_of_copies(&self, source: &Source, last_copy_at: Timestamp) {
        // A copy is older than its file. A later request only has an id that was given twice, and a cap must count it.
        if Some(last_copy_at) < source.created_at
            && let Ok(forked_at) = last_copy_at.checked_add(SignedDuration::from_micros(1))
        {
            // Hooks do not run where the state cannot be written.
            let _ = note_fork(&self.env.state, &source.session, forked_at);
        }
    }

    /// Returns the project in which hooks have seen the session of `source`, or else the one around `folder`.
    fn project_of(
        &mut self,
        db: &Connection,
        source: &Source,
        folder: Option<&Path>,
    ) -> Result<ProjectName> {
        let marker = self.running.iter().find(|it| it.id == source.session);
        let seen_in = marker.and_then(OpenSession::project);
        let Some(folder) = seen_in.as_ref().map(Project::root).or(folder) else {
            // Only the name of the host's own folder is left to go by.
            let name = source.path.parent().and_then(Path::file_name).unwrap_or_default();
            return Ok((name.into(), None));
        };
        if let Some(known) = self.projects_by_folder.get(folder) {
            return Ok(known.clone());
        }
        let (root, id) = match Project::of_past_session(folder, self.env.home.as_deref()) {
            Some(project) => (project.main_root().to_owned(), project.id()),
            None => (folder.to_owned(), None),
        };
        // The project's earlier sessions follow a rename.
        db.execute(
            "UPDATE sessions SET project = ?1 WHERE project_id = ?2 AND project != ?1",
            (path_bytes(&root), &id),
        )?;
        self.projects_by_folder.insert(folder.to_owned(), (root.clone(), id.clone()));
        Ok((root, id))
    }
}

/// Stores where a session's transcript is, and its turns. A file with only a subagent's lines does not replace the session's own.
fn set_transcript(db: &Connection, number: i64, path: &Path, reader: &RequestReader) -> Result<()> {
    let sql = "UPDATE sessions SET transcript = iif(?4, ?2, coalesce(transcript, ?2)), turns = max(turns, ?3)
               WHERE number = ?1 AND id IS NOT NULL";
    let has_main_thread = reader.last_model().is_some();
    db.prepare_cached(sql)?.execute((
        number,
        path_bytes(path),
        reader.typed_prompts,
        has_main_thread,
    ))?;
    Ok(())
}

/// Stores the project of a session, unless a folder that is gone would replace a project that was found.
fn set_project(db: &Connection, number: i64, (root, project_id): &ProjectName) -> Result<()> {
    let sql = "UPDATE sessions SET project = ?2, project_id = ?3 WHERE number = ?1 AND id IS NOT NULL AND (project_id IS NULL OR ?3 IS NOT NULL)";
    db.prepare_cached(sql)?.execute((number, path_bytes(root), project_id))?;
    Ok(())
}

impl TranscriptProgress {
    fn save(&self, db: &Connection, source: &Source, session: i64) -> Result<()> {
        let row = (source.key, session, source.stamp, serde_json::to_string(self)?);
        db.prepare_cached("REPLACE INTO transcripts VALUES (?1, ?2, ?3, ?4)")?.execute(row)?;
        Ok(())
    }

    fn stored(db: &Connection, source: &Source) -> Result<Option<Self>> {
        let mut query = db.prepare_cached("SELECT progress FROM transcripts WHERE path = ?1")?;
        let text: Option<String> = query.query_row([source.key], |row| row.get(0)).optional()?;
        Ok(text.and_then(|text| serde_json::from_str(&text).ok()))
    }
}
