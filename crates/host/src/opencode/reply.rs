//! Tells the plugin what to do.

use anyhow::Result;
use runecho_guard::{Finding, Verdict};
use runecho_workspace::state::SessionFile;
use runecho_workspace::{Workspace, env};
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
        // No hook of this host can ask, so the call is refused until the user approves it. The guards'
        // remarks are made once, and a refused call has no result to carry them.
        answer.refusal =
            Some(format!("{}\n\n{}", finding.message(), answer.context).trim_end().to_owned());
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

fn model(workspace: &Workspace, payload: &Payload, outcome: &Outcome) -> Option<ModelName> {
    let models = payload.models(workspace)?;
    let Some(switch) = outcome.switch else { return models.for_tier(outcome.subagent_model?) };
    let needed =
        Recorder::of(workspace.state(), workspace.session_id()).context_tokens + HEADROOM_TOKENS;
    models
        .for_tier(switch.to)
        .filter(|model| models.compacts_at(&model.id).is_none_or(|limit| needed <= limit))
}
