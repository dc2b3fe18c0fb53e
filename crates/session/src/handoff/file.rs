//! A handoff on disk.

use std::path::Path;

use anyhow::Result;
use jiff::Timestamp;
use runecho_workspace::state::SessionFile;
use runecho_workspace::{Project, SessionId, State, file, layout};

use super::Handoff;

#[derive(Debug)]
pub struct HandoffFile {
    pub handoff: Handoff,
    pub modified: Timestamp,
    pub(super) text: String,
}

impl HandoffFile {
    /// The project's current handoff.
    pub fn current(project: &Project) -> Result<Option<Self>> {
        Self::read(&project.ai_dir().readable(layout::HANDOFF)?)
    }

    /// The newest handoff of a session that did private work.
    pub fn latest_private(project: &Project) -> Result<Option<Self>> {
        let folder = project.records().readable(layout::PRIVATE_HANDOFFS)?;
        let entries = file::if_present(fs_err::read_dir(folder))?.into_iter().flatten().flatten();
        let files = entries.filter(|entry| entry.file_type().is_ok_and(|it| it.is_file()));
        match files.max_by_key(|entry| entry.metadata().and_then(|it| it.modified()).ok()) {
            Some(entry) => Self::read(&entry.path()),
            None => Ok(None),
        }
    }

    pub fn read(path: &Path) -> Result<Option<Self>> {
        let Some(text) = file::read_text(path)? else { return Ok(None) };
        let modified = fs_err::metadata(path)?.modified()?.try_into()?;
        Ok(Some(Self { handoff: Handoff::parse(&text), modified, text }))
    }

    /// Keeps a copy of the handoff that a session starts from, since its agent may write over it.
    pub fn keep_as_start_of(&self, state: &State, session: &SessionId) -> Result<()> {
        state.session_file(session, SessionFile::HandoffAtStart).replace_bytes(self.text.as_bytes())
    }

    pub fn start_of(state: &State, session: &SessionId) -> Option<Self> {
        Self::read(state.session_file(session, SessionFile::HandoffAtStart).path()).ok()?
    }
}
