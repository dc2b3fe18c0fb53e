//! The steps before a tool call: the guards first, and the rest only if the call may happen.

use runecho_guard::Verdict;

use super::{decisions, guard, task_core};
use crate::call::Call;
use crate::event::{Edit, Outcome};

pub(super) fn command(call: &Call, command: &str) -> Outcome {
    let mut outcome = guard::command(call, command);
    if !is_denied(&outcome) {
        task_core::before_command(call, command, &mut outcome);
    }
    outcome
}

pub(super) fn write(call: &Call, edits: &[Edit]) -> Outcome {
    let judged = edits.iter().map(|edit| guard::write(call, &edit.path));
    let mut outcome =
        judged.max_by_key(|it| it.objection.as_ref().map(|it| it.verdict)).unwrap_or_default();
    for edit in edits {
        if !is_denied(&outcome) {
            decisions::recall(call, edit, &mut outcome);
            task_core::before_write(call, edit, &mut outcome);
        }
    }
    outcome
}

fn is_denied(outcome: &Outcome) -> bool {
    outcome.objection.as_ref().is_some_and(|it| it.verdict == Verdict::Deny)
}
