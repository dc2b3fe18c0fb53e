//! Stops a session at its hard caps. A cap that cannot be decided holds.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::Error;
use runecho_exec::Deadline;
use runecho_privacy::excerpt;
use runecho_session::{OpenSession, Session};
use runecho_workspace::config::Source;
use runecho_workspace::state::Job;
use runecho_workspace::{Messages, Signal, Workspace, rounded};

use crate::metering::Metered;
use crate::{Allowance, Budget};

/// The host writes its transcript a moment late, so the first reply may end before there is one.
const MAX_REPLIES_WITHOUT_TRANSCRIPT: u32 = 1;
const TRANSCRIPT_PATIENCE: Duration = Duration::from_millis(500);

const NO_TRANSCRIPT: &str = "RunEcho has stopped the agent: a cap on spending is set, and it cannot \
be kept without a transcript. Start the host without `--no-session-persistence` or `--ephemeral`, or remove the cap \
from your `budget` settings.";

/// The check of the caps in one hook call.
///
/// Its clones share the answer, so a refusal outlasts a later step that fails, crashes or runs late.
#[derive(Debug, Clone, Default)]
pub struct CapCheck(Arc<OnceLock<CapAnswer>>);

#[derive(Debug)]
struct CapAnswer {
    refusal: Option<String>,
    is_cap_reached: bool,
}

impl CapCheck {
    /// Books the session's cost, and returns why it may not go on if a cap stands in its way.
    pub fn run(
        &self,
        workspace: &Workspace,
        metered: &Metered<'_>,
        messages: &mut Messages,
    ) -> Option<String> {
        let checked =
            Budget::of(workspace).check(&metered.cost, |error| messages.fail("budget", error));
        let refusal = match &checked {
            Ok(Some(allowance)) => Some(describe_reached(workspace, allowance)),
            Ok(None) if lacks_transcript(workspace, &metered.session) => {
                Some(NO_TRANSCRIPT.to_owned())
            }
            Ok(None) => None,
            Err(error) => Some(describe_undecided(error)),
        };
        let is_cap_reached = matches!(checked, Ok(Some(_)));
        let _ = self.0.set(CapAnswer { refusal: refusal.clone(), is_cap_reached });
        if let Ok(Some(allowance)) = checked {
            record_reached(workspace, &allowance, messages);
        }
        refusal
    }

    /// Returns whether the check has found that a cap is used up.
    pub fn is_cap_reached(&self) -> bool {
        self.0.get().is_some_and(|answer| answer.is_cap_reached)
    }

    /// Returns the refusal that the check has decided on, if it has run and refused.
    pub fn refusal(&self) -> Option<String> {
        self.0.get()?.refusal.clone()
    }

    /// Returns why the session may not go on after its hook has failed with `error`.
    pub fn refusal_after_failure(&self, workspace: &Workspace, error: &Error) -> Option<String> {
        if self.0.get().is_none() && workspace.settings().budget.has_cap() {
            return Some(describe_undecided(error));
        }
        self.refusal()
    }
}

/// Notes that a reply has ended, after which the session should have a transcript.
pub fn count_reply(workspace: &Workspace, session: &mut Session<'_>) {
    if workspace.settings().budget.has_cap() {
        session.count_reply(workspace.written_transcript().is_some());
    }
}

/// Records that a cap has stopped the session, and has its handoff saved. Both happen once for each cap.
fn record_reached(workspace: &Workspace, allowance: &Allowance, messages: &mut Messages) {
    let Some(cap_usd) = allowance.cap_usd else { return };
    if !workspace.notices().is_new(&format!("cap of {cap_usd} for {:?}", allowance.scope)) {
        return;
    }
    let cents = rounded(cap_usd * 100.0);
    messages
        .attempt("records", workspace.log_fault(Signal::HardCap, cents, &allowance.to_string()));
    if OpenSession::of(workspace).is_some() {
        messages.attempt("handoff", workspace.jobs().submit(Job::SaveHandoff));
    }
}

fn describe_reached(workspace: &Workspace, allowance: &Allowance) -> String {
    let key = allowance.setting();
    let entry = workspace.config().entries().into_iter().find(|entry| entry.key == key);
    format!(
        "RunEcho has stopped the agent: {allowance} (the {} setting `{key}`). To allow $5 more, \
         run `ai-governor budget raise 5 --session {}` in your own terminal.",
        entry.map_or(Source::Default, |entry| entry.source),
        workspace.session_id()
    )
}

fn describe_undecided(error: &Error) -> String {
    format!(
        "RunEcho has stopped the agent: a cap on spending is set, and it cannot be checked: {}. \
         Try again, or run `ai-governor budget` and `ai-governor doctor` to find the cause.",
        excerpt(&format!("{error:#}"), 300)
    )
}

/// Returns whether the session spends under a cap, while the host keeps no record of its usage.
fn lacks_transcript(workspace: &Workspace, session: &Session<'_>) -> bool {
    // A count that cannot be saved never grows.
    let allowed = if session.is_writable() { MAX_REPLIES_WITHOUT_TRANSCRIPT } else { 0 };
    if !workspace.settings().budget.has_cap() || session.replies_without_transcript() <= allowed {
        return false;
    }
    let patience = Deadline::after(TRANSCRIPT_PATIENCE.min(workspace.deadline().remaining() / 2));
    !patience.wait_until(|| workspace.written_transcript().is_some())
}
