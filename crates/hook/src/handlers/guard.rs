//! A tool call is about to happen: object to it, or say nothing.

use std::path::Path;

use anyhow::{Error, Result};
use runecho_guard::{Access, Finding, Guard, Surroundings, Sweep, Verdict};
use runecho_privacy::excerpt;
use runecho_workspace::UserState;
use runecho_workspace::config::Settings;
use serde_json::json;

use super::audit_loop;
use crate::Hook;
use crate::call::Call;
use crate::event::{Outcome, Reach, ToolUse};

const MAX_LOGGED_BYTES: usize = 2000;
const REMOVING_SUBCOMMANDS: [&str; 9] =
    ["stash", "clean", "checkout", "switch", "reset", "restore", "rebase", "revert", "bisect"];

pub(super) fn command(call: &Call, command: &str) -> Result<Outcome> {
    let finding = for_text(call, command)?.command(command);
    Ok(conclude(call, Hook::CommandGuard, finding, ("command", command)))
}

pub(super) fn write(call: &Call, path: &Path) -> Result<Outcome> {
    let text = path.to_string_lossy();
    Ok(conclude(call, Hook::WriteGuard, for_text(call, &text)?.write(path), ("file_path", &text)))
}

/// The guard for a call with this `text`. Only one that names a handoff asks whether work is private.
fn for_text<'a>(call: &'a Call, text: &str) -> Result<Guard<'a>> {
    if text.contains("handoff") {
        return Ok(of(call)?.with_private_handoff(call.private_handoff()));
    }
    of(call)
}

pub(super) fn tool_use(call: &Call, ToolUse { tool, input, reach }: &ToolUse) -> Result<Outcome> {
    let sweep;
    let access = match reach {
        Reach::Path(path) => Access::Read(path, None),
        Reach::File(path) => Access::Print(path),
        Reach::Contents(path, globs) => {
            sweep = Sweep::of_host(globs.as_deref().unwrap_or_default());
            Access::Read(path, Some(&sweep))
        }
        Reach::Outside => Access::Send(input),
    };
    Ok(conclude(call, Hook::DataGuard, of(call)?.access(access), ("tool", tool)))
}

/// Has the scope lock and the project's settings outlast a git command that may remove their files.
pub(super) fn before_command(call: &Call, command: &str, outcome: &mut Outcome) {
    let has_word = |wanted: &[&str]| {
        command.split(|c: char| !c.is_ascii_alphanumeric()).any(|word| wanted.contains(&word))
    };
    if let Some(project) = &call.project
        && command.contains("git")
        && has_word(&["git"])
        && has_word(&REMOVING_SUBCOMMANDS)
    {
        let hold = |user| {
            runecho_guard::hold_scope_lock(&user, project)?;
            runecho_workspace::config::hold_project_settings(&user, project)
        };
        outcome.attempt("rules", call.user_state().and_then(hold));
    }
}

/// The agent's calls have ended, so from now on a missing lock or settings file is the user's doing.
pub(super) fn after_calls(call: &Call, user: &UserState, outcome: &mut Outcome) {
    if let Some(project) = &call.project {
        outcome.attempt("rules", runecho_guard::settle_scope_lock(user, project));
        outcome.attempt("rules", runecho_workspace::config::settle_project_settings(user, project));
    }
}

/// What `hook` answers when it has failed. The host would take a guard's silence for consent.
pub(crate) fn after_failure(call: &Call, hook: Hook, error: &Error) -> Outcome {
    let Settings { guard, domains, .. } = call.settings();
    let is_guarding = match hook {
        Hook::CommandGuard => guard.commands || domains.enabled,
        Hook::WriteGuard => guard.writes,
        _ => hook == Hook::DataGuard,
    };
    let cause = format!("{error:#}");
    let mut finding = Finding::not_understood(&cause);
    // The egress check has not answered, and what has left the device cannot be called back.
    if hook == Hook::DataGuard || hook == Hook::CommandGuard && domains.enabled {
        finding.verdict = Verdict::Deny;
    }
    conclude(call, hook, is_guarding.then_some(finding), ("error", &cause))
}

pub(super) fn surroundings(call: &Call) -> Result<Surroundings> {
    Surroundings::new(&call.env, call.project.as_ref(), &call.origin.cwd, &call.settings().domains)
}

pub(super) fn of(call: &Call) -> Result<Guard<'_>> {
    let guard = Guard::new(surroundings(call)?, &call.settings().guard);
    Ok(guard.during_run(audit_loop::project(call).as_ref().map(runecho_audit_loop::guard_rules)))
}

/// `judged` is a field of the audit record, and what it holds.
pub(super) fn conclude(
    call: &Call,
    hook: Hook,
    finding: Option<Finding>,
    (field, judged): (&str, &str),
) -> Outcome {
    let mut outcome = Outcome::default();
    if call.is_rehearsal {
        outcome.objection = finding;
    } else if let Some(finding) = finding.filter(|finding| finding.verdict > Verdict::Pass) {
        // Whatever such a command holds is a secret, whether or not it looks like one.
        let judged = if finding.is_about_secrets() && field == "command" {
            &finding.subject
        } else {
            judged
        };
        let record = json!({
            "ts": runecho_workspace::now(),
            "session": call.session_id(),
            "hook": hook.name(),
            "decision": finding.verdict,
            "pattern": finding.rule,
            "reason": finding.reason,
            field: excerpt(judged, MAX_LOGGED_BYTES),
            "cwd": call.origin.cwd.to_string_lossy(),
        });
        outcome.attempt(
            "audit log",
            call.user_state().and_then(|user| user.log(UserState::AUDIT_LOG, &record)),
        );
        outcome.objection = Some(finding);
    }
    outcome
}
