//! Reads what a session has cost so far, and says what follows from that.

use anyhow::{Context, Result, ensure};
use runecho_contract::private_work;
use runecho_ir::Codebase;
use runecho_session::{Circle, Cost, Session, handoff};
use runecho_workspace::config::Source;
use runecho_workspace::tool_call::CommandRun;
use runecho_workspace::{Messages, Signal, Workspace, digest, layout};

use crate::route::note_missing_model;
use crate::{Budget, LAST_LEVEL, Reached, levels, reached_level, subscription};

/// A session with all that its transcript has so far. Its state stays locked until it is saved.
pub struct Metered<'a> {
    workspace: &'a Workspace,
    pub session: Session<'a>,
    pub cost: Cost,
    /// The level that was last announced, if the session has been looked at for a new one.
    earlier_level: Option<usize>,
    /// The loop that the session has newly fallen into.
    circle: Option<Circle>,
}

/// How far a session has come, as of its last metering.
#[derive(Debug, Clone)]
pub struct BudgetStatus {
    pub turns: u32,
    pub cost: Cost,
    /// The model that the user chose for the session, if that is known.
    pub model: Option<String>,
    pub is_at_last_level: bool,
}

impl<'a> Metered<'a> {
    /// Opens the session, and reads what is new in its transcript.
    pub fn open(workspace: &'a Workspace, messages: &mut Messages) -> Result<Self> {
        Budget::of(workspace).wait_for_ledger();
        let mut session = Session::open(workspace.state(), workspace.session_id())?;
        if let Some(transcript) = workspace.transcript() {
            let deadline = workspace.deadline().share(0.5);
            let caught_up = session.catch_up(transcript, deadline);
            if workspace.settings().budget.has_cap() {
                caught_up.context("the session's transcript cannot be read")?;
                // The next hook goes on where this one stops, but only if the place can be saved.
                ensure!(
                    !deadline.has_passed() || session.is_writable(),
                    "the per-user state cannot be written; `ai-governor doctor` gives the fix"
                );
            } else {
                messages.attempt("cost", caught_up);
            }
        }
        for model in session.take_missing_models() {
            note_missing_model(workspace, &model, messages);
        }
        if !workspace.is_subagent() {
            session.set_model(workspace.thread().model.as_deref());
        }
        let cost = session.cost(workspace.prices());
        Ok(Self { workspace, session, cost, earlier_level: None, circle: None })
    }

    /// Looks whether the session is at another level than was last announced.
    ///
    /// An audit loop has a budget of its own, so the news waits for its end.
    pub fn watch_levels(&mut self) {
        let reached = reached_level(self.workspace, self.session.turns(), &self.cost);
        let level = reached.map_or(0, |reached| reached.level);
        if level != self.session.announced_level() && self.workspace.audit_loop_project().is_none()
        {
            self.earlier_level = Some(self.session.replace_announced_level(level));
        }
    }

    /// Looks whether the user keeps reporting the same failure.
    pub fn watch_prompt(&mut self, prompt: &str) {
        if self.workspace.settings().governor.enabled {
            self.circle = self.session.circles().note_prompt(prompt);
        }
    }

    /// Looks whether a command keeps failing in the same way.
    pub fn watch_commands(&mut self, runs: &[CommandRun]) {
        if !self.workspace.settings().governor.enabled {
            return;
        }
        for CommandRun { command, failure } in runs {
            let circle = self.session.circles().note_command(command, failure.as_deref());
            self.circle = self.circle.take().or(circle);
        }
    }

    /// Saves and unlocks the session, and then announces what has been found.
    ///
    /// Saving comes first, so that an announcement which runs out of time is not tried at every prompt.
    pub fn finish(self, messages: &mut Messages) -> Result<BudgetStatus> {
        let Self { workspace, session, cost, earlier_level, circle } = self;
        let context_tokens = session.context_tokens();
        let (turns, model) = (session.turns(), session.model().map(str::to_owned));
        session.save()?;
        let reached = reached_level(workspace, turns, &cost);
        let is_at_last_level = reached.is_some_and(|reached| reached.level >= LAST_LEVEL);
        if let Some(earlier) = earlier_level {
            if let Some(reached) = reached.filter(|reached| reached.level > earlier) {
                announce_level(workspace, &reached, context_tokens, messages);
            }
            match (earlier >= LAST_LEVEL, reached) {
                (false, Some(reached)) if is_at_last_level => {
                    messages.for_agent.push(directive(workspace, reached));
                }
                (true, _) if !is_at_last_level => messages.for_agent.push(levels::withdrawal()),
                _ => {}
            }
        }
        if !workspace.is_subagent() {
            messages.attempt("limits", subscription::note_recorded(workspace, cost.total_cost_usd));
            messages.for_user.extend(subscription::take_notices(workspace));
        }
        if let Some(circle) = circle {
            announce_circle(workspace, &circle, messages);
        }
        Ok(BudgetStatus { turns, cost, model, is_at_last_level })
    }
}

/// Returns what the agent must be told again of its budget, after a compaction.
pub fn budget_reminder(workspace: &Workspace, status: &BudgetStatus) -> Option<String> {
    let reached = reached_level(workspace, status.turns, &status.cost)?;
    if workspace.audit_loop_project().is_some() {
        None
    } else {
        with_origin(workspace, reached).reminder()
    }
}

fn announce_level(
    workspace: &Workspace,
    reached: &Reached<'_>,
    context_tokens: u64,
    messages: &mut Messages,
) {
    messages.for_user.push(reached.notice(context_tokens));
    let (signal, value, context) = reached.fault();
    messages.attempt("records", workspace.log_fault(signal, value, &context));
}

/// Returns `reached` as a budget, if a settings file has set the levels in dollars.
fn with_origin<'a>(workspace: &Workspace, reached: Reached<'a>) -> Reached<'a> {
    let mut entries = workspace.config().entries().into_iter();
    if entries.any(|entry| entry.key == "governor.cost_usd" && entry.source != Source::Default) {
        return reached.as_budget();
    }
    reached
}

fn directive(workspace: &Workspace, reached: Reached<'_>) -> String {
    let root_hash = current_root_hash(workspace);
    let ir_hash = root_hash.as_deref().map(|hash| digest::abbreviate(hash, 12));
    with_origin(workspace, reached).directive(&handoff_path(workspace), ir_hash)
}

fn announce_circle(workspace: &Workspace, circle: &Circle, messages: &mut Messages) {
    let (signal, what) =
        (Signal::PromptAnomaly, format!("{} {} times", circle.what, circle.rounds));
    messages.for_agent.push(format!(
        "{}: {what}. Do not try the same again: question an assumption, take another way, or ask the user.",
        signal.name()
    ));
    messages.for_user.push(format!("RunEcho: {what}; the agent is asked to take another way."));
    messages.attempt("records", workspace.log_fault(signal, circle.rounds as u64, &what));
}

/// Returns the hash of the code as it is now or, if that takes too long, as it was last indexed.
fn current_root_hash(workspace: &Workspace) -> Option<String> {
    let (project, deadline) = (workspace.project().if_any()?, workspace.deadline().share(0.5));
    let code = Codebase::survey(project, &workspace.settings().index, deadline).ok();
    code.and_then(|code| code.root_hash(deadline)).or_else(|| runecho_ir::stored_root_hash(project))
}

/// Returns where the agent is to write this session's handoff.
fn handoff_path(workspace: &Workspace) -> String {
    if !workspace.is_in_project() {
        return layout::HANDOFF.to_owned();
    }
    let path = if let Some(path) = private_work::private_handoff(workspace) {
        path
    } else if workspace.is_orchestrated() {
        workspace.project().ai_dir().path(&handoff::archive_name(workspace.session_id()))
    } else {
        workspace.project().ai_dir().path_for_editing(layout::HANDOFF)
    };
    path.to_string_lossy().into_owned()
}
