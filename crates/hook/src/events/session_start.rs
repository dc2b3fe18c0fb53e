//! A session starts, is resumed, or goes on after a compaction.

use anyhow::Result;
use jiff::Timestamp;
use runecho_context::compaction;
use runecho_contract::session_changes;
use runecho_governor::lean;
use runecho_host::{Host, Start};
use runecho_session::{Session, spend};
use runecho_workspace::state::Job;
use runecho_workspace::{Messages, Workspace};

use crate::closing::Recovery;

pub(super) fn handle(
    workspace: &Workspace,
    host: &dyn Host,
    start: Start,
    messages: &mut Messages,
) -> Result<()> {
    messages.attempt("PATH", host.extend_agents_path(workspace.env()));
    note_start(workspace, start)?;
    if matches!(start, Start::Compacted | Start::Resumed) {
        runecho_audit_loop::hooks::remind(workspace, messages);
    }
    if start == Start::Compacted {
        messages.attempt("lean mode", lean::note_compacted(workspace));
        messages.attempt("decisions", runecho_decision::forget_shown(workspace));
        let restored = compaction::restore(workspace, messages);
        messages.attempt("compaction", restored);
        return Ok(());
    }
    if start == Start::Resumed {
        messages.attempt(
            "records",
            session_changes::resume(workspace, workspace.deadline().share(0.5)),
        );
    }
    messages.attempt("handoff", Recovery::start(workspace));
    // The host deletes old transcripts, so the ledger cannot wait until someone asks for it.
    messages.attempt("spend", workspace.of_no_project().jobs().submit(Job::UpdateSpending));
    Ok(())
}

/// Notes the model that the user has switched to.
pub(super) fn note_model(workspace: &Workspace) -> Result<()> {
    let mut session = Session::open(workspace.state(), workspace.session_id())?;
    session.set_model(workspace.thread().model.as_deref());
    session.save()
}

fn note_start(workspace: &Workspace, start: Start) -> Result<()> {
    if start == Start::Forked {
        spend::note_fork(workspace.state(), workspace.session_id(), Timestamp::now())?;
    }
    let mut session = Session::open(workspace.state(), workspace.session_id())?;
    session.set_model(workspace.thread().model.as_deref());
    session.pressure().rearm();
    if matches!(start, Start::Resumed | Start::Forked) {
        // The conversation holds its brief already.
        session.mark_briefed();
    }
    session.save()
}
