//! Which changes are the agent's alone, and so may be reverted. The user may be editing meanwhile.

use std::path::PathBuf;

use anyhow::Result;
use jiff::Timestamp;
use runecho_contract::execution;
use runecho_workspace::state::SessionFile;
use runecho_workspace::{Workspace, file};
use serde::{Deserialize, Serialize};

use crate::Auditor;
use crate::run::Run;

/// The time at which a file had last changed, as seen before one of the agent's calls that names it.
#[derive(Serialize, Deserialize)]
struct Sighting {
    path: PathBuf,
    changed_at: Timestamp,
}

/// Notes when each of `paths` last changed, since the call would hide an edit of the user's.
pub(crate) fn note_files_before_call(
    workspace: &Workspace,
    paths: impl Iterator<Item = PathBuf>,
) -> Result<()> {
    for path in paths.filter_map(|path| path.canonicalize().ok()) {
        if path.is_file()
            && let Some(changed_at) = file::changed_at(&path)
        {
            workspace
                .session_file(SessionFile::AuditLoopFiles)
                .append(&Sighting { path, changed_at })?;
        }
    }
    Ok(())
}

impl Auditor<'_> {
    /// Returns those of the `changed` paths that only the agent has changed since the last checkpoint. A
    /// path that has changed since the `verify` command began, at `verify_began_at`, is left out.
    pub(crate) fn agents_changes(
        &self,
        run: &Run,
        changed: &[PathBuf],
        verify: &str,
        verify_began_at: Timestamp,
    ) -> Result<Vec<PathBuf>> {
        let mut sightings: Vec<Sighting> =
            self.slot.state.session_file(&run.session, SessionFile::AuditLoopFiles).recent()?;
        sightings.retain(|it| it.changed_at > run.checkpointed_at);
        let mut own = Vec::new();
        execution::wait_for_host(self.workspace, verify, |calls| {
            own = changed.to_vec();
            own.retain(|relative| {
                let path = self.workspace.project().root().join(relative);
                let Some(last) = file::changed_at(&path) else {
                    return calls.has_named(relative, run.checkpointed_at);
                };
                let earlier = sightings.iter().filter(|it| it.path == path).map(|it| it.changed_at);
                let is_agents = |time| calls.has_changed(&path, time, run.checkpointed_at, verify);
                last <= verify_began_at && earlier.chain([last]).all(is_agents)
            });
            if own.len() == changed.len() { Some(()) } else { None }
        });
        Ok(own)
    }
}
