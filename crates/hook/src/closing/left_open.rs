//! Takes a job over from a session that has not ended.
//!
//! A user who meets a subscription's limit leaves that session open and turns to another host. And some hosts
//! say only later that the user has left. Either way, no end has written a handoff or freed the task.

use std::collections::HashSet;

use anyhow::Result;
use runecho_contract::{private_work, session_tasks};
use runecho_exec::Deadline;
use runecho_session::handoff::{HandoffFile, key};
use runecho_session::{Checkpoint, OpenSession, locate_transcript};
use runecho_task::{Involvement, Ledger, Task};
use runecho_workspace::state::Job;
use runecho_workspace::{HostProfile, SessionId, Workspace, layout};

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
    if goes_on || may_have_been_left(workspace, &latest.id) {
        workspace.clone().with_session(Some(latest.id)).jobs().submit(Job::SaveHandoff)?;
        patience.wait_until(|| written_at() != before);
    }
    Ok(())
}

/// Gives this session the task that the author of `handoff` holds, so that its scope, proof and cap apply here.
///
/// Within one host, a claim that has ended with its session is left for the agent to take. Returns the notice.
pub(super) fn take_task(workspace: &Workspace, handoff: &HandoffFile) -> Result<Option<String>> {
    let author = handoff.handoff.text(key::SESSION_ID).and_then(|id| id.parse::<SessionId>().ok());
    let Some(author) = author else { return Ok(None) };
    let Some(host) = host_of(workspace, &author) else { return Ok(None) };
    let is_own_host = workspace.env().host().is_some_and(|own| own.profile().name == host.name);
    let is_left_open = !OpenSession::has_ended(workspace.state(), &author)
        && may_have_been_left(workspace, &author);
    let is_authors = |task: &Task| task.claimed_by.as_deref() == Some(author.as_str());
    let has_other_task = session_tasks::current_task(workspace)?.is_some_and(|it| !is_authors(&it));
    if is_own_host && !is_left_open || has_other_task {
        return Ok(None);
    }
    let authors_workspace = workspace.clone().with_session(Some(author.clone()));
    let Some(task) = session_tasks::current_task(&authors_workspace)? else { return Ok(None) };
    if task.is_done() || !is_authors(&task) || private_work::is_private_task(workspace, &task.id)? {
        return Ok(None);
    }
    let (own, held) = (Some(workspace.session_id().as_str()), HashSet::new());
    Ledger::update(workspace.project(), |ledger| {
        ledger.claim(Some(&task.id), own, &held, |holder| holder == author.as_str())
    })?;
    session_tasks::bind(workspace, &task, Involvement::Started)?;
    Ok(Some(format!(
        "RunEcho: task {} has moved here from the last session in {}.",
        task.id, host.title
    )))
}

/// Returns whether `session` has ended the project's last turn, in a host that is slow to report an end.
fn may_have_been_left(workspace: &Workspace, session: &SessionId) -> bool {
    let checkpoint = Checkpoint::read(workspace.project()).ok().flatten();
    checkpoint.is_some_and(|it| it.session_id == *session)
        && host_of(workspace, session).is_some_and(|host| host.reports_end_late)
}

fn host_of(workspace: &Workspace, session: &SessionId) -> Option<&'static HostProfile> {
    let transcript = locate_transcript(workspace.env(), session)?;
    Some(workspace.env().host_of_transcript(&transcript)?.profile())
}
