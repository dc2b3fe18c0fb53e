//! One handler for each kind of event.

mod audit_loop;
mod budget;
mod claims;
mod compaction;
mod decisions;
pub(crate) mod guard;
mod prompt;
mod routing;
mod session_end;
mod session_start;
mod stop;
mod stop_verify;
mod subagent;
mod task_core;
mod tool_batch;

use anyhow::Result;

use crate::call::Call;
use crate::event::{EventKind, Outcome};

pub(crate) fn handle(call: &Call, event: EventKind) -> Result<Outcome> {
    match event {
        EventKind::SessionStart(start) => session_start::handle(call, start),
        EventKind::ModelChanged => session_start::note_model(call),
        EventKind::Prompt(prompt) => prompt::handle(call, Some(&prompt)),
        EventKind::BackgroundResult(result) => {
            let mut outcome = prompt::handle(call, None)?;
            outcome.attempt("routing", routing::note_result(call, &result));
            Ok(outcome)
        }
        EventKind::SteerResult(result) => {
            Ok(Outcome { switch: routing::note_result(call, &result)?, ..Outcome::default() })
        }
        EventKind::Command(command) => Ok(guard::command(call, &command)),
        EventKind::Write(edit) => {
            let mut outcome = guard::write(call, &edit.path);
            task_core::before_write(call, &edit.path, &mut outcome);
            decisions::recall(call, &edit, &mut outcome);
            Ok(outcome)
        }
        EventKind::Steer(prompt, thread) => routing::steer(call, &prompt, &thread),
        EventKind::Subagent(request) => {
            let mut outcome = subagent::handle(call, &request)?;
            audit_loop::count_evaluator(call, &request, &mut outcome);
            Ok(outcome)
        }
        EventKind::ToolBatch(batch) => tool_batch::handle(call, &batch),
        EventKind::PreCompact => compaction::prepare(call),
        EventKind::Stop(stop) => stop::handle(call, &stop),
        EventKind::SessionEnd => session_end::handle(call),
    }
}
