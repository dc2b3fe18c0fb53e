//! Checks an installation, and says how to fix what is wrong with it.

mod setup;

use anyhow::Result;
use runecho_privacy::excerpt;
use runecho_workspace::{Workspace, env};
use serde::Serialize;

use crate::{HOSTS, Host};

pub(crate) const REINSTALL: &str = "run `ai-governor install --apply`";

/// The result of looking at one part of an installation.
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

/// Something that turns every hook off.
#[derive(Debug, Serialize)]
pub struct OffSwitch {
    pub name: &'static str,
    /// The file or variable in which it is set.
    pub place: String,
}

/// Checks the installation in `hosts`. This changes nothing outside a scratch folder, and calls no model.
pub fn examine(workspace: &Workspace, hosts: &[&dyn Host]) -> Result<Vec<Check>> {
    let env = workspace.env();
    let mut checks = vec![setup::binaries(env), setup::search_path(env)];
    for host in hosts {
        checks.extend(host.examine(env)?);
    }
    for OffSwitch { name, place } in off_switches(workspace) {
        let check = if name == env::OFF { Check::warning } else { Check::failure };
        let detail = format!("is set in {place}, so every hook is silent");
        checks.push(check(name, detail, "remove it there, or ask whoever manages that file"));
    }
    checks.push(setup::writable("session state", workspace.state().dir()));
    checks.extend(setup::project(workspace));
    Ok(checks)
}

/// Returns whatever turns the hooks off. A repository can, through its settings for a host.
pub fn off_switches(workspace: &Workspace) -> Vec<OffSwitch> {
    let mut switches = Vec::new();
    if workspace.env().is_off {
        switches.push(OffSwitch { name: env::OFF, place: "the environment".to_owned() });
    }
    switches.extend(HOSTS.iter().flat_map(|host| host.off_switches(workspace)));
    switches
}

impl Check {
    /// Returns the warning that something was not installed, for the reason `why`.
    pub(crate) fn passed_over(why: String, reinstall: &str) -> Self {
        Self::warning("not installed", why, format!("to have it, clear the way and {reinstall}"))
    }

    /// Returns the check for a trial, which had the `effect` that it should or failed.
    pub(crate) fn of_trial(name: &str, effect: Result<impl Into<String>>, fix: &str) -> Self {
        match effect {
            Ok(effect) => Self::ok(name, effect),
            Err(error) => Self::failure(name, excerpt(&format!("{error:#}"), 300), fix),
        }
    }

    pub(crate) fn ok(name: &str, detail: impl Into<String>) -> Self {
        Self {
            name: name.to_owned(),
            status: Status::Ok,
            detail: detail.into(),
            latency_ms: None,
            fix: None,
        }
    }

    pub(crate) fn warning(name: &str, detail: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { status: Status::Warning, fix: Some(fix.into()), ..Self::ok(name, detail) }
    }

    pub(crate) fn failure(name: &str, detail: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { status: Status::Failure, ..Self::warning(name, detail, fix) }
    }
}
