//! Decision memory: recall at an edit, extraction after a stop, and requests at the next prompt.

use std::time::Duration;

use anyhow::Result;
use runecho_decision::{Background, Editor, Extractor, Reminder, Start, Tripped};
use runecho_exec::Deadline;
use runecho_guard::{Finding, Verdict};
use runecho_session::OpenSession;
use runecho_workflow::WorkTree;
use runecho_workspace::{Project, UserState};

use super::guard;
use crate::Hook;
use crate::call::Call;
use crate::event::{Edit, Outcome};

const STEP: &str = "decisions";
/// How long a prompt that follows a stop at once waits for the worker's requests.
const PATIENCE: Duration = Duration::from_secs(1);

/// Whatever goes wrong here is dropped, since a write hook that fails asks the user.
pub(super) fn recall(call: &Call, edit: &Edit, outcome: &mut Outcome) {
    let settings = &call.settings().decisions;
    if !settings.recall {
        return;
    }
    let (Some(project), Ok(user)) = (enabled_project(call), call.user_state()) else { return };
    let editor = Editor {
        user,
        project: project.clone(),
        settings: settings.clone(),
        session: call.session_id().clone(),
        subagent: call.origin.agent_id.clone(),
    };
    let edit = runecho_decision::Edit {
        path: call.origin.cwd.join(&edit.path),
        replacements: if settings.block { edit.replacements.clone() } else { Vec::new() },
    };
    match call.deadline.share(0.8).contain(move || editor.recall(&edit)) {
        Ok(Ok(Some(Reminder::Show(paragraph)))) => outcome.context.push(paragraph),
        Ok(Ok(Some(Reminder::Block(tripped)))) => {
            let file = tripped.file.clone();
            *outcome = guard::conclude(
                call,
                Hook::WriteGuard,
                Some(denial(tripped)),
                ("file_path", &file),
            );
        }
        _ => {}
    }
}

pub(super) fn start_extraction(call: &Call, user: &UserState, outcome: &mut Outcome) {
    let Some(background) = background(call, user) else { return };
    let start =
        || WorkTree::starting_point(user, call.session_id()).map(|(at, head)| Start { at, head });
    outcome.attempt(STEP, background.end_turn(start));
}

pub(super) fn mention_requests(call: &Call, user: &UserState, outcome: &mut Outcome) {
    let Some(background) = background(call, user) else { return };
    // Between two turns is when a person edits a decision.
    outcome.attempt(
        STEP,
        runecho_decision::recheck_for_turn(background.extractor, user, call.session_id()),
    );
    outcome.attempt(STEP, background.begin_turn());
    let patience = Deadline::after(PATIENCE.min(call.deadline.remaining() / 3));
    let requests = background.take_requests(patience, |session| {
        OpenSession::find(user, session).is_some_and(|open| !open.is_over(user))
    });
    let paragraph = outcome.attempt(STEP, requests).flatten();
    outcome.context.extend(paragraph);
}

pub(super) fn forget_shown(call: &Call, user: &UserState) -> Result<()> {
    runecho_decision::forget_shown(user, call.session_id())
}

fn enabled_project(call: &Call) -> Option<&Project> {
    call.project.as_ref().filter(|project| runecho_decision::is_enabled(project))
}

fn background<'a>(call: &'a Call, user: &'a UserState) -> Option<Background<'a>> {
    let extractor =
        Extractor { env: &call.env, project: enabled_project(call)?, settings: call.settings() };
    Some(Background { extractor, user, session: call.session_id() })
}

fn denial(Tripped { id, condition, file, line }: Tripped) -> Finding {
    Finding {
        verdict: Verdict::Deny,
        rule: "decision-expiry".to_owned(),
        subject: runecho_privacy::excerpt(&file, 300),
        reason: format!(
            "The line {line:?} trips an expiry condition of decision {id}: {condition:?}."
        ),
        instead: format!(
            "If that decision no longer holds, supersede it first: add its successor with \
             `ai-context decision add --stdin` and \"supersedes\": \"{id}\"."
        ),
    }
}
