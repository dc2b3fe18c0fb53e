//! Claims and drift: a stop hands the reply to a worker, and the next prompt says what it found.

use std::time::Duration;

use runecho_check::claims::Mailbox;
use runecho_exec::Deadline;
use runecho_workspace::{Project, UserState};

use crate::call::Call;
use crate::event::Outcome;

/// How long a prompt that follows a stop at once waits for the worker.
const PATIENCE: Duration = Duration::from_secs(1);

pub(super) fn start_review(call: &Call, user: &UserState, reply: &str, outcome: &mut Outcome) {
    if let Some(project) = reviewed_project(call) {
        let mailbox = Mailbox { user, session: call.session_id() };
        outcome.attempt("claims", mailbox.post(&call.env, project, reply));
    }
}

pub(super) fn tell_findings(call: &Call, user: &UserState, outcome: &mut Outcome) {
    if reviewed_project(call).is_some() {
        let patience = Deadline::after(PATIENCE.min(call.deadline.remaining() / 2));
        let findings = Mailbox { user, session: call.session_id() }.collect(patience);
        let findings = outcome.attempt("claims", findings);
        outcome.context.extend(findings.into_iter().flatten());
    }
}

fn reviewed_project(call: &Call) -> Option<&Project> {
    let settings = call.settings();
    call.project.as_ref().filter(|_| settings.claims.enabled && settings.index.enabled)
}
