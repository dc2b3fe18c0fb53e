//! `ai-governor trust`.

use std::process::ExitCode;

use anyhow::Result;
use runecho_workflow::consent::PendingConsent;
use runecho_workspace::{Environment, Workspace};

use crate::terminal::{self, say, warn};

#[derive(clap::Args)]
pub(super) struct Args {
    /// Withdraw every approval for this project
    #[arg(long)]
    revoke: bool,
}

pub(super) fn run(env: &Environment, args: &Args) -> Result<ExitCode> {
    let workspace = &Workspace::for_command(env, None)?;
    if args.revoke {
        workspace.approvals().revoke_all()?;
        say(format_args!("{} is not trusted.", workspace.project().main_root().display()))?;
        return Ok(ExitCode::SUCCESS);
    }
    terminal::warn_of_settings(workspace);
    let pending = PendingConsent::of(workspace);
    pending.problems.iter().for_each(warn);
    let groups = pending.groups();
    if groups.is_empty() {
        say("Nothing in this project waits for approval.")?;
        return Ok(ExitCode::SUCCESS);
    }
    for group in &groups {
        say(&group.heading)?;
        // Each is shown whole and escaped, so that nothing in it can hide.
        group.items.iter().try_for_each(|item| say(format_args!("  {}", item.escape_debug())))?;
    }
    terminal::require_person(env, "ai-governor trust")?;
    terminal::confirm("Approve this, until it changes?")?;
    pending.approve()?;
    // Only now does it show which of the settings can have no effect.
    terminal::warn_of_settings(&workspace.reopened());
    say("Approved.")?;
    Ok(ExitCode::SUCCESS)
}
