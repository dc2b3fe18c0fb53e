//! Checks an installation, and says how to fix what is wrong with it.

mod opencode;
mod setup;
mod trial;

use anyhow::Result;
use runecho_workspace::config::Environment;
use serde::Serialize;

use crate::install::Hosts;
use crate::install::host::HostConfig;
use crate::install::plan::open_settings;

const REINSTALL: &str = "run `ai-governor install --apply`";

#[derive(Debug, Serialize)]
pub struct Check {
    pub name: String,
    pub status: Status,
    pub detail: String,
    pub latency_ms: Option<f64>,
    pub fix: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Ok,
    /// RunEcho works, though perhaps not as the user expects.
    Warning,
    Failure,
}

/// Changes nothing outside a scratch folder, and calls no model.
pub fn examine(env: &Environment, hosts: Hosts) -> Result<Vec<Check>> {
    let mut checks = vec![setup::binaries(env), setup::search_path(env)];
    if hosts != Hosts::Opencode {
        checks.extend(claude(&HostConfig::of(env)?)?);
    }
    if hosts != Hosts::Claude {
        checks.extend(opencode::checks(env)?);
    }
    checks.extend(setup::switches(env));
    checks.extend(setup::collector_credentials(env));
    checks.push(setup::user_state(env)?);
    checks.extend(setup::project(env));
    Ok(checks)
}

fn claude(host: &HostConfig<'_>) -> Result<Vec<Check>> {
    let mut checks = Vec::new();
    match open_settings(host) {
        Ok((_, _, settings)) => {
            checks.extend(setup::registration(host)?);
            checks.extend(trial::fire_hooks(host, &settings)?);
        }
        Err(error) => {
            let fix = format!("correct the file, then {REINSTALL}");
            checks.push(Check::failure("settings.json", format!("{error:#}"), fix));
        }
    }
    checks.push(setup::routing(host)?);
    Ok(checks)
}

impl Check {
    fn ok(name: &str, detail: impl Into<String>) -> Self {
        Self {
            name: name.to_owned(),
            status: Status::Ok,
            detail: detail.into(),
            latency_ms: None,
            fix: None,
        }
    }

    fn warning(name: &str, detail: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { status: Status::Warning, fix: Some(fix.into()), ..Self::ok(name, detail) }
    }

    fn failure(name: &str, detail: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { status: Status::Failure, ..Self::warning(name, detail, fix) }
    }
}
