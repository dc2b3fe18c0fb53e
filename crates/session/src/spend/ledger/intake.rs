//! Takes what is new in one transcript into the ledger.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use anyhow::{Error, Result};
use jiff::Timestamp;
use runecho_exec::Deadline;
use runecho_workspace::{Environment, Project, digest};
use rusqlite::{Connection, OptionalExtension};
use serde::{Deserialize, Serialize};

use super::tables::{self, RequestRow, path_bytes};
use super::update::Source;
use crate::spend::reader::{EndedRun, RequestReader, Sighting};
use crate::spend::{CarriedContext, ChargeKind, Request, statement};
use crate::{OpenSession, Session};

/// The taking in of several transcripts, which share what has been found out about their folders.
pub(super) struct Intake<'a> {
    env: &'a Environment,
    running: &'a [OpenSession],
    projects_by_folder: HashMap<PathBuf, ProjectName>,
}

/// A project's main checkout and, if that still exists, its identity.
type ProjectName = (PathBuf, Option<String>);

/// How far a transcript has been read. It is a cache, since reading a transcript again changes no row.
#[derive(Default, Serialize, Deserialize)]
struct TranscriptProgress {
    reader: RequestReader,
    /// Whether it has requests that another session made.
    is_fork: bool,
}

/// The writer of one transcript's requests.
struct RequestWriter<'a> {
    db: &'a Connection,
    session: i64,
    /// The time at which a hook saw the session being forked. Earlier requests are another session's.
    forked_at: Option<Timestamp>,
    /// The latest request. It is held back because the next line is likely to be of the same one.
    held: Option<Sighting>,
    /// The other sessions that have been given requests.
    origins: BTreeSet<i64>,
    is_fork: bool,
}

impl<'a> Intake<'a> {
    pub(super) fn new(env: &'a Environment, running: &'a [OpenSession]) -> Self {
        Self { env, running, projects_by_folder: HashMap::new() }
    }

    /// Takes in what is new in `source`. It fails if the ledger does, and returns a failure of the transcript.
    pub(super) fn take_in(&mut self, db: &Connection, source: &Source) -> Result<Option<Error>> {
        let Some(transcript) = self.env.transcript_at(&source.path) else { return Ok(None) };
        let session = tables::session_number(db, &source.session)?;
        let stored =
            TranscriptProgress::stored(db, source)?.filter(|it| !it.reader.is_outdated(transcript));
        let TranscriptProgress { mut reader, is_fork } = stored.unwrap_or_default();

        let forked_at = Session::forked_at(&self.env.state, &source.session);
        let mut writer =
            RequestWriter { db, session, forked_at, held: None, origins: BTreeSet::new(), is_fork };
        let mut written = Ok(());
        let read = reader.read(transcript, Deadline::NEVER, &mut |sighting| {
            if written.is_ok() {
                written = writer.take(sighting);
            }
        });
        written.and_then(|()| writer.write_held())?;
        // A fork's total starts from its origin's, of which its transcript has only a part.
        if let Ok(ended_runs) = &read
            && !writer.is_fork
        {
            writer.settle(ended_runs)?;
        }

        let project = self.project_of(db, source, reader.folder.as_deref())?;
        for number in writer.origins.iter().chain([&session]) {
            describe_session(db, *number, &project)?;
        }
        let sql = "UPDATE sessions SET transcript = ?2, turns = max(turns, ?3) WHERE number = ?1 AND id IS NOT NULL";
        db.prepare_cached(sql)?.execute((
            session,
            path_bytes(&source.path),
            reader.typed_prompts,
        ))?;
        if let Err(error) = read {
            return Ok(Some(error.context("a transcript was left out")));
        }
        let progress =
            serde_json::to_string(&TranscriptProgress { reader, is_fork: writer.is_fork })?;
        db.prepare_cached("REPLACE INTO transcripts VALUES (?1, ?2, ?3, ?4)")?.execute((
            source.key,
            session,
            source.stamp,
            progress,
        ))?;
        Ok(None)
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

/// Stores when a session's requests begin and end and, unless that is known already, its project.
fn describe_session(db: &Connection, number: i64, (root, project_id): &ProjectName) -> Result<()> {
    let times = "UPDATE sessions SET (first_request_at, last_request_at) =
                 (SELECT min(at), max(at) FROM requests WHERE session = ?1) WHERE number = ?1";
    db.prepare_cached(times)?.execute([number])?;
    let project = "UPDATE sessions SET project = ?2, project_id = ?3 WHERE number = ?1 AND id IS NOT NULL AND project_id IS NULL";
    db.prepare_cached(project)?.execute((number, path_bytes(root), project_id))?;
    Ok(())
}

impl TranscriptProgress {
    fn stored(db: &Connection, source: &Source) -> Result<Option<Self>> {
        let mut query = db.prepare_cached("SELECT progress FROM transcripts WHERE path = ?1")?;
        let text: Option<String> = query.query_row([source.key], |row| row.get(0)).optional()?;
        Ok(text.and_then(|text| serde_json::from_str(&text).ok()))
    }
}

impl RequestWriter<'_> {
    fn take(&mut self, sighting: Sighting) -> Result<()> {
        if let Some(held) = &mut self.held
            && held.id == sighting.id
        {
            let usage = &mut held.request.charge.usage;
            *usage += sighting.request.charge.usage.beyond(*usage);
            return Ok(());
        }
        self.write_held()?;
        self.held = Some(sighting);
        Ok(())
    }

    fn write_held(&mut self) -> Result<()> {
        let Some(Sighting { id, run, copied_from, request, .. }) = self.held.take() else {
            return Ok(());
        };
        let mut row = RequestRow { session: self.session, id, run, request };
        if copied_from.is_some() || Some(row.request.at) < self.forked_at {
            // The origin's own transcript may be gone.
            row.session = match copied_from {
                Some(origin) => tables::session_number(self.db, &origin)?,
                None => tables::unnamed_origin_number(self.db, self.session)?,
            };
            if tables::add_request(self.db, &row)? {
                self.origins.insert(row.session);
            }
            self.is_fork = true;
        } else if !tables::add_request(self.db, &row)? && !tables::raise_usage(self.db, &row)? {
            self.is_fork = true;
        }
        Ok(())
    }

    /// Squares the requests of each of `ended_runs` with what the host has stated for it.
    fn settle(&self, ended_runs: &[EndedRun]) -> Result<()> {
        let Some(first) = ended_runs.first() else { return Ok(()) };
        let mut rows_by_run = HashMap::<_, Vec<_>>::new();
        for row in tables::requests(self.db, self.session, first.number)? {
            if row.request.charge.kind != ChargeKind::Unlisted {
                rows_by_run.entry(row.run).or_default().push(row);
            }
        }
        for run in ended_runs {
            let mut rows = rows_by_run.remove(&run.number).unwrap_or_default();
            let branch = rows.last().and_then(|row| row.request.branch.clone());
            let at = rows.last().map_or(run.ended_at, |row| row.request.at);
            let charges = rows.iter_mut().map(|row| &mut row.request.charge).collect();
            for charge in statement::settle(&run.stated, charges) {
                let id = digest::fingerprint(format!(
                    "{} {} {}",
                    self.session, run.number, charge.tariff.model
                ));
                let request = Request {
                    at,
                    charge,
                    agent_type: None,
                    branch: branch.clone(),
                    carried: CarriedContext::default(),
                };
                rows.push(RequestRow { session: self.session, id, run: run.number, request });
            }
            for row in &rows {
                tables::replace_request(self.db, row)?;
            }
        }
        Ok(())
    }
}
