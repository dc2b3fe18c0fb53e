//! The files that are searched, and what of each is.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use anyhow::Result;
use jiff::Timestamp;
use runecho_exec::platform::MetadataExt;
use runecho_privacy::{excerpt, redact};
use runecho_session::handoff::{Handoff, HandoffFile, key};
use runecho_workspace::{Project, Workspace, file, layout};
use serde::Serialize;

use super::past::PastSession;
use crate::ProjectSessions;

const MAX_TITLE_BYTES: usize = 200;
/// A number that changes with what is indexed of a file, so that every file is read again.
const INDEXING_VERSION: u8 = 2;
const CURRENT: &str = "handoff";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Handoff,
    Decision,
}

/// The files that are searched, as they are now.
pub(super) struct Listing<'a> {
    pub(super) sources: Vec<Source<'a>>,
    pub(super) workspace: &'a Workspace,
    pub(super) decisions: DecisionSource,
}

/// A file that is searched.
pub(super) struct Source<'a> {
    pub(super) kind: Kind,
    path: PathBuf,
    /// Size, seconds and nanoseconds.
    stamp: (u64, i64, i64),
    /// The session, if the file is the transcript of one that has no handoff.
    past_session: Option<PastSession<'a>>,
}

/// A handoff or a decision, as it is indexed.
#[derive(Debug, Default)]
pub struct Document {
    pub id: String,
    /// A session's end as a timestamp, or a decision's date.
    pub date: String,
    pub title: String,
    pub body: String,
    pub tasks: Vec<String>,
    pub outcome: String,
}

/// The way to a project's decisions. They are optional, so the caller supplies it.
#[derive(Debug, Clone, Copy)]
pub struct DecisionSource {
    pub files: fn(&Project) -> Result<Vec<PathBuf>>,
    pub read: fn(&Path) -> Option<Document>,
}

/// Returns the project's handoffs and decisions.
pub(super) fn files(project: &Project, decisions: DecisionSource) -> Result<Vec<Source<'static>>> {
    let decision_files = (decisions.files)(project)?
        .into_iter()
        .filter_map(|path| Source::new(Kind::Decision, &path.symlink_metadata().ok()?, path));
    Ok(handoffs(project)?.into_iter().chain(decision_files).collect())
}

/// Returns the project's sessions that RunEcho never watched, and whose ids are `wanted`.
///
/// Where domains are on, nobody can tell which of them were private, so there are none.
pub(super) fn past_sessions<'a>(
    sessions: &'a ProjectSessions<'_>,
    wanted: impl Fn(&str) -> bool,
) -> Result<Vec<PastSession<'a>>> {
    if sessions.ledger().workspace().settings().domains.enabled {
        return Ok(Vec::new());
    }
    PastSession::among(
        sessions,
        sessions.own().filter(|(id, _)| wanted(id)).map(|(_, session)| session),
    )
}

/// A worktree finds the main checkout's too. The current one comes first, as it may have been edited.
pub(super) fn handoffs(project: &Project) -> Result<Vec<Source<'static>>> {
    let is_worktree = project.root() != project.main_root();
    let mut sources = Vec::new();
    for state in [project.ai_dir()].into_iter().chain(is_worktree.then(|| project.records())) {
        let current = state.readable(layout::HANDOFF)?;
        sources.extend(
            current.symlink_metadata().ok().and_then(|it| Source::new(Kind::Handoff, &it, current)),
        );
        sources.extend(handoffs_in(&state.readable(layout::HANDOFF_ARCHIVE)?)?);
    }
    Ok(sources)
}

pub(super) fn handoffs_in(folder: &Path) -> Result<Vec<Source<'static>>> {
    let entries = file::if_present(std::fs::read_dir(folder))?.into_iter().flatten().flatten();
    let source = |entry: std::fs::DirEntry| {
        Source::new(Kind::Handoff, &entry.metadata().ok()?, entry.path())
    };
    let is_markdown = |source: &Source<'_>| source.path.extension().is_some_and(|it| it == "md");
    Ok(entries.filter_map(source).filter(is_markdown).collect())
}

impl<'a> Listing<'a> {
    /// Returns the listing of `files`, and of the transcripts of the project's sessions that have no handoff there.
    pub(super) fn new(
        sessions: &'a ProjectSessions<'_>,
        mut files: Vec<Source<'a>>,
        decisions: DecisionSource,
    ) -> Result<Self> {
        let with_handoff: HashSet<_> = files.iter().filter_map(|it| it.path.file_stem()).collect();
        let past = past_sessions(sessions, |id| !with_handoff.contains(OsStr::new(id)))?;
        files.extend(past.into_iter().filter_map(Source::of_past_session));
        Ok(Self { sources: files, workspace: sessions.ledger().workspace(), decisions })
    }

    /// Returns a fingerprint that is the same in whatever order the files were listed.
    pub(super) fn fingerprint(&self) -> String {
        let hash = |source: &Source<'_>| {
            let mut hasher = DefaultHasher::new();
            (INDEXING_VERSION, source.key(), source.stamp).hash(&mut hasher);
            hasher.finish()
        };
        self.sources.iter().map(hash).fold(0, u64::wrapping_add).to_string()
    }
}

impl<'a> Source<'a> {
    /// A link is none.
    fn new(kind: Kind, metadata: &std::fs::Metadata, path: PathBuf) -> Option<Self> {
        metadata.is_file().then(|| Self {
            kind,
            path,
            stamp: (metadata.len(), metadata.mtime(), metadata.mtime_nsec()),
            past_session: None,
        })
    }

    fn of_past_session(session: PastSession<'a>) -> Option<Self> {
        let source = Self::new(
            Kind::Handoff,
            &session.transcript.metadata().ok()?,
            session.transcript.to_owned(),
        )?;
        Some(Self { past_session: Some(session), ..source })
    }

    pub(super) fn path(&self) -> &Path {
        &self.path
    }

    /// Returns the id of the session whose handoff this file is.
    pub(super) fn session_id(&self) -> String {
        let name = stem(&self.path);
        if name == CURRENT { self.handoff().unwrap_or_default().id } else { name }
    }

    pub(super) fn key(&self) -> &[u8] {
        self.path.as_os_str().as_encoded_bytes()
    }

    pub(super) fn stamp(&self) -> String {
        format!("{INDEXING_VERSION} {:?}", self.stamp)
    }

    pub(super) fn read(
        &self,
        workspace: &Workspace,
        decisions: DecisionSource,
    ) -> Option<Document> {
        let redacted =
            |entry: Document| Document { body: redact(&entry.body).into_owned(), ..entry };
        let entry = match (self.kind, self.past_session) {
            (_, Some(session)) => past_document(session, workspace)?,
            (Kind::Handoff, None) => redacted(self.handoff()?),
            (Kind::Decision, None) => redacted((decisions.read)(&self.path)?),
        };
        Some(Document { title: excerpt(&entry.title, MAX_TITLE_BYTES), ..entry })
    }

    fn handoff(&self) -> Option<Document> {
        let HandoffFile { handoff, modified, .. } = HandoffFile::read(&self.path).ok()??;
        let name = stem(&self.path);
        let id = match handoff.text(key::SESSION_ID) {
            Some(id) if name == CURRENT => excerpt(id, 128),
            _ => name.clone(),
        };
        Some(document_of(&handoff, id, modified))
    }
}

/// Returns a past session's redacted draft, with its prompts and last replies, since nobody has picked out what matters.
fn past_document(session: PastSession<'_>, workspace: &Workspace) -> Option<Document> {
    let (draft, facts) = session.draft(workspace).ok()?;
    let document =
        document_of(&Handoff::parse(&draft.text()), session.id.to_string(), Timestamp::now());
    // The draft is redacted already.
    let messages = facts.dialogue().map(redact);
    let body = messages.chain([document.body.as_str().into()]).collect::<Vec<_>>().join("\n");
    let first_request = facts.dialogue().next().map(str::to_owned);
    Some(Document {
        title: first_request.unwrap_or(document.title),
        body,
        outcome: "from its transcript".to_owned(),
        ..document
    })
}

fn document_of(handoff: &Handoff, id: String, modified: Timestamp) -> Document {
    let ended_at = handoff.text(key::ENDED_AT).and_then(|it| it.parse().ok()).unwrap_or(modified);
    let intent = handoff.text(key::INTENT).unwrap_or_default();
    let sections = handoff.sections.iter().filter(|it| it.has_news()).map(|it| it.lines.join("\n"));
    // A long intent is cut in the title, and must still be found.
    let long_intent = (intent.len() > MAX_TITLE_BYTES).then(|| intent.to_owned());
    Document {
        id,
        date: ended_at.to_string(),
        title: intent.to_owned(),
        body: long_intent.into_iter().chain(sections).collect::<Vec<_>>().join("\n"),
        tasks: handoff.task_ids(),
        outcome: excerpt(
            handoff.text(key::STATUS).filter(|it| *it != "clean").unwrap_or("not verified"),
            40,
        ),
    }
}

fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}
