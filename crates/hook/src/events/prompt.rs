//! A prompt has come: count it, check the budget, route it and, if it is the first, brief the agent.

use anyhow::Result;
use runecho_check::claims;
use runecho_context::first_prompt::{self, Briefing};
use runecho_contract::session_tasks;
use runecho_governor::enforcement::CapCheck;
use runecho_governor::lean;
use runecho_governor::metering::Metered;
use runecho_governor::route::{self, Journal};
use runecho_guard::held_rules;
use runecho_host::{Host, Outcome};
use runecho_session::OpenSession;
use runecho_workflow::goal::goals_for_brief;
use runecho_workspace::{Messages, Workspace};

use crate::{closing, health, own_cost};

pub(super) fn handle(
    workspace: &Workspace,
    host: &dyn Host,
    prompt: &str,
    caps: &CapCheck,
    outcome: &mut Outcome,
) -> Result<()> {
    let Outcome { messages, block, .. } = outcome;
    let mut metered = begin_turn(workspace, messages)?;
    *block = caps.run(workspace, &metered, messages);
    if block.is_some() {
        return metered.session.save();
    }

    metered.session.touch(workspace.project());
    let mut briefing = None;
    let is_typed = metered.session.count_prompt(prompt);
    if is_typed {
        briefing = Briefing::take(&mut metered.session, prompt);
        metered.watch_prompt(prompt);
    }
    metered.watch_levels();
    let status = metered.finish(messages)?;

    // A brief needs the other half of the time.
    let deadline = workspace.deadline().share(if briefing.is_some() { 0.5 } else { 1.0 });
    let routed = route::route_prompt(workspace, prompt, &status, deadline, messages);
    messages.attempt("routing", routed);
    tell_what_workers_found(workspace, messages);

    let is_first = briefing == Some(Briefing::Whole);
    if is_first {
        health::mention_setup_problems(workspace, host, messages);
        closing::take_over(workspace, prompt, messages);
        messages.attempt("lean mode", lean::note_whether_module_works(workspace));
        own_cost::record_descriptions(workspace);
    }
    if let Some(briefing) = briefing {
        first_prompt::brief(workspace, prompt, briefing, goals_for_brief, messages);
    }
    if is_first {
        health::mention_damaged_history(workspace, messages);
    }
    session_tasks::mention_merged_ledger(workspace, is_first, messages);
    Ok(())
}

/// Handles a background task's result, which is no turn but may come with a higher cost.
pub(super) fn handle_background_result(
    workspace: &Workspace,
    result: &str,
    caps: &CapCheck,
    outcome: &mut Outcome,
) -> Result<()> {
    let Outcome { messages, halt, .. } = outcome;
    let mut metered = begin_turn(workspace, messages)?;
    messages.attempt("routing", Journal::of(workspace).note_result(result));
    // Blocking would keep the result out of the history, although it has been paid for.
    *halt = caps.run(workspace, &metered, messages);
    if halt.is_some() {
        return metered.session.save();
    }
    metered.session.touch(workspace.project());
    metered.watch_levels();
    metered.finish(messages)?;
    tell_what_workers_found(workspace, messages);
    Ok(())
}

fn begin_turn<'a>(workspace: &'a Workspace, messages: &mut Messages) -> Result<Metered<'a>> {
    messages.attempt("rules", held_rules::release(workspace));
    messages.attempt("handoff", OpenSession::note_running(workspace));
    messages.attempt("contract", session_tasks::sync_contract(workspace));
    Metered::open(workspace, messages)
}

fn tell_what_workers_found(workspace: &Workspace, messages: &mut Messages) {
    claims::tell_findings(workspace, messages);
    runecho_decision::begin_turn(workspace, messages);
    messages.for_user.extend(lean::take_offer(workspace));
}
