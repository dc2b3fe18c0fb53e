//! A tool call is about to happen: judge it, and prepare for it only if it may happen.

use std::slice;

use anyhow::{Error, Result};
use runecho_context::task_core;
use runecho_contract::permission::{self, Judgement, Occasion};
use runecho_decision::Reminder;
use runecho_guard::audit_log::{self, Judged};
use runecho_guard::{FileUse, Verdict, held_rules};
use runecho_host::{Hook, Outcome};
use runecho_workspace::config::Settings;
use runecho_workspace::tool_call::{Reach, ToolCall, ToolUse};
use runecho_workspace::{Messages, Workspace};

use super::Recording;

pub(super) fn handle(
    workspace: &Workspace,
    hook: Hook,
    call: &ToolCall,
    outcome: &mut Outcome,
) -> Result<Option<Recording>> {
    let messages = &mut outcome.messages;
    let mut judgement = permission::judge(workspace, call, Occasion::Real)?;
    if judgement.verdict() != Verdict::Deny {
        judgement =
            recall_decisions(workspace, call, &judgement.file_use, messages).unwrap_or(judgement);
    }
    let mut recording = None;
    if judgement.verdict() != Verdict::Deny {
        messages.attempt("task core", task_core::before_call(workspace, call));
        messages.attempt("audit loop", runecho_audit_loop::hooks::before_call(workspace, call));
        if let ToolCall::Command(command) = call {
            messages.attempt("rules", held_rules::hold_before(workspace, command));
        }
        recording = Recording::before(call, &judgement.file_use);
    }
    pass_on(workspace, hook, judgement, outcome);
    Ok(recording)
}

/// Answers for a guard that has failed. The host would take its silence for consent.
pub(super) fn after_failure(
    workspace: &Workspace,
    hook: Hook,
    error: &Error,
    outcome: &mut Outcome,
) {
    let Settings { guard, domains, .. } = workspace.settings();
    let verdict = match hook {
        // The check for private data has not answered, and what has left the device cannot be called back.
        Hook::DataGuard => Verdict::Deny,
        Hook::CommandGuard if domains.enabled => Verdict::Deny,
        Hook::CommandGuard if guard.commands => Verdict::Ask,
        Hook::WriteGuard if guard.writes => Verdict::Ask,
        _ => Verdict::Pass,
    };
    pass_on(workspace, hook, Judgement::undecided(error, verdict), outcome);
}

/// Shows the decisions that govern the files of a read or a write. Returns a denial if it goes against one.
fn recall_decisions(
    workspace: &Workspace,
    call: &ToolCall,
    file_use: &FileUse,
    messages: &mut Messages,
) -> Option<Judgement> {
    if !runecho_decision::recalls(workspace) {
        return None;
    }
    let ToolCall::Write(edits) = call else {
        let printed = match call {
            ToolCall::Other(ToolUse { reach: Reach::File(path), .. }) => slice::from_ref(path),
            _ => &file_use.printed,
        };
        for path in printed {
            messages.for_agent.extend(runecho_decision::recall_at_read(workspace, path));
        }
        return None;
    };
    for edit in edits {
        match runecho_decision::recall_at_edit(workspace, edit) {
            Some(Reminder::Show(paragraph)) => messages.for_agent.push(paragraph),
            Some(Reminder::Block(finding)) => {
                let judged = Judged::FilePath(finding.subject.clone());
                return Some(Judgement::of(Some(finding), judged));
            }
            None => {}
        }
    }
    None
}

/// Logs an objection, and hands it to the host.
fn pass_on(workspace: &Workspace, hook: Hook, judgement: Judgement, outcome: &mut Outcome) {
    if let Some((finding, judged)) = judgement.finding
        && finding.verdict > Verdict::Pass
    {
        outcome
            .messages
            .attempt("audit log", audit_log::record(workspace, hook.name(), &finding, &judged));
        outcome.objection = Some(finding);
    }
}
