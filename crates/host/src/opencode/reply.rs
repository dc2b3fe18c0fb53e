//! Tells the plugin what to do.

use anyhow::Result;
use runecho_guard::{Finding, Verdict};
use runecho_workspace::state::SessionFile;
use runecho_workspace::{Workspace, digest, env};
use serde::Serialize;

use super::call::Payload;
use super::driver;
use super::models::ModelName;
use super::transcript::Recorder;
use crate::Outcome;

/// Room for the turn itself, on the model that takes it over.
const HEADROOM_TOKENS: u64 = 30_000;

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Answer {
    context: String,
    notice: String,
    /// Why the call or the prompt does not go ahead.
    refusal: Option<String>,
    halt: Option<String>,
    /// The next prompt.
    refeed: Option<String>,
    model: Option<ModelName>,
    /// Whether the driver goes on with the session after this process.
    is_driven: bool,
    /// Whether the data guard is to see the other tools' calls.
    has_domains: bool,
}

/// `payload` is absent if it could not be read.
pub(super) fn reply(workspace: &Workspace, payload: Option<&Payload>, outcome: &Outcome) -> String {
    let mut answer = Answer {
        context: outcome.messages.for_agent.join("\n\n"),
        notice: outcome.messages.for_user.join("\n"),
        refusal: outcome.objection.as_ref().map(Finding::message).or(outcome.halt.clone()),
        halt: outcome.halt.clone(),
        has_domains: workspace.settings().domains.enabled,
        ..Answer::default()
    };
    if let Some(payload) = payload
        && let Err(error) = complete(workspace, payload, outcome, &mut answer)
    {
        answer.notice =
            [&outcome.messages.for_user[..], &[format!("RunEcho: {error:#}")]].concat().join("\n");
    }
    serde_json::to_string(&answer).unwrap_or_default()
}

fn complete(
    workspace: &Workspace,
    payload: &Payload,
    outcome: &Outcome,
    answer: &mut Answer,
) -> Result<()> {
    answer.model = model(workspace, payload, outcome);
    if let Some(finding) =
        outcome.objection.as_ref().filter(|it| it.verdict == Verdict::Ask && outcome.halt.is_none())
    {
        // The guards' remarks are made once, and a refused call has no result to carry them.
        let refusal = if outcome.is_approved { None } else { ask(workspace, payload, finding)? };
        answer.refusal =
            refusal.map(|it| format!("{it}\n\n{}", answer.context).trim_end().to_owned());
    }
    let restored = workspace.session_file(SessionFile::OfHost("restored.json"));
    match (&*payload.event, &outcome.block) {
        // It goes into the system prompt, which the host does not store.
        ("session.compacted", _) => {
            restored.overwrite(&answer.context)?;
        }
        ("resume", _) if answer.context.is_empty() => answer.context = restored.read_cache(),
        ("session.idle", Some(prompt)) => {
            Recorder::expect_refeed(workspace.state(), workspace.session_id(), prompt)?;
            match (payload.is_one_run, workspace.env().variables.parsed(env::DRIVER_PID)) {
                (false, _) => answer.refeed = Some(prompt.clone()),
                (true, Some(driver)) => {
                    answer.is_driven = driver::hand_over(
                        workspace.state(),
                        driver,
                        workspace.session_id(),
                        prompt,
                    )
                    .map(|()| true)?;
                }
                (true, None) => anyhow::bail!(
                    "there is more to do, but `opencode run` ends with the turn; go on with `ai-pipeline loop drive --session {}`",
                    workspace.session_id()
                ),
            }
        }
        (_, Some(refusal)) => answer.refusal = Some(refusal.clone()),
        _ => {}
    }
    Ok(())
}

/// Stands in for `ask`, which no hook of this host can do. The call is refused, unless the user has
/// approved exactly it.
fn ask(workspace: &Workspace, payload: &Payload, finding: &Finding) -> Result<Option<String>> {
    let command = if payload.tool == "bash" { payload.argument("command").ok() } else { None };
    let by_content = || {
        let hash = digest::hex(payload.args.to_string());
        format!(
            "{} {:?} (content {})",
            payload.tool,
            payload.written(),
            digest::abbreviate(&hash, 16)
        )
    };
    let action = command.map_or_else(by_content, str::to_owned);
    let request =
        workspace.approvals().redeem_or_request(&payload.cwd(), &action, &finding.reason)?;
    Ok(request.map(|id| {
        format!(
            "{} If it is needed, ask the user to run `ai-governor approve {id}` in their own terminal; \
             exactly this call then goes through once.",
            finding.message()
        )
    }))
}

fn model(workspace: &Workspace, payload: &Payload, outcome: &Outcome) -> Option<ModelName> {
    let models = payload.models(workspace)?;
    let Some(switch) = outcome.switch else { return models.for_tier(outcome.subagent_model?) };
    let needed =
        Recorder::of(workspace.state(), workspace.session_id()).context_tokens + HEADROOM_TOKENS;
    models
        .for_tier(switch.to)
        .filter(|model| models.compacts_at(&model.id).is_none_or(|limit| needed <= limit))
}
