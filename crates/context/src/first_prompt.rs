//! Briefs the agent at a session's first prompt, and gives it the files at a later one if that had none.

use anyhow::Result;
use runecho_contract::session_changes;
use runecho_session::Session;
use runecho_workspace::config::Provider;
use runecho_workspace::{Messages, Workspace};

use crate::{GoalSource, Request};

/// What a prompt gets of the brief.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Briefing {
    /// Everything, since it is the session's first.
    Whole,
    /// The files alone, since the first prompt was not about code.
    FilesOnly,
}

impl Briefing {
    /// Returns what a typed `prompt` gets, and notes in `session` that it has got that.
    pub fn take(session: &mut Session<'_>, prompt: &str) -> Option<Self> {
        if session.mark_briefed() {
            Some(Self::Whole)
        } else if session.should_retry_file_ranking(prompt) {
            Some(Self::FilesOnly)
        } else {
            None
        }
    }
}

/// Adds the brief for `prompt` to the messages. At the session's start it also notes the work tree's state.
pub fn brief(
    workspace: &Workspace,
    prompt: &str,
    briefing: Briefing,
    goals: GoalSource,
    messages: &mut Messages,
) {
    std::thread::scope(|scope| {
        // This runs beside the brief, which waits for git.
        let mut start = None;
        if briefing == Briefing::Whole {
            let deadline = workspace.deadline().share(0.4);
            start = Some(scope.spawn(move || session_changes::begin(workspace, deadline)));
        }
        if workspace.is_in_project() && workspace.settings().context.enabled {
            add_brief(workspace, prompt, briefing, goals, messages);
        }
        if let Some(Ok(begun)) = start.map(std::thread::ScopedJoinHandle::join) {
            messages.attempt("records", begun);
        }
    });
}

fn add_brief(
    workspace: &Workspace,
    prompt: &str,
    briefing: Briefing,
    goals: GoalSource,
    messages: &mut Messages,
) {
    let is_start = briefing == Briefing::Whole;
    let request =
        Request { prompt, is_start, reserved_bytes: messages.agent_bytes(), goals: Some(goals) };
    let narrowed = workspace.adjusted(|settings| {
        settings.context.providers.retain(|provider| is_start || *provider == Provider::Ir);
    });
    let brief = crate::compile(&narrowed, request);
    if !brief.text.is_empty() && (is_start || brief.has_files) {
        messages.for_agent.push(brief.text);
    }
    // A first brief without files leaves them owed, and a later one with files settles that.
    if is_start != brief.has_files {
        messages.attempt("context", note_whether_files_are_owed(workspace, !brief.has_files));
    }
    for problem in brief.problems {
        messages.fail("context", problem);
    }
}

fn note_whether_files_are_owed(workspace: &Workspace, are_owed: bool) -> Result<()> {
    let mut session = Session::open(workspace.state(), workspace.session_id())?;
    if are_owed {
        session.allow_file_ranking_retries();
    } else {
        session.stop_file_ranking_retries();
    }
    session.save()
}
