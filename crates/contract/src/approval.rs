//! How the user lets one refused call through, from their own terminal.

use anyhow::{Result, ensure};
use runecho_guard::{Finding, Verdict};
use runecho_workspace::state::Refused;
use runecho_workspace::tool_call::{ToolCall, ToolUse};
use runecho_workspace::{Workspace, digest};

use crate::permission::Judgement;

/// Nobody reads a longer call before approving it.
const MAX_ACTION_BYTES: usize = 32 << 10;

/// Lifts the objection in `judgement` if the user has approved exactly `call`, or else says how they can.
pub(crate) fn redeem_or_offer(workspace: &Workspace, call: &ToolCall, judgement: &mut Judgement) {
    let Some((finding, _)) = &mut judgement.finding else { return };
    if finding.verdict == Verdict::Pass || !finding.can_be_approved {
        return;
    }
    let way = match redeem_or_request(workspace, call, finding, judgement.further_reason.as_deref())
    {
        Ok(None) => return judgement.finding = None,
        Ok(Some(id)) => format!(
            "If it is needed, the user can run `ai-governor approve {id}` in their own terminal; \
             exactly this call then goes through once."
        ),
        Err(error) => format!("No approval can be recorded: {error:#}"),
    };
    finding.instead = format!("{} {way}", finding.instead);
}

fn redeem_or_request(
    workspace: &Workspace,
    call: &ToolCall,
    finding: &Finding,
    further_reason: Option<&str>,
) -> Result<Option<String>> {
    let action = describe(call);
    ensure!(action.len() <= MAX_ACTION_BYTES, "the call is too long to be shown");
    let shown = if finding.is_about_secrets() { without_values(&action) } else { action.clone() };
    workspace.approvals().redeem_or_request(Refused {
        folder: &workspace.env().cwd,
        action: &action,
        shown: &shown,
        reason: [&*finding.reason, further_reason.unwrap_or_default()].join(" ").trim_end(),
        session: workspace.session(),
    })
}

/// Returns `call` in words. No other call has the same.
fn describe(call: &ToolCall) -> String {
    match call {
        ToolCall::Command(command) => command.clone(),
        ToolCall::Write(edits) => {
            let paths: Vec<_> = edits.iter().map(|edit| edit.path.display().to_string()).collect();
            let hash = digest::hex(format!("{edits:?}"));
            format!("write {} (content {})", paths.join(", "), digest::abbreviate(&hash, 16))
        }
        ToolCall::Other(ToolUse { tool, input, .. }) => format!("{tool} {input}"),
    }
}

/// Returns `command` without the values that it assigns, since in a file of secrets any may be one.
fn without_values(command: &str) -> String {
    let is_syntax = |c: char| c.is_whitespace() || ";&|<>()`$".contains(c);
    let mask = |word: &str| match word.split_once('=') {
        Some((name, value)) if !value.trim_end_matches(is_syntax).is_empty() => {
            format!("{name}=[redacted]{}", &value[value.trim_end_matches(is_syntax).len()..])
        }
        _ => word.to_owned(),
    };
    command.split_inclusive(is_syntax).map(mask).collect()
}
