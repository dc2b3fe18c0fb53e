//! All that differs between the hosts: their payloads and replies, transcripts, names, and installing.
//!
//! No other crate names a host's tools, variables or files. A host is a folder here that implements
//! [`Host`], and an entry in the list of hosts.

pub mod claude;
mod codex;
pub mod doctor;
mod event;
mod hook;
mod hook_json;
pub mod install;
pub mod opencode;
mod patch;
mod plugin;

#[cfg(test)]
mod fuzz;

use std::path::{Path, PathBuf};

use anyhow::Result;
use runecho_session::headless::Launcher;
use runecho_workspace::{Environment, HostFacts, State, Workspace, env};

use crate::doctor::{Check, OffSwitch};
pub use crate::event::{Event, HookCall, Origin, Outcome, Start, Stop};
pub use crate::hook::Hook;
use crate::install::{Extras, Plan};

/// Declares the list of hosts in its two forms.
macro_rules! hosts {
    ($($host:expr),*) => {
        /// Every host that RunEcho supports. The first is the default.
        pub const HOSTS: [&dyn Host; [$(stringify!($host)),*].len()] = [$(&$host),*];

        /// The read-only half of each host. A program that uses only these links no installer.
        const HOST_FACTS: [&dyn HostFacts; HOSTS.len()] = [$(&$host),*];
    };
}

hosts![claude::ClaudeCode, opencode::Opencode, codex::Codex];

/// What else agents set for their commands, some of which they run on a pseudo-terminal.
const OTHER_AGENTS_VARIABLES: [&str; 4] =
    ["AI_AGENT", "CODEX_SANDBOX", "CURSOR_AGENT", "GEMINI_CLI"];

/// A coding agent's program, which runs RunEcho from its hooks.
pub trait Host: HostFacts {
    /// Reads the payload of one hook call.
    fn read_call(&self, hook: Hook, payload: &[u8]) -> Result<Box<dyn HookCall>>;

    /// Returns a call that can be answered although its payload could not be read.
    fn unreadable_call(&self, hook: Hook) -> Box<dyn HookCall>;

    /// Returns what a hook prints while RunEcho is switched off.
    fn reply_while_off(&self, notice: Option<&str>) -> String;

    /// Puts RunEcho's binaries within the agent's reach, as a session starts.
    fn extend_agents_path(&self, _env: &Environment) -> Result<()> {
        Ok(())
    }

    /// Returns whether the host calls the data guard in this workspace.
    fn calls_data_guard(&self, _workspace: &Workspace) -> bool {
        true
    }

    /// Returns the way to run headless sessions with the user's own `arguments`, if the host has one.
    fn launcher<'a>(
        &self,
        _env: &'a Environment,
        _arguments: &'a [String],
    ) -> Option<Box<dyn Launcher + 'a>> {
        None
    }

    /// Returns whether the host runs `hook` from an ordinary install, so that the plugin's must keep still.
    fn runs_installed_hook(&self, _env: &Environment, _hook: Hook) -> bool {
        false
    }

    /// Returns the folder from whose `skills` the host reads RunEcho's. Hosts may share one.
    fn skills_home(&self, env: &Environment) -> Result<PathBuf> {
        install::shipped::skills_home(env)
    }

    /// Adds to `plan` what installing RunEcho in this host would change.
    fn plan_install(&self, env: &Environment, extras: Extras, plan: &mut Plan) -> Result<()>;

    /// Adds to `plan` what taking RunEcho out of this host would change.
    fn plan_uninstall(&self, env: &Environment, plan: &mut Plan) -> Result<()>;

    /// Checks the installation. This changes nothing outside a scratch folder, and calls no model.
    fn examine(&self, env: &Environment) -> Result<Vec<Check>>;

    /// Returns what turns the hooks off in the host's settings.
    fn off_switches(&self, _workspace: &Workspace) -> Vec<OffSwitch> {
        Vec::new()
    }
}

/// Returns this process's environment, with all that the hosts' variables say.
pub fn environment() -> Environment {
    with_hosts(Environment::of_process())
}

/// Completes `env` with the hosts, and with what their variables say.
pub fn with_hosts(mut env: Environment) -> Environment {
    // One host may have been started from another. Unless a hook says whose it is, the earlier in the list counts.
    let (mut hosts, named) = (HOST_FACTS, env.variables.text(env::HOST));
    hosts.sort_by_key(|host| (named != Some(host.profile().name), !host.is_parent(&env)));
    env.hosts = hosts.to_vec();
    env.is_agent_session |= hosts.iter().any(|host| host.is_parent(&env))
        || OTHER_AGENTS_VARIABLES.iter().any(|name| env.variables.text(name).is_some());
    for host in HOST_FACTS {
        host.read_variables(&mut env);
    }
    // All hosts share one state, so that a day's spending is counted once.
    if let Ok(folder) = claude::config_dir(&env) {
        env.state = state_in(&folder);
    }
    env
}

/// Returns the host that `--host` calls `name`.
pub fn host_named(name: &str) -> Option<&'static dyn Host> {
    HOSTS.into_iter().find(|host| host.profile().name == name)
}

/// Returns the default host and any other that has RunEcho, since an upgrade must leave none behind.
pub fn hosts_to_install_in(env: &Environment) -> Vec<&'static dyn Host> {
    let [default, others @ ..] = HOSTS;
    [default].into_iter().chain(others.into_iter().filter(|host| host.is_installed(env))).collect()
}

/// Returns the hosts that have RunEcho, be it as a plugin, or, if there are none, the default one.
pub fn installed_hosts(env: &Environment) -> Vec<&'static dyn Host> {
    let installed: Vec<_> = HOSTS.into_iter().filter(|host| host.has_runecho(env)).collect();
    if installed.is_empty() { vec![HOSTS[0]] } else { installed }
}

/// Returns the per-user state that goes with the default host's configuration folder.
fn state_in(config_dir: &Path) -> State {
    State::at(config_dir.join("hooks/.governor-state"))
}
