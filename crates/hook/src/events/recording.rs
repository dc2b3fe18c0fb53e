//! The recording of the work tree around a call. It has a time limit of its own, so it can never cost a guard its answer.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Error, Result};
use runecho_exec::Deadline;
use runecho_guard::FileUse;
use runecho_session::OpenSession;
use runecho_snapshot::steps::{Caller, Ending, StepStore};
use runecho_workspace::state::SessionFile;
use runecho_workspace::tool_call::ToolCall;
use runecho_workspace::{Messages, Workspace};

/// With a guard's own second, this is inside the host's five.
const TIME_LIMIT: Duration = Duration::from_secs(3);
/// The share of that in which the work is to finish by itself.
const WORKING_SHARE: f64 = 0.85;

/// What is to be recorded once an event's steps are done.
#[derive(Debug)]
pub(crate) enum Recording {
    BeforeCommand(String),
    BeforeEdit(Vec<PathBuf>),
    /// The calls of these threads are over.
    AfterCalls(Vec<Caller>, Ending),
}

impl Recording {
    /// Returns the recording that `call` needs, if it may write.
    pub(super) fn before(call: &ToolCall, file_use: &FileUse) -> Option<Self> {
        match call {
            ToolCall::Command(_) if file_use.only_reads => None,
            ToolCall::Command(command) => Some(Self::BeforeCommand(command.clone())),
            ToolCall::Write(edits) => {
                Some(Self::BeforeEdit(edits.iter().map(|it| it.path.clone()).collect()))
            }
            ToolCall::Other(_) => None,
        }
    }

    /// Returns the recording that ends this thread's call, if it has one running.
    pub(super) fn after_own_call(workspace: &Workspace) -> Option<Self> {
        let own = Caller::of(workspace);
        Self::after(workspace, Ending::JustNow, |caller| *caller == own)
    }

    /// Returns the recording that ends the calls which were cut off: this thread's, and those of sessions that are over.
    pub(super) fn after_abandoned_calls(workspace: &Workspace) -> Option<Self> {
        let own = Caller::of(workspace);
        let is_abandoned = |caller: &Caller| {
            *caller == own || OpenSession::has_ended(workspace.state(), &caller.session)
        };
        Self::after(workspace, Ending::Earlier, is_abandoned)
    }

    /// Records, and tells the user if a command that has ended destroyed their work.
    pub(crate) fn run(self, workspace: &Workspace, messages: &mut Messages) {
        if !workspace.settings().undo.enabled {
            return;
        }
        let (is_subagent, waiting) =
            (workspace.is_subagent(), workspace.session_file(SessionFile::LossNotices));
        let (workspace, limit) = (workspace.clone(), Deadline::after(TIME_LIMIT));
        let deadline = limit.share(WORKING_SHARE);
        let recorded = limit.contain(move || self.record(&workspace, deadline));
        let notices = messages.attempt("undo", recorded.map_err(Error::from).flatten());
        let notices = notices.unwrap_or_default();
        if notices.is_empty() || !is_subagent {
            messages.for_user.extend(notices);
        } else {
            messages.attempt("undo", waiting.update(|all: &mut Vec<String>| all.extend(notices)));
        }
    }

    /// Tells the user what subagents have destroyed. News that comes once is kept for the main thread.
    pub(super) fn show_subagents_losses(workspace: &Workspace, messages: &mut Messages) {
        let waiting = workspace.session_file(SessionFile::LossNotices);
        if !workspace.is_subagent() && waiting.exists() {
            let notices = messages.attempt("undo", waiting.update(std::mem::take::<Vec<String>>));
            messages.for_user.extend(notices.into_iter().flatten());
        }
    }

    fn after(
        workspace: &Workspace,
        ending: Ending,
        is_over: impl Fn(&Caller) -> bool,
    ) -> Option<Self> {
        let mut callers = StepStore::if_on(workspace)?.callers();
        callers.retain(is_over);
        if callers.is_empty() { None } else { Some(Self::AfterCalls(callers, ending)) }
    }

    fn record(self, workspace: &Workspace, deadline: Deadline) -> Result<Vec<String>> {
        let Some(store) = StepStore::of(workspace) else { return Ok(Vec::new()) };
        let (own, mut ended) = (&Caller::of(workspace), Vec::new());
        match self {
            Self::BeforeCommand(command) => {
                ended.extend(store.before_command(own, &command, deadline)?);
            }
            Self::BeforeEdit(paths) => ended.extend(store.before_edit(own, &paths, deadline)?),
            Self::AfterCalls(callers, ending) => {
                for caller in &callers {
                    ended.extend(store.after_call(caller, ending, deadline)?);
                }
            }
        }
        let mut notices = Vec::new();
        // What was changed after a call was cut off is as likely to be the user's own doing.
        for step in ended.iter().filter(|step| step.was_end_seen) {
            notices.extend(store.loss_in(step, deadline)?.map(|loss| format!("RunEcho: {loss}")));
        }
        Ok(notices)
    }
}
