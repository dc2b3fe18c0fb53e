//! The files that are searched, and what of each is.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use runecho_exec::platform::MetadataExt;
use runecho_privacy::{excerpt, redact};
use runecho_session::handoff::{HandoffFile, key};
use runecho_workspace::{Project, file, layout};
use serde::Serialize;

const MAX_TITLE_BYTES: usize = 200;
const CURRENT: &str = "handoff";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Handoff,
    Decision,
}

#[derive(Debug, Serialize)]
pub struct Replay {
    pub id: String,
    pub path: String,
    pub text: String,
}

/// The files that are searched, as they are now.
pub(crate) struct Listing {
    pub(crate) sources: Vec<Source>,
    pub(crate) decisions: DecisionSource,
}

pub(crate) struct Source {
    pub(crate) kind: Kind,
    path: PathBuf,
    /// Size, seconds and nanoseconds.
    stamp: (u64, i64, i64),
}

/// A handoff or a decision, as it is indexed.
#[derive(Debug, Default)]
pub struct Document {
    pub id: String,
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

/// The handoff of the session whose id is, or starts with, `id`.
pub fn replay(project: &Project, id: &str) -> Result<Replay> {
    replay_among(handoffs(project)?, id)
}

/// Replays the session `id` for a person, who may read the handoffs of private work too.
pub fn replay_with_private(project: &Project, id: &str) -> Result<Replay> {
    let mut sources = handoffs_in(&project.records().readable(layout::PRIVATE_HANDOFFS)?)?;
    sources.extend(handoffs(project)?);
    replay_among(sources, id)
}

fn replay_among(sources: Vec<Source>, id: &str) -> Result<Replay> {
    let mut found = Vec::new();
    for source in sources {
        let own_id = if stem(&source.path) == CURRENT {
            source.handoff().unwrap_or_default().id
        } else {
            stem(&source.path)
        };
        if own_id.starts_with(id) && found.iter().all(|(known, _)| *known != own_id) {
            found.push((own_id, source.path));
        }
    }
    let (id, path) = match (found.iter().find(|(known, _)| known == id), &found[..]) {
        (Some(only), _) | (None, [only]) => only.clone(),
        (None, []) if id.starts_with("d-") => {
            bail!("`{id}` is no session; `ai-context decision show {id}` shows a decision")
        }
        (None, []) => {
            bail!("no handoff is of a session `{id}`; `ai-session search WORDS` finds one")
        }
        (None, several) => {
            bail!("`{id}` starts the ids of {} sessions; give more of it", several.len())
        }
    };
    let text = file::read_text(&path)?.with_context(|| format!("{} is gone", path.display()))?;
    Ok(Replay { id, path: path.display().to_string(), text: redact(&text).into_owned() })
}

pub(crate) fn list(project: &Project, decisions: DecisionSource) -> Result<Listing> {
    let decision_files = (decisions.files)(project)?
        .into_iter()
        .filter_map(|path| Source::new(Kind::Decision, &path.symlink_metadata().ok()?, path));
    Ok(Listing {
        sources: handoffs(project)?.into_iter().chain(decision_files).collect(),
        decisions,
    })
}

/// A worktree finds the main checkout's too. The current one comes first, as it may have been edited.
fn handoffs(project: &Project) -> Result<Vec<Source>> {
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

fn handoffs_in(folder: &Path) -> Result<Vec<Source>> {
    let entries = file::if_present(std::fs::read_dir(folder))?.into_iter().flatten().flatten();
    let source = |entry: std::fs::DirEntry| {
        Source::new(Kind::Handoff, &entry.metadata().ok()?, entry.path())
    };
    let is_markdown = |source: &Source| source.path.extension().is_some_and(|it| it == "md");
    Ok(entries.filter_map(source).filter(is_markdown).collect())
}

impl Listing {
    /// Returns a fingerprint that is the same in whatever order the files were listed.
    pub(crate) fn fingerprint(&self) -> String {
        let hash = |source: &Source| {
            let mut hasher = DefaultHasher::new();
            (source.key(), source.stamp).hash(&mut hasher);
            hasher.finish()
        };
        self.sources.iter().map(hash).fold(0, u64::wrapping_add).to_string()
    }
}

impl Source {
    /// A link is none.
    fn new(kind: Kind, metadata: &std::fs::Metadata, path: PathBuf) -> Option<Self> {
        metadata.is_file().then(|| Self {
            kind,
            path,
            stamp: (metadata.len(), metadata.mtime(), metadata.mtime_nsec()),
        })
    }

    pub(crate) fn key(&self) -> &[u8] {
        self.path.as_os_str().as_encoded_bytes()
    }

    pub(crate) fn stamp(&self) -> String {
        format!("{:?}", self.stamp)
    }

    pub(crate) fn read(&self, decisions: DecisionSource) -> Option<Document> {
        let entry = match self.kind {
            Kind::Handoff => self.handoff()?,
            Kind::Decision => (decisions.read)(&self.path)?,
        };
        Some(Document {
            title: excerpt(&entry.title, MAX_TITLE_BYTES),
            body: redact(&entry.body).into_owned(),
            ..entry
        })
    }

    fn handoff(&self) -> Option<Document> {
        let HandoffFile { handoff, modified, .. } = HandoffFile::read(&self.path).ok()??;
        let name = stem(&self.path);
        let id = match handoff.text(key::SESSION_ID) {
            Some(id) if name == CURRENT => excerpt(id, 128),
            _ => name.clone(),
        };
        let ended_at =
            handoff.text(key::ENDED_AT).and_then(|it| it.parse().ok()).unwrap_or(modified);
        let intent = handoff.text(key::INTENT).unwrap_or_default();
        let sections =
            handoff.sections.iter().filter(|it| it.has_news()).map(|it| it.lines.join("\n"));
        // A long intent is cut in the title, and must still be found.
        let long_intent = (intent.len() > MAX_TITLE_BYTES).then(|| intent.to_owned());
        Some(Document {
            id,
            date: ended_at.strftime("%Y-%m-%d").to_string(),
            title: intent.to_owned(),
            body: long_intent.into_iter().chain(sections).collect::<Vec<_>>().join("\n"),
            tasks: handoff.task_ids(),
            outcome: excerpt(
                handoff.text(key::STATUS).filter(|it| *it != "clean").unwrap_or("not verified"),
                40,
            ),
        })
    }
}

fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}
