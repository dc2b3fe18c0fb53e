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
    if finding.verdict == Verdict::Pass || !finding.can_be_approved() {
        return;
    }
    let way = match redeem_or_request(workspace, call, finding) {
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
) -> Result<Option<String>> {
    let action = describe(call);
    let objections: Vec<_> =
        finding.with_others().filter(|it| it.verdict != Verdict::Pass).collect();
    let shown = match call {
        // Any word of it may be a secret. What the approval lifts can be shown all the same.
        ToolCall::Command(_) if finding.about_secrets().is_some() => {
            let subjects: Vec<_> = objections.iter().map(|it| it.subject.as_str()).collect();
            format!(
                "a command that may hold a secret, so read it in the agent's window: {}",
                subjects.join("; ")
            )
        }
        ToolCall::Write(edits) if finding.is_about_host_config() => {
            let texts = edits.iter().flat_map(|edit| &edit.replacements).map(|it| it.new.as_str());
            format!("{action}: {}", texts.collect::<Vec<_>>().join(" "))
        }
        _ => action.clone(),
    };
    ensure!(
        shown.len() <= MAX_ACTION_BYTES,
        "the call is too long to be shown; split it into shorter ones"
    );
    let mut reasons: Vec<_> = objections.iter().map(|it| it.reason.as_str()).collect();
    reasons.dedup();
    workspace.approvals().redeem_or_request(Refused {
        folder: &workspace.env().cwd,
        action: &action,
        shown: &shown,
        reason: &reasons.join(" "),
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
