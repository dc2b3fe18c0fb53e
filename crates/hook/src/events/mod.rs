//! One file for each event, which lists that event's steps in order.

mod after_tools;
mod before_subagent;
mod before_tool;
mod follow_up;
mod prompt;
mod recording;
mod session_end;
mod session_start;
mod stop;

use anyhow::{Error, Result};
use runecho_context::compaction;
use runecho_governor::enforcement::CapCheck;
use runecho_governor::lean;
use runecho_governor::metering::Metered;
use runecho_governor::route::{self, Journal};
use runecho_host::{Event, Hook, Host, Outcome};
use runecho_workspace::Workspace;
use runecho_workspace::state::Job;

use self::follow_up::FollowUp;
use self::recording::Recording;

/// What an event's steps have come to.
#[derive(Debug, Default)]
pub(crate) struct Answer {
    pub(crate) outcome: Outcome,
    pub(crate) recording: Option<Recording>,
    pub(crate) follow_up: Option<FollowUp>,
    /// What the call is answered in place of silence, while RunEcho is switched off.
    pub(crate) reply_while_off: Option<String>,
}

/// Runs the steps of `event`.
pub(crate) fn handle(
    workspace: &Workspace,
    host: &dyn Host,
    hook: Hook,
    event: Event,
    caps: &CapCheck,
) -> Result<Answer> {
    let mut answer = Answer::default();
    let Answer { outcome, recording, follow_up, .. } = &mut answer;
    let lasting_copy = if hook.is_guard() { None } else { workspace.lasting_copy() };
    if let Some(copy) = &lasting_copy {
        outcome.messages.attempt("lasting copy", copy.restore_for_hook());
    }
    *recording = match event {
        Event::Prompt(_) | Event::Stop(_) => Recording::after_abandoned_calls(workspace),
        Event::AfterTools(_) | Event::BeforeSubagent(_) => Recording::after_own_call(workspace),
        _ => None,
    };
    if matches!(event, Event::Prompt(_) | Event::AfterTools(_) | Event::Stop(_)) {
        Recording::show_subagents_losses(workspace, &mut outcome.messages);
    }
    match event {
        Event::SessionStart(start) => {
            session_start::handle(workspace, host, start, &mut outcome.messages)?;
        }
        Event::ModelChanged => session_start::note_model(workspace)?,
        Event::BeforePrompt(prompt, thread) => {
            outcome.switch =
                route::steer_prompt(workspace, &prompt, &thread, &mut outcome.messages)?;
        }
        Event::Prompt(prompt) => prompt::handle(workspace, host, &prompt, caps, outcome)?,
        Event::BeforeBackgroundResult(result) => {
            outcome.switch = Journal::of(workspace).note_result(&result)?;
        }
        Event::BackgroundResult(result) => {
            prompt::handle_background_result(workspace, &result, caps, outcome)?;
        }
        Event::BeforeTool(call) => {
            *recording = before_tool::handle(workspace, hook, &call, outcome)?;
        }
        Event::BeforeCallUnderCap => {
            let metered = Metered::open(workspace, &mut outcome.messages)?;
            outcome.halt = caps.run(workspace, &metered, &mut outcome.messages);
            metered.session.save()?;
        }
        Event::BeforeSubagent(request) => {
            before_subagent::handle(workspace, &request, caps, outcome)?;
        }
        Event::AfterTools(batch) => {
            *follow_up = after_tools::handle(workspace, &batch, caps, outcome)?;
        }
        Event::BeforeCompaction(compacting) => {
            outcome
                .messages
                .attempt("lean mode", lean::note_cause_of_compaction(workspace, compacting));
            compaction::prepare(workspace, &mut outcome.messages);
        }
        Event::LeanReport(report) => {
            let directions = lean::direct(workspace, &report, &mut outcome.messages);
            outcome.lean = outcome.messages.attempt("lean mode", directions);
        }
        Event::Stop(stop) => {
            *follow_up = stop::handle(workspace, stop, caps, &mut outcome.messages)?;
        }
        Event::SessionEnd => session_end::handle(workspace)?,
        Event::HandledElsewhere => {}
    }
    // A session's end has a worker already, which sees to the copy.
    if hook != Hook::SessionEnd
        && lasting_copy.is_some_and(|copy| copy.is_behind().is_ok_and(|it| it))
    {
        outcome.messages.attempt("lasting copy", workspace.jobs().submit(Job::KeepRecords));
    }
    // The run's report needs the session's cost, so it waits until the steps have let go of the session.
    if caps.is_cap_reached() && workspace.audit_loop_project().is_some() {
        *follow_up = Some(FollowUp::EndLoopAtCap);
    }
    Ok(answer)
}

/// Returns what `hook` answers when its steps have failed. A guard or a cap holds, and all else goes on.
pub(crate) fn after_failure(
    workspace: &Workspace,
    hook: Hook,
    caps: &CapCheck,
    error: &Error,
) -> Outcome {
    let mut outcome = Outcome::default();
    match hook {
        Hook::CommandGuard | Hook::WriteGuard | Hook::DataGuard => {
            before_tool::after_failure(workspace, hook, error, &mut outcome);
        }
        Hook::Prompt => outcome.block = caps.refusal_after_failure(workspace, error),
        Hook::ToolBatch | Hook::ModelEnforcer => {
            outcome.halt = caps.refusal_after_failure(workspace, error);
        }
        Hook::Stop => outcome.messages.for_user.extend(caps.refusal()),
        Hook::SessionStart | Hook::PreCompact | Hook::SessionEnd => {}
    }
    outcome
}
