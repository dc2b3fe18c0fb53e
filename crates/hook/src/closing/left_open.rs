//! Takes a job over from a session that has not ended.
//!
//! A user who meets a subscription's limit leaves that session open and turns to another host. And some hosts
//! say only later that the user has left. Either way, no end has written a handoff or freed the task.

use std::collections::HashSet;

use anyhow::Result;
use runecho_contract::{private_work, session_tasks};
use runecho_exec::Deadline;
use runecho_session::handoff::{HandoffFile, key};
use runecho_session::{Checkpoint, OpenSession};
use runecho_task::{Involvement, Ledger};
use runecho_workspace::state::Job;
use runecho_workspace::{SessionId, Workspace, layout};

/// Has the handoff of the work tree's latest open session written, if this session `goes_on` with its job or
/// the user may have left it.
pub(super) fn save_handoff(workspace: &Workspace, goes_on: bool, patience: Deadline) -> Result<()> {
    let (state, project) = (workspace.state(), workspace.project());
    let is_here = |session: &OpenSession| {
        session.id != *workspace.session_id()
            && session.project().is_some_and(|it| it.root() == project.root())
    };
    let Some(latest) = OpenSession::all(state).into_iter().rfind(is_here) else { return Ok(()) };
    let written_at = || project.ai_dir().modified(layout::HANDOFF);
    let before = written_at();
    if latest.is_over(state) || before > Some(latest.last_active(state)) {
        return Ok(());
    }
    if goes_on || may_have_been_left(workspace, &latest) {
        workspace.clone().with_session(Some(latest.id)).jobs().submit(Job::SaveHandoff)?;
        patience.wait_until(|| written_at() != before);
    }
    Ok(())
}

/// Gives this session the task that the author of `handoff` holds, so that its scope, proof and cap apply here.
///
/// Returns a notice if that session is still open.
pub(super) fn take_task(workspace: &Workspace, handoff: &HandoffFile) -> Result<Option<String>> {
    let author = handoff.handoff.text(key::SESSION_ID).and_then(|id| id.parse::<SessionId>().ok());
    let Some(author) = author else { return Ok(None) };
    let authors_workspace = workspace.clone().with_session(Some(author.clone()));
    let Some(task) = session_tasks::current_task(&authors_workspace)? else { return Ok(None) };
    if task.is_done()
        || task.claimed_by.as_deref() != Some(author.as_str())
        || private_work::is_private_task(workspace, &task.id)?
    {
        return Ok(None);
    }
    let (own, held) = (Some(workspace.session_id().as_str()), HashSet::new());
    Ledger::update(workspace.project(), |ledger| {
        ledger.claim(Some(&task.id), own, &held, |holder| holder == author.as_str())
    })?;
    session_tasks::bind(workspace, &task, Involvement::Started)?;
    if OpenSession::has_ended(workspace.state(), &author) {
        return Ok(None);
    }
    Ok(Some(format!("RunEcho: task {} has moved to this session from the last one.", task.id)))
}

/// Returns whether `session` has ended the project's last turn, in a host that is slow to report an end.
fn may_have_been_left(workspace: &Workspace, session: &OpenSession) -> bool {
    let Some(transcript) = &session.transcript else { return false };
    let host = workspace.env().hosts.iter().find(|host| host.writes_transcript_at(transcript));
    let checkpoint = Checkpoint::read(workspace.project()).ok().flatten();
    host.is_some_and(|host| host.profile().reports_end_late)
        && checkpoint.is_some_and(|it| it.session_id == session.id)
}
