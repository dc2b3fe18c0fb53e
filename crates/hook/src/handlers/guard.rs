//! A tool call is about to happen: object to it, or say nothing.

use std::path::Path;

use anyhow::Error;
use runecho_guard::{Finding, Guard, Surroundings, Verdict};
use runecho_privacy::excerpt;
use serde_json::json;

use crate::Hook;
use crate::call::Call;
use crate::event::Outcome;

pub(super) const AUDIT_LOG: &str = "safety-audit.jsonl";
const MAX_LOGGED_BYTES: usize = 2000;

pub(super) fn command(call: &Call, command: &str) -> Outcome {
    conclude(call, Hook::CommandGuard, guard(call).command(command), ("command", command))
}

pub(super) fn write(call: &Call, path: &Path) -> Outcome {
    conclude(
        call,
        Hook::WriteGuard,
        guard(call).write(path),
        ("file_path", &path.to_string_lossy()),
    )
}

/// What `hook` answers when it has failed. The host would take a guard's silence for consent.
pub(crate) fn after_failure(call: &Call, hook: Hook, error: &Error) -> Outcome {
    let settings = &call.settings().guard;
    let is_guarding = hook == Hook::CommandGuard && settings.commands
        || hook == Hook::WriteGuard && settings.writes;
    let cause = format!("{error:#}");
    conclude(call, hook, is_guarding.then(|| Finding::not_understood(&cause)), ("error", &cause))
}

fn guard(call: &Call) -> Guard<'_> {
    Guard::new(
        Surroundings::new(&call.env, call.project.as_ref(), &call.origin.cwd),
        &call.settings().guard,
    )
}

/// `judged` is a field of the audit record, and what it holds.
pub(super) fn conclude(
    call: &Call,
    hook: Hook,
    finding: Option<Finding>,
    (field, judged): (&str, &str),
) -> Outcome {
    let mut outcome = Outcome::default();
    if let Some(finding) = finding.filter(|finding| finding.verdict > Verdict::Pass) {
        // Whatever such a command holds is a secret, whether or not it looks like one.
        let judged = if finding.is_about_secrets() && field == "command" {
            &finding.subject
        } else {
            judged
        };
        let record = json!({
            "ts": runecho_store::now(),
            "session": call.session_id(),
            "hook": hook.name(),
            "decision": finding.verdict,
            "pattern": finding.rule,
            "reason": finding.reason,
            field: excerpt(judged, MAX_LOGGED_BYTES),
            "cwd": call.origin.cwd.to_string_lossy(),
        });
        outcome
            .attempt("audit log", call.user_state().and_then(|user| user.log(AUDIT_LOG, &record)));
        outcome.objection = Some(finding);
    }
    outcome
}
