//! `ai-governor install` and `uninstall`.

use std::process::ExitCode;

use anyhow::Result;
use runecho_host::install::{Hosts, Plan};

use crate::terminal::{say, warn};

#[derive(clap::Args)]
pub(super) struct Args {
    /// Make the changes; without this they are only listed
    #[arg(long)]
    apply: bool,
    #[command(flatten)]
    pub(super) host: HostChoice,
}

#[derive(clap::Args)]
pub(super) struct HostChoice {
    /// The host [default: to install, claude, and opencode if it has RunEcho; to uninstall, both; for doctor, those that have it]
    #[arg(long)]
    host: Option<HostName>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum HostName {
    Claude,
    Opencode,
    Both,
}

impl HostChoice {
    pub(super) fn or(&self, default: Hosts) -> Hosts {
        self.host.map_or(default, |name| match name {
            HostName::Claude => Hosts::Claude,
            HostName::Opencode => Hosts::Opencode,
            HostName::Both => Hosts::Both,
        })
    }
}

pub(super) fn run(plan: &Plan, args: &Args) -> Result<ExitCode> {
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
    Ok(ExitCode::SUCCESS)
}
