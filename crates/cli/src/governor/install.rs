//! `ai-governor install` and `uninstall`.

use std::process::ExitCode;

use anyhow::Result;
use clap::builder::PossibleValuesParser;
use runecho_host::install::{Extras, Plan};
use runecho_host::{HOSTS, Host};
use runecho_workspace::Environment;

use crate::terminal::{say, warn};

/// What `--host` calls all hosts together.
const EVERY_HOST: &str = "all";
/// What `--host` calls the first two.
const FIRST_TWO_HOSTS: &str = "both";

#[derive(clap::Args)]
pub(super) struct Args {
    /// Make the changes; without this they are only listed
    #[arg(long)]
    pub(super) apply: bool,
    #[command(flatten)]
    host: HostChoice,
}

#[derive(clap::Args)]
pub(super) struct HostChoice {
    /// The host; both is claude and opencode [default: to install, claude and any that has RunEcho; to uninstall, all; for doctor, those that have it]
    #[arg(long, value_parser = PossibleValuesParser::new(host_names().chain([FIRST_TWO_HOSTS, EVERY_HOST])))]
    host: Option<String>,
}

impl HostChoice {
    /// Returns the hosts that the user has named, if they have named any.
    pub(super) fn hosts(&self) -> Option<Vec<&'static dyn Host>> {
        Some(match self.host.as_deref()? {
            EVERY_HOST => HOSTS.to_vec(),
            FIRST_TWO_HOSTS => HOSTS[..2].to_vec(),
            name => vec![runecho_host::host_named(name)?],
        })
    }
}

pub(super) fn host_names() -> impl Iterator<Item = &'static str> {
    HOSTS.into_iter().map(|host| host.profile().name)
}

pub(super) fn install(env: &Environment, args: &Args, extras: Extras) -> Result<ExitCode> {
    let hosts = args.host.hosts().unwrap_or_else(|| runecho_host::hosts_to_install_in(env));
    let mut plan = Plan::install(env, &hosts, extras)?;
    plan.add_link(env);
    run(&plan, args)
}

pub(super) fn uninstall(env: &Environment, args: &Args) -> Result<ExitCode> {
    let hosts = args.host.hosts().unwrap_or(HOSTS.to_vec());
    let mut plan = Plan::uninstall(env, &hosts)?;
    if hosts.len() == HOSTS.len() {
        plan.remove_link(env);
    }
    run(&plan, args)
}

fn run(plan: &Plan, args: &Args) -> Result<ExitCode> {
    if args.apply {
        plan.apply()?;
    }
    plan.actions.iter().try_for_each(say)?;
    plan.passed_over.iter().for_each(warn);
    say(match (plan.actions.is_empty(), args.apply) {
        (true, _) => "Nothing to change.",
        (false, true) => "Done. This takes effect in the next session.",
        (false, false) => "Nothing was changed. Add `--apply` to make these changes.",
    })?;
    if args.apply {
        plan.users_steps.iter().try_for_each(say)?;
    }
    Ok(ExitCode::SUCCESS)
}
