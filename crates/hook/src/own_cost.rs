//! Notes what the hooks add to a session's cost, for its receipt.
//!
//! A note that cannot be written is not reported, since the session's other state fails with it.

use runecho_host::{Hook, Outcome};
use runecho_session::spend::InterventionKind;
use runecho_workspace::Workspace;

/// Notes what the session's requests carry because RunEcho is installed.
pub(crate) fn record_descriptions(workspace: &Workspace) {
    let bytes = runecho_host::install::description_bytes();
    let _ = InterventionKind::Descriptions { bytes }.record(workspace);
}

/// Notes what the `outcome` of `hook` says to the agent, and whether it has the agent make another request.
pub(crate) fn record_outcome(workspace: &Workspace, hook: Hook, outcome: &Outcome) {
    // What this hook says goes only to the summariser, and is part of the summary's cost.
    if hook == Hook::PreCompact {
        return;
    }
    let mut bytes = outcome.messages.agent_bytes();
    if hook == Hook::Stop
        && let Some(reason) = &outcome.block
    {
        bytes += reason.len();
        let _ = InterventionKind::ExtraRequest.record(workspace);
    }
    if bytes > 0 {
        let _ = InterventionKind::Text { bytes }.record(workspace);
    }
}
