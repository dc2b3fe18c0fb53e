//! `.ai/handoff.md`: what one session leaves for the next.
//!
//! RunEcho, the agent and people all write in this file. RunEcho regenerates its own lines and
//! carries everyone else's over.

mod document;
mod draft;
mod merge;
mod story;
mod validate;

use std::path::Path;

use anyhow::Result;
use jiff::Timestamp;
use runecho_store::file::{self, Replacement, SHARED_MODE};
use runecho_store::{Durability, Project, SessionId, StateDir, layout};

pub use self::document::{Handoff, Section, key, section};
pub use self::draft::Draft;
use self::merge::Earlier;
pub use self::story::Story;
pub use self::validate::validate;

/// Where a session's handoff went.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Saved {
    /// To `handoff.md`, and to the archive.
    Current,
    /// To the archive alone: `handoff.md` is newer, or has more to say.
    Archived,
}

/// A handoff file, parsed.
#[derive(Debug)]
pub struct HandoffFile {
    pub handoff: Handoff,
    pub modified: Timestamp,
    text: String,
}

impl HandoffFile {
    /// The project's current handoff.
    pub fn current(project: &Project) -> Result<Option<Self>> {
        Self::read(&project.state().readable(layout::HANDOFF)?)
    }

    pub fn read(path: &Path) -> Result<Option<Self>> {
        let Some(text) = file::read_text(path)? else { return Ok(None) };
        let modified = fs_err::metadata(path)?.modified()?.try_into()?;
        Ok(Some(Self { handoff: Handoff::parse(&text), modified, text }))
    }

    fn as_earlier(&self, draft: &Draft) -> Earlier<'_> {
        Earlier {
            handoff: &self.handoff,
            is_same_session: self.handoff.generated_for().as_ref() == Some(&draft.session_id),
            was_edited_in_session: draft.started_at.is_none_or(|start| self.modified >= start),
        }
    }
}

/// Keeps `draft` in the archive and, if it is the one to start from, makes it `handoff.md`.
pub fn save(project: &Project, draft: &Draft) -> Result<Saved> {
    let state = project.state();
    let _lock = state.lock(layout::HANDOFF)?;
    let archive = archive_name(&draft.session_id);
    let archived = HandoffFile::read(&state.readable(&archive)?)?;
    let keep = |sources: &[Option<&HandoffFile>]| {
        let earlier: Vec<_> = sources.iter().flatten().map(|file| file.as_earlier(draft)).collect();
        let text = merge::merge(draft, &earlier).to_string();
        state.write(&archive, Durability::Synced, text.as_bytes()).map(|()| text)
    };

    // A file that cannot be read is left alone, and the session is kept all the same.
    let current =
        HandoffFile::current(project).inspect_err(|_| drop(keep(&[archived.as_ref()])))?;
    let text = match &current {
        None => keep(&[archived.as_ref()])?,
        Some(current) if current.as_earlier(draft).is_same_session => keep(&[Some(current)])?,
        Some(current) if replaces(draft, &current.handoff, archived.as_ref()) => {
            archive_edits(state, current)?;
            keep(&[archived.as_ref(), Some(current)])?
        }
        Some(_) => return keep(&[archived.as_ref()]).map(|_| Saved::Archived),
    };
    state.write(layout::HANDOFF, Durability::Synced, text.as_bytes())?;
    Ok(Saved::Current)
}

/// Writes `draft` to a path of the user's choice, merged with what is there.
pub fn save_as(path: &Path, draft: &Draft) -> Result<()> {
    let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    let existing = HandoffFile::read(&path)?;
    let earlier: Vec<_> = existing.iter().map(|file| file.as_earlier(draft)).collect();
    let staging = path.parent().unwrap_or(&path);
    fs_err::create_dir_all(staging)?;
    Replacement { staging, mode: SHARED_MODE, durability: Durability::Synced }
        .write(&path, merge::merge(draft, &earlier).to_string().as_bytes())
}

/// Whether a handoff has been generated for this session already.
pub fn exists_for(project: &Project, session: &SessionId) -> bool {
    let current = HandoffFile::current(project).ok().flatten();
    project.state().path(&archive_name(session)).exists()
        || current.is_some_and(|file| file.handoff.generated_for().as_ref() == Some(session))
}

/// The name in `.ai/` under which a session's handoff is kept.
pub fn archive_name(session: &SessionId) -> String {
    format!("{}/{session}.md", layout::HANDOFF_ARCHIVE)
}

fn replaces(draft: &Draft, current: &Handoff, archived: Option<&HandoffFile>) -> bool {
    let (ours, theirs) = (Some(draft.ended_at), current.ended_at());
    // Times are whole seconds. On a tie, a second save must not undo a session that came since.
    let is_second_save = archived.is_some_and(|file| file.handoff.ended_at() == ours);
    !draft.is_empty && (theirs < ours || theirs == ours && !is_second_save)
}

/// Before another session's handoff is replaced, its archive gets what was added to it since.
fn archive_edits(state: &StateDir, current: &HandoffFile) -> Result<()> {
    let Some(session) = current.handoff.generated_for() else { return Ok(()) };
    let name = archive_name(&session);
    let archived = HandoffFile::read(&state.readable(&name)?)?;
    if archived.is_some_and(|it| it.text == current.text || it.modified > current.modified) {
        return Ok(());
    }
    state.write(&name, Durability::Synced, current.text.as_bytes())
}
