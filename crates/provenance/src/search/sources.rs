//! The files that are searched, and what of each is.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use runecho_decision::{Decision, Decisions};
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

pub(crate) struct Listing(pub(crate) Vec<Source>);

pub(crate) struct Source {
    pub(crate) kind: Kind,
    path: PathBuf,
    /// Size, seconds and nanoseconds.
    stamp: (u64, i64, i64),
}

#[derive(Default)]
pub(crate) struct Entry {
    pub(crate) id: String,
    pub(crate) date: String,
    pub(crate) title: String,
    pub(crate) body: String,
    pub(crate) tasks: Vec<String>,
    pub(crate) outcome: String,
}

/// The handoff of the session whose id is, or starts with, `id`.
pub fn replay(project: &Project, id: &str) -> Result<Replay> {
    replay_among(handoffs(project)?, id)
}

/// The same for a person, who may read the handoffs of private work too.
pub fn replay_with_private(project: &Project, id: &str) -> Result<Replay> {
    let mut sources = handoffs_in(&project.records().readable(layout::PRIVATE_HANDOFFS)?)?;
    sources.extend(handoffs(project)?);
    replay_among(sources, id)
}

fn replay_among(sources: Vec<Source>, id: &str) -> Result<Replay> {
    let mut found = Vec::new();
    for source in sources {
        let own_id = if stem(&source.path) == CURRENT {
            source.read().unwrap_or_default().id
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

pub(crate) fn list(project: &Project) -> Result<Listing> {
    let decisions = Decisions::files(project)?.into_iter();
    let decisions = decisions
        .filter_map(|path| Source::new(Kind::Decision, &path.symlink_metadata().ok()?, path));
    Ok(Listing(handoffs(project)?.into_iter().chain(decisions).collect()))
}

/// A worktree finds the main checkout's too. The current one comes first, as it may have been edited.
fn handoffs(project: &Project) -> Result<Vec<Source>> {
    let is_worktree = project.root() != project.main_root();
    let mut sources = Vec::new();
    for state in [project.state()].into_iter().chain(is_worktree.then(|| project.records())) {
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
    /// The same in whatever order the files were listed.
    pub(crate) fn fingerprint(&self) -> String {
        let hash = |source: &Source| {
            let mut hasher = DefaultHasher::new();
            (source.key(), source.stamp).hash(&mut hasher);
            hasher.finish()
        };
        self.0.iter().map(hash).fold(0, u64::wrapping_add).to_string()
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

    pub(crate) fn read(&self) -> Option<Entry> {
        let entry = match self.kind {
            Kind::Handoff => self.handoff()?,
            Kind::Decision => decision(Decision::read(&self.path).ok()?),
        };
        Some(Entry {
            title: excerpt(&entry.title, MAX_TITLE_BYTES),
            body: redact(&entry.body).into_owned(),
            ..entry
        })
    }

    fn handoff(&self) -> Option<Entry> {
        let HandoffFile { handoff, modified, .. } = HandoffFile::read(&self.path).ok()??;
        let name = stem(&self.path);
        let id = handoff
            .text(key::SESSION_ID)
            .filter(|_| name == CURRENT)
            .map_or(name.clone(), |id| excerpt(id, 128));
        let ended_at =
            handoff.text(key::ENDED_AT).and_then(|it| it.parse().ok()).unwrap_or(modified);
        let intent = handoff.text(key::INTENT).unwrap_or_default();
        let sections =
            handoff.sections.iter().filter(|it| it.has_news()).map(|it| it.lines.join("\n"));
        // A long intent is cut in the title, and must still be found.
        let long_intent = (intent.len() > MAX_TITLE_BYTES).then(|| intent.to_owned());
        Some(Entry {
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

fn decision(it: Decision) -> Entry {
    let lists = [
        it.alternatives,
        it.constraints,
        it.failures,
        it.expiry_conditions,
        it.affected_files,
        it.affected_modules,
    ];
    Entry {
        id: it.id,
        date: it.created_at.to_string(),
        body: format!("{}\n{}\n{}", it.problem, it.decision, lists.concat().join("\n")),
        title: it.decision,
        tasks: Vec::new(),
        outcome: it.status.name().to_owned(),
    }
}

fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}
