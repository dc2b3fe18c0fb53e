//! A session ends: hand it to a worker, since the host kills a hook that lingers.

use anyhow::Result;
use runecho_session::OpenSession;
use runecho_workspace::Workspace;
use runecho_workspace::state::{self, Job};

pub(super) fn handle(workspace: &Workspace) -> Result<()> {
    if OpenSession::note_ended(workspace)? {
        workspace.jobs().submit(Job::CloseSession)
    } else {
        state::sweep(workspace.state(), workspace.project().if_any())
    }
}
