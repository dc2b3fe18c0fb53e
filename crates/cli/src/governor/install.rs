//! `ai-governor install` and `uninstall`.

use std::process::ExitCode;

use anyhow::Result;
use runecho_install::Plan;

use crate::terminal::{say, warn};

#[derive(clap::Args)]
pub(super) struct Args {
    /// Make the changes; without this they are only listed
    #[arg(long)]
    apply: bool,
}

pub(super) fn run(plan: &Plan, args: &Args) -> Result<ExitCode> {
    if args.apply {
        plan.apply()?;
    }
    plan.actions.iter().try_for_each(say)?;
    plan.passed_over.iter().for_each(warn);
    say(match (plan.actions.is_empty(), args.apply) {
        (true, _) => "Nothing to change.",
        (false, true) => "Done. This takes effect in the next Claude Code session.",
        (false, false) => "Nothing was changed. Add `--apply` to make these changes.",
    })?;
    Ok(ExitCode::SUCCESS)
}
