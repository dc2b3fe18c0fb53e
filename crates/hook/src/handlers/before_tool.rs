//! The steps before a tool call: the guards first, and the rest only if the call may happen.

use anyhow::Result;
use runecho_guard::Verdict;
use serde_json::json;

use super::{decisions, domains, guard, task_core};
use crate::Hook;
use crate::call::Call;
use crate::event::{Edit, Outcome, ToolUse};

pub(super) fn command(call: &Call, command: &str) -> Result<Outcome> {
    let mut outcome = guard::command(call, command)?;
    if has_domains(call) && !is_denied(&outcome) {
        let steps = guard::of(call)?.steps(command);
        let input = &json!({"command": command});
        domains::judge(call, Hook::CommandGuard, ("Bash", input), steps, &mut outcome);
    }
    if !is_denied(&outcome) {
        task_core::before_command(call, command, &mut outcome);
    }
    Ok(outcome)
}

pub(super) fn write(call: &Call, edits: &[Edit]) -> Result<Outcome> {
    let judged =
        edits.iter().map(|edit| guard::write(call, &edit.path)).collect::<Result<Vec<_>>>()?;
    let mut outcome = judged
        .into_iter()
        .max_by_key(|it| it.objection.as_ref().map(|it| it.verdict))
        .unwrap_or_default();
    for edit in edits {
        if has_domains(call) && !is_denied(&outcome) {
            let input = &json!({"file_path": edit.path.to_string_lossy()});
            domains::judge(call, Hook::WriteGuard, ("Write", input), Vec::new(), &mut outcome);
        }
        if !is_denied(&outcome) {
            decisions::recall(call, edit, &mut outcome);
            task_core::before_write(call, edit, &mut outcome);
        }
    }
    Ok(outcome)
}

pub(super) fn other(call: &Call, used: &ToolUse) -> Result<Outcome> {
    let mut outcome = guard::tool_use(call, used)?;
    if has_domains(call) && !is_denied(&outcome) {
        domains::judge(call, Hook::DataGuard, (&used.tool, &used.input), Vec::new(), &mut outcome);
    }
    Ok(outcome)
}

fn has_domains(call: &Call) -> bool {
    call.settings().domains.enabled
}

fn is_denied(outcome: &Outcome) -> bool {
    outcome.objection.as_ref().is_some_and(|it| it.verdict == Verdict::Deny)
}
