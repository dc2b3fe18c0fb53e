//! The jobs of the `ai-session-end` worker. Nobody reads its output, so failures become faults.

use anyhow::{Error, Result, bail};
use jiff::Timestamp;
use runecho_session::{OpenSession, Session, Stage};
use runecho_snapshot::steps::StepStore;
use runecho_workspace::state::{self, Job, SessionFile};
use runecho_workspace::{Environment, SessionId, Signal, Workspace, file, layout};

use super::{Closing, recovery};

/// How often closing a session is tried. Each later start tries twice, and a full or read-only disk
/// is waited out however long it takes.
const MAX_ATTEMPTS: usize = 6;

/// Does one of the worker's jobs.
pub fn do_job(workspace: &Workspace, job: Job) -> Result<()> {
    if job == Job::KeepRecords {
        return workspace.keep_records();
    }
    if job == Job::UpdateSpending {
        return runecho_governor::update_spending(workspace);
    }
    if job == Job::TendSteps {
        return tend_steps(workspace);
    }
    if job != Job::CloseOtherSessions {
        return work_on_session(workspace.env(), workspace.session_id(), job);
    }
    // A session that fails does not hold up the next.
    let mut result = Ok(());
    for session in recovery::unclosed_sessions(workspace) {
        result = result.and(session.follow_rename(workspace.state(), workspace.project()));
        result = result.and(work_on_session(workspace.env(), &session.id, Job::CloseSession));
    }
    result
}

/// Tends the store of the job's folder, which need not be a project.
fn tend_steps(workspace: &Workspace) -> Result<()> {
    let cwd = workspace.project().root().to_owned();
    let workspace =
        &Workspace::around(&Environment { cwd, host_project_dir: None, ..workspace.env().clone() });
    let tended = StepStore::if_on(workspace).map_or(Ok(()), |store| store.tend());
    // A fault would be logged in the folder.
    if workspace.is_in_project() { tended } else { Ok(()) }
}

/// Starts a worker that files the project's handoff under this session, if it was written after `time`.
pub(crate) fn adopt_handoff_written_since(
    workspace: &Workspace,
    time: Option<Timestamp>,
) -> Result<()> {
    let Some(time) = time else { return Ok(()) };
    let written_at = workspace.project().ai_dir().modified(layout::HANDOFF);
    if written_at.is_some_and(|at| at > time) && OpenSession::of(workspace).is_some() {
        workspace.jobs().submit(Job::AdoptHandoff)?;
    }
    Ok(())
}

/// Does `job` for the session `id`, in the project of its marker, unless another worker has closed it.
fn work_on_session(env: &Environment, id: &SessionId, job: Job) -> Result<()> {
    let state = &env.state;
    let _lock = state.session_file(id, SessionFile::Closing).lock()?;
    let Some(marker) = OpenSession::find(state, id) else { return Ok(()) };
    if job == Job::CloseSession && !marker.is_over(state) {
        return Ok(());
    }
    let Some(project) = marker.project() else { return marker.advance(state, None) };
    let workspace = Workspace::in_project(env, project)
        .with_session(Some(id.clone()))
        .with_transcript(marker.transcript.clone());
    let is_orchestrated = workspace.is_orchestrated();
    let workspace = &workspace.adjusted(|settings| {
        // These would spend beyond a budget, and the docs lie outside an orchestrated session's scope.
        settings.handoff.narrative &= job != Job::SaveHandoff && !is_orchestrated;
        settings.document.at_session_end &= !is_orchestrated;
    });
    let last_active = Session::open(state, id)?.last_active();
    let closing = Closing {
        workspace,
        ended_at: last_active.unwrap_or_else(|| marker.last_active(state)),
        out: None,
        is_over: job == Job::CloseSession,
        was_cut_off: marker.ended_at.is_none(),
    };
    match job {
        Job::CloseSession => close(&closing, marker),
        Job::AdoptHandoff => closing.adopt(),
        Job::SaveHandoff => {
            for problem in closing.run(|| ())?.problems {
                log_problem(workspace, &problem);
            }
            Ok(())
        }
        _ => bail!("{job:?} is not a job of this worker"),
    }
}

/// Runs the last stages, and then removes the session's marker or leaves it for another attempt.
fn close(closing: &Closing<'_>, mut marker: OpenSession) -> Result<()> {
    let (workspace, state) = (closing.workspace, closing.workspace.state());
    let transcript_length = || Some(workspace.transcript()?.path.metadata().ok()?.len());
    let (as_found, length_before) = (marker.clone(), transcript_length());
    let mut next = marker.clone();
    let closed = closing.run(|| {
        next.stage = Stage::Saved;
        if marker.advance(state, Some(&next)).is_ok() {
            marker = next.clone();
        }
    });
    let failure = match closed {
        Ok(closed) => {
            for problem in &closed.problems {
                log_problem(workspace, problem);
            }
            closed.problems.into_iter().find(file::is_disk_failure)
        }
        Err(error) => {
            log_problem(workspace, &error);
            Some(error)
        }
    };
    // The session counts as closed only once a wipe can no longer take its records.
    if let Err(problem) = workspace.keep_records() {
        log_problem(workspace, &problem);
    }
    let mut remaining = None;
    // One that only looked idle, as after a jump of the clock, may have gone on meanwhile.
    if as_found.ended_at.is_none() && transcript_length() != length_before {
        remaining = Some(as_found);
    }
    if let Some(error) = failure {
        next.failures.push(format!("{error:#}"));
        if next.failures.len() < MAX_ATTEMPTS || file::is_disk_failure(&error) {
            remaining = Some(next);
        }
    }
    let advanced = marker.advance(state, remaining.as_ref());
    advanced.and(state::sweep(state, Some(workspace.project())))
}

fn log_problem(workspace: &Workspace, problem: &Error) {
    let _ = workspace.log_fault(Signal::HookFailure, 1, &format!("session-end: {problem:#}"));
}
