//! Checks the installation in Claude Code.

use anyhow::Result;
use runecho_governor::route::Journal;
use runecho_workspace::config::{Config, RoutingMode};
use runecho_workspace::env::{OTEL_EXPORTER_OTLP_HEADERS, OTLP_HEADERS};
use runecho_workspace::text::counted;
use runecho_workspace::{Environment, HostFacts, Workspace};

use super::{FoundSettings, HostConfig, has_data_guard, has_module, is_installed, lean, trial};
use crate::claude::{ClaudeCode, settings};
use crate::doctor::{Check, REINSTALL};
use crate::install::{Extras, Plan};
use crate::plugin;

pub(crate) fn examine(env: &Environment) -> Result<Vec<Check>> {
    let (host, mut checks) = (&HostConfig::of(env)?, Vec::new());
    checks.extend(plugin::check(env, &ClaudeCode));
    match FoundSettings::open(host) {
        Ok(_) if ClaudeCode.has_plugin(env) && !is_installed(env) => {}
        Ok(found) => {
            checks.extend(registration(host)?);
            checks.extend(trial::fire_hooks(host, &found.contents)?);
        }
        Err(error) => {
            let fix = format!("correct the file, then {REINSTALL}");
            checks.push(Check::failure("settings.json", format!("{error:#}"), fix));
        }
    }
    checks.push(routing(host));
    checks.extend(lean::check(host));
    checks.extend(collector_credentials(env));
    checks.extend(data_guard(env));
    Ok(checks)
}

fn registration(host: &HostConfig<'_>) -> Result<Vec<Check>> {
    let plan = Plan::install(host.env, &[&ClaudeCode], Extras::default())?;
    let registered = match plan.actions.len() {
        0 => Check::ok("settings.json", format!("hooks are registered in {}", host.dir.display())),
        pending => {
            let detail = format!(
                "hooks, skills or the MCP server are missing or out of date; `ai-governor install` lists {}",
                counted(pending, "change")
            );
            Check::failure("settings.json", detail, REINSTALL)
        }
    };
    Ok([registered]
        .into_iter()
        .chain(plan.passed_over.into_iter().map(|why| Check::passed_over(why, REINSTALL)))
        .collect())
}

/// Says which mode is really in force.
fn routing(host: &HostConfig<'_>) -> Check {
    let (name, fallback) = ("routing", "`enforce` is in force instead of `steer`");
    match (host.routing_mode(), Journal::module_works(&host.env.state)) {
        (RoutingMode::Off, _) => Check::ok(name, "`off`: no prompt is routed"),
        (RoutingMode::Advise, _) => {
            Check::ok(name, "`advise` is in force: the agent is told, and no model is changed")
        }
        (RoutingMode::Enforce, _) => {
            Check::ok(name, "`enforce` is in force: subagents get their route's model")
        }
        _ if !has_module(host) => {
            Check::warning(name, format!("{fallback}: the module is not installed"), REINSTALL)
        }
        (_, Some(false)) => Check::warning(
            name,
            format!("{fallback}: the last session did not load the module"),
            "start a new session; if that is no better, update Claude Code and look at `claude plugin list`",
        ),
        (_, Some(true)) => {
            Check::ok(name, "`steer` is in force: the last session loaded the module")
        }
        (_, None) => Check::ok(
            name,
            "`steer` is installed; the next session shows whether the host loads it",
        ),
    }
}

/// Warns of credentials that work in the user's shell and never reach a hook.
fn collector_credentials(env: &Environment) -> Option<Check> {
    Config::load(env, None).settings.otlp.endpoint?;
    env.variables.text(OTEL_EXPORTER_OTLP_HEADERS)?;
    if env.variables.text(OTLP_HEADERS).is_some()
        || settings::variable(env, OTEL_EXPORTER_OTLP_HEADERS).is_some()
    {
        return None;
    }
    let detail = format!("Claude Code keeps {OTEL_EXPORTER_OTLP_HEADERS} from its hooks");
    Some(Check::warning("collector", detail, format!("set {OTLP_HEADERS} to the same")))
}

fn data_guard(env: &Environment) -> Option<Check> {
    let workspace = Workspace::around(env);
    let project = workspace.project().if_any()?;
    if !workspace.settings().domains.enabled || !is_installed(env) || has_data_guard(project.root())
    {
        return None;
    }
    let detail = "is not registered here, so Claude Code's tools can read private files";
    Some(Check::failure("data-guard", detail, "run `ai-task domain enable`"))
}
