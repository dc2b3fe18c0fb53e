//! What a project's domains say to a tool call: denials, gates, and the commit prefix.

use anyhow::Result;
use runecho_domain::Ruling;
use runecho_guard::{Finding, Step, Verdict};
use runecho_privacy::excerpt;
use runecho_workspace::Permits;
use serde_json::Value;

use super::{audit_loop, guard};
use crate::Hook;
use crate::call::Call;
use crate::event::Outcome;

/// Where a binding or the ledger is broken it asks, so that the work of mending it can go on.
pub(super) fn judge(
    call: &Call,
    hook: Hook,
    (tool, input): (&str, &Value),
    steps: Vec<Step>,
    outcome: &mut Outcome,
) {
    let invocations = runecho_workflow::invocations(steps);
    let is_unattended = call.is_orchestrated() || audit_loop::project(call).is_some();
    let asked = runecho_domain::Call { tool, input, invocations: &invocations, is_unattended };
    if let Err(error) = apply_rules(call, hook, &asked, outcome)
        && outcome.objection.as_ref().is_none_or(|it| it.verdict == Verdict::Pass)
    {
        let cause = format!("{error:#}");
        let finding = Finding {
            reason: "The rules of this project's domains could not all be applied.".to_owned(),
            instead:
                "Mend that file, or ask the user to; `ai-task domain check` tells when it is sound."
                    .to_owned(),
            ..Finding::not_understood(&cause)
        };
        *outcome = guard::conclude(call, hook, Some(finding), ("error", &cause));
    }
}

/// What is broken is an error only if the rest denies nothing.
fn apply_rules(
    call: &Call,
    hook: Hook,
    asked: &runecho_domain::Call<'_>,
    outcome: &mut Outcome,
) -> Result<()> {
    let Some(worker) = call.worker() else { return Ok(()) };
    let runecho_domain::Call { tool, input, invocations, .. } = *asked;
    let (ruling, damage) = worker.ruling_on(asked);
    let has_sync = || runecho_github::is_on(worker.project);
    let unprefixed = invocations
        .iter()
        .filter_map(|it| commit_message(&it.words))
        .find_map(runecho_domain::commit_prefix_problem);
    let (rule, reason, instead) = match (ruling, unprefixed.filter(|_| has_sync())) {
        (Ruling::Deny(why), _) => {
            ("domain", why, "Tell the user, and do not look for another way.".to_owned())
        }
        (_, Some(problem)) => (
            "commit-prefix",
            problem.to_owned(),
            "Start the subject with the task's issue.".to_owned(),
        ),
        (Ruling::Pass, None) => return damage,
        (Ruling::Gated(why), None) if call.is_rehearsal => {
            ("gate", why, "Approve it with `ai-governor approve` when the agent asks.".to_owned())
        }
        (Ruling::Gated(why), None) => {
            let action = input["command"].as_str().filter(|_| hook == Hook::CommandGuard);
            let action = action.map_or_else(|| format!("{tool} {input}"), str::to_owned);
            let permit = call
                .user_state()
                .and_then(|user| Permits(&user).redeem_or_request(&call.origin.cwd, &action, &why));
            let instead = match permit {
                Ok(None) => {
                    outcome.is_approved = true;
                    return damage;
                }
                Ok(Some(id)) => format!(
                    "Ask the user to run `ai-governor approve {id}` in their own terminal; exactly this call then goes through once."
                ),
                // A gate does not open to the host's prompt.
                Err(error) => format!("Tell the user that no approval can be recorded: {error:#}"),
            };
            ("gate", why, instead)
        }
    };
    // The input may be private, so it is neither quoted nor logged.
    let finding = Finding {
        verdict: Verdict::Deny,
        rule: rule.to_owned(),
        subject: excerpt(tool, 100),
        reason: excerpt(&reason, 600),
        instead,
    };
    *outcome = guard::conclude(call, hook, Some(finding), ("tool", tool));
    Ok(())
}

/// A clone has the project's domains, but not its registration of the data guard.
pub(super) fn mention_missing_guard(call: &Call, outcome: &mut Outcome) {
    if call.settings().domains.enabled && !has_data_guard(call) {
        outcome.notices.push("RunEcho: this project has domains, but file-reading tools are not guarded here; run `ai-task domain enable`.".to_owned());
    }
}

pub(super) fn has_data_guard(call: &Call) -> bool {
    (call.origin.has_data_guard)(call.env.host_project_dir.as_deref().unwrap_or(&call.origin.cwd))
}

/// The message of `git commit`, if its words give it and its start is known.
fn commit_message(words: &[String]) -> Option<&str> {
    let (_, args) = words.split_first().filter(|(program, _)| *program == "git")?;
    let mut args = args.iter().skip_while(|arg| *arg != "commit").map(String::as_str);
    let is_flag = |arg: &str| {
        arg.starts_with("--message")
            || arg.starts_with('-') && !arg.starts_with("--") && arg.contains('m')
    };
    let flag = args.find(|arg| is_flag(arg))?;
    let attached = flag
        .strip_prefix("--message")
        .map_or_else(|| flag.split_once('m').map(|it| it.1), |rest| rest.strip_prefix('='));
    attached
        .filter(|text| !text.is_empty())
        .or_else(|| args.next())
        .filter(|text| runecho_guard::is_known(text.lines().next().unwrap_or_default()))
}
