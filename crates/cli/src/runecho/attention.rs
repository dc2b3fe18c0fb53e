//! What needs the user's attention in a project. Each item says what to do about it.

use std::path::Path;

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use runecho_governor::Budget;
use runecho_host::doctor::{self, OffSwitch};
use runecho_host::install::Plan;
use runecho_privacy::excerpt;
use runecho_provenance::spend::Spend;
use runecho_workflow::consent::PendingConsent;
use runecho_workspace::text::counted;
use runecho_workspace::{Fault, Signal, Workspace};

/// How long a hook's failure is news.
const RECENT_FAILURE: SignedDuration = SignedDuration::from_hours(24);
/// How long a refused call is news. RunEcho is not told if the user has answered the host's own question.
const RECENT_REFUSAL: SignedDuration = SignedDuration::from_mins(15);

/// Returns the items, the most pressing first. What cannot be read is an item too.
pub(super) fn items(workspace: &Workspace) -> Vec<String> {
    let sources = [installation, reached_caps, refused_calls, settings, failed_hooks];
    let or_problem = |items: Result<_>| items.unwrap_or_else(|error| vec![format!("{error:#}")]);
    sources.into_iter().flat_map(|source| or_problem(source(workspace))).collect()
}

/// Returns the items that today's `spend` brings to light.
pub(super) fn in_spend(spend: &Spend) -> Vec<String> {
    let limits = spend.limits.iter().filter(|limit| limit.is_running_out());
    let mut items: Vec<_> = limits.map(ToString::to_string).collect();
    for unpriced in &spend.unpriced {
        let model = excerpt(&unpriced.model, 100);
        items.push(format!("`{model}` has no price, so it is not counted; see `runecho spend`"));
    }
    items.extend(spend.caveats.iter().cloned());
    items
}

fn installation(workspace: &Workspace) -> Result<Vec<String>> {
    let env = workspace.env();
    if !env.any_host_has_runecho() {
        return Ok(vec!["no host has RunEcho's hooks; run `ai-governor install --apply`".into()]);
    }
    let item = |OffSwitch { name, place }| {
        format!("{name} is set in {place}, so every hook is silent; remove it there")
    };
    let mut items: Vec<_> = doctor::off_switches(workspace).into_iter().map(item).collect();
    if !Plan::renewal(env)?.actions.is_empty() {
        items.push("the hooks are out of date; run `ai-governor install --apply`".to_owned());
    }
    Ok(items)
}

fn reached_caps(workspace: &Workspace) -> Result<Vec<String>> {
    if !workspace.settings().budget.has_cap() {
        return Ok(Vec::new());
    }
    let reached = Budget::of(workspace).exhausted()?;
    Ok(Vec::from_iter(reached.map(|cap| format!("{cap}; `runecho budget raise` allows more"))))
}

fn refused_calls(workspace: &Workspace) -> Result<Vec<String>> {
    let mut requests = workspace.approvals().waiting_requests()?;
    requests.retain(|request| {
        Path::new(&request.folder).starts_with(workspace.project().root())
            && Timestamp::now().duration_since(request.requested_at) < RECENT_REFUSAL
    });
    if requests.is_empty() {
        return Ok(Vec::new());
    }
    let count = counted(requests.len(), "call");
    Ok(vec![format!(
        "the guards have stopped {count}; `runecho approve` lists what can be let through"
    )])
}

#[expect(clippy::unnecessary_wraps, reason = "all sources have one type")]
fn settings(workspace: &Workspace) -> Result<Vec<String>> {
    let mut items = runecho_guard::all_settings_problems(workspace);
    let pending = PendingConsent::of(workspace);
    if !pending.groups().is_empty() {
        items.push("this project's files ask for your approval; run `runecho trust`".to_owned());
    }
    items.extend(pending.problems.iter().map(|error| format!("{error:#}")));
    Ok(items)
}

fn failed_hooks(workspace: &Workspace) -> Result<Vec<String>> {
    let is_recent_failure = |fault: &&Fault| {
        let time = fault.time().and_then(|time| time.parse::<Timestamp>().ok());
        [Signal::HookFailed.name(), Signal::HookFailure.name()].contains(&fault.signal.as_str())
            && time.is_some_and(|time| Timestamp::now().duration_since(time) < RECENT_FAILURE)
    };
    let count = workspace.project().recent_faults()?.iter().filter(is_recent_failure).count();
    if count == 0 {
        return Ok(Vec::new());
    }
    let count = counted(count, "hook call");
    Ok(vec![format!("{count} failed in the last day; `runecho status` shows why")])
}
