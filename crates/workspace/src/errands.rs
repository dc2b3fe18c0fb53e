//! What a command inside the host's sandbox leaves for the next hook, which can write the per-user state.

use anyhow::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{AiDir, Project, SessionId, file, layout};

/// One session's errands of one kind, oldest first.
///
/// The agent can write them too, so an errand asks for nothing that it could not do outside a sandbox.
#[derive(Debug)]
pub struct Errands<'a> {
    ai_dir: &'a AiDir,
    name: String,
}

impl<'a> Errands<'a> {
    pub fn new(project: &'a Project, session: &SessionId, kind: &str) -> Self {
        let name = format!("{}/errands-{kind}-{session}.jsonl", layout::SCRATCH);
        Self { ai_dir: project.ai_dir(), name }
    }

    pub fn are_waiting(&self) -> bool {
        self.ai_dir.path(&self.name).exists()
    }

    pub fn leave(&self, errand: &impl Serialize) -> Result<()> {
        let _lock = self.ai_dir.lock("errands")?;
        self.ai_dir.append(&self.name, errand)
    }

    pub fn read<T: DeserializeOwned>(&self) -> Result<Vec<T>> {
        if self.are_waiting() { self.ai_dir.all(&self.name) } else { Ok(Vec::new()) }
    }

    /// Reads them and removes them.
    pub fn take<T: DeserializeOwned>(&self) -> Result<Vec<T>> {
        if !self.are_waiting() {
            return Ok(Vec::new());
        }
        let _lock = self.ai_dir.lock("errands")?;
        let errands = self.read()?;
        file::if_present(fs_err::remove_file(self.ai_dir.readable(&self.name)?))?;
        Ok(errands)
    }
}
